//! Compiles tensor programs, loads them, and calls them through their C interface.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use foehn_driver::outputs::File;
use foehn_driver::run::{Compiler, load};
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Scalar;

use super::data::{Content, Data};
use crate::print::Unit;
use crate::{Expansion, Level, MAX_RANK, Plan, Tensor, TensorId};

/// `STEM.c` and `STEM.h`.
pub fn files(unit: Unit) -> Vec<File> {
    let stem = unit.stem;
    vec![
        File::new(format!("{stem}.c"), unit.source()),
        File::new(format!("{stem}.h"), unit.header()),
    ]
}

/// What the C compiler needs for the library that some plans call.
pub fn link_flags(plans: &[Plan]) -> Result<Vec<String>> {
    let calls = |expansion| plans.iter().any(|plan| plan.calls(expansion));
    let mut flags = if calls(Expansion::Mkl) {
        mkl_flags()?
    } else if calls(Expansion::Blas) {
        let given = std::env::var("BLAS_LIBS").unwrap_or_else(|_| "-lopenblas".into());
        given.split_whitespace().map(str::to_owned).collect()
    } else {
        return Ok(Vec::new());
    };
    // They precede the sources, where some linkers would drop them.
    if cfg!(target_os = "linux") {
        flags.insert(0, "-Wl,--no-as-needed".into());
    }
    Ok(flags)
}

/// The packages for Python have no `libmkl_rt.so` without a version, so the file is named.
fn mkl_flags() -> Result<Vec<String>> {
    let roots = ["MKLROOT", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os);
    let flags = |root: PathBuf| {
        let (include, lib) = (root.join("include"), root.join("lib").canonicalize().ok()?);
        let entries = lib.read_dir().ok()?.flatten();
        let named =
            entries.filter(|it| it.file_name().to_string_lossy().starts_with("libmkl_rt.so"));
        let library = named.map(|it| it.path()).min().filter(|_| include.join("mkl.h").exists())?;
        let (include, lib) = (include.display(), lib.display());
        Some(vec![
            format!("-I{include}"),
            library.display().to_string(),
            format!("-Wl,-rpath,{lib}"),
        ])
    };
    roots.map(PathBuf::from).find_map(flags).ok_or_else(|| {
        Error::new(Code::NoLibrary, "cannot find MKL")
            .help("set MKLROOT, or `pip install mkl-devel` in the active environment")
    })
}

#[repr(C)]
#[derive(Clone, Copy)]
struct RawLevel {
    pos: *const i64,
    crd: *const i32,
    pos_count: i64,
    crd_count: i64,
}

#[repr(C)]
struct RawTensor {
    ty: c_int,
    rank: c_int,
    shape: [i64; MAX_RANK],
    levels: [RawLevel; MAX_RANK],
    values: *const c_void,
    value_count: i64,
}

type Object = *mut c_void;
type Give = unsafe extern "C" fn(Object, *const c_char, &RawTensor) -> c_int;

pub struct Library {
    handle: ManuallyDrop<libloading::Library>,
    plans: Vec<Plan>,
    pub has_openmp: bool,
}

impl Library {
    /// The shared library of a unit, and whether the compiler had OpenMP.
    pub fn compile(unit: Unit, compiler: &Compiler) -> Result<(Vec<u8>, bool)> {
        let (mut compiler, flags) = (compiler.clone(), link_flags(unit.plans)?);
        let needs_blas = unit.plans.iter().any(|plan| plan.calls(Expansion::Blas));
        compiler.flags.extend(flags);
        compiler.shared_library(&files(unit)).map_err(|error| match needs_blas {
            true => error.help("blas needs OpenBLAS, or the flags for another CBLAS in BLAS_LIBS"),
            false => error,
        })
    }

    pub fn build(mut plans: Vec<Plan>, compiler: &Compiler) -> Result<Library> {
        (0..).zip(&mut plans).for_each(|(number, it)| it.program.name = format!("program{number}"));
        let (bytes, has_openmp) =
            Library::compile(Unit { stem: "tensors", plans: &plans }, compiler)?;
        Ok(Library { handle: load(&bytes)?, plans, has_openmp })
    }

    pub fn set_threads(&self, threads: usize) {
        // SAFETY: OpenMP defines this signature.
        if let Ok(set) = unsafe { self.handle.get::<extern "C" fn(c_int)>(b"omp_set_num_threads") }
        {
            set(threads as c_int);
        }
    }

    /// An object for the plan with this index.
    pub fn create(&self, index: usize) -> Instance<'_> {
        let (plan, object) = (&self.plans[index], std::ptr::null_mut());
        let mut instance = Instance { library: self, plan, object, borrowed: Vec::new() };
        // SAFETY: This is its type.
        instance.object = unsafe { instance.function::<extern "C" fn() -> Object>("create")() };
        instance
    }
}

enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

pub struct Instance<'a> {
    library: &'a Library,
    plan: &'a Plan,
    object: Object,
    /// What the object borrows.
    borrowed: Vec<Values>,
}

impl Instance<'_> {
    /// # Safety
    /// `F` must be the type of the C function.
    unsafe fn function<F: Copy>(&self, verb: &str) -> F {
        let name = format!("{}_{verb}", Unit::prefix(self.plan));
        // SAFETY: The caller vouches for the type, and the library is never unloaded.
        *unsafe { self.library.handle.get::<F>(name.as_bytes()) }.expect("every program has it")
    }

    fn failure(&self) -> Error {
        type Message = unsafe extern "C" fn(Object) -> *const c_char;
        // SAFETY: This is its type, and after a failure it gives a C string.
        let text = unsafe { CStr::from_ptr(self.function::<Message>("error")(self.object)) };
        Error::new(Code::BadInput, text.to_string_lossy())
    }

    /// Stores an input in its format.
    pub fn give(&mut self, id: TensorId, data: &Data) -> Result<()> {
        let Tensor { name, format, .. } = &self.plan.program[id];
        let located = |mut error: Error| {
            let message = &mut error.diagnostics[0].message;
            *message = format!("{}: {message}", data.origin);
            error.help(format!("it has the shape {:?}, and the format {format}", data.shape))
        };
        let (verb, (indices, values)) = if format.is_dense() {
            let too_large =
                || Error::new(Code::BadInput, format!("`{name}` needs more memory than there is"));
            let values = data.dense(&format.modes().collect::<Vec<_>>()).ok_or_else(too_large);
            ("set", (Vec::new(), values.map_err(located)?))
        } else {
            ("pack", data.entries())
        };
        let (element, value_count) = (self.plan.program.element, values.len() as i64);
        let values = match element {
            Scalar::F32 => Values::F32(values.iter().map(|&it| it as f32).collect()),
            _ => Values::F64(values),
        };
        let level = |mode| {
            let crd: &[i32] = indices.get(mode).map_or(&[], Vec::as_slice);
            RawLevel {
                pos: std::ptr::null(),
                crd: crd.as_ptr(),
                pos_count: 0,
                crd_count: crd.len() as i64,
            }
        };
        let raw = RawTensor {
            ty: element as c_int + 1,
            rank: data.shape.len() as c_int,
            shape: std::array::from_fn(|mode| data.shape.get(mode).map_or(0, |&it| it as i64)),
            levels: std::array::from_fn(level),
            values: match &values {
                Values::F32(values) => values.as_ptr().cast(),
                Values::F64(values) => values.as_ptr().cast(),
            },
            value_count,
        };
        // SAFETY: The counts are true, and what `set` borrows is kept as long as the object.
        let status =
            unsafe { self.function::<Give>(verb)(self.object, c_name(name).as_ptr(), &raw) };
        self.borrowed.extend((verb == "set").then_some(values));
        if status == 0 { Ok(()) } else { Err(located(self.failure())) }
    }

    pub fn run(&mut self) -> Result<()> {
        // SAFETY: This is its type, and it checks what it has been given.
        match unsafe { self.function::<unsafe extern "C" fn(Object) -> c_int>("run")(self.object) }
        {
            0 => Ok(()),
            _ => Err(self.failure()),
        }
    }

    /// An output of the last run. Its entries come in the order of its levels.
    pub fn output(&self, id: TensorId) -> Result<Data> {
        type Get = unsafe extern "C" fn(Object, *const c_char) -> *const RawTensor;
        let Tensor { name, format, .. } = &self.plan.program[id];
        // SAFETY: This is its type. The tensor lives until the next run, which needs `&mut self`.
        let raw =
            unsafe { self.function::<Get>("get")(self.object, c_name(name).as_ptr()).as_ref() };
        let raw = raw.ok_or_else(|| self.failure())?;
        let shape: Vec<_> = raw.shape[..raw.rank as usize].iter().map(|&it| it as usize).collect();
        // SAFETY: The counts of a result are true, and its values have the program's type.
        let values = unsafe {
            match self.plan.program.element {
                Scalar::F32 => slice::<f32>(raw.values.cast(), raw.value_count)
                    .iter()
                    .map(|&it| it.into())
                    .collect(),
                _ => slice::<f64>(raw.values.cast(), raw.value_count).to_vec(),
            }
        };
        if format.is_dense() {
            return Ok(Data::new(
                shape,
                Content::Dense { order: format.modes().collect(), values },
            ));
        }
        // From each value's position, up through the levels.
        let (mut positions, mut indices) =
            (Vec::from_iter(0..values.len()), vec![Vec::new(); shape.len()]);
        for (&(level, mode), arrays) in format.levels.iter().zip(raw.levels).rev() {
            // SAFETY: As above.
            let (pos, crd) = unsafe {
                (slice(arrays.pos, arrays.pos_count), slice(arrays.crd, arrays.crd_count))
            };
            let mut above = 0;
            for at in &mut positions {
                indices[mode].push(if level == Level::Dense {
                    (*at % shape[mode]) as i32
                } else {
                    crd[*at]
                });
                while level == Level::Compressed && pos[above + 1] as usize <= *at {
                    above += 1;
                }
                *at = match level {
                    Level::Dense => *at / shape[mode],
                    Level::Compressed => above,
                    Level::Singleton => *at,
                };
            }
        }
        Ok(Data::new(shape, Content::Entries { indices, values }))
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        // SAFETY: This is its type, and the object is not used again.
        unsafe { self.function::<unsafe extern "C" fn(Object)>("destroy")(self.object) }
    }
}

fn c_name(name: &str) -> CString {
    CString::new(name).expect("a name is a word")
}

/// # Safety
/// Unless `count` is 0, there must be as many elements, for as long as the slice is used.
unsafe fn slice<'a, T>(start: *const T, count: i64) -> &'a [T] {
    // SAFETY: The caller vouches for it.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count as usize) } }
}
