//! Prints what a run works out before its loops. The expressions are those of [`setup`].

use foehn_middle::dims::Dimension;
use foehn_middle::geometry::Axis;
use foehn_middle::loops::setup::{self, Area, Choice};
use foehn_middle::loops::{Aim, Index, Kernel, Param};
use foehn_middle::signature::{FieldIndex, Signature};

use super::Interface;
use super::object::Placed;
use crate::code::{Code, commas, emit, harmless};
use crate::names::Scope;

/// The place of a dimension in a view.
pub fn position(dimension: Dimension) -> usize {
    match dimension {
        Dimension::Level => Axis::K as usize,
        Dimension::Data(number) => 3 + usize::from(number),
    }
}

/// A parameter, in a function that has `self`, and these pointers to its core and its views.
pub fn param_value(param: Param, core: &str, views: &str, interface: &Interface) -> String {
    match param {
        Param::Points(axis) => format!("{core}->points[{}]", axis as usize),
        Param::Before(axis) => format!("{core}->domain.before[{}]", axis as usize),
        Param::After(axis) => format!("{core}->domain.after[{}]", axis as usize),
        Param::Threads => format!("(int64_t){core}->threads"),
        Param::Cache => format!("{core}->cache_bytes"),
        Param::Lowest(field, along) => format!("{views}[{field}].whole.low[{}]", position(along)),
        Param::Highest(field, along) => format!("{views}[{field}].whole.high[{}]", position(along)),
        Param::Lane => "0".into(),
        Param::Level(scalar) => format!("(int64_t)self->s_{}", interface.scalars[scalar.index()]),
    }
}

fn spell(index: &Index, interface: &Interface, vars: &[String]) -> String {
    let leaf = |leaf: &Index| match *leaf {
        Index::Var(var) => vars[var.0 as usize].clone(),
        Index::Param(Param::Points(axis)) => format!("n[{}]", axis as usize),
        Index::Param(param) => param_value(param, "core", "views", interface),
        _ => unreachable!("only parameters and variables are asked for"),
    };
    index.spell(&leaf, "foehn_")
}

const POINTS: &str = "const int64_t *const n = core->points;";

/// The condition for a plan, if it has one.
pub fn suits(choice: &Choice, interface: &Interface, core: &str, views: &str) -> Option<String> {
    let leaf = |leaf: &Index| match *leaf {
        Index::Param(param) => param_value(param, core, views, interface),
        _ => unreachable!("a level is made of parameters"),
    };
    let less = |(x, y): &(Index, Index)| [x, y].map(|it| it.spell(&leaf, "foehn_")).join(" < ");
    let is_in_order = choice.plan.level_order.iter().map(less);
    let levels = choice.plan.min_levels;
    let is_deep = (levels > 1).then(|| format!("{core}->points[2] >= {levels}"));
    let is_along_k = choice
        .along_k
        .map(|it| format!("{views}[{it}].stride[2] == 1 && {views}[{it}].stride[0] != 1"));
    is_deep.into_iter().chain(is_in_order).chain(is_along_k).reduce(|x, y| format!("{x} && {y}"))
}

/// Whether the plan that suits exceeds the cache. It follows [`check_reach`].
pub fn is_large(interface: &Interface, plans: &[Placed]) -> String {
    let bytes = |choice: &Choice| spell(&setup::run_bytes(choice.plan), interface, &[]);
    let mut choices =
        plans.iter().map(|(choice, _)| choice).filter(|it| it.plan.aim != Aim::Short).rev();
    let last = bytes(choices.next().expect("a kernel has a plan"));
    let bytes =
        choices.fold(last, |otherwise, choice| match suits(choice, interface, "core", "views") {
            Some(suits) if bytes(choice) != otherwise => {
                format!("({suits} ? {} : {otherwise})", bytes(choice))
            }
            _ => otherwise,
        });
    format!("{bytes} > core->cache_bytes")
}

pub fn size_cache(code: &mut Code, kernel: &Kernel, interface: &Interface) {
    let bytes = spell(&setup::cache_bytes(&kernel.target.memory), interface, &[]);
    emit!(code, "core->cache_bytes = {bytes};");
    emit!(code, "#ifdef FOEHN_CACHE_BYTES");
    emit!(code, "core->cache_bytes = FOEHN_CACHE_BYTES;");
    emit!(code, "#endif");
}

/// Checks the levels, and leaves `views` with the cells that the run uses.
pub fn check_reach(code: &mut Code, kernel: &Kernel, interface: &Interface) {
    let (signature, spell) = (&kernel.signature, |it: &Index| spell(it, interface, &[]));
    emit!(code, "{POINTS}");
    for &index in &signature.levels {
        let highest = Index::from(Param::Points(Axis::K)) - 1 + signature.highest_level(index);
        let (level, highest) =
            (format!("self->s_{}", interface.scalars[index.index()]), spell(&highest));
        let name = harmless(&signature.scalars[index].name);
        emit!(code, "if ({level} < 0 || {level} > {highest})");
        emit!(
            code,
            "  return foehn_fail(core, FOEHN_BAD_LEVEL, \"level `%s` is %d, outside 0 to %d\", \"{name}\", (int){level}, (int)({highest}));"
        );
    }
    let count = (signature.fields.len() + usize::from(signature.checks.is_some())).max(1);
    emit!(code, "foehn_view views[{count}];");
    emit!(code, "memset(views, 0, sizeof views);");
    for field in signature.fields.indices() {
        if signature.footprints.iter().any(|it| it.field == field && it.is_column) {
            let (whole, levels) =
                (format!("views[{field}].whole"), format!("fields[{field}].shape[2]"));
            emit!(code, "{whole}.low[2] = -foehn_first(core, {field})[2];");
            emit!(
                code,
                "{whole}.high[2] = {whole}.low[2] + foehn_min(foehn_max({levels}, 0), 1 << 30) - 1;"
            );
        }
    }
    for reach in setup::reaches(signature) {
        let has_points =
            reach.points.iter().map(|(from, to)| format!("{} < {}", spell(from), spell(to)));
        let guard = has_points.reduce(|x, y| format!("{x} && {y}")).map(|it| format!("if ({it}) "));
        let cells = commas(reach.cells.iter().flat_map(|(from, to)| [spell(from), spell(to)]));
        let (guard, field, is_write) = (guard.unwrap_or_default(), reach.field, reach.is_write);
        emit!(code, "{guard}foehn_reach(&views[{field}], {is_write}, {cells});");
    }
}

/// It needs `core`, `dims` and zeroed `views`. `only_if` gives a field's condition and `&&`, if any.
pub fn check_dims(code: &mut Code, signature: &Signature, only_if: impl Fn(FieldIndex) -> String) {
    for (at, field) in signature.fields.iter_enumerated().filter(|(_, it)| !it.dims.is_empty()) {
        let lengths = commas(field.dims.iter().map(|length| length.unwrap_or(0).to_string()));
        let (name, bytes, rank) = (harmless(&field.name), field.element.bytes(), field.dims.rank());
        emit!(code, "static const int64_t lengths_{at}[] = {{{lengths}}};");
        let arguments =
            format!("core, \"{name}\", {bytes}, dims ? dims + {at} : NULL, views + {at}, {rank}");
        emit!(
            code,
            "if ({}foehn_bind_dims({arguments}, lengths_{at})) return FOEHN_BAD_FIELD;",
            only_if(at)
        );
    }
}

/// Plans never run at once, so they share the scratch memory; so do the nests of a plan.
pub fn place_buffers(code: &mut Code, kernel: &Kernel, interface: &Interface, plans: &[Placed]) {
    let (memory, mut areas) = (&kernel.target.memory, Vec::new());
    for (choice, places) in plans {
        let shared =
            places.first().map(|it| (Area::shared(choice.plan, memory), it.shared, "shared"));
        // A GPU's threads bring their own memory.
        let nests = choice.plan.nests.iter().zip(places).filter(|_| kernel.target.gpu.is_none());
        let private = nests.map(|(nest, it)| (Area::private(nest, memory), it.private, "private"));
        areas.extend(shared.into_iter().chain(private).map(|area| (choice, area)));
    }
    areas.retain(|(_, (area, ..))| area.bytes.is_some());
    if areas.is_empty() {
        return;
    }
    emit!(code, "{POINTS}");
    let depths = |choice: &Choice| (choice.plan.min_levels, choice.too_many_levels);
    for alike in areas.chunk_by(|a, b| depths(a.0) == depths(b.0)) {
        let (least, too_many) = depths(alike[0].0);
        let below = too_many.map(|it| format!(" && n[2] < {it}")).unwrap_or_default();
        emit!(code, "if (n[2] >= {least}{below}) {{");
        let mut scope = Scope::default();
        for (_, (area, first, kind)) in alike {
            place_area(code, interface, &mut scope, area, *first, kind);
        }
        emit!(code, "}}");
    }
    emit!(code, "core->broken = foehn_allocate(core);");
}

/// `first` is the number of its first buffer, and `kind` says whether it is shared or private.
fn place_area(
    code: &mut Code,
    interface: &Interface,
    scope: &mut Scope,
    area: &Area,
    first: usize,
    kind: &str,
) {
    let mut vars = Vec::new();
    for (name, value) in &area.definitions {
        let (name, value) = (scope.fresh(name), spell(value, interface, &vars));
        emit!(code, "const int64_t {name} = {value};");
        vars.push(name);
    }
    let spell = |it: &Index| spell(it, interface, &vars);
    for (number, place) in (first..).zip(&area.places).filter(|(_, it)| !it.is_fixed()) {
        let members = commas(
            [&place.origin]
                .into_iter()
                .chain(&place.strides)
                .chain([&place.data_stride])
                .map(spell),
        );
        emit!(code, "foehn_place(&self->buffers[{number}], {members});");
    }
    let bytes = area.bytes.as_ref().map_or("0".into(), spell);
    emit!(code, "core->{kind}_bytes = foehn_max(core->{kind}_bytes, {bytes});");
}
