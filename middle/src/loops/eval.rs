//! Runs the loop IR with every check that compiled code lacks, to test the passes that make it.
//!
//! It stops at an access outside a buffer or outside the cells that a run has checked, at a load of
//! scratch that nothing wrote for it, and at a cell that one iteration of a parallel, independent
//! or vector loop writes and another touches.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::setup::{self, Area};
use super::*;
use crate::domain::Domain;
use crate::interp::{self, Scalars};

/// Few, so that the rows of small domains have strips of every kind.
const LANES: usize = 4;

type Run<T = ()> = Result<T, String>;
/// With the number of an element in it.
type Cell = (Array, [i64; 3], i64);
/// A scalar has the same value in all lanes.
type Register = [Constant; LANES];

/// Runs one plan on arrays that suit the signature and its checks, and says whether the plan suits the levels.
pub fn run(
    kernel: &Kernel,
    plan: &Plan,
    domain: &Domain,
    threads: i64,
    fields: &mut [interp::Array],
    scalars: &mut Scalars,
) -> Run<bool> {
    let params = &kernel.signature.scalars;
    let values =
        params.iter().map(|it| scalars.get(&it.name).copied().unwrap_or(it.initial)).collect();
    let (checked, places, scratch, vars, registers, watches) = Default::default();
    let mut machine = Machine {
        kernel,
        plan,
        nest: &Nest::default(),
        domain,
        threads,
        fields,
        scalars: values,
        checked,
        places,
        scratch,
        is_cleared: false,
        vars,
        registers,
        watches,
        strip: Strip::by_points(0..0),
        lanes: None,
    };
    let is_in_order = plan.level_order.iter().all(|(x, y)| machine.index(x) < machine.index(y));
    if domain.points(Axis::K) < plan.min_levels || !is_in_order {
        return Ok(false);
    }
    machine.check_fields();
    machine.place(&Area::shared(plan, &kernel.target.memory), Array::Shared);
    for nest in &plan.nests {
        machine.nest = nest;
        machine.place(&Area::private(nest, &kernel.target.memory), Array::Private);
        machine.vars = vec![0; nest.vars.len()];
        machine.registers = vec![[Constant::bool(false); LANES]; nest.values.len()];
        machine.block(&nest.body)?;
    }
    let globals = params.iter().zip(machine.scalars).filter(|(it, _)| it.context.is_none());
    scalars.extend(globals.map(|(it, value)| (it.name.clone(), value)));
    Ok(true)
}

#[derive(Clone)]
struct Strip {
    /// Where its vectors start.
    range: Range<i64>,
    /// How many lanes are computed.
    width: usize,
    /// Those that are stored.
    active: Range<usize>,
}

impl Strip {
    fn by_points(range: Range<i64>) -> Strip {
        Strip { range, width: 1, active: 0..1 }
    }

    /// The lanes beyond the end of the row mean nothing.
    fn padded(Range { start, end }: Range<i64>) -> Vec<Strip> {
        let rest = (end - start).max(0) % LANES as i64;
        let strip = |range, width| Strip { range, width, active: 0..width };
        vec![strip(start..end - rest, LANES), strip(end - rest..end, rest as usize)]
    }

    /// The partial vectors lie within the row, and overlap the others.
    fn all(Range { start, end }: Range<i64>, phase: i64) -> Vec<Strip> {
        let width = LANES as i64;
        if end - start < width {
            return vec![Strip::by_points(start..end)];
        }
        let (head, tail) = ((-start - phase).rem_euclid(width), (end + phase).rem_euclid(width));
        let strip = |range, active: Range<i64>| Strip {
            range,
            width: LANES,
            active: active.start as usize..active.end as usize,
        };
        vec![
            strip(start + head..end - tail, 0..width),
            strip(start..start + width, 0..head),
            strip(end - width..end, width - tail..width),
        ]
    }
}

enum Home {
    Field(usize, [usize; 3], usize),
    /// An index into [`Machine::scratch`], and a byte there.
    Scratch(usize, i64),
}

/// A loop whose iterations must not depend on each other.
#[derive(Default)]
struct Watch {
    iteration: i64,
    is_parallel: bool,
    /// Each lane is an iteration.
    is_over_lanes: bool,
    /// For each cell, an iteration that touched it, whether others did, and whether any wrote it.
    touched: FxHashMap<Cell, (i64, bool, bool)>,
}

struct Machine<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    nest: &'a Nest,
    domain: &'a Domain,
    threads: i64,
    fields: &'a mut [interp::Array],
    scalars: IndexVec<ScalarIndex, Constant>,
    /// For each field, the box around the cells that a run checks.
    checked: FxHashMap<FieldIndex, [Range<i64>; 3]>,
    /// Each buffer's origin and strides, and the size of its area.
    places: FxHashMap<Array, (i64, [i64; 4], i64)>,
    /// Shared buffers, private ones, and those with a cell for each lane. Each byte that was written
    /// has its cell, which shows if two cells share it.
    scratch: [FxHashMap<i64, (Cell, Constant)>; 3],
    /// Shared buffers hold zeros where nothing has written.
    is_cleared: bool,
    vars: Vec<i64>,
    registers: Vec<Register>,
    watches: Vec<Watch>,
    strip: Strip,
    /// The variable and the axis of the vector loop that is running.
    lanes: Option<(Var, Axis)>,
}

impl Machine<'_> {
    fn check_fields(&mut self) {
        let report =
            self.kernel.signature.checks.as_ref().map(|_| self.kernel.signature.fields.next_idx());
        self.checked.extend(report.map(|report| (report, [0..1, 0..1, 0..1])));
        for reach in setup::reaches(&self.kernel.signature) {
            let range = |(from, to): &setup::Range| self.index(from)..self.index(to);
            if !reach.points.iter().any(|it| range(it).is_empty()) {
                let cells = reach.cells.each_ref().map(range);
                let all = self.checked.entry(reach.field).or_insert(cells.clone());
                for (all, own) in all.iter_mut().zip(cells) {
                    *all = all.start.min(own.start)..all.end.max(own.end);
                }
            }
        }
    }

    fn place(&mut self, area: &Area, array: fn(usize) -> Array) {
        self.vars.clear();
        area.definitions.iter().for_each(|(_, value)| self.vars.push(self.index(value)));
        let bytes = area.bytes.as_ref().map_or(0, |it| self.index(it));
        for (at, place) in area.places.iter().enumerate() {
            let [i, j, k] = &place.strides;
            let strides = [i, j, k, &place.data_stride].map(|it| self.index(it));
            self.places.insert(array(at), (self.index(&place.origin), strides, bytes));
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Run {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Run {
        match stmt {
            Stmt::Source(_) | Stmt::Prefetch(_) | Stmt::Drain => {}
            // Their loops run them.
            Stmt::Start(_) | Stmt::While(_) => {}
            Stmt::Clear => (self.scratch[0], self.is_cleared) = (Default::default(), true),
            Stmt::Let(var, index) => self.vars[var.0 as usize] = self.index(index),
            Stmt::With { var, value, body } => {
                self.vars[var.0 as usize] = self.index(value);
                self.block(body)?
            }
            Stmt::For { var, from, to, kind, body } => {
                self.run_loop(*var, self.index(from)..self.index(to), kind, body)?
            }
            Stmt::Strips(strips, body) => self.run_strips(strips, body)?,
            Stmt::If { condition, body } => {
                let holds = match condition {
                    Condition::Value(value) => self.get(value)[0].is_true(),
                    Condition::Less(x, y) => self.index(x) < self.index(y),
                };
                self.block(if holds { body } else { &[] })?
            }
            Stmt::Repeat { count, body } => self.repeat(self.get(count)[0].as_i64(), body)?,
            Stmt::Define(value, op) => {
                let info = self.nest.info(*value);
                let mut register = [self.op(op, info, 0)?; LANES];
                let is_by_lane = info.is_vector && !matches!(op, Op::Splat(_));
                let width = if is_by_lane { self.strip.width } else { 1 };
                for (lane, content) in register.iter_mut().enumerate().take(width).skip(1) {
                    *content = self.op(op, info, lane)?;
                }
                self.registers[value.index()] = register;
            }
            Stmt::Assign(pairs) => {
                let updates: Vec<_> =
                    pairs.iter().map(|(to, from)| (to.0 as usize, self.get(from))).collect();
                updates.into_iter().for_each(|(to, value)| self.registers[to] = value);
            }
            Stmt::Store { access, value, .. } => self.store(access, self.get(value))?,
            Stmt::SetScalar(index, value) => self.scalars[*index] = self.get(value)[0],
        }
        Ok(())
    }

    fn repeat(&mut self, count: i64, body: &[Stmt]) -> Run {
        for stmt in (0..count).flat_map(|_| body) {
            match stmt {
                Stmt::While(goes_on) if !self.get(goes_on)[0].is_true() => break,
                _ => self.stmt(stmt)?,
            }
        }
        Ok(())
    }

    fn run_strips(&mut self, strips: &Strips, body: &[Stmt]) -> Run {
        let range = self.index(&strips.from)..self.index(&strips.to);
        self.watches.push(Watch { is_over_lanes: true, ..Watch::default() });
        let all = match self.nest.is_padded {
            true => Strip::padded(range),
            false => Strip::all(range, self.index(&strips.phase)),
        };
        for strip in all {
            if !strip.range.is_empty() && !strip.active.is_empty() {
                self.strip = strip;
                self.block(body)?;
            }
        }
        self.watches.pop();
        Ok(())
    }

    fn run_loop(&mut self, var: Var, range: Range<i64>, kind: &LoopKind, body: &[Stmt]) -> Run {
        let outer_lanes = self.lanes;
        let (iterations, is_watched): (Vec<_>, _) = match *kind {
            LoopKind::Rising { step } => (range.step_by(step as usize).collect(), false),
            LoopKind::Rows { step } | LoopKind::Threads { step, .. } => {
                (range.step_by(step as usize).collect(), true)
            }
            LoopKind::Falling => (range.rev().collect(), false),
            LoopKind::Parallel | LoopKind::Independent { .. } => (range.collect(), true),
            LoopKind::Vector(axis) => {
                self.lanes = Some((var, axis));
                (self.strip.range.clone().step_by(self.strip.width).collect(), false)
            }
        };
        let is_parallel = matches!(kind, LoopKind::Parallel | LoopKind::Threads { .. });
        self.watches.extend(is_watched.then(|| Watch { is_parallel, ..Watch::default() }));
        let mut start = split_start(body).0;
        for iteration in iterations {
            self.vars[var.0 as usize] = iteration;
            if let Some(watch) = self.watches.last_mut().filter(|_| is_watched) {
                watch.iteration = iteration;
            }
            match kind {
                LoopKind::Parallel => self.scratch[1].clear(),
                LoopKind::Threads { .. } => self.scratch[1..].fill_with(Default::default),
                LoopKind::Independent { .. } | LoopKind::Vector(_) => self.scratch[2].clear(),
                _ => {}
            }
            self.block(std::mem::take(&mut start))?;
            self.block(body)?;
        }
        self.watches.truncate(self.watches.len() - usize::from(is_watched));
        self.lanes = outer_lanes;
        Ok(())
    }

    fn op(&mut self, op: &Op, result: &ValueInfo, lane: usize) -> Run<Constant> {
        Ok(match op {
            Op::Constant(constant) => *constant,
            Op::Scalar(index) => self.scalars[*index],
            Op::Index(index) => Constant::int(result.ty, self.index(index) + lane as i64),
            Op::Load(access) => self.load(access, self.cell(access, lane)?, lane)?,
            Op::Prim(prim, operands) => {
                let operands: Vec<_> = operands.iter().map(|it| self.get(it)[lane]).collect();
                prim.eval(&operands, result.ty)
            }
            Op::Extern { .. } => return Err("only compiled code calls C++ functions".into()),
            Op::Variable(value) => self.get(value)[lane],
            Op::Splat(value) | Op::FirstLane(value) => self.get(value)[0],
            Op::Any(mask) => Constant::bool(
                self.get(mask)[..self.strip.active.end].iter().any(|it| it.is_true()),
            ),
            Op::AnyStored(mask) => Constant::bool(
                self.get(mask)[self.strip.active.clone()].iter().any(|it| it.is_true()),
            ),
            Op::Slide(before, _) if lane == 0 => self.get(before)[self.strip.width - 1],
            Op::Slide(_, next) => self.get(next)[lane - 1],
        })
    }

    fn load(&mut self, access: &Access, cell: Cell, lane: usize) -> Run<Constant> {
        match self.touch(access, cell, lane, false)? {
            Home::Field(field, at, number) => Ok(self.fields[field].get_element(at, number)),
            Home::Scratch(kind, byte) => match self.scratch[kind].get(&byte) {
                Some(&(owner, value)) if owner == cell => Ok(value),
                None if kind == 0 && self.is_cleared => {
                    let buffer = self.plan.buffer(self.nest, cell.0).expect("it has a home");
                    Ok(Constant::zero(buffer.element))
                }
                // A lane that is not stored has not made its own updates, and nothing needs it.
                _ if !access.picks.is_empty()
                    && self.lanes.is_some()
                    && !self.strip.active.contains(&lane) =>
                {
                    Ok(Constant::zero(
                        self.plan.buffer(self.nest, cell.0).expect("it has a home").element,
                    ))
                }
                _ => Err(format!("{cell:?} is unwritten")),
            },
        }
    }

    fn store(&mut self, access: &Access, register: Register) -> Run {
        let lanes = match self.lanes {
            None => 0..1,
            Some(_) if access.is_in_lanes() => 0..self.strip.width,
            Some(_) => self.strip.active.clone(),
        };
        for lane in lanes {
            let (cell, value) = (self.cell(access, lane)?, register[lane]);
            match self.touch(access, cell, lane, true)? {
                Home::Field(field, at, number) => self.fields[field].set_element(at, number, value),
                Home::Scratch(kind, byte) => self.scratch[kind].extend([(byte, (cell, value))]),
            }
        }
        Ok(())
    }

    /// Checks an access, and finds its cell.
    fn touch(&mut self, access: &Access, cell: Cell, lane: usize, is_write: bool) -> Run<Home> {
        let is_private = matches!(cell.0, Array::Private(_));
        let point = self.lanes.map_or(i64::MIN, |(var, _)| self.vars[var.0 as usize] + lane as i64);
        let counts = self.lanes.is_none() || self.strip.active.contains(&lane);
        let watches = self.watches.iter_mut().filter(|_| counts && !access.is_in_lanes());
        for watch in watches.filter(|it| !(it.is_parallel && is_private)) {
            let iteration = if watch.is_over_lanes { point } else { watch.iteration };
            let (first, is_shared, is_written) =
                watch.touched.entry(cell).or_insert((iteration, false, false));
            *is_shared |= *first != iteration;
            *is_written |= is_write;
            if *is_shared && *is_written {
                return Err(format!("independent iterations race on {cell:?}"));
            }
        }
        let kind = usize::from(is_private) + usize::from(access.is_in_lanes());
        self.home(cell, kind).ok_or_else(|| format!("{cell:?} is out of bounds"))
    }

    fn home(&self, (array, index, number): Cell, kind: usize) -> Option<Home> {
        let Array::Field(field) = array else {
            let (buffer, (origin, strides, bytes)) =
                (self.plan.buffer(self.nest, array)?, self.places[&array]);
            let holds =
                |it: &Dim| (it.low..it.low + self.index(&it.length)).contains(&index[it.axis]);
            let cells: i64 =
                Axis::ALL.into_iter().map(|axis| index[axis] * strides[axis as usize]).sum();
            let byte = origin + (cells + number * strides[3]) * buffer.element.bytes() as i64;
            let is_inside = buffer.dims.iter().all(holds) && (0..bytes).contains(&byte);
            return is_inside.then_some(Home::Scratch(kind, byte));
        };
        let (axes, checked) = (self.kernel.signature.field(field)?.axes, self.checked.get(&field)?);
        let halo = |axis| if axes.has(axis) { self.domain.halo_low[axis] } else { 0 };
        let at = Axis::ALL.map(|axis| (index[axis] + halo(axis)) as usize);
        let is_inside = |axis: Axis| {
            checked[axis].contains(&index[axis])
                && at[axis] < self.fields[field.index()].shape()[axis]
        };
        Axis::ALL.into_iter().all(is_inside).then_some(Home::Field(
            field.index(),
            at,
            number as usize,
        ))
    }

    fn cell(&self, access: &Access, lane: usize) -> Run<Cell> {
        let (mut index, mut number) = (access.index.each_ref().map(|index| self.index(index)), 0);
        if let Some((_, axis)) = self.lanes.filter(|&(var, axis)| access.moves_with(var, axis)) {
            index[if access.is_in_lanes() { Axis::I } else { axis }] += lane as i64;
        }
        for (along, value) in &access.picks {
            let pick = self.get(value)[lane].as_i64();
            let length = match (along, access.array, self.plan.buffer(self.nest, access.array)) {
                (Dimension::Data(at), Array::Field(field), _) => {
                    self.fields[field.index()].dims()[usize::from(*at)] as i64
                }
                (Dimension::Data(_), _, Some(buffer)) => buffer.elements,
                _ => {
                    index[Axis::K] = pick;
                    continue;
                }
            };
            if !(0..length).contains(&pick) {
                return Err(format!("{:?} has no element {pick}", access.array));
            }
            number = number * length + pick;
        }
        Ok((access.array, index, number))
    }

    fn get(&self, value: &Value) -> Register {
        self.registers[value.index()]
    }

    fn index(&self, index: &Index) -> i64 {
        index.eval(&|leaf| match *leaf {
            Index::Var(var) => self.vars[var.0 as usize],
            Index::Param(Param::Points(axis)) => self.domain.points(axis),
            Index::Param(Param::Before(axis)) => self.domain.neighbours(axis).0,
            Index::Param(Param::After(axis)) => self.domain.neighbours(axis).1,
            Index::Param(Param::Threads) => self.threads,
            Index::Param(Param::Lowest(_, Dimension::Level)) => -self.domain.halo_low[Axis::K],
            Index::Param(Param::Highest(field, along)) => {
                match (&self.fields[field.index()], along) {
                    (array, Dimension::Level) => {
                        array.shape()[Axis::K] as i64 - self.domain.halo_low[Axis::K] - 1
                    }
                    (array, Dimension::Data(number)) => {
                        array.dims()[usize::from(number)] as i64 - 1
                    }
                }
            }
            Index::Param(Param::Level(scalar)) => self.scalars[scalar].as_i64(),
            _ => 0,
        })
    }
}
