//! Reads SIR into the syntax of the gtclang language. Spans point into the JSON.

mod code;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Axes;
use foehn_middle::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::message::{Read, identifier, invalid};
use crate::gtclang::json::Json;
use crate::gtclang::syntax::*;
use code::Reader;

pub struct Sir {
    /// Each after those that it calls.
    pub blocks: Vec<Block>,
    /// The globals that are `is_constexpr`.
    pub fixed: FxHashSet<String>,
}

pub fn sir(root: Json) -> Read<Sir> {
    if root.variant("gridType", &["GridTypeUnknown", "Unstructured", "Cartesian"])?
        == "Unstructured"
    {
        return unstructured(root.required("gridType")?.span());
    }
    root.required("stencils")?;
    let mut routines = Vec::new();
    for function in root.list("stencil_functions")? {
        routines.push(stencil_function(function)?);
    }
    for stencil in root.list("stencils")? {
        routines.push(self::stencil(stencil)?);
    }
    let mut sir = Sir { blocks: Vec::new(), fixed: FxHashSet::default() };
    if let Some(globals) = root.optional("global_variables")?
        && let Some(map) = globals.optional("map")?
    {
        sir.blocks.push(self::globals(map, &mut sir.fixed)?);
    }
    sir.blocks.extend(callees_first(routines));
    Ok(sir)
}

fn unstructured<T>(span: Span) -> Read<T> {
    let message =
        "this SIR is for an `Unstructured` grid, and foehn compiles only `Cartesian` ones";
    Err(Box::new(Diagnostic::error(Code::UnstructuredGrid, span, message)))
}

/// Keeps the order of the file where it can. A cycle is left for the checker to refuse.
fn callees_first(routines: Vec<(Block, Vec<String>)>) -> Vec<Block> {
    let names =
        routines.iter().enumerate().map(|(index, (block, _))| (block.name.text.clone(), index));
    let indices: FxHashMap<_, _> = names.collect();
    let mut waiting: Vec<_> = routines.into_iter().map(Some).collect();
    let (mut ordered, mut open) = (Vec::new(), Vec::new());
    for next in 0..waiting.len() {
        open.extend(waiting[next].take());
        while let Some((_, callees)) = open.last_mut() {
            match callees.pop() {
                Some(callee) => {
                    open.extend(indices.get(&callee).and_then(|&index| waiting[index].take()))
                }
                None => ordered.extend(open.pop().map(|(block, _)| block)),
            }
        }
    }
    ordered
}

fn path(parts: &[&str], span: Span) -> Path {
    Path { is_absolute: false, parts: parts.iter().map(|&part| part.to_owned()).collect(), span }
}

fn declaration(base: BaseType, name: Name, value: Option<Literal>) -> Statement {
    let span = name.span;
    let initialiser =
        value.map(|value| Initialiser::Value(Expr { kind: ExprKind::Literal(value), span }));
    let ty = Type { base, is_const: false, is_static: false, span };
    let declarator = Declarator { name, shape: Shape::Plain, initialiser };
    Statement { kind: StatementKind::Declaration(ty, vec![declarator]), span }
}

fn globals(map: Json, fixed: &mut FxHashSet<String>) -> Read<Block> {
    const KEYS: [&str; 5] =
        ["boolean_value", "integer_value", "double_value", "float_value", "string_value"];
    let Some(entries) = map.entries() else { return invalid(map.span(), "expected an object") };
    let mut members = Vec::new();
    for (name, global) in entries {
        let (base, value) = match global.one_of(&KEYS, "the value of a global")? {
            ("boolean_value", value) => (BaseType::Bool, Literal::Bool(value.boolean()?)),
            ("integer_value", value) => (BaseType::Int, Literal::Int(value.number()?)),
            ("string_value", value) => {
                let quoted = serde_json::Value::from(value.string()?).to_string();
                (BaseType::Named(path(&["std", "string"], value.span())), Literal::String(quoted))
            }
            (_, value) => {
                (BaseType::Real, Literal::Real { double: value.number()?, single: value.number()? })
            }
        };
        members.push(declaration(base, identifier(name, global.span())?, Some(value)));
        if global.flag("is_constexpr")? {
            fixed.insert(name.to_owned());
        }
    }
    let name = Name { text: "globals".into(), span: map.span() };
    Ok(Block { kind: BlockKind::Globals, name, members, bodies: Vec::new(), functions: Vec::new() })
}

fn axes(field: Json) -> Read<Axes> {
    let Some(dimensions) = field.optional("field_dimensions")? else { return Ok(Axes::IJK) };
    if let Some(mesh) = dimensions.optional("unstructured_horizontal_dimension")? {
        return unstructured(mesh.span());
    }
    let plane = dimensions.optional("cartesian_horizontal_dimension")?;
    let mask = |key| plane.map_or(Ok(0), |plane| plane.int(key));
    Ok(Axes(
        [mask("mask_cart_i")?, mask("mask_cart_j")?, dimensions.int("mask_k")?]
            .map(|mask| mask != 0),
    ))
}

fn stencil(stencil: Json) -> Read<(Block, Vec<String>)> {
    let mut members = Vec::new();
    for field in stencil.list("fields")? {
        let base =
            BaseType::Field { axes: axes(field)?, is_temporary: field.flag("is_temporary")? };
        members.push(declaration(base, field.required("name")?.name()?, None));
    }
    let mut reader = Reader::default();
    let bodies = vec![reader.body(stencil.required("ast")?, None)?];
    let name = stencil.required("name")?.name()?;
    Ok((
        Block { kind: BlockKind::Stencil, name, members, bodies, functions: Vec::new() },
        reader.callees,
    ))
}

fn stencil_function(function: Json) -> Read<(Block, Vec<String>)> {
    let (mut members, mut reader) = (Vec::new(), Reader::default());
    for argument in function.list("arguments")? {
        let (key, parameter) =
            argument.one_of(&["field_value", "offset_value", "direction_value"], "a parameter")?;
        let name = parameter.required("name")?.name()?;
        let ty = if key == "field_value" { "storage" } else { key.trim_end_matches("_value") };
        reader.parameters.push(name.text.clone());
        members.push(declaration(
            BaseType::Named(path(&["gtclang", "dsl", ty], name.span)),
            name,
            None,
        ));
    }
    let (asts, intervals) = (function.list("asts")?, function.list("intervals")?);
    if !intervals.is_empty() && intervals.len() != asts.len() {
        return invalid(function.span(), "`asts` and `intervals` differ in length");
    }
    let bodies =
        asts.iter().enumerate().map(|(at, &ast)| reader.body(ast, intervals.get(at).copied()));
    let bodies = bodies.collect::<Read<_>>()?;
    let name = function.required("name")?.name()?;
    Ok((
        Block { kind: BlockKind::Function, name, members, bodies, functions: Vec::new() },
        reader.callees,
    ))
}
