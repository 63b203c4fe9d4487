//! Code generation: from a schedule to loops that scan it.

use std::collections::BTreeSet;

use foehn_middle::affine::{Atom, Expr, Home, Instance, Loop, Mode, Scan, Step};

use crate::Result;
use crate::isl::{self, Ast, Map, Set, commas, counters, declared, formula};
use crate::model::{Export, Model};
use crate::storage::Allocation;
use crate::tree::{self, Header, Leaf, Node};

pub fn generate(model: &Model, tree: &[Node], allocations: Vec<Allocation>) -> Result<Scan> {
    let mut generator = Generator { model, allocations: &allocations, visits: Vec::new() };
    let (domain, child) = generator.sequence(tree, &[]);
    let text = format!("{{ domain: \"{domain}\"{child} }}");
    // A value that is private to an iteration does not outlive the loop's block, or its thread.
    let keeps_iterations = allocations.iter().any(|it| it.scope > 0);
    let asts = match domain.is_empty()? {
        true => Vec::new(),
        false => isl::scan(&text, &model.context, keeps_iterations)?,
    };
    let mut pending = BTreeSet::new();
    let mut body = generator.steps(asts, &mut pending);
    body.splice(0..0, pending.into_iter().map(Step::Declare));
    let temporaries = allocations.into_iter().map(|it| it.temporary).collect();
    Ok(Scan { temporaries, body })
}

/// What isl knows as one statement: a leaf, or the export that follows it.
struct Visit<'a> {
    leaf: &'a Leaf,
    export: Option<&'a Export>,
    loops: Vec<&'a Header>,
    /// Its coordinates are the leaf's counters, and then the numbers of its tiles.
    rank: usize,
    rows: Vec<Expr>,
}

/// Makes a new coordinate of each quotient in a leaf's rows. isl scans a wavefront a hundred times
/// faster that way.
fn without_quotients(leaf: &Leaf) -> (Vec<Expr>, Vec<Expr>) {
    let mut quotients = Vec::new();
    let mut term = |(atom, factor): &(Atom, i64)| {
        let value = Expr::from(atom.clone());
        if value.is_linear() {
            return value * *factor;
        }
        let known = quotients.iter().position(|it| *it == value).unwrap_or(quotients.len());
        quotients.extend((known == quotients.len()).then_some(value));
        Expr::counter(leaf.rank + known) * *factor
    };
    let row =
        |row: &Expr| row.terms().iter().fold(Expr::from(row.constant), |sum, it| sum + term(it));
    let rows = leaf.rows.iter().map(row).collect();
    (quotients, rows)
}

struct Generator<'a> {
    model: &'a Model,
    allocations: &'a [Allocation],
    visits: Vec<Visit<'a>>,
}

impl<'a> Generator<'a> {
    /// The instances of some nodes, and the rest of their parent in isl's notation.
    fn sequence(&mut self, nodes: &'a [Node], loops: &[&'a Header]) -> (Set, String) {
        let mut parts = Vec::new();
        for node in nodes {
            match node {
                Node::Leaf(leaf) => {
                    let exports =
                        self.model.exports.iter().filter(|it| it.statement == leaf.statement);
                    for export in [None].into_iter().chain(exports.map(Some)) {
                        let instances = export.map_or(&leaf.instances, |it| &it.instances);
                        let (quotients, rows) = without_quotients(leaf);
                        let coordinates =
                            (0..leaf.rank).map(Expr::counter).chain(quotients.iter().cloned());
                        let tuple = commas(coordinates.map(|it| formula(&it, 'x')));
                        let rename = Map::parse(&format!(
                            "{} -> V{}[{tuple}]",
                            leaf.tuple('x'),
                            self.visits.len()
                        ));
                        let rank = leaf.rank + quotients.len();
                        parts.push((
                            leaf.instances.intersect(instances).apply(&rename),
                            String::new(),
                        ));
                        self.visits.push(Visit { leaf, export, loops: loops.to_vec(), rank, rows });
                    }
                }
                Node::Loop(header, body) => parts.push(self.band(header, body, loops)),
            }
        }
        if parts.len() < 2 {
            return parts.pop().unwrap_or_else(|| (Set::parse(""), String::new()));
        }
        let filters = parts
            .iter()
            .map(|(instances, child)| format!("{{ filter: \"{}\"{child} }}", instances.universe()));
        let child = format!(", child: {{ sequence: [ {} ] }}", commas(filters));
        (Set::union_of(parts.into_iter().map(|(instances, _)| instances)), child)
    }

    fn band(
        &mut self,
        header: &'a Header,
        body: &'a [Node],
        loops: &[&'a Header],
    ) -> (Set, String) {
        let start = self.visits.len();
        let (instances, child) = self.sequence(body, &[loops, &[header]].concat());
        let rows =
            self.visits.iter().enumerate().skip(start).map(|(index, Visit { rank, rows, .. })| {
                let row = formula(&rows[loops.len()], 'x');
                format!("V{index}[{}] -> [({row})]", counters('x', *rank))
            });
        let rows = declared(&format!("[{{ {} }}]", rows.collect::<Vec<_>>().join("; ")));
        let is_innermost = !body.iter().any(Node::is_loop);
        let is_jammed = matches!(body, [Node::Loop(first, _), ..] if first.mode == Mode::Unrolled);
        let option = match header.mode {
            Mode::Unrolled => ", options: \"{ unroll[x] }\"",
            // One loop, so that threads meet once.
            Mode::Parallel { .. } => ", options: \"{ atomic[x] }\"",
            // No tests inside.
            Mode::Vector if is_innermost => ", options: \"{ separate[x] }\"",
            _ if is_jammed => ", options: \"{ separate[x] }\"",
            _ if header.name.ends_with("_tile") && tree::leaves(body).len() > 1 => {
                ", options: \"{ atomic[x] }\""
            }
            _ => "",
        };
        (instances, format!(", child: {{ schedule: \"{rows}\"{option}{child} }}"))
    }

    /// Adds to `pending` the temporaries that a block further out must declare.
    fn steps(&self, asts: Vec<Ast>, pending: &mut BTreeSet<usize>) -> Vec<Step> {
        asts.into_iter().map(|ast| self.step(ast, pending)).collect()
    }

    fn step(&self, ast: Ast, pending: &mut BTreeSet<usize>) -> Step {
        match ast {
            Ast::For { depth, first, last, step, body } => {
                let around = first_visit(&body).and_then(|it| self.visits[it].loops.get(..=depth));
                let (name, mode) = match around.and_then(<[_]>::split_last) {
                    // Only the outermost parallel loop gets threads.
                    Some((own, outer))
                        if own.is_parallel() && outer.iter().any(|it| it.is_parallel()) =>
                    {
                        (own.name.clone(), Mode::Serial)
                    }
                    Some((own, _)) => (own.name.clone(), own.mode),
                    None => ("c".into(), Mode::Serial),
                };
                let mut used = BTreeSet::new();
                let mut body = self.steps(body, &mut used);
                let is_own =
                    |array: &usize| self.on_stack(*array).is_some_and(|it| it.scope > depth);
                let (own, outer): (Vec<_>, Vec<_>) = used.into_iter().partition(is_own);
                body.splice(0..0, own.into_iter().map(Step::Declare));
                pending.extend(outer);
                Step::Loop(Loop { depth, name, first, last, step, mode, body })
            }
            Ast::If { condition, then, otherwise } => Step::If {
                condition,
                then: self.steps(then, pending),
                otherwise: self.steps(otherwise, pending),
            },
            Ast::Visit(visit, values) => {
                let Visit { leaf, export, .. } = self.visits[visit];
                let statement = &self.model.statements[leaf.statement];
                let cells: Vec<_> =
                    statement.accesses.iter().map(|it| it.cell.at(&values)).collect();
                pending.extend(
                    cells.iter().map(|it| it.array).filter(|&it| self.on_stack(it).is_some()),
                );
                match export {
                    Some(it) => {
                        Step::Copy { to: it.cell.at(&values), from: cells[it.access].clone() }
                    }
                    None => {
                        let counters =
                            statement.arguments.iter().map(|it| it.at(&values)).collect();
                        Step::Run(Instance { statement: statement.origin, counters, cells })
                    }
                }
            }
        }
    }

    fn on_stack(&self, array: usize) -> Option<&Allocation> {
        self.allocations
            .iter()
            .find(|it| (it.temporary.array, it.temporary.home) == (array, Home::Block))
    }
}

fn first_visit(asts: &[Ast]) -> Option<usize> {
    asts.iter().find_map(|ast| match ast {
        Ast::For { body, .. } => first_visit(body),
        Ast::If { then, otherwise, .. } => first_visit(then).or_else(|| first_visit(otherwise)),
        Ast::Visit(visit, _) => Some(*visit),
    })
}
