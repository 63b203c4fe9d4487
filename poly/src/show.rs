//! What `--show` prints.

use std::fmt::Write;

use foehn_middle::affine::{Atom, Cond, Dim, Expr, Home, Mode, Region};

use crate::Result;
use crate::dependence::Dependence;
use crate::isl::{Set, commas};
use crate::model::Model;
use crate::storage::Allocation;
use crate::tree::{self, Node, Placed};

/// An expression with the user's names.
pub fn expr(it: &Expr, counters: &[String], params: &[String]) -> String {
    let inner = |it: &Expr| expr(it, counters, params);
    let operand = |it: &Expr| match inner(it) {
        text if text.contains(' ') => format!("({text})"),
        text => text,
    };
    it.spell(&|atom| match atom {
        Atom::Counter(depth) => counters[*depth].clone(),
        Atom::Param(index) => params[*index].clone(),
        Atom::Floor(x, divisor) => format!("floor({} / {divisor})", operand(x)),
        Atom::Mod(x, divisor) => format!("({} % {divisor})", operand(x)),
        Atom::Min(all) => format!("min({})", commas(all.iter().map(inner))),
        Atom::Max(all) => format!("max({})", commas(all.iter().map(inner))),
        Atom::Select(test, x, y) => {
            format!("({} ? {} : {})", condition(test, counters, params), inner(x), inner(y))
        }
    })
}

fn condition(it: &Cond, counters: &[String], params: &[String]) -> String {
    let compare = |x: &Expr, operator: &str| {
        let (left, right) = x.sides();
        format!("{} {operator} {}", expr(&right, counters, params), expr(&left, counters, params))
    };
    let each =
        |all: &[Cond]| all.iter().map(|it| condition(it, counters, params)).collect::<Vec<_>>();
    match it {
        Cond::NotNegative(x) if x.constant == -1 => compare(&(x.clone() + 1), "<"),
        Cond::NotNegative(x) => compare(x, "<="),
        Cond::Zero(x) => compare(x, "="),
        Cond::All(all) if all.is_empty() => "true".into(),
        Cond::Any(all) if all.is_empty() => "false".into(),
        Cond::All(all) => each(all).join(" and "),
        Cond::Any(all) => format!("({})", each(all).join(" or ")),
    }
}

/// The domains, accesses and dependences.
pub fn model(model: &Model, region: &Region, dependences: &[Dependence]) -> Result<String> {
    let mut text = String::from("domains\n");
    let mut accesses = String::from("accesses\n");
    for (it, statement) in model.statements.iter().zip(&region.statements) {
        let domain = condition(&statement.domain, &it.counters, &model.params);
        _ = writeln!(text, "  {}[{}] : {domain}", it.name, commas(&it.counters));
        let cells = |writes: bool| {
            let chosen = it.accesses.iter().filter(|it| match writes {
                true => it.writes != foehn_middle::affine::Writes::Never,
                false => it.reads,
            });
            let spell = |subscript: &Option<Expr>| match subscript {
                Some(known) => format!("[{}]", expr(known, &it.counters, &model.params)),
                None => "[*]".into(),
            };
            let cells = chosen.map(|it| {
                let subscripts: String = it.cell.subscripts.iter().map(spell).collect();
                format!("{}{subscripts}", model.arrays[it.cell.array].name)
            });
            Some(commas(cells)).filter(|it| !it.is_empty()).unwrap_or_else(|| "nothing".into())
        };
        _ = writeln!(accesses, "  {} writes {}; reads {}", it.name, cells(true), cells(false));
    }
    text += &accesses;
    text += "dependences\n";
    for Dependence { kind, array, source, sink, pairs } in dependences {
        let [from, to] = [source, sink].map(|&it| &model.statements[it]);
        let later: Vec<_> = to.counters.iter().map(|name| format!("{name}'")).collect();
        let body = &pairs.spell(&from.counters, &later)?;
        let (kind, array) = (kind.name(), &model.arrays[*array].name);
        _ = writeln!(text, "  {kind} on {array}: {}", with_names(body, model));
    }
    Ok(text)
}

/// Replaces the numbered parameters and statements in isl's notation.
fn with_names(text: &str, model: &Model) -> String {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let rename = |piece: &str| {
        let (word, rest) = piece.split_at(piece.find(is_separator).unwrap_or(piece.len()));
        let (factor, name) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        let number = name.get(1..).and_then(|it| it.parse::<usize>().ok());
        let known = number.and_then(|number| match name.as_bytes()[0] {
            b'p' => model.params.get(number),
            b'S' => model.statements.get(number).map(|it| &it.name),
            _ => None,
        });
        format!("{factor}{}{rest}", known.map_or(name, String::as_str))
    };
    let text = text.split_once("{ ").map_or("", |(_, body)| body.trim_end_matches(" }"));
    text.split_inclusive(is_separator).map(rename).collect()
}

/// The loops, and the matrix of each leaf.
pub fn schedule(model: &Model, tree: &[Node]) -> String {
    let mut text = String::from("loops\n");
    outline(&mut text, tree, 1);
    text += "schedule\n";
    for Placed { leaf, path, loops } in tree::placed(tree) {
        let names = &model.statements[leaf.statement].counters;
        let atoms =
            (0..leaf.rank).map(Atom::Counter).chain((0..model.params.len()).map(Atom::Param));
        let titles: Vec<&str> =
            names.iter().chain(&model.params).map(String::as_str).chain(["1"]).collect();
        let line = |cells: Vec<String>| -> String {
            cells
                .iter()
                .zip(&titles)
                .map(|(it, title)| format!(" {it:>0$}", title.len().max(2)))
                .collect()
        };
        let matrix_row = |row: &Expr| {
            let factors = atoms.clone().map(|atom| row.factor_of(&atom)).chain([row.constant]);
            format!("[{} ]", line(factors.map(|it| it.to_string()).collect()))
        };
        _ = writeln!(
            text,
            "  {}\n     {}",
            leaf.name,
            line(titles.iter().map(|it| it.to_string()).collect())
        );
        for (depth, position) in path.into_iter().enumerate() {
            _ = writeln!(text, "    {}", matrix_row(&Expr::from(position as i64)));
            let Some(row) = leaf.rows.get(depth) else { break };
            let (name, value) = (&loops[depth].name, expr(row, names, &model.params));
            _ = match row.terms() {
                _ if row.is_linear() => writeln!(text, "    {}  {name} = {value}", matrix_row(row)),
                [(Atom::Floor(x, size), 1)] if x.is_linear() && row.constant == 0 => {
                    writeln!(text, "    {} / {size}  {name} = {value}", matrix_row(x))
                }
                _ => writeln!(text, "    {name} = {value}"),
            };
        }
    }
    text
}

fn outline(text: &mut String, nodes: &[Node], depth: usize) {
    for node in nodes {
        let indent = "  ".repeat(depth);
        match node {
            Node::Leaf(leaf) => _ = writeln!(text, "{indent}{}", leaf.name),
            Node::Loop(header, body) => {
                let mode = match header.mode {
                    Mode::Serial => "",
                    Mode::Parallel { .. } => "parallel ",
                    Mode::Vector => "vector ",
                    Mode::Unrolled => "unrolled ",
                };
                _ = writeln!(text, "{indent}{mode}for {}", header.name);
                outline(text, body, depth + 1);
            }
        }
    }
}

/// A statement of a sketch, with its indices and its iterations.
pub fn completed(
    model: &Model,
    array: usize,
    counters: &[String],
    indices: &[Expr],
    iterations: &Set,
) -> Result<String> {
    let indices = commas(indices.iter().map(|it| expr(it, counters, &model.params)));
    let when = match iterations.is_empty()? {
        true => "no iteration".into(),
        false => with_names(&iterations.constraints(counters)?, model),
    };
    Ok(format!("  {}[{indices}] for {when}\n", model.arrays[array].name))
}

/// The size of each temporary.
pub fn storage(model: &Model, allocations: &[Allocation]) -> String {
    let line = |Allocation { temporary, .. }: &Allocation| {
        let length = |dim: &Dim| match dim {
            Dim::Whole { length, .. } => format!("[{}]", expr(length, &[], &model.params)),
            Dim::Folded(length) => format!("[{length}]"),
        };
        let lengths: String = temporary.dims.iter().map(length).collect();
        let home = match temporary.home {
            Home::Block => "on the stack",
            Home::Thread => "for each thread",
            Home::Shared => "on the heap",
        };
        format!("  {}{lengths} {home}\n", model.arrays[temporary.array].name)
    };
    let lines: String = allocations.iter().map(line).collect();
    if lines.is_empty() { lines } else { format!("storage\n{lines}") }
}
