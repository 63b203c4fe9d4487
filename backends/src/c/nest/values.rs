//! Values in a nest: definitions, loads and stores, on scalars and on vectors.

use foehn_middle::geometry::Axis;
use foehn_middle::loops::{Access, Index, Op, Param, Value};
use foehn_middle::scalar::{Prim, Scalar};

use super::super::fast_math;
use super::super::prims::{self, Binding, Expr};
use super::super::scalars::{literal, scalar_type};
use super::{Printer, arrays};
use crate::code::{commas, emit};
use crate::names::c_identifier;

/// A longer expression gets a name.
const LONGEST_INLINED: usize = 96;

impl Printer<'_> {
    /// In the point-by-point copy of a vector loop, nothing is.
    fn is_vector(&self, value: Value) -> bool {
        self.nest.info(value).is_vector && self.vector.is_some()
    }

    fn type_of(&mut self, value: Value) -> String {
        let ty = self.nest.info(value).ty;
        if self.is_vector(value) {
            self.helpers.vector_type(ty, self.lanes)
        } else {
            scalar_type(ty).into()
        }
    }

    pub fn value(&mut self, value: Value) -> Expr {
        let expr = self.values[self.splats.get(&value).unwrap_or(&value)].clone();
        if self.splats.contains_key(&value) && self.is_vector(value) {
            return Expr::call(&self.helpers.splat(self.nest.info(value).ty, self.lanes), &[expr]);
        }
        expr
    }

    pub fn define(&mut self, value: Value, op: &Op) {
        let info = self.nest.info(value);
        let expr = match op {
            Op::Splat(scalar) => return self.splats.extend([(value, *scalar)]),
            Op::Constant(constant) => {
                return self.values.extend([(value, Expr::atom(literal(*constant)))]);
            }
            Op::Extern { index, guard, arguments } => {
                return self.call_extern(value, *index, *guard, arguments);
            }
            Op::Scalar(index) => Expr::atom(format!("self->s_{}", self.interface.scalars[*index])),
            Op::Index(index) if self.is_vector(value) => {
                Expr::call(&self.helpers.iota(self.lanes), &[Expr::atom(self.index(index))])
            }
            Op::Index(index) => Expr::atom(format!("(int32_t)({})", self.index(index))),
            Op::Load(access) => self.load(value, access),
            Op::Gather(access, level) => self.gather(access, *level),
            Op::Prim(prim, operands) => self.prim(value, *prim, operands),
            Op::Variable(first) => self.value(*first),
            Op::LaneMax(vector) | Op::FirstLane(vector) | Op::Slide(vector, _)
                if self.vector.is_none() =>
            {
                self.value(*vector)
            }
            Op::FirstLane(vector) => {
                let lane = format!("FOEHN_LANE({}, 0)", self.value(*vector).text);
                Expr::call(&self.helpers.splat(info.ty, self.lanes), &[Expr::atom(lane)])
            }
            Op::Slide(before, next) => Expr::call(
                &self.helpers.slide(info.ty, self.lanes),
                &[self.value(*before), self.value(*next)],
            ),
            Op::LaneMax(vector) => Expr::call(
                &self.helpers.lane_max(self.lanes),
                &[self.value(*vector), Expr::atom("lanes")],
            ),
        };
        let name = match op {
            Op::Scalar(index) => Some(self.kernel.signature.scalars[*index].name.clone()),
            _ => info.name.clone(),
        };
        let is_variable = matches!(op, Op::Variable(_));
        if name.is_none()
            && !is_variable
            && self.uses.can_inline(value)
            && expr.text.len() <= LONGEST_INLINED
        {
            return self.values.extend([(value, expr)]);
        }
        let name = name.unwrap_or_else(|| match op {
            Op::Load(access) => format!(
                "{}{}",
                self.arrays[&access.array].trim_end_matches('_'),
                arrays::tag(access)
            ),
            _ => "t".into(),
        });
        let name = self.declare(value, &name, if is_variable { "" } else { "const " }, &expr.text);
        if self.uses.count(value) == 0 {
            emit!(self.code, "(void){name};");
        }
    }

    fn declare(&mut self, value: Value, name: &str, qualifier: &str, initial: &str) -> String {
        let (name, ty) = (self.scope.fresh(&c_identifier(name)), self.type_of(value));
        emit!(self.code, "{qualifier}{ty} {name} = {initial};");
        self.values.insert(value, Expr::atom(&name));
        name
    }

    fn prim(&mut self, value: Value, prim: Prim, operands: &[Value]) -> Expr {
        let info = self.nest.info(value);
        let types: Vec<_> = operands.iter().map(|&it| self.nest.info(it).ty).collect();
        let splats = operands.iter().filter(|it| self.splats.contains_key(it)).count();
        let stays_scalar = splats == 1 && prims::broadcasts(prim, info.ty);
        let operand = |it: &Value| {
            self.value(self.splats.get(it).copied().filter(|_| stays_scalar).unwrap_or(*it))
        };
        let operands: Vec<_> = operands.iter().map(operand).collect();
        if let Prim::Library(function) = prim
            && self.unit.options.fast_math
            && self.is_vector(value)
            && let Some(fast) = fast_math::function(self.helpers, self.lanes, function, info.ty)
        {
            return Expr::call(&fast, &operands);
        }
        match self.is_vector(value) {
            true => prims::vector(self.helpers, self.lanes, prim, &types, info.ty, &operands),
            false => prims::scalar(self.helpers, prim, &types, info.ty, &operands),
        }
    }

    fn call_extern(&mut self, value: Value, index: usize, guard: Value, arguments: &[Value]) {
        let (info, is_vector) = (self.nest.info(value), self.is_vector(value));
        let mut operand = |it: &Value| match self.splats.get(it) {
            Some(scalar) => self.values[scalar].text.clone(),
            None if is_vector => {
                self.helpers.lane(&self.values[it].text, self.nest.info(*it).ty, self.lanes)
            }
            None => self.value(*it).text,
        };
        let (guard, arguments) = (operand(&guard), commas(arguments.iter().map(operand)));
        let call = format!(
            "({}){}({arguments})",
            scalar_type(info.ty),
            self.kernel.signature.externs[index].0
        );
        let name = info.name.as_deref().unwrap_or("t");
        if !is_vector {
            self.declare(value, name, "const ", &format!("{guard} ? {call} : 0"));
            return;
        }
        // Truth values are collected as integers.
        let is_truth = info.ty == Scalar::I1;
        let ty = self
            .helpers
            .vector_type(if is_truth { self.lanes.integer() } else { info.ty }, self.lanes);
        let (name, sign) = (self.scope.fresh(&c_identifier(name)), if is_truth { "-" } else { "" });
        emit!(self.code, "{ty} {name} = {{0}};");
        emit!(self.code, "for (int l = lanes.first; l < lanes.end; l++)");
        emit!(self.code, "  if ({guard}) FOEHN_LANE({name}, l) = {sign}{call};");
        let result = if is_truth { format!("{}_of({name})", self.type_of(value)) } else { name };
        self.values.insert(value, Expr::atom(result));
    }

    /// All variables change at once, so a new value that may read one of them is saved first.
    pub fn assign(&mut self, pairs: &[(Value, Value)]) {
        let mut assignments = Vec::new();
        for &(variable, value) in pairs.iter().filter(|(variable, value)| variable != value) {
            let (target, mut source) = (self.value(variable).text, self.value(value).text);
            let may_change = self.uses.can_inline(value) || pairs.iter().any(|it| it.0 == value);
            if pairs.len() > 1 && may_change {
                let (next, ty) =
                    (self.scope.fresh(&format!("next_{target}")), self.type_of(variable));
                emit!(self.code, "const {ty} {next} = {source};");
                source = next;
            }
            assignments.push(format!("{target} = {source};"));
        }
        assignments.iter().for_each(|line| self.code.line(line));
    }

    /// The stride between lanes, unless it is known to be 1.
    fn lane_stride(&self, access: &Access) -> Option<Expr> {
        let vector = self
            .vector
            .as_ref()
            .filter(|it| it.is_strided && !self.is_contiguous(access.array, it.axis))?;
        Some(Expr::atom(self.stride(access.array, vector.axis)))
    }

    fn load(&mut self, value: Value, access: &Access) -> Expr {
        let ty = self.element(access.array);
        if !self.is_vector(value) {
            return truth_of(Expr::atom(self.cell(access)), ty);
        }
        let mut arguments = vec![Expr::atom(self.address(access))];
        arguments.extend(self.lane_stride(access));
        let load = match (arguments.len(), self.uses.count(value)) {
            (2, _) => self.helpers.collect(ty, self.lanes),
            (_, 1) => self.helpers.load(ty, self.lanes),
            _ => self.helpers.load_once(ty, self.lanes),
        };
        Expr::call(&load, &arguments)
    }

    fn gather(&mut self, access: &Access, level: Value) -> Expr {
        let (ty, level, level_stride) =
            (self.element(access.array), self.value(level), self.stride(access.array, Axis::K));
        let Some(vector) = &self.vector else {
            let element = format!(
                "(&{})[{} * {level_stride}]",
                self.cell(access),
                level.at_least(Binding::Prefix)
            );
            return truth_of(Expr { text: element, binding: Binding::Atom }, ty);
        };
        let moves = access.moves_with(vector.var, vector.axis);
        let stride = if moves { self.stride(access.array, vector.axis) } else { "0".into() };
        let arguments =
            [Expr::atom(self.address(access)), Expr::atom(stride), level, Expr::atom(level_stride)];
        Expr::call(&self.helpers.gather(ty, self.lanes), &arguments)
    }

    pub fn store(&mut self, access: &Access, value: Value, is_streaming: bool) {
        let (ty, value) = (self.element(access.array), self.value(value));
        if self.vector.is_none() {
            return emit!(self.code, "{} = {};", self.cell(access), value.text);
        }
        // All lanes of a strand's buffer are written, since all are read.
        let is_in_lanes = access.index[Axis::I] == Index::Param(Param::Lane);
        let lanes = if is_in_lanes {
            format!("foehn_whole({})", self.lanes.count())
        } else {
            "lanes".into()
        };
        let mut arguments = vec![Expr::atom(self.address(access)), value, Expr::atom(lanes)];
        let store = if let Some(stride) = self.lane_stride(access) {
            arguments.push(stride);
            self.helpers.spread(ty, self.lanes)
        } else if let Some(stream) =
            is_streaming.then(|| self.helpers.stream(ty, self.lanes)).flatten()
        {
            let has_sweeps = self.vector.as_ref().is_some_and(|it| it.has_sweeps);
            let fills_line = if has_sweeps { " && FOEHN_VECTOR_BYTES == 64" } else { "" };
            arguments.push(Expr::atom(format!("{}{fills_line}", self.large())));
            stream
        } else {
            self.helpers.store(ty, self.lanes)
        };
        emit!(self.code, "{};", Expr::call(&store, &arguments).text);
    }
}

fn truth_of(element: Expr, ty: Scalar) -> Expr {
    if ty == Scalar::I1 { Expr::infix(&element, "!=", &Expr::atom("0")) } else { element }
}
