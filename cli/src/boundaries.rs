//! `--boundary`, for `foehn run`.

use clap::Args;
use foehn_driver::{Error, Result};
use foehn_middle::boundary::Boundary;
use foehn_middle::diagnostic::Code;
use foehn_middle::signature::{FieldParam, Signature};

#[derive(Args)]
pub struct Boundaries {
    /// Fill halos before each step: periodic, zero_gradient, keep or a number. Give one for both i and j, or one for each axis
    #[arg(long, value_name = "[FIELD=]KINDS", value_parser = rule, allow_hyphen_values = true)]
    boundary: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    /// Without it, the rule holds for each field that has none of its own.
    field: Option<String>,
    along: [Boundary; 3],
}

impl Boundaries {
    /// For each field, or nothing if the option is not given.
    pub fn of(&self, signature: &Signature) -> Result<Vec<[Boundary; 3]>> {
        let is_field = |name: &&String| signature.fields.iter().any(|it| it.name == **name);
        let mut named = self.boundary.iter().filter_map(|rule| rule.field.as_ref());
        if let Some(name) = named.find(|name| !is_field(name)) {
            let message = format!("`{}` has no field `{name}` to give a boundary", signature.name);
            let names: Vec<_> = signature.fields.iter().map(|it| it.name.as_str()).collect();
            let help = format!("its fields are `{}`", names.join("`, `"));
            return Err(Error::new(Code::BadInput, message).help(help));
        }
        let general = self.boundary.iter().rfind(|rule| rule.field.is_none());
        let along = |field: &FieldParam| {
            let own = self.boundary.iter().rfind(|rule| rule.field.as_ref() == Some(&field.name));
            own.or(general).map(|rule| rule.along).unwrap_or_default()
        };
        Ok(signature.fields.iter().filter(|_| !self.boundary.is_empty()).map(along).collect())
    }
}

fn rule(text: &str) -> std::result::Result<Rule, String> {
    let (field, kinds) = match text.rsplit_once('=') {
        Some((field, kinds)) => (Some(field.trim().to_owned()), kinds),
        None => (None, text),
    };
    let kinds: std::result::Result<Vec<_>, _> =
        kinds.split(',').map(|it| it.trim().parse()).collect();
    let along = match kinds?[..] {
        [both] => [both, both, Boundary::Keep],
        [i, j] => [i, j, Boundary::Keep],
        [i, j, k] => [i, j, k],
        _ => return Err("expected at most three boundaries, for i, j and k".into()),
    };
    Ok(Rule { field, along })
}
