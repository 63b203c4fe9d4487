//! How Rust calls a stencil. Each scalar of a struct is a scalar of the entry, under a name that
//! other languages can spell: `p.ice.rho` is `p_ice_rho`, and `p.w[1]` is `p_w_1`.

use std::collections::HashMap;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::dims::Dims;
use foehn_middle::geometry::Axes;
use foehn_middle::interface::{Element, Parameter, Passing, Position};
use foehn_middle::scalar::Scalar;

use super::Lowered;
use crate::rust::shape::{self, Shape};
use crate::rust::tree::{self, Function, Kind, Variable};

/// The name of each scalar of a variable.
pub(super) fn scalar_names(variable: &Variable) -> Vec<String> {
    let name = |at: Vec<usize>| at.iter().fold(variable.label(), |name, at| format!("{name}_{at}"));
    shape::elements(&variable.lengths()).into_iter().map(name).collect()
}

/// The names that the entry's parameters take. Refuses one that two of them would have.
pub(super) fn taken_names(function: &Function) -> Lowered<Vec<String>> {
    let mut owners = HashMap::new();
    for variable in function.inputs().map(|id| &function.variables[id]) {
        let is_field = matches!(variable.kind, Kind::Field(_));
        for name in if is_field { vec![variable.label()] } else { scalar_names(variable) } {
            if let Some(Variable { name: other, span, .. }) = owners.insert(name.clone(), variable)
            {
                let message =
                    format!("C would call both `{other}` and `{}` `{name}`", variable.name);
                let diagnostic = Diagnostic::error(Code::DuplicateName, variable.span, message);
                return Err(Box::new(
                    diagnostic.related(*span, "the other one").help("rename one"),
                ));
            }
        }
    }
    Ok(owners.into_keys().collect())
}

pub(super) fn parameter(function: &Function, parameter: &tree::Parameter) -> Parameter {
    let (name, first) = (parameter.name.clone(), &function.variables[parameter.variables[0]]);
    if let Some(whole @ Shape::Group(Some(ty), _)) = &parameter.shape {
        let mut positions = Vec::new();
        for (leaf, &id) in whole.leaves().iter().zip(&parameter.variables) {
            let members: Vec<_> = leaf.path.iter().map(|&it| it.to_owned()).collect();
            let position =
                |(scalar, indices)| Position { scalar, members: members.clone(), indices };
            let names = scalar_names(&function.variables[id]).into_iter();
            positions.extend(names.zip(shape::elements(leaf.lengths)).map(position));
        }
        let float = parameter.float.map(|ty| function.types.resolve(ty));
        let passing = Passing::Struct { name: ty.clone(), is_generic: float.is_some(), positions };
        let element = float.unwrap_or(Element::Fixed(Scalar::F64));
        return Parameter { name, element, dims: Dims::NONE, passing };
    }
    let passing = match first.kind {
        Kind::Field(axes) if first.is_mutable => Passing::Write(axes),
        Kind::Field(Axes::NONE) if first.dims[1..].iter().all(Option::is_some) => Passing::Table,
        Kind::Field(axes) => Passing::Read(axes),
        _ => Passing::Scalar,
    };
    Parameter { name, element: function.types.resolve(first.ty), dims: first.ir_dims(), passing }
}
