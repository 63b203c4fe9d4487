//! The values of a stencil as one hash-consed graph.
//!
//! Equal expressions are one node. So when a temporary is recomputed at several offsets, or two
//! rows share a loop, each operand is loaded once and each sum computed once, with no further pass.
//!
//! The value of an [indexed](super::flow::Field::is_indexed) field at a point is an *array*. An update
//! gives a new array and is the last use of the old one, so it can be done in place.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::dims::Dimension;
use crate::geometry::{Axes, Axis, Offset};
use crate::passes::fold::Simplified;
use crate::scalar::{Constant, Library, Prim, Scalar};
use crate::signature::ScalarIndex;
use crate::source::Origin;
use crate::target::Costs;

/// An API field, in the signature's order, or a temporary after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId(pub usize);

/// A node is always younger than its operands, so ids are in topological order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Constant(Constant),
    /// One of the signature's scalars, as it was when the run began.
    Scalar(ScalarIndex),
    /// The last index of the global compute domain.
    End(Axis),
    Position(Axis, i32),
    /// The first index that an argument's array has along a dimension.
    Lowest(FieldId, Dimension),
    /// And the last.
    Highest(FieldId, Dimension),
    /// What the field holds just before the stage that uses this node.
    Load(FieldId, Offset),
    /// The same on the level that its operand gives, which the field has.
    LoadAt(FieldId, Offset),
    /// An array of zeros, which takes the place of what the field holds.
    Zeros(FieldId, Offset),
    /// Its operands are an array and indices within it.
    Pick,
    /// Its operands are an array, the new value of an element, and the indices of that.
    Update,
    /// Its operands are an array and, if that is a column, a level. It zeroes all elements there.
    Clear,
    Prim(Prim),
    /// One of the signature's externs. It is called where its first operand is true.
    Extern(usize),
    /// A variable of the loop around it that is `depth` loops deep.
    Carried {
        depth: u16,
        slot: usize,
    },
    /// Its operands are a count that is fixed for the run, a condition, each variable's first value,
    /// and each variable's next value. It may end before a trip in which the condition is false.
    Loop {
        depth: u16,
    },
    /// The final value of a variable of the loop that is its operand.
    Result(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Def {
    pub expr: Expr,
    pub operands: SmallVec<[Node; 3]>,
    pub ty: Scalar,
}

/// What a node's value depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variance {
    pub axes: Axes,
    pub reads_memory: bool,
    /// It has a meaning only inside this many loops.
    pub loop_depth: u16,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<(Def, Variance)>,
    ids: FxHashMap<Def, Node>,
    /// The cell whose value a node first was, which gives generated code the user's names.
    names: FxHashMap<Node, (FieldId, Offset)>,
    /// For each node, the first operation of the source that gave it.
    origins: Vec<Option<Origin>>,
    field_axes: Vec<Axes>,
}

impl Graph {
    /// Fields are declared in the order of their ids.
    pub fn declare_field(&mut self, axes: Axes) {
        self.field_axes.push(axes);
    }

    pub fn def(&self, node: Node) -> &Def {
        &self.nodes[node.0 as usize].0
    }

    pub fn variance(&self, node: Node) -> Variance {
        self.nodes[node.0 as usize].1
    }

    /// Whether a node has one value for a whole run.
    pub fn is_uniform(&self, node: Node) -> bool {
        self.variance(node) == Variance::default()
    }

    pub fn as_constant(&self, node: Node) -> Option<Constant> {
        match self.def(node).expr {
            Expr::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn is_always(&self, condition: Node) -> bool {
        self.as_constant(condition).is_some_and(Constant::is_true)
    }

    pub fn name(&self, node: Node) -> Option<(FieldId, Offset)> {
        self.names.get(&node).copied()
    }

    pub fn suggest_name(&mut self, node: Node, cell: (FieldId, Offset)) {
        self.names.entry(node).or_insert(cell);
    }

    pub fn origin(&self, node: Node) -> Option<Origin> {
        self.origins[node.0 as usize]
    }

    pub fn suggest_origin(&mut self, node: Node, origin: Origin) {
        self.origins[node.0 as usize].get_or_insert(origin);
    }

    pub fn inherit_origin(&mut self, node: Node, from: Node) {
        self.origin(from).into_iter().for_each(|origin| self.suggest_origin(node, origin));
    }

    pub fn constant(&mut self, constant: Constant) -> Node {
        self.add(Expr::Constant(constant), &[], constant.ty())
    }

    /// Applies an operation whose result has the type of its last operand, or is a comparison.
    pub fn prim(&mut self, prim: Prim, operands: &[Node]) -> Node {
        let last = self.def(operands[operands.len() - 1]).ty;
        self.add(Expr::Prim(prim), operands, if prim.is_comparison() { Scalar::I1 } else { last })
    }

    pub fn cast(&mut self, node: Node, to: Scalar) -> Node {
        self.add(Expr::Prim(Prim::Cast), &[node], to)
    }

    pub fn add(&mut self, expr: Expr, operands: &[Node], ty: Scalar) -> Node {
        let expr = match expr {
            Expr::Load(field, offset) => Expr::Load(field, offset.on(self.field_axes[field.0])),
            Expr::LoadAt(field, offset) => {
                Expr::LoadAt(field, offset.horizontal().on(self.field_axes[field.0]))
            }
            Expr::Pick => return self.pick(operands, ty),
            Expr::Update if self.is_picked(operands[1], operands[0], &operands[2..]) => {
                return operands[0];
            }
            Expr::Prim(prim) => match self.simplified(prim, operands, ty) {
                Some(node) => return node,
                None => expr,
            },
            _ => expr,
        };
        self.intern(Def { expr, operands: operands.into(), ty })
    }

    fn intern(&mut self, def: Def) -> Node {
        if let Some(&node) = self.ids.get(&def) {
            return node;
        }
        let node = Node(self.nodes.len() as u32);
        self.nodes.push((def.clone(), self.variance_of(&def)));
        self.origins.push(None);
        self.ids.insert(def, node);
        node
    }

    fn pick(&mut self, operands: &[Node], ty: Scalar) -> Node {
        match self.last_write(operands[0], &operands[1..]) {
            Ok(value) => value.unwrap_or_else(|| self.constant(Constant::zero(ty))),
            Err(array) => {
                let operands = [array].into_iter().chain(operands[1..].iter().copied()).collect();
                self.intern(Def { expr: Expr::Pick, operands, ty })
            }
        }
    }

    fn is_picked(&self, value: Node, array: Node, indices: &[Node]) -> bool {
        let def = self.def(value);
        self.last_write(array, indices).map_or_else(
            |array| {
                def.expr == Expr::Pick && def.operands[0] == array && def.operands[1..] == *indices
            },
            |known| known == Some(value),
        )
    }

    /// What an element is known to hold, with `None` for zero. Otherwise the oldest array that is
    /// known to hold the same there.
    fn last_write(&self, mut array: Node, indices: &[Node]) -> Result<Option<Node>, Node> {
        const FARTHEST: usize = 256;
        let differ = |(&a, &b): (&Node, &Node)| match (self.def(a).expr, self.def(b).expr) {
            (Expr::Constant(_), Expr::Constant(_)) => a != b,
            (Expr::Position(Axis::K, _), Expr::Position(Axis::K, _)) => a != b,
            _ => false,
        };
        // An index that depends on a later update would be known too late for an older array.
        let is_early = indices
            .iter()
            .map(|&it| self.variance(it))
            .all(|it| !it.reads_memory && it.loop_depth == 0);
        for _ in 0..FARTHEST {
            match (self.def(array).expr, &self.def(array).operands[..]) {
                (Expr::Zeros(..), _) | (Expr::Clear, [_]) => return Ok(None),
                (Expr::Update, [_, value, written @ ..]) if written == indices => {
                    return Ok(Some(*value));
                }
                (Expr::Update, [older, _, written @ ..])
                    if is_early && written.iter().zip(indices).any(differ) =>
                {
                    array = *older;
                }
                _ => break,
            }
        }
        Err(array)
    }

    /// The arrays that a node may change in place, among other values.
    pub fn overwritten(&self, node: Node) -> &[Node] {
        let Def { expr, operands, .. } = self.def(node);
        match expr {
            Expr::Update | Expr::Clear => &operands[..1],
            Expr::Loop { .. } => &operands[2..operands.len() / 2 + 1],
            _ => &[],
        }
    }

    fn simplified(&mut self, prim: Prim, operands: &[Node], ty: Scalar) -> Option<Node> {
        let from = self.def(operands[0]).ty;
        let known: SmallVec<[_; 3]> = operands.iter().map(|&it| self.as_constant(it)).collect();
        match (prim.simplify(&known, ty), prim) {
            (Some(Simplified::Constant(constant)), _) => Some(self.constant(constant)),
            (Some(Simplified::Operand(index)), _) => Some(operands[index]),
            (None, Prim::Select) => (operands[1] == operands[2]).then_some(operands[1]),
            (None, Prim::Library(Library::Pow)) if known[1] == Some(Constant::int(ty, 2)) => {
                Some(self.prim(Prim::Mul, &[operands[0]; 2]))
            }
            (None, Prim::Library(Library::Pow)) if known[1] == Some(Constant::int(ty, -1)) => {
                let one = self.constant(Constant::int(ty, 1));
                Some(self.prim(Prim::Div, &[one, operands[0]]))
            }
            (None, Prim::Cast) if from == ty => Some(operands[0]),
            (None, Prim::Cast) if from == Scalar::F32 || ty == Scalar::F32 => None,
            // Back ends see an f16 only in memory, in a selection, and on its way to or from f32.
            (None, _) if from == Scalar::F16 || ty == Scalar::F16 => {
                let wide: Vec<_> = operands.iter().map(|&it| self.cast(it, Scalar::F32)).collect();
                let result = if prim == Prim::Cast { wide[0] } else { self.prim(prim, &wide) };
                Some(self.cast(result, ty))
            }
            (None, _) => None,
        }
    }

    fn variance_of(&self, def: &Def) -> Variance {
        let mut variance = Variance::default();
        match def.expr {
            Expr::Position(axis, _) => variance.axes.0[axis] = true,
            Expr::Load(field, _) | Expr::LoadAt(field, _) | Expr::Zeros(field, _) => {
                variance.reads_memory = true;
                variance.axes = self.field_axes[field.0];
                variance.axes.0[Axis::K] &= def.operands.is_empty();
            }
            Expr::Carried { depth, .. } => variance.loop_depth = depth,
            _ => {}
        }
        for operand in def.operands.iter().map(|&operand| self.variance(operand)) {
            variance.axes = variance.axes.union(operand.axes);
            variance.reads_memory |= operand.reads_memory;
            variance.loop_depth = variance.loop_depth.max(operand.loop_depth);
        }
        if let Expr::Loop { depth } = def.expr {
            variance.loop_depth = variance.loop_depth.min(depth - 1);
        }
        variance
    }

    /// The nodes that the roots need, operands first. It does not look inside those that `enter` rejects.
    pub fn reachable_while(
        &self,
        roots: impl IntoIterator<Item = Node>,
        enter: impl Fn(Node) -> bool,
    ) -> Vec<Node> {
        let mut seen = FxHashSet::default();
        let mut found: Vec<_> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            if enter(node) {
                found.extend(self.def(node).operands.iter().filter(|&&it| seen.insert(it)));
            }
            next += 1;
        }
        found.sort_unstable();
        found
    }

    pub fn reachable(&self, roots: impl IntoIterator<Item = Node>) -> Vec<Node> {
        self.reachable_while(roots, |_| true)
    }

    /// Rebuilds the roots from the leaves up. `replace` sees each node with its new operands, and
    /// what it returns is not visited again.
    pub fn rewrite(
        &mut self,
        roots: &mut [Node],
        mut replace: impl FnMut(&mut Graph, Node, &Def) -> Option<Node>,
    ) {
        let mut new = FxHashMap::default();
        for node in self.reachable(roots.iter().copied()) {
            let mut def = self.def(node).clone();
            def.operands.iter_mut().for_each(|operand| *operand = new[operand]);
            let replacement = replace(self, node, &def)
                .unwrap_or_else(|| self.add(def.expr, &def.operands, def.ty));
            if let Some(name) = self.name(node) {
                self.suggest_name(replacement, name);
            }
            self.inherit_origin(replacement, node);
            new.insert(node, replacement);
        }
        roots.iter_mut().for_each(|root| *root = new[root]);
    }

    /// The value that a node has at the point `by` away.
    pub fn shift(&mut self, node: Node, by: Offset) -> Node {
        let mut roots = [node];
        if by != Offset::ZERO {
            self.rewrite(&mut roots, |graph, old, def| {
                let moved = match def.expr {
                    Expr::Position(axis, distance) => Expr::Position(axis, distance + by.0[axis]),
                    Expr::Load(field, offset) => Expr::Load(field, offset + by),
                    Expr::LoadAt(field, offset) => Expr::LoadAt(field, offset + by),
                    Expr::Zeros(field, offset) => Expr::Zeros(field, offset + by),
                    other => other,
                };
                let new = graph.add(moved, &def.operands, def.ty);
                if let Some((field, offset)) = graph.name(old) {
                    graph.suggest_name(new, (field, offset + by));
                }
                Some(new)
            });
        }
        roots[0]
    }

    /// What does not is computed once for many vectors.
    pub fn varies_along_rows(&self, node: Node) -> bool {
        let variance = self.variance(node);
        variance.axes.has(Axis::I) || variance.loop_depth > 0
    }

    fn is_gather(&self, Def { expr, operands, .. }: &Def) -> bool {
        let indices = &operands[usize::from(*expr == Expr::Pick)..];
        indices.iter().any(|&index| self.varies_along_rows(index))
    }

    /// The time that a node takes for each vector of points, in units of one addition.
    pub fn cost(&self, node: Node, costs: &Costs) -> f64 {
        let def = self.def(node);
        let price = match def.expr {
            _ if self.is_uniform(node) => return 0.0,
            Expr::Carried { .. } | Expr::Result(_) => return 0.0,
            Expr::LoadAt(..) | Expr::Pick if self.is_gather(def) => costs.gather,
            Expr::Load(..) | Expr::LoadAt(..) | Expr::Pick => costs.load,
            Expr::Prim(prim) => costs.of(prim, def.ty),
            Expr::Extern(_) | Expr::Loop { .. } => costs.call,
            _ => costs.add,
        };
        if self.varies_along_rows(node) { price.time } else { price.time / costs.vectors_per_row }
    }
}
