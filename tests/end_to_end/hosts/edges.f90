! Fills a section of an array, and compares each cell with the one that it should repeat.
program host
  use, intrinsic :: iso_c_binding
  use edges_mod, only: edges
  implicit none
  real(c_double) :: both(2, -3:3, -2:6, -1:3), start(-3:3, -2:6, -1:3), want
  real(c_float) :: row(-2:6)
  character(200) :: message
  type(edges) :: op
  integer :: i, j, k, status

  call random_number(both)
  start = both(2, :, :, :)
  row = 1
  status = 0
  call op%create(size=shape(start), halo=[3, 2, 1], halo_high=[2, 4, 1])
  call op%fill_halos("periodic,zero_gradient , value", both(2, :, :, :), value_2=7d0)
  do concurrent (i = -3:3, j = -2:6, k = -1:3)
    want = merge(start(modulo(i, 2), min(max(j, 0), 2), k), 7d0, k >= 0 .and. k <= 2)
    if (both(2, i, j, k) /= merge(want, start(i, j, k), j >= -1)) status = -1
  end do
  if (status == -1) error stop 1

  call op%fill_halos("value", row=row, value_2=2d0)
  if (any(row /= [2, 2, 1, 1, 1, 1, 1, 1, 1])) error stop 2

  call refused("cyclic", "`cyclic` is not")
  call refused("", "`` is not")
  call refused("keep,keep,keep,keep", "is not up to three")
  call refused("periodic,", "is not up to three")
  call refused("value", "go together")
  call op%fill_halos("periodic", start(:, :5, :), row, stat=status, errmsg=message)
  if (status /= 3 .or. index(message, "`wide` is too small along j") == 0 .or. row(-1) /= 2) error stop 3
  call op%destroy()
  print "(a)", "passed"

contains

  subroutine refused(boundary, words)
    character(*), intent(in) :: boundary, words
    call op%fill_halos(boundary, row=row, stat=status, errmsg=message)
    if (status == 0 .or. index(message, words) == 0) error stop 4
  end subroutine
end program
