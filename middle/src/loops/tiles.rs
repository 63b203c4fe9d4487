//! The parallel loop over the tiles of a nest.

use super::{Block, Index, Layout, LoopKind, Nest, Param, Stmt, Var};
use crate::geometry::{Axis, Extent};
use crate::scalar::Scalar;
use crate::schedule::{self, Shape};
use crate::target::Memory;

/// How far beyond the compute domain the tiles must reach, because results are stored there.
pub fn margins(nest: &schedule::Nest) -> Extent {
    let stores_shared = |stage: &&schedule::flow::Stage| {
        stage.stores().iter().any(|it| nest.halos.of_field(it.field).is_none())
    };
    nest.stages()
        .filter(stores_shared)
        .map(|stage| stage.scope.extent)
        .fold(Extent::ZERO, Extent::hull)
}

/// The most rows of a tile. Columns jump through memory after each level, so on a narrow domain
/// they take more rows, which lie together.
pub fn most_rows(nest: &schedule::Nest, layout: Layout, memory: &Memory) -> Index {
    let [width, rows] = nest.tile;
    if (nest.shape, layout) != (Shape::Columns, Layout::IContiguous) {
        return rows.into();
    }
    let padded = Index::from(Param::Points(Axis::I)) + memory.lanes_per_line(Scalar::F32);
    (Index::from(width) / padded).max(1) * rows
}

/// Whether a level needs much of what the level before it has loaded.
fn looks_vertically(nest: &schedule::Nest) -> bool {
    nest.stages().flat_map(|it| it.loads()).any(|it| it.offset.k() != 0)
}

/// One tile, inside the loop over all of them.
pub struct Tile {
    /// The half-open range along i and j.
    pub ranges: [(Index, Index); 2],
    /// Its level, if it has only one.
    pub level: Option<Var>,
    number: Var,
    count: Index,
    before_loop: Block,
    in_loop: Block,
}

impl Tile {
    /// `levels` is the half-open range of all levels of the nest.
    pub fn new(
        out: &mut Nest,
        nest: &schedule::Nest,
        layout: Layout,
        levels: (Index, Index),
        memory: &Memory,
    ) -> Tile {
        let mut before_loop = Block::new();
        let mut name = |out: &mut Nest, name: &str, index: Index| {
            let var = out.add_var(name);
            before_loop.push(Stmt::Let(var, index));
            Index::from(var)
        };
        let margins = margins(nest);
        let [ni, nj] =
            Axis::HORIZONTAL.map(|axis| Index::from(Param::Points(axis)) + margins.growth(axis));
        let by_level = nest.shape == Shape::Planes && layout == Layout::IContiguous;
        let nk = if by_level { (levels.1 - levels.0.clone()).max(1) } else { Index::Constant(1) };

        // Each tile should start a cache line if the first does.
        let line = memory.lanes_per_line(Scalar::F32);
        let unit = if nest.tile[0] % line == 0 { line } else { 1 };
        let mut across = ni.clone().div_ceil(nest.tile[0]);
        if nest.shape != Shape::Planes {
            // A list of columns has too few rows, so the threads share each of them evenly.
            let sharers = Index::from(Param::Threads).div_ceil(nj.clone());
            across = name(out, "across", across.div_ceil(sharers.clone()) * sharers);
        }
        let even = ni.clone().div_ceil(across);
        let width = name(out, "width", even.div_ceil(unit) * unit);
        let tiles_i = name(out, "tiles_i", ni.clone().div_ceil(width.clone()));
        // Rows are cut finer than the tile asks, if that gives every thread the same share.
        let (others, threads) = (tiles_i.clone() * nk.clone(), Index::from(Param::Threads));
        let rows = most_rows(nest, layout, memory);
        let is_one_row = rows == Index::Constant(1);
        let fewest = nj.clone().div_ceil(rows);
        let slots = (fewest * others.clone()).div_ceil(threads.clone()) * threads;
        let finest = if is_one_row { nj.clone() } else { (slots / others.clone()).min(nj.clone()) };
        let tiles_j = name(out, "tiles_j", finest);

        // The next tile should be the one that finds most of its input in the cache.
        let order = match (layout, by_level && looks_vertically(nest)) {
            (Layout::KContiguous, _) if nest.shape == Shape::Planes => [Axis::I, Axis::J, Axis::K],
            (_, true) => [Axis::K, Axis::J, Axis::I],
            (_, false) => [Axis::J, Axis::K, Axis::I],
        };
        let (number, counts) = (out.add_var("tile"), [tiles_i, tiles_j.clone(), nk]);
        let mut coordinates = [Index::ZERO, Index::ZERO, Index::ZERO];
        let mut rest = Index::from(number);
        for axis in order {
            coordinates[axis] = if axis == order[2] && axis != Axis::K {
                rest.clone()
            } else {
                rest.clone() % counts[axis].clone()
            };
            rest = rest / counts[axis].clone();
        }

        let mut in_loop = Block::new();
        let mut name = |name: &str, index: Index| {
            let var = out.add_var(name);
            in_loop.push(Stmt::Let(var, index));
            var
        };
        let [tile_i, tile_j, level] = coordinates;
        let [i_low, j_low] = Axis::HORIZONTAL.map(|axis| margins.low.0[axis]);
        let i0 = Index::from(name("i0", tile_i * width.clone() + i_low));
        let i1 = name("i1", (i0.clone() + width).min(ni + i_low));
        let along_j = if is_one_row {
            let j0 = Index::from(name("j0", tile_j + j_low));
            (j0.clone(), j0 + 1)
        } else {
            let tile_j = Index::from(name("tile_j", tile_j));
            let start = |tile: Index| tile * nj.clone() / tiles_j.clone() + j_low;
            (name("j0", start(tile_j.clone())).into(), name("j1", start(tile_j + 1)).into())
        };
        let level = by_level.then(|| name("k", levels.0 + level));
        let ranges = [(i0, i1.into()), along_j];
        Tile { ranges, level, number, count: tiles_j * others, before_loop, in_loop }
    }

    /// Runs `body` for every tile.
    pub fn into_loop(mut self, body: Block) -> Block {
        self.in_loop.extend(body);
        let (var, to, body) = (self.number, self.count, self.in_loop);
        self.before_loop.push(Stmt::For {
            var,
            from: Index::ZERO,
            to,
            kind: LoopKind::Parallel,
            body,
        });
        self.before_loop
    }
}
