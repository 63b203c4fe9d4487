// Names that Fortran cannot take as they are.
globals { double R = 1.0; double r = 2.0; };

stencil real {
  storage T, t, size, stat, _x, c_double, real_2;
  storage a_name_that_goes_on_for_far_longer_than_any_fortran_compiler_allows_1;
  storage a_name_that_goes_on_for_far_longer_than_any_fortran_compiler_allows_2;

  Do {
    vertical_region(k_start, k_end) {
      a_name_that_goes_on_for_far_longer_than_any_fortran_compiler_allows_2 =
          R * T + r * t + 100 * size + 1000 * stat + _x * c_double * real_2 -
          a_name_that_goes_on_for_far_longer_than_any_fortran_compiler_allows_1;
    }
  }
};

stencil Twin { storage a; Do { vertical_region(k_start, k_end) { a = 1; } } };
stencil twin { storage a; Do { vertical_region(k_start, k_end) { a = 2; } } };
stencil idle { Do {} };

stencil a_stencil_whose_name_is_longer_than_a_whole_line_of_fortran_may_be_so_that_the_label_which_binds_it_to_c_has_to_be_continued_on_the_next {
  storage a;
  Do { vertical_region(k_start, k_end) { a = 3; } }
};
