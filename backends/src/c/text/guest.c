/* A run computes in the default floating-point mode, where nothing traps, and then gives the host
   its own mode and flags back. Vectors compute both arms of a condition, which must not show. */
typedef void foehn_work(const void *job, int thread, int threads);

FOEHN_STATIC void foehn_work_as_guest(foehn_work *given, const void *job, int thread, int threads) {
  foehn_work *const volatile work = given;
#if $ONLY_SSE
  const unsigned host = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80 | (host & 0x3f));
  work(job, thread, threads);
  __builtin_ia32_ldmxcsr(host);
#else
  fenv_t host;
  fegetenv(&host), fesetenv(FE_DFL_ENV);
  work(job, thread, threads);
  fesetenv(&host);
#endif
}

#if defined(_OPENMP) && !defined(_WIN32)
/* A forked child would wait for ever for its parent's threads. */
static void foehn_in_child(void) { omp_set_num_threads(1); }
static void foehn_watch_forks(void) { pthread_atfork(NULL, NULL, foehn_in_child); }
#endif

/* Calls `work` once on each thread of a team of at most `threads`. */
FOEHN_STATIC void foehn_launch(foehn_work *work, const void *job, int threads) {
#ifdef _OPENMP
  if (threads > 1) {
#ifndef _WIN32
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, foehn_watch_forks);
#endif
#pragma omp parallel num_threads(threads)
    foehn_work_as_guest(work, job, omp_get_thread_num(), omp_get_num_threads());
  }
#endif
  if (threads <= 1) foehn_work_as_guest(work, job, 0, 1);
}
