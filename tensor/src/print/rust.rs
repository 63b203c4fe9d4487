//! A tensor program as a safe Rust function, on the `foehn` crate's run time.

use foehn_backends::code::{Code, commas, emit, harmless};
use foehn_backends::names::Scope;
use foehn_backends::rust::identifier;

use super::nest::{self, Language};
use crate::nest::{Array, LevelId, Nest};
use crate::{Function, Passing, Program, Role, TensorId, Work};

/// `krate` is the path of the `foehn` crate. The plan calls no library.
pub fn items(function: &Function, krate: &str) -> String {
    let (mut code, program) = (Code::default(), &function.plan.program);
    let (name, element) = (identifier(&program.name), program.element);
    let module = format!("__foehn_{}", name.trim_start_matches("r#"));
    emit!(code, "\n#[allow(unused_imports)]\n{} use {module}::{name};\n", function.visibility);
    emit!(code, "#[allow(non_snake_case, unreachable_pub, unused)]");
    emit!(code, "#[allow(clippy::all, clippy::nursery, clippy::pedantic, clippy::restriction)]");
    emit!(code, "mod {module} {{");
    emit!(code, "use {krate}::__private::tensor as rt;\n");
    entry(&mut code, function, &name);

    let steps = function.plan.steps.iter().map(|step| match &step.work {
        Work::Loops(nest) => (nest, &step.summary),
        Work::Library(_) => unreachable!("nothing asks for a library in Rust"),
    });
    emit!(code, "\nmod steps {{");
    emit!(code, "use super::rt;\n");
    emit!(code, "pub const PROGRAM: rt::Program<{element}> = rt::Program {{");
    emit!(code, "name: {:?},", program.name);
    emit!(code, "size_count: {},", program.sizes);
    emit!(code, "containers: &[");
    for tensor in &program.tensors {
        let (modes, levels) = (Vec::from_iter(tensor.format.modes()), tensor.format.initials());
        let sizes = Vec::from_iter(tensor.shape.iter().map(|it| it.0));
        let format = format!("rt::Format {{ levels: b{levels:?}, modes: &{modes:?} }}");
        emit!(
            code,
            "  rt::Container {{ name: {:?}, format: {format}, sizes: &{sizes:?} }},",
            tensor.name
        );
    }
    emit!(code, "],");
    emit!(code, "steps: &[");
    for (number, (nest, _)) in steps.clone().enumerate() {
        let (target, split) = (nest.target.0, nest.split.map(|it| it.0));
        let (assembly, operands) =
            (nest.assembly, Vec::from_iter(nest.operands.iter().map(|it| it.0)));
        emit!(
            code,
            "  rt::Step {{ nest: nest_{number}, target: {target}, assembly: rt::Assembly::{assembly:?}, split: {split:?}, operands: &{operands:?} }},"
        );
    }
    emit!(code, "],");
    emit!(code, "}};");
    for (number, (nest, summary)) in steps.enumerate() {
        emit!(code, "\n// {}", harmless(summary));
        nest_function(&mut code, program, nest, number);
    }
    emit!(code, "}}");
    emit!(code, "}}");
    code.finish()
}

fn entry(code: &mut Code, function: &Function, name: &str) {
    let program = &function.plan.program;
    let (element, mut scope) = (program.element, Scope::default());
    let parameter = |&(id, passing): &(TensorId, Passing)| {
        let tensor = &program[id];
        let name = scope.fresh(&identifier(&tensor.name));
        let rank = if tensor.shape.len() > 6 { "D".into() } else { tensor.shape.len().to_string() };
        let (ty, argument) = match (passing, tensor.role == Role::Input) {
            (Passing::Scalar, true) => (element.to_string(), format!("scalar(&{name})")),
            (Passing::Scalar, false) => (format!("&mut {element}"), format!("cell({name})")),
            (Passing::Array, true) => {
                (format!("rt::ArrayView{rank}<'_, {element}>"), format!("Read({name}.into_dyn())"))
            }
            (Passing::Array, false) => (
                format!("rt::ArrayViewMut{rank}<'_, {element}>"),
                format!("Write({name}.into_dyn())"),
            ),
            (Passing::Sparse, true) => {
                (format!("&rt::Sparse<{element}>"), format!("Sparse({name})"))
            }
            (Passing::Sparse, false) => {
                (format!("&mut rt::Sparse<{element}>"), format!("Assembled({name})"))
            }
        };
        (format!("{name}: {ty}"), format!("({}, rt::Argument::{argument})", id.0))
    };
    let (declared, passed): (Vec<_>, Vec<_>) = function.parameters.iter().map(parameter).unzip();
    let default = [format!(" Runs the tensor program `{}`.", program.name)];
    let docs = if function.docs.is_empty() { &default } else { &function.docs[..] };
    docs.iter().for_each(|line| emit!(code, "#[doc = {line:?}]"));
    emit!(code, "///\n/// # Errors\n///");
    emit!(
        code,
        "/// If the shapes do not match, or a tensor does not fit its format or the memory."
    );
    emit!(code, "pub fn {name}({}) -> ::core::result::Result<(), rt::Error> {{", commas(declared));
    emit!(code, "// SAFETY: The tables are true to the nests, and list these inputs and outputs.");
    emit!(code, "unsafe {{ steps::PROGRAM.run(&mut [{}]) }}", commas(passed));
    emit!(code, "}}");
}

fn nest_function(code: &mut Code, program: &Program, nest: &Nest, number: usize) {
    let (body, element) = (nest::print(program, nest, Language::Rust), program.element);
    emit!(
        code,
        "unsafe fn nest_{number}(program: &rt::Frame<{element}>, first: i64, end: i64, out: &mut rt::Builder<{element}>, work: &mut rt::Workspace<{element}>) {{"
    );
    body.sizes.iter().for_each(|(name, size)| emit!(code, "let {name} = program.size({size});"));
    for (array, name) in &body.arrays {
        match *array {
            Array::Pos(LevelId(id, level)) => {
                emit!(code, "let {name} = program.pos({}, {level});", id.0)
            }
            Array::Crd(LevelId(id, level)) => {
                emit!(code, "let {name} = program.crd({}, {level});", id.0)
            }
            Array::Values(id) => emit!(code, "let {name} = program.values({});", id.0),
        }
    }
    emit!(code, "unsafe {{");
    body.lines.iter().for_each(|line| code.line(line));
    emit!(code, "}}");
    emit!(code, "}}");
}
