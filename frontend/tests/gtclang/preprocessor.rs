use crate::harness::*;

#[track_caller]
fn expands(definitions: &str, expression: &str, expected: i32) {
    value(definitions, expression, |_| expected.into());
}

#[test]
fn macros_are_rescanned_but_do_not_recurse() {
    expands(
        "#define F(n) (n + 1)\n#define G F\n#define TWICE(f, n) f(f(n))",
        "G(1) + 10 * TWICE(G, 1)",
        32,
    );
    expands("#define ID(n) n\n#define OPEN ID(\n", "OPEN 4)", 4);
    value("", "x\n#define x (1 + x)\n#define y x * y\n + y", |p| p.x() + (1.0 + p.x()) * p.y());
    value("", "\n#define x(n) 7\n x + x(1)", |p| p.x() + 7.0);
    expands("#define NONE() 3\n#define EMPTY\n#define SPACED (2)", "NONE() EMPTY * SPACED", 6);
}

#[test]
fn pasting_takes_its_operands_unexpanded() {
    let definitions = "#define CAT(p, q) p##q\n#define JOIN(p, q) CAT(p, q)\n#define N 1\n#define N2 50\n#define CAT3(p, q, r) p ## q ## r";
    expands(definitions, "CAT(N, 2) + JOIN(N, 2)", 62);
    expands(definitions, "CAT(, 3) + CAT(4, ) + CAT3(1, , 0) + CAT3(, , 100) CAT3(,,)", 117);
    expands(definitions, "1 CAT(<, <) 3 + CAT(1 + 1, 0 - 11)", 8);
}

#[test]
fn variadic_macros() {
    let count =
        "#define FOURTH(a, b, c, n, ...) n\n#define COUNT(...) FOURTH(__VA_ARGS__, 3, 2, 1)\n";
    expands(count, "COUNT(p) + 10 * COUNT(p, (q, r), s)", 31);
    expands(
        &format!("{count}#define MORE(first, rest...) COUNT(first, ##rest)"),
        "MORE(p) + 10 * MORE(p, q)",
        21,
    );
    value("#define AT(f, ...) f[__VA_ARGS__]", "AT(x, i + 1, k - 1)", |p| p.at(1, 0, -1).x());
}

#[test]
fn conditions_are_evaluated_in_64_bits() {
    for (condition, holds) in [
        ("UNKNOWN", false),
        ("defined ONE && !defined(TWO) and true", true),
        ("1 << 40 > 1 << 39 && 0x7fffffffffffffff > 0", true),
        ("-1 < 0u", false),
        ("-7 / 2 == -3 && -7 % 2 == -1 && ~0 == -1 && -8 >> 1 == -4", true),
        ("0 && 1 / 0 || (ONE ? 2 : 1 / 0) == 2", true),
        ("1 ? 0 : 1 ? 1 : 1", false),
        ("2 + 3 * 4 == 14 && (1 | 2 ^ 3 & 1) == 3 && 10 - 3 - 2 == 5 && 'A' == 65", true),
        ("__cplusplus >= 201402L && __LINE__ == 2", true),
        ("__has_include(\"main.cpp\") && !__has_include(<absent.h>)", true),
    ] {
        let before =
            format!("#define ONE 1\n#if {condition}\n#define R 1\n#else\n#define R 0\n#endif");
        expands(&before, "R", holds.into());
    }
}

#[test]
fn a_dead_branch_may_hold_anything() {
    let before = "#if 0\ndon't\n#bogus\n#if 1 / 0\n#else\n#error no\n#endif\n#elif 1\n#define R 2\n#elif 1 / 0\n#else\n#define R 3\n#endif";
    expands(before, "R", 2);
}

#[test]
fn a_definition_can_be_saved_and_restored() {
    expands(
        "#define N 1\n#pragma push_macro(\"N\")\n#undef N\n#define N 2\n#pragma pop_macro(\"N\")",
        "N",
        1,
    );
}

#[test]
fn includes_are_found_beside_the_includer_and_then_by_option() {
    let before = "#define NAME(n) #n\n#include NAME(lib/first.hpp)\n#include <far.hpp>\n#include \"lib/../lib/first.hpp\"\n#include <vector>";
    let mut program = region(before, "a = f() + NEAR + FAR + GIVEN + FLAG + SQ(3);")
        .with(
            "lib/first.hpp",
            "#pragma once\n#include \"near.hpp\"\nstencil_function f { Do { return 1; } };",
        )
        .with("lib/near.hpp", "#define NEAR 10")
        .with("near.hpp", "#error the wrong folder")
        .with("extra/near.hpp", "#error the wrong folder")
        .with("extra/far.hpp", "#define FAR 100");
    program.options.include_dirs = vec![program.path("extra")];
    program.options.defines = ["GIVEN=2 * 500", "FLAG", "SQ(n)=n * n"].map(String::from).into();
    program.run().gives("a", |_| 1121.0);
    let read = ["main.cpp", "lib/first.hpp", "lib/near.hpp", "extra/far.hpp"]
        .map(|name| program.path(name));
    assert_eq!(translate(&program.main, &program.options).0.files, read);
}

#[test]
fn a_macro_may_yield_whole_blocks_and_pragmas() {
    let before = "#define SCALE(name, by) _Pragma(\"gtclang no_codegen\") \\\n stencil name { storage q; Do { vertical_region(k_start, k_end) q *= by; } };\nSCALE(twice, 2) SCALE(thrice, 3)";
    let program = stencil(before, "twice(a); thrice(a);");
    program.run().gives("a", |p| 6.0 * p.old("a"));
    assert_eq!(program.module().entries().count(), 1);
}

#[test]
fn the_commas_of_an_index_do_not_part_the_arguments_of_a_macro() {
    let macros = "#define SUB(p, q) ((p) - (q))\n#define NEG(p) SUB(0, p)";
    value(macros, "SUB(x[i + 1, j - 1], y[j + 1, k]) + NEG(x[i, j, k + 1])", |p| {
        p.at(1, -1, 0).x() - p.at(0, 1, 0).y() - p.at(0, 0, 1).x()
    });
}

#[test]
fn system_headers_stay_unread_even_in_a_named_folder() {
    let mut program = region("#include <math.h>\n#include <boost/config.hpp>", "a = M_PI;")
        .with("libc/stdio.h", "")
        .with("libc/math.h", "#error unknown compiler")
        .with("opt/boost/config.hpp", "#error unknown compiler");
    program.options.include_dirs = vec![program.path("libc"), program.path("opt")];
    program.run().gives("a", |_| std::f64::consts::PI);
}
