//! Reads the statements and expressions of SIR.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Bound};
use foehn_middle::scalar::Prim;
use foehn_middle::source::Span;

use super::{path, unstructured};
use crate::gtclang::json::Json;
use crate::gtclang::syntax::*;
use crate::gtclang::{limits, literal};
use crate::sir::message::{Read, identifier, invalid};

#[derive(Default)]
pub struct Reader {
    /// Of the function being read. SIR refers to them by position.
    pub parameters: Vec<String>,
    pub callees: Vec<String>,
    depth: usize,
}

const STATEMENTS: [&str; 9] = [
    "block_stmt",
    "expr_stmt",
    "return_stmt",
    "var_decl_stmt",
    "if_stmt",
    "vertical_region_decl_stmt",
    "stencil_call_decl_stmt",
    "boundary_condition_decl_stmt",
    "loop_stmt",
];

const EXPRESSIONS: [&str; 11] = [
    "unary_operator",
    "binary_operator",
    "assignment_expr",
    "ternary_operator",
    "fun_call_expr",
    "stencil_fun_call_expr",
    "stencil_fun_arg_expr",
    "var_access_expr",
    "field_access_expr",
    "literal_access_expr",
    "reduction_over_neighbor_expr",
];

impl Reader {
    pub fn body(&mut self, ast: Json, interval: Option<Json>) -> Read<Body> {
        let levels = interval.map(|interval| bounds(interval, Axis::K)).transpose()?;
        let statements = self.block(ast.required("root")?)?;
        Ok(Body { span: ast.span(), is_void: false, levels, statements })
    }

    fn nested<T>(&mut self, json: Json, read: fn(&mut Self, Json) -> Read<T>) -> Read<T> {
        if self.depth >= limits::NESTING {
            let message = format!("this is nested more than {} deep", limits::NESTING);
            return Err(Box::new(Diagnostic::error(Code::Limit, json.span(), message)));
        }
        self.depth += 1;
        let result = read(self, json);
        self.depth -= 1;
        result
    }

    /// The statements of a block, or a single one.
    fn block(&mut self, json: Json) -> Read<Vec<Statement>> {
        let statements = match json.optional("block_stmt")? {
            Some(block) => block.list("statements")?,
            None => vec![json],
        };
        statements.into_iter().map(|one| self.nested(one, Self::statement)).collect()
    }

    fn statement(&mut self, json: Json) -> Read<Statement> {
        let (key, node) = json.one_of(&STATEMENTS, "a statement")?;
        let span = node.span();
        let kind = match key {
            "block_stmt" => StatementKind::Block(self.block(json)?),
            "expr_stmt" => StatementKind::Expr(self.child(node, "expr")?),
            "return_stmt" => StatementKind::Return(Some(self.child(node, "expr")?)),
            "var_decl_stmt" => self.declaration(node)?,
            "if_stmt" => StatementKind::If {
                condition: self
                    .child(node.required("cond_part")?.required("expr_stmt")?, "expr")?,
                then: self.block(node.required("then_part")?)?,
                otherwise: node
                    .optional("else_part")?
                    .map_or(Ok(Vec::new()), |part| self.block(part))?,
            },
            "vertical_region_decl_stmt" => self.region(node.required("vertical_region")?)?,
            "stencil_call_decl_stmt" => {
                let call = node.required("stencil_call")?;
                let callee = self.callee(call.required("callee")?)?;
                StatementKind::Expr(apply(callee, names(call.list("arguments")?)?, span))
            }
            "boundary_condition_decl_stmt" => {
                let mut arguments =
                    vec![apply(self.callee(node.required("functor")?)?, Vec::new(), span)];
                arguments.extend(names(node.list("fields")?)?);
                StatementKind::Expr(apply(path(&["boundary_condition"], span), arguments, span))
            }
            _ => return unstructured(span),
        };
        Ok(Statement { kind, span })
    }

    fn declaration(&mut self, node: Json) -> Read<StatementKind> {
        let (ty, name) = (node.required("type")?, node.required("name")?.name()?);
        let base = match ty.one_of(&["builtin_type", "name"], "a type")? {
            ("name", name) => named_type(name.string()?)
                .map_or_else(|| invalid(name.span(), "unknown type"), Ok)?,
            (_, builtin) => builtin_type(builtin)?,
        };
        if let Some(op) = node.optional("op")?.filter(|op| !matches!(op.as_str(), Some("=" | ""))) {
            return invalid(op.span(), "a declaration takes its value with `=`");
        }
        let values = self.children(node, "init_list")?;
        let shape = match node.int("dimension")? {
            0 => Shape::Plain,
            length => Shape::Array(Some(integer(length, name.span))),
        };
        let ty = Type { base, is_const: ty.flag("is_const")?, is_static: false, span: ty.span() };
        let initialiser = (!values.is_empty()).then_some(Initialiser::List(values));
        Ok(StatementKind::Declaration(ty, vec![Declarator { name, shape, initialiser }]))
    }

    fn region(&mut self, region: Json) -> Read<StatementKind> {
        let mut all = Vec::new();
        for (key, axis) in [("i_range", Axis::I), ("j_range", Axis::J)] {
            if let Some(range) = region.optional(key)? {
                all.extend(bounds(range, axis)?);
            }
        }
        let interval = region.required("interval")?;
        if level(interval, "lower", Axis::K)?.bound > level(interval, "upper", Axis::K)?.bound {
            return invalid(interval.span(), "the lower end of an interval comes first");
        }
        let mut levels = bounds(interval, Axis::K)?;
        if region.variant("loop_order", &["Forward", "Backward"])? == "Backward" {
            levels.reverse();
        }
        all.extend(levels);
        let body = self.block(region.required("ast")?.required("root")?)?;
        Ok(StatementKind::Region { is_iteration_space: true, bounds: all, body })
    }

    fn callee(&mut self, json: Json) -> Read<Path> {
        let name = json.name()?;
        self.callees.push(name.text.clone());
        Ok(path(&[&name.text], name.span))
    }

    fn child(&mut self, node: Json, key: &str) -> Read<Expr> {
        self.nested(node.required(key)?, Self::expr)
    }

    fn children(&mut self, node: Json, key: &str) -> Read<Vec<Expr>> {
        node.list(key)?.into_iter().map(|child| self.nested(child, Self::expr)).collect()
    }

    fn expr(&mut self, json: Json) -> Read<Expr> {
        let (key, node) = json.one_of(&EXPRESSIONS, "an expression")?;
        let span = node.span();
        let kind = match key {
            "unary_operator" => {
                let operand = Box::new(self.child(node, "operand")?);
                match node.required("op")?.string()? {
                    "++" => {
                        ExprKind::Step { operator: Prim::Add, is_postfix: false, target: operand }
                    }
                    "--" => {
                        ExprKind::Step { operator: Prim::Sub, is_postfix: false, target: operand }
                    }
                    _ => ExprKind::Unary(operator(node, Unary::from_symbol)?, operand),
                }
            }
            "binary_operator" => self.chain(json)?,
            "assignment_expr" => ExprKind::Assign {
                operator: operator(node, assignment_operator)?,
                target: Box::new(self.child(node, "left")?),
                value: Box::new(self.child(node, "right")?),
            },
            "ternary_operator" => ExprKind::Conditional(Box::new([
                self.child(node, "cond")?,
                self.child(node, "left")?,
                self.child(node, "right")?,
            ])),
            "fun_call_expr" => self.library_call(node)?,
            "stencil_fun_call_expr" => {
                apply(
                    self.callee(node.required("callee")?)?,
                    self.children(node, "arguments")?,
                    span,
                )
                .kind
            }
            "stencil_fun_arg_expr" => self.offset_argument(node)?.kind,
            "var_access_expr" => self.variable(node)?,
            "field_access_expr" => self.field(node)?,
            "literal_access_expr" => literal(node)?,
            _ => return unstructured(span),
        };
        Ok(Expr { kind, span })
    }

    fn chain(&mut self, mut json: Json) -> Read<ExprKind> {
        let mut steps = Vec::new();
        while let Some(node) = json.optional("binary_operator")? {
            steps.push((operator(node, Binary::from_symbol)?, self.child(node, "right")?));
            json = node.required("left")?;
        }
        steps.reverse();
        Ok(ExprKind::Chain(Box::new(self.nested(json, Self::expr)?), steps))
    }

    fn library_call(&mut self, node: Json) -> Read<ExprKind> {
        let (callee, mut arguments) = (node.required("callee")?, self.children(node, "arguments")?);
        let (text, span) = (callee.string()?, callee.span());
        if let Some(base) = named_type(text)
            && arguments.len() == 1
        {
            let ty = Type { base, is_const: false, is_static: false, span };
            return Ok(ExprKind::Cast(ty, Box::new(arguments.remove(0))));
        }
        let parts =
            text.trim_start_matches("::").split("::").map(|part| Ok(identifier(part, span)?.text));
        let callee = Path { is_absolute: true, parts: parts.collect::<Read<_>>()?, span };
        Ok(apply(callee, arguments, span).kind)
    }

    fn parameter(&self, position: i32, span: Span) -> Read<Expr> {
        match usize::try_from(position).ok().and_then(|position| self.parameters.get(position)) {
            Some(name) => Ok(Expr { kind: ExprKind::Name(path(&[name], span)), span }),
            None => invalid(span, format!("there is no parameter at position {position}")),
        }
    }

    /// An `argument_index` of 0 may be a key that was left out, so a valid axis overrides it.
    fn offset_argument(&self, node: Json) -> Read<Expr> {
        let (span, position) = (node.span(), node.int("argument_index")?);
        let direction = match node.optional("dimension")? {
            Some(dimension) => dimension.variant("direction", &["I", "J", "K", "Invalid"])?,
            None => "Invalid",
        };
        let base = match Axis::from_name(&direction.to_lowercase()) {
            Some(axis) if position <= 0 => Expr { kind: ExprKind::Axis(axis), span },
            _ => self.parameter(position, span)?,
        };
        Ok(plus(base, node.int("offset")?))
    }

    fn variable(&mut self, node: Json) -> Read<ExprKind> {
        let name = node.required("name")?.name()?;
        let parts = ["globals", &name.text];
        let callee = path(&parts[usize::from(!node.flag("is_external")?)..], name.span);
        Ok(match node.optional("index")? {
            Some(_) => ExprKind::Apply {
                callee,
                is_subscript: true,
                arguments: vec![self.child(node, "index")?],
            },
            None => ExprKind::Name(callee),
        })
    }

    fn field(&self, node: Json) -> Read<ExprKind> {
        let (name, span) = (node.required("name")?.name()?, node.span());
        if let Some(offset) = node.optional("unstructured_offset")? {
            return unstructured(offset.span());
        }
        if let Some(field) =
            node.optional("vertical_indirection")?.filter(|field| field.as_str() != Some(""))
        {
            return invalid(
                field.span(),
                "`vertical_indirection` is not part of the stencil language",
            );
        }
        let plane = node.optional("cartesian_offset")?;
        let horizontal = |key| plane.map_or(Ok(0), |plane| plane.int(key));
        let vertical = node.optional("vertical_shift")?.or(node.optional("vertical_offset")?);
        let distances = [
            horizontal("i_offset")?,
            horizontal("j_offset")?,
            vertical.map_or(Ok(0), Json::number)?,
        ];
        let axes = Axis::ALL.into_iter().filter(|&axis| distances[axis] != 0);
        let mut arguments: Vec<_> = axes
            .map(|axis| plus(Expr { kind: ExprKind::Axis(axis), span }, distances[axis]))
            .collect();
        let added = node.list("argument_offset")?;
        for (at, position) in node.list("argument_map")?.into_iter().enumerate() {
            if position.number::<i32>()? == -1 {
                continue;
            }
            let distance = added.get(at).map_or(Ok(0), |distance| distance.number())?;
            let index = plus(self.parameter(position.number()?, position.span())?, distance);
            let sign = if node.flag("negate_offset")? { Unary::Minus } else { Unary::Plus };
            arguments.push(Expr { kind: ExprKind::Unary(sign, Box::new(index)), span });
        }
        let callee = path(&[&name.text], name.span);
        Ok(if arguments.is_empty() {
            ExprKind::Name(callee)
        } else {
            ExprKind::Apply { callee, is_subscript: true, arguments }
        })
    }
}

fn operator<T>(node: Json, read: fn(&str) -> Option<T>) -> Read<T> {
    let symbol = node.required("op")?;
    read(symbol.string()?).map_or_else(|| invalid(symbol.span(), "unknown operator"), Ok)
}

fn apply(callee: Path, arguments: Vec<Expr>, span: Span) -> Expr {
    Expr { kind: ExprKind::Apply { callee, is_subscript: false, arguments }, span }
}

fn names(list: Vec<Json>) -> Read<Vec<Expr>> {
    let name = |json: Json| Ok(ExprKind::Name(path(&[&json.name()?.text], json.span())));
    list.into_iter().map(|json| name(json).map(|kind| Expr { kind, span: json.span() })).collect()
}

fn integer(value: i32, span: Span) -> Expr {
    Expr { kind: ExprKind::Literal(Literal::Int(value)), span }
}

fn plus(base: Expr, distance: i32) -> Expr {
    let span = base.span;
    Expr {
        kind: ExprKind::Chain(
            Box::new(base),
            vec![(Binary::Prim(Prim::Add), integer(distance, span))],
        ),
        span,
    }
}

fn named_type(name: &str) -> Option<BaseType> {
    match name {
        "bool" => Some(BaseType::Bool),
        "int" => Some(BaseType::Int),
        "float" | "double" => Some(BaseType::Real),
        _ => None,
    }
}

fn builtin_type(ty: Json) -> Read<BaseType> {
    match ty.variant("type_id", &["Invalid", "Auto", "Boolean", "Integer", "Float", "Double"])? {
        // Some of dawn's front ends leave the type out.
        "Invalid" | "Auto" => Ok(BaseType::Auto),
        "Boolean" => Ok(BaseType::Bool),
        "Integer" => Ok(BaseType::Int),
        _ => Ok(BaseType::Real),
    }
}

/// dawn prints a literal as a cast of its text to its type, and so does this read it.
fn literal(node: Json) -> Read<ExprKind> {
    let (value, span) = (node.required("value")?, node.span());
    let text = value.string()?.trim();
    let base = node.optional("type")?.map_or(Ok(BaseType::Auto), builtin_type)?;
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let reals =
        digits.parse().ok().zip(digits.parse().ok()).filter(|_| matches!(base, BaseType::Real));
    let literal = match (digits, reals) {
        ("true" | "True", _) => Literal::Bool(true),
        ("false" | "False", _) => Literal::Bool(false),
        (_, Some((double, single))) => Literal::Real { double, single },
        _ => literal::number(digits)
            .or_else(|why| invalid(value.span(), format!("{text:?} {why}")))?,
    };
    let fits = matches!(
        (&literal, &base),
        (Literal::Int(_), BaseType::Int)
            | (Literal::Real { .. }, BaseType::Real)
            | (_, BaseType::Auto)
    );
    let mut kind = ExprKind::Literal(literal);
    if text.starts_with('-') {
        kind = ExprKind::Unary(Unary::Minus, Box::new(Expr { kind, span }));
    }
    let ty = Type { base, is_const: false, is_static: false, span };
    Ok(if fits { kind } else { ExprKind::Cast(ty, Box::new(Expr { kind, span })) })
}

fn bounds(interval: Json, axis: Axis) -> Read<[Expr; 2]> {
    let bound = |end| {
        level(interval, end, axis)
            .map(|level| Expr { kind: ExprKind::Level(level), span: interval.span() })
    };
    Ok([bound("lower")?, bound("upper")?])
}

/// `end` is "lower" or "upper".
fn level(interval: Json, end: &str, axis: Axis) -> Read<Level> {
    /// dawn's number for `End`.
    const END: i32 = 1 << 20;
    let is_special_end =
        interval.variant(&format!("special_{end}_level"), &["Start", "End"])? == "End";
    let number = interval.int(&format!("{end}_level"))?;
    let top = Bound::END + i32::from(axis != Axis::K);
    let base = match number {
        _ if is_special_end => top,
        // gtclang saves `interval l = k_end - 3` as a number just short of `END`.
        number if number > END / 2 => top + (number - END),
        number => Bound::START + number,
    };
    Ok(Level { axis, bound: base + interval.int(&format!("{end}_offset"))? })
}
