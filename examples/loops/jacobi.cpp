// One step of the heat equation in two dimensions.
stencil jacobi {
  storage u, next;
  Do {
    vertical_region(k_start, k_end) next = 0.2 * (u + u[i - 1] + u[i + 1] + u[j - 1] + u[j + 1]);
  }
};
