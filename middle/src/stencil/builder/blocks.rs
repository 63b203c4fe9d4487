//! Nested blocks. The code that fills one is a closure over the whole lowering, not only over its
//! builder, so these are the methods of a trait.

use super::Builder;
use crate::geometry::Axes;
use crate::source::Span;
use crate::stencil::{Block, Layer, OpKind, Region, Statement, Type, Value};

/// A lowering that owns a [`Builder`]. Each method passes on what its closure returns.
pub trait Emit: Sized {
    fn builder(&mut self) -> &mut Builder;

    /// Makes a block that may or may not run.
    fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let (block, result, assigned) = tentative(self, fill);
        self.builder().known.forget(assigned);
        (block, result)
    }

    /// Makes the blocks for a true and for a false condition, of which exactly one will run.
    fn alternatives<T>(&mut self, mut fill: impl FnMut(&mut Self, bool) -> T) -> [(Block, T); 2] {
        let arms = [true, false].map(|holds| tentative(self, |this| fill(this, holds)));
        arms.map(|(block, result, assigned)| {
            self.builder().known.forget(assigned);
            (block, result)
        })
    }

    /// Appends a region, whose body is what `fill` emits.
    fn region<T>(&mut self, head: Region, span: Span, fill: impl FnOnce(&mut Self) -> T) -> T {
        let (body, result) = in_layer(self, Layer::Sweep, fill);
        self.builder().push(Region { body, ..head }.into_op(span));
        result
    }

    /// In a sweep, makes a statement of what `fill` emits. Elsewhere that stands as it is.
    fn at_each_point<T>(&mut self, span: Span, fill: impl FnOnce(&mut Self) -> T) -> T {
        if self.builder().layer != Layer::Sweep {
            return fill(self);
        }
        let (body, result) = in_layer(self, Layer::Point, fill);
        self.builder().push(Statement { body, ..Statement::default() }.into_op(span));
        result
    }

    /// Declares a field that is computed wherever it is read.
    fn lazy_field<E>(
        &mut self,
        name: &str,
        span: Span,
        compute: impl FnOnce(&mut Self) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let (body, element) = in_layer(self, Layer::Point, |this| {
            let value = compute(this)?;
            this.builder().effect(OpKind::Yield(value), span);
            Ok(this.builder().function.element(value))
        });
        let ty = Type::field(element?, Axes::IJK);
        Ok(self.builder().define(OpKind::Lazy(body), ty, Some(name.into()), span))
    }
}

fn in_layer<L: Emit, T>(this: &mut L, layer: Layer, fill: impl FnOnce(&mut L) -> T) -> (Block, T) {
    let outer = std::mem::replace(&mut this.builder().layer, layer);
    let filled = this.nested(fill);
    this.builder().layer = outer;
    filled
}

/// Fills a block, takes back what it taught about locals, and names those that it assigned.
fn tentative<L: Emit, T>(this: &mut L, fill: impl FnOnce(&mut L) -> T) -> (Block, T, Vec<Value>) {
    let mark = this.builder().known.mark();
    this.builder().open();
    let result = fill(this);
    (this.builder().close(), result, this.builder().known.undo(mark))
}
