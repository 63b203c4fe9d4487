"""The back end `foehn:gpu`. It has the same translation, and builds the CUDA in place of the C."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, ClassVar

from gt4py.cartesian import backend
from gt4py.storage.cartesian import layout
from gt4py.storage.cartesian import utils as storage

from . import _backend
from ._kernel import Kernel, Origins
from ._program import Program
from ._translation import Translation

_DLPACK_HOST = 1


def _on_gpu(name: str, given: Any) -> Any:
    """CuPy's view of an array. It would copy one from the host, and a result would be lost."""
    array = getattr(given, "ndarray", given)  # of a field of `gt4py.next`
    is_exported = (
        hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] != _DLPACK_HOST
    )
    if not (is_exported or hasattr(array, "__cuda_array_interface__")):
        raise TypeError(f"field `{name}` must be an array on a GPU, not {type(given).__name__}")
    return storage.asarray(array, device="gpu")


class Stencil(_backend.Stencil):
    def _call_run(self, field_args: Any, parameter_args: Any, **options: Any) -> None:
        if not _backend.recorder.get(None):
            for name, array in field_args.items():
                if array is not None:
                    _on_gpu(name, array)
        super()._call_run(field_args, parameter_args, **options)


class _Kernel(Kernel):
    _BASE_CLASS = "_StencilOnGpu"

    def queue(
        self,
        domain: tuple[int, ...],
        origins: Origins,
        arrays: tuple[Any, ...],
        scalars: tuple[Any, ...],
    ) -> Any:
        """Returns the object whose `wait` ends with the run."""
        op = self._object(tuple(map(operator.index, domain)))
        arrays = tuple(map(_on_gpu, self._names, arrays))
        try:
            self.run(domain, origins, op._addresses(arrays), scalars)
        except Exception as error:  # noqa: BLE001
            # A debugger would crash if it showed the arrays in the frames below.
            raise error.with_traceback(None) from None
        return op

    def queue_and_wait(self, *arguments: Any) -> None:
        self.queue(*arguments).wait()


class _ModuleGenerator(_backend._ModuleGenerator):
    def generate_imports(self) -> str:
        return "from foehn_stencil.gt4py._gpu import Stencil"


@backend.register
class Backend(_backend.Backend):
    name = "foehn:gpu"
    storage_info: ClassVar[layout.LayoutInfo] = {
        **_backend.Backend.storage_info,
        "device": "gpu",
        "alignment": 32,  # elements, one for each thread of a warp
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "cuda", "bindings": ["python"]}
    MODULE_GENERATOR_CLASS = _ModuleGenerator

    def _runner(self, program: Program, translation: Translation) -> Callable[..., Any]:
        kernel = _Kernel(program, translation)
        waits = self.builder.options.backend_opts.get("device_sync", True)
        return kernel.queue_and_wait if waits else kernel.queue
