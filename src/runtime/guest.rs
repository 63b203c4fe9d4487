//! What makes a run a good guest in its host: it neither depends on the host's floating-point
//! mode nor changes it, and it survives a fork.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Runs `work` with rounding to nearest, subnormal numbers and no traps, and then restores this
/// thread's mode and flags. Vectors compute both arms of a condition, which must not show.
#[inline(never)]
pub(super) fn in_default_mode(work: &mut dyn FnMut()) {
    struct Restore(state::State);
    impl Drop for Restore {
        fn drop(&mut self) {
            state::set(self.0);
        }
    }

    let host = Restore(state::get());
    state::set(state::default_mode(host.0));
    // The compiler must not see the arithmetic, or it could move some out of the mode.
    std::hint::black_box(work)();
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod state {
    use std::arch::asm;

    /// The register MXCSR.
    pub type State = u32;

    pub fn get() -> State {
        let mut state = 0;
        // SAFETY: It writes the four bytes of `state`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut state, options(nostack)) };
        state
    }

    pub fn set(state: State) {
        // SAFETY: The mode is the default that Rust assumes, or the one that the thread had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const state, options(nostack)) };
    }

    /// The flags stay, since a load that changes nothing is quickest.
    pub fn default_mode(state: State) -> State {
        0x1f80 | state & 0x3f
    }
}

#[cfg(all(target_arch = "aarch64", not(miri)))]
mod state {
    use std::arch::asm;

    /// The registers FPCR and FPSR.
    pub type State = (u64, u64);

    pub fn get() -> State {
        let (control, flags);
        // SAFETY: It only reads registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) flags) };
        (control, flags)
    }

    pub fn set((control, flags): State) {
        // SAFETY: The mode is the default that Rust assumes, or the one that the thread had.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) flags) };
    }

    pub fn default_mode((_, flags): State) -> State {
        (0, flags)
    }
}

/// Elsewhere a run relies on the default mode, as all Rust code does.
#[cfg(any(miri, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod state {
    #[derive(Clone, Copy)]
    pub struct State;

    pub fn get() -> State {
        State
    }

    pub fn set(_: State) {}

    pub fn default_mode(state: State) -> State {
        state
    }
}

/// Set in the child of a fork, where the pool's threads are gone and its locks may be held.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// How many threads a run may use.
pub(super) fn threads() -> usize {
    #[cfg(all(unix, not(miri)))]
    {
        extern "C" fn in_child() {
            IS_FORKED.store(true, Relaxed);
        }
        static WATCH: std::sync::Once = std::sync::Once::new();
        // SAFETY: The handler only stores to an atomic.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
    if IS_FORKED.load(Relaxed) { 1 } else { rayon_core::current_num_threads() }
}
