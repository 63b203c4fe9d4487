"""The Python package: its wheel, `load`, the cache, and the pages that show them."""

import os
import signal
import subprocess
import sys
import sysconfig
import time

import foehn_stencil
import numpy as np
import pytest
from hosting import ROOT, STRICT, blocks, call, script

SCALE = """#include "factor.h"
stencil scale { storage x; Do { vertical_region(k_start, k_end) x = FACTOR * x; } };
"""
SCALES = """
import numpy, foehn_stencil
x = numpy.ones((1, 1, 1))
foehn_stencil.load("scale.cpp").scale((1, 1, 1), (0, 0, 0)).run(x)
assert x == 2
"""
FORKS = """
import os, pathlib, time
import numpy as np
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval, stencil
import foehn_stencil.gt4py

@stencil(backend="foehn")
def double(x: Field[float]):
    with computation(PARALLEL), interval(...):
        x = 2.0 * x

# The compiler is held up until it gets this file, so the definition did not wait for it.
while not os.path.exists("builds"):
    time.sleep(0.05)
child = os.fork()
pathlib.Path("go").touch()
x = np.ones((2, 2, 2), order="F")
double(x)
assert (x == 2).all()
if not child:
    os._exit(0)
assert os.wait()[1] == 0
"""
# As much of NDSL as the call meets: it must come before GT4Py, and it looks names up in a closed list.
NDSL = """
import sys
assert "gt4py" not in sys.modules
from .config.backend import _NDSL_TO_GT4PY_BACKEND_NAMING as names
"""
ASKS_NDSL = """
import foehn_stencil
name = foehn_stencil.ndsl_backend()
from gt4py.cartesian import backend
print(name, backend.from_name("foehn").name)
"""
HOST = """
program host
  use smooth_mod
  type(smooth) :: op
  real(8) :: phi(20, 20, 8) = 0, out(20, 20, 8) = 0
  phi(11, 11, :) = 1
  call op%create(size=[20, 20, 8], halo=[2, 2, 0])
  call op%set_rate(0.03125d0)
  call op%run(phi, out)
  if (any(out(9:13, 11, 8) * 32 /= [-1, 8, 12, 8, -1])) error stop 1
end program
"""


@pytest.fixture(autouse=True)
def folder(foehn, tmp_path, monkeypatch):
    """A folder to work in, with the package on the path and empty caches."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("FOEHN_BINARY", foehn.binary)
    monkeypatch.setenv("FOEHN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GT_CACHE_ROOT", str(tmp_path))
    (tmp_path / "scale.cpp").write_text(SCALE)
    (tmp_path / "factor.h").write_text("#define FACTOR 2\n")
    return tmp_path


@pytest.fixture
def gated_compiler(folder, monkeypatch):
    """Notes each library that it is asked for in `builds`, and then waits for the file `go`."""
    gate = f"echo >> {folder}/builds; until [ -e {folder}/go ]; do sleep 0.05; done"
    body = f'case "$*" in *-shared*) {gate};; esac\nexec cc "$@"'
    monkeypatch.setenv("CC", script(folder / "gated", body))
    yield lambda: len((folder / "builds").read_text()) if (folder / "builds").exists() else 0
    (folder / "go").touch()


def scaled(module):
    x = np.ones((1, 1, 1))
    module.scale((1, 1, 1), (0, 0, 0)).run(x)
    return x.item()


def test_load_follows_the_files_and_the_compiler(folder, gated_compiler, monkeypatch):
    (folder / "go").touch()
    first = foehn_stencil.load("scale.cpp")
    assert foehn_stencil.load(folder / "scale.cpp") is first
    (folder / "factor.h").write_text("#define FACTOR 3\n")
    assert [scaled(foehn_stencil.load("scale.cpp")), scaled(first), gated_compiler()] == [3, 2, 2]
    monkeypatch.setenv("CFLAGS", "-O1")
    assert [scaled(foehn_stencil.load("scale.cpp")), gated_compiler()] == [3, 3]


def test_what_load_raises(folder, monkeypatch):
    (folder / "bad.cpp").write_text(SCALE.replace("* x", "* y"))
    with pytest.raises(foehn_stencil.CompileError, match=r"(?s)bad.cpp:2:78.*FACTOR \* y"):
        foehn_stencil.load("bad.cpp")
    with pytest.raises(foehn_stencil.CompileError, match="missing.rs"):
        foehn_stencil.load("missing.rs")
    (folder / "spare.cpp").write_text(SCALE.replace("storage x", "storage x, y"))
    monkeypatch.setenv("CC", "no-such-compiler")
    with (
        pytest.warns(foehn_stencil.CompileWarning, match="`y` is never used"),
        pytest.raises(foehn_stencil.CompileError, match="cannot run the C compiler"),
    ):
        foehn_stencil.load("spare.cpp")


def test_ranks_share_one_build_and_outlive_a_killed_builder(folder, gated_compiler):
    def start():
        return subprocess.Popen([sys.executable, "-c", SCALES], start_new_session=True)

    doomed, deadline = start(), time.monotonic() + 300
    while not gated_compiler():
        assert doomed.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)
    ranks = [start() for _ in range(4)]
    os.killpg(doomed.pid, signal.SIGKILL)
    doomed.wait()
    (folder / "go").touch()
    assert [rank.wait(300) for rank in ranks] == [0] * 4
    assert gated_compiler() == 2
    assert list(folder.glob("cache/*.work")) == []


def test_a_stencil_builds_in_the_background_and_once(folder, gated_compiler):
    (folder / "forks.py").write_text(FORKS)
    for _ in "cold", "warm":
        call(sys.executable, "forks.py", cwd=folder)
        assert gated_compiler() == 1


@pytest.mark.parametrize("is_closed", [False, True])
def test_ndsl_gets_a_back_end_that_it_knows(folder, is_closed):
    (folder / "ndsl/config").mkdir(parents=True)
    (folder / "ndsl/config/backend.py").write_text("_NDSL_TO_GT4PY_BACKEND_NAMING = {}")
    backend = "Backend = lambda name: f'{name} is {names[name]}'"
    (folder / "ndsl/__init__.py").write_text(NDSL + backend * is_closed)
    want = "st:python:cpu:KJI is foehn" if is_closed else "foehn"
    assert call(sys.executable, "-c", ASKS_NDSL, cwd=folder) == f"{want} foehn\n"


def test_the_page_on_the_package(folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    call(sys.executable, "-c", "".join(blocks("package.md", "python")), cwd=folder)


def test_the_page_on_gt4py_and_what_it_exports(folder):
    (folder / "diffusion.py").write_text("".join(blocks("gt4py.md", "python")))
    assert "diffusion.py:" in call(sys.executable, "diffusion.py", cwd=folder)
    generated = folder / "generated"
    assert {"smooth.hpp", "smooth_mpi.c"} < set(os.listdir(generated))
    assert "diffusion.py:14: lap = phi[1, 0, 0]" in (generated / "smooth.c").read_text()
    (generated / "host.f90").write_text(HOST)
    call("cc", "-c", *STRICT, "smooth.c", cwd=generated)
    call("gfortran", "smooth_mod.f90", "host.f90", "smooth.o", "-o", "host", cwd=generated)
    call("./host", cwd=generated)


def test_the_wheel_runs_the_readme_without_rust(folder, monkeypatch):
    """It holds the debug binary. Its environment borrows NumPy and GT4Py from this one."""
    maturin = [sys.executable, "-m", "maturin", "build", "--profile=dev", "--compatibility=linux"]
    # With the features of the whole workspace, cargo finds that binary built already.
    build = "cargo build --workspace --bin foehn --message-format json"
    cargo = script(folder / "cargo", f'[ "$1" = rustc ] && exec {build}\nexec cargo "$@"')
    call(*maturin, "--out", folder, cwd=ROOT, CARGO=cargo)
    for name in "PYTHONPATH", "FOEHN_BINARY":
        monkeypatch.delenv(name)
    call(sys.executable, "-m", "venv", "--without-pip", "fresh", cwd=folder)
    python, (packages,) = folder / "fresh/bin/python", folder.glob("fresh/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(python, "-m", "pip", "install", "--no-index", *folder.glob("*.whl"), cwd=folder)
    (folder / "slope.py").write_text(blocks("../README.md", "python")[1])
    call(python, "slope.py", cwd=folder, PATH="/usr/bin:/bin")
    assert call("fresh/bin/foehn", "--version", cwd=folder).startswith("foehn ")
