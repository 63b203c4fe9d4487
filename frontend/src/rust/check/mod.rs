//! Resolves names and infers types. A faulty statement is reported and the next one is checked.

mod argument;
mod assignment;
mod binding;
mod call;
mod compound;
mod definition;
mod expression;
mod loops;
mod maths;
mod offset;
mod path;
mod signature;
mod spelling;
mod statement;

use std::collections::HashMap;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::interface::Struct;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::Context;
use index_vec::IndexVec;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::items::{Definition, Items};
use super::report::{Checked, Refused, Report};
use super::shape::Shape;
use super::tree::{Expr, ExprKind, Functions, ItemId, Kind, Role, Variable, VariableId};
use super::types::{Class, Ty, Types};

pub(super) fn check(items: &Items, report: &mut Report) -> Checked<(Functions, Vec<Struct>)> {
    let (mut block, mut structs) = (Block::default(), Vec::new());
    for definition in &items.definitions {
        let checker = Checker::new(&block, report);
        match definition {
            Definition::Constant(item) => {
                let binding = checker.constant(item).unwrap_or(Binding::Faulty);
                block.constants.insert(item.ident.unraw().to_string(), binding);
            }
            Definition::Struct(item) => {
                let template = checker.declare_struct(item, &mut structs);
                block.structs.insert(item.ident.unraw().to_string(), template);
            }
        }
    }
    for item in &items.functions {
        let function = Checker::new(&block, report).function(item);
        let id = function.map(|function| block.functions.push(function));
        block.callees.insert(item.syntax.sig.ident.unraw().to_string(), id);
    }
    Ok((block.functions, structs))
}

/// The items that have been checked.
#[derive(Default)]
struct Block {
    constants: HashMap<String, Binding>,
    structs: HashMap<String, Checked<definition::Template>>,
    callees: HashMap<String, Checked<ItemId>>,
    functions: Functions,
}

#[derive(Clone)]
enum Binding {
    Variable(VariableId),
    /// A tuple or a struct, with a variable for each leaf.
    Group(Shape, Vec<VariableId>),
    Constant(Shape, Vec<Constant>),
    Position(Axis),
    Edge(Context),
    /// Its declaration was refused, so its uses say nothing more.
    Faulty,
}

/// A checked expression of any type.
#[derive(Clone)]
struct Value {
    shape: Shape,
    parts: Vec<Expr>,
}

impl From<Expr> for Value {
    fn from(scalar: Expr) -> Value {
        Value { shape: Shape::scalar(scalar.ty), parts: vec![scalar] }
    }
}

/// Where the code being checked runs.
#[derive(Clone, Copy, Default)]
struct Place {
    /// At each point, rather than once between the sweeps.
    is_point: bool,
    in_loop: bool,
    /// In a branch of control code.
    in_branch: bool,
    /// In a block that gives a value, which may assign only the variables from this one on.
    in_expression: Option<VariableId>,
}

struct Checker<'a, 'r> {
    block: &'a Block,
    report: &'a mut Report<'r>,
    role: Role,
    /// What the function returns.
    result: Shape,
    /// The name of the float parameter.
    generic: Option<String>,
    types: Types,
    variables: IndexVec<VariableId, Variable>,
    /// Innermost last.
    scopes: Vec<HashMap<String, Binding>>,
    place: Place,
    /// Each variable that was read, in order. `None` stands for anything else that varies by point.
    reads: Vec<Option<VariableId>>,
    /// Each variable that may have been assigned, in order.
    writes: Vec<(VariableId, Span)>,
    /// Each index into a variable. Only at the end is it known which loops are unrolled.
    indices: Vec<(VariableId, Expr)>,
    /// What its calls contribute to [`Function::kept`](super::tree::Function::kept).
    kept: Option<Variable>,
}

impl<'a, 'r> Checker<'a, 'r> {
    fn new(block: &'a Block, report: &'a mut Report<'r>) -> Self {
        Checker {
            block,
            report,
            role: Role::Stencil,
            result: Shape::UNIT,
            generic: None,
            types: Types::default(),
            variables: IndexVec::new(),
            scopes: vec![HashMap::new()],
            place: Place::default(),
            reads: Vec::new(),
            writes: Vec::new(),
            indices: Vec::new(),
            kept: None,
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Checked<Constant> {
        let scalar = |ty| self.types.resolve(ty).with(Scalar::F64);
        expr.evaluate(&scalar, &|_| None).or_else(|fault| self.report.add(*fault))
    }

    fn find(&self, name: &Ident) -> Option<Binding> {
        let name = name.unraw().to_string();
        let mut scopes = self.scopes.iter().rev().chain([&self.block.constants]);
        scopes.find_map(|scope| scope.get(&name).cloned()).or_else(|| predefined(&name))
    }

    fn lookup(&mut self, name: &Ident) -> Checked<Binding> {
        match self.find(name) {
            Some(Binding::Faulty) => Err(Refused),
            Some(binding) => Ok(binding),
            None => self.report.refuse_with_help(
                Code::UnknownName,
                name,
                format!("cannot find `{name}` in this block"),
                "a stencil sees its parameters and the constants of its own `stencil!`",
            ),
        }
    }

    fn free_name(&mut self, name: &Ident) -> Checked<String> {
        let text = name.unraw().to_string();
        if predefined(&text).is_some() {
            let message = format!("`{text}` is an index of the domain and cannot be declared");
            return self.report.refuse(Code::ReservedName, name, message);
        }
        Ok(text)
    }

    fn bind(&mut self, name: &Ident, binding: Binding) {
        let scope = self.scopes.last_mut().expect("the function's scope stays open");
        scope.insert(name.unraw().to_string(), binding);
    }

    fn variable(&mut self, name: String, kind: Kind, ty: Ty, span: Span) -> VariableId {
        self.variables.push(Variable {
            name,
            kind,
            ty,
            dims: Vec::new(),
            is_mutable: false,
            is_member: false,
            is_used: false,
            is_indexed: false,
            is_shifted: false,
            is_static: false,
            span,
        })
    }

    /// Whether it has a value at other points than the one being computed.
    fn has_points(&self, id: VariableId) -> bool {
        let variable = &self.variables[id];
        match variable.kind {
            Kind::Field(axes) => axes != Axes::NONE,
            Kind::Stored | Kind::Computed { .. } => variable.dims.is_empty(),
            _ => false,
        }
    }

    /// Whether this may be a loop over tracers. A temporary holds the value of only one trip, so a
    /// `let` cannot be kept in one there.
    fn is_in_loop_over_data(&self) -> bool {
        let has_data = |id| self.has_points(id) && !self.variables[id].dims.is_empty();
        self.place.in_loop && self.variables.indices().any(has_data)
    }

    fn scoped<T>(&mut self, place: Place, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, place);
        self.scopes.push(HashMap::new());
        let checked = check(self);
        self.scopes.pop();
        self.place = outer;
        checked
    }

    /// Also gives the outer variables that the code read, and whether it is the same everywhere.
    fn traced<T>(&mut self, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(T, Inputs)> {
        let (start, outer) = (self.reads.len(), self.variables.next_idx());
        let checked = check(self)?;
        let reads = &self.reads[start..];
        let variables: Vec<_> = reads.iter().flatten().copied().filter(|&id| id < outer).collect();
        let is_uniform = !reads.contains(&None) && variables.iter().all(|&id| self.is_uniform(id));
        Ok((checked, Inputs { variables, is_uniform }))
    }

    fn is_uniform(&self, id: VariableId) -> bool {
        match self.variables[id].kind {
            // Code that is moved to another point takes the counters of its loops with it.
            Kind::Uniform | Kind::Counter { .. } => true,
            Kind::Scalar => self.role == Role::Stencil,
            Kind::Computed { is_uniform, .. } => is_uniform,
            _ => false,
        }
    }

    /// Notes that other points read a variable, and so whatever it is computed from.
    fn mark_shifted(&mut self, id: VariableId, at: Span) -> Checked {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let variable = &mut self.variables[id];
            let was_shifted = std::mem::replace(&mut variable.is_shifted, true);
            let inputs = match &variable.kind {
                Kind::Computed { inputs, .. } => &inputs[..],
                Kind::Borrowed => &[],
                _ => continue,
            };
            if variable.is_mutable {
                let message =
                    format!("`{}` is mutable, so other points cannot read it", variable.name);
                let diagnostic = Diagnostic::error(Code::OffsetOnVariable, at, message)
                    .related(variable.span, "declared here")
                    .help("compute the value in a function of its own, and bind that with `let`");
                return self.report.add(diagnostic);
            }
            pending.extend(inputs.iter().filter(|_| !was_shifted));
        }
        Ok(())
    }

    fn mark_all_shifted(&mut self, inputs: &Inputs, at: Span) -> Checked {
        inputs.variables.iter().try_for_each(|&id| self.mark_shifted(id, at))
    }

    /// Requires a value that is known while compiling. A loop whose counter it uses is unrolled.
    fn require_static(&mut self, expr: &Expr, what: &str, help: &str) -> Checked {
        let mut counters = Vec::new();
        let Err(part) = self.counters_in(expr, &mut counters) else {
            counters.into_iter().for_each(|id| self.variables[id].is_static = true);
            return Ok(());
        };
        let mut message = format!("{what} must be known while compiling");
        if let ExprKind::Read(access) = &part.kind
            && let Variable { name, kind: Kind::Field(_), .. } = &self.variables[access.variable]
        {
            message += &format!(", but `{name}` is a field");
        }
        self.report.add(Diagnostic::error(Code::NotConstant, part.span, message).help(help))
    }

    /// Whether it is made of constants, and of counters that pass a test.
    fn is_static_if(&self, expr: &Expr, test: impl Fn(&Variable) -> bool) -> bool {
        let mut counters = Vec::new();
        self.counters_in(expr, &mut counters).is_ok()
            && counters.into_iter().all(|id| test(&self.variables[id]))
    }

    /// Whether it would be known while compiling if loops were unrolled.
    fn can_be_static(&self, expr: &Expr) -> bool {
        self.is_static_if(expr, |it| it.kind == Kind::Counter { has_constant_bounds: true })
    }

    /// Fails with the first part that is neither a constant nor a counter.
    fn counters_in<'e>(&self, expr: &'e Expr, found: &mut Vec<VariableId>) -> Result<(), &'e Expr> {
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Float(..) => Ok(()),
            ExprKind::Read(access)
                if matches!(self.variables[access.variable].kind, Kind::Counter { .. }) =>
            {
                found.push(access.variable);
                Ok(())
            }
            ExprKind::Prim(_, parts) => parts.iter().try_for_each(|it| self.counters_in(it, found)),
            ExprKind::Element { elements, index } => {
                elements.iter().chain([&**index]).try_for_each(|it| self.counters_in(it, found))
            }
            _ => Err(expr),
        }
    }

    fn describe(&self, ty: Ty) -> String {
        self.types.describe(ty, self.generic.as_deref().unwrap_or("T"))
    }

    fn describe_shape(&self, shape: &Shape) -> String {
        let scalar = |ty| self.types.spell(ty, self.generic.as_deref().unwrap_or("T"));
        shape
            .as_scalar()
            .map_or_else(|| format!("`{}`", shape.spell(&scalar)), |ty| self.describe(ty))
    }

    fn unify_shapes(&mut self, expected: &Shape, found: &Shape, node: &dyn ToTokens) -> Checked {
        if let (Some(expected), Some(found)) = (expected.as_scalar(), found.as_scalar()) {
            return self.unify(expected, found, node);
        }
        if expected.unify(found, &mut self.types) {
            return Ok(());
        }
        let message = match [expected, found].map(|shape| self.describe_shape(shape)) {
            [expected, found] if expected == found => {
                format!("this {found} has another float type than the one expected")
            }
            [expected, found] => format!("expected {expected}, found {found}"),
        };
        self.report.refuse(Code::TypeMismatch, node, message)
    }

    fn unify(&mut self, expected: Ty, found: Ty, node: &dyn ToTokens) -> Checked {
        if self.types.unify(expected, found) {
            return Ok(());
        }
        let message =
            format!("expected {}, found {}", self.describe(expected), self.describe(found));
        let help = match (self.types.class(expected), found) {
            (Class::Bool, _) => "compare it, as in `x != 0`",
            (Class::Float, Ty::Open(_)) => "write a float with a point, as in `2.0`",
            _ => "nothing converts by itself: use `as`",
        };
        self.report.refuse_with_help(Code::TypeMismatch, node, message, help)
    }

    fn require_point(&mut self, node: &dyn ToTokens, what: &str) -> Checked {
        if self.place.is_point {
            return Ok(());
        }
        let help = "move it into a sweep: `for k in k_start..=k_end { ... }`";
        self.report.refuse_with_help(
            Code::OutsideSweep,
            node,
            format!("{what} outside a sweep"),
            help,
        )
    }
}

#[derive(Clone)]
struct Inputs {
    variables: Vec<VariableId>,
    is_uniform: bool,
}

fn predefined(name: &str) -> Option<Binding> {
    match name.split_once('_') {
        None => Axis::from_name(name).map(Binding::Position),
        Some((axis, "start")) => Some(Binding::Edge(Context::Start(Axis::from_name(axis)?))),
        Some((axis, "end")) => Some(Binding::Edge(Context::End(Axis::from_name(axis)?))),
        Some(_) => None,
    }
}

/// Looks through parentheses, and the invisible ones around a macro's fragment.
fn bare(mut expr: &syn::Expr) -> &syn::Expr {
    while let syn::Expr::Paren(syn::ExprParen { expr: inner, .. })
    | syn::Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

fn name_of(expr: &syn::Expr) -> Option<&Ident> {
    match bare(expr) {
        syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) => path.get_ident(),
        _ => None,
    }
}
