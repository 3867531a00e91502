! gfortran's own forms of OpenACC's routines, on the host.
program routines
  use openacc
  use iso_fortran_env, only: int32, int64
  implicit none
  integer, allocatable :: grid(:, :)
  character(6) :: vendor
  integer :: total

  call acc_init(acc_device_host)
  call acc_set_device_num(0, acc_device_host)
  if (acc_get_num_devices(acc_device_host) /= 1) stop 1
  if (acc_get_num_devices(acc_device_nvidia) /= 0) stop 1
  if (acc_get_device_type() /= acc_device_host) stop 2
  if (acc_get_device_num(acc_device_host) /= 0) stop 2
  vendor = 'xxxxxx'
  call acc_get_property_string(0, acc_device_host, acc_property_vendor, vendor)
  if (vendor /= 'GNU') stop 3
  if (acc_get_property(0, acc_device_host, acc_property_memory) /= 0) stop 3

  allocate (grid(-1:1, 0))
  if (acc_is_present(grid)) stop 4
  deallocate (grid)
  allocate (grid(-1:1, 4), source=2)
  call acc_copyin(grid)
  call acc_create(grid, 48_int32)
  call acc_copyin_async(grid, 48_int64, 7)
  if (.not. acc_is_present(grid)) stop 5
  if (.not. acc_is_present(grid, 2_int64**32)) stop 5
  if (acc_is_present(grid, 0_int32)) stop 6

  total = 0
  !$acc parallel present(grid) copy(total) num_gangs(1) async(7)
  total = sum(grid)
  !$acc end parallel
  call acc_wait(7)
  if (.not. acc_async_test(7)) stop 7
  if (.not. acc_async_test_all() .or. total /= 24) stop 8
  call acc_update_self(grid)
  call acc_copyout_finalize(grid)
  call acc_shutdown(acc_device_host)
end program
