//! `--auto`: privatizes what it can, asks isl for permutable bands, and shapes those for speed.

mod cost;
mod shape;
pub mod split;

use foehn_middle::affine::{Array, Expr, Region, Role, Writes};
use foehn_middle::diagnostic::Code;
use foehn_middle::source::Span;

use self::shape::Shaper;
use crate::dependence::{Dependence, Kind, links, violation};
use crate::isl::{self, Map, Set, Tree, commas, counters};
use crate::model::Model;
use crate::tree::{self, Header, Leaf, Node};
use crate::{Result, Target};

pub fn schedule(
    model: &mut Model,
    region: &Region,
    mut source: Vec<Node>,
    target: Target,
) -> Result<Vec<Node>> {
    if target == Target::Text {
        drop_dead_statements(model);
        privatize(model, region, &source)?;
    }
    let idle: Vec<_> =
        model.statements.iter().map(|it| it.instances.is_empty()).collect::<Result<_>>()?;
    tree::retain(&mut source, &mut |leaf| !idle[leaf.statement]);
    if source.is_empty() {
        return Ok(source);
    }
    let dependences = model.dependences(&source)?;
    let leaders = leaders(model, region, &dependences)?;
    let leaves = tree::leaves(&source).into_iter().map(|it| model.leaf(it.statement, Vec::new()));
    let reader = Reader { model, leaders: &leaders };
    let bands = reader.nodes(&bands(model, &dependences, &leaders)?, leaves.collect())?;
    let shaper = Shaper { model, dependences: &dependences, leaders: &leaders, target };
    let shaped = shaper.nodes(bands, &[])?;
    match violation(&dependences, &shaped, 0)? {
        None => Ok(shaped),
        Some(found) => Err(found
            .explain(model, Code::TooHard, Span::NONE)?
            .help("this is a fault in `--auto`")
            .into()),
    }
}

/// Empties the statements that only set variables which nothing reads. An index is such a variable
/// once the subscripts have taken in its definition.
fn drop_dead_statements(model: &mut Model) {
    for index in (0..model.statements.len()).rev() {
        let accesses = &model.statements[index].accesses;
        let mut written = accesses.iter().filter(|it| it.writes != Writes::Never).peekable();
        let is_unread = |array: usize| {
            let Array { role, rank, .. } = model.arrays[array];
            (role == Role::Temporary || role == Role::Unread && rank == 0)
                && model.accesses(array).all(|(_, it)| !it.reads)
        };
        if written.peek().is_some() && written.all(|it| is_unread(it.cell.array)) {
            model.statements[index].instances = Set::parse("");
            model.statements[index].accesses.clear();
        }
    }
}

/// Expands each variable that iterations reuse and do not share.
fn privatize(model: &mut Model, region: &Region, source: &[Node]) -> Result<()> {
    for array in 0..region.arrays.len() {
        let is_candidate = model.is_written(array) && region.arrays[array].role != Role::Temporary;
        if !is_candidate || model.obstacle(array, source, Span::NONE)?.is_some() {
            continue;
        }
        let mut ranges = model.live_ranges(array, region, source)?;
        let mut gains = false;
        for range in &mut ranges {
            // A loop gains nothing from copies if its counter is in every subscript anyway.
            let own = || {
                model.accesses(array).filter(|(statement, _)| range.statements.contains(statement))
            };
            let is_shared = |depth: &usize| {
                own().any(|(_, it)| {
                    !it.cell.subscripts.iter().flatten().any(|it| it.mentions(*depth))
                })
            };
            range.depth = (0..range.depth).rfind(is_shared).map_or(0, |depth| depth + 1);
            // Whole planes, such as the second one of a Jacobi sweep, cost too much to copy.
            let is_small = region.arrays[array].rank < 2 && range.depth > region.arrays[array].rank;
            gains |= is_small && own().any(|(_, it)| it.reads);
        }
        if gains {
            model.privatize(array, &ranges, source)?;
        }
    }
    Ok(())
}

/// For each statement, the first of those that stay together with it. They follow each other in one
/// loop and hand on values within an iteration, which a cut would send through memory.
fn leaders(model: &Model, region: &Region, dependences: &[Dependence]) -> Result<Vec<usize>> {
    let flows: Vec<_> = dependences.iter().filter(|it| it.kind == Kind::Flow).cloned().collect();
    let mut leaders: Vec<_> = (0..region.statements.len()).collect();
    for (last, it) in region.statements.iter().enumerate() {
        let is_alike = |&other: &usize| {
            (&region.statements[other].loops, &region.statements[other].domain)
                == (&it.loops, &it.domain)
        };
        let rows: Vec<_> = (0..it.loops.len()).map(Expr::counter).collect();
        for first in (0..last).rev().take_while(is_alike) {
            let [x, y] = [first, last].map(|statement| model.leaf(statement, rows.clone()));
            let shares_scalar = model.statements[last].accesses.iter().any(|access| {
                let array = access.cell.array;
                let is_scalar = region.arrays[model.origins[array]].rank == 0;
                is_scalar && access.writes != Writes::Never && model.users(array).contains(&first)
            });
            if shares_scalar || links(&flows, &x, &y, &x.agrees(0..rows.len(), &y))? {
                let leader = leaders[first];
                leaders[first..=last].fill(leader);
            }
        }
    }
    Ok(leaders)
}

/// Schedules each group as one statement.
fn bands(model: &Model, dependences: &[Dependence], leaders: &[usize]) -> Result<Tree> {
    let merge = Map::union_of(model.statements.iter().enumerate().map(|(index, it)| {
        let tuple = counters('x', it.counters.len());
        Map::parse(&format!("S{index}[{tuple}] -> S{}[{tuple}]", leaders[index]))
    }));
    let instances =
        Set::union_of(model.statements.iter().map(|it| it.instances.clone())).apply(&merge);
    let pairs = Map::union_of(dependences.iter().map(|it| it.pairs.clone()));
    let pairs = merge.reverse().then(&pairs).then(&merge).subtract(&instances.identity());
    isl::schedule(&instances.coalesce(), &model.context, &pairs.coalesce())
}

/// Turns isl's schedule into one of ours.
struct Reader<'a> {
    model: &'a Model,
    leaders: &'a [usize],
}

impl Reader<'_> {
    fn nodes(&self, tree: &Tree, mut leaves: Vec<Leaf>) -> Result<Vec<Node>> {
        match tree {
            Tree::Leaf => Ok(leaves.into_iter().map(Node::Leaf).collect()),
            Tree::Sequence(parts) => {
                let mut nodes = Vec::new();
                for (instances, part) in parts {
                    let mut own = Vec::new();
                    for leaf in &leaves {
                        let leader = &self.model.statements[self.leaders[leaf.statement]];
                        own.extend(
                            (!leader.instances.intersect(instances).is_empty()?)
                                .then(|| leaf.clone()),
                        );
                    }
                    nodes.extend(self.nodes(part, own)?);
                }
                Ok(nodes)
            }
            Tree::Band { rows, count, is_permutable, body } => {
                for leaf in &mut leaves {
                    leaf.rows.extend(self.rows(rows, *count, leaf)?);
                }
                let Some(deepest) = leaves.iter().max_by_key(|it| it.rank) else {
                    return Ok(Vec::new());
                };
                let names = &self.model.statements[deepest.statement].counters;
                let header = |(member, row): (usize, &Expr)| {
                    let name =
                        (0..names.len()).rfind(|&it| row.mentions(it)).map_or("c", |it| &names[it]);
                    Header { joins_band: member > 0 && *is_permutable, ..Header::new(name) }
                };
                let own = &deepest.rows[deepest.rows.len() - count..];
                let headers: Vec<_> = own.iter().enumerate().map(header).collect();
                Ok(tree::nest(headers, self.nodes(body, leaves)?))
            }
        }
    }

    /// Reads a band's rows for one statement, by making parameters of its counters.
    fn rows(&self, band: &Map, count: usize, leaf: &Leaf) -> Result<Vec<Expr>> {
        let first = self.model.params.len();
        let point = commas((first..first + leaf.rank).map(|it| format!("p{it}")));
        let values = Set::parse(&format!("S{}[{point}]", self.leaders[leaf.statement]))
            .apply(band)
            .uniform();
        (0..count).map(|member| Ok(values.range(member)?.0.with_counters_from(first))).collect()
    }
}
