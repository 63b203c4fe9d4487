//! Resolves names, gives expressions their C++ types and enforces the rules of the language, all
//! in one walk in source order. Code that a compile-time `if` leaves out is checked like the rest.

mod blocks;
mod calls;
mod expressions;
mod indices;
mod statements;
#[cfg(feature = "gtclang")]
mod surroundings;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Axis, Interval};
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::{Findings, suggest};
use super::symbols::{Symbol, Symbols, TypeKind};
use super::syntax::{BaseType, Name, Path, Type};
use super::tree::*;

pub struct Checker<'a> {
    pub findings: &'a mut Findings,
    pub symbols: Symbols,
    pub program: Program,
    /// A global whose declaration was refused has no id.
    globals: FxHashMap<String, Option<GlobalId>>,
    globals_block: Option<Span>,
    /// Where each qualified name of a stencil or function is defined.
    defined: FxHashMap<String, Span>,
    /// The functions known to have a body for these levels, in all that they call too.
    covered: FxHashSet<(RoutineId, Interval)>,
    draft: Draft,
}

/// The routine being checked.
#[derive(Default)]
struct Draft {
    name: String,
    variables: Variables,
    /// Members first, then the blocks of `Do`. A variable whose declaration was refused has no id.
    scopes: Vec<FxHashMap<String, Option<VariableId>>>,
    member_functions: FxHashMap<String, Span>,
    layer: Layer,
    /// The expression must be constant, and may use constants from file scope.
    wants_constant: bool,
    calls: Vec<(RoutineId, Option<Interval>, Span)>,
    has_effects: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Layer {
    /// In a stencil's `Do`, or in no routine at all.
    #[default]
    Control,
    /// The levels are absent if they were refused.
    Region(Option<Interval>),
    Function,
}

/// What a name stands for inside a routine.
enum Meaning {
    Variable(VariableId, VariableKind),
    MemberFunction(Span),
    Axis(Axis),
    Global(GlobalId),
    Symbol(Symbol),
}

impl<'a> Checker<'a> {
    pub fn new(real: Scalar, findings: &'a mut Findings) -> Checker<'a> {
        let (globals, routines) = Default::default();
        Checker {
            findings,
            symbols: Symbols::new(real),
            program: Program { real, globals, routines, passes_effects: false },
            globals: FxHashMap::default(),
            globals_block: None,
            defined: FxHashMap::default(),
            covered: FxHashSet::default(),
            draft: Draft::default(),
        }
    }

    fn routine(&self, id: RoutineId) -> &Routine {
        &self.program.routines[id]
    }

    fn variable(&self, id: VariableId) -> &Variable {
        &self.draft.variables[id]
    }

    fn find_variable(&self, name: &str) -> Option<Option<VariableId>> {
        self.draft.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }

    fn lookup(&self, path: &Path) -> Option<Meaning> {
        let broken = Meaning::Symbol(Symbol::Broken);
        if let Some(name) = path.simple() {
            if let Some(found) = self.find_variable(name) {
                let variable = |id| Meaning::Variable(id, self.variable(id).kind);
                return Some(found.map_or(broken, variable));
            }
            if let Some(&span) = self.draft.member_functions.get(name) {
                return Some(Meaning::MemberFunction(span));
            }
            if let Some(axis) = Axis::from_name(name).filter(|_| !self.draft.scopes.is_empty()) {
                return Some(Meaning::Axis(axis));
            }
        }
        let may_be_global = match &path.parts[..] {
            [.., block, _] => block == "globals",
            // Outside the routines, only the globals themselves see one another.
            _ => !path.is_absolute && !self.draft.name.is_empty(),
        };
        match self.globals.get(path.last()).filter(|_| may_be_global) {
            Some(found) => Some(found.map_or(broken, Meaning::Global)),
            None => self.symbols.find(path).map(Meaning::Symbol),
        }
    }

    fn resolve(&mut self, path: &Path) -> Option<Meaning> {
        match self.lookup(path) {
            Some(Meaning::Symbol(Symbol::Broken)) => None,
            Some(Meaning::MemberFunction(declared)) => {
                let message = format!("`{path}` is a member function, which `Do` cannot call");
                let error = Diagnostic::error(Code::UnsupportedFunction, path.span, message)
                    .related(declared, "declared here")
                    .help("make it a `stencil_function`, or move it to file scope");
                self.findings.refuse(error)
            }
            Some(Meaning::Symbol(Symbol::Unread(origin))) => {
                let message = format!("`{path}` is `{origin}`, whose declaration was not read");
                let error = Diagnostic::error(Code::UnsupportedFunction, path.span, message)
                    .related(origin.span, "brought in here")
                    .help("name the folder of its header with `-I`");
                self.findings.refuse(error)
            }
            Some(Meaning::Symbol(several @ Symbol::Several(_))) if !several.is_function() => {
                self.ambiguous(path, several.rivals())
            }
            None if path.simple() == Some(&self.draft.name) => {
                self.findings.error(Code::Recursion, path.span, format!("`{path}` calls itself"))
            }
            None => self.undeclared(path),
            meaning => meaning,
        }
    }

    fn ambiguous<T>(&mut self, path: &Path, rivals: &[Symbol]) -> Option<T> {
        let message = format!("`{path}` has more than one meaning here");
        let mut error = Diagnostic::error(Code::AmbiguousName, path.span, message);
        for rival in rivals {
            let span = match rival {
                Symbol::Variable(_, span) => *span,
                Symbol::Routine(id) => self.routine(*id).span,
                Symbol::Functions(_, overloads) => overloads[0].span,
                _ => continue,
            };
            error = error.related(span, "it could be this");
        }
        self.findings.refuse(error.help("write its namespace before it"))
    }

    fn undeclared<T>(&mut self, path: &Path) -> Option<T> {
        if self.findings.is_full() {
            return None;
        }
        let error =
            Diagnostic::error(Code::UndeclaredName, path.span, format!("`{path}` is not declared"));
        let spelled = |prefix: &str| {
            let parts = vec![prefix.to_owned(), path.last().to_owned()];
            let path = Path { parts, ..path.clone() };
            matches!(self.symbols.find(&path), Some(Symbol::Math(..))).then_some(path)
        };
        if let Some(path) = spelled("math").or_else(|| spelled("std")) {
            return self.findings.refuse(error.help(format!("did you mean `{path}`?")));
        }
        let own = self.draft.scopes.iter().flat_map(FxHashMap::keys).chain(self.globals.keys());
        let own = own.map(String::as_str).filter(|_| path.simple().is_some());
        let outer = self.symbols.alternatives(path).filter(|(_, symbol)| {
            !matches!(symbol, Symbol::Type(_) | Symbol::Scope(_) | Symbol::Variable(None, _))
        });
        let mut error = suggest(error, path.last(), own);
        if error.help.is_empty() {
            error = suggest(error, path.last(), outer.map(|(name, _)| name));
        }
        self.findings.refuse(error)
    }

    fn type_kind(&self, ty: &Type) -> Option<TypeKind> {
        Some(match ty.base {
            BaseType::Bool => TypeKind::Scalar(Scalar::I1),
            BaseType::Int => TypeKind::Scalar(Scalar::I32),
            BaseType::Real => TypeKind::Scalar(self.program.real),
            BaseType::Auto => TypeKind::Auto,
            BaseType::Void => TypeKind::Other,
            BaseType::Named(ref path) => return self.symbols.find_type(path),
            BaseType::Field { axes, is_temporary } => TypeKind::Field { axes, is_temporary },
        })
    }

    fn resolve_type(&mut self, ty: &Type) -> Option<TypeKind> {
        let (None, BaseType::Named(path)) = (self.type_kind(ty), &ty.base) else {
            return self.type_kind(ty);
        };
        if let Some(Symbol::Several(rivals)) = self.symbols.find(path) {
            return self.ambiguous(path, &rivals);
        }
        let types =
            self.symbols.alternatives(path).filter(|(_, symbol)| matches!(symbol, Symbol::Type(_)));
        let types = types.map(|(name, _)| name).chain(["double", "float", "int", "bool", "auto"]);
        let message = format!("`{path}` is not a type of the stencil language");
        let error = Diagnostic::error(Code::InvalidType, path.span, message);
        self.findings.refuse(suggest(error, path.last(), types))
    }

    /// Without a kind, only notes that the name was meant to exist.
    fn declare(&mut self, name: &Name, kind: Option<VariableKind>) -> Option<VariableId> {
        if let Some(Some(earlier)) = self.find_variable(&name.text) {
            let Variable { span, kind: earlier_kind, .. } = *self.variable(earlier);
            if self.draft.scopes.last()?.contains_key(&name.text) {
                return self.duplicate(name, span);
            }
            if !matches!(earlier_kind, VariableKind::Local(_)) {
                let message = format!("`{}` hides a field or parameter", name.text);
                let error = Diagnostic::error(Code::HiddenField, name.span, message);
                self.findings.add(error.related(span, "declared here"));
            }
        }
        let id = kind.map(|kind| {
            self.draft.variables.push(Variable { name: name.text.clone(), span: name.span, kind })
        });
        self.draft.scopes.last_mut()?.insert(name.text.clone(), id);
        id
    }

    /// Fails if this namespace already has a stencil, function or level of that name.
    fn claim(&mut self, name: &Name) -> Option<()> {
        match self.defined.insert(self.symbols.qualify(&name.text), name.span) {
            Some(earlier) => self.duplicate(name, earlier),
            None => Some(()),
        }
    }

    fn duplicate<T>(&mut self, name: &Name, earlier: Span) -> Option<T> {
        let message = format!("`{}` is declared twice", name.text);
        let error = Diagnostic::error(Code::DuplicateName, name.span, message);
        self.findings.refuse(error.related(earlier, "first declared here"))
    }

    /// Checks all of them, so that each fault is reported.
    fn each<T, U>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut check: impl FnMut(&mut Self, T) -> Option<U>,
    ) -> Option<Vec<U>> {
        let checked: Vec<_> = items.into_iter().map(|item| check(self, item)).collect();
        checked.into_iter().collect()
    }
}

impl Meaning {
    /// Completes "`x` is ...".
    fn describe(&self) -> &'static str {
        match self {
            Meaning::Variable(_, VariableKind::Field { .. }) => "a field",
            Meaning::Variable(_, VariableKind::Offset) => "an offset",
            Meaning::Variable(_, VariableKind::Direction) => "a direction",
            Meaning::Variable(_, VariableKind::Local(Local { length: None, .. })) => "a local",
            Meaning::Variable(_, VariableKind::Local(_)) => "an array",
            Meaning::Axis(_) => "an axis",
            Meaning::Global(_) => "a global",
            Meaning::Symbol(Symbol::Scope(_)) => "a namespace or class",
            Meaning::Symbol(Symbol::Type(_)) => "a type",
            Meaning::Symbol(Symbol::Level(_)) => "a level",
            Meaning::Symbol(Symbol::Variable(..) | Symbol::Broken) => "a variable at file scope",
            Meaning::Symbol(Symbol::Routine(_)) => "a stencil or stencil function",
            Meaning::MemberFunction(_)
            | Meaning::Symbol(
                Symbol::Math(..) | Symbol::Functions(..) | Symbol::Unread(_) | Symbol::Several(_),
            ) => "a C++ function",
        }
    }
}
