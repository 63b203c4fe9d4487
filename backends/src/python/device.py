from __future__ import annotations

import builtins as _builtins
import ctypes as _ctypes
import operator as _operator
import typing as _typing

import numpy as _np

from runtime import _Field, _Stencil

# What follows is appended to runtime.py, in the module for a GPU.

_DEVICE_ERROR = 17
_DEFAULT_STREAM = 1  # as both protocols spell it
_DLPACK_GPUS = (2, 13)  # a device's own memory, and managed memory
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_DLPACK_READ_ONLY = 1
_capsule_holds = _ctypes.PYFUNCTYPE(_ctypes.c_int, _ctypes.py_object, _ctypes.c_char_p)(
    ("PyCapsule_IsValid", _ctypes.pythonapi)
)
_capsule_content = _ctypes.PYFUNCTYPE(_ctypes.c_void_p, _ctypes.py_object, _ctypes.c_char_p)(
    ("PyCapsule_GetPointer", _ctypes.pythonapi)
)


class _Tensor(_ctypes.Structure):
    _fields_ = (
        ("data", _ctypes.c_size_t),
        ("device", _ctypes.c_int32 * 2),
        ("rank", _ctypes.c_int32),
        ("kind", _ctypes.c_uint8),
        ("bits", _ctypes.c_uint8),
        ("lanes", _ctypes.c_uint16),
        ("shape", _ctypes.POINTER(_ctypes.c_int64)),
        ("strides", _ctypes.POINTER(_ctypes.c_int64)),
        ("offset", _ctypes.c_uint64),
    )


class _VersionedTensor(_ctypes.Structure):
    _fields_ = (
        ("version", _ctypes.c_uint32 * 2),
        ("manager", _ctypes.c_void_p * 2),
        ("flags", _ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class _Addresses:
    """Makes a NumPy array of a GPU's addresses. Its elements must never be read here."""

    def __init__(self, owner: object, interface: dict[str, _typing.Any]) -> None:
        keys = ("data", "shape", "strides", "typestr")
        self.owner = owner
        self.__array_interface__ = {key: interface.get(key) for key in keys} | {"version": 3}

    def array(self) -> _np.ndarray:
        shape, dtype = (self.__array_interface__[it] for it in ("shape", "typestr"))
        return _np.asarray(self) if all(shape) else _np.empty(shape, dtype)  # type: ignore[arg-type]


class _WithNames(_typing.NamedTuple):
    dims: object
    data: object


class _StencilOnGpu(_Stencil):
    """One stencil on one domain of the current GPU. A run is queued on a stream, and not awaited."""

    _stream = _DEFAULT_STREAM

    def use_stream(self, stream: _typing.Any) -> None:
        """Queues later runs on a stream of CuPy or PyTorch, or on the one that has this number."""
        if hasattr(stream, "__cuda_stream__"):
            _, stream = stream.__cuda_stream__()
        for name in ("ptr", "cuda_stream"):
            stream = _builtins.getattr(stream, name, stream)
        number = _operator.index(stream)
        with self._lock:
            self._function("use_stream", None)(self._handle, _ctypes.c_void_p(number))
            self._stream = number or _DEFAULT_STREAM

    def wait(self) -> None:
        """Returns when the runs so far have ended."""
        self._wait_for(self._stream)

    def zeros(self, *_: object) -> _typing.NoReturn:  # type: ignore[override]
        """Not on a GPU."""
        raise TypeError(
            "allocate on the GPU with its own library, as in cupy.zeros(size, order='F')"
        )

    def _failure(self, status: int) -> _builtins.Exception:
        failure = _Stencil._failure(self, status)
        is_of_device = status == _DEVICE_ERROR or str(failure).startswith(("there is no", "CUDA"))
        return RuntimeError(*failure.args) if is_of_device else failure

    def _wait_for(self, stream: int) -> None:
        # This kind of function lets other threads run meanwhile.
        kind = _ctypes.CFUNCTYPE(_ctypes.c_int, _ctypes.c_void_p, _ctypes.c_void_p)
        if status := kind((f"foehn_{self._name}_wait", self._library))(self._handle, stream):
            raise self._failure(status)

    def _run_on(
        self, arrays: tuple[_typing.Any, ...], scalars: tuple[float | None, ...] = ()
    ) -> None:
        try:
            _Stencil._run_on(self, self._addresses(arrays), scalars)
        except _builtins.Exception as error:  # noqa: BLE001
            # A debugger would crash if it showed the arrays in the frames below.
            raise error.with_traceback(None) from None

    def _addresses(self, arrays: tuple[_typing.Any, ...]) -> tuple[object, ...]:
        return tuple(self._addresses_of(*pair) for pair in zip(self._fields, arrays))

    def _addresses_of(self, field: _Field, array: _typing.Any) -> object:
        # The library tells by itself whether this lies in managed memory or on the host.
        if isinstance(array, _np.ndarray):
            return array
        if hasattr(array, "dims") and hasattr(array, "data"):
            return _WithNames(array.dims, self._addresses_of(field, array.data))
        interface = _builtins.getattr(array, "__cuda_array_interface__", None)
        has_dlpack = hasattr(array, "__dlpack_device__")
        # Before its version 3, the interface says nothing of streams. PyTorch's is that old.
        if interface and (interface.get("version", 0) >= 3 or not has_dlpack):
            if interface.get("mask") is not None:
                raise ValueError(f"field `{field.name}` has a mask, which a stencil would ignore")
            if interface.get("stream") not in (None, self._stream):
                self._wait_for(interface["stream"])
            return _Addresses(array, interface).array()
        if not has_dlpack:
            raise TypeError(
                f"field `{field.name}` must be an array with DLPack or `__cuda_array_interface__`, "
                f"not {type(array).__name__}"
            )
        if array.__dlpack_device__()[0] not in _DLPACK_GPUS:
            raise ValueError(f"field `{field.name}` is not in the memory of a GPU with CUDA")
        try:
            capsule = array.__dlpack__(stream=self._stream, max_version=(1, 0), copy=False)
        except TypeError:
            capsule = array.__dlpack__(stream=self._stream)
        return _Addresses(capsule, _interface_of(field, capsule)).array()


def _interface_of(field: _Field, capsule: object) -> dict[str, _typing.Any]:
    """The capsule is only borrowed. It frees the tensor when it goes."""
    if _capsule_holds(capsule, b"dltensor_versioned"):
        whole = _VersionedTensor.from_address(_capsule_content(capsule, b"dltensor_versioned"))
        if whole.version[0] != 1:
            raise TypeError(f"field `{field.name}` has version {whole.version[0]} of DLPack, not 1")
        tensor, is_read_only = whole.tensor, bool(whole.flags & _DLPACK_READ_ONLY)
    else:
        tensor, is_read_only = _Tensor.from_address(_capsule_content(capsule, b"dltensor")), False
    if tensor.kind not in _DLPACK_KINDS or tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(
            f"field `{field.name}` must hold {field.dtype}, not a type unknown to NumPy"
        )
    size, steps = tensor.bits // 8, tensor.strides
    return {
        "data": (tensor.data + tensor.offset, is_read_only),
        "shape": tuple(tensor.shape[at] for at in range(tensor.rank)),
        "strides": tuple(steps[at] * size for at in range(tensor.rank)) if steps else None,
        "typestr": _np.dtype(f"{_DLPACK_KINDS[tensor.kind]}{size}").str,
    }
