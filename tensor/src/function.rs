//! How Rust calls a tensor program.

use super::{Plan, Role, TensorId};

#[derive(Clone, Debug)]
pub struct Function {
    pub plan: Plan,
    /// Every input and output, in the order of the call.
    pub parameters: Vec<(TensorId, Passing)>,
    pub docs: Vec<String>,
    /// As Rust spells it: empty, `pub`, `pub(crate)` and so on.
    pub visibility: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Scalar,
    /// A view of a dense array.
    Array,
    /// A tensor that takes on any format.
    Sparse,
}

impl Function {
    /// For a program that no signature describes: its inputs, then its outputs.
    pub fn of(plan: Plan) -> Function {
        let program = &plan.program;
        let passing = |id: TensorId| match &program[id] {
            tensor if tensor.shape.is_empty() => (id, Passing::Scalar),
            tensor if tensor.format.is_dense() => (id, Passing::Array),
            _ => (id, Passing::Sparse),
        };
        let ids = program.with_role(Role::Input).chain(program.with_role(Role::Output));
        let parameters = ids.map(passing).collect();
        Function { plan, parameters, docs: Vec::new(), visibility: "pub".into() }
    }
}
