//! What the maths routines in generated code need beyond arithmetic.

use super::{Isa, Register, Vector};

impl<S: Isa> Vector<f64, S> {
    /// A vector like this one, with `value` in all lanes.
    #[inline(always)]
    pub fn filled(self, value: f64) -> Self {
        Vector::from_fn(
            #[inline(always)]
            |_| value,
        )
    }

    #[inline(always)]
    pub fn and_bits(self, mask: u64) -> Self {
        let mask = self.filled(f64::from_bits(mask)).register();
        // SAFETY: A vector exists, so the processor has its instructions.
        Self::from_register(unsafe { self.register::<S::Double>().and(mask) })
    }

    #[inline(always)]
    pub fn xor_bits(self, y: Self) -> Self {
        // SAFETY: As above.
        Self::from_register(unsafe { self.register::<S::Double>().xor(y.register()) })
    }

    #[inline(always)]
    pub fn map_bits(self, f: impl Fn(u64) -> u64) -> Self {
        self.map(
            #[inline(always)]
            |x| f64::from_bits(f(x.to_bits())),
        )
    }

    /// Compiles `code` as a function that has this vector's instructions, once for all its calls.
    #[inline(always)]
    pub fn out_of_line(self, code: impl FnOnce() -> Self) -> Self {
        // SAFETY: As above.
        unsafe { S::enter(code) }
    }
}

/// Applies a routine to floats, as many at a time as a register holds doubles.
#[inline(always)]
pub fn in_doubles<S: Isa, const N: usize>(
    arguments: [Vector<f32, S>; N],
    routine: impl Fn([Vector<f64, S::Doubles>; N]) -> Vector<f64, S::Doubles>,
) -> Vector<f32, S> {
    let width = <S::Doubles>::LANES;
    let part = |first: usize| {
        routine(arguments.map(
            #[inline(always)]
            |x| Vector::from_fn(|lane| x.lane(first + lane).into()),
        ))
    };
    let lower = part(0);
    let upper = if S::LANES > width { part(width) } else { lower };
    Vector::from_fn(
        #[inline(always)]
        |lane| if lane < width { lower.lane(lane) } else { upper.lane(lane) } as f32,
    )
}
