//! gtclang's command line: its own options, and those of Clang's that build scripts pass to it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foehn_driver::gtclang::Flavour;
use foehn_driver::{Error, Result, SourceOptions};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::maths::Maths;
use foehn_middle::scalar::Scalar;
use foehn_middle::source::Span;

use crate::console::MessageFormat;

/// They tune or inspect dawn's optimiser, or its CUDA back ends, and leave the results
/// alone. Those that start with `report-` or `dump-` are not listed.
const WITHOUT_EFFECT: &str = "atlas-compatible block-size block-size-i block-size-j block-size-k \
    clang-format data-locality-metric default-opt disable-kcaches domain-size-i domain-size-j \
    domain-size-k iir-format inlining interval-partitioning keep-varnames levels-per-thread \
    max-blocks-sm max-cut-mss max-fields merge-do-methods merge-stages multistage-merger no-opt nsms \
    opt-loop-order output-c-header output-f90-interface print-stencil-graph reorder run-with-sync set-block-size set-caches \
    set-non-temp-caches set-stage-name smem-max-fields split-stencils ssa stage-reordering \
    temporary-merger tex-cache-max-fields tmp-to-stencil-function use-parallel-ep";

/// They change what is read, in a way that foehn cannot follow.
const UNSUPPORTED: &str = "imacros include include-pch loaded-serialized";

/// An unknown option that is a slip of the finger away from one of these is not passed over.
const DECISIVE: &str =
    "backend codegen config math max-halo max-halo-size precision sir-format write-sir";

/// Clang's that have no effect: with the next argument as their value, and by their start.
const CLANG_WITH_VALUE: &str = "-B -F -L -MF -MQ -MT -Xassembler -Xlinker -arch -gcc-toolchain \
    -isysroot -mllvm -resource-dir -target -x --param --sysroot";
const CLANG_PREFIXES: &str = "-B -F -L -O -Q -W -f -g -isysroot -l -m -no -pedantic -pipe -pthread \
    -resource-dir -std -x --gcc-toolchain --param --std --sysroot --target";

/// Clang's that take effect. Their value is attached or follows.
const CLANG_OBEYED: &str = "-o -I -iquote -isystem -cxx-isystem -idirafter -D -U -Xclang \
    -Xpreprocessor --include-directory --define-macro --undefine-macro";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

#[derive(Clone, Copy)]
pub enum SirFormat {
    Json,
    Byte,
}

pub struct Flags {
    inputs: Vec<PathBuf>,
    /// Searched after those of `-I`.
    system_dirs: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    pub output: Option<PathBuf>,
    pub source: SourceOptions,
    pub flavour: Flavour,
    pub max_halo: Option<u32>,
    pub halo_size: u32,
    pub write_sir: bool,
    pub sir_format: SirFormat,
    pub codegen: bool,
    pub dump_sir: bool,
    pub dump_pp: bool,
    pub message_format: MessageFormat,
    pub force: bool,
    pub help: bool,
    pub version: bool,
}

fn usage<T>(message: String) -> Result<T> {
    Err(Error::new(Code::Usage, message).help("see `foehn gtclang -help`"))
}

/// One of gtclang's own, taken apart. As in gtclang, any may be written `-fNAME` or `-fno-NAME`.
struct Flag<'a> {
    name: &'a str,
    is_negated: bool,
    value: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    fn new(argument: &'a OsStr) -> Flag<'a> {
        let mut parts = argument.as_bytes().splitn(2, |&byte| byte == b'=');
        let name =
            str::from_utf8(parts.next().unwrap_or_default()).unwrap_or("").trim_start_matches('-');
        let (name, is_negated) = match name.strip_prefix("fno-") {
            Some(name) => (name, true),
            None if name == "force" => (name, false),
            None => (name.strip_prefix('f').unwrap_or(name), false),
        };
        Flag { name, is_negated, value: parts.next().map(OsStr::from_bytes) }
    }

    fn value(&self) -> Result<&'a OsStr> {
        let value = self.value.filter(|value| !value.is_empty());
        value.map_or_else(|| usage(format!("write `-{}=VALUE`", self.name)), Ok)
    }

    fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let value = self.value()?;
        if let Some((_, choice)) = choices.iter().find(|(name, _)| value == *name) {
            return Ok(*choice);
        }
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        usage(format!(
            "`-{}` takes one of {}, not `{}`",
            self.name,
            names.join(", "),
            value.display()
        ))
    }

    fn is_on(&self) -> Result<bool> {
        let truths = [("true", true), ("false", false), ("1", true), ("0", false)];
        Ok(self.is_negated != (self.value.is_none() || self.choice(&truths)?))
    }

    fn number(&self) -> Result<u32> {
        let number = self.value()?.to_str().and_then(|text| text.parse::<u16>().ok());
        number.map_or_else(
            || usage(format!("`-{}` takes a number of points", self.name)),
            |n| Ok(n.into()),
        )
    }
}

impl Flags {
    pub fn new(message_format: MessageFormat) -> Flags {
        Flags {
            inputs: Vec::new(),
            system_dirs: Vec::new(),
            warnings: Vec::new(),
            output: None,
            source: SourceOptions::default(),
            flavour: Flavour::GridTools,
            max_halo: None,
            halo_size: 3,
            write_sir: false,
            sir_format: SirFormat::Json,
            codegen: true,
            dump_sir: false,
            dump_pp: false,
            message_format,
            force: false,
            help: false,
            version: false,
        }
    }

    pub fn input(&self) -> Result<&Path> {
        match &self.inputs[..] {
            [only] => Ok(only),
            [] => usage("no input file".into()),
            [first, second, ..] => usage(format!(
                "give one input file, not `{}` and `{}`",
                first.display(),
                second.display()
            )),
        }
    }

    pub fn parse(&mut self, arguments: Vec<OsString>) -> Result<()> {
        let (mut arguments, mut is_for_clang) = (arguments.into_iter(), false);
        while let Some(mut argument) = arguments.next() {
            // foehn's own options are written with a space elsewhere.
            if ["--math", "--message-format", "--precision"].iter().any(|it| argument == *it) {
                argument.extend(["=".into(), arguments.next().unwrap_or_default()]);
            }
            if argument == "--" {
                is_for_clang = true;
            } else if !argument.as_bytes().starts_with(b"-") {
                self.inputs.push(argument.into());
            } else if is_for_clang || !self.own_option(&Flag::new(&argument))? {
                self.clang_option(&argument, &mut arguments)?;
            }
        }
        self.source.include_dirs.append(&mut self.system_dirs);
        Ok(())
    }

    /// Tells whether it is one.
    fn own_option(&mut self, flag: &Flag) -> Result<bool> {
        use Flavour::*;
        match flag.name {
            "backend" if flag.value()?.to_ascii_lowercase().as_bytes().starts_with(b"cuda-") => {
                let message = format!("foehn has no `{}` back end", flag.value()?.display());
                let error = Error::new(Code::UnsupportedBackend, message);
                return Err(error.help("`-backend=cuda` takes Cartesian grids"));
            }
            "backend" => {
                let naive = ["c++-naive", "cxxnaive", "naive"].map(|name| (name, Naive));
                let tuned = [
                    ("gt", GridTools),
                    ("gridtools", GridTools),
                    ("c++-opt", Optimised),
                    ("cxxopt", Optimised),
                    ("opt", Optimised),
                    ("cuda", Cuda),
                    ("CUDA", Cuda),
                ];
                self.flavour = flag.choice(&[&tuned[..], &naive].concat())?;
            }
            "output" => self.output = Some(flag.value()?.into()),
            "config" => self.source.config = Some(flag.value()?.into()),
            "precision" => {
                self.source.precision =
                    flag.choice(&[("f32", Scalar::F32), ("f64", Scalar::F64)])?
            }
            "math" => {
                self.source.maths =
                    flag.choice(&[("own", Maths::Own), ("system", Maths::System)])?
            }
            "max-halo" => self.max_halo = Some(flag.number()?),
            "max-halo-size" => self.halo_size = flag.number()?,
            "write-sir" => self.write_sir = flag.is_on()?,
            "sir-format" => {
                self.sir_format =
                    flag.choice(&[("json", SirFormat::Json), ("byte", SirFormat::Byte)])?
            }
            "force" => self.force = flag.is_on()?,
            "codegen" => self.codegen = flag.is_on()?,
            "dump-sir" => self.dump_sir = flag.is_on()?,
            "dump-pp" => self.dump_pp = flag.is_on()?,
            "message-format" => {
                self.message_format =
                    flag.choice(&[("human", MessageFormat::Human), ("json", MessageFormat::Json)])?;
            }
            "write-iir" | "write-si" if flag.is_on()? => {
                self.warn(format!("`-{}` writes no file, since foehn has no IIR", flag.name));
            }
            "write-iir" | "write-si" => {}
            "help" | "h" => self.help = true,
            "version" => self.version = true,
            name => {
                return Ok(lists(WITHOUT_EFFECT, name)
                    || name.starts_with("report-")
                    || name.starts_with("dump-"));
            }
        }
        Ok(true)
    }

    fn clang_option(
        &mut self,
        argument: &OsStr,
        rest: &mut dyn Iterator<Item = OsString>,
    ) -> Result<()> {
        let text = argument.to_string_lossy();
        let mut value_after = |prefix: &str| match &argument.as_bytes()[prefix.len()..] {
            [] => rest.next().map_or_else(|| usage(format!("`{prefix}` needs a value")), Ok),
            [b'=', value @ ..] | value => Ok(OsStr::from_bytes(value).to_owned()),
        };
        match CLANG_OBEYED.split(' ').find(|prefix| text.starts_with(prefix)) {
            _ if lists(UNSUPPORTED, Flag::new(argument).name) => {
                return usage(format!("`{text}` is not supported"));
            }
            Some("-o") => {
                self.output = Some(value_after("-o")?).filter(|path| path != "-").map(PathBuf::from)
            }
            Some(prefix @ ("-D" | "--define-macro")) => {
                self.define(value_after(prefix)?.to_string_lossy().into())
            }
            Some(prefix @ ("-U" | "--undefine-macro")) => {
                let name = value_after(prefix)?;
                self.source
                    .defines
                    .retain(|define| define.split(['=', '(']).next() != name.to_str());
            }
            Some(prefix @ ("-isystem" | "-cxx-isystem" | "-idirafter")) => {
                self.system_dirs.push(value_after(prefix)?.into())
            }
            Some(prefix @ ("-Xclang" | "-Xpreprocessor")) => {
                let inner = value_after(prefix)?;
                if [&b"-D"[..], b"-U", b"-I", b"-i"]
                    .iter()
                    .any(|it| inner.as_bytes().starts_with(it))
                {
                    self.clang_option(&inner, &mut rest.filter(|next| next != prefix))?;
                }
            }
            Some(prefix) => self.source.include_dirs.push(value_after(prefix)?.into()),
            None if text.starts_with("-Wp,") => {
                let parts = argument.as_bytes().split(|&byte| byte == b',').skip(1);
                let mut parts = parts.map(|part| OsStr::from_bytes(part).to_owned());
                while let Some(part) = parts.next() {
                    self.clang_option(&part, &mut parts)?;
                }
            }
            None if lists(CLANG_WITH_VALUE, &text) => drop(value_after(&text)?),
            None => self.pass_over(&text, Flag::new(argument).name)?,
        }
        Ok(())
    }

    fn pass_over(&mut self, option: &str, name: &str) -> Result<()> {
        let is_meant = |known: &&str| strsim::osa_distance(name, known) == 1;
        if let Some(known) = DECISIVE.split(' ').find(is_meant) {
            return usage(format!("unknown option `{option}`; did you mean `-{known}`?"));
        }
        let is_clangs = CLANG_PREFIXES.split(' ').any(|prefix| option.starts_with(prefix));
        if !is_clangs && !lists("-c -v -w", option) {
            self.warn(format!("the option `{option}` is ignored"));
        }
        Ok(())
    }

    fn warn(&mut self, message: String) {
        self.warnings.push(Diagnostic::warning(Code::IgnoredOption, Span::NONE, message));
    }

    fn define(&mut self, define: String) {
        const SINGLE: &str =
            "DAWN_PRECISION=0 DAWN_PRECISION=DAWN_SINGLE_PRECISION GT_FLOAT_PRECISION=4";
        if lists(SINGLE, &define) {
            self.source.precision = Scalar::F32;
        }
        self.source.defines.push(define);
    }
}
