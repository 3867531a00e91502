/* Regions, barriers, single, sections, critical, atomic and locks. */
#include "check.h"

CASE(each_thread_number_appears_once) {
  static int seen[64];
  int threads = omp_get_max_threads();
  CHECK(!omp_in_parallel() && omp_get_num_threads() == 1 && omp_get_level() == 0);
#pragma omp parallel
  {
    CHECK_EQ(omp_get_num_threads(), threads);
    CHECK_EQ(omp_in_parallel(), threads > 1);
    ADD(seen[omp_get_thread_num()], 1);
#pragma omp master
    CHECK_EQ(gettid(), getpid());
  }
  for (int i = 0; i < LENGTH(seen); i++) CHECK_EQ(seen[i], i < threads);
}

CASE(no_thread_passes_a_barrier_early) {
  static int rounds[64];
#pragma omp parallel
  for (int round = 1; round <= 100; round++) {
    rounds[omp_get_thread_num()] = round;
#pragma omp barrier
    for (int i = 0; i < omp_get_num_threads(); i++) CHECK_EQ(rounds[i], round);
#pragma omp barrier
  }
}

/* A runtime that keeps a fixed ring of constructs would make the others wait for thread 0. */
CASE(threads_run_far_ahead_without_barriers) {
  enum { ROUNDS = 300 };
  static int finished, singles, sections, iterations;
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) AWAIT(LOAD(finished) == omp_get_num_threads() - 1);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp single nowait
      ADD(singles, 1);
#pragma omp sections nowait
      {
        ADD(sections, 1);
#pragma omp section
        ADD(sections, 10);
      }
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < 5; i++) ADD(iterations, 1);
    }
    ADD(finished, 1);
  }
  CHECK_EQ(singles, ROUNDS);
  CHECK_EQ(sections, 11 * ROUNDS);
  CHECK_EQ(iterations, 5 * ROUNDS);
}

static void share_work(int round, int *total) {
  int value = -1;
#pragma omp single copyprivate(value)
  value = round;
  CHECK_EQ(value, round);
#pragma omp for schedule(guided)
  for (int i = 0; i < 10; i++) ADD(*total, 1);
  CHECK(LOAD(*total) >= 10 * (round + 1));
}

CASE(orphaned_constructs_work_with_and_without_a_team) {
  int alone = 0, together = 0;
  for (int round = 0; round < 40; round++) share_work(round, &alone);
#pragma omp parallel
  for (int round = 0; round < 40; round++) share_work(round, &together);
  CHECK(alone == 400 && together == 400);
}

CASE(a_nested_region_leaves_the_outer_loop_intact) {
  int total = 0;
  for (int levels = 1; levels <= 2; levels++) {
    omp_set_max_active_levels(levels);
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
    for (int outer = 0; outer < 20; outer++) {
      int outer_thread = thread_num();
#pragma omp parallel for schedule(dynamic) num_threads(3) reduction(+ : total)
      for (int inner = 0; inner < 10; inner++) {
        CHECK_EQ(omp_get_level(), 2);
        CHECK_EQ(omp_get_ancestor_thread_num(1), outer_thread);
        total++;
      }
      CHECK_EQ(thread_num(), outer_thread);
    }
  }
  CHECK_EQ(total, 400);
}

/* Now and then the holder loses its core, so that the waiters must sleep. */
static void slow_increment(long *counter) {
  long before = *counter;
  if (before % 500 == 0) sleep_us(200);
  *counter = before + 1;
}

CASE(critical_sections_and_atomics_exclude) {
  static long unnamed, first, second;
  static long double wide;
#pragma omp parallel for
  for (int i = 0; i < 5000; i++) {
#pragma omp critical
    slow_increment(&unnamed);
#pragma omp critical(first)
    {
      slow_increment(&first);
#pragma omp critical(second)
      slow_increment(&second);
#pragma omp atomic
      wide += 1;
    }
#pragma omp critical(second)
    slow_increment(&second);
#pragma omp atomic
    wide += 1;
  }
  CHECK(unnamed == 5000 && first == 5000 && second == 10000 && wide == 10000);
}

CASE(locks_exclude) {
  static long plain_count, nested_count;
  omp_lock_t plain;
  omp_nest_lock_t nested;
  memset(&plain, 0xff, sizeof plain);
  memset(&nested, 0xff, sizeof nested);
  omp_init_lock(&plain);
  omp_init_nest_lock(&nested);
#pragma omp parallel for
  for (int i = 0; i < 5000; i++) {
    if (i % 2 || !omp_test_lock(&plain)) omp_set_lock(&plain);
    CHECK(!omp_test_lock(&plain));
    slow_increment(&plain_count);
    omp_unset_lock(&plain);
    omp_set_nest_lock(&nested);
    CHECK_EQ(omp_test_nest_lock(&nested), 2);
    omp_unset_nest_lock(&nested);
    slow_increment(&nested_count);
    omp_unset_nest_lock(&nested);
  }
  omp_destroy_lock(&plain);
  omp_destroy_nest_lock(&nested);
  CHECK(plain_count == 5000 && nested_count == 5000);
}

/* The standard forbids it, but libgomp allows it, and programs use locks as semaphores. */
CASE(another_thread_may_unset_a_lock) {
  omp_lock_t lock;
  static int sent;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    sent = 1;
    omp_unset_lock(&lock);
#pragma omp task
    churn(1);
  } else {
    omp_set_lock(&lock);
    CHECK(sent);
  }
}
