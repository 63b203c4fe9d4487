//! `foehn cmake` and `foehn completions`, which fit foehn into other tools.

use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;
use foehn_backends::cmake;
use foehn_driver::Result;
use foehn_driver::outputs::File;

use crate::arguments::Overwrite;
use crate::console::Console;

#[derive(Args)]
pub struct Cmake {
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

impl Cmake {
    pub fn run(self) -> Result<()> {
        self.overwrite.guard(&[]).write(&self.output, &[File::new("Foehn.cmake", cmake::MODULE)])
    }
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read it
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut command: clap::Command, console: &Console) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "foehn", &mut script);
        console.print(String::from_utf8_lossy(&script))
    }
}
