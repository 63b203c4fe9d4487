//! Exact dependences, and the proof that a schedule keeps them.

use foehn_middle::affine::Writes;
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use crate::Result;
use crate::isl::{Map, Sources};
use crate::model::Model;
use crate::tree::{self, Header, Leaf, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Flow,
    Anti,
    Output,
}

/// Instances of one statement that must run before instances of another.
#[derive(Clone)]
pub struct Dependence {
    pub kind: Kind,
    pub array: usize,
    pub source: usize,
    pub sink: usize,
    pub pairs: Map,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["flow", "anti", "output"][self as usize]
    }

    /// Whether the source and the sink write.
    fn writes(self) -> [bool; 2] {
        [self != Kind::Anti, self != Kind::Flow]
    }
}

impl Model {
    /// Where the reads of an array get their values, when instances run at these times.
    pub fn flow(&self, array: usize, times: &Map) -> Sources {
        self.reads(array).sources(&self.writes(array), &self.kills(array), times)
    }

    /// Sorts pairs of instances by their statements.
    pub fn sorted(&self, kind: Kind, array: usize, all: &Map) -> Result<Vec<Dependence>> {
        let (users, mut found) = (self.users(array), Vec::new());
        for &source in &users {
            let from_source = all.from(&self.statements[source].instances);
            for &sink in &users {
                let pairs = from_source.to(&self.statements[sink].instances);
                if !pairs.is_empty()? {
                    found.push(Dependence { kind, array, source, sink, pairs: pairs.coalesce() });
                }
            }
        }
        Ok(found)
    }

    /// The dependences of a schedule. Those that follow from others are left out.
    pub fn dependences(&self, tree: &[Node]) -> Result<Vec<Dependence>> {
        let (times, mut all) = (tree::times(tree), Vec::new());
        for array in (0..self.arrays.len()).filter(|&array| self.is_written(array)) {
            let (reads, writes, kills) = (self.reads(array), self.writes(array), self.kills(array));
            let output = writes.sources(&writes, &kills, &times).pairs;
            let anti = writes.sources(&reads.union(&kills), &kills, &times).pairs;
            let anti = anti.intersect(&reads.then(&writes.reverse()));
            all.extend(self.sorted(Kind::Flow, array, &self.flow(array, &times).pairs)?);
            all.extend(self.sorted(Kind::Anti, array, &anti)?);
            all.extend(self.sorted(Kind::Output, array, &output)?);
        }
        Ok(all)
    }
}

impl Dependence {
    /// Its pairs between two leaves, if it can have any.
    pub fn between(&self, source: &Leaf, sink: &Leaf) -> Option<Map> {
        ((self.source, self.sink) == (source.statement, sink.statement))
            .then(|| self.pairs.from(&source.instances).to(&sink.instances))
    }
}

/// Whether some instance of `sink` depends on one of `source` in a pair that meets a constraint.
pub fn links(all: &[Dependence], source: &Leaf, sink: &Leaf, constraint: &str) -> Result<bool> {
    let mut found = all.iter().filter_map(|it| it.between(source, sink)).peekable();
    if found.peek().is_none() {
        return Ok(false);
    }
    let wanted = source.pairs(sink, constraint);
    for pairs in found {
        if !pairs.intersect(&wanted).is_empty()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The pairs of a dependence that a schedule does not keep in order.
pub struct Violation {
    pub broken: Dependence,
    /// The loop that would run them at once. Without one, they are reversed.
    pub unordered: Option<Header>,
}

/// Checks the part of a schedule that lies inside `depth` loops.
pub fn violation(all: &[Dependence], nodes: &[Node], depth: usize) -> Result<Option<Violation>> {
    let placed = tree::placed(nodes);
    let couples = || placed.iter().flat_map(|x| placed.iter().map(move |y| (x, y)));
    for (dependence, (from, to)) in all.iter().flat_map(|it| couples().map(move |two| (it, two))) {
        let (x, y) = (from.leaf, to.leaf);
        let Some(pairs) = dependence.between(x, y) else { continue };
        let found = |pairs: Map, unordered: Option<&Header>| -> Result<_> {
            let broken = Dependence { pairs, ..dependence.clone() };
            Ok((!broken.pairs.is_empty()?)
                .then(|| Violation { broken, unordered: unordered.cloned() }))
        };
        // The pairs that no loop so far has told apart.
        let mut open = pairs.intersect(&x.pairs(y, &x.agrees(0..depth, y)));
        for (level, header) in (depth..).zip(&from.loops[..from.shared(to)]) {
            if open.is_empty()? {
                break;
            }
            let with = |operator| open.intersect(&x.pairs(y, &x.compare(level, operator, y)));
            if let Some(reversed) = found(with(">"), None)? {
                return Ok(Some(reversed));
            }
            if header.is_unordered()
                && let Some(racing) = found(with("<"), Some(header))?
            {
                return Ok(Some(racing));
            }
            open = with("=");
        }
        if from.path >= to.path
            && let Some(reversed) = found(open, None)?
        {
            return Ok(Some(reversed));
        }
    }
    Ok(None)
}

impl Violation {
    /// Names the dependence, and one pair of instances.
    pub fn explain(&self, model: &Model, code: Code, span: Span) -> Result<Diagnostic> {
        let Dependence { kind, array, source, sink, pairs } = &self.broken;
        let [first, second] = [*source, *sink].map(|it| &model.statements[it]);
        let message = format!(
            "this breaks the {} dependence of {} on {} through `{}`",
            kind.name(),
            second.name,
            first.name,
            model.arrays[*array].name
        );
        let cells = |writes| if writes { model.writes(*array) } else { model.reads(*array) };
        let [early, late] = kind.writes().map(cells);
        let shared = pairs.firsts().then(&early).intersect(&pairs.seconds().then(&late));
        let mut error = Diagnostic::error(code, span, message);
        let Some(sample) = shared.wrap().sample()? else { return Ok(error) };
        let (x, rest) = sample.coordinates.split_at(first.counters.len());
        let (y, cell) = rest.split_at(second.counters.len());
        // The user knows nothing of the subscripts that privatizing put first.
        let own = model.arrays[model.origins[*array]].rank;
        let cell = model.cell(*array, &cell[cell.len().saturating_sub(own)..]);
        let [x, y] = [(*source, x), (*sink, y)].map(|(it, values)| model.instance(it, values));
        let [does, then] = kind.writes().map(|writes| if writes { "writes" } else { "reads" });
        for (statement, writes, text) in [
            (first, kind.writes()[0], format!("{x} {does} {cell}")),
            (second, kind.writes()[1], format!("then {y} {then} it")),
        ] {
            let mut accesses = statement.accesses.iter().filter(|it| {
                it.cell.array == *array
                    && if writes { it.writes != Writes::Never } else { it.reads }
            });
            let only = accesses.next().filter(|_| accesses.next().is_none());
            error = error.related(only.map_or(statement.span, |it| it.span), text);
        }
        let outcome = match &self.unordered {
            Some(header) => format!("loop `{}` would run them at once", header.name),
            None => "it would run after it".into(),
        };
        Ok(error.help(format!("{}{x} must run before {y}, but {outcome}", model.setting(&sample))))
    }
}
