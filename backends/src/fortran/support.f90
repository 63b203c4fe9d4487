  function foehn_make_domain(size, halo, halo_high) result(domain)
    integer, intent(in) :: size(3)
    integer, intent(in), optional :: halo(3), halo_high(3)
    type(foehn_domain) :: domain
    domain%size = size
    domain%halo_low = [3, 3, 0]
    if (present(halo)) domain%halo_low = halo
    domain%halo_high = domain%halo_low
    if (present(halo_high)) domain%halo_high = halo_high
    domain%before = 0
    domain%after = 0
  end function

  ! Does with a failure what `allocate` does.
  subroutine foehn_fail(status, message, stat, errmsg)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = status
    if (present(errmsg)) errmsg = message
    if (present(stat)) return
    write (error_unit, "(2a)") "foehn: ", trim(message)
    error stop 1
  end subroutine

  ! `text` is a C string, or null after a success.
  subroutine foehn_report(status, text, stat, errmsg)
    integer(c_int), intent(in) :: status
    type(c_ptr), intent(in) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), pointer :: letters(:)
    character(320) :: message
    integer :: n
    if (present(stat)) stat = status
    if (status == 0) return
    message = "the stencil has not been created"
    if (c_associated(text)) then
      message = ""
      call c_f_pointer(text, letters, [len(message)])
      do n = 1, len(message)
        if (letters(n) == c_null_char) exit
        message(n:n) = letters(n)
      end do
    end if
    call foehn_fail(status, message, stat, errmsg)
  end subroutine

  function foehn_is_created(handle, stat, errmsg) result(is_created)
    type(c_ptr), intent(in) :: handle
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical :: is_created
    is_created = c_associated(handle)
    if (.not. is_created) call foehn_report(2_c_int, c_null_ptr, stat, errmsg)
  end function
