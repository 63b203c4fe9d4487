//! Turns the JSON that [`write`](super::write) prints into protobuf's wire format.

use crate::gtclang::json::{Json, Kind};

/// The part of dawn's schema that is written. Each line is a message, and each word after its name
/// is `key=number`, then `:type` unless the JSON value tells it.
const SCHEMA: &str = "\
SIR gridType=1:GridType filename=2 stencils=3:Stencil stencil_functions=4:Function global_variables=5:Globals
Stencil ast=1:AST fields=2:Field name=3 loc=4:Location
Function asts=1:AST intervals=2:Interval arguments=3:Parameter loc=4:Location name=5
Globals map=1:map
Global boolean_value=1 integer_value=2 double_value=3:double string_value=4 is_constexpr=6
Location Line=1 Column=2
Field name=1 loc=2:Location is_temporary=3 field_dimensions=4:Dimensions
Dimensions cartesian_horizontal_dimension=1:Plane mask_k=3
Plane mask_cart_i=1 mask_cart_j=2
Parameter field_value=1:Field direction_value=2:Field offset_value=3:Field
Interval special_lower_level=1:Level special_upper_level=3:Level lower_offset=5 upper_offset=6
AST root=1:Stmt
Stmt block_stmt=1:Block expr_stmt=2:ExprStmt return_stmt=3:ExprStmt var_decl_stmt=4:Declaration stencil_call_decl_stmt=5:CallStmt vertical_region_decl_stmt=6:RegionStmt boundary_condition_decl_stmt=7:Boundary if_stmt=8:If
Block statements=1:Stmt
ExprStmt expr=1:Expr loc=2:Location
Declaration type=1:Type name=2 dimension=3 op=4 init_list=5:Expr loc=6:Location
Type builtin_type=2:Builtin is_const=3
Builtin type_id=1:TypeID
CallStmt stencil_call=1:StencilCall loc=2:Location
StencilCall callee=2 arguments=3
RegionStmt vertical_region=1:Region loc=2:Location
Region ast=2:AST interval=3:Interval loop_order=4:LoopOrder i_range=5:Interval j_range=6:Interval
Boundary functor=1 fields=2 loc=3:Location
If cond_part=1:Stmt then_part=2:Stmt else_part=3:Stmt loc=4:Location
Expr unary_operator=1:Unary binary_operator=2:Binary assignment_expr=3:Binary ternary_operator=4:Ternary fun_call_expr=5:Call stencil_fun_call_expr=6:Call stencil_fun_arg_expr=7:Argument var_access_expr=8:Variable field_access_expr=9:Access literal_access_expr=10:Literal
Unary op=1 operand=2:Expr
Binary left=1:Expr op=2 right=3:Expr
Ternary cond=1:Expr left=2:Expr right=3:Expr
Call callee=1 arguments=2:Expr
Argument dimension=1:Dimension offset=2 argument_index=3
Dimension direction=1:Direction
Variable name=1 index=2:Expr is_external=3
Access name=1 vertical_shift=2 cartesian_offset=3:Shift argument_map=6 argument_offset=7 negate_offset=8
Shift i_offset=1 j_offset=2
Literal value=1 type=2:Builtin
GridType GridTypeUnknown Unstructured Cartesian
Level Start End
TypeID Invalid Auto Boolean Integer Float
LoopOrder Forward Backward
Direction I J K Invalid";

fn words_of(name: &str) -> impl Iterator<Item = &'static str> {
    let line = SCHEMA.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    line.into_iter().flat_map(|line| line.split(' '))
}

/// The number and type of a key.
fn field(message: &str, key: &str) -> Option<(u64, &'static str)> {
    let rest = words_of(message).find_map(|word| word.strip_prefix(key)?.strip_prefix('='))?;
    let (number, ty) = rest.split_once(':').unwrap_or((rest, ""));
    Some((number.parse().ok()?, ty))
}

enum Task<'a> {
    Value(u64, &'static str, Json<'a>),
    /// A text, under a field number.
    Text(u64, &'a str),
    /// All that was written since this position is one message, under a field number.
    Close(u64, usize),
    /// An entry of the map of globals.
    Entry(&'a str, Json<'a>),
}

/// Writes backward, so that the length of a message is known when its head is due, and without
/// recursion, since a long sum is as deep as it is long.
pub fn encode(root: Json) -> Option<Vec<u8>> {
    let (mut output, mut tasks) = (Backward::default(), Vec::new());
    push_fields("SIR", root, &mut tasks)?;
    while let Some(task) = tasks.pop() {
        let position = output.0.len();
        match task {
            Task::Close(number, start) => output.head(number, position - start),
            Task::Text(number, text) => {
                output.bytes(text.as_bytes());
                output.head(number, text.len());
            }
            Task::Entry(name, global) => {
                tasks.extend([
                    Task::Close(1, position),
                    Task::Text(1, name),
                    Task::Value(2, "Global", global),
                ]);
            }
            Task::Value(number, ty, json) => match (ty, json.kind()) {
                ("map", _) => {
                    tasks.extend(json.entries()?.map(|(name, global)| Task::Entry(name, global)))
                }
                ("double", _) => {
                    output.bytes(&json.number::<f64>().ok()?.to_le_bytes());
                    output.varint(number << 3 | 1);
                }
                (_, Kind::Array(_)) => {
                    tasks.extend(
                        json.elements()?
                            .into_iter()
                            .map(|element| Task::Value(number, ty, element)),
                    );
                }
                (_, Kind::Object(_)) => {
                    tasks.push(Task::Close(number, position));
                    push_fields(ty, json, &mut tasks)?;
                }
                ("", Kind::String(text)) => tasks.push(Task::Text(number, text)),
                (_, Kind::String(name)) => {
                    output.integer(number, words_of(ty).position(|word| word == name)? as i64)
                }
                (_, Kind::Bool(value)) => output.integer(number, (*value).into()),
                _ => output.integer(number, json.number().ok()?),
            },
        }
    }
    output.0.reverse();
    Some(output.0)
}

fn push_fields<'a>(message: &str, json: Json<'a>, tasks: &mut Vec<Task<'a>>) -> Option<()> {
    for (key, value) in json.entries()? {
        let (number, ty) = field(message, key)?;
        tasks.push(Task::Value(number, ty, value));
    }
    Some(())
}

/// Bytes, last first.
#[derive(Default)]
struct Backward(Vec<u8>);

impl Backward {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend(bytes.iter().rev());
    }

    fn varint(&mut self, value: u64) {
        let groups = value.max(1).ilog2() / 7 + 1;
        let group =
            |index: u32| (value >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < groups) << 7;
        self.0.extend((0..groups).rev().map(group));
    }

    fn integer(&mut self, number: u64, value: i64) {
        self.varint(value as u64);
        self.varint(number << 3);
    }

    fn head(&mut self, number: u64, length: usize) {
        self.varint(length as u64);
        self.varint(number << 3 | 2);
    }
}
