//! Random modules: their declarations, control code and regions.

use fastrand::Rng;
use foehn_middle::dims::Dims;
use foehn_middle::geometry::{
    Anchor, Axes, Bound, ContextId, Direction, Extent, Interval, Offset, Window,
};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::*;

use crate::code::{Field, Generator, Names};
use crate::knobs::Knobs;

pub const SPAN: Span = Span::NONE;
/// The context constants: a number, and a level.
pub const NUMBER: ContextId = ContextId(0);
const LEVEL: ContextId = ContextId(1);
/// The function that is nested, in programs that have nested calls.
const SPREAD: FunctionId = FunctionId(0);

pub fn module(rng: &mut Rng, knobs: &Knobs, name: &str) -> Module {
    let global = |(name, initial): (&str, _)| Global {
        name: name.into(),
        initial,
        has_default: true,
        span: SPAN,
    };
    let context = |(name, ty): (&str, _)| ContextConstant { name: name.into(), ty, span: SPAN };
    let initial = [
        ("dt", Constant::float(knobs.real, 0.75)),
        ("flag", Constant::bool(false)),
        ("order", Constant::int(Scalar::I32, 2)),
    ];
    let mut module = Module {
        globals: initial.into_iter().map(global).collect(),
        contexts: [("weight", knobs.real), ("k_flat", Scalar::I32)]
            .into_iter()
            .map(context)
            .collect(),
        ..Module::default()
    };
    let function = FunctionKind::Function(knobs.real);
    if knobs.nests_calls {
        let (out, names) = (Builder::new("spread", function, SPAN), Names::default());
        let spread = Generator { rng, knobs, module: &module, out, names }.spread();
        module.add_function(spread);
    }
    let helpers = [
        function,
        function,
        FunctionKind::Procedure,
        FunctionKind::Procedure,
        FunctionKind::Stencil,
    ];
    let helpers = helpers
        .into_iter()
        .filter(|_| knobs.call > 0)
        .enumerate()
        .map(|(n, kind)| (format!("helper_{n}"), kind));
    for (name, kind) in helpers.chain([(name.to_owned(), FunctionKind::Entry)]) {
        let out = Builder::new(name, kind, SPAN);
        let function =
            Generator { rng, knobs, module: &module, out, names: Names::default() }.function(kind);
        module.add_function(function);
    }
    module
}

impl Generator<'_> {
    fn function(mut self, kind: FunctionKind) -> Function {
        let is_entry = kind == FunctionKind::Entry;
        let fields = if is_entry { self.knobs.api_fields } else { self.rng.usize(1..=3) };
        for n in 0..fields {
            // Callers need fields of the usual type to pass.
            let (element, axes) =
                if is_entry && n > 1 { self.field_type() } else { (self.knobs.real, Axes::IJK) };
            let dims = if is_entry && n > 1 { self.dims(true) } else { Dims::NONE };
            let value =
                self.out.param(Type::Field(element, axes, dims), Some(format!("f{n}")), SPAN);
            let may_write = !matches!(kind, FunctionKind::Function(_))
                && (n == 0 || is_entry && self.chance(40));
            self.names.fields.push(Field {
                value,
                element,
                may_write,
                may_shift: true,
                is_stored: is_entry,
            });
        }
        if !is_entry {
            self.names.offsets.push(self.out.param(Type::Offset, Some("o".into()), SPAN));
        }
        match kind {
            FunctionKind::Function(ty) => {
                self.names.scalars.push(self.out.param(Type::Scalar(ty), Some("s".into()), SPAN));
                self.declare_local();
                self.point_statement(1);
                let value = self.expression(ty, self.knobs.expression_depth);
                self.out.effect(OpKind::Yield(value), SPAN);
            }
            FunctionKind::Procedure => self.sweep(2),
            FunctionKind::Entry | FunctionKind::Stencil => {
                let temporaries: Vec<_> = (0..if is_entry { self.knobs.temporaries } else { 1 })
                    .map(|n| self.temporary(n))
                    .collect();
                self.names.unwritten = temporaries;
                if is_entry && self.knobs.context_level > 0 {
                    let levels =
                        std::iter::repeat_with(|| self.levels()).find(|it| !it.is_static());
                    self.region(levels.expect("the draws never end"), Window::WHOLE, |this| {
                        this.sweep(2)
                    });
                }
                if is_entry && self.knobs.nests_calls {
                    self.region(Interval::WHOLE, Window::WHOLE, |this| {
                        this.sweep(1);
                        this.statement(Self::assign_nested_calls);
                        this.sweep(1);
                    });
                }
                self.control(if is_entry { self.knobs.regions } else { 2 }, 2);
                // Without this, most of a program would often be dead.
                self.region(Interval::WHOLE, Window::WHOLE, |this| {
                    this.statement(Self::gather_results)
                });
            }
        }
        self.out.finish()
    }

    /// A function of a field and a scalar that reads the field at five points, some under an `if`.
    fn spread(mut self) -> Function {
        let element = self.knobs.real;
        let value = self.out.param(Type::field(element, Axes::IJK), Some("q".into()), SPAN);
        let field = Field { value, element, may_write: false, may_shift: true, is_stored: false };
        self.names.scalars.push(self.out.param(Type::Scalar(element), Some("s".into()), SPAN));
        self.names.fields.push(field);
        let (sum, first) = (self.out.local(element, None, SPAN), self.expression(element, 1));
        self.out.write(sum, Offset::ZERO, first, SPAN);
        for offset in [[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]] {
            let prim = if self.rng.bool() { Prim::Add } else { Prim::Sub };
            let add = |this: &mut Self| {
                let terms = [(sum, [0; 3]), (value, offset)];
                let terms = terms.map(|(field, at)| this.out.read(field, Offset(at), SPAN));
                let total = this.out.prim(prim, &terms, SPAN);
                this.out.write(sum, Offset::ZERO, total, SPAN);
            };
            if self.chance(self.knobs.conditional) {
                let (condition, then) = (self.expression(Scalar::I1, 1), self.block(add));
                self.out.effect(OpKind::If { condition, then, otherwise: Block::new() }, SPAN);
            } else {
                add(&mut self);
            }
        }
        let result = self.out.read(sum, Offset::ZERO, SPAN);
        self.out.effect(OpKind::Yield(result), SPAN);
        self.out.finish()
    }

    /// `spread(spread(... field ...))`.
    fn nested_calls(&mut self, field: Value, depth: usize) -> Value {
        let (real, mut argument) = (self.knobs.real, field);
        if depth > 1 {
            self.out.open();
            let inner = self.nested_calls(field, depth - 1);
            self.out.effect(OpKind::Yield(inner), SPAN);
            let lazy = OpKind::Lazy(self.out.close());
            argument = self.out.define(lazy, Type::field(real, Axes::IJK), None, SPAN);
        }
        let scalar = Argument::Scalar(self.uniform(real));
        let arguments = vec![Argument::Field(argument, OffsetExpr::default()), scalar];
        self.out.scalar(OpKind::Call { callee: SPREAD, arguments }, real, SPAN)
    }

    fn assign_nested_calls(&mut self) {
        let is_real = |it: &&Field| {
            it.element == self.knobs.real && it.may_shift && self.dims_of(**it).is_empty()
        };
        let fields: Vec<_> = self.names.fields.iter().filter(is_real).copied().collect();
        let target = self.rng.choice(fields.iter().filter(|it| it.may_write).collect::<Vec<_>>());
        let (Some(target), Some(source)) = (target, self.rng.choice(&fields)) else { return };
        let depth = self.rng.usize(4..=5);
        let value = self.nested_calls(source.value, depth);
        self.out.write(target.value, Offset::ZERO, value, SPAN);
    }

    fn temporary(&mut self, n: usize) -> Field {
        let (element, axes) = self.field_type();
        let ty = Type::Field(element, axes, self.dims(false));
        let value = self.out.temp_of(ty, Some(format!("t{n}")), SPAN);
        Field { value, element, may_write: true, may_shift: true, is_stored: true }
    }

    fn field_type(&mut self) -> (Scalar, Axes) {
        let axes = match self.chance(self.knobs.fewer_axes) {
            true if self.chance(40) => Axes::IJ,
            true => Axes(std::array::from_fn(|_| self.rng.bool())),
            false => Axes::IJK,
        };
        (self.scalar_type(), axes)
    }

    fn control(&mut self, regions: usize, depth: usize) {
        for _ in 0..regions {
            if self.chance(self.knobs.control_flow) {
                self.control_flow(depth);
            }
            if self.chance(2 * self.knobs.call) {
                self.call(FunctionKind::Stencil);
            }
            let levels = if self.chance(self.knobs.partial_levels) {
                self.levels()
            } else {
                Interval::WHOLE
            };
            let window = if self.knobs.part == 0 && self.chance(self.knobs.window) {
                self.window()
            } else {
                Window::WHOLE
            };
            self.region(levels, window, |this| this.sweep(this.knobs.statements));
        }
    }

    fn control_flow(&mut self, depth: usize) {
        let global = GlobalId(self.rng.u32(..3));
        let ty = self.module.global(global).initial.ty();
        match self.rng.u8(..6) {
            0 => self.out.effect(OpKind::Fence, SPAN),
            1 => {
                let value = self.uniform(ty);
                self.out.effect(OpKind::SetGlobal(global, value), SPAN);
            }
            2 => {
                let (local, value) = (self.out.local(ty, Some("h".into()), SPAN), self.uniform(ty));
                self.out.write(local, Offset::ZERO, value, SPAN);
                self.names.scalars.push(self.out.read(local, Offset::ZERO, SPAN));
            }
            _ if depth > 0 => {
                let (condition, regions) = (self.uniform(Scalar::I1), self.rng.usize(..2));
                let then = self.block(|this| this.control(1, depth - 1));
                let otherwise = self.block(|this| this.control(regions, depth - 1));
                self.out.effect(OpKind::If { condition, then, otherwise }, SPAN);
            }
            _ => {}
        }
    }

    /// An expression that reads no field.
    fn uniform(&mut self, ty: Scalar) -> Value {
        let fields = std::mem::take(&mut self.names.fields);
        let value = self.expression(ty, 1);
        self.names.fields = fields;
        value
    }

    fn region(&mut self, levels: Interval, window: Window, fill: impl FnOnce(&mut Self)) {
        let direction = if self.chance(65) { Direction::Forward } else { Direction::Backward };
        let feedback = if self.knobs.is_like_gtclang() && self.chance(75) {
            Feedback::Private
        } else {
            Feedback::Live
        };
        let body = self.block(fill);
        self.out.push(Region { direction, levels, window, feedback, body }.into_op(SPAN));
    }

    fn levels(&mut self) -> Interval {
        let mut bound = |usual: Anchor, other: Anchor| {
            let anchor = match self.chance(self.knobs.context_level) {
                true => Anchor::Context(LEVEL),
                false if self.chance(22) => other,
                false => usual,
            };
            let inward = if self.chance(5) { -1 } else { self.rng.i32(0..3) };
            Bound { anchor, offset: if anchor == Anchor::End { -inward } else { inward } }
        };
        let (a, b) = (bound(Anchor::Start, Anchor::End), bound(Anchor::End, Anchor::Start));
        let (first, mut last) = if self.chance(95) { (a.min(b), a.max(b)) } else { (a, b) };
        if self.knobs.level_is_count && last.anchor == Anchor::Context(LEVEL) {
            last.offset = -1 - last.offset / 2;
        }
        Interval { first, last }
    }

    fn window(&mut self) -> Window {
        let levels = |this: &mut Self| {
            Some(this.levels()).filter(|side| side.is_static() && this.chance(70))
        };
        Window([levels(self), levels(self)])
    }

    fn sweep(&mut self, most_statements: usize) {
        for _ in 0..self.rng.usize(1..=most_statements) {
            if self.chance(self.knobs.call) && self.call(FunctionKind::Procedure).is_some() {
                continue;
            }
            // A temporary is usually written before it is read, but not always.
            let first_use = if self.chance(60) { self.names.unwritten.pop() } else { None };
            let target = first_use.or_else(|| self.chance(25).then(|| self.declare_local()));
            if self.chance(10) {
                self.names.fields.extend(first_use);
            }
            self.statement(|this| match target {
                Some(target) if this.chance(85) => this.assign(target),
                _ => this.point_statement(2),
            });
            self.names.fields.extend(first_use);
        }
    }

    fn statement(&mut self, fill: impl FnOnce(&mut Self)) {
        let mut statement = Statement { body: self.block(fill), ..Statement::default() };
        if self.out.function().kind != FunctionKind::Procedure && self.chance(self.knobs.part) {
            let [low, high] =
                [-1, 1].map(|sign| Offset([self.rng.i32(0..3), self.rng.i32(0..3), 0]).times(sign));
            statement.extent = Some(Extent { low, high });
            statement.within =
                self.window().shift(Offset([self.rng.i32(-2..=2), self.rng.i32(-2..=2), 0]));
        }
        self.out.push(statement.into_op(SPAN));
    }

    /// Adds some of every field to the first.
    fn gather_results(&mut self) {
        let (result, real) = (self.names.fields[0].value, self.knobs.real);
        let mut sum = self.out.read(result, Offset::ZERO, SPAN);
        for field in self.names.fields.clone().into_iter().skip(1).filter(|it| it.may_write) {
            let term = self.read(field);
            let term = self.out.cast(term, real, SPAN);
            sum = self.out.prim(Prim::Add, &[sum, term], SPAN);
        }
        self.out.write(result, Offset::ZERO, sum, SPAN);
    }
}
