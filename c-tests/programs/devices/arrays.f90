! Array descriptors on a device with memory of its own.
program arrays
  implicit none
  type holder
    integer :: scale
    integer, pointer :: cells(:)
  end type
  integer, allocatable :: late(:), empty(:)
  integer, target :: grid(10)
  type(holder) :: list
  logical :: is_allocated

  !$omp target enter data map(alloc: late)
  allocate (late(-2:2), source=1)
  !$omp target map(always, tofrom: late)
  late(lbound(late, 1)) = size(late)
  !$omp end target
  if (any(late /= [5, 1, 1, 1, 1])) stop 1

  allocate (empty(0))
  !$omp target map(empty) map(from: is_allocated)
  is_allocated = allocated(empty)
  !$omp end target
  if (.not. is_allocated) stop 2

  grid = 2
  list%scale = 3
  list%cells => grid(3:6)
  !$omp target map(to: list%scale) map(list%cells)
  list%cells = list%cells*list%scale
  list%scale = 0
  !$omp end target
  if (sum(grid) /= 36 .or. list%scale /= 3) stop 3
end program
