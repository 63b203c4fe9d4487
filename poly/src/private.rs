//! Privatizing and contracting: moves the values of an array to temporaries of another shape.
//!
//! ```text
//! for i { t = a[i]; b[i] = t * t; }    =>    for i { t[i] = a[i]; b[i] = t[i] * t[i]; }
//! ```
//!
//! That removes the dependences that came only from reusing `t`. Memory is given to the
//! temporaries last, once it is known which of their cells are live together.

use foehn_middle::affine::{Cell, Expr, Region, Role, Writes};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use crate::Result;
use crate::dependence::{Dependence, Kind, Violation, links};
use crate::isl::{Map, Set, counters};
use crate::model::{Export, Model};
use crate::tree::{self, Node};

/// Statements that pass values to each other through an array, and to no others.
pub struct LiveRange {
    pub statements: Vec<usize>,
    /// No value leaves an iteration of this many of the source's loops.
    pub depth: usize,
    /// A flow that the next loop carries, if it is around them all.
    pub carried: Option<Dependence>,
}

impl Model {
    /// Why an array's values cannot move, if they cannot.
    pub fn obstacle(&self, array: usize, tree: &[Node], span: Span) -> Result<Option<Diagnostic>> {
        let name = &self.arrays[array].name;
        let error =
            |why: &str| Diagnostic::error(Code::IllegalScript, span, format!("`{name}` {why}"));
        let is_temporary = self.arrays[array].role == Role::Temporary;
        for (_, access) in self.accesses(array) {
            if access.cell.exact().is_none() {
                let error = error("has a subscript that is not affine");
                return Ok(Some(error.related(access.span, "this may be any cell")));
            }
            if access.writes == Writes::Maybe && !is_temporary {
                let error = error("is written under a condition that is not affine");
                return Ok(Some(error.related(access.span, "this may keep the old value")));
            }
        }
        let unwritten = self.flow(array, &tree::times(tree)).unwritten;
        for statement in self.users(array).into_iter().filter(|_| !is_temporary) {
            let it = &self.statements[statement];
            if let Some(sample) = unwritten.from(&it.instances).wrap().sample()? {
                let (values, cell) = sample.coordinates.split_at(it.counters.len());
                let (reader, cell) = (self.instance(statement, values), self.cell(array, cell));
                let text = format!("{}{reader} reads {cell} first", self.setting(&sample));
                return Ok(Some(error("brings values into the region").related(it.span, text)));
            }
        }
        Ok(None)
    }

    pub fn live_ranges(
        &self,
        array: usize,
        region: &Region,
        tree: &[Node],
    ) -> Result<Vec<LiveRange>> {
        let flows = self.sorted(Kind::Flow, array, &self.flow(array, &tree::times(tree)).pairs)?;
        let mut groups: Vec<Vec<usize>> =
            self.users(array).into_iter().map(|it| vec![it]).collect();
        for flow in &flows {
            let (joined, others): (Vec<_>, _) = groups
                .into_iter()
                .partition(|group| group.contains(&flow.source) || group.contains(&flow.sink));
            groups = others;
            groups.push(joined.concat());
        }
        groups.iter_mut().for_each(|group| group.sort());
        groups.sort();
        let range = |statements: Vec<usize>| {
            let loops = |statement: usize| &region.statements[statement].loops;
            let own = flows.iter().filter(|flow| statements.contains(&flow.source));
            let mut depth = 0;
            while let Some(counter) = loops(statements[0]).get(depth)
                && statements.iter().all(|&it| loops(it).get(depth) == Some(counter))
            {
                for flow in own.clone() {
                    let [x, y] = [flow.source, flow.sink].map(|it| self.leaf(it, Vec::new()));
                    let differs = format!("x{depth} != y{depth}");
                    if links(std::slice::from_ref(flow), &x, &y, &differs)? {
                        let pairs = flow.pairs.intersect(&x.pairs(&y, &differs));
                        let carried = Some(Dependence { pairs, ..flow.clone() });
                        return Ok(LiveRange { statements, depth, carried });
                    }
                }
                depth += 1;
            }
            Ok(LiveRange { statements, depth, carried: None })
        };
        groups.into_iter().map(range).collect()
    }

    /// Gives each live range a temporary, with a copy for each iteration of its loops.
    pub fn privatize(&mut self, array: usize, ranges: &[LiveRange], tree: &[Node]) -> Result<()> {
        if self.arrays[array].role == Role::Visible {
            self.export(array, tree)?;
        }
        for LiveRange { statements, depth, .. } in ranges {
            let temporary = self.add_temporary(array, depth + self.arrays[array].rank);
            for &statement in statements {
                let accesses = self.statements[statement].accesses.iter_mut();
                for cell in accesses.map(|it| &mut it.cell).filter(|it| it.array == array) {
                    cell.array = temporary;
                    cell.subscripts.splice(0..0, (0..*depth).map(|it| Some(Expr::counter(it))));
                }
            }
        }
        Ok(())
    }

    /// Arranges that the last value of each cell reaches the array all the same.
    fn export(&mut self, array: usize, tree: &[Node]) -> Result<()> {
        let writes = self.writes(array);
        let replaced = writes.sources(&writes, &writes, &tree::times(tree)).pairs;
        let is_overwritten =
            replaced.firsts().then(&writes).intersect(&replaced.seconds().then(&writes));
        let overwritten = replaced.firsts().reverse().then(&is_overwritten);
        for (statement, it) in self.statements.iter().enumerate() {
            for (index, access) in it.accesses.iter().enumerate() {
                if access.cell.array != array || access.writes == Writes::Never {
                    continue;
                }
                let last = self.touches(statement, &access.cell).subtract(&overwritten);
                let instances = last.domain().coalesce();
                if !instances.is_empty()? {
                    let cell = access.cell.clone();
                    self.exports.push(Export { statement, access: index, instances, cell });
                }
            }
        }
        Ok(())
    }

    /// Lets the cells of a temporary share memory if they are `size` apart along a dimension.
    /// Fails if a read would then see another value under this schedule.
    pub fn contract(
        &mut self,
        array: usize,
        (dimension, size): (usize, i64),
        tree: &[Node],
        span: Span,
    ) -> Result<()> {
        let (times, before) = (tree::times(tree), self.clone());
        let cells =
            self.statements.iter_mut().flat_map(|it| &mut it.accesses).map(|it| &mut it.cell);
        for Cell { subscripts, .. } in cells.filter(|cell| cell.array == array) {
            subscripts[dimension] = subscripts[dimension].take().map(|it| it.modulo(size));
        }
        let (old, new) = (before.flow(array, &times).pairs, self.flow(array, &times).pairs);
        let Some(lost) = before.changed_flow(self, array, &old, &new)? else { return Ok(()) };
        let mut error = Violation { broken: lost, unordered: None }.explain(
            &before,
            Code::IllegalScript,
            span,
        )?;
        error.help = vec!["another write would replace the value between the two".into()];
        Err(error.into())
    }

    /// A flow of `old` that `new` lacks. Each cell counts, since two instances may share several.
    fn changed_flow(
        &self,
        after: &Model,
        array: usize,
        old: &Map,
        new: &Map,
    ) -> Result<Option<Dependence>> {
        let writes = self.writes(array);
        for (statement, it) in self.statements.iter().enumerate() {
            for (index, access) in it.accesses.iter().enumerate() {
                if access.cell.array != array || !access.reads {
                    continue;
                }
                let folded = &after.statements[statement].accesses[index].cell;
                let meant =
                    old.intersect(&writes.then(&self.touches(statement, &access.cell).reverse()));
                let seen = after.writes(array).then(&after.touches(statement, folded).reverse());
                let misled: Set = new.intersect(&seen).subtract(&meant).range();
                let lost = meant.to(&misled).union(&meant.subtract(new));
                if let Some(first) = self.sorted(Kind::Flow, array, &lost)?.into_iter().next() {
                    return Ok(Some(first));
                }
            }
        }
        Ok(None)
    }

    /// Whether an instance writes two cells of an array, which contracting could merge unseen.
    pub fn writes_twice(&self, array: usize) -> Result<bool> {
        let (writes, tuple) = (self.writes(array), counters('x', self.arrays[array].rank));
        let same = Map::parse(&format!("A{array}[{tuple}] -> A{array}[{tuple}]"));
        Ok(!writes.reverse().then(&writes).subtract(&same).is_empty()?)
    }
}
