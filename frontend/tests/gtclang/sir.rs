//! SIR as other writers spell it.

use foehn_frontend::sir;
use serde_json::{Value, json};

use crate::harness::*;

fn access(name: &str, rest: Value) -> Value {
    let mut access = json!({ "name": name });
    access.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    json!({ "fieldAccessExpr": access })
}

fn binary(left: Value, op: &str, right: Value) -> Value {
    json!({ "binaryOperator": { "left": left, "op": op, "right": right } })
}

fn ast(statement: Value) -> Value {
    json!({ "root": { "blockStmt": { "statements": [statement] } } })
}

/// `a = value` on the levels from 1 to the last but one, going down.
fn document(value: Value) -> Value {
    let assignment =
        json!({ "left": access("a", json!({ "zeroOffset": {} })), "op": "=", "right": value });
    let region = json!({
        "ast": ast(json!({ "exprStmt": { "expr": { "assignmentExpr": assignment } } })),
        "interval": { "lowerLevel": 1.0, "specialUpperLevel": "End", "upperOffset": "-1" },
        "loopOrder": 1,
    });
    let dimensions =
        json!({ "cartesianHorizontalDimension": { "maskCartI": 1, "maskCartJ": 1 }, "maskK": 1 });
    let call = |name: &str, arguments| json!({ "stencilFunCallExpr": { "callee": name, "arguments": arguments } });
    let passed_on =
        json!({ "stencilFunArgExpr": { "dimension": { "direction": "Invalid" }, "offset": 1 } });
    let function = |name: &str, value: Value| {
        let arguments =
            json!([{ "offsetValue": { "name": "o" } }, { "fieldValue": { "name": "q" } }]);
        json!({ "name": name, "arguments": arguments, "asts": [ast(json!({ "returnStmt": { "expr": value } }))] })
    };
    let mirrored =
        json!({ "argumentMap": [0, -1, -1], "argumentOffset": [1, 0, 0], "negateOffset": true });
    json!({
        "gridType": "Cartesian",
        "stencils": [{
            "name": "s",
            "fields": (["x", "a", "k"].map(|name| json!({ "name": name, "fieldDimensions": dimensions }))),
            "ast": ast(json!({ "verticalRegionDeclStmt": { "verticalRegion": region } })),
        }],
        "stencilFunctions": [
            function("outer", call("inner", json!([passed_on, access("q", json!({}))]))),
            function("inner", access("q", mirrored)),
        ],
        "globalVariables": { "map": { "n": { "integerValue": 7, "isConstexpr": true }, "g": { "doubleValue": 0.5 } } },
    })
}

#[track_caller]
fn check(value: Value, expected: impl Fn(Point) -> f64) {
    let outcome = named("main.sir", document(value).to_string()).run();
    outcome.gives("a", |p| pick((1..TOP).contains(&p.k), expected(p), p.old("a")));
}

#[test]
fn keys_may_be_in_camel_case_and_zeros_absent() {
    check(access("k", json!({ "cartesianOffset": { "jOffset": -1 }, "verticalShift": 1 })), |p| {
        p.at(0, -1, 1).old("k")
    });
    check(access("a", json!({ "verticalShift": 1 })), |p| Point { k: TOP, ..p }.old("a"));
}

#[test]
fn functions_may_come_after_their_callers() {
    let offset =
        json!({ "stencilFunArgExpr": { "dimension": {}, "offset": 1, "argumentIndex": -1 } });
    let call = json!({ "stencilFunCallExpr": { "callee": "outer", "arguments": [offset, access("x", json!({}))] } });
    check(call, |p| p.at(-3, 0, 0).x());
}

#[test]
fn a_literal_has_the_type_beside_it() {
    let literal = |text: &str, ty: &str| json!({ "literalAccessExpr": { "value": text, "type": { "typeId": ty } } });
    let global = |name: &str| json!({ "varAccessExpr": { "name": name, "isExternal": true } });
    check(binary(global("n"), "/", literal("-2", "Integer")), |_| -3.0);
    check(binary(global("n"), "/", literal("2", "Float")), |_| 3.5);
    check(binary(global("g"), "+", literal("2.75", "Integer")), |_| 2.5);
    check(
        json!({ "funCallExpr": { "callee": "gridtools::dawn::math::sqrt", "arguments": [global("n")] } }),
        |_| 2.0,
    );
}

#[test]
fn a_constexpr_global_cannot_be_set() {
    let module = named("main.sir", document(access("x", json!({}))).to_string()).module();
    assert_eq!(module.globals.iter().map(|global| &global.name).collect::<Vec<_>>(), ["g"]);
}

#[test]
fn written_keys_are_those_of_the_schema() {
    let program = stencil(
        "globals { double g = 2; };",
        "iteration_space(i_start + 1, i_end, k_end - 1, k_start) a = x[j - 1, k + 1];",
    );
    let (translation, sources) = translate(&program.main, &program.options);
    let saved: Value =
        serde_json::from_str(&sir::write(&translation, "a \"b\".cpp", &sources).unwrap()).unwrap();
    assert_eq!(
        (&saved["gridType"], &saved["filename"]),
        (&json!("Cartesian"), &json!("a \"b\".cpp"))
    );
    assert_eq!(
        saved["global_variables"]["map"]["g"],
        json!({ "double_value": 2.0, "is_constexpr": false })
    );
    assert_eq!(saved["stencils"][0]["fields"][5]["is_temporary"], true);
    let first = |ast: &Value| ast["ast"]["root"]["block_stmt"]["statements"][0].clone();
    let region = &first(&saved["stencils"][0])["vertical_region_decl_stmt"]["vertical_region"];
    let interval = |lower: i32, upper: i32| json!({ "special_lower_level": "Start", "lower_offset": lower, "special_upper_level": "End", "upper_offset": upper });
    assert_eq!(
        [&region["interval"], &region["i_range"], &region["loop_order"]],
        [&interval(0, -1), &interval(1, 0), &json!("Backward")]
    );
    let read = &first(region)["expr_stmt"]["expr"]["assignment_expr"]["right"]["field_access_expr"];
    assert_eq!(
        [&read["cartesian_offset"], &read["vertical_shift"]],
        [&json!({ "i_offset": 0, "j_offset": -1 }), &json!(1)]
    );
}
