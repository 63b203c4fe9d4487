"""These tests use the `foehn` binary as its users do, and check results against NumPy."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Foehn:
    def __init__(self, binary):
        self.binary = str(binary)

    def __call__(self, *arguments, status=0, cwd=ROOT, **environment):
        command = [self.binary, *map(str, arguments)]
        env = os.environ | environment
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=cwd, env=env, check=False
        )
        assert done.returncode == status, done.stderr
        return done

    def module(self, source, folder, *arguments, suffix="", **environment):
        """Builds a source and imports its Python module."""
        self("build", source, "-o", folder, *arguments, **environment)
        stem = Path(source).stem + suffix
        spec = importlib.util.spec_from_file_location(stem, Path(folder) / f"{stem}.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


@pytest.fixture(scope="session")
def foehn():
    """The binary that `cargo test` or `cargo build` has left."""
    binary = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "foehn"
    assert binary.exists(), "run `cargo build` first"
    return Foehn(binary)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOEHN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def gridtools_include():
    import gridtools_cpp

    return gridtools_cpp.get_include_dir()
