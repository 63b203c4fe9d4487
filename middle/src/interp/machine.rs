//! Runs a resolved program: region by region, level by level, statement by statement.

use std::ops::RangeInclusive;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::resolve::{
    Element, Field, FieldId, Place, Program, Register, Source, Step, Stmt, ThunkId,
};
use super::{Array, Error, Scalars, rules};
use crate::domain::Domain;
use crate::geometry::{Anchor, Axis, Bound, ContextId, Direction, Interval};
use crate::scalar::{Constant, Scalar};
use crate::source::Span;
use crate::stencil::{Context, Feedback, GlobalId, Levels, Module, Region};

/// Counted from the first point of the compute domain.
type Point = [i64; 3];
type Indices = RangeInclusive<i64>;

pub fn execute(
    module: &Module,
    program: &Program,
    domain: &Domain,
    arrays: &mut [Array],
    scalars: &mut Scalars,
    most_trips: Option<i32>,
) -> Result<(), Error> {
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
        columns: IndexVec::new(),
        stores: IndexVec::new(),
        copies: Vec::new(),
        now: Now::default(),
        most_trips,
        endless: None,
    };
    machine.check_levels(module).map_err(Error::Call)?;
    machine.columns = machine.columns(arrays);
    let reach = machine.reach();
    for (index, field) in program.fields.iter_enumerated() {
        let store = match arrays.get(index.index()) {
            Some(array) => Store::api(field, array, domain, reach[index]),
            None => Store::temporary(field, reach[index]),
        };
        machine.stores.push(store.map_err(Error::Call)?);
    }
    machine.steps(&program.control);
    if let Some(span) = machine.endless {
        return Err(Error::Endless(span));
    }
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
        field.dims.check(name, array.dims())?;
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
        let dims: Vec<_> = field.dims.iter().flatten().map(|length| length as usize).collect();
        let array = Array::zeros_with_dims(field.element, shape, &dims);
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
    /// The fields of which it picks elements or levels to write. Their cells are simply memory.
    in_place: Vec<FieldId>,
    /// What this point has last written to each place.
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
    /// For each field, the levels that its array has.
    columns: IndexVec<FieldId, Indices>,
    /// One for each field, then one for each private copy.
    stores: IndexVec<FieldId, Store>,
    copies: Vec<PrivateCopy>,
    now: Now,
    most_trips: Option<i32>,
    /// The loop that has taken more.
    endless: Option<Span>,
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
            let (first, last) =
                (first <= last).then(|| (first + i64::from(low), last + i64::from(high)))?;
            let Some(part) = stmt.within.along(axis) else { return Some(first..=last) };
            let part = first.max(self.index_of(axis, part.first))
                ..=last.min(self.index_of(axis, part.last));
            (!part.is_empty()).then_some(part)
        };
        Some([side(Axis::I)?, side(Axis::J)?, side(Axis::K)?])
    }

    /// A temporary has the levels of the domain, and those beyond its ends that regions write.
    fn columns(&self, arrays: &[Array]) -> IndexVec<FieldId, Indices> {
        let (below, last) = (self.domain.halo_low[Axis::K], self.domain.points(Axis::K) - 1);
        let mut columns = index_vec![0..=last; self.program.fields.len()];
        for stmt in &self.program.statements {
            for write in stmt.writes.iter().filter(|it| it.levels.is_none()) {
                let (column, written) =
                    (&mut columns[write.field], stmt.region.levels.shift(write.offset.k()));
                let end = |bound: Bound, anchor| {
                    (bound.anchor == anchor).then(|| self.index_of(Axis::K, bound))
                };
                *column = end(written.first, Anchor::Start).unwrap_or(0).min(*column.start())
                    ..=end(written.last, Anchor::End).unwrap_or(last).max(*column.end());
            }
        }
        for (column, array) in columns.iter_mut().zip(arrays) {
            *column = -below..=last.max(array.shape()[Axis::K] as i64 - below - 1);
        }
        columns
    }

    /// What a computed level is clamped to.
    fn levels(&self, field: FieldId, levels: Levels) -> Indices {
        let Interval { first, last } = match levels {
            Levels::Column(Some(given)) if !self.program.fields[field].is_api => given,
            Levels::Column(_) => return self.columns[field].clone(),
            Levels::Before | Levels::Domain => Interval::WHOLE,
        };
        self.index_of(Axis::K, first)..=self.index_of(Axis::K, last)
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
                if let Some(levels) = place.levels {
                    (first[Axis::K], last[Axis::K]) = self.levels(place.field, levels).into_inner();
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
                Step::Write(element, value) => self.write(element, self.registers[*value]),
                Step::Clear(local) => {
                    self.clock += 1;
                    let array = &mut self.stores[*local].array;
                    (0..array.elements())
                        .for_each(|n| array.set_element([0; 3], n, Constant::bool(false)));
                }
                Step::Loop(body, again, span) => {
                    let has_ended = (0..self.most_trips.unwrap_or(i32::MAX)).any(|_| {
                        self.steps(body);
                        !self.registers[*again].is_true() || self.endless.is_some()
                    });
                    if !has_ended && self.most_trips.is_some() {
                        self.endless = Some(*span);
                    }
                }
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
        let is_picked = |it: &&Place| {
            let is_written = stmt.writes.iter().any(|write| write.field == it.field);
            let has_dims = !self.program.fields[it.field].dims.is_empty();
            is_written && (has_dims || matches!(it.levels, Some(Levels::Column(_))))
        };
        let picked = stmt.reads.iter().chain(&stmt.writes).filter(is_picked);
        let beside = stmt.writes.iter().filter(|write| write.offset.k() != 0);
        self.now.in_place = picked.chain(beside).map(|it| it.field).collect();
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
            Source::ColumnEnd(field, is_last) => {
                let column = &self.columns[*field];
                Constant::int(Scalar::I32, *if *is_last { column.end() } else { column.start() })
            }
            Source::Length(field, dimension) => {
                Constant::int(Scalar::I32, self.stores[*field].array.dims()[*dimension] as i64)
            }
            Source::Read(element @ Element { place, .. }) => {
                let ((cell, number), store) = (self.locate(element), &self.stores[place.field]);
                if self.now.in_place.contains(&place.field) || !element.indices.is_empty() {
                    return store.array.get_element(store.index(cell), number);
                }
                let here = Place { offset: place.offset.horizontal(), levels: None, ..*place };
                let is_here = place.levels == Some(Levels::Domain)
                    && cell[Axis::K] == self.now.point[Axis::K];
                self.own_write(&here).filter(|_| is_here).unwrap_or_else(|| self.read(place, cell))
            }
        }
    }

    /// A cell, and the number of an element in it.
    fn locate(&self, Element { place, level, indices }: &Element) -> (Point, usize) {
        let [i, j, k] = self.now.point;
        let mut cell = self.cell(place, [i, j, level.map_or(k, |it| self.registers[it].as_i64())]);
        if let Some(levels) = place.levels {
            let (lowest, highest) = self.levels(place.field, levels).into_inner();
            cell[Axis::K] = cell[Axis::K].clamp(lowest, highest);
        }
        let lengths = self.stores[place.field].array.dims();
        let number = indices.iter().zip(lengths).fold(0, |number, (&index, &length)| {
            number * length + self.registers[index].as_i64().clamp(0, length as i64 - 1) as usize
        });
        (cell, number)
    }

    fn own_write(&self, place: &Place) -> Option<Constant> {
        self.now.written.iter().find(|(written, _)| written == place).map(|it| it.1)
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

    fn write(&mut self, element: &Element, value: Constant) {
        let (place, (cell, number), stmt) = (&element.place, self.locate(element), self.now.stmt);
        self.clock += 1;
        if self.now.in_place.contains(&place.field) {
            let store = &mut self.stores[place.field];
            return store.array.set_element(store.index(cell), number, value);
        }
        let copies = self.copies.iter().filter(|it| it.field == place.field && it.reader > stmt);
        for target in copies.map(|copy| copy.store).chain([place.field]) {
            let store = &mut self.stores[target];
            let index = store.index(cell);
            if self.now.needs_old_values {
                self.now.old_values.entry((target, cell)).or_insert(store.array.get(index));
            }
            store.array.set(index, value);
        }
        self.now.written.retain(|(written, _)| written != place);
        self.now.written.push((*place, value));
    }
}
