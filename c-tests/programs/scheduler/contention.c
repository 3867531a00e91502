/* Runs constructs on a build of the library that counts writes to shared cache lines, and prints
   those counts per construct. */
#include "check.h"

#include <dlfcn.h>

/* The first round warms the team up. */
static void measure(long constructs, void (*work)(long)) {
  void (*take_counts)(uint64_t[2]);
  void *symbol = dlsym(RTLD_DEFAULT, "gomp_rs_take_shared_writes");
  CHECK(symbol);
  memcpy(&take_counts, &symbol, sizeof symbol);
  uint64_t counts[2];
  for (int round = 0; round < 2; round++) {
    work(constructs);
    take_counts(counts);
  }
  printf("%f %f\n", (double)counts[0] / constructs, (double)counts[1] / constructs);
}

static void pass_barriers(long count) {
#pragma omp parallel
  for (long i = 0; i < count; i++) {
#pragma omp barrier
  }
}

CASE(barriers) { measure(100, pass_barriers); }

static void open_regions(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp parallel
    churn(1);
  }
}

CASE(regions) { measure(100, open_regions); }

/* Tasks sleep, so that all of the team takes part however few cores there are. */
static void produce(long count) {
#pragma omp parallel
#pragma omp single
  for (long i = 0; i < count; i++) {
#pragma omp task
    sleep_us(200);
  }
}

CASE(tasks_of_one_producer) { measure(20L * omp_get_max_threads(), produce); }

static void branch(long tasks) {
  if (tasks < 2) {
    sleep_us(200);
    return;
  }
  long left = (tasks - 2) / 2;
#pragma omp task
  branch(left);
#pragma omp task
  branch(tasks - 2 - left);
#pragma omp taskwait
}

static void grow_tree(long count) {
#pragma omp parallel
#pragma omp single
  branch(count);
}

CASE(tasks_in_a_tree) { measure(64L * omp_get_max_threads() - 2, grow_tree); }
