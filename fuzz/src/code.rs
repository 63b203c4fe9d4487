//! Random point code: assignments, branches, loops, calls and expressions.

use fastrand::Rng;
use foehn_middle::geometry::{Axes, Axis, Offset};
use foehn_middle::maths::Elementary;
use foehn_middle::scalar::{Constant, Library, Prim, Scalar};
use foehn_middle::stencil::*;

use crate::knobs::Knobs;
use crate::program::{NUMBER, SPAN};

#[derive(Clone, Copy)]
pub struct Field {
    pub value: Value,
    pub element: Scalar,
    pub may_write: bool,
    /// It is no local, so it may be accessed at an offset.
    pub may_shift: bool,
    /// It is certainly no lazy field, so it may be read at a computed level.
    pub is_stored: bool,
}

/// What is in scope.
#[derive(Clone, Default)]
pub struct Names {
    pub fields: Vec<Field>,
    /// Temporaries that are not among the fields yet.
    pub unwritten: Vec<Field>,
    pub scalars: Vec<Value>,
    pub offsets: Vec<Value>,
    /// The trips of the loops around, innermost last.
    pub counters: Vec<Value>,
    /// Fields that this statement writes under a condition, and so must not read beside the point.
    pub pinned: Vec<Value>,
    /// How many indices the current expression stands in.
    pub open_indices: usize,
}

pub struct Generator<'a> {
    pub rng: &'a mut Rng,
    pub knobs: &'a Knobs,
    pub module: &'a Module,
    pub out: Builder,
    pub names: Names,
}

impl Generator<'_> {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// Prefers recent fields, which makes chains.
    fn pick_field(&mut self, suits: impl Fn(&Field) -> bool) -> Option<Field> {
        let fields: Vec<_> = self.names.fields.iter().copied().filter(suits).collect();
        let skipped = if self.rng.bool() { fields.len().saturating_sub(2) } else { 0 };
        (!fields.is_empty()).then(|| self.pick(&fields[skipped..]))
    }

    pub fn scalar_type(&mut self) -> Scalar {
        if self.chance(self.knobs.other_type) { self.pick(&Scalar::ALL) } else { self.knobs.real }
    }

    /// Fills a nested block. Its scalars and locals end with it.
    pub fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let outer = self.names.clone();
        self.out.open();
        fill(self);
        let added = self.names.fields.split_off(outer.fields.len());
        self.names = Names { unwritten: std::mem::take(&mut self.names.unwritten), ..outer };
        self.names.fields.extend(added.into_iter().filter(|field| field.may_shift));
        self.out.close()
    }

    pub fn declare_local(&mut self) -> Field {
        let (element, name) = (self.scalar_type(), format!("l{}", self.rng.u8(..4)));
        let ty = Type::Field(element, Axes::IJK, self.dims(false));
        let value = self.out.define(OpKind::Local, ty, Some(name), SPAN);
        let local = Field { value, element, may_write: true, may_shift: false, is_stored: false };
        self.names.fields.push(local);
        local
    }

    pub fn assign(&mut self, target: Field) {
        let pinned = self.names.pinned.len();
        let is_in_place = self.knobs.column > 0 || !self.dims_of(target).is_empty();
        self.names.pinned.extend(is_in_place.then_some(target.value));
        let value = self.expression(target.element, self.knobs.expression_depth);
        let is_shifted = target.may_shift
            && self.names.pinned.is_empty()
            && self.chance(self.knobs.shifted_write);
        let offset = if is_shifted {
            Offset([self.rng.i32(-1..=1), self.rng.i32(-1..=1), 0])
        } else {
            Offset::ZERO
        };
        let place = self.place(target, offset.into(), true);
        self.out.effect(OpKind::Write(place, value), SPAN);
        self.names.pinned.truncate(pinned);
    }

    pub fn point_statement(&mut self, depth: usize) {
        let is_loop = self.chance(self.knobs.repeat);
        if depth == 0 || !(is_loop || self.chance(self.knobs.conditional)) {
            let pinned = self.names.pinned.clone();
            let may_assign = |it: &Field| {
                it.may_write && (pinned.is_empty() || pinned.contains(&it.value) || !it.may_shift)
            };
            return self.pick_field(may_assign).into_iter().for_each(|target| self.assign(target));
        }
        if self.names.pinned.is_empty() {
            self.names.pinned =
                (0..2).filter_map(|_| Some(self.pick_field(|it| it.may_write)?.value)).collect();
        }
        let arm = |this: &mut Self, least: usize| {
            this.block(|this| {
                if this.chance(20) {
                    let local = this.declare_local();
                    this.assign(local);
                }
                if this.chance(this.knobs.call / 2) {
                    this.call(FunctionKind::Procedure);
                }
                (0..this.rng.usize(least..=2)).for_each(|_| this.point_statement(depth - 1));
            })
        };
        let kind = if is_loop {
            let (count, most) = (
                self.expression(Scalar::I32, 1),
                self.out.constant(Constant::int(Scalar::I32, 3), SPAN),
            );
            let count = self.out.prim(Prim::Min, &[count, most], SPAN);
            let count = self.length().filter(|_| self.rng.bool()).unwrap_or(count);
            match self.rng.u8(..3) {
                0 => OpKind::Repeat { count, body: self.counted(|this| arm(this, 1)).0 },
                1 => OpKind::Repeat { count, body: self.until_broken(|this| arm(this, 1)) },
                _ => {
                    let body = self.counted(|this| arm(this, 1));
                    self.open_loop(body)
                }
            }
        } else {
            OpKind::If {
                condition: self.expression(Scalar::I1, 1),
                then: arm(self, 1),
                otherwise: arm(self, 0),
            }
        };
        self.out.effect(kind, SPAN);
    }

    /// The body of a loop with a `break`, as front ends spell it.
    fn until_broken(&mut self, work: impl FnOnce(&mut Self) -> Block) -> Block {
        let broken = self.out.local(Scalar::I1, Some("broken".into()), SPAN);
        let trip = |this: &mut Self| {
            let mut then = work(this);
            then.extend(this.block(|this| {
                let breaks = this.expression(Scalar::I1, 1);
                this.out.write(broken, Offset::ZERO, breaks, SPAN);
            }));
            let is_broken = this.out.read(broken, Offset::ZERO, SPAN);
            let goes_on = this.out.prim(Prim::Not, &[is_broken], SPAN);
            this.out.branch(goes_on, then, Block::new(), SPAN);
        };
        self.counted(|this| this.block(trip)).0
    }

    /// Calls a function of this kind, if there is one and fields to pass. A function gives a value.
    pub fn call(&mut self, kind: FunctionKind) -> Option<Option<Value>> {
        let ids: Vec<_> =
            self.module.functions.iter_enumerated().filter(|(_, it)| it.kind == kind).collect();
        let ((callee, function), real) =
            ((!ids.is_empty()).then(|| self.pick(&ids))?, self.knobs.real);
        let mut arguments = Vec::new();
        for (n, &param) in function.params.iter().enumerate() {
            let is_written = n == 0 && !matches!(kind, FunctionKind::Function(_));
            arguments.push(match function.info(param).ty {
                Type::Offset => Argument::Offset(self.offset(true)),
                Type::Scalar(ty) => Argument::Scalar(self.expression(ty, 0)),
                Type::Field(..)
                    if !is_written && kind != FunctionKind::Stencil && self.chance(25) =>
                {
                    Argument::Field(self.lazy(), self.offset(true))
                }
                Type::Field(..) => {
                    let plain = Vec::from_iter(
                        self.names
                            .fields
                            .iter()
                            .filter(|it| self.dims_of(**it).is_empty())
                            .map(|it| it.value),
                    );
                    let field = self.pick_field(|it| {
                        it.element == real
                            && plain.contains(&it.value)
                            && it.may_shift
                            && (it.may_write || !is_written)
                    })?;
                    Argument::Field(
                        field.value,
                        if is_written { OffsetExpr::default() } else { self.offset(true) },
                    )
                }
            });
        }
        let call = OpKind::Call { callee, arguments };
        if let FunctionKind::Function(ty) = kind {
            return Some(Some(self.out.scalar(call, ty, SPAN)));
        }
        self.out.effect(call, SPAN);
        Some(None)
    }

    fn lazy(&mut self) -> Value {
        let (outer, real) = (self.names.clone(), self.knobs.real);
        self.names.fields.retain(|field| field.may_shift);
        let body = self.block(|this| {
            let value = this.expression(real, 1);
            this.out.effect(OpKind::Yield(value), SPAN);
        });
        self.names = outer;
        self.out.define(OpKind::Lazy(body), Type::field(real, Axes::IJK), None, SPAN)
    }

    fn offset(&mut self, may_leave_column: bool) -> OffsetExpr {
        let mut offset = OffsetExpr::default();
        let horizontal = if may_leave_column { self.knobs.horizontal_offset } else { 0 };
        for (axis, chance) in
            Axis::ALL.into_iter().zip([horizontal, horizontal, self.knobs.vertical_offset])
        {
            offset.constant.0[axis] =
                if self.chance(chance) { self.pick(&[-1, -1, -1, 1, 1, 1, -2, 2]) } else { 0 };
        }
        if let Some(&term) = self.names.offsets.first().filter(|_| may_leave_column) {
            offset.terms.extend(self.chance(30).then(|| (self.pick(&[1, -1]), term)));
        }
        offset
    }

    pub fn read(&mut self, field: Field) -> Value {
        let is_pinned = self.names.pinned.contains(&field.value);
        let offset = if field.may_shift { self.offset(!is_pinned) } else { OffsetExpr::default() };
        let place = self.place(field, offset, false);
        self.out.scalar(OpKind::Read(place), field.element, SPAN)
    }

    pub fn expression(&mut self, ty: Scalar, depth: usize) -> Value {
        use Prim::*;
        if depth == 0 || self.chance(10) {
            let leaf = self.leaf();
            return self.out.cast(leaf, ty, SPAN);
        }
        if self.chance(self.knobs.call)
            && !self.names.fields.is_empty()
            && let Some(Some(value)) = self.call(FunctionKind::Function(self.knobs.real))
        {
            return self.out.cast(value, ty, SPAN);
        }
        let prim = match ty {
            Scalar::I1 => {
                self.pick(&[Lt, Gt, Le, Ge, Lt, Gt, Eq, Ne, And, Or, Xor, Not, Select, Cast])
            }
            _ if self.chance(self.knobs.conditional / 2) => Select,
            _ if self.chance(self.knobs.other_type) => Cast,
            _ if ty.is_integer() => self
                .pick(&[Add, Sub, Mul, Div, Rem, Min, Max, Abs, Neg, Not, And, Or, Xor, Shl, Shr]),
            _ if self.chance(self.knobs.library) => return self.maths(ty, depth),
            _ if self.chance(85) => {
                self.pick(&[Add, Add, Add, Sub, Sub, Sub, Mul, Mul, Div, Min, Max, Neg, Abs])
            }
            _ if self.chance(25) => self.pick(&[Sqrt, Rem]),
            _ => self.pick(&[Floor, Ceil, Trunc, Round, Add, Add, Sub, Sub]),
        };
        let from = match self.scalar_type() {
            Scalar::I1 if prim.is_comparison() => Scalar::I32,
            other if prim.is_comparison() || prim == Cast => other,
            _ => ty,
        };
        let operand = |n: usize| {
            self.expression(if (prim, n) == (Select, 0) { Scalar::I1 } else { from }, depth - 1)
        };
        let operands = (0..prim.arity()).map(operand).collect();
        self.out.scalar(OpKind::Prim(prim, operands), ty, SPAN)
    }

    /// Many arguments are constants, for which a compiler would like to rewrite or fold the call.
    fn maths(&mut self, ty: Scalar, depth: usize) -> Value {
        let function = match self.rng.u8(..5) {
            0 | 1 => Library::Pow,
            2 => self.pick(&[Library::Exp, Library::Exp2, Library::Sin, Library::Atan2]),
            _ => self.pick(Elementary::ALL).library(),
        };
        let prim = if self.chance(35) { Prim::system(function) } else { Prim::maths(function) };
        let operand = |_| match self.chance(35) {
            true => {
                let value = self.pick(&[2.0, 0.5, -1.0, 8.0, 3.0, -0.5, 10.0, 1.0, 0.0, 0.3]);
                self.out.constant(Constant::float(ty, value), SPAN)
            }
            false => self.expression(ty, depth - 1),
        };
        let operands = (0..prim.arity()).map(operand).collect();
        self.out.scalar(OpKind::Prim(prim, operands), ty, SPAN)
    }

    fn leaf(&mut self) -> Value {
        if let Some(field) = self.pick_field(|_| true).filter(|_| self.chance(78)) {
            return self.read(field);
        }
        let (axis, global) = (self.pick(&Axis::ALL), GlobalId(self.rng.u32(..3)));
        match self.rng.u8(..12) {
            0..=3 => self.out.scalar(
                OpKind::GetGlobal(global),
                self.module.global(global).initial.ty(),
                SPAN,
            ),
            4 => self.out.scalar(OpKind::Context(Context::Constant(NUMBER)), self.knobs.real, SPAN),
            5 => {
                let bound = if self.chance(80) { Context::End(axis) } else { Context::Start(axis) };
                self.out.scalar(OpKind::Context(bound), Scalar::I32, SPAN)
            }
            6 if !self.names.fields.is_empty() => {
                self.out.scalar(OpKind::Position(axis), Scalar::I32, SPAN)
            }
            7 | 8 if !self.names.scalars.is_empty() => self.pick(&self.names.scalars.clone()),
            _ => {
                let extremes = [0.0, -0.0, 1e10, -3e9, 4e4, 1e-7, f64::INFINITY, f64::NAN];
                let is_extreme = self.chance(self.knobs.other_type / 2);
                let value = if is_extreme {
                    self.pick(&extremes)
                } else {
                    self.pick(&[1.0, 2.0, -1.0, 0.1, 0.5, -1.5, 3.0])
                };
                let ty = self.scalar_type();
                self.out.constant(Constant::float(ty, value), SPAN)
            }
        }
    }
}
