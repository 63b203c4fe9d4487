"""The back end as GT4Py sees it.

GT4Py's cache holds a Python module with the stencil's IR, which suits any machine. The library that
is built from that IR goes into foehn's own cache.
"""

from __future__ import annotations

import contextvars
import copy
import functools
import hashlib
import time
import types
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from gt4py.cartesian import backend
from gt4py.cartesian.backend.module_generator import (
    BaseModuleGenerator,
    ModuleData,
    make_args_data_from_gtir,
)
from gt4py.cartesian.definitions import BuildOptions
from gt4py.cartesian.gtc.passes.gtir_k_boundary import compute_k_boundary
from gt4py.cartesian.gtc.passes.gtir_pipeline import GtirPipeline
from gt4py.cartesian.stencil_object import StencilObject
from gt4py.storage.cartesian import layout

from ._kernel import Kernel
from ._program import Program, flags_of, run
from ._translation import Translation

# Applications pass these to whichever back end they are given.
_IGNORED = "add_profile_info clean device_sync extra_opt_flags oir_pipeline opt_level verbose"
_I_CONTIGUOUS = layout.layout_maker_factory((2, 1, 0))

# While `join` runs a function, it takes the calls of stencils.
recorder: contextvars.ContextVar[Callable[..., None]] = contextvars.ContextVar("recorder")


class _CacheLine(int):
    """GT4Py multiplies an alignment by the size of an element, but rows should be padded to one
    cache line for every type: with less they start inside one, and with more they leave gaps."""

    def __mul__(self, size: int) -> int:
        return max(64, size)


class Stencil(StencilObject):
    """The base of the generated classes. Its names must not meet those of a user's arguments."""

    _foehn_translation_: ClassVar[tuple[Any, ...]]
    _foehn_program_: ClassVar[Program]
    _foehn_run_: ClassVar[Callable[..., None]]

    def _call_run(self, field_args: Any, parameter_args: Any, **options: Any) -> None:
        if record := recorder.get(None):
            record(self, field_args | parameter_args, options)
        else:
            super()._call_run(field_args, parameter_args, **options)


def program_of(stencil: object) -> Program:
    stencil = getattr(stencil, "implementation", stencil)  # of a lazy stencil
    if not isinstance(stencil, Stencil):
        raise TypeError(f'expected a stencil with backend="foehn", not {type(stencil).__name__}')
    return stencil._foehn_program_


class _ModuleGenerator(BaseModuleGenerator):
    @property
    def _translation(self) -> Translation:
        return self.builder.backend_data["translation"]

    def generate_imports(self) -> str:
        return "from foehn_stencil.gt4py._backend import Stencil"

    def generate_base_class_name(self) -> str:
        return "Stencil"

    def generate_class_members(self) -> str:
        return f"\n_foehn_translation_ = {tuple(self._translation)!a}"

    def generate_docstring(self) -> str:
        return super().generate_docstring().replace("\\", r"\\").replace('"', r"\"")

    def generate_implementation(self) -> str:
        _, _, fields, scalars = self._translation
        origins = "".join(f"_origin_[{name!r}], " for name, _ in fields)
        arrays, values = ("".join(f"{name}, " for name, _ in it) for it in (fields, scalars))
        return f"\nself._foehn_run_(_domain_, ({origins}), ({arrays}), ({values}))"


@backend.register
class Backend(backend.BaseBackend):
    name = "foehn"
    options: ClassVar[dict[str, Any]] = {
        "flags": {"versioning": True, "type": str},
        "debug_mode": {"versioning": True, "type": bool},
        **{name: {"versioning": False, "type": object} for name in _IGNORED.split()},
    }
    storage_info: ClassVar[layout.LayoutInfo] = {
        "device": "cpu",
        "alignment": _CacheLine(8),
        "layout_map": _I_CONTIGUOUS,
        "is_optimal_layout": layout.layout_checker_factory(_I_CONTIGUOUS),
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "c", "bindings": ["python"]}
    MODULE_GENERATOR_CLASS = _ModuleGenerator

    @classmethod
    def filter_options_for_id(cls, options: BuildOptions) -> BuildOptions:
        filtered = copy.copy(options)
        filtered.format_source = False
        filtered.backend_opts = {"flags": flags_of(options.backend_opts), "version": _version()}
        return filtered

    def load(self) -> type[StencilObject] | None:
        # GT4Py's key leaves out the numbers of lines, which the messages of checked code quote.
        is_checked = "--checked" in flags_of(self.builder.options.backend_opts)
        return None if is_checked else super().load()

    def generate(self) -> type[StencilObject]:
        builder = self.builder
        self.check_options(builder.options)
        stencil, start = builder.gtir, time.perf_counter()
        arguments = _describe_arguments(builder.gtir_pipeline)
        translation = Program(builder).translate(stencil)
        run("check", translation)
        translated = time.perf_counter()

        builder.with_backend_data({"translation": translation})
        builder.options.format_source = False  # The formatter would take longer than all the rest.
        if not builder.options._impl_opts.get("disable-code-generation"):
            _write_whole(builder.module_path, self.make_module_source(args_data=arguments))
        stencil_class = self._load()
        if (times := builder.options.build_info) is not None:
            times.update(
                codegen_time=translated - start, module_time=time.perf_counter() - translated
            )
        return stencil_class

    def _load(self) -> type[StencilObject]:
        stencil = super()._load()
        stencil._foehn_program_ = program = Program(self.builder)
        stencil._foehn_run_ = self._runner(program, Translation(*stencil._foehn_translation_))
        return stencil

    def _runner(self, program: Program, translation: Translation) -> Callable[..., None]:
        return Kernel(program, translation).run


def _describe_arguments(pipeline: GtirPipeline) -> ModuleData:
    """Runs GT4Py's own function, which also makes its last checks, but spares it a repetition.

    It finds the vertical reach of all fields anew for each field, which on a long scheme takes
    longer than the C compiler.
    """
    original, reach = make_args_data_from_gtir, compute_k_boundary(pipeline.full())
    names = original.__globals__ | {"compute_k_boundary": lambda _: reach}
    return types.FunctionType(original.__code__, names)(pipeline)


def _write_whole(path: Path, text: str) -> None:
    """GT4Py takes any file of this name for a finished module, so none may be seen half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{uuid.uuid4().hex}.part")
    part.write_text(text, encoding="utf-8")
    part.replace(path)


@functools.cache
def _version() -> str:
    """It changes with the translation, also between releases."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(it.read_bytes() for it in sources)).hexdigest()
