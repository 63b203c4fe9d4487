//! Prints the body of a tensor nest. C and Rust differ here only in spelling.
//!
//! Blocks are printed from their end, so that a declaration knows whether anything uses or changes it.

use std::collections::{BTreeMap, BTreeSet};

use foehn_backends::code::commas;
use foehn_backends::names::{Scope, c_identifier};
use foehn_middle::loops::{Index, Var};
use foehn_middle::scalar::Constant;

use crate::Program;
use crate::nest::{Array, Condition, Float, Integer, LevelId, LoopKind, Nest, Place, Stmt};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Rust,
}

/// What the function around a body declares, and the words that only Rust reserves.
const OWN_NAMES: &str = "program out work above sizes min max seek rt _ abstract as async await \
    become box crate dyn final fn gen impl in let loop macro match mod move mut override priv pub \
    ref self super trait type unsafe unsized use where yield";

pub struct Body {
    /// They end in `{` or start with `}` where a block does.
    pub lines: Vec<String>,
    /// What the lines use, with its name.
    pub arrays: BTreeMap<Array, String>,
    pub sizes: Vec<(String, usize)>,
}

pub fn print(program: &Program, nest: &Nest, language: Language) -> Body {
    let mut scope = Scope::with(OWN_NAMES.split_whitespace());
    let names = nest.vars.iter().map(|name| scope.fresh(&identifier(name))).collect();
    let (lines, arrays, used, changed) = Default::default();
    let mut printer =
        Printer { program, nest, language, scope, names, lines, arrays, used, changed };
    printer.block(&nest.body);
    let Printer { mut lines, arrays, used, names, .. } = printer;
    lines.reverse();
    let sizes = nest.sizes.iter().filter(|(var, _)| used.contains(var));
    let sizes = sizes.map(|(var, size)| (names[var.0 as usize].clone(), size.0)).collect();
    Body { lines, arrays, sizes }
}

/// No macro has a lower-case word after `_`, so such a name may keep its capital.
fn identifier(name: &str) -> String {
    let spelled = c_identifier(name);
    let has_suffix = name.rsplit_once('_').is_some_and(|(_, suffix)| {
        suffix.len() > 1 && suffix.starts_with(|c: char| c.is_ascii_lowercase())
    });
    let is_capital = name.starts_with(|c: char| c.is_ascii_uppercase());
    spelled.strip_suffix('_').filter(|_| has_suffix && is_capital).unwrap_or(&spelled).to_owned()
}

struct Printer<'a> {
    program: &'a Program,
    nest: &'a Nest,
    language: Language,
    scope: Scope,
    names: Vec<String>,
    /// The last first.
    lines: Vec<String>,
    arrays: BTreeMap<Array, String>,
    used: BTreeSet<Var>,
    changed: BTreeSet<Var>,
}

impl Printer<'_> {
    fn pick<T>(&self, c: T, rust: T) -> T {
        if self.language == Language::C { c } else { rust }
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block.iter().rev() {
            let line = self.stmt(stmt);
            self.lines.extend(line);
        }
    }

    fn closed(&mut self, end: &str, body: &[Stmt]) {
        self.lines.push(end.into());
        self.block(body);
    }

    /// Prints all but the first line, and returns that.
    fn stmt(&mut self, stmt: &Stmt) -> Option<String> {
        Some(match stmt {
            Stmt::Let(var, _) | Stmt::LetFloat(var, _) if !self.used.contains(var) => return None,
            Stmt::Let(var, value) => {
                let value = self.integer(value);
                self.declare(*var, self.pick("int64_t", "i64"), &value)
            }
            Stmt::LetFloat(var, value) => {
                let value = self.float(value, 0);
                self.declare(*var, self.pick("foehn_real", self.program.element.name()), &value)
            }
            Stmt::Set(var, value) => {
                self.changed.insert(*var);
                format!("{} = {};", self.var(*var), self.integer(value))
            }
            Stmt::LetLanes(var, count) => {
                let (name, zero) = (self.var(*var), self.number(0.0));
                self.pick(
                    format!("foehn_real {name}[{count}] = {{0}};"),
                    format!("let mut {name} = [{zero}; {count}];"),
                )
            }
            Stmt::For { var, from, to, kind, body } => self.for_loop(*var, [from, to], *kind, body),
            // Rust has no portable prefetch, and so no use for a block that only prefetches.
            Stmt::Prefetch(..) if self.language == Language::Rust => return None,
            Stmt::If { then, .. }
                if self.language == Language::Rust
                    && matches!(then.last(), Some(Stmt::Prefetch(..))) =>
            {
                return None;
            }
            Stmt::Prefetch(array, at) => {
                format!("FOEHN_FETCH({}, {});", self.array(*array), self.index(at))
            }
            Stmt::Add(Place::Lane(var, lane), value) => {
                format!("{} += {};", self.lane(*var, lane), self.float(value, 0))
            }
            Stmt::While { condition, body } => {
                self.closed("}", body);
                self.head("while", condition)
            }
            Stmt::If { condition, then, otherwise } => {
                self.closed("}", otherwise);
                self.lines.extend((!otherwise.is_empty()).then(|| "} else {".into()));
                self.block(then);
                self.head("if", condition)
            }
            Stmt::Store(at, value) => self.update(at, ["=", "set"], value),
            Stmt::Add(Place::Element(at), value) => self.update(at, ["+=", "add"], value),
            Stmt::Add(Place::Variable(var), value) => {
                self.changed.insert(*var);
                format!("{} += {};", self.var(*var), self.float(value, 0))
            }
            Stmt::Add(Place::Workspace(at), value) => {
                let call = self.pick("foehn_scatter(&work, ", "work.scatter(");
                format!("{call}{}, {});", self.index(at), self.float(value, 0))
            }
            Stmt::Append(last, value) => {
                let call = self.pick("foehn_append(out, ", "out.append(");
                format!("{call}{}, {});", self.index(last), self.float(value, 0))
            }
            Stmt::Drain => self.pick("foehn_drain(&work, out);", "work.drain(out);").into(),
            Stmt::Close(above) => {
                let (count, list) = (above.len(), commas(above.iter().map(|it| self.index(it))));
                match self.language {
                    Language::Rust => format!("out.close(&[{list}]);"),
                    Language::C if count == 0 => "foehn_close(out, 0, NULL);".into(),
                    Language::C => {
                        self.lines.push(format!("foehn_close(out, {count}, above);"));
                        format!("const int64_t above[] = {{{list}}};")
                    }
                }
            }
        })
    }

    fn for_loop(&mut self, var: Var, range: [&Index; 2], kind: LoopKind, body: &[Stmt]) -> String {
        let (i, [from, to]) = (self.var(var), range.map(|it| self.index(it)));
        if let (LoopKind::Unrolled(count), Language::C) = (kind, self.language) {
            self.lines.push("}".into());
            for copy in (0..count).rev() {
                self.closed("}", body);
                self.lines.push("{".into());
                self.lines.extend((copy > 0).then(|| format!("if (++{i} == {to}) break;")));
            }
        } else {
            self.closed("}", body);
        }
        let hint = match kind {
            LoopKind::Independent => "FOEHN_SIMD ",
            LoopKind::Lanes => "FOEHN_LANES ",
            LoopKind::Plain | LoopKind::Unrolled(_) => "",
        };
        self.pick(
            format!("{hint}for (int64_t {i} = {from}; {i} < {to}; {i}++) {{"),
            format!("for {i} in {from}..{to} {{"),
        )
    }

    fn lane(&mut self, var: Var, lane: &Index) -> String {
        format!("{}[{}{}]", self.var(var), self.index(lane), self.pick("", " as usize"))
    }

    fn declare(&self, var: Var, ty: &str, value: &str) -> String {
        let name = &self.names[var.0 as usize];
        let (constant, mutable) =
            if self.changed.contains(&var) { ("", "mut ") } else { ("const ", "") };
        self.pick(
            format!("{constant}{ty} {name} = {value};"),
            format!("let {mutable}{name}: {ty} = {value};"),
        )
    }

    fn head(&mut self, keyword: &str, condition: &Condition) -> String {
        let condition = self.condition(condition);
        self.pick(format!("{keyword} ({condition}) {{"), format!("{keyword} {condition} {{"))
    }

    fn update(&mut self, at: &Index, [operator, method]: [&str; 2], value: &Float) -> String {
        let target = self.array(Array::Values(self.nest.target));
        let (at, value) = (self.index(at), self.float(value, 0));
        self.pick(
            format!("{target}[{at}] {operator} {value};"),
            format!("{target}.{method}({at}, {value});"),
        )
    }

    fn var(&mut self, var: Var) -> String {
        self.used.insert(var);
        self.names[var.0 as usize].clone()
    }

    fn array(&mut self, array: Array) -> String {
        let (tensor, suffix) = match array {
            Array::Pos(LevelId(tensor, level)) => (tensor, format!("pos{level}")),
            Array::Crd(LevelId(tensor, level)) => (tensor, format!("crd{level}")),
            Array::Values(tensor) => (tensor, "values".into()),
        };
        let name = identifier(&format!("{}_{suffix}", self.program[tensor].name));
        self.arrays.entry(array).or_insert_with(|| self.scope.fresh(&name)).clone()
    }

    fn load(&mut self, array: Array, at: &Index) -> String {
        let (array, at) = (self.array(array), self.index(at));
        self.pick(format!("{array}[{at}]"), format!("{array}.at({at})"))
    }

    fn index(&mut self, index: &Index) -> String {
        index.leaves(&mut |leaf| {
            if let Index::Var(var) = leaf {
                self.used.insert(*var);
            }
        });
        let leaf = |leaf: &Index| match leaf {
            Index::Var(var) => self.names[var.0 as usize].clone(),
            _ => unreachable!("a tensor nest has no parameters"),
        };
        index.spell(&leaf, self.pick("foehn_", "i64::"))
    }

    fn integer(&mut self, integer: &Integer) -> String {
        match integer {
            Integer::Index(index) => self.index(index),
            Integer::Pos(level, at) => self.load(Array::Pos(*level), at),
            Integer::Crd(level, at) => self.load(Array::Crd(*level), at) + self.pick("", " as i64"),
            Integer::Count(LevelId(tensor, level)) => self.pick(
                format!("program->slots[{}].tensor.levels[{level}].crd_count", tensor.0),
                format!("program.crd({}, {level}).count as i64", tensor.0),
            ),
            Integer::Seek { level, from, to, least } => {
                let crd = self.array(Array::Crd(*level));
                let arguments = commas([from, to, least].map(|it| self.index(it)));
                self.pick(
                    format!("foehn_seek({crd}, {arguments})"),
                    format!("{crd}.seek({arguments})"),
                )
            }
            Integer::Select(condition, then, otherwise) => {
                let (then, otherwise) = (self.integer(then), self.index(otherwise));
                self.select(condition, &then, &otherwise)
            }
        }
    }

    fn select(&mut self, condition: &Condition, then: &str, otherwise: &str) -> String {
        let condition = self.condition(condition);
        self.pick(
            format!("{condition} ? {then} : {otherwise}"),
            format!("if {condition} {{ {then} }} else {{ {otherwise} }}"),
        )
    }

    fn condition(&mut self, condition: &Condition) -> String {
        let (parts, operator) = match condition {
            Condition::Always => return "true".into(),
            Condition::Less(x, y) => return format!("{} < {}", self.index(x), self.index(y)),
            Condition::Equal(x, y) => return format!("{} == {}", self.index(x), self.index(y)),
            Condition::All(parts) => (parts, " && "),
            Condition::Any(parts) => (parts, " || "),
        };
        let part = |part: &Condition| match part {
            Condition::All(_) | Condition::Any(_) => format!("({})", self.condition(part)),
            _ => self.condition(part),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(operator)
    }

    /// In brackets if it binds less tightly than `least`: 1 as a sum, 2 as a product, 3 as a sign.
    fn float(&mut self, float: &Float, least: u8) -> String {
        let (binding, text) = match float {
            Float::Number(number) => (3, self.number(*number)),
            Float::Var(var) => (4, self.var(*var)),
            Float::Lane(var, lane) => (4, self.lane(*var, lane)),
            Float::Load(tensor, at) => (4, self.load(Array::Values(*tensor), at)),
            Float::Negate(operand) => (3, format!("-{}", self.float(operand, 4))),
            Float::Binary(operator, operands) => {
                let own = if "+-".contains(*operator) { 1 } else { 2 };
                let (x, y) = (self.float(&operands[0], own), self.float(&operands[1], own + 1));
                (own, format!("{x} {operator} {y}"))
            }
            Float::When(condition, value) => {
                let (value, zero) = (self.float(value, 1), self.number(0.0));
                (0, self.select(condition, &value, &zero))
            }
        };
        if binding < least { format!("({text})") } else { text }
    }

    fn number(&self, number: f64) -> String {
        let constant = Constant::float(self.program.element, number);
        self.pick(
            foehn_backends::c::literal(constant),
            foehn_backends::rust::constant(constant, ""),
        )
    }
}
