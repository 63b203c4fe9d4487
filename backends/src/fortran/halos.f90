  ! Reads one word for both i and j, or one for each axis.
  function foehn_read_boundary(text, value, along, stat, errmsg) result(is_known)
    character(*), intent(in) :: text
    real(c_double), intent(in), optional :: value
    type(foehn_boundary), intent(out) :: along(3)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(13), parameter :: kinds(0:3) = [character(13) :: "keep", "periodic", "zero_gradient", "value"]
    logical :: is_known
    intrinsic :: adjustl, any, index
    integer :: words, first, last, n
    along = foehn_boundary(0, 0)
    words = 0
    first = 1
    do while (words < 3 .and. first <= len(text) + 1)
      words = words + 1
      last = first + index(text(first:) // ",", ",") - 2
      along(words)%kind = -1
      do n = 0, 3
        if (adjustl(text(first:last)) == kinds(n)) along(words)%kind = n
      end do
      first = last + 2
    end do
    if (words == 1) along(2) = along(1)
    if (present(value)) along%value = value
    is_known = .false.
    if (first <= len(text) + 1 .or. any(along%kind < 0)) then
      call foehn_fail(2_c_int, "the boundary `" // trim(text) // "` is not up to three of periodic, zero_gradient, value and keep", stat, errmsg)
    else if (any(along%kind == 3) .neqv. present(value)) then
      call foehn_fail(2_c_int, "the boundary `value` and the argument `value` go together", stat, errmsg)
    else
      is_known = .true.
    end if
  end function
