  ! Takes a stride from the address of the second element along an axis.
  subroutine foehn_set_stride(field, axis, second, bytes)
    type(foehn_field), intent(inout) :: field
    integer, intent(in) :: axis, bytes
    type(c_ptr), intent(in) :: second
    integer(c_intptr_t) :: step
    step = transfer(second, 0_c_intptr_t) - transfer(field%data, 0_c_intptr_t)
    field%stride(axis) = step / bytes
    ! A component of a packed type has no such stride, and is refused as of an unknown type.
    if (field%stride(axis) * bytes /= step) field%element = 0
  end subroutine
