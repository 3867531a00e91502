! Passes five integers to the next rank, then sums three, through the binding that F08 chooses.
program bindings
#ifdef F08
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
#else
  use mpi
  implicit none
  integer :: requests(2)
#endif
  integer :: rank, ranks, error, sent(5), received(5)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  sent = rank
  call MPI_Irecv(received, 5, MPI_INTEGER, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, requests(1), error)
  call MPI_Isend(sent, 5, MPI_INTEGER, mod(rank + 1, ranks), 5, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, sent, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (sent(3) /= ranks * (ranks - 1) / 2) error stop "the sum is wrong"
  call MPI_Finalize(error)
end program
