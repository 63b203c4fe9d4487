//! Vector loops, and their loads and stores.

use std::marker::PhantomData;

use super::{Isa, Lane, Mask, One, Register, Vector, in_register, native, scalar};
use crate::field::LINE;
use crate::runtime::arguments::RANK;

/// A strip of a vector loop along axis `AXIS`: whole vectors, or a part of one. Once the loop's body is inlined
/// the flags are constants, so each copy of it keeps only one kind of access.
#[derive(Clone, Copy)]
pub struct Lanes<S: Isa, const AXIS: usize> {
    /// The lanes that stand for points.
    count: usize,
    /// The first point of the strip.
    pub first: i64,
    vectors: i64,
    is_full: bool,
    is_large: bool,
    isa: PhantomData<S>,
}

/// Runs `body` on each strip of `from..to`: the whole vectors, which start where the index plus
/// `phase` is a multiple of their length, and then the points before and after them.
///
/// # Safety
///
/// The processor must have the instructions of `S`.
#[inline(always)]
pub unsafe fn strips<S: Isa, const AXIS: usize>(
    (from, to): (i64, i64),
    phase: i64,
    is_large: bool,
    mut body: impl FnMut(Lanes<S, AXIS>),
) {
    let width = S::LANES as i64;
    let first = to.min(from + (-from - phase).rem_euclid(width));
    let vectors = (to - first) / width;
    let whole =
        Lanes { count: S::LANES, first, vectors, is_full: true, is_large: false, isa: PhantomData };
    if const { S::LANES > 1 } && vectors > 0 && is_large {
        body(Lanes { is_large: true, ..whole });
    } else if vectors > 0 {
        body(whole);
    }
    if const { S::LANES > 1 } {
        // Both ends share one copy of the body.
        let mut end = (from, first);
        for _ in 0..opaque(2) {
            let count = (end.1 - end.0).max(0) as usize;
            if count > 0 {
                body(Lanes { count, first: end.0, vectors: 1, is_full: false, ..whole });
            }
            end = (first + vectors * width, to);
        }
    }
}

/// Like [`strips`], with one copy of the body: whole vectors from `from` on, and then the rest.
///
/// # Safety
///
/// The processor must have the instructions of `S`.
#[inline(always)]
pub unsafe fn padded<S: Isa, const AXIS: usize>(
    (mut first, to): (i64, i64),
    is_large: bool,
    mut body: impl FnMut(Lanes<S, AXIS>),
) {
    while first < to {
        let count = (to - first).min(S::LANES as i64);
        let (vectors, is_full) = ((to - first) / count, count == S::LANES as i64);
        body(Lanes { count: count as usize, first, vectors, is_full, is_large, isa: PhantomData });
        first += vectors * count;
    }
}

/// Hides that an index rises evenly. LLVM would otherwise advance one pointer for each row, and
/// run out of registers.
#[inline(always)]
#[allow(unused_mut)]
fn opaque(mut index: i64) -> i64 {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: It is only a comment.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) index, options(pure, nomem, nostack, preserves_flags))
    };
    index
}

impl<S: Isa, const AXIS: usize> Lanes<S, AXIS> {
    /// Where each vector starts.
    #[inline(always)]
    pub fn starts(self) -> impl Iterator<Item = i64> {
        (0..self.vectors).map(
            #[inline(always)]
            move |vector| {
                let at = self.first + vector * S::LANES as i64;
                if const { S::LANES > 1 } { opaque(at) } else { at }
            },
        )
    }

    /// All lanes, for a buffer that has room for them.
    #[inline(always)]
    pub fn whole(self) -> Self {
        Lanes { count: S::LANES, is_full: true, ..self }
    }

    /// `first`, `first + 1` and so on.
    #[inline(always)]
    pub fn rising(self, first: i64) -> Vector<i32, S> {
        Vector::from_fn(
            #[inline(always)]
            |lane| (first as i32).wrapping_add(lane as i32),
        )
    }

    #[inline(always)]
    pub fn any(self, mask: Mask<S>) -> Mask<One> {
        Mask::new(mask.any_of_first(self.count))
    }

    #[inline(always)]
    fn gather<T: Lane>(self, value: impl Fn(usize) -> T) -> Vector<T, S> {
        Vector::from_fn(
            #[inline(always)]
            |lane| if lane < self.count { value(lane) } else { T::default() },
        )
    }
}

/// An array, indexed from the first point of the compute domain.
///
/// Each unsafe method needs the cells that it touches to exist, and no other thread to write them,
/// or to read those it writes. `load`, `store` and `stream` need a stride of 1 along `AXIS`.
#[derive(Clone, Copy)]
pub struct Grid<T> {
    /// It need not lie within the array.
    pub(in crate::runtime) origin: *mut T,
    pub(in crate::runtime) strides: [isize; RANK],
}

// SAFETY: It is only an address. Whoever uses it answers for other threads.
unsafe impl<T> Send for Grid<T> {}
// SAFETY: As above.
unsafe impl<T> Sync for Grid<T> {}

impl<T: Lane> Grid<T> {
    #[inline(always)]
    pub fn cell(self, [i, j, k]: [i64; 3]) -> *mut T {
        let along = |index: i64, axis: usize| (index as isize).wrapping_mul(self.strides[axis]);
        self.origin
            .wrapping_offset(along(k, 2))
            .wrapping_offset(along(j, 1))
            .wrapping_offset(along(i, 0))
    }

    /// The elements at this index along k or a data dimension, counted as in `strides`.
    #[inline(always)]
    pub fn pick(self, along: usize, index: Vector<i32, One>) -> Self {
        let cells = (index.get() as isize).wrapping_mul(self.strides[along]);
        Grid { origin: self.origin.wrapping_offset(cells), ..self }
    }

    /// Adds the moving index last, so that the rest is computed once for the loop.
    #[inline(always)]
    fn moving<S: Isa, const AXIS: usize>(self, mut index: [i64; 3]) -> *mut T {
        let along = std::mem::take(&mut index[AXIS]) as isize;
        let stride = if const { S::LANES == 1 } { self.strides[AXIS] } else { 1 };
        self.cell(index).wrapping_offset(along.wrapping_mul(stride))
    }

    #[inline(always)]
    pub unsafe fn get(self, index: [i64; 3]) -> Vector<T, One> {
        // SAFETY: The caller vouches for the cell.
        scalar(unsafe { *self.cell(index) })
    }

    #[inline(always)]
    pub unsafe fn set(self, index: [i64; 3], value: Vector<T, One>) {
        // SAFETY: The caller vouches for the cell.
        unsafe { *self.cell(index) = value.get() }
    }

    #[inline(always)]
    pub unsafe fn load<S: Isa, const AXIS: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
    ) -> Vector<T, S> {
        let from = self.moving::<S, AXIS>(index);
        // SAFETY: The caller vouches for the cells, and `lanes` for the processor.
        unsafe {
            in_register!(T, S, R => {
                if lanes.is_full {
                    return Vector::from_register(from.cast::<R<S>>().read_unaligned());
                } else if const { R::<S>::IS_MASKED } {
                    return Vector::from_register(R::<S>::load_first(from.cast(), lanes.count));
                }
            }, else {});
            lanes.gather(
                #[inline(always)]
                |lane| *from.add(lane),
            )
        }
    }

    #[inline(always)]
    pub unsafe fn store<S: Isa, const AXIS: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
        value: Vector<T, S>,
    ) {
        let to = self.moving::<S, AXIS>(index);
        // SAFETY: The caller vouches for the cells, and `lanes` for the processor.
        unsafe {
            in_register!(T, S, R => {
                if lanes.is_full {
                    return to.cast::<R<S>>().write_unaligned(value.register());
                } else if const { R::<S>::IS_MASKED } {
                    return value.register::<R<S>>().store_first(to.cast(), lanes.count);
                }
            }, else {});
            for lane in 0..S::LANES {
                if lane < lanes.count {
                    *to.add(lane) = value.lane(lane);
                }
            }
        }
    }

    /// A load for any stride along `AXIS`.
    #[inline(always)]
    pub unsafe fn take<S: Isa, const AXIS: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
    ) -> Vector<T, S> {
        let (from, stride) = (self.cell(index), self.strides[AXIS]);
        // SAFETY: The caller vouches for the cells, and `lanes` for the processor.
        unsafe {
            if stride == 1 && lanes.is_full {
                return self.load(lanes.whole(), index);
            }
            lanes.gather(
                #[inline(always)]
                |lane| *from.offset(lane as isize * stride),
            )
        }
    }

    /// A store for any stride along `AXIS`.
    #[inline(always)]
    pub unsafe fn give<S: Isa, const AXIS: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
        value: Vector<T, S>,
    ) {
        let (to, stride) = (self.cell(index), self.strides[AXIS]);
        // SAFETY: The caller vouches for the cells, and `lanes` for the processor.
        unsafe {
            if stride == 1 && lanes.is_full {
                return self.store(lanes.whole(), index, value);
            }
            for lane in 0..lanes.count {
                *to.offset(lane as isize * stride) = value.lane(lane);
            }
        }
    }

    /// Whether the run is large, a vector has at least `least_bytes`, and each row starts a line.
    #[inline(always)]
    pub fn may_stream<S: Isa, const AXIS: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        least_bytes: usize,
    ) -> bool {
        let across = self.strides[1] | self.strides[2 - AXIS];
        let bytes = self.origin.addr() | (across as usize).wrapping_mul(size_of::<T>());
        lanes.is_large && size_of::<Vector<T, S>>() >= least_bytes && bytes.is_multiple_of(LINE)
    }

    /// Bypasses the cache, which `may_stream` must allow. Nothing may touch the cells until a drain.
    #[inline(always)]
    pub unsafe fn stream<S: Isa, const AXIS: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
        value: Vector<T, S>,
    ) {
        let to = self.moving::<S, AXIS>(index);
        // SAFETY: The caller vouches for the cells and their alignment, and `lanes` for the processor.
        unsafe {
            in_register!(T, S, R => value.register::<R<S>>().stream(to.cast()), else self.store(lanes, index, value))
        }
    }

    /// The element of one lane. The index rises by lane along `moving`.
    #[inline(always)]
    fn picked<S: Isa, const N: usize>(
        self,
        (mut index, moving): ([i64; 3], Option<usize>),
        picks: &[(usize, Vector<i32, S>); N],
        lane: usize,
    ) -> *mut T {
        if let Some(axis) = moving {
            index[axis] += lane as i64;
        }
        let mut grid = self;
        for (along, indices) in picks {
            grid = grid.pick(*along, scalar(indices.lane(lane)));
        }
        grid.cell(index)
    }

    /// Loads each lane from an element of its own.
    #[inline(always)]
    pub unsafe fn gather<S: Isa, const AXIS: usize, const N: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
        moving: Option<usize>,
        picks: [(usize, Vector<i32, S>); N],
    ) -> Vector<T, S> {
        lanes.gather(
            // SAFETY: The caller vouches for the element.
            #[inline(always)]
            |lane| unsafe { *self.picked((index, moving), &picks, lane) },
        )
    }

    #[inline(always)]
    pub unsafe fn scatter<S: Isa, const AXIS: usize, const N: usize>(
        self,
        lanes: Lanes<S, AXIS>,
        index: [i64; 3],
        moving: Option<usize>,
        picks: [(usize, Vector<i32, S>); N],
        value: Vector<T, S>,
    ) {
        for lane in 0..lanes.count {
            // SAFETY: The caller vouches for the element.
            unsafe { *self.picked((index, moving), &picks, lane) = value.lane(lane) };
        }
    }

    #[inline(always)]
    pub fn prefetch<S: Isa, const AXIS: usize>(self, lanes: Lanes<S, AXIS>, index: [i64; 3]) {
        if lanes.is_large {
            native::prefetch(self.moving::<S, AXIS>(index).cast());
        }
    }
}
