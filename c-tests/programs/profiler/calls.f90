! Does what the case all_calls of calls.c does, through the Fortran module.
program calls
  use gomp_profiler
  implicit none
  character(len=4096) :: path
  integer :: id

  call get_command_argument(2, path)
  call set_profiled_filename(path)
  call set_sequential_start()
  call execute_command_line("true")
  call set_sequential_end()
  id = get_event_id('solve "x"   ')
  if (get_event_id('solve "x"') /= id) error stop "trailing blanks change the id"
  call set_parallel_start()
  call set_task_id(42_8)
  call set_parent_id(41_8)
  call instr_event_start(id)
  call make_tasks(3)
  call instr_event_end(id)
  call instr_set(.false.)
  call make_tasks(100)
  call instr_set(.true.)
  call make_tasks(7)
  call set_parallel_end()
  call instr_profile_all_write()

contains

  subroutine make_tasks(count)
    integer, intent(in) :: count
    integer :: i, ran
    ran = 0
    !$omp parallel
    !$omp single
    do i = 1, count
      !$omp task shared(ran)
      !$omp atomic
      ran = ran + 1
      !$omp end task
    end do
    !$omp end single
    !$omp end parallel
    if (ran /= count) error stop "a task was lost"
  end subroutine
end program
