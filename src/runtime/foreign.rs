//! Calls a kernel that `foehn::build` compiled as C. The C makes its own checks.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::{RawField, RawScalar, check, instance};
use crate::{Domain, Error};

/// `foehn_rust_kernel` in the C.
#[repr(C)]
pub struct CKernel {
    create: unsafe extern "C" fn(&CDomain) -> *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void),
    error: unsafe extern "C" fn(*const c_void) -> *const c_char,
    run: unsafe extern "C" fn(*mut c_void, *const RawField, *mut RawScalar) -> c_int,
}

/// `foehn_domain` in the C.
#[derive(Default)]
#[repr(C)]
struct CDomain {
    size: [i64; 3],
    halo_low: [i64; 3],
    halo_high: [i64; 3],
    before: [i64; 2],
    after: [i64; 2],
}

pub struct CInstance {
    name: &'static str,
    kernel: &'static CKernel,
    object: *mut c_void,
}

// SAFETY: The object belongs to no thread, and is only used through `&mut self`.
unsafe impl Send for CInstance {}
// SAFETY: As above.
unsafe impl Sync for CInstance {}

impl CInstance {
    /// `builds` holds the kernel as compiled for each [`Level`](super::Level).
    pub fn new(
        name: &'static str,
        builds: [&'static CKernel; 3],
        domain: &Domain,
    ) -> Result<Self, Error> {
        check::points(name, domain)?;
        let [size, halo_low, halo_high] = [domain.size(), domain.halo().low, domain.halo().high]
            .map(|counts| counts.map(|n| n as i64));
        let kernel = builds[instance::level() as usize];
        // SAFETY: It takes any domain, and the processor has this build's instructions.
        let object = unsafe {
            (kernel.create)(&CDomain { size, halo_low, halo_high, ..CDomain::default() })
        };
        let instance = CInstance { name, kernel, object };
        instance.outcome().map(|()| instance)
    }

    /// # Safety
    ///
    /// As for [`Instance::run`](super::Instance::run).
    pub unsafe fn run(
        &mut self,
        fields: &[RawField],
        scalars: &mut [RawScalar],
    ) -> Result<(), Error> {
        // SAFETY: The caller vouches for the arguments.
        match unsafe { (self.kernel.run)(self.object, fields.as_ptr(), scalars.as_mut_ptr()) } {
            0 => Ok(()),
            _ => self.outcome(),
        }
    }

    fn outcome(&self) -> Result<(), Error> {
        // SAFETY: The object came from `create`. A message is a C string that lives as long.
        let message =
            unsafe { (self.kernel.error)(self.object).as_ref().map(|text| CStr::from_ptr(text)) };
        message.map_or(Ok(()), |text| {
            Err(Error::new(format!("{}: {}", self.name, text.to_string_lossy())))
        })
    }
}

impl Drop for CInstance {
    fn drop(&mut self) {
        // SAFETY: The object came from `create`, and is not used again.
        unsafe { (self.kernel.destroy)(self.object) }
    }
}
