! Fortran's allocate and allocators directives, and the calls that came with them. Build with GCC 16.
program allocators
  use iso_c_binding, only: c_intptr_t, c_loc
  use omp_lib
  implicit none
  integer, allocatable, target :: cells(:)
  integer(omp_allocator_handle_kind) :: aligned
  integer :: round

  aligned = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 1024)])
  !$omp parallel do private(cells) schedule(dynamic)
  do round = 1, 400
    !$omp allocators allocate(allocator(aligned): cells)
    allocate(cells(round))
    if (mod(transfer(c_loc(cells), 0_c_intptr_t), 1024_c_intptr_t) /= 0) error stop "alignment"
    cells = round
    ! Growing goes back to the allocator that the array came from.
    cells = [cells, 1]
    if (sum(cells) /= round * round + 1) error stop "growth"
    deallocate(cells)
    ! This may get the same address again, but not from an allocator.
    allocate(cells(round))
    deallocate(cells)
  end do
  call omp_destroy_allocator(aligned)
  call on_the_stack()

  if (omp_in_explicit_task()) error stop "outside a task"
  !$omp task
  if (.not. omp_in_explicit_task()) error stop "inside a task"
  !$omp end task
  print '(a)', omp_get_uid_from_device(omp_initial_device), omp_get_uid_from_device(0_8)
  print '(i0)', omp_get_device_from_uid(omp_get_uid_from_device(0)), omp_get_device_from_uid("none")
  print '(a)', omp_get_interop_name(omp_interop_none, omp_ipr_vendor_name)

contains

  subroutine on_the_stack()
    integer, target :: fixed(10)
    !$omp allocate(fixed) align(512)
    if (mod(transfer(c_loc(fixed), 0_c_intptr_t), 512_c_intptr_t) /= 0) error stop "directive"
  end subroutine
end program
