//! Folding and dead code: computes what is constant, then drops what nothing needs.
//!
//! ```text
//! s = 2 * 3;  t = x;  y = s > 1 ? x * s : t     =>     y = x * 6
//! ```
//!
//! No rewrite changes a bit of any result, so `x + 0.0` and `x * 0.0` stay as they are.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::scalar::{Constant, Prim, Scalar};
use crate::stencil::*;

/// Takes an entry whose extents are inferred.
pub fn fold(entry: &mut Function) {
    let mut body = std::mem::take(&mut entry.body);
    let mut folder = Folder {
        entry,
        constants: FxHashMap::default(),
        same: FxHashMap::default(),
        locals: Locals::default(),
    };
    walk(&body, &mut |op| folder.locals.count(op));
    folder.block(&mut body);
    let live = live_values(&entry.params, &body);
    sweep(&mut body, &live);
    entry.body = body;
}

/// Finds the locals that are assigned once, so that a constant in one can stand for it.
#[derive(Default)]
struct Locals {
    writes: FxHashMap<Value, usize>,
    /// The locals of control code and point code in scope, with the depth of their block.
    depths: FxHashMap<Value, usize>,
    depth: usize,
}

impl Locals {
    fn count(&mut self, op: &Op) {
        if let OpKind::Write(Place { field, .. }, _) = op.kind {
            *self.writes.entry(field).or_default() += 1;
        }
    }

    /// Whether a write here is the only one, and is sure to run before all that follows it.
    fn is_definition(&self, field: Value) -> bool {
        self.writes[&field] == 1 && self.depths.get(&field) == Some(&self.depth)
    }
}

struct Folder<'a> {
    entry: &'a Function,
    constants: FxHashMap<Value, Constant>,
    /// Values, and locals, that equal an earlier value.
    same: FxHashMap<Value, Value>,
    locals: Locals,
}

impl Folder<'_> {
    fn block(&mut self, block: &mut Block) {
        self.locals.depth += 1;
        for mut op in std::mem::take(block) {
            for operand in op.operands_mut() {
                *operand = self.same.get(operand).copied().unwrap_or(*operand);
            }
            op.blocks_mut().for_each(|nested| self.block(nested));
            if let OpKind::If { condition, then, otherwise } = &mut op.kind
                && let Some(condition) = self.constants.get(condition)
            {
                block.append(if condition.is_true() { then } else { otherwise });
                continue;
            }
            self.op(&mut op);
            block.push(op);
        }
        self.locals.depth -= 1;
    }

    fn op(&mut self, op: &mut Op) {
        if let OpKind::Write(Place { field, .. }, value) = op.kind
            && self.locals.is_definition(field)
        {
            self.same.insert(field, value);
        }
        let Some(result) = op.result else { return };
        match &op.kind {
            OpKind::Local if self.entry.dims(result).is_empty() => {
                self.locals.depths.insert(result, self.locals.depth);
            }
            OpKind::Constant(constant) => drop(self.constants.insert(result, *constant)),
            OpKind::Read(Place { field, .. }) => {
                if let Some(&value) = self.same.get(field) {
                    self.same.insert(result, value);
                }
            }
            OpKind::Prim(prim, operands) => {
                let known: Vec<_> =
                    operands.iter().map(|it| self.constants.get(it).copied()).collect();
                match prim.simplify(&known, self.entry.element(result)) {
                    Some(Simplified::Constant(constant)) => {
                        self.constants.insert(result, constant);
                        op.kind = OpKind::Constant(constant);
                    }
                    Some(Simplified::Operand(index)) => {
                        self.same.insert(result, operands[index]);
                    }
                    None => {}
                }
            }
            _ => {}
        }
    }
}

pub(crate) enum Simplified {
    Constant(Constant),
    Operand(usize),
}

impl Prim {
    /// What the operation comes to, given those of its operands that are constant.
    pub(crate) fn simplify(self, known: &[Option<Constant>], ty: Scalar) -> Option<Simplified> {
        // The maths library at run time may not be the one here.
        if !matches!(self, Prim::Library(_))
            && let Some(operands) = known.iter().copied().collect::<Option<Vec<_>>>()
        {
            return Some(Simplified::Constant(self.eval(&operands, ty)));
        }
        let is = |index: usize, value: i64| known[index] == Some(Constant::int(ty, value));
        let is_truth = ty == Scalar::I1;
        Some(Simplified::Operand(match self {
            Prim::Select if is_truth && is(1, 1) && is(2, 0) => 0,
            Prim::Add | Prim::Sub if ty.is_integer() && is(1, 0) => 0,
            Prim::Add if ty.is_integer() && is(0, 0) => 1,
            Prim::Select => 2 - usize::from(known[0]?.is_true()),
            Prim::Mul | Prim::Div if is(1, 1) => 0,
            Prim::Mul if is(0, 1) => 1,
            Prim::And if is_truth && (is(0, 0) || is(1, 1)) => 0,
            Prim::And if is_truth && (is(0, 1) || is(1, 0)) => 1,
            Prim::Or if is_truth && (is(0, 1) || is(1, 0)) => 0,
            Prim::Or if is_truth && (is(0, 0) || is(1, 1)) => 1,
            _ => return None,
        }))
    }
}

/// The scalars and fields that can reach an API field or a global.
fn live_values(api: &[Value], body: &Block) -> FxHashSet<Value> {
    /// Stands for the globals among the values.
    const GLOBALS: Value = Value(u32::MAX);

    fn collect(
        block: &Block,
        conditions: &mut Vec<Value>,
        needs: &mut FxHashMap<Value, Vec<Value>>,
    ) {
        for op in block {
            let target = match op.kind {
                OpKind::Write(Place { field, .. }, _) => Some(field),
                OpKind::SetGlobal(..) => Some(GLOBALS),
                _ => None,
            };
            if let Some(target) = target {
                needs
                    .entry(target)
                    .or_default()
                    .extend(conditions.iter().copied().chain(op.uses()));
            } else if let Some(result) = op.result {
                needs.entry(result).or_default().extend(op.uses());
            } else {
                let outer = conditions.len();
                conditions
                    .extend(op.uses().into_iter().chain(op.blocks().filter_map(|it| yielded(it))));
                op.blocks().for_each(|nested| collect(nested, conditions, needs));
                conditions.truncate(outer);
            }
        }
    }

    let mut needs = FxHashMap::default();
    collect(body, &mut Vec::new(), &mut needs);
    let mut live = FxHashSet::default();
    let mut pending = [api, &[GLOBALS]].concat();
    while let Some(value) = pending.pop() {
        if live.insert(value) {
            pending.extend(needs.remove(&value).unwrap_or_default());
        }
    }
    live
}

fn sweep(block: &mut Block, live: &FxHashSet<Value>) {
    block.retain_mut(|op| {
        op.blocks_mut().for_each(|nested| sweep(nested, live));
        match (&op.kind, op.result) {
            (_, Some(result)) => live.contains(&result),
            (OpKind::Write(place, _), _) => live.contains(&place.field),
            (OpKind::SetGlobal(..) | OpKind::Yield(_), _) => true,
            (OpKind::Loop(body), _) => !accesses(body).iter().all(|it| !it.is_write),
            _ => op.blocks().any(|nested| !nested.is_empty()),
        }
    });
}
