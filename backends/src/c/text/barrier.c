FOEHN_INLINE void $NAME(const foehn_job *job) {
  if (job->threads == 1) return;
#ifdef _OPENMP
#pragma omp barrier
#endif
}
