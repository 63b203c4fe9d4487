//! The first fault that a checked kernel has found.

use ndarray::ArrayViewMut1;

use super::RawField;

/// The first number picks a text, from 1. In that, the characters 1 to 7 stand for the others.
#[derive(Default)]
pub(super) struct Report([f64; 8]);

impl Report {
    /// A checked kernel takes it after its fields.
    pub fn field(&mut self) -> RawField {
        RawField::write(&mut ArrayViewMut1::from(&mut self.0[..]), [false; 3])
    }

    pub fn fault(&self, texts: &[&str]) -> Option<String> {
        let text = texts[(self.0[0] as usize).checked_sub(1)?];
        let spell = |c: char| match self.0.get(c as usize) {
            Some(number) => format!("{number:?}").trim_end_matches(".0").to_owned(),
            None => c.to_string(),
        };
        Some(text.chars().map(spell).collect())
    }
}

#[test]
fn it_has_the_slots_of_the_compiler() {
    use foehn_middle::checks::Slot;
    assert_eq!((Report::default().0.len(), Slot::Site as usize), (Slot::ALL.len(), 0));
}
