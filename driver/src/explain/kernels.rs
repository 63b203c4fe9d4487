//! The table of a stencil's kernels for a GPU.

use foehn_backends::c;
use foehn_middle::geometry::Axis;
use foehn_middle::loops::{Kernel, Launch};
use foehn_middle::source::Sources;

use super::text::table;
use crate::Result;
use crate::run::cuda::CudaCompiler;

/// Only nvcc knows their registers.
pub fn kernels(
    stencil: Kernel,
    options: c::Options,
    nvcc: Option<&CudaCompiler>,
) -> Result<String> {
    let (kernels, options) = (&[stencil], c::Options { cuda: true, ..options });
    let unit = c::Unit { stem: "stencils", kernels, sources: &Sources::default(), options };
    let resources = nvcc.map(|nvcc| nvcc.resources(&unit.source(None))).transpose()?;
    let row = |(name, launch): (String, Launch)| {
        let [i, j] = Axis::HORIZONTAL.map(|axis| launch.along(axis).map_or(1, |it| it.block));
        let usage = resources.as_ref().and_then(|it| it.of(&name));
        let [registers, spilled] = usage.map_or(["?"; 2].map(String::from), |it| {
            [it.registers, it.spilled].map(|it| it.to_string())
        });
        [name, format!("{i} x {j}"), registers, spilled]
    };
    let rows = c::cuda::main_kernels(&kernels[0]).into_iter().map(row);
    let head = ["Kernel", "Block", "Registers", "Spilled bytes"].map(String::from);
    let source = match &resources {
        Some(it) if it.architecture.is_empty() => return Ok("It starts no kernel.\n".into()),
        Some(it) => {
            format!("The registers are those that nvcc gives a thread on {}.", it.architecture)
        }
        None => "`--engine cuda` shows the registers, if it finds nvcc.".into(),
    };
    Ok(format!("{}{source}\n", table("", std::iter::once(head).chain(rows))))
}
