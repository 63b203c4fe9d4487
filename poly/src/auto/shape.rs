//! Shapes permutable bands: tiles for the cache, threads over tiles, and a good innermost loop.
//!
//! ```text
//! for i for j for k S    =>    parallel for i_tile  for j_tile  for k_tile
//!                                for i  for k  vector for j  S
//! ```

use std::cmp::Reverse;

use foehn_middle::affine::Mode;

use crate::dependence::{Dependence, links};
use crate::model::Model;
use crate::tree::{self, Header, Leaf, Node, each_leaf, leaves};
use crate::{Result, Target};

/// Instances that repay waking threads.
const WORTH_THREADS: i64 = 200_000;
/// What a loop of unknown length is taken to have.
const USUAL_TRIPS: i64 = 500;
/// Chains that run side by side, to hide each other's latency.
const CHAINS: i64 = 8;

pub struct Shaper<'a> {
    pub model: &'a Model,
    pub dependences: &'a [Dependence],
    pub leaders: &'a [usize],
    pub target: Target,
}

/// Perfectly nested loops that may run in any order.
#[derive(Clone)]
struct Band {
    /// How many loops are around it.
    depth: usize,
    headers: Vec<Header>,
    body: Vec<Node>,
}

impl Band {
    fn starting_with(header: Header, mut body: Vec<Node>, depth: usize) -> Band {
        let mut headers = vec![header];
        while let [Node::Loop(next, inner)] = &mut body[..]
            && next.joins_band
        {
            headers.push(next.clone());
            body = std::mem::take(inner);
        }
        Band { depth, headers, body }
    }

    fn has_loops(&self) -> bool {
        self.body.iter().any(Node::is_loop)
    }

    /// Moves a member to another position.
    fn shift(&mut self, from: usize, to: usize) {
        let (header, depth) = (self.headers.remove(from), self.depth);
        self.headers.insert(to, header);
        each_leaf(&mut self.body, &mut |leaf| {
            let row = leaf.rows.remove(depth + from);
            leaf.rows.insert(depth + to, row);
        });
    }

    /// Adds a loop over strips of a member, at a position before it.
    fn add_strips(&mut self, member: usize, position: usize, size: i64) {
        let (header, depth) = (&mut self.headers[member], self.depth);
        let trips = header.trips.replace(size).map(|trips| trips / size);
        let strips = Header { trips, ..Header::new(format!("{}_tile", header.name)) };
        self.headers.insert(position, strips);
        each_leaf(&mut self.body, &mut |leaf| {
            leaf.rows.insert(depth + position, leaf.rows[depth + member].clone().floor(size));
        });
    }
}

impl Shaper<'_> {
    pub fn nodes(&self, nodes: Vec<Node>, around: &[Header]) -> Result<Vec<Node>> {
        let mut shaped = Vec::new();
        for node in nodes {
            shaped.extend(match node {
                Node::Loop(header, body) => {
                    self.tiles(Band::starting_with(header, body, around.len()), around)?
                }
                leaf => vec![leaf],
            });
        }
        Ok(shaped)
    }

    /// Whether no dependence crosses the iterations of the loop at `row`, inside `depth` loops.
    fn is_parallel(&self, leaves: &[&Leaf], depth: usize, row: usize) -> Result<bool> {
        for (x, y) in leaves.iter().flat_map(|x| leaves.iter().map(move |y| (x, y))) {
            let carried = format!("{} and {}", x.agrees(0..depth, y), x.compare(row, "!=", y));
            if links(self.dependences, x, y, &carried)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The member that is best innermost, the last among equals.
    fn innermost(
        &self,
        band: &Band,
        members: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>> {
        let leaves = leaves(&band.body);
        let rated =
            members.map(|it| Ok((self.cost(&leaves, band.depth + it)?.total(), Reverse(it))));
        Ok(rated.collect::<Result<Vec<_>>>()?.into_iter().min().map(|(_, member)| member.0))
    }

    fn tiles(&self, mut band: Band, around: &[Header]) -> Result<Vec<Node>> {
        let (depth, count) = (band.depth, band.headers.len());
        let leaves = leaves(&band.body);
        let coincident = (0..count)
            .map(|it| self.is_parallel(&leaves, depth, depth + it))
            .collect::<Result<Vec<_>>>()?;
        let mut members: Vec<_> =
            (0..count).filter(|&it| band.headers[it].trips.is_none()).collect();
        let has_threads = around.iter().any(Header::is_parallel);
        let inner = self.innermost(&band, 0..count)?.unwrap_or(0);
        // A lone loop gets strips for the sake of threads, or of the loops inside it.
        let is_lone_worthwhile = count == 1 && coincident[0] && (band.has_loops() || depth == 0);
        if members.len() < 2 && !is_lone_worthwhile {
            return self.points(band, around);
        }
        let is_scarce = |member: usize| {
            self.target == Target::Kernel { is_deep: false } && band.headers[member].name == "k"
        };
        let choices = members.iter().copied().filter(|&it| coincident[it] && !is_scarce(it));
        let shared = choices.min_by_key(|&it| it == inner).filter(|_| !has_threads);
        members.sort_by_key(|&it| (Some(it) != shared, !coincident[it]));
        let sizes =
            members.iter().map(|&it| self.size(&band, it, inner, &coincident, shared == Some(it)));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        for (done, (member, size)) in members.iter().zip(sizes).enumerate() {
            band.add_strips(member + done, done, size);
        }
        let mut tiles: Vec<_> = band.headers.drain(..members.len()).collect();
        let carrying: Vec<_> = (0..members.len()).filter(|&it| !coincident[members[it]]).collect();
        // A stencil's threads get equal shares, and its time loop has too few tiles for that.
        let is_time_apart = self.target != Target::Text && carrying.len() > 2;
        let parallel = match carrying[usize::from(is_time_apart)..] {
            _ if shared.is_some() => Some(0),
            // The tiles on a diagonal are independent.
            [first, second, ..] if !has_threads => {
                tiles[first].name = "wave".into();
                each_leaf(&mut band.body, &mut |Leaf { rows, .. }| {
                    rows[depth + first] =
                        rows[depth + first].clone() + rows[depth + second].clone();
                });
                Some(second)
            }
            _ => None,
        };
        if let Some(position) = parallel {
            let inside = tiles[position + 1..].iter().chain(&band.headers).map(trips);
            let work = inside.fold(work(&band.body), i64::saturating_mul);
            tiles[position].mode =
                Mode::Parallel { fewest: (WORTH_THREADS / work).max(2), is_coarse: true };
        }
        band.depth += tiles.len();
        let body = self.points(band, &[around, &tiles].concat())?;
        Ok(tree::nest(tiles, body))
    }

    /// The length of a tile along a member.
    fn size(
        &self,
        band: &Band,
        member: usize,
        inner: usize,
        coincident: &[bool],
        is_shared: bool,
    ) -> Result<i64> {
        let leaves = leaves(&band.body);
        let (count, carrying) = (coincident.len(), coincident.iter().filter(|it| !**it).count());
        let cost = self.cost(&leaves, band.depth + member)?;
        Ok(match count {
            _ if band.has_loops() && member == inner && cost.suits_vectors() => 128,
            1 if band.has_loops() => 2 * CHAINS,
            1 => 8192,
            _ if band.has_loops() => 32,
            // Independent slices of a problem that is tiled in its own right.
            _ if member != inner && coincident[member] && carrying >= 2 && cost.invariant == 0 => 1,
            _ if member == inner && cost.is_strided() => 32,
            2 if member == inner && carrying == 2 && cost.suits_vectors() => 1024,
            2 if member == inner && carrying == 2 => 256,
            2 if member == inner && is_shared => 512,
            2 if member == inner => 2048,
            _ if member == inner => 256,
            _ if carrying >= 4 => 16,
            _ => 32,
        })
    }

    /// Orders the loops within a tile, and cuts them wherever dependences allow.
    fn points(&self, mut band: Band, around: &[Header]) -> Result<Vec<Node>> {
        let count = band.headers.len();
        let parts = self.components(&band.body, band.depth)?;
        if parts.len() > 1 {
            let each =
                parts.into_iter().map(|body| self.points(Band { body, ..band.clone() }, around));
            return Ok(each.collect::<Result<Vec<_>>>()?.concat());
        }
        let leaves = leaves(&band.body);
        if band.has_loops() {
            let mut movable = Vec::new();
            for member in (0..count).filter(|&it| band.headers[it].trips.is_some()) {
                let is_parallel = self.is_parallel(&leaves, band.depth, band.depth + member)?;
                movable.extend(is_parallel.then_some(member));
            }
            match self.innermost(&band, movable.into_iter())? {
                Some(_) if count == 1 => return self.sink(band, around),
                Some(member) => band.shift(member, count - 1),
                None => {}
            }
        } else {
            let inner = self.innermost(&band, 0..count)?.unwrap_or(0);
            band.shift(inner, count - 1);
            if let Some(jammed) = self.jam(&band)? {
                return Ok(jammed);
            }
        }
        let mut header = band.headers.remove(0);
        if count == 1 && !band.has_loops() {
            header.mode = self.innermost_mode(&band.body, band.depth)?;
            return Ok(vec![Node::Loop(header, band.body)]);
        }
        let around = [around, std::slice::from_ref(&header)].concat();
        let body = match count {
            1 => self.nodes(band.body, &around)?,
            _ => self.points(Band { depth: band.depth + 1, ..band }, &around)?,
        };
        Ok(vec![Node::Loop(header, body)])
    }

    fn innermost_mode(&self, body: &[Node], depth: usize) -> Result<Mode> {
        let leaves = leaves(body);
        let suits =
            !self.cost(&leaves, depth)?.is_strided() && self.is_parallel(&leaves, depth, depth)?;
        Ok(if suits { Mode::Vector } else { Mode::Serial })
    }

    /// Moves a loop with independent iterations into the bands inside it.
    fn sink(&self, Band { headers, body, .. }: Band, around: &[Header]) -> Result<Vec<Node>> {
        let parts = body.chunk_by(|x, y| !x.is_loop() && !y.is_loop()).map(|part| {
            let mut part = part.to_vec();
            if let Node::Loop(header, _) = &mut part[0] {
                header.joins_band = true;
            }
            Node::Loop(headers[0].clone(), part)
        });
        self.nodes(parts.collect(), around)
    }

    /// Unrolls another member into the innermost loop, if that has chains which could overlap.
    fn jam(&self, band: &Band) -> Result<Option<Vec<Node>>> {
        let (count, depth, leaves) = (band.headers.len(), band.depth, leaves(&band.body));
        let last = count - 1;
        if self.target != Target::Text
            || leaves.len() > 6
            || !self.cost(&leaves, depth + last)?.is_chained
        {
            return Ok(None);
        }
        let mut choices = Vec::new();
        for member in (0..last).filter(|&it| band.headers[it].trips >= Some(CHAINS)) {
            let cost = self.cost(&leaves, depth + member)?;
            choices.extend((cost.total() < u32::MAX).then_some((
                cost.is_chained,
                cost.total(),
                Reverse(member),
            )));
        }
        let Some((.., Reverse(member))) = choices.into_iter().min() else { return Ok(None) };
        let mut band = band.clone();
        band.shift(member, last);
        band.add_strips(last, last - 1, CHAINS);
        let mut deepest = tree::leaves(&band.body);
        let rank = deepest.iter().map(|it| it.rank).max();
        deepest.retain(|it| Some(it.rank) == rank);
        // Tiles hold whole strips, so their numbers play no part.
        let is_plain = |&row: &usize| deepest.iter().all(|it| it.rows[row].is_linear());
        let rows: Vec<_> = (0..depth + count).filter(is_plain).chain([depth + count]).collect();
        let full = tree::full_strips(&deepest, &rows, CHAINS);
        let innermost = tree::nest(band.headers.pop(), band.body);
        let [mut whole, rest] = tree::split(&innermost, &rows, &full)?;
        let [Node::Loop(header, _)] = &mut whole[..] else { return Ok(None) };
        header.mode = Mode::Unrolled;
        Ok(Some(tree::nest(band.headers, [whole, rest].concat())))
    }

    /// Groups the parts of a body that depend on each other within `depth` loops, in a legal order.
    fn components(&self, body: &[Node], depth: usize) -> Result<Vec<Vec<Node>>> {
        let (count, all) = (body.len(), tree::placed(body));
        let mut reaches = vec![vec![false; count]; count];
        for (from, to) in all.iter().flat_map(|x| all.iter().map(move |y| (x, y))) {
            let (x, y, known) = (from.leaf, to.leaf, &mut reaches[from.path[0]][to.path[0]]);
            *known = *known
                || self.leaders[x.statement] == self.leaders[y.statement]
                || links(self.dependences, x, y, &x.agrees(0..depth, y))?;
        }
        let cycles = tree::cycles(&mut reaches, (0..count).collect());
        Ok(cycles
            .into_iter()
            .map(|cycle| cycle.into_iter().map(|it| body[it].clone()).collect())
            .collect())
    }
}

fn trips(header: &Header) -> i64 {
    header.trips.unwrap_or(USUAL_TRIPS)
}

/// An estimate of the instances in some nodes, at least 1.
fn work(nodes: &[Node]) -> i64 {
    let each = tree::placed(nodes)
        .into_iter()
        .map(|it| it.loops.into_iter().map(trips).fold(1, i64::saturating_mul));
    each.fold(0, i64::saturating_add).max(1)
}
