//! What a block of a distributed grid needs from its neighbours, so that one exchange before a run
//! gives it the bits of a run on the whole grid.
//!
//! ```text
//! t = x[i+1] + x[i-1]                x: one column from each side along i, one row from the high
//! y = t[j+1] + t + z         =>         side along j, and the two corners between them
//! ```
//!
//! Each read is tied to the statements whose values it may see, and to the caller's data if that
//! may show through. Needs then flow backward along these ties, from the cells that a block owns.
//!
//! Extents do not always reach as far as a need: growth stops at a run-time `if`, at a fence and at
//! an iteration space. The block then computes a *margin* of its neighbours' points as its own.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Anchor, Axis, Bound, Extent, Interval, Offset, Window};
use crate::limits;
use crate::signature::FieldIndex;
use crate::source::Span;
use crate::stencil::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    /// In the order of their sides, then of their fields.
    pub patches: Vec<Patch>,
    /// How far into its neighbours a block runs the whole stencil.
    pub margin: Extent,
    /// Whether parts of a block may run one after another, so that one can start before the halos
    /// have arrived.
    pub is_divisible: bool,
}

/// Cells of a field that a block needs from one neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch {
    /// Where the neighbour lies: -1, 0 or 1 along i and j.
    pub side: [i32; 2],
    pub field: FieldIndex,
    pub levels: Interval,
    /// How deep it is along i and j. Where `side` is 0, so is this, and the patch spans the block.
    pub depth: [i32; 2],
}

impl Patch {
    /// As `levels`, it stands for all that an array has.
    pub const COLUMN: Interval = Interval {
        first: Bound { anchor: Anchor::Start, offset: -i32::MAX / 2 },
        last: Bound { anchor: Anchor::End, offset: i32::MAX / 2 },
    };
}

impl Exchange {
    /// Takes a checked entry.
    pub fn of(entry: &Function) -> Result<Exchange, Box<Diagnostic>> {
        let mut graph = Graph { entry, nodes: Vec::new(), writes: FxHashMap::default() };
        graph.collect(&entry.body, &mut Vec::new());
        graph.refuse_shared_cells()?;
        let ties: Vec<_> = (0..graph.nodes.len()).map(|node| graph.ties(node)).collect();
        let needs = graph.needs(&ties)?;
        let margin = graph.margin(&ties, &needs);
        let is_divisible = margin == Extent::ZERO && graph.writes_only_own_columns();
        Ok(Exchange { patches: graph.patches(&ties, &needs), margin, is_divisible })
    }

    /// Whether the exchange fills some of a field's halo.
    pub fn fills(&self, field: FieldIndex) -> bool {
        self.patches.iter().any(|patch| patch.field == field)
    }

    /// Whether it does so on all the levels that the array has.
    pub fn fills_columns(&self, field: FieldIndex) -> bool {
        self.patches.iter().any(|patch| (patch.field, patch.levels) == (field, Patch::COLUMN))
    }
}

/// Horizontal offsets from the cells that a block owns: for each along j, the extremes along i.
/// Unlike a box, this tells a cross from a square.
#[derive(Clone, Default)]
struct Need(BTreeMap<i32, (i32, i32)>);

impl Need {
    /// Says whether it grew.
    fn include(&mut self, offsets: impl IntoIterator<Item = Offset>) -> bool {
        let mut has_grown = false;
        for Offset([i, j, _]) in offsets {
            let (low, high) = self.0.entry(j).or_insert((i32::MAX, i32::MIN));
            has_grown |= i < *low || i > *high;
            (*low, *high) = (i.min(*low), i.max(*high));
        }
        has_grown
    }

    fn shifted(&self, shift: Offset) -> Vec<Offset> {
        let ends = self.0.iter().flat_map(|(&j, &(low, high))| [[low, j, 0], [high, j, 0]]);
        ends.map(|offset| Offset(offset) + shift).collect()
    }
}

/// A statement in its place.
struct Node<'a> {
    region: &'a Region,
    /// The nodes of its region.
    siblings: Range<usize>,
    /// The branches of control code around it, outermost first.
    branches: Vec<&'a Block>,
    extent: Extent,
    accesses: Vec<Access>,
    statement: &'a Statement,
}

#[derive(Clone, Copy)]
struct Write {
    node: usize,
    offset: Offset,
    /// It sets the whole cell, wherever its statement's extent reaches.
    is_certain: bool,
    /// Its level is computed.
    is_anywhere: bool,
}

/// A read, and where its values may come from.
struct Tie {
    read: Access,
    levels: Interval,
    writes: Vec<Write>,
    sees_start: bool,
}

impl Tie {
    /// From a point of the reader to the point of the writer that it depends on.
    fn shift(&self, write: &Write) -> Offset {
        (self.read.offset - write.offset).horizontal()
    }
}

struct Graph<'a> {
    entry: &'a Function,
    nodes: Vec<Node<'a>>,
    /// Of each field, in source order.
    writes: FxHashMap<Value, Vec<Write>>,
}

impl<'a> Graph<'a> {
    fn collect(&mut self, control: &'a Block, branches: &mut Vec<&'a Block>) {
        for op in control {
            if let OpKind::Region(region) = &op.kind {
                self.add(region, branches);
                continue;
            }
            for branch in op.blocks() {
                branches.push(branch);
                self.collect(branch, branches);
                branches.pop();
            }
        }
    }

    fn add(&mut self, region: &'a Region, branches: &[&'a Block]) {
        let siblings = self.nodes.len()..self.nodes.len() + statements(&region.body).count();
        for (node, (statement, _)) in siblings.clone().zip(statements(&region.body)) {
            for op in &statement.body {
                let always_runs = op.blocks().next().is_none() && statement.within == Window::WHOLE;
                for it in accesses(std::slice::from_ref(op)).iter().filter(|it| it.is_write) {
                    let is_certain = always_runs && self.entry.dims(it.field).is_empty();
                    let write =
                        Write { node, offset: it.offset, is_certain, is_anywhere: it.any_level() };
                    self.writes.entry(it.field).or_default().push(write);
                }
            }
            self.nodes.push(Node {
                region,
                siblings: siblings.clone(),
                branches: branches.to_vec(),
                extent: statement.extent.unwrap_or_default(),
                accesses: accesses(&statement.body),
                statement,
            });
        }
    }

    fn refuse(&self, node: usize, span: Span, reason: String) -> Diagnostic {
        let message = format!("`{}` cannot be distributed: {reason}", self.entry.name);
        Diagnostic::error(Code::NotDistributable, span, message)
            .called_from(&self.nodes[node].statement.calls)
    }

    /// A field that lacks i or j has cells that several blocks would write.
    fn refuse_shared_cells(&self) -> Result<(), Box<Diagnostic>> {
        let all = self.nodes.iter().enumerate();
        let writes = all.flat_map(|(index, node)| node.accesses.iter().map(move |it| (index, it)));
        let shared =
            writes.filter(|(_, it)| it.is_write && !self.entry.axes(it.field).spans_plane());
        // The user's own field explains more than a copy of it.
        let Some((node, write)) =
            shared.min_by_key(|(_, it)| !self.entry.params.contains(&it.field))
        else {
            return Ok(());
        };
        let missing = if self.entry.axes(write.field).has(Axis::I) { Axis::J } else { Axis::I };
        let name = self.entry.name_of(write.field);
        let reason = format!("`{name}` has no {missing} axis, so several ranks would write it");
        let help = "write to a field over i and j, and combine that across ranks after the run";
        Err(self.refuse(node, write.span, reason).help(help).into())
    }

    fn ties(&self, node: usize) -> Vec<Tie> {
        let reads = self.nodes[node].accesses.iter().filter(|it| !it.is_write);
        reads.map(|&read| self.tie(node, read)).collect()
    }

    /// Goes back in time from a read until certain writes have covered all its levels.
    fn tie(&self, index: usize, read: Access) -> Tie {
        let Node { region, siblings, .. } = &self.nodes[index];
        let has_levels = self.entry.axes(read.field).has(Axis::K);
        let levels = match read.levels {
            _ if !has_levels => Interval::WHOLE,
            Some(Levels::Column(_)) => Patch::COLUMN,
            Some(_) => Interval::WHOLE,
            None => region.levels.shift(read.offset.k()),
        };
        let all = self.writes.get(&read.field).map_or(&[][..], Vec::as_slice);
        // Where a sweep writes other levels, the order of its statements is not that of the writes.
        let is_in_order = all.iter().all(|write| !write.is_anywhere && write.offset.k() == 0);
        let between = |first, end| {
            let position = |node| all.partition_point(|write| write.node < node);
            all[position(first)..position(end)].iter().rev()
        };
        let is_one_level = region.levels.first == region.levels.last;

        // Each write that may come before the read, latest first, and whether it surely does.
        let mut earlier: Vec<(&Write, bool)> = Vec::new();
        let (before, after) = (between(siblings.start, index), between(index, siblings.end));
        for write in before.chain(after) {
            let distance = read.offset.k() - write.offset.k();
            if read.any_level() || write.is_anywhere || !has_levels {
                let is_first = write.node < index;
                earlier.extend(
                    (is_first || !is_one_level).then_some((write, is_first && !has_levels)),
                );
            } else if distance == 0 {
                earlier.extend((write.node < index).then_some((write, true)));
            } else if region.direction.is_behind(distance) && !is_one_level {
                // These come in no useful order, so none is taken to hide another.
                earlier.push((write, false));
            }
        }
        earlier.extend(between(0, siblings.start).map(|write| {
            let Interval { first, last } = self.nodes[write.node].region.levels;
            (write, has_levels || first.is_always_at_most(last))
        }));

        let (mut open, mut writes) = (vec![levels], Vec::new());
        for (write, is_surely_earlier) in earlier {
            let written = match has_levels {
                true if write.is_anywhere => Patch::COLUMN,
                true => self.nodes[write.node].region.levels.shift(write.offset.k()),
                false => Interval::WHOLE,
            };
            if open.iter().all(|&it| it.is_always_apart_from(written)) {
                continue;
            }
            writes.push(*write);
            if is_surely_earlier && is_in_order && self.hides(write, index, &read) {
                open = open.into_iter().flat_map(|it| remainder(it, written)).collect();
                open.sort();
                open.dedup();
            }
        }
        Tie { read, levels, writes, sees_start: !open.is_empty() }
    }

    /// Whether the writer runs, on any block, wherever the reader looks.
    fn spans(&self, write: &Write, reader: usize, read: &Access) -> bool {
        let (writer, reader) = (&self.nodes[write.node], &self.nodes[reader]);
        let written = writer.extent.shift(write.offset.horizontal());
        [Window::WHOLE, reader.region.window].contains(&writer.region.window)
            && written.contains(reader.extent.shift(read.offset.horizontal()))
    }

    fn hides(&self, write: &Write, reader: usize, read: &Access) -> bool {
        let (outer, inner) = (&self.nodes[write.node].branches, &self.nodes[reader].branches);
        let is_on_the_way = outer.len() <= inner.len()
            && outer.iter().zip(inner).all(|(&outer, &inner)| std::ptr::eq(outer, inner));
        write.is_certain && is_on_the_way && self.spans(write, reader, read)
    }

    fn api_writes(&self) -> impl Iterator<Item = &Write> {
        self.entry.params.iter().filter_map(|field| self.writes.get(field)).flatten()
    }

    /// For each statement, the points that a block's results depend on.
    fn needs(&self, ties: &[Vec<Tie>]) -> Result<Vec<Need>, Box<Diagnostic>> {
        let mut needs = vec![Need::default(); self.nodes.len()];
        for write in self.api_writes() {
            needs[write.node].include([-write.offset.horizontal()]);
        }
        let mut end = self.nodes.len();
        while let Some(region) = self.nodes[..end].last().map(|node| node.siblings.clone()) {
            // A round follows a path up to its next step to an earlier level. Needs that still grow
            // after a round for every such step go round a cycle that drifts.
            let steps_back = |node: usize| {
                ties[node].iter().flat_map(|tie| &tie.writes).any(|write| write.node >= node)
            };
            let mut rounds = region.clone().filter(|&node| steps_back(node)).count() + 1;
            while self.spread(region.clone(), ties, &mut needs)? {
                rounds = rounds.checked_sub(1).ok_or_else(|| self.drift(region.clone(), ties))?;
            }
            end = region.start;
        }
        Ok(needs)
    }

    /// One round. Says whether another is due.
    fn spread(
        &self,
        region: Range<usize>,
        ties: &[Vec<Tie>],
        needs: &mut [Need],
    ) -> Result<bool, Box<Diagnostic>> {
        let mut is_unsettled = false;
        for node in region.rev() {
            for (tie, write) in pairs(&ties[node]) {
                let offsets = needs[node].shifted(tie.shift(write));
                if !offsets.iter().all(|offset| offset.is_within_limit()) {
                    let reason = format!("it depends on cells over {} points away", limits::OFFSET);
                    return Err(self.refuse(node, tie.read.span, reason).into());
                }
                is_unsettled |= needs[write.node].include(offsets) && write.node >= node;
            }
        }
        Ok(is_unsettled)
    }

    fn drift(&self, region: Range<usize>, ties: &[Vec<Tie>]) -> Box<Diagnostic> {
        let depends_on = |from: usize, to: usize| {
            let (mut seen, mut waiting) = (vec![false; region.end], vec![from]);
            while let Some(node) = waiting.pop() {
                if region.contains(&node) && !std::mem::replace(&mut seen[node], true) {
                    waiting.extend(pairs(&ties[node]).map(|(_, write)| write.node));
                }
            }
            seen[to]
        };
        let mut all =
            region.clone().rev().flat_map(|node| pairs(&ties[node]).map(move |it| (node, it)));
        let (node, (tie, _)) = all
            .find(|(node, (tie, write))| {
                tie.shift(write) != Offset::ZERO && depends_on(write.node, *node)
            })
            .expect("a cycle that drifts has a step aside");
        let reason = format!(
            "`{}` feeds back into itself through another column, so every level would need an exchange",
            self.entry.name_of(tie.read.field)
        );
        let error =
            self.refuse(node, tie.read.span, reason).label("read at a horizontal offset here");
        error
            .help(
                "keep a recurrence along k within its column, or read a copy made before the sweep",
            )
            .into()
    }

    fn margin(&self, ties: &[Vec<Tie>], needs: &[Need]) -> Extent {
        let mut wanted: Vec<_> =
            self.api_writes().map(|write| (write.node, -write.offset.horizontal())).collect();
        for (node, ties) in ties.iter().enumerate() {
            for (tie, write) in pairs(ties).filter(|(tie, it)| !self.spans(it, node, &tie.read)) {
                let offsets = needs[node].shifted(tie.shift(write));
                wanted.extend(offsets.into_iter().map(|offset| (write.node, offset)));
            }
        }
        let mut margin = Extent::ZERO;
        for (node, offset) in wanted {
            let Node { region, extent, .. } = &self.nodes[node];
            for axis in Axis::HORIZONTAL {
                let (low, high) = (extent.low.0[axis], extent.high.0[axis]);
                // An extent applies only where the block meets the window, which may be at its far end.
                let (low, high) =
                    if region.window.along(axis).is_some() { (high, low) } else { (low, high) };
                margin.low.0[axis] = margin.low.0[axis].min(offset.0[axis] - low);
                margin.high.0[axis] = margin.high.0[axis].max(offset.0[axis] - high);
            }
        }
        margin
    }

    fn writes_only_own_columns(&self) -> bool {
        let is_output =
            |field| self.writes.contains_key(field) && self.entry.params.contains(field);
        self.nodes.iter().all(|node| {
            let mut outputs = node.accesses.iter().filter(|it| is_output(&it.field));
            outputs.all(|it| node.extent == Extent::ZERO && it.offset.horizontal() == Offset::ZERO)
        })
    }

    fn patches(&self, ties: &[Vec<Tie>], needs: &[Need]) -> Vec<Patch> {
        let mut depths = BTreeMap::<_, [i32; 2]>::new();
        for (ties, need) in ties.iter().zip(needs) {
            for Tie { read, levels, .. } in ties.iter().filter(|tie| tie.sees_start) {
                let Some(field) = self.entry.params.iter().position(|&it| it == read.field) else {
                    continue;
                };
                for offset in need.shifted(read.offset) {
                    let Offset([i, j, _]) = offset.on(self.entry.axes(read.field));
                    for part in [[i, 0], [0, j], [i, j]].into_iter().filter(|&it| it != [0, 0]) {
                        let depth =
                            depths.entry((part.map(i32::signum), field, *levels)).or_default();
                        *depth = [0, 1].map(|axis| depth[axis].max(part[axis].abs()));
                    }
                }
            }
        }
        let patch = |((side, field, levels), depth)| Patch {
            side,
            field: FieldIndex::new(field),
            levels,
            depth,
        };
        depths.into_iter().map(patch).collect()
    }
}

fn pairs(ties: &[Tie]) -> impl Iterator<Item = (&Tie, &Write)> {
    ties.iter().flat_map(|tie| tie.writes.iter().map(move |write| (tie, write)))
}

/// At least the levels that `levels` has outside `hole`, on a domain of any depth.
fn remainder(levels: Interval, hole: Interval) -> impl Iterator<Item = Interval> {
    let below = Interval { first: levels.first, last: levels.last.min(hole.first - 1) };
    let above = Interval { first: levels.first.max(hole.last + 1), last: levels.last };
    [below, above].into_iter().filter(|part| !(part.last + 1).is_always_at_most(part.first))
}
