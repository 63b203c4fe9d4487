// On two levels the first region is empty, and `shift` then needs no halo.
stencil row_without_levels {
  storage_ij shift;
  storage x, y;
  Do {
    vertical_region(k_start, k_end - 2) y = shift[j + 2];
    vertical_region(k_start, k_end) y += x;
  }
};
