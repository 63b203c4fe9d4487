//! Runs a resolved program: region by region, level by level, statement by statement.

use std::ops::RangeInclusive;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::resolve::{Field, FieldId, Place, Program, Register, Source, Step, Stmt, ThunkId};
use super::{Array, Scalars, rules};
use crate::domain::Domain;
use crate::geometry::{Anchor, Axis, Bound, ContextId, Direction, Interval};
use crate::scalar::{Constant, Scalar};
use crate::stencil::{Context, Feedback, GlobalId, Module, Region};

/// Counted from the first point of the compute domain.
type Point = [i64; 3];
type Indices = RangeInclusive<i64>;

pub fn execute(
    module: &Module,
    program: &Program,
    domain: &Domain,
    arrays: &mut [Array],
    scalars: &mut Scalars,
) -> Result<(), String> {
    let given =
        |name: &str, initial: Constant| scalars.get(name).map_or(initial, |x| x.cast(initial.ty()));
    let mut machine = Machine {
        program,
        domain,
        globals: module.globals.iter().map(|global| given(&global.name, global.initial)).collect(),
        contexts: module.contexts.iter().map(|it| given(&it.name, Constant::zero(it.ty))).collect(),
        registers: index_vec![Constant::bool(false); program.registers],
        memos: index_vec![Memo::default(); program.thunks.len()],
        clock: 1,
        stores: IndexVec::new(),
        copies: Vec::new(),
        now: Now::default(),
    };
    machine.check_levels(module)?;
    let reach = machine.reach();
    for (index, field) in program.fields.iter_enumerated() {
        machine.stores.push(match arrays.get(index.index()) {
            Some(array) => Store::api(field, array, domain, reach[index])?,
            None => Store::temporary(field, reach[index])?,
        });
    }
    machine.steps(&program.control);
    arrays.iter_mut().zip(machine.stores).for_each(|(array, store)| *array = store.array);
    scalars.extend(module.globals.iter().map(|global| global.name.clone()).zip(machine.globals));
    Ok(())
}

#[derive(Clone)]
struct Store {
    array: Array,
    /// The point at index 0.
    corner: Point,
}

impl Store {
    fn api(
        field: &Field,
        array: &Array,
        domain: &Domain,
        reach: Option<[Point; 2]>,
    ) -> Result<Store, String> {
        let name = &field.name;
        if array.element() != field.element {
            return Err(format!("field `{name}` holds {}, not {}", array.element(), field.element));
        }
        let corner =
            Axis::ALL.map(|axis| if field.axes.has(axis) { -domain.halo_low[axis] } else { 0 });
        for (axis, [low, high]) in Axis::ALL.into_iter().filter_map(|axis| Some((axis, reach?))) {
            let below = corner[axis] - low[axis];
            let above = high[axis] - (corner[axis] + array.shape()[axis] as i64 - 1);
            if let Some((side, amount)) =
                [("low", below), ("high", above)].iter().find(|it| it.1 > 0)
            {
                return Err(format!(
                    "field `{name}` is too small along {axis}: the stencil reaches {amount} \
                     beyond its {side} end"
                ));
            }
        }
        Ok(Store { array: array.clone(), corner })
    }

    fn temporary(field: &Field, reach: Option<[Point; 2]>) -> Result<Store, String> {
        let [corner, high] = reach.unwrap_or_default();
        let shape = Axis::ALL.map(|axis| (high[axis] - corner[axis] + 1) as usize);
        let array = Array::zeros(field.element, shape);
        Ok(Store { array: array.ok_or(format!("out of memory for `{}`", field.name))?, corner })
    }

    fn index(&self, cell: Point) -> [usize; 3] {
        Axis::ALL.map(|axis| (cell[axis] - self.corner[axis]) as usize)
    }
}

/// What a feedback statement, and those above it, read in place of a field.
struct PrivateCopy {
    field: FieldId,
    reader: usize,
    store: FieldId,
}

/// The state in which a thunk last ran without changing anything. Until that state changes, its
/// result stands.
#[derive(Clone, Default)]
struct Memo {
    clock: u64,
    inputs: Vec<Constant>,
}

/// The statement and the point being run.
#[derive(Default)]
struct Now {
    stmt: usize,
    point: Point,
    /// Whether the statement reads a field that it writes, other than at the point written.
    needs_old_values: bool,
    /// What the cells that it has written on this level held before, by store.
    old_values: FxHashMap<(FieldId, Point), Constant>,
    /// What this point has written, latest last.
    written: Vec<(Place, Constant)>,
}

struct Machine<'a> {
    program: &'a Program<'a>,
    domain: &'a Domain,
    globals: IndexVec<GlobalId, Constant>,
    contexts: IndexVec<ContextId, Constant>,
    registers: IndexVec<Register, Constant>,
    memos: IndexVec<ThunkId, Memo>,
    /// Advances with each point and with each write to a field.
    clock: u64,
    /// One for each field, then one for each private copy.
    stores: IndexVec<FieldId, Store>,
    copies: Vec<PrivateCopy>,
    now: Now,
}

impl Machine<'_> {
    fn check_levels(&self, module: &Module) -> Result<(), String> {
        let all = || self.program.statements.iter().map(|stmt| stmt.region.levels);
        for Bound { anchor, .. } in all().flat_map(|levels| [levels.first, levels.last]) {
            let Anchor::Context(id) = anchor else { continue };
            let (name, level) = (&module.context(id).name, self.contexts[id].as_i64());
            // As `n` in `0..n`, it may be the number of levels.
            let ends = all().map(|levels| levels.last).filter(|end| end.anchor == anchor);
            let is_count = ends.max().is_some_and(|end| end.offset < 0);
            let last = self.domain.points(Axis::K) - i64::from(!is_count);
            if !(0..=last).contains(&level) {
                return Err(format!("level `{name}` is {level}, outside 0 to {last}"));
            }
        }
        Ok(())
    }

    fn index_of(&self, axis: Axis, bound: Bound) -> i64 {
        let (before, after) = self.domain.neighbours(axis);
        let anchor = match bound.anchor {
            Anchor::Start => -before,
            Anchor::End => self.domain.points(axis) - 1 + after,
            Anchor::Context(id) => self.contexts[id].as_i64(),
        };
        anchor + i64::from(bound.offset)
    }

    /// The points at which a statement runs, unless there are none.
    fn points(&self, stmt: &Stmt) -> Option<[Indices; 3]> {
        let side = |axis| {
            let Interval { first, last } = match axis {
                Axis::K => stmt.region.levels,
                _ => stmt.region.window.along(axis).unwrap_or(Interval::WHOLE),
            };
            let (mut first, mut last) = (self.index_of(axis, first), self.index_of(axis, last));
            if axis != Axis::K {
                (first, last) = (first.max(0), last.min(self.domain.points(axis) - 1));
            }
            let (low, high) = (stmt.extent.low.0[axis], stmt.extent.high.0[axis]);
            (first <= last).then(|| first + i64::from(low)..=last + i64::from(high))
        };
        Some([side(Axis::I)?, side(Axis::J)?, side(Axis::K)?])
    }

    /// For each field, the lowest and highest cell that any statement may access.
    fn reach(&self) -> IndexVec<FieldId, Option<[Point; 2]>> {
        let mut reach: IndexVec<FieldId, Option<[Point; 2]>> =
            index_vec![None; self.program.fields.len()];
        for stmt in &self.program.statements {
            let Some(points) = self.points(stmt) else { continue };
            for place in stmt.reads.iter().chain(&stmt.writes) {
                let mut first = self.cell(place, points.each_ref().map(|side| *side.start()));
                let mut last = self.cell(place, points.each_ref().map(|side| *side.end()));
                if place.any_level {
                    (first[Axis::K], last[Axis::K]) = (0, self.domain.points(Axis::K) - 1);
                }
                let [low, high] = reach[place.field].get_or_insert([first, last]);
                *low = Axis::ALL.map(|axis| low[axis].min(first[axis]));
                *high = Axis::ALL.map(|axis| high[axis].max(last[axis]));
            }
        }
        reach
    }

    fn cell(&self, place: &Place, point: Point) -> Point {
        let axes = self.program.fields[place.field].axes;
        let along = |axis| point[axis] + i64::from(place.offset.0[axis]);
        Axis::ALL.map(|axis| if axes.has(axis) { along(axis) } else { 0 })
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Assign(register, source) => self.registers[*register] = self.value(source),
                Step::Force(register, thunk) => self.registers[*register] = self.force(*thunk),
                Step::Write(place, value) => self.write(place, self.registers[*value]),
                Step::SetGlobal(id, value) => self.globals[*id] = self.registers[*value],
                Step::If(condition, then, otherwise) => {
                    self.steps(if self.registers[*condition].is_true() { then } else { otherwise });
                }
                Step::Repeat(count, body) => {
                    (0..self.registers[*count].as_i64()).for_each(|_| self.steps(body));
                }
                Step::Sweep(region, statements) => self.sweep(region, statements.clone()),
            }
        }
    }

    fn force(&mut self, id: ThunkId) -> Constant {
        let thunk = &self.program.thunks[id];
        let is_current = |this: &Self, memo: &Memo| {
            let inputs = thunk.inputs.iter().map(|&input| &this.registers[input]);
            memo.clock == this.clock && inputs.eq(&memo.inputs)
        };
        if !is_current(self, &self.memos[id]) {
            let mut memo = std::mem::take(&mut self.memos[id]);
            memo.clock = self.clock;
            memo.inputs.clear();
            memo.inputs.extend(thunk.inputs.iter().map(|&input| self.registers[input]));
            self.steps(&thunk.steps);
            if is_current(self, &memo) {
                self.memos[id] = memo;
            }
        }
        self.registers[thunk.result]
    }

    fn sweep(&mut self, region: &Region, statements: std::ops::Range<usize>) {
        if region.feedback == Feedback::Private {
            self.make_private_copies(statements.clone(), region.direction);
        }
        let Interval { first, last } = region.levels;
        let mut levels: Vec<_> =
            (self.index_of(Axis::K, first)..=self.index_of(Axis::K, last)).collect();
        if region.direction == Direction::Backward {
            levels.reverse();
        }
        for k in levels {
            statements.clone().for_each(|stmt| self.stmt(stmt, k));
        }
        self.copies.clear();
        self.stores.truncate(self.program.fields.len());
    }

    fn make_private_copies(&mut self, statements: std::ops::Range<usize>, direction: Direction) {
        for reader in statements.clone() {
            let rest = &self.program.statements[reader..statements.end];
            let mut fields: Vec<_> = rest[0].reads.iter().map(|read| read.field).collect();
            fields.sort_unstable();
            fields.dedup();
            for field in fields.into_iter().filter(|&it| rules::feeds_back(rest, it, direction)) {
                let store = self.stores.push(self.stores[field].clone());
                self.copies.push(PrivateCopy { field, reader, store });
            }
        }
    }

    fn stmt(&mut self, index: usize, k: i64) {
        let stmt = &self.program.statements[index];
        let Some([along_i, along_j, _]) = self.points(stmt) else { return };
        self.now.stmt = index;
        self.now.needs_old_values = stmt
            .reads
            .iter()
            .any(|read| stmt.writes.iter().any(|write| write.field == read.field && write != read));
        self.now.old_values.clear();
        for i in along_i {
            for j in along_j.clone() {
                self.now.point = [i, j, k];
                self.clock += 1;
                self.now.written.clear();
                self.steps(&stmt.steps);
            }
        }
    }

    fn value(&self, source: &Source) -> Constant {
        let global_index =
            |axis, local| Constant::int(Scalar::I32, local + self.domain.neighbours(axis).0);
        match source {
            Source::Constant(constant) => *constant,
            Source::Copy(register) => self.registers[*register],
            Source::Prim(prim, registers, ty) => {
                let operands =
                    [0, 1, 2].map(|n| self.registers[registers[n.min(registers.len() - 1)]]);
                prim.eval(&operands[..registers.len()], *ty)
            }
            Source::Context(Context::Start(_)) => Constant::zero(Scalar::I32),
            Source::Context(Context::End(axis)) => {
                global_index(*axis, self.index_of(*axis, Bound::END))
            }
            Source::Context(Context::Constant(id)) => self.contexts[*id],
            Source::Position(axis, shift) => {
                global_index(*axis, self.now.point[*axis] + i64::from(*shift))
            }
            Source::Global(id) => self.globals[*id],
            Source::Read(place) => self.read(place, self.cell(place, self.now.point)),
            Source::ReadAt { place, level, sees_own_write } => {
                let [i, j, k] = self.now.point;
                let mut cell = self.cell(place, [i, j, self.registers[*level].as_i64()]);
                cell[Axis::K] = cell[Axis::K].clamp(0, self.domain.points(Axis::K) - 1);
                let here = Place { offset: place.offset.horizontal(), any_level: false, ..*place };
                let own = self.own_write(&here).filter(|_| *sees_own_write && cell[Axis::K] == k);
                own.unwrap_or_else(|| self.read(place, cell))
            }
        }
    }

    fn own_write(&self, place: &Place) -> Option<Constant> {
        self.now.written.iter().rev().find(|(written, _)| written == place).map(|it| it.1)
    }

    /// A point sees its own writes. All else is as it was before the statement, except that a cell
    /// shared by several points passes from each of them to the next.
    fn read(&self, place: &Place, cell: Point) -> Constant {
        let now = &self.now;
        if let Some(value) = self.own_write(place) {
            return value;
        }
        let copy = self.copies.iter().find(|it| it.field == place.field && it.reader >= now.stmt);
        let store = copy.map_or(place.field, |copy| copy.store);
        if now.needs_old_values
            && !self.program.statements[now.stmt].writes.contains(place)
            && let Some(old) = now.old_values.get(&(store, cell))
        {
            return *old;
        }
        self.stores[store].array.get(self.stores[store].index(cell))
    }

    fn write(&mut self, place: &Place, value: Constant) {
        let (cell, stmt) = (self.cell(place, self.now.point), self.now.stmt);
        let copies = self.copies.iter().filter(|it| it.field == place.field && it.reader > stmt);
        for target in copies.map(|copy| copy.store).chain([place.field]) {
            let store = &mut self.stores[target];
            let index = store.index(cell);
            if self.now.needs_old_values {
                self.now.old_values.entry((target, cell)).or_insert(store.array.get(index));
            }
            store.array.set(index, value);
        }
        self.now.written.push((*place, value));
        self.clock += 1;
    }
}
