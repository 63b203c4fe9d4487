//! Finds the calls whose last bits a GPU may compute differently.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::scalar::Prim;
use crate::stencil::*;

/// One warning for each function of the system's library that an inlined entry calls at its points.
pub fn device_maths(entry: &Function) -> Vec<Diagnostic> {
    let (mut warnings, mut warned) = (Vec::new(), FxHashSet::default());
    for region in regions(&entry.body) {
        walk(&region.body, &mut |op| {
            if let OpKind::Prim(Prim::Library(function), _) = op.kind
                && !function.is_exact()
                && warned.insert(function)
            {
                let name = function.name();
                let message = format!("on a GPU, `{name}` comes from CUDA's maths library");
                let warning = Diagnostic::warning(Code::DeviceMaths, op.span, message);
                warnings.push(warning.help("its last bits may differ from those on a processor"));
            }
        });
    }
    warnings
}
