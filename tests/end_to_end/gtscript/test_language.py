"""Each construct of GTScript."""

import functools
import math

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import *
from hosting import diffused
from numpy.testing import assert_allclose, assert_array_equal

F, Plane, Whole = Field[np.float64], Field[IJ, np.float64], Field[np.int64]
stencil = functools.partial(gtscript.stencil, "foehn")


@gtscript.function
def limited(step, slope):
    return 0.0 if step * slope > 0.0 else step


def test_temporaries_are_computed_where_they_are_read(noise):
    @stencil
    def hdiff(phi: F, coeff: F, out: F):
        with computation(PARALLEL), interval(...):
            lap = 4.0 * phi - (phi[1, 0, 0] + phi[-1, 0, 0] + phi[0, 1, 0] + phi[0, -1, 0])
            flx = limited(lap[1, 0, 0] - lap, phi[1, 0, 0] - phi)
            fly = limited(lap[0, 1, 0] - lap, phi[0, 1, 0] - phi)
            out = phi - coeff * (flx - flx[-1, 0, 0] + fly - fly[0, -1, 0])

    phi, coeff, out = (noise(27, 12, 3) for _ in range(3))
    want = diffused(phi, coeff, out)
    hdiff(phi, coeff, out, origin=(3, 3, 0), domain=(21, 6, 3))
    assert_array_equal(out, want)


def test_sweeps_intervals_and_fields_with_fewer_axes(noise):
    @stencil
    def columns(x: F, weight: Field[K, np.float64], total: Plane, y: F):
        with computation(FORWARD):
            with interval(0, 1):
                running = x * weight
                deepest: Field[IJ, np.float64] = x
            with interval(1, None):
                running = running[0, 0, -1] + x * weight
                deepest = min(deepest, x)
        with computation(BACKWARD):
            with interval(-1, None):
                total = running
                y = deepest
            with interval(1, -1):
                y = y[0, 0, 1] + running + K

    x, weight, total, y = noise(9, 4, 6), noise(6), noise(9, 4), noise(9, 4, 6)
    running, want = np.cumsum(x * weight, axis=2), y.copy()
    want[..., 5] = x.min(axis=2)
    for k in range(4, 0, -1):
        want[..., k] = want[..., k + 1] + running[..., k] + k
    columns(x, weight, total, y)
    assert_array_equal(total, running[..., -1])
    assert_array_equal(y, want)


def test_bounds_given_at_run_time(noise):
    @stencil
    def between(x: F, y: F, top: Field[IJ, np.int32], first: int):
        with computation(FORWARD), interval(first, top):
            y = x[0, 0, -1]
            top = 0

    x, y = noise(9, 2, 6), np.zeros((9, 2, 6), order="F")
    top = np.asfortranarray(np.arange(-3, 15, dtype=np.int32).reshape(9, 2))
    want = np.where((np.arange(6) >= 2) & (np.arange(6) < top[..., None]), np.roll(x, 1, 2), 0)
    between(x, y, top, 2)
    assert_array_equal(y, want)


def test_a_search_that_reaches_the_last_interface(noise):
    @stencil
    def search(edges: F, x: F, above: F, surface: F):
        with computation(FORWARD), interval(...):
            step = 0
            while edges[0, 0, step] < x:
                step += 1
            above = edges[0, 0, step]
            surface = edges.at(K=5)

    edges = np.cumsum(noise(11, 3, 6) + 1.5, axis=2)
    x = edges[..., :5] + (edges[..., 5:] - edges[..., :5]) * (noise(11, 3, 5) + 1) / 2
    above, surface = noise(11, 3, 5), noise(11, 3, 5)
    search(edges, x, above, surface)
    larger = np.where(edges[:, :, None, :] >= x[..., None], edges[:, :, None, :], np.inf)
    assert_array_equal(above, larger.min(axis=3))
    assert (above[..., :4] == edges[..., 5:]).any()
    assert (surface == edges[..., 5:]).all()


def test_writes_to_other_levels(noise):
    @stencil
    def scatter(x: F, jump: Whole, y: F, z: F):
        with computation(FORWARD), interval(0, -1):
            y[0, 0, 1] = y + x
            z[0, 0, jump] = x

    x, y, z = noise(9, 2, 6), noise(9, 2, 6), noise(9, 2, 6)
    jump = (noise(9, 2, 6) > 0).astype(np.int64)
    want_y, want_z = y.copy(), z.copy()
    for i, j, k in np.ndindex(9, 2, 5):
        want_y[i, j, k + 1] = want_y[i, j, k] + x[i, j, k]
        want_z[i, j, k + jump[i, j, k]] = x[i, j, k]
    scatter(x, jump, y, z)
    assert_array_equal(y, want_y)
    assert_array_equal(z, want_z)


@pytest.mark.filterwarnings("ignore:The layout")
def test_data_dimensions_and_tables(noise):
    @stencil
    def mix(
        q: Field[IJK, (np.float64, (3,))],
        table: gtscript.GlobalTable[(np.float64, (3, 2))],
        which: Whole,
        out: F,
    ):
        pair: Field[IJK, (np.float64, (2,))] = 0.0
        with computation(PARALLEL), interval(...):
            pair[0, 0, 0][1] = q[0, 0, 0][which] * table.A[which, 1]
            out = pair[0, 0, 0][0] + pair[0, 0, 0][1]
            q[0, 0, 0][which] = 7.0

    q, table, out = noise(9, 2, 3, 3), noise(3, 2), noise(9, 2, 3)
    which = (noise(9, 2, 3) * 1.5 + 1.5).astype(np.int64)
    want = np.take_along_axis(q, which[..., None], 3)[..., 0] * table[which, 1]
    want_q = np.where(np.arange(3) == which[..., None], 7.0, q)
    mix(q, table, which, out)
    assert_array_equal(out, want)
    assert_array_equal(q, want_q)


def test_regions_reach_only_from_where_they_are(noise):
    """No array has the halo of four that the reads would need on the whole plane."""

    @stencil
    def edges(x: F, y: F):
        with computation(PARALLEL), interval(...):
            t = x
            with horizontal(region[I[0] - 1, :], region[I[-1], J[0] : J[0] + 2]):
                t = 2.0 * t
            y = t[-1, 0, 0]
            if y > 0.0:
                y = -1.0
                with horizontal(region[: I[0] + 2, J[-1]]):
                    y = x[4, -4, 0]
            else:
                with horizontal(region[I[-1] - 1 :, :]):
                    y = x[-4, 0, 0]
            with horizontal(region[I[0] - 32767, :], region[:, J[-1] + 32767]):
                y = x[9, 9, 0]

    x, y = noise(10, 6, 4), noise(9, 6, 4)
    want = x[:-1].copy()
    want[0] *= 2
    is_positive = want > 0
    want[is_positive] = -1
    want[:2, -1] = np.where(is_positive[:2, -1], x[5:7, 1], want[:2, -1])
    want[-2:] = np.where(is_positive[-2:], want[-2:], x[4:6])
    edges(x, y, origin={"x": (1, 0, 0), "y": (0, 0, 0)}, domain=(9, 6, 4))
    assert_array_equal(y, want)


def test_a_region_in_a_loop(noise):
    @stencil
    def count(y: F):
        with computation(PARALLEL), interval(...):
            n = 0
            while n < 3:
                n += 1
                with horizontal(region[I[-1] - 1 :, J[0] + 1]):
                    y += 1.0

    y, want = np.zeros((9, 3, 2), order="F"), np.zeros((9, 3, 2))
    want[-2:, 1] = 3
    count(y)
    assert_array_equal(y, want)


def test_types_and_promotions(noise):
    @stencil
    def mixed(
        small: Field[np.int8],
        single: Field[np.float32],
        flag: Field[np.bool_],
        wide: F,
        ratio: F,
        whole: Whole,
        step: np.int8,
        is_on: bool,
    ):
        with computation(PARALLEL), interval(...):
            wide = single * 0.1
            ratio = small / 3
            stays_whole = 0
            stays_whole = 10.0 * single
            whole = stays_whole + small**7 + small % 5
            flag = (small < 0) == flag and is_on
            small = small * small + step

    small = (noise(70, 2, 2) * 100).astype(np.int8)
    single, flag = noise(70, 2, 2).astype(np.float32), noise(70, 2, 2) > 0
    wide, ratio, whole = noise(70, 2, 2), noise(70, 2, 2), np.zeros_like(small, np.int64)
    was, was_flag = small.copy(), flag.copy()
    mixed(small, single, flag, wide, ratio, whole, np.int8(-7), True)
    assert_array_equal(wide, single.astype(np.float64) * 0.1)
    assert_array_equal(ratio, was.astype(np.float32) / np.float32(3))
    truncated = (10.0 * single.astype(np.float64)).astype(np.int64)
    assert_array_equal(whole, truncated + was.astype(np.int64) ** 7 + np.fmod(was, 5))
    assert_array_equal(flag, (was < 0) == was_flag)
    assert_array_equal(small, was * was + np.int8(-7))


def test_every_function(noise):
    @stencil
    def functions(x: F, y: Field[IJK, (np.float64, (27,))]):
        with computation(PARALLEL), interval(...):
            y[0, 0, 0][0] = sin(x)
            y[0, 0, 0][1] = cos(x)
            y[0, 0, 0][2] = tan(x)
            y[0, 0, 0][3] = asin(x)
            y[0, 0, 0][4] = acos(x)
            y[0, 0, 0][5] = atan(x)
            y[0, 0, 0][6] = sinh(x)
            y[0, 0, 0][7] = cosh(x)
            y[0, 0, 0][8] = tanh(x)
            y[0, 0, 0][9] = asinh(x)
            y[0, 0, 0][10] = atanh(x)
            y[0, 0, 0][11] = exp(x)
            y[0, 0, 0][12] = gamma(x)
            y[0, 0, 0][13] = cbrt(x)
            y[0, 0, 0][14] = erf(x)
            y[0, 0, 0][15] = erfc(x)
            y[0, 0, 0][16] = abs(x)
            y[0, 0, 0][17] = floor(x)
            y[0, 0, 0][18] = ceil(x)
            y[0, 0, 0][19] = acosh(x + 2.0)
            y[0, 0, 0][20] = sqrt(x + 2.0)
            y[0, 0, 0][21] = log(x + 2.0)
            y[0, 0, 0][22] = log10(x + 2.0)
            y[0, 0, 0][23] = trunc(x + 2.0)
            y[0, 0, 0][24] = (x + 2.0) ** x
            y[0, 0, 0][25] = int32(9.0 * x) + int64(5.0 * x)
            y[0, 0, 0][26] = float64(float32(x))

    x = noise(9, 2, 2)
    y = noise(9, 2, 2, 27)
    functions(x, y)
    of_x = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp gamma cbrt erf erfc fabs floor ceil"
    want = [np.vectorize(getattr(math, name))(x) for name in of_x.split()]
    want += [it(x + 2) for it in (np.arccosh, np.sqrt, np.log, np.log10, np.trunc)]
    want += [(x + 2) ** x, np.trunc(9 * x) + np.trunc(5 * x), x.astype(np.float32)]
    assert_allclose(y, np.stack(want, axis=3), rtol=2e-15)


def test_halves_and_special_values():
    @stencil
    def special(x: F, even: F, outward: F, low: F, high: F, kind: Whole, cube: F):
        with computation(PARALLEL), interval(...):
            even = round(x)
            outward = round_away_from_zero(x)
            low = min(x, 1.0)
            high = max(1.0, x)
            kind = (1 if isnan(x) else 0) + (2 if isinf(x) else 0) + (4 if isfinite(x) else 0)
            cube = (x + 0.1) ** 3

    x = np.array([0.5, 1.5, -2.5, np.nan, -np.inf, 0.7]).reshape(6, 1, 1, order="F")
    even, outward, low, high, cube = (np.zeros_like(x) for _ in range(5))
    kind = np.zeros_like(x, np.int64)
    special(x, even, outward, low, high, kind, cube)
    assert_array_equal(even.flat, [0, 2, -2, np.nan, -np.inf, 1])
    assert_array_equal(outward.flat, [1, 2, -3, np.nan, -np.inf, 1])
    assert_array_equal(low.flat, [0.5, 1, -2.5, np.nan, -np.inf, 0.7])
    assert_array_equal(high.flat, [1, 1.5, 1, 1, 1, 1])
    assert_array_equal(kind.flat, [4, 4, 4, 1, 2, 4])
    assert_array_equal(cube, (x + 0.1) * (x + 0.1) * (x + 0.1))


def test_names_and_comments_stay_text(noise):
    @gtscript.stencil(backend="foehn", name="odd.größe")
    def definition(pθ: F, double: F, run: float, mask_1: F = None):
        """A "quote", a \\N and */ in the docstring."""
        with computation(PARALLEL), interval(...):
            rρ = pθ * run  # "*/ \
            double = rρ

    pθ, double = noise(3, 2, 2), noise(3, 2, 2)
    definition(pθ, double, 3.0)
    assert_array_equal(double, pθ * 3)
