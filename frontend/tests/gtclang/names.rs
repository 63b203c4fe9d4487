//! A name means what it does in C++, or is refused.

use foehn_middle::stencil::{self, OpKind};

use crate::harness::*;

/// Two namespaces with these contents, both in use.
fn both(first: &str, second: &str) -> String {
    format!(
        "namespace p {{ {first} }} namespace q {{ {second} }} using namespace p; using namespace q;"
    )
}

fn returning(value: i32) -> String {
    format!("stencil_function f {{ Do {{ return {value}; }} }};")
}

/// The C++ functions that `a = expression` calls.
fn called(before: &str, expression: &str) -> Vec<String> {
    let (module, mut names) = (region(before, &format!("a = {expression};")).module(), Vec::new());
    stencil::walk(&module.functions[0].body, &mut |op| {
        if let OpKind::Extern { name, .. } = &op.kind {
            names.push(name.clone());
        }
    });
    names
}

#[test]
fn a_name_with_two_meanings_is_refused() {
    let (one, two) = (returning(1), returning(2));
    for (before, body) in [
        (both(&one, &two), "a = f();"),
        (both(&one, "") + &two, "a = f();"),
        (both(&one, "double f();"), "a = f();"),
        (both(&one, &two), "a = ::f();"),
        (both("const int n = 1;", "enum { n = 2 };"), "a = x[i + n];"),
        (both("using real = double;", "using real = int;"), "real r = x;"),
        (both("double g(double);", "double g(double);"), "a = g(x);"),
        (
            both("namespace in { const int n = 1; }", "namespace in { const int n = 2; }"),
            "a = x[i + in::n];",
        ),
        (
            format!("namespace p {{ {one} }} namespace q {{ {two} }} using p::f; using q::f;"),
            "a = f();",
        ),
        ("namespace { const int n = 1; } const int n = 2;".into(), "a = x[i + n];"),
        ("using namespace std; using namespace math;".into(), "a = min(x, y);"),
        ("using namespace std; using namespace math;".into(), "a = sqrt(7);"),
    ] {
        assert_eq!(region(&before, body).errors(), ["ambiguous-name"], "{before} {body}");
    }
    let levels = both("interval mid = k_start + 1;", "interval mid = k_start + 2;");
    assert_eq!(stencil(&levels, "vertical_region(mid, k_end) a = x;").errors(), ["ambiguous-name"]);
}

#[test]
fn a_name_that_only_seems_to_have_two_is_not() {
    let (one, two) = (returning(1), returning(2));
    value(&both(&one, &two), "p::f() + 10 * q::f()", |_| 21.0);
    value(&both(&one, "using p::f;"), "f()", |_| 1.0);
    value(&(both(&one, "") + &two), "::f()", |_| 2.0);
    value(&both(&one, &format!("using namespace p; {two}")), "q::f()", |_| 2.0);
    value("using namespace std; using namespace math;", "sqrt(6.25)", |_| 2.5);
    value("using namespace std; stencil_function max { Do { return 5; } };", "max()", |_| 5.0);
    value("namespace math { const int n = 1; }", "math::fabs(x[i + math::n])", |p| {
        p.at(1, 0, 0).x().abs()
    });
    value("extern const int n; const int n = 1;", "x[i + n]", |p| p.at(1, 0, 0).x());
    // The directive stands at file scope, so `p::in::f` is further away than `p::f`.
    let nested = format!(
        "namespace p {{ {one} namespace in {{ {two} }} }} using namespace p::in;
         namespace p {{ stencil_function g {{ Do {{ return f(); }} }}; }}"
    );
    value(&nested, "p::g()", |_| 1.0);
}

#[test]
fn functions_from_two_namespaces_overload_each_other() {
    assert_eq!(called(&both("int g(int);", "double g(double);"), "g(1) + g(x)"), ["p::g", "q::g"]);
    let imported = "namespace p { int g(int); } using p::g; double g(double);";
    assert_eq!(called(imported, "g(1) + g(x)"), ["p::g", "g"]);
    assert_eq!(called("using namespace std; double max(double, double);", "max(x, y)"), ["max"]);
}

#[test]
fn a_member_function_hides_those_outside() {
    for member in [
        "double sqrt(double v) { return v; }",
        "static double sqrt(double);",
        "template <class T = int> T sqrt(T v) const { return v; }",
        "__attribute__((pure)) double sqrt(double v) { return v; }",
    ] {
        let with = |call: &str| {
            file(format!(
                "stencil s {{ storage a; Do {{ vertical_region(k_start, k_end) a = {call}; }} {member} }};"
            ))
        };
        assert_eq!(with("sqrt(4.0)").errors(), ["unsupported-function"], "{member}");
        with("::sqrt(4.0) + std::sqrt(9.0)").run().gives("a", |_| 5.0);
    }
    let function =
        returning(1) + "stencil_function g { double f() { return 2; } Do { return f(); } };";
    assert_eq!(file(function).errors(), ["unsupported-function"]);
}

#[test]
fn the_users_function_hides_the_librarys_however_it_is_declared() {
    for declaration in [
        "static inline __attribute__((always_inline)) double exp(double v) { return v; }",
        "inline double exp [[gnu::pure]] (double v) { return v; }",
    ] {
        assert_eq!(called(declaration, "exp(x)"), ["exp"]);
    }
    for declaration in ["using fast::exp;", "decltype(1.0) exp(double v) { return v; }"] {
        assert_eq!(region(declaration, "a = exp(x);").errors(), ["unsupported-function"]);
    }
    value("using std::floor, std::ceil;", "floor(1.5) + 10 * ceil(1.5)", |_| 21.0);
}
