//! Schedules, as trees of loops.
//!
//! This is the 2d+1 form. A leaf at depth d has d *rows*, which give the counter of each loop
//! around it in terms of the statement's own, and the d+1 positions on the path to it.

use foehn_middle::affine::{Expr, Mode};
use foehn_middle::source::Span;

use crate::isl::{Map, Set, commas, counters, formula};

#[derive(Clone)]
pub enum Node {
    Loop(Header, Vec<Node>),
    Leaf(Leaf),
}

#[derive(Clone)]
pub struct Header {
    pub name: String,
    pub mode: Mode,
    /// Where a user asked for the mode.
    pub span: Span,
    /// The most iterations that it has, if it runs over a tile.
    pub trips: Option<i64>,
    /// It is known that it may trade places with the loops of the band around it.
    pub joins_band: bool,
}

/// Some instances of a statement.
#[derive(Clone)]
pub struct Leaf {
    pub name: String,
    pub statement: usize,
    /// How many counters the statement has.
    pub rank: usize,
    pub instances: Set,
    pub rows: Vec<Expr>,
}

/// A leaf, seen from the root of some part of a tree.
pub struct Placed<'a> {
    pub leaf: &'a Leaf,
    pub path: Vec<usize>,
    pub loops: Vec<&'a Header>,
}

impl Header {
    pub fn new(name: impl Into<String>) -> Header {
        let (mode, span) = (Mode::Serial, Span::NONE);
        Header { name: name.into(), mode, span, trips: None, joins_band: false }
    }

    pub fn is_parallel(&self) -> bool {
        matches!(self.mode, Mode::Parallel { .. })
    }

    /// Whether its iterations may run in any order, or at once.
    pub fn is_unordered(&self) -> bool {
        self.is_parallel() || self.mode == Mode::Vector
    }
}

impl Leaf {
    /// `S3[x0, x1]`
    pub fn tuple(&self, letter: char) -> String {
        format!("S{}[{}]", self.statement, counters(letter, self.rank))
    }

    /// From its instances to the values of some expressions.
    pub fn image(&self, values: &[Expr]) -> Map {
        let values = commas(values.iter().map(|it| formula(it, 'x')));
        Map::parse(&format!("{} -> [{values}]", self.tuple('x'))).from(&self.instances)
    }

    /// A constraint on a row of this leaf and the same row of another, for [`Leaf::pairs`].
    pub fn compare(&self, depth: usize, operator: &str, other: &Leaf) -> String {
        let (x, y) = (formula(&self.rows[depth], 'x'), formula(&other.rows[depth], 'y'));
        format!("0 {operator} {y} - ({x})")
    }

    /// The constraint that instances of two leaves agree in these rows.
    pub fn agrees(&self, depths: impl IntoIterator<Item = usize>, other: &Leaf) -> String {
        let each = depths.into_iter().map(|depth| self.compare(depth, "=", other));
        each.fold("0 = 0".into(), |all, one| format!("{all} and {one}"))
    }

    /// The pairs of tuples of two leaves' statements that meet a constraint.
    pub fn pairs(&self, other: &Leaf, constraint: &str) -> Map {
        Map::parse(&format!("{} -> {} : {constraint}", self.tuple('x'), other.tuple('y')))
    }
}

impl Placed<'_> {
    /// How many loops are around both.
    pub fn shared(&self, other: &Placed) -> usize {
        let common = self.path.iter().zip(&other.path).take_while(|(x, y)| x == y).count();
        common.min(self.loops.len())
    }

    /// The pairs in which this leaf's instance surely runs first, among those that agree in the
    /// first `scope` loops. Both are placed from the root.
    pub fn precedes(&self, other: &Placed, scope: usize) -> Map {
        let (x, y, shared) = (self.leaf, other.leaf, self.shared(other));
        let ordered = (scope..shared).filter(|&depth| !self.loops[depth].is_unordered());
        let mut ways: Vec<_> = ordered
            .map(|depth| format!("({} and {})", x.agrees(0..depth, y), x.compare(depth, "<", y)))
            .collect();
        let is_first = self.path < other.path;
        ways.push(if is_first { format!("({})", x.agrees(0..shared, y)) } else { "0 = 1".into() });
        x.pairs(y, &ways.join(" or "))
    }
}

impl Node {
    pub fn is_loop(&self) -> bool {
        matches!(self, Node::Loop(..))
    }

    pub fn as_slice(&self) -> &[Node] {
        std::slice::from_ref(self)
    }
}

pub fn placed(nodes: &[Node]) -> Vec<Placed<'_>> {
    let mut all = Vec::new();
    for (position, node) in nodes.iter().enumerate() {
        match node {
            Node::Leaf(leaf) => all.push(Placed { leaf, path: vec![position], loops: Vec::new() }),
            Node::Loop(header, body) => all.extend(placed(body).into_iter().map(|mut inner| {
                inner.path.insert(0, position);
                inner.loops.insert(0, header);
                inner
            })),
        }
    }
    all
}

pub fn leaves(nodes: &[Node]) -> Vec<&Leaf> {
    placed(nodes).into_iter().map(|it| it.leaf).collect()
}

pub fn each_leaf(nodes: &mut [Node], change: &mut impl FnMut(&mut Leaf)) {
    for node in nodes {
        match node {
            Node::Leaf(leaf) => change(leaf),
            Node::Loop(_, body) => each_leaf(body, change),
        }
    }
}

/// Drops the leaves that fail a test, and the loops that this empties.
pub fn retain(nodes: &mut Vec<Node>, keeps: &mut impl FnMut(&mut Leaf) -> bool) {
    nodes.retain_mut(|node| match node {
        Node::Leaf(leaf) => keeps(leaf),
        Node::Loop(_, body) => {
            retain(body, keeps);
            !body.is_empty()
        }
    });
}

/// Puts loops around a body, the first outermost.
pub fn nest(headers: impl IntoIterator<Item = Header>, body: Vec<Node>) -> Vec<Node> {
    let headers: Vec<_> = headers.into_iter().collect();
    headers.into_iter().rfold(body, |body, header| vec![Node::Loop(header, body)])
}

/// From each instance to its time: positions and rows in turn, padded to one length.
pub fn times(tree: &[Node]) -> Map {
    let all = placed(tree);
    let length = all.iter().map(|it| 2 * it.loops.len() + 1).max().unwrap_or(0);
    Map::union_of(all.iter().map(|Placed { leaf, path, .. }| {
        let coordinate = |at: usize| match at % 2 {
            0 => path.get(at / 2).map(|&position| Expr::from(position as i64)),
            _ => leaf.rows.get(at / 2).cloned(),
        };
        leaf.image(&(0..length).map(|at| coordinate(at).unwrap_or_default()).collect::<Vec<_>>())
    }))
}

impl Leaf {
    fn project(&self, rows: &[usize]) -> Map {
        self.image(&rows.iter().map(|&it| self.rows[it].clone()).collect::<Vec<_>>())
    }
}

/// Two copies of some loops: for the instances at which `rows` take the values in `points`, and for
/// the rest. Either may be empty.
pub fn split(nodes: &[Node], rows: &[usize], points: &Set) -> crate::Result<[Vec<Node>; 2]> {
    let mut failure = None;
    let parts = [Set::intersect, Set::subtract].map(|choose| {
        let mut part = nodes.to_vec();
        retain(&mut part, &mut |leaf| {
            let chosen = leaf.project(rows).to(points).domain();
            leaf.instances = choose(&leaf.instances, &chosen).coalesce();
            !leaf.instances.is_empty().unwrap_or_else(|error| failure.replace(error).is_some())
        });
        part
    });
    failure.map_or(Ok(parts), Err)
}

/// The values that some rows take together.
pub fn points(leaves: &[&Leaf], rows: &[usize]) -> Set {
    Set::union_of(leaves.iter().map(|leaf| leaf.project(rows).range())).coalesce()
}

/// Those of the points of `rows` at which the last of them lies in a strip with all `size` values.
pub fn full_strips(leaves: &[&Leaf], rows: &[usize], size: i64) -> Set {
    let outer: String = (1..rows.len()).map(|it| format!("x{it}, ")).collect();
    let members =
        Map::parse(&format!("[{outer}s] -> [{outer}y] : {size}s <= y < {size}s + {size}"));
    let present = points(leaves, rows);
    let strips = present.apply(&members.reverse());
    let missing = strips.apply(&members).subtract(&present);
    strips.subtract(&missing.apply(&members.reverse())).coalesce().apply(&members)
}

/// Groups some nodes of a graph by its cycles, such that every other edge leads to a later group.
/// It leaves `edges` transitive.
pub fn cycles(edges: &mut [Vec<bool>], mut waiting: Vec<usize>) -> Vec<Vec<usize>> {
    for via in 0..edges.len() {
        let onward = edges[via].clone();
        for row in edges.iter_mut().filter(|row| row[via]) {
            row.iter_mut().zip(&onward).for_each(|(edge, onward)| *edge |= onward);
        }
    }
    let mut groups = Vec::new();
    while let Some(&next) = waiting
        .iter()
        .find(|&&it| waiting.iter().all(|&other| !edges[other][it] || edges[it][other]))
    {
        groups.push(
            waiting.extract_if(.., |&mut other| other == next || edges[other][next]).collect(),
        );
    }
    groups
}
