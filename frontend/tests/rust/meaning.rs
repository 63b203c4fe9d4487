//! What expressions, functions and sweeps of scalar fields mean.

use super::harness::{as_in_rust, check, check_sweep, f, points, run};

#[test]
fn a_let_read_at_an_offset_is_a_field() {
    let lap = |i, j, k| {
        f(i + 1, j, k) + f(i - 1, j, k) + f(i, j + 1, k) + f(i, j - 1, k) - 4.0 * f(i, j, k)
    };
    check_sweep(
        "fn laplacian(f: Field<f64>) -> f64 { f[i + 1] + f[i - 1] + f[j + 1] + f[j - 1] - 4.0 * f }",
        "let lap = laplacian(f); out = f - dt * (lap[[i + 1, j - 1]] - lap);",
        |i, j, k| f(i, j, k) - 0.5 * (lap(i + 1, j - 1, k) - lap(i, j, k)),
    );
    check_sweep("", "let t = 2.0 * f; if k > k_start { out = t[k - 1]; }", |i, j, k| {
        if k > 0 { 2.0 * f(i, j, k - 1) } else { 0.0 }
    });
}

#[test]
fn expressions_and_lets_move_with_the_offsets_of_a_function() {
    let items =
        "fn ahead(q: Field<f64>, d: Axis) -> f64 { let a = q * 3.0; let b = a + 1.0; b[d + 1] }
                 fn around(q: Field<f64>, o: Offset) -> f64 { q[o] - q[[-o, k + 1]] + q[2 * o] }";
    check_sweep(items, "let c = dt + 1.0; out = ahead(c * f[j - 1] + k as f64, k);", |i, j, k| {
        (1.5 * f(i, j - 1, k + 1) + f64::from(k + 1)) * 3.0 + 1.0
    });
    check_sweep(items, "let t = -f; out = ahead(t * t, i);", |i, j, k| {
        f(i + 1, j, k).powi(2) * 3.0 + 1.0
    });
    check_sweep(items, "out = around(f, [i + 1, j - 1]);", |i, j, k| {
        f(i + 1, j - 1, k) - f(i - 1, j + 1, k + 1) + f(i + 2, j - 2, k)
    });
}

#[test]
fn procedures_take_fields_by_name_and_scalars_by_value() {
    let items = "fn twice(q: &mut Field<f64>, by: f64) { q += by; q += by; }
                 fn slope(q: Field<f64>, to: &mut Field<f64>, w: f64) { let t = w * q; to = t[i + 1] - t; }
                 fn raise(q: &mut Field<f64>, to: f64) { if q >= to { return; } q = to; }";
    check_sweep(items, "out = f; twice(out, out);", |i, j, k| f(i, j, k) + f(i, j, k) + f(i, j, k));
    check_sweep(items, "slope(f, &mut out, dt);", |i, j, k| {
        0.5 * f(i + 1, j, k) - 0.5 * f(i, j, k)
    });
    check_sweep(
        items,
        "let mut x = f; raise(x, dt); if i > 1 { raise(x, 2.0); } out = x;",
        |i, j, k| f(i, j, k).max(if i > 1 { 2.0 } else { 0.5 }),
    );
}

as_in_rust! {
    returns_early(x, n) {
        if x < 0.0 { return -1.0; }
        for m in 0..n { if m as f64 > x { return m as f64; } }
        if n == 2 { let y = x * x; y + 1.0 } else if n == 3 { return 7.0 } else { x }
    }
    breaks_and_continues(x, n) {
        let mut sum = 0.0;
        for a in (1..=n).rev() {
            if a % 2 == 0 { continue; }
            for b in -1..a { if b > 2 { break; } sum = sum * 0.5 + x * b as f64; }
            if sum > 4.0 { break; }
            sum += 1.0;
        }
        for _ in 5..i32::MIN { sum = 99.0; }
        for m in (0..3).rev() { sum = sum * 2.0 + m as f64; }
        sum
    }
    infers_the_types_of_literals(x, n) {
        let mut narrow = 0.1;
        narrow *= x as f32;
        let wide = 5_000_000_000 as i64 + n as i64;
        let least = -2147483648;
        narrow as f64 + (wide >> 3) as f64 + (least / (n + 1)) as f64 + 1e-3f32 as f64 + 2f64
    }
    computes_with_integers_and_truth(x, n) {
        let flag = (x > 0.0) == (n & 1 == 1) || !(n << 2 != 8) && x <= 1.0;
        let m = ((x * 3.0) as i16 % 4 ^ 0x5) as i32;
        (flag as i32 + m.abs().min(4) + !n + n.clamp(1, 3)) as f64
    }
    has_the_methods_of_floats(x, n) {
        let y = x.abs().sqrt().max(1.2) + x.floor() + x.round() + x.clamp(-1.0, 2.0) + x % 2.0;
        let odd = (x / (n - 1) as f64 * 0.0).is_nan() != (x / n as f64).is_finite();
        y.recip() + f64::min(x, 0.5).powi(3) + std::f64::consts::PI + if odd { 1.0 } else { x.mul_add(x, y) }
    }
    scopes_and_shadows(x, n) {
        let x = x + 1.0;
        let y = { let mut x = x; if n > 2 { x *= 2.0; } x };
        { let x = 5.0; let _z: f64 = x; }
        x - y
    }
}

#[test]
fn a_counter_in_an_offset_unrolls_its_loop() {
    check_sweep(
        "const R: i32 = HALF * 2; const HALF: i32 = 1; const W: [f64; 3] = [4.0, 2.0, 1.0];",
        "for n in -R..=R { if n == 1 { continue; } out += W[n.abs()] * f[i + n]; }",
        |i, j, k| f(i - 2, j, k) + 2.0 * f(i - 1, j, k) + 4.0 * f(i, j, k) + f(i + 2, j, k),
    );
}

#[test]
fn computed_indices_and_levels_are_clamped() {
    check_sweep("", "let mut a = [f, 1.0, 2.0]; a[k - 1] += 10.0; out = a[i - 1];", |i, j, k| {
        let mut a = [f(i, j, k), 1.0, 2.0];
        a[(k - 1).clamp(0, 2) as usize] += 10.0;
        a[(i - 1).clamp(0, 2) as usize]
    });
    check_sweep("", "out = f[i + 1].at(f as i32) - f.at(k_end);", |i, j, k| {
        f(i + 1, j, (f(i, j, k) as i32).clamp(0, 4)) - f(i, j, 4)
    });
}

#[test]
fn a_computed_level_sees_what_the_sweep_has_written() {
    let swept = |step: fn(&mut [f64; 5], usize)| {
        move |i, j, k: i32| {
            let mut column = std::array::from_fn(|k| f(i, j, k as i32));
            (0..5).for_each(|k| step(&mut column, k));
            column[k as usize]
        }
    };
    let source = |body| {
        let head = "fn s(f: &Field<f64>, out: &mut Field<f64>)";
        format!("{head} {{ for k in .. {{ out = f; }} for k in .. {{ {body} }} }}")
    };
    check(&source("out -= out.at(2);"), swept(|q, k| q[k] -= q[2]));
    check(&source("out += out.at(k / 2) * out.at(4);"), swept(|q, k| q[k] += q[k / 2] * q[4]));
    check(
        &source("if k > 0 { out *= 2.0; out += out.at(3); }"),
        swept(|q, k| {
            if k > 0 {
                q[k] *= 2.0;
                q[k] += q[3];
            }
        }),
    );
}

#[test]
fn a_parameter_in_a_bound_may_stand_anywhere_in_the_sum() {
    check(
        "fn s(out: &mut Field<f64>, top: i32) { for k in 1..k_start + 2 + top { out = 1.0; } }",
        |_, _, k| f64::from((1..4).contains(&k)),
    );
}

#[test]
fn sweeps_run_in_either_direction_over_their_part_of_the_domain() {
    check(
        "fn s(f: &Field<f64>, out: &mut Field<f64>) {
            for k in k_end..=k_end { out = f; }
            for k in (k_start..k_end).rev() { out = out[k + 1] + f; }
            for (i, j, k) in (i_end.., 1..2, 1..) { out = -1.0; }
        }",
        |i, j, k| match (i, j, k) {
            (3, 1, 1..) => -1.0,
            _ => (k..5).rev().map(|k| f(i, j, k)).sum(),
        },
    );
}

#[test]
fn stencils_call_stencils_with_scalars_levels_and_axes() {
    check(
        "pub fn s(f: &Field<f64>, out: &mut Field<f64>, dt: f64, top: i32) {
            let mut scale = dt;
            if dt > 0.0 { let mut gain = 2.0; gain += 1.0; scale *= gain; add(f * gain, out, j, top + 1); }
            else { add(f, out, i, k_start); }
            add(f * scale, out, i, k_end);
        }
        fn add(q: &Field<f64>, to: &mut Field<f64>, d: Axis, from: i32) {
            for k in from.. { to += q[d + 1] + from as f64; }
        }",
        |i, j, k| {
            let first = if k >= 3 { f(i, j + 1, k) * 3.0 + 3.0 } else { 0.0 };
            first + if k == 4 { f(i + 1, j, k) * 1.5 + 4.0 } else { 0.0 }
        },
    );
}

#[test]
fn a_plane_carries_a_column_from_one_sweep_to_the_next() {
    check(
        "fn s(f: &Field<f64>, row: &Field<f64, J>, out: &mut Field<f64>) {
            let mut total: Field<f64, IJ>;
            for k in .. { total += f; }
            for k in .. { out = total[i - 1] * row[j + 1]; }
        }",
        |i, j, _| (0..5).map(|k| f(i - 1, j, k)).sum::<f64>() * f(0, j + 1, 0),
    );
}

#[test]
fn a_generic_function_computes_in_the_type_of_its_caller() {
    check_sweep(
        "fn third<T: Float>(q: Field<T>) -> T { q[i + 1] * 0.1 + T::EPSILON }",
        "out = third(f as f32) as f64 - third(f);",
        |i, j, k| {
            let x = f(i + 1, j, k);
            f64::from(x as f32 * 0.1 + f32::EPSILON) - (x * 0.1 + f64::EPSILON)
        },
    );
    let (stencils, _) =
        super::read("fn s<T: Float>(a: &mut Field<T>, x: T) { for k in .. { a *= x; } }");
    assert_eq!(stencils.interfaces[0].entries, ["s_f32", "s_f64"]);
}

#[test]
fn reductions_go_down_each_column_and_then_over_the_plane() {
    let results = run("fn s(f: &Field<f64>) -> (f64, f64, i64) {
        let mut total: Sum<f64>;
        let mut least: Min<f64>;
        let mut count: Sum<i64>;
        for k in .. { total += f; least.include(if k == 1 { f64::NAN } else { f }); }
        for (i, k) in (1.., ..) { if f > 0.0 { count += 1; } }
        (total, least, count)
    }");
    let column = |i, j| (0..5).map(|k| f(i, j, k)).sum::<f64>();
    let expected = [
        (0..4).flat_map(|i| (0..3).map(move |j| column(i, j))).sum(),
        points().filter(|at| at[2] != 1).map(|[i, j, k]| f(i, j, k)).fold(f64::MAX, f64::min),
        points().filter(|&[i, j, k]| i >= 1 && f(i, j, k) > 0.0).count() as f64,
    ];
    let found: Vec<_> = results[1..].iter().map(|(_, cell)| cell.get([0; 3]).as_f64()).collect();
    assert_eq!(found, expected);
}
