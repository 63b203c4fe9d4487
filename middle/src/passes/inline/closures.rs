//! What the values of a function stand for while it is expanded, and the identity of equal work.
//!
//! A lazy field or a call of a function is a *closure*: a body, and a binding for each value that
//! it takes from outside. Equal closures get one id, so equal work can be told by comparing ids.

use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::geometry::Offset;
use crate::source::Span;
use crate::stencil::*;

index_vec::define_index_type! { pub struct ClosureId = u32; }

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    Scalar(Value),
    Offset(Offset),
    Field(Target, Offset),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Stored(Value),
    /// A local belongs to the point at which it was declared, unless all points share it.
    Local {
        local: Value,
        home: Option<Offset>,
    },
    Lazy(ClosureId),
}

pub type Bindings = Vec<(Value, Binding)>;

/// Where a closure was written, for messages.
#[derive(Clone)]
pub struct Origin {
    pub span: Span,
    /// The calls around its body, outermost first.
    pub calls: Vec<Span>,
}

pub struct Closure<'m> {
    pub function: &'m Function,
    pub body: &'m Block,
    pub bindings: Bindings,
    pub origin: Origin,
    pub needs: Needs,
}

/// What a closure depends on, with the closures that it captures.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// It does more than give a value, so it must run wherever it is read.
    pub has_effects: bool,
    pub newest_scalar: Option<Value>,
    pub newest_local: Option<Value>,
}

/// What holds for a body whatever its bindings.
struct Summary {
    free: Vec<Value>,
    has_effects: bool,
}

pub struct Closures<'m> {
    all: IndexVec<ClosureId, Closure<'m>>,
    ids: FxHashMap<(*const Block, Bindings), ClosureId>,
    summaries: FxHashMap<*const Block, Rc<Summary>>,
    with_effects: FxHashSet<FunctionId>,
}

impl<'m> Closures<'m> {
    pub fn new(module: &'m Module) -> Closures<'m> {
        let (all, ids, summaries, with_effects) = Default::default();
        let mut closures = Closures { all, ids, summaries, with_effects };
        for (id, function) in module.functions.iter_enumerated() {
            if closures.summary(&function.body).has_effects {
                closures.with_effects.insert(id);
            }
        }
        closures
    }

    pub fn get(&self, id: ClosureId) -> &Closure<'m> {
        &self.all[id]
    }

    /// Closes a body over the bindings of its free values.
    pub fn intern(
        &mut self,
        function: &'m Function,
        body: &'m Block,
        scope: &FxHashMap<Value, Binding>,
        origin: Origin,
    ) -> ClosureId {
        let summary = self.summary(body);
        let bindings: Bindings = summary.free.iter().map(|value| (*value, scope[value])).collect();
        let key = (std::ptr::from_ref(body), bindings.clone());
        if let Some(&id) = self.ids.get(&key) {
            self.all[id].origin = origin;
            return id;
        }
        let own = Needs { has_effects: summary.has_effects, ..Needs::default() };
        let needs = bindings.iter().map(|it| self.needs(it.1)).fold(own, Needs::join);
        let id = self.all.push(Closure { function, body, bindings, origin, needs });
        self.ids.insert(key, id);
        id
    }

    fn needs(&self, binding: Binding) -> Needs {
        match binding {
            Binding::Scalar(scalar) => Needs { newest_scalar: Some(scalar), ..Needs::default() },
            Binding::Field(Target::Local { local, .. }, _) => {
                Needs { newest_local: Some(local), ..Needs::default() }
            }
            Binding::Field(Target::Lazy(id), _) => self.all[id].needs,
            Binding::Field(Target::Stored(_), _) | Binding::Offset(_) => Needs::default(),
        }
    }

    fn summary(&mut self, body: &Block) -> Rc<Summary> {
        let summarise = || {
            let (mut seen, mut locals) = (FxHashSet::default(), FxHashSet::default());
            let mut summary = Summary { free: Vec::new(), has_effects: false };
            walk(body, &mut |op| {
                summary.free.extend(op.uses().into_iter().filter(|&used| seen.insert(used)));
                seen.extend(op.result);
                match &op.kind {
                    OpKind::Local => locals.extend(op.result),
                    OpKind::Write(place, _) => {
                        summary.has_effects |= !locals.contains(&place.field)
                    }
                    OpKind::Call { callee, .. } => {
                        summary.has_effects |= self.with_effects.contains(callee);
                    }
                    // A loop might never end where its branch is not taken.
                    OpKind::Temp | OpKind::Extern { .. } | OpKind::Loop(_) => {
                        summary.has_effects = true
                    }
                    _ => {}
                }
            });
            Rc::new(summary)
        };
        self.summaries.entry(std::ptr::from_ref(body)).or_insert_with(summarise).clone()
    }
}

impl Needs {
    fn join(self, other: Needs) -> Needs {
        Needs {
            has_effects: self.has_effects || other.has_effects,
            newest_scalar: self.newest_scalar.max(other.newest_scalar),
            newest_local: self.newest_local.max(other.newest_local),
        }
    }
}
