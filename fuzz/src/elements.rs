//! Random data dimensions, and the indices and levels that pick an element.

use foehn_middle::dims::Dims;
use foehn_middle::geometry::{Axis, Offset};
use foehn_middle::scalar::{Prim, Scalar};
use foehn_middle::stencil::*;

use crate::code::{Field, Generator};
use crate::program::SPAN;

impl Generator<'_> {
    /// Only a parameter may leave a length open.
    pub fn dims(&mut self, is_parameter: bool) -> Dims {
        let rank = if self.chance(self.knobs.data_dims) { self.pick(&[1, 1, 1, 2, 3]) } else { 0 };
        let length = |_| Some(self.rng.u32(1..=3)).filter(|_| !is_parameter || self.chance(60));
        Dims::new(&Vec::from_iter((0..rank).map(length))).expect("they are few and short")
    }

    pub fn dims_of(&self, field: Field) -> Dims {
        self.out.function().dims(field.value)
    }

    /// An element of a field at this offset, perhaps on a computed level.
    pub fn place(&mut self, field: Field, offset: OffsetExpr, is_write: bool) -> Place {
        let mut place = Place::new(field.value, offset);
        place.indices = (0..self.dims_of(field).rank()).map(|_| self.index()).collect();
        if field.is_stored && self.chance(self.knobs.column) {
            place.level = Some((self.level(), Levels::Column(None)));
        } else if field.is_stored && !is_write && self.chance(self.knobs.computed_level) {
            let is_old = self.knobs.is_like_gtclang() && self.rng.bool();
            place.level =
                Some((self.level(), if is_old { Levels::Before } else { Levels::Domain }));
        } else if field.is_stored && is_write && self.chance(self.knobs.column) {
            place.offset.constant.0[Axis::K] = self.pick(&[-1, 1, 2]);
        }
        place
    }

    fn index(&mut self) -> Value {
        match self.names.counters.clone()[..] {
            [.., innermost] if self.chance(50) => innermost,
            [outermost, ..] if self.chance(30) => outermost,
            _ if self.chance(55) => self.out.int(self.rng.i64(-1..4), SPAN),
            // An index may itself read an element, which must not go on for ever.
            _ if self.names.open_indices > 2 => self.out.int(0, SPAN),
            _ => self.nested(0),
        }
    }

    fn nested(&mut self, depth: usize) -> Value {
        self.names.open_indices += 1;
        let index = self.expression(Scalar::I32, depth);
        self.names.open_indices -= 1;
        index
    }

    fn level(&mut self) -> Value {
        if self.names.open_indices <= 2 && self.rng.bool() {
            return self.nested(1);
        }
        let terms = [self.out.scalar(OpKind::Position(Axis::K), Scalar::I32, SPAN), self.index()];
        self.out.prim(Prim::Add, &terms, SPAN)
    }

    /// The length of some data dimension, if there is any.
    pub fn length(&mut self) -> Option<Value> {
        let fields = self.names.fields.iter().filter(|it| !self.dims_of(**it).is_empty());
        let field = *self.rng.choice(Vec::from_iter(fields))?;
        let dimension = self.rng.usize(..self.dims_of(field).rank());
        Some(self.out.scalar(OpKind::Length(field.value, dimension), Scalar::I32, SPAN))
    }

    /// A loop's body, in which indices may be the number of the trip. Also gives the next number.
    pub fn counted(&mut self, work: impl FnOnce(&mut Self) -> Block) -> (Block, Value) {
        let (counter, mut next) = (self.out.local(Scalar::I32, Some("m".into()), SPAN), None);
        let body = self.block(|this| {
            let terms = [this.out.read(counter, Offset::ZERO, SPAN), this.out.int(1, SPAN)];
            this.names.counters.push(terms[0]);
            work(this).into_iter().for_each(|op| this.out.push(op));
            let sum = *next.insert(this.out.prim(Prim::Add, &terms, SPAN));
            this.out.write(counter, Offset::ZERO, sum, SPAN);
        });
        (body, next.expect("the block was filled"))
    }

    /// Makes a counted body one that goes on under a condition, but not for long.
    pub fn open_loop(&mut self, (mut body, trips): (Block, Value)) -> OpKind {
        body.extend(self.block(|this| {
            let limit = [trips, this.out.int(4, SPAN)];
            let both = [this.expression(Scalar::I1, 1), this.out.prim(Prim::Lt, &limit, SPAN)];
            let again = this.out.prim(Prim::And, &both, SPAN);
            this.out.effect(OpKind::Yield(again), SPAN);
        }));
        OpKind::Loop(body)
    }
}
