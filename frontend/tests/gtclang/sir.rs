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
fn the_releases_of_dawn_have_another_key_for_a_vertical_offset() {
    for key in ["vertical_offset", "verticalOffset"] {
        check(access("x", json!({ key: -1 })), |p| p.at(0, 0, -1).x());
    }
}

#[track_caller]
fn refusal(content: impl AsRef<[u8]>) -> String {
    let program = named("main.sir", content);
    let (translation, _) = translate(&program.main, &program.options);
    let [error] = &translation.diagnostics[..] else { panic!("{:?}", translation.diagnostics) };
    [std::slice::from_ref(&error.message), &error.help].concat().join("; ")
}

#[test]
fn no_key_is_passed_over() {
    for (keys, words) in [
        (json!({ "vertical_shfit": 1 }), "did you mean `vertical_shift`?"),
        (json!({ "cartesian_offset": { "k_offset": 1 } }), "`k_offset` is not a key"),
        (json!({ "offset": [0, 0, 1] }), "dawn 0.0.2 and later"),
        (json!({ "vertical_offset": 1, "vertical_shift": 2 }), "has both"),
        (json!({ "cartesian_offset": {}, "zero_offset": {} }), "has both"),
    ] {
        let said = refusal(document(access("x", keys)).to_string());
        assert!(said.contains(words), "{said}");
    }
    let notes = json!({ "ID": 7, "loc": { "Line": 1 }, "data": { "accessID": 3 } });
    check(access("x", notes), |p| p.x());
}

/// A field of protobuf's wire format that has a length, here of less than 128 bytes.
fn sized(number: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    assert!(content.len() < 128);
    [&[number << 3 | 2, content.len() as u8], &content[..]].concat()
}

/// `a = x` on all but the top level, encoded by dawn's numbers. `more` goes into the read of `x`.
fn wire(more: &[u8]) -> Vec<u8> {
    let access = |name: &[u8], more| sized(9, &[&sized(1, &[name]), more]);
    let [left, right] = [sized(1, &[&access(b"a", b"")]), sized(3, &[&access(b"x", more)])];
    let assignment = sized(3, &[&left, &sized(2, &[b"="]), &right]);
    let ast = sized(2, &[&sized(1, &[&sized(2, &[&sized(1, &[&assignment])])])]);
    let interval = sized(3, &[b"\x08\x00\x18\x01\x30\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"]);
    let body = sized(1, &[&sized(1, &[&sized(6, &[&sized(1, &[&ast, &interval])])])]);
    let [x, a] = [b"x", b"a"].map(|name| sized(2, &[&sized(1, &[name])]));
    [b"\x08\x02", &sized(3, &[&body, &x, &a, &sized(3, &[b"s"])])[..]].concat()
}

#[test]
fn the_binary_form_keeps_offsets_and_refuses_unknown_fields() {
    // One level up, and an offset in two parts: one along i, and two along j.
    let outcome = named("main.sir", wire(b"\x10\x01\x1a\x02\x08\x01\x1a\x02\x10\x02")).run();
    outcome.gives("a", |p| pick(p.k < TOP, p.at(1, 2, 1).x(), p.old("a")));
    assert!(refusal(wire(b"\x70\x01")).contains("`field 14` is not a key"));
    assert!(refusal(&wire(b"")[..20]).contains("damaged or cut short"));
    assert!(refusal(sized(1, &[&sized(2, &[])])).contains("binary SIR of dawn 0.0.1"));
}

#[test]
fn a_long_sum_goes_through_the_binary_form() {
    let program = region("", &format!("a = x{};", " + 1".repeat(5000)));
    let (translation, sources) = translate(&program.main, &program.options);
    let saved = named("main.sir", sir::write_binary(&translation, "", &sources).unwrap());
    assert_eq!(
        run(&saved.module(), &Default::default()),
        run(&program.module(), &Default::default())
    );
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
