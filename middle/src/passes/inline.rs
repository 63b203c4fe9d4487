//! Inlining: replaces every call and lazy field with its body, and binds arguments by name.
//!
//! ```text
//! function step(q) = q[i+1] - q            entry: out = x[i] - x[i-1]
//! entry: out = step(x[i-1])          =>
//! ```
//!
//! Only entries remain. Their offsets are constants, and their temporaries are declared first.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Axis, Offset};
use crate::limits;
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;
use crate::stencil::*;

pub fn inline(module: &Module) -> Result<Module, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let inlined = |entry| inline_entry(module, entry).map_err(|error| errors.push(*error)).ok();
    let functions = module.entries().filter_map(inlined).collect();
    let (globals, contexts) = (module.globals.clone(), module.contexts.clone());
    if errors.is_empty() { Ok(Module { globals, contexts, functions }) } else { Err(errors) }
}

type Inlined<T> = Result<T, Box<Diagnostic>>;

fn inline_entry(module: &Module, entry: &Function) -> Inlined<Function> {
    let mut inliner = Inliner {
        module,
        out: Builder::new(&entry.name, entry.kind, entry.span),
        frames: vec![Frame { function: entry, bindings: FxHashMap::default(), parent: None }],
        calls: Vec::new(),
        layer: Layer::Control,
        shift: Offset::ZERO,
        depth: 0,
        work: 0,
    };
    for &param in &entry.params {
        let ValueInfo { ty, name, span } = entry.info(param).clone();
        let field = Target::Stored(inliner.out.param(ty, name, span));
        inliner.frames[0].bindings.insert(param, Binding::Field(field, Offset::ZERO));
    }
    let body = inliner.nested(0, &entry.body)?;
    body.into_iter().for_each(|op| inliner.out.push(op));
    Ok(inliner.out.finish())
}

/// One activation of a function or of a lazy block.
struct Frame<'m> {
    function: &'m Function,
    bindings: FxHashMap<Value, Binding<'m>>,
    /// For a lazy block, the frame that it was written in.
    parent: Option<usize>,
}

#[derive(Clone)]
enum Binding<'m> {
    Scalar(Value),
    Offset(Offset),
    Field(Target<'m>, Offset),
}

#[derive(Clone)]
enum Target<'m> {
    Stored(Value),
    /// A local belongs to the point at which it was declared, unless all points share it.
    Local {
        local: Value,
        home: Option<Offset>,
    },
    Lazy {
        frame: usize,
        body: &'m Block,
        span: Span,
        calls: Rc<[Span]>,
    },
}

struct Inliner<'m> {
    module: &'m Module,
    out: Builder,
    frames: Vec<Frame<'m>>,
    /// The calls being expanded, outermost first.
    calls: Vec<Span>,
    layer: Layer,
    /// How far the lazy fields being expanded have moved the point.
    shift: Offset,
    depth: usize,
    /// Operations visited, which bounds both the time taken and the size of the result.
    work: usize,
}

impl<'m> Inliner<'m> {
    fn nested(&mut self, frame: usize, block: &'m Block) -> Inlined<Block> {
        self.out.open();
        self.block(frame, block)?;
        Ok(self.out.close())
    }

    /// Returns what the block yields.
    fn block(&mut self, frame: usize, block: &'m Block) -> Inlined<Option<Binding<'m>>> {
        self.depth += 1;
        let mut last = None;
        for op in block {
            self.check_limits(op.span)?;
            last = self.op(frame, op)?;
            self.frames[frame].bindings.extend(op.result.zip(last.clone()));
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
            let help =
                "a call passed as an argument is repeated at each use; store it in a temporary";
            return Err(Box::new(Diagnostic::error(Code::Limit, at, message).help(help)));
        }
        Ok(())
    }

    fn op(&mut self, frame: usize, op: &'m Op) -> Inlined<Option<Binding<'m>>> {
        let target = match &op.kind {
            OpKind::Call { callee, arguments } => {
                return self.call(frame, *callee, arguments, op.span);
            }
            OpKind::Yield(value) => return Ok(Some(self.binding(frame, *value).clone())),
            OpKind::Read { field, offset } | OpKind::ReadAt { field, offset, .. } => {
                return self.read(frame, op, *field, offset);
            }
            OpKind::Write { field, offset, value } => {
                return self.write(frame, *field, offset, *value, op.span).map(|()| None);
            }
            OpKind::If { .. }
            | OpKind::Repeat { .. }
            | OpKind::Region(_)
            | OpKind::Statement(_) => {
                return self.compound(frame, op).map(|()| None);
            }
            OpKind::Lazy(body) => {
                Target::Lazy { frame, body, span: op.span, calls: self.calls.as_slice().into() }
            }
            OpKind::Temp | OpKind::Local => self.declare(frame, op),
            _ => return Ok(self.copy(frame, op).map(Binding::Scalar)),
        };
        Ok(Some(Binding::Field(target, Offset::ZERO)))
    }

    fn declare(&mut self, frame: usize, op: &Op) -> Target<'m> {
        let function = self.frames[frame].function;
        let value = op.result.expect("a declaration has a result");
        let ValueInfo { name, span, .. } = function.info(value).clone();
        let element = function.element(value);
        if matches!(op.kind, OpKind::Temp) {
            return Target::Stored(self.out.temp(element, function.axes(value), name, span));
        }
        let home = (self.layer != Layer::Control).then_some(self.shift);
        Target::Local { local: self.out.local(element, name, span), home }
    }

    /// Copies an operation that has neither blocks nor fields.
    fn copy(&mut self, frame: usize, op: &Op) -> Option<Value> {
        let mut copy = op.clone();
        copy.operands_mut().into_iter().for_each(|operand| *operand = self.scalar(frame, *operand));
        let Some(result) = op.result else {
            self.out.push(copy);
            return None;
        };
        let ValueInfo { ty, name, .. } = self.frames[frame].function.info(result).clone();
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

    fn compound(&mut self, frame: usize, op: &'m Op) -> Inlined<()> {
        let outer = self.layer;
        let kind = match &op.kind {
            OpKind::If { condition, then, otherwise } => OpKind::If {
                condition: self.scalar(frame, *condition),
                then: self.nested(frame, then)?,
                otherwise: self.nested(frame, otherwise)?,
            },
            OpKind::Repeat { count, body } => OpKind::Repeat {
                count: self.scalar(frame, *count),
                body: self.nested(frame, body)?,
            },
            OpKind::Region(region) => {
                self.layer = Layer::Sweep;
                OpKind::Region(Box::new(Region {
                    body: self.nested(frame, &region.body)?,
                    ..**region
                }))
            }
            OpKind::Statement(statement) if outer == Layer::Point => {
                return self.block(frame, &statement.body).map(drop);
            }
            OpKind::Statement(statement) => {
                self.layer = Layer::Point;
                let calls = [&self.calls[..], &statement.calls].concat();
                let body = self.nested(frame, &statement.body)?;
                OpKind::Statement(Box::new(Statement { extent: statement.extent, calls, body }))
            }
            _ => unreachable!("this operation has no block to expand"),
        };
        self.layer = outer;
        self.out.effect(kind, op.span);
        Ok(())
    }

    fn call(
        &mut self,
        frame: usize,
        callee: FunctionId,
        arguments: &[Argument],
        span: Span,
    ) -> Inlined<Option<Binding<'m>>> {
        let function = self.module.function(callee);
        let bound = arguments.iter().map(|argument| match argument {
            Argument::Scalar(value) => self.binding(frame, *value).clone(),
            Argument::Offset(offset) => Binding::Offset(self.offset(frame, offset)),
            Argument::Field(field, offset) => {
                let (target, offset) = self.field(frame, *field, offset);
                Binding::Field(target, offset)
            }
        });
        let bindings = function.params.iter().copied().zip(bound).collect();
        self.calls.push(span);
        let result = self.activate(Frame { function, bindings, parent: None }, &function.body);
        self.calls.pop();
        result
    }

    fn activate(&mut self, frame: Frame<'m>, body: &'m Block) -> Inlined<Option<Binding<'m>>> {
        self.frames.push(frame);
        let result = self.block(self.frames.len() - 1, body);
        self.frames.pop();
        result
    }

    fn read(
        &mut self,
        frame: usize,
        op: &Op,
        field: Value,
        offset: &OffsetExpr,
    ) -> Inlined<Option<Binding<'m>>> {
        let (target, offset) = self.field(frame, field, offset);
        let level = match op.kind {
            OpKind::ReadAt { level, .. } => Some(self.scalar(frame, level)),
            _ => None,
        };
        if level.is_some() && !matches!(target, Target::Stored(_)) {
            let error = Diagnostic::error(
                Code::ComputedLevel,
                op.span,
                "only a stored field can be read at a computed level",
            );
            return Err(self.located(error.help("assign the value to a temporary field first")));
        }
        if let Target::Lazy { frame: parent, body, calls, .. } = target {
            let function = self.frames[parent].function;
            let outer = (self.shift, std::mem::replace(&mut self.calls, calls.to_vec()));
            self.shift = self.shift + offset;
            let frame = Frame { function, bindings: FxHashMap::default(), parent: Some(parent) };
            let result = self.activate(frame, body);
            (self.shift, self.calls) = outer;
            return result;
        }
        let (field, mut at) = self.place(&target, offset, op.span)?;
        let kind = match level.filter(|_| self.out.function().axes(field).has(Axis::K)) {
            Some(level) => {
                // An absolute level does not move with the point.
                at.0[Axis::K] = offset.k();
                OpKind::ReadAt { field, offset: at.into(), level }
            }
            None => OpKind::Read { field, offset: at.into() },
        };
        let element = self.out.function().element(field);
        Ok(Some(Binding::Scalar(self.out.scalar(kind, element, op.span))))
    }

    fn write(
        &mut self,
        frame: usize,
        field: Value,
        offset: &OffsetExpr,
        value: Value,
        span: Span,
    ) -> Inlined<()> {
        let (target, offset) = self.field(frame, field, offset);
        let (field, at) = self.place(&target, offset, span)?;
        if at.k() != 0 {
            let name = self.out.function().name_of(field);
            let message = format!("`{name}` is written at a vertical offset");
            let error = Diagnostic::error(Code::VerticalWrite, span, message)
                .label(format!("this writes level k{:+}", at.k()))
                .help("write the current level, and move the region's bounds instead");
            return Err(self.located(error));
        }
        self.out.write(field, at, self.scalar(frame, value), span);
        Ok(())
    }

    /// The field and the offset that an access ends up with.
    fn place(&self, target: &Target, offset: Offset, span: Span) -> Inlined<(Value, Offset)> {
        let function = self.out.function();
        let at = offset + self.shift;
        let error = match *target {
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
            Target::Lazy { span: argument, .. } => Diagnostic::error(
                Code::WriteToValue,
                span,
                "this assigns to an argument that is no field",
            )
            .related(argument, "the argument is computed here"),
        };
        Err(self.located(error))
    }

    fn located(&self, error: Diagnostic) -> Box<Diagnostic> {
        Box::new(error.called_from(&self.calls))
    }

    fn binding(&self, mut frame: usize, value: Value) -> &Binding<'m> {
        loop {
            if let Some(binding) = self.frames[frame].bindings.get(&value) {
                return binding;
            }
            frame = self.frames[frame].parent.expect("verified IR defines a value before its use");
        }
    }

    fn scalar(&self, frame: usize, value: Value) -> Value {
        match self.binding(frame, value) {
            Binding::Scalar(scalar) => *scalar,
            _ => unreachable!("verified IR uses only scalars as operands"),
        }
    }

    fn field(&self, frame: usize, field: Value, offset: &OffsetExpr) -> (Target<'m>, Offset) {
        match self.binding(frame, field) {
            Binding::Field(target, base) => (target.clone(), *base + self.offset(frame, offset)),
            _ => unreachable!("verified IR accesses only fields"),
        }
    }

    fn offset(&self, frame: usize, offset: &OffsetExpr) -> Offset {
        let term = |&(factor, term): &(i32, Value)| match self.binding(frame, term) {
            Binding::Offset(term) => term.times(factor),
            _ => unreachable!("verified IR adds only offsets"),
        };
        offset.terms.iter().map(term).fold(offset.constant, |sum, term| sum + term)
    }
}
