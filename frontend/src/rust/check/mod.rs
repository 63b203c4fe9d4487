//! Resolves names and infers types. A faulty statement is reported and the next one is checked.

mod call;
mod expression;
mod maths;
mod offset;
mod signature;
mod statement;

use std::collections::HashMap;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Axis;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::source::Span;
use foehn_middle::stencil::Context;
use index_vec::IndexVec;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::items::Items;
use super::report::{Checked, Refused, Report};
use super::tree::{Expr, ExprKind, Functions, ItemId, Kind, Role, Variable, VariableId};
use super::types::{Class, Ty, Types};

/// Elements in one array.
const ARRAY_LENGTH: usize = 1024;

pub(super) fn check(items: &Items, report: &mut Report) -> Checked<Functions> {
    let mut block = Block::default();
    for item in &items.constants {
        let binding = Checker::new(&block, report).constant(item).unwrap_or(Binding::Faulty);
        block.constants.insert(item.ident.unraw().to_string(), binding);
    }
    for item in &items.functions {
        let function = Checker::new(&block, report).function(item);
        let id = function.map(|function| block.functions.push(function));
        block.callees.insert(item.syntax.sig.ident.unraw().to_string(), id);
    }
    Ok(block.functions)
}

/// The items that have been checked.
#[derive(Default)]
struct Block {
    constants: HashMap<String, Binding>,
    callees: HashMap<String, Checked<ItemId>>,
    functions: Functions,
}

#[derive(Clone)]
enum Binding {
    Variable(VariableId),
    Array(Vec<VariableId>),
    Constant(Constant),
    Table(Vec<Constant>),
    Position(Axis),
    Edge(Context),
    /// Its declaration was refused, so its uses say nothing more.
    Faulty,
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
    /// The name of the float parameter.
    generic: Option<String>,
    types: Types,
    variables: IndexVec<VariableId, Variable>,
    /// Innermost last.
    scopes: Vec<HashMap<String, Binding>>,
    place: Place,
    /// Each variable that was read, in order. `None` stands for anything else that varies by point.
    reads: Vec<Option<VariableId>>,
}

impl<'a, 'r> Checker<'a, 'r> {
    fn new(block: &'a Block, report: &'a mut Report<'r>) -> Self {
        Checker {
            block,
            report,
            role: Role::Stencil,
            generic: None,
            types: Types::default(),
            variables: IndexVec::new(),
            scopes: vec![HashMap::new()],
            place: Place::default(),
            reads: Vec::new(),
        }
    }

    fn constant(mut self, item: &syn::ItemConst) -> Checked<Binding> {
        self.free_name(&item.ident)?;
        if let Some(attribute) = item.attrs.iter().find(|a| !a.path().is_ident("doc")) {
            return self.report.refuse(Code::Unsupported, attribute, "a constant takes only docs");
        }
        if !matches!(item.vis, syn::Visibility::Inherited) {
            return self.report.refuse(
                Code::Unsupported,
                &item.vis,
                "a constant is private to its block",
            );
        }
        if let syn::Type::Array(_) = &*item.ty {
            let elements = self.array(&item.expr, Some(&item.ty))?;
            let values = elements.iter().map(|element| self.evaluate(element));
            return values.collect::<Checked<_>>().map(Binding::Table);
        }
        let ty = self.scalar_type(&item.ty)?;
        let value = self.expect(&item.expr, ty)?;
        self.evaluate(&value).map(Binding::Constant)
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
        let (is_mutable, is_shifted, is_static) = Default::default();
        self.variables.push(Variable { name, kind, ty, is_mutable, is_shifted, is_static, span })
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
        // Only a uniform `let` is computed again where statements can write fields.
        let writes = !matches!(self.role, Role::Value(_)) && self.place.in_expression.is_none();
        match self.variables[id].kind {
            Kind::Uniform => true,
            Kind::Scalar => self.role == Role::Stencil,
            Kind::Computed(_) => writes && !self.variables[id].is_mutable,
            _ => false,
        }
    }

    /// Notes that other points read a variable, and so whatever it is computed from.
    fn mark_shifted(&mut self, id: VariableId, at: Span) -> Checked {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let variable = &mut self.variables[id];
            let was_shifted = std::mem::replace(&mut variable.is_shifted, true);
            let Kind::Computed(inputs) = &variable.kind else { continue };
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

    /// Requires a value that is known while compiling. A loop whose counter it uses is unrolled.
    fn require_static(&mut self, expr: &Expr, what: &str, help: &str) -> Checked {
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Constant(_) | ExprKind::Float(..) => Ok(()),
            ExprKind::Read(id, _) if self.variables[*id].kind == Kind::Counter => {
                self.variables[*id].is_static = true;
                Ok(())
            }
            ExprKind::Prim(_, operands) => {
                operands.iter().try_for_each(|operand| self.require_static(operand, what, help))
            }
            ExprKind::Element { elements, index } => (elements.iter().chain([&**index]))
                .try_for_each(|part| self.require_static(part, what, help)),
            _ => {
                let mut message = format!("{what} must be known while compiling");
                if let ExprKind::Read(id, _) = expr.kind
                    && let Variable { name, kind: Kind::Field(_), .. } = &self.variables[id]
                {
                    message += &format!(", but `{name}` is a field");
                }
                self.report.add(Diagnostic::error(Code::NotConstant, expr.span, message).help(help))
            }
        }
    }

    fn describe(&self, ty: Ty) -> String {
        self.types.describe(ty, self.generic.as_deref().unwrap_or("T"))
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
