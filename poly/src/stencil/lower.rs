//! Turns a scan of a stencil's statements back into the loop IR.

use std::collections::HashMap;

use foehn_middle::affine::{Atom, Cell, Cond, Dim, Expr, Home, Instance, Loop, Mode, Scan, Step};
use foehn_middle::geometry::Axis;
use foehn_middle::loops::{
    Access, Aim, Array, Block, Buffer, Condition, Index, IndexOp, Layout, LoopKind, Nest, Op, Plan,
    Stmt, Value, Var,
};

use super::extract::{Extracted, subscript_axes};

impl Extracted<'_> {
    pub fn lower(&self, scan: &Scan) -> Plan {
        let (nest, vars, values, dims, homes, shared, has_threads) = Default::default();
        let mut lowerer =
            Lowerer { extracted: self, scan, nest, vars, values, dims, homes, shared, has_threads };
        lowerer.dims.extend(scan.temporaries.iter().map(|it| (it.array, &it.dims[..])));
        let (mut body, mut assignments) = (Block::new(), Block::new());
        for (nest, prologue) in self.prologues.iter().enumerate() {
            let mut copier = Copier { lowerer: &mut lowerer, nest, instance: None, is_odd: false };
            for stmt in prologue.iter().map(|it| copier.stmt(it)) {
                if matches!(stmt, Stmt::SetScalar(..)) {
                    assignments.push(stmt)
                } else {
                    body.push(stmt)
                }
            }
        }
        body.extend(lowerer.block(&scan.body).into_iter().chain(assignments));
        let nests = vec![Nest { body, ..lowerer.nest }];
        Plan {
            aim: Aim::Fast,
            min_levels: 1,
            level_order: Vec::new(),
            layout: Layout::IContiguous,
            bytes_per_point: 0,
            shared: lowerer.shared,
            nests,
        }
    }
}

struct Lowerer<'a> {
    extracted: &'a Extracted<'a>,
    nest: Nest,
    /// The variable of the loop at each depth.
    vars: HashMap<usize, Var>,
    /// The latest copy of each value of each plain nest.
    values: HashMap<(usize, Value), Value>,
    scan: &'a Scan,
    /// Of each temporary.
    dims: HashMap<usize, &'a [Dim]>,
    /// The buffer of each temporary, and whether that is a thread's own.
    homes: HashMap<(usize, bool), Array>,
    shared: Vec<Buffer>,
    has_threads: bool,
}

fn only_if(condition: Condition, body: Block) -> Block {
    vec![Stmt::If { condition, body }]
}

fn modulo(x: Index, divisor: i64) -> Index {
    match divisor.count_ones() {
        1 => Index::binary(IndexOp::And, x, (divisor - 1).into()),
        _ => (x % divisor + divisor) % divisor,
    }
}

impl<'a> Lowerer<'a> {
    /// Where a parallel loop has only one iteration, no loop is left of it, and so no thread.
    fn home(&mut self, array: usize) -> Option<Array> {
        let it = self.scan.temporaries.iter().find(|it| it.array == array)?;
        let is_private = it.home == Home::Thread && self.has_threads;
        Some(*self.homes.entry((array, is_private)).or_insert_with(|| {
            let mut buffer =
                self.extracted.buffers[it.origin - self.extracted.signature.fields.len()].clone();
            for (own, dim) in buffer.dims.iter_mut().zip(it.dims.iter().rev()) {
                if let Dim::Folded(length) = dim {
                    (own.low, own.length) = (0, (*length).into());
                }
            }
            let buffers = if is_private { &mut self.nest.private } else { &mut self.shared };
            buffers.push(buffer);
            (if is_private { Array::Private } else { Array::Shared })(buffers.len() - 1)
        }))
    }

    fn index(&self, expr: &Expr) -> Index {
        let each = |all: &[Expr], pick: fn(Index, Index) -> Index| {
            all.iter().map(|it| self.index(it)).reduce(pick).expect("an extreme has operands")
        };
        let atom = |atom: &Atom| match atom {
            Atom::Counter(depth) => self.vars[depth].into(),
            Atom::Param(index) => self.extracted.params[*index].into(),
            Atom::Floor(x, divisor) => (self.index(x) - modulo(self.index(x), *divisor)) / *divisor,
            Atom::Mod(x, divisor) => modulo(self.index(x), *divisor),
            Atom::Min(all) => each(all, Index::min),
            Atom::Max(all) => each(all, Index::max),
            Atom::Select(test, x, y) => {
                let holds = (self.slack(test) + 1).max(0).min(1);
                self.index(y) + self.index(&(x.clone() - y.clone())) * holds
            }
        };
        let (added, taken): (Vec<_>, Vec<_>) =
            expr.terms().iter().partition(|(_, factor)| *factor > 0);
        let term = |(it, factor): &(Atom, i64)| Index::from(factor.abs()) * atom(it);
        let sum = added.into_iter().map(term).fold(Index::ZERO, |sum, term| sum + term);
        taken.into_iter().map(term).fold(sum, |sum, term| sum - term) + expr.constant
    }

    /// An index that may stand beside a comparison, which binds tighter than `&` in C.
    fn bound(&self, expr: &Expr) -> Index {
        match self.index(expr) {
            masked if masked.precedence() == 0 => masked.max(0),
            plain => plain,
        }
    }

    /// A number that is negative unless a condition holds.
    fn slack(&self, condition: &Cond) -> Index {
        match condition {
            Cond::NotNegative(x) => self.bound(x),
            Cond::Zero(x) => self.index(x).min(self.index(&-x.clone())),
            Cond::All(all) => {
                all.iter().map(|it| self.slack(it)).reduce(Index::min).unwrap_or(Index::ZERO)
            }
            Cond::Any(all) => {
                all.iter().map(|it| self.slack(it)).reduce(Index::max).unwrap_or((-1).into())
            }
        }
    }

    fn given(&self, condition: &Cond, body: Block) -> Block {
        match condition {
            _ if body.is_empty() => body,
            Cond::All(all) => all.iter().rfold(body, |body, it| self.given(it, body)),
            Cond::NotNegative(x) => {
                let (greater, less) = (x.clone() + 1).sides();
                only_if(Condition::Less(self.bound(&less), self.bound(&greater)), body)
            }
            _ => only_if(Condition::Less((-1).into(), self.slack(condition)), body),
        }
    }

    fn block(&mut self, steps: &[Step]) -> Block {
        steps.iter().flat_map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Step) -> Block {
        match step {
            Step::Loop(it) => self.for_loop(it),
            Step::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|it| self.block(it));
                [self.given(condition, then), self.given(&!condition.clone(), otherwise)].concat()
            }
            Step::Run(instance) => self.guarded(instance, |this, is_odd| {
                let [row, point] = this.copy(instance, is_odd);
                [row, point].concat()
            }),
            Step::Declare(_) | Step::Copy { .. } => {
                unreachable!("a stencil's fields stay where they are")
            }
        }
    }

    /// Puts a statement's conditions around some code, which is made once for each parity of the
    /// step if fields trade places.
    fn guarded(
        &mut self,
        instance: &Instance,
        mut make: impl FnMut(&mut Self, bool) -> Block,
    ) -> Block {
        let body = &self.extracted.bodies[instance.statement];
        let mut code = make(self, false);
        if !self.extracted.swaps.is_empty() {
            let (parity, odd) = (instance.counters[0].clone().modulo(2), make(self, true));
            code =
                [self.given(&parity.clone().below(1), code), self.given(&parity.at_least(1), odd)]
                    .concat();
        }
        let guards = body.guards.iter().map(|it| Condition::Value(self.values[&(body.nest, *it)]));
        guards.fold(code, |code, guard| only_if(guard, code))
    }

    /// The code for the row, and the code for the point.
    fn copy(&mut self, instance: &Instance, is_odd: bool) -> [Block; 2] {
        let body = &self.extracted.bodies[instance.statement];
        let mut copier =
            Copier { lowerer: self, nest: body.nest, instance: Some((instance, 0)), is_odd };
        let [mut row, point]: [Block; 2] =
            [&body.row, &body.point].map(|it| it.iter().map(|it| copier.stmt(it)).collect());
        row.insert(0, Stmt::Source(body.spans.clone()));
        [row, point]
    }

    fn for_loop(&mut self, it: &Loop) -> Block {
        let (from, to) = (self.bound(&it.first), self.bound(&(it.last.clone() + 1)));
        let var = self.nest.add_var(&it.name);
        self.vars.insert(it.depth, var);
        if let Some(instances) = self.along_rows(it) {
            let row = self.guarded(instances[0], |this, is_odd| {
                let (rows, points): (Vec<_>, Vec<_>) =
                    instances.iter().map(|it| this.copy(it, is_odd).into()).unzip();
                let kind = LoopKind::Independent { axis: Axis::I, is_hot: true };
                [
                    rows.concat(),
                    vec![Stmt::For {
                        var,
                        from: from.clone(),
                        to: to.clone(),
                        kind,
                        body: points.concat(),
                    }],
                ]
                .concat()
            });
            return only_if(Condition::Less(from, to), row);
        }
        let outer = self.has_threads;
        self.has_threads |= matches!(it.mode, Mode::Parallel { .. });
        let mut body = self.block(&it.body);
        self.has_threads = outer;
        vec![match it.mode {
            Mode::Parallel { .. } if it.step > 1 => {
                let turn = self.nest.add_var("turn");
                body.insert(0, Stmt::Let(var, from.clone() + Index::from(turn) * it.step));
                Stmt::For {
                    var: turn,
                    from: Index::ZERO,
                    to: (to - from).div_ceil(it.step),
                    kind: LoopKind::Parallel,
                    body,
                }
            }
            Mode::Parallel { .. } => Stmt::For { var, from, to, kind: LoopKind::Parallel, body },
            _ => Stmt::For { var, from, to, kind: LoopKind::Rising { step: it.step }, body },
        }]
    }

    /// The statements of a loop that can use vectors: each moves along i and nothing else, and
    /// they run under the same conditions.
    fn along_rows<'s>(&self, it: &'s Loop) -> Option<Vec<&'s Instance>> {
        let instances = it
            .body
            .iter()
            .map(|step| if let Step::Run(instance) = step { Some(instance) } else { None });
        let (instances, bodies) = (instances.collect::<Option<Vec<_>>>()?, &self.extracted.bodies);
        let first = *instances.first()?;
        let conditions = |it: &Instance| {
            let (body, has_parity) = (&bodies[it.statement], !self.extracted.swaps.is_empty());
            let guards: Vec<_> =
                body.guards.iter().map(|guard| self.values[&(body.nest, *guard)]).collect();
            (guards, has_parity.then(|| it.counters[0].clone().modulo(2)))
        };
        let suits = |instance: &&Instance| {
            let (last, outer) = instance.counters.split_last().expect("a statement has loops");
            let statement = &self.extracted.region.statements[instance.statement];
            let is_folded = |cell: &Cell| {
                self.dims
                    .get(&cell.array)
                    .is_some_and(|it| matches!(it.last(), Some(Dim::Folded(_))))
            };
            statement.loops.last().is_some_and(|it| it.name == "i")
                && !outer
                    .iter()
                    .chain([&(last.clone() - Expr::counter(it.depth))])
                    .any(|one| one.mentions(it.depth))
                && !instance.cells.iter().any(is_folded)
                && conditions(instance) == conditions(first)
        };
        (it.mode == Mode::Vector && it.step == 1 && instances.iter().all(suits))
            .then_some(instances)
    }
}

/// Copies plain code, with new values and with the accesses of one instance.
struct Copier<'a, 'b> {
    lowerer: &'b mut Lowerer<'a>,
    nest: usize,
    /// With the number of its accesses copied so far.
    instance: Option<(&'b Instance, usize)>,
    is_odd: bool,
}

impl Copier<'_, '_> {
    fn stmt(&mut self, stmt: &Stmt) -> Stmt {
        let mut copy = stmt.clone();
        match &mut copy {
            Stmt::Define(value, op) => {
                self.op(op);
                let info = self.lowerer.extracted.nests[self.nest].info(*value).clone();
                let new = self.lowerer.nest.add_value(info);
                self.lowerer.values.insert((self.nest, std::mem::replace(value, new)), new);
            }
            Stmt::Repeat { count, body } => {
                self.value(count);
                *body = body.iter().map(|it| self.stmt(it)).collect();
            }
            Stmt::Assign(pairs) => {
                pairs.iter_mut().flat_map(|(to, from)| [to, from]).for_each(|it| self.value(it))
            }
            Stmt::Store { access, value, is_streaming } => {
                *is_streaming = false;
                self.access(access);
                self.value(value);
            }
            Stmt::SetScalar(_, value) | Stmt::While(value) => self.value(value),
            _ => {}
        }
        copy
    }

    fn op(&mut self, op: &mut Op) {
        match op {
            Op::Index(index) => *index = self.index(index),
            Op::Load(access) => self.access(access),
            _ => {}
        }
        op.operands_mut().into_iter().for_each(|it| self.value(it));
    }

    fn value(&self, value: &mut Value) {
        *value = self.lowerer.values[&(self.nest, *value)];
    }

    fn index(&self, index: &Index) -> Index {
        match (index, self.instance) {
            (Index::Var(var), Some((instance, _))) => {
                let vars = &self.lowerer.extracted.bodies[instance.statement].vars;
                let depth = vars.iter().position(|it| *it == Some(*var)).expect("it is in scope");
                self.lowerer.index(&instance.counters[depth])
            }
            (Index::Binary(op, operands), _) => {
                Index::binary(*op, self.index(&operands[0]), self.index(&operands[1]))
            }
            _ => index.clone(),
        }
    }

    fn access(&mut self, access: &mut Access) {
        let (instance, done) = self.instance.as_mut().expect("only statements touch memory");
        let cell = &instance.cells[*done];
        *done += 1;
        let (home, lowerer) = (self.lowerer.home(cell.array), &*self.lowerer);
        let axes: Vec<_> = subscript_axes(lowerer.extracted.axes(access.array)).collect();
        let own = &cell.subscripts[cell.subscripts.len() - axes.len()..];
        for (position, (axis, subscript)) in axes.into_iter().zip(own).enumerate() {
            let subscript = subscript.clone().unwrap_or_default();
            access.index[axis] =
                lowerer.index(&match lowerer.dims.get(&cell.array).map(|dims| &dims[position]) {
                    Some(Dim::Folded(length)) => subscript.modulo(*length),
                    _ => subscript,
                });
        }
        access.array = match (home, access.array) {
            (Some(buffer), _) => buffer,
            (None, Array::Field(field)) if self.is_odd => {
                let pair = lowerer.extracted.swaps.iter().find(|it| it.contains(&field));
                Array::Field(pair.map_or(field, |&[x, y]| if field == x { y } else { x }))
            }
            (None, array) => array,
        };
    }
}
