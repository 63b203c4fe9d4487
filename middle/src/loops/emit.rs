//! Turns nodes of the value graph into definitions, each in the outermost block that can hold it.

use rustc_hash::FxHashMap;

use super::storage::Storage;
use super::{Access, Block, Index, Nest, Op, Param, Stmt, Value, ValueInfo};
use crate::dims::Dimension;
use crate::dims::Dims;
use crate::geometry::{Axis, Offset};
use crate::scalar::{Constant, Prim, Scalar};
use crate::schedule::flow::Values;
use crate::schedule::graph::{Expr, FieldId, Node};
use crate::signature::FieldIndex;

/// A block being filled, and the nodes that it has defined.
#[derive(Default)]
struct Site {
    block: Block,
    defined: FxHashMap<Node, Defined>,
}

#[derive(Clone)]
pub enum Defined {
    Value(Value),
    /// An array lies in memory from here on, until it is updated.
    Array(FieldId, Access),
    /// A loop's variables.
    Loop(Vec<Defined>),
}

/// Where values go: what is fixed for the run, for a row, for a point, then one site for each loop.
const RUN: usize = 0;
const ROW: usize = 1;
const POINT: usize = 2;

pub struct Emitter<'a> {
    pub values: &'a mut Values,
    pub storage: &'a Storage,
    pub nest: Nest,
    /// The first point of the tile.
    pub corner: [Index; 2],
    point: [Index; 3],
    /// The axis of the innermost loop, if what does not vary along it may leave it.
    inner: Option<Axis>,
    sites: Vec<Site>,
    /// For each open loop, its variables and the site of its body.
    open_loops: Vec<(Vec<Defined>, usize)>,
    /// For each array of the current block, what must be done with it before it is updated.
    readers: FxHashMap<Node, Vec<Node>>,
}

impl<'a> Emitter<'a> {
    pub fn new(values: &'a mut Values, storage: &'a Storage) -> Emitter<'a> {
        Emitter {
            values,
            storage,
            nest: Nest::default(),
            corner: [Index::ZERO, Index::ZERO],
            point: [Index::ZERO, Index::ZERO, Index::ZERO],
            inner: None,
            sites: vec![Site::default()],
            open_loops: Vec::new(),
            readers: FxHashMap::default(),
        }
    }

    /// Puts what is fixed for the run before `body`.
    pub fn finish(mut self, body: Block) -> Nest {
        self.nest.body = self.sites.swap_remove(RUN).block;
        self.nest.body.extend(body);
        self.nest
    }

    pub fn enter_point(&mut self, point: [Index; 3], inner: Option<Axis>) {
        (self.point, self.inner) = (point, inner);
        self.sites.extend([Site::default(), Site::default()]);
    }

    /// Returns the code for before the innermost loop, and the code for inside it.
    pub fn leave_point(&mut self) -> (Block, Block) {
        self.readers.clear();
        let mut sites = self.sites.drain(ROW..).map(|site| site.block);
        sites.next().zip(sites.next()).expect("a point was entered")
    }

    pub fn access(&self, field: FieldId, offset: Offset) -> Access {
        self.storage.access(self.values, field, offset, &self.point, &self.corner)
    }

    /// Takes all that the current block will define, if some of it updates an array.
    pub fn order_updates(&mut self, roots: &[Node]) {
        let (graph, depth) = (&self.values.graph, self.open_loops.len() as u16);
        let depth_of = |node| graph.variance(node).loop_depth;
        let mut nodes = graph.reachable_while(roots.iter().copied(), |it| depth_of(it) >= depth);
        nodes.retain(|&it| depth_of(it) == depth);
        let mut readers = FxHashMap::<_, Vec<_>>::default();
        for node in nodes {
            let inputs = match graph.def(node).expr {
                Expr::Pick => vec![graph.def(node).operands[0]],
                Expr::Loop { .. } => self.inputs(node),
                _ => continue,
            };
            let is_only_read = |it: &Node| !graph.overwritten(node).contains(it);
            inputs
                .into_iter()
                .filter(is_only_read)
                .for_each(|it| readers.entry(it).or_default().push(node));
        }
        self.readers = readers;
    }

    pub fn value(&mut self, root: Node) -> Value {
        self.define_all(root);
        self.scalar(root)
    }

    /// Defines a node, depth first, so that each value stands close to its first use.
    pub fn define_all(&mut self, root: Node) -> Defined {
        let mut pending = vec![(root, false)];
        while let Some((node, is_ready)) = pending.pop() {
            if self.sites[self.site_of(node)].defined.contains_key(&node) {
                continue;
            }
            if is_ready {
                let (site, defined) = (self.site_of(node), self.define(node));
                self.sites[site].defined.insert(node, defined);
            } else if let Some(reader) = self.pending_reader(node) {
                pending.extend([(node, false), (reader, false)]);
            } else {
                let inputs = self.inputs(node).into_iter().rev();
                pending.push((node, true));
                pending.extend(inputs.map(|it| (it, false)));
            }
        }
        self.defined(root).clone()
    }

    /// Something that still needs an array which this node overwrites.
    fn pending_reader(&self, node: Node) -> Option<Node> {
        let overwritten =
            self.values.graph.overwritten(node).iter().filter(|&&it| self.is_array(it));
        let mut readers =
            overwritten.filter_map(|array| self.readers.get(array)).flatten().copied();
        readers.find(|&it| !self.sites[self.site_of(it)].defined.contains_key(&it))
    }

    fn is_array(&self, node: Node) -> bool {
        let def = self.values.graph.def(node);
        match def.expr {
            Expr::Load(field, _) | Expr::LoadAt(field, _) => self.values.field(field).is_indexed(),
            Expr::Zeros(..) | Expr::Update | Expr::Clear => true,
            Expr::Result(slot) => {
                self.is_array(self.values.graph.overwritten(def.operands[0])[slot])
            }
            Expr::Carried { depth, slot } => {
                matches!(self.open_loops[usize::from(depth) - 1].0[slot], Defined::Array(..))
            }
            _ => false,
        }
    }

    fn defined(&self, node: Node) -> &Defined {
        &self.sites[self.site_of(node)].defined[&node]
    }

    fn scalar(&self, node: Node) -> Value {
        match self.defined(node) {
            Defined::Value(value) => *value,
            _ => unreachable!("only scalars are computed with"),
        }
    }

    fn site_of(&self, node: Node) -> usize {
        let variance = self.values.graph.variance(node);
        match self.inner {
            _ if variance.loop_depth > 0 => self.open_loops[usize::from(variance.loop_depth) - 1].1,
            _ if self.values.graph.is_uniform(node) => RUN,
            Some(axis) if !variance.axes.has(axis) => ROW,
            _ => POINT,
        }
    }

    /// A node's operands; for a loop, all that its body takes from outside.
    fn inputs(&self, node: Node) -> Vec<Node> {
        let graph = &self.values.graph;
        let operands = graph.def(node).operands.iter().copied();
        let Expr::Loop { depth } = graph.def(node).expr else { return operands.collect() };
        let is_inside = |node| graph.variance(node).loop_depth >= depth;
        graph
            .reachable_while(operands, is_inside)
            .into_iter()
            .filter(|&it| !is_inside(it))
            .collect()
    }

    fn define(&mut self, node: Node) -> Defined {
        let (def, site) = (self.values.graph.def(node).clone(), self.site_of(node));
        let operands = || def.operands.iter().map(|&it| self.scalar(it));
        let neighbours = |side: fn(Axis) -> Param, axis| {
            if axis == Axis::K { Index::ZERO } else { side(axis).into() }
        };
        let op = match def.expr {
            Expr::Constant(constant) => Op::Constant(constant),
            Expr::Scalar(index) => Op::Scalar(index),
            Expr::End(axis) => {
                let own = Index::from(Param::Points(axis)) - 1;
                Op::Index(neighbours(Param::Before, axis) + own + neighbours(Param::After, axis))
            }
            Expr::Position(axis, distance) => {
                Op::Index(self.point[axis].clone() + neighbours(Param::Before, axis) + distance)
            }
            Expr::Lowest(field, along) => {
                Op::Index(Param::Lowest(FieldIndex::new(field.0), along).into())
            }
            Expr::Highest(field, along) => {
                Op::Index(Param::Highest(FieldIndex::new(field.0), along).into())
            }
            Expr::Load(field, offset) | Expr::LoadAt(field, offset) => {
                let mut access = self.access(field, offset);
                for level in operands() {
                    access.index[Axis::K] = Index::ZERO;
                    access.picks.push((Dimension::Level, level));
                }
                if self.values.field(field).is_indexed() {
                    return Defined::Array(field, access);
                }
                Op::Load(access)
            }
            Expr::Zeros(field, offset) => {
                let cell = self.access(field, offset);
                self.clear(site, field, cell.clone());
                return Defined::Array(field, cell);
            }
            Expr::Pick => Op::Load(self.element(site, def.operands[0], &def.operands[1..]).1),
            Expr::Update => {
                let (_, access) = self.element(site, def.operands[0], &def.operands[2..]);
                let value = self.scalar(def.operands[1]);
                self.sites[site].block.push(Stmt::Store { access, value, is_streaming: false });
                return self.defined(def.operands[0]).clone();
            }
            Expr::Clear => {
                let (field, cell) = self.element(site, def.operands[0], &def.operands[1..]);
                self.clear(site, field, cell);
                return self.defined(def.operands[0]).clone();
            }
            Expr::Prim(prim) => Op::Prim(prim, operands().collect()),
            Expr::Extern(index) => Op::Extern {
                index,
                guard: self.scalar(def.operands[0]),
                arguments: operands().skip(1).collect(),
            },
            Expr::Loop { depth } => return self.define_loop(site, depth, &def.operands),
            Expr::Carried { depth, slot } => {
                return self.open_loops[usize::from(depth) - 1].0[slot].clone();
            }
            Expr::Result(slot) => match self.defined(def.operands[0]) {
                Defined::Loop(variables) => return variables[slot].clone(),
                _ => unreachable!("only a loop has results"),
            },
        };
        let value = self.push(site, op, def.ty, self.name(node));
        self.nest.values[value.index()].origin = self.values.graph.origin(node);
        Defined::Value(value)
    }

    /// A buffer has only one data dimension, so its indices are combined.
    fn element(&mut self, site: usize, array: Node, indices: &[Node]) -> (FieldId, Access) {
        let Defined::Array(id, mut access) = self.defined(array).clone() else {
            unreachable!("only an array has elements")
        };
        let field = self.values.field(id).clone();
        let (level, data) = indices.split_at(field.is_column.into());
        access.picks.extend(level.iter().map(|&it| (Dimension::Level, self.scalar(it))));
        let mut along = Dimension::data(field.dims.rank());
        if field.is_api {
            access.picks.extend(along.zip(data.iter().map(|&it| self.scalar(it))));
        } else if let Some(first) = along.next() {
            access.picks.push((first, self.flat_index(site, data, field.dims)));
        }
        (id, access)
    }

    /// The last index counts fastest.
    fn flat_index(&mut self, site: usize, indices: &[Node], dims: Dims) -> Value {
        let (mut terms, mut constant, mut stride) = (Vec::new(), 0, 1);
        let lengths = Vec::from_iter(dims.iter().flatten());
        for (&index, length) in indices.iter().zip(lengths).rev() {
            match self.values.graph.def(index).expr {
                Expr::Constant(it) => constant += it.as_i64() * stride,
                _ if stride == 1 => terms.push(self.scalar(index)),
                _ => {
                    let factors = vec![self.scalar(index), self.int(site, stride)];
                    terms.push(self.push(site, Op::Prim(Prim::Mul, factors), Scalar::I32, None));
                }
            }
            stride *= i64::from(length);
        }
        if constant != 0 || terms.is_empty() {
            terms.push(self.int(site, constant));
        }
        let add = |x, y| self.push(site, Op::Prim(Prim::Add, vec![x, y]), Scalar::I32, None);
        terms.into_iter().reduce(add).expect("there is a term")
    }

    /// Zeroes all elements in one cell of a buffer.
    fn clear(&mut self, site: usize, field: FieldId, mut access: Access) {
        let (ty, dims) = (self.values.field(field).element, self.values.field(field).dims);
        let value = self.push(site, Op::Constant(Constant::zero(ty)), ty, None);
        if dims.is_empty() {
            return self.sites[site].block.push(Stmt::Store { access, value, is_streaming: false });
        }
        let elements = dims.elements().expect("a temporary's lengths are known") as i64;
        let [zero, one, count] = [0, 1, elements].map(|it| self.int(site, it));
        let number = self.push(site, Op::Variable(zero), Scalar::I32, Some("element".into()));
        let next = self.nest.add_value(ValueInfo {
            ty: Scalar::I32,
            is_vector: false,
            name: None,
            origin: None,
        });
        access.picks.push((Dimension::Data(0), number));
        let body = vec![
            Stmt::Store { access, value, is_streaming: false },
            Stmt::Define(next, Op::Prim(Prim::Add, vec![number, one])),
            Stmt::Assign(vec![(number, next)]),
        ];
        self.sites[site].block.push(Stmt::Repeat { count, body });
    }

    fn int(&mut self, site: usize, value: i64) -> Value {
        self.push(site, Op::Constant(Constant::int(Scalar::I32, value)), Scalar::I32, None)
    }

    fn define_loop(&mut self, site: usize, depth: u16, operands: &[Node]) -> Defined {
        let (firsts, nexts) = operands[2..].split_at(operands.len() / 2 - 1);
        let variable = |(&first, &next): (&Node, &Node)| match self.defined(first).clone() {
            Defined::Value(value) => {
                let (ty, name) = (self.values.graph.def(first).ty, self.name(next));
                Defined::Value(self.push(site, Op::Variable(value), ty, name))
            }
            array => array,
        };
        let variables: Vec<_> = firsts.iter().zip(nexts).map(variable).collect();

        // A loop that needs nothing from the loops around it stands outside them.
        let outer = (self.open_loops.clone(), std::mem::take(&mut self.readers));
        self.open_loops.resize(usize::from(depth) - 1, (Vec::new(), site));
        self.open_loops.push((variables.clone(), self.sites.len()));
        self.sites.push(Site::default());
        if variables.iter().any(|it| matches!(it, Defined::Array(..))) {
            self.order_updates(&[&operands[1..2], nexts].concat());
        }
        if !self.values.graph.is_always(operands[1]) {
            let goes_on = self.value(operands[1]);
            self.sites.last_mut().expect("it was just pushed").block.push(Stmt::While(goes_on));
        }
        let update = |(variable, &next): (&Defined, &Node)| match (variable, self.define_all(next))
        {
            (Defined::Value(variable), Defined::Value(next)) => Some((*variable, next)),
            _ => None,
        };
        let updates = variables.iter().zip(nexts).filter_map(update).collect();
        let mut body = self.sites.pop().expect("the body's site was just pushed").block;
        (self.open_loops, self.readers) = outer;

        body.push(Stmt::Assign(updates));
        let count = self.scalar(operands[0]);
        self.sites[site].block.push(Stmt::Repeat { count, body });
        Defined::Loop(variables)
    }

    /// The field that a node is the value of, and where: `lap_im1` is `lap` at i - 1.
    fn name(&self, node: Node) -> Option<String> {
        let (field, offset) = match self.values.graph.def(node).expr {
            Expr::Load(field, offset) => (field, offset),
            _ => self.values.graph.name(node)?,
        };
        Some(self.values.field(field).name.clone() + &offset.suffix())
    }

    fn push(&mut self, site: usize, op: Op, ty: Scalar, name: Option<String>) -> Value {
        let value = self.nest.add_value(ValueInfo { ty, is_vector: false, name, origin: None });
        self.sites[site].block.push(Stmt::Define(value, op));
        value
    }
}
