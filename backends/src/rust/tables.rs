//! What a run works out before its loops, as tables of closures for the run time, and the plans.

use std::collections::BTreeSet;

use foehn_middle::geometry::Axis;
use foehn_middle::loops::setup::{self, Area, Choice};
use foehn_middle::loops::{self, Array, Index, Kernel, Nest, Stmt};
use foehn_middle::signature::{FieldIndex, FieldParam, ScalarIndex, Signature};
use foehn_middle::source::Sources;

use super::{Writer, commas, names, nest};

/// `name` is the stencil's, for messages.
pub fn print(out: &mut Writer, kernel: &Kernel, name: &str, sources: &Sources) {
    let (signature, choices) = (&kernel.signature, setup::choices(kernel));
    out.line("");
    out.open("pub const KERNEL: Kernel = Kernel {");
    out.line(format!("name: {name:?},"));
    let field = |it: &FieldParam| {
        format!("({:?}, {:?}, &{:?})", it.name, it.axes.0, Vec::from_iter(it.dims.iter()))
    };
    let fields = signature.fields.iter().map(field);
    out.line(format!("fields: &[{}],", commas(fields)));
    let level = |&it: &ScalarIndex| {
        format!("({it}, {:?}, {})", signature.scalars[it].name, signature.highest_level(it))
    };
    out.line(format!("levels: &[{}],", commas(signature.levels.iter().map(level))));
    match &signature.checks {
        Some(checks) => {
            out.open("faults: Some(&[");
            checks.sites.iter().for_each(|site| out.line(format!("{:?},", site.template(sources))));
            out.close("]),");
        }
        None => out.line("faults: None,"),
    }
    reaches(out, signature);
    let cache_bytes = spell(&setup::cache_bytes(&kernel.target.memory));
    out.line(format!("cache_bytes: |cache, threads| {cache_bytes},"));
    out.open("plans: &[");
    choices.iter().enumerate().for_each(|(index, choice)| plan(out, kernel, choice, index));
    out.close("],");
    out.close("};");
    for (index, Choice { plan, .. }) in choices.into_iter().enumerate() {
        let name = |nest: usize| format!("Plan{index}Nest{nest}");
        out.line("");
        out.open(format!("unsafe fn plan{index}(run: &Run<'_>) {{"));
        out.open("unsafe {");
        plan.nests.iter().enumerate().for_each(|(at, nest)| dispatch(out, kernel, nest, &name(at)));
        out.close("}");
        out.close("}");
        for at in 0..plan.nests.len() {
            nest::print(out, kernel, plan, at, &name(at), sources);
        }
    }
}

fn spell(index: &Index) -> String {
    nest::index(index, &[])
}

fn name_levels(out: &mut Writer, signature: &Signature) {
    signature.levels.iter().for_each(|it| out.line(format!("let level{it} = level({it});")));
}

fn reaches(out: &mut Writer, signature: &Signature) {
    out.open("reaches: |[ni, nj, nk], level, arrays, covers| {");
    name_levels(out, signature);
    for reach in setup::reaches(signature) {
        let cells =
            commas(reach.cells.map(|(from, to)| format!("{}..{}", spell(&from), spell(&to))));
        let check = format!("covers({}, [{cells}])?;", reach.field);
        let has_points =
            reach.points.iter().map(|(from, to)| format!("{} < {}", spell(from), spell(to)));
        out.line(match has_points.reduce(|x, y| format!("{x} && {y}")) {
            Some(condition) => format!("if {condition} {{ {check} }}"),
            None => check,
        });
    }
    out.line("Ok(())");
    out.close("},");
}

fn plan(out: &mut Writer, kernel: &Kernel, choice: &Choice, index: usize) {
    let (plan, memory) = (choice.plan, &kernel.target.memory);
    out.open("Plan {");
    let too_many = choice.too_many_levels.map_or("i64::MAX".into(), |it| it.to_string());
    out.line(format!("levels: {}..{too_many},", plan.min_levels));
    let less = |(x, y): &(Index, Index)| format!("{} < {}", spell(x), spell(y));
    let order = plan.level_order.iter().map(less).reduce(|x, y| format!("{x} && {y}"));
    out.open("level_order: |[ni, nj, nk], level| {");
    name_levels(out, &kernel.signature);
    out.line(order.as_deref().unwrap_or("true"));
    out.close("},");
    out.line(format!("along_k: {:?},", choice.along_k.map(FieldIndex::index)));
    out.line(format!("bytes: |[ni, nj, nk]| {},", spell(&setup::run_bytes(plan))));
    out.open("areas: |[ni, nj, nk]| vec![");
    area(out, &Area::shared(plan, memory));
    plan.nests.iter().for_each(|nest| area(out, &Area::private(nest, memory)));
    out.close("],");
    out.line(format!("run: plan{index},"));
    out.close("},");
}

fn area(out: &mut Writer, area: &Area) {
    let Some(bytes) = &area.bytes else { return out.line("Area::default(),") };
    let named = |(at, (name, _)): (usize, &(&str, _))| format!("{name}{at}");
    let vars: Vec<_> = area.definitions.iter().enumerate().map(named).collect();
    let spell = |it: &Index| nest::index(it, &vars);
    out.open("{");
    for (name, (_, value)) in vars.iter().zip(&area.definitions) {
        out.line(format!("let {name} = {};", spell(value)));
    }
    out.open(format!("Area {{ bytes: {}, places: vec![", spell(bytes)));
    for place in &area.places {
        let (origin, strides) = (
            spell(&place.origin),
            commas(place.strides.iter().chain([&place.data_stride]).map(spell)),
        );
        out.line(format!("Place {{ origin: {origin}, strides: [{strides}] }},"));
    }
    out.close("] }");
    out.close("},");
}

fn dispatch(out: &mut Writer, kernel: &Kernel, nest: &Nest, name: &str) {
    let Some(moving) = dense_fields(nest) else {
        return out.line(format!("run.scalar::<{name}>();"));
    };
    let moving =
        commas(moving.iter().map(|&(field, axis)| format!("({field}, {})", names::axis(axis))));
    // Unoptimised vector code is no faster, slow to compile, and takes a great deal of stack.
    out.line("#[cfg(debug_assertions)]");
    out.line(format!("run.scalar::<{name}>();"));
    out.line("#[cfg(not(debug_assertions))]");
    out.line(format!("run.vectorised::<{name}, i{}>(&[{moving}]);", 8 * kernel.lane_bytes()));
}

/// The fields and axes that need a stride of 1 for a nest to use vectors, if it has any.
fn dense_fields(nest: &Nest) -> Option<BTreeSet<(FieldIndex, Axis)>> {
    let mut fields = None::<BTreeSet<_>>;
    loops::walk(&nest.body, &mut |stmt| {
        if let Stmt::Strips(strips, _) = stmt {
            let field = |array: &Array| match *array {
                Array::Field(field) => Some((field, strips.axis)),
                _ => None,
            };
            fields.get_or_insert_default().extend(strips.dense.iter().filter_map(field));
        }
    });
    fields
}
