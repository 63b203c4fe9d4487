//! A kernel made ready for one domain.

use std::cell::Cell;
use std::sync::LazyLock;

use super::check::{self, Call};
use super::report::Report;
use super::scratch::{Arrangement, Memory};
use super::{Arrays, I, K, Kernel, Level, Plan, RawField, RawScalar, Run, simd};
use crate::{Domain, Error};

pub struct Instance {
    kernel: &'static Kernel,
    domain: Domain,
    points: [i64; 3],
    /// Those that suit the domain.
    plans: Vec<(&'static Plan, Arrangement)>,
    /// How many the memory has room for.
    threads: usize,
    memory: Memory,
}

/// Lets tests reach the code for other processors and for large domains.
#[derive(Clone, Copy, Debug)]
pub struct Overrides {
    /// The best instruction set to use, if the processor has it.
    pub level: Level,
    pub is_large: Option<bool>,
}

thread_local! {
    static OVERRIDES: Cell<Overrides> = const { Cell::new(Overrides { level: Level::Avx512, is_large: None }) };
}

impl Overrides {
    /// They hold for the calls that this thread makes.
    pub fn apply(self) {
        OVERRIDES.set(self);
    }
}

impl Instance {
    pub fn new(kernel: &'static Kernel, domain: &Domain) -> Result<Instance, Error> {
        let points = check::points(kernel.name, domain)?;
        let plans = kernel.plans.iter().filter(|plan| plan.levels.contains(&points[K]));
        let plans: Vec<_> = plans.map(|plan| (plan, Arrangement::of(plan, points))).collect();
        let threads = super::guest::threads();
        let memory = allocate(&plans, threads).ok_or_else(|| no_memory(kernel))?;
        Ok(Instance { kernel, domain: *domain, points, plans, threads, memory })
    }

    /// # Safety
    ///
    /// The kernel's tables must be true to its code. The arguments must have its types, and the
    /// fields must stay borrowed: mutably, if it writes them.
    pub unsafe fn run(
        &mut self,
        fields: &[RawField],
        scalars: &mut [RawScalar],
    ) -> Result<(), Error> {
        let (kernel, points) = (self.kernel, self.points);
        let call = Call { kernel, domain: &self.domain, points, fields, scalars };
        call.check()?;
        let threads = super::guest::threads();
        if threads > self.threads {
            self.memory = allocate(&self.plans, threads).ok_or_else(|| no_memory(kernel))?;
            self.threads = threads;
        }
        let is_along_k =
            |field: usize| fields[field].strides[K] == 1 && fields[field].strides[I] != 1;
        let suited = self.plans.iter().find(|(plan, _)| {
            plan.along_k.is_none_or(is_along_k) && (plan.level_order)(points, &|it| call.level(it))
        });
        let (plan, arrangement) = suited.expect("the last plan suits every run");
        let (bytes, cache_bytes) =
            ((plan.bytes)(points), (kernel.cache_bytes)(*CACHE, threads as i64));
        let mut report = Report::default();
        let with_report = kernel.faults.map(|_| [fields, &[report.field()]].concat());
        let fields = with_report.as_deref().unwrap_or(fields);
        let run = Run {
            points,
            threads: threads as i64,
            is_large: OVERRIDES.get().is_large.unwrap_or(bytes > cache_bytes),
            level: level(),
            arrays: Arrays { fields, halo: self.domain.halo().low },
            scalars: scalars.as_mut_ptr(),
            arrangement,
            memory: self.memory.first_line(),
        };
        // SAFETY: The fields hold every footprint, and the memory holds the plan's buffers.
        super::guest::in_default_mode(&mut || unsafe { (plan.run)(&run) });
        match kernel.faults.and_then(|texts| report.fault(texts)) {
            Some(fault) => Err(Error::new(format!("{}: {fault}", kernel.name))),
            None => Ok(()),
        }
    }
}

pub(super) fn level() -> Level {
    simd::best_level().min(OVERRIDES.get().level)
}

fn allocate(plans: &[(&Plan, Arrangement)], threads: usize) -> Option<Memory> {
    Memory::new(plans.iter().try_fold(0, |most, (_, it)| Some(it.start_of(threads)?.max(most)))?)
}

fn no_memory(kernel: &Kernel) -> Error {
    Error::new(format!("{}: there is not enough memory for its temporaries", kernel.name))
}

/// The bytes of the largest cache, if the system tells.
static CACHE: LazyLock<i64> = LazyLock::new(|| {
    #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
    // SAFETY: It only reads a setting.
    let reported = unsafe { libc::sysconf(libc::_SC_LEVEL3_CACHE_SIZE) } as _;
    #[cfg(not(all(target_os = "linux", target_env = "gnu", not(miri))))]
    let reported = 0;
    if reported > 0 { reported } else { i64::MAX }
});
