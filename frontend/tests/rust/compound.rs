//! Tuples, structs, arrays as values, and `&mut` scalars.

use super::harness::{as_in_rust, check, check_sweep, f};

as_in_rust! {
    returns_tuples(x, n) [
        fn split(x: f64, n: i32) -> (f64, (i32, bool)) {
            if x < 0.0 { return (-x, (n, false)); }
            if n > 2 { (x, (0, true)) } else { let y = x * x; (y, (n + 1, y > 4.0)) }
        }
    ] {
        let (size, (count, flag)) = split(x, n);
        let (mut a, _) = split(-x, 1);
        let mut both = if flag { (size, 1.0) } else { let s = size + a; (2.0, s) };
        (a, both.0) = (both.0, a);
        both.1 += split(x + 1.0, n).1.0 as f64;
        a * 3.0 + both.0 - both.1 * count as f64
    }
    assigns_through_references(x, n) [
        fn order(a: &mut f64, b: &mut f64) { if *a <= *b { return; } (*a, *b) = (*b, *a); }
        fn take(from: &mut f64, most: f64) -> f64 { let part = from.min(most); *from -= part; part }
        fn twice(from: &mut f64, count: &mut i32) -> f64 {
            *count += 1;
            let first = take(from, 0.5);
            if first < 0.5 { first } else { take(from, 1.0) }
        }
    ] {
        let (mut low, mut high, mut count) = (x, n as f64, 0);
        order(&mut low, &mut high);
        if low < -2.0 { return high; }
        let taken = twice(&mut high, &mut count);
        take(&mut low, 0.25);
        low = take(&mut low, 0.125);
        low + 10.0 * high + 100.0 * taken + count as f64
    }
    builds_and_passes_structs(x, n) [
        #[derive(Clone, Copy)] struct Ice { rho: f64, w: [f64; 2] }
        struct State { ice: Ice, n: i32 }
        const PURE: Ice = Ice { rho: 0.9, w: [1.0, 2.0] };
        fn mass(ice: &Ice) -> f64 { ice.rho * ice.w[1] }
        fn melt(state: &mut State) { state.ice.rho *= 0.5; state.n += 1; }
        fn dense(rho: f64) -> Ice { Ice { rho, ..PURE } }
    ] {
        let mut state = State { n, ice: if x > 0.0 { dense(x) } else { PURE } };
        melt(&mut state);
        let State { n: count, .. } = state;
        mass(&state.ice) + mass(&PURE) * count as f64
    }
    passes_arrays(x, n) [
        fn turned(v: [f64; 3]) -> [f64; 3] { [v[1], v[2], v[0]] }
        fn double(v: &mut [f64; 3]) { *v = [2.0 * v[0], v[1] + v[0], v[2]]; }
        fn ends(v: &[f64; 3]) -> f64 { v[0] - 4.0 * v[2] }
    ] {
        let mut m = [turned([x, 1.0, n as f64]), [0.5; 3]];
        double(&mut m[0]);
        m[1] = turned(m[0]);
        let [a, _, c] = m[1];
        ends(&m[0]) + a * c + m.len() as f64 * m[0].len() as f64
    }
}

#[test]
fn a_member_of_a_tuple_is_read_at_an_offset() {
    let items = "fn pair(x: f64) -> (f64, f64) { (x * x, x + 1.0) }
                 fn slope(q: Field<f64>) -> f64 { let (a, b) = pair(q); let t = pair(b); a[i + 1] - t.1[j - 1] + b }";
    check_sweep(items, "let (a, b) = pair(f); out = a[i + 1] - b;", |i, j, k| {
        f(i + 1, j, k).powi(2) - (f(i, j, k) + 1.0)
    });
    check_sweep(items, "out = slope(f);", |i, j, k| {
        f(i + 1, j, k).powi(2) - (f(i, j - 1, k) + 1.0 + 1.0) + (f(i, j, k) + 1.0)
    });
}

#[test]
fn fields_and_elements_are_lent_as_scalars() {
    let items = "fn shift(from: &mut f64, to: &mut f64) { *to += *from; *from = 1.0; }
                 fn bump(n: &mut i32, x: &mut f64) { *n += 1; *x += 10.0; }
                 fn drain(q: &mut Field<f64>, x: &mut f64) { let t = 2.0 * q; *x += t[i + 1]; q = 0.0; }";
    check_sweep(
        items,
        "let mut x = f; out = 2.0; shift(&mut x, &mut out); out *= x + 1.0;",
        |i, j, k| (2.0 + f(i, j, k)) * 2.0,
    );
    check_sweep(
        items,
        "let mut a = [f, 2.0, 3.0]; shift(&mut a[0], &mut a[1 + k % 2]); out = a[0] + a[1];",
        |i, j, k| 1.0 + if k % 2 == 0 { 2.0 + f(i, j, k) } else { 2.0 },
    );
    // The index is that from before the call.
    check_sweep(
        items,
        "let mut a = [0.0; 2]; let mut n = 0; bump(&mut n, &mut a[n]); out = a[0] + n as f64;",
        |_, _, _| 11.0,
    );
    check_sweep(
        items,
        "let mut t = f; let mut x = 1.0; drain(t, &mut x); out = x + t;",
        |i, j, k| 1.0 + 2.0 * f(i + 1, j, k),
    );
}

#[test]
fn a_struct_reaches_every_kind_of_function() {
    let source = "
        struct Inner<T: Float> { w: [T; N], top: i32 } const N: i32 = 2;
        struct Params<T: Float> { unused: bool, dt: T, inner: Inner<T> }
        fn rate<T: Float>(p: &Inner<T>, n: i32) -> T { p.w[n] * (n + 1) as T }
        fn inner(to: &mut Field<f64>, q: Field<f64>, p: &Params<f64>) { let t = p.dt * q; to += t[i + 1]; }
        fn outer(to: &mut Field<f64>, q: Field<f64>, p: &Params<f64>) { to = rate(&p.inner, i % 2); inner(to, q, p); }
        fn upper(to: &mut Field<f64>, q: Field<f64>, p: &Params<f64>) { for k in p.inner.top + 1.. { outer(to, q, p); } }
        pub fn s(f: &Field<f64>, out: &mut Field<f64>, p: &Params<f64>) { upper(out, f, p); }";
    check(
        source,
        |i, j, k| if k > 2 { 0.5 * f64::from(i % 2 + 1) + 0.5 * f(i + 1, j, k) } else { 0.0 },
    );
    let module = super::read(source).0.module;
    let names: Vec<_> = module.contexts.iter().map(|it| &it.name).collect();
    assert_eq!(names, ["p_unused", "p_dt", "p_inner_w_0", "p_inner_w_1", "p_inner_top"]);
}
