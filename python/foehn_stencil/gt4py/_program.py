"""What is kept of a stencil's definition, so that it can be translated again later."""

from __future__ import annotations

import functools
import os
import shlex
import tempfile
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gt4py.cartesian.gtc import gtir
from gt4py.cartesian.gtc.passes.gtir_pipeline import GtirPipeline
from gt4py.cartesian.stencil_builder import StencilBuilder
from gt4py.cartesian.utils.meta import get_source

from .._cache import Entry
from .._command import CompileError, foehn
from ._places import Places, called
from ._translation import Translation, translate


def flags_of(options: Mapping[str, Any]) -> list[str]:
    """The options of the `foehn` command that the environment and the decorator ask for."""
    given = options.get("flags", "")
    if not isinstance(given, str):
        raise TypeError(f"`flags` is one string, such as '--math system', not {given!r}")
    flags = shlex.split(os.environ.get("FOEHN_FLAGS", "")) + shlex.split(given)
    return flags + ["--checked"] * (bool(options.get("debug_mode")) and "--checked" not in flags)


class Program:
    def __init__(self, builder: StencilBuilder) -> None:
        # GT4Py notes the externals on the function itself, where the next stencil replaces them.
        it = builder.definition
        self.definition: Any = types.FunctionType(
            it.__code__, it.__globals__, closure=it.__closure__
        )
        functools.update_wrapper(self.definition, it)
        self.name, self.flags = builder.options.name, flags_of(builder.options.backend_opts)
        self.engine = builder.backend.languages["computation"]
        self._id = builder.stencil_id
        options = builder.backend.filter_options_for_id(builder.options)
        options.build_info = None
        self._sources = self._read_sources()
        self._parse = functools.partial(
            builder.frontend.generate,
            self.definition,
            builder.externals,
            builder.dtypes,
            options,
            builder.backend.name,
        )

    def _read_sources(self) -> list[str]:
        return [get_source(it) for it in (self.definition, *called(self.definition))]

    def untyped(self) -> gtir.Stencil:
        """GT4Py's front end reads the files again."""
        if self._read_sources() != self._sources:
            raise CompileError(f"the source of `{self.name}` has changed since it was defined")
        return self._parse()

    @property
    def parts(self) -> list[Any]:
        """The definitions that were joined, or else only its own."""
        return self.definition._gtscript_.get("parts") or [self.definition]

    def translate(
        self,
        stencil: gtir.Stencil | None = None,
        name: str | None = None,
        same: Mapping[str, str] | None = None,
    ) -> Translation:
        stencil = stencil or GtirPipeline(self.untyped(), self._id).full()
        places = Places(self.parts)
        is_own_maths = not any(it in ("system", "--math=system") for it in self.flags)
        return translate(stencil, places, name or self.name, same or {}, is_own_maths)

    def library(self, translation: Translation) -> Entry:
        flags, environment = [*self.flags, f"--engine={self.engine}"], dict(os.environ)
        if not any(it.startswith("--contiguous") for it in flags):
            flags.append("--contiguous=i")

        def build(folder: Path) -> None:
            source = _saved(translation, folder)
            foehn("build", source, "--emit=python", "-o", folder, *flags, environment=environment)

        # A flag may name a file, as that of a schedule does.
        named = (Path(it.rpartition("=")[2]) for it in flags)
        files = [it.read_bytes() for it in named if it.is_file()]
        return Entry(translation.name, (translation.text, flags, files), build, self.engine)


def run(command: str, translation: Translation, *arguments: str | os.PathLike[str]) -> str:
    """Runs a command of foehn on a stencil, and returns what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        return foehn(command, _saved(translation, Path(folder)), *arguments)[0]


def _saved(translation: Translation, folder: Path) -> Path:
    path = folder / f"{translation.name}.ir"
    path.write_text(translation.text, encoding="utf-8", errors="replace")
    return path
