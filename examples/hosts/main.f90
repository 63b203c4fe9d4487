! Diffuses a field once, and writes it to fortran.bin.
program main
  use, intrinsic :: iso_fortran_env, only: real64
  use hdiff_mod, only: hdiff
  implicit none

  real(real64), dimension(-2:27, -2:17, 4) :: phi, coeff, out
  type(hdiff) :: op
  character(200) :: message
  integer :: i, j, k, status, file

  do concurrent (i = 0:29, j = 0:19, k = 0:3)
    phi(i - 2, j - 2, k + 1) = mod(i * i + 5 * j + 3 * k, 17) / 7.0_real64
  end do
  coeff = 0.025_real64
  out = 0

  call op%create(size=shape(phi), halo=[3, 3, 0])
  call op%run(phi, coeff, out, stat=status, errmsg=message)
  if (status /= 0) print *, trim(message)
  call op%destroy()

  open (newunit=file, file="fortran.bin", access="stream", status="replace")
  write (file) out
  close (file)
end program
