//! Each warning states a fact, and the programs that nearly deserve it draw none.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::pipeline;

fn warnings(code: Code, body: &str) -> Vec<Diagnostic> {
    let head = "fn s(x: &Field<f64>, y: &mut Field<f64>, n: i32)";
    let fields = "let mut t: Field<f64>; let mut plane: Field<f64, IJ>;";
    let last = "fn last(q: Field<f64>) -> f64 { q.at(k_end) }";
    let (stencils, _) = super::read(&format!("{last} {head} {{ {fields} {body} }}"));
    assert_eq!(stencils.diagnostics, [], "{body}");
    let all = pipeline::check(&stencils.module).unwrap().warnings;
    all.into_iter().filter(|warning| warning.code == code).collect()
}

#[test]
fn a_level_that_is_sure_to_be_clamped() {
    for (read, level, remedy) in [
        ("x[k + 1].at(k_end)", "k_end + 1, which is clamped to k_end", "save `x[k + 1]`"),
        ("x.at(k_end + 2)", "k_end + 2, which is clamped to k_end", "save `x[k + 2]`"),
        ("last(x[k + 1])", "k_end + 1, which is clamped to k_end", "save `x[k + 1]`"),
        ("x.at(-1)", "k_start - 1, which is clamped to k_start", "save `x[k - 1]`"),
        ("x.at(k + 1)", "k_end + 1, which is clamped to k_end", "write `x[k + 1]`"),
        ("{ let l = k - 1; x.at(l) }", "k_start - 1, which is clamped", "write `x[k - 1]`"),
    ] {
        let found = warnings(Code::ClampedLevel, &format!("for k in .. {{ y = {read}; }}"));
        let [warning] = &found[..] else { panic!("{read}: {found:?}") };
        assert!(warning.message.contains(level), "{read}: {}", warning.message);
        assert!(warning.help[0].contains(remedy), "{read}: {}", warning.help[0]);
    }
}

#[test]
fn levels_that_may_lie_inside_or_may_not_be_read() {
    for body in [
        "for k in .. { y = x.at(k_end) + x.at(k_end - k) + x.at(100) + x.at(n + 1); }",
        "for k in .. { y = x.at((k + 1).min(k_end)); }",
        "for k in ..k_end { y = x.at(k + 1); }",
        "for k in n.. { y = x.at(k - 1); }",
        "for k in .. { if k > 0 { y = x.at(k - 1); } }",
        "for k in .. { let mut l = k_end + 1; l -= n; y = x.at(l); }",
    ] {
        assert_eq!(warnings(Code::ClampedLevel, body), [], "{body}");
    }
}

#[test]
fn an_unwritten_temporary_is_reported_where_it_is_zero() {
    for (body, place) in [
        ("for k in .. { y = t; }", "on levels k_start to k_end"),
        ("for k in .. { t = t[k - 1] + x; y = t; }", "on level k_start - 1"),
        ("for k in 2.. { t = x; } for k in .. { y = t; }", "on levels k_start to k_start + 1"),
        ("for k in .. { plane += x; y = plane; }", "on level k_start"),
        ("for k in (..).rev() { plane += x; y = plane; }", "on level k_end"),
        ("for k in .. { t = x; y = t[k + 1]; }", "on levels k_start + 1 to k_end + 1"),
        (
            "for (j, k) in (1.., ..) { t = x; } for k in .. { y = t; }",
            "on levels k_start to k_end, at the first point along j",
        ),
        (
            "for (i, k) in (..i_end, ..) { t = x; } for k in .. { y = t; }",
            "on levels k_start to k_end, at the last point along i",
        ),
    ] {
        let found = warnings(Code::UnwrittenTemporary, body);
        let labels: Vec<_> = found.iter().map(|it| it.primary.text.as_str()).collect();
        assert_eq!(labels, [format!("reads zero {place}")], "{body}");
    }
}

#[test]
fn temporaries_that_may_have_been_written() {
    for body in [
        "for k in .. { t = x; y = t[i - 1] + t[j + 1]; }",
        "for k in .. { t = x; if k > 0 { y = t[k - 1]; } }",
        "for k in 0..=0 { t = x; } for k in 1.. { t = t[k - 1] + x; y = t; }",
        "for k in 0..=0 { plane = 0.0; } for k in .. { plane += x; y = plane; }",
        "for k in n.. { t = x; } for k in .. { y = t; }",
        "if n > 0 { for k in .. { t = x; } } for k in .. { y = t; }",
        "for (i, k) in (..1, ..) { t = x; } for (i, k) in (1.., ..) { t = -x; } for k in .. { y = t; }",
    ] {
        assert_eq!(warnings(Code::UnwrittenTemporary, body), [], "{body}");
    }
}
