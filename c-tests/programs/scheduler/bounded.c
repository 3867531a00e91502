/* Huge numbers of tasks, which must run in little memory. The test reads the peak from outside. */
#include "teams.h"

#include <pthread.h>

static __thread long ran_here;

static void expect_tasks(long expected, void (*producer)(long)) {
  long ran = 0;
#pragma omp parallel reduction(+ : ran)
  {
#pragma omp single
    producer(expected);
    ran = ran_here;
  }
  CHECK_EQ(ran, expected);
}

static void produce(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp task
    ran_here++;
  }
}

CASE(a_producer_of_100_million) { expect_tasks(100000000, produce); }

static void produce_on_distinct_addresses(long count) {
  /* Never touched, so it takes no memory. */
  char *cells = malloc(count);
  CHECK(cells);
  for (long i = 0; i < count; i++) {
#pragma omp task depend(out : cells[i])
    ran_here++;
  }
#pragma omp taskwait
  free(cells);
}

CASE(ten_million_on_distinct_addresses) { expect_tasks(10000000, produce_on_distinct_addresses); }

static long turn;

static void produce_on_one_address(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp task depend(inout : turn)
    {
      CHECK_EQ(turn++, i);
      ran_here++;
    }
  }
}

CASE(ten_million_in_one_inout_chain) { expect_tasks(10000000, produce_on_one_address); }

static void produce_readers(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp task depend(in : turn)
    ran_here++;
  }
}

CASE(two_million_readers_of_one_address) { expect_tasks(2000000, produce_readers); }

static void make_next(long left) {
  if (left == 0) return;
#pragma omp task
  {
    ran_here++;
    make_next(left - 1);
  }
}

CASE(ten_million_that_each_make_the_next) { expect_tasks(10000000, make_next); }

static void produce_orphans(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp task if (0)
#pragma omp task
    ran_here++;
  }
}

CASE(ten_million_that_outlive_undeferred_parents) { expect_tasks(10000000, produce_orphans); }

static void produce_in_a_task(long count) {
#pragma omp taskgroup
#pragma omp task
  produce(count);
}

CASE(a_producer_of_ten_million_in_a_task) { expect_tasks(10000000, produce_in_a_task); }

CASE(two_million_in_one_chain_on_one_thread) { expect_tasks(2000000, produce_on_one_address); }

/* The waiter checks each link's ancestry: if that walked the chain, this would never end. */
static void await_chain(long count) {
#pragma omp taskgroup
  make_next(count);
}

CASE(a_waiter_beside_a_chain_of_two_million) { expect_tasks(2000000, await_chain); }

static void produce_by_taskloop(long count) {
#pragma omp taskloop grainsize(1)
  for (long i = 0; i < count; i++) ran_here++;
}

CASE(a_taskloop_of_ten_million_pieces) { expect_tasks(10000000, produce_by_taskloop); }

static void produce_by_many_taskloops(long count) {
  for (long loop = 0; loop < count / 2; loop++) {
#pragma omp taskloop grainsize(1) nogroup
    for (int i = 0; i < 2; i++) ran_here++;
  }
}

CASE(a_million_taskloops_with_no_group) { expect_tasks(2000000, produce_by_many_taskloops); }

static void nest_regions_with_a_task(int levels) {
  if (levels == 0) return;
#pragma omp parallel num_threads(1)
#pragma omp task
  nest_regions_with_a_task(levels - 1);
}

CASE(five_thousand_nested_regions_with_a_task) { nest_regions_with_a_task(5000); }

/* One thread runs far ahead of another that never reaches a barrier in between. */
CASE(a_million_loops_without_a_barrier) {
  static int arrived;
  long ran = 0;
#pragma omp parallel reduction(+ : ran)
  for (int round = 0; round < 1000000; round++) {
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 2; i++) ran++;
    if (round % 10000 == 0) {
      ADD(arrived, 1);
      AWAIT(LOAD(arrived) >= (round / 10000 + 1) * omp_get_num_threads());
    }
  }
  CHECK_EQ(ran, 2000000);
}

/* The barriers keep the threads in step, as they would be with a core each. */
static void produce_in_step(void (*produce_some)(void), int rounds) {
  pthread_barrier_t step;
  pthread_barrier_init(&step, NULL, omp_get_max_threads());
#pragma omp parallel
  for (int round = 0; round < rounds; round++) {
    produce_some();
    pthread_barrier_wait(&step);
  }
}

static void produce_tiles(void) {
  for (int i = 0; i < 100; i++) {
    char tile[1000] = {1};
#pragma omp task firstprivate(tile)
    CHECK_EQ(tile[0], 1);
  }
}

CASE(every_thread_produces) { produce_in_step(produce_tiles, 50); }

static void produce_links(void) {
  static __thread long own_chain;
  long *chain = &own_chain;
  for (int i = 0; i < 200; i++) {
#pragma omp task depend(inout : chain[0])
    ++*chain;
  }
}

CASE(every_thread_produces_a_chain) { produce_in_step(produce_links, 80); }
