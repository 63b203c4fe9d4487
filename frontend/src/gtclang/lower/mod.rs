//! Lowers a checked program to stencil IR.
//!
//! A function whose body depends on the levels of the calling region becomes one IR function for
//! each interval that it is called on. A `direction` is an offset parameter that holds a unit
//! vector, and an `offset` is two: itself, and the unit vector along its axis.

mod expressions;
mod known;

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::{Axes, Interval, Offset};
use foehn_middle::limits::INLINED_OPS;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::{
    self as ir, Builder, Feedback, FunctionId, FunctionKind, Layer, Module, OffsetExpr, OpKind,
    Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::Findings;
use super::tree::*;
use known::Known;

pub fn lower(program: &Program, findings: &mut Findings) -> Option<Module> {
    let mut unit = Unit {
        program,
        findings,
        module: Module::default(),
        globals: Vec::new(),
        instances: FxHashMap::default(),
        names: program.routines.iter().map(|routine| routine.name.clone()).collect(),
        values: 0,
    };
    for Global { name, span, value, is_fixed, .. } in &program.globals {
        unit.globals.push(ir::GlobalId(unit.module.globals.len() as u32));
        if let (&GlobalValue::Scalar(initial), false) = (value, is_fixed) {
            unit.module.globals.push(ir::Global { name: name.clone(), initial, span: *span });
        }
    }
    for (index, routine) in program.routines.iter().enumerate() {
        if routine.is_stencil() {
            unit.instantiate(RoutineId(index), None)?;
        }
    }
    Some(unit.module)
}

struct Unit<'a> {
    program: &'a Program,
    findings: &'a mut Findings,
    module: Module,
    /// For each global of the program. The entry of a fixed one means nothing.
    globals: Vec<ir::GlobalId>,
    instances: FxHashMap<(RoutineId, Option<Interval>), FunctionId>,
    names: FxHashSet<String>,
    /// In the functions that are finished.
    values: usize,
}

impl Unit<'_> {
    fn instance_key(
        &self,
        id: RoutineId,
        levels: Option<Interval>,
    ) -> (RoutineId, Option<Interval>) {
        (id, levels.filter(|_| self.program.routines[id.0].depends_on_levels))
    }

    fn instantiate(&mut self, id: RoutineId, levels: Option<Interval>) -> Option<()> {
        let (key, routine) = (self.instance_key(id, levels), &self.program.routines[id.0]);
        if self.instances.contains_key(&key) {
            return Some(());
        }
        let body = routine.body_for(key.1).expect("the checker found a body for these levels");
        for &(callee, region, _) in &body.calls {
            self.instantiate(callee, region.or(key.1))?;
        }
        let mut name = routine.name.clone();
        while key.1.is_some() && !self.names.insert(name.clone()) {
            name = format!("{name}_{}", self.module.functions.len());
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
            storage: vec![Vec::new(); routine.variables.len()],
            layer: kind.layer(),
            levels: key.1,
            known: Known::default(),
            effects: 0,
        };
        lowering.declare_members();
        lowering.statements(&body.statements);
        let (is_too_large, function) = (lowering.is_too_large(), lowering.builder.finish());
        if is_too_large {
            let message = format!("the program has more than {MOST_VALUES} operations");
            return self.findings.error(Code::Limit, routine.span, message);
        }
        self.values += function.values.len();
        self.instances.insert(key, self.module.add_function(function));
        Some(())
    }
}

/// In a whole module. Arrays and overloads make this more than the source has tokens.
const MOST_VALUES: usize = 2 * INLINED_OPS;

struct Lowering<'a, 'b> {
    unit: &'a mut Unit<'b>,
    routine: &'b Routine,
    builder: Builder,
    /// For each variable: a field, each element of a local, or an offset and its unit vector.
    storage: Vec<Vec<Value>>,
    layer: Layer,
    /// Those of the region around this code.
    levels: Option<Interval>,
    known: Known,
    /// Counts the operations so far that must not run in an operand that C++ would pass over.
    effects: usize,
}

impl Lowering<'_, '_> {
    /// From then on, the rest is skipped and the function is thrown away.
    fn is_too_large(&self) -> bool {
        self.unit.values + self.builder.function().values.len() > MOST_VALUES
    }

    fn declare_members(&mut self) {
        let real = self.unit.program.real;
        for (Variable { name, span, kind }, storage) in
            self.routine.variables.iter().zip(&mut self.storage)
        {
            let mut param = |ty, name: String| self.builder.param(ty, Some(name), *span);
            *storage = match *kind {
                VariableKind::Field { axes, is_temporary: false } => {
                    vec![param(Type::Field(real, axes), name.clone())]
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
                if self.layer == Layer::Control {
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
                (self.layer, self.levels) = (Layer::Sweep, Some(levels));
                self.builder.open();
                self.statements(body);
                let (body, feedback) = (self.builder.close(), Feedback::Private);
                (self.layer, self.levels) = (Layer::Control, None);
                let region = ir::Region { direction, levels, window, feedback, body };
                self.builder.effect(OpKind::Region(Box::new(region)), span);
            }
            StatementKind::Call(call) => {
                let kind = self.call(call);
                self.builder.effect(kind, call.span);
            }
            StatementKind::BoundaryCondition(..) => {}
            StatementKind::Return(value) => {
                let value = self.expr_as(value, self.unit.program.real);
                self.builder.effect(OpKind::Yield(value), span);
            }
        }
    }

    /// In a sweep, makes a statement of what `fill` emits.
    fn at_each_point(&mut self, span: Span, fill: impl FnOnce(&mut Self)) {
        if self.layer != Layer::Sweep {
            return fill(self);
        }
        self.layer = Layer::Point;
        self.builder.open();
        fill(self);
        self.builder.close_statement(span);
        self.layer = Layer::Sweep;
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
        if self.layer == Layer::Control {
            cells.iter().for_each(|&cell| self.known.set(cell, Some(Constant::zero(ty))));
        }
        self.storage[id.0] = cells.clone();
        if !values.is_empty() {
            self.at_each_point(span, |lowering| {
                for (&cell, value) in cells.iter().zip(values) {
                    let value = lowering.expr_as(value, ty);
                    lowering.write_local(cell, value, span);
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
        if let Some(holds) = self.known.get(condition) {
            return self.statements(if holds.is_true() { then } else { otherwise });
        }
        let [(then, ()), (otherwise, ())] = self.alternatives(|lowering, holds| {
            lowering.statements(if holds { then } else { otherwise });
        });
        self.builder.effect(OpKind::If { condition, then, otherwise }, span);
    }

    /// Makes the blocks for a true and for a false condition, of which only one will run.
    fn alternatives<T>(
        &mut self,
        mut fill: impl FnMut(&mut Self, bool) -> T,
    ) -> [(ir::Block, T); 2] {
        let mut assigned = Vec::new();
        let blocks = [true, false].map(|holds| {
            let mark = self.known.mark();
            self.builder.open();
            let result = fill(self, holds);
            assigned.extend(self.known.undo(mark));
            (self.builder.close(), result)
        });
        assigned.into_iter().for_each(|cell| self.known.set(cell, None));
        blocks
    }

    /// Emits the arguments, and returns the call.
    fn call(&mut self, call: &Call) -> OpKind {
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            match argument {
                Argument::Field(id, shifts) => {
                    arguments.push(ir::Argument::Field(self.storage[id.0][0], self.offset(shifts)));
                }
                Argument::Call(inner) => {
                    arguments.push(ir::Argument::Field(self.lazy(inner), OffsetExpr::default()))
                }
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
            usize::from(program.routines[call.callee.0].has_effects || program.passes_effects);
        let callee = self.unit.instances[&self.unit.instance_key(call.callee, self.levels)];
        OpKind::Call { callee, arguments }
    }

    fn lazy(&mut self, call: &Call) -> Value {
        let program = self.unit.program;
        self.builder.open();
        let kind = self.call(call);
        let value = self.builder.scalar(kind, program.real, call.span);
        self.builder.effect(OpKind::Yield(value), call.span);
        let name = program.routines[call.callee.0].name.rsplit("::").next().map(str::to_owned);
        let kind = OpKind::Lazy(self.builder.close());
        self.builder.define(kind, Type::Field(program.real, Axes::IJK), name, call.span)
    }

    fn unit_vector(&self, along: Along) -> OffsetExpr {
        let parameter = match along {
            Along::Axis(axis) => return Offset::along(axis, 1).into(),
            Along::Offset(id) => self.storage[id.0][1],
            Along::Direction(id) => self.storage[id.0][0],
        };
        OffsetExpr { constant: Offset::ZERO, terms: vec![(1, parameter)] }
    }

    fn offset(&self, shifts: &[Shift]) -> OffsetExpr {
        let mut offset = OffsetExpr::default();
        for &Shift { along, is_negated, distance } in shifts {
            if let Along::Offset(id) = along {
                offset.terms.push((if is_negated { -1 } else { 1 }, self.storage[id.0][0]));
            }
            let unit = self.unit_vector(along);
            offset.constant = offset.constant + unit.constant.times(distance);
            let terms = unit.terms.into_iter().filter(|_| distance != 0);
            offset.terms.extend(terms.map(|(_, parameter)| (distance, parameter)));
        }
        offset
    }
}
