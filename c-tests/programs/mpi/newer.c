/* The calls that MPI 4 added, on two ranks. Each message has as many ints as its tag says. With an
 * older library it checks that nothing claims to have them. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

enum { ROOM = 100, REQUESTS = 64 };

static int other, out[ROOM], in[REQUESTS][ROOM];

/* Far more statuses than fit on the recorder's stack. */
static void many_requests(void) {
  MPI_Request requests[2 * REQUESTS];
  for (int i = 0; i < REQUESTS; i++) {
    MPI_Irecv(in[i], ROOM, MPI_INT, other, 10 + i, MPI_COMM_WORLD, &requests[i]);
    MPI_Isend(out, 10 + i, MPI_INT, other, 10 + i, MPI_COMM_WORLD, &requests[REQUESTS + i]);
  }
  MPI_Waitall(2 * REQUESTS, requests, MPI_STATUSES_IGNORE);
}

#if MPI_VERSION >= 4
static void newer_calls(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request;
  MPI_Irecv_c(in[0], ROOM, MPI_INT, MPI_ANY_SOURCE, 1, world, &request);
  MPI_Send_c(out, 1, MPI_INT, other, 1, world);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  __typeof__(MPI_Sendrecv_c) *found = dlsym(RTLD_DEFAULT, "MPI_Sendrecv_c");
  found(out, 2, MPI_INT, other, 2, in[0], ROOM, MPI_INT, other, 2, world, MPI_STATUS_IGNORE);
  MPI_Isendrecv(out, 3, MPI_INT, other, 3, in[0], 3, MPI_INT, other, 3, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Isendrecv_replace_c(in[0], 4, MPI_INT, other, 4, other, 4, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const MPI_Count counts[] = {5, 6};
  MPI_Allgatherv_c(out, counts[1 - other], MPI_INT, in[0], counts, (MPI_Aint[]){0, 10}, MPI_INT, world);
}
#endif

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &other);
  other = 1 - other;
  many_requests();
#if MPI_VERSION >= 4
  newer_calls();
#else
  assert(!dlsym(RTLD_DEFAULT, "MPI_Send_c") && !dlsym(RTLD_DEFAULT, "MPI_Isendrecv"));
#endif
  return MPI_Finalize();
}
