//! Compiles gtclang files and `stencil!` files to C from a build script. It needs the feature
//! `build`, and a C compiler.
//!
//! ```no_run
//! // build.rs
//! foehn::build::Build::new().file("kernels/hdiff.cpp").compile("kernels");
//! ```
//!
//! [`include_stencils!("kernels")`](crate::include_stencils) then defines a function and an object
//! for each stencil, which are called like those of [`stencil!`](crate::stencil). A gtclang
//! stencil takes its fields, and then the globals that it uses, each in the order of declaration.
//! A field that it writes is an `ArrayViewMut`, and a global that it assigns is a `&mut`.

use std::path::Path;

use foehn_driver::cargo::{Job, Maths, Scalar};

use crate::Error;

/// Files and settings for one library of stencils.
///
/// The C compiler is found as the `cc` crate finds it, so `CC`, `CFLAGS` and cross-compiling work
/// as usual. The C is always optimised. On x86-64 it is compiled for SSE2, AVX2 and AVX-512, and a
/// program chooses between them as it runs.
#[derive(Clone, Debug, Default)]
pub struct Build {
    stencils: Job,
    tensors: foehn_tensor::build::Job,
}

impl Build {
    /// A build with no files yet.
    pub fn new() -> Build {
        Build::default()
    }

    /// Adds a file. One that ends in `.rs` is searched for `stencil!` blocks, one that ends in
    /// `.tensor` is a tensor program, and any other is gtclang.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Build {
        let path = path.as_ref().to_owned();
        if path.extension().is_some_and(|it| it == "tensor") {
            self.tensors.files.push(path);
        } else {
            self.stencils.files.push(path);
        }
        self
    }

    /// Adds several files.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Build {
        paths.into_iter().fold(self, Build::file)
    }

    /// Adds a folder in which gtclang files find their `#include`s.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Build {
        self.stencils.options.include_dirs.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro for gtclang files. Without a value it is 1.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Build {
        let definition =
            value.into().map_or_else(|| name.to_owned(), |value| format!("{name}={value}"));
        self.stencils.options.defines.push(definition);
        self
    }

    /// Fixes globals of gtclang files to the values in a JSON file, as `--config` does.
    pub fn config(&mut self, path: impl AsRef<Path>) -> &mut Build {
        self.stencils.options.config = Some(path.as_ref().to_owned());
        self
    }

    /// Makes gtclang and `.tensor` files store and compute in `T`. The default is `f64`.
    pub fn precision<T: crate::Float>(&mut self) -> &mut Build {
        self.stencils.options.precision =
            if size_of::<T>() == 4 { Scalar::F32 } else { Scalar::F64 };
        self
    }

    /// Whether stencils call the system's maths library, as with `--math system`. By default they
    /// call foehn's own functions, which are faster and give the same bits on every machine.
    pub fn system_math(&mut self, is_wanted: bool) -> &mut Build {
        self.stencils.options.maths = if is_wanted { Maths::System } else { Maths::Own };
        self
    }

    /// Whether stencils check themselves as they run, as with `--checked`. A call then returns an
    /// error for the first NaN, index out of range or failed assertion.
    pub fn checked(&mut self, is_wanted: bool) -> &mut Build {
        self.stencils.is_checked = is_wanted;
        self
    }

    /// Adds a schedule file, which makes the choices about speed for the stencils that it names.
    pub fn schedule(&mut self, path: impl AsRef<Path>) -> &mut Build {
        self.stencils.schedules.push(path.as_ref().to_owned());
        self
    }

    /// Tunes stencils for a compute domain of about this size, as `--expected-size` does.
    pub fn expected_size(&mut self, points: [usize; 3]) -> &mut Build {
        self.stencils.target.domain = points.map(|points| points.clamp(1, 1 << 30) as i64);
        self
    }

    /// Stores the tensor of this name in a format such as `csr`, in each `.tensor` file that has it.
    pub fn format(&mut self, tensor: &str, format: &str) -> &mut Build {
        self.tensors.formats.push((tensor.to_owned(), format.to_owned()));
        self
    }

    /// Adds a flag for the C compiler.
    pub fn flag(&mut self, flag: &str) -> &mut Build {
        self.stencils.flags.push(flag.to_owned());
        self
    }

    /// Whether stencils run on OpenMP's threads. They do by default; with a C compiler that has no
    /// OpenMP the build warns, and they run on the calling thread.
    pub fn openmp(&mut self, is_wanted: bool) -> &mut Build {
        self.stencils.is_serial = !is_wanted;
        self
    }

    /// Compiles and links the files, and has cargo watch them and every header that they include.
    /// On an error it prints the diagnostics and ends the build script.
    pub fn compile(&self, name: &str) {
        if let Err(error) = self.try_compile(name) {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }

    /// Like [`Build::compile`], but returns the error.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, a program is refused, or the C compiler fails.
    pub fn try_compile(&self, name: &str) -> Result<(), Error> {
        let Build { stencils, tensors } = self;
        tensors
            .bindings(stencils.options.precision, &stencils.files)
            .and_then(|bindings| stencils.run(name, bindings))
            .map_err(|error| Error::new(error.to_string()))
    }
}
