//! Corners of the language that the conformance cases leave out.

use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::stencil::{self, OpKind, Type};

use crate::harness::*;

#[test]
fn what_looks_like_a_cast_a_template_or_a_declaration_is_arithmetic() {
    value("", "(x) - y * 2", |p| p.x() - p.y() * 2.0);
    value("", "(x) + (y) * (x)", |p| p.x() + p.y() * p.x());
    value("", "x < y || b > (c)", |p| f64::from(p.x() < p.y() || p.old("b") > p.old("c")));
    region("", "x * y; int n = 6, m = 3; a = (n) & m;").run().gives("a", |_| 2.0);
    value(
        "typedef double real; using whole = long;",
        "(real) -1 / 2 + whole(2.5) + (std::size_t)1.5",
        |_| 2.5,
    );
    region("using T = int;", "double T = 4; a = (T) - 1.5;").run().gives("a", |_| 2.5);
}

#[test]
fn operators_bind_as_in_cpp() {
    value("", "1 + 2 * 3 << 1 | 1 ^ 3 & 6", |_| f64::from(((1 + 2 * 3) << 1) | (1 ^ (3 & 6))));
    value("", "7 - 2 - 1 + 8 / 4 / 2 + 7 % 4 * 2", |_| 11.0);
    value("", "3 > 2 > 1 == 0", |_| 1.0);
    value("", "1 || 0 && 0", |_| 1.0);
    value("", "0 ? 1 : 0 ? 2 : 3", |_| 3.0);
    value("", "(x, 2, y)", Point::y);
    value("", "-1 - -2 + compl 1 + (5 bitand 4) + not 0 + -true", |_| 3.0);
    region("", "a = 1, b = 2;").run().gives("a", |_| 1.0).gives("b", |_| 2.0);
    region("", "a = 0; if(x > 0) if(y > 0) a = 1; else a = 2;")
        .run()
        .gives("a", |p| pick(p.x() > 0.0, pick(p.y() > 0.0, 1.0, 2.0), 0.0));
}

#[test]
fn literals() {
    value("", "0.1f", |_| 0.100000001);
    value("", "0x1.8p1 + 'a' + '\\n' + 1'0e-1L + 0XFu + 09.5", |_| {
        3.0 + 97.0 + 10.0 + 1.0 + 15.0 + 9.5
    });
    value("#include <cfloat>", "DBL_MAX", |_| f64::MAX);
    value("#include <cfloat>", "DBL_MIN", |_| f64::MIN_POSITIVE);
    value("#include <cfloat>", "DBL_EPSILON", |_| f64::EPSILON);
    value("#include <math.h>", "M_PI + M_E * M_LN2 - M_SQRT1_2", |_| {
        use std::f64::consts::*;
        PI + E * LN_2 - FRAC_1_SQRT_2
    });
}

#[test]
fn an_operand_that_is_passed_over_has_no_effect() {
    let outcome = region(
        "",
        "int n = 0, m = 0; a = x > 0 && ++n > 0; b = x > 0 ? m++ : (m -= 2); c = 10 * n + m;",
    )
    .run();
    outcome
        .gives("c", |p| pick(p.x() > 0.0, 11.0, -2.0))
        .gives("b", |p| pick(p.x() > 0.0, 0.0, -2.0));
    let mark = "stencil_function mark { storage q; Do { q = 9; return 1; } };
                stencil_function maybe { storage p, q; Do { return p > 0 || q > 0; } };";
    let expected = |p: Point| pick(p.x() > 0.0, p.old("b"), 9.0);
    region(mark, "a = x > 0 || mark(b) > 0;").run().gives("b", expected);
    region(mark, "a = maybe(x, mark(b));").run().gives("b", expected);
}

#[test]
fn an_index_out_of_range_reads_zero_and_writes_nothing() {
    let outcome =
        region("", "double w[] = {5, 6}; int n = x; a = w[n]; w[n] += 1; b = w[0] + 10 * w[1];")
            .run();
    let element = |p: Point| usize::try_from(p.x() as i32).unwrap_or(2).min(2);
    outcome
        .gives("a", |p| [5.0, 6.0, 0.0][element(p)])
        .gives("b", |p| [66.0, 75.0, 65.0][element(p)]);
}

#[test]
fn min_and_max_of_the_standard_library_treat_nan_their_own_way() {
    value("#include <cmath>", "std::min(x, NAN) + std::max(y, NAN)", |p| p.x() + p.y());
    value("#include <cmath>", "math::min(NAN, x) + math::max(NAN, y)", |p| p.x() + p.y());
    value(
        "#include <cmath>",
        "std::isnan(NAN) + 2 * isinf(-INFINITY) + 4 * std::isfinite(x) + 8 * std::signbit(-0.0)",
        |_| 15.0,
    );
    value("", "std::abs(-7) / 2 + std::sqrt(9) / 2 + std::lround(2.5) / 2", |_| 5.5);
    value("", "sqrtf(2.0)", |_| f64::from(2f32.sqrt()));
}

#[test]
fn constants_from_file_scope_serve_as_offsets() {
    let before = "enum { zero, one, three = one + 2 }; enum class side : int { west = -1 };
                  namespace grid { constexpr int two = 2, half = two / 2; namespace fine { const auto step = -half; } }
                  struct shape { static constexpr int rim = 2; int width; }; namespace g = grid; using grid::two;";
    value(before, "x[i + three, j + g::fine::step, k - 2 * one + two - shape::rim]", |p| {
        p.at(3, -1, -2).x()
    });
    value(before, "x[i + static_cast<int>(side::west)] + y[2 * one + j]", |p| {
        p.at(-1, 0, 0).x() + p.at(0, 2, 0).y()
    });
    region(before, "const int n = 1; double w[two] = {3, 4}; a = x[i - n] + w[one];")
        .run()
        .gives("a", |p| p.at(-1, 0, 0).x() + 4.0);
}

#[test]
fn names_are_found_through_namespaces() {
    let before = "namespace one { stencil_function f { Do { return 1; } }; }
                  namespace two { inline namespace v1 { stencil_function f { Do { return 2; } }; }
                                  stencil_function g { Do { return f() + 10 * one::f(); } }; }
                  namespace { stencil_function f { Do { return 3; } }; } using namespace gtclang::dsl::math;";
    value(before, "two::g() + 100 * ::f() + max(1, 2) / 4", |_| 312.0);
    let far = "namespace one { stencil_function f { Do { return 1; } }; }
               namespace two { stencil_function f { Do { return 2; } };
                   namespace in { using namespace one; stencil_function g { Do { return f(); } }; } }";
    value(far, "two::in::g()", |_| 2.0);
    let module = file("namespace p::q { struct s final : stencil { Do {} }; }").module();
    assert_eq!(module.functions[0].name, "p::q::s");
}

#[test]
fn words_of_the_dsl_are_free_as_names() {
    let source = "stencil s { storage offset, direction, interval, stencil, x; int helper(int n) const { while(n) --n; return n; }
                  Do { vertical_region(k_start, k_end) { offset = x; direction = offset * 2; { double k = 3; stencil = k; } } } };";
    file(source).run().gives("direction", |p| 2.0 * p.x()).gives("stencil", |_| 3.0);
}

#[test]
fn an_overload_is_chosen_through_any_depth_of_calls() {
    let before = "stencil_function leaf { storage q;
                    Do(k_from = k_start, k_to = k_start) { return q + 1; }
                    Do(interval k_from = k_start + 1, interval k_to = k_end) { return q + 2; } };
                  stencil_function same { storage q; Do { return q; } };
                  stencil_function twig { storage q; Do { return same(leaf(q)); } };";
    let body = "vertical_region(k_start, k_start) a = twig(x); vertical_region(k_end, k_start + 1) a = twig(x);";
    stencil(before, body).run().gives("a", |p| p.x() + pick(p.k == 0, 1.0, 2.0));
}

#[test]
fn a_reversed_horizontal_pair_is_put_in_order() {
    let outcome =
        stencil("", "iteration_space(i_end - 1, i_start + 1, k_end, k_end - 1) a = a[k + 1];")
            .run();
    let is_inside = |p: Point| (1..3).contains(&p.i) && p.k >= TOP - 1;
    outcome.gives("a", |p| pick(is_inside(p), Point { k: TOP + 1, ..p }, p).old("a"));
}

#[test]
fn growth_stops_only_at_an_assignment_or_a_run_time_if() {
    for (around, grows) in [
        ("if(fixed == 2) { READ }", true),
        ("double h = free; const int n = 2 * fixed; if(n < 3) {} else if(true) READ", true),
        ("if(free == 1) READ", false),
        ("int n = free; if(n == 1) READ", false),
        ("double h; h = 1; READ", false),
    ] {
        let around = around.replace("READ", "vertical_region(k_start, k_end) b = a[i + 1];");
        let body = format!("vertical_region(k_start, k_end) a = x; {around}");
        let program = stencil("globals { int fixed; int free = 1; };", &body)
            .config(r#"{"globals": {"fixed": 2}}"#);
        let read = |p: Point| pick(grows || p.is_computed(), p.x(), p.old("a"));
        program.run().gives("b", |p| read(p.at(1, 0, 0)));
    }
}

#[test]
fn a_local_assigned_under_a_run_time_if_is_no_longer_known() {
    let body = "int n = 1; if(on) { n = 2; } else { if(n == 1) vertical_region(k_start, k_end) b = 5; }
                if(n == 2) vertical_region(k_start, k_end) a = 2; else vertical_region(k_start, k_end) a = 1; runs++;";
    let run = |on| {
        stencil("globals { bool on; int runs = 4; };", body).set("on", Constant::bool(on)).run()
    };
    run(true).gives("a", |_| 2.0).gives("b", |p| p.old("b"));
    let outcome = run(false).gives("a", |_| 1.0).gives("b", |_| 5.0);
    assert_eq!(outcome.scalars["runs"], Constant::int(Scalar::I32, 5));
}

#[test]
fn single_precision_never_widens() {
    let mut program = region(
        "globals { double g = 0.1; };",
        "double s = x * 0.1 + g; a = s / 3 + math::sqrt(2.0) + (double)1 / 7;",
    );
    program.options.precision = Scalar::F32;
    program
        .run()
        .gives("a", |p| f64::from((p.x() as f32 * 0.1 + 0.1) / 3.0 + 2f32.sqrt() + 1.0 / 7.0));
    let is_wide = |ty| matches!(ty, Type::Scalar(Scalar::F64) | Type::Field(Scalar::F64, ..));
    assert!(!program.module().functions[0].values.iter().any(|value| is_wide(value.ty)));
}

#[test]
fn a_cpp_function_has_the_result_type_of_its_declaration() {
    let before = "namespace my { inline int sign(double v) { return v > 0; } }
                  GT_FUNCTION static double twice(const double& v, int n = 2);
                  template <typename T> T same(T v) { return v; }
                  int half(int); float half(float v);
                  [[nodiscard]] auto wet(double v) noexcept -> bool;";
    let module = region(
        before,
        "a = my::sign(x) + twice(1) + same(1) + same(x) + half(1) + half(x) + wet(x);",
    )
    .module();
    let (entry, mut calls) = (&module.functions[0], Vec::new());
    stencil::walk(&entry.body, &mut |op| {
        if let OpKind::Extern { name, .. } = &op.kind {
            calls.push(format!("{name}:{}", entry.element(op.result.unwrap())));
        }
    });
    assert_eq!(
        calls.join(" "),
        "my::sign:i32 twice:f64 same:i32 same:f64 half:i32 half:f64 wet:i1"
    );
}

#[test]
fn surrounding_cpp_of_any_kind_is_passed_over() {
    let before = r#"template <class T = int, int N = (1 > 2)> struct box : base<T> { box() : v{1}, w(2) {} T v; };
        extern "C" { int puts(const char*); } UNKNOWN_MACRO(a, b)
        namespace my { struct interval { int lo; }; interval range; class stencil; }
        template <class T> struct globals {}; my::stencil kept{}; void f() { Table globals{1}; my::stencil s{2}; }
        auto square = [](int n) { return n * n; }; int table[] = {1, 2}; static_assert(sizeof(int) == 4, "}");
        bool operator==(const my::interval& p, const my::interval& q) { return p.lo == q.lo; }
        const int size = sizeof(table) / sizeof(*table); double (*pointer)(double) = nullptr; @ `"#;
    value(before, "x", Point::x);
}

#[test]
fn a_template_argument_converts_the_arguments() {
    value(
        "",
        "math::sqrt<double>(9) / 2 + math::max<int>(2.5, 1) + std::min<double>(1, 3) / 2",
        |_| 4.0,
    );
    value("", "std::labs(-7.9) / 2 + std::llround(2.5)", |_| 6.0);
}

#[test]
fn a_static_local_is_a_constant() {
    region("", "static constexpr double h = 0.5, w[] = {1, 2 * h + 1}; a = h * w[1];")
        .run()
        .gives("a", |_| 1.0);
    assert_eq!(region("", "static const double first = x; a = first;").errors(), ["not-constant"]);
    assert_eq!(region("", "static double sum = 0; a = sum;").errors(), ["invalid-type"]);
}

#[test]
fn rarer_spellings_of_members_and_levels() {
    let source = "auto lid = k_end - 1; interval low = k_start + 1, high = lid - 1;
        struct twice : stencil_function { storage q; auto Do() const noexcept -> double { return 2 * this->q[i + 1]; } };
        struct s : stencil { s() = default; storage x, a; void Do() { for(auto k : {low, high}) this->a = twice(x); } };";
    file(source)
        .run()
        .gives("a", |p| pick((1..=TOP - 2).contains(&p.k), 2.0 * p.at(1, 0, 0).x(), p.old("a")));
}

#[test]
fn an_assertion_is_kept_for_checked_runs_and_changes_no_result() {
    let program =
        region("", r#"assert(x[i + 99] < 0 && "too large"); a = x; if (x > 0) assert(false);"#);
    program.run().gives("a", Point::x);
    let mut count = 0;
    stencil::walk(&program.module().entries().last().unwrap().body, &mut |op| {
        count += usize::from(matches!(op.kind, OpKind::Assert(_)));
    });
    assert_eq!(count, 2);
    assert_eq!(region("", "assert(a = 1);").errors(), ["invalid-assignment"]);
    assert_eq!(region("", "assert(a, b);").errors(), ["argument-count"]);
    region("#define assert(x) a = 3", "assert(0);").run().gives("a", |_| 3.0);
}
