! The MPI runner from Fortran, on two ranks side by side along i, against the whole grid on one.
program ranks
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi
  use hdiff_mod
  use hdiff_mpi_mod
  implicit none

  real(real64), dimension(-2:23, -2:11, 2) :: whole, weight, want
  real(real64), allocatable, dimension(:, :, :) :: phi, out
  type(hdiff) :: serial
  type(hdiff_mpi) :: op
  character(100) :: message
  integer :: i, j, k, comm, rank, first, last, status

  call mpi_init(status)
  call mpi_cart_create(mpi_comm_world, 2, [2, 1], [.false., .false.], .false., comm, status)
  call mpi_comm_rank(comm, rank, status)
  do concurrent (i = -2:23, j = -2:11, k = 1:2)
    whole(i, j, k) = modulo(i * i + 5 * j + 3 * k, 17) / 7.0_real64
  end do
  weight = 0.025_real64
  want = 0
  call serial%create(shape(whole))
  call serial%run(whole, weight, want)

  first = merge(1, 8, rank == 0)
  last = merge(7, 20, rank == 0)
  allocate (phi(first - 3:last + 3, -2:11, 2), source=whole(first - 3:last + 3, :, :))
  allocate (out, mold=phi)
  if (rank == 0) phi(last + 1:, :, :) = -99
  if (rank == 1) phi(:first - 1, :, :) = -99
  call op%create(comm, shape(phi))
  call op%run(phi, weight, out(:, :, 1:2 - rank), stat=status, errmsg=message)
  if (status /= 3 .or. index(message, "rank 1: field `out` is too small along k") /= 1) error stop 1
  call op%run(phi, weight, out)
  if (any(out(first:last, 1:8, :) /= want(first:last, 1:8, :))) error stop 2
  call op%destroy()
  if (rank == 0) print "(a)", "passed"
  call mpi_finalize(status)
end program
