"""The folder of built libraries, which any number of processes and threads may fill at once.

An entry is built under another name and then renamed, so it is either absent or complete. Locks
only keep processes from doing the same work twice, and the system frees those of one that dies.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

from ._command import CompileError, binary

# The lines of /proc/cpuinfo that say which code `-march=native` or `-mcpu=native` makes.
_PROCESSOR_KEYS = ("model name", "flags", "CPU implementer", "CPU part", "Features", "cpu\t", "isa")

# For each engine, the variable that names its compiler, the usual one, and the variable of its flags.
COMPILERS = {
    "c": ("CC", "cc", "CFLAGS"),
    "cuda": ("NVCC", "nvcc", "NVCCFLAGS"),
    "cuda-host": ("CXX", "c++", "CXXFLAGS"),
}

_held_locks: set[int] = set()


class Entry:
    """What `build` writes into the folder that it is given. `inputs` must determine that."""

    def __init__(
        self, name: str, inputs: object, build: Callable[[Path], object], engine: str
    ) -> None:
        key = hashlib.sha256(ascii((inputs, _toolchain(engine))).encode()).hexdigest()
        self.name, self._build = name if engine == "c" else f"{name}_cuda", build
        self.folder = _root() / key[:32]

    def start(self) -> None:
        """Builds in the background. A failure shows when `module` tries again."""
        if not self.folder.exists():
            _workers().submit(self._fill_unless_taken)

    def _fill_unless_taken(self) -> None:
        """So ranks that define the same stencils share them out."""
        if not _is_crashing():
            self._fill(wait=False)

    def module(self) -> ModuleType:
        """Waits for the entry, or builds it now, and imports `NAME.py` from it."""
        self._fill(wait=True)
        return _import(self.folder / f"{self.name}.py")

    def _fill(self, wait: bool) -> None:
        if self.folder.exists():
            return
        work = self.folder.with_suffix(".work")
        part = work / f"{uuid.uuid4().hex}.part"
        try:
            work.mkdir(parents=True, exist_ok=True)
            with _locked(work / "lock", wait):
                if not self.folder.exists():
                    part.mkdir()
                    self._build(part)
                    part.rename(self.folder)
        except (OSError, CompileError):
            # Another process may have finished first, and cleared away the folder of this one.
            if not self.folder.exists():
                raise
        finally:
            shutil.rmtree(work if self.folder.exists() else part, ignore_errors=True)


def _is_crashing() -> bool:
    """A program that has ended in an exception should not linger for the builds that it queued."""
    return hasattr(sys, "last_value") and not hasattr(sys, "ps1")


def _root() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("FOEHN_CACHE_DIR") or f"{caches}/foehn").expanduser().absolute()


@contextlib.contextmanager
def _locked(path: Path, wait: bool) -> Iterator[None]:
    """Without `wait`, a lock that is taken raises. Some parallel file systems have no locks."""
    lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    _held_locks.add(lock)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise
        except OSError:
            pass
        yield
    finally:
        _held_locks.discard(lock)
        os.close(lock)


@functools.cache
def _workers() -> ThreadPoolExecutor:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(cores, "foehn")


def _leave_builds_to_parent() -> None:
    """A child of `fork` has none of its parent's threads, but would keep their locks alive."""
    _workers.cache_clear()
    while _held_locks:
        os.close(_held_locks.pop())


os.register_at_fork(after_in_child=_leave_builds_to_parent)


@functools.cache
def _import(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _toolchain(engine: str) -> tuple[object, ...]:
    """All that shapes a library besides its source: foehn, the compiler and the machine."""
    variable, usual, flags = COMPILERS[engine]
    if engine == "cuda" and not shutil.which(usual):
        usual = os.path.join(os.environ.get("CUDA_HOME", ""), "bin", usual)
    compiler = os.environ.get(variable, "").split() or [usual]
    return (
        _identity(str(binary())),
        _identity(shutil.which(compiler[0]) or compiler[0], *compiler[1:]),
        os.environ.get(flags, ""),
        _processor(),
        _gpus() if engine == "cuda" else engine,
    )


@functools.cache
def _identity(program: str, *arguments: str) -> tuple[object, ...]:
    """Two builds of a program may give one version, and a wrapper may hide several programs."""
    try:
        command = [program, *arguments, "--version"]
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        file = os.stat(program)
    except OSError:
        return (program,)  # The build will say what is wrong.
    return (said.stdout, arguments, file.st_size, int(file.st_mtime))


@functools.cache
def _gpus() -> list[str]:
    """nvcc builds for the models that it finds."""
    files = Path("/proc/driver/nvidia/gpus").glob("*/information")
    lines = {line for file in files for line in file.read_text().splitlines()}
    return sorted(it for it in lines if it.startswith("Model"))


@functools.cache
def _processor() -> list[str]:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        return [platform.machine(), platform.node()]
    return [platform.machine(), *sorted({it for it in lines if it.startswith(_PROCESSOR_KEYS)})]
