//! Sketches: the user draws the loops, and the compiler fills them from a specification.
//! `docs/sketches.md` describes both languages.

mod complete;
mod equations;
mod shape;
mod values;

use foehn_middle::affine::{Atom, Dim, Expr, Region, Role, Scan, Writes};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::FileId;

pub use self::equations::Equations;
use self::shape::Sketch;
use crate::dependence::violation;
use crate::isl::{Map, Set, commas, counters, formula};
use crate::model::{Model, Statement};
use crate::tree::{self, Node};
use crate::{Outcome, Result, Target, generate, show, storage, within_limit};

/// A sketch's text, and how to treat it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub file: FileId,
    pub text: &'a str,
    pub operations: u64,
    pub shows: bool,
}

/// What must be computed. Each statement of the model is an equation, and no two instances define
/// the same cell.
pub(crate) struct Specification {
    pub model: Model,
    /// For each array, the reads that want a computed value.
    pub needs: Vec<Map>,
    /// For each array, the reads that want what the caller passed, though the array is written.
    pub originals: Vec<Map>,
    /// If so, a sketch gives subscripts in the opposite order, and may leave temporaries out.
    pub is_stencil: bool,
}

impl Specification {
    /// The access by which an equation defines its cell.
    fn target(&self, equation: usize) -> &foehn_middle::affine::Cell {
        let mut accesses = self.model.statements[equation].accesses.iter();
        &accesses.find(|it| it.writes != Writes::Never).expect("an equation defines something").cell
    }

    fn equations_of(&self, array: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.model.statements.len()).filter(move |&it| self.target(it).array == array)
    }

    /// From each cell of an array to the cells of another that it needs.
    fn operands(&self, array: usize, operand: usize) -> Map {
        self.model.writes(array).reverse().then(&self.needs[operand])
    }

    fn is_output(&self, array: usize) -> bool {
        self.model.arrays[array].role == Role::Visible && self.model.is_written(array)
    }

    /// `B[1, 2]`
    fn cell(&self, array: usize, subscripts: &[i64]) -> String {
        let mut subscripts = subscripts.to_vec();
        if self.is_stencil {
            subscripts.reverse();
        }
        let name = &self.model.arrays[array].name;
        if subscripts.is_empty() { name.clone() } else { format!("{name}[{}]", commas(subscripts)) }
    }

    pub(crate) fn complete(&self, request: Request, target: Target) -> Result<Outcome<Scan>> {
        let sketch = Sketch::parse(request.file, request.text, self)?;
        let completion = complete::complete(self, &sketch)?;
        let mut model = Model { statements: Vec::new(), ..self.model.clone() };
        let mut description = String::from("statements\n");
        let mut originals = Vec::new();
        let mut leaves = Vec::new();
        for (index, (it, (instances, indices))) in sketch.uses.iter().zip(&completion).enumerate() {
            let depth = it.counters.len();
            let mut own = Vec::new();
            for equation in self.equations_of(it.array) {
                let (source, number) = (&self.model.statements[equation], model.statements.len());
                let arguments = self.arguments(equation, indices);
                let tuple = counters('x', depth);
                let values = commas(arguments.iter().map(|it| formula(it, 'x')));
                let runs = Map::parse(&format!("S{number}[{tuple}] -> S{equation}[{values}]"));
                let renamed = instances
                    .apply(&Map::parse(&format!("S{index}[{tuple}] -> S{number}[{tuple}]")));
                let instances = runs.from(&renamed).to(&source.instances).domain().coalesce();
                if instances.is_empty()? {
                    continue;
                }
                let mut accesses = source.accesses.clone();
                accesses.iter_mut().for_each(|it| it.cell = it.cell.at(&arguments));
                originals.push(runs.from(&instances));
                let (name, counters) =
                    (self.model.arrays[it.array].name.clone(), it.counters.clone());
                let arguments = source.arguments.iter().map(|it| it.at(&arguments)).collect();
                model.statements.push(Statement {
                    name,
                    counters,
                    instances,
                    accesses,
                    arguments,
                    ..source.clone()
                });
                own.push(Node::Leaf(model.leaf(number, (0..depth).map(Expr::counter).collect())));
            }
            leaves.push(own);
            if request.shows {
                description += &show::completed(
                    &self.model,
                    it.array,
                    &it.counters,
                    &self.mirrored(indices),
                    instances,
                )?;
            }
        }
        let mut tree = filled(&sketch.tree, &leaves);
        tree::retain(&mut tree, &mut |_| true);
        self.keeps_originals(&model, &tree, &Map::union_of(originals), &sketch)?;
        let allocations = storage::allocate(&model, &tree, None, target == Target::Text)?;
        refuse_races(&model, &tree, &allocations)?;
        description += &show::storage(&model, &allocations);
        let description = if request.shows { description } else { String::new() };
        Ok(Outcome { result: generate::generate(&model, &tree, allocations)?, description })
    }

    fn mirrored(&self, indices: &[Expr]) -> Vec<Expr> {
        if self.is_stencil { indices.iter().rev().cloned().collect() } else { indices.to_vec() }
    }

    /// The counters of the instance of an equation that defines a cell.
    fn arguments(&self, equation: usize, cell: &[Expr]) -> Vec<Expr> {
        let subscripts = &self.target(equation).subscripts;
        let argument = |depth: usize| {
            let is_counter = |it: &Option<Expr>| {
                it.as_ref().is_some_and(|it| it.factor_of(&Atom::Counter(depth)) == 1)
            };
            let at = subscripts.iter().position(is_counter).expect("each counter is a subscript");
            cell[at].clone() - subscripts[at].as_ref().map_or(0, |it| it.constant)
        };
        (0..self.model.statements[equation].counters.len()).map(argument).collect()
    }

    /// `runs` leads from the instances of the model to those of the equations.
    fn keeps_originals(
        &self,
        model: &Model,
        tree: &[Node],
        runs: &Map,
        sketch: &Sketch,
    ) -> Result<()> {
        for (array, originals) in self.originals.iter().enumerate() {
            let (reads, writes) = (runs.then(originals), model.writes(array));
            if reads.is_empty()? {
                continue;
            }
            let late = reads.sources(&writes, &Map::parse(""), &tree::times(tree)).pairs.range();
            let Some(reader) = first_with(model, &late)? else { continue };
            let name = &model.arrays[array].name;
            let span =
                sketch.uses.iter().find(|it| it.array == array).map_or(sketch.span, |it| it.span);
            let error = Diagnostic::error(
                Code::ImpossibleSketch,
                span,
                format!("this overwrites `{name}` while its old value is needed"),
            );
            return Err(error.related(reader.span, "this reads the old value later").into());
        }
        Ok(())
    }
}

fn first_with<'a>(model: &'a Model, instances: &Set) -> Result<Option<&'a Statement>> {
    for statement in &model.statements {
        if !statement.instances.intersect(instances).is_empty()? {
            return Ok(Some(statement));
        }
    }
    Ok(None)
}

/// The sketch's loops, with these nodes in the place of each of its statements.
fn filled(nodes: &[Node], leaves: &[Vec<Node>]) -> Vec<Node> {
    let fill = |node: &Node| match node {
        Node::Leaf(leaf) => leaves.get(leaf.statement).cloned().unwrap_or_default(),
        Node::Loop(header, body) => vec![Node::Loop(header.clone(), filled(body, leaves))],
    };
    nodes.iter().flat_map(fill).collect()
}

/// Iterations that run at once may share a cell only if each has its own copy.
fn refuse_races(model: &Model, tree: &[Node], allocations: &[storage::Allocation]) -> Result<()> {
    if !tree::placed(tree).iter().flat_map(|it| &it.loops).any(|it| it.is_unordered()) {
        return Ok(());
    }
    let mut dependences = model.dependences(tree)?;
    for it in &mut dependences {
        let scope = allocations
            .iter()
            .find(|one| one.temporary.array == it.array)
            .map_or(0, |one| one.scope);
        let [x, y] =
            [it.source, it.sink].map(|it| model.leaf(it, (0..scope).map(Expr::counter).collect()));
        it.pairs = it.pairs.intersect(&x.pairs(&y, &x.agrees(0..scope, &y)));
    }
    let Some(found) = violation(&dependences, tree, 0)? else { return Ok(()) };
    let span = found.unordered.as_ref().map_or(foehn_middle::source::Span::NONE, |it| it.span);
    Err(found.explain(model, Code::ImpossibleSketch, span)?.into())
}

/// Completes a sketch of some equations.
pub fn complete(equations: &Equations, request: Request) -> Result<Outcome<Function>> {
    within_limit(request.operations, equations.region.span, || {
        let (specification, layouts) = equations.checked()?;
        let Outcome { result: scan, description } =
            specification.complete(request, Target::Text)?;
        Ok(Outcome { result: Function { layouts, scan }, description })
    })
}

/// An array and its dimensions.
pub type Layout = (usize, Vec<Dim>);

pub struct Function {
    /// The arrays that the caller passes, in order.
    pub layouts: Vec<Layout>,
    pub scan: Scan,
}

impl Specification {
    /// Takes a program that gives no cell two values which both matter.
    pub(crate) fn of_program(region: &Region) -> Result<Specification> {
        let mut model = Model::of(region)?;
        let times = tree::times(&model.source_order(region));
        let refuse = |span, what: String| {
            let error = Diagnostic::error(Code::NotEquations, span, what);
            Box::new(error.help(
                "a sketch needs one definition for each point of a field; `foehn loops` does not",
            ))
        };
        let (mut needs, mut originals, mut wanted) = (Vec::new(), Vec::new(), Set::parse(""));
        for (array, it) in model.arrays.iter().enumerate() {
            let (flow, reads, writes) =
                (model.flow(array, &times), model.reads(array), model.writes(array));
            let fed =
                flow.pairs.firsts().then(&writes).intersect(&flow.pairs.seconds().then(&reads));
            needs.push(flow.pairs.seconds().reverse().then(&fed).coalesce());
            originals.push(if it.role == Role::Visible { flow.unwritten } else { Map::parse("") });
            wanted = wanted.union(&flow.pairs.domain());
            if it.role == Role::Visible {
                let replaced =
                    model.kills(array).sources(&writes, &Map::parse(""), &times).pairs.domain();
                wanted = wanted.union(&writes.domain().subtract(&replaced));
            }
        }
        for it in &mut model.statements {
            it.instances = it.instances.intersect(&wanted).coalesce();
            let mut written = it.accesses.iter().filter(|it| it.writes != Writes::Never);
            if written.next().is_none_or(|first| first.cell.subscripts.len() != it.counters.len())
                || written.next().is_some()
            {
                return Err(refuse(
                    it.span,
                    "this does not write one field with all three axes".into(),
                ));
            }
        }
        for (array, it) in model.arrays.iter().enumerate() {
            let writes = model.writes(array);
            let twice = writes.then(&writes.reverse()).subtract(&writes.domain().identity());
            if let Some(statement) = first_with(&model, &twice.range())? {
                return Err(refuse(
                    statement.span,
                    format!("`{}` gets another value after this one is used", it.name),
                ));
            }
        }
        Ok(Specification { model, needs, originals, is_stencil: true })
    }
}
