"""Origins, shared arrays, and what a call or a definition is refused for."""

import functools
import inspect
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from foehn_stencil import CompileError
from foehn_stencil.gt4py import explain
from gt4py import storage
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import *
from numpy.testing import assert_array_equal

F = Field[np.float64]
stencil = functools.partial(gtscript.stencil, "foehn")
AT_ZERO = {"x": (0, 0, 0), "y": (0, 0, 0)}


def line_of(text):
    """The number of the line of this file that ends so."""
    lines = inspect.getsource(inspect.getmodule(line_of)).splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(text))


@pytest.fixture(scope="module")
def slope():
    @stencil
    def slope(x: F, y: F, scale: float):
        with computation(PARALLEL), interval(...):
            y = scale * (x[2, 0, 1] - x[1, 0, 0])

    return slope


def test_each_field_has_its_own_origin(slope, noise):
    x, y = noise(12, 7, 6), noise(20, 5, 4)
    want = y.copy()
    want[9:19, 1:4, :3] = 2 * (x[1:11, 4:7, 3:6] - x[:10, 4:7, 2:5])
    slope(x, y, 2.0, origin={"x": (-1, 4, 2), "y": (9, 1, 0)}, domain=(10, 3, 3))
    assert_array_equal(y, want)


@pytest.mark.parametrize(
    "origin, fault",
    [
        ({"x": (-2, 0, 0)}, "`x` is too small along i: the stencil reaches 1 beyond its low end"),
        ({"x": (0, 0, 2)}, "`x` is too small along k: the stencil reaches 2 beyond its high end"),
        ({"y": (0, 1, 0)}, "`y` is too small along j: the stencil reaches 1 beyond its high end"),
        ({"y": (0, 2**40, 0)}, "`y` needs an origin along its axes"),
    ],
)
def test_a_frozen_stencil_stays_inside_its_arrays(slope, noise, origin, fault):
    y = np.zeros((6, 3, 4), order="F")
    with pytest.raises(ValueError, match=fault):
        slope.freeze(origin=AT_ZERO | origin, domain=(4, 3, 3))(x=noise(6, 3, 4), y=y, scale=1.0)
    assert not y.any()


def test_a_frozen_stencil_checks_types(slope, noise):
    frozen, x, y = slope.freeze(origin=AT_ZERO, domain=(4, 3, 3)), noise(6, 3, 4), noise(6, 3, 4)
    with pytest.raises(TypeError, match="`x` must hold float64, not float32"):
        frozen(x=x.astype(np.float32), y=y, scale=1.0)
    with pytest.raises(TypeError, match="`x` must be a NumPy array"):
        frozen(x=None, y=y, scale=1.0)
    with pytest.raises(TypeError, match="`scale` holds one f64, not 'two'"):
        frozen(x=x, y=y, scale="two")
    y.flags.writeable = False
    with pytest.raises(ValueError, match="`y` is written, but the array is read-only"):
        frozen(x=x, y=y, scale=1.0)


def test_threads_with_many_domains_and_any_layout(slope, noise):
    x = np.ascontiguousarray(noise(40, 3, 4))

    def is_right(n):
        y = np.zeros((n, 3, 3))
        slope.freeze(origin=AT_ZERO, domain=[np.int32(n), 3, 3])(x=x, y=y, scale=n)
        return (y == n * (x[2 : n + 2, :, 1:] - x[1 : n + 1, :, :3])).all()

    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(is_right, [*range(1, 38)] * 3))


@pytest.mark.parametrize(("dtype", "pitch"), [(np.float64, 448), (np.float32, 256), (bool, 64)])
def test_rows_are_padded_to_cache_lines(dtype, pitch):
    array = storage.zeros((55, 4, 2), dtype, backend="foehn", aligned_index=(3, 1, 0))
    assert array.strides == (array.itemsize, pitch, 4 * pitch)
    assert array[3:].ctypes.data % 64 == 0


def test_one_array_as_input_and_output(noise):
    @stencil
    def corners(x: F, y: F):
        with computation(PARALLEL), interval(...):
            with horizontal(region[I[0], J[0]]):
                y = x[0, 3, 0]
            with horizontal(region[I[-1], J[-1]]):
                y = x[-3, 0, 0]
            with horizontal(region[I[0] + 1, :]):
                y = x[-1, 0, 0] + x

    q = noise(8, 8, 3)
    want = q.copy()
    want[0, 0], want[-1, -1] = q[0, 3], q[-4, -1]
    want[1] += want[0]
    corners(q, q[:])
    assert_array_equal(q, want)
    with pytest.raises(ValueError, match="`y` is written, but overlaps field `x`"):
        corners(q[1:], q[:-1])


def test_one_array_under_a_condition(noise):
    @stencil
    def apart(x: F, y: F, order: Field[K, np.float64]):
        with computation(PARALLEL), interval(...):
            if order > 0.0:
                with horizontal(region[I[0], J[0]], region[I[-1], :]):
                    y = x[0, 0, 0] + 1.0
                with horizontal(region[I[0], J[0]]):
                    y = x[0, 3, 0]
            with horizontal(region[I[-1] - 1 :, :]):
                if x > 0.0:
                    y = x[-2, 0, 0]

    @stencil
    def together(x: F, y: F):
        with computation(PARALLEL), interval(...), horizontal(region[I[-1] - 1 :, :]):
            if x > 0.0:
                y = x[-1, 0, 0]

    q = noise(8, 8, 3)
    want = q.copy()
    want[-1, :, 1] += 1
    want[0, 0, 1] = q[0, 3, 1]
    want[-2:] = np.where(want[-2:] > 0, want[-4:-2], want[-2:])
    apart(q, q, np.array([-1.0, 1.0, 0.0]))
    assert_array_equal(q, want)
    with pytest.raises(CompileError, match="written and read at a horizontal offset in one `if`"):
        together(q, q)


def test_one_array_at_two_levels_of_a_parallel_computation(slope, noise):
    q = noise(6, 3, 4)
    was = q.copy()
    with pytest.raises(CompileError, match="`y` and `x` are one array") as raised:
        slope(q, q, 1.0)
    assert f"{__file__}:{line_of('- x[1, 0, 0])')}:13" in str(raised.value)
    assert_array_equal(q, was)


@gtscript.function
def racing(x):
    t = 0.0
    if x > 0.0:  # races
        t = x
        t2 = t[1, 0, 0]
    return t2


def test_an_error_quotes_the_function_that_was_inlined():
    with pytest.raises(CompileError, match=r"error\[race\]") as raised:

        @stencil
        def caller(x: F, y: F):
            with computation(PARALLEL), interval(...):
                y = x
                y = racing(x)

    assert f"{__file__}:{line_of('# races')}:5" in str(raised.value)
    assert f"{line_of('t2 = t[1, 0, 0]')} |         t2 = t[1, 0, 0]" in str(raised.value)


def test_explain_points_into_the_python(slope):
    assert f"test_calls.py:{line_of('- x[1, 0, 0])')}" in explain(slope)


def test_arms_in_temporaries_share_their_arithmetic():
    @stencil
    def upwind(x: F, wind: F, y: F):
        with computation(PARALLEL), interval(...):
            west = (x[-2, 0, 0] + 3.0) * x[-1, 0, 0] / 7.0
            east = (x[2, 0, 0] + 3.0) * x[1, 0, 0] / 7.0
            y = west if wind > 0.0 else east

    divisions = re.findall(r"^as (?:written|scheduled) +\S+ +(\S+)", explain(upwind), re.MULTILINE)
    assert divisions == ["2", "1"]


def test_a_checked_stencil_finds_the_first_nan():
    @gtscript.stencil(backend="foehn", debug_mode=True)
    def root(x: F, y: F):
        with computation(PARALLEL), interval(...):
            y = sqrt(x) if x > 0.0 and log(x) >= 0.0 else x
            y = sqrt(y)  # fails

    x = np.ones((4, 3, 2), order="F")
    x[2, 1, 1] = -4
    with pytest.raises(ValueError, match="`sqrt` of -4 .* i = 2, j = 1, k = 1") as raised:
        root(x, np.zeros_like(x))
    assert f"test_calls.py:{line_of('# fails')}" in str(raised.value)


def test_a_mistake_in_the_flags(noise):
    @gtscript.stencil(backend="foehn", flags="--fastest")
    def copy(x: F, y: F):
        with computation(PARALLEL), interval(...):
            y = x

    with pytest.raises(CompileError, match="unexpected argument '--fastest'"):
        copy(noise(2, 2, 2), noise(2, 2, 2))


def test_a_file_that_was_edited_is_not_translated_again(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text(
        "def copy(x: F, y: F):\n    with computation(PARALLEL), interval(...):\n        y = x\n"
    )
    copy = stencil(runpy.run_path(path, {"F": F})["copy"])
    path.write_text(path.read_text().replace("= x", "= -x"))
    with pytest.raises(CompileError, match="`copy` has changed since it was defined"):
        explain(copy)
