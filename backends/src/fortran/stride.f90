  ! Takes a stride from the addresses of the first and the second element along a dimension.
  subroutine foehn_set_stride(stride, element, first, second, bytes)
    integer(c_int64_t), intent(out) :: stride
    integer(c_int), intent(inout) :: element
    type(c_ptr), intent(in) :: first, second
    integer, intent(in) :: bytes
    integer(c_intptr_t) :: step
    step = transfer(second, 0_c_intptr_t) - transfer(first, 0_c_intptr_t)
    stride = step / bytes
    ! A component of a packed type has no such stride, and is refused as of an unknown type.
    if (stride * bytes /= step) element = 0
  end subroutine
