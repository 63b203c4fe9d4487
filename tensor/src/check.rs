//! Resolves the names of a tensor program, and finds the roles of its tensors and their sizes.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;
use foehn_middle::text::commas;

use super::*;

/// Bounds that keep the search for a loop order short.
const STATEMENT_INDICES: usize = 12;
const STATEMENT_READS: usize = 64;
const STATEMENTS: usize = 1024;

const ASSIGNED_ONCE: &str =
    "a tensor is assigned once; give the result a new name, or write all terms in one statement";

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// `A(i, j)`, as a front end found it.
#[derive(Clone, Debug)]
pub struct Reference {
    pub tensor: Name,
    pub indices: Vec<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub target: Reference,
    pub value: Expr<Reference>,
    pub span: Span,
}

/// Tensors that nothing assigns are inputs, and those that nothing reads are outputs. All are dense.
pub fn check(
    name: &str,
    element: Scalar,
    assignments: &[Assignment],
) -> Result<Program, Vec<Diagnostic>> {
    let (tensors, indices, statements) = Default::default();
    let program = Program { name: name.into(), element, tensors, indices, sizes: 0, statements };
    let mut checker = Checker { program, errors: Vec::new(), equals: Vec::new(), first_index: 0 };
    if let Some(extra) = assignments.get(STATEMENTS) {
        let message = format!("a program may have {STATEMENTS} statements");
        return Err(vec![Diagnostic::error(Code::Limit, extra.span, message)]);
    }
    assignments.iter().for_each(|it| checker.statement(it));
    checker.errors.truncate(100);
    if checker.errors.is_empty() { Ok(checker.finish()) } else { Err(checker.errors) }
}

/// The error for `target += ...` and its kin, whose operator is at `span`.
pub(crate) fn compound_assignment(target: &Reference, operator: &str, span: Span) -> Diagnostic {
    let (name, indices) = (&target.tensor.text, commas(target.indices.iter().map(|it| &it.text)));
    let (indices, sign) = (format!("({indices})").replace("()", ""), &operator[..1]);
    let message = format!("`{operator}` would change `{name}`, but a tensor is assigned once");
    let help = format!(
        "give the result a new name, as in `{name}_new{indices} = {name}{indices} {sign} (...)`"
    );
    Diagnostic::error(Code::AssignedTwice, span, message).help(help)
}

struct Checker {
    program: Program,
    errors: Vec<Diagnostic>,
    /// For each size, one that it must equal: itself or an earlier one.
    equals: Vec<usize>,
    /// The first index of the current statement.
    first_index: usize,
}

impl Checker {
    fn statement(&mut self, Assignment { target, value, span }: &Assignment) {
        self.first_index = self.program.indices.len();
        let reads = value.reads();
        if reads.len() > STATEMENT_READS
            || reads.iter().chain([&target]).any(|it| it.indices.len() > MAX_RANK)
            || names(value).len() > STATEMENT_INDICES
        {
            let message = format!(
                "a statement may have {STATEMENT_READS} operands and {STATEMENT_INDICES} indices, \
                 and a tensor {MAX_RANK} modes"
            );
            return self.errors.push(Diagnostic::error(Code::Limit, *span, message));
        }
        let resolved = value.map(&mut |read| self.access(read, Role::Input));
        for read in resolved.reads() {
            let role = &mut self.program[read.tensor].role;
            *role = if *role == Role::Input { Role::Input } else { Role::Temporary };
        }
        let kept: Vec<_> = target.indices.iter().map(|it| it.text.as_str()).collect();
        self.divisors(value, &kept);
        self.target(target, &names(value));
        let (target, expansion) = (self.access(target, Role::Output), Expansion::Loops);
        let statement =
            Statement { target, value: resolved, expansion, is_forced: false, span: *span };
        self.program.statements.push(statement);
    }

    fn target(&mut self, target: &Reference, on_the_right: &[&str]) {
        let Name { text: name, span } = &target.tensor;
        if let Some(earlier) = self.program.find(name).map(|id| &self.program[id]) {
            let verb = if earlier.role == Role::Input { "read" } else { "assigned" };
            let message = format!("`{name}` is assigned after it has been {verb}");
            let error = Diagnostic::error(Code::AssignedTwice, *span, message)
                .related(earlier.span, format!("{verb} here"))
                .help(ASSIGNED_ONCE);
            self.errors.push(error);
        }
        for Name { text, span } in &target.indices {
            if !on_the_right.contains(&text.as_str()) {
                let message = format!("`{text}` is not on the right side, so its size is unknown");
                let help = "to repeat values along it, multiply by a vector of ones that has it";
                self.errors.push(Diagnostic::error(Code::BadIndex, *span, message).help(help));
            }
        }
    }

    /// `outside` holds the indices that the target and the enclosing products use.
    fn divisors(&mut self, expr: &Expr<Reference>, outside: &[&str]) {
        if let Expr::Divisor(_) = expr {
            for read in expr.reads() {
                let id = self.program.find(&read.tensor.text).expect("reads are resolved first");
                let reason = "it is also a divisor, which needs every element";
                self.program[id].dense_use.get_or_insert((read.span, reason.into()));
                for index in read.indices.iter().filter(|it| !outside.contains(&&*it.text)) {
                    let message = format!("`{}` is summed within a divisor", index.text);
                    let help = "assign the divisor, or the quotient, to a temporary first";
                    self.errors
                        .push(Diagnostic::error(Code::BadIndex, index.span, message).help(help));
                }
            }
            return;
        }
        let of_children: Vec<_> = expr.children().iter().map(names).collect();
        let sharing = |name: &str| of_children.iter().filter(|it| it.contains(&name)).count();
        let mut outside = outside.to_vec();
        if let Expr::Product(_) = expr {
            outside.extend(names(expr).into_iter().filter(|name| sharing(name) > 1));
        }
        expr.children().iter().for_each(|child| self.divisors(child, &outside));
    }

    /// `role` is for a tensor that is new.
    fn access(&mut self, reference: &Reference, role: Role) -> Access {
        let indices: Vec<_> = reference.indices.iter().map(|it| self.index(&it.text)).collect();
        let (name, shape, span) =
            (&reference.tensor.text, self.program.sizes_of(&indices), reference.span);
        let Some(tensor) = self.program.find(name) else {
            let (name, format) = (name.clone(), Format::dense(shape.len()));
            let new = Tensor { name, role, shape, format, is_chosen: false, dense_use: None, span };
            self.program.tensors.push(new);
            return Access { tensor: TensorId(self.program.tensors.len() - 1), indices };
        };
        let known = self.program[tensor].clone();
        if known.shape.len() != shape.len() {
            let message = format!("`{name}` has rank {} here", shape.len());
            let other = format!("and rank {} here", known.shape.len());
            self.errors
                .push(Diagnostic::error(Code::BadIndex, span, message).related(known.span, other));
        }
        for (a, b) in known.shape.iter().zip(&shape) {
            let (a, b) = (self.root(a.0), self.root(b.0));
            self.equals[a.max(b)] = a.min(b);
        }
        Access { tensor, indices }
    }

    fn index(&mut self, name: &str) -> IndexId {
        let indices = &mut self.program.indices;
        let known = (self.first_index..indices.len()).find(|&it| indices[it].name == name);
        IndexId(known.unwrap_or_else(|| {
            indices.push(IndexInfo { name: name.into(), size: SizeId(self.equals.len()) });
            self.equals.push(self.equals.len());
            indices.len() - 1
        }))
    }

    fn root(&self, mut size: usize) -> usize {
        while self.equals[size] != size {
            size = self.equals[size];
        }
        size
    }

    /// Gives equal sizes one number.
    fn finish(self) -> Program {
        let (mut program, mut numbers) = (self.program, Vec::new());
        for (size, &equal) in self.equals.iter().enumerate() {
            numbers.push(if equal == size { SizeId(program.sizes) } else { numbers[equal] });
            program.sizes += usize::from(equal == size);
        }
        let of_tensors = program.tensors.iter_mut().flat_map(|it| &mut it.shape);
        let of_indices = program.indices.iter_mut().map(|it| &mut it.size);
        of_tensors.chain(of_indices).for_each(|size| *size = numbers[size.0]);
        program
    }
}

fn names(expr: &Expr<Reference>) -> Vec<&str> {
    distinct(expr.reads().into_iter().flat_map(|it| &it.indices).map(|it| it.text.as_str()))
}
