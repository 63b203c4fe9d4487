//! SIR in protobuf's wire format, which is made from its JSON and turned back into it.

mod decode;
mod encode;

pub use decode::{decode, is_binary};
pub use encode::encode;

/// The part of dawn's schema that matters here. Each line is a message, and each word after its
/// name is `key=number`, then `:type` unless it is a string or an integer, and `*` if it repeats.
const SCHEMA: &str = "\
SIR gridType=1:GridType filename=2 stencils=3:Stencil* stencil_functions=4:Function* global_variables=5:Globals
Stencil ast=1:AST fields=2:Field* name=3 loc=4:Location
Function asts=1:AST* intervals=2:Interval* arguments=3:Parameter* loc=4:Location name=5
Globals map=1:map*
Global boolean_value=1:bool integer_value=2 double_value=3:double string_value=4 float_value=5:float is_constexpr=6:bool
Location Line=1 Column=2
Field name=1 loc=2:Location is_temporary=3:bool field_dimensions=4:Dimensions
Dimensions cartesian_horizontal_dimension=1:Plane unstructured_horizontal_dimension=2:Unread mask_k=3
Plane mask_cart_i=1 mask_cart_j=2
Parameter field_value=1:Field direction_value=2:Field offset_value=3:Field
Interval special_lower_level=1:Level lower_level=2 special_upper_level=3:Level upper_level=4 lower_offset=5 upper_offset=6
AST root=1:Stmt
Stmt block_stmt=1:Block expr_stmt=2:ExprStmt return_stmt=3:ExprStmt var_decl_stmt=4:Declaration stencil_call_decl_stmt=5:CallStmt vertical_region_decl_stmt=6:RegionStmt boundary_condition_decl_stmt=7:Boundary if_stmt=8:If loop_stmt=9:Unread
Block statements=1:Stmt*
ExprStmt expr=1:Expr loc=2:Location
Declaration type=1:Type name=2 dimension=3 op=4 init_list=5:Expr* loc=6:Location
Type name=1 builtin_type=2:Builtin is_const=3:bool
Builtin type_id=1:TypeID
CallStmt stencil_call=1:StencilCall loc=2:Location
StencilCall callee=2 arguments=3:*
RegionStmt vertical_region=1:Region loc=2:Location
Region ast=2:AST interval=3:Interval loop_order=4:LoopOrder i_range=5:Interval j_range=6:Interval
Boundary functor=1 fields=2:* loc=3:Location
If cond_part=1:Stmt then_part=2:Stmt else_part=3:Stmt loc=4:Location
Expr unary_operator=1:Unary binary_operator=2:Binary assignment_expr=3:Binary ternary_operator=4:Ternary fun_call_expr=5:Call stencil_fun_call_expr=6:Call stencil_fun_arg_expr=7:Argument var_access_expr=8:Variable field_access_expr=9:Access literal_access_expr=10:Literal reduction_over_neighbor_expr=11:Unread
Unary op=1 operand=2:Expr
Binary left=1:Expr op=2 right=3:Expr
Ternary cond=1:Expr left=2:Expr right=3:Expr
Call callee=1 arguments=2:Expr*
Argument dimension=1:Dimension offset=2 argument_index=3
Dimension direction=1:Direction
Variable name=1 index=2:Expr is_external=3:bool
Access name=1 vertical_shift=2 cartesian_offset=3:Shift unstructured_offset=4:Unread argument_map=6:int* argument_offset=7:int* negate_offset=8:bool vertical_indirection=12
Shift i_offset=1 j_offset=2
Literal value=1 type=2:Builtin
GridType GridTypeUnknown Unstructured Cartesian
Level Start End
TypeID Invalid Auto Boolean Integer Float Double
LoopOrder Forward Backward
Direction I J K Invalid";

fn words_of(name: &str) -> impl Iterator<Item = &'static str> {
    let line = SCHEMA.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    line.into_iter().flat_map(|line| line.split(' '))
}

#[derive(Clone, Copy)]
struct Field {
    key: &'static str,
    number: u64,
    ty: &'static str,
    repeats: bool,
}

fn fields_of(message: &str) -> impl Iterator<Item = Field> {
    words_of(message).filter_map(|word| {
        let (key, rest) = word.trim_end_matches('*').split_once('=')?;
        let (number, ty) = rest.split_once(':').unwrap_or((rest, ""));
        Some(Field { key, number: number.parse().ok()?, ty, repeats: word.ends_with('*') })
    })
}
