//! Vertical region splitting: cuts each region into the smallest groups that keep its meaning.
//!
//! ```text
//! region { a = b[k-1] + x;  b = a;  c = b * 2 }    =>    region { a = b[k-1] + x;  b = a }
//!                                                        region { c = b * 2 }
//! ```
//!
//! Statements that feed each other along k stay together. The scheduler fuses the rest for speed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::geometry::{Axis, Direction};
use crate::stencil::*;

/// Takes a versioned entry.
pub fn split(entry: &mut Function) {
    let by_column = updated_by_column(entry, |_, _| false);
    let mut body = std::mem::take(&mut entry.body);
    let mut temporaries = Block::new();
    rewrite_regions(&mut body, &mut |mut region, span| {
        let (statements, locals): (Block, Block) =
            region.body.drain(..).partition(|op| matches!(op.kind, OpKind::Statement(_)));
        // A local may now cross regions. A temporary of its own holds the same values.
        temporaries.extend(locals.into_iter().map(|op| Op { kind: OpKind::Temp, ..op }));
        let spans_levels = |it: &Access| {
            it.any_level() || by_column.contains(&it.field) || !entry.axes(it.field).has(Axis::K)
        };
        let groups = ordered_components(&dependences(&statements, region.direction, spans_levels));
        let mut statements: Vec<_> = statements.into_iter().map(Some).collect();
        let mut take = |group: Vec<usize>| {
            group.into_iter().filter_map(|index| statements[index].take()).collect()
        };
        groups
            .into_iter()
            .map(|group| Region { body: take(group), ..region }.into_op(span))
            .collect()
    });
    temporaries.append(&mut body);
    entry.body = temporaries;
}

/// For each statement, those that must not run before it on some level.
fn dependences(
    statements: &[Op],
    direction: Direction,
    spans_levels: impl Fn(&Access) -> bool,
) -> Vec<Vec<usize>> {
    let touched: Vec<_> = statements.iter().map(|op| accesses(std::slice::from_ref(op))).collect();
    let mut after = vec![Vec::new(); statements.len()];
    // Writers of a field are chained in order, so a read needs edges only to the nearest ones.
    let mut writers = FxHashMap::<Value, Vec<usize>>::default();
    for (index, accesses) in touched.iter().enumerate() {
        for write in accesses.iter().filter(|access| access.is_write) {
            let chain = writers.entry(write.field).or_default();
            chain.last().into_iter().for_each(|&previous| after[previous].push(index));
            chain.push(index);
        }
    }
    for (index, accesses) in touched.iter().enumerate() {
        for access in accesses {
            let Some(chain) = writers.get(&access.field) else { continue };
            let (first, last) = (chain[0], chain[chain.len() - 1]);
            let (spans_levels, distance) = (spans_levels(access), access.offset.k());
            if spans_levels || direction.is_behind(distance) {
                after[last].push(index);
            }
            if spans_levels || direction.is_ahead(distance) {
                after[index].push(first);
            }
            if distance == 0 {
                let (above, rest) = chain.split_at(chain.partition_point(|&writer| writer < index));
                above.last().into_iter().for_each(|&writer| after[writer].push(index));
                after[index].extend(rest.first());
            }
        }
    }
    after
}

/// The strongly connected components, each sorted, in an order that follows the edges and
/// otherwise the numbering.
fn ordered_components(after: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let leaders = component_leaders(after);
    let mut members = vec![Vec::new(); after.len()];
    let mut waiting_for = vec![0; after.len()];
    for (node, successors) in after.iter().enumerate() {
        members[leaders[node]].push(node);
        for &next in successors.iter().filter(|&&next| leaders[next] != leaders[node]) {
            waiting_for[leaders[next]] += 1;
        }
    }
    let is_ready = |&node: &usize| leaders[node] == node && waiting_for[node] == 0;
    let mut ready: BinaryHeap<_> =
        (0..after.len()).filter(is_ready).map(|it| Reverse((members[it][0], it))).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, leader))) = ready.pop() {
        let group = std::mem::take(&mut members[leader]);
        for next in group.iter().flat_map(|&node| &after[node]).map(|&next| leaders[next]) {
            if next != leader {
                waiting_for[next] -= 1;
                ready.extend((waiting_for[next] == 0).then(|| Reverse((members[next][0], next))));
            }
        }
        order.push(group);
    }
    order
}

/// Kosaraju's algorithm, without recursion: for each node, one member of its component.
fn component_leaders(after: &[Vec<usize>]) -> Vec<usize> {
    let mut before = vec![Vec::new(); after.len()];
    let mut is_seen = vec![false; after.len()];
    let mut finished = Vec::new();
    for root in 0..after.len() {
        after[root].iter().for_each(|&next| before[next].push(root));
        let mut path = vec![(root, after[root].iter())];
        if std::mem::replace(&mut is_seen[root], true) {
            continue;
        }
        while let Some((node, successors)) = path.last_mut() {
            match successors.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => path.push((next, after[next].iter())),
                None => {
                    finished.push(*node);
                    path.pop();
                }
            }
        }
    }
    let mut leaders = vec![usize::MAX; after.len()];
    for &leader in finished.iter().rev() {
        let mut pending = vec![leader];
        while let Some(node) = pending.pop() {
            if leaders[node] == usize::MAX {
                leaders[node] = leader;
                pending.extend(&before[node]);
            }
        }
    }
    leaders
}
