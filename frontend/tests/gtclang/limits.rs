//! Large programs are translated, on a test thread's small stack, and those past a limit refused.

use crate::harness::*;

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn long_chains_are_not_nesting() {
    value("", &format!("0{}", " + x[i + 0] * (y)".repeat(5000)), |p| 0.0 + 5000.0 * p.x() * p.y());
    value("", &format!("({} x)", "1, ".repeat(5000)), Point::x);
    region("", &format!("a = 0; {}", "a += x;".repeat(2000))).module();
}

#[test]
fn deep_nesting_within_the_limit_works() {
    let bin = |p: Point| (p.x() * 32.0 + 130.0).floor().min(200.0);
    let arms = each(200, |n| format!("if(x * 32 + 130 < {}) {{ a = {n}; }} else ", n + 1));
    region("", &format!("{arms} a = 200;")).run().gives("a", bin);
    value("", &(each(200, |n| format!("x * 32 + 130 < {} ? {n} : ", n + 1)) + "200"), bin);
    value("#define ID(n) n", &nest("ID((", "x", "))", 200), Point::x);
    let chain = each(200, |n| {
        format!("stencil_function f{} {{ storage q; Do {{ return f{n}(q); }} }};", n + 1)
    });
    region(
        &format!("stencil_function f0 {{ storage q; Do {{ return q; }} }};{chain}"),
        "a = f200(x);",
    )
    .module();
}

#[test]
fn the_deepest_nesting_that_is_accepted_gives_valid_ir() {
    for (statement, open, close) in
        [("NEST", "if(x > 0) ", ""), ("a = NEST", "x > 0 ? n++ : ", ""), ("a = NEST", "f(", ")")]
    {
        let accepted = (235..260).filter(|&depth| {
            let body =
                format!("int n; {};", statement.replace("NEST", &nest(open, "x", close, depth)));
            region("stencil_function f { storage q; Do { return q; } };", &body).errors().is_empty()
        });
        assert!((5..20).contains(&accepted.count()));
    }
}

#[test]
fn past_a_limit_is_refused() {
    const MANY: usize = 20_000;
    let doubling = each(60, |n| format!("#define M{} M{n} M{n}\n", n + 1));
    let calls =
        each(300, |n| format!("stencil_function f{} {{ Do {{ return f{n}(); }} }};", n + 1));
    let programs = [
        region("", &format!("a = {};", nest("(", "x", ")", MANY))),
        region("", &format!("a = {};", nest("- ", "x", "", MANY))),
        region("", &format!("a = {};", nest("x ? 1 : ", "x", "", MANY))),
        region("", &nest("{", "", "}", MANY)),
        region("", &nest("if(x) a = 1; else ", ";", "", MANY)),
        region("", &format!("double {}p;", "*".repeat(MANY))),
        region("#define ID(n) n", &format!("a = {};", nest("ID(", "x", ")", 300))),
        region(&format!("#define M0\n{doubling}"), "M60"),
        region("#define CAT(p) p##p\n#define D(p) CAT(p)", &nest("D(", "x", ")", 60)),
        region(&format!("stencil_function f0 {{ Do {{ return 1; }} }};{calls}"), ""),
        region("", "double w[257];"),
        region("", &format!("double w[256]; int n = x; {}", "w[n] = w[n + 1];".repeat(1000))),
        region("", "a = x[i + 2000000000];"),
        file(nest("namespace n {", "", "}", MANY)),
        file("#include \"main.cpp\""),
        file("#include \"h0\"").doubling_headers(40),
        file(vec![b' '; (16 << 20) + 1]),
    ];
    for (index, program) in programs.iter().enumerate() {
        let errors = program.errors();
        assert!(
            !errors.is_empty() && errors.iter().all(|&code| code == "limit"),
            "{index}: {errors:?}"
        );
    }
    assert_eq!(file(format!("#if {}\n#endif", nest("(", "1", ")", MANY))).errors(), ["directive"]);
    assert_eq!(named("main.sir", nest("[", "", "]", MANY)).errors(), ["invalid-sir"]);
}

impl Program {
    /// Each includes the next twice.
    fn doubling_headers(self, count: usize) -> Program {
        let header =
            |n: usize| format!("#include \"h{}\"\n", n + 1).repeat(2 * usize::from(n < count));
        (0..=count).fold(self, |program, n| program.with(&format!("h{n}"), header(n)))
    }
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    assert_eq!(region("", &"a = z;".repeat(5000)).errors().len(), 101);
    assert_eq!(region("", &"a = = x y;".repeat(5000)).errors().len(), 101);
}
