//! Computed levels, writes at other levels, and bounds that each column has for itself.

use super::harness::{check, check_sweep, f};

/// The arrays have three levels of halo on either side of their five.
fn clamped(level: i32) -> i32 {
    level.clamp(-3, 7)
}

#[test]
fn a_computed_level_reaches_the_whole_array() {
    check_sweep("", "let n = 5 * i - 8; out = f[k + n] - f[[j + 1, k - n - 1]];", |i, j, k| {
        f(i, j, clamped(k + 5 * i - 8)) - f(i, j + 1, clamped(k - 5 * i + 7))
    });
    check_sweep("", "out = f[k_end + 1] - f[k_start + 3 * i];", |i, j, _| {
        f(i, j, 5) - f(i, j, clamped(3 * i))
    });
    check_sweep("", "for n in 0..=k { out += f[k - n]; }", |i, j, k| {
        (0..=k).rev().map(|k| f(i, j, k)).sum()
    });
    check_sweep(
        "fn up(q: Field<f64>) -> f64 { q[k + 1] }",
        "out = up(f[k + i]) - up(f[k_start]);",
        |i, j, k| f(i, j, clamped(k + 1 + i)) - f(i, j, 0),
    );
}

#[test]
fn a_sweep_writes_other_levels() {
    let source = |sweep| format!("fn s(f: &Field<f64>, out: &mut Field<f64>) {{ {sweep} }}");
    check(&source("for k in ..k_end { out[k + 1] = out + f; }"), |i, j, k| {
        (0..k).map(|k| f(i, j, k)).sum::<f64>() + 0.0
    });
    check(&source("for k in .. { out[k_start + k / 2] += f; }"), |i, j, k| {
        (0..5).filter(|from| from / 2 == k).map(|k| f(i, j, k)).sum()
    });
    check(&source("for k in ..2 { out[k + i] = f; }"), |i, j, k| {
        if (0..2).contains(&(k - i)) { f(i, j, k - i) } else { 0.0 }
    });
}

#[test]
fn each_column_has_its_own_bounds() {
    let source = |range, body| {
        format!(
            "fn add(q: &mut Field<f64>, x: f64) {{ q += x; }}
             fn s(f: &Field<f64>, out: &mut Field<f64>) {{
                 let mut low: Field<i32, IJ>;
                 let mut high: Field<i32, IJ>;
                 for k in ..1 {{ low = 2 * i - 1; high = 3 * j; }}
                 for k in {range} {{ {body} }}
             }}"
        )
    };
    let within = |holds: fn(i32, i32, i32) -> bool| {
        move |i: i32, j, k| if holds(2 * i - 1, 3 * j, k) { f(i, j, k) } else { 0.0 }
    };
    check(&source("low..", "out = f;"), within(|low, _, k| k >= low));
    check(&source("..high", "add(out, f);"), within(|_, high, k| k < high));
    check(
        &source("(low - 1..=high).rev()", "let x = f; out = x;"),
        within(|low, high, k| (low - 1..=high).contains(&k)),
    );
    check(
        &source("1 + low..=high - 1", "out = f;"),
        within(|low, high, k| k > low.max(0) && k < high.min(4)),
    );
    // A neighbour's `let` has its value whatever that column's bounds are.
    check(&source("low..", "let x = f; out = x[i + 1];"), |i, j, k| {
        if k >= 2 * i - 1 { f(i + 1, j, k) } else { 0.0 }
    });
}
