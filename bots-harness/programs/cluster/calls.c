/* Makes SIZE rounds of three calls that pass a number from a rank to itself. Nothing waits, so what
 * recording adds to the time is its cost. */
enum { DEFAULT_SIZE = 500000, MAX_SIZE = 1000000000 };
#include "job.h"

static uint64_t serial_version(long size) { return (uint64_t)size * (size - 1) / 2; }

static void set_up(long size) {
  if (rank == 0) printf("calls %ld\n", 3 * size);
}

static uint64_t parallel_version(long size) {
  uint64_t sum = 0;
  for (uint64_t sent = 0, received; sent < (uint64_t)size; sent++) {
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&sent, 1, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    sum += received;
  }
  return sum;
}
