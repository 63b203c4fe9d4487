//! Gives temporaries no more memory than their live values need.
//!
//! Two cells *conflict* if one is written while the other still waits for a read. Along each
//! dimension in turn, the greatest distance between conflicting cells bounds a modulus.

use foehn_middle::affine::{Dim, Expr, Home, Mode, Role, Temporary, Writes};

use crate::Result;
use crate::dependence::{Dependence, Kind, links};
use crate::isl::{Map, Set, counters};
use crate::model::Model;
use crate::tree::{self, Node, Placed};

/// The most elements of a temporary on the stack.
const SMALL: i64 = 4096;

pub struct Allocation {
    pub temporary: Temporary,
    /// Each iteration of this many loops around its uses has its own.
    pub scope: usize,
}

/// `has_blocks` says whether [`Home::Block`] may be used. If `source` is given, it is a simpler
/// schedule with the same flow of values, and the work is kept short: all the cells of one iteration
/// of the scope count as conflicting.
pub fn allocate(
    model: &Model,
    tree: &[Node],
    source: Option<&[Node]>,
    has_blocks: bool,
) -> Result<Vec<Allocation>> {
    let (placed, times, mut all) =
        (tree::placed(tree), tree::times(source.unwrap_or(tree)), Vec::new());
    for array in (0..model.arrays.len()).filter(|&it| model.arrays[it].role == Role::Temporary) {
        let (users, cells) = (model.users(array), model.relation(array, |_| true).range());
        let users: Vec<_> = placed.iter().filter(|it| users.contains(&it.leaf.statement)).collect();
        if users.is_empty() || cells.is_empty()? {
            continue;
        }
        let flows = model.sorted(Kind::Flow, array, &model.flow(array, &times).pairs)?;
        all.push(
            Liveness { model, array, users, flows, cells, is_thorough: source.is_none() }
                .allocate(has_blocks)?,
        );
    }
    Ok(all)
}

struct Liveness<'a> {
    model: &'a Model,
    array: usize,
    users: Vec<&'a Placed<'a>>,
    flows: Vec<Dependence>,
    cells: Set,
    is_thorough: bool,
}

impl Liveness<'_> {
    fn allocate(&self, has_blocks: bool) -> Result<Allocation> {
        let (array, origin) = (self.array, self.model.origins[self.array]);
        let allocation = |dims, home, scope| Allocation {
            temporary: Temporary { array, origin, dims, home },
            scope,
        };
        let scope = self.scope()?;
        if has_blocks {
            let dims = self.dims(scope)?;
            let length = |dim: &Dim| match dim {
                Dim::Whole { length, .. } => length.as_constant(),
                Dim::Folded(length) => Some(*length),
            };
            let size = dims.iter().try_fold(1, |size: i64, dim| size.checked_mul(length(dim)?));
            if size.is_some_and(|size| size <= SMALL) {
                return Ok(allocation(dims, Home::Block, scope));
            }
        }
        // The lanes of a vector have no memory of their own on the heap.
        let loops = &self.users[0].loops[..scope];
        let scope = loops.iter().position(|it| it.mode == Mode::Vector).unwrap_or(scope);
        let home = if loops[..scope].iter().any(|it| it.is_parallel()) {
            Home::Thread
        } else {
            Home::Shared
        };
        Ok(allocation(self.dims(scope)?, home, scope))
    }

    /// How many loops are around all uses and carry no value.
    fn scope(&self) -> Result<usize> {
        let shared = self.users.iter().map(|it| it.shared(self.users[0])).min().unwrap_or(0);
        for depth in 0..shared {
            for (x, y) in self.couples().map(|(x, y)| (x.leaf, y.leaf)) {
                if links(&self.flows, x, y, &x.compare(depth, "!=", y))? {
                    return Ok(depth);
                }
            }
        }
        Ok(shared)
    }

    fn couples(&self) -> impl Iterator<Item = (&Placed<'_>, &Placed<'_>)> {
        self.users.iter().flat_map(|&x| self.users.iter().map(move |&y| (x, y)))
    }

    /// The distances between cells that conflict within one iteration of `scope` loops.
    fn conflicts(&self, scope: usize) -> Set {
        let (model, array) = (self.model, self.array);
        let (reads, writes) = (model.reads(array), model.writes(array));
        if !self.is_thorough {
            let touched = reads.union(&writes);
            let places =
                self.users.iter().map(|Placed { leaf, .. }| leaf.image(&leaf.rows[..scope]));
            let cells = Map::union_of(places).reverse().then(&touched).coalesce();
            return cells.reverse().then(&cells).deltas().coalesce();
        }
        let writers = self.users.iter().filter(|it| {
            let mut accesses = model.statements[it.leaf.statement].accesses.iter();
            accesses.any(|it| it.cell.array == array && it.writes != Writes::Never)
        });
        // Whatever one instance touches is live at once if it writes several times, or perhaps.
        let is_intricate = |statement: &usize| {
            let accesses = model.statements[*statement].accesses.iter();
            let writes: Vec<_> = accesses.filter(|it| it.writes != Writes::Never).collect();
            writes.len() > 1 || writes.iter().any(|it| it.writes == Writes::Maybe)
        };
        let intricate = model.users(array).into_iter().filter(is_intricate);
        let intricate = Set::union_of(intricate.map(|it| model.statements[it].instances.clone()));
        let mut cells = reads.union(&writes).from(&intricate).reverse().then(&writes);
        for other in writers {
            let written = writes.from(&other.leaf.instances);
            let is_near =
                |it: &Placed| it.leaf.pairs(other.leaf, &it.leaf.agrees(0..scope, other.leaf));
            let itself = other.leaf.instances.identity();
            for (source, sink) in self.couples() {
                for live in self.flows.iter().filter_map(|it| it.between(source.leaf, sink.leaf)) {
                    let not_before =
                        is_near(source).subtract(&other.precedes(source, scope).reverse());
                    let not_after =
                        is_near(sink).subtract(&sink.precedes(other, scope)).subtract(&itself);
                    let (first, second) = (live.firsts(), live.seconds());
                    let during = first.then(&not_before).intersect(&second.then(&not_after));
                    let held = first.then(&writes).intersect(&second.then(&reads));
                    cells = cells.union(&held.reverse().then(&during.then(&written)));
                }
            }
            // Writes that nothing reads must not race either.
            for it in
                self.users.iter().filter(|it| it.loops[scope..].iter().any(|it| it.is_unordered()))
            {
                let at_once = is_near(it).subtract(&it.precedes(other, scope));
                let at_once = at_once.subtract(&other.precedes(it, scope).reverse());
                cells = cells.union(
                    &writes.from(&it.leaf.instances).reverse().then(&at_once).then(&written),
                );
            }
        }
        Map::union_of([cells.reverse(), cells]).deltas().coalesce()
    }

    fn dims(&self, scope: usize) -> Result<Vec<Dim>> {
        let (array, rank) = (self.array, self.model.arrays[self.array].rank);
        let is_exact = self.model.accesses(array).all(|(_, it)| it.cell.exact().is_some());
        let tuple = format!("A{array}[{}]", counters('x', rank));
        let (cells, mut distances) = (self.cells.uniform(), self.conflicts(scope));
        let mut dims = Vec::new();
        for at in 0..rank {
            let farthest =
                if distances.is_empty()? { Some(0) } else { distances.uniform().bound(at)? };
            distances = distances.intersect(&Set::parse(&format!("{tuple} : x{at} = 0")));
            // A modulus would keep the C compiler from using vectors.
            let may_fold = |farthest: &i64| *farthest == 0 || !self.is_along_vectors(at, scope);
            let widest = self.cells.times(&self.cells).deltas().uniform().bound(at)?;
            let saves = |farthest: &i64| *farthest == 0 || widest.is_none_or(|it| it > *farthest);
            dims.push(match farthest.filter(|_| is_exact).filter(may_fold).filter(saves) {
                Some(farthest) => Dim::Folded(farthest + 1),
                _ if !cells.is_bounded(at)? => Dim::Whole { first: 0.into(), length: 1.into() },
                _ => {
                    let (first, last) = cells.range(at)?;
                    let length = match widest {
                        // A constant lets it live on the stack.
                        Some(widest) if widest < SMALL => (widest + 1).into(),
                        _ => Expr::greatest(vec![last - first.clone() + 1, 1.into()]),
                    };
                    Dim::Whole { first, length }
                }
            });
        }
        Ok(dims)
    }

    /// Whether a vector loop inside the `scope` outermost ones moves along a dimension.
    fn is_along_vectors(&self, dimension: usize, scope: usize) -> bool {
        self.users.iter().any(|Placed { leaf, loops, .. }| {
            let inside = leaf.rows.iter().zip(loops).skip(scope);
            let rows = inside.filter(|(_, header)| header.mode == Mode::Vector);
            // A skewed row moves the innermost counter that it mentions.
            let mut moving =
                rows.filter_map(|(row, _)| (0..leaf.rank).rfind(|&it| row.mentions(it)));
            moving.any(|counter| {
                let accesses = self.model.statements[leaf.statement].accesses.iter();
                let mut own = accesses.filter(|it| it.cell.array == self.array);
                own.any(|it| {
                    it.cell.subscripts[dimension].as_ref().is_some_and(|it| it.mentions(counter))
                })
            })
        })
    }
}
