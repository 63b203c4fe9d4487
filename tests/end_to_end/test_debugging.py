"""`--checked` and `--save`. Each fault is planted at a known line and point."""

import re
import sys

import numpy as np
import pytest
import xarray as xr
from hosting import ROOT, blocks, call, shell

SOURCE = """\
foehn::stencil! {
    fn ratio(a: f64, b: f64) -> f64 { a / b }
    fn guarded(a: f64, b: f64) -> f64 { if b != 0.0 { ratio(a, b) } else { 0.0 } }

    pub fn order(x: &Field<f64>, d: &Field<f64>, y: &mut Field<f64>) {
        for k in (..).rev() {
            let safe = guarded(x, d) + if d > 0.0 && (1.0 / d).ln() < 9.0 { 1.0 } else { 0.0 };
            y = safe + ratio(x, d + 1.0);
        }
        for k in .. { y += (x * 1e300).exp() * 0.0; }
    }

    pub fn search(edges: &[f64], x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. {
            let mut n = 0;
            while edges[n] < x { n += 1; }
            y = x[k + n];
        }
    }

    pub fn halve(x: &Field<f64>, y: &mut Field<f64>, scale: f64) {
        let factor = 1.0 / scale;
        for k in .. {
            assert!(x != 7.0);
            y = x;
            while y != 0.0 && !(y < 1.0) { y *= 0.5 * factor; }
        }
    }

    pub fn gap(x: &Field<f64>, y: &mut Field<f64>, pick: i32) {
        let mut t: Field<f64>;
        for k in .. { if x > 0.0 { t = x; } }
        for k in .. {
            let weights = [0.25, 0.5, 0.25];
            y = t * weights[pick];
        }
    }
}
"""
SHAPE = (37, 9, 5)


@pytest.fixture(scope="module")
def checked(foehn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    (folder / "faults.rs").write_text(SOURCE)
    flags = {"CFLAGS": "-O1 -Wall -Wextra -Werror"}
    return foehn.module(folder / "faults.rs", folder, "--checked", "--contiguous", "i", **flags)


def filled(value, **planted):
    array = np.full(SHAPE, value, order="F")
    for at, other in planted.values():
        array[at] = other
    return array


def fault(stencil, *arrays, **scalars):
    """Its first line, and the lines of the source that it points to."""
    with pytest.raises(ValueError) as raised:
        stencil(SHAPE, halo=(0, 0, 0)).run(*arrays, **scalars)
    said = str(raised.value)
    return said.splitlines()[0], [int(line) for line in re.findall(r"faults\.rs:(\d+):", said)]


def test_an_arm_that_is_not_taken_is_no_fault(checked):
    y = filled(9.0)
    checked.order(SHAPE, halo=(0, 0, 0)).run(filled(0.0), filled(0.0), y)
    assert not y.any()


def test_a_nan_that_comes_in_is_no_fault(checked):
    y = filled(9.0)
    checked.order(SHAPE, halo=(0, 0, 0)).run(filled(np.nan), filled(0.0), y)
    assert np.isnan(y).all()


def test_the_first_fault_follows_the_sweep_and_names_its_calls(checked):
    points = {"low": ((2, 1, 1), -1), "first": ((30, 7, 3), -1), "beside": ((31, 2, 3), -1)}
    said, lines = fault(checked.order, filled(3.0), filled(1.0, **points), filled(0.0))
    assert said.endswith("division of 3 and 0 gives a NaN or an infinity at i = 30, j = 7, k = 3")
    assert lines == [2, 8]


def test_an_overflow_in_a_later_sweep(checked):
    x = filled(0.0, large=((36, 8, 4), 1.0))
    said, lines = fault(checked.order, x, filled(1.0), filled(0.0))
    assert re.search(r"`exp` of 1\S*e\+300 .* at i = 36, j = 8, k = 4", said) and lines == [10]


@pytest.mark.parametrize(
    ("planted", "message", "line"),
    [
        (((5, 3, 2), 9.0), "in `edges`, the index 3 is outside 0 to 2 at i = 5, j = 3, k = 2", 16),
        (((0, 8, 3), 1.5), "in `x`, the level 5 is outside 0 to 4 at i = 0, j = 8, k = 3", 17),
    ],
)
def test_an_index_out_of_range(checked, planted, message, line):
    said, lines = fault(checked.search, np.arange(3.0), filled(0.0, at=planted), filled(0.0))
    assert said.endswith(message) and lines == [line]


@pytest.mark.parametrize(
    ("value", "scale", "message", "line"),
    [
        (7.0, 1.0, "this assertion fails at i = 20, j = 1, k = 4", 24),
        (np.nan, 1.0, "this loop has not ended after 100000 trips at i = 20, j = 1, k = 4", 26),
        (7.0, 0.0, "this division of 1 and 0 gives a NaN or an infinity", 22),
    ],
)
def test_assertions_loops_and_scalars(checked, value, scale, message, line):
    x = filled(3.0, at=((20, 1, 4), value))
    said, lines = fault(checked.halve, x, filled(0.0), scale=scale)
    assert said.endswith(message) and lines == [line]


def test_an_unwritten_temporary_and_a_local_array(checked):
    said, lines = fault(checked.gap, filled(1.0, hole=((11, 0, 2), -1.0)), filled(0.0), pick=1)
    assert said.endswith("`t` is read where nothing has written it at i = 11, j = 0, k = 2")
    assert lines == [35]
    said, lines = fault(checked.gap, filled(1.0), filled(0.0), pick=-1)
    assert said.endswith("the index -1 is outside 0 to 2 at i = 0, j = 0, k = 0") and lines == [35]


def test_the_page(foehn, tmp_path):
    (tmp_path / "cosmo-kernels").symlink_to(ROOT / "cosmo-kernels")
    call(sys.executable, "-c", *blocks("debugging.md", "python"), cwd=tmp_path)
    checking, saving = blocks("debugging.md", "sh")[:2]
    said = shell(foehn, f"({checking}) 2>&1 || echo status $?", tmp_path)
    assert blocks("debugging.md", "text")[0] in said and said.endswith("status 1\n")
    assert not (tmp_path / "after.npz").exists()
    shell(foehn, saving, tmp_path)
    assert (np.load(tmp_path / "after.npz")["depth"] == np.full((16, 12, 10), 500.0)).all()


SAVING = """\
stencil s {
  storage x, y;
  var lap;
  Do {
    vertical_region(k_start, k_end) {
      lap = x[i + 1] + x[i - 1];
      y = lap[i + 1] - lap;
      if (x > 0.5) { double inner = 2.0 * y; y = inner + 1.0; }
    }
  }
};
"""


@pytest.mark.parametrize("engine", ["c", "interp"])
def test_saved_temporaries_and_locals(foehn, tmp_path, engine):
    x = np.random.default_rng(0).random((12, 3, 2))
    np.savez(tmp_path / "in.npz", x=x, y=x)
    (tmp_path / "s.cpp").write_text(SAVING)
    run = ["run", "s.cpp", "--input", "in.npz", "--halo", "2,0,0", "--engine", engine]
    foehn(*run, "-o", "out.npz", "--save", "lap", "--save", "inner", cwd=tmp_path)
    out, lap = np.load(tmp_path / "out.npz"), x[2:] + x[:-2]
    assert (out["lap"][2:-2] == lap[1:-1]).all() and not out["lap"][:2].any()
    inner = np.where(x[2:-2] > 0.5, 2.0 * (lap[2:] - lap[1:-1]), 0.0)
    assert (out["inner"][2:-2] == inner).all()
    said = foehn(*run, "-o", "out.npz", "--save", "lapp", status=1, cwd=tmp_path).stderr
    assert "`lapp`" in said and "`lap`" in said


def test_a_saved_temporary_in_netcdf_has_the_dimensions_of_the_fields(foehn, tmp_path):
    x = xr.DataArray(np.random.default_rng(0).random((2, 3, 12)), dims=["lev", "lat", "lon"])
    xr.Dataset({"x": x, "y": x}).to_netcdf(tmp_path / "in.nc")
    (tmp_path / "s.cpp").write_text(SAVING)
    files = ["--input", "in.nc", "-o", "out.nc"]
    foehn("run", "s.cpp", *files, "--halo", "2,0,0", "--save", "lap", cwd=tmp_path)
    lap = xr.load_dataset(tmp_path / "out.nc")["lap"]
    assert lap.dims == x.dims and (lap[..., 2:-2] == x[..., 3:-1] + x[..., 1:-3]).all()


def test_the_first_fault_is_the_same_on_any_number_of_threads(foehn, tmp_path):
    (tmp_path / "faults.rs").write_text(SOURCE)
    d = np.ones((37, 90, 5), order="F")
    d[0, 0, 2] = d[31, 2, 3] = d[30, 88, 3] = -1
    np.savez(tmp_path / "in.npz", x=np.ones_like(d), d=d, y=d)
    run = ["run", "faults.rs", "--stencil", "order", "--input", "in.npz", "-o", "out.npz"]
    for threads in "127":
        settings = {"OMP_NUM_THREADS": threads, "CFLAGS": "-O0"}
        said = foehn(*run, "--halo=0,0,0", "--checked", status=1, cwd=tmp_path, **settings).stderr
        assert "at i = 30, j = 88, k = 3" in said
