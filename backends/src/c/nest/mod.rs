//! Prints one loop nest as a C function: its declarations and its control flow.

mod arrays;
mod citations;
mod inlining;
mod launches;
mod outlining;
mod values;
mod vectors;

use std::collections::{BTreeSet, HashMap, HashSet};

use foehn_middle::loops::{
    self, Array, Condition, Index, Kernel, LoopKind, Nest, Param, Plan, Stmt, Strips, Value, Var,
};

use foehn_middle::dims::Dimension;
use foehn_middle::source::Span;

use self::inlining::Uses;
use super::helpers::{Helpers, Lanes};
use super::lines::END_MARK;
use super::pieces::Function;
use super::prims::{Binding, Expr};
use super::setup::param_value;
use super::{Interface, Unit};
use crate::code::{Code, commas, emit};
use crate::names::{Scope, c_identifier};

/// A nest's function, and where its buffers start among those of the object.
pub struct Place {
    pub function: String,
    pub shared: usize,
    pub private: usize,
}

/// How many times sooner a C compiler is done if it does not optimise.
const UNOPTIMISED_SPEED: usize = 3;

const CLEAR: &str = "memset(job->core->scratch, 0, (size_t)job->core->shared_bytes);";

/// The names that the printer itself declares.
const OWN_NAMES: &str = "self job core own ahead lanes strip kind streams threads l ni nj nk i_before j_before i_after j_after";

/// The functions of a nest, its own last.
pub fn functions(
    helpers: &mut Helpers,
    unit: &Unit,
    kernel: &Kernel,
    interface: &Interface,
    (plan, nest): (&Plan, &Nest),
    place: &Place,
) -> Vec<Function> {
    let externs = kernel.signature.externs.iter().map(|(name, _)| name.as_str());
    let params: Vec<_> = loops::params(&nest.body).iter().map(Param::to_string).collect();
    let own = OWN_NAMES.split(' ').chain(params.iter().map(String::as_str));
    let mut printer = Printer {
        code: Code::indented(1),
        helpers,
        unit,
        kernel,
        interface,
        plan,
        nest,
        place,
        lanes: Lanes(kernel.lane_bytes()),
        scope: Scope::with(own.chain(externs)),
        arrays: Default::default(),
        vars: HashMap::new(),
        values: HashMap::new(),
        splats: HashMap::new(),
        uses: Uses::of(nest, &|value, user| citations::may_share_line(unit, nest, value, user)),
        constants: HashSet::new(),
        frame: Frame::default(),
        functions: Vec::new(),
        quoted: HashSet::new(),
        cited: &[],
        strips: None,
        vector: None,
        first_trip: None,
        is_in_team: !unit.options.cuda,
    };
    printer.name_arrays();
    let mut head = format!("void {}(const foehn_job *job)", place.function);
    if unit.options.cuda {
        printer.block(&nest.body);
        head.insert_str(0, "static ");
    } else {
        printer.in_team(&nest.body, true);
    }
    if kernel.is_better_unoptimised(plan, nest) {
        head = format!("{} {head}", printer.helpers.unoptimised());
        printer.frame.weight /= UNOPTIMISED_SPEED;
    }
    printer.finish_function(head);
    printer.functions
}

struct Printer<'a> {
    code: Code,
    helpers: &'a mut Helpers,
    unit: &'a Unit<'a>,
    kernel: &'a Kernel,
    interface: &'a Interface<'a>,
    plan: &'a Plan,
    nest: &'a Nest,
    place: &'a Place,
    lanes: Lanes,
    scope: Scope,
    arrays: std::collections::BTreeMap<Array, String>,
    vars: HashMap<Var, String>,
    /// A name, or the expression itself if that goes straight into its only use.
    values: HashMap<Value, Expr>,
    /// The scalar behind each splat, which is broadcast where it is used.
    splats: HashMap<Value, Value>,
    uses: Uses,
    constants: HashSet<Value>,
    frame: Frame,
    /// Those that are finished.
    functions: Vec<Function>,
    /// The statements of the source whose text a comment has shown.
    quoted: HashSet<Span>,
    /// Those that the code being printed computes.
    cited: &'a [Span],
    /// The strips, and the vector loop, around the code being printed.
    strips: Option<&'a Strips>,
    vector: Option<Vector>,
    /// In the start of a sequential loop: its variable, and the first value of that.
    first_trip: Option<(Var, Index)>,
    /// All threads run the code being printed.
    is_in_team: bool,
}

/// What the function being printed has used so far.
#[derive(Default)]
struct Frame {
    params: BTreeSet<Param>,
    arrays: BTreeSet<Array>,
    data_strides: BTreeSet<(Array, Dimension)>,
    has_scalars: bool,
    /// Its loops are too short to unroll. nvcc would, and spill.
    has_short_loops: bool,
    weight: usize,
}

#[derive(Clone, Copy)]
struct Vector {
    var: Var,
    /// It holds loops over k.
    has_sweeps: bool,
}

fn is_parallel(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For { kind: LoopKind::Parallel, .. })
}

impl<'a> Printer<'a> {
    fn finish_function(&mut self, head: String) {
        let statements = std::mem::replace(&mut self.code, Code::indented(1)).finish();
        self.declarations();
        let body = std::mem::take(&mut self.code).finish() + &statements;
        self.functions.push(Function { head, body, weight: self.frame.weight });
    }

    /// Declares what the body turned out to use.
    fn declarations(&mut self) {
        if self.frame.has_scalars
            || self.frame.arrays.iter().any(|it| !matches!(it, Array::Field(_)))
            || self.frame.params.iter().any(|it| matches!(it, Param::Level(_)))
        {
            emit!(
                self.code,
                "{0}_object *const self = ({0}_object *)job->core;",
                self.interface.name
            );
        }
        let declare = |&param: &Param| match param {
            Param::Threads => "threads = job->threads".into(),
            _ => format!(
                "{param} = {}",
                param_value(param, "job->core", "job->views", self.interface)
            ),
        };
        for params in Vec::from_iter(self.frame.params.iter().map(declare)).chunks(4) {
            emit!(self.code, "const int64_t {};", commas(params));
        }
        self.declare_arrays();
    }

    /// Names declared in a block are free again after it.
    fn scoped(&mut self, print: impl FnOnce(&mut Self)) {
        let mark = self.scope.mark();
        print(self);
        self.scope.release(mark);
    }

    fn block(&mut self, block: &'a [Stmt]) {
        let cited = self.cited;
        match self.is_in_team {
            true => self.in_team(block, false),
            false => block.iter().for_each(|stmt| self.stmt(stmt)),
        }
        self.cited = cited;
    }

    /// All threads share each parallel loop, and leave any other effect to the first of them. They
    /// wait for each other in between, and after a nest that is not the last.
    fn in_team(&mut self, block: &'a [Stmt], is_whole_nest: bool) {
        let is_serial = |it: &Stmt| it.holds(&Stmt::is_effect) && !it.holds(&is_parallel);
        let mut runs = block.chunk_by(|a, b| is_serial(a) && is_serial(b)).peekable();
        while let Some(run) = runs.next() {
            self.is_in_team = !is_serial(&run[0]) && !is_parallel(&run[0]);
            if is_serial(&run[0]) {
                if !(is_whole_nest && std::ptr::eq(&run[0], &block[0])) {
                    emit!(self.code, "{}(job);", self.helpers.barrier());
                }
                match run {
                    [Stmt::Clear] => emit!(self.code, "if (job->thread == 0) {CLEAR}"),
                    _ => self.braced("if (job->thread == 0)".into(), run),
                }
            } else {
                self.stmt(&run[0]);
            }
            if !(self.is_in_team || is_whole_nest && runs.peek().is_none()) {
                emit!(self.code, "{}(job);", self.helpers.barrier());
            }
        }
        self.is_in_team = true;
    }

    fn braced(&mut self, head: String, body: &'a [Stmt]) {
        emit!(self.code, "{head} {{");
        self.scoped(|this| this.block(body));
        emit!(self.code, "}}");
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        self.frame.weight += 1;
        let mark = self.line_mark(stmt);
        mark.iter().for_each(|mark| self.code.line(mark));
        self.unmarked(stmt);
        mark.iter().for_each(|_| self.code.line(END_MARK));
    }

    fn unmarked(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Source(spans) => self.cite(spans),
            Stmt::Let(var, index) => self.define_var(*var, index),
            Stmt::With { var, value, body } => self.scoped(|this| {
                emit!(this.code, "{{");
                this.define_var(*var, value);
                this.block(body);
                emit!(this.code, "}}");
            }),
            Stmt::Strips(strips, body) if self.nest.is_padded => {
                self.outlined(stmt, |this| this.scoped(|this| this.padded(strips, body)))
            }
            Stmt::Strips(strips, body) => self.scoped(|this| this.strips(strips, body)),
            Stmt::For { kind: LoopKind::Threads { .. }, .. } => self.launch(stmt),
            Stmt::For { var, from, to, kind, body } => {
                self.scoped(|this| this.for_loop(*var, from, to, kind, body))
            }
            Stmt::If { condition, body } => {
                let (mut all, mut body) = (self.condition(condition), body);
                while let [Stmt::If { condition, body: inner }] = &body[..] {
                    let both = [all, self.condition(condition)].map(|it| it.at_least(Binding::Sum));
                    (all, body) = (Expr { text: both.join(" && "), binding: Binding::Sum }, inner);
                }
                self.braced(format!("if ({})", all.text), body);
            }
            Stmt::Repeat { count, body } => {
                let (count, left) = (self.value(*count).text, self.scope.fresh("left"));
                self.braced(format!("for (int32_t {left} = {count}; {left} > 0; {left}--)"), body);
            }
            Stmt::While(goes_on) => {
                let is_done = Expr::prefix("!", &self.value(*goes_on));
                emit!(self.code, "if ({}) break;", is_done.text);
            }
            Stmt::Define(value, op) => self.define(*value, op),
            Stmt::Assign(pairs) => self.assign(pairs),
            Stmt::Store { access, value, is_streaming } => {
                self.store(access, *value, *is_streaming)
            }
            Stmt::Drain => emit!(self.code, "if (job->is_large) FOEHN_DRAIN();"),
            Stmt::Clear if self.unit.options.cuda => {
                self.frame.has_scalars = true;
                emit!(self.code, "foehn_clear(job->core, &self->device);");
            }
            Stmt::Clear => self.code.line(CLEAR),
            Stmt::Prefetch(access) => self.prefetch(access),
            // A loop prints its own.
            Stmt::Start(_) => {}
            Stmt::SetScalar(index, value) => {
                self.frame.has_scalars = true;
                let (member, value) = (&self.interface.scalars[index.index()], self.value(*value));
                emit!(self.code, "self->s_{member} = {};", value.text);
            }
        }
    }

    /// A comparison of indices needs no parentheses among other conditions.
    fn condition(&mut self, condition: &Condition) -> Expr {
        match condition {
            Condition::Value(value) => self.value(*value),
            Condition::Less(x, y) => Expr {
                text: format!("{} < {}", self.index(x), self.index(y)),
                binding: Binding::Sum,
            },
        }
    }

    fn define_var(&mut self, var: Var, value: &Index) {
        let (value, name) = (self.index(value), self.declare_var(var, &[]));
        emit!(self.code, "const int64_t {name} = {value};");
    }

    fn for_loop(&mut self, var: Var, from: &Index, to: &Index, kind: &LoopKind, body: &'a [Stmt]) {
        let name =
            self.declare_var(var, if let LoopKind::Parallel = kind { &["_end"] } else { &[] });
        if let LoopKind::Vector(_) = kind {
            return self.vector_loop(var, body);
        }
        let (first, end, last) = (self.index(from), self.index(to), to.clone() - 1);
        let rising = |step| format!("for (int64_t {name} = {first}; {name} < {end}; {name}{step})");
        let (head, start) = match kind {
            LoopKind::Parallel => (format!("FOEHN_FOR_SHARE({name}, {first}, {end})"), from),
            LoopKind::Falling => {
                let text = self.index(&last);
                (format!("for (int64_t {name} = {text}; {name} >= {first}; {name}--)"), &last)
            }
            LoopKind::Rising { step: step @ 2.. } | LoopKind::Rows { step: step @ 2.. } => {
                (rising(format!(" += {step}")), from)
            }
            _ => (rising("++".into()), from),
        };
        let head = if self.frame.has_short_loops { format!("FOEHN_ROLLED {head}") } else { head };
        self.sequential(var, (from, to), start, head, body)
    }

    /// A loop over a range that begins at `first`.
    fn sequential(
        &mut self,
        var: Var,
        (from, to): (&Index, &Index),
        first: &Index,
        head: String,
        body: &'a [Stmt],
    ) {
        let (start, _) = loops::split_start(body);
        if start.is_empty() {
            return self.braced(head, body);
        }
        emit!(self.code, "if ({} < {}) {{", self.index(from), self.index(to));
        self.first_trip = Some((var, first.clone()));
        self.block(start);
        self.first_trip = None;
        self.braced(head, body);
        emit!(self.code, "}}");
    }

    fn declare_var(&mut self, var: Var, suffixes: &[&str]) -> String {
        let name = self.scope.family(&c_identifier(&self.nest.vars[var.0 as usize]), suffixes);
        self.vars.insert(var, name.clone());
        name
    }

    fn index(&mut self, index: &Index) -> String {
        let index =
            self.first_trip.iter().fold(index.clone(), |it, (var, first)| it.with(*var, first));
        index.leaves(&mut |leaf| {
            if let Index::Param(param) = leaf
                && *param != Param::Lane
            {
                self.frame.params.insert(*param);
            }
        });
        let leaf = |leaf: &Index| match leaf {
            Index::Var(var) => self.vars[var].clone(),
            Index::Param(Param::Lane) => "0".into(),
            Index::Param(param) => param.to_string(),
            _ => unreachable!("only parameters and variables are asked for"),
        };
        index.spell(&leaf, "foehn_")
    }
}
