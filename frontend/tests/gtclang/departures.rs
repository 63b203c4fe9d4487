//! Programs that gtclang gets wrong or refuses: one test for each row of the two tables in
//! `docs/from-gtclang.md`.

use foehn_middle::scalar::Constant;

use crate::harness::*;

const AT: &str = "stencil_function at { offset o; storage q; Do { return q[o]; } };";
const GAP: &str = "stencil_function gap { storage hi, lo; Do { return hi - 0.5 * lo; } };";
const PUT: &str = "stencil_function put { storage to, hi, lo; Do { to = hi - 0.5 * lo; } };";

mod wrong_numbers {
    use super::*;

    #[test]
    fn recurrence_through_a_temporary() {
        let column = |p: Point| {
            (0..=p.k).fold(Point { k: -1, ..p }.old("a"), |sum, k| sum + Point { k, ..p }.x())
        };
        region("", "t = a[k - 1]; a = t + x;").run().gives("a", column);
    }

    #[test]
    fn write_before_feedback() {
        region("", "a = 2.0 * x; a += a[i + 1];")
            .run()
            .gives("a", |p| 2.0 * p.x() + 2.0 * p.at(1, 0, 0).x());
        let regions =
            "vertical_region(k_start, k_end) a = x; vertical_region(k_start, k_end) a = a[j - 1];";
        stencil("", regions).run().gives("a", |p| p.at(0, -1, 0).x());
    }

    #[test]
    fn temporary_grows_across_an_if_and_for_an_iteration_space() {
        let body = "vertical_region(k_start, k_end) t = x;
                    if(on) vertical_region(k_start, k_end) a = t[i + 1];
                    iteration_space(j_start, j_start + 1) b = t[j - 2];";
        let outcome = stencil("globals { bool on; };", body).set("on", Constant::bool(true)).run();
        outcome
            .gives("a", |p| p.at(1, 0, 0).x())
            .gives("b", |p| pick(p.j == 0, p.at(0, -2, 0).x(), p.old("b")));
    }

    #[test]
    fn procedure_under_an_if() {
        region(PUT, "if(x > y) put(a, x, y);")
            .run()
            .gives("a", |p| pick(p.x() > p.y(), p.x() - 0.5 * p.y(), p.old("a")));
    }

    #[test]
    fn cast_of_a_value() {
        value("", "(int)x + 10 * (bool)(y + 9)", |p| p.x().trunc() + 10.0);
        value("globals { int n = 3; };", "double(n) / 2 + (double)n / 4 + n / 2", |_| 3.25);
    }

    #[test]
    fn local_without_fields_keeps_its_type() {
        region("", "double one = 1, three = 3; a = one / three;").run().gives("a", |_| 1.0 / 3.0);
    }

    #[test]
    fn int_local_across_stages() {
        let outcome = region("", "int n = 3.0 * x; t = n; a = t[i + 1] + n / 2;").run();
        outcome
            .gives("a", |p| f64::from((3.0 * p.at(1, 0, 0).x()) as i32 + (3.0 * p.x()) as i32 / 2));
    }

    #[test]
    fn two_locals_of_one_name() {
        let outcome =
            region("", "double s = x; if(x > y) { double s = y; a = s; } else a = 7; b = s;").run();
        outcome.gives("a", |p| pick(p.x() > p.y(), p.y(), 7.0)).gives("b", Point::x);
    }

    #[test]
    fn postfix_increment() {
        let outcome = region("", "int n = 4; a = n++; b = --n; n--; c = n;").run();
        outcome.gives("a", |_| 4.0).gives("b", |_| 4.0).gives("c", |_| 3.0);
    }

    #[test]
    fn compile_time_division_is_of_integers() {
        let body = "if(n / 2 == 1) vertical_region(k_start, k_end) a = 1; else vertical_region(k_start, k_end) a = 2;";
        stencil("globals { int n; };", body)
            .config(r#"{"globals": {"n": 3}}"#)
            .run()
            .gives("a", |_| 1.0);
    }

    #[test]
    fn custom_level_from_the_top() {
        let outcome =
            stencil("interval l = k_end - 3;", "vertical_region(l, k_end - 1) a = x;").run();
        outcome.gives("a", |p| pick((TOP - 3..TOP).contains(&p.k), p.x(), p.old("a")));
    }

    #[test]
    fn bound_with_several_terms() {
        stencil("", "vertical_region(k_start + 1 + 2, k_end) a = x;")
            .run()
            .gives("a", |p| pick(p.k >= 3, p.x(), p.old("a")));
    }

    #[test]
    fn offset_passed_on_with_a_distance() {
        let far = "stencil_function far { offset o; storage q; Do { return at(o + 1, q); } };";
        value(&format!("{AT}{far}"), "far(j + 1, x) + 16 * far(i - 2, x)", |p| {
            p.at(0, 2, 0).x() + 16.0 * p.at(-1, 0, 0).x()
        });
    }

    #[test]
    fn negated_offset_plus_a_distance() {
        let back = "stencil_function back { offset o; storage q; Do { return q[-o + 2] + 16 * q[-(o + 2)]; } };";
        value(back, "back(i + 1, x)", |p| p.at(1, 0, 0).x() + 16.0 * p.at(-3, 0, 0).x());
    }

    #[test]
    fn one_field_passed_twice() {
        let expected = |p: Point| p.at(1, 0, 0).x() - 0.5 * p.at(0, -1, 0).x();
        value(GAP, "gap(x[i + 1], x[j - 1])", expected);
        region(PUT, "put(a, x[i + 1], x[j - 1]);").run().gives("a", expected);
    }

    #[test]
    fn two_calls_as_arguments() {
        value(&format!("{AT}{GAP}"), "gap(at(i + 1, x), at(k - 1, y))", |p| {
            p.at(1, 0, 0).x() - 0.5 * p.at(0, 0, -1).y()
        });
    }
}

mod refused_by_gtclang {
    use super::*;

    #[test]
    fn files() {
        region("#include \"ops.hpp\"", "a = at(i + 1, x);")
            .with("ops.hpp", AT)
            .run()
            .gives("a", |p| p.at(1, 0, 0).x());
        let old = "#include \"gridtools/clang_dsl.hpp\"\nusing namespace gridtools::clang;";
        let body =
            "for(auto k : {k_end, gridtools::clang::k_start}) a = gridtools::clang::math::fabs(x);";
        stencil(old, body).run().gives("a", |p| p.x().abs());
        let macros = "#define ALL(s) vertical_region(k_start, k_end) s\n#define EAST(f) f[i + 1]";
        stencil(macros, "ALL(a = EAST(x) + y[j - 1];)")
            .run()
            .gives("a", |p| p.at(1, 0, 0).x() + p.at(0, -1, 0).y());
        let slices = "stencil s { storage_ik x; storage_jk y; storage a;
                      Do { vertical_region(k_start, k_end) a = x[i + 1] - y[j, k - 1]; } };";
        file(slices).run().gives("a", |p| {
            Point { j: 0, ..p.at(1, 0, 0) }.x() - Point { i: 0, ..p.at(0, 0, -1) }.y()
        });
    }

    #[test]
    fn globals() {
        let before = "globals { double g = -1.0; int n = 2 * 3; };
                      stencil_function inner { storage q; Do { return g * q + n; } };
                      stencil_function outer { storage q; Do { return inner(q); } };";
        value(before, "outer(x)", |p| 6.0 - p.x());
    }

    #[test]
    fn false_races() {
        region("", "double s = a; a = s * x;").run().gives("a", |p| p.old("a") * p.x());
        region("", "double s = a[k - 1]; a = s;")
            .run()
            .gives("a", |p| Point { k: -1, ..p }.old("a"));
        let outcome = region("", "if(x > y) { double s = x; x = y; y = s; }").run();
        outcome.gives("x", |p| p.x().min(p.y())).gives("y", |p| p.x().max(p.y()));
    }

    #[test]
    fn conditions() {
        let holds = |condition: &str, expected: fn(Point) -> bool| {
            let body = format!("if({condition}) t = 1; else t = 2; a = t;");
            region("globals { bool flag; };", &body)
                .run()
                .gives("a", |p| pick(expected(p), 1.0, 2.0));
        };
        holds("!flag", |_| true);
        holds("(x > y)", |p| p.x() > p.y());
        holds("x", |p| p.x() != 0.0);
        holds("x > 0 ? y > 0 : y < 0", |p| pick(p.x() > 0.0, p.y() > 0.0, p.y() < 0.0));
        value("", "y > 0 ? x : 0.0", |p| pick(p.y() > 0.0, p.x(), 0.0));
    }

    #[test]
    fn math() {
        value("", "math::min(x, 1.0) + math::pow(y, 2)", |p| p.x().min(1.0) + p.y() * p.y());
        value("", "math::max(x > 0 ? x : y, 0)", |p| {
            pick(p.x() > 0.0, p.x(), pick(p.y() > 0.0, p.y(), 0.0))
        });
        let outcome =
            region(GAP, "double w[2] = {x, y}; a = math::fabs(w[1]); b = math::fabs(gap(x, y));")
                .run();
        outcome.gives("a", |p| p.y().abs()).gives("b", |p| (p.x() - 0.5 * p.y()).abs());
    }

    #[test]
    fn locals() {
        let outcome =
            region("", "double p = x, q = p + 1; { a = static_cast<int>(q) + 0.5; }").run();
        outcome.gives("a", |p| (p.x() + 1.0).trunc() + 0.5);
        stencil("", "double h = 0.25; vertical_region(k_start, k_end) a = h * x;")
            .run()
            .gives("a", |p| 0.25 * p.x());
        let body = "double w[2] = {x[i + 1], y}, v[2] = {1, 2}, later; later = x;
                    t = w[0] + later; a = t[j + 1] + w[1] + v[1] + later;";
        region("", body)
            .run()
            .gives("a", |p| p.at(1, 1, 0).x() + p.at(0, 1, 0).x() + p.y() + 2.0 + p.x());
    }

    #[test]
    fn var_inside_do() {
        let body = "var u = y[k + 1]; vertical_region(k_start, k_end) { var v = x[i + 1, j - 1]; a = v[j + 1] + u[i - 1]; }";
        stencil("", body).run().gives("a", |p| p.at(1, 0, 0).x() + p.at(-1, 0, 1).y());
    }

    #[test]
    fn constants() {
        value("", "x[i + -1] + y[j + (1 + 1)]", |p| p.at(-1, 0, 0).x() + p.at(0, 2, 0).y());
        let levels = "interval low = k_start + 1; interval high(low + 2);";
        stencil(levels, "vertical_region(low, high) a = x;")
            .run()
            .gives("a", |p| pick((1..=3).contains(&p.k), p.x(), p.old("a")));
    }

    #[test]
    fn calls() {
        let lone = "stencil_function bump { storage q; Do { q += 1; } };
                    stencil_function two { Do { return 2; } };
                    stencil twice { storage q; Do { vertical_region(k_start, k_end) { bump(q); q *= two(); } } };";
        stencil(lone, "twice(a);").run().gives("a", |p| 2.0 * (p.old("a") + 1.0));
        let both = "stencil_function both { offset o; direction d; storage q; Do { return at(-o, q) + 16 * at(d + 1, q); } };";
        value(&format!("{AT}{both}"), "both(i + 2, k, x)", |p| {
            p.at(-2, 0, 0).x() + 16.0 * p.at(0, 0, 1).x()
        });
        let gap = |p: Point| p.x() - 0.5 * p.y();
        region(&format!("{GAP}{PUT}"), "put(a, gap(x, y), y);")
            .run()
            .gives("a", |p| gap(p) - 0.5 * p.y());
        value(&format!("{AT}{GAP}"), "at(j + 1, gap(x, y))", |p| gap(p.at(0, 1, 0)));
    }

    #[test]
    fn in_do() {
        let body = "if(on) { iteration_space(i_start + 1, i_end - 1) { a = x; }; }";
        let outcome = stencil("globals { bool on = true; };", body).run();
        outcome.gives("a", |p| pick(p.i == 1 || p.i == 2, p.x(), p.old("a")));
    }
}
