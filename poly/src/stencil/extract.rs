//! Reads the domains and accesses of a stencil's statements off its plain loops.

use foehn_middle::affine::{self, Cell, Cond, Counter, Expr, Region, Role, Statement, Writes};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::loops::{
    self, Access, Array, Buffer, Condition, Index, IndexOp, Kernel, LoopKind, Nest, Param, Stmt,
    Value, Var,
};
use foehn_middle::signature::{FieldIndex, Signature};
use foehn_middle::source::Span;

use crate::Result;

/// What one statement does at a point.
#[derive(Clone, Default)]
pub struct Body<'a> {
    /// An index into the plan's nests, whose values and variables it uses.
    pub nest: usize,
    /// The variable of each of its counters. The time loop has none.
    pub vars: Vec<Option<Var>>,
    /// It runs if all of these are true.
    pub guards: Vec<Value>,
    pub spans: Vec<Span>,
    /// What is the same along i, and the rest. Their accesses are the statement's, in order.
    pub row: Vec<&'a Stmt>,
    pub point: Vec<&'a Stmt>,
}

pub struct Extracted<'a> {
    /// Its arrays are the fields and then the buffers, with subscripts in the order k, j, i.
    pub region: Region,
    pub bodies: Vec<Body<'a>>,
    pub nests: &'a [Nest],
    /// For each nest, what it computes once for the run.
    pub prologues: Vec<Vec<&'a Stmt>>,
    pub params: Vec<Param>,
    pub signature: &'a Signature,
    /// Each has all the levels that it is used on.
    pub buffers: Vec<Buffer>,
    /// The region has one array for each pair, with the parity of the step as its first subscript.
    pub swaps: Vec<[FieldIndex; 2]>,
    /// The buffers that had one level, which all levels used in turn.
    rings: Vec<bool>,
}

/// What lies around a statement.
#[derive(Clone)]
struct Around<'a> {
    body: Body<'a>,
    loops: Vec<Counter>,
    domain: Cond,
}

pub fn subscript_axes(axes: Axes) -> impl Iterator<Item = Axis> {
    Axis::ALL.into_iter().rev().filter(move |&axis| axes.has(axis))
}

impl<'a> Extracted<'a> {
    /// With `swaps`, a time loop goes around it, whose length is the last scalar.
    pub fn of(
        plain: &'a Kernel,
        signature: &'a Signature,
        swaps: Option<Vec<[FieldIndex; 2]>>,
    ) -> Result<Self> {
        let plan = plain.plans.last().expect("a kernel has a plan");
        let is_ring =
            |it: &Buffer| it.dims.iter().any(|it| it.axis == Axis::K && it.length == 1.into());
        let (params, arrays, statements) = Default::default();
        let mut this = Extracted {
            region: Region { span: Span::NONE, params, context: Cond::TRUE, arrays, statements },
            bodies: Vec::new(),
            nests: &plan.nests,
            prologues: Vec::new(),
            params: Vec::new(),
            signature,
            buffers: plan.shared.clone(),
            swaps: swaps.clone().unwrap_or_default(),
            rings: plan.shared.iter().map(is_ring).collect(),
        };
        for axis in Axis::ALL {
            this.param(Param::Points(axis));
        }
        this.declare_arrays();
        let mut around = Around { body: Body::default(), loops: Vec::new(), domain: Cond::TRUE };
        if swaps.is_some() {
            let steps = this.param(Param::Level(signature.scalars.last_idx()));
            around.domain = Expr::counter(0).at_least(0).and(Expr::counter(0).below(steps));
            around.loops.push(Counter { id: usize::MAX, name: "t".into(), is_falling: false });
            around.body.vars.push(None);
        }
        for (index, nest) in plan.nests.iter().enumerate() {
            let (work, prologue): (Vec<_>, Vec<_>) =
                nest.body.iter().partition(|it| matches!(it, Stmt::For { .. }));
            around.body.nest = index;
            this.block(work, around.clone())?;
            let assigns = prologue.iter().find_map(|it| {
                if let Stmt::SetScalar(scalar, _) = it { Some(*scalar) } else { None }
            });
            if let Some(scalar) = assigns.filter(|_| swaps.is_some()) {
                let message = format!(
                    "a time loop cannot go around a stencil that assigns `{}`",
                    signature.scalars[scalar].name
                );
                return Err(Diagnostic::error(Code::NotAffine, this.region.span, message).into());
            }
            this.prologues.push(prologue);
        }
        Ok(this)
    }

    fn declare_arrays(&mut self) {
        for (index, field) in self.signature.fields.iter_enumerated() {
            let rank = subscript_axes(field.axes).count()
                + usize::from(self.swaps.iter().any(|it| it[0] == index));
            let array = affine::Array { name: field.name.clone(), rank, role: Role::Visible };
            self.region.arrays.push(array);
        }
        for Buffer { name, dims, .. } in &self.buffers {
            let array =
                affine::Array { name: name.clone(), rank: dims.len(), role: Role::Temporary };
            self.region.arrays.push(array);
        }
    }

    pub fn axes(&self, array: Array) -> Axes {
        match array {
            Array::Field(index) => self.signature.fields[index].axes,
            Array::Shared(index) | Array::Private(index) => Axes(
                Axis::ALL.map(|axis| self.buffers[index].dims.iter().any(|it| it.axis == axis)),
            ),
        }
    }

    fn param(&mut self, param: Param) -> Expr {
        if let Some(known) = self.params.iter().position(|it| *it == param) {
            return Expr::param(known);
        }
        let value = Expr::param(self.params.len());
        self.params.push(param);
        let (name, known) = match param {
            Param::Level(scalar) => {
                let is_level = self.signature.levels.contains(&scalar);
                let levels = Expr::param(Axis::K as usize)
                    + Expr::from(self.signature.highest_level(scalar));
                let known = if is_level {
                    value.clone().at_least(0).and(value.clone().below(levels))
                } else {
                    Cond::TRUE
                };
                (self.signature.scalars[scalar].name.clone(), known)
            }
            _ => (
                param.to_string(),
                value.clone().at_least(i64::from(matches!(param, Param::Points(_)))),
            ),
        };
        self.region.params.push(name);
        self.region.context = self.region.context.clone().and(known);
        value
    }

    fn expr(&mut self, index: &Index, vars: &[Option<Var>]) -> Expr {
        match index {
            Index::Constant(constant) => (*constant).into(),
            Index::Param(param) => self.param(*param),
            Index::Var(var) => {
                Expr::counter(vars.iter().position(|it| *it == Some(*var)).expect("it is in scope"))
            }
            Index::Binary(op, operands) => {
                let [x, y] = operands.each_ref().map(|it| self.expr(it, vars));
                match op {
                    IndexOp::Add => x + y,
                    IndexOp::Sub => x - y,
                    IndexOp::Min => Expr::least(vec![x, y]),
                    IndexOp::Max => Expr::greatest(vec![x, y]),
                    _ => unreachable!("plain loops have no tiles and no rings of several levels"),
                }
            }
        }
    }

    fn block(&mut self, block: Vec<&'a Stmt>, mut around: Around<'a>) -> Result<()> {
        for stmt in block {
            let mut inner = around.clone();
            match stmt {
                Stmt::Source(spans) => around.body.spans = spans.clone(),
                Stmt::If { condition, body } => {
                    match condition {
                        Condition::Value(guard) => inner.body.guards.push(*guard),
                        Condition::Less(x, y) => {
                            let [x, y] = [x, y].map(|it| self.expr(it, &around.body.vars));
                            inner.domain = inner.domain.and(x.below(y));
                        }
                    }
                    self.block(body.iter().collect(), inner)?;
                }
                Stmt::For { var, from, to, kind, body } => {
                    let [from, to] = [from, to].map(|it| self.expr(it, &around.body.vars));
                    let (counter, name) = (
                        Expr::counter(around.loops.len()),
                        &self.nests[around.body.nest].vars[var.0 as usize],
                    );
                    inner.domain =
                        inner.domain.and(counter.clone().at_least(from)).and(counter.below(to));
                    let is_falling = matches!(kind, LoopKind::Falling);
                    inner.loops.push(Counter {
                        id: self.bodies.len(),
                        name: name.clone(),
                        is_falling,
                    });
                    inner.body.vars.push(Some(*var));
                    if inner.body.vars.iter().flatten().count() < Axis::ALL.len() {
                        self.block(body.iter().collect(), inner)?;
                    } else {
                        inner.body.point =
                            body.iter().filter(|it| !matches!(it, Stmt::Prefetch(_))).collect();
                        self.statement(inner);
                    }
                }
                Stmt::Prefetch(_) | Stmt::Drain => {}
                _ => around.body.row.push(stmt),
            }
        }
        Ok(())
    }

    fn statement(&mut self, Around { body, loops, domain }: Around<'a>) {
        let (span, mut accesses) = (body.spans.first().copied().unwrap_or(Span::NONE), Vec::new());
        for stmt in body.row.iter().chain(&body.point) {
            loops::walk(std::slice::from_ref(stmt), &mut |stmt| {
                let Some(access) = stmt.access() else { return };
                let mut cell = self.cell(access, &body.vars);
                if !access.picks.is_empty() {
                    let level =
                        cell.subscripts.len() - subscript_axes(self.axes(access.array)).count();
                    cell.subscripts[level] = None;
                }
                let writes = match stmt {
                    Stmt::Store { .. } if body.guards.is_empty() => Writes::Always,
                    Stmt::Store { .. } => Writes::Maybe,
                    _ => Writes::Never,
                };
                accesses.push(affine::Access {
                    cell,
                    reads: writes == Writes::Never,
                    writes,
                    span,
                });
            });
        }
        if self.bodies.is_empty() {
            self.region.span = span;
        }
        let name = format!("S{}", self.bodies.len() + 1);
        self.region.statements.push(Statement { name, span, loops, domain, accesses });
        self.bodies.push(body);
    }

    fn cell(&mut self, access: &Access, vars: &[Option<Var>]) -> Cell {
        let axes = subscript_axes(self.axes(access.array));
        let mut subscripts: Vec<_> =
            axes.map(|axis| Some(self.expr(&access.index[axis], vars))).collect();
        let array = match access.array {
            Array::Field(field) => match self.swaps.iter().find(|it| it.contains(&field)) {
                Some(&[first, _]) => {
                    subscripts
                        .insert(0, Some((Expr::counter(0) + i64::from(field != first)).modulo(2)));
                    first.index()
                }
                None => field.index(),
            },
            Array::Shared(buffer) | Array::Private(buffer) => {
                // Reuse would tie the levels together. Storage finds it again where it is harmless.
                if self.rings[buffer] {
                    subscripts[0] = vars.iter().position(Option::is_some).map(Expr::counter);
                    self.widen(buffer);
                }
                self.signature.fields.len() + buffer
            }
        };
        Cell { array, subscripts }
    }

    /// Gives a buffer every level that any sweep could visit.
    fn widen(&mut self, buffer: usize) {
        let (mut low, mut high) = (0, 0);
        for stmt in self.nests.iter().flat_map(|nest| &nest.body) {
            if let Stmt::For { from, to, .. } = stmt {
                (low, high) = (low.min(from.clone().split().1), high.max(to.clone().split().1));
            }
        }
        for dim in self.buffers[buffer].dims.iter_mut().filter(|it| it.axis == Axis::K) {
            (dim.low, dim.length) = (low, Index::from(Param::Points(Axis::K)) + (high - low));
        }
    }
}
