//! Finds libisl, calls it, and turns its failures into diagnostics.
//!
//! isl answers a failure with a null object, and takes null for any object. So operations chain
//! freely, and only a question about a result can fail.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_ulong, c_void};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use libloading::Library;

use crate::Result;

pub type Raw = *mut c_void;

/// Each has version 23 of isl's binary interface, which holds every function called here.
const NAMES: [&str; 3] = ["libisl.so.23", "libisl.23.dylib", "/opt/homebrew/lib/libisl.23.dylib"];

/// Far below the usual rate.
const OPERATIONS_A_SECOND: u64 = 200_000;

fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: loading isl runs no code but the initialisers of GMP and libc.
    let load = |name: &&str| unsafe { Library::new(name) }.ok();
    LIBRARY.get_or_init(|| NAMES.iter().find_map(load)).as_ref()
}

pub fn address(name: &str) -> usize {
    let library = library().expect("`limited` has found isl");
    // SAFETY: the symbol is taken as an address and nothing more.
    let symbol = unsafe { library.get::<Raw>(name.as_bytes()) };
    *symbol.expect("this version of isl has the function") as usize
}

/// Calls a function of isl. The arguments and the result must have the types in its header.
macro_rules! call {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *ADDRESS.get_or_init(|| $crate::isl::ffi::address(stringify!($name)));
        let arguments = ($($argument,)*);
        // SAFETY: the macro is private to this module, whose calls follow isl's headers: they pass
        // a copy where a function takes an object, and wrap each object that it gives.
        unsafe { $crate::isl::ffi::Arguments::pass::<$result>(arguments, address) }
    }};
}
pub(super) use call;

pub trait Arguments {
    /// # Safety
    /// `address` is a C function with these parameters and this result, whose contract they meet.
    unsafe fn pass<R>(self, address: usize) -> R;
}

macro_rules! arguments {
    ($(($($ty:ident $field:tt),*))*) => {$(
        impl<$($ty),*> Arguments for ($($ty,)*) {
            unsafe fn pass<R>(self, address: usize) -> R {
                // SAFETY: the caller vouches for the signature.
                unsafe {
                    std::mem::transmute::<usize, unsafe extern "C" fn($($ty),*) -> R>(address)($(self.$field),*)
                }
            }
        }
    )*};
}

arguments!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// Declares a type that owns one of isl's objects, or null.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, $free:ident $(, $copy:ident)?) => {
        $(#[$doc])*
        pub struct $name(pub(super) Raw);

        impl Drop for $name {
            fn drop(&mut self) {
                call!($free(self.0) -> Raw);
            }
        }

        $(impl $name {
            /// A reference for a function that takes its argument.
            pub(super) fn copy(&self) -> Raw {
                call!($copy(self.0) -> Raw)
            }
        }

        impl Clone for $name {
            fn clone(&self) -> $name {
                $name(self.copy())
            }
        })?
    };
}
pub(super) use object;

object!(Value, isl_val_free);

impl Value {
    /// Absent if it is infinite, undefined or too large.
    pub fn integer(&self) -> Result<Option<i64>> {
        const LARGEST: c_long = c_long::MAX / 4;
        let fits = truth(call!(isl_val_is_int(self.0) -> c_int))?
            && call!(isl_val_cmp_si(self.0, LARGEST) -> c_int) < 0
            && call!(isl_val_cmp_si(self.0, -LARGEST) -> c_int) > 0;
        #[allow(clippy::useless_conversion, reason = "a `long` has 32 bits on some systems")]
        Ok(fits.then(|| i64::from(call!(isl_val_get_num_si(self.0) -> c_long))))
    }
}

/// This thread's context. It is never freed, so no object outlives it.
pub fn context() -> Raw {
    const CONTINUE: c_int = 1;
    thread_local!(static CONTEXT: Raw = {
        let context = call!(isl_ctx_alloc() -> Raw);
        call!(isl_options_set_on_error(context, CONTINUE) -> c_int);
        context
    });
    CONTEXT.with(|context| *context)
}

/// Loads isl, and allows some work this many operations. Every other call comes from such work.
pub fn limited<T>(operations: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if library().is_none() {
        let error =
            Diagnostic::error(Code::NoIsl, Span::NONE, format!("cannot load `{}`", NAMES[0]));
        return Err(error.help("install isl 0.23 or later; Debian calls it libisl23").into());
    }
    call!(isl_ctx_reset_error(context()) -> ());
    call!(isl_ctx_reset_operations(context()) -> ());
    call!(isl_ctx_resume(context()) -> ());
    let most = c_ulong::try_from(operations).unwrap_or(c_ulong::MAX);
    call!(isl_ctx_set_max_operations(context(), most) -> ());
    // An operation on huge numbers takes any time, so a clock stands behind the count. Setting the
    // flag that aborts is the one thing that isl lets another thread do.
    let patience = Duration::from_secs((operations / OPERATIONS_A_SECOND).clamp(10, 1 << 30));
    let ((done, waiting), address) = (mpsc::channel::<()>(), context() as usize);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if waiting.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout) {
                call!(isl_ctx_abort(address as Raw) -> ());
            }
        });
        let _done = done;
        work()
    })
}

/// Why the last operation gave no result.
pub fn failure() -> Box<Diagnostic> {
    let said = borrowed(call!(isl_ctx_last_error_msg(context()) -> *const c_char));
    let limit = call!(isl_ctx_get_max_operations(context()) -> c_ulong);
    // A later complaint may have replaced the one about the limit, but past it nothing succeeds.
    let message = if call!(isl_ctx_aborted(context()) -> c_int) > 0 {
        format!("this takes isl longer than {limit} operations should")
    } else if Value(call!(isl_val_zero(context()) -> Raw)).0.is_null() {
        format!("this takes isl more than {limit} operations")
    } else {
        let message =
            format!("isl cannot solve this: {}", said.as_deref().unwrap_or("it gave no reason"));
        return Diagnostic::error(Code::TooHard, Span::NONE, message).into();
    };
    let error = Diagnostic::error(Code::TooHard, Span::NONE, message);
    error.help("split it into smaller parts, or raise `--max-operations`").into()
}

pub fn truth(answer: c_int) -> Result<bool> {
    count(answer).map(|it| it > 0)
}

pub fn count(answer: c_int) -> Result<usize> {
    usize::try_from(answer).map_err(|_| failure())
}

pub fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and formulas hold no null byte")
}

/// Copies a string that isl keeps.
pub fn borrowed(text: *const c_char) -> Option<String> {
    // SAFETY: isl's strings end in a null byte, and last until its next call at least.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// Takes a string that isl gives.
pub fn owned(text: *mut c_char) -> Result<String> {
    unsafe extern "C" {
        fn free(pointer: *mut c_void);
    }
    let copy = borrowed(text);
    // SAFETY: isl allocated it with `malloc`, and nothing else holds it.
    unsafe { free(text.cast()) };
    copy.ok_or_else(failure)
}
