//! A kernel's tables, from which the run time checks a call and lays out scratch, and its plans.

use std::collections::BTreeSet;

use foehn_middle::geometry::{Anchor, Axis, Bound, Interval};
use foehn_middle::loops::{self, Array, Buffer, Kernel, Layout, LoopKind, Nest, Op, Plan, Stmt};
use foehn_middle::signature::{Footprint, Signature};
use foehn_middle::source::Sources;

use super::{Writer, commas, names, nest};

/// `name` is the stencil's, for messages.
pub fn print(out: &mut Writer, kernel: &Kernel, name: &str, sources: &Sources) {
    let signature = &kernel.signature;
    out.line("");
    out.open("pub const KERNEL: Kernel = Kernel {");
    out.line(format!("name: {name:?},"));
    list(
        out,
        "fields",
        signature.fields.iter().map(|it| format!("({:?}, {:?})", it.name, it.axes.0)),
    );
    list(out, "footprints", signature.footprints.iter().map(|it| footprint(signature, it)));
    list(
        out,
        "levels",
        signature.levels.iter().map(|&it| {
            format!("({it}, {:?}, {})", signature.scalars[it].name, signature.highest_level(it))
        }),
    );
    out.line(format!("leading_field: {:?},", kernel.leading_field()));
    out.open("plans: &[");
    for (index, plan) in kernel.plans.iter().enumerate() {
        out.open("Plan {");
        out.line(format!("min_levels: {},", plan.min_levels));
        out.line(format!("is_k_contiguous: {},", plan.layout == Layout::KContiguous));
        out.line(format!("bytes_per_point: {},", plan.bytes_per_point));
        list(out, "shared", plan.shared.iter().map(buffer));
        list(
            out,
            "private",
            plan.nests.iter().map(|it| format!("&[{}]", commas(it.private.iter().map(buffer)))),
        );
        out.line(format!("run: plan{index},"));
        out.close("},");
    }
    out.close("],");
    out.close("};");
    for (index, plan) in kernel.plans.iter().enumerate() {
        let name = |nest: usize| format!("Plan{index}Nest{nest}");
        out.line("");
        out.open(format!("unsafe fn plan{index}(run: &Run<'_>) {{"));
        out.open("unsafe {");
        plan.nests
            .iter()
            .enumerate()
            .for_each(|(at, nest)| dispatch(out, kernel, plan, nest, &name(at)));
        out.close("}");
        out.close("}");
        for at in 0..plan.nests.len() {
            nest::print(out, kernel, plan, at, &name(at), sources);
        }
    }
}

fn list(out: &mut Writer, member: &str, items: impl ExactSizeIterator<Item = String>) {
    if items.len() <= 1 {
        return out.line(format!("{member}: &[{}],", commas(items)));
    }
    out.open(format!("{member}: &["));
    items.for_each(|item| out.line(item + ","));
    out.close("],");
}

fn footprint(signature: &Signature, footprint: &Footprint) -> String {
    let Footprint { field, window, levels, reach, .. } = footprint;
    let bound = |Bound { anchor, offset }| match anchor {
        Anchor::Start => format!("Start({offset})"),
        Anchor::End => format!("End({offset})"),
        Anchor::Context(id) => format!("FromLevel({}, {offset})", signature.scalar_of(id)),
    };
    let sides = [window.along(Axis::I), window.along(Axis::J), Some(*levels)];
    let sides = sides.map(|side| side.unwrap_or(Interval::WHOLE));
    let points = commas(sides.map(|side| format!("[{}, {}]", bound(side.first), bound(side.last))));
    let reach = Axis::ALL.map(|axis| [reach.low.0[axis], reach.high.0[axis]]);
    format!("Footprint {{ field: {field}, points: [{points}], reach: {reach:?} }}")
}

fn buffer(buffer: &Buffer) -> String {
    let dims = buffer.dims.iter().map(|dim| {
        let (axis, length) = (names::axis(dim.axis), nest::index(&dim.length, &[]));
        format!("Dim {{ axis: {axis}, low: {}, length: |[ni, nj, nk]| {length} }}", dim.low)
    });
    format!("Buffer {{ element_bytes: {}, dims: &[{}] }}", buffer.element.bytes(), commas(dims))
}

fn dispatch(out: &mut Writer, kernel: &Kernel, plan: &Plan, nest: &Nest, name: &str) {
    let Some(moving) = moving_fields(kernel, plan, nest) else {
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

/// The fields and axes that need a stride of 1 for a nest to use vectors, unless it never can.
fn moving_fields(kernel: &Kernel, plan: &Plan, nest: &Nest) -> Option<BTreeSet<(usize, Axis)>> {
    let mut moving = BTreeSet::new();
    loops::walk(&nest.body, &mut |stmt| {
        let Stmt::For { var, kind: LoopKind::Vector { axis, .. }, body, .. } = stmt else { return };
        loops::walk(body, &mut |stmt| {
            if let Stmt::Define(_, Op::Load(access)) | Stmt::Store { access, .. } = stmt
                && access.moves_with(*var, *axis)
            {
                moving.insert((access.array, *axis));
            }
        });
    });
    let is_contiguous =
        |buffer: &Buffer, axis| buffer.dims.first().is_some_and(|dim| dim.axis == axis);
    let can_be_dense = |&(array, axis): &(Array, Axis)| match array {
        Array::Shared(index) => is_contiguous(&plan.shared[index], axis),
        Array::Private(index) => is_contiguous(&nest.private[index], axis),
        Array::Field(index) => {
            (plan.layout, kernel.leading_field(), axis)
                != (Layout::KContiguous, Some(index), Axis::I)
        }
    };
    let fields = moving.iter().filter_map(|&(array, axis)| match array {
        Array::Field(index) => Some((index, axis)),
        _ => None,
    });
    (!moving.is_empty() && moving.iter().all(can_be_dense)).then(|| fields.collect())
}
