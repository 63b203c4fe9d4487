"""Importing this module registers `backend="foehn"` with GT4Py's cartesian front end."""

from ._export import explain, export
from ._join import join, temporary

__all__ = ["explain", "export", "join", "temporary"]
