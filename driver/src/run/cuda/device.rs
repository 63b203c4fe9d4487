//! A GPU's memory, through the functions of `memory.cu` in a loaded library.

use std::ffi::{CStr, c_char};

use foehn_middle::diagnostic::Code;

use crate::{Error, Result};

type Fault = *const c_char;

#[derive(Clone, Copy)]
pub struct Device {
    allocate: unsafe extern "C" fn(&mut *mut u8, usize) -> Fault,
    free: unsafe extern "C" fn(*mut u8) -> Fault,
    wait: extern "C" fn() -> Fault,
    copy: unsafe extern "C" fn(*mut u8, *const u8, usize) -> Fault,
}

fn outcome(doing: &str, fault: Fault) -> Result<()> {
    if fault.is_null() {
        return Ok(());
    }
    // SAFETY: CUDA's messages are static C strings.
    let fault = unsafe { CStr::from_ptr(fault) }.to_string_lossy();
    Err(Error::new(Code::NoGpu, format!("CUDA failed while {doing}: {fault}")))
}

impl Device {
    /// Takes a library that is never unloaded. Gives `None` if that is not CUDA.
    pub fn of(library: &libloading::Library) -> Option<Device> {
        // SAFETY: `memory.cu` defines these signatures.
        unsafe {
            Some(Device {
                allocate: *library.get(b"foehn_device_allocate").ok()?,
                free: *library.get(b"foehn_device_free").ok()?,
                wait: *library.get(b"foehn_device_wait").ok()?,
                copy: *library.get(b"foehn_device_copy").ok()?,
            })
        }
    }

    /// Until all work that was queued is done.
    pub fn wait(self) -> Result<()> {
        outcome("running", (self.wait)())
    }

    pub fn allocate(self, length: usize) -> Result<DeviceBytes> {
        let mut start = std::ptr::null_mut();
        // SAFETY: it writes only the pointer.
        outcome("allocating a field", unsafe { (self.allocate)(&mut start, length) })?;
        Ok(DeviceBytes { device: self, start, length })
    }
}

pub struct DeviceBytes {
    device: Device,
    start: *mut u8,
    length: usize,
}

impl DeviceBytes {
    /// The host must not read through it.
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn upload(&mut self, from: &[u8]) -> Result<()> {
        assert_eq!(from.len(), self.length);
        // SAFETY: both ends have this length.
        outcome("copying", unsafe { (self.device.copy)(self.start, from.as_ptr(), self.length) })
    }

    pub fn download(&self, to: &mut [u8]) -> Result<()> {
        assert_eq!(to.len(), self.length);
        // SAFETY: both ends have this length.
        outcome("copying", unsafe { (self.device.copy)(to.as_mut_ptr(), self.start, self.length) })
    }

    /// Only queues the copy.
    pub fn copy_from(&mut self, other: &DeviceBytes) -> Result<()> {
        assert_eq!(other.length, self.length);
        // SAFETY: both ends have this length.
        outcome("copying", unsafe { (self.device.copy)(self.start, other.start, self.length) })
    }
}

impl Drop for DeviceBytes {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and is not used again.
        unsafe { (self.device.free)(self.start) };
    }
}
