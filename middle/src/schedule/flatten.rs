//! Runs the stencil IR symbolically, which turns statements into stages.
//!
//! A branch in point code becomes a selection between both results. Control code depends on no
//! field, so it all dissolves into expressions of the scalars: a guard for each stage, and a final
//! value for each global.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::flow::{Field, Scope, Stage, Store, Sweep, Values};
use super::graph::{Expr, FieldId, Graph, Node};
use crate::geometry::{Axis, Offset};
use crate::scalar::{Constant, Prim, Scalar};
use crate::signature::{ScalarIndex, Signature};
use crate::stencil::*;
use crate::target::Target;

pub struct Flattened {
    pub values: Values,
    pub sweeps: Vec<Sweep>,
    /// The new values of the globals that a run assigns, by index in the signature.
    pub assigned: Vec<(ScalarIndex, Node)>,
}

/// Takes a versioned entry.
pub fn flatten(entry: &Function, signature: &Signature, target: Target) -> Flattened {
    let mut values = Values { target, ..Values::default() };
    let condition = values.graph.constant(Constant::bool(true));
    let mut flattener = Flattener {
        entry,
        signature,
        values,
        sweeps: Vec::new(),
        fields: FxHashMap::default(),
        nodes: FxHashMap::default(),
        states: vec![State::new()],
        written_at: FxHashMap::default(),
        condition,
        loop_depth: 0,
    };
    entry.params.iter().for_each(|&param| flattener.declare(param, true));
    flattener.block(&entry.body);
    let global = |(slot, node): (&Slot, &Node)| match *slot {
        Slot::Global(id) => Some((ScalarIndex::new(id.0 as usize), *node)),
        _ => None,
    };
    let assigned = flattener.states[0].iter().filter_map(global).collect();
    Flattened { values: flattener.values, sweeps: flattener.sweeps, assigned }
}

/// Something that can be assigned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Global(GlobalId),
    Local(Value),
    /// The cell that the current point writes.
    Cell(FieldId),
}

type State = BTreeMap<Slot, Node>;

struct Flattener<'a> {
    entry: &'a Function,
    signature: &'a Signature,
    values: Values,
    sweeps: Vec<Sweep>,
    /// Every field and local. Locals of point and control code are listed only for their names.
    fields: FxHashMap<Value, (FieldId, Slot)>,
    nodes: FxHashMap<Value, Node>,
    /// What each open block has assigned, innermost last.
    states: Vec<State>,
    /// The offset at which the current statement writes each of its fields.
    written_at: FxHashMap<FieldId, Offset>,
    /// Whether the code being flattened runs.
    condition: Node,
    loop_depth: u16,
}

impl Flattener<'_> {
    fn declare(&mut self, value: Value, is_api: bool) {
        let (element, axes) = (self.entry.element(value), self.entry.axes(value));
        let name = self.entry.info(value).name.clone().unwrap_or_else(|| "tmp".into());
        let id = self.values.add_field(Field { name, element, axes, is_api });
        self.fields.insert(value, (id, Slot::Cell(id)));
    }

    fn block(&mut self, block: &[Op]) {
        for op in block {
            match op.result {
                Some(result) if matches!(op.kind, OpKind::Temp) => self.declare(result, false),
                Some(result) if matches!(op.kind, OpKind::Local) => {
                    self.declare(result, false);
                    self.fields.entry(result).and_modify(|(_, slot)| *slot = Slot::Local(result));
                }
                Some(result) => {
                    let node = self.value(&op.kind, self.entry.element(result));
                    self.nodes.insert(result, node);
                }
                None => self.effect(&op.kind),
            }
        }
    }

    fn value(&mut self, kind: &OpKind, ty: Scalar) -> Node {
        let mut operands = Vec::new();
        let expr = match kind {
            OpKind::Constant(constant) => Expr::Constant(*constant),
            OpKind::Prim(prim, arguments) => {
                operands.extend(arguments.iter().map(|it| self.nodes[it]));
                Expr::Prim(*prim)
            }
            OpKind::Extern { name, arguments } => {
                operands.push(self.condition);
                operands.extend(arguments.iter().map(|it| self.nodes[it]));
                let index = self.signature.externs.iter().position(|(known, _)| known == name);
                Expr::Extern(index.expect("the signature lists every extern"))
            }
            OpKind::Context(Context::Start(_)) => Expr::Constant(Constant::zero(ty)),
            OpKind::Context(Context::End(axis)) => Expr::End(*axis),
            OpKind::Context(Context::Constant(id)) => Expr::Scalar(self.signature.scalar_of(*id)),
            OpKind::Position(axis) => Expr::Position(*axis, 0),
            OpKind::GetGlobal(id) => return self.get(Slot::Global(*id)),
            OpKind::Read { field, offset } => match self.fields[field] {
                (id, Slot::Cell(_)) if self.written_at.get(&id) != Some(&offset.constant) => {
                    Expr::Load(id, offset.constant)
                }
                (_, slot) => return self.get(slot),
            },
            OpKind::ReadAt { field, offset, level, .. } => {
                operands.push(self.clamped_level(self.nodes[level], offset.constant.k()));
                Expr::LoadAt(self.fields[field].0, offset.constant)
            }
            _ => unreachable!("inlined IR has no other scalar operation"),
        };
        self.values.graph.add(expr, &operands, ty)
    }

    /// `level + distance` within the compute domain, without overflow on the way.
    fn clamped_level(&mut self, level: Node, distance: i32) -> Node {
        let graph = &mut self.values.graph;
        let end = graph.add(Expr::End(Axis::K), &[], Scalar::I32);
        let lowest = graph.constant(Constant::int(Scalar::I32, (-distance).into()));
        let highest = graph.prim(Prim::Add, &[end, lowest]);
        let level = graph.prim(Prim::Max, &[level, lowest]);
        let level = graph.prim(Prim::Min, &[level, highest]);
        if distance == 0 { level } else { graph.prim(Prim::Sub, &[level, lowest]) }
    }

    fn effect(&mut self, kind: &OpKind) {
        match kind {
            OpKind::SetGlobal(id, value) => self.set(Slot::Global(*id), self.nodes[value]),
            OpKind::Write { field, value, .. } => {
                let ((id, slot), node) = (self.fields[field], self.nodes[value]);
                if self.entry.info(*field).name.is_some() && !self.values.field(id).is_api {
                    self.values.graph.suggest_name(node, (id, Offset::ZERO));
                }
                self.set(slot, node);
            }
            OpKind::If { condition, then, otherwise } => {
                self.branch(self.nodes[condition], then, otherwise);
            }
            OpKind::Repeat { count, body } => self.repeat(self.nodes[count], body),
            OpKind::Region(region) => self.region(region),
            _ => unreachable!("versioned IR has no other effect"),
        }
    }

    /// Flattens a block that runs where `condition` holds, and returns what it assigns.
    fn under(&mut self, condition: Node, block: &[Op]) -> State {
        let outer = self.condition;
        self.condition = self.values.graph.prim(Prim::And, &[outer, condition]);
        self.states.push(State::new());
        self.block(block);
        self.condition = outer;
        self.states.pop().expect("the block's state was just pushed")
    }

    fn branch(&mut self, condition: Node, then: &[Op], otherwise: &[Op]) {
        let opposite = self.values.graph.prim(Prim::Not, &[condition]);
        let arms = [self.under(condition, then), self.under(opposite, otherwise)];
        let slots: std::collections::BTreeSet<_> = arms.iter().flat_map(State::keys).collect();
        for slot in slots {
            let [yes, no] = arms
                .each_ref()
                .map(|arm| arm.get(slot).copied().unwrap_or_else(|| self.get(*slot)));
            let merged = self.values.graph.prim(Prim::Select, &[condition, yes, no]);
            self.set(*slot, merged);
        }
    }

    fn repeat(&mut self, count: Node, body: &[Op]) {
        // Locals of the body itself are not declared yet, and are not carried.
        let written = accesses(body).into_iter().filter(|access| access.is_write);
        let mut slots: Vec<_> =
            written.filter_map(|it| Some(self.fields.get(&it.field)?.1)).collect();
        slots.sort_unstable();
        slots.dedup();
        let zero = self.values.graph.constant(Constant::zero(Scalar::I32));
        let mut firsts: Vec<_> = slots.iter().map(|&slot| self.get(slot)).collect();

        // Points may differ in their counts. Then each counts for itself, until the last is done.
        let graph = &mut self.values.graph;
        let is_uniform = graph.is_uniform(count);
        let most = graph.constant(Constant::int(Scalar::I32, i32::MAX.into()));
        firsts.extend((!is_uniform).then_some(zero));
        self.loop_depth += 1;
        let depth = self.loop_depth;
        let carry = |(slot, &first): (usize, &Node)| {
            graph.add(Expr::Carried { depth, slot }, &[], graph.def(first).ty)
        };
        let carried: Vec<_> = firsts.iter().enumerate().map(carry).collect();
        let counter = carried.get(slots.len()).copied();
        let is_active = match counter {
            Some(counter) => graph.prim(Prim::Lt, &[counter, count]),
            None => graph.constant(Constant::bool(true)),
        };

        self.states.push(slots.iter().copied().zip(carried.iter().copied()).collect());
        let assigned = self.under(is_active, body);
        self.states.pop();
        self.loop_depth -= 1;

        let graph = &mut self.values.graph;
        let mut next = |(slot, &old)| {
            graph.prim(Prim::Select, &[is_active, assigned.get(slot).copied().unwrap_or(old), old])
        };
        let mut nexts: Vec<_> = slots.iter().zip(&carried).map(&mut next).collect();
        let mut goes_on = graph.prim(Prim::And, &[self.condition, is_active]);
        for flag in exit_flags(graph, &carried[..slots.len()], &nexts) {
            let is_down = graph.prim(Prim::Not, &[flag]);
            goes_on = graph.prim(Prim::And, &[goes_on, is_down]);
        }
        let one = graph.constant(Constant::int(Scalar::I32, 1));
        nexts.extend(counter.map(|counter| graph.prim(Prim::Add, &[counter, one])));
        let operands =
            [&[if is_uniform { count } else { most }, goes_on], &firsts[..], &nexts].concat();
        let whole = graph.add(Expr::Loop { depth }, &operands, Scalar::I1);
        for (index, (slot, first)) in slots.into_iter().zip(firsts).enumerate() {
            let graph = &mut self.values.graph;
            let result = graph.add(Expr::Result(index), &[whole], graph.def(first).ty);
            self.set(slot, result);
        }
    }

    fn region(&mut self, region: &Region) {
        let mut stages = Vec::new();
        for op in &region.body {
            let OpKind::Statement(statement) = &op.kind else {
                op.result.into_iter().for_each(|field| self.declare(field, false));
                continue;
            };
            let writes = accesses(&statement.body).into_iter().filter(|access| access.is_write);
            self.written_at =
                writes.filter_map(|it| Some((self.fields.get(&it.field)?.0, it.offset))).collect();
            let always = self.values.graph.constant(Constant::bool(true));
            let assigned = self.under(always, &statement.body);
            let store = |(slot, value)| match slot {
                Slot::Cell(field) => Some(Store { field, offset: self.written_at[&field], value }),
                _ => None,
            };
            let stores: Vec<_> = assigned.into_iter().filter_map(store).collect();
            let extent = statement.extent.expect("extents are inferred");
            let scope = Scope {
                levels: region.levels,
                window: region.window,
                extent,
                guard: self.condition,
            };
            if !stores.is_empty() {
                stages.push(Stage::new(&self.values, scope, stores, vec![op.span]));
            }
        }
        if !stages.is_empty() {
            self.sweeps.push(Sweep { direction: region.direction, stages });
        }
    }

    fn get(&mut self, slot: Slot) -> Node {
        if let Some(&node) = self.states.iter().rev().find_map(|state| state.get(&slot)) {
            return node;
        }
        let (expr, ty) = match slot {
            Slot::Global(GlobalId(id)) => (
                Expr::Scalar(ScalarIndex::new(id as usize)),
                self.signature.scalars[id as usize].initial.ty(),
            ),
            Slot::Local(local) => {
                let ty = self.entry.element(local);
                (Expr::Constant(Constant::zero(ty)), ty)
            }
            Slot::Cell(id) => (Expr::Load(id, self.written_at[&id]), self.values.field(id).element),
        };
        self.values.graph.add(expr, &[], ty)
    }

    fn set(&mut self, slot: Slot, node: Node) {
        self.states.last_mut().expect("the outermost state stays").insert(slot, node);
    }
}

/// The variables of a loop that, once true, keep all variables as they are. `break` makes one.
fn exit_flags(graph: &mut Graph, variables: &[Node], nexts: &[Node]) -> Vec<Node> {
    let truth = graph.constant(Constant::bool(true));
    let is_exit = |&flag: &Node| {
        if graph.def(flag).ty != Scalar::I1 {
            return false;
        }
        let mut both = [variables, nexts].concat();
        graph.rewrite(&mut both, |_, node, _| (node == flag).then_some(truth));
        both[..variables.len()] == both[variables.len()..]
    };
    variables.iter().copied().filter(is_exit).collect()
}
