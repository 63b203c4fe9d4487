//! Vectorisation: makes each independent loop work on vectors.
//!
//! ```text
//! s = scalar dt                      s = scalar dt;  v = splat s
//! for i independent {         =>     for i vector {
//!   store y[i], s * load x[i] }        store y[i], v * load x[i] }
//! ```

use rustc_hash::FxHashMap;

use super::*;

pub fn vectorise(kernel: &mut Kernel) {
    for nest in kernel.plans.iter_mut().flat_map(|plan| &mut plan.nests) {
        let mut body = std::mem::take(&mut nest.body);
        visit(nest, &mut body);
        nest.body = body;
    }
}

fn visit(nest: &mut Nest, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::For { kind, body, .. } = &mut stmt
            && let LoopKind::Independent(axis) = *kind
            && let Some(align) = best_store(body)
        {
            Widener { nest, splats: FxHashMap::default(), before_loop: block }.block(body);
            *kind = LoopKind::Vector { axis, align };
        } else if let Some(body) = stmt.body_mut() {
            visit(nest, body);
        }
        block.push(stmt);
    }
}

/// The store that gains most from being aligned: one that streams, or else one to main memory.
fn best_store(body: &Block) -> Option<Access> {
    let stores = body.iter().filter_map(|stmt| match stmt {
        Stmt::Store { access, is_streaming, .. } => Some((access, is_streaming)),
        _ => None,
    });
    let best = stores.min_by_key(|(access, is_streaming)| {
        (!**is_streaming, matches!(access.array, Array::Private(_)))
    });
    best.map(|(access, _)| access.clone())
}

struct Widener<'a> {
    nest: &'a mut Nest,
    splats: FxHashMap<Value, Value>,
    before_loop: &'a mut Block,
}

impl Widener<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Define(value, op) => {
                    self.nest.values[value.0 as usize].is_vector = true;
                    match op {
                        Op::Prim(_, operands) => operands.iter_mut().for_each(|it| self.widen(it)),
                        Op::Extern { guard, arguments, .. } => {
                            arguments.iter_mut().chain([guard]).for_each(|it| self.widen(it));
                        }
                        Op::Gather(_, operand) | Op::Variable(operand) => self.widen(operand),
                        _ => {}
                    }
                }
                Stmt::Store { value, .. } => self.widen(value),
                Stmt::Assign(pairs) => pairs.iter_mut().for_each(|(_, value)| self.widen(value)),
                Stmt::Repeat { count, body } => {
                    if self.nest.info(*count).is_vector {
                        let largest = self.nest.add_value(ValueInfo {
                            ty: Scalar::I32,
                            is_vector: false,
                            name: None,
                        });
                        block.push(Stmt::Define(
                            largest,
                            Op::LaneMax(std::mem::replace(count, largest)),
                        ));
                    }
                    self.block(body);
                }
                _ => {}
            }
            block.push(stmt);
        }
    }

    fn widen(&mut self, value: &mut Value) {
        let scalar = self.nest.info(*value).clone();
        if !scalar.is_vector {
            *value = *self.splats.entry(*value).or_insert_with(|| {
                let splat = self.nest.add_value(ValueInfo { is_vector: true, ..scalar });
                self.before_loop.push(Stmt::Define(splat, Op::Splat(*value)));
                splat
            });
        }
    }
}
