//! Lets `contestant_rust.py` run the kernels on the arrays of the race.

mod kernels;

use std::ffi::{CStr, c_char};

use foehn::Domain;
use foehn::ndarray::{ArrayView1, ArrayView3, ArrayViewMut3, ShapeBuilder};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Field {
    data: *mut f64,
    shape: [usize; 3],
    strides: [usize; 3],
}

impl Field {
    fn read(&self) -> ArrayView3<'_, f64> {
        // SAFETY: The caller of `prepare` vouches for the array.
        unsafe { ArrayView3::from_shape_ptr(self.shape.strides(self.strides), self.data) }
    }

    fn row(&self) -> ArrayView1<'_, f64> {
        // SAFETY: As above.
        unsafe { ArrayView1::from_shape_ptr(self.shape[1], self.data) }
    }

    fn write(&mut self) -> ArrayViewMut3<'_, f64> {
        // SAFETY: As above.
        unsafe { ArrayViewMut3::from_shape_ptr(self.shape.strides(self.strides), self.data) }
    }
}

pub type Runner = Box<dyn FnMut()>;

fn runner(name: &str, mut fields: Vec<Field>, scalars: Vec<f64>) -> Option<Runner> {
    let domain = Domain::new(fields[0].shape).with_halo([3, 3, 0]);
    macro_rules! kernel {
        ($object:ident($($view:ident)*; $($scalar:literal)*)) => {{
            let mut object = kernels::$object::new(&domain).unwrap();
            Box::new(move || {
                let mut fields = fields.iter_mut();
                object.run($(fields.next().unwrap().$view(),)* $(scalars[$scalar],)*).unwrap();
            })
        }};
    }
    Some(match name {
        "laplacian" => kernel!(Laplacian(read write;)),
        "hdiff" => kernel!(Hdiff(read read write;)),
        "hdiff_smag" => {
            kernel!(HdiffSmag(read read read row row row row row write write; 0 1 2 3))
        }
        "vadv" => kernel!(Vadv(write read read read read; 0)),
        "hadv5" => kernel!(Hadv5(read read row row row row write write; 0 1)),
        "fastwaves_uv" => {
            kernel!(FastwavesUv(read read read read read read read read row write write; 0 1))
        }
        _ => return None,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn start_threads(count: usize) {
    rayon_core::ThreadPoolBuilder::new().num_threads(count).build_global().unwrap();
}

/// # Safety
///
/// The pointers must lead to that many values. The fields must be distinct, and outlive the runner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn prepare(
    name: *const c_char,
    fields: *const Field,
    field_count: usize,
    scalars: *const f64,
    scalar_count: usize,
) -> Option<Box<Runner>> {
    use std::slice::from_raw_parts;
    // SAFETY: The caller vouches for them.
    let (name, fields, scalars) = unsafe {
        (
            CStr::from_ptr(name),
            from_raw_parts(fields, field_count),
            from_raw_parts(scalars, scalar_count),
        )
    };
    runner(name.to_str().ok()?, fields.to_vec(), scalars.to_vec()).map(Box::new)
}

#[unsafe(no_mangle)]
pub extern "C" fn run(runner: &mut Runner) {
    runner();
}
