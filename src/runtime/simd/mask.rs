//! Vectors of truth values.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use num_traits::AsPrimitive;

use super::{Isa, Lane, One, Register, Vector, in_register, scalar};

/// Each lane is all ones or all zeros.
#[derive(Clone, Copy)]
pub struct Mask<S: Isa>(Vector<S::Word, S>);

impl Mask<One> {
    #[inline(always)]
    pub fn new(value: bool) -> Self {
        Mask(scalar(-i64::from(value)))
    }

    #[inline(always)]
    pub fn get(self) -> bool {
        self.lane(0)
    }

    /// # Safety
    ///
    /// The processor must have the instructions of `S`.
    #[inline(always)]
    pub unsafe fn splat<S: Isa>(self) -> Mask<S> {
        Mask::from_fn(
            #[inline(always)]
            |_| self.get(),
        )
    }
}

impl<S: Isa> Mask<S> {
    #[inline(always)]
    pub(super) fn from_fn(truth: impl Fn(usize) -> bool) -> Self {
        let ones = [u8::MAX; 8];
        // SAFETY: Every bit pattern is a lane, and none is wider than this.
        let ones = unsafe { ones.as_ptr().cast::<S::Word>().read_unaligned() };
        Mask(Vector::from_fn(
            #[inline(always)]
            |lane| if truth(lane) { ones } else { S::Word::default() },
        ))
    }

    /// Takes the result of comparing registers with lanes as wide as `W`.
    #[inline(always)]
    pub(super) fn from_register<W: Lane, R: Register>(register: R) -> Self {
        if const { size_of::<W>() == size_of::<S::Word>() } {
            return Mask(Vector::from_register(register));
        }
        Vector::<W, S>::from_register(register).is_nonzero()
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> bool {
        self.0.lane(lane) != S::Word::default()
    }

    #[inline(always)]
    pub fn all(self) -> bool {
        !(!self).any_of_first(S::LANES)
    }

    #[inline(always)]
    pub(super) fn any_of_first(self, count: usize) -> bool {
        (0..S::LANES).fold(
            false,
            #[inline(always)]
            |any, lane| any | (self.lane(lane) & (lane < count)),
        )
    }

    #[inline(always)]
    pub fn select<T: Lane>(self, x: Vector<T, S>, y: Vector<T, S>) -> Vector<T, S> {
        in_register!(T, S, R => {
            let mask: R<S> = match const { (size_of::<T>(), size_of::<S::Word>()) } {
                (8, 4) => self.0.cast::<i64>().register(),
                (4, 8) => self.0.cast::<i32>().register(),
                _ => self.0.register(),
            };
            // SAFETY: A vector exists, so the processor has its instructions.
            Vector::from_register(unsafe { mask.select(x.register(), y.register()) })
        }, else Vector::from_fn(#[inline(always)] |lane| if self.lane(lane) { x.lane(lane) } else { y.lane(lane) }))
    }

    #[inline(always)]
    pub fn select_mask(self, x: Self, y: Self) -> Self {
        Mask(self.select(x.0, y.0))
    }

    /// 1 or 0.
    #[inline(always)]
    pub fn cast<T: Lane>(self) -> Vector<T, S>
    where
        u8: AsPrimitive<T>,
    {
        Vector::from_fn(
            #[inline(always)]
            |lane| u8::from(self.lane(lane)).as_(),
        )
    }
}

impl<T: Lane, S: Isa> Vector<T, S> {
    #[inline(always)]
    pub fn is_nonzero(self) -> Mask<S> {
        Mask::from_fn(
            #[inline(always)]
            |lane| self.lane(lane) != T::default(),
        )
    }
}

macro_rules! connectives {
    ($($name:ident $method:ident $native:ident $op:tt),*) => {$(
        impl<S: Isa> $name for Mask<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, y: Self) -> Self {
                in_register!(S::Word, S, R => {
                    // SAFETY: A vector exists, so the processor has its instructions.
                    Mask(Vector::from_register(unsafe { self.0.register::<R<S>>().$native(y.0.register()) }))
                }, else Mask::from_fn(#[inline(always)] |lane| self.lane(lane) $op y.lane(lane)))
            }
        }
    )*};
}

connectives!(BitAnd bitand and &, BitOr bitor or |, BitXor bitxor xor ^);

impl<S: Isa> Not for Mask<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Mask::from_fn(
            #[inline(always)]
            |_| true,
        )
    }
}
