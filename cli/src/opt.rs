//! `foehn opt`.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foehn_driver::Result;
use foehn_middle::pipeline::{Pass, run_passes};

use crate::arguments::{Input, Tuning};
use crate::console::Console;

#[derive(Args)]
pub struct Opt {
    /// The passes to run. They run in the order listed here, after any that they rely on
    #[arg(long, value_delimiter = ',', value_parser = pass())]
    passes: Vec<Pass>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

fn pass() -> impl TypedValueParser<Value = Pass> {
    let named =
        |name: String| Pass::ALL.into_iter().find(|pass| pass.name() == name).ok_or("no such pass");
    PossibleValuesParser::new(Pass::ALL.map(Pass::name)).try_map(named)
}

impl Opt {
    pub fn run(self, console: &Console) -> Result<()> {
        let source = self.input.source(&self.tuning)?;
        let ir = run_passes(&source.module, &self.passes, |name| source.schedule_of(name).clone());
        let ir = ir.map_err(|errors| source.refuse(errors))?;
        console.report(&source.warnings, &source.sources);
        console.print(ir)
    }
}
