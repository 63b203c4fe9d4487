"""Stands in for the few calls of CuPy that the manual makes. CuPy itself needs a GPU."""

import sys

import numpy as np
from gpus import DeviceArray


def asarray(values, order="C"):
    return DeviceArray.of(sys.modules["hdiff_cuda"]._LIBRARY, np.asarray(values, order=order))


def asnumpy(array):
    return array.view.copy()
