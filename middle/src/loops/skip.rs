//! Lets a vector skip costly work that none of its lanes needs.
//!
//! ```text
//! e = exp x                            y = variable x
//! y = select wet, e, x        =>       if any wet { e = exp x; assign y = select wet, e, x }
//! ```
//!
//! The selections stay, so a lane's result never depends on its neighbours. On a GPU a lane is a
//! thread, whose values are scalars and whose branch is a plain one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;
use crate::target::Costs;

pub fn skip(kernel: &mut Kernel) {
    let (costs, is_vector) = (kernel.target.costs, kernel.target.gpu.is_none());
    for nest in kernel.nests_mut() {
        let (uses, mut body) = (nest.use_counts(), std::mem::take(&mut nest.body));
        // A loop has ended by the time that no lane goes on.
        let mut never_empty = FxHashSet::default();
        walk(&body, &mut |stmt| {
            if let Stmt::Define(_, Op::AnyStored(goes_on)) = stmt {
                never_empty.insert((*goes_on, true));
            }
        });
        rewrite(&mut body, &mut |stmt| {
            let Some(block) = stmt.body_mut() else { return };
            let is_definition = |it: &Stmt| matches!(it, Stmt::Define(..));
            for run in std::mem::take(block).chunk_by(|a, b| is_definition(a) && is_definition(b)) {
                if !is_definition(&run[0]) {
                    block.extend_from_slice(run);
                    continue;
                }
                let mut items = items(nest, run, &uses, &costs, is_vector);
                items.iter_mut().for_each(|it| it.needed_in.retain(|it| !never_empty.contains(it)));
                let uses = count_inputs(&items);
                let mut arranger =
                    Arranger { nest, costs, is_vector, uses, exported: FxHashMap::default() };
                arranger.arrange(items, None, block);
            }
        });
        nest.body = body;
    }
}

/// How deep branches nest. A long chain of selections would otherwise cost the cube of its length.
const DEPTH: usize = 8;

/// The lanes in which a vector of truth values has this value.
type Lanes = (Value, bool);

struct Item {
    value: Value,
    op: Op,
    cost: f64,
    /// It matters only in lanes that are among all of these. The oldest come first.
    needed_in: Vec<Lanes>,
}

impl Item {
    fn inputs(&self) -> impl Iterator<Item = Value> {
        self.op.operands().into_iter().chain(self.needed_in.iter().map(|&(mask, _)| mask))
    }

    /// If it selects by these lanes: what it gives in them, and what in the others.
    fn arms(&self, (mask, holds): Lanes) -> Option<[Value; 2]> {
        match self.op {
            Op::Prim(Prim::Select, ref it) if it[0] == mask => {
                Some(if holds { [it[1], it[2]] } else { [it[2], it[1]] })
            }
            _ => None,
        }
    }
}

fn count_inputs<'a>(items: impl IntoIterator<Item = &'a Item>) -> FxHashMap<Value, usize> {
    let mut counts = FxHashMap::default();
    items.into_iter().flat_map(Item::inputs).for_each(|it| *counts.entry(it).or_default() += 1);
    counts
}

/// The lanes in which an operation looks at one of its operands, unless that is all of them.
fn looks_at(op: &Op, ty: Scalar, position: usize) -> Option<Lanes> {
    match (op, position) {
        (Op::Prim(Prim::Select, operands), 1..) => Some((operands[0], position == 1)),
        (Op::Prim(prim @ (Prim::And | Prim::Or), operands), 1) if ty == Scalar::I1 => {
            Some((operands[0], *prim == Prim::And))
        }
        _ => None,
    }
}

/// Goes from the last definition to the first, so that all users of a value come before it.
fn items(nest: &Nest, run: &[Stmt], uses: &[usize], costs: &Costs, is_vector: bool) -> Vec<Item> {
    let mut wanted = FxHashMap::<Value, (usize, Vec<Lanes>)>::default();
    let (mut items, mut savings) = (Vec::new(), FxHashMap::<Lanes, f64>::default());
    let mut later = FxHashSet::default();
    for stmt in run.iter().rev() {
        let Stmt::Define(value, op) = stmt else { unreachable!("a run holds definitions") };
        let (info, (seen, mut needed_in)) =
            (nest.info(*value), wanted.remove(value).unwrap_or_default());
        let is_by_lane = match op {
            Op::Load(access) => access.is_scattered(&nest.values),
            _ => matches!(op, Op::Prim(..) | Op::Extern { .. }),
        };
        let may_skip = info.is_vector == is_vector && is_by_lane && seen == uses[value.index()];
        later.insert(*value);
        needed_in.retain(|(mask, _)| may_skip && !later.contains(mask));
        for (position, operand) in op.operands().into_iter().enumerate() {
            let mut here = needed_in.clone();
            if let Some(lanes) = looks_at(op, info.ty, position).filter(|it| !here.contains(it)) {
                here.truncate(DEPTH - 1);
                here.push(lanes);
            }
            let (seen, common) = wanted.entry(operand).or_insert_with(|| (0, here.clone()));
            common.retain(|it| here.contains(it));
            *seen += 1;
        }
        let cost = op.price(*value, &nest.values, costs).time;
        needed_in.iter().for_each(|&lanes| *savings.entry(lanes).or_default() += cost);
        items.push(Item { value: *value, op: op.clone(), cost, needed_in });
    }
    for item in &mut items {
        item.needed_in.retain(|lanes| savings[lanes] >= costs.branch);
    }
    items.reverse();
    items
}

/// The most items that can run together for some lanes, and the others around them.
#[derive(Default)]
struct Division {
    before: Vec<Item>,
    inside: Vec<Item>,
    /// The selections that take results from inside.
    merges: Vec<Item>,
    after: Vec<Item>,
}

fn divide(items: Vec<Item>, lanes: Lanes) -> Division {
    let [mut inside, mut merges, mut after] = <[FxHashSet<Value>; 3]>::default();
    for item in &items {
        if item.inputs().any(|it| after.contains(&it) || merges.contains(&it)) {
            after.insert(item.value);
        } else if item.needed_in.contains(&lanes) {
            inside.insert(item.value);
        } else if item.arms(lanes).is_some_and(|[taken, _]| inside.contains(&taken)) {
            merges.insert(item.value);
        } else if item.inputs().any(|it| inside.contains(&it)) {
            after.insert(item.value);
        }
    }
    let mut needed = FxHashSet::default();
    for item in items.iter().rev() {
        if [&inside, &merges, &needed].iter().any(|set| set.contains(&item.value)) {
            needed.extend(item.inputs());
        }
    }
    let mut division = Division::default();
    for item in items {
        match item.value {
            it if inside.contains(&it) => division.inside.push(item),
            it if merges.contains(&it) => division.merges.push(item),
            it if needed.contains(&it) => division.before.push(item),
            _ => division.after.push(item),
        }
    }
    division
}

struct Arranger<'a> {
    nest: &'a mut Nest,
    costs: Costs,
    /// Whether the values of a point are vectors.
    is_vector: bool,
    uses: FxHashMap<Value, usize>,
    /// The variable that stands for a value after its branch.
    exported: FxHashMap<Value, Value>,
}

/// The branches around some code: what they have tested, and a mask of the lanes that remain.
type Around<'a> = Option<(&'a [Lanes], Value)>;

impl Arranger<'_> {
    fn arrange(&mut self, items: Vec<Item>, around: Around, block: &mut Block) {
        let tested = around.map_or(&[][..], |(tested, _)| tested);
        let mut pending = items.into_iter();
        while let Some(first) = pending.as_slice().first() {
            let Some(&lanes) = first.needed_in.iter().find(|it| !tested.contains(it)) else {
                let Item { value, op, .. } = pending.next().expect("there is a first");
                block.push(Stmt::Define(value, self.on_current(op)));
                continue;
            };
            let Division { before, inside, merges, after } = divide(pending.collect(), lanes);
            pending = after.into_iter();
            self.arrange(before, around, block);
            if inside.iter().chain(&merges).map(|it| it.cost).sum::<f64>() >= self.costs.branch {
                self.branch(lanes, inside, merges, around, block);
            } else {
                let always = |item| Item { needed_in: Vec::new(), ..item };
                self.arrange(inside.into_iter().chain(merges).map(always).collect(), around, block);
            }
        }
    }

    fn branch(
        &mut self,
        lanes: Lanes,
        inside: Vec<Item>,
        merges: Vec<Item>,
        around: Around,
        block: &mut Block,
    ) {
        let (mut mask, mut tested) = (self.current(lanes.0), vec![lanes]);
        if !lanes.1 {
            mask = self.define(block, Scalar::I1, true, Op::Prim(Prim::Not, vec![mask]));
        }
        if let Some((earlier, outer)) = around {
            mask = self.define(block, Scalar::I1, true, Op::Prim(Prim::And, vec![outer, mask]));
            tested.extend(earlier);
        }
        let inner_uses = count_inputs(inside.iter().chain(&merges));
        let escapes = |value: &Value| inner_uses.get(value) != self.uses.get(value);
        let results: Vec<_> = inside.iter().map(|it| it.value).filter(escapes).collect();
        let (mut body, mut updates) = (Block::new(), Vec::new());
        self.arrange(inside, Some((&tested, mask)), &mut body);

        for item in merges {
            let [_, otherwise] = item.arms(lanes).expect("a merge selects");
            let (ty, select) = (self.nest.info(item.value).ty, self.on_current(item.op));
            block.push(Stmt::Define(item.value, Op::Variable(self.current(otherwise))));
            updates.push((item.value, self.define(&mut body, ty, true, select)));
        }
        // No lane looks at these zeros.
        for value in results {
            let (inner, ty) = (self.current(value), self.nest.info(value).ty);
            let zero = self.define(block, ty, false, Op::Constant(Constant::zero(ty)));
            let zeros =
                if self.is_vector { self.define(block, ty, true, Op::Splat(zero)) } else { zero };
            let variable = self.define(block, ty, true, Op::Variable(zeros));
            self.nest.values[variable.index()].name = self.nest.values[inner.index()].name.take();
            self.exported.insert(value, variable);
            updates.push((variable, inner));
        }
        body.push(Stmt::Assign(updates));
        if self.is_vector {
            mask = self.define(block, Scalar::I1, false, Op::Any(mask));
        }
        block.push(Stmt::If { condition: Condition::Value(mask), body });
    }

    fn on_current(&self, mut op: Op) -> Op {
        op.operands_mut().into_iter().for_each(|it| *it = self.current(*it));
        op
    }

    fn current(&self, value: Value) -> Value {
        self.exported.get(&value).copied().unwrap_or(value)
    }

    fn define(&mut self, block: &mut Block, ty: Scalar, is_vector: bool, op: Op) -> Value {
        let is_vector = is_vector && self.is_vector;
        let value = self.nest.add_value(ValueInfo { ty, is_vector, name: None, origin: None });
        block.push(Stmt::Define(value, op));
        value
    }
}
