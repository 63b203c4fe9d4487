//! `while`, `loop` and `assert!`.

use foehn_middle::stencil::{self, OpKind};

use super::harness::{as_in_rust, check, check_sweep, f};

as_in_rust! {
    runs_while_its_condition_holds(x, n) {
        let (mut m, mut steps) = (n * 3 + 1, 0);
        while m != 1 { m = if m % 2 == 0 { m / 2 } else { 3 * m + 1 }; steps += 1; }
        let mut y = x;
        while y < 3.0 { y += 0.75; if y < 0.0 { continue; } if steps > 10 { break; } steps += 100; }
        y + steps as f64
    }
    leaves_nested_loops(x, n) {
        let mut a = 0;
        loop {
            let mut b = 0;
            a += 1;
            loop { b += 1; if b > a { break; } if (a * b) as f64 > 4.0 * x { return (a * 10 + b) as f64; } }
            for c in 0..n { if c == a { break; } if a + c == 6 { return -1.0; } }
        }
    }
    enters_no_loop_that_the_source_passes_by(x, n) [
        // It would never end for an `n` below 0.
        fn halvings(n: i32) -> i32 { let (mut n, mut count) = (n, 0); while n != 0 { n >>= 1; count += 1; } count }
    ] {
        let m = n - 3;
        let a = if m < 0 { 0 } else { halvings(m) };
        let b = m < 0 || halvings(m) > 1;
        let c = m >= 0 && halvings(m) > 0;
        if m < 0 { return x + b as i32 as f64; }
        let d = halvings(m);
        (a + 10 * b as i32 + 100 * c as i32 + 1000 * d) as f64
    }
}

#[test]
fn a_procedure_returns_from_a_loop_and_skips_its_lets() {
    check_sweep(
        "fn halvings(n: i32) -> i32 { let (mut n, mut count) = (n, 0); while n != 0 { n >>= 1; count += 1; } count }
         fn raise(q: &mut Field<f64>, n: i32) {
             while q < 2.0 { q += 1.0; if n < 0 { return; } }
             if n < 0 { return; }
             let count = halvings(n);
             q += count as f64;
         }",
        "out = f; raise(out, k - 1);",
        |i, j, k| {
            let mut q = f(i, j, k);
            while q < 2.0 {
                q += 1.0;
                if k == 0 {
                    break;
                }
            }
            q + [0.0, 0.0, 1.0, 2.0, 2.0][k as usize]
        },
    );
}

#[test]
fn many_returns_with_lets_between_them_do_not_nest_without_end() {
    let steps: String = (0..300)
        .map(|n| format!("let y = x + {n}.0; if y > 290.0 {{ return y * {n}.0; }}"))
        .collect();
    check_sweep(&format!("fn g(x: f64) -> f64 {{ {steps} 0.0 }}"), "out = g(f);", |i, j, k| {
        let n = (0..300).map(f64::from).find(|n| f(i, j, k) + n > 290.0).unwrap();
        (f(i, j, k) + n) * n
    });
}

#[test]
fn an_assertion_changes_no_result() {
    let source = "fn positive(x: f64) { assert!(x > 0.0, \"too small\"); }
                  fn root(x: f64) -> f64 { positive(x); x }
                  fn s(f: &Field<f64>, out: &mut Field<f64>, top: i32) {
                      assert_eq!(top, 0);
                      for k in .. { out = root(f); debug_assert_ne!(out, f[i + 9]); }
                  }";
    check(source, f);
    let mut count = 0;
    for function in &super::read(source).0.module.functions {
        stencil::walk(&function.body, &mut |op| {
            count += usize::from(matches!(op.kind, OpKind::Assert(_)))
        });
    }
    assert_eq!(count, 3);
}
