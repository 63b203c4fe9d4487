#ifndef FOEHN_CUDA_1
#define FOEHN_CUDA_1
/* There is no GPU, or CUDA refused some work. A part of the run may have been queued before that. */
enum { FOEHN_DEVICE_ERROR = 17 };
#endif
