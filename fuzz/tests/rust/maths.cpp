// Every kind of operation that a maths routine has, on arguments that reach its rare paths.
stencil NAME {
  storage x, y, powers, angles, errors;
  Do {
    vertical_region(k_start, k_end) {
      const double any_size = x * exp2(y * REACH);
      powers = pow(any_size, floor(4 * x) / 2);
      angles = sin(any_size);
      errors = erf(x);
    }
  }
};
