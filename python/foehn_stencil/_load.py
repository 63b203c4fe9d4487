"""Imports a source file as a Python module."""

from __future__ import annotations

import argparse
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ._cache import COMPILERS, Entry
from ._command import CompileError, CompileWarning, foehn


def load(path: str | os.PathLike[str], *flags: str) -> ModuleType:
    """Builds the stencils of a file, unless the cache has them, and imports their module.

    path: a source in any language that `foehn build` reads
    flags: options of `foehn build`, such as "--precision=f32"

    After the file or one that it includes has changed, another call gives the new code.
    """
    source, (engine, others) = Path(path), _without_engine(flags)
    emit, endings = ("", (".c", ".py")) if engine == "c" else (",cuda", (".cu", "_cuda.py"))

    def generate(folder: Path, *command: str) -> tuple[list[bytes], list[str]]:
        _, said = foehn(*command, f"--emit=python{emit}", "-o", folder, *others, "--", source)
        return [(folder / f"{source.stem}{it}").read_bytes() for it in endings], said

    def build(folder: Path) -> None:
        if generate(folder, "build", f"--engine={engine}")[0] != code:
            raise CompileError(f"`{source}` changed while it was being built; load it again")

    # The generated code stands for every file and flag that has a part in it.
    with tempfile.TemporaryDirectory() as folder:
        code, said = generate(Path(folder), "compile")
    for warning in said:
        warnings.warn(warning, CompileWarning, stacklevel=2)
    return Entry(source.stem, code, build, engine).module()


def _without_engine(flags: Sequence[str]) -> tuple[str, list[str]]:
    """The engine that the flags name, and the others. Only `foehn build` takes the first."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--engine", default="c", choices=COMPILERS)
    try:
        chosen, others = parser.parse_known_args(list(map(os.fspath, flags)))
    except argparse.ArgumentError as error:
        raise CompileError(str(error)) from None
    return chosen.engine, others
