//! Runs the loop IR with every check that compiled code lacks, to test the passes that make it.
//!
//! It stops at an access out of bounds, a load of scratch that nothing wrote, and a cell that one
//! iteration of a parallel or independent loop writes and another touches.

use rustc_hash::FxHashMap;

use super::*;
use crate::domain::Domain;
use crate::interp::{self, Scalars};

type Run<T = ()> = Result<T, String>;
type Cell = (Array, [i64; 3]);

/// Runs one plan on arrays that suit the signature.
pub fn run(
    kernel: &Kernel,
    plan: &Plan,
    domain: &Domain,
    threads: i64,
    fields: &mut [interp::Array],
    scalars: &mut Scalars,
) -> Run {
    let params = &kernel.signature.scalars;
    let values =
        params.iter().map(|it| scalars.get(&it.name).copied().unwrap_or(it.initial)).collect();
    let (scratch, vars, registers, loops) = Default::default();
    let nest = &Nest::default();
    let mut machine = Machine {
        kernel,
        plan,
        nest,
        domain,
        threads,
        fields,
        scalars: values,
        scratch,
        vars,
        registers,
        loops,
    };
    for nest in &plan.nests {
        machine.nest = nest;
        machine.vars = vec![0; nest.vars.len()];
        machine.registers = vec![Constant::bool(false); nest.values.len()];
        machine.block(&nest.body)?;
    }
    let globals = params.iter().zip(machine.scalars).filter(|(it, _)| it.context.is_none());
    scalars.extend(globals.map(|(it, value)| (it.name.clone(), value)));
    Ok(())
}

enum Home {
    Field(usize, [usize; 3]),
    /// An index into [`Machine::scratch`].
    Scratch(usize),
}

/// A loop whose iterations must not depend on each other.
struct Watch {
    iteration: i64,
    is_parallel: bool,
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
    scalars: Vec<Constant>,
    /// Shared buffers, private ones, and those with a cell for each lane.
    scratch: [FxHashMap<Cell, Constant>; 3],
    vars: Vec<i64>,
    registers: Vec<Constant>,
    loops: Vec<Watch>,
}

impl Machine<'_> {
    fn block(&mut self, block: &[Stmt]) -> Run {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Run {
        match stmt {
            Stmt::Source(_) | Stmt::Prefetch(_) | Stmt::Drain | Stmt::Start(_) => {}
            Stmt::Let(var, index) => self.vars[var.0 as usize] = self.index(index),
            Stmt::For { var, from, to, kind, body } => {
                self.run_loop(*var, self.index(from)..self.index(to), kind, body)?
            }
            Stmt::If { condition: Condition::Value(value), .. } if !self.get(value).is_true() => {}
            Stmt::If { condition: Condition::Less(x, y), .. } if self.index(x) >= self.index(y) => {
            }
            Stmt::If { body, .. } => self.block(body)?,
            Stmt::Repeat { count, body } => {
                (0..self.get(count).as_i64()).try_for_each(|_| self.block(body))?
            }
            Stmt::Define(value, op) => {
                self.registers[value.0 as usize] = self.op(op, self.nest.info(*value).ty)?
            }
            Stmt::Assign(pairs) => {
                let updates: Vec<_> =
                    pairs.iter().map(|(to, from)| (to.0 as usize, self.get(from))).collect();
                updates.into_iter().for_each(|(to, value)| self.registers[to] = value);
            }
            Stmt::Store { access, value, .. } => {
                let (cell, value) = (self.cell(access), self.get(value));
                match self.touch(access, cell, true)? {
                    Home::Field(field, at) => self.fields[field].set(at, value),
                    Home::Scratch(kind) => self.scratch[kind].extend([(cell, value)]),
                }
            }
            Stmt::SetScalar(index, value) => self.scalars[*index] = self.get(value),
        }
        Ok(())
    }

    /// A vector loop runs with one lane.
    fn run_loop(
        &mut self,
        var: Var,
        range: std::ops::Range<i64>,
        kind: &LoopKind,
        body: &[Stmt],
    ) -> Run {
        let (iterations, is_watched): (Vec<_>, _) = match kind {
            LoopKind::Rising { step } => (range.step_by(*step as usize).collect(), false),
            LoopKind::Rows { step } => (range.step_by(*step as usize).collect(), true),
            LoopKind::Falling => (range.rev().collect(), false),
            _ => (range.collect(), true),
        };
        let is_parallel = matches!(kind, LoopKind::Parallel);
        self.loops.extend(is_watched.then(|| Watch {
            iteration: 0,
            is_parallel,
            touched: FxHashMap::default(),
        }));
        let mut start = split_start(body).0;
        for iteration in iterations {
            self.vars[var.0 as usize] = iteration;
            if let Some(watch) = self.loops.last_mut().filter(|_| is_watched) {
                watch.iteration = iteration;
            }
            if is_parallel {
                self.scratch[1].clear();
            }
            if matches!(kind, LoopKind::Independent(_) | LoopKind::Vector { .. }) {
                self.scratch[2].clear();
            }
            self.block(std::mem::take(&mut start))?;
            self.block(body)?;
        }
        self.loops.truncate(self.loops.len() - usize::from(is_watched));
        Ok(())
    }

    fn op(&mut self, op: &Op, ty: Scalar) -> Run<Constant> {
        Ok(match op {
            Op::Constant(constant) => *constant,
            Op::Scalar(index) => self.scalars[*index],
            Op::Index(index) => Constant::int(ty, self.index(index)),
            Op::Load(access) => self.load(access, self.cell(access))?,
            Op::Gather(access, level) => {
                let (array, [i, j, _]) = self.cell(access);
                self.load(access, (array, [i, j, self.get(level).as_i64()]))?
            }
            Op::Prim(prim, operands) => {
                prim.eval(&operands.iter().map(|it| self.get(it)).collect::<Vec<_>>(), ty)
            }
            Op::Extern { .. } => return Err("only compiled code calls C++ functions".into()),
            Op::Variable(value)
            | Op::Splat(value)
            | Op::LaneMax(value)
            | Op::FirstLane(value)
            | Op::Slide(value, _) => self.get(value),
        })
    }

    fn load(&mut self, access: &Access, cell: Cell) -> Run<Constant> {
        match self.touch(access, cell, false)? {
            Home::Field(field, at) => Ok(self.fields[field].get(at)),
            Home::Scratch(kind) => self.scratch[kind]
                .get(&cell)
                .copied()
                .ok_or_else(|| format!("{cell:?} is unwritten")),
        }
    }

    /// Checks an access, and finds its cell.
    fn touch(&mut self, access: &Access, cell @ (array, index): Cell, is_write: bool) -> Run<Home> {
        let is_private = matches!(array, Array::Private(_));
        let is_in_lane = access.index[Axis::I] == Index::Param(Param::Lane);
        for watch in
            self.loops.iter_mut().filter(|it| !(is_in_lane || it.is_parallel && is_private))
        {
            let (first, is_shared, is_written) =
                watch.touched.entry(cell).or_insert((watch.iteration, false, false));
            *is_shared |= *first != watch.iteration;
            *is_written |= is_write;
            if *is_shared && *is_written {
                return Err(format!("independent iterations race on {cell:?}"));
            }
        }
        let buffer = match array {
            Array::Shared(buffer) => &self.plan.shared[buffer],
            Array::Private(buffer) => &self.nest.private[buffer],
            Array::Field(field) => {
                let (axes, shape) =
                    (self.kernel.signature.fields[field].axes, self.fields[field].shape());
                let at = Axis::ALL.map(|it| {
                    (index[it] + if axes.has(it) { self.domain.halo_low[it] } else { 0 }) as usize
                });
                let is_inside = Axis::ALL.into_iter().all(|axis| at[axis] < shape[axis]);
                return if is_inside {
                    Ok(Home::Field(field, at))
                } else {
                    Err(format!("{cell:?} is out of bounds"))
                };
            }
        };
        let is_inside = buffer
            .dims
            .iter()
            .all(|dim| (dim.low..dim.low + self.index(&dim.length)).contains(&index[dim.axis]));
        if is_inside {
            Ok(Home::Scratch(usize::from(is_private) + usize::from(is_in_lane)))
        } else {
            Err(format!("{cell:?} is out of bounds"))
        }
    }

    fn cell(&self, access: &Access) -> Cell {
        (access.array, access.index.each_ref().map(|index| self.index(index)))
    }

    fn get(&self, value: &Value) -> Constant {
        self.registers[value.0 as usize]
    }

    fn index(&self, index: &Index) -> i64 {
        match index {
            Index::Constant(constant) => *constant,
            Index::Var(var) => self.vars[var.0 as usize],
            Index::Binary(op, operands) => {
                op.eval(self.index(&operands[0]), self.index(&operands[1]))
            }
            Index::Param(Param::Points(axis)) => self.domain.points(*axis),
            Index::Param(Param::Before(axis)) => self.domain.neighbours(*axis).0,
            Index::Param(Param::After(axis)) => self.domain.neighbours(*axis).1,
            Index::Param(Param::Threads) => self.threads,
            Index::Param(Param::Lane) => 0,
            Index::Param(Param::Level(scalar)) => self.scalars[*scalar].as_i64(),
        }
    }
}
