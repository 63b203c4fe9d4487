//! A view of the loops that make one kernel of a GPU.

use super::*;

pub struct Launch<'a> {
    /// From the outermost to the innermost. Each has an axis of its own.
    pub loops: Vec<ThreadLoop<'a>>,
    /// What one thread does.
    pub body: &'a [Stmt],
}

/// See [`LoopKind::Threads`].
#[derive(Clone, Copy)]
pub struct ThreadLoop<'a> {
    pub var: Var,
    pub from: &'a Index,
    pub to: &'a Index,
    pub axis: Axis,
    pub step: i64,
    pub block: i64,
    pub is_hot: bool,
}

impl<'a> Launch<'a> {
    pub fn of(stmt: &'a Stmt) -> Option<Launch<'a>> {
        let (mut loops, mut rest) = (Vec::new(), std::slice::from_ref(stmt));
        while let [Stmt::For { var, from, to, kind, body }] = rest
            && let LoopKind::Threads { axis, step, block, is_hot } = *kind
        {
            loops.push(ThreadLoop { var: *var, from, to, axis, step, block, is_hot });
            rest = body;
        }
        (!loops.is_empty()).then_some(Launch { loops, body: rest })
    }

    /// Those in a block of the host's code, in order.
    pub fn all(block: &'a [Stmt]) -> Vec<Launch<'a>> {
        let inside = |stmt: &'a Stmt| match Launch::of(stmt) {
            Some(launch) => vec![launch],
            None => stmt.body().map_or(Vec::new(), |body| Launch::all(body)),
        };
        block.iter().flat_map(inside).collect()
    }

    pub fn along(&self, axis: Axis) -> Option<ThreadLoop<'a>> {
        self.loops.iter().copied().find(|it| it.axis == axis)
    }

    pub fn block_size(&self) -> i64 {
        self.loops.iter().map(|it| it.block).product()
    }

    pub fn is_hot(&self) -> bool {
        self.loops.iter().any(|it| it.is_hot)
    }

    pub fn written(&self) -> BTreeSet<Array> {
        let mut arrays = BTreeSet::new();
        walk(self.body, &mut |stmt| {
            arrays.extend(stmt.access().filter(|_| stmt.is_effect()).map(|it| it.array));
        });
        arrays
    }
}
