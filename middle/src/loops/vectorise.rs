//! Vectorisation: makes each independent loop work on vectors.
//!
//! ```text
//! s = scalar dt                      s = scalar dt;  v = splat s
//! for i independent {         =>     strips { for i vector {
//!   store y[i], s * load x[i] }        store y[i], v * load x[i] } }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

pub fn vectorise(kernel: &mut Kernel) {
    for plan in kernel.plans.iter_mut().filter(|plan| plan.aim == Aim::Fast) {
        for mut nest in std::mem::take(&mut plan.nests) {
            let mut body = std::mem::take(&mut nest.body);
            visit(plan, &mut nest, &mut body);
            plan.nests.push(Nest { body, ..nest });
        }
    }
}

fn visit(plan: &Plan, nest: &mut Nest, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::For { var, from, to, kind, body } = &mut stmt
            && let LoopKind::Independent { axis, is_hot } = *kind
            && let Some(phase) = phase(nest, body, *var, axis)
        {
            find_vectors(nest, body, *var, axis);
            let (splats, inner_scalars) = Default::default();
            Widener { nest, splats, inner_scalars, before_loop: block }.block(body);
            *kind = LoopKind::Vector(axis);
            let (from, to, dense) = (from.clone(), to.clone(), dense(plan, nest, body, *var, axis));
            let strips = Strips {
                axis,
                from,
                to,
                phase,
                dense,
                streams_from: 0,
                is_hot,
                is_unswitched: false,
            };
            stmt = Stmt::Strips(strips, vec![stmt]);
        } else if let Some(body) = stmt.body_mut() {
            visit(plan, nest, body);
        }
        block.push(stmt);
    }
}

/// Aligns the store that gains most from it: one that may stream, or else one to main memory.
fn phase(nest: &Nest, body: &Block, var: Var, axis: Axis) -> Option<Index> {
    let mut stores = Vec::new();
    walk(body, &mut |stmt| match stmt {
        Stmt::Store { access, .. } if access.index[axis].mentions(var) => stores.push(access),
        _ => {}
    });
    let best = stores.into_iter().min_by_key(|access| {
        (!nest.outputs.contains(&access.array), matches!(access.array, Array::Private(_)))
    })?;
    Some(best.index[axis].with(var, &Index::ZERO))
}

/// The arrays that move with the loop and are likely to have a stride of 1 along it.
fn dense(plan: &Plan, nest: &Nest, body: &Block, var: Var, axis: Axis) -> BTreeSet<Array> {
    let is_dense = |array| match plan.buffer(nest, array) {
        _ if nest.is_padded => matches!(array, Array::Private(_)),
        Some(buffer) => buffer.dims.first().is_some_and(|dim| dim.axis == axis),
        None => plan.layout == Layout::IContiguous || axis == Axis::K,
    };
    let mut arrays = BTreeSet::new();
    walk(body, &mut |stmt| {
        let moving = stmt.access().filter(|it| it.moves_with(var, axis));
        arrays
            .extend(moving.filter(|it| it.is_in_lanes() || is_dense(it.array)).map(|it| it.array));
    });
    arrays
}

/// Marks the values that differ between lanes. A variable does if anything assigned to it does, so
/// the counter of a loop over tracers stays a scalar.
fn find_vectors(nest: &mut Nest, body: &Block, var: Var, axis: Axis) {
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        walk(body, &mut |stmt| {
            let is_vector = |it: &Value| nest.info(*it).is_vector;
            let found = match stmt {
                Stmt::Define(value, op) => {
                    let moves = match op {
                        Op::Load(access) => access.moves_with(var, axis),
                        Op::Index(index) => index.mentions(var),
                        _ => matches!(op, Op::Extern { .. }),
                    };
                    Vec::from_iter((moves || op.operands().iter().any(is_vector)).then_some(*value))
                }
                Stmt::Assign(pairs) => {
                    pairs.iter().filter(|it| is_vector(&it.1)).map(|it| it.0).collect()
                }
                _ => return,
            };
            for value in found {
                has_grown |= !std::mem::replace(&mut nest.values[value.index()].is_vector, true);
            }
        });
    }
}

struct Widener<'a> {
    nest: &'a mut Nest,
    splats: FxHashMap<Value, Value>,
    /// What the loop defines that is the same in all lanes.
    inner_scalars: FxHashSet<Value>,
    before_loop: &'a mut Block,
}

impl Widener<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Define(value, _) if !self.nest.info(*value).is_vector => {
                    self.inner_scalars.extend([*value])
                }
                // A pick that all lanes share stays a scalar.
                Stmt::Define(_, Op::Load(_)) => {}
                Stmt::Define(_, op) => {
                    op.operands_mut().into_iter().for_each(|it| self.widen(it, block))
                }
                Stmt::Store { value, .. } => self.widen(value, block),
                Stmt::Assign(pairs) => {
                    for (variable, value) in pairs {
                        if self.nest.info(*variable).is_vector {
                            self.widen(value, block);
                        }
                    }
                }
                Stmt::While(goes_on) if self.nest.info(*goes_on).is_vector => {
                    let info =
                        ValueInfo { ty: Scalar::I1, is_vector: false, name: None, origin: None };
                    let any = self.nest.add_value(info);
                    block.push(Stmt::Define(any, Op::AnyStored(std::mem::replace(goes_on, any))));
                }
                _ => {}
            }
            stmt.body_mut().into_iter().for_each(|body| self.block(body));
            block.push(stmt);
        }
    }

    /// `block` ends just before the use.
    fn widen(&mut self, value: &mut Value, block: &mut Block) {
        let scalar = self.nest.info(*value).clone();
        if scalar.is_vector {
            return;
        }
        let mut splat = |block: &mut Block| {
            let splat = self.nest.add_value(ValueInfo { is_vector: true, ..scalar.clone() });
            block.push(Stmt::Define(splat, Op::Splat(*value)));
            splat
        };
        *value = match self.inner_scalars.contains(value) {
            true => splat(block),
            false => *self.splats.entry(*value).or_insert_with(|| splat(self.before_loop)),
        };
    }
}
