//! Breaks statements into steps that each need one loop nest or one call of a library.
//!
//! ```text
//! y(i) = A(i,j) * B(j,k) * x(k) + b(i)   =>   t(j) = B(j,k) * x(k)
//!                                             y(i) = A(i,j) * t(j)
//!                                             y(i) += b(i)
//! ```

use foehn_middle::diagnostic::{Code, Diagnostic};

use super::nest::Nest;
use super::*;

#[derive(Clone, Debug)]
pub struct Plan {
    /// With the temporaries that the steps need after its own tensors.
    pub program: Program,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub work: Work,
    /// What it computes and how, in the notation of the source.
    pub summary: String,
    pub statement: StatementId,
}

#[derive(Clone, Debug)]
pub enum Work {
    Loops(Nest),
    Library(Product),
}

impl Plan {
    pub fn calls(&self, expansion: Expansion) -> bool {
        let is_call = |step: &&Step| matches!(step.work, Work::Library(_));
        let mut calls = self.steps.iter().filter(is_call);
        calls.any(|step| self.program[step.statement].expansion == expansion)
    }
}

/// A library that statements wish for must serve all that force it, and at least one.
pub fn plan(program: &Program) -> Result<Plan, Vec<Diagnostic>> {
    let plan = Plan { program: program.clone(), steps: Vec::new() };
    let mut planner = Planner { plan, statement: StatementId(0), obstacle: "" };
    let mut unserved = Vec::new();
    for (number, statement) in program.statements.iter().enumerate() {
        let (Statement { target, value, expansion, span, .. }, first) =
            (statement, planner.plan.steps.len());
        planner.statement = StatementId(number);
        let tensor = &program[target.tensor];
        if tensor.role == Role::Temporary && !tensor.is_chosen && tensor.dense_use.is_none() {
            let format = match target.is_diagonal() {
                true => Format::usual_sparse(target.indices.len()),
                false => planner.suitable_format(value, &target.indices),
            };
            planner.plan.program[target.tensor].format = format;
        }
        planner.assign(target, value.clone());
        let is_loops = |step: &Step| matches!(step.work, Work::Loops(_));
        if *expansion != Expansion::Loops && planner.plan.steps[first..].iter().all(is_loops) {
            let message =
                format!("{expansion} cannot compute `{}`: {}", tensor.name, planner.obstacle);
            unserved.push((statement, Diagnostic::error(Code::BadExpansion, *span, message)));
        }
    }
    unserved.retain(|(it, _)| it.is_forced || !planner.plan.calls(it.expansion));
    match unserved.is_empty() {
        true => Ok(planner.plan),
        false => Err(unserved.into_iter().map(|(_, error)| error).collect()),
    }
}

/// `target = value` or `target += value`, summed as a whole over the indices that the target lacks.
pub(super) struct Contraction<'a> {
    pub target: &'a Access,
    pub value: &'a Expr<Access>,
    pub adds: bool,
}

pub(super) struct Planner {
    pub plan: Plan,
    statement: StatementId,
    /// Why the library did not take the last contraction.
    obstacle: &'static str,
}

impl Planner {
    fn assign(&mut self, target: &Access, value: Expr<Access>) {
        let (kept, terms) = (&target.indices, value.into_terms());
        let adds_in_place = terms.len() == 1 || self.plan.program.is_dense(target);
        let (mut parts, mut pointwise) = (Vec::new(), Vec::new());
        for term in terms {
            let indices = term.indices();
            if within(&indices, kept) || !adds_in_place || !within(kept, &indices) {
                pointwise.push(self.without_sums(term, kept));
            } else {
                parts.push(self.factorised(term, kept));
            }
        }
        parts.extend((!pointwise.is_empty()).then(|| Expr::sum(pointwise)));
        for (number, value) in parts.iter().enumerate() {
            let contraction = Contraction { target, value, adds: number > 0 };
            let expansion = self.plan.program[self.statement].expansion;
            if let Err(obstacle) = library::expand(self, expansion, &contraction) {
                self.obstacle = obstacle;
                self.loops(&contraction);
            }
        }
    }

    /// The term, or a temporary that holds its sum over the indices that are not `kept`.
    fn without_sums(&mut self, term: Expr<Access>, kept: &[IndexId]) -> Expr<Access> {
        let (free, summed): (Vec<_>, Vec<_>) =
            term.indices().into_iter().partition(|it| kept.contains(it));
        if summed.is_empty() {
            return term;
        }
        let temporary = self.temporary("sum", &free, self.suitable_format(&term, &free));
        self.assign(&temporary, term);
        Expr::Read(temporary)
    }

    /// Moves the sums that concern only some factors of a product into temporaries.
    fn factorised(&mut self, term: Expr<Access>, kept: &[IndexId]) -> Expr<Access> {
        let mut factors = term.into_factors();
        for at in 0..factors.len() {
            if let Expr::Sum(terms) = factors[at].clone() {
                let outside = used_outside(&factors, &[at], kept);
                let terms = terms.into_iter().map(|term| self.without_sums(term, &outside));
                factors[at] = Expr::Sum(terms.collect());
            }
        }
        while let Some(group) = self.first_group(&factors, kept) {
            let outside = used_outside(&factors, &group, kept);
            let mut taken: Vec<_> = group.iter().rev().map(|&at| factors.remove(at)).collect();
            taken.reverse();
            factors.insert(group[0], self.without_sums(Expr::product(taken), &outside));
        }
        Expr::product(factors)
    }

    /// The factors to contract first: all within the reach of one summed index, which includes any
    /// sparse mask. Of several groups, that with the smallest result.
    fn first_group(&self, factors: &[Expr<Access>], kept: &[IndexId]) -> Option<Vec<usize>> {
        let indices: Vec<_> = factors.iter().map(Expr::indices).collect();
        let is_sparse =
            |&at: &usize| factors[at].reads().into_iter().any(|it| !self.plan.program.is_dense(it));
        let everything: Vec<_> = (0..factors.len()).collect();
        let group = |summed: IndexId| {
            let holders = indices.iter().filter(|it| it.contains(&summed));
            let reach = distinct(holders.flatten().copied());
            let mut group = everything.clone();
            group.retain(|&at| within(&indices[at], &reach));
            let mut result = used_outside(factors, &group, kept);
            result.retain(|it| reach.contains(it));
            // A dense result larger than its operands would lose what a later sparse factor saves.
            let is_wasteful = everything.iter().any(is_sparse)
                && !group.iter().any(is_sparse)
                && group.iter().all(|&at| !within(&result, &indices[at]));
            (group.len() < factors.len() && !is_wasteful).then_some((result.len(), group))
        };
        let summed = distinct(indices.iter().flatten().copied().filter(|it| !kept.contains(it)));
        summed.into_iter().filter_map(group).min_by_key(|it| it.0).map(|it| it.1)
    }

    /// Sparse if each term takes two of the result's indices from sparse operands.
    fn suitable_format(&self, value: &Expr<Access>, indices: &[IndexId]) -> Format {
        fn sparse(program: &Program, expr: &Expr<Access>, of: &[IndexId]) -> Vec<IndexId> {
            let of_children = expr.children().iter().map(|child| sparse(program, child, of));
            match expr {
                Expr::Read(read) if !program.is_dense(read) => {
                    distinct(read.indices.iter().copied().filter(|it| of.contains(it)))
                }
                Expr::Sum(_) => of_children.min_by_key(Vec::len).unwrap_or_default(),
                _ => distinct(of_children.flatten()),
            }
        }
        match sparse(&self.plan.program, value, indices).len() {
            0 | 1 => Format::dense(indices.len()),
            _ => Format::usual_sparse(indices.len()),
        }
    }

    pub(super) fn temporary(&mut self, kind: &str, indices: &[IndexId], format: Format) -> Access {
        let program = &mut self.plan.program;
        let names = (1..).map(|number| format!("{kind}_{number}"));
        let name = names.into_iter().find(|it| program.find(it).is_none()).expect("names abound");
        let (shape, span) = (program.sizes_of(indices), program[self.statement].span);
        let role = Role::Temporary;
        let tensor = Tensor { name, role, shape, format, is_chosen: true, dense_use: None, span };
        program.tensors.push(tensor);
        Access { tensor: TensorId(program.tensors.len() - 1), indices: indices.to_vec() }
    }

    /// A copy of an operand that has these indices as its modes.
    pub(super) fn copy(&mut self, source: &Access, indices: &[IndexId], format: Format) -> Access {
        let name = self.plan.program[source.tensor].name.clone();
        let target = self.temporary(&name, indices, format);
        let program = &self.plan.program;
        let leader = if program.is_dense(source) { &target } else { source };
        let order = distinct(program.stored_order(leader));
        let value = &Expr::Read(source.clone());
        self.nest(&Contraction { target: &target, value, adds: false }, &order);
        target
    }

    pub(super) fn loops(&mut self, contraction: &Contraction) {
        let order::Choice { order, copies } =
            order::choose(&self.plan.program, contraction.target, contraction.value);
        let mut copies = copies.into_iter();
        let value = &contraction.value.map(&mut |read| {
            if copies.next() != Some(true) {
                return read.clone();
            }
            let mut indices = order.clone();
            indices.retain(|it| read.indices.contains(it));
            let format = match self.plan.program.levels(read)[0].0 {
                _ if self.plan.program.is_dense(read) => Format::dense(indices.len()),
                Level::Dense => Format::led_by(Level::Dense, Level::Compressed, indices.len()),
                _ => Format::led_by(Level::Compressed, Level::Compressed, indices.len()),
            };
            self.copy(read, &indices, format)
        });
        self.nest(&Contraction { value, ..*contraction }, &order);
    }

    fn nest(&mut self, contraction: &Contraction, order: &[IndexId]) {
        let nest = lower::lower(&self.plan.program, contraction, order);
        let method = match order {
            [] => "no loop".to_owned(),
            _ => format!("loops over {}", self.spell_indices(order)),
        };
        self.push(contraction, &method, Work::Loops(nest));
    }

    pub(super) fn push(&mut self, contraction: &Contraction, method: &str, work: Work) {
        let target = self.spell(&Expr::Read(contraction.target.clone()));
        let operator = if contraction.adds { "+=" } else { "=" };
        let summary = format!("{target} {operator} {}: {method}", self.spell(contraction.value));
        self.plan.steps.push(Step { work, summary, statement: self.statement });
    }

    fn spell_indices(&self, indices: &[IndexId]) -> String {
        foehn_middle::text::commas(indices.iter().map(|it| &self.plan.program[*it].name))
    }

    fn spell(&self, expr: &Expr<Access>) -> String {
        let operand = |child: &Expr<Access>| match (expr, child) {
            (_, Expr::Sum(_)) | (Expr::Divisor(_), Expr::Product(_)) => {
                format!("({})", self.spell(child))
            }
            _ => self.spell(child),
        };
        let operands: Vec<_> = expr.children().iter().map(operand).collect();
        match expr {
            Expr::Read(Access { tensor, indices }) => {
                let name = &self.plan.program[*tensor].name;
                format!("{name}({})", self.spell_indices(indices)).replace("()", "")
            }
            Expr::Number(number) => format!("{number:?}"),
            Expr::Sum(_) => operands.join(" + "),
            Expr::Product(_) => operands.join(" * ").replace("* 1 /", "/"),
            Expr::Divisor(_) => format!("1 / {}", operands[0]),
        }
    }
}

fn within(some: &[IndexId], all: &[IndexId]) -> bool {
    some.iter().all(|it| all.contains(it))
}

/// The indices that are kept, or that a factor outside the group has.
fn used_outside(factors: &[Expr<Access>], group: &[usize], kept: &[IndexId]) -> Vec<IndexId> {
    let others = factors.iter().enumerate().filter(|(at, _)| !group.contains(at));
    distinct(kept.iter().copied().chain(others.flat_map(|(_, it)| it.indices())))
}
