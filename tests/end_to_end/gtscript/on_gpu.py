"""Uses `foehn:gpu` with stand-ins for CuPy and nvcc."""

import sys
import types

import numpy as np
import pytest
from gpus import DeviceArray
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, interval, stencil
from gt4py.storage.cartesian import utils


class CupyArray(DeviceArray):
    def __init__(self, array):
        super().__init__(view := array.view)
        self.shape, self.strides, self.ndim, self.dtype = view.shape, view.strides, 3, view.dtype


utils.cp = types.SimpleNamespace(asarray=CupyArray)

import foehn_stencil
from foehn_stencil.gt4py import join, temporary

F = Field[np.float64]


@stencil("foehn:gpu", flags="-O0")
def slope(x: F, y: F, scale: float):
    with computation(PARALLEL), interval(...):
        y = scale * (x[1, 0, 0] - x)


@join
def bend(x, y):
    once = temporary()
    slope(x, once, 1.0)
    slope(once, y, 1.0)


library = foehn_stencil.load(sys.argv[1], "--engine=cuda", "-O0")._LIBRARY
values = np.asfortranarray(np.random.default_rng(0).normal(size=(70, 3, 2)))
x, y = (DeviceArray.of(library, it) for it in (values, 0 * values))
slope(x, y, 2.0, origin=(1, 0, 0))
assert (y.view[1:-1] == 2 * np.diff(values, axis=0)[1:]).all() and not y.view[0].any()
bend(x, y)
assert (y.view[:-2] == np.diff(values, 2, axis=0)).all()

frozen = slope.freeze(origin=dict.fromkeys("xy", (0, 0, 0)), domain=(69, 3, 2))
for call in [slope, frozen]:
    with pytest.raises(TypeError, match="field `y` must be an array on a GPU"):
        call(x=x, y=values, scale=1.0)
frozen(x=x, y=x, scale=1.0)
assert (x.view[:-1] == np.diff(values, axis=0)).all()
print("passed")
