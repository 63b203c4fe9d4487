//! The textual form of the loop IR. It is for reading and for tests, and may change.

use std::fmt::{self, Display, Formatter};

use super::*;
use crate::stencil::Type;
use crate::stencil::print::{interval, window};
use crate::text::{Labels, Symbol, commas};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let signature = &self.signature;
        let mut printer = Printer::default();
        writeln!(f, "kernel {} {{", Symbol('@', &signature.name))?;
        let mut labels = Labels::default();
        for (index, field) in
            (0..).map(FieldIndex::new).map_while(|it| Some((it, signature.field(it)?)))
        {
            let label = Symbol('$', &labels.fresh(Some(&field.name))).to_string();
            writeln!(f, "  field {label}: {}", Type::Field(field.element, field.axes, field.dims))?;
            printer.arrays.insert(Array::Field(index), label);
        }
        for (index, scalar) in signature.scalars.iter_enumerated() {
            let (label, initial) = (Symbol('@', &scalar.name).to_string(), scalar.initial);
            let kind = match scalar.context {
                Some(_) if signature.levels.contains(&index) => "level",
                Some(_) => "context",
                None => "global",
            };
            writeln!(f, "  {kind} {label}: {} = {initial}", initial.ty())?;
            printer.scalars.push(label);
        }
        for (name, _) in &signature.externs {
            writeln!(f, "  extern {}", Symbol('@', name))?;
        }
        let contexts = signature.context_labels();
        for it in &signature.footprints {
            let (verb, field) = (
                if it.is_write { "writes" } else { "reads" },
                &printer.arrays[&Array::Field(it.field)],
            );
            let (levels, window) = (interval(Axis::K, it.levels, &contexts), window(it.window));
            let part = it.part.map(|(extent, part)| {
                format!(" extent {extent} within{}", crate::stencil::print::window(part))
            });
            let (part, column) = (part.unwrap_or_default(), flag(it.is_column, " column"));
            writeln!(f, "  {verb} {field} {levels}{window} reach {}{part}{column}", it.reach)?;
        }
        for plan in &self.plans {
            let aim = format!("{:?}", plan.aim).to_lowercase();
            let layout = if plan.layout == Layout::KContiguous { " contiguous k" } else { "" };
            let less = |(x, y): &_| format!(" if {} < {}", printer.index(x), printer.index(y));
            let order: String = plan.level_order.iter().map(less).collect();
            writeln!(
                f,
                "  plan {aim} min_levels {}{order} bytes {}{layout} {{",
                plan.min_levels, plan.bytes_per_point
            )?;
            let mut labels = labels.clone();
            printer.buffers(f, &plan.shared, Array::Shared, &mut labels, 4)?;
            for nest in &plan.nests {
                writeln!(f, "    nest{} {{", flag(nest.is_padded, " padded"))?;
                printer.buffers(f, &nest.private, Array::Private, &mut labels.clone(), 6)?;
                if !nest.outputs.is_empty() {
                    writeln!(f, "      outputs {}", printer.list(&nest.outputs))?;
                }
                (printer.fresh, printer.vars, printer.values) = Default::default();
                printer.block(f, signature, nest, &nest.body, 6)?;
                writeln!(f, "    }}")?;
            }
            writeln!(f, "  }}")?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Param {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Param::Points(axis) => write!(f, "n{axis}"),
            Param::Before(axis) => write!(f, "{axis}_before"),
            Param::After(axis) => write!(f, "{axis}_after"),
            Param::Threads => write!(f, "threads"),
            Param::Cache => write!(f, "cache"),
            Param::Lane => write!(f, "lane"),
            Param::Level(index) => write!(f, "level_{index}"),
            Param::Lowest(field, along) => write!(f, "lowest_{field}_{along}"),
            Param::Highest(field, along) => write!(f, "highest_{field}_{along}"),
        }
    }
}

fn flag(is_set: bool, word: &str) -> &str {
    if is_set { word } else { "" }
}

#[derive(Default)]
struct Printer {
    arrays: std::collections::BTreeMap<Array, String>,
    scalars: index_vec::IndexVec<ScalarIndex, String>,
    /// Labels are given at the definitions, so that the text does not depend on ids.
    fresh: [Labels; 2],
    vars: rustc_hash::FxHashMap<Var, String>,
    values: rustc_hash::FxHashMap<Value, String>,
}

impl Printer {
    fn buffers(
        &mut self,
        f: &mut Formatter<'_>,
        buffers: &[Buffer],
        array: fn(usize) -> Array,
        labels: &mut Labels,
        indent: usize,
    ) -> fmt::Result {
        for (index, Buffer { name, element, dims, elements }) in buffers.iter().enumerate() {
            let label = Symbol('$', &labels.fresh(Some(name))).to_string();
            let dim =
                |it: &Dim| format!("{} from {} length {}", it.axis, it.low, self.index(&it.length));
            let times = if *elements > 1 { format!(" times {elements}") } else { String::new() };
            writeln!(
                f,
                "{:indent$}buffer {label}: {element} [{}]{times}",
                "",
                commas(dims.iter().map(dim))
            )?;
            self.arrays.insert(array(index), label);
        }
        Ok(())
    }

    fn block(
        &mut self,
        f: &mut Formatter<'_>,
        signature: &Signature,
        nest: &Nest,
        block: &[Stmt],
        indent: usize,
    ) -> fmt::Result {
        for stmt in block {
            match *stmt {
                Stmt::Source(_) => continue,
                Stmt::Let(var, _) | Stmt::For { var, .. } | Stmt::With { var, .. } => {
                    let label = self.fresh[0].fresh(Some(&nest.vars[var.0 as usize]));
                    self.vars.insert(var, Symbol('#', &label).to_string());
                }
                Stmt::Define(value, _) => {
                    let label = self.fresh[1].fresh(nest.info(value).name.as_deref());
                    self.values.insert(value, Symbol('%', &label).to_string());
                }
                _ => {}
            }
            write!(f, "{:indent$}{}", "", self.head(signature, nest, stmt))?;
            if let Some(body) = stmt.body() {
                writeln!(f, " {{")?;
                self.block(f, signature, nest, body, indent + 2)?;
                write!(f, "{:indent$}}}", "")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn head(&self, signature: &Signature, nest: &Nest, stmt: &Stmt) -> String {
        let label = |value: &Value| &self.values[value];
        match stmt {
            Stmt::Source(_) => String::new(),
            Stmt::Let(var, index) => format!("let {} = {}", self.vars[var], self.index(index)),
            Stmt::For { var, from, to, kind, .. } => {
                let kind = match kind {
                    LoopKind::Rising { step } => format!("step {step}"),
                    LoopKind::Rows { step } => format!("rows {step}"),
                    LoopKind::Falling => "falling".into(),
                    LoopKind::Parallel => "parallel".into(),
                    LoopKind::Independent { axis, is_hot } => {
                        format!("independent {axis}{}", flag(*is_hot, " hot"))
                    }
                    LoopKind::Vector(axis) => format!("vector {axis}"),
                    LoopKind::Threads { axis, step, block, is_hot } => {
                        format!("threads {axis} step {step} block {block}{}", flag(*is_hot, " hot"))
                    }
                };
                format!(
                    "for {} from {} until {} {kind}",
                    self.vars[var],
                    self.index(from),
                    self.index(to)
                )
            }
            Stmt::With { var, value, .. } => {
                format!("with {} = {}", self.vars[var], self.index(value))
            }
            Stmt::Strips(it, _) => {
                let [from, to, phase] = [&it.from, &it.to, &it.phase].map(|it| self.index(it));
                let (axis, dense, bytes) = (it.axis, self.list(&it.dense), it.streams_from);
                let streams = if bytes > 0 { format!(" streams_from {bytes}") } else { "".into() };
                let flags =
                    [flag(it.is_hot, " hot"), flag(it.is_unswitched, " unswitched")].concat();
                format!(
                    "strips {axis} from {from} until {to} phase {phase} dense {dense}{streams}{flags}"
                )
            }
            Stmt::If { condition: Condition::Value(value), .. } => format!("if {}", label(value)),
            Stmt::If { condition: Condition::Less(x, y), .. } => {
                format!("if {} < {}", self.index(x), self.index(y))
            }
            Stmt::Repeat { count, .. } => format!("repeat {}", label(count)),
            Stmt::While(goes_on) => format!("while {}", label(goes_on)),
            Stmt::Define(value, op) => {
                let ValueInfo { ty, is_vector, .. } = nest.info(*value);
                let ty = if *is_vector { format!("vector<{ty}>") } else { ty.to_string() };
                format!("let {}: {ty} = {}", label(value), self.op(signature, op))
            }
            Stmt::Assign(pairs) => {
                format!(
                    "assign ({})",
                    commas(pairs.iter().map(|(to, from)| format!(
                        "{} = {}",
                        label(to),
                        label(from)
                    )))
                )
            }
            Stmt::Store { access, value, is_streaming } => {
                let verb = if *is_streaming { "stream" } else { "store" };
                format!("{verb} {}, {}", self.access(access), label(value))
            }
            Stmt::Prefetch(access) => format!("prefetch {}", self.access(access)),
            Stmt::Start(_) => "start".into(),
            Stmt::Drain => "drain".into(),
            Stmt::Clear => "clear".into(),
            Stmt::SetScalar(index, value) => {
                format!("set {}, {}", self.scalars[*index], label(value))
            }
        }
    }

    fn op(&self, signature: &Signature, op: &Op) -> String {
        let label = |value: &Value| &self.values[value];
        match op {
            Op::Constant(constant) => format!("constant {constant}"),
            Op::Scalar(index) => format!("scalar {}", self.scalars[*index]),
            Op::Index(index) => format!("index {}", self.index(index)),
            Op::Load(access) => format!("load {}", self.access(access)),
            Op::Prim(prim, operands) => {
                format!("{} {}", prim.name(), commas(operands.iter().map(label)))
            }
            Op::Extern { index, guard, arguments } => {
                let operands = commas([guard].into_iter().chain(arguments).map(label));
                format!("extern {} {operands}", Symbol('@', &signature.externs[*index].0))
            }
            Op::Variable(first) => format!("variable {}", label(first)),
            Op::Splat(scalar) => format!("splat {}", label(scalar)),
            Op::FirstLane(vector) => format!("first_lane {}", label(vector)),
            Op::Slide(before, next) => format!("slide {}, {}", label(before), label(next)),
            Op::AnyStored(mask) => format!("any_stored {}", label(mask)),
            Op::Any(mask) => format!("any {}", label(mask)),
        }
    }

    fn list(&self, arrays: &BTreeSet<Array>) -> String {
        format!("({})", commas(arrays.iter().map(|it| &self.arrays[it])))
    }

    fn access(&self, access: &Access) -> String {
        let picks = access.picks.iter().map(|(along, it)| format!("{along}: {}", self.values[it]));
        let indices = access.index.iter().map(|it| self.index(it)).chain(picks);
        format!("{}[{}]", self.arrays[&access.array], commas(indices))
    }

    fn index(&self, index: &Index) -> String {
        let leaf = |leaf: &Index| match leaf {
            Index::Var(var) => self.vars[var].clone(),
            Index::Param(param) => param.to_string(),
            _ => unreachable!("only parameters and variables are asked for"),
        };
        index.spell(&leaf, "")
    }
}
