//! `STEM.py`: the class `Program`, which takes NumPy and SciPy arrays.

use foehn_backends::code::{banner, commas, harmless};
use foehn_middle::scalar::Scalar;

use super::Unit;
use crate::{Role, TensorId};

impl Unit<'_> {
    /// The module for the first program. It loads `library` from its own folder.
    pub fn python(&self, library: &str) -> String {
        let (plan, program) = (&self.plans[0], &self.plans[0].program);
        let table = |role| {
            let row = |id: TensorId| {
                let tensor = &program[id];
                let modes = commas(tensor.format.modes().map(|it| it.to_string()));
                let (name, levels) = (harmless(&tensor.name), tensor.format.initials());
                format!("        \"{name}\": _Format(\"{levels}\", [{modes}]),\n")
            };
            program.with_role(role).map(row).collect::<String>()
        };
        let steps: String =
            plan.steps.iter().map(|it| format!("    {}\n", harmless(&it.summary))).collect();
        let dtype = if program.element == Scalar::F32 { "float32" } else { "float64" };
        format!(
            r#""""{banner}"""

{runtime}

class Program(_Program):
    """Computes, on {dtype}:

{steps}    """

    _library = _load("{library}")
    _name = "{name}"
    _dtype = _np.dtype("{dtype}")
    _inputs = {{
{inputs}    }}
    _outputs = {{
{outputs}    }}


def run(**inputs: _typing.Any) -> _typing.Any:
    """Runs the program once. `Program` keeps inputs for many runs."""
    return Program().run(**inputs)
"#,
            banner = banner(self.stem),
            runtime = include_str!("text/tensors.py"),
            library = harmless(library),
            name = Unit::prefix(plan),
            inputs = table(Role::Input),
            outputs = table(Role::Output),
        )
    }
}
