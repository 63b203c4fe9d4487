! Data dimensions on two ranks, against one rank whose halos were filled periodically.
program host
  use mpi_f08
  use tracers_mod, only: carry
  use tracers_mpi_mod, only: carry_mpi
  implicit none
  double precision :: q(0:7, 0:3, 2, 3, 2), out(0:7, 0:3, 2, 3, 2), table(3, 2)
  double precision :: own(0:4, 0:3, 2, 3, 2), result(0:4, 0:3, 2, 3, 2)
  real :: rate(0:7, 0:3, 3)
  type(MPI_Comm) :: comm
  type(carry) :: one
  type(carry_mpi) :: many
  integer :: rank, n

  q = reshape([(n * n, n = 1, size(q))], shape(q))
  rate = reshape([(n, n = 1, size(rate))], shape(rate))
  table = reshape([(n, n = 1, size(table))], shape(table))
  call MPI_Init()
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.true., .true.], .false., comm)
  call MPI_Comm_rank(comm, rank)
  n = 3 * rank
  own = -1
  own(1:3, 1:2, :, :, :) = q(n + 1:n + 3, 1:2, :, :, :)

  call one%create(size=[8, 4, 2], halo=[1, 1, 0])
  call one%fill_halos("periodic", q)
  call one%run(q, rate, table, out)
  if (out(6, 1, 2, 3, 1) /= q(1, 1, 2, 3, 1) - q(6, 2, 2, 3, 2) * rate(6, 1, 3) + table(3, 1)) error stop 1
  call many%create(comm%mpi_val, size=[5, 4, 2], halo=[1, 1, 0])
  call many%run(own, rate(n:n + 4, :, :), table, result)
  if (any(result(1:3, 1:2, :, :, :) /= out(n + 1:n + 3, 1:2, :, :, :))) error stop 2
  call many%destroy()
  call MPI_Finalize()
  print "(a)", "passed"
end program
