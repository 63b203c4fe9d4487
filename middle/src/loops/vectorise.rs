//! Vectorisation: makes each independent loop work on vectors.
//!
//! ```text
//! s = scalar dt                      s = scalar dt;  v = splat s
//! for i independent {         =>     for i vector {
//!   store y[i], s * load x[i] }        store y[i], v * load x[i] }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

/// Plain loops that serve only domains of fewer levels are not worth the C compiler's time.
const SHALLOW: i64 = 16;

pub fn vectorise(kernel: &mut Kernel) {
    let serves_all_but_shallow =
        |plan: &Plan| plan.layout == Layout::IContiguous && plan.min_levels <= SHALLOW;
    let last = kernel.plans.iter().position(serves_all_but_shallow).unwrap_or(0);
    kernel.plans.iter_mut().take(last + 1).for_each(vectorise_plan);
}

pub fn vectorise_plan(plan: &mut Plan) {
    for nest in &mut plan.nests {
        let mut body = std::mem::take(&mut nest.body);
        visit(nest, &mut body);
        nest.body = body;
    }
}

fn visit(nest: &mut Nest, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::For { var, kind, body, .. } = &mut stmt
            && let LoopKind::Independent(axis) = *kind
            && let Some(align) = best_store(body, *var, axis)
        {
            let (splats, inner_scalars) = Default::default();
            Widener { nest, var: *var, axis, splats, inner_scalars, before_loop: block }
                .block(body);
            *kind = LoopKind::Vector { axis, align };
        } else if let Some(body) = stmt.body_mut() {
            visit(nest, body);
        }
        block.push(stmt);
    }
}

/// The store that gains most from being aligned: one that streams, or else one to main memory.
fn best_store(body: &Block, var: Var, axis: Axis) -> Option<Access> {
    let (mut stores, mut sweeps) = (Vec::new(), Vec::new());
    walk(body, &mut |stmt| match stmt {
        Stmt::Store { access, is_streaming, .. } if access.index[axis].mentions(var) => {
            stores.push((access, *is_streaming));
        }
        Stmt::For { var, .. } => sweeps.push(*var),
        _ => {}
    });
    let (best, _) = stores.into_iter().min_by_key(|(access, is_streaming)| {
        (!is_streaming, matches!(access.array, Array::Private(_)))
    })?;
    // The first level stands for those of a loop inside.
    let outside = |index: &Index| match sweeps.iter().any(|&it| index.mentions(it)) {
        true => Index::ZERO,
        false => index.clone(),
    };
    Some(Access { array: best.array, index: best.index.each_ref().map(outside) })
}

struct Widener<'a> {
    nest: &'a mut Nest,
    var: Var,
    axis: Axis,
    splats: FxHashMap<Value, Value>,
    /// What the loop defines that is the same in all lanes.
    inner_scalars: FxHashSet<Value>,
    before_loop: &'a mut Block,
}

impl Widener<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Define(value, op) if self.is_uniform(op) => {
                    self.inner_scalars.extend([*value])
                }
                Stmt::Define(value, op) => {
                    self.nest.values[value.0 as usize].is_vector = true;
                    let operands = match op {
                        Op::Prim(_, operands) => operands.iter_mut().collect(),
                        Op::Extern { guard, arguments, .. } => {
                            arguments.iter_mut().chain([guard]).collect()
                        }
                        Op::Gather(_, operand) | Op::Variable(operand) => vec![operand],
                        _ => Vec::new(),
                    };
                    operands.into_iter().for_each(|it| self.widen(it, block));
                }
                Stmt::Store { value, .. } => self.widen(value, block),
                Stmt::Assign(pairs) => pairs.iter_mut().for_each(|(_, it)| self.widen(it, block)),
                Stmt::Repeat { count, .. } if self.nest.info(*count).is_vector => {
                    let info = ValueInfo { ty: Scalar::I32, is_vector: false, name: None };
                    let largest = self.nest.add_value(info);
                    block.push(Stmt::Define(
                        largest,
                        Op::LaneMax(std::mem::replace(count, largest)),
                    ));
                }
                _ => {}
            }
            stmt.body_mut().into_iter().for_each(|body| self.block(body));
            block.push(stmt);
        }
    }

    fn is_uniform(&self, op: &Op) -> bool {
        match op {
            Op::Load(access) => !access.moves_with(self.var, self.axis),
            Op::Index(index) => !index.mentions(self.var),
            Op::Prim(_, operands) => operands.iter().all(|&it| !self.nest.info(it).is_vector),
            _ => false,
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
