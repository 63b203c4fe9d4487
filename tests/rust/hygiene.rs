//! The expansion compiles without a warning among hostile names and strict lints.

#![deny(warnings, missing_debug_implementations, unreachable_pub, clippy::pedantic)]
#![forbid(unsafe_code)]

#[allow(dead_code, non_camel_case_types, non_upper_case_globals)]
mod crowded {
    struct Result;
    struct Ok;
    struct f64;
    mod core {}
    mod foehn {}
    mod rt {}
    const domain: u8 = 0;
    const run: u8 = 0;

    ::foehn::stencil! {
        #[derive(Debug)]
        pub(super) struct Option { pub(super) r#type: f64, pub(self) hidden: bool }

        pub(super) fn r#move(domain: &Field<f64>, fields: &mut Field<f64>, r#in: f64, Some: f64, größe: f64, rt: &Option) {
            for k in .. {
                let lanes = domain * r#in;
                let run = lanes + Some;
                fields = run * größe + rt.r#type;
            }
        }
    }

    pub(super) const OPTION: Option = Option { r#type: 0.5, hidden: true };
}

macro_rules! scaling {
    ($name:ident, $ty:ty, $factor:expr) => {
        foehn::stencil! {
            fn $name(q: &mut Field<$ty>) { for k in .. { q = q * $factor; } }
        }
    };
}

#[test]
fn names_stay_apart() {
    // In a function, from another macro, and never called.
    scaling!(triple, i32, 1 + 2);
    foehn::stencil! {
        #[allow(unused_field)]
        fn idle(q: &Field<f64>) { for k in .. {} }
    }

    let domain = foehn::Domain::new([1, 1, 1]);
    let (input, mut out) = (foehn::ndarray::arr3(&[[[2.0]]]), foehn::ndarray::arr3(&[[[0.0]]]));
    crowded::r#move(&domain, input.view(), out.view_mut(), 3.0, 1.0, 5.0, &crowded::OPTION)
        .unwrap();
    assert_eq!(out, foehn::ndarray::arr3(&[[[35.5]]]));
    let mut count = foehn::ndarray::arr3(&[[[7]]]);
    Triple::new(&domain).unwrap().run(count.view_mut()).unwrap();
    assert_eq!(count[[0, 0, 0]], 21);
}
