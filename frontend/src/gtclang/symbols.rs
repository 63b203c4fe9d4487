//! The names outside DSL blocks, looked up through namespaces as in C++.

use std::mem::discriminant;

use foehn_middle::geometry::{Axes, Axis, Bound};
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::source::Span;
use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::math::{self, MathFunction};
use super::syntax::{Level, Path};
use super::tree::RoutineId;

define_index_type! { pub struct ScopeId = u32; }

#[derive(Clone, Debug)]
pub enum Symbol {
    /// A namespace, class or enumeration.
    Scope(ScopeId),
    Type(TypeKind),
    Level(Level),
    /// With its value if it is a constant.
    Variable(Option<Constant>, Span),
    Routine(RoutineId),
    /// With what dawn puts before its name.
    Math(MathFunction, &'static str),
    /// With the qualified name.
    Functions(String, Vec<Overload>),
    /// What a `using` takes from a header that was not read.
    Unread(Path),
    /// Two or more that the name fits equally well. Only the arguments of a call can tell them apart.
    Several(Vec<Symbol>),
    /// Its declaration was refused, so its uses are not diagnosed.
    Broken,
}

impl Symbol {
    pub fn is_function(&self) -> bool {
        match self {
            Symbol::Math(..) | Symbol::Functions(..) => true,
            Symbol::Several(all) => all.iter().all(Symbol::is_function),
            _ => false,
        }
    }

    pub fn rivals(&self) -> &[Symbol] {
        if let Symbol::Several(all) = self { all } else { std::slice::from_ref(self) }
    }

    fn is_of_kind(&self, other: &Symbol) -> bool {
        let [this, other] = [self, other].map(|symbol| &symbol.rivals()[0]);
        (this.is_function() && other.is_function()) || discriminant(this) == discriminant(other)
    }

    /// Takes in `other` if it makes no difference which of the two a name means.
    fn absorb(&mut self, other: &Symbol) -> bool {
        use Symbol::*;
        match (self, other) {
            (Scope(this), Scope(other)) => this == other,
            (Type(this), Type(other)) => this == other,
            (Level(this), Level(other)) => (this.axis, this.bound) == (other.axis, other.bound),
            (Variable(this, _), Variable(other, _)) => this == other,
            (Routine(this), Routine(other)) => this == other,
            (Math(this, _), Math(other, _)) => this == other,
            (Functions(this, overloads), Functions(other, more)) if this == other => {
                overloads.extend(more.iter().cloned());
                true
            }
            _ => false,
        }
    }

    /// What a name means that could be any of these.
    fn any_of<'a>(symbols: impl IntoIterator<Item = &'a Symbol>) -> Option<Symbol> {
        let mut distinct: Vec<Symbol> = Vec::new();
        for symbol in symbols.into_iter().flat_map(Symbol::rivals) {
            if let Symbol::Broken | Symbol::Unread(_) = symbol {
                return Some(symbol.clone());
            }
            if !distinct.iter_mut().any(|known| known.absorb(symbol)) {
                distinct.push(symbol.clone());
            }
        }
        if distinct.len() > 1 { Some(Symbol::Several(distinct)) } else { distinct.pop() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Scalar(Scalar),
    Auto,
    Field { axes: Axes, is_temporary: bool },
    Offset,
    Direction,
    Interval,
    String,
    Other,
}

/// One declaration of a C++ function.
#[derive(Clone, Debug)]
pub struct Overload {
    pub span: Span,
    pub result: Passed,
    pub parameters: Vec<Passed>,
    pub required: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Scalar(Scalar),
    /// The template parameter with this position.
    Generic(usize),
    Unsupported,
}

#[derive(Default)]
struct Scope {
    /// Empty, or ends in `::`.
    prefix: String,
    symbols: FxHashMap<String, Symbol>,
    /// Nominated by `using namespace`.
    used: Vec<ScopeId>,
}

pub struct Symbols {
    scopes: IndexVec<ScopeId, Scope>,
    /// From the file scope inward.
    open: Vec<ScopeId>,
    /// The scopes before this one, but for the file's, exist before the file is read.
    first_own: ScopeId,
}

const FILE: ScopeId = ScopeId::from_raw_unchecked(0);
/// Holds the C library, which everything else hides.
const LIBRARY: ScopeId = ScopeId::from_raw_unchecked(1);

impl Symbols {
    pub fn new(real: Scalar) -> Symbols {
        let scopes = index_vec![Scope::default(), Scope::default()];
        let mut symbols = Symbols { scopes, open: vec![LIBRARY], first_own: FILE };
        symbols.declare_c_library("", real);
        symbols.open = vec![FILE];
        symbols.within("std", |symbols| {
            symbols.declare_c_library("std::", real);
            symbols.declare_math(math::algorithms(), "std::");
            symbols.declare("string", Symbol::Type(TypeKind::String));
        });
        let dsl = symbols.within("gtclang::dsl", Symbols::declare_dsl);
        symbols.use_namespace(dsl);
        symbols.within("gridtools", |symbols| symbols.declare("clang", Symbol::Scope(dsl)));
        symbols.within("gridtools::dawn::math", |symbols| {
            symbols.declare_math(math::c_functions(), "std::");
            symbols.declare_math(math::dsl_functions(), DAWN_MATH);
        });
        let float_type = Symbol::Type(TypeKind::Scalar(real));
        symbols.within("dawn", |symbols| symbols.declare("float_type", float_type));
        symbols.first_own = symbols.scopes.next_idx();
        symbols
    }

    fn within(&mut self, path: &str, fill: impl FnOnce(&mut Symbols)) -> ScopeId {
        let depth = self.open.len();
        path.split("::").for_each(|name| self.enter(name, false));
        fill(self);
        let scope = self.current();
        self.open.truncate(depth);
        scope
    }

    fn declare_math(&mut self, functions: Vec<MathFunction>, prefix: &'static str) {
        for function in functions {
            self.declare(&function.name.clone(), Symbol::Math(function, prefix));
        }
    }

    fn declare_c_library(&mut self, prefix: &'static str, real: Scalar) {
        self.declare_math(math::c_functions(), prefix);
        for (name, letters) in math::EXTERNS {
            let ty = |letter| Passed::Scalar(if letter == 'r' { real } else { Scalar::I32 });
            let (parameters, required) = (letters.chars().map(ty).collect(), letters.len());
            let overload = Overload { span: Span::NONE, result: ty('r'), parameters, required };
            self.declare(name, Symbol::Functions(name.into(), vec![overload]));
        }
        let sized = [8, 16, 32, 64].map(|bits| [format!("int{bits}_t"), format!("uint{bits}_t")]);
        for name in sized.iter().flatten().map(String::as_str).chain(["size_t", "ptrdiff_t"]) {
            self.declare(name, Symbol::Type(TypeKind::Scalar(Scalar::I32)));
        }
    }

    fn declare_dsl(&mut self) {
        let field = |axes, is_temporary| Symbol::Type(TypeKind::Field { axes, is_temporary });
        self.declare("storage", field(Axes::IJK, false));
        self.declare("var", field(Axes::IJK, true));
        for name in ["i", "j", "k", "ij", "ik", "jk", "ijk"] {
            let axes = Axes(Axis::ALL.map(|axis| name.contains(axis.name())));
            self.declare(&format!("storage_{name}"), field(axes, false));
        }
        self.declare("offset", Symbol::Type(TypeKind::Offset));
        self.declare("direction", Symbol::Type(TypeKind::Direction));
        self.declare("interval", Symbol::Type(TypeKind::Interval));
        self.declare("dimension", Symbol::Type(TypeKind::Other));
        for axis in Axis::ALL {
            // `i_end` and `j_end` lie one past the last index, and `k_end` on it.
            let end = Bound::END + i32::from(axis != Axis::K);
            self.declare(
                &format!("{axis}_start"),
                Symbol::Level(Level { axis, bound: Bound::START }),
            );
            self.declare(&format!("{axis}_end"), Symbol::Level(Level { axis, bound: end }));
        }
        self.within("math", |symbols| symbols.declare_math(math::dsl_functions(), DAWN_MATH));
    }

    fn current(&self) -> ScopeId {
        self.open[self.open.len() - 1]
    }

    fn current_mut(&mut self) -> &mut Scope {
        let scope = self.current();
        &mut self.scopes[scope]
    }

    pub fn enter(&mut self, name: &str, is_transparent: bool) {
        let scope = match self.current_mut().symbols.get(name) {
            Some(&Symbol::Scope(scope)) => scope,
            _ => {
                let scope = self
                    .scopes
                    .push(Scope { prefix: self.qualify(name) + "::", ..Scope::default() });
                self.declare(name, Symbol::Scope(scope));
                scope
            }
        };
        if is_transparent {
            self.use_namespace(scope);
        }
        self.open.push(scope);
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }

    pub fn use_namespace(&mut self, scope: ScopeId) {
        let used = &mut self.current_mut().used;
        if !used.contains(&scope) {
            used.push(scope);
        }
    }

    pub fn declare(&mut self, name: &str, symbol: Symbol) {
        self.current_mut().symbols.insert(name.to_owned(), symbol);
    }

    /// Like `declare`, but an earlier function, constant, level or routine of that name stays.
    pub fn declare_also(&mut self, name: &str, symbol: Symbol) {
        let earlier = self.current_mut().symbols.remove(name).filter(|earlier| {
            earlier.is_of_kind(&symbol) && !matches!(earlier, Symbol::Variable(None, _))
        });
        if let Some(symbol) = Symbol::any_of(earlier.iter().chain([&symbol])) {
            self.declare(name, symbol);
        }
    }

    pub fn qualify(&self, name: &str) -> String {
        format!("{}{name}", self.scopes[self.current()].prefix)
    }

    /// The scopes in which a plain name is looked for, in groups that are equally near. What
    /// `using namespace` brings in counts as declared in the nearest namespace around both.
    fn visible(&self) -> Vec<Vec<ScopeId>> {
        let mut groups = vec![Vec::new(); self.open.len()];
        let mut seen = FxHashSet::default();
        for (depth, &open) in self.open.iter().enumerate().rev() {
            for scope in self.reachable(open, &mut seen, |_| false) {
                let prefix = &self.scopes[scope].prefix;
                let is_around = |&outer: &ScopeId| prefix.starts_with(&self.scopes[outer].prefix);
                groups[self.open[..=depth].iter().rposition(is_around).unwrap_or(0)].push(scope);
            }
        }
        groups.reverse();
        groups.push(vec![LIBRARY]);
        groups
    }

    /// A scope and those that it uses, directly or not, but not beyond one that `is_last`.
    fn reachable(
        &self,
        scope: ScopeId,
        seen: &mut FxHashSet<ScopeId>,
        is_last: impl Fn(ScopeId) -> bool,
    ) -> Vec<ScopeId> {
        let (mut all, mut waiting) = (Vec::new(), vec![scope]);
        while let Some(scope) = waiting.pop() {
            if seen.insert(scope) {
                all.push(scope);
                waiting.extend(self.scopes[scope].used.iter().filter(|_| !is_last(scope)));
            }
        }
        all
    }

    /// Looks for a name inside `owners`, or without them from here outward.
    fn find_in(
        &self,
        owners: Option<&[ScopeId]>,
        name: &str,
        is_wanted: fn(&Symbol) -> bool,
    ) -> Option<Symbol> {
        let member =
            |scope: ScopeId| self.scopes[scope].symbols.get(name).filter(|it| is_wanted(it));
        let groups = owners.map_or_else(
            || self.visible(),
            |owners| {
                let mut seen = FxHashSet::default();
                let within = |&owner| self.reachable(owner, &mut seen, |it| member(it).is_some());
                let library = owners.contains(&FILE).then_some(LIBRARY);
                vec![owners.iter().flat_map(within).collect(), Vec::from_iter(library)]
            },
        );
        groups.into_iter().find_map(|group| {
            let (mut built_in, own): (Vec<_>, Vec<_>) = group
                .into_iter()
                .filter_map(|scope| Some((scope, member(scope)?)))
                .partition(|&(scope, _)| scope != FILE && scope < self.first_own);
            // The user's `max` or `offset` may not clash at all, since it is not known which
            // standard headers are included.
            built_in.retain(|(_, symbol)| own.iter().all(|(_, own)| own.is_of_kind(symbol)));
            Symbol::any_of(own.into_iter().chain(built_in).map(|(_, symbol)| symbol))
        })
    }

    fn scopes_in(&self, owners: Option<&[ScopeId]>, name: &str) -> Vec<ScopeId> {
        let found = self.find_in(owners, name, |it| matches!(it.rivals()[0], Symbol::Scope(_)));
        let scope = |symbol: &Symbol| if let Symbol::Scope(id) = symbol { Some(*id) } else { None };
        found.iter().flat_map(Symbol::rivals).filter_map(scope).collect()
    }

    /// What the qualifiers of a path name. A `math` of the user's adds to the DSL's.
    fn owners(&self, path: &Path) -> Option<Vec<ScopeId>> {
        let qualifiers = path.parts[..path.parts.len() - 1].iter();
        let start = path.is_absolute.then(|| vec![FILE]);
        qualifiers.fold(start, |owners, name| Some(self.scopes_in(owners.as_deref(), name)))
    }

    pub fn find_scopes(&self, path: &Path) -> Vec<ScopeId> {
        self.scopes_in(self.owners(path).as_deref(), path.last())
    }

    pub fn find(&self, path: &Path) -> Option<Symbol> {
        self.find_in(self.owners(path).as_deref(), path.last(), |_| true)
    }

    pub fn find_type(&self, path: &Path) -> Option<TypeKind> {
        let is_type = |symbol: &Symbol| {
            matches!(symbol.rivals()[0], Symbol::Type(_) | Symbol::Scope(_) | Symbol::Routine(_))
        };
        match self.find_in(self.owners(path).as_deref(), path.last(), is_type)? {
            Symbol::Type(kind) => Some(kind),
            Symbol::Several(_) => None,
            _ => Some(TypeKind::Other),
        }
    }

    /// What the last part of `path` could have been.
    pub fn alternatives(&self, path: &Path) -> impl Iterator<Item = (&str, &Symbol)> {
        let mut seen = FxHashSet::default();
        let within = |owner| self.reachable(owner, &mut seen, |_| false);
        let scopes = match self.owners(path) {
            Some(owners) => owners.into_iter().flat_map(within).collect(),
            None => self.visible().concat(),
        };
        let symbols = scopes.into_iter().flat_map(|scope| &self.scopes[scope].symbols);
        symbols.map(|(name, symbol)| (name.as_str(), symbol))
    }
}

const DAWN_MATH: &str = "gridtools::dawn::math::";
