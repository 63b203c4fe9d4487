"""Calls that are joined into one stencil."""

import numpy as np
import pytest
from foehn_stencil.gt4py import explain, join, temporary
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import *
from hosting import at
from numpy.testing import assert_array_equal

F = Field[np.float64]


def difference(x: F, y: F, scale: float):
    from __externals__ import STEP

    with computation(PARALLEL), interval(...):
        t = x[STEP, 0, 0]
        y = scale * (t - x)


def clear(y: F, levels: int):
    with computation(PARALLEL), interval(0, levels):
        y = 0.0


@pytest.fixture(scope="module")
def parts():
    ahead, behind = (gtscript.stencil("foehn", difference, externals={"STEP": n}) for n in (1, -2))
    return ahead, behind, gtscript.stencil("foehn", clear)


def test_joined_calls_compute_what_they_do_in_turn(parts, noise):
    ahead, behind, clear = parts

    @join
    def both(x, out, *, scale):
        t = temporary()
        ahead(x, t, 0.5)
        behind(t, y=out, scale=scale)

    @join
    def nested(t, out, factor):
        for _ in range(2):
            both(t, t := temporary(), scale=factor)
        ahead(t, out, 1)
        clear(out, 1)

    x, out = noise(20, 3, 3), noise(20, 3, 3)
    want, t = out.copy(), x
    for _ in range(2):
        t = 0.5 * (at(t, 1, 0) - t)
        t = 3 * (at(t, -2, 0) - t)
    want[4:-3] = (at(t, 1, 0) - t)[4:-3] * [0, 1, 1]
    nested(x, out, 3.0, origin=(4, 0, 0))
    assert_array_equal(out, want)
    assert "Nest 1" in explain(both) and "Nest 2" not in explain(both)


def test_what_cannot_be_joined(parts, noise):
    ahead, _, clear = parts
    x = noise(4, 2, 2)
    for body, fault in [
        (lambda a, b: ahead(a, b, 1.0, origin=(1, 0, 0)), "give the origin and the domain to"),
        (lambda a, b: ahead(x, b, 1.0), "`x` of `difference` must be an argument of"),
        (lambda a, b: ahead(temporary(), b, 1.0), "a temporary that nothing has written"),
        (lambda a, b: ahead(a, b, a), "`scale` of `difference` differs in type or axes"),
        (lambda a, b: clear(a, 1.5), "`levels` of `clear` holds one int64, not 1.5"),
        (lambda a, b: clear(a, 1) if b else None, "`b` has no value while stencils are being"),
        (lambda a, b: None, "calls no stencil"),
        (lambda *a: None, "may have only plain parameters"),
    ]:
        with pytest.raises((TypeError, ValueError), match=fault):
            join(body)
