"""Compiles weather and climate stencils, and runs them on NumPy arrays.

`load` imports a source file. `import foehn_stencil.gt4py` adds a back end to GT4Py.
"""

from ._command import CompileError, CompileWarning
from ._load import load
from ._ndsl import ndsl_backend

__all__ = ["CompileError", "CompileWarning", "load", "ndsl_backend"]
