//! The loops, subscripts and temporaries of a scan, in C.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use foehn_middle::affine::{
    Atom, Cell, Cond, Dim, Expr, Home, Instance, Listing, Loop, Mode, Piece, Region, Scan, Step,
    Temporary,
};

use crate::code::{Code, emit};
use crate::names::{Scope, c_identifier};

/// Each with its parameters and its body.
const MACROS: [(&str, &str); 8] = [
    ("FOEHN_ABS", "(x) ((x) < 0 ? -(x) : (x))"),
    ("FOEHN_MIN", "(x, y) ((x) < (y) ? (x) : (y))"),
    ("FOEHN_MAX", "(x, y) ((x) > (y) ? (x) : (y))"),
    ("FOEHN_FLOOR", "(x, d) ((x) / (d) - ((x) % (d) < 0))"),
    ("FOEHN_MOD", "(x, d) ((x) % (d) + ((x) % (d) < 0) * (d))"),
    ("FOEHN_OMP", "(call, otherwise) otherwise"),
    (
        "FOEHN_EXTENT",
        r"(address, element, low, high, writes) ( \
  foehn_extents[foehn_count].first = (__UINTPTR_TYPE__)(address) + (low) * sizeof(element), \
  foehn_extents[foehn_count].end = (__UINTPTR_TYPE__)(address) + ((high) + 1) * sizeof(element), \
  foehn_extents[foehn_count++].is_written = (writes))",
    ),
    // A table may have many rows, so this sorts the extents and does not compare all pairs.
    (
        "FOEHN_OVERLAP",
        r"(all, count) __extension__({ \
  for (long foehn_gap = count; foehn_gap > 1;) { \
    foehn_gap = foehn_gap / 3 + 1; \
    for (long foehn_next = foehn_gap; foehn_next < count; foehn_next++) { \
      const struct foehn_extent foehn_own = all[foehn_next]; \
      long foehn_at = foehn_next; \
      for (; foehn_at >= foehn_gap && all[foehn_at - foehn_gap].first > foehn_own.first; foehn_at -= foehn_gap) \
        all[foehn_at] = all[foehn_at - foehn_gap]; \
      all[foehn_at] = foehn_own; \
    } \
  } \
  __UINTPTR_TYPE__ foehn_touched = 0, foehn_written = 0; \
  long foehn_at = 0; \
  for (; foehn_at < count; foehn_at++) { \
    if (all[foehn_at].first < (all[foehn_at].is_written ? foehn_touched : foehn_written)) break; \
    if (all[foehn_at].end > foehn_touched) foehn_touched = all[foehn_at].end; \
    if (all[foehn_at].is_written) foehn_written = all[foehn_at].end; \
  } \
  foehn_at < count; })",
    ),
];

/// An array whose elements lie one after another, the last subscript moving fastest.
struct Flat {
    name: String,
    /// For each dimension, also its first subscript and its length in C.
    dims: Vec<(Dim, String, String)>,
    /// What comes before the subscripts: the number of a thread.
    prefix: Option<String>,
}

pub struct Printer<'a> {
    pub code: Code,
    pub scope: Scope,
    pub params: Vec<String>,
    pub counters: BTreeMap<usize, String>,
    region: &'a Region,
    listing: &'a Listing,
    scan: &'a Scan,
    integer: &'static str,
    flats: BTreeMap<usize, Flat>,
    thread: Option<String>,
    used_macros: RefCell<BTreeSet<&'static str>>,
}

pub fn grouped(text: String) -> String {
    let mut depth = 0;
    let is_loose = text.chars().any(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && matches!(c, ' ' | '-')
    });
    if is_loose { format!("({text})") } else { text }
}

impl<'a> Printer<'a> {
    pub fn new(
        region: &'a Region,
        listing: &'a Listing,
        scan: &'a Scan,
        integer: &'static str,
        depth: usize,
    ) -> Self {
        Printer {
            code: Code::indented(depth),
            scope: Scope::with(listing.taken.iter().map(String::as_str)),
            params: region.params.clone(),
            region,
            listing,
            scan,
            integer,
            counters: BTreeMap::new(),
            flats: BTreeMap::new(),
            thread: None,
            used_macros: RefCell::default(),
        }
    }

    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.code).finish()
    }

    /// A new name that recalls some text of the user's.
    pub fn name_after(&mut self, text: &str) -> String {
        let words: Vec<_> =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let name = c_identifier(&words.join("_").to_ascii_lowercase());
        self.scope.fresh(&format!("{}_", name.trim_end_matches('_')))
    }

    /// The directives for before and after the code.
    pub fn macros(&self) -> (String, String) {
        let used = self.used_macros.borrow();
        let used = MACROS.iter().filter(|(name, _)| used.contains(name));
        let define = |&(name, rest): &(&str, &str)| match name {
            "FOEHN_OMP" => format!(
                "#ifdef _OPENMP\n#define {name}(call, otherwise) \
                 __extension__({{ extern int call(void); call(); }})\n#else\n#define {name}{rest}\n#endif\n"
            ),
            _ => format!("#define {name}{rest}\n"),
        };
        (
            used.clone().map(define).collect(),
            used.map(|(name, _)| format!("#undef {name}\n")).collect(),
        )
    }

    pub fn invoke(&self, name: &'static str, arguments: &[&str]) -> String {
        self.used_macros.borrow_mut().insert(name);
        format!("{name}({})", arguments.join(", "))
    }

    /// Halves the list, since each level of a macro doubles the text.
    fn extreme(&self, name: &'static str, all: &[Expr]) -> String {
        match all.split_at(all.len() / 2) {
            ([], [only]) => self.expr(only),
            (low, high) => {
                self.invoke(name, &[&self.extreme(name, low), &self.extreme(name, high)])
            }
        }
    }

    /// A multiple of a stride, as a term of a sum.
    pub fn product(&self, multiple: &Expr, stride: &[Expr]) -> String {
        if stride.is_empty() || multiple.as_constant() == Some(0) {
            return self.expr(multiple);
        }
        let own = (multiple.as_constant() != Some(1)).then_some(multiple);
        let factors = own.into_iter().chain(stride).map(|it| grouped(self.expr(it)));
        factors.collect::<Vec<_>>().join(" * ")
    }

    pub fn expr(&self, expr: &Expr) -> String {
        expr.spell(&|atom| match atom {
            Atom::Counter(depth) => self.counters[depth].clone(),
            Atom::Param(index) => self.params[*index].clone(),
            Atom::Floor(x, divisor) if divisor.count_ones() == 1 => {
                format!("({} >> {})", grouped(self.expr(x)), divisor.ilog2())
            }
            Atom::Mod(x, divisor) if divisor.count_ones() == 1 => {
                format!("({} & {})", grouped(self.expr(x)), divisor - 1)
            }
            Atom::Floor(x, divisor) => {
                self.invoke("FOEHN_FLOOR", &[&self.expr(x), &divisor.to_string()])
            }
            Atom::Mod(x, divisor) => {
                self.invoke("FOEHN_MOD", &[&self.expr(x), &divisor.to_string()])
            }
            Atom::Min(all) => self.extreme("FOEHN_MIN", all),
            Atom::Max(all) => self.extreme("FOEHN_MAX", all),
            Atom::Select(test, x, y) => {
                format!("({} ? {} : {})", self.condition(test), self.expr(x), self.expr(y))
            }
        })
    }

    pub fn condition(&self, condition: &Cond) -> String {
        let compare = |x: &Expr, operator: &str| {
            let (left, right) = x.sides();
            format!("{} {operator} {}", self.expr(&left), self.expr(&right))
        };
        let joined = |all: &[Cond], operator: &str| {
            all.iter().map(|it| self.operand_of_and(it)).collect::<Vec<_>>().join(operator)
        };
        match condition {
            Cond::NotNegative(x) if x.constant == -1 => compare(&(x.clone() + 1), ">"),
            Cond::NotNegative(x) => compare(x, ">="),
            Cond::Zero(x) => compare(x, "=="),
            Cond::All(all) if all.is_empty() => "1".into(),
            Cond::Any(all) if all.is_empty() => "0".into(),
            Cond::All(all) => joined(all, " && "),
            Cond::Any(all) => joined(all, " || "),
        }
    }

    pub fn operand_of_and(&self, condition: &Cond) -> String {
        match condition {
            Cond::All(all) | Cond::Any(all) if !all.is_empty() => {
                format!("({})", self.condition(condition))
            }
            _ => self.condition(condition),
        }
    }

    /// Says how a pointer's elements are laid out.
    pub fn lay_out(&mut self, array: usize, name: String, dims: &[Dim]) {
        let mut spelled = Vec::new();
        for (position, dim) in dims.iter().enumerate() {
            let mut bind = |what: &str, value: &Expr| match value.is_linear() {
                true => grouped(self.expr(value)),
                false => {
                    let constant = self.name_after(&format!("{name} {what}{position}"));
                    emit!(
                        self.code,
                        "const {} {constant} __attribute__((unused)) = {};",
                        self.integer,
                        self.expr(value)
                    );
                    constant
                }
            };
            spelled.push(match dim {
                Dim::Whole { first, length } => {
                    (dim.clone(), bind("first", first), bind("length", length))
                }
                Dim::Folded(length) => (dim.clone(), "0".into(), length.to_string()),
            });
        }
        self.flats.insert(array, Flat { name, dims: spelled, prefix: None });
    }

    /// Names the temporaries, and allocates those on the heap. Returns their names.
    pub fn allocate(&mut self, allocator: &str) -> Vec<String> {
        let mut names = Vec::new();
        for Temporary { array, origin, dims, home } in &self.scan.temporaries {
            let name = self.name_after(&self.region.arrays[*origin].name);
            self.lay_out(*array, name.clone(), dims);
            if *home == Home::Block {
                continue;
            }
            let mut factors = self.lengths(*array);
            if *home == Home::Thread {
                factors.insert(0, self.invoke("FOEHN_OMP", &["omp_get_max_threads", "1"]));
                let thread = self.thread.take().unwrap_or_else(|| {
                    let name = self.name_after("thread");
                    emit!(self.code, "const {} {name} __attribute__((unused)) = 0;", self.integer);
                    name
                });
                self.flats.entry(*array).and_modify(|it| it.prefix = Some(thread.clone()));
                self.thread = Some(thread);
            }
            let element = &self.listing.elements[*origin];
            factors.insert(0, format!("sizeof *{name}"));
            emit!(
                self.code,
                "{element} *const {name} = ({element} *){allocator}({});",
                factors.join(" * ")
            );
            names.push(name);
        }
        names
    }

    /// Those that are not 1.
    fn lengths(&self, array: usize) -> Vec<String> {
        self.flats[&array]
            .dims
            .iter()
            .map(|(.., length)| length.clone())
            .filter(|it| it != "1")
            .collect()
    }

    fn temporary(&self, array: usize) -> Option<&'a Temporary> {
        self.scan.temporaries.iter().find(|it| it.array == array)
    }

    /// An element of one of the user's arrays.
    fn element(&self, array: usize, subscripts: &[Expr]) -> String {
        let strides = self.listing.strides.get(&array).map_or(&[][..], Vec::as_slice);
        let (plain, flat) = subscripts.split_at(subscripts.len() - strides.len());
        let terms = flat.iter().zip(strides).map(|(it, stride)| self.product(it, stride));
        let sum = terms.reduce(|sum, term| match (&*sum, &*term) {
            ("0", only) | (only, "0") => only.to_owned(),
            _ => format!("{sum} + {term}"),
        });
        let all = plain.iter().map(|it| self.expr(it)).chain(sum);
        all.fold(self.region.arrays[array].name.clone(), |text, it| format!("{text}[{it}]"))
    }

    fn cell(&self, cell: &Cell) -> String {
        let subscripts = cell.exact().expect("only affine accesses are spelled anew");
        let Some(Flat { name, dims, prefix }) = self.flats.get(&cell.array) else {
            return self.element(cell.array, &subscripts);
        };
        let mut offset = prefix.clone();
        for (subscript, (dim, start, length)) in
            subscripts.into_iter().zip(dims).filter(|(_, it)| it.2 != "1")
        {
            let own = match dim {
                Dim::Folded(length) => self.expr(&subscript.modulo(*length)),
                Dim::Whole { first, .. } if first.is_linear() => {
                    self.expr(&(subscript - first.clone()))
                }
                Dim::Whole { .. } => format!("{} - {start}", self.expr(&subscript)),
            };
            offset = Some(
                offset
                    .map_or(own.clone(), |outer| format!("{} * {length} + {own}", grouped(outer))),
            );
        }
        match offset {
            None if self.temporary(cell.array).is_some_and(|it| it.home == Home::Block) => {
                name.clone()
            }
            offset => format!("{name}[{}]", offset.unwrap_or_else(|| "0".into())),
        }
    }

    pub fn block(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Loop(it) => self.for_loop(it),
            Step::If { condition, then, otherwise } => {
                emit!(self.code, "if ({}) {{", self.condition(condition));
                self.block(then);
                if !otherwise.is_empty() {
                    emit!(self.code, "}} else {{");
                    self.block(otherwise);
                }
                emit!(self.code, "}}");
            }
            Step::Declare(array) => {
                let origin = self.temporary(*array).expect("only temporaries are declared").origin;
                let size = Some(self.lengths(*array).join(" * ")).filter(|it| !it.is_empty());
                let size = size.map_or(String::new(), |size| format!("[{size}]"));
                emit!(
                    self.code,
                    "{} {}{size} __attribute__((unused));",
                    self.listing.elements[origin],
                    self.flats[array].name
                );
            }
            Step::Run(instance) => self.instance(instance),
            Step::Copy { to, from } => emit!(self.code, "{} = {};", self.cell(to), self.cell(from)),
        }
    }

    fn for_loop(&mut self, Loop { depth, name, first, last, step, mode, body }: &Loop) {
        match *mode {
            Mode::Parallel { fewest, is_coarse } => {
                let schedule = if is_coarse { "dynamic" } else { "static" };
                let enough =
                    (last.clone() - first.clone()).at_least((fewest - 1).saturating_mul(*step));
                let test = if fewest > 0 {
                    format!(" if({})", self.condition(&enough))
                } else {
                    String::new()
                };
                emit!(self.code, "#pragma omp parallel for schedule({schedule}){test}");
            }
            Mode::Vector => emit!(self.code, "#pragma omp simd"),
            Mode::Serial | Mode::Unrolled => {}
        }
        let (mark, name) = (self.scope.mark(), self.scope.fresh(&c_identifier(name)));
        let test = match last.constant < 0 {
            true => format!("< {}", self.expr(&(last.clone() + 1))),
            false => format!("<= {}", self.expr(last)),
        };
        let advance = if *step == 1 { "++".to_owned() } else { format!(" += {step}") };
        emit!(
            self.code,
            "for ({} {name} = {}; {name} {test}; {name}{advance}) {{",
            self.integer,
            self.expr(first)
        );
        if let (Mode::Parallel { .. }, Some(thread)) = (mode, &self.thread) {
            let number = self.invoke("FOEHN_OMP", &["omp_get_thread_num", "0"]);
            emit!(self.code, "const {} {thread} __attribute__((unused)) = {number};", self.integer);
        }
        self.counters.insert(*depth, name);
        self.block(body);
        emit!(self.code, "}}");
        self.scope.release(mark);
    }

    fn instance(&mut self, Instance { statement, counters, cells }: &Instance) {
        let text = self.listing.statements[*statement].iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(value, ty) => {
                format!("(({ty}){})", grouped(self.expr(&value.at(counters))))
            }
            Piece::Access(index) => self.cell(&cells[*index]),
        });
        let text: String = text.collect();
        self.code.line(&text);
    }
}
