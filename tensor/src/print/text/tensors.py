from __future__ import annotations

import ctypes as _ctypes
import os as _os
import threading as _threading
import typing as _typing

import numpy as _np

_NO_MEMORY, _UNSORTED, _F32, _F64 = 1, 17, 6, 7
_MOST = 2**31 - 1


class _Level(_ctypes.Structure):
    _fields_ = (
        ("pos", _ctypes.c_void_p),
        ("crd", _ctypes.c_void_p),
        ("pos_count", _ctypes.c_int64),
        ("crd_count", _ctypes.c_int64),
    )


class _Tensor(_ctypes.Structure):
    _fields_ = (
        ("type", _ctypes.c_int),
        ("rank", _ctypes.c_int),
        ("shape", _ctypes.c_int64 * 8),
        ("levels", _Level * 8),
        ("values", _ctypes.c_void_p),
        ("value_count", _ctypes.c_int64),
    )


class _Format(_typing.NamedTuple):
    levels: str  # d, c or s for each
    modes: list[int]

    @property
    def is_dense(self) -> bool:
        return not self.levels.strip("d")

    @property
    def in_scipy(self) -> str | None:
        return ("csr", "csc")[self.modes[0]] if self.levels == "dc" else None


_free = _ctypes.CDLL(None).free
_free.argtypes, _free.restype = [_ctypes.c_void_p], None


class _Memory:
    """An array that the library has handed over. NumPy keeps it alive, and it then frees itself."""

    def __init__(self, address: int, count: int, dtype: str) -> None:
        self.__array_interface__ = {
            "data": (address, False),
            "shape": (count,),
            "typestr": dtype,
            "version": 3,
        }
        self._address, self._free = address, _free

    def __del__(self) -> None:
        self._free(self._address)


def _adopt(address: int | None, count: int, dtype: str) -> _np.ndarray:
    return _np.asarray(_Memory(address, count, dtype)) if address else _np.empty(0, dtype)


def _load(name: str) -> _ctypes.CDLL:
    folder = _os.path.dirname(_os.path.abspath(__file__))
    # Spelling the file's identity into its path makes a reload find a rebuilt library.
    identity = _os.stat(_os.path.join(folder, name)).st_ino
    detour = "".join("./" if bit == "0" else ".//" for bit in f"{identity:b}")
    return _ctypes.CDLL(_os.path.join(folder, detour + name))


def _unmasked(name: str, array: _typing.Any) -> _np.ndarray:
    """A plain array. What lies under a mask is no data, and only the caller knows what should be."""
    if type(array) is not _np.ndarray:
        array = _np.ma.asanyarray(array)
        if array.dtype.kind in "biuf" and _np.ma.is_masked(array):
            raise ValueError(
                f"`{name}` has masked elements, which a tensor program cannot leave out; "
                f"choose their value, as with `{name}.filled(0)`"
            )
    return _np.asarray(array)


def _indices(array: _np.ndarray) -> _np.ndarray:
    """A copy in 32 bits. What does not fit stays out of range, for the library to refuse."""
    fitting = array if array.dtype == _np.int32 else array.astype(_np.int64).clip(-1, _MOST)
    return fitting.astype(_np.int32).ravel()


def _entries(name: str, array: _typing.Any) -> tuple[_typing.Sequence[_np.ndarray], _np.ndarray]:
    """The indices along each mode, and the values."""
    if isinstance(array, _np.ndarray):
        where = array.nonzero()
        return where, array[where]
    if array.format not in ("csr", "csc") or array.ndim != 2:
        coo = array.tocoo()
        return coo.coords if hasattr(coo, "coords") else (coo.row, coo.col), coo.data
    counts = _np.diff(array.indptr)
    if (counts < 0).any() or counts.sum() > len(array.indices):
        raise ValueError(f"`{name}` has a damaged indptr")
    major = _np.repeat(_np.arange(len(counts)), counts)
    pair = (major, array.indices[: len(major)])
    return pair if array.format == "csr" else pair[::-1], array.data[: len(major)]


class _Program:
    _library: _ctypes.CDLL
    _name: str
    _dtype: _np.dtype
    _inputs: dict[str, _Format]
    _outputs: dict[str, _Format]

    def __init__(self, /, **inputs: _typing.Any) -> None:
        """Takes the inputs that stay the same between runs, and checks and converts them once."""
        verbs = ("create", "destroy", "error", "set", "pack", "run", "take")
        self._c = {verb: self._library[f"{self._name}_{verb}"] for verb in verbs}
        self._c["create"].restype, self._c["error"].restype = _ctypes.c_void_p, _ctypes.c_char_p
        self._handle = _ctypes.c_void_p(self._c["create"]())
        self._borrowed: dict[str, object] = {}
        self._lock = _threading.Lock()
        for name, array in inputs.items():
            self._give(name, array)

    def __del__(self) -> None:
        if "_handle" in self.__dict__:
            self._c["destroy"](self._handle)

    def __reduce__(self) -> _typing.NoReturn:
        raise TypeError("a program owns memory and cannot be copied; make another")

    def run(self, /, **inputs: _typing.Any) -> _typing.Any:
        """Takes the inputs that are new, and returns the output, or a dict if there are several."""
        with self._lock:
            for name, array in inputs.items():
                self._give(name, array)
            self._check(self._c["run"](self._handle))
            results = {name: self._take(name, stored) for name, stored in self._outputs.items()}
        return results if len(results) > 1 else results.popitem()[1]

    def _check(self, status: int) -> None:
        if status:
            message = self._c["error"](self._handle).decode("utf-8", "replace")
            raise (MemoryError if status == _NO_MEMORY else ValueError)(message)

    def _call(self, verb: str, name: str, shape: tuple[int, ...], arrays: _Arrays) -> int:
        """The library reads `arrays` for as long as it has this input."""
        values, levels = arrays
        tensor = _Tensor(_F64 if values.itemsize == 8 else _F32, len(shape), shape)
        tensor.values, tensor.value_count = values.ctypes.data, values.size
        for number, (pos, crd) in enumerate(levels):
            level = tensor.levels[number]
            if pos is not None:
                level.pos, level.pos_count = pos.ctypes.data, pos.size
            if crd is not None:
                level.crd, level.crd_count = crd.ctypes.data, crd.size
        status: int = self._c[verb](self._handle, name.encode(), _ctypes.byref(tensor))
        if not status:
            self._borrowed[name] = arrays if verb == "set" else None
        return status

    def _give(self, name: str, array: _typing.Any) -> None:
        if name not in self._inputs:
            raise TypeError(f"there is no input `{name}`; there are {', '.join(self._inputs)}")
        stored, is_sparse = self._inputs[name], hasattr(array, "tocoo")
        array = array if is_sparse else _unmasked(name, array)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"`{name}` must hold real numbers, not {array.dtype}")
        if array.ndim != len(stored.modes):
            raise ValueError(
                f"`{name}` needs rank {len(stored.modes)}, not the shape {array.shape}"
            )
        if stored.is_dense and not is_sparse:
            values = _np.asarray(array.transpose(stored.modes), self._dtype, order="C")
            values = values if values.flags.aligned else values.copy()
            return self._check(self._call("set", name, array.shape, (values, [])))
        if is_sparse and array.format == stored.in_scipy:
            # Copies, so that nothing can change the indices after their check.
            pos = array.indptr.astype(_np.int64).ravel()
            count = int(pos[-1]) if pos.size else 0
            levels = [(None, None), (pos, _indices(array.indices[:count]))]
            values = array.data[:count].astype(self._dtype).ravel()
            if (status := self._call("set", name, array.shape, (values, levels))) != _UNSORTED:
                return self._check(status)
        indices, values = _entries(name, array)
        arrays = (values.astype(self._dtype).ravel(), [(None, _indices(it)) for it in indices])
        return self._check(self._call("pack", name, array.shape, arrays))

    def _take(self, name: str, stored: _Format) -> _typing.Any:
        tensor = _Tensor()
        self._check(self._c["take"](self._handle, name.encode(), _ctypes.byref(tensor)))
        shape = tuple(tensor.shape[: tensor.rank])
        values = _adopt(tensor.values, tensor.value_count, self._dtype.str)
        if stored.levels == "d":
            return values
        if stored.is_dense:
            levels = [stored.modes.index(mode) for mode in range(len(shape))]
            return values.reshape([shape[mode] for mode in stored.modes]).transpose(levels)[()]
        arrays = [
            (_adopt(it.pos, it.pos_count, "=i8"), _adopt(it.crd, it.crd_count, "=i4"))
            for it in tensor.levels[: tensor.rank]
        ]
        return _to_scipy(stored, shape, arrays, values)


_Arrays = tuple[_np.ndarray, _typing.Sequence[tuple[_typing.Any, _typing.Any]]]


def _to_scipy(
    stored: _Format,
    shape: tuple[int, ...],
    levels: list[tuple[_np.ndarray, _np.ndarray]],
    values: _np.ndarray,
) -> _typing.Any:
    from scipy import sparse

    if stored.in_scipy:
        pos, crd = levels[1]
        pos = pos.astype(_np.int32) if values.size <= _MOST else pos
        return getattr(sparse, f"{stored.in_scipy}_array")((values, crd, pos), shape=shape)
    # From each value's position, up through the levels.
    kept = at = values.nonzero()[0]
    indices = {}
    for kind, mode, (pos, crd) in reversed(list(zip(stored.levels, stored.modes, levels))):
        if kind == "d":
            at, indices[mode] = _np.divmod(at, max(shape[mode], 1))
        else:
            indices[mode] = crd[at]
            at = _np.searchsorted(pos, at, "right") - 1 if kind == "c" else at
    return sparse.coo_array((values[kept], [indices[it] for it in sorted(indices)]), shape=shape)
