! An array that is allocated after its descriptor was mapped counts as present.
program present
  implicit none
  integer, allocatable :: cells(:)
  integer :: total

  !$omp target enter data map(to: cells)
  allocate (cells(5), source=3)
  !$omp target map(always, present, to: cells) map(from: total)
  total = sum(cells)
  !$omp end target
  if (total /= 15) stop 1
end program
