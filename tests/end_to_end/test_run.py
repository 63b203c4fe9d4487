"""`foehn run`: arrays as people save them, and bad input."""

import zipfile

import numpy as np
import pytest

SOURCE = """
globals { double gain = 2; int count = 0; };
stencil shift {
  storage x, y;
  storage_j lat;
  Do {
    count += 1;
    vertical_region(k_start, k_end) y += gain * x[i + 1] * lat + count;
  }
};
"""
ENGINES = ["interp", "c"]


@pytest.fixture
def arrays():
    """Multiples of 1/8, so that every precision holds the results exactly."""
    rng = np.random.default_rng(0)
    shapes = {"x": (17, 9, 4), "y": (17, 9, 4), "lat": (9,)}
    return {name: rng.integers(1, 24, shape) / 8 for name, shape in shapes.items()}


@pytest.fixture
def run(foehn, tmp_path):
    (tmp_path / "shift.cpp").write_text(SOURCE)

    def run(*options, engine="interp", status=0):
        files = ["--input", "in.npz", "--output", "out.npz", "--engine", engine]
        done = foehn("run", "shift.cpp", *files, *options, status=status, cwd=tmp_path)
        if status == 0:
            return dict(np.load(tmp_path / "out.npz"))
        assert {path.name for path in tmp_path.iterdir()} <= {"shift.cpp", "in.npz"}
        return done.stderr

    return run


def expected(arrays, gain=2, steps=1):
    y = arrays["y"].copy()
    for count in range(1, steps + 1):
        y[3:-3, 3:-3] += gain * arrays["x"][4:-2, 3:-3] * arrays["lat"][3:-3, None] + count
    return y


@pytest.mark.parametrize("engine", ENGINES)
def test_steps_keep_the_globals(run, tmp_path, arrays, engine):
    np.savez(tmp_path / "in.npz", **arrays)
    out = run("--steps", "3", "--global", "gain=-0.5", engine=engine)
    np.testing.assert_array_equal(out["y"], expected(arrays, -0.5, 3))
    np.testing.assert_array_equal(out["x"], arrays["x"])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f8", "<f4", ">f8", "<f2"])
def test_any_encoding_gives_the_same(run, tmp_path, arrays, save, order, dtype):
    stored = {name: np.array(values, dtype, order=order) for name, values in arrays.items()}
    save(tmp_path / "in.npz", notes=np.array(["ignored"]), **stored)
    out = run()
    assert out["y"].dtype == np.float64 and out["lat"].shape == (9,)
    np.testing.assert_array_equal(out["y"], expected(arrays))


@pytest.mark.parametrize("engine", ENGINES)
def test_single_precision_is_not_widened(run, tmp_path, arrays, engine):
    np.savez(tmp_path / "in.npz", **arrays)
    out = run("--precision", "f32", "--global", "gain=0.1", engine=engine)
    single = {name: values.astype(np.float32) for name, values in arrays.items()}
    assert out["y"].dtype == np.float32
    np.testing.assert_array_equal(out["y"], expected(single, np.float32(0.1)))


def test_padded_axes_and_staggered_fields_keep_their_shapes(run, tmp_path, arrays):
    staggered = np.concatenate([arrays["x"], arrays["x"][..., :1]], axis=2)
    np.savez(tmp_path / "in.npz", x=staggered, y=arrays["y"], lat=arrays["lat"][None, :, None])
    out = run()
    assert (out["x"].shape, out["lat"].shape) == ((17, 9, 5), (1, 9, 1))
    np.testing.assert_array_equal(out["y"], expected(arrays))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"x": None}, "has no array `x`"),
        ({"x": np.ones((17, 9, 4), int)}, "array `x` that holds '<i8'"),
        ({"x": np.ones((17, 9, 4), complex)}, "array `x` that holds '<c16'"),
        ({"x": np.array([None])}, "array `x`"),
        ({"y": np.ones((17, 9))}, "array `y` that has the shape [17, 9]"),
        ({"lat": np.ones((17, 9, 4))}, "array `lat` that has the shape"),
        ({"x": np.ones((9, 9, 4))}, "along i, `x` has 9 points and `y` has 17"),
    ],
)
def test_unfit_arrays_are_refused_by_name(run, tmp_path, arrays, change, words):
    np.savez(tmp_path / "in.npz", **{k: v for k, v in (arrays | change).items() if v is not None})
    assert words in run(status=1)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            ["--halo", "0,0,0"],
            "field `x` is too small along i: the stencil reaches 1 beyond its high",
        ),
        (
            ["--size", "17,9,6"],
            "field `x` is too small along k: the stencil reaches 2 beyond its high",
        ),
        (["--halo", "3,5,0"], "the size along j is 9, which halos of 5 and 5 use up"),
    ],
)
def test_both_engines_refuse_a_domain_alike(run, tmp_path, arrays, engine, options, words):
    np.savez(tmp_path / "in.npz", **arrays)
    assert words in run(*options, engine=engine, status=1)


def test_bad_options_and_files(run, tmp_path, arrays):
    assert "cannot read `in.npz`" in run(status=1)
    np.savez(tmp_path / "in.npz", **arrays)
    assert "no global `gian`" in run("--global", "gian=1", status=1)
    assert "`count` holds i32" in run("--global", "count=1.5", status=1)
    assert "no stencil `other`" in run("--stencil", "other", status=1)
    assert "three counts" in run("--size", "1,2", status=2)
    whole = (tmp_path / "in.npz").read_bytes()
    (tmp_path / "in.npz").write_bytes(whole[: len(whole) // 2])
    assert "is not an .npz file" in run(status=1)
    with zipfile.ZipFile(tmp_path / "in.npz", "w") as archive, archive.open("x.npy", "w") as entry:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6, 10**3)}
        np.lib.format.write_array_header_1_0(entry, header)
    assert "array `x` that promises the shape" in run(status=1)
