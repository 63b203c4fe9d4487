//! The textual form of the stencil IR.

use std::fmt::{self, Display, Formatter};

use super::*;
use crate::geometry::{Anchor, Bound};
use crate::text::{Labels, Symbol, commas};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(ty) => write!(f, "{ty}"),
            Type::Field(element, axes, dims) => {
                let parts = [element.to_string(), axes.to_string(), dims.to_string()];
                write!(
                    f,
                    "field<{}>",
                    commas(parts.iter().filter(|it| !matches!(&it[..], "" | "[]")))
                )
            }
            Type::Offset => write!(f, "offset"),
        }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "foehn_ir {FORMAT_VERSION}")?;
        if !(self.globals.is_empty() && self.contexts.is_empty()) {
            writeln!(f)?;
        }
        for Global { name, initial, has_default, .. } in &self.globals {
            let default = if *has_default { format!(" = {initial}") } else { String::new() };
            writeln!(f, "declare_global {}: {}{default}", Symbol('@', name), initial.ty())?;
        }
        let mut labels = Labels::default();
        let mut contexts = Vec::new();
        for ContextConstant { name, ty, .. } in &self.contexts {
            let label = Symbol('@', &labels.fresh(Some(name))).to_string();
            writeln!(f, "declare_context {label}: {ty}")?;
            contexts.push(label);
        }
        for function in &self.functions {
            let labels = label_values(function);
            Printer { module: self, contexts: &contexts, function, labels }.function(f)?;
        }
        Ok(())
    }
}

/// Labels values in the order of their definitions, so that the text does not depend on their ids.
fn label_values(function: &Function) -> Vec<String> {
    let mut defined = function.params.clone();
    walk(&function.body, &mut |op| defined.extend(op.result));
    let mut fresh = Labels::default();
    let mut labels = vec!["%?".to_owned(); function.values.len()];
    for value in defined {
        let label = fresh.fresh(function.info(value).name.as_deref());
        labels[value.index()] = Symbol('%', &label).to_string();
    }
    labels
}

/// Spells `k_start + 1`. `contexts` holds a label for each context constant.
pub(crate) fn bound(axis: Axis, bound: Bound, contexts: &[String]) -> String {
    let anchor = match bound.anchor {
        Anchor::Start => format!("{axis}_start"),
        Anchor::End => format!("{axis}_end"),
        Anchor::Context(id) => contexts[id.0 as usize].clone(),
    };
    match bound.offset {
        0 => anchor,
        up @ 1.. => format!("{anchor} + {up}"),
        down => format!("{anchor} - {}", down.unsigned_abs()),
    }
}

/// Spells `k[k_start + 1, k_end]`.
pub(crate) fn interval(
    axis: Axis,
    Interval { first, last }: Interval,
    contexts: &[String],
) -> String {
    format!("{axis}[{}, {}]", bound(axis, first, contexts), bound(axis, last, contexts))
}

/// Spells the restricted axes, each after a space.
pub(crate) fn window(window: Window) -> String {
    let side = |axis| Some(format!(" {}", interval(axis, window.along(axis)?, &[])));
    Axis::HORIZONTAL.into_iter().filter_map(side).collect()
}

struct Printer<'a> {
    module: &'a Module,
    contexts: &'a [String],
    function: &'a Function,
    labels: Vec<String>,
}

impl Printer<'_> {
    fn function(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Function { name, kind, params, body, .. } = self.function;
        let (keyword, result) = match kind {
            FunctionKind::Entry => ("entry", String::new()),
            FunctionKind::Stencil => ("stencil", String::new()),
            FunctionKind::Procedure => ("procedure", String::new()),
            FunctionKind::Function(ty) => ("function", format!(" -> {ty}")),
        };
        let params = commas(params.iter().map(|&param| self.declaration(param)));
        write!(f, "\n{keyword} {}({params}){result}", Symbol('@', name))?;
        self.block(f, body, 0)?;
        writeln!(f)
    }

    fn block(&self, f: &mut Formatter<'_>, block: &[Op], indent: usize) -> fmt::Result {
        writeln!(f, " {{")?;
        for op in block {
            write!(f, "{:1$}", "", indent + 2)?;
            if let Some(result) = op.result {
                write!(f, "{} = ", self.declaration(result))?;
            }
            f.write_str(&self.head(&op.kind))?;
            for (index, nested) in op.blocks().enumerate() {
                if index == 0 || !nested.is_empty() {
                    f.write_str(if index == 0 { "" } else { " else" })?;
                    self.block(f, nested, indent + 2)?;
                }
            }
            writeln!(f)?;
        }
        write!(f, "{:indent$}}}", "")
    }

    /// An operation up to its first block.
    fn head(&self, kind: &OpKind) -> String {
        let label = |value: &Value| &self.labels[value.index()];
        let global = |id: &GlobalId| Symbol('@', &self.module.global(*id).name);
        match kind {
            OpKind::Constant(constant) => format!("constant {constant}"),
            OpKind::Prim(prim, operands) => {
                format!("{} {}", prim.name(), commas(operands.iter().map(label)))
            }
            OpKind::Extern { name, arguments } => {
                format!("extern {}({})", Symbol('@', name), commas(arguments.iter().map(label)))
            }
            OpKind::Context(Context::Start(axis)) => format!("context {axis}_start"),
            OpKind::Context(Context::End(axis)) => format!("context {axis}_end"),
            OpKind::Context(Context::Constant(id)) => {
                format!("context {}", self.contexts[id.0 as usize])
            }
            OpKind::Position(axis) => format!("position {axis}"),
            OpKind::GetGlobal(id) => format!("get_global {}", global(id)),
            OpKind::SetGlobal(id, value) => format!("set_global {}, {}", global(id), label(value)),
            OpKind::Temp => "temp".into(),
            OpKind::Local => "local".into(),
            OpKind::Lazy(_) => "lazy".into(),
            OpKind::Length(field, dimension) => format!("length {}, {dimension}", label(field)),
            OpKind::ColumnEnd(field, false) => format!("column_start {}", label(field)),
            OpKind::ColumnEnd(field, true) => format!("column_end {}", label(field)),
            OpKind::InRange(index, length) => format!("in_range {}, {length}", label(index)),
            OpKind::Read(place) => self.access("read", place),
            OpKind::Write(place, value) => {
                format!("{}, {}", self.access("write", place), label(value))
            }
            OpKind::If { condition, .. } => format!("if {}", label(condition)),
            OpKind::Repeat { count, .. } => format!("repeat {}", label(count)),
            OpKind::Call { callee, arguments } => {
                let arguments = commas(arguments.iter().map(|argument| match argument {
                    Argument::Scalar(value) => label(value).clone(),
                    Argument::Field(field, offset) => self.moved(*field, offset),
                    Argument::Offset(offset) => self.offset(offset),
                }));
                format!("call {}({arguments})", Symbol('@', &self.module.function(*callee).name))
            }
            OpKind::Yield(value) => format!("yield {}", label(value)),
            OpKind::Region(region) => {
                let feedback = match region.feedback {
                    Feedback::Live => "",
                    Feedback::Private => " feedback private",
                    Feedback::Refused => " feedback refused",
                };
                let levels = interval(Axis::K, region.levels, self.contexts);
                let (direction, window) = (region.direction.name(), window(region.window));
                format!("vertical_region {direction} {levels}{window}{feedback}")
            }
            OpKind::Statement(statement) => {
                let extent = statement.extent.map(|it| format!(" extent {it}")).unwrap_or_default();
                let within = if statement.within == Window::WHOLE { "" } else { " within" };
                format!("statement{extent}{within}{}", window(statement.within))
            }
            OpKind::Loop(_) => "loop".into(),
            OpKind::Assert(_) => "assert".into(),
            OpKind::Fence => "fence".into(),
        }
    }

    fn declaration(&self, value: Value) -> String {
        format!("{}: {}", self.labels[value.index()], self.function.info(value).ty)
    }

    /// The operation that accesses a place, up to the value that it writes.
    fn access(&self, verb: &str, Place { field, offset, level, indices }: &Place) -> String {
        let label = |value: &Value| &self.labels[value.index()];
        let mut element = self.moved(*field, offset);
        if !indices.is_empty() {
            element += &format!("({})", commas(indices.iter().map(label)));
        }
        let Some((level, levels)) = level else { return format!("{verb} {element}") };
        let (suffix, bounds) = match levels {
            Levels::Before => ("at", None),
            Levels::Domain => ("level", None),
            Levels::Column(bounds) => ("column", *bounds),
        };
        let bounds =
            bounds.map(|it| format!(" {}", interval(Axis::K, it, &[]))).unwrap_or_default();
        format!("{verb}_{suffix} {element}, {}{bounds}", label(level))
    }

    fn moved(&self, field: Value, offset: &OffsetExpr) -> String {
        let offset = if *offset == OffsetExpr::default() { "".into() } else { self.offset(offset) };
        format!("{}{offset}", self.labels[field.index()])
    }

    fn offset(&self, offset: &OffsetExpr) -> String {
        let term =
            |(factor, term): &(i32, Value)| format!(" + {factor} * {}", self.labels[term.index()]);
        format!("{}{}", offset.constant, offset.terms.iter().map(term).collect::<String>())
    }
}
