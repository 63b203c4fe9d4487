//! A loop nest, as a function that is generic over the instruction set `S`.
//!
//! A scalar is a vector of one lane, so both have the same operations. The bodies of parallel and
//! vector loops are closures, inlined into a function that has the features of `S`.

use std::collections::BTreeSet;

use foehn_middle::dims::Dimension;
use foehn_middle::geometry::Axis;
use foehn_middle::loops::{
    self, Access, Array, Condition, Index, Kernel, LoopKind, Nest, Op, Param, Plan, Stmt, Strips,
    Value, Var,
};
use foehn_middle::scalar::{Library, Prim, Scalar};
use foehn_middle::source::{Sources, Span};

use super::{Writer, commas, maths, names};
use crate::c::position;

pub fn print(
    out: &mut Writer,
    kernel: &Kernel,
    plan: &Plan,
    number: usize,
    name: &str,
    sources: &Sources,
) {
    let nest = &plan.nests[number];
    let vars = nest
        .vars
        .iter()
        .enumerate()
        .map(|(at, name)| names::numbered(Some(name), 'n', at))
        .collect();
    out.line("");
    out.line(format!("enum {name} {{}}"));
    out.line("");
    out.open(format!("impl Nest for {name} {{"));
    out.line("#[inline(always)]");
    out.open("unsafe fn run<S: Isa>(run: &Run<'_>) {");
    out.line("let ([ni, nj, nk], threads) = (run.points, run.threads);");
    if loops::params(&nest.body)
        .iter()
        .any(|it| matches!(it, Param::Lowest(..) | Param::Highest(..)))
    {
        out.line("let arrays = run.arrays;");
    }
    let mut printer =
        Printer { out, kernel, plan, nest, number, sources, vars, vector: None, strips: None };
    for array in loops::arrays(&nest.body) {
        match array {
            Array::Field(index) => printer.declare(array, "run.field", index.index()),
            Array::Shared(index) => printer.declare(array, "run.shared", index),
            // Even a loop that is not parallel has these.
            Array::Private(index) if nest.private[index].dims.len() == 1 => {
                printer.declare(array, &format!("run.private({number}, 0).buffer"), index)
            }
            Array::Private(_) => {}
        }
    }
    printer.out.open("unsafe {");
    for level in &kernel.signature.levels {
        printer.out.line(format!("let level{level} = i64::from(run.get::<i32>({level}).get());"));
    }
    printer.block(&nest.body);
    (0..3).for_each(|_| out.close("}"));
}

pub fn index(index: &Index, vars: &[String]) -> String {
    let leaf = |leaf: &Index| match leaf {
        Index::Var(var) => vars[var.0 as usize].clone(),
        Index::Param(Param::Points(axis)) => format!("n{axis}"),
        Index::Param(Param::Threads) => "threads".into(),
        Index::Param(Param::Cache) => "cache".into(),
        Index::Param(Param::Level(scalar)) => format!("level{scalar}"),
        Index::Param(Param::Lowest(..)) => "arrays.lowest_level()".into(),
        Index::Param(Param::Highest(field, Dimension::Level)) => {
            format!("arrays.highest_level({field})")
        }
        Index::Param(Param::Highest(field, along)) => {
            format!("arrays.last_element({field}, {along})")
        }
        // A `Domain` is a whole grid, never a block of one, and an access names its first lane.
        _ => "0".into(),
    };
    index.spell(&leaf, "index::")
}

struct Printer<'a> {
    out: &'a mut Writer,
    kernel: &'a Kernel,
    plan: &'a Plan,
    nest: &'a Nest,
    number: usize,
    sources: &'a Sources,
    vars: Vec<String>,
    /// The vector loop being printed.
    vector: Option<(Var, Axis)>,
    /// The strips that were entered last.
    strips: Option<&'a Strips>,
}

impl<'a> Printer<'a> {
    fn block(&mut self, block: &'a [Stmt]) {
        let is_store = |stmt: &Stmt| matches!(stmt, Stmt::Store { .. });
        for run in block.chunk_by(|a, b| is_store(a) && is_store(b)) {
            if is_store(&run[0]) { self.stores(run) } else { self.stmt(&run[0]) }
        }
    }

    /// One branch decides for all stores, or LLVM would move each one's arithmetic behind the last.
    fn stores(&mut self, run: &[Stmt]) {
        if loops::streamed(run).is_empty() {
            return run.iter().for_each(|stmt| self.store(stmt, false));
        }
        for (head, may_stream) in [("if streams {", true), ("else {", false)] {
            self.out.open(head);
            run.iter().for_each(|stmt| self.store(stmt, may_stream));
            self.out.close("}");
        }
    }

    fn store(&mut self, stmt: &Stmt, may_stream: bool) {
        let Stmt::Store { access, value, is_streaming } = stmt else { return };
        let (array, cell, value) = (self.picked(access), self.cell(access), self.stored(value));
        self.out.line(match (self.vector, *is_streaming && may_stream) {
            (None, _) => format!("{array}.set({cell}, {value});"),
            (Some(_), _) if access.is_scattered(&self.nest.values) => {
                format!("{array}.scatter({}, {value});", self.scattered(access))
            }
            (Some(_), false) => match self.dense_lanes(access) {
                Some(lanes) => format!("{array}.store({lanes}, {cell}, {value});"),
                None => format!("{array}.give(lanes, {cell}, {value});"),
            },
            (Some(_), true) => format!("{array}.stream(lanes, {cell}, {value});"),
        });
    }

    fn nested(&mut self, head: String, body: &'a [Stmt], tail: &str) {
        self.out.open(head);
        self.block(body);
        self.out.close(tail);
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        let line = match stmt {
            Stmt::Source(spans) => return self.source(spans),
            Stmt::Let(var, index) => {
                format!("let {}: i64 = {};", self.var(*var), self.index(index))
            }
            Stmt::For { var, from, to, kind, body } => {
                return self.each(*var, [from, to], kind, body);
            }
            Stmt::With { var, value, body } => {
                let head = format!("{{ let {}: i64 = {};", self.var(*var), self.index(value));
                return self.nested(head, body, "}");
            }
            Stmt::Strips(strips, body) => return self.strips(strips, body),
            Stmt::If { condition, body } => {
                let condition = match condition {
                    Condition::Value(value) => format!("{}.get()", self.value(value)),
                    Condition::Less(x, y) => format!("{} < {}", self.index(x), self.index(y)),
                };
                return self.nested(format!("if {condition} {{"), body, "}");
            }
            Stmt::Repeat { count, body } => {
                return self.nested(
                    format!("for _ in 0..{}.get() {{", self.value(count)),
                    body,
                    "}",
                );
            }
            Stmt::While(goes_on) => format!("if !{}.get() {{ break; }}", self.value(goes_on)),
            Stmt::Define(value, op) => {
                let binding = if matches!(op, Op::Variable(_)) { "let mut" } else { "let" };
                format!("{binding} {} = {};", self.value(value), self.op(op, *value))
            }
            Stmt::Assign(pairs) if pairs.is_empty() => return,
            Stmt::Assign(pairs) => {
                let (to, from): (Vec<_>, Vec<_>) =
                    pairs.iter().map(|(to, from)| (self.value(to), self.value(from))).unzip();
                format!("({},) = ({},);", commas(to), commas(from))
            }
            Stmt::Prefetch(access) => {
                let cell = self.cell(access);
                format!("{}.prefetch(lanes, {cell});", self.picked(access))
            }
            // Blocks print their stores together, and loops their start.
            Stmt::Store { .. } | Stmt::Start(_) => return,
            Stmt::Drain => "run.drain();".into(),
            Stmt::Clear => "run.clear();".into(),
            Stmt::SetScalar(index, value) => format!("run.set({index}, {});", self.stored(value)),
        };
        self.out.line(line);
    }

    fn source(&mut self, spans: &[Span]) {
        let places: Vec<_> = spans.iter().filter_map(|&span| self.sources.locate(span)).collect();
        let Some(first) = places.first() else { return };
        let lines: BTreeSet<_> =
            places.iter().filter(|it| it.file == first.file).map(|it| it.line).collect();
        let file = first.file.rsplit(['/', '\\']).next().unwrap_or_default().escape_debug();
        self.out.line(format!("// {file}:{}", commas(lines.iter().map(usize::to_string))));
    }

    fn strips(&mut self, strips: &'a Strips, body: &'a [Stmt]) {
        let [from, to, phase] = [&strips.from, &strips.to, &strips.phase].map(|it| self.index(it));
        let is_large = if loops::minds_traffic(body) { "run.is_large" } else { "false" };
        let axis = names::axis(strips.axis);
        let closure = "#[inline(always)] |lanes| {";
        self.out.open(match self.nest.is_padded {
            true => format!("padded::<S, {axis}>(({from}, {to}), {is_large}, {closure}"),
            false => format!("strips::<S, {axis}>(({from}, {to}), {phase}, {is_large}, {closure}"),
        });
        self.strips = Some(strips);
        let may_stream =
            |it| format!("{}.may_stream(lanes, {})", self.array(it).0, strips.streams_from);
        let tests: Vec<_> = loops::streamed(body).into_iter().map(may_stream).collect();
        if !tests.is_empty() {
            self.out.line(format!("let streams = {};", tests.join(" & ")));
        }
        self.block(body);
        self.out.close("});");
    }

    fn each(&mut self, var: Var, range: [&Index; 2], kind: &LoopKind, body: &'a [Stmt]) {
        let (name, [from, to]) = (self.var(var).to_owned(), range.map(|index| self.index(index)));
        let (start, _) = loops::split_start(body);
        // Two constant bounds would leave the type to Rust's default.
        let typed = format!("i64::from({from})..{to}");
        let span = if range.iter().all(|it| matches!(it, Index::Constant(_))) {
            typed
        } else {
            format!("{from}..{to}")
        };
        let head = match kind {
            LoopKind::Rising { step: 1 }
            | LoopKind::Rows { step: 1 }
            | LoopKind::Independent { .. } => {
                format!("for {name} in {span} {{")
            }
            LoopKind::Rising { step } | LoopKind::Rows { step } => {
                format!("for {name} in ({span}).step_by({step}) {{")
            }
            LoopKind::Falling => format!("for {name} in ({span}).rev() {{"),
            LoopKind::Threads { .. } => unreachable!("the Rust is for a processor"),
            LoopKind::Parallel => {
                let (nest, closure) =
                    (self.number, format!("#[inline(always)] move |{name}, private| {{"));
                self.out.open(format!("run.parallel::<S>({nest}, ({from}, {to}), {closure}"));
                for array in loops::arrays(body) {
                    if let Array::Private(index) = array {
                        self.declare(array, "private.buffer", index);
                    }
                }
                self.block(body);
                return self.out.close("});");
            }
            LoopKind::Vector(axis) => {
                self.vector = Some((var, *axis));
                self.out.line(format!("let {name} = lanes.first;"));
                self.block(start);
                self.nested(format!("for {name} in lanes.starts() {{"), body, "}");
                self.vector = None;
                return;
            }
        };
        if start.is_empty() {
            return self.nested(head, body, "}");
        }
        let first =
            if matches!(kind, LoopKind::Falling) { format!("{to} - 1") } else { from.clone() };
        self.out.open(format!("if {from} < {to} {{"));
        self.out.line(format!("let {name}: i64 = {first};"));
        self.block(start);
        self.nested(head, body, "}");
        self.out.close("}");
    }

    fn op(&self, op: &Op, result: Value) -> String {
        let (ty, is_vector) = (self.nest.info(result).ty, self.nest.info(result).is_vector);
        let widened = |scalar: String| if is_vector { scalar + ".splat::<S>()" } else { scalar };
        let loaded = |cells: String| if ty == Scalar::I1 { cells + ".is_nonzero()" } else { cells };
        match op {
            Op::Constant(constant) if ty == Scalar::I1 => widened(format!("Mask::new({constant})")),
            Op::Constant(constant) => {
                widened(format!("scalar({})", names::constant(*constant, "")))
            }
            Op::Scalar(index) => {
                widened(loaded(format!("run.get::<{}>({index})", names::cell(ty))))
            }
            Op::Index(index) if is_vector => format!("lanes.rising({})", self.index(index)),
            Op::Index(index) => format!("position({})", self.index(index)),
            Op::Load(access) => {
                let (array, cell) = (self.picked(access), self.cell(access));
                loaded(match self.dense_lanes(access) {
                    _ if !is_vector => format!("{array}.get({cell})"),
                    _ if access.is_scattered(&self.nest.values) => {
                        format!("{array}.gather({})", self.scattered(access))
                    }
                    Some(lanes) => format!("{array}.load({lanes}, {cell})"),
                    None => format!("{array}.take(lanes, {cell})"),
                })
            }
            Op::Prim(prim, operands) => self.prim(*prim, operands, ty),
            Op::Extern { .. } => unreachable!("a kernel that calls C++ is not printed as Rust"),
            Op::Variable(value) => self.value(value),
            Op::Splat(value) => widened(self.value(value)),
            Op::FirstLane(value) => format!("{}.first_lane()", self.value(value)),
            Op::Slide(before, next) => {
                format!("{}.slide({})", self.value(before), self.value(next))
            }
            Op::Any(mask) | Op::AnyStored(mask) => format!("lanes.any({})", self.value(mask)),
        }
    }

    fn prim(&self, prim: Prim, operands: &[Value], ty: Scalar) -> String {
        let (x, rest) =
            (self.value(&operands[0]), commas(operands[1..].iter().map(|it| self.value(it))));
        match prim {
            Prim::Select if ty == Scalar::I1 => format!("{x}.select_mask({rest})"),
            Prim::Cast if ty == self.nest.info(operands[0]).ty => x,
            Prim::Cast if ty == Scalar::I1 => format!("{x}.is_nonzero()"),
            Prim::Cast => format!("{x}.cast::<{ty}>()"),
            Prim::Elementary(function) => {
                maths::call(function, ty, &commas(operands.iter().map(|it| self.value(it))))
            }
            Prim::Library(function) => {
                let function = library(function, ty);
                match operands.len() {
                    1 => format!("{x}.map({function})"),
                    arity => format!("{x}.map{arity}({rest}, {function})"),
                }
            }
            _ => operation(prim, &x, &rest),
        }
    }

    fn declare(&mut self, array: Array, getter: &str, index: usize) {
        let (name, ty) = self.array(array);
        self.out.line(format!("let {name} = {getter}::<{}>({index});", names::cell(ty)));
    }

    fn array(&self, array: Array) -> (String, Scalar) {
        let (shared, private) = (&self.plan.shared, &self.nest.private);
        let (name, element, kind, index) = match array {
            Array::Field(at) => {
                let field = self.kernel.signature.field(at).expect("the kernel has it");
                (&field.name, field.element, 'f', at.index())
            }
            Array::Shared(at) => (&shared[at].name, shared[at].element, 's', at),
            Array::Private(at) => (&private[at].name, private[at].element, 'p', at),
        };
        (names::numbered(Some(name), kind, index), element)
    }

    /// An array, moved by the picks that all lanes share.
    fn picked(&self, access: &Access) -> String {
        let shared = access.picks.iter().filter(|it| !self.nest.info(it.1).is_vector);
        let step = |(along, pick): &(_, Value)| {
            format!(".pick({}, {})", position(*along), self.value(pick))
        };
        self.array(access.array).0 + &shared.map(step).collect::<String>()
    }

    /// The arguments that give each lane its own element.
    fn scattered(&self, access: &Access) -> String {
        let (var, axis) = self.vector.expect("lanes exist only in a vector loop");
        let moving = if access.is_in_lanes() { Axis::I } else { axis };
        let moving = access.moves_with(var, axis).then_some(moving as usize);
        let own = access.picks.iter().filter(|it| self.nest.info(it.1).is_vector);
        let picks = commas(
            own.map(|(along, picks)| format!("({}, {})", position(*along), self.value(picks))),
        );
        format!("lanes, {}, {moving:?}, [{picks}]", self.cell(access))
    }

    /// The lanes to load or store, if they are known to be adjacent.
    fn dense_lanes(&self, access: &Access) -> Option<&'static str> {
        let lanes = if self.nest.is_padded { "lanes.whole()" } else { "lanes" };
        self.strips?.dense.contains(&access.array).then_some(lanes)
    }

    fn cell(&self, access: &Access) -> String {
        format!("[{}]", commas(access.index.iter().map(|index| self.index(index))))
    }

    fn index(&self, of: &Index) -> String {
        index(of, &self.vars)
    }

    fn var(&self, var: Var) -> &str {
        &self.vars[var.0 as usize]
    }

    fn value(&self, value: &Value) -> String {
        names::numbered(self.nest.info(*value).name.as_deref(), 'v', value.index())
    }

    /// A truth value lies in memory as a byte.
    fn stored(&self, value: &Value) -> String {
        self.value(value)
            + if self.nest.info(*value).ty == Scalar::I1 { ".cast::<u8>()" } else { "" }
    }
}

/// An operator or a method, on `x` and the `rest` of its operands.
pub fn operation(prim: Prim, x: &str, rest: &str) -> String {
    let symbol = match prim {
        Prim::Neg => return format!("-{x}"),
        Prim::Not => return format!("!{x}"),
        Prim::Add => "+",
        Prim::Sub => "-",
        Prim::Mul => "*",
        Prim::Div => "/",
        Prim::Rem => "%",
        Prim::And => "&",
        Prim::Or => "|",
        Prim::Xor => "^",
        Prim::Shl => "<<",
        Prim::Shr => ">>",
        _ => return format!("{x}.{}({rest})", prim.name()),
    };
    format!("{x} {symbol} {rest}")
}

/// The exact functions are Rust's own, which become instructions.
fn library(function: Library, ty: Scalar) -> String {
    match function {
        Library::Copysign => format!("{ty}::copysign"),
        Library::Fma => format!("{ty}::mul_add"),
        Library::Rint => format!("{ty}::round_ties_even"),
        Library::Pow => format!("libm::power_{ty}"),
        _ => format!("libm::{}{}", function.name(), if ty == Scalar::F32 { "f" } else { "" }),
    }
}
