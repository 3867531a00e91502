/* Makes every kind of call on three ranks, and checks what arrives. Each message goes to the next
 * rank of MPI_COMM_WORLD, and has as many ints as its tag says. */
#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { RANKS = 3, ROOM = 100, THREADS = 3, MESSAGES_PER_THREAD = 50 };

static int rank, next, previous, out[ROOM], in[4][ROOM];

static void send(int tag) { MPI_Send(out, tag, MPI_INT, next, tag, MPI_COMM_WORLD); }

static MPI_Request expect(int slot, int tag) {
  MPI_Request request;
  MPI_Irecv(in[slot], ROOM, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &request);
  return request;
}

static void blocking(void) {
  MPI_Request request;
  MPI_Status status;
  int count;
  MPI_Issend(out, 1, MPI_INT, next, 1, MPI_COMM_WORLD, &request);
  MPI_Recv(in[0], ROOM, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(status.MPI_SOURCE == previous && count == 1 && in[0][0] == previous);
  MPI_Sendrecv(out, 2, MPI_INT, next, 2, in[0], ROOM, MPI_INT, previous, MPI_ANY_TAG,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(in[0], 3, MPI_INT, next, 3, previous, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(in[0][0] == next);
  MPI_Message message;
  MPI_Isend(out, 4, MPI_INT, next, 4, MPI_COMM_WORLD, &request);
  MPI_Mprobe(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in[0], ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Tags 5 to 20, two for each way to complete a request. */
static void completions(void) {
  for (int way = 0; way < 8; way++) {
    int tag = 5 + 2 * way, flag = 0, index, count = 0, indices[3];
    MPI_Request requests[] = {expect(0, tag), MPI_REQUEST_NULL, expect(1, tag + 1)};
    MPI_Status statuses[3];
    send(tag + 1);
    send(tag);
    while (requests[0] != MPI_REQUEST_NULL || requests[2] != MPI_REQUEST_NULL) {
      MPI_Request *open = &requests[requests[0] == MPI_REQUEST_NULL ? 2 : 0];
      switch (way) {
      case 0: MPI_Wait(open, MPI_STATUS_IGNORE); break;
      case 1: MPI_Waitall(3, requests, MPI_STATUSES_IGNORE); break;
      case 2: MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE); break;
      case 3: MPI_Waitsome(3, requests, &count, indices, statuses); break;
      case 4: MPI_Test(open, &flag, statuses); break;
      case 5: MPI_Testall(3, requests, &flag, statuses); break;
      case 6: MPI_Testany(3, requests, &index, &flag, MPI_STATUS_IGNORE); break;
      case 7: MPI_Testsome(3, requests, &count, indices, MPI_STATUSES_IGNORE); break;
      }
    }
    CHECK(in[0][tag - 1] == previous && in[1][tag] == previous);
  }
}

/* Tag 21, twice. */
static void persistent(void) {
  MPI_Request requests[2];
  MPI_Recv_init(in[0], ROOM, MPI_INT, previous, 21, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(out, 21, MPI_INT, next, 21, MPI_COMM_WORLD, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Start(&requests[0]);
  MPI_Start(&requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  /* Both are inactive now. */
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

/* Tags 22 to 24, in communicators that number the ranks otherwise and may reuse a handle. */
static void communicators(void) {
  for (int turn = 0; turn < RANKS; turn++) {
    MPI_Comm turned;
    MPI_Request request;
    int tag = 22 + turn;
    MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + turn) % RANKS, &turned);
    MPI_Irecv(in[0], ROOM, MPI_INT, MPI_ANY_SOURCE, tag, turned, &request);
    MPI_Ssend(out, tag, MPI_INT, (next + turn) % RANKS, tag, turned);
    MPI_Barrier(turned);
    MPI_Comm_free(&turned);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0][0] == previous);
  }
}

static void no_messages(void) {
  MPI_Request request;
  MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Recv(in[0], 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(in[0], 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  request = expect(0, 99);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK(MPI_Send(out, 1, MPI_INT, 1000, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
  CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void collectives(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request;
  int counts[] = {1, 2, 3}, twos[] = {2, 2, 2}, at[] = {0, 10, 20};
  MPI_Bcast(in[0], 5, MPI_INT, 2, world);
  MPI_Reduce(out, in[0], 6, MPI_INT, MPI_SUM, 1, world);
  MPI_Iallreduce(out, in[0], 7, MPI_INT, MPI_SUM, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(in[0][6] == 0 + 1 + 2);
  MPI_Scan(out, in[0], 8, MPI_INT, MPI_SUM, world);
  MPI_Reduce_scatter(out, in[0], counts, MPI_INT, MPI_SUM, world);
  MPI_Reduce_scatter_block(out, in[0], 4, MPI_INT, MPI_SUM, world);
  /* Arguments that MPI ignores may be anything. */
  if (rank == 0) MPI_Gather(MPI_IN_PLACE, 9, MPI_DATATYPE_NULL, in[0], 9, MPI_INT, 0, world);
  else MPI_Gather(out, 9, MPI_INT, NULL, 9, MPI_DATATYPE_NULL, 0, world);
  MPI_Gatherv(out, counts[rank], MPI_INT, in[0], counts, at, MPI_INT, 2, world);
  MPI_Scatter(out, 10, MPI_INT, in[0], 10, MPI_INT, 0, world);
  MPI_Scatterv(out, counts, at, MPI_INT, in[0], counts[rank], MPI_INT, 0, world);
  MPI_Allgather(MPI_IN_PLACE, 1, MPI_DATATYPE_NULL, in[0], 11, MPI_INT, world);
  MPI_Allgatherv(out, counts[rank], MPI_INT, in[0], counts, at, MPI_INT, world);
  MPI_Alltoall(out, 12, MPI_INT, in[0], 12, MPI_INT, world);
  MPI_Alltoallv(out, twos, at, MPI_INT, in[0], twos, at, MPI_INT, world);
}

/* Tags 30 to 32, one for each thread. */
static void threads(void) {
#pragma omp parallel num_threads(THREADS)
  for (int round = 0, slot = omp_get_thread_num(); round < MESSAGES_PER_THREAD; round++) {
    MPI_Request request = expect(slot, 30 + slot);
    send(30 + slot);
    for (int is_done = 0; !is_done; sched_yield()) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  }
}

int main(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  CHECK(provided == MPI_THREAD_MULTIPLE);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  next = (rank + 1) % RANKS;
  previous = (rank + RANKS - 1) % RANKS;
  for (int at = 0; at < ROOM; at++) out[at] = rank;
  blocking();
  completions();
  persistent();
  communicators();
  no_messages();
  collectives();
  threads();
  return MPI_Finalize();
}
