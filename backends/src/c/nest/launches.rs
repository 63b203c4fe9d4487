//! Prints loops over a GPU's threads as a kernel, and as the call that starts it.

use std::collections::BTreeSet;

use foehn_middle::geometry::Axis;
use foehn_middle::loops::{Array, Launch, Stmt, ThreadLoop};

use super::super::cuda::kernel_name;
use super::super::pieces::Function;
use super::super::scalars::element_type;
use super::Printer;
use crate::code::{Code, commas, emit};

const WIDEST_LINE: usize = 110;

impl<'a> Printer<'a> {
    pub fn launch(&mut self, stmt: &'a Stmt) {
        let launch = Launch::of(stmt).expect("it is a loop over threads");
        let name = kernel_name(&self.place.function, self.functions.len() + 1);
        let mut scalars = self.free_names(stmt);
        let grid = commas(Axis::ALL.map(|axis| match launch.along(axis) {
            Some(ThreadLoop { from, to, step, block, .. }) => {
                format!("{{{}, {}, {step}, {block}}}", self.index(from), self.index(to))
            }
            None => "{0, 1, 1, 1}".to_owned(),
        }));

        let host = std::mem::replace(&mut self.code, Code::indented(1));
        let outer = std::mem::take(&mut self.frame);
        self.scoped(|this| this.thread(&launch));
        let statements = std::mem::replace(&mut self.code, host).finish();
        let frame = std::mem::replace(&mut self.frame, outer);
        let (own, arrays): (Vec<_>, Vec<_>) =
            frame.arrays.into_iter().partition(|it| matches!(it, Array::Private(_)));
        scalars.splice(..0, frame.params.iter().map(|it| ("int64_t", it.to_string())));
        let strides = frame.data_strides.iter().filter(|(array, _)| arrays.contains(array));
        let name_of = |&(array, along): &(Array, _)| format!("{}_s{along}", self.arrays[&array]);
        scalars.extend(strides.clone().map(|it| ("int64_t", name_of(it))));
        self.frame.data_strides.extend(strides);
        self.frame.params.extend(frame.params);
        self.frame.arrays.extend(&arrays);
        self.frame.has_scalars = true;

        let is_dense = |it: &&Array| launch.is_hot() && self.has_axis(**it, Axis::I);
        let dense =
            Vec::from_iter(arrays.iter().filter(is_dense).map(|&it| self.stride(it, Axis::I)));
        let mut start = Code::indented(1);
        if !dense.is_empty() {
            emit!(start, "if (foehn_is_dense) {} = 1;", dense.join(" = "));
        }
        for array in own {
            let is_picked = frame.data_strides.iter().any(|it| it.0 == array);
            self.declare_own(&mut start, array, is_picked);
        }
        let head = self.head(&launch, &name, &scalars, &arrays);
        let template = if dense.is_empty() { "" } else { "template <bool foehn_is_dense>\n" };
        let (head, body) = (format!("{template}{head}"), start.finish() + &statements);
        self.functions.push(Function { head, body, weight: frame.weight });

        let kernel = match dense.is_empty() {
            true => name,
            false => format!("{} == 1 ? {name}<true> : {name}<false>", dense.join(" == 1 && ")),
        };
        let arrays = arrays.iter().map(|it| format!("FOEHN_PASS({})", self.arrays[it]));
        let arguments =
            [kernel].into_iter().chain(scalars.into_iter().map(|it| it.1)).chain(arrays);
        emit!(self.code, "foehn_start(job->core, &self->device, {{{grid}}},");
        lines(arguments, ");").iter().for_each(|line| emit!(self.code, "    {line}"));
    }

    fn thread(&mut self, launch: &Launch<'a>) {
        for &ThreadLoop { var, axis, step, .. } in &launch.loops {
            let (name, axis) = (self.declare_var(var, &[]), ["x", "y", "z"][axis as usize]);
            emit!(self.code, "FOEHN_THREAD({name}, {axis}, {step});");
        }
        self.frame.has_short_loops = launch.along(Axis::K).is_some_and(|levels| levels.step > 1);
        self.block(launch.body);
    }

    /// What a kernel only reads, it reads through the cache for constant data.
    fn head(
        &self,
        launch: &Launch,
        name: &str,
        scalars: &[(&str, String)],
        arrays: &[Array],
    ) -> String {
        let written: BTreeSet<_> = launch.written();
        let array = |array: &Array| {
            let qualifier = if written.contains(array) { "" } else { "const " };
            let ty = element_type(self.element(*array));
            format!("FOEHN_TAKE({qualifier}{ty}, {})", self.arrays[array])
        };
        let params = ["foehn_grid foehn_threads".to_owned()]
            .into_iter()
            .chain(scalars.iter().map(|(ty, name)| format!("{ty} {name}")))
            .chain(arrays.iter().map(array));
        let params = lines(params, ")").join("\n    ");
        format!("FOEHN_KERNEL({}) {name}(\n    {params}", launch.block_size())
    }

    fn has_axis(&self, array: Array, axis: Axis) -> bool {
        match (array, self.plan.buffer(self.nest, array)) {
            (Array::Field(at), _) => self.kernel.signature.fields[at].axes.has(axis),
            (_, buffer) => buffer.is_some_and(|it| it.dims.iter().any(|dim| dim.axis == axis)),
        }
    }

    /// A thread's own buffer has a fixed size, and lies on its stack.
    fn declare_own(&self, code: &mut Code, array: Array, is_picked: bool) {
        let buffer = self.plan.buffer(self.nest, array).expect("it is a buffer");
        let (mut cells, mut strides) = (1, [0; 3]);
        for dim in &buffer.dims {
            strides[dim.axis] = cells;
            cells *= dim.length.eval(&|_| unreachable!("the length is a constant"));
        }
        let (ty, name) = (element_type(buffer.element), &self.arrays[&array]);
        emit!(code, "{ty} foehn_cells_{name}[{}];", cells * buffer.elements);
        let strides = commas(strides.map(|it| it.to_string()));
        emit!(code, "FOEHN_ARRAY({ty}, {name}, foehn_cells_{name}, {strides});");
        if is_picked {
            emit!(code, "const int64_t {name}_s0 = {cells};");
        }
    }
}

/// A list with commas, and `end` after it.
fn lines(items: impl Iterator<Item = String>, end: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for item in items {
        lines.last_mut().into_iter().for_each(|line| line.push(','));
        match lines.last_mut().filter(|line| line.len() + item.len() < WIDEST_LINE) {
            Some(line) => line.extend([" ", &item]),
            None => lines.push(item),
        }
    }
    lines.last_mut().into_iter().for_each(|line| line.push_str(end));
    lines
}
