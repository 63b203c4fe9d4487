//! Checked functions to IR: one instance for each float type and set of sweep bounds.

mod call;
mod expression;
mod interface;
mod loops;
mod reduction;
mod statement;
mod variable;

use std::collections::{HashMap, HashSet};

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::dims::Dims;
use foehn_middle::geometry::{Anchor, Axes, Bound};
use foehn_middle::interface::{Interface, Reduction, Struct};
use foehn_middle::scalar::Scalar;
use foehn_middle::stencil::{
    Builder, Context, ContextConstant, Emit, FunctionId, FunctionKind, Instances, OpKind, Type,
    Value,
};
use index_vec::{IndexVec, index_vec};

use self::variable::Slot;
use super::tree::{Export, Function, Functions, ItemId, Kind, Role, Variable, VariableId};
use super::types::Ty;
use super::{Stencils, unready};

type Lowered<T = ()> = Result<T, Box<Diagnostic>>;

/// Adds the stencils that Rust can call, and what they use.
pub(super) fn lower(
    functions: &Functions,
    structs: &[Struct],
    stencils: &mut Stencils,
) -> Vec<Diagnostic> {
    let mut exported: Vec<_> = (functions.iter())
        .filter_map(|function| Some((function, function.export.as_ref()?)))
        .collect();
    exported.sort_by_key(|(_, export)| export.position);
    let Stencils { module, interfaces, .. } = stencils;
    let (instances, (lets, hazardous)) = (Instances::new(module), Default::default());
    let mut block = Block { functions, structs, instances, lets, hazardous };
    let mut faults = Vec::new();
    for own in structs {
        if let Some(other) =
            interfaces.iter().flat_map(|it| &it.structs).find(|it| it.name == own.name)
        {
            let message = format!("another block also has a struct `{}`", own.name);
            let diagnostic = Diagnostic::error(Code::DuplicateName, own.span, message);
            faults.push(diagnostic.related(other.span, "the other one"));
        }
    }
    for (function, export) in exported {
        match block.export(function, export) {
            Ok(interface) => interfaces.push(interface),
            Err(fault) => faults.push(*fault),
        }
    }
    faults
}

/// A function, and all that its IR depends on.
#[derive(PartialEq, Eq, Hash)]
struct Instance {
    item: ItemId,
    float: Scalar,
    /// The arguments for the parameters that bound its sweeps.
    levels: Vec<Bound>,
    /// The tables for which it is given the elements of an array, with their lengths.
    arrays: Vec<(VariableId, Vec<usize>)>,
    /// The fields for which it is given one element of a field that has these dimensions.
    elements: Vec<(VariableId, Dims)>,
}

struct Block<'a> {
    functions: &'a Functions,
    structs: &'a [Struct],
    instances: Instances<'a, Instance>,
    /// The temporaries that stand for a `let`.
    lets: HashSet<(FunctionId, Value)>,
    /// The functions that have [`Lowerer::hazards`].
    hazardous: HashSet<FunctionId>,
}

impl Block<'_> {
    fn export(&mut self, function: &Function, export: &Export) -> Lowered<Interface> {
        let floats = if function.is_generic { &Interface::FLOATS[..] } else { &[Scalar::F64] };
        let results = reduction::results(function, interface::taken_names(function)?);
        let mut entries = Vec::new();
        for &float in floats {
            let suffix = if function.is_generic { format!("_{float}") } else { String::new() };
            let name = format!("{}{suffix}", function.name);
            if let Some(other) = self.instances.module.entries().find(|entry| entry.name == name) {
                let message = format!("two stencils are compiled to the name `{name}`");
                let diagnostic = Diagnostic::error(Code::DuplicateName, function.span, message);
                return Err(Box::new(diagnostic.related(other.span, "the other one")));
            }
            let mut lowerer =
                Lowerer::new(self, function, float, name.clone(), FunctionKind::Entry);
            lowerer.entry()?;
            lowerer.return_reductions(&results);
            let entry = lowerer.finish(None);
            unready::check(self.instances.module, entry, &self.lets)?;
            entries.push(name);
        }
        let parameters = function.parameters.iter().map(|it| interface::parameter(function, it));
        let element = |id: VariableId| function.types.resolve(function.variables[id].ty);
        let results =
            results.into_iter().map(|(id, name)| Reduction { name, element: element(id) });
        Ok(Interface {
            name: function.name.clone(),
            entries,
            parameters: parameters.collect(),
            results: results.collect(),
            structs: self.structs.to_vec(),
            docs: export.docs.clone(),
            visibility: export.visibility.clone(),
            span: function.span,
        })
    }

    fn instance(&mut self, instance: Instance) -> Lowered<FunctionId> {
        if let Some(id) = self.instances.get(&instance) {
            return Ok(id);
        }
        let (function, float) = (&self.functions[instance.item], instance.float);
        let kind = match function.result.as_scalar().filter(|_| function.yields()) {
            Some(ty) => FunctionKind::Function(function.types.resolve(ty).with(float)),
            None if function.role == Role::Stencil => FunctionKind::Stencil,
            None => FunctionKind::Procedure,
        };
        let mut lowerer = Lowerer::new(self, function, float, String::new(), kind);
        lowerer.callee(&instance)?;
        let id = lowerer.finish(Some(instance));
        // No entry has a name with `::`.
        self.instances.module.functions[id].name = format!("{}::v{}", function.name, id.0);
        Ok(id)
    }
}

struct Lowerer<'a, 'b> {
    block: &'a mut Block<'b>,
    function: &'a Function,
    float: Scalar,
    builder: Builder,
    /// Those of the function, as this instance has them.
    variables: IndexVec<VariableId, Variable>,
    /// None before a variable's declaration, and then one, or one for each element. A field that
    /// stands for an element of another has that field, and then its indices.
    slots: IndexVec<VariableId, Vec<Slot>>,
    /// Where `return` leaves the scalars of the result.
    outputs: Vec<Value>,
    /// How much has been emitted that must not run where the source would not reach it: loops that
    /// may not end there, and assertions and indices that a checked program would report.
    hazards: usize,
    /// The open branches that each hold the rest of a block.
    depth: usize,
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
            variables: function.variables.clone(),
            slots: index_vec![Vec::new(); function.variables.len()],
            outputs: Vec::new(),
            hazards: 0,
            depth: 0,
            levels: HashMap::new(),
            lets: Vec::new(),
            flags: Default::default(),
        }
    }

    fn entry(&mut self) -> Lowered {
        for id in self.function.inputs() {
            self.slots[id] = self.entry_parameter(id);
        }
        self.body()
    }

    fn callee(&mut self, instance: &Instance) -> Lowered {
        let (function, mut levels) = (self.function, instance.levels.iter());
        for (id, lengths) in &instance.arrays {
            self.variables[*id] = function.variables[*id].as_array(lengths);
        }
        for id in function.inputs() {
            let variable = &function.variables[id];
            if variable.is_member && !variable.is_used && variable.kind == Kind::Scalar {
                continue;
            }
            self.slots[id] = match instance.elements.iter().find(|it| it.0 == id) {
                Some(&(_, dims)) => self.element_parameter(variable, dims),
                None => self.parameter(id),
            };
            if variable.is_static {
                self.levels.extend(levels.next().map(|&level| (id, level)));
            }
        }
        if function.role != Role::Value || function.yields() {
            return self.body();
        }
        for ty in function.result.types() {
            let ty = Type::field(self.scalar(ty), Axes::IJK);
            self.outputs.push(self.builder.param(ty, Some("result".into()), function.span));
        }
        self.at_each_point(function.span, Self::body)
    }

    /// An entry is no instance.
    fn finish(self, instance: Option<Instance>) -> FunctionId {
        let id = self.block.instances.add(instance, self.builder.finish());
        self.block.lets.extend(self.lets.iter().map(|&temp| (id, temp)));
        self.block.hazardous.extend((self.hazards > 0).then_some(id));
        id
    }

    fn parameter(&mut self, id: VariableId) -> Vec<Slot> {
        let (variable, role) = (&self.variables[id], self.function.role);
        let (element, count) = (self.scalar(variable.ty), variable.scalar_count());
        let (ty, count) = match variable.kind {
            Kind::Field(axes) => (Type::Field(element, axes, variable.ir_dims()), 1),
            Kind::Axis | Kind::Offset => (Type::Offset, 1),
            _ if variable.is_in_memory(role) => {
                (Type::Field(element, Axes::IJK, variable.ir_dims()), 1)
            }
            Kind::Scalar if role != Role::Procedure => (Type::Scalar(element), count),
            _ => (Type::field(element, Axes::IJK), count),
        };
        let slot = if matches!(ty, Type::Field(..)) { Slot::Place } else { Slot::Value };
        (0..count)
            .map(|_| slot(self.builder.param(ty, Some(variable.label()), variable.span)))
            .collect()
    }

    /// The whole field, and a field for each index, since a procedure can be given no scalars.
    fn element_parameter(&mut self, variable: &Variable, dims: Dims) -> Vec<Slot> {
        let whole = Type::Field(self.scalar(variable.ty), Axes::IJK, dims);
        let indices = std::iter::repeat_n(Type::field(Scalar::I32, Axes::IJK), dims.rank());
        let declare =
            |ty| Slot::Place(self.builder.param(ty, Some(variable.label()), variable.span));
        [whole].into_iter().chain(indices).map(declare).collect()
    }

    /// An entry takes only fields, and finds its scalars in the context.
    fn entry_parameter(&mut self, id: VariableId) -> Vec<Slot> {
        let variable = &self.function.variables[id];
        if variable.kind != Kind::Scalar {
            return self.parameter(id);
        }
        let (ty, span) = (self.scalar(variable.ty), variable.span);
        let scalar = |name: String| {
            let contexts = &mut self.block.instances.module.contexts;
            let context = contexts.push(ContextConstant { name: name.clone(), ty, span });
            self.levels.insert(id, Bound { anchor: Anchor::Context(context), offset: 0 });
            let kind = OpKind::Context(Context::Constant(context));
            Slot::Value(self.builder.define(kind, Type::Scalar(ty), Some(name), span))
        };
        interface::scalar_names(variable).into_iter().map(scalar).collect()
    }

    fn scalar(&self, ty: Ty) -> Scalar {
        self.function.types.resolve(ty).with(self.float)
    }
}
