//! The fixed part of the library. It makes ndarray views and calls stencils as a user would.

mod abi;

use foehn::__private::{Level, Overrides};
use foehn::ndarray::{ArrayViewMut, Axis, Dimension, ShapeBuilder};
use foehn::{Domain, Halo};

include!("stencils.rs");

struct Arguments<'a>(&'a abi::Call);

// SAFETY: The test waits while the pool uses its fields.
unsafe impl Sync for Arguments<'_> {}

impl Arguments<'_> {
    fn field<T, D: Dimension>(&self, index: usize) -> ArrayViewMut<'_, T, D> {
        // SAFETY: The test passes fields of the stencil's types, and each is taken once.
        unsafe {
            let field = &*self.0.fields.add(index);
            let dimensions = std::slice::from_raw_parts(field.dimensions, field.rank);
            let (mut shape, mut steps, mut lowest) =
                (D::zeros(field.rank), D::zeros(field.rank), field.data.cast::<T>());
            for (axis, &[length, stride]) in dimensions.iter().enumerate() {
                (shape[axis], steps[axis]) = (length as usize, stride.unsigned_abs());
                lowest = lowest.offset(stride.min(0) * (length - 1));
            }
            let mut view = ArrayViewMut::from_shape_ptr(shape.strides(steps), lowest);
            (0..field.rank).filter(|&axis| dimensions[axis][1] < 0).for_each(|axis| view.invert_axis(Axis(axis)));
            view
        }
    }

    #[allow(dead_code, reason = "not every batch has scalars")]
    fn scalar<T>(&self, index: usize) -> &mut T {
        // SAFETY: As above.
        unsafe { &mut *self.0.scalars.add(index).cast() }
    }
}

/// Whether the stencil accepted the call.
#[unsafe(no_mangle)]
extern "C" fn run(stencil: usize, call: &abi::Call) -> bool {
    let (arguments, [low, high]) = (&Arguments(call), call.halo);
    let domain = Domain::new(call.size).with_halo(Halo { low, high });
    let level = [Level::Baseline, Level::Avx2, Level::Avx512][call.level];
    let overrides = Overrides { level, is_large: Some(call.is_large) };
    rayon_core::ThreadPoolBuilder::new().num_threads(call.threads).build().unwrap().install(|| {
        overrides.apply();
        STENCILS[stencil](&domain, arguments).is_ok()
    })
}
