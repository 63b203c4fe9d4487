//! What the user sees: results on standard output; diagnostics and progress on standard error.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use foehn_driver::report::{Format, render};
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{Sources, Span};
use indicatif::{ProgressBar, ProgressStyle};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum MessageFormat {
    #[default]
    Human,
    /// One JSON object a line
    Json,
}

pub struct Console {
    format: Format,
}

impl Console {
    pub fn new(format: MessageFormat) -> Console {
        let color = std::io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
        let format = match format {
            MessageFormat::Human => Format::Human { color },
            MessageFormat::Json => Format::Json,
        };
        Console { format }
    }

    pub fn report(&self, diagnostics: &[Diagnostic], sources: &Sources) {
        // There is nowhere to report a failure to report.
        let _ = std::io::stderr().write_all(render(diagnostics, sources, self.format).as_bytes());
    }

    pub fn note_openmp(&self, has_openmp: bool) {
        if !has_openmp {
            let warning = Diagnostic::warning(
                Code::NoOpenmp,
                Span::NONE,
                "the C compiler has no OpenMP, so the code runs on one thread",
            );
            self.report(&[warning], &Sources::default());
        }
    }

    pub fn print(&self, text: impl std::fmt::Display) -> Result<()> {
        self.print_bytes(text.to_string().as_bytes())
    }

    /// A reader that has seen enough, such as `head`, is no error.
    pub fn print_bytes(&self, bytes: &[u8]) -> Result<()> {
        match std::io::stdout().write_all(bytes) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                Err(Error::io("write to", Path::new("stdout"), cause))
            }
            _ => Ok(()),
        }
    }

    /// Shows only on a terminal, and clears itself.
    pub fn progress(&self, length: u64, message: &str) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} [{bar:32}] {percent}%")
            .expect("the template is valid");
        let bar = ProgressBar::new(length)
            .with_style(style.progress_chars("=> "))
            .with_message(message.to_owned());
        bar.with_finish(indicatif::ProgressFinish::AndClear)
    }

    pub fn finish(&self, outcome: Result<()>) -> ExitCode {
        let Err(error) = outcome else { return ExitCode::SUCCESS };
        self.report(&error.diagnostics, &error.sources);
        ExitCode::from(if error.diagnostics.iter().any(|it| it.code == Code::Usage) {
            2
        } else {
            1
        })
    }
}
