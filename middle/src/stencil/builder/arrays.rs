//! Small local arrays. Each element is a local, and an index that is only known at run
//! time selects among them.

use super::Builder;
use crate::geometry::Offset;
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;
use crate::stencil::{OpKind, Value};

/// What a language makes of an index outside its array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutOfRange {
    /// A read gives zero and a write does nothing.
    Skipped,
    /// It means the nearest element.
    Clamped,
}

impl Builder {
    /// Chooses among scalars, of which there is at least one.
    pub fn select_element(
        &mut self,
        elements: &[Value],
        index: Value,
        out_of_range: OutOfRange,
        span: Span,
    ) -> Value {
        let index = self.in_range(index, elements.len(), span);
        let zero = Constant::zero(self.function.element(elements[0]));
        let (mut chosen, test, first) = match out_of_range {
            OutOfRange::Skipped => (self.constant(zero, span), Prim::Eq, 0),
            OutOfRange::Clamped => (elements[0], Prim::Ge, 1),
        };
        for (at, &element) in (0..).zip(elements).skip(first) {
            let at = self.int(at, span);
            let is_meant = self.prim(test, &[index, at], span);
            chosen = self.prim(Prim::Select, &[is_meant, element, chosen], span);
        }
        chosen
    }

    /// An index as it is, which a checked program tests.
    pub fn in_range(&mut self, index: Value, length: usize, span: Span) -> Value {
        let value = self.scalar(OpKind::InRange(index, length as u32), Scalar::I32, span);
        self.noted(value, |known| known.get(index))
    }

    /// Assigns one of these locals.
    pub fn write_element(
        &mut self,
        locals: &[Value],
        index: Value,
        value: Value,
        out_of_range: OutOfRange,
        span: Span,
    ) {
        let mut index = self.in_range(index, locals.len(), span);
        if out_of_range == OutOfRange::Clamped {
            let [first, last] = [0, locals.len() - 1].map(|end| self.int(end as i64, span));
            index = self.prim(Prim::Max, &[index, first], span);
            index = self.prim(Prim::Min, &[index, last], span);
        }
        for (at, &local) in (0..).zip(locals) {
            let at = self.int(at, span);
            let is_meant = self.prim(Prim::Eq, &[index, at], span);
            let old = self.read(local, Offset::ZERO, span);
            let new = self.prim(Prim::Select, &[is_meant, value, old], span);
            self.write(local, Offset::ZERO, new, span);
        }
    }
}
