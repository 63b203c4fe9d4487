//! `foehn explain`.

use std::path::PathBuf;

use clap::Args;
use foehn_driver::outputs::{File, Guard};
use foehn_driver::{Result, explain};

use crate::arguments::{Input, Tuning};
use crate::console::Console;

#[derive(Args)]
pub struct Explain {
    /// Draw the data flow and the footprints into FILE. Without FILE, print only the drawing
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    svg: Option<Option<PathBuf>>,
    /// The stencil, if only one of the file's is wanted
    #[arg(long, value_name = "NAME")]
    stencil: Option<String>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

impl Explain {
    pub fn run(self, console: &Console) -> Result<()> {
        let program = self.input.program(&self.tuning, console)?;
        let stencils = program.select(self.stencil.as_deref())?;
        let all: Vec<_> = stencils.into_iter().map(|index| program.explain(index)).collect();
        if let Some(None) = self.svg {
            return console.print(explain::svg(&all));
        }
        if let Some(Some(path)) = &self.svg {
            let guard = Guard { inputs: &program.source.files, force: false };
            guard.write_file(File::named(path, explain::svg(&all)))?;
        }
        let texts: Vec<_> =
            all.iter().map(|it| explain::text(it, &program.source.sources)).collect();
        console.print(texts.join("\n\n"))
    }
}
