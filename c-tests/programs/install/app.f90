! Makes 100 tasks inside an event of its own.
program app
  use gomp_profiler
  implicit none
  integer :: i, id, done

  done = 0
  id = get_event_id("all")
  call instr_event_start(id)
  !$omp parallel
  !$omp single
  do i = 1, 100
    !$omp task shared(done)
    !$omp atomic
    done = done + 1
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel
  call instr_event_end(id)
  if (done /= 100) error stop "a task was lost"
end program
