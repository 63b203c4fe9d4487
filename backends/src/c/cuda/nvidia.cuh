/* NVIDIA's names stand only here and in the functions `foehn_gpu_*`. */
#define FOEHN_ANYWHERE static inline __host__ __device__ __attribute__((unused))
#define FOEHN_ROUTINE static __host__ __device__ __attribute__((noinline, unused))
#define FOEHN_KERNEL(threads) static __global__ void __launch_bounds__(threads)
#define FOEHN_NUMBER(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)
#define FOEHN_MOST_BLOCKS 65535 /* along one axis of a launch */

#ifdef __CUDA_ARCH__
#define FOEHN_ON(device, host) device
#else
#define FOEHN_ON(device, host) host
#endif
#define FOEHN_ROLLED FOEHN_ON(_Pragma("unroll 1"), )

/* Each of these rounds by itself, so no compiler can fuse a product with a sum. */
#define FOEHN_EXACT(T, letter, root) \
  FOEHN_ANYWHERE T foehn_kept(T x) { const volatile T kept = x; return kept; } \
  FOEHN_ANYWHERE T foehn_add(T x, T y) { return FOEHN_ON(__##letter##add_rn(x, y), foehn_kept(x) + foehn_kept(y)); } \
  FOEHN_ANYWHERE T foehn_sub(T x, T y) { return FOEHN_ON(__##letter##sub_rn(x, y), foehn_kept(x) - foehn_kept(y)); } \
  FOEHN_ANYWHERE T foehn_mul(T x, T y) { return FOEHN_ON(__##letter##mul_rn(x, y), x * y); } \
  FOEHN_ANYWHERE T foehn_div(T x, T y) { return FOEHN_ON(__##letter##div_rn(x, y), x / y); } \
  FOEHN_ANYWHERE T foehn_sqrt(T x) { return FOEHN_ON(__##letter##sqrt_rn(x), root(x)); }
FOEHN_EXACT(double, d, sqrt)
FOEHN_EXACT(float, f, sqrtf)

/* nvcc turns `x < 0 ? x : 0` into the GPU's minimum, which gives -0 for -0. So it must not see that
   a comparison and a selection have the same operands. That takes no instruction. */
#define FOEHN_ORDER(T, constraint) \
  FOEHN_ANYWHERE T foehn_hidden(T x) { FOEHN_ON(asm("" : constraint(x));, ) return x; } \
  FOEHN_ANYWHERE bool foehn_lt(T x, T y) { return x < foehn_hidden(y); } \
  FOEHN_ANYWHERE bool foehn_le(T x, T y) { return x <= foehn_hidden(y); } \
  FOEHN_ANYWHERE bool foehn_gt(T x, T y) { return x > foehn_hidden(y); } \
  FOEHN_ANYWHERE bool foehn_ge(T x, T y) { return x >= foehn_hidden(y); }
FOEHN_ORDER(double, "+d")
FOEHN_ORDER(float, "+f")

$RUNTIME
/* Returns a status. The error is then ours, and the host's next cudaGetLastError does not find it. */
FOEHN_STATIC int foehn_gpu_status(foehn_core *core, cudaError_t error, const char *doing) {
  if (error == cudaSuccess) return FOEHN_OK;
  (void)cudaGetLastError();
  if (error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary)
    return foehn_fail(core, FOEHN_DEVICE_ERROR, "there is no GPU that CUDA can use: %s", cudaGetErrorString(error));
  if (error == cudaErrorMemoryAllocation) return foehn_fail(core, FOEHN_NO_MEMORY, "out of memory on the GPU while %s", doing);
  return foehn_fail(core, FOEHN_DEVICE_ERROR, "CUDA failed while %s: %s", doing, cudaGetErrorString(error));
}

FOEHN_STATIC int foehn_gpu_current(foehn_core *core, int *number) {
  return foehn_gpu_status(core, cudaGetDevice(number), "finding the device");
}

FOEHN_STATIC int foehn_gpu_allocate(foehn_core *core, void **memory, size_t bytes) {
  return foehn_gpu_status(core, cudaMalloc(memory, bytes), "allocating the temporaries");
}

FOEHN_STATIC void foehn_gpu_free(void *memory) {
  if (memory && cudaFree(memory) != cudaSuccess) (void)cudaGetLastError();
}

FOEHN_STATIC int foehn_gpu_clear(foehn_core *core, void *stream, void *memory, size_t bytes) {
  return foehn_gpu_status(core, cudaMemsetAsync(memory, 0, bytes, (cudaStream_t)stream), "clearing the temporaries");
}

FOEHN_STATIC int foehn_gpu_wait(foehn_core *core, void *stream) {
  return foehn_gpu_status(core, cudaStreamSynchronize((cudaStream_t)stream), "running");
}

enum { FOEHN_ON_HOST = -1, FOEHN_MANAGED = -2 };

/* Finds the number of the device that holds a byte, or else one of the above. */
FOEHN_STATIC int foehn_gpu_locate(foehn_core *core, uintptr_t byte, int *home) {
  cudaPointerAttributes found;
  const int status = foehn_gpu_status(core, cudaPointerGetAttributes(&found, (const void *)byte), "finding a field");
  if (status != FOEHN_OK) return status;
  *home = found.type == cudaMemoryTypeDevice ? found.device : found.type == cudaMemoryTypeManaged ? FOEHN_MANAGED : FOEHN_ON_HOST;
  return FOEHN_OK;
}

template <class... Params, class... Arguments>
static int foehn_gpu_launch(foehn_core *core, void *stream, const unsigned *blocks, const unsigned *threads,
                            void (*kernel)(Params...), Arguments... arguments) {
  cudaLaunchConfig_t launch = {};
  launch.gridDim = dim3(blocks[0], blocks[1], blocks[2]);
  launch.blockDim = dim3(threads[0], threads[1], threads[2]);
  launch.stream = (cudaStream_t)stream;
  return foehn_gpu_status(core, cudaLaunchKernelEx(&launch, kernel, arguments...), "starting a kernel");
}
