//! Builds functions one operation at a time. What the lowerings of all languages have in common is
//! here, so that a front end only walks its own tree.

mod arrays;
mod blocks;
mod instances;
mod known;

pub use arrays::OutOfRange;
pub use blocks::Emit;
pub use instances::Instances;

use self::known::Known;
use super::{Block, Function, FunctionKind, Layer, OffsetExpr, Op, OpKind, Place, Type, Value};
use crate::geometry::Axes;
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;

/// Appends to the innermost open block. It checks nothing: [`verify`](super::verify) does.
pub struct Builder {
    function: Function,
    /// The blocks being filled, inside the function's body and innermost last.
    open: Vec<Block>,
    layer: Layer,
    known: Known,
}

impl Builder {
    pub fn new(name: impl Into<String>, kind: FunctionKind, span: Span) -> Builder {
        let (params, body, values, calls) = Default::default();
        Builder::continuing(Function { name: name.into(), kind, params, body, values, calls, span })
    }

    /// Appends to a function.
    pub fn continuing(function: Function) -> Builder {
        Builder {
            layer: function.kind.layer(),
            function,
            open: Vec::new(),
            known: Known::default(),
        }
    }

    /// Records the calls that a scalar was inlined through, unless they are known.
    pub fn note_calls(&mut self, value: Value, calls: &[Span]) {
        self.function.calls.entry(value).or_insert_with(|| calls.into());
    }

    /// The function so far, for the types and names of its values.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The layer of the innermost block that [`Emit`] has opened.
    pub fn layer(&self) -> Layer {
        self.layer
    }

    /// The value of a scalar of control code, if constants alone decide it. The blocks around it
    /// must have been opened by [`Emit`], which accounts for their assignments.
    pub fn known(&self, value: Value) -> Option<Constant> {
        self.known.get(value)
    }

    pub fn finish(self) -> Function {
        debug_assert!(self.open.is_empty(), "a block is still open");
        self.function
    }

    pub fn param(&mut self, ty: Type, name: Option<String>, span: Span) -> Value {
        let value = self.function.add_value(ty, name, span);
        self.function.params.push(value);
        value
    }

    /// Starts a nested block, which takes all operations until [`Builder::close`].
    pub fn open(&mut self) {
        self.open.push(Block::new());
    }

    pub fn close(&mut self) -> Block {
        self.open.pop().expect("a block is open")
    }

    /// Sets the innermost open blocks aside, so that new operations come before them.
    pub fn suspend(&mut self, count: usize) -> Vec<Block> {
        self.open.split_off(self.open.len() - count)
    }

    pub fn resume(&mut self, blocks: Vec<Block>) {
        self.open.extend(blocks);
    }

    /// Values are numbered in the order of their definitions.
    pub fn next_value(&self) -> Value {
        self.function.values.next_idx()
    }

    pub fn push(&mut self, op: Op) {
        self.open.last_mut().unwrap_or(&mut self.function.body).push(op);
    }

    /// Appends an operation that has no result.
    pub fn effect(&mut self, kind: OpKind, span: Span) {
        self.push(Op { result: None, kind, span });
    }

    pub fn define(&mut self, kind: OpKind, ty: Type, name: Option<String>, span: Span) -> Value {
        let value = self.function.add_value(ty, name, span);
        self.push(Op { result: Some(value), kind, span });
        value
    }

    pub fn scalar(&mut self, kind: OpKind, ty: Scalar, span: Span) -> Value {
        self.define(kind, Type::Scalar(ty), None, span)
    }

    /// Declares a temporary in the function's own body, so it is visible from here to the end.
    pub fn temp(&mut self, element: Scalar, axes: Axes, name: Option<String>, span: Span) -> Value {
        self.temp_of(Type::field(element, axes), name, span)
    }

    /// The same for any type of field.
    pub fn temp_of(&mut self, ty: Type, name: Option<String>, span: Span) -> Value {
        let value = self.function.add_value(ty, name, span);
        self.function.body.push(Op { result: Some(value), kind: OpKind::Temp, span });
        value
    }

    pub fn local(&mut self, element: Scalar, name: Option<String>, span: Span) -> Value {
        let local = self.define(OpKind::Local, Type::field(element, Axes::IJK), name, span);
        self.noted(local, |_| Some(Constant::zero(element)))
    }

    pub fn constant(&mut self, constant: Constant, span: Span) -> Value {
        let value = self.scalar(OpKind::Constant(constant), constant.ty(), span);
        self.noted(value, |_| Some(constant))
    }

    pub fn int(&mut self, value: i64, span: Span) -> Value {
        self.constant(Constant::int(Scalar::I32, value), span)
    }

    /// Applies any operation but `cast`, whose type does not follow from its operands.
    pub fn prim(&mut self, prim: Prim, operands: &[Value], span: Span) -> Value {
        let last = self.function.element(operands[operands.len() - 1]);
        let ty = if prim.is_comparison() { Scalar::I1 } else { last };
        let value = self.scalar(OpKind::Prim(prim, operands.to_vec()), ty, span);
        self.noted(value, |known| {
            let operands: Option<Vec<_>> = operands.iter().map(|&it| known.get(it)).collect();
            Some(prim.eval(&operands?, ty))
        })
    }

    /// Converts a value, unless it has the type already.
    pub fn cast(&mut self, value: Value, to: Scalar, span: Span) -> Value {
        if self.function.element(value) == to {
            return value;
        }
        let result = self.scalar(OpKind::Prim(Prim::Cast, vec![value]), to, span);
        self.noted(result, |known| Some(known.get(value)?.cast(to)))
    }

    pub fn read(&mut self, field: Value, offset: impl Into<OffsetExpr>, span: Span) -> Value {
        let element = self.function.element(field);
        let value = self.scalar(OpKind::Read(Place::new(field, offset)), element, span);
        self.noted(value, |known| known.get(field))
    }

    pub fn write(&mut self, field: Value, offset: impl Into<OffsetExpr>, value: Value, span: Span) {
        self.effect(OpKind::Write(Place::new(field, offset), value), span);
        if self.layer == Layer::Control {
            self.known.set(field, self.known.get(value));
        }
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block, span: Span) {
        self.effect(OpKind::If { condition, then, otherwise }, span);
    }

    /// Only control code is evaluated. An `if` in a region must stay even if its condition is
    /// constant, since what it reads counts toward extents.
    fn noted(&mut self, value: Value, evaluate: impl FnOnce(&Known) -> Option<Constant>) -> Value {
        if self.layer == Layer::Control {
            self.known.define(value, evaluate(&self.known));
        }
        value
    }
}
