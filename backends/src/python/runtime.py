from __future__ import annotations

import builtins as _builtins
import ctypes as _ctypes
import functools as _functools
import itertools as _itertools
import numbers as _numbers
import operator as _operator
import os as _os
import sys as _sys
import threading as _threading
import typing as _typing
import warnings as _warnings

import numpy as _np

_Run = _typing.TypeVar("_Run", bound=_typing.Callable[..., None])
_Halo = _typing.Sequence[_typing.Union[int, _typing.Sequence[int]]]  # noqa: UP007
_Boundaries = _typing.Union[str, float, _typing.Sequence[_typing.Union[str, float]]]  # noqa: UP007
_UNSUITABLE, _NO_MEMORY = -1, 1
_TYPES = ("", "bool", "int16", "int32", "int64", "float16", "float32", "float64", "int8")
_BOUNDARIES = ("keep", "periodic", "zero_gradient")
_BUSY = "this object is running on another thread; give each thread its own"
_CACHE_LINE = 64
_STAGGERS = _itertools.cycle(range(0, 64 * 17, 17))


class _Domain(_ctypes.Structure):
    _fields_ = (
        ("size", _ctypes.c_int64 * 3),
        ("halo_low", _ctypes.c_int64 * 3),
        ("halo_high", _ctypes.c_int64 * 3),
        ("before", _ctypes.c_int64 * 2),
        ("after", _ctypes.c_int64 * 2),
    )


class _Described(_ctypes.Structure):
    _fields_ = (
        ("data", _ctypes.c_void_p),
        ("type", _ctypes.c_int),
        ("shape", _ctypes.c_int64 * 3),
        ("stride", _ctypes.c_int64 * 3),
    )


class _Dims(_ctypes.Structure):
    _fields_ = (
        ("rank", _ctypes.c_int64),
        ("shape", _ctypes.c_int64 * 6),
        ("stride", _ctypes.c_int64 * 6),
    )


class _Boundary(_ctypes.Structure):
    _fields_ = (("kind", _ctypes.c_int), ("value", _ctypes.c_double))


class _Field(_typing.NamedTuple):
    name: str
    dtype: str
    axes: str
    is_written: bool
    axes_with_halo: str = ""
    # Of its data dimensions. None is any length.
    lengths: tuple[int | None, ...] = ()


class _Scalar(_typing.NamedTuple):
    name: str
    dtype: str
    is_expected: bool


class _Labelled(_typing.Protocol):
    """An array whose dimensions have names, such as xarray's DataArray."""

    @property
    def dims(self) -> tuple[_typing.Hashable, ...]: ...

    @property
    def data(self) -> _typing.Any: ...


_Array = _typing.Union[_np.ndarray, _Labelled]  # noqa: UP007

# The library reads arrays through these, which is much faster than describing them from here.
_PYTHON_FUNCTIONS = (
    "PyTuple_GetItem PyObject_GetBuffer PyBuffer_Release PyErr_Clear "
    "PyEval_SaveThread PyEval_RestoreThread PyObject_Type Py_DecRef"
)
_API = (_ctypes.c_void_p * 9)(
    *(_ctypes.cast(_ctypes.pythonapi[f], _ctypes.c_void_p) for f in _PYTHON_FUNCTIONS.split()),
    _builtins.id(_np.ndarray),
)


def _load(name: str) -> _ctypes.PyDLL:
    folder = _os.path.dirname(_os.path.abspath(__file__))
    # The loader knows a library by the spelling of its path. Spelling the file's identity into it
    # makes a reload find a rebuilt library.
    identity = _os.stat(_os.path.join(folder, name)).st_ino
    detour = "".join("./" if bit == "0" else ".//" for bit in f"{identity:b}")
    return _ctypes.PyDLL(_os.path.join(folder, detour + name))


def _also_named(parameters: dict[str, str]) -> _typing.Callable[[_Run], _Run]:
    """Lets `**{"in": array}` reach the parameter `in_`."""

    def decorate(run: _Run) -> _Run:
        @_functools.wraps(run)
        def renaming(self: _Stencil, /, *arguments: object, **named: object) -> None:
            renamed = {parameters[it]: named.pop(it) for it in parameters if it in named}
            run(self, *arguments, **named, **renamed)

        return _typing.cast(_Run, renaming)

    return decorate


def _triple(what: str, values: _typing.Sequence[_typing.Any]) -> tuple[int, ...]:
    numbers = tuple(_operator.index(value) for value in values)
    if len(numbers) != 3 or not all(0 <= number < 2**62 for number in numbers):
        raise ValueError(f"{what} must be three counts, along i, j and k, not {values!r}")
    return numbers


class _Stencil:
    """One stencil on one domain, with its scratch memory and its scalars."""

    _library: _ctypes.PyDLL
    _name: str
    _fields: tuple[_Field, ...]
    _scalars: tuple[_Scalar, ...] = ()

    def __init__(
        self,
        size: _typing.Sequence[int],
        halo: _Halo = (3, 3, 0),
        dims: _typing.Sequence[_typing.Hashable] = ("i", "j", "k"),
    ) -> None:
        """Each argument has three entries, for i, j and k.

        size: the number of points, halos included
        halo: the width at both ends, or a pair for the low and the high end
        dims: what DataArrays call the axis
        """
        pairs = [_np.broadcast_to(width, 2).tolist() for width in halo]
        self._size = _triple("size", size)
        self._halo = _triple("halo", [low for low, _ in pairs])
        domain = _Domain(self._size, self._halo, _triple("halo", [high for _, high in pairs]))
        if len(dims) != 3 or len({*dims}) != 3:
            raise ValueError(f"dims must be three names, for i, j and k, not {dims!r}")
        self._dims = dict(zip("ijk", dims))
        # It guards the scratch memory, the scalars and the message, with or without a GIL.
        self._lock = _threading.Lock()
        create = self._function("create", _ctypes.c_void_p)
        self._destroy = self._function("destroy", None)
        self._handle = _ctypes.c_void_p(create(_ctypes.byref(domain)))
        self._run = self._library[f"foehn_{self._name}_py_run"]
        self._set_all, self._settings = self._library[f"foehn_{self._name}_py_set"], b""
        self._setters = [self._function(f"set_{it.name}", None) for it in self._scalars]
        self._unset = {at for at, it in enumerate(self._scalars) if it.is_expected}
        if error := self._error():
            raise self._failure(_NO_MEMORY if error.startswith("out of memory") else 0)

    def __del__(self) -> None:
        if "_handle" in self.__dict__:
            self._destroy(self._handle)

    def __reduce__(self) -> _typing.NoReturn:
        raise TypeError("a stencil object owns scratch memory and cannot be copied; make another")

    def zeros(self, field: str | None = None, *lengths: int) -> _np.ndarray:
        """Zeros in the layout that runs fastest, with the type and axes of `field` or the first.

        lengths: one for each data dimension that the stencil leaves open
        """
        known = [f for f in self._fields if field in (None, f.name)]
        if not known:
            raise KeyError(f"`{self._name}` has no field `{field}`")
        dtype, axes = _np.dtype(known[0].dtype), ["ijk".index(axis) for axis in known[0].axes]
        data = _data_shape(known[0], lengths)
        if not axes:
            return _np.zeros(data, dtype)
        row, *outer = (*(self._size[axis] for axis in axes), *data)
        line = _CACHE_LINE // dtype.itemsize
        shape = (*outer[::-1], -(-row // line) * line)
        count = int(_np.prod(shape))
        # Large arrays all start alike within a page, and would compete for the same cache sets.
        stagger = next(_STAGGERS) * line
        memory = _np.zeros(count + line + stagger, dtype)
        start = -(memory.ctypes.data // dtype.itemsize + self._halo[axes[0]]) % line + stagger
        return memory[start : start + count].reshape(shape)[..., :row].T

    def use_columns(self, mask: _Array | None) -> None:
        """Confines later runs to the columns where `mask[i, j]` is true now. None selects all."""
        if not hasattr(self._library, f"{self._name}_use_columns"):
            raise RuntimeError("active columns need `foehn build --columns`")
        described, field = None, _Field("mask", "bool", "ij", False)
        if mask is not None:
            array = _as_array(field, _unlabelled(field, mask, self._dims))
            described = _ctypes.byref(_describe(field, array)[0])
        if self._lock.locked():
            raise ValueError(_BUSY)
        with self._lock:
            if status := self._function("use_columns", _ctypes.c_int)(self._handle, described):
                raise (MemoryError if status == _NO_MEMORY else ValueError)(self._error())

    def _function(self, suffix: str, result: _typing.Any) -> _typing.Any:
        function = self._library[f"{self._name}_{suffix}"]
        function.restype = result
        return function

    def _error(self) -> str:
        return (self._function("error", _ctypes.c_char_p)(self._handle) or b"").decode(
            "utf-8", "replace"
        )

    def _set(self, at: int, value: float) -> None:
        argument = _as_argument(self._scalars[at], value)
        with self._lock:
            self._setters[at](self._handle, argument)
            self._unset.discard(at)

    def _get(self, at: int) -> _typing.Any:
        name, dtype, _ = self._scalars[at]
        with self._lock:
            value = self._function(f"get_{name}", _c_type(dtype))(self._handle)
        return _np.frombuffer(bytes(_c_type(dtype)(value)), dtype)[0].item()

    def _set_given(self, scalars: tuple[float | None, ...]) -> None:
        """Sets all of them or none. The caller holds the lock."""
        given = [
            (at, _as_argument(self._scalars[at], value))
            for at, value in enumerate(scalars)
            if value is not None
        ]
        for at, argument in given:
            self._setters[at](self._handle, argument)
            self._unset.discard(at)

    def _warn_of_unset(self) -> None:
        names = [self._scalars[at].name for at in _builtins.sorted(self._unset)]
        self._unset.clear()
        level, frame = 1, _sys._getframe()
        while frame.f_back and frame.f_globals is _builtins.globals():
            level, frame = level + 1, frame.f_back
        listed = ", ".join(f"`{name}`" for name in names)
        _warnings.warn(
            f"`{self._name}` runs with 0 for what has no default and was never set: {listed}; "
            f"give a value by keyword, or call `set_{names[0]}`",
            _builtins.RuntimeWarning,
            stacklevel=level,
        )

    def _fill(self, boundaries: _Boundaries, arrays: tuple[_typing.Any, ...]) -> None:
        along = _as_boundaries(boundaries)
        filled = [axis for axis, it in zip("ijk", along) if it.kind]
        described, dims, views = (_Described * len(arrays))(), (_Dims * len(arrays))(), []
        for at, (field, array) in enumerate(zip(self._fields, arrays)):
            if array is not None:
                field = field._replace(is_written=any(it in field.axes_with_halo for it in filled))
                views.append(_as_array(field, _unlabelled(field, array, self._dims)))
                described[at], dims[at] = _describe(field, views[-1])
        arguments = (described, dims) if any(it.lengths for it in self._fields) else (described,)
        if self._lock.locked():
            raise RuntimeError(_BUSY)
        with self._lock:
            if self._library[f"foehn_{self._name}_fill"](self._handle, along, *arguments):
                raise ValueError(self._error())

    def _run_on(
        self, arrays: tuple[_typing.Any, ...], scalars: tuple[float | None, ...] = ()
    ) -> None:
        # Two threads that pass this test at once take turns at the lock.
        if self._lock.locked():
            raise RuntimeError(_BUSY)
        with self._lock:
            for value in scalars:
                if value is not None:
                    self._set_given(scalars)
                    break
            if self._unset:
                self._warn_of_unset()
            status = self._run(self._handle, _API, _ctypes.py_object(arrays))
            if status == _UNSUITABLE:
                # The library takes only plain arrays. This makes such views, or says what is wrong.
                plain = _ctypes.py_object(self._plain(arrays))
                status = self._run(self._handle, _API, plain)
            if status:
                raise self._failure(status)

    def _run_with(self, settings: bytes, arrays: tuple[_typing.Any, ...]) -> int:
        """For the GT4Py back end, which packs the origins and scalars, and shares no object."""
        if settings != self._settings:
            self._settings = settings
            self._set_all(self._handle, settings)
        return self._run(self._handle, _API, _ctypes.py_object(arrays))

    def _failure(self, status: int) -> Exception:
        return (MemoryError if status == _NO_MEMORY else ValueError)(self._error())

    def _plain(self, arrays: tuple[_typing.Any, ...]) -> tuple[_np.ndarray, ...]:
        return tuple(
            _as_array(field, _unlabelled(field, array, self._dims))
            for field, array in zip(self._fields, arrays)
        )


def _is_masked(array: object) -> bool:
    return hasattr(array, "mask") and bool(_np.ma.is_masked(array))


def _is_on_gpu(array: _typing.Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return bool(array.__dlpack_device__()[0] != 1)
    return hasattr(array, "__cuda_array_interface__")


def _c_type(dtype: str) -> _typing.Any:
    return _np.ctypeslib.as_ctypes_type(_np.dtype("uint16" if dtype == "float16" else dtype))


def _as_argument(scalar: _Scalar, value: float) -> _typing.Any:
    name, dtype, _ = scalar
    if type(value) is float and dtype == "float64":
        return _ctypes.c_double(value)
    if _is_masked(value):
        raise ValueError(f"`{name}` holds one {dtype}, not a masked value")
    try:
        number = _np.array(value).astype(dtype, casting="same_kind")
    except TypeError:
        raise TypeError(f"`{name}` holds one {dtype}, not {value!r}") from None
    if number.ndim or (number.dtype.kind != "f" and number != value):
        raise ValueError(f"`{name}` holds one {dtype}, not {value!r}")
    return _c_type(dtype).from_buffer_copy(number.tobytes())


def _as_boundaries(given: _typing.Any) -> _ctypes.Array[_Boundary]:
    def one(it: object) -> _Boundary:
        if isinstance(it, _numbers.Real):
            return _Boundary(len(_BOUNDARIES), float(it))
        if isinstance(it, str) and it in _BOUNDARIES:
            return _Boundary(_BOUNDARIES.index(it), 0)
        raise ValueError(f"a boundary is a number or one of {_BOUNDARIES}, not {it!r}")

    each = given if isinstance(given, (tuple, list)) else [given, given]
    if len(each) not in (2, 3):
        raise ValueError(f"give a boundary for each of i and j, or of i, j and k, not {given!r}")
    return (_Boundary * 3)(*(one(it) for it in each))


def _data_shape(field: _Field, given: tuple[int, ...]) -> list[int]:
    lengths, count = [_operator.index(it) for it in given], field.lengths.count(None)
    if len(lengths) != count or any(it < 1 for it in lengths):
        raise ValueError(
            f"field `{field.name}` has {_layout(field)}, so give a length of 1 or more for each of "
            f"the {count} left open, not {given}"
        )
    return [it or lengths.pop(0) for it in field.lengths]


def _layout(field: _Field) -> str:
    axes = f"the axes ({', '.join(field.axes)})"
    data = ", ".join(str(it or "?") for it in field.lengths)
    return f"{axes} and the data dimensions [{data}]" if data else axes


def _describe(field: _Field, array: _np.ndarray) -> tuple[_Described, _Dims]:
    """Takes a view that `_as_array` has made."""
    rank, strides = array.ndim - len(field.lengths), [it // array.itemsize for it in array.strides]
    described = _Described(array.ctypes.data, _TYPES.index(field.dtype))
    for own, axis in enumerate(field.axes if rank == len(field.axes) else "ijk"):
        at = "ijk".index(axis)
        described.shape[at], described.stride[at] = array.shape[own], strides[own]
    return described, _Dims(len(field.lengths), array.shape[rank:], tuple(strides[rank:]))


def _unlabelled(field: _Field, array: _typing.Any, dims: dict[str, _typing.Hashable]) -> object:
    """The data of a DataArray, with the field's axes first and its data dimensions after them."""
    if isinstance(array, _np.ndarray) or not (hasattr(array, "dims") and hasattr(array, "data")):
        return array
    where, data = f"field `{field.name}`", array.data
    if not isinstance(data, _np.ndarray):
        raise TypeError(f"{where} must be backed by a NumPy array, not {type(data).__name__}")
    if field.is_written and data.size and not _np.may_share_memory(data, array.data):
        raise ValueError(f"{where} is written, but is not in memory; call its `load()` first")
    wanted, given = [dims[axis] for axis in field.axes], list(array.dims)
    others = [at for at, name in enumerate(given) if name not in wanted]
    # A table has no axes, so any dimension may be its own.
    spare = [at for at in others if field.axes and given[at] in dims.values()]
    rest = [at for at in others if at not in spare]
    spare += [at for at in rest if data.shape[at] == 1][: len(rest) - len(field.lengths)]
    kept = [at for at in others if at not in spare]
    if (len(given) - len(others), len(kept)) != (len(wanted), len(field.lengths)) or any(
        data.shape[at] != 1 for at in spare
    ):
        more = f" and {len(field.lengths)} more for its data" if field.lengths else ""
        raise ValueError(
            f"{where} needs the dimensions {tuple(wanted)}{more}, but the array has "
            f"{tuple(given)}; `dims=` tells the stencil other names"
        )
    ordered = data.transpose(spare + [given.index(name) for name in wanted] + kept)
    return ordered.squeeze(tuple(range(len(spare))))


def _as_array(field: _Field, array: _typing.Any) -> _np.ndarray:
    """A view that the library accepts. Never a copy."""
    where = f"field `{field.name}`"
    if not isinstance(array, _np.ndarray):
        try:
            array = _np.asarray(_builtins.memoryview(array))
        except (TypeError, ValueError, _builtins.BufferError):
            if _is_on_gpu(array):
                raise TypeError(f"{where} is on a GPU, and this module runs on the host") from None
            kind = type(array).__name__
            raise TypeError(f"{where} must be a NumPy array or a DataArray, not {kind}") from None
    if _is_masked(array):
        raise ValueError(
            f"{where} has masked elements, and a stencil would take what lies under the mask for "
            "data; pass `array.filled(numpy.nan)`, or `array.data` if that is meant"
        )
    if array.dtype != _np.dtype(field.dtype):
        raise TypeError(f"{where} must hold {field.dtype}, not {array.dtype}")
    rank = array.ndim - len(field.lengths)
    is_padded = rank == 3 and all(a in field.axes or n == 1 for a, n in zip("ijk", array.shape))
    if rank != len(field.axes) and not is_padded:
        raise ValueError(f"{where} has {_layout(field)}, but the array has the shape {array.shape}")
    if field.is_written and not array.flags.writeable:
        raise ValueError(f"{where} is written, but the array is read-only")
    if not array.flags.aligned:
        raise ValueError(f"{where} has misaligned elements")
    # An axis of length 1 may have any stride, and the type may spell out the native byte order.
    strides = [stride if n > 1 else 0 for stride, n in zip(array.strides, array.shape)]
    return _np.lib.stride_tricks.as_strided(array, strides=strides).view(field.dtype)
