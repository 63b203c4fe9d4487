"""Data dimensions and tables, through each wrapper and each command, against NumPy."""

import re
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hosting import HOSTS, ROOT, STRICT, at, call
from test_mpi import mpirun

BINS, TRACERS = ROOT / "examples/bins.rs", HOSTS / "tracers.rs"
SIZE, HALO, INSIDE = (21, 5, 3), (1, 1, 0), np.s_[1:-1, 1:-1]
QUICKLY = {"CFLAGS": "-O1"}


def test_bin_has_the_same_bits_from_python_c_fortran_and_rust(foehn, tmp_path):
    i, j, k, m = np.indices((19, 4, 3, 3))
    edges, x = np.arange(7) ** 2 / 7, ((i + 5 * j + 3 * k) % 16 / 3)[..., 0]
    q = (i + j + k + m) / 11
    want = q + edges[np.searchsorted(edges, x)][..., None] * m
    bits = "".join(f"{it:016X}\n" for it in want.view(np.uint64).flat)

    foehn.module(BINS, tmp_path, "--emit", "fortran").bin(x.shape, (0, 0, 0)).run(q, edges, x)
    assert q.tobytes() == want.tobytes()
    call("gcc", "-std=c99", *STRICT, "-O1", "-c", "bins.c", cwd=tmp_path)
    call("gcc", *STRICT, "-I.", HOSTS / "bins.c", "bins.o", "-lm", "-o", "c", cwd=tmp_path)
    assert call("./c", cwd=tmp_path) == bits
    fortran = ["gfortran", "-std=f2008", "-fcheck=all"]
    call(*fortran, *STRICT, "-c", "bins_mod.f90", cwd=tmp_path)
    call(*fortran, HOSTS / "bins.f90", "bins_mod.o", "bins.o", "-o", "fortran", cwd=tmp_path)
    assert call("./fortran", cwd=tmp_path) == bits
    call("cargo", "build", "--workspace", "--example", "bins", cwd=ROOT)
    assert call(Path(foehn.binary).parent / "examples/bins", cwd=tmp_path) == bits


@pytest.fixture(scope="module")
def carry(foehn, tmp_path_factory):
    return foehn.module(TRACERS, tmp_path_factory.mktemp("carry"), "--columns", **QUICKLY).carry


def noise(count=4):
    rng = np.random.default_rng(3)
    return {
        "q": rng.random((*SIZE, count, 2)),
        "rate": rng.random((*SIZE[:2], count), "f4"),
        "table": rng.random((count, 2)),
        "out": rng.random((*SIZE, count, 2)),
    }


def carried(q, rate, table, out):
    want = out.copy()
    want[INSIDE] = (at(q, 1, 0) - at(q, 0, -1)[..., ::-1] * rate[:, :, None, :, None] + table)[
        INSIDE
    ]
    return want


LAYOUTS = {
    "C": lambda op, name, it: np.empty_like(it),
    "Fortran": lambda op, name, it: np.empty_like(it, order="F"),
    "fastest": lambda op, name, it: op.zeros(name, 4),
    "sliced": lambda op, name, it: np.flip(np.empty((*it.shape, 3), it.dtype))[..., 1],
    "subclass": lambda op, name, it: np.ma.array(np.empty_like(it)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides_run_and_have_their_halos_filled(carry, layout):
    op, start = carry(SIZE, HALO), noise()
    fields = {name: LAYOUTS[layout](op, name, it) for name, it in start.items()}
    for name, it in fields.items():
        it[...] = start[name]
    op.fill_halos(("periodic", "zero_gradient"), **fields)
    start["q"][-1, :-1] = start["q"][1, :-1]
    start["q"][1:, 0] = start["q"][1:, 1]
    np.testing.assert_array_equal(fields["q"], start["q"])
    op.run(**fields)
    np.testing.assert_array_equal(fields["out"], carried(**start))


def test_plain_arrays_take_the_fast_path_and_lengths_may_change(carry):
    op = carry(SIZE, HALO)
    op._plain = None
    for count in [1, 7, 2]:
        fields = noise(count)
        op.run(**fields | {"rate": fields["rate"][:, :, None]})
        np.testing.assert_array_equal(fields["out"], carried(**noise(count)))


def test_zeros(carry):
    op = carry(SIZE, HALO)
    q = op.zeros("q", 20)
    assert (
        q.shape == (*SIZE, 20, 2) and q.strides[0] == 8 and q[1:, 2, 1, 7, 1].ctypes.data % 64 == 0
    )
    assert op.zeros("table", 9).shape == (9, 2)
    for lengths in [(), (0,), (3, 2)]:
        with pytest.raises(ValueError, match=r"`q` has .* \[\?, 2\], so give a length"):
            op.zeros("q", *lengths)


@pytest.mark.parametrize(
    ("name", "shape", "words"),
    [
        ("q", (*SIZE, 4, 3), "has 3 elements along data dimension 1, not 2"),
        ("q", (*SIZE, 0, 2), "has 0 elements along data dimension 0, not 1 or more"),
        ("q", (*SIZE, 4), r"has the axes \(i, j, k\) and the data dimensions \[\?, 2\]"),
        ("table", (), "has the axes"),
        ("table", (4, 1), "has 1 elements along data dimension 1, not 2"),
    ],
)
def test_wrong_dimensions_are_refused_by_name(carry, name, shape, words):
    op, fields = carry(SIZE, HALO), noise() | {name: np.zeros(shape)}
    with pytest.raises(ValueError, match=f"field `{name}` {words}"):
        op.run(**fields)
    with pytest.raises(ValueError, match=f"field `{name}` {words}"):
        op.fill_halos(1.0, **fields)
    np.testing.assert_array_equal(fields["out"], noise()["out"])
    assert not (fields["q"] == 1).any()


def dataset(fields):
    """With the dimensions in another order, and some of length 1 that mean nothing."""
    return xr.Dataset(
        {
            "q": (
                ("time", "tracer", "lev", "lat", "phase", "lon"),
                fields["q"].transpose(3, 2, 1, 4, 0)[None],
            ),
            "rate": (("lat", "tracer", "lon"), fields["rate"].transpose(1, 2, 0)),
            "table": (("tracer", "phase"), fields["table"]),
            "out": (
                ("tracer", "phase", "lev", "lat", "lon"),
                fields["out"].transpose(3, 4, 2, 1, 0),
            ),
        }
    )


@pytest.mark.parametrize("count", [1, 2])
def test_data_arrays_keep_the_order_of_their_data_dimensions(carry, count):
    op, fields = carry(SIZE, HALO, ("lon", "lat", "lev")), noise(count)
    data = dataset(fields)
    op.run(**data)
    np.testing.assert_array_equal(fields["out"], carried(**noise(count)))
    with pytest.raises(
        ValueError, match=r"`rate` needs the dimensions \('lon', 'lat'\) and 1 more"
    ):
        op.run(**dict(data) | {"rate": data["rate"].rename(tracer="lev").pad(lev=1)})


def test_inactive_columns_keep_all_their_elements(carry):
    op, fields = carry(SIZE, HALO), noise()
    fields["out"] = np.asfortranarray(fields["out"])
    active = np.random.default_rng(0).random(SIZE[:2]) < 0.4
    op.use_columns(active)
    op.run(**fields)
    want = np.where(active[..., None, None, None], carried(**noise()), noise()["out"])
    np.testing.assert_array_equal(fields["out"], want)


def test_gridtools_and_mpi(foehn, tmp_path, gridtools_include):
    emit = ["--emit", "gridtools,fortran,mpi", "--fill-halos", "-O0"]
    foehn("compile", TRACERS, "-o", tmp_path, *emit)
    call(
        "mpicc", "-std=c99", "-pedantic", *STRICT, "-c", "tracers.c", "tracers_mpi.c", cwd=tmp_path
    )
    objects = ["tracers.o", "tracers_mpi.o"]
    cxx = ["mpicxx", "-std=c++17", *STRICT, "-DOMPI_SKIP_MPICXX", "-isystem", gridtools_include]
    call(*cxx, "-I.", HOSTS / "tracers.cpp", *objects, "-o", "cpp", cwd=tmp_path)
    assert mpirun(3, "./cpp", cwd=tmp_path) == "passed\n" * 3
    sources = ["tracers_mod.f90", "tracers_mpi_mod.f90", HOSTS / "tracers.f90"]
    call("mpifort", "-std=f2008", *sources, *objects, "-o", "fortran", cwd=tmp_path)
    assert mpirun(2, "./fortran", cwd=tmp_path) == "passed\n" * 2


def run(foehn, folder, source, target, *options, engine="interp", status=0):
    arguments = ["--input", source, "-o", target, "--halo", "1,1,0", "--engine", engine, "-O0"]
    return foehn("run", TRACERS, *arguments, *options, cwd=folder, status=status, **QUICKLY).stderr


@pytest.mark.parametrize(("engine", "order"), [("c", "C"), ("interp", "F")])
def test_npz_archives(foehn, tmp_path, engine, order):
    fields = noise()
    np.savez(tmp_path / "in.npz", **{name: it.copy(order) for name, it in fields.items()})
    run(foehn, tmp_path, "in.npz", "out.npz", "--boundary", "7", engine=engine)
    fields["q"][-1, :-1] = fields["q"][1:, 0] = 7
    for name, want in (fields | {"out": carried(**fields)}).items():
        np.testing.assert_array_equal(np.load(tmp_path / "out.npz")[name], want, strict=True)
    np.savez(tmp_path / "bad.npz", **fields | {"table": np.zeros((2, 4))})
    said = run(foehn, tmp_path, "bad.npz", "never.npz", status=1)
    assert "`table` that has the shape [2, 4]" in said and "data dimensions [?, 2]" in said
    assert not (tmp_path / "never.npz").exists()


@pytest.mark.parametrize("count", [1, 2])
def test_netcdf_files(foehn, tmp_path, count):
    fields = noise(count)
    want = dataset(fields | {"out": carried(**fields)})
    dataset(fields).to_netcdf(tmp_path / "in.nc")
    run(foehn, tmp_path, "in.nc", "out.nc")
    assert xr.load_dataset(tmp_path / "out.nc").equals(want)
    run(foehn, tmp_path, "in.nc", "out.npz")
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npz")["out"], carried(**fields), strict=True
    )
    run(foehn, tmp_path, "out.npz", "plain.nc")
    plain = xr.load_dataset(tmp_path / "plain.nc")["q"]
    assert (
        plain.dims == ("i", "j", "k", f"data_{count}", "data2_2") and (plain == fields["q"]).all()
    )

    dataset(fields).rename(tracer="z_soil").to_netcdf(tmp_path / "soil.nc")
    run(foehn, tmp_path, "soil.nc", "out.nc", "--dim", "z_soil=data")
    assert xr.load_dataset(tmp_path / "out.nc").equals(want.rename(tracer="z_soil"))
    dataset(fields).pad(phase=1).to_netcdf(tmp_path / "bad.nc")
    assert "variable `q` that has the dimensions" in run(
        foehn, tmp_path, "bad.nc", "never.nc", status=1
    )


def test_verify_bench_tune_and_explain(foehn, tmp_path):
    assert "bit for bit" in foehn("verify", BINS, **QUICKLY).stdout
    timed = [TRACERS, "--size", "34,10,4", "--length", "q=5", "--length", "out=5"]
    said = foehn("bench", *timed, **QUICKLY).stdout
    per_point, rate = map(float, re.search(r"([\d.]+) ns a point, ([\d.]+) GB/s", said).groups())
    assert per_point * (rate - 0.06) <= 2 * 5 * 2 * 8 <= per_point * (rate + 0.06)
    assert "tried" in foehn("tune", *timed, "--budget", 1, cwd=tmp_path, **QUICKLY).stdout
    assert (
        "leaves 1 data dimensions open"
        in foehn("bench", TRACERS, "--length", "q=5,2", status=1).stderr
    )
    assert "no field `rho`" in foehn("tune", TRACERS, "--length", "rho=5", status=1).stderr
    said = foehn("explain", TRACERS, "--svg", tmp_path / "flow.svg").stdout
    assert re.search(r"q +f64 ijk \[\?, 2\] +read .*\ntable +f64 \[\?, 2\]", said, re.DOTALL)


def test_a_search_that_random_data_never_end_is_reported(foehn, tmp_path):
    (tmp_path / "far.rs").write_text(BINS.read_text().replace("< x {", "< x + 9.0 {"))
    said = foehn("verify", tmp_path / "far.rs", "-O0", status=1, CFLAGS="-O0").stderr
    assert "on random data, this loop goes on" in said and "far.rs:12:" in said


def sweep(body, head="statement", fields="%a: field<f64, ijk>, %b: field<f64, ijk>"):
    return f"""foehn_ir 1
entry @s({fields}) {{
  vertical_region forward k[k_start + 1, k_end] {{
    {head} {{
      %k: i32 = position k
      %x: f64 = read %a[1, 0, 0]
      {body}
    }}
  }}
}}"""


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        (
            sweep("write %b(%k), %x", fields="%a: field<f64, ijk>, %b: field<f64, ijk, [3]>"),
            7,
            "has data dimensions",
        ),
        (sweep("write %b[0, 0, -1], %x"), 7, "writes another level"),
        (sweep("write_column %b, %k, %x"), 7, "computes a level of a whole column"),
        (
            sweep(
                "write %b, %x", "statement extent [0, 0, 0] to [0, 0, 0] within i[i_start, i_start]"
            ),
            4,
            "on a part of its plane",
        ),
    ],
)
def test_the_polyhedral_path_refuses_what_it_cannot_model(foehn, tmp_path, source, line, words):
    (tmp_path / "s.ir").write_text(source)
    foehn("check", "s.ir", cwd=tmp_path)
    said = foehn("loops", "s.ir", "--auto", "-o", "s.c", cwd=tmp_path, status=1).stderr
    assert f"s.ir:{line}:" in said and words in said and not (tmp_path / "s.c").exists()


def test_a_column_is_filled_on_all_its_levels(foehn, tmp_path):
    body = "%n: i32 = mul %k, %k\n%y: f64 = read_column %a[1, 0, 0], %n\nwrite %b, %y"
    (tmp_path / "s.ir").write_text(sweep(body))
    op = foehn.module(tmp_path / "s.ir", tmp_path, "-O0", **QUICKLY).s((4, 1, 5), (1, 0, 1))
    start = np.arange(28.0).reshape(4, 1, 7)
    np.savez(tmp_path / "in.npz", a=start, b=start)
    for along_k in ["keep", "zero_gradient"]:
        a, want = start.copy(), start.copy()
        want[3] = want[1]
        if along_k != "keep":
            want[1:] = want[1:, :, [1, 1, 2, 3, 3, 3, 3]]
        op.fill_halos(("periodic", "keep", along_k), a)
        np.testing.assert_array_equal(a, want)
        options = ["--size", "4,1,5", "--halo", "1,0,1", "--boundary", f"periodic,keep,{along_k}"]
        foehn(
            "run",
            "s.ir",
            "--input",
            "in.npz",
            "-o",
            "out.npz",
            "--engine",
            "interp",
            *options,
            cwd=tmp_path,
        )
        np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["a"], want)
