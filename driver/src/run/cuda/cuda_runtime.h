/* Stands in for CUDA's header of this name, so that a C++ compiler builds a .cu file for the host.
   A launch runs its blocks, and the threads of each, one after another in a new order every time.
   It refuses what a device would, and new memory holds rubbish. */
#ifndef FOEHN_CUDA_ON_HOST
#define FOEHN_CUDA_ON_HOST
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define __host__
#define __device__
#define __global__
#define __launch_bounds__(threads)

enum cudaError_t {
  cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorInvalidConfiguration = 9,
  cudaErrorStubLibrary = 34, cudaErrorInsufficientDriver, cudaErrorNoDevice = 100, cudaErrorLaunchFailure = 719
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
typedef struct CUstream_st *cudaStream_t;
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
struct cudaPointerAttributes { cudaMemoryType type; int device; };
struct cudaLaunchConfig_t { dim3 gridDim, blockDim; cudaStream_t stream; };

static __thread dim3 blockIdx, blockDim, threadIdx;

struct foehn_allocation { char *start; size_t bytes; cudaPointerAttributes attributes; foehn_allocation *next; };

/* What the calling thread has asked of the device so far. Tests read and change it. */
struct foehn_history {
  long launches, allocations, waits;
  int device;
  cudaStream_t last_stream;
  cudaError_t last_error, next_launch;
};

inline foehn_history &foehn_gpu_history() {
  static __thread foehn_history history;
  return history;
}

/* Holds the lock on the list of allocations. */
struct foehn_allocations {
  static pthread_mutex_t *lock() { static pthread_mutex_t one = PTHREAD_MUTEX_INITIALIZER; return &one; }
  foehn_allocations() { pthread_mutex_lock(lock()); }
  ~foehn_allocations() { pthread_mutex_unlock(lock()); }
  foehn_allocation *&first() { static foehn_allocation *one; return one; }

  /* The link to the allocation that holds a byte, or else to null. */
  foehn_allocation *&holding(const void *byte) {
    foehn_allocation **link = &first();
    while (*link && (uintptr_t)byte - (uintptr_t)(*link)->start >= (*link)->bytes) link = &(*link)->next;
    return *link;
  }
};

inline cudaError_t foehn_gpu_error(cudaError_t error) { return foehn_gpu_history().last_error = error; }

inline cudaError_t cudaGetLastError() {
  const cudaError_t error = foehn_gpu_history().last_error;
  foehn_gpu_error(cudaSuccess);
  return error;
}

inline const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : error == cudaErrorLaunchFailure ? "unspecified launch failure" : "invalid argument";
}

inline const char *cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

inline cudaError_t cudaGetDevice(int *device) { return *device = foehn_gpu_history().device, cudaSuccess; }
inline cudaError_t cudaSetDevice(int device) { return foehn_gpu_history().device = device, cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return foehn_gpu_history().waits++, cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }
inline cudaError_t cudaStreamCreate(cudaStream_t *stream) { return *stream = (cudaStream_t)stream, cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

inline cudaError_t foehn_gpu_malloc(void **memory, size_t bytes, cudaMemoryType type) {
  if (posix_memalign(memory, 256, bytes ? bytes : 1)) return foehn_gpu_error(cudaErrorMemoryAllocation);
  memset(*memory, 0x7b, bytes);
  foehn_gpu_history().allocations++;
  foehn_allocations all;
  all.first() = new foehn_allocation{(char *)*memory, bytes ? bytes : 1, {type, foehn_gpu_history().device}, all.first()};
  return cudaSuccess;
}

template <class T> cudaError_t cudaMalloc(T **memory, size_t bytes) { return foehn_gpu_malloc((void **)memory, bytes, cudaMemoryTypeDevice); }
template <class T> cudaError_t cudaMallocManaged(T **memory, size_t bytes) { return foehn_gpu_malloc((void **)memory, bytes, cudaMemoryTypeManaged); }

inline cudaError_t cudaFree(void *memory) {
  foehn_allocations all;
  foehn_allocation *&link = all.holding(memory), *const found = link;
  if (!found || found->start != memory) return memory ? foehn_gpu_error(cudaErrorInvalidValue) : cudaSuccess;
  link = found->next;
  free(memory), delete found;
  return cudaSuccess;
}

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *byte) {
  foehn_allocations all;
  const foehn_allocation *const found = all.holding(byte);
  *attributes = found ? found->attributes : cudaPointerAttributes{cudaMemoryTypeUnregistered, -2};
  return cudaSuccess;
}

inline cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind) {
  return memcpy(to, from, bytes), cudaDeviceSynchronize();
}

inline cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream) {
  foehn_gpu_history().last_stream = stream;
  return memset(memory, byte, bytes), cudaSuccess;
}

/* Visits each place of a box once, in steps that share no factor with their number. */
struct foehn_shuffle {
  dim3 box;
  uint64_t count, left, at, step;

  foehn_shuffle(dim3 box, uint64_t seed) : box(box), count((uint64_t)box.x * box.y * box.z), left(count) {
    seed *= 0x9e3779b97f4a7c15u;
    at = (seed >> 40) % count;
    for (step = (seed >> 20) % count + 1;; step++) {
      uint64_t a = step, b = count;
      while (b) { const uint64_t rest = a % b; a = b, b = rest; }
      if (a == 1) break;
    }
  }

  bool next(dim3 &place) {
    at = (at + step) % count;
    place.x = (unsigned)(at % box.x), place.y = (unsigned)(at / box.x % box.y), place.z = (unsigned)(at / box.x / box.y);
    return left-- > 0;
  }
};

template <class... Params, class... Arguments>
static cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *launch, void (*kernel)(Params...), Arguments... arguments) {
  foehn_history &history = foehn_gpu_history();
  const dim3 grid = launch->gridDim, block = launch->blockDim;
  const uint64_t threads = (uint64_t)block.x * block.y * block.z;
  if (!grid.x || !grid.y || !grid.z || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535 || !threads || threads > 1024 || block.z > 64)
    return foehn_gpu_error(cudaErrorInvalidConfiguration);
  if (history.next_launch != cudaSuccess) return foehn_gpu_error(history.next_launch);
  history.last_stream = launch->stream;
  blockDim = block;
  for (foehn_shuffle blocks(grid, (uint64_t)++history.launches); blocks.next(blockIdx);)
    for (foehn_shuffle own(block, blocks.at + (uint64_t)history.launches); own.next(threadIdx);) kernel(arguments...);
  return cudaSuccess;
}
#endif
