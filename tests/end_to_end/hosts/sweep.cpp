// Gives every level the sum of its column, divided by `scale`.
globals { double scale = 3.0; int calls = 0; };

stencil sweep {
  storage x, y;
  var sum;

  Do {
    calls = calls + 1;
    vertical_region(k_start, k_start) sum = x;
    vertical_region(k_start + 1, k_end) sum = sum[k - 1] + x;
    vertical_region(k_end - 1, k_start) sum = sum[k + 1] + 0.0 * sum;
    vertical_region(k_start, k_end) y = sum * (1.0 / scale);
  }
};
