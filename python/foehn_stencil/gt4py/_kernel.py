"""Calls a compiled stencil. `Kernel.run` is on the path of every call, so it does little."""

from __future__ import annotations

import functools
import operator
import struct
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from gt4py.storage.cartesian import utils as storage

from ._program import Program
from ._translation import Translation

_PACKED = {"i1": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "f32": "f", "f64": "d"}
_OVERLAP = 5
# Each size of domain has its own scratch memory, which is freed when this many newer ones exist.
_MOST_DOMAINS = 8

Origins = Sequence[Sequence[int]]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.objects: dict[tuple[int, ...], Any] = {}


class Kernel:
    _BASE_CLASS = "_Stencil"  # in the generated module

    def __init__(self, program: Program, translation: Translation) -> None:
        self._program, self._translation = program, translation
        self._library = program.library(translation)
        self._library.start()
        self._names = [name for name, _ in translation.fields]
        self._pack = struct.Struct("=" + "".join(_PACKED[it] for _, it in translation.scalars)).pack
        self._packed_origins = functools.lru_cache(64)(self._pack_origins)
        self._thread = _PerThread()
        self._variants: dict[tuple[int, ...], tuple[Kernel, list[int]]] = {}

    def run(
        self,
        domain: tuple[int, ...],
        origins: Origins,
        arrays: tuple[Any, ...],
        scalars: tuple[Any, ...],
    ) -> None:
        try:
            op = self._thread.objects[domain]
            packed = self._packed_origins(origins) + self._pack(*scalars)
        except (KeyError, TypeError, OverflowError, struct.error):
            op = None
        if op is None:
            op = self._object(tuple(map(operator.index, domain)))
            packed = self._pack_origins(origins) + self._pack(*self._converted(scalars))
        status = op._run_with(packed, arrays)
        if status < 0:
            arrays = op._plain(tuple(map(self._as_array, arrays)))
            status = op._run_with(packed, arrays)
        if status == _OVERLAP and (variant := self._variant(origins, arrays)):
            kernel, kept = variant
            origins, arrays = tuple(origins[it] for it in kept), tuple(arrays[it] for it in kept)
            kernel.run(domain, origins, arrays, scalars)
        elif status:
            failure = op._failure(status)
            raise type(failure)(f"in the stencil `{self._program.name}`: {failure}")

    def _object(self, domain: tuple[int, ...]) -> Any:
        objects = self._thread.objects
        if domain not in objects:
            module = self._library.module()
            (stencil,) = getattr(module, self._BASE_CLASS).__subclasses__()
            objects[domain] = stencil(domain, halo=(0, 0, 0))
            if len(objects) > _MOST_DOMAINS:
                del objects[next(iter(objects))]
        return objects[domain]

    def _pack_origins(self, origins: Origins) -> bytes:
        numbers = []
        for (name, axes), origin in zip(self._translation.fields, origins):
            along = dict(zip(axes, map(operator.index, origin)))
            is_in_range = all(abs(it) < 2**30 for it in along.values())
            if len(along) < len(axes) or not is_in_range or any(origin[len(axes) :]):
                raise ValueError(
                    f"field `{name}` needs an origin along its axes ({', '.join(axes.upper())}) "
                    f"and 0 along any other, not {tuple(origin)}"
                )
            numbers += [along.get(axis, 0) for axis in "ijk"]
        return struct.pack(f"={len(numbers)}q", *numbers)

    def _converted(self, scalars: tuple[Any, ...]) -> list[Any]:
        converted = []
        for (name, ty), value in zip(self._translation.scalars, scalars):
            try:
                struct.pack("=" + _PACKED[ty], value)
            except OverflowError:
                value = float("inf") if value > 0 else float("-inf")
            except (struct.error, TypeError):
                raise TypeError(f"the scalar `{name}` holds one {ty}, not {value!r}") from None
            converted.append(value)
        return converted

    @staticmethod
    def _as_array(array: Any) -> Any:
        if isinstance(array, np.ndarray) or array is None:
            return array
        return storage.asarray(array, device="cpu")

    def _variant(self, origins: Origins, arrays: Sequence[Any]) -> tuple[Kernel, list[int]] | None:
        """The stencil in which arguments that are one array at one origin are one field."""
        firsts: dict[object, int] = {}
        views = (
            (it.ctypes.data, it.shape, it.strides, it.dtype, tuple(origin), axes)
            for it, origin, (_, axes) in zip(arrays, origins, self._translation.fields)
        )
        pattern = tuple(firsts.setdefault(view, at) for at, view in enumerate(views))
        if len(firsts) == len(pattern):
            return None
        if pattern not in self._variants:
            names = self._names
            same = {names[at]: names[first] for at, first in enumerate(pattern) if at != first}
            kernel = type(self)(self._program, self._program.translate(same=same))
            self._variants[pattern] = kernel, list(firsts.values())
        return self._variants[pattern]
