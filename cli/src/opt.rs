//! `foehn opt`.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foehn_driver::Result;
use foehn_middle::pipeline::{Ir, Pass};

use crate::arguments::{Input, Tuning};
use crate::console::Console;
use crate::engine::{EngineChoice, Kind};

#[derive(Args)]
pub struct Opt {
    /// The passes to run. They run in the order listed here, after any that they rely on
    #[arg(long, value_delimiter = ',', value_parser = pass())]
    passes: Vec<Pass>,
    /// Run all passes up to this one, as compiling does
    #[arg(long, value_name = "PASS", value_parser = pass(), conflicts_with = "passes")]
    stop_after: Option<Pass>,
    #[command(flatten)]
    choice: EngineChoice,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

fn pass() -> impl TypedValueParser<Value = Pass> {
    let named = |name: String| {
        Pass::ALL.iter().copied().find(|pass| pass.name() == name).ok_or("no such pass")
    };
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name())).try_map(named)
}

impl Opt {
    pub fn run(self, console: &Console) -> Result<()> {
        let source = self.input.source(&self.tuning)?;
        let passes: Vec<_> = match self.stop_after {
            Some(last) => last.and_earlier().collect(),
            None => Pass::needed_for(&self.passes).collect(),
        };
        let target =
            if self.choice.engine == Kind::C { source.target } else { source.target.on_gpu() };
        let ir = Ir::new(source.module.clone(), target);
        let ir = ir.run(passes, |name| source.schedule_of(name), Ir::verify_after);
        let ir = ir.map_err(|errors| source.refuse(errors))?;
        console.report(&source.warnings, &source.sources);
        console.print(ir)
    }
}
