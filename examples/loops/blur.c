void blur(int n, const double *a, double *b, double *c) {
#pragma scop
  for (int i = 0; i < n - 2; i++) b[i] = (a[i] + a[i + 1] + a[i + 2]) / 3;
  for (int i = 0; i < n - 4; i++) c[i] = (b[i] + b[i + 1] + b[i + 2]) / 3;
#pragma endscop
}
