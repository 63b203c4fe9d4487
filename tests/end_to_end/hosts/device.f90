! Calls the CUDA on arrays of a device. It is built with the stand-in for CUDA's run time.
program main
  use, intrinsic :: iso_c_binding
  use sweep_cuda_mod, only: sweep_cuda
  implicit none

  interface
    type(c_ptr) function device_doubles(count) bind(c)
      import
      integer(c_int), value :: count
    end function
    integer(c_intptr_t) function last_stream() bind(c)
      import
    end function
  end interface

  real(c_double), pointer :: x(:, :, :), y(:, :, :)
  real(c_double) :: on_host(5, 4, 6)
  type(sweep_cuda) :: op
  character(200) :: message
  integer :: status

  call c_f_pointer(device_doubles(240), x, [10, 4, 6])
  call c_f_pointer(device_doubles(120), y, [5, 4, 6])
  x(1::2, :, :) = 2
  x(2::2, :, :) = 100
  call op%create(size=[5, 4, 6], halo=[0, 0, 0])
  call op%use_stream(4096_c_intptr_t)
  call op%set_scale(4.0_c_double)
  call op%run(x(1::2, :, :), y)
  if (any(y /= 3) .or. last_stream() /= 4096) error stop "wrong result"

  ! Without a device, OpenACC hands over the host's own array.
  on_host = 0
  !$acc data copy(on_host)
  !$acc host_data use_device(on_host)
  call op%run(on_host, y, stat=status, errmsg=message)
  !$acc end host_data
  !$acc end data
  call op%destroy()
  print "(a)", trim(message)
end program
