//! Gives a loop a function of its own, since a C compiler's time grows faster than a function.

use std::collections::BTreeSet;

use foehn_middle::loops::{self, Index, Stmt, Value};

use super::super::scalars::scalar_type;
use super::Printer;
use crate::code::{Code, commas, emit};

impl<'a> Printer<'a> {
    /// Prints a call of a new function, whose body `print` prints for the statement.
    pub fn outlined(&mut self, stmt: &'a Stmt, print: impl FnOnce(&mut Self)) {
        let mut params = vec![("const foehn_job *", "job".to_owned())];
        params.extend(self.free_names(stmt));
        let name = format!("{}_loop_{}", self.place.function, self.functions.len() + 1);
        emit!(self.code, "{name}({});", commas(params.iter().map(|(_, name)| name)));

        let code = std::mem::replace(&mut self.code, Code::indented(1));
        let frame = std::mem::take(&mut self.frame);
        print(self);
        let param = |(ty, name): &(&str, _)| format!("{ty} {name}").replace("* ", "*");
        self.finish_function(format!("void {name}({})", commas(params.iter().map(param))));
        (self.code, self.frame) = (code, frame);
    }

    /// The types and names of what a statement takes from the code around it.
    pub fn free_names(&self, stmt: &Stmt) -> Vec<(&'static str, String)> {
        let (mut vars, mut values) = (BTreeSet::new(), BTreeSet::new());
        loops::walk(std::slice::from_ref(stmt), &mut |stmt| {
            values
                .extend(stmt.operands().into_iter().map(|it| *self.splats.get(&it).unwrap_or(&it)));
            for index in stmt.indices() {
                index.leaves(&mut |leaf| {
                    if let Index::Var(var) = leaf {
                        vars.insert(*var);
                    }
                });
            }
        });
        let var = |var| Some(("int64_t", self.vars.get(&var)?.clone()));
        let value = |value: Value| {
            let name = self.values.get(&value).filter(|_| !self.constants.contains(&value))?;
            Some((scalar_type(self.nest.info(value).ty), name.text.clone()))
        };
        vars.into_iter().filter_map(var).chain(values.into_iter().filter_map(value)).collect()
    }
}
