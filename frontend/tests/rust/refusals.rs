//! Each case gives the code of its one error, and marks the start of the token at fault with `§`.

const HEAD: &str = "fn s(f: &Field<f64>, row: &Field<f32, J>, out: &mut Field<f64>, n: i32)";
const HELPERS: &str = "fn up(q: Field<f64>, d: Axis) -> f64 { q[d + 1] }
                       fn set(q: &mut Field<f64>) { q = 1.0; }";

#[track_caller]
fn check(code: &str, marked: &str) {
    let (stencils, _) = super::read(&marked.replace('§', ""));
    let found: Vec<_> =
        stencils.diagnostics.iter().map(|it| (it.code.name(), it.primary.span.start)).collect();
    let start = "stencil! {\n".len() + marked.find('§').unwrap();
    assert_eq!(found, [(code, start as u32)], "{marked}\n{:#?}", stencils.diagnostics);
}

#[test]
fn in_a_sweep() {
    for (code, body) in [
        ("read-only", "§f = 1.0;"),
        ("read-only", "let x = f; §x = 1.0;"),
        ("read-only", "§n += 1;"),
        ("read-only", "set(§f);"),
        ("read-only", "set(§out + 1.0);"),
        ("read-only", "out = { §out = 1.0; 2.0 };"),
        ("write-at-offset", "let mut x = f; §x[k + 1] = f;"),
        ("read-only", "§out.at(0) = f;"),
        ("type-mismatch", "out = f * §row;"),
        ("type-mismatch", "out = §2 * f;"),
        ("type-mismatch", "if §n { out = f; }"),
        ("type-mismatch", "out = up(f, §i + 1);"),
        ("type-mismatch", "out = n.§sqrt() as f64;"),
        ("unknown-name", "let x = §g; out = x * x;"),
        ("unknown-name", "out = §f(i + 1);"),
        ("unknown-name", "out = f.§cube();"),
        ("reserved-name", "let §j = 1;"),
        ("missing-axis", "out = row[§i + 1] as f64;"),
        ("bad-offset", "out = f[§i_end];"),
        ("bad-offset", "out = f[§n];"),
        ("bad-offset", "out = f[[k + n, §k + 1]];"),
        ("bad-offset", "out = f[k_end].§at(0);"),
        ("missing-axis", "out = row[§k + n] as f64;"),
        ("not-yet-computed", "let t = f * 2.0; out = §t[k - n];"),
        ("not-constant", "out = f[j + §n];"),
        ("not-constant", "for m in 0..§n { out += f[i + m]; }"),
        ("offset-on-scalar", "out = §n[i + 1] as f64;"),
        ("offset-on-variable", "out = { let mut x = f; x *= 2.0; §x[i + 1] };"),
        ("out-of-range", "out = §3_000_000_000 as i32 as f64;"),
        ("out-of-range", "out = §1e39f32 as f64;"),
        ("out-of-range", "let a = [f, f]; out = a[§2];"),
        ("argument-count", "out = §up(f);"),
        ("unused-value", "§up(f, i);"),
        ("endless-loop", "§while f > 0.0 { out += 1.0; }"),
        ("endless-loop", "§loop { for _ in 0..2 { break; } }"),
        ("unsupported", "§'a: loop { break; }"),
        ("unsupported", "loop { §break 1.0; }"),
        ("unsupported", "out = §loop { break; };"),
        ("unsupported", "§println!(\"{f}\");"),
        ("unsupported", "assert!(f > 0.0, \"{}\", §f);"),
        ("unsupported", "out = §*f;"),
        ("type-mismatch", "assert!(§f);"),
        ("type-mismatch", "assert_eq!(f, §n);"),
        ("argument-count", "§assert_ne!(f);"),
        ("unknown-type", "let a = [f, f]; out = a[n as §usize];"),
        ("unsupported", "§#[cfg(test)] set(out);"),
        ("unsupported", "§break;"),
        ("misplaced", "§return;"),
        ("misplaced", "for §k in .. {}"),
        ("misplaced", "let mut §t: Field<f64>;"),
        ("bad-range", "for §i in 0..2 {}"),
        ("limit", "out = f[§i + 2000000];"),
        ("limit", "§for m in 0..2000 { out += f[i + m]; }"),
        ("not-yet-computed", "let t = f * 2.0; out = §t[k + 1];"),
        ("not-yet-computed", "let t = f * 2.0; out = §t.at(0);"),
        ("not-yet-computed", "let t = f * 2.0; out = §up(t + f, k);"),
    ] {
        check(code, &format!("{HELPERS} {HEAD} {{ for k in .. {{ {body} }} }}"));
    }
}

#[test]
fn with_data_dimensions_and_tables() {
    let items = "fn three(q: Field<[f64; 3]>) -> f64 { q[0] } fn first(t: &[f64]) -> f64 { t[0] }
                 fn keep(q: Field<f64>, to: &mut Field<f64>) { let x = q; to = x[k - 1]; }
                 fn lagged(q: Field<f64>, to: &mut Field<f64>) { keep(q, to); }
                 fn scaled(x: f64, to: &mut Field<f64>) { to = up(x * 2.0, k); }
                 fn s(q: &Field<[f64]>, v: &mut Field<[f64; 2]>, t: &[[f64; 2]], out: &mut Field<f64>)";
    for (code, body) in [
        ("type-mismatch", "out = §q;"),
        ("type-mismatch", "out = §v[k - 1];"),
        ("type-mismatch", "out = 2.0 * §v;"),
        ("type-mismatch", "out = q[0][§k - 1];"),
        ("type-mismatch", "out = q[§out];"),
        ("type-mismatch", "out = t[§[0, 1]];"),
        ("type-mismatch", "out = out.§len() as f64;"),
        ("type-mismatch", "§v += 1.0;"),
        ("type-mismatch", "v = §[1.0; 3];"),
        ("type-mismatch", "out = three(§q);"),
        ("type-mismatch", "out = three(§v);"),
        ("type-mismatch", "out = three(§out);"),
        ("type-mismatch", "out = first(§t);"),
        ("type-mismatch", "out = first(§q);"),
        ("type-mismatch", "let a = [[out; 2], §[out; 3]];"),
        ("type-mismatch", "let a = §[[out; 100]; 100];"),
        ("bad-offset", "out = q[§1 + k];"),
        ("out-of-range", "out = v[§2];"),
        ("out-of-range", "out = q[-§1];"),
        ("out-of-range", "out = t[9][§2];"),
        ("read-only", "§q[0] = 1.0;"),
        ("read-only", "§t[0][0] = 1.0;"),
        ("read-only", "set(&mut §v[i % 2]);"),
        ("read-only", "set(&mut §q[0]);"),
        ("out-of-range", "set(&mut v[§2]);"),
        ("offset-on-variable", "for m in 0..2 { §lagged(q[m], &mut v[m]); }"),
        ("offset-on-variable", "for m in 0..2 { §scaled(q[m], &mut v[m]); }"),
        ("offset-on-scalar", "out = t[0][0].§at(0);"),
        ("race", "§v[0] = v[i + 1][0];"),
        ("race", "for m in 0..2 { let x = v[m]; §v[m] = x[k - 1]; }"),
        ("offset-on-variable", "for m in 0..2 { let mut x = q[m]; v[m] = §x[k - 1]; }"),
    ] {
        check(code, &format!("{HELPERS} {items} {{ for k in .. {{ {body} }} }}"));
    }
}

#[test]
fn with_tuples_structs_and_references() {
    let items = "struct P { rate: f64, n: i32 } const D: P = P { rate: 1.0, n: 2 };
                 fn two(x: f64) -> (f64, f64) { (x, -x) }
                 fn swap(a: &mut f64, b: &mut f64) { (*a, *b) = (*b, *a); }
                 fn take(a: &mut f64) -> f64 { *a -= 1.0; *a }
                 fn both(a: &mut f64, q: &mut Field<f64>) { q = *a; }
                 fn s(f: &Field<f64>, out: &mut Field<f64>, p: &P)";
    for (code, body) in [
        ("type-mismatch", "out = §two(f);"),
        ("type-mismatch", "let §(a, b, c) = two(f); out = a;"),
        ("type-mismatch", "out = two(f)[§0];"),
        ("type-mismatch", "let t = if f > 0.0 { two(f) } else §{ (f, 1) };"),
        ("type-mismatch", "let a = [§two(f); 2];"),
        ("duplicate-name", "let (a, §a) = two(f);"),
        ("unknown-name", "out = two(f).§2;"),
        ("unknown-name", "out = p.§rat;"),
        ("unknown-name", "out = f.§abs;"),
        ("unknown-name", "let c = §Q { rate: f };"),
        ("missing-value", "let c = §P { rate: f };"),
        ("duplicate-name", "let c = P { rate: f, §rate: f, ..D };"),
        ("read-only", "§p.rate = f;"),
        ("read-only", "§D.rate = f;"),
        ("read-only", "let x = f; swap(&mut out, &mut §x);"),
        ("read-only", "swap(&mut out, &mut §(f + 1.0));"),
        ("read-only", "swap(§&mut out, &mut out);"),
        ("read-only", "both(§&mut out, out);"),
        ("type-mismatch", "let mut x = f; swap(§x, &mut out);"),
        ("misplaced", "let mut x = f; out = 2.0 * §take(&mut x);"),
        ("unused-value", "§two(f);"),
    ] {
        check(code, &format!("{items} {{ for k in .. {{ {body} }} }}"));
    }
}

#[test]
fn between_sweeps() {
    for (code, body) in [
        ("outside-sweep", "§out = 1.0;"),
        ("outside-sweep", "let x = §k;"),
        ("outside-sweep", "§set(out);"),
        ("outside-sweep", "for §step in 0..n {}"),
        ("read-only", "let mut x = 0.0; for k in .. { §x += f; }"),
        ("outside-sweep", "§while n > 0 {}"),
        ("not-constant", "let mut t: §Field<[f64]>;"),
        ("type-mismatch", "let mut t: Field<[f64; §0]>;"),
        ("type-mismatch", "for k in §row.. {}"),
        ("read-only", "let mut t: Field<i32, IJ>; for k in t.. { §t += 1; }"),
        ("missing-value", "let §x: f64;"),
        ("bad-reduction", "let mut t: Sum<f64>; for k in .. { out = §t; }"),
        ("bad-reduction", "let mut t: Max<f64>; for k in .. { §t += f; }"),
        ("bad-range", "for k in §k_end..=k_start {}"),
        ("bad-range", "for §(j, i, k) in (.., .., ..) {}"),
        ("bad-range", "for (i, k) in (§(..).rev(), ..) {}"),
        ("not-constant", "for k in §i_start.. {}"),
        ("not-constant", "for k in §f as i32.. {}"),
        ("not-constant", "for k in 0..k_end - §n {}"),
        ("not-constant", "for (i, k) in (..§row as i32, ..) {}"),
        ("not-constant", "for k in §k.. {}"),
        ("not-yet-computed", "for k in (..).rev() { let t = f; out = §t[k - 1]; }"),
        ("not-yet-computed", "for (i, k) in (..2, ..) { let t = f; out = §t[i + 1]; }"),
    ] {
        check(code, &format!("{HELPERS} {HEAD} {{ {body} for k in .. {{}} }}"));
    }
}

#[test]
fn in_a_block() {
    for (code, block) in [
        ("syntax", "fn s() { let x = §; }"),
        ("unsupported", "§struct S;"),
        ("unsupported", "§enum E {}"),
        ("unsupported", "struct S { a: §(f64, f64) }"),
        ("unsupported", "struct S { §#[cfg(test)] a: f64 }"),
        ("duplicate-name", "struct S { a: f64, §a: f64 }"),
        ("unsupported", "struct S<§T: Float> { a: f64 }"),
        ("reserved-name", "struct §Field { a: f64 }"),
        ("recursion", "struct S { a: §S }"),
        ("unknown-type", "struct S { a: §[f64] }"),
        ("unknown-type", "struct S<T: Float> { a: T } fn g(p: &§S) {}"),
        ("type-mismatch", "struct S<T: Float> { a: T } fn g(p: &S<§i32>) {}"),
        ("unsupported", "struct S { a: f64 } fn s(p: §S) { for k in .. {} }"),
        ("unsupported", "struct S { a: f64 } fn s(p: §&mut S) { for k in .. {} }"),
        ("duplicate-name", "struct S { a: f64 } fn s(p: &S, §p_a: f64) { for k in .. {} }"),
        ("unsupported", "fn s(x: §&mut f64) { for k in .. {} }"),
        ("unsupported", "fn s(x: §[f64; 2]) { for k in .. {} }"),
        ("unsupported", "fn s(x: §(f64, f64)) { for k in .. {} }"),
        ("unsupported", "fn s(t: §&mut [f64]) { for k in .. {} }"),
        ("limit", "fn s(t: &§[[[[[[[f64]]]]]]]) { for k in .. {} }"),
        ("outside-sweep", "fn s(t: &[f64]) { let x = §t[0]; for k in .. {} }"),
        ("missing-return", "fn g(x: f64) §-> f64 { loop { if x > 0.0 { break; } return x; } }"),
        (
            "offset-on-variable",
            "fn up(q: Field<f64>) -> f64 { q[i + 1] } fn g(x: &mut f64) { *x = up(§*x); }",
        ),
        ("unsupported", "fn s(d: §Axis) { for k in .. {} }"),
        ("unsupported", "fn g(q: §&mut Field<f64>) -> f64 { q }"),
        ("unsupported", "fn g<T: Float, §U: Float>() {}"),
        ("unknown-type", "fn g(x: §u8) {}"),
        ("unknown-type", "fn g(x: Field<f64, §JI>) {}"),
        ("no-sweep", "pub fn §g() {}"),
        ("missing-return", "fn g(x: f64) §-> f64 { if x > 0.0 { return x; } }"),
        ("recursion", "fn a() { b(); } fn b() { §a(); }"),
        ("recursion", "const A: i32 = §A + 1;"),
        ("duplicate-name", "fn a() {} fn §a() {}"),
        ("duplicate-name", "fn s<T: Float>() { for k in .. {} } fn §s_f32() { for k in .. {} }"),
        ("type-mismatch", "fn g(q: Field<f64, J>) {} fn h(q: Field<f64>) { g(§q); }"),
        ("type-mismatch", "fn g<T: Float>(x: T, y: f64) -> T { x * §y }"),
    ] {
        check(code, block);
    }
}

#[test]
fn a_field_as_a_bound_is_told_what_to_write() {
    let below = "fn below(q: &mut Field<f64>, n: i32) { for k in n.. { q = 1.0; } }";
    for body in
        ["for k in k_end - top.. { y = 1.0; }", "for k in ..=top + top {}", "below(y, top);"]
    {
        let source = format!("{below} fn s(y: &mut Field<f64>, top: &Field<i32, IJ>) {{ {body} }}");
        let [error] = &super::read(&source).0.diagnostics[..] else { panic!("{body}") };
        assert!(error.message.contains("bound") && error.message.ends_with("`top` is a field"));
        assert!(error.help[0].ends_with("test `k` in an `if`"));
    }
}

#[test]
fn each_faulty_statement_is_reported() {
    let (stencils, sources) =
        super::read(&format!("{HEAD} {{ for k in .. {{\nf = 1.0;\n  out = é;\n}} }}"));
    let place = |it: &foehn_middle::diagnostic::Diagnostic| {
        sources.locate(it.primary.span).unwrap().to_string()
    };
    assert_eq!(
        stencils.diagnostics.iter().map(place).collect::<Vec<_>>(),
        ["test.rs:3:1", "test.rs:4:9"]
    );
}

#[test]
fn size_is_limited_before_the_stack_is() {
    let deep = format!("{}f{}", "(".repeat(50_000), ")".repeat(50_000));
    let chain: String = (0..500).map(|n| format!("fn g{n}() {{ g{}(); }}", n + 1)).collect();
    let sweep = |value: String| format!("{HEAD} {{ for k in .. {{ out = {value}; }} }}");
    let pairs = sweep(format!("{{ let t = f; {} 1.0 }}", "let t = (t, t); ".repeat(100)));
    for block in [
        sweep(deep),
        sweep("-".repeat(50_000) + "f"),
        sweep("f + ".repeat(50_000) + "f"),
        chain,
        pairs,
    ] {
        assert_eq!(super::read(&block).0.diagnostics[0].code.name(), "limit");
    }
    assert_eq!(super::read(&sweep("f + ".repeat(1_000) + "f")).0.diagnostics, []);
}

#[test]
fn a_shared_cell_is_not_written_and_read_at_a_computed_level() {
    check(
        "race",
        "fn s(f: &mut Field<f64, K>) { for k in k_start..=k_end { §f = f.at(0) + 1.0; } }",
    );
}
