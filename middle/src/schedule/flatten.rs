//! Runs the stencil IR symbolically, which turns statements into stages.
//!
//! A branch in point code becomes a selection between both results. Control code depends on no
//! field, so it all dissolves into expressions of the scalars: a guard for each stage, and a final
//! value for each global.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Field, Scope, Stage, Store, Sweep, Values};
use super::graph::{Expr, FieldId, Graph, Node};
use crate::dims::Dimension;
use crate::geometry::{Anchor, Axis, Bound, Interval, Offset};
use crate::scalar::{Constant, Prim, Scalar};
use crate::signature::{ScalarIndex, Signature};
use crate::source::{Origin, Span};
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
    let by_column = updated_by_column(entry, |_, levels| levels != Levels::Before);
    let mut flattener = Flattener {
        entry,
        signature,
        values,
        sweeps: Vec::new(),
        fields: FxHashMap::default(),
        nodes: FxHashMap::default(),
        states: vec![State::new()],
        written_at: FxHashMap::default(),
        spans: spans(entry, &by_column),
        by_column,
        arrays: BTreeMap::new(),
        reads: count_reads(&entry.body),
        depths: FxHashMap::default(),
        guard: condition,
        condition,
        loop_depth: 0,
        origin: Origin { operation: Span::NONE, statement: Span::NONE },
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
    by_column: FxHashSet<Value>,
    spans: FxHashMap<Value, Interval>,
    /// The indexed fields that the current statement has updated. Both arms of a branch continue
    /// the same array, each with updates that change nothing in the other's lanes.
    arrays: BTreeMap<FieldId, Node>,
    reads: FxHashMap<Value, usize>,
    /// How many loops stand around the declaration of each scalar local.
    depths: FxHashMap<Value, u16>,
    /// In point code, whether its region runs.
    guard: Node,
    /// Whether the code being flattened runs, given that.
    condition: Node,
    loop_depth: u16,
    /// Of the operation being flattened.
    origin: Origin,
}

impl Flattener<'_> {
    fn declare(&mut self, value: Value, is_api: bool) {
        let (element, axes) = (self.entry.element(value), self.entry.axes(value));
        let name = self.entry.info(value).name.clone().unwrap_or_else(|| "tmp".into());
        let (dims, is_column) = (self.entry.dims(value), self.by_column.contains(&value));
        let span = self.spans.get(&value).copied().unwrap_or(Interval::WHOLE);
        let id =
            self.values.add_field(Field { name, element, axes, dims, is_api, is_column, span });
        self.fields.insert(value, (id, Slot::Cell(id)));
    }

    fn block(&mut self, block: &[Op]) {
        let outer = self.origin.operation;
        for op in block {
            self.origin.operation = op.span;
            match op.result {
                Some(result) if matches!(op.kind, OpKind::Temp) => self.declare(result, false),
                Some(result) if matches!(op.kind, OpKind::Local) => self.local(result),
                Some(result) => {
                    let node = self.value(&op.kind, self.entry.element(result));
                    self.values.graph.suggest_origin(node, self.origin);
                    self.nodes.insert(result, node);
                }
                None => self.effect(&op.kind),
            }
        }
        self.origin.operation = outer;
    }

    fn local(&mut self, local: Value) {
        if self.entry.dims(local).is_empty() {
            self.declare(local, false);
            self.depths.insert(local, self.loop_depth);
            self.fields.entry(local).and_modify(|(_, slot)| *slot = Slot::Local(local));
        } else if self.loop_depth > 0 {
            let id = self.fields[&local].0;
            let cleared =
                self.values.graph.add(Expr::Clear, &[self.arrays[&id]], self.entry.element(local));
            self.arrays.insert(id, cleared);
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
                operands.push(self.values.graph.prim(Prim::And, &[self.guard, self.condition]));
                operands.extend(arguments.iter().map(|it| self.nodes[it]));
                let index = self.signature.externs.iter().position(|(known, _)| known == name);
                Expr::Extern(index.expect("the signature lists every extern"))
            }
            OpKind::Context(Context::Start(_)) => Expr::Constant(Constant::zero(ty)),
            OpKind::Context(Context::End(axis)) => Expr::End(*axis),
            OpKind::Context(Context::Constant(id)) => Expr::Scalar(self.signature.scalar_of(*id)),
            OpKind::Position(axis) => Expr::Position(*axis, 0),
            OpKind::GetGlobal(id) => return self.get(Slot::Global(*id)),
            OpKind::Length(field, dimension) => {
                let last = Expr::Highest(self.fields[field].0, Dimension::Data(*dimension as u8));
                operands.extend([self.values.graph.add(last, &[], ty), self.int(1)]);
                Expr::Prim(Prim::Add)
            }
            OpKind::ColumnEnd(field, false) => Expr::Lowest(self.fields[field].0, Dimension::Level),
            OpKind::ColumnEnd(field, true) => Expr::Highest(self.fields[field].0, Dimension::Level),
            OpKind::Read(place) if self.is_indexed(place.field) => {
                operands = [vec![self.array(place)], self.indices(place)].concat();
                Expr::Pick
            }
            OpKind::Read(place @ Place { field, offset, level: Some(_), .. }) => {
                operands.push(self.level(place));
                Expr::LoadAt(self.fields[field].0, offset.constant)
            }
            OpKind::Read(Place { field, offset, .. }) => match self.fields[field] {
                (id, Slot::Cell(_)) if self.written_at.get(&id) != Some(&offset.constant) => {
                    Expr::Load(id, offset.constant)
                }
                (_, slot) => return self.get(slot),
            },
            _ => unreachable!("inlined IR has no other scalar operation"),
        };
        self.values.graph.add(expr, &operands, ty)
    }

    fn int(&mut self, value: i32) -> Node {
        self.values.graph.constant(Constant::int(Scalar::I32, value.into()))
    }

    fn is_indexed(&self, field: Value) -> bool {
        self.values.field(self.fields[&field].0).is_indexed()
    }

    /// The array that holds an element of an indexed field.
    fn array(&mut self, place: &Place) -> Node {
        let (id, offset) = (self.fields[&place.field].0, place.offset.constant);
        let Field { element, is_column, .. } = *self.values.field(id);
        let is_own_column = self.written_at.get(&id) == Some(&offset.horizontal());
        match self.arrays.get(&id) {
            _ if place.level.is_some() && !is_column => {
                let level = self.level(place);
                self.values.graph.add(Expr::LoadAt(id, offset), &[level], element)
            }
            Some(&array) if is_own_column && (is_column || offset.k() == 0) => array,
            _ => self.values.graph.add(Expr::Load(id, offset), &[], element),
        }
    }

    /// Those of an element within its array, clamped.
    fn indices(&mut self, place: &Place) -> Vec<Node> {
        let id = self.fields[&place.field].0;
        let Field { dims, is_column, .. } = *self.values.field(id);
        let mut indices = Vec::from_iter(is_column.then(|| self.level(place)));
        for ((index, length), dimension) in
            place.indices.iter().zip(dims.iter()).zip(Dimension::data(dims.rank()))
        {
            let last = match length {
                Some(length) => self.int(length as i32 - 1),
                None => self.values.graph.add(Expr::Highest(id, dimension), &[], Scalar::I32),
            };
            let first = self.int(0);
            indices.push(self.clamped(self.nodes[index], 0, [first, last]));
        }
        indices
    }

    fn level(&mut self, place: &Place) -> Node {
        let (id, distance) = (self.fields[&place.field].0, place.offset.constant.k());
        let mut index = |expr| self.values.graph.add(expr, &[], Scalar::I32);
        let (level, bounds) = match place.level {
            None => return index(Expr::Position(Axis::K, distance)),
            Some((level, Levels::Column(None))) => {
                (level, [Expr::Lowest, Expr::Highest].map(|end| index(end(id, Dimension::Level))))
            }
            Some((level, levels)) => {
                let Interval { first, last } =
                    if let Levels::Column(Some(own)) = levels { own } else { Interval::WHOLE };
                let mut highest = index(Expr::End(Axis::K));
                if last.offset != 0 {
                    let beyond = self.int(last.offset);
                    highest = self.values.graph.prim(Prim::Add, &[highest, beyond]);
                }
                (level, [self.int(first.offset), highest])
            }
        };
        self.clamped(self.nodes[&level], distance, bounds)
    }

    /// `index + distance` between two bounds, without overflow on the way.
    fn clamped(&mut self, index: Node, distance: i32, bounds: [Node; 2]) -> Node {
        let shift = (distance != 0).then(|| self.int(distance));
        let graph = &mut self.values.graph;
        let [first, last] =
            bounds.map(|it| shift.map_or(it, |by| graph.prim(Prim::Sub, &[it, by])));
        let raised = graph.prim(Prim::Max, &[index, first]);
        let clamped = graph.prim(Prim::Min, &[raised, last]);
        shift.map_or(clamped, |by| graph.prim(Prim::Add, &[clamped, by]))
    }

    fn update(&mut self, place: &Place, value: Node) {
        let (array, indices) = (self.array(place), self.indices(place));
        let (graph, element) = (&mut self.values.graph, self.entry.element(place.field));
        let old = graph.add(Expr::Pick, &[&[array], &indices[..]].concat(), element);
        let new = graph.prim(Prim::Select, &[self.condition, value, old]);
        let updated = graph.add(Expr::Update, &[&[array, new], &indices[..]].concat(), element);
        self.arrays.insert(self.fields[&place.field].0, updated);
    }

    fn effect(&mut self, kind: &OpKind) {
        match kind {
            OpKind::SetGlobal(id, value) => self.set(Slot::Global(*id), self.nodes[value]),
            OpKind::Write(place, value) if self.is_indexed(place.field) => {
                self.update(place, self.nodes[value])
            }
            OpKind::Write(Place { field, .. }, value) => {
                let ((id, slot), node) = (self.fields[field], self.nodes[value]);
                if self.entry.info(*field).name.is_some() && !self.values.field(id).is_api {
                    self.values.graph.suggest_name(node, (id, Offset::ZERO));
                }
                self.set(slot, node);
            }
            OpKind::If { condition, then, otherwise } => {
                self.branch(self.nodes[condition], then, otherwise);
            }
            OpKind::Repeat { count, body } => self.repeat(Some(self.nodes[count]), body),
            OpKind::Loop(body) => self.repeat(None, body),
            OpKind::Yield(_) => {}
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

    /// Without a count, it goes on while the body yields true.
    fn repeat(&mut self, count: Option<Node>, body: &[Op]) {
        // Scalar locals of the body itself are not declared yet, and are not carried.
        let mut changed =
            Vec::from_iter(accesses(body).iter().filter(|it| it.is_write).map(|it| it.field));
        walk(body, &mut |op| {
            changed.extend(op.result.filter(|_| matches!(op.kind, OpKind::Local)))
        });
        let mut slots: Vec<_> =
            changed.iter().filter_map(|it| Some(self.fields.get(it)?.1)).collect();
        slots.sort_unstable();
        slots.dedup();
        let mut firsts: Vec<_> = slots.iter().map(|&slot| self.get(slot)).collect();

        // Points may differ in their trips. Then each keeps track for itself, until the last is done.
        let [zero, one, most] = [0, 1, i32::MAX].map(|value| self.int(value));
        let graph = &mut self.values.graph;
        let (fixed, truth) =
            (count.filter(|&it| graph.is_uniform(it)), graph.constant(Constant::bool(true)));
        firsts.extend(fixed.is_none().then_some(if count.is_some() { zero } else { truth }));
        self.loop_depth += 1;
        let depth = self.loop_depth;
        let carry = |(slot, &first): (usize, &Node)| {
            graph.add(Expr::Carried { depth, slot }, &[], graph.def(first).ty)
        };
        let carried: Vec<_> = firsts.iter().enumerate().map(carry).collect();
        let progress = carried.get(slots.len()).copied();
        let is_active = match (progress, count) {
            (Some(trips), Some(count)) => graph.prim(Prim::Lt, &[trips, count]),
            (flag, _) => flag.unwrap_or(truth),
        };

        self.states.push(State::new());
        slots.iter().zip(&carried).for_each(|(&slot, &node)| self.set(slot, node));
        let assigned = self.under(is_active, body);
        let mut nexts = Vec::new();
        for slot in &slots {
            let old = self.get(*slot);
            let new = assigned.get(slot).copied().unwrap_or(old);
            nexts.push(self.values.graph.prim(Prim::Select, &[is_active, new, old]));
        }
        self.states.pop();
        self.loop_depth -= 1;

        // What nothing reads after the loop, such as its counter, need not stop with the others.
        let inner_reads = count_reads(body);
        let is_result = |slot: &Slot| match slot {
            Slot::Local(it) => {
                self.depths[it] != self.loop_depth || self.reads.get(it) != inner_reads.get(it)
            }
            _ => true,
        };
        let results: Vec<_> = slots.iter().map(is_result).collect();
        let graph = &mut self.values.graph;
        let runs = graph.prim(Prim::And, &[self.guard, self.condition]);
        let mut goes_on = graph.prim(Prim::And, &[runs, is_active]);
        for flag in exit_flags(graph, &carried[..slots.len()], &nexts, &results) {
            let is_down = graph.prim(Prim::Not, &[flag]);
            goes_on = graph.prim(Prim::And, &[goes_on, is_down]);
        }
        nexts.extend(progress.map(|it| match yielded(body) {
            Some(again) => graph.prim(Prim::And, &[it, self.nodes[&again]]),
            None => graph.prim(Prim::Add, &[it, one]),
        }));
        let operands = [&[fixed.unwrap_or(most), goes_on], &firsts[..], &nexts].concat();
        let whole = graph.add(Expr::Loop { depth }, &operands, Scalar::I1);
        for (index, (slot, first)) in slots.into_iter().zip(firsts).enumerate() {
            let graph = &mut self.values.graph;
            let result = graph.add(Expr::Result(index), &[whole], graph.def(first).ty);
            self.set(slot, result);
        }
    }

    fn region(&mut self, region: &Region) {
        let always = self.values.graph.constant(Constant::bool(true));
        self.guard = std::mem::replace(&mut self.condition, always);
        let mut stages = Vec::new();
        for op in &region.body {
            let OpKind::Statement(statement) = &op.kind else {
                op.result.into_iter().for_each(|field| self.declare(field, false));
                continue;
            };
            self.origin.statement = op.span;
            let stores = self.statement(&statement.body);
            self.origin.statement = Span::NONE;
            let scope = Scope {
                levels: region.levels,
                window: region.window,
                extent: statement.extent.expect("extents are inferred"),
                within: statement.within,
                guard: self.guard,
            };
            if !stores.is_empty() {
                stages.push(Stage::new(&self.values, scope, stores, vec![op.span]));
            }
        }
        self.condition = std::mem::replace(&mut self.guard, always);
        if !stages.is_empty() {
            self.sweeps.push(Sweep { direction: region.direction, stages });
        }
    }

    fn statement(&mut self, body: &[Op]) -> Vec<Store> {
        self.written_at.clear();
        walk(body, &mut |op| match (&op.kind, op.result) {
            (OpKind::Local, Some(local)) if !self.entry.dims(local).is_empty() => {
                self.declare(local, false);
                let (id, element) = (self.fields[&local].0, self.entry.element(local));
                self.written_at.insert(id, Offset::ZERO);
                self.arrays
                    .insert(id, self.values.graph.add(Expr::Zeros(id, Offset::ZERO), &[], element));
            }
            (OpKind::Write(place, _), _) => {
                let Some(&(id, _)) = self.fields.get(&place.field) else { return };
                let (offset, field) = (place.offset.constant.horizontal(), self.values.field(id));
                if self.written_at.insert(id, offset).is_none() && field.is_indexed() {
                    let element = field.element;
                    self.arrays
                        .insert(id, self.values.graph.add(Expr::Load(id, offset), &[], element));
                }
            }
            _ => {}
        });
        let cell = |(slot, value)| if let Slot::Cell(id) = slot { Some((id, value)) } else { None };
        let cells = self.under(self.condition, body).into_iter().filter_map(cell);
        let store = |(field, value)| Store { field, offset: self.written_at[&field], value };
        cells.chain(std::mem::take(&mut self.arrays)).map(store).collect()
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
            Slot::Cell(id) if self.arrays.contains_key(&id) => return self.arrays[&id],
            Slot::Cell(id) => (Expr::Load(id, self.written_at[&id]), self.values.field(id).element),
        };
        self.values.graph.add(expr, &[], ty)
    }

    fn set(&mut self, slot: Slot, node: Node) {
        self.values.graph.suggest_origin(node, self.origin);
        match slot {
            Slot::Cell(id) if self.arrays.contains_key(&id) => self.arrays.insert(id, node),
            _ => self.states.last_mut().expect("the outermost state stays").insert(slot, node),
        };
    }
}

fn count_reads(block: &[Op]) -> FxHashMap<Value, usize> {
    let mut counts = FxHashMap::default();
    accesses(block)
        .iter()
        .filter(|it| !it.is_write)
        .for_each(|it| *counts.entry(it.field).or_default() += 1);
    counts
}

/// The [spans](Field::span) of the fields that have levels beyond the domain's to choose from.
fn spans(entry: &Function, by_column: &FxHashSet<Value>) -> FxHashMap<Value, Interval> {
    let (mut spans, mut needed) = (FxHashMap::default(), by_column.clone());
    for region in regions(&entry.body) {
        for access in accesses(&region.body) {
            let Interval { first, last } = match access.levels {
                Some(Levels::Column(levels)) => {
                    needed.insert(access.field);
                    let far = crate::limits::OFFSET;
                    levels.unwrap_or(Interval { first: Bound::START - far, last: Bound::END + far })
                }
                Some(_) => Interval::WHOLE,
                None => region.levels.shift(access.offset.k()),
            };
            // A level that is given at run time may lie one above the domain.
            let above = last.offset + i32::from(matches!(last.anchor, Anchor::Context(_)));
            let span: &mut Interval = spans.entry(access.field).or_insert(Interval::WHOLE);
            *span = span
                .hull(Interval { first: Bound::START + first.offset, last: Bound::END + above });
        }
    }
    spans.retain(|field, _| needed.contains(field));
    spans
}

/// The variables of a loop that, once true, stay so and keep all results as they are. `break` makes one.
fn exit_flags(
    graph: &mut Graph,
    variables: &[Node],
    nexts: &[Node],
    results: &[bool],
) -> Vec<Node> {
    let truth = graph.constant(Constant::bool(true));
    let is_exit = |&flag: &Node| {
        if graph.def(flag).ty != Scalar::I1 {
            return false;
        }
        let mut both = [variables, nexts].concat();
        graph.rewrite(&mut both, |_, node, _| (node == flag).then_some(truth));
        let (old, new) = both.split_at(variables.len());
        (0..old.len()).all(|at| old[at] == new[at] || !results[at] && variables[at] != flag)
    };
    variables.iter().copied().filter(is_exit).collect()
}
