//! `foehn gtclang`, which is also what the binary does when it is named `gtclang`.

mod flags;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use foehn_driver::outputs::{File, Guard};
use foehn_driver::{Result, gtclang};

use crate::console::{Console, MessageFormat};
use flags::{Flags, SirFormat};

// gtclang's flags are beyond clap, which only lists the command and passes them on.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Gtclang {
    /// The file and gtclang's options; see `foehn gtclang -help`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

/// The arguments meant for gtclang, if this process is to stand in for it.
pub fn arguments() -> Option<Vec<OsString>> {
    let mut arguments = std::env::args_os();
    let is_its_name =
        Path::new(&arguments.next()?).file_stem().is_some_and(|name| name == "gtclang");
    (is_its_name || arguments.next()? == "gtclang").then(|| arguments.collect())
}

pub fn main(arguments: Vec<OsString>, message_format: MessageFormat) -> ExitCode {
    let mut flags = Flags::new(message_format);
    let parsed = flags.parse(arguments);
    let console = Console::new(flags.message_format);
    console.report(&flags.warnings, &Default::default());
    console.finish(parsed.and_then(|()| run(&flags, &console)))
}

fn run(flags: &Flags, console: &Console) -> Result<()> {
    if flags.help {
        return console.print(include_str!("help.txt"));
    }
    if flags.version {
        return console.print(concat!("gtclang (foehn ", env!("CARGO_PKG_VERSION"), ")\n"));
    }
    let input = flags.input()?;
    if flags.dump_pp {
        return console.print(gtclang::preprocessed(input, &flags.source)?);
    }
    let mut transpiled = gtclang::transpile(input, &flags.source, flags.max_halo)?;
    if flags.codegen && flags.flavour == gtclang::Flavour::Cuda {
        transpiled.move_to_gpu()?;
    }
    let source = &transpiled.program.source;
    console.report(&source.warnings, &source.sources);

    let mut files = Vec::new();
    if flags.write_sir {
        let mut name =
            flags.output.as_deref().unwrap_or(input).file_stem().unwrap_or_default().to_owned();
        name.push(".sir");
        files.push(match flags.sir_format {
            SirFormat::Json => File::new(name, transpiled.sir_json()),
            SirFormat::Byte => File::new(name, transpiled.sir_binary()),
        });
    }
    let mut printed = if flags.dump_sir { transpiled.sir_json().into_bytes() } else { Vec::new() };
    if flags.codegen {
        let cpp = transpiled.cpp(flags.flavour, flags.halo_size);
        match &flags.output {
            Some(path) => files.push(File::named(path, cpp)),
            None => printed.extend(cpp),
        }
    }
    Guard { inputs: &source.files, force: flags.force }.write(Path::new(""), &files)?;
    console.print_bytes(&printed)
}
