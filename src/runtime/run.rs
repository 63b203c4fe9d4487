//! What a loop nest sees of one call.

use super::scratch::Arrangement;
use super::simd::{self, Grid, Lane, One, Vector, Widths};
use super::{Arrays, Isa, Level, Place, RawField, RawScalar, scalar, team};

pub struct Run<'a> {
    pub points: [i64; 3],
    pub threads: i64,
    /// Its data exceeds the cache.
    pub is_large: bool,
    /// The processor has it.
    pub(super) level: Level,
    pub arrays: Arrays<'a>,
    pub(super) scalars: *mut RawScalar,
    pub(super) arrangement: &'a Arrangement,
    pub(super) memory: *mut u8,
}

// SAFETY: Only unsafe methods use the pointers, and the iterations of a parallel loop are independent.
unsafe impl Sync for Run<'_> {}

/// A loop nest of a plan.
pub trait Nest {
    /// # Safety
    ///
    /// The call must be checked, and the processor must have the instructions of `S`.
    unsafe fn run<S: Isa>(run: &Run<'_>);
}

/// One thread's buffers.
#[derive(Clone, Copy)]
pub struct Private<'a> {
    places: &'a [Place],
    memory: *mut u8,
}

impl Private<'_> {
    #[inline(always)]
    pub fn buffer<T>(self, index: usize) -> Grid<T> {
        self.places[index].grid(self.memory)
    }
}

impl Run<'_> {
    /// Runs a nest with the best vectors for lanes as wide as `W`. It needs a stride of 1 for each
    /// field and axis in `moving`, and otherwise runs with scalars.
    ///
    /// # Safety
    ///
    /// The nest must belong to the plan that is running.
    #[inline(always)]
    pub unsafe fn vectorised<N: Nest, W: Widths>(&self, moving: &[(usize, usize)]) {
        let is_dense =
            moving.iter().all(|&(field, axis)| self.arrays.fields[field].strides[axis] == 1);
        // SAFETY: The processor has the instructions of `self.level`.
        unsafe {
            match self.level {
                _ if !is_dense => self.with::<N, One>(),
                Level::Baseline => self.with::<N, W::Baseline>(),
                Level::Avx2 => self.with::<N, W::Avx2>(),
                Level::Avx512 => self.with::<N, W::Avx512>(),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Run::vectorised`].
    #[inline(always)]
    pub unsafe fn scalar<N: Nest>(&self) {
        // SAFETY: Every processor has scalars.
        unsafe { self.with::<N, One>() }
    }

    #[inline(never)]
    unsafe fn with<N: Nest, S: Isa>(&self) {
        // SAFETY: The caller vouches for the nest and the processor.
        unsafe {
            S::enter(
                #[inline(always)]
                || N::run::<S>(self),
            )
        }
    }

    /// Gives each thread a contiguous share of `from..to`, and the buffers of nest `nest`.
    ///
    /// # Safety
    ///
    /// The processor must have the instructions of `S`.
    #[inline(always)]
    pub unsafe fn parallel<S: Isa>(
        &self,
        nest: usize,
        range: (i64, i64),
        body: impl Fn(i64, Private<'_>) + Copy + Sync,
    ) {
        self.share(nest, range, &move |(from, to), private| {
            // SAFETY: The caller vouches for the processor.
            unsafe {
                S::enter(
                    #[inline(always)]
                    move || {
                        for index in from..to {
                            body(index, private);
                        }
                    },
                )
            }
        });
    }

    fn share(
        &self,
        nest: usize,
        (from, to): (i64, i64),
        work: &(dyn Fn((i64, i64), Private<'_>) + Sync),
    ) {
        let count = (to - from).max(0);
        let shares = self.threads.min(count);
        let start = |share: i64| from + share * (count / shares) + share.min(count % shares);
        team::run(shares as usize, &|share| {
            work((start(share as i64), start(share as i64 + 1)), self.private(nest, share));
        });
    }

    pub fn private(&self, nest: usize, thread: usize) -> Private<'_> {
        let own = self.arrangement.start_of(thread).expect("the memory has room for each thread");
        Private {
            places: &self.arrangement.private[nest].places,
            memory: self.memory.wrapping_add(own),
        }
    }

    #[inline(always)]
    pub fn field<T>(&self, index: usize) -> Grid<T> {
        let RawField { data, strides, .. } = self.arrays.fields[index];
        let skipped = |cells: isize, axis: usize| {
            cells.wrapping_add((self.arrays.halo[axis] as isize).wrapping_mul(strides[axis]))
        };
        Grid { origin: data.cast::<T>().wrapping_offset((0..3).fold(0, skipped)), strides }
    }

    #[inline(always)]
    pub fn shared<T>(&self, index: usize) -> Grid<T> {
        self.arrangement.shared.places[index].grid(self.memory)
    }

    /// # Safety
    ///
    /// The kernel must have such a scalar.
    #[inline(always)]
    pub unsafe fn get<T: Lane>(&self, index: usize) -> Vector<T, One> {
        // SAFETY: The caller vouches for the index and the type.
        scalar(unsafe { (*self.scalars.add(index)).get() })
    }

    /// # Safety
    ///
    /// The kernel must have such a scalar, and no parallel loop may be running.
    #[inline(always)]
    pub unsafe fn set<T: Lane>(&self, index: usize, value: Vector<T, One>) {
        // SAFETY: The caller vouches for the index and the type.
        unsafe { self.scalars.add(index).cast::<T>().write(value.get()) }
    }

    /// Sets all shared buffers to zero.
    ///
    /// # Safety
    ///
    /// No parallel loop may be running.
    pub unsafe fn clear(&self) {
        // SAFETY: The memory starts with the shared area, and nothing else is using it.
        unsafe { self.memory.write_bytes(0, self.arrangement.shared.bytes as usize) }
    }

    /// Waits until this thread's streaming stores are visible to the others.
    #[inline(always)]
    pub fn drain(&self) {
        if self.is_large {
            simd::drain();
        }
    }
}
