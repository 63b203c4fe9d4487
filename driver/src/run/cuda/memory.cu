/* How foehn itself handles a device's memory. Each function returns null, or what went wrong. */
static const char *foehn_fault(cudaError_t error) { return error == cudaSuccess ? NULL : cudaGetErrorString(error); }

extern "C" const char *foehn_device_allocate(void **memory, size_t bytes) { return foehn_fault(cudaMalloc(memory, bytes)); }
extern "C" const char *foehn_device_free(void *memory) { return foehn_fault(cudaFree(memory)); }
extern "C" const char *foehn_device_wait(void) { return foehn_fault(cudaDeviceSynchronize()); }

/* It waits, unless both ends are on the device. */
extern "C" const char *foehn_device_copy(void *to, const void *from, size_t bytes) {
  return foehn_fault(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}
