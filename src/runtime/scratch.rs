//! The memory of temporaries.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use super::simd::Grid;
use super::{Buffer, Plan};
use crate::field::{LINE, ask_for_huge_pages};

/// Where a buffer lies in its part of the scratch.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The byte of index zero.
    origin: usize,
    strides: [isize; 3],
}

impl Place {
    #[inline(always)]
    pub fn grid<T>(self, part: *mut u8) -> Grid<T> {
        Grid { origin: part.wrapping_add(self.origin).cast(), strides: self.strides }
    }
}

/// A plan's buffers on one domain: the shared part, and then a private part for each thread.
pub(super) struct Arrangement {
    pub shared: Vec<Place>,
    /// For each nest. Nests take turns, so they reuse the same bytes.
    pub private: Vec<Vec<Place>>,
    pub shared_bytes: usize,
    pub private_bytes: usize,
}

impl Arrangement {
    /// Fails if a size overflows.
    pub fn of(plan: &Plan, points: [i64; 3]) -> Option<Arrangement> {
        let (shared, shared_bytes) = arrange(plan.shared, points)?;
        let nests = plan.private.iter().map(|buffers| arrange(buffers, points));
        let (private, sizes): (_, Vec<_>) = nests.collect::<Option<_>>()?;
        let largest = sizes.into_iter().max().unwrap_or(0);
        // Threads keep a page apart, where the hardware's prefetching stops.
        let private_bytes = if largest == 0 { 0 } else { largest.checked_add(4096)? };
        Some(Arrangement { shared, private, shared_bytes, private_bytes })
    }

    pub fn bytes(&self, threads: usize) -> Option<usize> {
        self.private_bytes.checked_mul(threads)?.checked_add(self.shared_bytes)
    }
}

fn arrange(buffers: &[Buffer], points: [i64; 3]) -> Option<(Vec<Place>, usize)> {
    let mut end = 0usize;
    let place = |buffer: &Buffer| {
        let lanes = LINE / buffer.element_bytes;
        let (mut strides, mut origin, mut cells) = ([0; 3], 0usize, 1usize);
        for (index, dim) in buffer.dims.iter().enumerate() {
            let mut before = usize::try_from(-dim.low).ok()?;
            let mut after = usize::try_from(((dim.length)(points) + dim.low).max(0)).ok()?;
            if index == 0 {
                (before, after) = (before.next_multiple_of(lanes), after.next_multiple_of(lanes));
                // Rows would compete for the same cache sets.
                after += if (before + after).is_multiple_of(16 * lanes) { lanes } else { 0 };
            }
            strides[dim.axis] = isize::try_from(cells).ok()?;
            origin = origin.checked_add(before.checked_mul(cells)?)?;
            cells = cells.checked_mul(before + after)?;
        }
        let start = end;
        // An odd number of lines keeps buffers of one size out of each other's cache sets.
        end = end.checked_add((cells.div_ceil(lanes) | 1).checked_mul(LINE)?)?;
        Some(Place { origin: start + origin * buffer.element_bytes, strides })
    };
    let places = buffers.iter().map(place).collect::<Option<_>>()?;
    Some((places, end))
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
