"""The kernels as `stencil!` compiles them, from the library that rust/ builds."""

import ctypes
import os
from collections.abc import Callable
from functools import partial

from common import Entry, Problem, Skip


class Field(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.c_size_t * 3),
        ("strides", ctypes.c_size_t * 3),
    )


def load(path: str, threads: int) -> Callable[[Problem], Entry]:
    """Call it before OpenMP pins this thread, or all of rayon's threads inherit its one core."""
    library = ctypes.CDLL(os.path.abspath(path))
    library.start_threads(ctypes.c_size_t(threads))
    library.prepare.restype = ctypes.c_void_p

    def prepare(p: Problem) -> Entry:
        arrays, scalars = p.fields().values(), p.kernel.scalars.values()
        fields = [Field(a.ctypes.data, a.shape, tuple(s // 8 for s in a.strides)) for a in arrays]
        runner = library.prepare(
            p.kernel.name.encode(),
            (Field * len(fields))(*fields),
            ctypes.c_size_t(len(fields)),
            (ctypes.c_double * len(scalars))(*scalars),
            ctypes.c_size_t(len(scalars)),
        )
        if not runner:
            raise Skip("it is not written with stencil!")
        return Entry(partial(library.run, ctypes.c_void_p(runner)), p.fields())

    return prepare
