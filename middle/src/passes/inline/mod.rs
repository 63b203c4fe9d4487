//! Inlining: replaces every call and lazy field with its body, and binds arguments by name.
//!
//! ```text
//! function step(q) = q[i+1] - q            entry: out = x[i] - x[i-1]
//! entry: out = step(x[i-1])          =>
//! ```
//!
//! Only entries remain. Their offsets are constants, and their temporaries are declared first.

mod closures;
mod sharing;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Axis, Offset, Window};
use crate::limits;
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;
use crate::stencil::*;
use closures::{Binding, ClosureId, Closures, Origin, Target};
use sharing::{Scope, Shared};

pub fn inline(module: &Module) -> Result<Module, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let inlined = |entry| inline_entry(module, entry).map_err(|error| errors.push(*error)).ok();
    let functions = module.entries().filter_map(inlined).collect();
    if errors.is_empty() { Ok(module.with_functions(functions)) } else { Err(errors) }
}

type Inlined<T> = Result<T, Box<Diagnostic>>;

fn inline_entry(module: &Module, entry: &Function) -> Inlined<Function> {
    let mut inliner = Inliner {
        module,
        out: Builder::new(&entry.name, entry.kind, entry.span),
        closures: Closures::new(module),
        shared: None,
        scopes: Vec::new(),
        calls: Vec::new(),
        layer: Layer::Control,
        region: (Feedback::Live, Window::WHOLE),
        shift: Offset::ZERO,
        depth: 0,
        work: 0,
    };
    let mut frame = Frame { function: entry, bindings: FxHashMap::default() };
    for &param in &entry.params {
        let ValueInfo { ty, name, span } = entry.info(param).clone();
        let field = Target::Stored(inliner.out.param(ty, name, span));
        frame.bindings.insert(param, Binding::Field(field, Offset::ZERO));
    }
    let body = inliner.nested(&mut frame, &entry.body)?;
    body.into_iter().for_each(|op| inliner.out.push(op));
    Ok(inliner.out.finish())
}

/// One activation of a function or of a lazy block.
struct Frame<'m> {
    function: &'m Function,
    bindings: FxHashMap<Value, Binding>,
}

impl Frame<'_> {
    fn scalar(&self, value: Value) -> Value {
        match self.bindings[&value] {
            Binding::Scalar(scalar) => scalar,
            _ => unreachable!("verified IR uses only scalars as operands"),
        }
    }

    fn field(&self, field: Value, offset: &OffsetExpr) -> (Target, Offset) {
        match self.bindings[&field] {
            Binding::Field(target, base) => (target, base + self.offset(offset)),
            _ => unreachable!("verified IR accesses only fields"),
        }
    }

    fn offset(&self, offset: &OffsetExpr) -> Offset {
        offset.evaluate(|term| match self.bindings[&term] {
            Binding::Offset(term) => term,
            _ => unreachable!("verified IR adds only offsets"),
        })
    }
}

struct Inliner<'m> {
    module: &'m Module,
    out: Builder,
    closures: Closures<'m>,
    shared: Option<Shared>,
    /// The open blocks of the output, innermost last.
    scopes: Vec<Scope>,
    /// The calls being expanded, outermost first.
    calls: Vec<Span>,
    layer: Layer,
    /// Those of the region being expanded.
    region: (Feedback, Window),
    /// How far the lazy fields being expanded have moved the point.
    shift: Offset,
    depth: usize,
    /// Operations visited, which bounds both the time taken and the size of the result.
    work: usize,
}

impl<'m> Inliner<'m> {
    fn nested(&mut self, frame: &mut Frame<'m>, block: &'m Block) -> Inlined<Block> {
        self.out.open();
        self.scopes.push(Scope { serial: self.work, first_value: self.out.next_value() });
        self.work += 1;
        if let (Some(Binding::Scalar(value)), Some(Op { kind: OpKind::Yield(_), span, .. })) =
            (self.block(frame, block)?, block.last())
        {
            self.out.effect(OpKind::Yield(value), *span);
        }
        self.scopes.pop();
        Ok(self.out.close())
    }

    /// Returns what the block yields.
    fn block(&mut self, frame: &mut Frame<'m>, block: &'m Block) -> Inlined<Option<Binding>> {
        self.depth += 1;
        let mut last = None;
        for op in block {
            self.check_limits(op.span)?;
            last = self.op(frame, op)?;
            frame.bindings.extend(op.result.zip(last));
            if let (true, Some(Binding::Scalar(value))) = (self.module.is_checked, last) {
                self.out.note_calls(value, &self.calls);
            }
        }
        self.depth -= 1;
        Ok(last)
    }

    fn check_limits(&mut self, span: Span) -> Inlined<()> {
        self.work += 1;
        if self.depth > limits::NESTING {
            let message = format!("blocks and calls nest more than {} deep", limits::NESTING);
            return Err(self.located(Diagnostic::error(Code::Limit, span, message)));
        }
        if self.work > limits::INLINED_OPS {
            let (name, limit) = (&self.out.function().name, limits::INLINED_OPS);
            let message =
                format!("`{name}` has more than {limit} operations once calls are inlined");
            let at = self.calls.first().copied().unwrap_or(span);
            let help = "a call is computed at each offset where it is read; assign it to a temporary field";
            return Err(Box::new(Diagnostic::error(Code::Limit, at, message).help(help)));
        }
        Ok(())
    }

    fn op(&mut self, frame: &mut Frame<'m>, op: &'m Op) -> Inlined<Option<Binding>> {
        let target = match &op.kind {
            OpKind::Call { callee, arguments } => {
                return self.call(frame, *callee, arguments, op.span);
            }
            OpKind::Yield(value) => return Ok(Some(frame.bindings[value])),
            OpKind::Length(field, dimension) => {
                return Ok(Some(Binding::Scalar(self.length(frame, *field, *dimension, op.span))));
            }
            OpKind::Read(place) => {
                return self.read(frame, place, op.span).map(|it| Some(Binding::Scalar(it)));
            }
            OpKind::Write(place, value) => {
                return self.write(frame, place, *value, op.span).map(|()| None);
            }
            OpKind::ColumnEnd(field, is_last) => {
                let (field, _) = self.cell(
                    frame.field(*field, &OffsetExpr::default()).0,
                    Offset::ZERO,
                    op.span,
                )?;
                let end = OpKind::ColumnEnd(field, *is_last);
                return Ok(Some(Binding::Scalar(self.out.scalar(end, Scalar::I32, op.span))));
            }
            OpKind::InRange(index, _) if !self.module.is_checked => {
                return Ok(Some(frame.bindings[index]));
            }
            OpKind::Assert(_) if !self.module.is_checked => return Ok(None),
            OpKind::If { .. }
            | OpKind::Assert(_)
            | OpKind::Loop(_)
            | OpKind::Repeat { .. }
            | OpKind::Region(_)
            | OpKind::Statement(_) => {
                return self.compound(frame, op).map(|()| None);
            }
            OpKind::Lazy(body) => Target::Lazy(self.close(frame, body, op.span)),
            OpKind::Temp | OpKind::Local => self.declare(frame, op),
            _ => return Ok(self.copy(frame, op).map(Binding::Scalar)),
        };
        Ok(Some(Binding::Field(target, Offset::ZERO)))
    }

    fn declare(&mut self, frame: &Frame, op: &Op) -> Target {
        let value = op.result.expect("a declaration has a result");
        let ValueInfo { ty, name, span } = frame.function.info(value).clone();
        if matches!(op.kind, OpKind::Temp) {
            return Target::Stored(self.out.temp_of(ty, name, span));
        }
        let home = (self.layer != Layer::Control).then_some(self.shift);
        Target::Local { local: self.out.define(OpKind::Local, ty, name, span), home }
    }

    /// Copies an operation that has neither blocks nor fields.
    fn copy(&mut self, frame: &Frame, op: &Op) -> Option<Value> {
        let mut copy = op.clone();
        copy.operands_mut().into_iter().for_each(|operand| *operand = frame.scalar(*operand));
        let Some(result) = op.result else {
            self.out.push(copy);
            return None;
        };
        let ValueInfo { ty, name, .. } = frame.function.info(result).clone();
        let value = self.out.define(copy.kind, ty, name, op.span);
        match op.kind {
            OpKind::Position(axis) if self.shift.0[axis] != 0 => {
                let distance = Constant::int(Scalar::I32, self.shift.0[axis].into());
                let distance = self.out.constant(distance, op.span);
                Some(self.out.prim(Prim::Add, &[value, distance], op.span))
            }
            _ => Some(value),
        }
    }

    fn compound(&mut self, frame: &mut Frame<'m>, op: &'m Op) -> Inlined<()> {
        let outer = self.layer;
        let kind = match &op.kind {
            OpKind::If { condition, then, otherwise } => OpKind::If {
                condition: frame.scalar(*condition),
                then: self.nested(frame, then)?,
                otherwise: self.nested(frame, otherwise)?,
            },
            OpKind::Repeat { count, body } => {
                OpKind::Repeat { count: frame.scalar(*count), body: self.nested(frame, body)? }
            }
            OpKind::Assert(body) => OpKind::Assert(self.nested(frame, body)?),
            OpKind::Loop(body) => OpKind::Loop(self.nested(frame, body)?),
            OpKind::Region(region) => {
                (self.layer, self.region) = (Layer::Sweep, (region.feedback, region.window));
                OpKind::Region(Box::new(Region {
                    body: self.nested(frame, &region.body)?,
                    ..**region
                }))
            }
            OpKind::Statement(statement)
                if statement.within != Window::WHOLE
                    && (outer == Layer::Point
                        || self.region.1 != Window::WHOLE
                        || self.is_private()) =>
            {
                let message = "`within` cannot stand in point code, or in a region with a window \
                               or private feedback";
                return Err(self.located(Diagnostic::error(Code::InvalidIr, op.span, message)));
            }
            OpKind::Statement(statement) if outer == Layer::Point => {
                return self.block(frame, &statement.body).map(drop);
            }
            OpKind::Statement(statement) => {
                self.layer = Layer::Point;
                let calls = [&self.calls[..], &statement.calls].concat();
                let body = self.nested(frame, &statement.body)?;
                OpKind::Statement(Box::new(Statement { calls, body, ..**statement }))
            }
            _ => unreachable!("this operation has no block to expand"),
        };
        self.layer = outer;
        self.out.effect(kind, op.span);
        Ok(())
    }

    fn call(
        &mut self,
        frame: &Frame<'m>,
        callee: FunctionId,
        arguments: &[Argument],
        span: Span,
    ) -> Inlined<Option<Binding>> {
        let function = self.module.function(callee);
        let bound = arguments.iter().map(|argument| match argument {
            Argument::Scalar(value) => frame.bindings[value],
            Argument::Offset(offset) => Binding::Offset(frame.offset(offset)),
            Argument::Field(field, offset) => {
                let (target, offset) = frame.field(*field, offset);
                Binding::Field(target, offset)
            }
        });
        let bindings = function.params.iter().copied().zip(bound).collect();
        let mut frame = Frame { function, bindings };
        self.calls.push(span);
        let result = if let FunctionKind::Function(_) = function.kind {
            let closure = self.close(&frame, &function.body, span);
            Some(Binding::Scalar(self.evaluate(closure)?))
        } else {
            self.block(&mut frame, &function.body)?
        };
        self.calls.pop();
        Ok(result)
    }

    fn close(&mut self, frame: &Frame<'m>, body: &'m Block, span: Span) -> ClosureId {
        let origin = Origin { span, calls: self.calls.clone() };
        self.closures.intern(frame.function, body, &frame.bindings, origin)
    }

    /// Emits the body of a closure, and returns what it yields.
    fn expand(&mut self, id: ClosureId) -> Inlined<Value> {
        let closure = self.closures.get(id);
        let (body, bindings) = (closure.body, closure.bindings.iter().copied().collect());
        let mut frame = Frame { function: closure.function, bindings };
        let outer = std::mem::replace(&mut self.calls, closure.origin.calls.clone());
        let Some(Binding::Scalar(result)) = self.block(&mut frame, body)? else {
            unreachable!("verified IR yields a scalar");
        };
        self.calls = outer;
        Ok(result)
    }

    fn length(&mut self, frame: &Frame, field: Value, dimension: usize, span: Span) -> Value {
        let (Target::Stored(field) | Target::Local { local: field, .. }) =
            frame.field(field, &OffsetExpr::default()).0
        else {
            unreachable!("a lazy field has no data dimensions")
        };
        match self.out.function().dims(field).length(dimension) {
            Some(length) => self.out.int(length.into(), span),
            None => self.out.scalar(OpKind::Length(field, dimension), Scalar::I32, span),
        }
    }

    fn read(&mut self, frame: &Frame, place: &Place, span: Span) -> Inlined<Value> {
        if let ((Target::Lazy(closure), offset), None) =
            (frame.field(place.field, &place.offset), place.level)
        {
            let outer = self.shift;
            self.shift = outer + offset;
            let result = self.evaluate(closure)?;
            self.shift = outer;
            return Ok(result);
        }
        let place = self.place(frame, place, span)?;
        let element = self.out.function().element(place.field);
        Ok(self.out.scalar(OpKind::Read(place), element, span))
    }

    fn write(&mut self, frame: &Frame, place: &Place, value: Value, span: Span) -> Inlined<()> {
        let place = self.place(frame, place, span)?;
        let (name, distance) =
            (self.out.function().name_of(place.field), place.offset.constant.k());
        if distance != 0 && self.is_private() {
            let message = format!("`{name}` is written at a vertical offset");
            let error = Diagnostic::error(Code::VerticalWrite, span, message)
                .label(format!("this writes level k{distance:+}"))
                .help("write the current level, and move the region's bounds instead");
            return Err(self.located(error));
        }
        if !place.indices.is_empty() && self.is_private() {
            return Err(self.not_in_private("an element of a data dimension is written", span));
        }
        self.out.effect(OpKind::Write(place, frame.scalar(value)), span);
        Ok(())
    }

    /// gtclang's rule for feedback covers only what gtclang can say.
    fn is_private(&self) -> bool {
        self.region.0 == Feedback::Private
    }

    fn not_in_private(&self, what: &str, span: Span) -> Box<Diagnostic> {
        let message = format!("{what} in a region with private feedback");
        self.located(Diagnostic::error(Code::InvalidIr, span, message))
    }

    fn place(&self, frame: &Frame, place: &Place, span: Span) -> Inlined<Place> {
        let (target, offset) = frame.field(place.field, &place.offset);
        if place.level.is_some() && !matches!(target, Target::Stored(_)) {
            let message = "only a stored field can be read at a computed level";
            let error = Diagnostic::error(Code::ComputedLevel, span, message);
            return Err(self.located(error.help("assign the value to a temporary field first")));
        }
        if matches!(place.level, Some((_, Levels::Column(_)))) && self.is_private() {
            return Err(self.not_in_private("a whole column is accessed", span));
        }
        let (field, mut at) = self.cell(target, offset, span)?;
        let level = place.level.filter(|_| self.out.function().axes(field).has(Axis::K));
        if level.is_some() {
            // An absolute level does not move with the point.
            at.0[Axis::K] = offset.k();
        }
        Ok(Place {
            level: level.map(|(level, levels)| (frame.scalar(level), levels)),
            indices: place.indices.iter().map(|&index| frame.scalar(index)).collect(),
            ..Place::new(field, at)
        })
    }

    /// The field and the offset that an access ends up with.
    fn cell(&self, target: Target, offset: Offset, span: Span) -> Inlined<(Value, Offset)> {
        let function = self.out.function();
        let at = offset + self.shift;
        let error = match target {
            _ if !at.is_within_limit() => Diagnostic::error(
                Code::Limit,
                span,
                format!("an offset is beyond {}", limits::OFFSET),
            ),
            Target::Stored(field) => return Ok((field, at.on(function.axes(field)))),
            Target::Local { local, home } if home.is_none_or(|home| home == at) => {
                return Ok((local, Offset::ZERO));
            }
            Target::Local { local, .. } => {
                let message =
                    format!("the local `{}` is used at an offset", function.name_of(local));
                Diagnostic::error(Code::LocalAtOffset, span, message)
                    .help("a local has a value only at its own point; use a temporary field")
            }
            Target::Lazy(closure) => Diagnostic::error(
                Code::WriteToValue,
                span,
                "this assigns to an argument that is no field",
            )
            .related(self.closures.get(closure).origin.span, "the argument is computed here")
            .help("pass a field, or assign the value to a temporary field and pass that"),
        };
        Err(self.located(error))
    }

    fn located(&self, error: Diagnostic) -> Box<Diagnostic> {
        Box::new(error.called_from(&self.calls))
    }
}
