"""Imports a source file as a Python module."""

from __future__ import annotations

import os
import tempfile
import warnings
from pathlib import Path
from types import ModuleType

from ._cache import Entry
from ._command import CompileError, CompileWarning, foehn


def load(path: str | os.PathLike[str], *flags: str) -> ModuleType:
    """Builds the stencils of a file, unless the cache has them, and imports their module.

    path: a source in any language that `foehn build` reads
    flags: options of `foehn build`, such as "--precision=f32"

    After the file or one that it includes has changed, another call gives the new code.
    """
    source = Path(path)

    def generate(command: str, folder: Path) -> tuple[list[bytes], list[str]]:
        _, said = foehn(command, "--emit=python", "-o", folder, *flags, "--", source)
        return [(folder / f"{source.stem}.{it}").read_bytes() for it in ("c", "py")], said

    def build(folder: Path) -> None:
        if generate("build", folder)[0] != code:
            raise CompileError(f"`{source}` changed while it was being built; load it again")

    # The generated code stands for every file and flag that has a part in it.
    with tempfile.TemporaryDirectory() as folder:
        code, said = generate("compile", Path(folder))
    for warning in said:
        warnings.warn(warning, CompileWarning, stacklevel=2)
    return Entry(source.stem, code, build).module()
