"""`foehn run` on NetCDF files, against the NetCDF library, and its progress bar."""

import os
import pty
import subprocess

import numpy as np
import pytest
import xarray as xr
from hosting import HOSTS, ROOT, blocks, diffused, shell

HDIFF = ROOT / "examples/hdiff.cpp"
PHI, COEFF, OUT = np.random.default_rng(2).uniform(-1, 1, (3, 9, 9, 4))


def dataset(i="lon", j="lat", k="lev"):
    return xr.Dataset(
        {
            "phi": (("time", k, j, i), PHI.T[None], {"units": "K"}),
            "coeff": ((j, i, k), COEFF.transpose(1, 0, 2)),
            "out": ((k, j, i), OUT.T),
        },
        coords={i: np.arange(9) / 2, "time": [np.datetime64("2020-01-01T06", "ns")]},
        attrs={"title": "a test"},
    )


def run(foehn, folder, *arguments, source=HDIFF, given="in.nc", made="out.nc", status=0):
    options = ["--engine", "interp", "--input", given, "--output", made]
    return foehn("run", source, *options, *arguments, cwd=folder, status=status)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4_CLASSIC", "NETCDF4"])
def test_dimensions_coordinates_and_attributes_carry_over(foehn, tmp_path, kind):
    packing = (
        {"phi": {"zlib": True, "chunksizes": (1, 3, 4, 5)}} if kind.startswith("NETCDF4") else {}
    )
    dataset().to_netcdf(tmp_path / "in.nc", format=kind, encoding=packing, unlimited_dims=["time"])
    run(foehn, tmp_path)
    want = dataset().assign(out=(("lev", "lat", "lon"), diffused(PHI, COEFF, OUT).T))
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "out.nc"), want)


@pytest.mark.parametrize("kind", ["NETCDF3_64BIT", "NETCDF4"])
def test_an_input_needs_no_extension(foehn, tmp_path, kind):
    dataset().to_netcdf(tmp_path / "wrfout_d01", format=kind, engine="netcdf4")
    run(foehn, tmp_path, given="wrfout_d01", made="out.npz")
    assert np.array_equal(np.load(tmp_path / "out.npz")["out"], diffused(PHI, COEFF, OUT))


def test_unusual_dimensions_need_a_mark_or_a_name(foehn, tmp_path):
    data = dataset("west_east", "south_north", "eta")
    data["west_east"].attrs["axis"] = "X"
    data.to_netcdf(tmp_path / "in.nc")
    said = run(foehn, tmp_path, status=1).stderr
    assert "`phi` that has the dimensions (time = 1, eta = 4, south_north = 9" in said
    assert "no dimension `north`" in run(foehn, tmp_path, "--dim", "north=j", status=1).stderr
    assert not (tmp_path / "out.nc").exists()
    run(foehn, tmp_path, "--dim", "south_north=j,eta=k", made="out.npz")
    assert np.array_equal(np.load(tmp_path / "out.npz")["out"], diffused(PHI, COEFF, OUT))


def test_packed_and_missing_values_are_decoded(foehn, tmp_path):
    data = dataset().copy(deep=True)
    data["coeff"][4, 4, 0] = data["out"][0, 0, 0] = np.nan
    encoding = {
        "coeff": {"dtype": "i2", "scale_factor": 1e-4, "add_offset": 0.5, "_FillValue": -32767},
        "out": {"dtype": "f4", "_FillValue": -9999},
    }
    data.to_netcdf(tmp_path / "in.nc", encoding=encoding)
    run(foehn, tmp_path)
    given = xr.load_dataset(tmp_path / "in.nc").transpose("lon", "lat", "lev", ...)
    want = diffused(PHI, given["coeff"].data, given["out"].data.astype("f8"))
    assert np.isnan(want).sum() == 2
    assert np.array_equal(xr.load_dataset(tmp_path / "out.nc")["out"].T, want, equal_nan=True)


def test_from_npz_with_fewer_axes_and_a_staggered_field(foehn, tmp_path):
    fields = {"in": PHI, "row": np.arange(9.0), "column": np.arange(5.0), "sum": np.zeros((9, 9))}
    np.savez(tmp_path / "in.npz", **fields)
    run(
        foehn, tmp_path, "--halo", "0,0,0", source=HOSTS / "mixed.cpp", given="in.npz", made="in.nc"
    )
    run(foehn, tmp_path, "--halo", "0,0,0", source=HOSTS / "mixed.cpp")
    got = xr.load_dataset(tmp_path / "out.nc")
    assert [got[name].dims for name in fields] == [("i", "j", "k"), ("j",), ("k_5",), ("i", "j")]
    assert np.allclose(got["sum"], 2 * (PHI.sum(2) * fields["row"] + 6), rtol=0, atol=1e-12)


def test_unsuitable_files_are_refused(foehn, tmp_path):
    for data, words in [
        (dataset().drop_vars("coeff"), "has no variable `coeff`"),
        (dataset().assign(out=dataset()["out"].astype("i4")), "holds integers, but the field"),
        (xr.concat([dataset()] * 2, "time", data_vars="minimal"), "(time = 2, lev = 4"),
    ]:
        data.to_netcdf(tmp_path / "in.nc")
        assert words in run(foehn, tmp_path, status=1).stderr


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_damaged_file_never_crashes_it(foehn, tmp_path, kind):
    dataset().to_netcdf(tmp_path / "in.nc", format=kind)
    whole, rng = (tmp_path / "in.nc").read_bytes(), np.random.default_rng(3)
    (tmp_path / "in.nc").write_bytes(whole[: len(whole) // 2])
    assert "error[bad-input]" in run(foehn, tmp_path, status=1).stderr
    command = [foehn.binary, "run", HDIFF, "--engine", "interp", "--input", "in.nc", "-o", "out.nc"]
    header = len(whole) - 3 * PHI.nbytes
    for _ in range(int(os.environ.get("FOEHN_DAMAGED_FILES", "60"))):
        damaged = bytearray(whole)
        damaged[rng.integers(header)] = rng.choice([0, 1, 0x7F, 0xFF])
        (tmp_path / "in.nc").write_bytes(damaged)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60, check=False)
        assert done.returncode in (0, 1), done.stderr


def test_the_page_of_the_manual(foehn, tmp_path):
    dataset(k="eta").to_netcdf(tmp_path / "in.nc")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shell(foehn, blocks("netcdf.md", "sh")[0], tmp_path, CFLAGS="-O0")
    assert np.array_equal(xr.load_dataset(tmp_path / "out.nc")["out"].T, diffused(PHI, COEFF, OUT))


def test_steps_show_progress_on_a_terminal_only(foehn, tmp_path):
    dataset().to_netcdf(tmp_path / "in.nc")
    assert run(foehn, tmp_path, "--steps", 3).stderr == ""
    screen, terminal = pty.openpty()
    command = [foehn.binary, "run", HDIFF, "--engine", "interp", "--input", "in.nc", "-o", "out.nc"]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(
        [*command, "--steps", "3"], cwd=tmp_path, stderr=terminal, env=environment, check=True
    )
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16)
    assert b"running [" in shown and b"33%" in shown
