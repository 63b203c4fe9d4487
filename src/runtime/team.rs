//! Runs the shares of a parallel loop on the calling thread and on rayon's.
//!
//! A stencil on a small grid takes less time than waking a thread. So a helper that has done a
//! share waits briefly for the next one before it goes back to its pool. It gets the same share
//! each time, and finds that part of the fields in its cache. A share that no helper has begun when
//! the caller has finished its own is done by the caller, so a busy pool holds nothing up.

use std::cell::{RefCell, UnsafeCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::{Duration, Instant};

use super::guest;

/// How long a helper waits for more work.
const LINGER: Duration = Duration::from_micros(250);

type Work<'a> = dyn Fn(usize) + Sync + 'a;

const IDLE: u8 = 0;
const POSTED: u8 = 1;
const TAKEN: u8 = 2;

/// Where a thread hands one share to a helper.
#[derive(Default)]
#[repr(align(128))]
struct Seat {
    state: AtomicU8,
    /// Written while the seat is idle, and read by whoever takes it.
    work: UnsafeCell<Option<&'static Work<'static>>>,
    /// A helper is watching, or on its way.
    is_staffed: AtomicBool,
}

// SAFETY: `state` orders all accesses to `work`.
unsafe impl Sync for Seat {}

thread_local! {
    /// For shares 1 and up. A thread always spawns into the same pool, so they can be kept.
    static SEATS: RefCell<Vec<Arc<Seat>>> = const { RefCell::new(Vec::new()) };
}

/// Calls `work` once with each number below `shares`, in the default floating-point mode, and
/// returns when all calls have.
pub(super) fn run(shares: usize, work: &Work<'_>) {
    let work = &|share| guest::in_default_mode(&mut || work(share));
    let shared = |seats: &RefCell<Vec<_>>| {
        let mut seats = seats.borrow_mut();
        let kept = seats.len();
        seats.resize_with(kept.max(shares - 1), Arc::default);
        share_out(&seats[..shares - 1], work);
    };
    if shares <= 1 || SEATS.try_with(shared).is_err() {
        (0..shares).for_each(work);
    }
}

fn share_out(seats: &[Arc<Seat>], work: &Work<'_>) {
    struct AbortOnUnwind;
    impl Drop for AbortOnUnwind {
        fn drop(&mut self) {
            std::process::abort();
        }
    }

    let guard = AbortOnUnwind;
    // SAFETY: This function neither returns nor unwinds until every seat is idle again.
    let work = unsafe { std::mem::transmute::<&Work<'_>, &'static Work<'static>>(work) };
    for (seat, share) in seats.iter().zip(1..) {
        // SAFETY: The seat is idle, and only this thread posts to it.
        unsafe { *seat.work.get() = Some(work) };
        seat.state.store(POSTED, SeqCst);
        if !seat.is_staffed.load(SeqCst) && !seat.is_staffed.swap(true, SeqCst) {
            let seat = seat.clone();
            rayon_core::spawn(move || seat.staff(share));
        }
    }
    work(0);
    for (seat, share) in seats.iter().zip(1..) {
        seat.serve(share);
    }
    for seat in seats {
        wait_until(|| seat.state.load(Acquire) == IDLE, || false);
    }
    std::mem::forget(guard);
}

impl Seat {
    /// Does the share, unless there is none or another thread has taken it.
    fn serve(&self, share: usize) {
        if self.state.load(Relaxed) == POSTED
            && self.state.compare_exchange(POSTED, TAKEN, Acquire, Relaxed).is_ok()
        {
            // SAFETY: This thread took the seat, so nothing else touches `work` until it is idle.
            let work = unsafe { (*self.work.get()).take() };
            work.expect("a seat is posted with work")(share);
            self.state.store(IDLE, Release);
        }
    }

    fn staff(&self, share: usize) {
        loop {
            self.serve(share);
            let since = Instant::now();
            if !wait_until(|| self.state.load(Relaxed) == POSTED, || since.elapsed() > LINGER) {
                self.is_staffed.store(false, SeqCst);
                // A share may have been posted by a thread that still saw this helper.
                if self.state.load(SeqCst) != POSTED || self.is_staffed.swap(true, SeqCst) {
                    return;
                }
            }
        }
    }
}

/// Spins, and now and then lets other threads have the core. Says whether the wait succeeded.
fn wait_until(is_ready: impl Fn() -> bool, gives_up: impl Fn() -> bool) -> bool {
    loop {
        for _ in 0..256 {
            if is_ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if gives_up() {
            return false;
        }
        std::thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn each_share_is_done_once_even_when_the_whole_pool_is_calling() {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let hammer = || {
            for round in 0..2_000 {
                let counts: [AtomicUsize; 5] = Default::default();
                run(round % 6, &|share| _ = counts[share].fetch_add(1, Relaxed));
                assert_eq!(
                    counts.map(AtomicUsize::into_inner),
                    std::array::from_fn(|share| usize::from(share < round % 6))
                );
            }
        };
        pool.broadcast(|_| hammer());
        hammer();
    }

    #[test]
    fn shares_run_at_the_same_time_also_after_the_helpers_have_left() {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let all_three = Barrier::new(3);
        pool.install(|| {
            for pause in 0..20 {
                run(3, &|_| _ = all_three.wait());
                std::thread::sleep(LINGER * pause / 10);
            }
        });
    }
}
