//! What an instruction set must offer for a vector of floats.

/// A comparison gives lanes of all ones or all zeros, and `select` takes such a mask. Each method
/// needs the processor to have the register, and those with a pointer need the cells they touch.
pub trait Register: Copy {
    unsafe fn add(self, y: Self) -> Self;
    unsafe fn sub(self, y: Self) -> Self;
    unsafe fn mul(self, y: Self) -> Self;
    unsafe fn div(self, y: Self) -> Self;
    /// `x < y ? x : y`
    unsafe fn min(self, y: Self) -> Self;
    /// `x > y ? x : y`
    unsafe fn max(self, y: Self) -> Self;
    unsafe fn and(self, y: Self) -> Self;
    unsafe fn or(self, y: Self) -> Self;
    unsafe fn xor(self, y: Self) -> Self;
    unsafe fn sqrt(self) -> Self;
    unsafe fn eq(self, y: Self) -> Self;
    unsafe fn lt(self, y: Self) -> Self;
    unsafe fn le(self, y: Self) -> Self;
    unsafe fn select(self, x: Self, y: Self) -> Self;

    /// Whether it has `load_first` and `store_first`.
    const IS_MASKED: bool = false;

    /// Loads `count` lanes, fewer than there are, and zeroes the rest.
    unsafe fn load_first(_from: *const u8, _count: usize) -> Self {
        unreachable!("this register has no masked load")
    }

    unsafe fn store_first(self, _to: *mut u8, _count: usize) {
        unreachable!("this register has no masked store")
    }

    /// Stores past the cache, if the processor can. `to` is a multiple of the register's size.
    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: The caller vouches for the cells.
        unsafe { to.write(self) }
    }
}

/// Spells methods of [`Register`] as `name(x, y) = expression;`.
macro_rules! methods {
    ($($name:ident($x:ident $(, $rest:ident)*) = $value:expr;)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        unsafe fn $name(self $(, $rest: Self)*) -> Self {
            let $x = self;
            // SAFETY: The caller vouches for the processor.
            unsafe { $value }
        }
    )*};
}

#[allow(unused_imports, reason = "some targets have only arrays")]
pub(super) use methods;

/// Arrays stand in where no register has the right number of lanes.
macro_rules! arrays {
    ($($ty:ident),*) => {$(
        impl<const N: usize> Register for [$ty; N] {
            methods! {
                add(x, y) = each(x, y, |x, y| x + y);
                sub(x, y) = each(x, y, |x, y| x - y);
                mul(x, y) = each(x, y, |x, y| x * y);
                div(x, y) = each(x, y, |x, y| x / y);
                min(x, y) = each(x, y, |x, y| if x < y { x } else { y });
                max(x, y) = each(x, y, |x, y| if x > y { x } else { y });
                and(x, y) = each(x, y, |x, y| $ty::from_bits(x.to_bits() & y.to_bits()));
                or(x, y) = each(x, y, |x, y| $ty::from_bits(x.to_bits() | y.to_bits()));
                xor(x, y) = each(x, y, |x, y| $ty::from_bits(x.to_bits() ^ y.to_bits()));
                sqrt(x) = each(x, x, |x, _| x.sqrt());
                eq(x, y) = each(x, y, |x, y| $ty::from_bits(if x == y { !0 } else { 0 }));
                lt(x, y) = each(x, y, |x, y| $ty::from_bits(if x < y { !0 } else { 0 }));
                le(x, y) = each(x, y, |x, y| $ty::from_bits(if x <= y { !0 } else { 0 }));
                select(mask, x, y) = x.xor(y).and(mask).xor(y);
            }
        }
    )*};
}

arrays!(f32, f64);

#[inline(always)]
fn each<T: Copy, const N: usize>(mut x: [T; N], y: [T; N], f: impl Fn(T, T) -> T) -> [T; N] {
    let mut lane = 0;
    while lane < N {
        x[lane] = f(x[lane], y[lane]);
        lane += 1;
    }
    x
}
