//! The memory of temporaries.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use super::simd::Grid;
use super::{Area, Place, Plan, index};
use crate::field::{LINE, ask_for_huge_pages};

impl Place {
    #[inline(always)]
    pub(super) fn grid<T>(self, area: *mut u8) -> Grid<T> {
        let strides =
            std::array::from_fn(|along| self.strides.get(along).map_or(0, |&it| it as isize));
        Grid { origin: area.wrapping_add(self.origin as usize).cast(), strides }
    }
}

/// A plan's buffers on one domain: the shared area, and then a private one for each thread.
pub(super) struct Arrangement {
    pub shared: Area,
    /// For each nest. Nests take turns, so they reuse the same bytes.
    pub private: Vec<Area>,
    pub private_bytes: i64,
}

impl Arrangement {
    pub fn of(plan: &Plan, points: [i64; 3]) -> Arrangement {
        let mut private = (plan.areas)(points);
        let shared = private.remove(0);
        let private_bytes = private.iter().map(|area| area.bytes).max().unwrap_or(0);
        Arrangement { shared, private, private_bytes }
    }

    /// Where a thread's area starts, and so where those before it end.
    pub fn start_of(&self, thread: usize) -> Option<usize> {
        let bytes = self.shared.bytes + index::capped_mul(self.private_bytes, thread as i64);
        usize::try_from(bytes).ok().filter(|_| bytes < index::CAP)
    }
}

/// Zeroed memory. Pages that no run touches cost nothing.
pub(super) struct Memory {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: It owns its bytes, and only lends them through `&mut self`.
unsafe impl Send for Memory {}
// SAFETY: As above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(bytes: usize) -> Option<Memory> {
        // With a larger alignment the allocator would write the zeros itself.
        let layout = Layout::array::<u8>(bytes.checked_add(LINE)?).ok()?;
        // SAFETY: The size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: These bytes were just allocated and zeroed.
        ask_for_huge_pages(unsafe { std::slice::from_raw_parts(start.as_ptr(), bytes) });
        Some(Memory { start, layout })
    }

    pub fn first_line(&mut self) -> *mut u8 {
        self.start.as_ptr().map_addr(|address| address.next_multiple_of(LINE))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: It was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}
