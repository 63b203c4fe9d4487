//! Lets a read at a computed level see what its own point has just written.
//!
//! ```text
//! if c { q = 1;  y = q.at(l) }     =>     if c { q = 1;  y = clamp(l) == k ? q : q.at(l) }
//! ```
//!
//! Afterwards every such read gives what the field held before the statement, except of the fields
//! that are updated in place, where memory holds what the point has written.

use rustc_hash::FxHashSet;

use crate::geometry::Axis;
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;
use crate::stencil::*;

/// Takes an inlined entry, without its body.
pub(super) fn forward_own_writes(
    entry: &mut Function,
    region: &mut Region,
    in_place: &FxHashSet<Value>,
) {
    for statement in region.body.iter_mut().flat_map(Op::blocks_mut) {
        rewrite(entry, statement, in_place, &mut FxHashSet::default());
    }
}

/// `written` holds the fields that the point may have written so far.
fn rewrite(
    entry: &mut Function,
    block: &mut Block,
    in_place: &FxHashSet<Value>,
    written: &mut FxHashSet<Value>,
) {
    for mut op in std::mem::take(block) {
        if let OpKind::Repeat { body, .. } | OpKind::Loop(body) = &op.kind {
            written.extend(accesses(body).iter().filter(|it| it.is_write).map(|it| it.field));
        }
        op.blocks_mut().for_each(|nested| rewrite(entry, nested, in_place, written));
        if let OpKind::Write(Place { field, .. }, _) = op.kind {
            written.insert(field);
        }
        if let OpKind::Read(Place { field, offset, level: Some((level, levels)), .. }) =
            &mut op.kind
            && !matches!(levels, Levels::Column(_))
            && !in_place.contains(field)
            && std::mem::replace(levels, Levels::Before) == Levels::Domain
            && written.contains(field)
        {
            let (field, offset, level) = (*field, offset.constant, *level);
            let mut out = Emitter { entry, block, span: op.span };
            let element = out.entry.element(field);
            let is_here = out.is_this_level(level, offset.k());
            let own = out.emit(OpKind::Read(Place::new(field, offset.horizontal())), element);
            let other = out.emit(op.kind, element);
            op.kind = OpKind::Prim(Prim::Select, vec![is_here, own, other]);
        }
        block.push(op);
    }
}

struct Emitter<'a> {
    entry: &'a mut Function,
    block: &'a mut Block,
    span: Span,
}

impl Emitter<'_> {
    fn emit(&mut self, kind: OpKind, ty: Scalar) -> Value {
        let result = self.entry.add_value(Type::Scalar(ty), None, self.span);
        self.block.push(Op { result: Some(result), kind, span: self.span });
        result
    }

    /// Whether `level + distance`, once clamped, is `k`. The distance is taken from the other
    /// terms, where it cannot overflow.
    fn is_this_level(&mut self, level: Value, distance: i32) -> Value {
        let lowest = OpKind::Constant(Constant::int(Scalar::I32, (-distance).into()));
        let [lowest, end, k] =
            [lowest, OpKind::Context(Context::End(Axis::K)), OpKind::Position(Axis::K)]
                .map(|kind| self.emit(kind, Scalar::I32));
        let mut int = |prim, x, y| self.emit(OpKind::Prim(prim, vec![x, y]), Scalar::I32);
        let (highest, here) = (int(Prim::Add, end, lowest), int(Prim::Add, k, lowest));
        let raised = int(Prim::Max, level, lowest);
        let clamped = int(Prim::Min, raised, highest);
        self.emit(OpKind::Prim(Prim::Eq, vec![clamped, here]), Scalar::I1)
    }
}
