/* What the MPI programs share. Each defines the two versions; this holds `main`.
 *
 * usage: PROGRAM [SIZE [--check]]
 * With --check, rank 0 also runs the serial version, and compares the answers. */
#ifndef JOB_H
#define JOB_H

#include <gomp_profiler.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>

#include "../support/bench.h"

static int rank, ranks;

static uint64_t serial_version(long size);
/* Makes this rank's input. It is not timed. */
static void set_up(long size);
/* Rank 0's result is the answer. */
static uint64_t parallel_version(long size);

static inline void *zeroed(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (memory) return memset(memory, 0, count * size);
  fprintf(stderr, "rank %d is out of memory\n", rank);
  MPI_Abort(MPI_COMM_WORLD, 2);
  exit(2);
}

/* Where the share of rank `number` starts, of `total` items. */
static inline long share_start(long total, int number) { return total * number / ranks; }

int main(int count, char **arguments) {
  int provided;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char *end = "";
  long size = count > 1 ? strtol(arguments[1], &end, 10) : DEFAULT_SIZE;
  bool checks = count == 3 && !strcmp(arguments[2], "--check");
  if (*end || size < ranks || size > MAX_SIZE || count > 2 + checks) {
    if (rank == 0)
      fprintf(stderr, "usage: %s [SIZE [--check]], with SIZE from %d to %d\n", arguments[0], ranks,
              MAX_SIZE);
    MPI_Finalize();
    return 2;
  }

  set_up(size);
  MPI_Barrier(MPI_COMM_WORLD);
  set_parallel_start();
  double start = MPI_Wtime();
  uint64_t answer = parallel_version(size);
  double seconds = MPI_Wtime() - start;
  set_parallel_end();

  bool is_wrong = rank == 0 && checks && answer != serial_version(size);
  if (is_wrong) fprintf(stderr, "%s: wrong answer: the two versions differ\n", arguments[0]);
  else if (rank == 0) printf("parallel_seconds %.9g\nanswer %" PRIu64 "\n", seconds, answer);
  MPI_Finalize();
  return is_wrong;
}

#endif
