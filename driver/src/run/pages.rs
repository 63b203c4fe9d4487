//! Memory for fields, placed so that timings do not depend on the allocator's luck.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;

use foehn_middle::diagnostic::Code;

use crate::{Error, Result};

/// Bytes that start a cache line, on huge pages where the system has them.
pub struct Pages {
    map: MmapMut,
    range: std::ops::Range<usize>,
}

impl Pages {
    pub fn filled(length: usize, byte: u8) -> Result<Pages> {
        // Successive arrays start in different cache sets.
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let start = COUNT.fetch_add(1, Ordering::Relaxed) % 16 * 133 * 64;
        let map = MmapMut::map_anon(start + length + 1).map_err(|cause| {
            Error::new(Code::BadInput, format!("cannot allocate {length} bytes: {cause}"))
        })?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let mut pages = Pages { map, range: start..start + length };
        pages.fill(byte);
        Ok(pages)
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map[self.range.clone()]
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.range.clone()]
    }
}
