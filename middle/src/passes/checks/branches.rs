//! Gives each arm of a selection a branch of its own, so that only the chosen arm is checked.
//!
//! ```text
//! r = x / d;  y = select wet, r, 0     =>     if wet { y = x / d } else { y = 0 }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::geometry::{Axes, Offset};
use crate::scalar::{Prim, Scalar};
use crate::stencil::*;

/// Takes a module before inlining, where an arm is still a tree of its own.
pub fn selections_to_branches(module: &mut Module) {
    let mut with_effects = FxHashSet::default();
    for (id, function) in module.functions.iter_mut_enumerated() {
        let (mut body, mut uses, mut locals) =
            (std::mem::take(&mut function.body), FxHashMap::default(), FxHashSet::default());
        walk(&body, &mut |op| {
            op.uses().into_iter().for_each(|used| *uses.entry(used).or_default() += 1);
            let has_effect = match &op.kind {
                OpKind::Local => return locals.extend(op.result),
                OpKind::Write(place, _) => !locals.contains(&place.field),
                OpKind::Call { callee, .. } => with_effects.contains(callee),
                _ => false,
            };
            with_effects.extend(has_effect.then_some(id));
        });
        let is_point_code = function.kind.layer() == Layer::Point;
        Brancher { function, uses, with_effects: &with_effects }.block(&mut body, is_point_code);
        function.body = body;
    }
}

struct Brancher<'a> {
    function: &'a mut Function,
    uses: FxHashMap<Value, usize>,
    with_effects: &'a FxHashSet<FunctionId>,
}

impl Brancher<'_> {
    /// Goes backward, so that an outer selection takes the inner ones along. A branch in control
    /// code would change extents.
    fn block(&mut self, block: &mut Block, is_point_code: bool) {
        let mut done = Block::new();
        while let Some(mut op) = block.pop() {
            if let Some((condition, arms)) = self.arms(&op).filter(|_| is_point_code) {
                let (element, span) = (self.function.element(arms[0]), op.span);
                let local = self.function.add_value(Type::field(element, Axes::IJK), None, span);
                let place = || Place::new(local, Offset::ZERO);
                let [then, otherwise] = arms.map(|value| {
                    let mut arm = if value == condition {
                        Block::new()
                    } else {
                        self.take_tree(block, value)
                    };
                    arm.push(Op { result: None, kind: OpKind::Write(place(), value), span });
                    self.block(&mut arm, true);
                    arm
                });
                done.push(Op { kind: OpKind::Read(place()), ..op });
                done.push(Op {
                    result: None,
                    kind: OpKind::If { condition, then, otherwise },
                    span,
                });
                op = Op { result: Some(local), kind: OpKind::Local, span };
            }
            let is_point_code =
                is_point_code || matches!(op.kind, OpKind::Statement(_) | OpKind::Lazy(_));
            op.blocks_mut().for_each(|nested| self.block(nested, is_point_code));
            done.push(op);
        }
        block.extend(done.into_iter().rev());
    }

    /// A condition, and the result where it holds and where it does not.
    fn arms(&self, op: &Op) -> Option<(Value, [Value; 2])> {
        let OpKind::Prim(prim, operands) = &op.kind else { return None };
        match (prim, &operands[..]) {
            _ if self.function.element(operands[0]) != Scalar::I1 => None,
            (Prim::Select, &[condition, yes, no]) => Some((condition, [yes, no])),
            (Prim::And, &[first, second]) => Some((first, [second, first])),
            (Prim::Or, &[first, second]) => Some((first, [first, second])),
            _ => None,
        }
    }

    /// Removes what only one use of `root` needs, from among the operations after the last effect.
    fn take_tree(&self, block: &mut Block, root: Value) -> Block {
        let (mut tree, mut uses) = (Block::new(), FxHashMap::from_iter([(root, 1)]));
        for at in (0..block.len()).rev() {
            let has_effect = matches!(&block[at].kind, OpKind::Call { callee, .. } if self.with_effects.contains(callee));
            let Some(result) = block[at].result.filter(|_| !has_effect) else { break };
            let is_scalar = matches!(self.function.info(result).ty, Type::Scalar(_));
            if uses.contains_key(&result)
                && uses.get(&result) == self.uses.get(&result)
                && (is_scalar || matches!(block[at].kind, OpKind::Lazy(_)))
            {
                let op = block.remove(at);
                walk(std::slice::from_ref(&op), &mut |op| {
                    op.uses().into_iter().for_each(|it| *uses.entry(it).or_default() += 1)
                });
                tree.push(op);
            }
        }
        tree.reverse();
        tree
    }
}
