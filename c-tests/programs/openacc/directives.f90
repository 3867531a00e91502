! The directives that GCC 17 added.
program directives
  use openacc
  implicit none

  !$acc init
  !$acc set device_type(host) device_num(0)
  if (acc_get_device_type() /= acc_device_host) stop 1
  !$acc shutdown
  ! This would end the program if the device were still active.
  call acc_init(acc_device_host)
  !$acc shutdown device_type(host) device_num(0)
  !$acc init device_type(host) device_num(0)
  ! And this if it were not.
  call acc_shutdown(acc_device_host)
end program
