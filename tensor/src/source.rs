//! From the text of a tensor program to its plan, with the user's choices applied.

use std::path::{Path, PathBuf};

use foehn_driver::{Error, Result, read_text};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::Scalar;
use foehn_middle::source::{FileId, Sources};

use crate::{Expansion, Plan, Program, Role, TensorId};

#[derive(Clone)]
pub struct TensorSource {
    pub program: Program,
    pub sources: Sources,
    /// The file that was read, if there was one.
    pub files: Vec<PathBuf>,
}

impl TensorSource {
    /// The program takes the name of the file.
    pub fn load(path: &Path, element: Scalar) -> Result<TensorSource> {
        let mut sources = Sources::default();
        let (file, _) = read_text(path, &mut sources)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let source = TensorSource::parse(&name, sources, file, element)?;
        Ok(TensorSource { files: vec![path.to_owned()], ..source })
    }

    pub fn inline(text: &str, element: Scalar) -> Result<TensorSource> {
        let mut sources = Sources::default();
        let file = sources.add("<program>", text);
        TensorSource::parse("program", sources, file, element)
    }

    fn parse(name: &str, sources: Sources, file: FileId, element: Scalar) -> Result<TensorSource> {
        let text = sources.get(file).map_or("", |it| &it.text);
        let program = crate::notation::parse(file, text)
            .map_err(|error| vec![*error])
            .and_then(|assignments| crate::check(name, element, &assignments))
            .map_err(|errors| Error::located(errors, &sources))?;
        Ok(TensorSource { program, sources, files: Vec::new() })
    }

    pub fn refuse(&self, error: Diagnostic) -> Error {
        Error::located(vec![error], &self.sources)
    }

    /// The tensor of this name, which must have one of these roles. `what` names them.
    pub fn find(&self, name: &str, roles: &[Role], what: &str) -> Result<TensorId> {
        let suited = self.program.ids().filter(|&id| roles.contains(&self.program[id].role));
        let suited: Vec<_> = suited.map(|id| (id, &self.program[id].name)).collect();
        suited.iter().find(|it| it.1 == name).map(|it| it.0).ok_or_else(|| {
            let names: Vec<_> = suited.iter().map(|it| format!("`{}`", it.1)).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            Error::new(Code::UnknownTensor, format!("the program has no {what} `{name}`"))
                .help(format!("it has {names}"))
        })
    }

    pub fn set_format(&mut self, name: &str, format: &str) -> Result<()> {
        let id = self.find(name, &[Role::Input, Role::Temporary, Role::Output], "tensor")?;
        self.program.set_format(id, format).map_err(|error| self.refuse(*error))
    }

    /// For the statement that assigns `name`, or else wherever it applies.
    pub fn set_expansion(&mut self, name: Option<&str>, expansion: Expansion) -> Result<()> {
        let target = name.map(|name| self.result(name)).transpose()?;
        for statement in &mut self.program.statements {
            if target.map_or(!statement.is_forced, |id| id == statement.target.tensor) {
                (statement.expansion, statement.is_forced) = (expansion, target.is_some());
            }
        }
        Ok(())
    }

    /// A tensor that the program assigns.
    pub fn result(&self, name: &str) -> Result<TensorId> {
        self.find(name, &[Role::Temporary, Role::Output], "result")
    }

    pub fn plan(&self) -> Result<Plan> {
        let plan = crate::plan(&self.program).map_err(|it| Error::located(it, &self.sources))?;
        if plan.calls(Expansion::Blas) && plan.calls(Expansion::Mkl) {
            let error = Error::new(Code::BadExpansion, "a program cannot call both blas and mkl");
            return Err(error.help("they define the same functions; mkl serves dense products too"));
        }
        Ok(plan)
    }
}
