//! A run neither depends on the state of its host nor changes it.

use foehn::Domain;
use foehn::ndarray::{Array3, ShapeBuilder};

foehn::stencil! {
    pub fn guarded(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. {
            y = if x != 0.0 { x * x / x } else { 1.0 };
        }
    }
}

/// With x = 1 + 2^-52, rounding upward would give 1 + 2^-51. Other lanes divide zero by zero.
fn a_stencil_rounds_to_nearest() -> bool {
    let (shape, above_one) = ((19, 40, 6), 1.0 + f64::EPSILON);
    let x = Array3::from_shape_fn(shape.f(), |(i, ..)| if i % 2 == 0 { 0.0 } else { above_one });
    let mut y = Array3::zeros(shape.f());
    Guarded::new(&Domain::new([19, 40, 6])).unwrap().run(x.view(), y.view_mut()).unwrap();
    y.indexed_iter().all(|((i, ..), it)| it.to_bits() == 1f64.to_bits() + i as u64 % 2)
}

fn all_round_to_nearest() -> bool {
    a_stencil_rounds_to_nearest() && crate::tensors::rounds_to_nearest()
}

#[test]
fn the_hosts_mode_changes_no_bit_and_stays_with_its_flags() {
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
        safe fn fegetround() -> i32;
        safe fn feclearexcept(flags: i32) -> i32;
        safe fn fetestexcept(flags: i32) -> i32;
    }
    const UPWARD: i32 = if cfg!(target_arch = "x86_64") { 0x800 } else { 0x40_0000 };
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(pool.broadcast(|_| fesetround(UPWARD) | feclearexcept(-1)), [0; 3]);
    assert!(pool.install(all_round_to_nearest));
    assert_eq!(pool.broadcast(|_| (fegetround(), fetestexcept(-1))), [(UPWARD, 0); 3]);
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[test]
fn an_arm_that_is_not_taken_does_not_trap() {
    unsafe extern "C" {
        safe fn feenableexcept(flags: i32) -> i32;
    }
    const INVALID_OR_DIVISION_BY_ZERO: i32 = 1 | 4;
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(pool.broadcast(|_| feenableexcept(INVALID_OR_DIVISION_BY_ZERO)), [0; 3]);
    assert!(pool.install(a_stencil_rounds_to_nearest));
}

#[test]
fn a_forked_child_can_run() {
    assert!(all_round_to_nearest());
    let mut status = -1;
    // SAFETY: The child only computes, and ends without running the harness's code.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!all_round_to_nearest()));
        }
        libc::waitpid(child, &raw mut status, 0);
    }
    assert_eq!(status, 0);
}
