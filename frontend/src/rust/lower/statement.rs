//! Statements. The IR has no jumps: `return`, `break` and `continue` set a flag, and whatever they
//! would skip runs only where no such flag is set.

use std::rc::Rc;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Offset;
use foehn_middle::limits;
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{Block, Emit, Layer, OpKind, Type, Value};

use super::variable::Slot;
use super::{Lowered, Lowerer};
use crate::rust::tree::{Exits, Expr, ExprKind, Kind, Role, Statement, StatementKind, VariableId};

/// The locals that record jumps, where the code has any.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub returned: Option<Value>,
    pub broken: Option<Value>,
    pub continued: Option<Value>,
}

impl Lowerer<'_, '_> {
    pub(super) fn body(&mut self) -> Lowered {
        let (function, span) = (self.function, self.function.span);
        if let [rest @ .., Statement { kind: StatementKind::Return(parts), .. }] =
            &function.body[..]
            && function.role == Role::Value
            && !Exits::of(rest).returns
        {
            self.statements(rest)?;
            if !function.yields() {
                return self.give(parts, span);
            }
            let value = self.expression(&parts[0])?;
            self.builder.effect(OpKind::Yield(value), span);
            return Ok(());
        }
        self.flags.returned = self.flag(Exits::of(&function.body).returns, "returned", span);
        if let Some(ty) = function.result.as_scalar().filter(|_| function.yields()) {
            self.outputs = vec![self.builder.local(self.scalar(ty), Some("result".into()), span)];
        }
        self.statements(&function.body)?;
        if function.yields() {
            let value = self.builder.read(self.outputs[0], Offset::ZERO, span);
            self.builder.effect(OpKind::Yield(value), span);
        }
        Ok(())
    }

    fn give(&mut self, result: &[Expr], span: Span) -> Lowered {
        for (value, &output) in self.values(result)?.into_iter().zip(&self.outputs) {
            self.builder.write(output, Offset::ZERO, value, span);
        }
        Ok(())
    }

    pub(super) fn statements(&mut self, body: &[Statement]) -> Lowered {
        self.statements_after(Exits::default(), body)
    }

    /// The statements run only where none of these jumps was taken.
    pub(super) fn statements_after(&mut self, mut exits: Exits, body: &[Statement]) -> Lowered {
        for (at, statement) in body.iter().enumerate() {
            let (span, is_plain) = (statement.span, exits == Exits::default());
            match &statement.kind {
                // One branch around all that follows is cheaper than one that each `let` leaves.
                StatementKind::Let(..) if !is_plain && self.can_nest(&body[at..]) => {
                    self.depth += 1;
                    self.unless(exits, span, |this| this.statements(&body[at..]))?;
                    self.depth -= 1;
                    break;
                }
                StatementKind::Let(ids, parts) => self.bind(ids, parts, exits, span)?,
                StatementKind::Call(call)
                    if self.builder.layer() == Layer::Sweep
                        && self.block.functions[call.callee].role == Role::Procedure
                        && is_plain =>
                {
                    self.call(call, span)?;
                }
                _ => self.at_each_point(span, |this| {
                    this.unless(exits, span, |this| this.statement(statement))
                })?,
            }
            exits = exits.after(statement);
            if self.block.instances.size(&self.builder) > limits::INLINED_OPS {
                let message =
                    format!("this block needs more than {} operations", limits::INLINED_OPS);
                return Err(Box::new(Diagnostic::error(Code::Limit, span, message)));
            }
        }
        Ok(())
    }

    fn can_nest(&self, rest: &[Statement]) -> bool {
        self.builder.layer() == Layer::Point
            && self.depth < limits::NESTING / 8
            && !declared(rest).any(|id| self.is_shared(id))
    }

    /// Whether it is a `let` that other points read from memory, whichever way this point goes.
    fn is_shared(&self, id: VariableId) -> bool {
        self.variables[id].is_shifted && self.variables[id].kind == Kind::Stored
    }

    /// Forgets the variables of statements whose block has ended.
    pub(super) fn forget(&mut self, body: &[Statement]) {
        declared(body).for_each(|id| self.slots[id].clear());
    }

    /// Runs the code where none of these jumps was taken.
    pub(super) fn unless(
        &mut self,
        exits: Exits,
        span: Span,
        code: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let Some(condition) = self.stays(exits, span) else { return code(self) };
        let (then, outcome) = self.nested(code);
        self.builder.branch(condition, then, Block::new(), span);
        outcome
    }

    /// Whether none of these jumps was taken, if there are any.
    pub(super) fn stays(&mut self, exits: Exits, span: Span) -> Option<Value> {
        let Flags { returned, broken, continued } = self.flags;
        let mut left = None;
        for (flag, may) in
            [(returned, exits.returns), (broken, exits.breaks), (continued, exits.continues)]
        {
            let Some(flag) = flag.filter(|_| may) else { continue };
            let taken = self.builder.read(flag, Offset::ZERO, span);
            left =
                Some(left.map_or(taken, |left| self.builder.prim(Prim::Or, &[left, taken], span)));
        }
        Some(self.builder.prim(Prim::Not, &[left?], span))
    }

    pub(super) fn flag(&mut self, is_needed: bool, name: &str, span: Span) -> Option<Value> {
        is_needed.then(|| self.builder.local(Scalar::I1, Some(name.into()), span))
    }

    fn raise(&mut self, flag: Option<Value>, span: Span) {
        let truth = self.builder.constant(Constant::bool(true), span);
        self.builder.write(flag.expect("each jump has its flag"), Offset::ZERO, truth, span);
    }

    fn bind(
        &mut self,
        ids: &[VariableId],
        mut parts: &[Expr],
        exits: Exits,
        span: Span,
    ) -> Lowered {
        let (mut cells, mut is_for_all) = (Vec::new(), false);
        for &id in ids {
            let (variable, own) = (self.variables[id].clone(), parts);
            let own = &own[..variable.scalar_count()];
            parts = &parts[own.len()..];
            self.slots[id] = match variable.kind {
                Kind::Uniform if !variable.is_mutable => {
                    self.values(own)?.into_iter().map(Slot::Value).collect()
                }
                Kind::Computed { .. } if variable.is_shifted => {
                    let lazies = own.iter().map(|part| self.lazy(part, &variable.label()));
                    lazies.map(|lazy| lazy.map(Slot::Place)).collect::<Lowered<_>>()?
                }
                _ => {
                    let (owner, is_shared) =
                        ((self.function.role, self.scalar(variable.ty)), self.is_shared(id));
                    let storage = self.allocate(&variable, owner, is_shared, span);
                    is_for_all |= is_shared && !own[0].assigns();
                    cells.extend(storage.cells.into_iter().zip(own));
                    storage.fields.into_iter().map(Slot::Place).collect()
                }
            };
        }
        // Each statement has its own extent, so only what belongs together shares one.
        let together =
            cells.chunk_by(|((a, _), this), ((b, _), next)| match (&this.kind, &next.kind) {
                (ExprKind::Part(this, _), ExprKind::Part(next, _)) if Rc::ptr_eq(this, next) => {
                    true
                }
                _ => a == b,
            });
        let exits = if is_for_all { Exits::default() } else { exits };
        for cells in together {
            self.at_each_point(span, |this| {
                this.unless(exits, span, |this| this.fill(cells, span))
            })?;
        }
        Ok(())
    }

    pub(super) fn assert(
        &mut self,
        span: Span,
        holds: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered {
        let (block, outcome) = self.nested(|this| {
            holds(this).map(|holds| this.builder.effect(OpKind::Yield(holds), span))
        });
        self.hazards += 1;
        self.builder.effect(OpKind::Assert(block), span);
        outcome
    }

    fn statement(&mut self, statement: &Statement) -> Lowered {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Declare(id) => {
                let variable = &self.function.variables[*id];
                match variable.kind {
                    Kind::Field(axes) => {
                        let ty = Type::Field(self.scalar(variable.ty), axes, variable.ir_dims());
                        let temp = self.builder.temp_of(ty, Some(variable.label()), span);
                        self.slots[*id] = vec![Slot::Place(temp)];
                    }
                    _ => self.declare_reduction(*id),
                }
            }
            StatementKind::Let(ids, parts) => self.bind(ids, parts, Exits::default(), span)?,
            StatementKind::Assign(accesses, parts) => {
                let values = self.values(parts)?;
                self.assign(accesses, values, span)?;
            }
            StatementKind::Assert(holds) => self.assert(span, |this| this.expression(holds))?,
            StatementKind::Reduce(id, value) => {
                let value = self.expression(value)?;
                self.reduce(*id, self.place(*id), value, span);
            }
            StatementKind::If { condition, then, otherwise } => {
                let condition = self.expression(condition)?;
                let [(then, first), (otherwise, second)] = self.alternatives(|this, holds| {
                    let body = if holds { then } else { otherwise };
                    this.statements(body).map(|()| this.forget(body))
                });
                self.builder.branch(condition, then, otherwise, span);
                first.and(second)?;
            }
            StatementKind::For { counter, range, body } => {
                self.counted_loop(*counter, range, body, span)?
            }
            StatementKind::While { condition, body } => {
                self.open_loop(condition.as_ref(), body, span)?
            }
            StatementKind::Sweep(sweep) => {
                self.with_settled_scalars(span, |this| this.sweep(sweep, span))?
            }
            StatementKind::Call(call) => {
                let run = |this: &mut Self| this.call(call, span).map(drop);
                match self.builder.layer() {
                    Layer::Control => self.with_settled_scalars(span, run)?,
                    _ => run(self)?,
                }
            }
            StatementKind::Return(parts) => {
                self.give(parts, span)?;
                self.raise(self.flags.returned, span);
            }
            StatementKind::Break => self.raise(self.flags.broken, span),
            StatementKind::Continue => self.raise(self.flags.continued, span),
        }
        Ok(())
    }

    /// Lets the code see the mutable scalars of control code as values, which no offset can move.
    fn with_settled_scalars(
        &mut self,
        span: Span,
        code: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let outer = self.slots.clone();
        for (slots, variable) in self.slots.iter_mut().zip(&self.variables) {
            for slot in
                slots.iter_mut().filter(|_| variable.kind == Kind::Uniform && variable.is_shifted)
            {
                if let Slot::Place(local) = *slot {
                    *slot = Slot::Value(self.builder.read(local, Offset::ZERO, span));
                }
            }
        }
        code(self)?;
        self.slots = outer;
        Ok(())
    }
}

/// The variables of the `let`s that stand directly in a block.
fn declared(body: &[Statement]) -> impl Iterator<Item = VariableId> {
    body.iter().flat_map(|statement| match &statement.kind {
        StatementKind::Let(ids, _) => ids.iter().copied(),
        _ => [].iter().copied(),
    })
}
