"""The Python module, against NumPy."""

import copy
import sys
import threading
import types
import typing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from hosting import HOSTS, ROOT, call, diffused

SIZE = (21, 13, 5)
QUICKLY = {"CFLAGS": "-O0"}


@pytest.fixture(scope="module")
def hdiff(foehn, tmp_path_factory):
    return foehn.module(ROOT / "examples/hdiff.cpp", tmp_path_factory.mktemp("hdiff")).hdiff


@pytest.fixture(scope="module")
def mixed_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mixed")


@pytest.fixture(scope="module")
def mixed(foehn, mixed_folder):
    return foehn.module(HOSTS / "mixed.cpp", mixed_folder, **QUICKLY).mixed


def noise(count, size=SIZE):
    return np.random.default_rng(1).uniform(-1, 1, (count, *size))


LAYOUTS = {
    "C": lambda op: np.empty(SIZE),
    "Fortran": lambda op: np.empty(SIZE, order="F"),
    "fastest": lambda op: op.zeros(),
    "sliced": lambda op: np.empty((*SIZE, 3))[::-1, :, ::-1, 1],
    "explicit byte order": lambda op: np.empty(SIZE, np.dtype("f8").newbyteorder("<")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_runs_in_place(hdiff, layout):
    op = hdiff(size=SIZE, halo=(3, 3, 0))
    phi, coeff, out = (LAYOUTS[layout](op) for _ in range(3))
    phi[...], coeff[...], out[...] = noise(3)
    op.run(phi, out=out, coeff=coeff)
    assert np.array_equal(out, diffused(*noise(3)))


def test_uneven_halos_and_a_broadcast_input(hdiff):
    phi, _, out = noise(3)
    want = diffused(phi, 0.25, out, np.s_[2:-4, 3:-3, 1:])
    hdiff(SIZE, halo=((2, 4), 3, (1, 0))).run(phi, np.broadcast_to(0.25, SIZE), out)
    assert np.array_equal(out, want)


def test_zeros_align_the_first_computed_point_of_each_row(hdiff, mixed):
    field = hdiff(SIZE).zeros()
    assert field.shape == SIZE and field.strides[0] == 8 and not field.any()
    assert all(field[3:, j, k].ctypes.data % 64 == 0 for j in range(13) for k in range(5))
    shapes = [mixed(SIZE).zeros(name).shape for name in ["in", "row", "column", "sum"]]
    assert shapes == [SIZE, (13,), (5,), (21, 13)]
    with pytest.raises(KeyError, match="no field `rho`"):
        hdiff(SIZE).zeros("rho")


def test_fewer_axes_keywords_and_scalars(mixed):
    op = mixed(SIZE, halo=(0, 0, 0))
    assert (op.get_scale(), op.get_count(), op.get_on()) == (1.0, 2, True)
    op.set_scale(2)
    op.set_count(4)
    ones, row, column, total = np.ones(SIZE), np.arange(13.0), np.arange(5.0), np.zeros(SIZE[:2])
    op.run(ones, row, column, total)
    op.run(in_=ones, row=row[None, :, None], column=column[None, None], sum=total[:, :, None])
    op.run(**{"in": ones, "row": row, "column": column, "sum": total})
    op.set_on(False)
    op.run(ones, row, column, total)
    assert np.array_equal(total, np.broadcast_to(3 * (2 * 5 * row + 3 * 10), SIZE[:2]))
    for value, error in [(0.5, TypeError), ("1", TypeError), (2**40, ValueError)]:
        with pytest.raises(error, match="`count` holds one int32"):
            op.set_count(value)


SCALED = """
globals { double lambda, y, unused, own; int count; double offset = 0; };
stencil scaled {
  storage x, y;
  Do { own = 1; vertical_region(k_start, k_end) y = lambda * x + count * own + offset; }
};"""


@pytest.fixture(scope="module")
def scaled(foehn, tmp_path_factory):
    source = tmp_path_factory.mktemp("scaled") / "scaled.cpp"
    source.write_text(SCALED)
    return foehn.module(source, source.parent, "-O0", **QUICKLY).scaled


@pytest.mark.filterwarnings("error")
def test_scalars_by_keyword_stay_set(scaled):
    op, (x, y) = scaled(SIZE, (0, 0, 0)), noise(2)
    op.run(x, y=y, lambda_=0.5, count=np.int64(3))
    assert np.array_equal(y, 0.5 * x + 3)
    op.run(x, y, **{"lambda": 2, "y_2": 4.0})
    assert np.array_equal(y, 2 * x + 3) and (op.get_lambda(), op.get_y()) == (2, 4)
    with pytest.raises(TypeError, match="`count` holds one int32"):
        op.run(x, y, lambda_=7.0, count=0.5)
    assert np.array_equal(y, 2 * x + 3) and op.get_lambda() == 2


def test_a_scalar_without_a_value_draws_one_warning(scaled):
    op, other, (x, y) = scaled(SIZE, (0, 0, 0)), scaled(SIZE, (0, 0, 0)), noise(2)
    other.set_count(0)
    with pytest.warns(RuntimeWarning) as caught:
        [it.run(x, y) for it in [op, op, other, other]]
    listed = [str(it.message).split("never set: ")[1].split(";")[0] for it in caught]
    assert listed == ["`lambda`, `count`", "`lambda`"]
    assert {it.filename for it in caught} == {__file__} and not y.any()


def test_data_arrays_are_matched_by_the_names_of_their_dimensions(hdiff):
    size = (9, 9, 9)
    phi, coeff, out = noise(3, size)
    data = xr.Dataset(
        {
            "phi": (("lev", "lat", "lon"), phi.T),
            "coeff": (("time", "lat", "lon", "lev"), coeff.transpose(1, 0, 2)[None]),
            "out": (("lon", "lev", "lat"), out.transpose(0, 2, 1)),
        }
    )
    hdiff(size, dims=("lon", "lat", "lev")).run(**data)
    assert np.array_equal(out, diffused(*noise(3, size)))
    with pytest.raises(ValueError, match=r"`phi` needs the dimensions \('i', 'j', 'k'\)"):
        hdiff(size).run(**data)


def test_an_output_that_is_not_in_memory_is_refused(hdiff):
    class OnDisk:
        dims = ("i", "j", "k")
        data = property(lambda self: np.zeros(SIZE))

    with pytest.raises(ValueError, match="`out` is written, but is not in memory"):
        hdiff(SIZE).run(*noise(2), OnDisk())


@pytest.mark.parametrize(
    ("name", "array", "error", "words"),
    [
        ("coeff", np.zeros(SIZE, "f4"), TypeError, "must hold float64, not float32"),
        ("coeff", np.zeros(SIZE, "i8"), TypeError, "must hold float64, not int64"),
        ("coeff", np.zeros(SIZE, ">f8"), TypeError, "must hold float64, not >f8"),
        ("coeff", 0.5, TypeError, "must be a NumPy array or a DataArray, not float"),
        ("coeff", np.zeros(SIZE[:2]), ValueError, r"has the axes \(i, j, k\)"),
        ("coeff", np.zeros(SIZE, "i1,f8")["f1"], ValueError, "has misaligned elements"),
        ("phi", np.zeros((21, 11, 5)), ValueError, "is too small along j"),
        ("phi", np.zeros((21, 13, 0)), ValueError, "is too small along k"),
        ("out", np.broadcast_to(0.0, SIZE), ValueError, "is written, but the array is read-only"),
    ],
)
def test_errors_name_the_field(hdiff, name, array, error, words):
    fields = dict(zip(["phi", "coeff", "out"], noise(3)))
    held = sys.getrefcount(fields["phi"])
    with pytest.raises(error, match=f"field `{name}` {words}"):
        hdiff(SIZE).run(**fields | {name: array})
    assert np.array_equal(fields["out"], noise(3)[2])
    still_held = sys.getrefcount(fields["phi"])
    assert still_held == held


@pytest.mark.parametrize("name", ["phi", "out"])
def test_a_mask_is_refused_unless_it_hides_nothing(hdiff, name):
    op, fields = hdiff(SIZE), dict(zip(["phi", "coeff", "out"], noise(3)))
    masked = fields[name] = np.ma.array(fields[name], mask=np.zeros(SIZE, bool))
    masked[5, 5, 2] = np.ma.masked
    with pytest.raises(ValueError, match=f"field `{name}` has masked elements"):
        op.run(**fields)
    labelled = types.SimpleNamespace(dims=("k", "j", "i"), data=masked.T)
    with pytest.raises(ValueError, match=f"field `{name}` has masked elements"):
        op.run(**fields | {name: labelled})
    assert np.array_equal(np.asarray(fields["out"]), noise(3)[2])
    masked.mask = False
    op.run(**fields)
    assert np.array_equal(fields["out"], diffused(*noise(3)))


def test_a_masked_scalar_is_refused(mixed):
    with pytest.raises(ValueError, match="`scale` holds one float64, not a masked value"):
        mixed(SIZE).set_scale(np.ma.masked)


def test_subclasses_and_other_buffers_run_in_place(hdiff, tmp_path):
    phi, coeff, out = noise(3)
    mapped = np.memmap(tmp_path / "phi", "f8", "w+", shape=SIZE)
    mapped[...] = phi
    hdiff(SIZE).run(mapped, coeff, memoryview(out))
    assert np.array_equal(out, diffused(*noise(3)))


def test_bad_domains_and_copies_are_refused(hdiff):
    for arguments, words in [
        ({"size": (6, 9, 1)}, "the size along i is 6"),
        ({"size": (9, 9)}, "size must be three counts"),
        ({"size": SIZE, "halo": (3, -1, 0)}, "halo must be three counts"),
        ({"size": SIZE, "dims": "xxz"}, "dims must be three names"),
    ]:
        with pytest.raises(ValueError, match=words):
            hdiff(**arguments)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(hdiff(SIZE))


def test_other_threads_run_meanwhile(hdiff):
    size = (128, 128, 32)
    op, fields, refusals = hdiff(size), noise(3, size), []

    def work():
        for _ in range(2000):
            if refusals:
                return
            try:
                op.run(*fields)
            except RuntimeError as error:
                refusals.append(str(error))

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert refusals and "running on another thread" in refusals[0]


def test_an_object_is_held_from_the_first_look_at_its_arguments(hdiff):
    """So no GIL is needed to keep another thread from its scratch memory."""
    op, (phi, coeff, out) = hdiff(SIZE), noise(3)

    class Interrupting:
        dims = ("i", "j", "k")

        @property
        def data(self):
            with ThreadPoolExecutor() as pool:
                refusals.append(pool.submit(op.run, *noise(3)).exception())
            return phi

    refusals = []
    op.run(Interrupting(), coeff, out)
    assert refusals and all("running on another thread" in str(it) for it in refusals)
    assert np.array_equal(out, diffused(*noise(3)))


def test_awkward_names_and_a_rebuilt_library(foehn, tmp_path):
    source = tmp_path / "names.cpp"
    for factor in [2, 30]:
        source.write_text(f"""
            stencil lambda {{
              storage in, in_, self, _np, tuple;
              Do {{ vertical_region(k_start, k_end) {{
                tuple = {factor} * in - in_ + self * _np;
              }} }}
            }};""")
        op = foehn.module(source, tmp_path, **QUICKLY).lambda_(SIZE, (0, 0, 0))
        fields = dict(zip(["tuple", "_np", "self", "in_", "in"], noise(5)))
        op.run(**fields)
        want = factor * fields["in"] - fields["in_"] + fields["self"] * fields["_np"]
        assert np.array_equal(fields["tuple"], want)


def test_hints_and_docstrings(mixed, mixed_folder):
    assert "row: f64 over j; read" in mixed.run.__doc__
    assert typing.get_type_hints(mixed.set_count)["value"] is int
    (mixed_folder / "user.py").write_text(
        "import mixed\n"
        "op = mixed.mixed((9, 9, 1))\n"
        "op.run(op.zeros(), op.zeros('row'), op.zeros('column'), sum=op.zeros('sum'))\n"
        "op.run(op.zeros(), 1.0, op.zeros('column'), op.zeros('sum'))\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--cache-dir", ROOT / ".mypy_cache"]
    said = call(*mypy, "--disallow-untyped-defs", "user.py", cwd=mixed_folder, succeeds=False)
    assert said.startswith("user.py:4: error: Argument 2") and "Found 1 error" in said
