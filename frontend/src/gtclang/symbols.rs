//! The names outside DSL blocks, looked up through namespaces as in C++.

use foehn_middle::geometry::{Axes, Axis, Bound};
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::math::{self, MathFunction};
use super::syntax::{Level, Path};
use super::tree::RoutineId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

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
    /// Its declaration was refused, so its uses are not diagnosed.
    Broken,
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
    scopes: Vec<Scope>,
    /// From the file scope inward.
    open: Vec<ScopeId>,
}

const FILE: ScopeId = ScopeId(0);
/// Holds the C library, which everything else hides.
const LIBRARY: ScopeId = ScopeId(1);

impl Symbols {
    pub fn new(real: Scalar) -> Symbols {
        let scopes = vec![Scope::default(), Scope::default()];
        let mut symbols = Symbols { scopes, open: vec![LIBRARY] };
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
        let ScopeId(index) = self.current();
        &mut self.scopes[index]
    }

    pub fn enter(&mut self, name: &str, is_transparent: bool) {
        let scope = match self.declared_here(name) {
            Some(&mut Symbol::Scope(scope)) => scope,
            _ => {
                let scope = ScopeId(self.scopes.len());
                self.scopes.push(Scope { prefix: self.qualify(name) + "::", ..Scope::default() });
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

    pub fn declared_here(&mut self, name: &str) -> Option<&mut Symbol> {
        self.current_mut().symbols.get_mut(name)
    }

    pub fn qualify(&self, name: &str) -> String {
        format!("{}{name}", self.scopes[self.current().0].prefix)
    }

    /// The scopes in which the last part of `path` is looked for, nearest first.
    fn searched(&self, path: &Path) -> Vec<ScopeId> {
        let open = if path.is_absolute { &self.open[..1] } else { &self.open };
        let mut scopes = self.with_used(open.iter().rev().copied());
        // What `using namespace` brings in counts as declared in the nearest namespace around both.
        scopes.sort_by_cached_key(|scope| {
            let prefix = &self.scopes[scope.0].prefix;
            let around =
                open.iter().rposition(|outer| prefix.starts_with(&self.scopes[outer.0].prefix));
            (std::cmp::Reverse(around), !open.contains(scope))
        });
        scopes.push(LIBRARY);
        for part in &path.parts[..path.parts.len() - 1] {
            let inner =
                scopes.iter().find_map(|scope| match self.scopes[scope.0].symbols.get(part) {
                    Some(&Symbol::Scope(inner)) => Some(inner),
                    _ => None,
                });
            scopes = self.with_used(inner);
        }
        scopes
    }

    fn with_used(&self, scopes: impl IntoIterator<Item = ScopeId>) -> Vec<ScopeId> {
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        for scope in scopes {
            let mut waiting = vec![scope];
            while let Some(scope) = waiting.pop() {
                if seen.insert(scope) {
                    all.push(scope);
                    waiting.extend(&self.scopes[scope.0].used);
                }
            }
        }
        all
    }

    /// Everything of that name, nearest first.
    pub fn find_all<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Symbol> {
        self.searched(path)
            .into_iter()
            .filter_map(|scope| self.scopes[scope.0].symbols.get(path.last()))
    }

    pub fn find(&self, path: &Path) -> Option<Symbol> {
        self.find_all(path).next().cloned()
    }

    pub fn find_type(&self, path: &Path) -> Option<TypeKind> {
        self.find_all(path).find_map(|symbol| match symbol {
            Symbol::Type(kind) => Some(*kind),
            Symbol::Scope(_) | Symbol::Routine(_) => Some(TypeKind::Other),
            _ => None,
        })
    }

    /// What the last part of `path` could have been.
    pub fn alternatives(&self, path: &Path) -> impl Iterator<Item = (&str, &Symbol)> {
        let symbols =
            self.searched(path).into_iter().flat_map(|scope| &self.scopes[scope.0].symbols);
        symbols.map(|(name, symbol)| (name.as_str(), symbol))
    }
}

const DAWN_MATH: &str = "gridtools::dawn::math::";
