//! Reads the head of a `for` loop as a set of iterations, if it is affine.

use foehn_middle::affine::{Atom, Cond, Counter, Expr};

use super::parse::Node;
use super::reader::{Fact, Loop, Meaning, Reader};
use super::types::{Class, Integer, Interval};

impl Reader<'_> {
    /// Opens a loop and returns its iterations. If it fails, the caller closes what it has opened.
    pub fn open_loop(&mut self, node: Node) -> Option<Cond> {
        let (name, start, ty, base) = self.initializer(node.field("initializer")?)?;
        let mut is_disturbed = leaves_early(node.part("body"));
        node.part("body").walk(&mut |it| {
            is_disturbed |= it.target().is_some_and(|it| self.spelling(it) == name);
        });
        if is_disturbed {
            return None;
        }
        let (start, depth) = (self.formula(start, ty)?, self.loops.len());
        let on_start = self.notes.len();
        let update = node.field("update")?;
        let step = self.perhaps(false, |this| this.step(update, &name)).filter(|&it| it != 0)?;
        let counter = Counter { id: node.tokens().start, name: name.clone(), is_falling: step < 0 };
        let (first, [least, greatest]) = (self.range(&start.clone().into()), ty.range());
        let range = if step < 0 { [least, first[1]] } else { [first[0], greatest] };
        self.loops.push(Loop { counter, ty, base, range });
        self.names.push((name, Meaning::Counter(depth)));

        let condition = Cond::TRUE.and(self.condition(node.field("condition")?)?);
        let last = self.limit(&condition, step)?;
        let (value, progress) = (Expr::counter(depth), Expr::counter(depth) - start);
        let progress = progress * step.signum();
        let mut visited = progress.clone().at_least(0);
        if step.abs() > 1 {
            visited = visited.and(progress.clone().modulo(step.abs()).equals(0));
        }

        // The condition is also tested one step past the last iteration.
        let earlier: Vec<_> =
            (0..=depth).map(|it| Expr::counter(it) - if it == depth { step } else { 0 }).collect();
        let at_start = self.domain.clone().and(progress.clone().equals(0));
        let goes_on = progress.equals(0).or(condition.map(&|it| it.at(&earlier)));
        let tested = self.domain.clone().and(visited.clone()).and(goes_on);
        if !ty.is_signed || ty != ty.promoted() {
            self.note(Fact::Within(value.into(), ty.range()));
        }
        let first = first.map(|end| end.clamp(least, greatest));
        self.loops[depth].range = hull(first, last.saturating_add(step));
        let (on_condition, around) = (self.notes.split_off(on_start), self.domain.clone());
        self.file_notes(&around, &around);
        self.notes = on_condition;
        self.file_notes(&tested, &at_start);
        let body = if step < 0 { [last, first[1]] } else { [first[0], last] };
        self.loops[depth].range = body.map(|end| end.clamp(least, greatest));
        Some(visited.and(condition))
    }

    /// The farthest value of the innermost counter for which a condition could hold. Once that
    /// fails it must stay false, and it must come to fail.
    fn limit(&self, condition: &Cond, step: i64) -> Option<i64> {
        let (Cond::All(parts), depth) = (condition, self.loops.len() - 1) else { return None };
        let mut limits = Vec::new();
        for part in parts.iter().filter(|it| it.has(&|atom| *atom == Atom::Counter(depth))) {
            let Cond::NotNegative(margin) = part else { return None };
            let slope = margin.factor_of(&Atom::Counter(depth));
            let rest = margin.clone() - Expr::counter(depth) * slope;
            if rest.mentions(depth) || slope.signum() == step.signum() {
                return None;
            }
            limits.push(self.range(&rest.into())[1].div_euclid(slope.abs()));
        }
        limits.into_iter().min().map(|it| it.saturating_mul(step.signum()))
    }

    /// The counter, its first value, its type, and how that is spelled.
    fn initializer<'t>(&mut self, node: Node<'t>) -> Option<(String, Node<'t>, Integer, String)> {
        if node.kind() == "declaration" {
            let ty = self.surroundings.specifiers(&self.unit.tokens[node.tokens()])?;
            let [only] = node.declarators().try_into().ok()?;
            let name = only.field("declarator").filter(|it| it.kind() == "identifier")?;
            let integer = ty.class.integer().filter(|_| ty.levels.is_empty())?;
            return Some((self.spelling(name), only.field("value")?, integer, ty.base));
        }
        let name = self.spelling(
            node.target().filter(|it| it.kind() == "identifier" && node.operator() == "=")?,
        );
        let (class, base) = match (self.meaning(&name), self.surroundings.get(&name)) {
            (Some(Meaning::Local { array, class, .. }), _) => {
                (class, self.listing.elements[array].clone())
            }
            (Some(_), _) => return None,
            (None, Some(it)) if it.is_scalar() && !it.is_volatile => (it.class, it.base.clone()),
            (None, Some(_)) => return None,
            (None, None) => {
                self.assume_type(&name, Integer::INT);
                self.assume(format!("sizeof({name}) == sizeof(int)"));
                (Class::Integer(Integer::INT), "int".into())
            }
        };
        Some((name, node.part("right"), class.integer()?, base))
    }

    fn step(&mut self, update: Node, name: &str) -> Option<i64> {
        let is_counter = |this: &Self, node: Node| this.spelling(node.bare()) == name;
        update.target().filter(|&it| is_counter(self, it))?;
        let (operator, amount) = match update.operator() {
            "++" => return Some(1),
            "--" => return Some(-1),
            "=" => match update.part("right").bare() {
                sum if sum.kind() != "binary_expression" => return None,
                sum if is_counter(self, sum.part("left")) => (sum.operator(), sum.part("right")),
                sum if is_counter(self, sum.part("right")) && sum.operator() == "+" => {
                    ("+", sum.part("left"))
                }
                _ => return None,
            },
            compound => (compound.trim_end_matches('='), update.part("right")),
        };
        match operator {
            "+" => self.number(amount),
            "-" => self.number(amount).map(|it| -it),
            _ => None,
        }
    }
}

fn hull([least, greatest]: Interval, value: i64) -> Interval {
    [least.min(value), greatest.max(value)]
}

/// Whether the body of a loop has a `break` or `continue` of that loop.
fn leaves_early(node: Node) -> bool {
    match node.kind() {
        "break_statement" | "continue_statement" => true,
        "for_statement" | "while_statement" | "do_statement" => false,
        _ => node.children().into_iter().any(leaves_early),
    }
}
