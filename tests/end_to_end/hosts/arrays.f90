! The generated modules on sections, lower bounds, fewer axes and awkward names.
program arrays
  use, intrinsic :: iso_fortran_env, only: real64
  use mixed_mod
  use names_mod
  implicit none

  call check_sections()
  call check_failures()
  call check_names()
  print "(a)", "passed"

contains

  subroutine check_sections()
    real(real64) :: tracers(3, -4:7, 0:9, 5), table(2, 10), column(9), sums(0:23, 10), want(0:23, 10)
    type(mixed) :: op
    integer :: i, j, k
    call random_number(tracers)
    call random_number(table)
    call random_number(column)
    call random_number(sums)
    want = sums
    do k = 1, 5
      do j = 1, 9
        do i = 2, 9
          want(2 * i - 1, j) = want(2 * i - 1, j) &
              + (0.5_real64 * tracers(2, i - 5, 10 - j, k) * table(2, j) + column(2 * k - 1) * 3)
        end do
      end do
    end do
    call op%create([12, 10, 5], halo=[1, 0, 0], halo_high=[3, 1, 0])
    if (op%get_scale() /= 1 .or. op%get_count() /= 2 .or. .not. op%get_on()) error stop 1
    call op%set_scale(0.5_real64)
    call op%set_count(4)
    call op%run(tracers(2, :, 9:0:-1, :), table(2, :), sum=sums(1::2, :), column=column(::2))
    call op%set_on(.false.)
    call op%run(tracers(2, :, :, :), table(1, :), column, sums)
    call op%destroy()
    if (any(sums /= want)) error stop 2
  end subroutine

  subroutine check_failures()
    real(real64) :: field(4, 4, 2), row(4), sums(4, 4)
    character(80) :: message
    type(mixed) :: op
    integer :: status
    field = 1
    row = 1
    sums = 0
    call op%run(field, row, row, sums, status, message)
    if (status == 0 .or. message /= "the stencil has not been created") error stop 3
    call op%create([4, 4, 2], stat=status, errmsg=message)
    if (status /= 2 .or. message /= "the size along i is 4, which halos of 3 and 3 use up") error stop 4
    call op%create([4, 4, 2], [0, 0, 0], stat=status)
    if (status /= 0) error stop 5
    call op%run(field, row(:3), row, sums, status, message)
    if (status /= 3 .or. index(message, "field `row` is too small along j") /= 1) error stop 6
    call op%run(field(:, :, 2:1), row, row, sums, status, message)
    if (status /= 3 .or. index(message, "field `in` is too small along k") /= 1 .or. any(sums /= 0)) error stop 7
    if (command_argument_count() > 0) call op%run(field, row(:3), row, sums)
    call op%destroy()
  end subroutine

  subroutine check_names()
    real(real64) :: a(1, 1, 1, 9)
    type(real_2) :: op
    type(twin) :: lower
    type(twin_2) :: upper
    type(idle) :: nothing
    type(a_stencil_whose_name_is_longer_than_a_whole_line_of_fortran_may) :: long
    a(1, 1, 1, :) = [1, 2, 3, 4, 5, 6, 7, 8, 0]
    call op%create([1, 1, 1], [0, 0, 0])
    if (op%get_r() /= 2 .or. op%get_r_2() /= 1) error stop 8
    call op%run(t_2=a(:, :, :, 1), t=a(:, :, :, 2), size=a(:, :, :, 3), stat_2=a(:, :, :, 4), u_x=a(:, :, :, 5), &
                c_double_2=a(:, :, :, 6), real_2_2=a(:, :, :, 7), &
                a_name_that_goes_on_for_far_longer_than_any_fortran_compiler_al=a(:, :, :, 8), &
                a_name_that_goes_on_for_far_longer_than_any_fortran_compiler__2=a(:, :, :, 9))
    if (a(1, 1, 1, 9) /= 1 + 4 + 300 + 4000 + 210 - 8) error stop 9
    call upper%create([1, 1, 1], [0, 0, 0])
    call lower%create([1, 1, 1], [0, 0, 0])
    call long%create([1, 1, 1], [0, 0, 0])
    call nothing%create([1, 1, 1], [0, 0, 0])
    call upper%run(a(:, :, :, 9))
    call lower%run(a(:, :, :, 8))
    call long%run(a(:, :, :, 7))
    call nothing%run()
    if (any(a(1, 1, 1, 7:) /= [3, 2, 1])) error stop 10
  end subroutine
end program
