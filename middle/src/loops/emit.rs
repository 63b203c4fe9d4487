//! Turns nodes of the value graph into definitions, each in the outermost block that can hold it.

use rustc_hash::FxHashMap;

use super::storage::Storage;
use super::{Access, Block, Index, Nest, Op, Param, Stmt, Value, ValueInfo};
use crate::geometry::{Axis, Offset};
use crate::scalar::Scalar;
use crate::schedule::flow::Values;
use crate::schedule::graph::{Expr, FieldId, Node};

/// A block being filled, and the nodes that it has defined.
#[derive(Default)]
struct Site {
    block: Block,
    defined: FxHashMap<Node, Value>,
    /// The variables of the loops in this block.
    loops: FxHashMap<Node, Vec<Value>>,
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
    open_loops: Vec<(Vec<Value>, usize)>,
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
        let mut sites = self.sites.drain(ROW..).map(|site| site.block);
        sites.next().zip(sites.next()).expect("a point was entered")
    }

    pub fn access(&self, field: FieldId, offset: Offset) -> Access {
        self.storage.access(self.values, field, offset, &self.point, &self.corner)
    }

    /// Defines a node, depth first, so that each value stands close to its first use.
    pub fn value(&mut self, root: Node) -> Value {
        let mut pending = vec![(root, false)];
        while let Some((node, is_ready)) = pending.pop() {
            let site = &self.sites[self.site_of(node)];
            if site.defined.contains_key(&node) || site.loops.contains_key(&node) {
                continue;
            }
            if is_ready {
                self.define(node);
            } else {
                pending.push((node, true));
                pending.extend(self.prerequisites(node).into_iter().rev().map(|it| (it, false)));
            }
        }
        self.defined(root)
    }

    fn defined(&self, node: Node) -> Value {
        self.sites[self.site_of(node)].defined[&node]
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
    fn prerequisites(&self, node: Node) -> Vec<Node> {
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

    fn define(&mut self, node: Node) {
        let (def, site) = (self.values.graph.def(node).clone(), self.site_of(node));
        let operands = || def.operands.iter().map(|&it| self.defined(it));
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
            Expr::Load(field, offset) => Op::Load(self.access(field, offset)),
            Expr::LoadAt(field, offset) => {
                let mut access = self.access(field, offset);
                access.index[Axis::K] = Index::ZERO;
                Op::Gather(access, self.defined(def.operands[0]))
            }
            Expr::Prim(prim) => Op::Prim(prim, operands().collect()),
            Expr::Extern(index) => Op::Extern {
                index,
                guard: self.defined(def.operands[0]),
                arguments: operands().skip(1).collect(),
            },
            Expr::Loop { depth } => return self.define_loop(node, depth, &def.operands),
            Expr::Carried { depth, slot } => {
                let variable = self.open_loops[usize::from(depth) - 1].0[slot];
                self.sites[site].defined.insert(node, variable);
                return;
            }
            Expr::Result(slot) => {
                let variable = self.sites[site].loops[&def.operands[0]][slot];
                self.sites[site].defined.insert(node, variable);
                return;
            }
        };
        let value = self.push(site, op, def.ty, self.name(node));
        self.sites[site].defined.insert(node, value);
    }

    fn define_loop(&mut self, node: Node, depth: u16, operands: &[Node]) {
        let site = self.site_of(node);
        let (firsts, nexts) = operands[2..].split_at(operands.len() / 2 - 1);
        let variable = |(&first, &next): (&Node, &Node)| {
            let name = self.name(next);
            self.push(
                site,
                Op::Variable(self.defined(first)),
                self.values.graph.def(first).ty,
                name,
            )
        };
        let variables: Vec<_> = firsts.iter().zip(nexts).map(variable).collect();

        // A loop that needs nothing from the loops around it stands outside them.
        let outer = self.open_loops.clone();
        self.open_loops.resize(usize::from(depth) - 1, (Vec::new(), site));
        self.open_loops.push((variables.clone(), self.sites.len()));
        self.sites.push(Site::default());
        if !self.values.graph.is_always(operands[1]) {
            let goes_on = self.value(operands[1]);
            self.sites.last_mut().expect("it was just pushed").block.push(Stmt::While(goes_on));
        }
        let updates =
            variables.iter().zip(nexts).map(|(&it, &next)| (it, self.value(next))).collect();
        let mut body = self.sites.pop().expect("the body's site was just pushed").block;
        self.open_loops = outer;

        body.push(Stmt::Assign(updates));
        let count = self.defined(operands[0]);
        self.sites[site].block.push(Stmt::Repeat { count, body });
        self.sites[site].loops.insert(node, variables);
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
        let value = self.nest.add_value(ValueInfo { ty, is_vector: false, name });
        self.sites[site].block.push(Stmt::Define(value, op));
        value
    }
}
