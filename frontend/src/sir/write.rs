//! Writes a checked program as SIR, with the keys as dawn's schema spells them.
//!
//! SIR has no cast and no postfix operator. A cast is written as a call of `int`, `bool` or
//! `double`, which is valid in the C++ that dawn prints, and `n++` as `(n += 1) - 1`.

use foehn_middle::geometry::{Anchor, Axis, Bound, Direction, Interval};
use foehn_middle::scalar::{Constant, Prim, Scalar};
use foehn_middle::source::{Sources, Span};
use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use crate::gtclang::syntax::Binary;
use crate::gtclang::tree::*;

pub fn document(program: &Program, filename: &str, sources: &Sources) -> String {
    let bare =
        program.routines.iter().map(|routine| routine.name.rsplit("::").next().unwrap_or(""));
    let routines = IndexVec::from_vec(distinct(bare));
    let (mut stencils, mut functions) = (Vec::new(), Vec::new());
    for (routine, name) in program.routines.iter().zip(&routines) {
        let variables = distinct(routine.variables.iter().map(|variable| variable.name.as_str()));
        let writer =
            Writer { program, sources, routine, routines: &routines, variables: variables.into() };
        if routine.is_stencil() {
            stencils.push(writer.stencil(name));
        } else {
            functions.push(writer.function(name));
        }
    }
    let globals = program.globals.iter().map(|global| (global.name.as_str(), global_value(global)));
    indent(&object([
        ("gridType", string("Cartesian")),
        ("filename", string(filename)),
        ("stencils", array(stencils)),
        ("stencil_functions", array(functions)),
        ("global_variables", object([("map", object(globals))])),
    ]))
}

/// SIR has no namespaces, and dawn binds all locals of one name to the first.
fn distinct<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let mut taken: FxHashSet<_> = names.clone().map(str::to_owned).collect();
    let mut seen = FxHashSet::default();
    let rename = |(index, name): (usize, &'a str)| {
        let mut unique = name.to_owned();
        if !seen.insert(name) {
            while !taken.insert(unique.clone()) {
                unique = format!("{unique}_{index}");
            }
        }
        unique
    };
    names.enumerate().map(rename).collect()
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}

fn object<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entries = entries.into_iter().map(|(key, value)| format!("{}:{value}", string(key)));
    format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
}

/// A statement or an expression: an object with one key that names its kind.
fn node<'a>(kind: &str, entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    object([(kind, object(entries))])
}

/// Lays out compact JSON, except where it is too deep to be read by people anyway.
fn indent(compact: &str) -> String {
    const DEEPEST: usize = 24;
    let (mut text, mut depth, mut in_string, mut is_escaped) = (String::new(), 0, false, false);
    let mut previous = ' ';
    for next in compact.chars() {
        let (opened, closes) = (matches!(previous, '{' | '['), matches!(next, '}' | ']'));
        if !in_string {
            depth += usize::from(opened);
            let breaks = depth <= DEEPEST && (opened != closes || previous == ',');
            depth -= usize::from(closes);
            if breaks {
                text.extend(["\n", &" ".repeat(depth)]);
            } else if previous == ':' {
                text.push(' ');
            }
        }
        in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        text.push(next);
        previous = next;
    }
    text + "\n"
}

fn global_value(global: &Global) -> String {
    let value = match global.value {
        GlobalValue::String(ref text) => ("string_value", string(text)),
        GlobalValue::Scalar(value) => match (value.ty(), value.as_f64()) {
            (Scalar::I1, _) => ("boolean_value", value.to_string()),
            (Scalar::I32, _) => ("integer_value", value.to_string()),
            (_, real) if real.is_finite() => ("double_value", value.to_string()),
            _ => ("double_value", string(&value.to_string().replace("inf", "Infinity"))),
        },
    };
    object([value, ("is_constexpr", global.is_fixed.to_string())])
}

fn builtin_type(ty: Scalar) -> String {
    let name = match ty {
        Scalar::I1 => "Boolean",
        Scalar::I32 => "Integer",
        _ => "Float",
    };
    object([("type_id", string(name))])
}

fn literal(value: Constant) -> String {
    node(
        "literal_access_expr",
        [("value", string(&value.to_string())), ("type", builtin_type(value.ty()))],
    )
}

fn binary(kind: &str, left: String, operator: &str, right: String) -> String {
    node(kind, [("left", left), ("op", string(operator)), ("right", right)])
}

fn call(kind: &str, callee: &str, arguments: impl IntoIterator<Item = String>) -> String {
    node(kind, [("callee", string(callee)), ("arguments", array(arguments))])
}

/// Along i and j, the upper end is left out and `End` lies one past the last index.
fn interval(Interval { first, last }: Interval, axis: Axis) -> String {
    let past = i32::from(axis != Axis::K);
    let [(lower, lower_offset), (upper, upper_offset)] =
        [first, last + past].map(|Bound { anchor, offset }| {
            let (level, offset) =
                if anchor == Anchor::End { ("End", offset - past) } else { ("Start", offset) };
            (string(level), offset.to_string())
        });
    object([
        ("special_lower_level", lower),
        ("lower_offset", lower_offset),
        ("special_upper_level", upper),
        ("upper_offset", upper_offset),
    ])
}

struct Writer<'a> {
    program: &'a Program,
    sources: &'a Sources,
    routine: &'a Routine,
    routines: &'a IndexVec<RoutineId, String>,
    variables: IndexVec<VariableId, String>,
}

impl Writer<'_> {
    fn location(&self, span: Span) -> (&'static str, String) {
        let place = self.sources.locate(span).map(|at| [at.line, at.column].map(|n| n.to_string()));
        let [line, column] = place.unwrap_or(["-1".into(), "-1".into()]);
        ("loc", object([("Line", line), ("Column", column)]))
    }

    fn name(&self, id: VariableId) -> String {
        string(&self.variables[id])
    }

    /// With the key that it has as a parameter, unless it is a local.
    fn member(&self, id: VariableId) -> Option<(&'static str, String)> {
        let variable = self.routine.variable(id);
        let mut entries = vec![("name", self.name(id)), self.location(variable.span)];
        let key = match variable.kind {
            VariableKind::Local(_) => return None,
            VariableKind::Offset => "offset_value",
            VariableKind::Direction => "direction_value",
            VariableKind::Field { axes, is_temporary } => {
                let [i, j, k] = axes.0.map(|has| u8::from(has).to_string());
                let plane = object([("mask_cart_i", i), ("mask_cart_j", j)]);
                entries.push(("is_temporary", is_temporary.to_string()));
                entries.push((
                    "field_dimensions",
                    object([("cartesian_horizontal_dimension", plane), ("mask_k", k)]),
                ));
                "field_value"
            }
        };
        Some((key, object(entries)))
    }

    fn members(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.variables.indices().filter_map(|id| self.member(id))
    }

    fn stencil(&self, name: &str) -> String {
        object([
            ("name", string(name)),
            self.location(self.routine.span),
            ("fields", array(self.members().map(|(_, field)| field))),
            ("ast", self.ast(&self.routine.bodies[0].statements)),
        ])
    }

    fn function(&self, name: &str) -> String {
        // Beside overloads, a plain `Do` is never used.
        let is_used = |body: &&Body| self.routine.body_for(body.levels).is_some();
        let bodies = || self.routine.bodies.iter().filter(is_used);
        object([
            ("name", string(name)),
            self.location(self.routine.span),
            ("arguments", array(self.members().map(|member| object([member])))),
            ("intervals", array(bodies().filter_map(|body| Some(interval(body.levels?, Axis::K))))),
            ("asts", array(bodies().map(|body| self.ast(&body.statements)))),
        ])
    }

    fn ast(&self, statements: &[Statement]) -> String {
        object([("root", self.block(statements))])
    }

    fn block(&self, statements: &[Statement]) -> String {
        // SIR has no assertions.
        let kept = statements.iter().filter(|one| !matches!(one.kind, StatementKind::Assert(_)));
        node("block_stmt", [("statements", array(kept.map(|one| self.statement(one))))])
    }

    fn statement(&self, statement: &Statement) -> String {
        let (kind, mut entries) = match &statement.kind {
            StatementKind::Block(inner) => return self.block(inner),
            StatementKind::Assert(_) => unreachable!("its block has left it out"),
            StatementKind::Expr(expr) => ("expr_stmt", vec![("expr", self.expr(expr))]),
            StatementKind::Return(expr) => ("return_stmt", vec![("expr", self.expr(expr))]),
            StatementKind::Declare(id, values) => ("var_decl_stmt", self.declaration(*id, values)),
            StatementKind::If { condition, then, otherwise } => {
                let condition = node("expr_stmt", [("expr", self.expr(condition))]);
                let mut parts = vec![("cond_part", condition), ("then_part", self.block(then))];
                parts.extend((!otherwise.is_empty()).then(|| ("else_part", self.block(otherwise))));
                ("if_stmt", parts)
            }
            StatementKind::Region { direction, levels, window, body } => {
                let order = if *direction == Direction::Forward { "Forward" } else { "Backward" };
                let mut region =
                    vec![("interval", interval(*levels, Axis::K)), ("loop_order", string(order))];
                for (key, axis) in [("i_range", Axis::I), ("j_range", Axis::J)] {
                    region.extend(window.along(axis).map(|range| (key, interval(range, axis))));
                }
                region.push(("ast", self.ast(body)));
                ("vertical_region_decl_stmt", vec![("vertical_region", object(region))])
            }
            StatementKind::Call(called)
                if self.routine.is_stencil()
                    && self.program.routines[called.callee].is_stencil() =>
            {
                let fields = called.arguments.iter().filter_map(|argument| match argument {
                    Argument::Field(id, _) => Some(self.name(*id)),
                    _ => None,
                });
                let call = [
                    ("callee", string(&self.routines[called.callee])),
                    ("arguments", array(fields)),
                ];
                ("stencil_call_decl_stmt", vec![("stencil_call", object(call))])
            }
            StatementKind::Call(called) => ("expr_stmt", vec![("expr", self.call(called))]),
            StatementKind::BoundaryCondition(procedure, fields) => {
                let fields = array(fields.iter().map(|&id| self.name(id)));
                (
                    "boundary_condition_decl_stmt",
                    vec![("functor", string(&self.routines[*procedure])), ("fields", fields)],
                )
            }
        };
        entries.push(self.location(statement.span));
        node(kind, entries)
    }

    fn declaration(&self, id: VariableId, values: &[Expr]) -> Vec<(&'static str, String)> {
        let VariableKind::Local(local) = self.routine.variable(id).kind else {
            unreachable!("only locals are declared by statements");
        };
        let is_const = local.is_const && !values.is_empty();
        vec![
            (
                "type",
                object([
                    ("builtin_type", builtin_type(local.ty)),
                    ("is_const", is_const.to_string()),
                ]),
            ),
            ("name", self.name(id)),
            ("dimension", local.length.unwrap_or(0).to_string()),
            ("op", string("=")),
            ("init_list", array(values.iter().map(|value| self.expr(value)))),
        ]
    }

    fn expr(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Constant(value) => literal(*value),
            ExprKind::Read(place) => self.place(place),
            ExprKind::Unary(operator, operand) => node(
                "unary_operator",
                [("op", string(operator.symbol())), ("operand", self.expr(operand))],
            ),
            ExprKind::Chain(first, steps) => {
                // Wrapping the text once for each step would take quadratic time.
                let mut text =
                    r#"{"binary_operator":{"left":"#.repeat(steps.len()) + &self.expr(first);
                for Step { operator, operand, .. } in steps {
                    text += &format!(
                        r#","op":"{}","right":{}}}}}"#,
                        operator.symbol(),
                        self.expr(operand)
                    );
                }
                text
            }
            ExprKind::Conditional(parts) => node(
                "ternary_operator",
                ["cond", "left", "right"].into_iter().zip(parts.iter().map(|part| self.expr(part))),
            ),
            ExprKind::Assign { place, operator, value, is_postfix } => {
                let prim = operator.map(|(prim, _)| prim);
                let symbol = format!("{}=", prim.map_or("", |prim| Binary::Prim(prim).symbol()));
                let assignment =
                    binary("assignment_expr", self.place(place), &symbol, self.expr(value));
                let undo = if prim == Some(Prim::Add) { "-" } else { "+" };
                if *is_postfix {
                    binary("binary_operator", assignment, undo, self.expr(value))
                } else {
                    assignment
                }
            }
            ExprKind::Cast(operand) => {
                let ty = if expr.ty.is_float() {
                    "double"
                } else if expr.ty == Scalar::I1 {
                    "bool"
                } else {
                    "int"
                };
                call("fun_call_expr", ty, [self.expr(operand)])
            }
            ExprKind::Math { name, arguments, .. } | ExprKind::Extern { name, arguments } => {
                call("fun_call_expr", name, arguments.iter().map(|argument| self.expr(argument)))
            }
            ExprKind::Call(called) => self.call(called),
        }
    }

    fn call(&self, called: &Call) -> String {
        let arguments = called.arguments.iter().map(|argument| match argument {
            Argument::Field(id, shifts) => self.field(*id, shifts),
            Argument::Call(inner) => self.call(inner),
            Argument::Direction(along) => self.offset_argument(*along, 0),
            &Argument::Offset(Shift { along, is_negated: false, distance }) => {
                self.offset_argument(along, distance)
            }
            &Argument::Offset(Shift { along, distance, .. }) => node(
                "unary_operator",
                [("op", string("-")), ("operand", self.offset_argument(along, -distance))],
            ),
        });
        call("stencil_fun_call_expr", &self.routines[called.callee], arguments)
    }

    /// The parameters of a function are its first variables, so an id is also a position.
    fn offset_argument(&self, along: Along, distance: i32) -> String {
        let (direction, position) = match along {
            Along::Axis(axis) => (axis.name().to_uppercase(), "-1".into()),
            Along::Offset(id) | Along::Direction(id) => ("Invalid".into(), id.index().to_string()),
        };
        let dimension = object([("direction", string(&direction))]);
        node(
            "stencil_fun_arg_expr",
            [
                ("dimension", dimension),
                ("offset", distance.to_string()),
                ("argument_index", position),
            ],
        )
    }

    fn place(&self, place: &Place) -> String {
        let entries = match place {
            Place::Field(id, shifts) => return self.field(*id, shifts),
            Place::Local(id) => vec![("name", self.name(*id))],
            Place::Element(id, index) => {
                vec![("name", self.name(*id)), ("index", self.expr(index))]
            }
            Place::Global(id) => vec![
                ("name", string(&self.program.globals[*id].name)),
                ("is_external", "true".into()),
            ],
        };
        node("var_access_expr", entries)
    }

    fn field(&self, id: VariableId, shifts: &[Shift]) -> String {
        let (mut distances, mut positions, mut added) = ([0; 3], [-1; 3], [0; 3]);
        for (at, shift) in shifts.iter().enumerate() {
            match shift.along {
                Along::Axis(axis) => distances[axis] += shift.distance,
                Along::Offset(id) | Along::Direction(id) => {
                    positions[at] = id.index() as i32;
                    added[at] = if shift.is_negated { -shift.distance } else { shift.distance };
                }
            }
        }
        let [[i, j, k], positions, added] =
            [distances, positions, added].map(|three| three.map(|n| n.to_string()));
        node(
            "field_access_expr",
            [
                ("name", self.name(id)),
                ("cartesian_offset", object([("i_offset", i), ("j_offset", j)])),
                ("vertical_shift", k),
                ("argument_map", array(positions)),
                ("argument_offset", array(added)),
                ("negate_offset", shifts.iter().any(|shift| shift.is_negated).to_string()),
            ],
        )
    }
}
