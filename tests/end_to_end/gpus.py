"""The two ways to build CUDA: with nvcc, and for the host with a stand-in for CUDA's run time."""

import ctypes
import os
import shutil
import sysconfig
from pathlib import Path

import numpy as np
from hosting import ROOT

STAND_IN = ROOT / "driver/src/run/cuda"
ON_HOST = ["g++", "-xc++", "-I", STAND_IN]
HAS_GPU = Path("/dev/nvidiactl").exists()


def with_nvcc():
    """The environment in which nvcc compiles and links."""
    installed = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")
    nvcc = shutil.which("nvcc", path=f"{installed}{os.pathsep}{os.environ['PATH']}")
    assert nvcc, "there is no nvcc; run tools/setup"
    folder = Path(nvcc).parent
    path = f"{folder}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "LIBRARY_PATH": str(folder.with_name("lib"))}


class DeviceArray:
    """Has CUDA's array interface, and no other. The stand-in's memory is the host's, so `view` works."""

    def __init__(self, view, **more):
        self.view = view
        self.__cuda_array_interface__ = view.__array_interface__ | more

    @staticmethod
    def of(library, values):
        """Copies values to the device of a library that was built with `--engine cuda-host`."""
        start = ctypes.c_void_p()
        library.foehn_device_allocate(ctypes.byref(start), ctypes.c_size_t(values.nbytes))
        memory = (ctypes.c_char * values.nbytes).from_address(start.value)
        order = "F" if values.flags.f_contiguous else "C"
        view = np.ndarray(values.shape, values.dtype, memory, order=order)
        view[...] = values
        return DeviceArray(view)
