//! The `foehn` command.

mod arguments;
mod bench;
mod boundaries;
mod compile;
mod console;
mod engine;
mod explain;
mod gtclang;
mod integrate;
mod loops;
mod opt;
mod run;
mod tensor;
mod tune;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::console::{Console, MessageFormat};

/// Compiles weather and climate stencils to fast C.
#[derive(Parser)]
#[command(name = "foehn", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How to print errors and warnings
    #[arg(long, global = true, value_enum, default_value_t, value_name = "FORMAT")]
    message_format: MessageFormat,
}

#[derive(Subcommand)]
enum Command {
    /// Report errors and warnings, and write nothing
    Check(compile::Check),
    /// Write C and wrappers
    Compile(compile::Compile),
    /// Write C and wrappers, a library for this processor, and a Python module
    Build(compile::Build),
    /// Run a stencil on arrays from a NumPy or NetCDF file
    Run(run::Run),
    /// Compare the compiled code with the interpreter
    Verify(verify::Verify),
    /// Check the compiled code, then time it
    Bench(bench::Bench),
    /// Show the halos, what was fused and why, and the work for each point
    Explain(explain::Explain),
    /// Search for the fastest schedule, and write it to a file
    Tune(tune::Tune),
    /// Print the IR after some passes
    Opt(opt::Opt),
    /// Run or compile tensor index notation, on dense and sparse arrays
    Tensor(tensor::Tensor),
    /// Reorder the loops of C regions or of a stencil, and prove that safe
    Loops(loops::Loops),
    /// Fill in a sketch of the loops from a specification
    Sketch(loops::Sketch),
    /// Write Foehn.cmake, which defines foehn_add_library
    Cmake(integrate::Cmake),
    /// Print a script that completes foehn's arguments in a shell
    Completions(integrate::Completions),
    /// Stand in for gtclang: its command line, and its single C++ file
    Gtclang(gtclang::Gtclang),
}

fn main() -> ExitCode {
    if let Some(arguments) = gtclang::arguments() {
        return gtclang::main(arguments, MessageFormat::default());
    }
    let cli = Cli::parse();
    let console = Console::new(cli.message_format);
    let outcome = match cli.command {
        Command::Check(command) => command.run(&console),
        Command::Compile(command) => command.run(&console),
        Command::Build(command) => command.run(&console),
        Command::Run(command) => command.run(&console),
        Command::Verify(command) => command.run(&console),
        Command::Bench(command) => command.run(&console),
        Command::Explain(command) => command.run(&console),
        Command::Tune(command) => command.run(&console),
        Command::Opt(command) => command.run(&console),
        Command::Tensor(command) => command.run(&console),
        Command::Loops(command) => command.run(&console),
        Command::Sketch(command) => command.run(&console),
        Command::Cmake(command) => command.run(),
        Command::Completions(command) => command.run(Cli::command(), &console),
        Command::Gtclang(command) => return gtclang::main(command.arguments, cli.message_format),
    };
    console.finish(outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_explains_every_command_and_argument() {
        let cli = Cli::command();
        cli.clone().debug_assert();
        for command in cli.get_subcommands() {
            assert!(command.get_about().is_some(), "`{command}` has no help");
            for argument in command.get_arguments().filter(|it| !it.is_hide_set()) {
                let name = argument.get_id();
                assert!(argument.get_help().is_some(), "`{name}` of `{command}` has no help");
            }
        }
    }
}
