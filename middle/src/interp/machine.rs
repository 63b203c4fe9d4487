//! Runs a resolved program: region by region, level by level, statement by statement.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::resolve::{Field, Place, Plane, Program, Source, Step};
use super::{Array, Scalars, rules};
use crate::domain::Domain;
use crate::geometry::{Anchor, Axis, Bound, Direction, Interval};
use crate::scalar::{Constant, Scalar};
use crate::stencil::{Context, Feedback, Module, Region};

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
        registers: vec![Constant::bool(false); program.registers],
        stores: Vec::new(),
        copies: Vec::new(),
        now: Now::default(),
    };
    machine.check_levels(module)?;
    let reach = machine.reach();
    for (index, field) in program.fields.iter().enumerate() {
        machine.stores.push(match arrays.get(index) {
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
    field: usize,
    reader: usize,
    store: usize,
}

/// The statement and the point being run.
#[derive(Default)]
struct Now {
    plane: usize,
    point: Point,
    /// Whether the statement reads a field that it writes, other than at the point written.
    needs_old_values: bool,
    /// What the cells that it has written on this level held before, by store.
    old_values: FxHashMap<(usize, Point), Constant>,
    /// What this point has written, latest last.
    written: Vec<(Place, Constant)>,
}

struct Machine<'a> {
    program: &'a Program<'a>,
    domain: &'a Domain,
    globals: Vec<Constant>,
    contexts: Vec<Constant>,
    registers: Vec<Constant>,
    /// One for each field, then one for each private copy.
    stores: Vec<Store>,
    copies: Vec<PrivateCopy>,
    now: Now,
}

impl Machine<'_> {
    fn check_levels(&self, module: &Module) -> Result<(), String> {
        let all = || self.program.planes.iter().map(|plane| plane.region.levels);
        for Bound { anchor, .. } in all().flat_map(|levels| [levels.first, levels.last]) {
            let Anchor::Context(id) = anchor else { continue };
            let (name, level) = (&module.context(id).name, self.contexts[id.0 as usize].as_i64());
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
            Anchor::Context(id) => self.contexts[id.0 as usize].as_i64(),
        };
        anchor + i64::from(bound.offset)
    }

    /// The points at which a statement runs, unless there are none.
    fn points(&self, plane: &Plane) -> Option<[Indices; 3]> {
        let side = |axis| {
            let Interval { first, last } = match axis {
                Axis::K => plane.region.levels,
                _ => plane.region.window.along(axis).unwrap_or(Interval::WHOLE),
            };
            let (mut first, mut last) = (self.index_of(axis, first), self.index_of(axis, last));
            if axis != Axis::K {
                (first, last) = (first.max(0), last.min(self.domain.points(axis) - 1));
            }
            let (low, high) = (plane.extent.low.0[axis], plane.extent.high.0[axis]);
            (first <= last).then(|| first + i64::from(low)..=last + i64::from(high))
        };
        Some([side(Axis::I)?, side(Axis::J)?, side(Axis::K)?])
    }

    /// For each field, the lowest and highest cell that any statement may access.
    fn reach(&self) -> Vec<Option<[Point; 2]>> {
        let mut reach: Vec<Option<[Point; 2]>> = vec![None; self.program.fields.len()];
        for plane in &self.program.planes {
            let Some(points) = self.points(plane) else { continue };
            for place in plane.reads.iter().chain(&plane.writes) {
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
                Step::Write(place, value) => self.write(place, self.registers[*value]),
                Step::SetGlobal(id, value) => self.globals[id.0 as usize] = self.registers[*value],
                Step::If(condition, then, otherwise) => {
                    self.steps(if self.registers[*condition].is_true() { then } else { otherwise });
                }
                Step::Repeat(count, body) => {
                    (0..self.registers[*count].as_i64()).for_each(|_| self.steps(body));
                }
                Step::Sweep(region, planes) => self.sweep(region, planes.clone()),
            }
        }
    }

    fn sweep(&mut self, region: &Region, planes: std::ops::Range<usize>) {
        if region.feedback == Feedback::Private {
            self.make_private_copies(planes.clone(), region.direction);
        }
        let Interval { first, last } = region.levels;
        let mut levels: Vec<_> =
            (self.index_of(Axis::K, first)..=self.index_of(Axis::K, last)).collect();
        if region.direction == Direction::Backward {
            levels.reverse();
        }
        for k in levels {
            planes.clone().for_each(|plane| self.plane(plane, k));
        }
        self.copies.clear();
        self.stores.truncate(self.program.fields.len());
    }

    fn make_private_copies(&mut self, planes: std::ops::Range<usize>, direction: Direction) {
        for reader in planes.clone() {
            let rest = &self.program.planes[reader..planes.end];
            let mut fields: Vec<_> = rest[0].reads.iter().map(|read| read.field).collect();
            fields.sort_unstable();
            fields.dedup();
            for field in fields.into_iter().filter(|&it| rules::feeds_back(rest, it, direction)) {
                self.copies.push(PrivateCopy { field, reader, store: self.stores.len() });
                self.stores.push(self.stores[field].clone());
            }
        }
    }

    fn plane(&mut self, index: usize, k: i64) {
        let plane = &self.program.planes[index];
        let Some([along_i, along_j, _]) = self.points(plane) else { return };
        self.now.plane = index;
        self.now.needs_old_values = plane.reads.iter().any(|read| {
            plane.writes.iter().any(|write| write.field == read.field && write != read)
        });
        self.now.old_values.clear();
        for i in along_i {
            for j in along_j.clone() {
                self.now.point = [i, j, k];
                self.now.written.clear();
                self.steps(&plane.steps);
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
            Source::Context(Context::Constant(id)) => self.contexts[id.0 as usize],
            Source::Position(axis, shift) => {
                global_index(*axis, self.now.point[*axis] + i64::from(*shift))
            }
            Source::Global(id) => self.globals[id.0 as usize],
            Source::Read(place) => self.read(place, self.cell(place, self.now.point)),
            Source::ReadAt(place, level) => {
                let [i, j, _] = self.now.point;
                let mut cell = self.cell(place, [i, j, self.registers[*level].as_i64()]);
                cell[Axis::K] = cell[Axis::K].clamp(0, self.domain.points(Axis::K) - 1);
                self.read(place, cell)
            }
        }
    }

    /// A point sees its own writes. All else is as it was before the statement, except that a cell
    /// shared by several points passes from each of them to the next.
    fn read(&self, place: &Place, cell: Point) -> Constant {
        let now = &self.now;
        if let Some((_, value)) = now.written.iter().rev().find(|(written, _)| written == place) {
            return *value;
        }
        let copy = self.copies.iter().find(|it| it.field == place.field && it.reader >= now.plane);
        let store = copy.map_or(place.field, |copy| copy.store);
        if now.needs_old_values
            && !self.program.planes[now.plane].writes.contains(place)
            && let Some(old) = now.old_values.get(&(store, cell))
        {
            return *old;
        }
        self.stores[store].array.get(self.stores[store].index(cell))
    }

    fn write(&mut self, place: &Place, value: Constant) {
        let (cell, plane) = (self.cell(place, self.now.point), self.now.plane);
        let copies = self.copies.iter().filter(|it| it.field == place.field && it.reader > plane);
        for target in copies.map(|copy| copy.store).chain([place.field]) {
            let store = &mut self.stores[target];
            let index = store.index(cell);
            if self.now.needs_old_values {
                self.now.old_values.entry((target, cell)).or_insert(store.array.get(index));
            }
            store.array.set(index, value);
        }
        self.now.written.push((*place, value));
    }
}
