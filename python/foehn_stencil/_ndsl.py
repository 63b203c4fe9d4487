"""Adds the GT4Py back end to NDSL's list."""

from __future__ import annotations

import importlib
from typing import Any

# The second word must be one of NDSL's, which attaches no behaviour to `python`.
_NAME = "st:python:cpu:KJI"


def ndsl_backend() -> Any:
    """Returns what NDSL takes as `backend=` to compile its stencils with foehn."""
    # NDSL configures GT4Py, and so refuses to be imported after it.
    ndsl = importlib.import_module("ndsl")
    importlib.import_module("foehn_stencil.gt4py")
    if not hasattr(ndsl, "Backend"):
        return "foehn"  # Before 2026.02, NDSL passed any name on.
    names = importlib.import_module("ndsl.config.backend")._NDSL_TO_GT4PY_BACKEND_NAMING
    if names.setdefault(_NAME, "foehn") != "foehn":
        raise RuntimeError(f"this release of NDSL has a back end of its own named `{_NAME}`")
    return ndsl.Backend(_NAME)
