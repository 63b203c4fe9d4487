//! The tokeniser that foehn's own notations share.

use foehn_middle::source::FileId;
use foehn_middle::text::{Cursor, Notation};

const FORMULAS: Notation = Notation {
    comments: &["#", "//"],
    marks: &["<=", ".."],
    is_word: |c| c.is_alphanumeric() || c == '_',
    nesting: 8,
};

fn formulas(text: &str) -> Cursor<'_> {
    Cursor::with_notation(&FORMULAS, FileId(0), text)
}

fn spaced(cursor: &Cursor) -> String {
    cursor.ahead().map(|token| token.text).collect::<Vec<_>>().join(" ")
}

#[test]
fn tokens() {
    assert_eq!(spaced(&formulas("\u{feff}0..n<=é_1<2 # no")), "0 .. n <= é_1 < 2");
    assert_eq!(spaced(&formulas("1.5e-3-.5+2.*1e5/2e-x")), "1.5e-3 - .5 + 2. * 1e5 / 2e - x");
    assert_eq!(spaced(&Cursor::new(FileId(0), "%x.1<=#0 // no")), "% x.1 < = # 0");
}

#[test]
fn eating_splits_no_token() {
    let mut cursor = formulas("<= tiles 1.5");
    for (part, whole) in [("<", "<="), ("tile", "tiles"), ("1", "1.5")] {
        assert!(!cursor.eat(part) && cursor.eat(whole), "{whole}");
    }
}

#[test]
fn lines_end_in_any_way() {
    let mut cursor = formulas("a b # c\rd\r\n\r\ne f // g\n");
    let mut first = cursor.line();
    assert_eq!([&first, &cursor.line(), &cursor.line()].map(spaced), ["a b", "d", "e f"]);
    assert!(cursor.is_at_end());
    assert!(first.eat("a") && first.eat("b"));
    assert_eq!(first.expect("]").unwrap_err().message, "expected `]`, found the end of the line");
}
