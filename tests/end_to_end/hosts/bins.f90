! The main program of examples/bins.rs on sections of arrays, and calls that must be refused.
program host
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use bins_mod, only: bin
  implicit none
  real(real64) :: tracers(0:18, 0:3, 0:2, 6), x(0:18, 0:3, 0:2), edges(2, 0:6)
  character(200) :: message
  type(bin) :: op
  integer :: i, j, k, m, status

  tracers = -1
  edges(2, :) = [(i * i / 7d0, i = 0, 6)]
  do concurrent (i = 0:18, j = 0:3, k = 0:2)
    x(i, j, k) = mod(i + 5 * j + 3 * k, 16) / 3d0
    tracers(i, j, k, 6:1:-2) = (i + j + k + [0, 1, 2]) / 11d0
  end do

  call op%create(size=shape(x), halo=[0, 0, 0])
  call op%run(tracers, edges(2, :), x, stat=status, errmsg=message)
  if (status /= 3 .or. index(message, "`q` has 6 elements") == 0) error stop 1
  call op%run(tracers(:, :, :, :3), edges(2, 1:0), x, stat=status, errmsg=message)
  if (status /= 3 .or. index(message, "`edges` has 0 elements") == 0) error stop 2
  call op%run(tracers(:, :, :, 6:1:-2), edges(2, :), x)
  call op%destroy()
  if (any(tracers(:, :, :, 1:5:2) /= -1)) error stop 3
  print "(z16.16)", ((((transfer(tracers(i, j, k, m), 0_int64), m = 6, 1, -2), k = 0, 2), j = 0, 3), i = 0, 18)
end program
