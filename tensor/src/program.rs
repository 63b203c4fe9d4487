//! A checked tensor program: its tensors, its indices and its statements.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;

use crate::{Expansion, Expr, Format, Level, distinct};

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    /// `f32` or `f64`, for every tensor.
    pub element: Scalar,
    pub tensors: Vec<Tensor>,
    /// Each statement has its own.
    pub indices: Vec<IndexInfo>,
    /// How many [`SizeId`]s there are.
    pub sizes: usize,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IndexId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatementId(pub usize);

/// A length that some modes must share. At least one of them belongs to an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SizeId(pub usize);

#[derive(Clone, Debug)]
pub struct Tensor {
    pub name: String,
    pub role: Role,
    /// For each mode.
    pub shape: Vec<SizeId>,
    pub format: Format,
    /// Whether somebody chose the format. If not, a temporary gets one that suits its operands.
    pub is_chosen: bool,
    /// A use that needs every element in memory, with what to say about it.
    pub dense_use: Option<(Span, String)>,
    /// Its first mention.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Temporary,
    Output,
}

#[derive(Clone, Debug)]
pub struct IndexInfo {
    pub name: String,
    pub size: SizeId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub tensor: TensorId,
    /// For each mode.
    pub indices: Vec<IndexId>,
}

impl Access {
    /// Whether an index repeats, as in `D(i,i)`, so that only some elements are reached.
    pub(crate) fn is_diagonal(&self) -> bool {
        distinct(&self.indices).len() < self.indices.len()
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub target: Access,
    pub value: Expr<Access>,
    pub expansion: Expansion,
    /// The user named this statement, so it is an error if the expansion does not apply.
    pub is_forced: bool,
    pub span: Span,
}

/// Lets each kind of id look up its own table, and no other.
macro_rules! tables {
    ($($id:ty => $table:ident: $item:ty),*) => {$(
        impl std::ops::Index<$id> for Program {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }

        impl std::ops::IndexMut<$id> for Program {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    )*};
}
tables!(TensorId => tensors: Tensor, IndexId => indices: IndexInfo, StatementId => statements: Statement);

impl Program {
    pub fn ids(&self) -> impl Iterator<Item = TensorId> + use<> {
        (0..self.tensors.len()).map(TensorId)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = TensorId> {
        self.ids().filter(move |&id| self[id].role == role)
    }

    pub fn find(&self, name: &str) -> Option<TensorId> {
        self.ids().find(|&id| self[id].name == name)
    }

    /// Stores one tensor in another format. The statements stay as they are.
    pub fn set_format(&mut self, id: TensorId, spelling: &str) -> Result<(), Box<Diagnostic>> {
        let tensor = &mut self[id];
        let refuse = |span, reason: &str| {
            let message = format!("`{}` cannot be stored as `{spelling}`: {reason}", tensor.name);
            Box::new(Diagnostic::error(Code::BadFormat, span, message))
        };
        let format = Format::parse(spelling, tensor.shape.len())
            .map_err(|reason| refuse(tensor.span, &reason))?;
        if let Some((span, reason)) = tensor.dense_use.as_ref().filter(|_| !format.is_dense()) {
            return Err(refuse(*span, reason));
        }
        (tensor.format, tensor.is_chosen) = (format, true);
        Ok(())
    }

    /// The levels of an access from the outermost, each with the index that it stores.
    pub(crate) fn levels(&self, access: &Access) -> Vec<(Level, IndexId)> {
        let levels = self[access.tensor].format.levels.iter();
        levels.map(|&(level, mode)| (level, access.indices[mode])).collect()
    }

    /// The indices of an access in the order of its levels.
    pub(crate) fn stored_order(&self, access: &Access) -> Vec<IndexId> {
        self.levels(access).into_iter().map(|(_, index)| index).collect()
    }

    pub(crate) fn is_dense(&self, access: &Access) -> bool {
        self[access.tensor].format.is_dense()
    }

    pub(crate) fn sizes_of(&self, indices: &[IndexId]) -> Vec<SizeId> {
        indices.iter().map(|index| self[*index].size).collect()
    }
}
