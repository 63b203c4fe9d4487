//! Completes a sketch: finds the iterations of each statement, and the shifts of its indices.
//!
//! Work goes from consumers to producers. The *needed domain* holds the cells that each instance
//! placed so far reads. A statement's *iteration domain* is the iterations that meet some need in
//! time. A need is met as close to its consumer as the sketch allows: within the same iteration of
//! as many loops as possible, even if that computes a cell again. Shifts are unknowns throughout,
//! and the *validation domain* holds those of their values that leave no need unmet.

use foehn_middle::affine::{Atom, Cond, Expr};
use foehn_middle::diagnostic::{Code, Diagnostic};

use super::Specification;
use super::shape::{Sketch, Use};
use crate::Result;
use crate::isl::{Map, Set, commas, constraint, counters, formula};
use crate::tree::{self, Placed};

/// Cells of an array that the instances of a statement read.
#[derive(Clone)]
struct Need {
    consumer: usize,
    array: usize,
    cells: Map,
}

#[derive(Clone)]
struct State {
    needed: Vec<Need>,
    /// One for each use.
    iterations: Vec<Set>,
    /// Tuples of all the unknown shifts.
    valid: Set,
}

enum Obstacle {
    Unmet { need: Need, valid: Set },
    Unbounded { statement: usize, depth: usize },
}

/// Arrays that need each other, or else one array.
struct Group {
    arrays: Vec<usize>,
    is_recurrence: bool,
}

struct Search<'a> {
    specification: &'a Specification,
    sketch: &'a Sketch,
    placed: Vec<Placed<'a>>,
    groups: &'a [Group],
    /// For each use, with any shifts added.
    indices: Vec<Vec<Expr>>,
    /// The unknown shifts are this many parameters after the specification's.
    unknowns: usize,
    /// What stopped the search where it got furthest, and the number of that group.
    obstacle: Option<(usize, Obstacle)>,
}

/// The iterations and the indices of each use.
pub fn complete(specification: &Specification, sketch: &Sketch) -> Result<Vec<(Set, Vec<Expr>)>> {
    let (groups, first) = (groups(specification)?, specification.model.params.len());
    let indices = sketch.uses.iter().map(|it| it.indices.clone()).collect();
    let placed = tree::placed(&sketch.tree);
    let mut search = Search {
        specification,
        sketch,
        placed,
        groups: &groups,
        indices,
        unknowns: 0,
        obstacle: None,
    };
    let mut found = search.run()?;
    if found.is_none() && sketch.uses.iter().any(|it| !it.is_exact) {
        // Consumers come first, so that it is the producers that move.
        for statement in groups.iter().flat_map(|group| uses_of(sketch, &group.arrays)) {
            for index in
                search.indices[statement].iter_mut().filter(|_| !sketch.uses[statement].is_exact)
            {
                *index = index.clone() + Expr::param(first + search.unknowns);
                search.unknowns += 1;
            }
        }
        if let Some(state) = search.run()? {
            let shifts = smallest(&state.valid, search.unknowns)?;
            let known = |atom: &Atom| match atom {
                Atom::Param(index) if *index >= first => shifts[index - first].into(),
                other => other.clone().into(),
            };
            search.indices.iter_mut().flatten().for_each(|index| *index = index.replace(&known));
            search.unknowns = 0;
            found = search.run()?;
        }
    }
    match found {
        Some(state) => Ok(state.iterations.into_iter().zip(search.indices).collect()),
        None => Err(search.explain()?.into()),
    }
}

/// The statements that compute some arrays, last first.
fn uses_of<'a>(sketch: &'a Sketch, arrays: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    (0..sketch.uses.len()).rev().filter(|&it| arrays.contains(&sketch.uses[it].array))
}

/// Consumers come before their producers.
fn groups(specification: &Specification) -> Result<Vec<Group>> {
    let count = specification.model.arrays.len();
    let mut needs = vec![vec![false; count]; count];
    let waiting: Vec<_> = (0..count).filter(|&it| specification.model.is_written(it)).collect();
    for (&array, &operand) in waiting.iter().flat_map(|x| waiting.iter().map(move |y| (x, y))) {
        needs[array][operand] = !specification.operands(array, operand).is_empty()?;
    }
    let cycles = tree::cycles(&mut needs, waiting);
    Ok(cycles
        .into_iter()
        .map(|arrays| Group { is_recurrence: needs[arrays[0]][arrays[0]], arrays })
        .collect())
}

/// The shifts nearest to zero, the first before the others.
fn smallest(valid: &Set, count: usize) -> Result<Vec<i64>> {
    let sizes = (0..count).map(|it| format!(" and -y{it} <= x{it} <= y{it}"));
    let (x, y) = (counters('x', count), counters('y', count));
    let separator = if count > 0 { ", " } else { "" };
    let sized =
        Map::parse(&format!("[{x}] -> [{y}{separator}{x}] : 0 = 0{}", sizes.collect::<String>()));
    let best = valid.apply(&sized).lexmin().sample()?;
    Ok(best.map_or(vec![0; count], |it| it.coordinates[count..].to_vec()))
}

impl Search<'_> {
    /// The one tuple that the unknowns make.
    fn shifts(&self) -> Set {
        let first = self.specification.model.params.len();
        Set::parse(&format!(
            "[{}]",
            commas((first..first + self.unknowns).map(|it| format!("p{it}")))
        ))
    }

    fn run(&mut self) -> Result<Option<State>> {
        let (model, caller) = (&self.specification.model, self.sketch.uses.len());
        let outputs = (0..model.arrays.len()).filter(|&it| self.specification.is_output(it));
        let needed = outputs.map(|array| self.whole(array)).collect();
        let valid = Set::parse(&format!("[{}]", counters('x', self.unknowns)));
        self.obstacle = None;
        self.place(0, State { needed, iterations: vec![Set::parse(""); caller], valid })
    }

    /// The caller's need for all of an array.
    fn whole(&self, array: usize) -> Need {
        let consumer = self.sketch.uses.len();
        let cells = Set::parse(&format!("S{consumer}[]"))
            .times(&self.specification.model.writes(array).range());
        Need { consumer, array, cells }
    }

    /// Places the groups from this one on.
    fn place(&mut self, number: usize, state: State) -> Result<Option<State>> {
        let Some(group) = self.groups.get(number) else { return Ok(Some(state)) };
        let needs = state.needed.iter().filter(|it| group.arrays.contains(&it.array));
        let shared = needs.flat_map(|need| {
            uses_of(self.sketch, &group.arrays)
                .map(|it| self.placed[it].shared(&self.placed[need.consumer]))
        });
        for level in (0..=shared.max().unwrap_or(0)).rev() {
            match self.attempt(group, level, state.clone())? {
                Ok(next) => {
                    if let Some(done) = self.place(number + 1, next)? {
                        return Ok(Some(done));
                    }
                }
                Err(_)
                    if self.obstacle.as_ref().is_some_and(|(furthest, _)| *furthest > number) => {}
                // Looser levels can be unbounded only because they are so loose.
                Err(Obstacle::Unbounded { .. })
                    if self.obstacle.as_ref().is_some_and(|it| it.0 == number) => {}
                Err(obstacle) => self.obstacle = Some((number, obstacle)),
            }
        }
        Ok(None)
    }

    /// Meets the needs for a group within one iteration of `level` loops.
    fn attempt(
        &self,
        group: &Group,
        level: usize,
        mut state: State,
    ) -> Result<std::result::Result<State, Obstacle>> {
        let is_own = |need: &mut Need| group.arrays.contains(&need.array);
        let mut unmet: Vec<_> = state.needed.extract_if(.., is_own).collect();
        let implied =
            if group.is_recurrence { self.implied(group, level, &unmet)? } else { Vec::new() };
        for statement in uses_of(self.sketch, &group.arrays) {
            let (it, wanted) =
                (&self.sketch.uses[statement], if group.is_recurrence { &implied } else { &unmet });
            let mut iterations = self.iterations(statement, &it.bounds, level, wanted);
            if unbounded(&iterations, it)?.is_some() {
                iterations = self.iterations(
                    statement,
                    &it.bounds.clone().and(tile_bounds(it)),
                    level,
                    wanted,
                );
            }
            if let Some(depth) = unbounded(&iterations, it)? {
                return Ok(Err(Obstacle::Unbounded { statement, depth }));
            }
            self.meet(statement, &iterations, level, &mut unmet);
            for array in 0..self.specification.model.arrays.len() {
                let cells = self
                    .writes(statement)
                    .from(&iterations)
                    .then(&self.specification.operands(it.array, array));
                if !cells.is_empty()? {
                    state.needed.push(Need { consumer: statement, array, cells: cells.coalesce() });
                }
            }
            state.iterations[statement] = iterations;
        }
        let mut inner: Vec<_> = state.needed.extract_if(.., is_own).collect();
        for statement in uses_of(self.sketch, &group.arrays) {
            self.meet(statement, &state.iterations[statement], 0, &mut inner);
        }
        for need in inner.into_iter().chain(unmet) {
            let failing = self.shifts().given(&need.cells.domain().params()).for_any_params();
            let valid = state.valid.subtract(&failing).coalesce();
            if valid.is_empty()? {
                return Ok(Err(Obstacle::Unmet { need, valid: state.valid }));
            }
            state.valid = valid;
        }
        Ok(Ok(state))
    }

    /// Some needs for a recurrence, with all that they need in turn.
    fn implied(&self, group: &Group, level: usize, needs: &[Need]) -> Result<Vec<Need>> {
        let arrays = group.arrays.iter().copied();
        if level == 0 {
            return Ok(arrays.map(|it| self.whole(it)).filter(|_| !needs.is_empty()).collect());
        }
        let steps = arrays
            .clone()
            .flat_map(|x| arrays.clone().map(move |y| self.specification.operands(x, y)));
        let closure = Map::union_of(steps).coalesce().closure();
        let mut all = Vec::new();
        for need in needs {
            let cells = need.cells.union(&need.cells.then(&closure));
            for array in arrays.clone() {
                let cells = cells.to(&self.specification.model.writes(array).range()).coalesce();
                all.push(Need { consumer: need.consumer, array, cells });
            }
        }
        Ok(all)
    }

    /// From any iteration to the cell that a statement would compute there.
    fn writes(&self, statement: usize) -> Map {
        let cell = commas(self.indices[statement].iter().map(|it| formula(it, 'x')));
        let array = self.sketch.uses[statement].array;
        Map::parse(&format!("{} -> A{array}[{cell}]", self.placed[statement].leaf.tuple('x')))
    }

    /// From each iteration of a statement to the instances of a consumer that it is in time for.
    fn serves(&self, statement: usize, level: usize, need: &Need) -> Map {
        let (own, consumer) = (&self.placed[statement], &self.placed[need.consumer]);
        own.precedes(consumer, level.min(own.shared(consumer)))
    }

    fn iterations(&self, statement: usize, bounds: &Cond, level: usize, needs: &[Need]) -> Set {
        let tuple = self.placed[statement].leaf.tuple('x');
        let writes = self
            .writes(statement)
            .from(&Set::parse(&format!("{tuple} : {}", constraint(bounds, 'x'))));
        let useful = |need: &Need| {
            writes.then(&need.cells.reverse()).intersect(&self.serves(statement, level, need))
        };
        Set::union_of(needs.iter().map(|need| useful(need).domain())).coalesce()
    }

    /// Strikes from some needs what these iterations meet.
    fn meet(&self, statement: usize, iterations: &Set, level: usize, needs: &mut [Need]) {
        let writes = self.writes(statement).from(iterations);
        for need in needs {
            let met = self.serves(statement, level, need).reverse().then(&writes);
            need.cells = need.cells.subtract(&met).coalesce();
        }
    }

    fn explain(&self) -> Result<Diagnostic> {
        let (model, uses) = (&self.specification.model, &self.sketch.uses);
        let error =
            |span, message: String| Diagnostic::error(Code::ImpossibleSketch, span, message);
        let (Need { consumer, array, cells }, valid) = match &self.obstacle {
            Some((_, Obstacle::Unmet { need, valid })) => (need, valid),
            Some((_, Obstacle::Unbounded { statement, depth })) => {
                let (it, name) = (&uses[*statement], &uses[*statement].counters[*depth]);
                let error = error(it.span, format!("nothing bounds the loop `{name}` around this"));
                return Ok(error.help(format!(
                    "use `{name}` in an index, or write `for {name} in FIRST..END`"
                )));
            }
            None => unreachable!("a search that fails has met an obstacle"),
        };
        let (name, shifts) = (&model.arrays[*array].name, smallest(valid, self.unknowns)?);
        let chosen =
            self.shifts().intersect(&Set::parse(&format!("[{}]", commas(shifts)))).params();
        let producer = uses.iter().find(|it| it.array == *array);
        let Some(reader) = uses.get(*consumer) else {
            let sample =
                cells.range().given(&chosen).sample()?.expect("the need is unmet for these shifts");
            let example = format!(
                "{}{} is missing",
                model.setting(&sample),
                self.specification.cell(*array, &sample.coordinates)
            );
            let span = producer.map_or(self.sketch.span, |it| it.span);
            return Ok(error(
                span,
                format!("the sketch does not compute all of the output `{name}`"),
            )
            .help(example));
        };
        let pairs = self.writes(*consumer).reverse().then(cells).wrap().given(&chosen);
        let sample = pairs.sample()?.expect("the need is unmet for these shifts");
        let (own, wanted) = sample.coordinates.split_at(reader.indices.len());
        let [own, wanted] =
            [(reader.array, own), (*array, wanted)].map(|(it, at)| self.specification.cell(it, at));
        let message = format!(
            "this breaks the dependence of `{}` on `{name}`",
            model.arrays[reader.array].name
        );
        let error = error(reader.span, message)
            .label(format!("{}{own} needs {wanted}", model.setting(&sample)));
        Ok(match producer {
            None => error.help(format!("the sketch never computes `{name}`")),
            Some(it) if it.is_exact => error.related(it.span, "this does not compute it in time"),
            Some(it) => error.related(it.span, "no shift makes this compute it in time"),
        })
    }
}

/// The first loop that would never end.
fn unbounded(iterations: &Set, statement: &Use) -> Result<Option<usize>> {
    if !iterations.is_empty()? {
        let iterations = iterations.uniform();
        for depth in 0..statement.counters.len() {
            if !iterations.is_bounded(depth)? {
                return Ok(Some(depth));
            }
        }
    }
    Ok(None)
}

/// Reads an index such as `32 * t + i` as a point in a tile, with `i` from 0 to 31.
fn tile_bounds(statement: &Use) -> Cond {
    let mut bounds = Cond::TRUE;
    for index in &statement.indices {
        let factor = |depth: usize| (index.factor_of(&Atom::Counter(depth)).abs(), depth);
        let mut terms: Vec<_> =
            (0..statement.counters.len()).map(factor).filter(|it| it.0 > 0).collect();
        terms.sort();
        for pair in terms.windows(2) {
            let (counter, length) = (Expr::counter(pair[0].1), pair[1].0 / pair[0].0);
            if length > 1 && !statement.bounds.has(&|it| *it == Atom::Counter(pair[0].1)) {
                bounds = bounds.and(counter.clone().at_least(0)).and(counter.below(length));
            }
        }
    }
    bounds
}
