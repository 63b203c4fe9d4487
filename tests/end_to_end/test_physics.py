"""What physics schemes need, against NumPy: arms, loops, run-time levels and great length."""

import os
import tempfile

import numpy as np
import pytest
from hosting import STRICT, script

SHAPE = (37, 3, 9)


@pytest.fixture
def build(foehn, tmp_path):
    def build(text, *options, flags=""):
        (tmp_path / "scheme.rs").write_text(f"foehn::stencil! {{\n{text}\n}}")
        flags = " ".join([*STRICT, flags])
        return foehn.module(tmp_path / "scheme.rs", tmp_path, *options, CFLAGS=flags)

    return build


def uniform(low, high, shape=SHAPE):
    return np.asfortranarray(np.random.default_rng(0).uniform(low, high, shape))


def test_a_loop_ends_with_its_last_point(build):
    """With all their trips, these loops would run for years."""
    module = build("""
        fn doublings(x: f64) -> i32 {
            let mut value = x;
            for outer in 0..2000000000 {
                for inner in 0..2000000000 {
                    if value >= 1000.0 { return 3 * outer + inner; }
                    if inner == 3 { break; }
                    value *= 2.0;
                }
            }
            -1
        }
        pub fn count(x: &Field<f64>, n: &mut Field<i32>) {
            for k in .. { if x > 0.0 { n = doublings(x); } }
        }""")
    x = uniform(-1, 3) ** 5
    for layout in "FC":
        n = np.zeros(SHAPE, np.int32, layout)
        module.count(SHAPE, (0, 0, 0)).run(x, n)
        expected = sum((x > 0) & (x * 2.0**trips < 1000) for trips in range(200))
        np.testing.assert_array_equal(n, expected)


def test_a_loop_does_not_go_on_for_points_that_are_done(build):
    """The last vector of a row overlaps points that already hold a 0, which never becomes 1."""
    module = build("""
        pub fn halvings(n: &mut Field<i32>) {
            for k in .. {
                let mut rest = n;
                n = 0;
                for outer in 0..2000000000 {
                    for inner in 0..2000000000 { if rest == 1 { break; } rest /= 2; n += 1; }
                    if rest == 1 { break; }
                }
            }
        }""")
    powers = np.asfortranarray(np.arange(np.prod(SHAPE), dtype=np.int32).reshape(SHAPE) % 4)
    n = 2**powers
    module.halvings(SHAPE, (0, 0, 0)).run(n)
    np.testing.assert_array_equal(n, powers)


@pytest.mark.parametrize("share", [0, 0.03, 0.5, 1])
def test_arms_that_few_or_all_points_take(build, tmp_path, share):
    module = build(f"""
        pub fn arms(x: &Field<f64>, y: &mut Field<f64>, z: &mut Field<f64>) {{
            for k in .. {{
                if x < {share:.2f} {{
                    y = x.exp();
                    if y > 1.01 && x.cos() > 0.9 {{ z = y.ln(); }} else {{ y = y.powf(x); }}
                }}
            }}
        }}""")
    assert "if (foehn_any_i1v(" in (tmp_path / "scheme.c").read_text()
    x, y, z = uniform(0, 1), uniform(2, 3), uniform(4, 5)
    outer = x < share
    inner = (np.exp(x) > 1.01) & (np.cos(x) > 0.9)
    expected = np.where(outer, np.exp(np.where(inner, x, x * x)), y), np.where(outer & inner, x, z)
    module.arms(SHAPE, (0, 0, 0)).run(x, y, z)
    np.testing.assert_allclose((y, z), expected, rtol=1e-13)


def test_run_time_levels_in_any_order(build, foehn, tmp_path):
    module = build("""
        pub fn layers(x: &Field<f64>, y: &mut Field<f64>, low: i32, high: i32) {
            let mut flux: Field<f64>;
            for k in .. { flux = x[i + 1] - x; }
            for k in low.. { flux *= 2.0; }
            for k in 1..high { y = flux - flux[[i - 1, k - 1]]; }
        }""")
    assert "recomputed:\n    flux" in foehn("explain", tmp_path / "scheme.rs").stdout
    op, x = module.layers(SHAPE, (1, 0, 0)), uniform(0, 1)
    for low, high in np.ndindex(SHAPE[2], SHAPE[2] + 1):
        flux, y = np.diff(x, axis=0), np.zeros_like(x)
        flux[:, :, low:] *= 2
        expected, levels = y.copy(), np.arange(1, high)
        expected[1:-1, :, levels] = flux[1:, :, levels] - flux[:-1, :, levels - 1]
        op.set_low(low)
        op.set_high(high)
        op.run(x, y)
        np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("flags", ["-DFOEHN_CACHE_BYTES=0", "-O1 -mno-avx512f"])
def test_a_long_scheme_in_any_layout(build, tmp_path, flags):
    steps = [1 + n / 128 for n in range(120)]
    body = "".join(
        f"if is_wet {{ water += {a} / (1.0 + heat); }} else {{ heat += water / ({a} + heat); }}"
        f"is_wet = is_wet != (water > {a} * heat);\n"
        for a in steps
    )
    module = build(
        f"""pub fn rain(t: &Field<f64>, q: &mut Field<f64>) {{
            for k in 2.. {{
                let mut water = 0.01 * q[k - 1];
                let mut heat = t;
                let mut is_wet = t > 0.5;
                {body}
                q = water - heat / 8.0;
            }}
        }}""",
        flags=flags,
    )
    assert (tmp_path / "scheme.c").read_text().count("FOEHN_FOR_PADDED(i0") > 1
    for shape, layout in [((531, 1, 5), "F"), ((3, 4, 5), "F"), (SHAPE, "C"), ((9, 2, 1), "F")]:
        t, q = (np.array(uniform(0, size, shape), order=layout) for size in (1, 2))
        expected = q.copy()
        for k in range(2, shape[2]):
            water, heat, is_wet = 0.01 * expected[..., k - 1], t[..., k], t[..., k] > 0.5
            for a in steps:
                water, heat = np.where(
                    is_wet, [water + a / (1 + heat), heat], [water, heat + water / (a + heat)]
                )
                is_wet = is_wet != (water > a * heat)
            expected[..., k] = water - heat / 8
        module.rain(shape, (0, 0, 0)).run(t, q)
        np.testing.assert_array_equal(q, expected)


def test_only_a_piece_that_has_changed_is_compiled_again(foehn, tmp_path):
    log, cache = tmp_path / "log", tmp_path / "cache"
    compiler = script(tmp_path / "cc", f'echo "$@" >> {log}; exec cc "$@"')

    def compiled(last_factor, flags="-O0", cache=cache):
        """The number of sources that a build compiles. Its library must give the right values."""
        steps = "".join(f"y = y * x + {n}.0;" for n in range(80))
        (tmp_path / "long.rs").write_text(f"""foehn::stencil! {{
            pub fn one(x: &Field<f64>, y: &mut Field<f64>) {{ for k in .. {{ {steps} }} }}
            pub fn two(x: &Field<f64>, y: &mut Field<f64>) {{
                for k in .. {{ {steps} y *= {last_factor}; }} }} }}""")
        log.write_text("")
        settings = {"CC": compiler, "CFLAGS": flags, "FOEHN_CACHE_DIR": str(cache)}
        folder = tempfile.mkdtemp(dir=tmp_path)
        module = foehn.module(tmp_path / "long.rs", folder, "--contiguous=i", **settings)
        x, y = np.ones(SHAPE, order="F"), np.zeros(SHAPE, order="F")
        module.two(SHAPE, halo=(0, 0, 0)).run(x, y)
        assert (y == last_factor * sum(range(80))).all()
        return log.read_text().count(" -c ")

    everything = compiled(2.5)
    assert everything > 2 and compiled(2.5) == 0 and compiled(3.5) == 1
    for file in cache.glob("objects/*"):
        os.utime(file, (0, 0))
    assert compiled(3.5, "-O0 -g") == everything == len(list(cache.glob("objects/*")))
    assert compiled(3.5, cache=log) == everything
