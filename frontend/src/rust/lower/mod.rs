//! Checked functions to IR: one instance for each float type and set of sweep bounds.

mod expression;
mod reduction;
mod statement;

use std::collections::{HashMap, HashSet};

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::{Anchor, Axes, Bound};
use foehn_middle::interface::{Interface, Parameter, Passing, Reduction};
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::stencil::{
    Builder, Context, ContextConstant, Emit, FunctionId, FunctionKind, Instances, OpKind, Type,
    Value,
};
use index_vec::{IndexVec, index_vec};

use super::tree::{Export, Function, Functions, ItemId, Kind, Role, Variable, VariableId};
use super::types::Ty;
use super::{Stencils, unready};

type Lowered<T = ()> = Result<T, Box<Diagnostic>>;

/// Adds the stencils that Rust can call, and what they use.
pub(super) fn lower(functions: &Functions, stencils: &mut Stencils) -> Vec<Diagnostic> {
    let mut exported: Vec<_> = (functions.iter())
        .filter_map(|function| Some((function, function.export.as_ref()?)))
        .collect();
    exported.sort_by_key(|(_, export)| export.position);
    let Stencils { module, interfaces, .. } = stencils;
    let mut block = Block { functions, instances: Instances::new(module), lets: HashSet::new() };
    let mut faults = Vec::new();
    for (function, export) in exported {
        match block.export(function, export) {
            Ok(interface) => interfaces.push(interface),
            Err(fault) => faults.push(*fault),
        }
    }
    faults
}

/// A function, its float type, and the arguments for the parameters that bound its sweeps.
type Instance = (ItemId, Scalar, Vec<Bound>);

struct Block<'a> {
    functions: &'a Functions,
    instances: Instances<'a, Instance>,
    /// The temporaries that stand for a `let`.
    lets: HashSet<(FunctionId, Value)>,
}

impl Block<'_> {
    fn export(&mut self, function: &Function, export: &Export) -> Lowered<Interface> {
        let floats = if function.is_generic { &Interface::FLOATS[..] } else { &[Scalar::F64] };
        let mut entries = Vec::new();
        for &float in floats {
            let suffix = if function.is_generic { format!("_{float}") } else { String::new() };
            let name = format!("{}{suffix}", function.name);
            if let Some(other) = self.instances.module.entries().find(|entry| entry.name == name) {
                let message = format!("two stencils are compiled to the name `{name}`");
                let diagnostic = Diagnostic::error(Code::DuplicateName, function.span, message);
                return Err(Box::new(diagnostic.related(other.span, "the other one")));
            }
            let entry =
                Lowerer::new(self, function, float, name.clone(), FunctionKind::Entry).run(None)?;
            unready::check(self.instances.module, entry, &self.lets)?;
            entries.push(name);
        }
        let element = |variable: &Variable| function.types.resolve(variable.ty);
        let parameters = function.parameters().iter().map(|variable| Parameter {
            name: variable.name.clone(),
            element: element(variable),
            passing: match variable.kind {
                Kind::Field(axes) if variable.is_mutable => Passing::Write(axes),
                Kind::Field(axes) => Passing::Read(axes),
                _ => Passing::Scalar,
            },
        });
        let results = reduction::results(function)
            .into_iter()
            .map(|(id, name)| Reduction { name, element: element(&function.variables[id]) });
        Ok(Interface {
            name: function.name.clone(),
            entries,
            parameters: parameters.collect(),
            results: results.collect(),
            docs: export.docs.clone(),
            visibility: export.visibility.clone(),
            span: function.span,
        })
    }

    fn instance(&mut self, instance: Instance) -> Lowered<FunctionId> {
        if let Some(id) = self.instances.get(&instance) {
            return Ok(id);
        }
        let (function, float) = (&self.functions[instance.0], instance.1);
        let kind = match function.role {
            Role::Stencil => FunctionKind::Stencil,
            Role::Procedure => FunctionKind::Procedure,
            Role::Value(ty) => FunctionKind::Function(function.types.resolve(ty).with(float)),
        };
        let id = Lowerer::new(self, function, float, String::new(), kind).run(Some(instance))?;
        // No entry has a name with `::`.
        self.instances.module.functions[id].name = format!("{}::v{}", function.name, id.0);
        Ok(id)
    }
}

/// What a variable has become.
#[derive(Clone, Copy)]
enum Slot {
    /// Its declaration is still to come.
    Empty,
    Constant(Constant),
    /// A scalar or an offset.
    Value(Value),
    /// A field, a local or a lazy field.
    Place(Value),
}

struct Lowerer<'a, 'b> {
    block: &'a mut Block<'b>,
    function: &'a Function,
    float: Scalar,
    builder: Builder,
    slots: IndexVec<VariableId, Slot>,
    levels: HashMap<VariableId, Bound>,
    lets: Vec<Value>,
    flags: statement::Flags,
}

impl Emit for Lowerer<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl<'a, 'b> Lowerer<'a, 'b> {
    fn new(
        block: &'a mut Block<'b>,
        function: &'a Function,
        float: Scalar,
        name: String,
        kind: FunctionKind,
    ) -> Self {
        Lowerer {
            block,
            function,
            float,
            builder: Builder::new(name, kind, function.span),
            slots: index_vec![Slot::Empty; function.variables.len()],
            levels: HashMap::new(),
            lets: Vec::new(),
            flags: Default::default(),
        }
    }

    /// An entry is no instance.
    fn run(mut self, instance: Option<Instance>) -> Lowered<FunctionId> {
        let mut levels = instance.iter().flat_map(|(_, _, levels)| levels);
        for id in self.function.variables.indices().take(self.function.arity) {
            self.slots[id] = self.parameter(id);
            if self.function.variables[id].is_static {
                self.levels.extend(levels.next().map(|&level| (id, level)));
            }
        }
        self.body()?;
        self.return_reductions();
        let id = self.block.instances.add(instance, self.builder.finish());
        self.block.lets.extend(self.lets.iter().map(|&temp| (id, temp)));
        Ok(id)
    }

    fn parameter(&mut self, id: VariableId) -> Slot {
        let Variable { name, kind, ty, span, .. } = &self.function.variables[id];
        let (label, element) = (Some(name.clone()), self.scalar(*ty));
        let ty = match (kind, self.builder.function().kind) {
            (Kind::Field(axes), _) => Type::field(element, *axes),
            (Kind::Axis | Kind::Offset, _) => Type::Offset,
            // A sweep holds no values, so it passes them in fields.
            (_, FunctionKind::Procedure) => Type::field(element, Axes::IJK),
            (_, FunctionKind::Entry) => {
                let contexts = &mut self.block.instances.module.contexts;
                let context =
                    contexts.push(ContextConstant { name: name.clone(), ty: element, span: *span });
                self.levels.insert(id, Bound { anchor: Anchor::Context(context), offset: 0 });
                let kind = OpKind::Context(Context::Constant(context));
                return Slot::Value(self.builder.define(kind, Type::Scalar(element), label, *span));
            }
            _ => Type::Scalar(element),
        };
        let value = self.builder.param(ty, label, *span);
        if matches!(ty, Type::Field(..)) { Slot::Place(value) } else { Slot::Value(value) }
    }

    fn scalar(&self, ty: Ty) -> Scalar {
        self.function.types.resolve(ty).with(self.float)
    }

    fn place(&self, id: VariableId) -> Value {
        match self.slots[id] {
            Slot::Place(place) => place,
            _ => unreachable!("only fields and mutable or shifted variables are used as places"),
        }
    }
}
