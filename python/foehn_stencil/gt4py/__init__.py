"""Importing this module registers `backend="foehn"` with GT4Py's cartesian front end."""

from gt4py.storage.cartesian.utils import cp as _cupy

from ._export import explain, export
from ._join import join, temporary

# GT4Py reaches a GPU only through CuPy.
if _cupy is not None:
    from . import _gpu  # noqa: F401

__all__ = ["explain", "export", "join", "temporary"]
