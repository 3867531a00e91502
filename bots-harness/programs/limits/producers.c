/* Makes empty tasks by the million. The figure of interest is the peak memory. */
#include "bench.h"

static uint64_t count(void) { return options.size; }

static uint64_t plain(void) {
#pragma omp parallel
#pragma omp single
  for (long i = 0; i < options.size; i++) {
#pragma omp task
    tally++;
  }
  return tally_total();
}

/* Every task writes a new address and reads the one written LAG tasks before. So the runtime must
 * both hold back the producer and forget old addresses. */
static uint64_t depend(void) {
  enum { LAG = 8 };
  /* Never touched, so it takes no memory. */
  char *tokens = allocate(options.size + LAG);
#pragma omp parallel
#pragma omp single
  for (long i = 0; i < options.size; i++) {
#pragma omp task depend(in : tokens[i]) depend(out : tokens[i + LAG])
    tally++;
  }
  free(tokens);
  return tally_total();
}

static void make_next(long left) {
  if (left == 0) return;
#pragma omp task
  {
    tally++;
    make_next(left - 1);
  }
}

static uint64_t chain(void) {
  ON_ONE_THREAD_OF_A_TEAM(make_next(options.size));
  return tally_total();
}

#define PRODUCER(function)                                                                         \
  {.name = #function, .size_means = "tasks", .default_size = 1000000, .max_size = 1L << 36,        \
   .per_operation = true, .expected = count, .parallel = function}

const struct benchmark benchmarks[] = {PRODUCER(plain), PRODUCER(depend), PRODUCER(chain), {0}};
