//! Builds `STEM.cu`: with nvcc for a GPU, or with a C++ compiler for a stand-in on the host.

mod device;
mod resources;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use foehn_middle::diagnostic::Code;

pub use device::{Device, DeviceBytes};
pub use resources::Resources;

use super::compiler::{origin_mark, words_in};
use crate::{Error, Result, c_compiler};

#[derive(Clone, Debug)]
pub struct CudaCompiler {
    /// It is a C++ compiler, and the kernels run on the host.
    pub is_for_host: bool,
    /// The program and its first arguments.
    pub command: Vec<String>,
    /// They come after foehn's own.
    pub flags: Vec<String>,
}

impl CudaCompiler {
    /// Honours `NVCC` and `NVCCFLAGS`, and else looks on the `PATH` and in `CUDA_HOME`.
    pub fn nvcc() -> Result<CudaCompiler> {
        let command = Some(words_in("NVCC")).filter(|it| !it.is_empty());
        let found = || Some(vec![locate("nvcc")?.to_str()?.to_owned()]);
        let Some(command) = command.or_else(found) else {
            return Err(Error::new(Code::NoGpu, "cannot find nvcc, the compiler for CUDA")
                .help("put it on the PATH, or name it in NVCC")
                .help("`--engine cuda-host` runs the same code on this processor, without nvcc"));
        };
        Ok(CudaCompiler { is_for_host: false, command, flags: words_in("NVCCFLAGS") })
    }

    /// Honours `CXX` and `CXXFLAGS`.
    pub fn for_host() -> CudaCompiler {
        let command = Some(words_in("CXX")).filter(|it| !it.is_empty());
        let command = command.unwrap_or_else(|| vec!["c++".into()]);
        CudaCompiler { is_for_host: true, command, flags: words_in("CXXFLAGS") }
    }

    /// Builds a source that holds its own header. The library also has the functions of [`Device`].
    pub fn shared_library(&self, source: &str) -> Result<Vec<u8>> {
        let mark = format!("extern \"C\" {{\n{}}}\n", origin_mark());
        let mut arguments = vec!["-shared".to_owned()];
        if self.is_for_host {
            arguments.extend(["-fPIC", "-xc++"].map(String::from));
        } else {
            arguments.extend(["-Xcompiler=-fPIC".into()].into_iter().chain(self.libraries()));
            arguments.extend(self.architecture("native"));
        }
        let source = [source, include_str!("memory.cu"), &mark].join("\n");
        self.compile(&source, &arguments).map(|(library, _)| library)
    }

    /// What nvcc gives each kernel on an H100, unless the flags name another GPU.
    pub fn resources(&self, source: &str) -> Result<Resources> {
        let mut arguments = ["-cubin", "--resource-usage"].map(String::from).to_vec();
        arguments.extend(self.architecture("sm_90"));
        let (_, output) = self.compile(source, &arguments)?;
        Ok(Resources::parse(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat())))
    }

    fn architecture(&self, usual: &str) -> Option<String> {
        let options = ["-arch", "-gencode", "--gpu-architecture", "--generate-code"];
        let is_chosen = self.flags.iter().any(|flag| options.iter().any(|it| flag.starts_with(it)));
        (!is_chosen).then(|| format!("-arch={usual}"))
    }

    /// The nvcc of Python's packages looks for its libraries in `lib64`, and has them in `lib`.
    fn libraries(&self) -> Option<String> {
        let nvcc = locate(self.command.last()?)?.canonicalize().ok()?;
        let folder = nvcc.parent()?.with_file_name("lib");
        folder.join("libcudart_static.a").exists().then(|| format!("-L{}", folder.display()))
    }

    fn compile(&self, source: &str, arguments: &[String]) -> Result<(Vec<u8>, Output)> {
        let folder = tempfile::tempdir()
            .map_err(|it| Error::io("create a folder in", &std::env::temp_dir(), it))?;
        let put = |name: &str, content: &str| {
            let path = folder.path().join(name);
            fs::write(&path, content).map_err(|it| Error::io("write", &path, it)).map(|()| path)
        };
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).arg("-O1");
        if self.is_for_host {
            put("cuda_runtime.h", include_str!("cuda_runtime.h"))?;
            command.arg("-I").arg(folder.path());
        }
        let product = folder.path().join("product");
        command.args(arguments).args(&self.flags).arg(put("stencils.cu", source)?);
        let output =
            c_compiler::run(command.arg("-o").arg(&product)).map_err(|it| self.explained(it))?;
        if !output.status.success() {
            return Err(c_compiler::failure(&command, "failed", &output));
        }
        Ok((fs::read(&product).map_err(|it| Error::io("read", &product, it))?, output))
    }

    /// The advice for a missing C compiler would mislead.
    fn explained(&self, error: Error) -> Error {
        match (locate(&self.command[0]), &self.command[0]) {
            (Some(_), _) => error,
            (None, name) if self.is_for_host => {
                Error::new(Code::CCompiler, format!("cannot find the C++ compiler `{name}`"))
                    .help("install g++ or clang++, or name a compiler in CXX")
            }
            (None, name) => {
                Error::new(Code::NoGpu, format!("cannot find `{name}`, which NVCC names"))
            }
        }
    }
}

fn locate(program: &str) -> Option<PathBuf> {
    if Path::new(program).components().count() > 1 {
        return Some(PathBuf::from(program)).filter(|it| it.is_file());
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let home = std::env::var_os("CUDA_HOME").map(|it| Path::new(&it).join("bin"));
    std::env::split_paths(&path).chain(home).map(|it| it.join(program)).find(|it| it.is_file())
}
