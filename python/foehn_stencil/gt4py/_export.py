"""Hands a GTScript stencil to the `foehn` command."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ._backend import program_of
from ._program import run


def export(
    stencil: object,
    folder: str | os.PathLike[str],
    emit: str | Iterable[str] = "c",
    name: str | None = None,
) -> None:
    """Writes a stencil as C, for a model that runs no Python.

    emit: the wrappers to add, as for `foehn compile --emit`: "fortran", "gridtools", "mpi" and so on
    name: of the files and the functions, if not that of the stencil
    """
    program = program_of(stencil)
    wrappers = emit if isinstance(emit, str) else ",".join(emit)
    arguments = [f"--emit={wrappers or 'c'}", f"--output={os.fspath(folder)}", *program.flags]
    run("compile", program.translate(name=name), *arguments)


def explain(stencil: object) -> str:
    """The report of `foehn explain`: halos, fusion, temporaries, flops and bytes."""
    program = program_of(stencil)
    return run("explain", program.translate(), f"--engine={program.engine}", *program.flags)
