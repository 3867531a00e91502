! From GCC 13, a firstprivate array's data is copied as well as its descriptor.
program private
  implicit none
  integer, allocatable :: cells(:)
  integer :: totals(2)

  allocate (cells(2000), source=1)
  !$omp target firstprivate(cells) map(from: totals(1:1))
  cells = cells + 1
  totals(1) = sum(cells)
  !$omp end target
  !$omp target firstprivate(cells) map(from: totals(2:2)) nowait
  cells = cells + 2
  totals(2) = sum(cells)
  !$omp end target
  !$omp taskwait
  if (any(totals /= [4000, 6000]) .or. any(cells /= 1)) stop 1
end program
