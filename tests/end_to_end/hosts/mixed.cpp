// Fields with fewer axes, and a name that is a keyword in Python.
globals { double scale = 1.0; int count = 2; bool on = true; };

stencil mixed {
  storage in;
  storage_j row;
  storage_k column;
  storage_ij sum;

  Do {
    vertical_region(k_start, k_end) {
      if (on) sum += scale * in * row + column * (count - 1);
    }
  }
};
