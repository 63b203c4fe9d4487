//! isl's code generator: loops from a schedule tree, and expressions from sets.

use std::ffi::{c_char, c_int};

use foehn_middle::affine::{Atom, Cond, Expr};

use super::Uniform;
use super::ffi::{Raw, Value, borrowed, c_string, call, context, count, failure, object, truth};
use crate::Result;

object!(Build, isl_ast_build_free);
object!(Node, isl_ast_node_free);
object!(Nodes, isl_ast_node_list_free);
object!(Term, isl_ast_expr_free);
object!(Name, isl_id_free);

pub enum Ast {
    For {
        depth: usize,
        first: Expr,
        last: Expr,
        step: i64,
        body: Vec<Ast>,
    },
    If {
        condition: Cond,
        then: Vec<Ast>,
        otherwise: Vec<Ast>,
    },
    /// The number in the name of a tuple, and its coordinates.
    Visit(usize, Vec<Expr>),
}

/// `isl_ast_expr_op_type`
mod op {
    pub const AND: i32 = 0;
    pub const AND_THEN: i32 = 1;
    pub const OR: i32 = 2;
    pub const OR_ELSE: i32 = 3;
    pub const MAX: i32 = 4;
    pub const MIN: i32 = 5;
    pub const MINUS: i32 = 6;
    pub const ADD: i32 = 7;
    pub const SUB: i32 = 8;
    pub const MUL: i32 = 9;
    pub const DIV: i32 = 10;
    pub const PDIV_Q: i32 = 12;
    pub const PDIV_R: i32 = 13;
    pub const ZDIV_R: i32 = 14;
    pub const COND: i32 = 15;
    pub const SELECT: i32 = 16;
    pub const EQ: i32 = 17;
    pub const LT: i32 = 19;
    pub const GT: i32 = 21;
}

/// Takes a schedule tree in isl's notation, and what is known of the parameters. Unless it must
/// keep iterations whole, isl may run the end of a loop's last iteration after the loop.
pub fn scan(tree: &str, params: &Uniform, keeps_iterations: bool) -> Result<Vec<Ast>> {
    call!(isl_options_set_ast_build_group_coscheduled(context(), c_int::from(keeps_iterations)) -> c_int);
    let (tree, build) = (c_string(tree), Build::given(params));
    let schedule = call!(isl_schedule_read_from_str(context(), tree.as_ptr()) -> Raw);
    Node(call!(isl_ast_build_node_from_schedule(build.0, schedule) -> Raw)).read()
}

impl Build {
    fn given(params: &Uniform) -> Build {
        Build(call!(isl_ast_build_from_context(params.copy()) -> Raw))
    }
}

impl Uniform {
    /// The least and greatest value of a coordinate, wherever the set is not empty.
    pub fn range(&self, position: usize) -> Result<(Expr, Expr)> {
        let params = Uniform(call!(isl_set_params(self.copy()) -> Raw)).coalesce();
        let build = Build::given(&params);
        let read = |value: Raw| {
            let value = call!(isl_pw_aff_coalesce(value) -> Raw);
            Term(call!(isl_ast_build_expr_from_pw_aff(build.0, value) -> Raw)).expr()
        };
        let least = read(call!(isl_set_dim_min(self.copy(), position as c_int) -> Raw))?;
        Ok((least, read(call!(isl_set_dim_max(self.copy(), position as c_int) -> Raw))?))
    }

    /// A test for a set of parameters.
    pub fn condition(&self) -> Result<Cond> {
        let space = call!(isl_set_get_space(self.0) -> Raw);
        let build = Build::given(&Uniform(call!(isl_set_universe(space) -> Raw)));
        Term(call!(isl_ast_build_expr_from_set(build.0, self.copy()) -> Raw)).cond()
    }
}

impl Node {
    fn read(&self) -> Result<Vec<Ast>> {
        const FOR: c_int = 1;
        const IF: c_int = 2;
        const BLOCK: c_int = 3;
        const USER: c_int = 5;
        Ok(vec![match call!(isl_ast_node_get_type(self.0) -> c_int) {
            FOR => {
                let test = Term(call!(isl_ast_node_for_get_cond(self.0) -> Raw));
                let limit = test.operands()?.pop().ok_or_else(failure)?.expr()?;
                let step = Term(call!(isl_ast_node_for_get_inc(self.0) -> Raw)).expr()?;
                Ast::For {
                    depth: Term(call!(isl_ast_node_for_get_iterator(self.0) -> Raw)).name()?.1,
                    first: Term(call!(isl_ast_node_for_get_init(self.0) -> Raw)).expr()?,
                    last: limit - i64::from(test.operator() == op::LT),
                    step: step.as_constant().ok_or_else(failure)?,
                    body: Node(call!(isl_ast_node_for_get_body(self.0) -> Raw)).read()?,
                }
            }
            IF => Ast::If {
                condition: Term(call!(isl_ast_node_if_get_cond(self.0) -> Raw)).cond()?,
                then: Node(call!(isl_ast_node_if_get_then(self.0) -> Raw)).read()?,
                otherwise: match truth(call!(isl_ast_node_if_has_else(self.0) -> c_int))? {
                    true => Node(call!(isl_ast_node_if_get_else(self.0) -> Raw)).read()?,
                    false => Vec::new(),
                },
            },
            BLOCK => {
                let nodes = Nodes(call!(isl_ast_node_block_get_children(self.0) -> Raw));
                let mut all = Vec::new();
                for at in 0..count(call!(isl_ast_node_list_size(nodes.0) -> c_int))? as c_int {
                    all.extend(Node(call!(isl_ast_node_list_get_at(nodes.0, at) -> Raw)).read()?);
                }
                return Ok(all);
            }
            USER => {
                let operands = Term(call!(isl_ast_node_user_get_expr(self.0) -> Raw)).operands()?;
                let (tuple, coordinates) = operands.split_first().ok_or_else(failure)?;
                Ast::Visit(
                    tuple.name()?.1,
                    coordinates.iter().map(Term::expr).collect::<Result<_>>()?,
                )
            }
            _ => return Err(failure()),
        }])
    }
}

impl Term {
    const OPERATION: c_int = 0;
    const NAME: c_int = 1;

    fn kind(&self) -> c_int {
        call!(isl_ast_expr_get_type(self.0) -> c_int)
    }

    fn operator(&self) -> c_int {
        call!(isl_ast_expr_get_op_type(self.0) -> c_int)
    }

    fn operands(&self) -> Result<Vec<Term>> {
        let all = 0..count(call!(isl_ast_expr_get_op_n_arg(self.0) -> c_int))? as c_int;
        Ok(all.map(|at| Term(call!(isl_ast_expr_get_op_arg(self.0, at) -> Raw))).collect())
    }

    /// Its letter and its number.
    fn name(&self) -> Result<(u8, usize)> {
        let name = Name(call!(isl_ast_expr_get_id(self.0) -> Raw));
        let text = borrowed(call!(isl_id_get_name(name.0) -> *const c_char));
        text.and_then(|it| Some((it.bytes().next()?, it.get(1..)?.parse().ok()?)))
            .ok_or_else(failure)
    }

    fn expr(&self) -> Result<Expr> {
        match self.kind() {
            Term::OPERATION => {}
            Term::NAME => {
                let (letter, number) = self.name()?;
                return Ok(if letter == b'p' {
                    Expr::param(number)
                } else {
                    Expr::counter(number)
                });
            }
            _ => {
                let value = Value(call!(isl_ast_expr_get_val(self.0) -> Raw)).integer()?;
                return value.map(Expr::from).ok_or_else(failure);
            }
        }
        let (operator, operands) = (self.operator(), self.operands()?);
        if let (op::COND | op::SELECT, [condition, x, y]) = (operator, &operands[..]) {
            return Ok(Atom::Select(condition.cond()?, x.expr()?, y.expr()?).into());
        }
        let operands = operands.iter().map(Term::expr).collect::<Result<Vec<_>>>()?;
        let number = |x: &Expr| x.as_constant().ok_or_else(failure);
        Ok(match (operator, &operands[..]) {
            (op::MAX, _) => Expr::greatest(operands),
            (op::MIN, _) => Expr::least(operands),
            (op::MINUS, [x]) => -x.clone(),
            (op::ADD, [x, y]) => x.clone() + y.clone(),
            (op::SUB, [x, y]) => x.clone() - y.clone(),
            (op::MUL, [x, y]) if x.as_constant().is_some() => y.clone() * x.constant,
            (op::MUL, [x, y]) => x.clone() * number(y)?,
            (op::DIV..=op::PDIV_Q, [x, y]) => x.clone().floor(number(y)?),
            (op::PDIV_R | op::ZDIV_R, [x, y]) => x.clone().modulo(number(y)?),
            _ => return Err(failure()),
        })
    }

    fn cond(&self) -> Result<Cond> {
        if self.kind() != Term::OPERATION {
            let is_false = self.expr()?.as_constant().ok_or_else(failure)? == 0;
            return Ok(if is_false { !Cond::TRUE } else { Cond::TRUE });
        }
        match (self.operator(), &self.operands()?[..]) {
            (op::AND | op::AND_THEN, [x, y]) => Ok(x.cond()?.and(y.cond()?)),
            (op::OR | op::OR_ELSE, [x, y]) => Ok(x.cond()?.or(y.cond()?)),
            (operator @ op::EQ..=op::GT, [x, y]) => {
                let symbol = ["==", "<=", "<", ">=", ">"][(operator - op::EQ) as usize];
                x.expr()?.compare(symbol, y.expr()?).ok_or_else(failure)
            }
            _ => Err(failure()),
        }
    }
}
