//! Loads compiled stencils and calls them through their C interface.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;

use foehn_backends::c;
use foehn_middle::boundary::Boundary;
use foehn_middle::diagnostic::Code;
use foehn_middle::dims::Dims;
use foehn_middle::domain::Domain;
use foehn_middle::interp::Scalars;
use foehn_middle::loops::Kernel;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::{ScalarParam, Signature};
use foehn_middle::source::Sources;

use super::cuda::Device;
use super::{Compiler, Memory};
use crate::outputs::File;
use crate::{Error, Result};

#[repr(C)]
struct RawDomain([i64; 3], [i64; 3], [i64; 3], [i64; 2], [i64; 2]);

#[repr(C)]
struct RawField {
    data: *mut u8,
    ty: c_int,
    shape: [i64; 3],
    stride: [i64; 3],
}

impl RawField {
    const LEFT_OUT: RawField =
        RawField { data: std::ptr::null_mut(), ty: 0, shape: [0; 3], stride: [0; 3] };

    fn of(memory: &mut Memory) -> RawField {
        RawField {
            data: memory.data(),
            ty: memory.element as c_int + 1,
            shape: memory.shape.map(|length| length as i64),
            stride: memory.strides.map(|stride| stride as i64),
        }
    }
}

#[repr(C)]
struct RawBoundary(c_int, f64);

#[derive(Default)]
#[repr(C)]
struct RawDims {
    rank: i64,
    shape: [i64; Dims::MOST],
    stride: [i64; Dims::MOST],
}

impl RawDims {
    fn of(memory: &Memory) -> RawDims {
        let mut raw = RawDims { rank: memory.dims.len() as i64, ..RawDims::default() };
        for (at, &(length, stride)) in memory.dims.iter().enumerate().take(Dims::MOST) {
            (raw.shape[at], raw.stride[at]) = (length as i64, stride as i64);
        }
        raw
    }
}

type Object = *mut c_void;

/// Loads a library that foehn has built. It is never unloaded: OpenMP's threads outlive its use.
pub fn load(bytes: &[u8]) -> Result<ManuallyDrop<libloading::Library>> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(Code::CCompiler, format!("cannot load the compiled code: {cause}"))
    };
    let file = tempfile::Builder::new().suffix(".so").tempfile().map_err(|it| failed(&it))?;
    std::fs::write(file.path(), bytes).map_err(|it| failed(&it))?;
    // SAFETY: the library is our own output, and has no initialisers but CUDA's.
    unsafe { libloading::Library::new(file.path()) }
        .map(ManuallyDrop::new)
        .map_err(|it| failed(&it))
}

pub struct Library {
    handle: ManuallyDrop<libloading::Library>,
    stencils: Vec<(Signature, c::Symbols)>,
    pub has_openmp: bool,
    /// Where its fields must lie, unless that is the host.
    pub device: Option<Device>,
}

impl Library {
    pub fn build(
        kernels: &[Kernel],
        sources: &Sources,
        options: c::Options,
        compiler: &Compiler,
    ) -> Result<Library> {
        let unit = c::Unit { stem: "stencils", kernels, sources, options };
        let (bytes, has_openmp) =
            compiler.shared_library(&[File::new("stencils.c", unit.source(None))])?;
        Library::load(&bytes, &unit, has_openmp)
    }

    pub(super) fn load(bytes: &[u8], unit: &c::Unit, has_openmp: bool) -> Result<Library> {
        let signatures = unit.kernels.iter().map(|kernel| kernel.signature.clone());
        let (handle, stencils) = (load(bytes)?, signatures.zip(unit.symbols()).collect());
        Ok(Library { device: Device::of(&handle), handle, stencils, has_openmp })
    }

    /// Until the runs so far have ended. Only a GPU's may not have.
    pub fn wait(&self) -> Result<()> {
        self.device.map_or(Ok(()), Device::wait)
    }

    /// # Safety
    /// `F` must be the type of the C function.
    unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { self.handle.get::<F>(name.as_bytes()).ok().map(|symbol| *symbol) }
    }

    /// How many threads the objects created on this thread will use.
    pub fn threads(&self) -> usize {
        // SAFETY: OpenMP defines this signature.
        let get = unsafe { self.function::<extern "C" fn() -> c_int>("omp_get_max_threads") };
        get.map_or(1, |get| get() as usize)
    }

    pub fn set_threads(&self, threads: usize) {
        // SAFETY: OpenMP defines this signature.
        if let Some(set) = unsafe { self.function::<extern "C" fn(c_int)>("omp_set_num_threads") } {
            set(threads as c_int);
        }
    }

    /// An object for the kernel with this index.
    pub fn create(&self, index: usize, domain: &Domain) -> Result<Instance<'_>> {
        let (signature, symbols) = &self.stencils[index];
        let mut instance =
            Instance { library: self, signature, symbols, object: std::ptr::null_mut() };
        let raw =
            RawDomain(domain.size, domain.halo_low, domain.halo_high, domain.before, domain.after);
        // SAFETY: the generated header declares this signature, and `RawDomain` mirrors its type.
        instance.object =
            unsafe { instance.function::<extern "C" fn(&RawDomain) -> Object>("create")(&raw) };
        instance.status().map(|()| instance)
    }
}

/// A stencil's C object.
pub struct Instance<'a> {
    library: &'a Library,
    signature: &'a Signature,
    symbols: &'a c::Symbols,
    object: Object,
}

/// Runs `$call` with `$T` as the Rust type that C uses for a scalar.
macro_rules! with_type {
    ($ty:expr, $T:ident => $call:expr) => {
        match $ty {
            Scalar::I1 => {
                type $T = u8;
                $call
            }
            Scalar::I8 => {
                type $T = i8;
                $call
            }
            Scalar::I16 => {
                type $T = i16;
                $call
            }
            Scalar::F16 => {
                type $T = u16;
                $call
            }
            Scalar::I32 => {
                type $T = i32;
                $call
            }
            Scalar::I64 => {
                type $T = i64;
                $call
            }
            Scalar::F32 => {
                type $T = f32;
                $call
            }
            Scalar::F64 => {
                type $T = f64;
                $call
            }
        }
    };
}

impl Instance<'_> {
    /// # Safety
    /// `F` must be the type of `NAME_suffix`.
    unsafe fn function<F: Copy>(&self, suffix: &str) -> F {
        // SAFETY: passed on to the caller.
        unsafe { self.library.function(&format!("{}_{suffix}", self.symbols.prefix)) }
            .expect("the library has every function")
    }

    fn status(&self) -> Result<()> {
        // SAFETY: the header declares this signature. The result is null or a string in the object.
        let message = unsafe {
            let error =
                self.function::<extern "C" fn(Object) -> *const c_char>("error")(self.object);
            (!error.is_null()).then(|| CStr::from_ptr(error).to_string_lossy().into_owned())
        };
        let Some(message) = message else { return Ok(()) };
        Err(match message {
            _ if message.starts_with("there is no GPU") => Error::new(Code::NoGpu, message)
                .help("`--engine cuda-host` runs the same code on this processor"),
            _ if message.starts_with("CUDA") => Error::new(Code::NoGpu, message),
            _ => Error::new(Code::BadInput, message),
        })
    }

    /// Sets those of its scalars that are given.
    pub fn set_scalars(&mut self, scalars: &Scalars) {
        for (scalar, symbol) in self.signature.scalars.iter().zip(&self.symbols.scalars) {
            let Some(value) = scalars.get(&scalar.name).map(|it| it.cast(scalar.initial.ty()))
            else {
                continue;
            };
            let (name, bytes) = (format!("set_{symbol}"), value.to_bits().to_le_bytes());
            with_type!(value.ty(), T => {
                let value = T::from_le_bytes(*bytes.first_chunk().expect("a scalar has at most eight bytes"));
                // SAFETY: the header declares this signature.
                unsafe { self.function::<extern "C" fn(Object, T)>(&name)(self.object, value) }
            });
        }
    }

    pub fn scalars(&self) -> Scalars {
        let get = |(scalar, symbol): (&ScalarParam, &String)| {
            let (name, ty, mut bytes) = (format!("get_{symbol}"), scalar.initial.ty(), [0; 8]);
            with_type!(ty, T => {
                // SAFETY: the header declares this signature.
                let value = unsafe { self.function::<extern "C" fn(Object) -> T>(&name)(self.object) };
                bytes[..ty.bytes()].copy_from_slice(&value.to_le_bytes());
            });
            (scalar.name.clone(), Constant::from_bits(ty, u64::from_le_bytes(bytes)))
        };
        self.signature.scalars.iter().zip(&self.symbols.scalars).map(get).collect()
    }

    /// Fills the halos of the field with this index. The library needs [`c::Options::halos`].
    pub fn fill_halos(
        &mut self,
        index: usize,
        field: &mut Memory,
        along: [Boundary; 3],
    ) -> Result<()> {
        type Fill = extern "C" fn(Object, &[RawBoundary; 3], *const RawField) -> c_int;
        type WithDims =
            extern "C" fn(Object, &[RawBoundary; 3], *const RawField, *const RawDims) -> c_int;
        let along = along.map(|boundary| match boundary {
            Boundary::Keep => RawBoundary(0, 0.0),
            Boundary::Periodic => RawBoundary(1, 0.0),
            Boundary::ZeroGradient => RawBoundary(2, 0.0),
            Boundary::Value(value) => RawBoundary(3, value),
        });
        let mut raw: Vec<_> = self.signature.fields.iter().map(|_| RawField::LEFT_OUT).collect();
        let mut dims: Vec<_> = raw.iter().map(|_| RawDims::default()).collect();
        (dims[index], raw[index]) = (RawDims::of(field), RawField::of(field));
        let (name, object) = (format!("foehn_{}_fill", self.symbols.prefix), self.object);
        // SAFETY: the C defines one of these signatures, and checks that it stays within the field.
        let status = unsafe {
            match self.signature.has_dims() {
                true => self
                    .library
                    .function::<WithDims>(&name)
                    .map(|fill| fill(object, &along, raw.as_ptr(), dims.as_ptr())),
                false => self
                    .library
                    .function::<Fill>(&name)
                    .map(|fill| fill(object, &along, raw.as_ptr())),
            }
        };
        status.expect("the library fills halos");
        self.status()
    }

    /// Returns a function that runs the stencil once on these fields.
    pub fn bind<'a>(&'a mut self, fields: &'a mut [Memory]) -> impl FnMut() -> Result<()> + 'a {
        assert_eq!(fields.len(), self.signature.fields.len());
        let dims: Vec<_> = fields.iter().map(RawDims::of).collect();
        let raw: Vec<_> = fields.iter_mut().map(RawField::of).collect();
        type Fields = *const RawField;
        // SAFETY: the header declares one of these signatures. Each description is true of memory
        // that stays borrowed, and the C checks that the stencil stays within it.
        let (run, run_with_dims) = unsafe {
            (
                self.function::<extern "C" fn(Object, Fields) -> c_int>("run_fields"),
                self.function::<extern "C" fn(Object, Fields, *const RawDims) -> c_int>(
                    "run_fields",
                ),
            )
        };
        let has_dims = self.signature.has_dims();
        move || {
            let status = match has_dims {
                true => run_with_dims(self.object, raw.as_ptr(), dims.as_ptr()),
                false => run(self.object, raw.as_ptr()),
            };
            if status == 0 { Ok(()) } else { self.status() }
        }
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        // SAFETY: the header declares this signature, and the object is not used again.
        unsafe { self.function::<extern "C" fn(Object)>("destroy")(self.object) }
    }
}
