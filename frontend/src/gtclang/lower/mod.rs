//! Lowers a checked program to stencil IR.
//!
//! A function whose body depends on the levels of the calling region becomes one IR function for
//! each interval that it is called on. A `direction` is an offset parameter that holds a unit
//! vector, and an `offset` is two: itself, and the unit vector along its axis.

mod expressions;

use std::convert::Infallible;

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::{Interval, Offset};
use foehn_middle::limits::INLINED_OPS;
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;
use foehn_middle::stencil::{
    self as ir, Builder, Emit, Feedback, FunctionKind, Instances, Layer, Module, OffsetExpr,
    OpKind, Type, Value,
};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::findings::Findings;
use super::tree::*;

pub fn lower(program: &Program, findings: &mut Findings) -> Option<Module> {
    let mut module = Module::default();
    let mut unit = Unit {
        program,
        findings,
        globals: IndexVec::new(),
        instances: Instances::new(&mut module),
        names: program.routines.iter().map(|routine| routine.name.clone()).collect(),
    };
    for Global { name, span, value, has_default, is_fixed, .. } in &program.globals {
        unit.globals.push(unit.instances.module.globals.next_idx());
        if let (&GlobalValue::Scalar(initial), false) = (value, is_fixed) {
            unit.instances.module.globals.push(ir::Global {
                name: name.clone(),
                initial,
                has_default: *has_default,
                span: *span,
            });
        }
    }
    for (id, routine) in program.routines.iter_enumerated() {
        if routine.is_stencil() {
            unit.instantiate(id, None)?;
        }
    }
    Some(module)
}

struct Unit<'a> {
    program: &'a Program,
    findings: &'a mut Findings,
    /// For each global of the program. The entry of a fixed one means nothing.
    globals: IndexVec<GlobalId, ir::GlobalId>,
    instances: Instances<'a, (RoutineId, Option<Interval>)>,
    names: FxHashSet<String>,
}

impl Unit<'_> {
    fn instance_key(
        &self,
        id: RoutineId,
        levels: Option<Interval>,
    ) -> (RoutineId, Option<Interval>) {
        (id, levels.filter(|_| self.program.routines[id].depends_on_levels))
    }

    fn instantiate(&mut self, id: RoutineId, levels: Option<Interval>) -> Option<()> {
        let (key, routine) = (self.instance_key(id, levels), &self.program.routines[id]);
        if self.instances.get(&key).is_some() {
            return Some(());
        }
        let body = routine.body_for(key.1).expect("the checker found a body for these levels");
        for &(callee, region, _) in &body.calls {
            self.instantiate(callee, region.or(key.1))?;
        }
        let mut name = routine.name.clone();
        while key.1.is_some() && !self.names.insert(name.clone()) {
            name = format!("{name}_{}", self.instances.module.functions.len());
        }
        let kind = match routine.kind {
            RoutineKind::Entry => FunctionKind::Entry,
            RoutineKind::Hidden => FunctionKind::Stencil,
            RoutineKind::Procedure => FunctionKind::Procedure,
            RoutineKind::Function => FunctionKind::Function(self.program.real),
        };
        let mut lowering = Lowering {
            unit: self,
            routine,
            builder: Builder::new(name, kind, routine.span),
            storage: index_vec![Vec::new(); routine.variables.len()],
            levels: key.1,
            effects: 0,
        };
        lowering.declare_members();
        lowering.statements(&body.statements);
        let (is_too_large, function) = (lowering.is_too_large(), lowering.builder.finish());
        if is_too_large {
            let message = format!("the program has more than {MOST_VALUES} operations");
            return self.findings.error(Code::Limit, routine.span, message);
        }
        self.instances.add(Some(key), function);
        Some(())
    }
}

/// In a whole module.
const MOST_VALUES: usize = 2 * INLINED_OPS;

struct Lowering<'a, 'b> {
    unit: &'a mut Unit<'b>,
    routine: &'b Routine,
    builder: Builder,
    /// For each variable: a field, each element of a local, or an offset and its unit vector.
    storage: IndexVec<VariableId, Vec<Value>>,
    /// Those of the region around this code.
    levels: Option<Interval>,
    /// Counts the operations so far that must not run in an operand that C++ would pass over.
    effects: usize,
}

impl Emit for Lowering<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Lowering<'_, '_> {
    /// From then on, the rest is skipped and the function is thrown away.
    fn is_too_large(&self) -> bool {
        self.unit.instances.size(&self.builder) > MOST_VALUES
    }

    fn declare_members(&mut self) {
        let real = self.unit.program.real;
        for (Variable { name, span, kind }, storage) in
            self.routine.variables.iter().zip(&mut self.storage)
        {
            let mut param = |ty, name: String| self.builder.param(ty, Some(name), *span);
            *storage = match *kind {
                VariableKind::Field { axes, is_temporary: false } => {
                    vec![param(Type::field(real, axes), name.clone())]
                }
                VariableKind::Direction => vec![param(Type::Offset, name.clone())],
                VariableKind::Offset => {
                    vec![
                        param(Type::Offset, name.clone()),
                        param(Type::Offset, format!("{name}_axis")),
                    ]
                }
                VariableKind::Field { axes, .. } => {
                    vec![self.builder.temp(real, axes, Some(name.clone()), *span)]
                }
                VariableKind::Local(_) => Vec::new(),
            };
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let span = statement.span;
        match &statement.kind {
            _ if self.is_too_large() => {}
            StatementKind::Expr(expr) => {
                self.at_each_point(span, |lowering| _ = lowering.expr(expr));
                if self.builder.layer() == Layer::Control {
                    self.builder.effect(OpKind::Fence, span);
                }
            }
            StatementKind::Declare(id, values) => self.declare(*id, values, span),
            StatementKind::Block(inner) => self.statements(inner),
            StatementKind::If { condition, then, otherwise } => {
                self.at_each_point(span, |lowering| {
                    lowering.conditional(condition, then, otherwise, span)
                });
            }
            &StatementKind::Region { direction, levels, window, ref body } => {
                self.levels = Some(levels);
                let head = ir::Region::new(direction, levels, window, Feedback::Private);
                self.region(head, span, |lowering| lowering.statements(body));
                self.levels = None;
            }
            StatementKind::Call(call) => _ = self.call(call),
            StatementKind::Assert(condition) => self.at_each_point(span, |lowering| {
                let (block, ()) = lowering.nested(|lowering| {
                    let holds = lowering.expr_as(condition, Scalar::I1);
                    lowering.builder.effect(OpKind::Yield(holds), span);
                });
                lowering.builder.effect(OpKind::Assert(block), span);
            }),
            StatementKind::BoundaryCondition(..) => {}
            StatementKind::Return(value) => {
                let value = self.expr_as(value, self.unit.program.real);
                self.builder.effect(OpKind::Yield(value), span);
            }
        }
    }

    fn declare(&mut self, id: VariableId, values: &[Expr], span: Span) {
        let variable = self.routine.variable(id);
        let VariableKind::Local(Local { ty, length, .. }) = variable.kind else {
            unreachable!("only locals are declared by statements");
        };
        let names: Vec<_> = match length {
            Some(length) => (0..length).map(|at| format!("{}_{at}", variable.name)).collect(),
            None => vec![variable.name.clone()],
        };
        let cells: Vec<_> = names
            .into_iter()
            .map(|name| self.builder.local(ty, Some(name), variable.span))
            .collect();
        self.storage[id] = cells.clone();
        if !values.is_empty() {
            self.at_each_point(span, |lowering| {
                for (&cell, value) in cells.iter().zip(values) {
                    let value = lowering.expr_as(value, ty);
                    lowering.builder.write(cell, Offset::ZERO, value, span);
                }
            });
        }
    }

    fn conditional(
        &mut self,
        condition: &Expr,
        then: &[Statement],
        otherwise: &[Statement],
        span: Span,
    ) {
        let condition = self.expr_as(condition, Scalar::I1);
        if let Some(holds) = self.builder.known(condition) {
            return self.statements(if holds.is_true() { then } else { otherwise });
        }
        let [(then, ()), (otherwise, ())] = self.alternatives(|lowering, holds| {
            lowering.statements(if holds { then } else { otherwise });
        });
        self.builder.branch(condition, then, otherwise, span);
    }

    fn call(&mut self, call: &Call) -> Option<Value> {
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            match argument {
                Argument::Field(id, shifts) => {
                    arguments.push(ir::Argument::Field(self.storage[*id][0], self.offset(shifts)));
                }
                Argument::Call(inner) => arguments.push(ir::Argument::field(self.lazy(inner))),
                Argument::Offset(shift) => {
                    let both = [self.offset(&[*shift]), self.unit_vector(shift.along)];
                    arguments.extend(both.map(ir::Argument::Offset));
                }
                Argument::Direction(along) => {
                    arguments.push(ir::Argument::Offset(self.unit_vector(*along)))
                }
            }
        }
        let program = self.unit.program;
        self.effects +=
            usize::from(program.routines[call.callee].has_effects || program.passes_effects);
        let callee = self.unit.instances.get(&self.unit.instance_key(call.callee, self.levels));
        let callee = callee.expect("callees are instantiated first");
        self.unit.instances.call(&mut self.builder, callee, arguments, call.span)
    }

    fn value_of(&mut self, call: &Call) -> Value {
        self.call(call).expect("the checker lets only functions give values")
    }

    fn lazy(&mut self, call: &Call) -> Value {
        let path = &self.unit.program.routines[call.callee].name;
        let name = path.rsplit_once("::").map_or(&path[..], |(_, name)| name);
        let compute = |lowering: &mut Self| Ok::<_, Infallible>(lowering.value_of(call));
        let Ok(field) = self.lazy_field(name, call.span, compute);
        field
    }

    fn unit_vector(&self, along: Along) -> OffsetExpr {
        match along {
            Along::Axis(axis) => Offset::along(axis, 1).into(),
            Along::Offset(id) => OffsetExpr::parameter(self.storage[id][1]),
            Along::Direction(id) => OffsetExpr::parameter(self.storage[id][0]),
        }
    }

    fn offset(&self, shifts: &[Shift]) -> OffsetExpr {
        let mut offset = OffsetExpr::default();
        for &Shift { along, is_negated, distance } in shifts {
            if let Along::Offset(id) = along {
                let sign = if is_negated { -1 } else { 1 };
                offset.add_times(OffsetExpr::parameter(self.storage[id][0]), sign);
            }
            offset.add_times(self.unit_vector(along), distance);
        }
        offset
    }
}
