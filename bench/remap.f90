! `remap` of kernels/transport.rs as models write it in Fortran: a row of columns at a time, with the
! loop over columns innermost and each column's search going on from where it stopped.
subroutine remap(ni, nj, nk, q, from, to, out) bind(c)
  use iso_c_binding, only: c_double, c_int
  implicit none
  integer(c_int), value :: ni, nj, nk
  real(c_double), intent(in) :: q(ni, nj, nk), from(ni, nj, nk + 1), to(ni, nj, nk + 1)
  real(c_double), intent(out) :: out(ni, nj, nk)
  real(c_double) :: slope(ni, nk), below, above, least, start, finish, mass, low, high, middle
  integer :: layer(ni), i, j, k, n

  !$omp parallel do default(private) shared(ni, nj, nk, q, from, to, out)
  do j = 1, nj
    slope(:, 1) = 0
    do k = 2, nk - 1
      do i = 1, ni
        below = q(i, j, k) - q(i, j, k - 1)
        above = q(i, j, k + 1) - q(i, j, k)
        least = merge(below, above, abs(below) < abs(above))
        slope(i, k) = merge(least / (from(i, j, k + 1) - from(i, j, k)), 0d0, below * above > 0)
      end do
    end do
    slope(:, nk) = 0
    layer = 1
    do k = 1, nk
      do i = 1, ni
        n = layer(i)
        start = to(i, j, k)
        mass = 0
        do
          low = from(i, j, n)
          high = from(i, j, n + 1)
          finish = min(high, to(i, j, k + 1))
          middle = 0.5d0 * ((start + finish) - (low + high))
          mass = mass + (finish - start) * (q(i, j, n) + slope(i, n) * middle)
          if (high >= to(i, j, k + 1) .or. n == nk) exit
          start = finish
          n = n + 1
        end do
        layer(i) = n
        out(i, j, k) = mass / (to(i, j, k + 1) - to(i, j, k))
      end do
    end do
  end do
end subroutine
