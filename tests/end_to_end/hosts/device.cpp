// What a run asks of CUDA, and how it fails. It is built with the stand-in for CUDA's run time.
#include <cuda_runtime.h>
#include <fenv.h>
#include <stdio.h>

#include "sweep_cuda.h"

#define CHECK(holds) (void)((holds) || (printf("line %d: %s\n", __LINE__, #holds), exit(1), 0))

static bool says(const sweep_cuda_object *op, const char *words) { return strstr(sweep_cuda_error(op), words); }

static foehn_field filled(int64_t ni, int64_t nj, int64_t nk, double value, bool is_managed = false) {
  double *data;
  const size_t bytes = ni * nj * nk * sizeof *data;
  CHECK((is_managed ? cudaMallocManaged(&data, bytes) : cudaMalloc(&data, bytes)) == cudaSuccess);
  for (int64_t at = 0; at < ni * nj * nk; at++) data[at] = value;
  return {data, FOEHN_F64, {ni, nj, nk}, {1, ni, ni * nj}};
}

static bool holds(const foehn_field &field, double value) {
  for (int64_t at = 0; at < field.shape[0] * field.shape[1] * field.shape[2]; at++)
    if (((double *)field.data)[at] != value) return false;
  return true;
}

static sweep_cuda_object *create(int64_t ni, int64_t nj, int64_t nk) {
  const foehn_domain domain = {{ni, nj, nk}, {}, {}, {}, {}};
  return sweep_cuda_create(&domain);
}

int main() {
  foehn_history &gpu = foehn_gpu_history();
  sweep_cuda_object *const op = create(5, 4, 8);
  const foehn_field x = filled(5, 4, 8, 2), y = filled(5, 4, 8, -1, true);

  double on_host[5 * 4 * 8] = {};
  foehn_field wrong = x;
  wrong.data = on_host;
  CHECK(sweep_cuda_run(op, &wrong, &y) == FOEHN_BAD_FIELD && says(op, "field `x` is in the host's memory"));
  wrong = x, wrong.stride[2] = 1 << 20;
  CHECK(sweep_cuda_run(op, &wrong, &y) != FOEHN_OK && says(op, "field `"));
  wrong = x, wrong.shape[1] = 3;
  CHECK(sweep_cuda_run(op, &wrong, &y) == FOEHN_BAD_FIELD && says(op, "field `x` is too small along j"));
  CHECK(sweep_cuda_run(op, &y, &y) == FOEHN_OVERLAP);
  cudaSetDevice(1);
  const foehn_field elsewhere = filled(5, 4, 8, 2);
  CHECK(sweep_cuda_run(op, &x, &y) == FOEHN_DEVICE_ERROR && says(op, "created on device 0, but the current one is 1"));
  cudaSetDevice(0);
  CHECK(sweep_cuda_run(op, &elsewhere, &y) == FOEHN_BAD_FIELD && says(op, "field `x` is on device 1"));
  CHECK(gpu.launches == 0 && holds(y, -1));

  gpu.next_launch = cudaErrorLaunchFailure;
  CHECK(sweep_cuda_run(op, &x, &y) == FOEHN_DEVICE_ERROR && says(op, "starting a kernel: unspecified launch failure"));
  CHECK(cudaGetLastError() == cudaSuccess);
  gpu.next_launch = cudaSuccess;

  // The host computes `1 / scale` and counts the calls, in the default mode whatever its own is.
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  sweep_cuda_use_stream(op, stream);
  sweep_cuda_set_calls(op, 0);
  const foehn_history before = gpu;
  fesetround(FE_UPWARD);
  CHECK(sweep_cuda_run(op, &x, &y) == FOEHN_OK && !sweep_cuda_error(op) && fegetround() == FE_UPWARD);
  fesetround(FE_TONEAREST);
  CHECK(holds(y, 16 * (1.0 / 3)) && sweep_cuda_get_calls(op) == 1);
  CHECK(gpu.launches > 0 && gpu.last_stream == stream && gpu.waits == before.waits && gpu.allocations == before.allocations);

  // More blocks along j than one launch may have.
  sweep_cuda_object *const tall = create(1, 65535 * 4 + 7, 2);
  const foehn_field tall_x = filled(1, 65535 * 4 + 7, 2, 3), tall_y = filled(1, 65535 * 4 + 7, 2, 0);
  CHECK(sweep_cuda_run(tall, &tall_x, &tall_y) == FOEHN_OK && holds(tall_y, 2));

  sweep_cuda_object *const huge = create(1 << 20, 1 << 20, 1 << 10);
  CHECK(says(huge, "out of memory") && sweep_cuda_run(huge, &x, &y) == FOEHN_NO_MEMORY);
  sweep_cuda_destroy(op), sweep_cuda_destroy(tall), sweep_cuda_destroy(huge), sweep_cuda_destroy(NULL);
  puts("passed");
}
