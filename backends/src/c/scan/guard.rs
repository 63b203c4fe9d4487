//! The checks before a region's new loops. Each jumps to the original loops if it fails.

use foehn_middle::affine::guard::{Check, Extent, Guard, Interval, Layout, Premises};
use foehn_middle::affine::{Cond, Expr};

use super::printer::{Printer, grouped};
use crate::code::emit;

pub struct GuardPrinter<'a, 'b> {
    pub printer: &'a mut Printer<'b>,
    pub premises: &'a Premises,
    /// The label of the original loops.
    pub original: &'a str,
    pub has_jumped: bool,
}

impl GuardPrinter<'_, '_> {
    pub fn guard(&mut self, guard: &Guard) {
        for assumption in &self.premises.assumptions {
            self.give_up_if(&format!("!({assumption})"));
        }
        guard.checks.iter().for_each(|check| self.check(check));
        if !guard.extents.is_empty() {
            self.overlaps(&guard.extents);
        }
    }

    /// Gives up if one of some allocations failed.
    pub fn require_memory(&mut self, names: &[String]) {
        if !names.is_empty() {
            emit!(self.printer.code, "if (!{}) {{", names.join(" || !"));
            names.iter().for_each(|name| emit!(self.printer.code, "__builtin_free({name});"));
            emit!(self.printer.code, "goto {};", self.original);
            emit!(self.printer.code, "}}");
            self.has_jumped = true;
        }
    }

    fn give_up_if(&mut self, condition: &str) {
        emit!(self.printer.code, "if ({condition}) goto {};", self.original);
        self.has_jumped = true;
    }

    fn check(&mut self, check: &Check) {
        match check {
            Check::Load { param, when } => {
                let text = self.printer.params[*param].clone();
                let name = self.printer.name_after(&text);
                let value = match &self.premises.params[*param].factors[..] {
                    [] => self.or_zero(when, &text),
                    factors => self.printer.product(&1.into(), factors),
                };
                emit!(self.printer.code, "const long {name} __attribute__((unused)) = {value};");
                self.printer.params[*param] = name;
            }
            Check::Never(condition) => self.give_up_if(&self.printer.condition(condition)),
            Check::Fits { when, terms, range: [least, greatest] } => {
                let [low, high] = self.ends(terms);
                let when = self.printer.operand_of_and(when);
                self.give_up_if(&format!("{when} && ({low} < {least} || {high} > {greatest})"));
            }
            Check::Injective { when, terms } => {
                let when = self.printer.operand_of_and(when);
                for own in terms.iter().filter(|it| !it.stride.is_empty() && it.first != it.last) {
                    self.give_up_if(&format!("{when} && {}", self.is_too_short(own, terms)));
                }
            }
        }
    }

    fn or_zero(&self, when: &Cond, value: &str) -> String {
        match *when == Cond::TRUE {
            true => value.into(),
            false => format!("{} ? {value} : 0", self.printer.operand_of_and(when)),
        }
    }

    /// Whether the terms with strides no longer than that of `own` can add up to one step of it.
    fn is_too_short(&self, own: &Interval, terms: &[Interval]) -> String {
        let size = |it: &Interval| {
            let stride = self.printer.product(&1.into(), &it.stride);
            self.printer.invoke("FOEHN_ABS", &[&stride])
        };
        let others = terms.iter().filter(|it| it.stride != own.stride).map(|it| {
            let steps = self.printer.expr(&(it.last.clone() - it.first.clone()));
            match it.stride.is_empty() {
                true => steps,
                false => format!("({0} <= {1}) * {0} * {2}", size(it), size(own), grouped(steps)),
            }
        });
        format!("{} <= {}", size(own), others.collect::<Vec<_>>().join(" + "))
    }

    /// The least and the greatest sum. A stride may be negative.
    fn ends(&self, terms: &[Interval]) -> [String; 2] {
        [("FOEHN_MIN", 0), ("FOEHN_MAX", 1)].map(|(extreme, end)| {
            let each = terms.iter().map(|it| {
                let both = [&it.first, &it.last].map(|end| self.printer.product(end, &it.stride));
                match it.stride.is_empty() {
                    true => both[end].clone(),
                    false => self.printer.invoke(extreme, &[&both[0], &both[1]]),
                }
            });
            each.reduce(|sum, term| format!("{sum} + {term}")).unwrap_or_else(|| "0".into())
        })
    }

    fn overlaps(&mut self, extents: &[Extent]) {
        const TYPE: &str = "struct foehn_extent";
        emit!(self.printer.code, "/* No memory that the loops write may have a second name. */");
        emit!(self.printer.code, "{TYPE} {{ __UINTPTR_TYPE__ first, end; int is_written; }};");
        let (tables, plain): (Vec<_>, Vec<_>) = extents.iter().partition(|it| !it.rows.is_empty());
        if tables.is_empty() {
            emit!(self.printer.code, "{TYPE} foehn_extents[{}];", plain.len());
        } else {
            let counts = tables.iter().map(|Extent { when, rows, .. }| {
                let lengths: Vec<_> =
                    rows.iter().map(|it| it.last.clone() - it.first.clone() + 1).collect();
                grouped(self.or_zero(when, &self.printer.product(&1.into(), &lengths)))
            });
            let count = counts.fold((plain.len() + 1).to_string(), |sum, it| sum + " + " + &it);
            emit!(
                self.printer.code,
                "{TYPE} *const foehn_extents = ({TYPE} *)__builtin_malloc(sizeof({TYPE}) * ({count}));"
            );
            self.give_up_if("!foehn_extents");
        }
        emit!(self.printer.code, "long foehn_count = 0;");
        extents.iter().for_each(|extent| self.extent(extent));
        let test = self.printer.invoke("FOEHN_OVERLAP", &["foehn_extents", "foehn_count"]);
        emit!(self.printer.code, "const int foehn_overlap = {test};");
        if !tables.is_empty() {
            emit!(self.printer.code, "__builtin_free(foehn_extents);");
        }
        self.give_up_if("foehn_overlap");
    }

    fn extent(&mut self, Extent { object, when, rows, is_row, terms }: &Extent) {
        let (object, mark) = (&self.premises.objects[*object], self.printer.scope.mark());
        let (mut row, mut head) = (object.name.clone(), String::new());
        if *when != Cond::TRUE {
            head = format!("if ({}) ", self.printer.condition(when));
        }
        for (depth, Interval { first, last, .. }) in rows.iter().enumerate() {
            let name = self.printer.name_after("row");
            let [first, last] = [first, last].map(|it| self.printer.expr(it));
            head += &format!("for (long {name} = {first}; {name} <= {last}; {name}++) ");
            self.printer.counters.insert(depth, name);
            row += &format!("[{}]", self.printer.expr(&Expr::counter(depth)));
        }
        if *is_row != Cond::TRUE {
            head += &format!("if ({}) ", self.printer.condition(is_row));
        }
        let (address, element) = match &object.layout {
            Layout::Whole { address, pointee } => (address.clone(), pointee.clone()),
            _ => (row.clone(), row + "[0]"),
        };
        let ([first, last], is_written) = (self.ends(terms), u8::from(object.is_written));
        let arguments = [&*address, &element, &first, &last, &is_written.to_string()];
        let note = self.printer.invoke("FOEHN_EXTENT", &arguments);
        emit!(self.printer.code, "{head}{note};");
        self.printer.scope.release(mark);
    }
}
