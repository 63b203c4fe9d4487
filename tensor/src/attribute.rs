//! Functions marked `#[tensor]`, whose statements are tensor index notation.

use foehn_frontend::rust::report::{Checked, Locate, Refused, Report};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;

use crate::check::compound_assignment;
use crate::{Assignment, Expr, Function, Name, Passing, Program, Reference, Role, TensorId};

/// Plans the functions that the front end of `stencil!` has set aside.
pub fn functions(
    items: &[syn::ItemFn],
    locate: &mut dyn Locate,
) -> Result<Vec<Function>, Vec<Diagnostic>> {
    let mut report = Report::new(locate);
    let functions = items.iter().flat_map(|item| translate(item, &mut report)).collect();
    let errors = report.finish();
    if errors.is_empty() { Ok(functions) } else { Err(errors) }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar,
    Field,
    Array,
    Sparse,
}

struct Parameter {
    name: Name,
    kind: Kind,
    element: Scalar,
    is_written: bool,
}

fn translate(item: &syn::ItemFn, report: &mut Report) -> Checked<Function> {
    let (mut reader, signature) = (Reader { report, temporaries: Vec::new() }, &item.sig);
    let (name, inputs) = (&signature.ident, &signature.inputs);
    if signature.to_token_stream().to_string() != quote::quote!(fn #name(#inputs)).to_string() {
        let message = "a tensor function has parameters, and no result, generics or qualifiers";
        return reader.report.refuse(Code::Unsupported, signature, message);
    }
    let parameters = inputs.iter().map(|it| reader.parameter(it)).collect::<Checked<Vec<_>>>()?;
    let statements = item.block.stmts.iter().map(|it| reader.statement(it));
    let assignments = statements.collect::<Checked<Vec<_>>>()?;
    let Some(result) = parameters.iter().find(|it| it.is_written) else {
        return reader.report.refuse(
            Code::UnusedValue,
            name,
            "this function has no `&mut` parameter",
        );
    };
    let mut program = crate::check(&name.unraw().to_string(), result.element, &assignments)
        .or_else(|errors| reader.refuse_all(errors))?;
    let parameters = reader.bind(&mut program, &parameters)?;
    let docs = reader.attributes(&mut program, &item.attrs)?;
    let plan = crate::plan(&program).or_else(|errors| reader.refuse_all(errors))?;
    let visibility = item.vis.to_token_stream().to_string().replace(" (", "(");
    Ok(Function { plan, parameters, docs, visibility })
}

fn is_compound(operator: &syn::BinOp) -> bool {
    use syn::BinOp::{AddAssign, DivAssign, MulAssign, SubAssign};
    matches!(operator, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_))
}

struct Reader<'a, 'b> {
    report: &'a mut Report<'b>,
    /// The names that a `let` declares.
    temporaries: Vec<String>,
}

impl Reader<'_, '_> {
    fn refuse_all<T>(&mut self, errors: Vec<Diagnostic>) -> Checked<T> {
        errors.into_iter().for_each(|error| _ = self.report.add::<()>(error));
        Err(Refused)
    }

    fn refuse<T>(&mut self, code: Code, span: Span, message: String) -> Checked<T> {
        self.report.add(Diagnostic::error(code, span, message))
    }

    /// Any node that is a single identifier.
    fn name(&mut self, node: &dyn ToTokens) -> Checked<Name> {
        match syn::parse2::<syn::Ident>(node.to_token_stream()) {
            Ok(word) => Ok(Name { text: word.unraw().to_string(), span: self.report.span(node) }),
            Err(_) => self.report.refuse(Code::Unsupported, node, "expected a name"),
        }
    }

    fn parameter(&mut self, argument: &syn::FnArg) -> Checked<Parameter> {
        let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = argument else {
            return self.report.refuse(Code::Unsupported, argument, "expected a name and a type");
        };
        let name = self.name(pat)?;
        let (is_reference, is_written, inner) = match &**ty {
            syn::Type::Reference(it) => (true, it.mutability.is_some(), &it.elem),
            _ => (false, false, ty),
        };
        let spelled = inner.to_token_stream().to_string();
        let (kind, element) = match spelled
            .split([' ', '<', '>', ','])
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()[..]
        {
            [element] if is_reference == is_written => (Kind::Scalar, element),
            ["Field", element] | ["Field", element, _] if is_reference => (Kind::Field, element),
            ["Array", element] if is_reference => (Kind::Array, element),
            ["Sparse", element] if is_reference => (Kind::Sparse, element),
            _ => (Kind::Scalar, ""),
        };
        let Some(element @ (Scalar::F32 | Scalar::F64)) = Scalar::from_name(element) else {
            let help = "use `T`, `&mut T`, or a reference to `Sparse<T>`, `Array<T>` or `Field<T>`, \
                        where `T` is `f32` or `f64`";
            return self.report.refuse_with_help(
                Code::UnknownType,
                ty,
                "this is no tensor type",
                help,
            );
        };
        Ok(Parameter { name, kind, element, is_written })
    }

    fn statement(&mut self, statement: &syn::Stmt) -> Checked<Assignment> {
        let (target, value) = match statement {
            syn::Stmt::Expr(syn::Expr::Assign(it), _) => (self.reference(&it.left)?, &it.right),
            syn::Stmt::Expr(syn::Expr::Binary(it), _) if is_compound(&it.op) => {
                let (target, span) = (self.reference(&it.left)?, self.report.span(&it.op));
                let operator = it.op.to_token_stream().to_string();
                return self.report.add(compound_assignment(&target, &operator, span));
            }
            syn::Stmt::Local(syn::Local { pat, init: Some(init), .. })
                if init.diverge.is_none() =>
            {
                let target = self.reference(pat)?;
                self.temporaries.push(target.tensor.text.clone());
                (target, &init.expr)
            }
            _ => {
                let message = "expected `y(i) = ...;`, or `let t(i) = ...;` for a temporary";
                return self.report.refuse(Code::Unsupported, statement, message);
            }
        };
        Ok(Assignment { target, value: self.expr(value)?, span: self.report.span(statement) })
    }

    /// An expression or a pattern.
    fn reference(&mut self, node: &dyn ToTokens) -> Checked<Reference> {
        let (tensor, indices) = match syn::parse2(node.to_token_stream()) {
            Ok(syn::ExprCall { func, args, .. }) => {
                (self.name(&func)?, args.iter().map(|it| self.name(it)).collect::<Checked<_>>()?)
            }
            Err(_) => (self.name(node)?, Vec::new()),
        };
        Ok(Reference { tensor, indices, span: self.report.span(node) })
    }

    fn expr(&mut self, expr: &syn::Expr) -> Checked<Expr<Reference>> {
        use syn::{BinOp, Lit};
        let number = |digits: &str| digits.parse().ok().map(Expr::Number);
        let found = match expr {
            syn::Expr::Paren(syn::ExprParen { expr, .. })
            | syn::Expr::Group(syn::ExprGroup { expr, .. }) => Some(self.expr(expr)?),
            syn::Expr::Call(_) | syn::Expr::Path(_) => Some(Expr::Read(self.reference(expr)?)),
            syn::Expr::Lit(syn::ExprLit { lit: Lit::Int(it), .. }) => number(it.base10_digits()),
            syn::Expr::Lit(syn::ExprLit { lit: Lit::Float(it), .. }) => number(it.base10_digits()),
            syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
                Some(self.expr(expr)?.negated())
            }
            syn::Expr::Binary(it) => {
                let (x, y) = (self.expr(&it.left)?, self.expr(&it.right)?);
                let plus =
                    |x: Expr<_>, y| Expr::Sum(x.into_terms().into_iter().chain([y]).collect());
                match it.op {
                    BinOp::Add(_) => Some(plus(x, y)),
                    BinOp::Sub(_) => Some(plus(x, y.negated())),
                    BinOp::Mul(_) => Some(Expr::product([x, y])),
                    BinOp::Div(_) => Some(Expr::product([x, Expr::Divisor(Box::new(y))])),
                    _ => None,
                }
            }
            _ => None,
        };
        let message = "a tensor expression has tensors, numbers, `+`, `-`, `*` and `/`";
        found.map_or_else(|| self.report.refuse(Code::Unsupported, expr, message), Ok)
    }

    /// Matches the tensors of the statements with the parameters and the `let`s.
    fn bind(
        &mut self,
        program: &mut Program,
        parameters: &[Parameter],
    ) -> Checked<Vec<(TensorId, Passing)>> {
        for tensor in &program.tensors {
            let declarations = parameters.iter().map(|it| &it.name.text).chain(&self.temporaries);
            let (code, fault) = match declarations.filter(|it| **it == tensor.name).count() {
                0 => (Code::UnknownName, "is neither a parameter nor declared with `let`"),
                1 => continue,
                _ => (Code::DuplicateName, "is declared twice"),
            };
            return self.refuse(code, tensor.span, format!("`{}` {fault}", tensor.name));
        }
        let results = program.tensors.iter_mut().filter(|it| it.role == Role::Output);
        results.for_each(|tensor| tensor.role = Role::Temporary);
        parameters.iter().map(|it| self.bind_one(program, it)).collect()
    }

    fn bind_one(
        &mut self,
        program: &mut Program,
        parameter: &Parameter,
    ) -> Checked<(TensorId, Passing)> {
        let &Parameter { name: Name { ref text, span }, kind, element, is_written } = parameter;
        let Some(id) = program.find(text) else {
            return self.refuse(Code::UnusedValue, span, format!("no statement uses `{text}`"));
        };
        let (result_element, tensor) = (program.element, &mut program[id]);
        let rank = tensor.shape.len();
        let fault = match tensor.role {
            Role::Input if is_written => {
                Some((Code::UnusedValue, "is `&mut`, but is never assigned"))
            }
            Role::Temporary if !is_written => {
                Some((Code::ReadOnly, "is assigned, but is not `&mut`"))
            }
            _ if element != result_element => {
                Some((Code::UnknownType, "differs in type from the result"))
            }
            _ if (kind == Kind::Scalar) != (rank == 0) || kind == Kind::Field && rank > 3 => {
                Some((Code::BadIndex, "has a number of indices that its type does not allow"))
            }
            _ => None,
        };
        if let Some((code, fault)) = fault {
            return self.refuse(code, span, format!("`{text}` {fault}"));
        }
        tensor.role = if is_written { Role::Output } else { Role::Input };
        let (passing, other_use) = match kind {
            Kind::Scalar => return Ok((id, Passing::Scalar)),
            Kind::Sparse if tensor.dense_use.is_some() => return Ok((id, Passing::Sparse)),
            Kind::Sparse => {
                tensor.format = crate::Format::usual_sparse(rank);
                return Ok((id, Passing::Sparse));
            }
            Kind::Array => (Passing::Array, "an array, which the caller uses in place"),
            Kind::Field => {
                tensor.format.levels.reverse();
                (Passing::Array, "a field, which stencils use in place")
            }
        };
        tensor.dense_use = Some((span, format!("it is also {other_use}; only a `Sparse` is free")));
        Ok((id, passing))
    }

    /// Applies the formats, and gives the docs.
    fn attributes(
        &mut self,
        program: &mut Program,
        attributes: &[syn::Attribute],
    ) -> Checked<Vec<String>> {
        let text = |value: &syn::Expr| match value {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(it), .. }) => Some(it.value()),
            _ => None,
        };
        let (mut docs, usage) =
            (Vec::new(), "expected docs, or formats as in `#[tensor(a = \"csr\")]`");
        for attribute in attributes {
            let parser = Punctuated::<syn::MetaNameValue, syn::Token![,]>::parse_terminated;
            let formats = match (&attribute.meta, attribute.path().is_ident("tensor")) {
                (syn::Meta::NameValue(it), _) if it.path.is_ident("doc") => {
                    docs.extend(text(&it.value));
                    continue;
                }
                (syn::Meta::Path(_), true) => continue,
                (_, true) => attribute.parse_args_with(parser).ok(),
                _ => None,
            };
            for pair in formats
                .map_or_else(|| self.report.refuse(Code::Unsupported, attribute, usage), Ok)?
            {
                let Name { text: name, span } = self.name(&pair.path)?;
                match (program.find(&name), text(&pair.value)) {
                    (None, _) => self.refuse(
                        Code::UnknownName,
                        span,
                        format!("there is no tensor `{name}`"),
                    )?,
                    (_, None) => self.report.refuse(Code::Unsupported, &pair.value, usage)?,
                    (Some(id), Some(format)) => {
                        program.set_format(id, &format).or_else(|mut error| {
                            error.primary.span = self.report.span(&pair);
                            self.report.add(*error)
                        })?
                    }
                }
            }
        }
        Ok(docs)
    }
}
