//! What CUDA adds to the C: `STEM.cu` has the same objects, checks and operations, and its nests
//! start kernels. All that is NVIDIA's stands in `nvidia.cuh`, but for the header that it needs.

use foehn_middle::loops::{Kernel, Launch};
use foehn_middle::scalar::Prim;
use foehn_middle::signature::Signature;

use super::pieces::{Function, Section};
use super::{Interface, Options, object, prelude};
use crate::code::{Code, emit};

pub(super) const INCLUDE: &str = "\n#include <cuda_runtime.h>\n";
pub(super) const STATUS: &str = include_str!("status.h");

/// The interfaces of the stencils on a GPU.
pub(crate) fn interfaces<'a>(
    signatures: impl Iterator<Item = &'a Signature> + Clone,
) -> Vec<Interface<'a>> {
    let on_gpu = |it: Interface<'a>| Interface { is_cuda: true, ..it.with_suffix("_cuda") };
    super::interfaces(signatures).into_iter().map(on_gpu).collect()
}

/// Whether `nvidia.cuh` has a function for an operation on floats, whose bits nvcc might change.
pub(super) fn has_function_for(prim: Prim, options: Options) -> bool {
    use Prim::*;
    let rounds = matches!(prim, Add | Sub | Mul | Div | Sqrt);
    options.cuda && (matches!(prim, Lt | Le | Gt | Ge) || rounds && !options.fma)
}

/// `number` counts the kernels of a nest from 1.
pub(super) fn kernel_name(nest: &str, number: usize) -> String {
    format!("{nest}_kernel_{number}")
}

/// The kernels of a stencil's first plan, each with its name.
pub fn main_kernels(stencil: &Kernel) -> Vec<(String, Launch<'_>)> {
    let name = &interfaces(std::iter::once(&stencil.signature))[0].name;
    let (choice, places) = object::place(stencil, name).0.swap_remove(0);
    let mut all = Vec::new();
    for (nest, place) in choice.plan.nests.iter().zip(places) {
        let names = (1..).map(|number| kernel_name(&place.function, number));
        all.extend(names.zip(Launch::all(&nest.body)));
    }
    all
}

pub(super) fn use_stream(interface: &Interface) -> String {
    format!("void {0}_use_stream({0}_object *self, void *stream)", interface.name)
}

pub(super) fn declare(code: &mut Code, interface: &Interface) {
    emit!(
        code,
        "\n/* The fields lie on the device that was current when the object was created. A run queues its"
    );
    emit!(
        code,
        "   work on this cudaStream_t, at first the default stream, and does not wait for it. */"
    );
    emit!(code, "{};", use_stream(interface));
}

/// For wrappers. Not public.
pub(super) fn define_wait(code: &mut Code, name: &str, linkage: &str) {
    let linkage = if linkage.is_empty() { "extern \"C\" " } else { linkage };
    emit!(code, "\n{linkage}int foehn_{name}_wait({name}_object *self, void *stream) {{");
    emit!(code, "return foehn_gpu_wait(&self->core, stream);");
    emit!(code, "}}");
}

/// `runtime` checks the arguments of a run, and `helpers` are the operations that the loops use.
pub(super) fn definitions(runtime: &str, helpers: &str, sections: &[Section]) -> String {
    let shared = [&prelude::guest(true), runtime, include_str!("../text/buffer.c")].join("\n");
    let mut text = include_str!("nvidia.cuh").replace("$RUNTIME", &shared);
    text += concat!("\n", include_str!("device.cuh"));
    text += &helpers.replace("FOEHN_INLINE", "FOEHN_ANYWHERE");
    for section in sections {
        text += &match section {
            Section::Shared(code) | Section::Public(code) => format!("\n{code}"),
            Section::Loops(Function { head, body, .. }) => format!("\n{head} {{\n{body}}}\n"),
        };
    }
    text
}
