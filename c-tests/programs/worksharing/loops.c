/* The order in which loops hand out their chunks. */
#include "check.h"

#include <sys/resource.h>

/* Tiny and uneven, which invites a runtime to move ranges between threads. */
static void uneven_work(int i, int count) { churn(i < count / 4 ? 40 : 1); }

#define CHECK_CHUNKS_RISE(type, ...)                \
  do {                                              \
    type least = 0;                                 \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait)    \
    for (type i = 0; i < (type)count; i++) {        \
      CHECK(i >= least);                            \
      least = i + 1;                                \
      uneven_work(i, count);                        \
    }                                               \
  } while (0)

CASE(each_threads_chunks_rise) {
  omp_set_schedule(omp_sched_dynamic, 1);
  /* With a bound that it cannot see, GCC keeps the calls for unsigned long long. */
  for (volatile int count = 2000; count <= 50000; count += 12000) {
#pragma omp parallel
    {
      CHECK_CHUNKS_RISE(int, dynamic);
      CHECK_CHUNKS_RISE(int, monotonic : dynamic);
      CHECK_CHUNKS_RISE(int, nonmonotonic : dynamic, 3);
      CHECK_CHUNKS_RISE(int, runtime);
      CHECK_CHUNKS_RISE(int, guided);
      CHECK_CHUNKS_RISE(unsigned long long, dynamic);
      CHECK_CHUNKS_RISE(unsigned long long, nonmonotonic : runtime);
    }
  }
}

/* The tiny iterations around the one that waits would invite a runtime to claim them with it. */
CASE(an_iteration_may_wait_for_all_others) {
  enum { COUNT = 20000 };
  for (int waiter = 0; waiter < COUNT; waiter += COUNT / 5 + 1) {
    int done = 0, last = -1;
#pragma omp parallel for schedule(dynamic) firstprivate(last)
    for (int i = 0; i < COUNT; i++) {
      CHECK(i > last);
      last = i;
      if (i == waiter) AWAIT(LOAD(done) == COUNT - 1);
      ADD(done, 1);
    }
  }
}

CASE(long_iterations_after_tiny_ones_get_a_thread_each) {
  enum { TINY = 20000 };
  int threads = omp_get_max_threads(), met = 0;
#pragma omp parallel for schedule(dynamic)
  for (int i = -TINY; i < TINY; i++) {
    if (i < 0 || i >= threads) continue;
    ADD(met, 1);
    AWAIT(LOAD(met) == threads);
  }
}

CASE(the_last_chunk_is_its_threads_last) {
  for (int round = 0; round < 12; round++) {
    int count = 20000 + 997 * round, last = -1, linear = 5;
    long sum = 0;
#pragma omp parallel for schedule(nonmonotonic : dynamic, 1 + round % 3) lastprivate(last) \
    linear(linear : 2) reduction(+ : sum)
    for (int i = 0; i < count; i++) {
      CHECK_EQ(linear, 5 + 2 * i);
      uneven_work(last = i, count);
      linear += 2;
      sum += i;
    }
    CHECK_EQ(last, count - 1);
    CHECK_EQ(linear, 5 + 2 * count);
    CHECK_EQ(sum, (long)count * (count - 1) / 2);
  }
}

CASE(tiny_chunks_run_exactly_once) {
  static unsigned char hits[100003];
#pragma omp parallel
  for (int round = 0; round < 4; round++) {
#pragma omp for schedule(dynamic) nowait
    for (int i = LENGTH(hits) - 1; i >= 0; i--) {
      uneven_work(i, LENGTH(hits));
      ADD(hits[i], 1);
    }
  }
  for (int i = 0; i < LENGTH(hits); i++) CHECK_EQ(hits[i], 4);
}

/* Every earlier iteration has started, but for those that other threads have just taken. */
CASE(long_dynamic_chunks_start_in_order) {
  static int started;
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 150; i++) {
    CHECK(ADD(started, 1) > i - omp_get_num_threads());
    sleep_us(200);
  }
}

CASE(static_schedules_match_the_compilers) {
  static int owners[1000];
  for (int chunk = 0; chunk < 4; chunk++) {
    omp_set_schedule(omp_sched_static, chunk);
#pragma omp parallel
    {
      if (chunk == 0) {
#pragma omp for schedule(static)
        for (int i = 0; i < 1000; i++) owners[i] = omp_get_thread_num();
      } else {
#pragma omp for schedule(static, chunk)
        for (int i = 0; i < 1000; i++) owners[i] = omp_get_thread_num();
      }
#pragma omp for schedule(runtime)
      for (int i = 0; i < 1000; i++) CHECK_EQ(owners[i], omp_get_thread_num());
    }
  }
}

CASE(chunks_stay_whole) {
  static int dynamic[7000], guided[7000];
#pragma omp parallel
  {
#pragma omp for schedule(dynamic, 7) nowait
    for (int i = 0; i < 7000; i++) dynamic[i] = omp_get_thread_num();
#pragma omp for schedule(guided, 7)
    for (int i = 0; i < 7000; i++) guided[i] = omp_get_thread_num();
  }
  for (int i = 1, run_start = 0; i < 7000; i++) {
    CHECK_EQ(dynamic[i], dynamic[i - i % 7]);
    if (guided[i] == guided[i - 1]) continue;
    CHECK(i - run_start >= 7);
    run_start = i;
  }
}

CASE(ordered_sections_may_be_skipped) {
  for (omp_sched_t kind = omp_sched_static; kind <= omp_sched_guided; kind++) {
    int last = -1, count = 0;
    omp_set_schedule(kind, 2);
#pragma omp parallel for ordered schedule(runtime)
    for (int i = 0; i < 400; i++) {
      if (i % 10 > 4) continue;
#pragma omp ordered
      {
        CHECK(i > last);
        last = i;
        count++;
      }
    }
    CHECK_EQ(count, 200);
  }
}

/* A turn wakes the thread that waits for it, not all that sleep. Run this with a passive policy. */
CASE(a_turn_wakes_few_of_a_large_team) {
  enum { TURNS = 1000, SLEEPS_PER_TURN = 8 };
  int next = 0;
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 0; i < TURNS; i++) {
#pragma omp ordered
    {
      CHECK_EQ(next++, i);
      sleep_us(100);
    }
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  CHECK(usage.ru_nvcsw < SLEEPS_PER_TURN * TURNS);
}

CASE(a_doacross_wavefront_counts_paths) {
  enum { SIDE = 17 };
  for (omp_sched_t kind = omp_sched_static; kind <= omp_sched_guided; kind++) {
    long paths[SIDE][SIDE] = {{0}};
    omp_set_schedule(kind, 1);
#pragma omp parallel for ordered(2) schedule(runtime)
    for (int i = 0; i < SIDE; i++) {
      for (int j = 0; j < SIDE; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
        paths[i][j] = i == 0 || j == 0 ? 1 : paths[i - 1][j] + paths[i][j - 1];
#pragma omp ordered depend(source)
      }
    }
    CHECK_EQ(paths[SIDE - 1][SIDE - 1], 601080390);
  }
}
