! A comment on each construct gives its kind and function.
module solver
  implicit none
  integer :: total = 0
contains
  subroutine sweep()
    !$omp parallel num_threads(2) ! /* region solver::sweep */
    !$omp task ! /* task solver::sweep */
    !$omp atomic
    total = total + 1
    !$omp end task
    !$omp end parallel
  end subroutine
end module

program main
  use solver
  call sweep()
end program
