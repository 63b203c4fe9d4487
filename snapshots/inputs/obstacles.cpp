// Each stencil puts something else in the scheduler's way.

stencil neighbours {
  storage u, h, g;
  Do {
    vertical_region(k_start, k_end) {
      u += h[i + 1] - h;
      h += g * (u - u[i - 1]);
    }
  }
};

stencil private_copy {
  storage q, source;
  Do {
    vertical_region(k_start + 1, k_end) {
      q = source[i + 1, k - 1];
      source = q[k - 1];
    }
  }
};

stencil shared_cell {
  storage q;
  storage_k top;
  Do {
    vertical_region(k_start, k_end) {
      q *= 2;
      top = 1;
    }
  }
};

globals { bool is_damped = false; };

stencil every_fate {
  storage a, b;
  var unused, slope, dear, sum, old;
  Do {
    vertical_region(k_start, k_end) {
      unused = a * a;
      slope = a[j + 1] - a;
      dear = math::exp(slope - slope[j - 1]);
      double mean = 0.5 * (dear[i + 1] + dear[i - 1]);
      sum = mean;
    }
    vertical_region(k_start + 1, k_end) sum += sum[k - 1];
    vertical_region(k_end, k_start) {
      old = b[k + 1];
      b = sum / a + old;
    }
    if (is_damped) {
      iteration_space(i_start, i_start + 2, k_start, k_end) b *= 0.5;
    }
  }
};
