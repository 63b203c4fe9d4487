  type, bind(c) :: foehn_domain
    integer(c_int64_t) :: size(3), halo_low(3), halo_high(3), before(2), after(2)
  end type

  type, bind(c) :: foehn_field
    type(c_ptr) :: data
    integer(c_int) :: element
    integer(c_int64_t) :: shape(3), stride(3)
  end type
