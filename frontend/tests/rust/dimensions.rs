//! Data dimensions, tables and arrays that are indexed at run time.

use foehn_middle::stencil::{self, OpKind};

use super::harness::{OPEN, check, check_elements, check_sweep, element, f};

fn table(number: i32) -> f64 {
    element(0, 0, 0, number)
}

fn sweep(items: &str, parameters: &str, body: &str) -> String {
    format!("{items} pub fn s({parameters}) {{ for k in .. {{ {body} }} }}")
}

#[test]
fn a_search_through_a_table_fills_bins() {
    check_elements(
        "pub fn bin(out: &mut Field<[f64; 3]>, edges: &[f64], x: &Field<f64>) {
            for k in .. {
                let mut n = 0;
                while n < 6 && edges[n] < x { n += 1; }
                for m in 0..3 { out[m] += edges[n] * m as f64; }
            }
        }",
        |i, j, k, m| {
            0.0 + table((0..6).find(|&n| table(n) >= f(i, j, k)).unwrap_or(6)) * f64::from(m)
        },
    );
}

#[test]
fn an_offset_comes_before_the_indices() {
    let with = |body| {
        sweep("", "q: &Field<[f64]>, a: &Field<[[f64; 2]; 3], IJ>, out: &mut Field<[f64]>", body)
    };
    check_elements(
        &with("for m in 0..q.len() { out[m] = q[k - 1][m] - q[[i + 1, j - 1]][q.len() - 1 - m]; }"),
        |i, j, k, m| element(i, j, k - 1, m) - element(i + 1, j - 1, k, OPEN - 1 - m),
    );
    check_elements(
        &with("out[k][k] = a[i + 1][2][k % 2] + q[k_end][1] + q[2].at(0) + q.at(1)[3];"),
        |i, j, k, m| match m == k {
            true => {
                element(i + 1, j, 0, 4 + k % 2)
                    + element(i, j, 4, 1)
                    + element(i, j, 0, 2)
                    + element(i, j, 1, 3)
            }
            false => 0.0,
        },
    );
}

#[test]
fn an_index_of_any_integer_type_means_the_nearest_element() {
    let with = |body| sweep("", "q: &Field<[f64; 3]>, t: &[[f64]], out: &mut Field<f64>", body);
    check(&with("out = q[(i - 1) as i16] + q[(j as i64 - 1) << 40];"), |i, j, k| {
        element(i, j, k, (i - 1).clamp(0, 2)) + element(i, j, k, if j > 1 { 2 } else { 0 })
    });
    check(&with("out = t[3 * k - 1][500] + t[0].len() as f64;"), |_, _, k| {
        table((3 * k - 1).clamp(0, OPEN - 1) * OPEN + OPEN - 1) + f64::from(OPEN)
    });
}

#[test]
fn a_loop_over_tracers_reads_each_at_offsets() {
    let items = "fn slope(f: Field<f64>) -> f64 { f[i + 1] - f }
                 fn one(q: &Field<[f64]>, to: &mut Field<[f64]>, m: i32) { to[m] = slope(q[m]); }";
    for body in [
        "out[m] = slope(q[m]);",
        "let x = q[m]; out[m] = x[i + 1] - x;",
        "let n = m + 1; out[m] = slope(q[n - 1]);",
        "one(q, out, m);",
    ] {
        let body = format!("for m in 0..q.len() {{ {body} }}");
        check_elements(
            &sweep(items, "q: &Field<[f64; 50]>, out: &mut Field<[f64; 50]>", &body),
            |i, j, k, m| element(i + 1, j, k, m) - element(i, j, k, m),
        );
    }
    let body = "for m in 0..q.len() { let x = 2.0 * q[m]; out[m] = x[k - 1]; }";
    check_elements(&sweep("", "q: &Field<[f64]>, out: &mut Field<[f64]>", body), |i, j, k, m| {
        2.0 * element(i, j, k - 1, m)
    });
}

#[test]
fn one_tracer_is_a_field_that_functions_write_and_read_at_any_level() {
    let items = "fn lowest(f: Field<f64>) -> f64 { f[[j + 1, k_end]] }
                 fn slope(f: Field<f64>) -> f64 { f[i + 1] - f }
                 fn set(to: &mut Field<f64>, f: Field<f64>) { to = lowest(f[i + 1]); }
                 fn sum(to: &mut Field<f64>, f: Field<f64>) { for k in .. { to = to[k - 1] + f; } }";
    let parameters = "q: &Field<[[f64; 2]]>, out: &mut Field<[f64; 2]>";
    check_elements(
        &sweep(items, parameters, "for m in 0..2 { set(&mut out[m], q[3][1 - m]); }"),
        |i, j, _, m| element(i + 1, j + 1, 4, 7 - m),
    );
    // An index that varies is computed where the function reads.
    check_elements(
        &sweep(items, parameters, "out[0] = slope(q[i][i][0]);"),
        |i, j, k, m| match m {
            0 => element(i + 1, j, k, 2 * i + 2) - element(i, j, k, 2 * i),
            _ => 0.0,
        },
    );
    let source = format!(
        "{items} pub fn s({parameters}, top: i32) {{ sum(out[0], q[top][0]); sum(out[1], q[top][1]); }}"
    );
    check_elements(&source, |i, j, k, m| (0..=k).map(|k| element(i, j, k, 4 + m)).sum());
}

#[test]
fn temporaries_have_data_dimensions_and_points_have_arrays() {
    check_elements(
        "fn turned(v: [f64; 2]) -> [f64; 2] { [v[1], -v[0]] }
         fn s(q: &Field<[f64; 2]>, out: &mut Field<[f64; 2]>) {
             let mut t: Field<[f64; 2]>;
             let n = t.len();
             for k in .. { t = turned(q); }
             for k in .. { out = t[i - 1]; out[n - 1] += 1.0; }
         }",
        |i, j, k, m| [element(i - 1, j, k, 1), 1.0 - element(i - 1, j, k, 0)][m as usize],
    );
}

#[test]
fn a_table_parameter_takes_any_array() {
    let items = "const W: [f64; 2] = [3.0, 4.0];
                 fn last(t: &[f64]) -> f64 { t[t.len() - 1] }
                 fn ends(t: &[f64]) -> f64 { t[0] + 2.0 * last(t) }
                 fn set(to: &mut Field<f64>, t: &[f64]) { to = ends(t); }";
    let with = |body| {
        sweep(
            items,
            "q: &Field<[f64; 3]>, t: &[f64], rows: &[[f64; 2]], out: &mut Field<f64>",
            body,
        )
    };
    check(&with("set(out, t);"), |_, _, _| table(0) + 2.0 * table(OPEN - 1));
    check(&with("set(out, &W);"), |_, _, _| 11.0);
    check(&with("out = ends(&rows[k]);"), |_, _, k| table(2 * k) + 2.0 * table(2 * k + 1));
    check(&with("set(out, &q[j + 1]);"), |i, j, k| {
        element(i, j + 1, k, 0) + 2.0 * element(i, j + 1, k, 2)
    });
}

/// Whether any local has data dimensions.
fn has_array_in_memory(source: &str) -> bool {
    super::read(source).0.module.functions.iter().any(|function| {
        let mut found = false;
        stencil::walk(&function.body, &mut |op| {
            found |=
                matches!(op.kind, OpKind::Local) && !function.dims(op.result.unwrap()).is_empty();
        });
        found
    })
}

#[test]
fn an_array_means_the_same_in_scalars_and_in_memory() {
    for n in [3, 6] {
        let items = format!(
            "const N: i32 = {n};
             fn fill(a: &mut [[f64; N]; N], x: f64) {{ for r in 0..N {{ for c in 0..r {{ a[r][c] += x * r as f64 - c as f64; }} }} }}
             fn trace(a: [[f64; N]; N]) -> f64 {{ let mut sum = 0.0; for r in 0..N {{ sum += a[r][r]; }} sum }}"
        );
        let body =
            "let mut a = [[0.0; N]; N]; a[1] = [0.5; N]; fill(&mut a, f); a[k - 1][2 * j] += 7.0;
                    out = a[2 * i - 1][j] + a[2][k] + trace(a);";
        check_sweep(&items, body, |i, j, k| {
            let (mut a, at) =
                (vec![vec![0.0; n]; n], |index: i32| index.clamp(0, n as i32 - 1) as usize);
            a[1].fill(0.5);
            for (r, c) in (0..n).flat_map(|r| (0..r).map(move |c| (r, c))) {
                a[r][c] += f(i, j, k) * r as f64 - c as f64;
            }
            a[at(k - 1)][at(2 * j)] += 7.0;
            a[at(2 * i - 1)][at(j)] + a[2][at(k)] + (0..n).map(|r| a[r][r]).sum::<f64>()
        });
        assert_eq!(
            has_array_in_memory(&sweep(&items, "f: &Field<f64>, out: &mut Field<f64>", body)),
            n == 6
        );
    }
    let unrolled = "let w = [f; 20]; for n in 0..20 { out += w[n] * f[i + n]; }";
    assert!(!has_array_in_memory(&sweep("", "f: &Field<f64>, out: &mut Field<f64>", unrolled)));
}
