/* Error handlers that leave a region of one thread by `longjmp`, and the stack that regions take. */
#include "check.h"
#include "workload.h"

#include <pthread.h>
#include <setjmp.h>

static __thread jmp_buf handler;

static __attribute__((noipa)) void fail(void) { longjmp(handler, 1); }

static void fail_in_a_region(void) {
#pragma omp parallel if (0)
  fail();
}

static void fail_in_a_loop(void) {
#pragma omp parallel for schedule(dynamic) num_threads(1)
  for (int i = 0; i < 10; i++)
    if (i == 5) fail();
}

static void fail_in_a_section(void) {
#pragma omp parallel sections num_threads(1)
  {
    churn(1);
#pragma omp section
    fail();
  }
}

static void fail_in_a_league(void) {
#pragma omp teams num_teams(2)
  fail();
}

static void fail_in_a_target_region(void) {
  void (*call)(void) = fail;
#pragma omp target firstprivate(call)
  call();
}

static __attribute__((noipa)) void overwrite_the_stack(void) {
  volatile char bytes[16384];
  for (int i = 0; i < LENGTH(bytes); i++) bytes[i] = -1;
}

static __attribute__((noipa)) void survive(void (*failure)(void)) {
  if (!setjmp(handler)) failure();
  overwrite_the_stack();
}

static void survive_each_kind_of_region(void) {
  survive(fail_in_a_region);
  survive(fail_in_a_loop);
  survive(fail_in_a_section);
}

CASE(longjmp_leaves_regions_of_one_thread) {
  int threads = omp_get_max_threads();
  for (int round = 1; round <= 2000; round++) {
    survive_each_kind_of_region();
    CHECK_EQ(omp_get_level(), 3 * round);
    CHECK(!omp_in_parallel());
    if (round % 500 == 1) CHECK_EQ(run_region(), threads);
  }
}

CASE(longjmp_leaves_a_league_and_a_target_region) {
  int threads = omp_get_max_threads();
  for (int round = 0; round < 1000; round++) {
    survive(round % 2 ? fail_in_a_target_region : fail_in_a_league);
    CHECK_EQ(omp_get_level(), 0);
    if (round % 333 == 0) CHECK_EQ(run_region(), threads);
  }
}

static void survive_inside_a_region(int first_to_fail) {
  for (int round = 0; round < 100; round++) {
    int finished = 0;
#pragma omp parallel
    {
      CHECK_EQ(omp_get_level(), 1);
      if (thread_num() >= first_to_fail) survive_each_kind_of_region();
      ADD(finished, 1);
    }
    CHECK_EQ(finished, omp_get_max_threads());
  }
  CHECK_EQ(omp_get_level(), 0);
  CHECK_EQ(run_region(), omp_get_max_threads());
}

CASE(longjmp_leaves_a_workers_nested_region) { survive_inside_a_region(1); }

CASE(longjmp_leaves_every_threads_nested_region) { survive_inside_a_region(0); }

static void *fail_after_a_team(void *unused) {
  CHECK(run_region() > 1);
  survive(fail_in_a_region);
  return unused;
}

CASE(a_thread_that_has_jumped_leaves_no_workers_behind) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, fail_after_a_team, NULL), 0);
  pthread_join(thread, NULL);
  AWAIT(threads_in_process() == 1);
}

enum { DEPTH = 16 };
static uintptr_t frames[DEPTH + 1];
static int sum;

#define RECURSION(name, directive, loop)                 \
  static __attribute__((noipa)) void name(int level) {   \
    frames[level] = (uintptr_t)__builtin_frame_address(0); \
    if (level == DEPTH) return;                          \
    PRAGMA(omp directive num_threads(1))                 \
    loop { name(level + 1); }                            \
  }

RECURSION(region, parallel, )
RECURSION(loop, parallel for schedule(dynamic), for (int i = 0; i < 1; i++))
RECURSION(sections, parallel sections, )
RECURSION(reduction, parallel reduction(task, + : sum), )

#define SHOW_STACK(name) \
  (name(0), printf(#name " %zu\n", (size_t)(frames[0] - frames[DEPTH]) / DEPTH))

CASE(stack_per_level) {
  SHOW_STACK(region);
  SHOW_STACK(loop);
  SHOW_STACK(sections);
  SHOW_STACK(reduction);
}
