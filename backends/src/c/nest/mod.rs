//! Prints one loop nest as a C function: its declarations and its control flow.

mod arrays;
mod inlining;
mod values;
mod vectors;

use std::collections::{BTreeSet, HashMap};

use foehn_middle::loops::{
    self, Array, Condition, Index, Kernel, LoopKind, Nest, Param, Plan, Stmt, Value, Var,
};
use foehn_middle::source::Span;

use self::inlining::Uses;
use self::vectors::Vector;
use super::helpers::{Helpers, Lanes};
use super::prims::Expr;
use super::{Interface, Unit};
use crate::code::{Code, emit, harmless};
use crate::names::{Scope, c_identifier};

/// A nest's function, and where its buffers start among those of the object.
pub struct Place {
    pub function: String,
    pub shared: usize,
    pub private: usize,
}

/// The names that the printer itself declares.
const OWN_NAMES: &str = "self core views large ahead lanes stretch pace threads l ni nj nk i_before j_before i_after j_after";

/// A parameter, in a function that has `self` and `core`.
pub fn param_value(param: Param, interface: &Interface) -> String {
    match param {
        Param::Points(axis) => format!("core->points[{}]", axis as usize),
        Param::Before(axis) => format!("core->domain.before[{}]", axis as usize),
        Param::After(axis) => format!("core->domain.after[{}]", axis as usize),
        Param::Threads => "foehn_threads(core)".into(),
        Param::Lane => "0".into(),
        Param::Level(scalar) => format!("self->s_{}", interface.scalars[scalar]),
    }
}

pub fn define(
    code: &mut Code,
    helpers: &mut Helpers,
    unit: &Unit,
    kernel: &Kernel,
    interface: &Interface,
    (plan, nest): (&Plan, &Nest),
    place: &Place,
) {
    let externs = kernel.signature.externs.iter().map(|(name, _)| name.as_str());
    let levels: Vec<_> =
        (0..kernel.signature.scalars.len()).map(|it| Param::Level(it).to_string()).collect();
    let own = OWN_NAMES.split(' ').chain(levels.iter().map(String::as_str));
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
        uses: Uses::of(nest),
        params: BTreeSet::new(),
        needs_large: false,
        version: None,
        vector: None,
        is_paced: false,
    };
    printer.name_arrays();
    printer.block(&nest.body);
    let body = std::mem::replace(&mut printer.code, Code::indented(1)).finish();
    printer.declarations();

    code.gap();
    emit!(
        code,
        "static void {}({}_object *self, const foehn_view *views) {{",
        place.function,
        interface.name
    );
    code.verbatim(&printer.code.finish());
    code.verbatim(&body);
    emit!(code, "}}");
}

/// The two ways to print a vector loop.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    Vector,
    Scalar,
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
    params: BTreeSet<Param>,
    needs_large: bool,
    /// Absent until the code has chosen one.
    version: Option<Version>,
    vector: Option<Vector>,
    /// It is inside a loop over rows, which has chosen the stretch and the pace.
    is_paced: bool,
}

impl Printer<'_> {
    /// Declares what the body turned out to use.
    fn declarations(&mut self) {
        let has_scratch = self.arrays.keys().any(|array| !matches!(array, Array::Field(_)));
        if has_scratch
            || self.needs_large
            || self.params.iter().any(|it| !matches!(it, Param::Level(_)))
        {
            emit!(self.code, "const foehn_core *const core = &self->core;");
        }
        for &param in &self.params {
            let ty = if param == Param::Threads { "int" } else { "int64_t" };
            emit!(self.code, "const {ty} {param} = {};", param_value(param, self.interface));
        }
        if self.needs_large {
            emit!(
                self.code,
                "const bool large = foehn_is_large(core, {});",
                self.plan.bytes_per_point
            );
        }
        if !self.arrays.keys().any(|array| matches!(array, Array::Field(_))) {
            emit!(self.code, "(void)views;");
        }
        self.declare_arrays(false);
    }

    /// Names declared in a block are free again after it.
    fn scoped(&mut self, print: impl FnOnce(&mut Self)) {
        let mark = self.scope.mark();
        print(self);
        self.scope.release(mark);
    }

    fn block(&mut self, block: &[Stmt]) {
        let is_prefetch = |stmt: &Stmt| matches!(stmt, Stmt::Prefetch(_));
        for run in block.chunk_by(|a, b| is_prefetch(a) && is_prefetch(b)) {
            if is_prefetch(&run[0]) { self.prefetch(run) } else { self.stmt(&run[0]) }
        }
    }

    fn braced(&mut self, head: String, body: &[Stmt]) {
        emit!(self.code, "{head} {{");
        self.scoped(|this| this.block(body));
        emit!(self.code, "}}");
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Source(spans) => self.source(spans),
            Stmt::Let(var, index) => {
                let (value, name) = (self.index(index), self.declare_var(*var));
                emit!(self.code, "const int64_t {name} = {value};");
                // It may serve only prefetches, which scalar loops leave out.
                if self.version == Some(Version::Scalar) {
                    emit!(self.code, "(void){name};");
                }
            }
            Stmt::For { .. } if self.version.is_none() && self.both_versions(stmt) => {}
            Stmt::For { var, from, to, kind, body } => {
                self.scoped(|this| this.for_loop(*var, from, to, kind, body))
            }
            Stmt::If { condition, body } => {
                let condition = match condition {
                    Condition::Value(value) => self.value(*value).text,
                    Condition::Less(x, y) => format!("{} < {}", self.index(x), self.index(y)),
                };
                self.braced(format!("if ({condition})"), body);
            }
            Stmt::Repeat { count, body } => {
                let (count, left) = (self.value(*count).text, self.scope.fresh("left"));
                self.braced(format!("for (int32_t {left} = {count}; {left} > 0; {left}--)"), body);
            }
            Stmt::Define(value, op) => self.define(*value, op),
            Stmt::Assign(pairs) => self.assign(pairs),
            Stmt::Store { access, value, is_streaming } => {
                self.store(access, *value, *is_streaming)
            }
            Stmt::Drain if self.needs_large => emit!(self.code, "if (large) FOEHN_DRAIN();"),
            // Blocks print their prefetches together, and loops their start.
            Stmt::Drain | Stmt::Prefetch(_) | Stmt::Start(_) => {}
            Stmt::SetScalar(index, value) => {
                emit!(
                    self.code,
                    "self->s_{} = {};",
                    self.interface.scalars[*index],
                    self.value(*value).text
                );
            }
        }
    }

    fn for_loop(&mut self, var: Var, from: &Index, to: &Index, kind: &LoopKind, body: &[Stmt]) {
        let (first, end, last) = (self.index(from), self.index(to), self.index(&(to.clone() - 1)));
        let name = self.declare_var(var);
        let rising =
            |step: String| format!("for (int64_t {name} = {first}; {name} < {end}; {step})");
        let is_vector = self.version == Some(Version::Vector);
        match kind {
            LoopKind::Rows { step }
                if is_vector && self.paced_rows(var, (&first, &end), *step, body) => {}
            LoopKind::Vector { axis, align } if is_vector => {
                self.vector_loop(var, (&first, &end), *axis, align, body)
            }
            LoopKind::Rising { step: step @ 2.. } | LoopKind::Rows { step: step @ 2.. } => {
                self.sequential(var, (from, to), from, rising(format!("{name} += {step}")), body)
            }
            LoopKind::Rising { .. }
            | LoopKind::Rows { .. }
            | LoopKind::Independent(_)
            | LoopKind::Vector { .. } => {
                self.sequential(var, (from, to), from, rising(format!("{name}++")), body)
            }
            LoopKind::Falling => {
                let head = format!("for (int64_t {name} = {last}; {name} >= {first}; {name}--)");
                self.sequential(var, (from, to), &(to.clone() - 1), head, body)
            }
            LoopKind::Parallel => {
                self.params.insert(Param::Threads);
                emit!(self.code, "FOEHN_PARALLEL");
                emit!(self.code, "{} {{", rising(format!("{name}++")));
                self.declare_arrays(true);
                self.block(body);
                emit!(self.code, "}}");
            }
        }
    }

    /// A loop over a range that begins at `first`.
    fn sequential(
        &mut self,
        var: Var,
        (from, to): (&Index, &Index),
        first: &Index,
        head: String,
        body: &[Stmt],
    ) {
        let (start, _) = loops::split_start(body);
        if start.is_empty() {
            return self.braced(head, body);
        }
        emit!(self.code, "if ({} < {}) {{", self.index(from), self.index(to));
        let text = if first.precedence() < 3 {
            format!("({})", self.index(first))
        } else {
            self.index(first)
        };
        self.where_var_is(var, &text, |this| this.block(start));
        self.braced(head, body);
        emit!(self.code, "}}");
    }

    /// Prints something with this text in the place of a variable.
    fn where_var_is<T>(&mut self, var: Var, text: &str, print: impl FnOnce(&mut Self) -> T) -> T {
        let name = self.vars.insert(var, text.to_owned());
        let result = print(self);
        self.vars.extend(name.map(|name| (var, name)));
        result
    }

    fn source(&mut self, spans: &[Span]) {
        const MOST_SHOWN: usize = 6;
        let quote = |span: &Span| {
            let (place, file) =
                (self.unit.sources.locate(*span)?, self.unit.sources.get(span.file)?);
            let words: Vec<_> = file.text.get(span.range())?.split_whitespace().take(40).collect();
            let text = words.join(" ");
            let cut = text
                .char_indices()
                .nth(72)
                .map_or(text.clone(), |(at, _)| format!("{} ...", &text[..at]));
            let name = place.file.rsplit(['/', '\\']).next()?;
            Some(harmless(&format!("{name}:{}: {cut}", place.line)))
        };
        let lines: Vec<_> = spans.iter().take(MOST_SHOWN).filter_map(quote).collect();
        lines.iter().for_each(|line| emit!(self.code, "/* {line} */"));
        if lines.len() == MOST_SHOWN && spans.len() > MOST_SHOWN {
            emit!(self.code, "/* and {} more statements */", spans.len() - MOST_SHOWN);
        }
    }

    fn declare_var(&mut self, var: Var) -> String {
        let name = self.scope.fresh(&c_identifier(&self.nest.vars[var.0 as usize]));
        self.vars.insert(var, name.clone());
        name
    }

    fn index(&mut self, index: &Index) -> String {
        index.leaves(&mut |leaf| {
            if let Index::Param(param) = leaf
                && *param != Param::Lane
            {
                self.params.insert(*param);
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
