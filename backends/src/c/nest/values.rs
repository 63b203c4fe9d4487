//! Values in a nest: definitions, loads and stores, on scalars and on vectors.

use foehn_middle::loops::{Access, Op, Value};
use foehn_middle::scalar::{Prim, Scalar};

use super::super::prims::{self, Expr};
use super::super::scalars::{literal, scalar_type};
use super::Printer;
use crate::code::{commas, emit};
use crate::names::c_identifier;

/// A longer expression gets a name.
const LONGEST_INLINED: usize = 96;
/// `t` would be taken for the temperature.
const UNNAMED: &str = "v";

impl Printer<'_> {
    fn is_vector(&self, value: Value) -> bool {
        self.nest.info(value).is_vector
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
        if self.splats.contains_key(&value) {
            return Expr::call(&self.helpers.splat(self.nest.info(value).ty, self.lanes), &[expr]);
        }
        expr
    }

    pub fn define(&mut self, value: Value, op: &Op) {
        let info = self.nest.info(value);
        let expr = match op {
            Op::Splat(scalar) => return self.splats.extend([(value, *scalar)]),
            Op::Constant(constant) => {
                self.constants.insert(value);
                return self.values.extend([(value, Expr::atom(literal(*constant)))]);
            }
            Op::Extern { index, guard, arguments } => {
                return self.call_extern(value, *index, *guard, arguments);
            }
            Op::Scalar(index) => {
                self.frame.has_scalars = true;
                truth_of(
                    Expr::atom(format!("self->s_{}", self.interface.scalars[index.index()])),
                    info.ty,
                )
            }
            Op::Index(index) if self.is_vector(value) => {
                Expr::call(&self.helpers.iota(self.lanes), &[Expr::atom(self.index(index))])
            }
            Op::Index(index) => Expr::atom(format!("(int32_t)({})", self.index(index))),
            Op::Load(access) => self.load(value, access),
            Op::Prim(prim, operands) => self.prim(value, *prim, operands),
            Op::Variable(first) => self.value(*first),
            Op::FirstLane(vector) => {
                let lane = format!("FOEHN_LANE({}, 0)", self.value(*vector).text);
                Expr::call(&self.helpers.splat(info.ty, self.lanes), &[Expr::atom(lane)])
            }
            Op::Slide(before, next) => Expr::call(
                &self.helpers.slide(info.ty, self.lanes),
                &[self.value(*before), self.value(*next), lanes()],
            ),
            Op::Any(mask) | Op::AnyStored(mask) => {
                let first = if matches!(op, Op::Any(_)) { "0" } else { "lanes.first" };
                let arguments = [self.value(*mask), Expr::atom(first), Expr::atom("lanes.end")];
                Expr::call(&self.helpers.any(self.lanes), &arguments)
            }
        };
        let name = match op {
            Op::Scalar(index) => Some(self.kernel.signature.scalars[*index].name.clone()),
            _ => info.name.clone(),
        };
        let is_variable = matches!(op, Op::Variable(_));
        if !matches!(op, Op::Scalar(_))
            && self.uses.can_inline(value)
            && expr.text.len() <= LONGEST_INLINED
        {
            return self.values.extend([(value, expr)]);
        }
        self.declare(value, name.as_deref(), if is_variable { "" } else { "const " }, &expr.text);
    }

    fn declare(&mut self, value: Value, name: Option<&str>, qualifier: &str, initial: &str) {
        let is_array = |name| self.arrays.values().any(|array| *array == c_identifier(name));
        let name = &match name {
            Some(name) if is_array(name) => format!("{name}_here"),
            _ => name.unwrap_or(UNNAMED).to_owned(),
        };
        let (name, ty) = (self.scope.fresh(&c_identifier(name)), self.type_of(value));
        emit!(self.code, "{qualifier}{ty} {name} = {initial};");
        self.values.insert(value, Expr::atom(name));
    }

    fn prim(&mut self, value: Value, prim: Prim, operands: &[Value]) -> Expr {
        let info = self.nest.info(value);
        let types: Vec<_> = operands.iter().map(|&it| self.nest.info(it).ty).collect();
        let splats = operands.iter().filter(|it| self.splats.contains_key(it)).count();
        let stays_scalar = splats == 1 && prims::broadcasts(prim, info.ty);
        let operand = |it: &Value| {
            self.value(self.splats.get(it).copied().filter(|_| stays_scalar).unwrap_or(*it))
        };
        let mut operands: Vec<_> = operands.iter().map(operand).collect();
        if matches!(prim, Prim::Library(_)) && self.is_vector(value) {
            operands.push(Expr::atom("lanes.step"));
        }
        match self.is_vector(value) {
            true => prims::vector(self.helpers, self.lanes, prim, &types, info.ty, &operands),
            false => prims::scalar(self.helpers, prim, &types, info.ty, &operands),
        }
    }

    fn call_extern(&mut self, value: Value, index: usize, guard: Value, arguments: &[Value]) {
        let (info, is_vector) = (self.nest.info(value), self.is_vector(value));
        self.helpers.calls_library = true;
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
        let name = info.name.as_deref();
        if !is_vector {
            self.declare(value, name, "const ", &format!("{guard} ? {call} : 0"));
            return;
        }
        // Truth values are collected as integers.
        let is_truth = info.ty == Scalar::I1;
        let ty = self
            .helpers
            .vector_type(if is_truth { self.lanes.integer() } else { info.ty }, self.lanes);
        let (name, sign) = (
            self.scope.fresh(&c_identifier(name.unwrap_or(UNNAMED))),
            if is_truth { "-" } else { "" },
        );
        emit!(self.code, "{ty} {name} = {{0}};");
        emit!(self.code, "for (int l = lanes.first; l < lanes.end; l++)");
        emit!(self.code, "  if ({guard}) FOEHN_LANE({name}, l) = {sign}{call};");
        let result = if is_truth { format!("{}_of({name})", self.type_of(value)) } else { name };
        self.values.insert(value, Expr::atom(result));
    }

    /// All variables change at once. So one changes only after its old value has been passed on,
    /// and where that cannot be arranged the new value is saved first.
    pub fn assign(&mut self, pairs: &[(Value, Value)]) {
        let mut pairs: Vec<_> = pairs.iter().filter(|(to, from)| to != from).copied().collect();
        let mut assignments = Vec::new();
        while !pairs.is_empty() {
            let is_free = |&(to, _): &(Value, Value)| pairs.iter().all(|&(_, from)| from != to);
            let free = pairs.iter().position(is_free);
            let (variable, value) = pairs.remove(free.unwrap_or(0));
            let (target, mut source) = (self.value(variable).text, self.value(value).text);
            let mut words = source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            if words.any(|word| assignments.iter().any(|(changed, _)| changed == word)) {
                let (next, ty) =
                    (self.scope.fresh(&format!("next_{target}")), self.type_of(variable));
                emit!(self.code, "const {ty} {next} = {source};");
                source = next;
            }
            assignments.push((target, source));
        }
        assignments.iter().for_each(|(target, source)| emit!(self.code, "{target} = {source};"));
    }

    fn load(&mut self, value: Value, access: &Access) -> Expr {
        let ty = self.element(access.array);
        if !self.is_vector(value) {
            return truth_of(Expr::atom(self.cell(access)), ty);
        }
        let mut arguments = self.lanes_of(access);
        let load = match (arguments.len(), self.uses.count(value)) {
            (count @ 3.., _) => self.helpers.gather(ty, self.lanes, count / 2 - 1),
            (2, _) if self.nest.is_padded => self.helpers.take(ty, self.lanes),
            (2, _) => self.helpers.collect(ty, self.lanes),
            (_, 1) => self.helpers.load(ty, self.lanes),
            _ => self.helpers.load_once(ty, self.lanes),
        };
        arguments.push(lanes());
        Expr::call(&load, &arguments)
    }

    pub fn store(&mut self, access: &Access, value: Value, is_streaming: bool) {
        let (ty, value) = (self.element(access.array), self.value(value));
        if self.vector.is_none() {
            return emit!(self.code, "{} = {};", self.cell(access), value.text);
        }
        let mut arguments = self.lanes_of(access);
        let (store, rest) = if arguments.len() > 2 {
            (self.helpers.scatter(ty, self.lanes, arguments.len() / 2 - 1), vec![lanes()])
        } else if self.nest.is_padded && arguments.len() == 2 {
            (self.helpers.give(ty, self.lanes), vec![lanes()])
        } else if self.nest.is_padded || access.is_in_lanes() {
            (self.helpers.put(ty, self.lanes), vec![])
        } else if arguments.len() == 2 {
            (self.helpers.spread(ty, self.lanes), vec![lanes()])
        } else if is_streaming {
            (self.helpers.stream(ty, self.lanes), vec![lanes(), Expr::atom("streams")])
        } else {
            (self.helpers.store(ty, self.lanes), vec![lanes()])
        };
        arguments.extend([value].into_iter().chain(rest));
        emit!(self.code, "{};", Expr::call(&store, &arguments).text);
    }
}

fn lanes() -> Expr {
    Expr::atom("lanes")
}

/// Any byte but 0 is true.
fn truth_of(element: Expr, ty: Scalar) -> Expr {
    if ty == Scalar::I1 { Expr::infix(&element, "!=", &Expr::atom("0")) } else { element }
}
