//! Carries values from one iteration of a loop to the next, in registers.
//!
//! ```text
//! for k { y[k] = x[k] - x[k-1] * y[k-1] }   =>   for k { start { a = x[k-1]; b = y[k-1] }
//!                                                        y[k] = x[k] - a * b; a, b = x[k], y[k] }
//! ```
//!
//! Along a vector loop the point before is one lane away, so there a carried value takes a shuffle:
//! in `flux[i] - flux[i-1]` the second flux is the first one, slid by a lane.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

pub fn carry(kernel: &mut Kernel) {
    let (lane_bytes, target) = (kernel.lane_bytes(), kernel.target);
    for nest in kernel.nests_mut() {
        let mut body = std::mem::take(&mut nest.body);
        visit(nest, &mut body, &target, lane_bytes);
        nest.body = body;
    }
}

fn visit(nest: &mut Nest, block: &mut Block, target: &Target, lane_bytes: usize) {
    for stmt in block {
        if let Stmt::Strips(Strips { is_hot: false, .. }, body) = stmt
            && !body.iter().filter_map(Stmt::body).any(|it| has_sweeps(it))
        {
            continue;
        }
        stmt.body_mut().into_iter().for_each(|body| visit(nest, body, target, lane_bytes));
        carry_in(nest, stmt, target, lane_bytes);
    }
}

fn carry_in(nest: &mut Nest, stmt: &mut Stmt, target: &Target, lane_bytes: usize) {
    let Stmt::For { var, kind, body, .. } = stmt else { return };
    let (step, slides) = match kind {
        _ if body.iter().any(|it| it.body().is_some()) => return,
        LoopKind::Rising { step } => (*step, None),
        LoopKind::Falling => (-1, None),
        LoopKind::Vector(axis) => (1, Some(*axis)),
        _ => return,
    };
    let body_of = Body::new(body, *var, step, slides.is_some());
    let carried = match slides {
        Some(axis) => body_of.worth_sliding(nest, axis, target, lane_bytes),
        None => body_of
            .choose(target.core.carried, |it| nest.info(it).is_vector || target.gpu.is_some()),
    };
    if !carried.is_empty() {
        *body = body_of.rewritten(nest, &carried, slides.is_some());
    }
}

/// A loop's body without control flow.
struct Body<'a> {
    stmts: &'a [Stmt],
    definitions: FxHashMap<Value, &'a Stmt>,
    /// For a value, the one that had the same content in the iteration before.
    sources: FxHashMap<Value, Value>,
}

impl<'a> Body<'a> {
    fn new(stmts: &'a [Stmt], var: Var, step: i64, slides: bool) -> Body<'a> {
        let (mut cells, mut results) = (FxHashMap::default(), FxHashMap::default());
        let mut stored_levels = FxHashMap::<Array, FxHashSet<&Index>>::default();
        for stmt in stmts {
            if let Stmt::Store { access, value, .. } = stmt {
                stored_levels.entry(access.array).or_default().insert(&access.index[Axis::K]);
                cells.insert(access, *value);
            }
        }
        // A store lasts into the next iteration only if each stores to one level of its own.
        cells.retain(|access, _| {
            access.picks.is_empty()
                && stored_levels[&access.array].len() == 1
                && access.index[Axis::K].mentions(var)
        });
        let mut body = Body { stmts, definitions: Default::default(), sources: Default::default() };
        for (value, op, stmt) in definitions(stmts) {
            body.definitions.insert(value, stmt);
            match op {
                Op::Load(access)
                    if access.picks.is_empty() && !stored_levels.contains_key(&access.array) =>
                {
                    cells.insert(access, value)
                }
                Op::Prim(prim, operands) if *prim != Prim::Cast => {
                    results.insert((*prim, operands.clone()), value)
                }
                _ => None,
            };
        }
        for (value, op, _) in definitions(stmts) {
            let source = match op {
                Op::Load(access) => {
                    cells.get(&access.map(|_, it| it.with(var, &(Index::from(var) + step))))
                }
                Op::Prim(prim, operands) => {
                    let source = |it: &Value| match body.definitions.contains_key(it) {
                        true => body.sources.get(it).copied(),
                        false => Some(*it),
                    };
                    let operands: Option<Vec<_>> = operands.iter().map(source).collect();
                    operands.and_then(|operands| results.get(&(*prim, operands)))
                }
                _ => None,
            };
            // A buffer with a cell for each lane keeps its address along a row, but not its content.
            let source = source.filter(|&&source| !slides || source != value);
            body.sources.extend(source.map(|&source| (value, source)));
        }
        body
    }

    /// Those of a value's operands that the body defines.
    fn operands(&self, value: Value) -> impl Iterator<Item = Value> {
        let all = self.definitions[&value].operands().into_iter();
        all.filter(|it| self.definitions.contains_key(it))
    }

    fn worth_sliding(
        &self,
        nest: &Nest,
        axis: Axis,
        target: &Target,
        lane_bytes: usize,
    ) -> Vec<Value> {
        let costs = &target.costs;
        let mut uses = FxHashMap::<Value, f64>::default();
        self.stmts
            .iter()
            .flat_map(Stmt::operands)
            .for_each(|it| *uses.entry(it).or_default() += 1.0);
        let shift = |value: Value| {
            self.definitions[&value].access().map(|it| it.index[axis].clone().split().1)
        };
        // A value's own cost, and its share of what it needs.
        let mut savings = FxHashMap::<Value, f64>::default();
        let mut loads_over_arithmetic = 0;
        for (value, op, _) in definitions(self.stmts) {
            let own = match op {
                Op::Load(_) => costs.load.time,
                // A slide of this value itself saves it, so no more of it counts for its users.
                Op::Prim(prim, _) => {
                    costs.of(*prim, nest.info(value).ty).time.min(costs.slide.time)
                }
                _ => costs.add.time,
            };
            let shares: f64 = self.operands(value).map(|it| savings[&it] / uses[&it]).sum();
            savings.insert(value, own + shares);
            // A load that is not aligned takes two turns.
            loads_over_arithmetic += shift(value).map_or(-1, |it| if it == 0 { 1 } else { 2 });
        }
        self.choose(target.core.slid, |value| {
            let ty = nest.info(value).ty;
            let relieves_loads = loads_over_arithmetic > 0 && shift(value) == Some(-1);
            ty.is_float()
                && ty.bytes() == lane_bytes
                && (savings[&value] >= costs.slide.time || relieves_loads)
        })
    }

    /// Goes from the results to the loads, so that it carries the last value of a chain.
    fn choose(&self, most: usize, is_worth: impl Fn(Value) -> bool) -> Vec<Value> {
        let mut heights = FxHashMap::<Value, usize>::default();
        let mut values = Vec::new();
        for (value, ..) in definitions(self.stmts) {
            let height = self.operands(value).map(|it| heights[&it] + 1).max().unwrap_or(0);
            heights.insert(value, height);
            values.push(value);
        }
        // A recurrence gains most: through memory, each iteration would wait for the last store.
        let mut needed: FxHashSet<_> = self.stored().collect();
        let is_recurrence = |it: &Value| self.sources.get(it).is_some_and(|it| needed.contains(it));
        values.sort_by_key(|it| (Reverse(heights[it]), !is_recurrence(it)));
        let mut chosen = Vec::new();
        for value in values {
            let is_free = self.sources.get(&value).is_some_and(|source| needed.contains(source));
            if !needed.contains(&value) {
                continue;
            } else if is_free && chosen.len() < most && is_worth(value) {
                chosen.push(value);
            } else {
                needed.extend(self.operands(value));
            }
        }
        chosen
    }

    fn stored(&self) -> impl Iterator<Item = Value> {
        self.stmts.iter().filter(|it| !matches!(it, Stmt::Define(..))).flat_map(Stmt::operands)
    }

    fn rewritten(&self, nest: &mut Nest, carried: &[Value], slides: bool) -> Block {
        let (mut start, mut copies) = (Block::new(), FxHashMap::default());
        let (mut updates, mut slid) = (Vec::new(), FxHashMap::default());
        for (value, op, _) in definitions(&in_order(self.stmts, carried.to_vec())) {
            let (mut op, info, is_carried) =
                (op.clone(), nest.info(value).clone(), carried.contains(&value));
            if let Op::Prim(_, operands) = &mut op {
                operands.iter_mut().for_each(|it| *it = *copies.get(it).unwrap_or(it));
            }
            let mut define = |name, op| {
                let value = nest.add_value(ValueInfo { name, ..info });
                start.push(Stmt::Define(value, op));
                value
            };
            let copy = define(prefixed("first", &info).filter(|_| !is_carried), op);
            copies.insert(value, copy);
            match (is_carried, slides) {
                (false, _) => {}
                (true, false) => {
                    start.push(Stmt::Define(value, Op::Variable(copy)));
                    updates.push((value, self.sources[&value]));
                }
                (true, true) => {
                    let (first, source) = (define(None, Op::FirstLane(copy)), self.sources[&value]);
                    let last = define(
                        prefixed("last", &info).or(Some("last".into())),
                        Op::Variable(first),
                    );
                    slid.insert(value, Stmt::Define(value, Op::Slide(last, source)));
                    updates.push((last, source));
                }
            }
        }
        let replaced = |stmt: &Stmt| match stmt {
            Stmt::Define(value, _) if carried.contains(value) => slid.remove(value),
            other => Some(other.clone()),
        };
        let mut stmts: Block = self.stmts.iter().filter_map(replaced).collect();
        stmts.push(Stmt::Assign(updates));
        let roots =
            stmts.iter().filter(|it| !matches!(it, Stmt::Define(..))).flat_map(Stmt::operands);
        [vec![Stmt::Start(start)], in_order(&stmts, roots.collect())].concat()
    }
}

fn prefixed(prefix: &str, value: &ValueInfo) -> Option<String> {
    value.name.as_ref().map(|name| format!("{prefix}_{name}"))
}

fn definitions(stmts: &[Stmt]) -> impl Iterator<Item = (Value, &Op, &Stmt)> {
    stmts.iter().filter_map(|stmt| match stmt {
        Stmt::Define(value, op) => Some((*value, op, stmt)),
        _ => None,
    })
}

/// Drops the definitions that `roots` do not need, and moves any up that comes after a use.
fn in_order(stmts: &[Stmt], mut roots: Vec<Value>) -> Block {
    let mut unneeded: FxHashMap<_, _> =
        definitions(stmts).map(|(it, _, stmt)| (it, stmt)).collect();
    let mut waiting = FxHashMap::default();
    while let Some(value) = roots.pop() {
        if let Some(stmt) = unneeded.remove(&value) {
            roots.extend(stmt.operands());
            waiting.insert(value, stmt);
        }
    }
    let mut pending: Vec<_> = stmts.iter().rev().collect();
    let mut block = Block::new();
    while let Some(stmt) = pending.pop() {
        if matches!(stmt, Stmt::Define(value, _) if !waiting.contains_key(value)) {
            continue;
        }
        if let Some(&operand) = stmt.operands().iter().find_map(|it| waiting.get(it)) {
            pending.extend([stmt, operand]);
            continue;
        }
        if let Stmt::Define(value, _) = stmt {
            waiting.remove(value);
        }
        block.push(stmt.clone());
    }
    block
}
