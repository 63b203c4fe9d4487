//! How a stencil is called from a language with scalar arguments, results and generics, none of
//! which an entry has. A front end describes the call, and a back end prints it.

use crate::dims::Dims;
use crate::geometry::Axes;
use crate::pipeline::Checked;
use crate::scalar::Scalar;
use crate::signature::Signature;
use crate::source::Span;
use crate::stencil::{self, Function, OpKind};

#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    /// The entry that it runs. A generic stencil has one for each of [`Interface::FLOATS`].
    pub entries: Vec<String>,
    /// In the order of the call.
    pub parameters: Vec<Parameter>,
    pub results: Vec<Reduction>,
    /// Those that its source declares beside it, which its parameters may name.
    pub structs: Vec<Struct>,
    pub docs: Vec<String>,
    /// As Rust spells it: empty, `pub`, `pub(crate)` and so on.
    pub visibility: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Also the name of the entry's field or of the context constant.
    pub name: String,
    pub element: Element,
    /// The data dimensions of a field. A table has these and no axes.
    pub dims: Dims,
    pub passing: Passing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    Scalar,
    /// A global that the stencil assigns.
    Update,
    Read(Axes),
    Write(Axes),
    /// A field without axes that is read from a slice or an array. Only its first length may be open.
    Table,
    /// A reference to one of [`Interface::structs`]. If it is generic, it is so in the element.
    Struct {
        name: String,
        is_generic: bool,
        positions: Vec<Position>,
    },
}

/// Where a struct holds one of the entry's scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub scalar: String,
    /// The members that lead to it, outermost first, and its indices in the last if that is an array.
    pub members: Vec<String>,
    pub indices: Vec<usize>,
}

/// A struct of parameters. Its attributes, visibilities and types are as Rust spells them.
#[derive(Clone, Debug)]
pub struct Struct {
    pub name: String,
    pub attributes: Vec<String>,
    pub visibility: String,
    /// The name of its float parameter.
    pub float: Option<String>,
    pub members: Vec<Member>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub attributes: Vec<String>,
    pub visibility: String,
    pub ty: String,
}

/// A result. The entry leaves it in a field of this name that has no axes.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub name: String,
    pub element: Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Fixed(Scalar),
    /// The float type that the caller chooses.
    Generic,
}

impl Interface {
    /// The types that a generic stencil is compiled for.
    pub const FLOATS: [Scalar; 2] = [Scalar::F32, Scalar::F64];

    /// For entries that no source describes. Each has its namespaces only if its name needs them.
    pub fn all_of(Checked { module, signatures, .. }: &Checked) -> Vec<Interface> {
        let interface = |(entry, signature): (_, &Signature)| {
            let short = signature.short_name();
            let is_shared = signatures.iter().filter(|it| it.short_name() == short).count() > 1;
            let name = if is_shared { signature.name.replace("::", "_") } else { short.to_owned() };
            Interface::of(name, entry, signature)
        };
        module.functions.iter().zip(signatures).map(interface).collect()
    }

    /// The entry's fields, and then the scalars that it uses.
    fn of(name: String, entry: &Function, signature: &Signature) -> Interface {
        let fields = signature.fields.iter_enumerated().map(|(index, field)| Parameter {
            name: field.name.clone(),
            element: Element::Fixed(field.element),
            dims: field.dims,
            passing: match signature.writes(index) {
                true => Passing::Write(field.axes),
                false => Passing::Read(field.axes),
            },
        });
        let mut passings: Vec<_> =
            signature.scalars.iter().map(|it| it.context.map(|_| Passing::Scalar)).collect();
        stencil::walk(&entry.body, &mut |op| match op.kind {
            OpKind::GetGlobal(id) => _ = passings[id.0 as usize].get_or_insert(Passing::Scalar),
            OpKind::SetGlobal(id, _) => passings[id.0 as usize] = Some(Passing::Update),
            _ => {}
        });
        let scalars = signature.scalars.iter().zip(passings).filter_map(|(scalar, passing)| {
            let element = Element::Fixed(scalar.initial.ty());
            Some(Parameter {
                name: scalar.name.clone(),
                element,
                dims: Dims::NONE,
                passing: passing?,
            })
        });
        Interface {
            name,
            entries: vec![signature.name.clone()],
            parameters: fields.chain(scalars).collect(),
            results: Vec::new(),
            structs: Vec::new(),
            docs: Vec::new(),
            visibility: "pub".into(),
            span: entry.span,
        }
    }

    pub fn is_generic(&self) -> bool {
        self.entries.len() > 1
    }
}

impl Element {
    pub fn with(self, float: Scalar) -> Scalar {
        match self {
            Element::Fixed(ty) => ty,
            Element::Generic => float,
        }
    }
}
