/* The task construct's clauses, and the ways to wait for tasks. */
#include "teams.h"

TEAM_CASE(in_single, if_false_runs_before_the_creator_goes_on) {
  for (int i = 0; i < 500; i++) {
    int ran_on = -1;
#pragma omp task if (0) shared(ran_on)
    {
      CHECK(!omp_in_final());
      ran_on = thread_num();
    }
    CHECK_EQ(ran_on, thread_num());
  }
}

TEAM_CASE(in_single, children_may_outlive_an_undeferred_task) {
  static int parent_ended, children;
#pragma omp taskgroup
  {
#pragma omp task if (0)
    for (int i = 0; i < 8; i++) {
#pragma omp task
      {
        AWAIT(LOAD(parent_ended));
        ADD(children, 1);
      }
    }
    STORE(parent_ended, 1);
  }
  CHECK_EQ(children, 8);
}

static void descend_included(int depth, int thread, int *visits) {
  CHECK(omp_in_final());
  CHECK_EQ(thread_num(), thread);
  ++*visits;
  for (int i = 0; depth > 0 && i < 2; i++) {
#pragma omp task final(0)
    descend_included(depth - 1, thread, visits);
  }
}

TEAM_CASE(in_single, final_includes_all_descendants) {
  for (int i = 0; i < 200; i++) {
#pragma omp task final(i % 2)
    if (i % 2) {
      int visits = 0;
      descend_included(4, thread_num(), &visits);
      CHECK_EQ(visits, 31);
    } else {
      CHECK(!omp_in_final());
    }
    CHECK(!omp_in_final());
  }
}

static long fib(int n) {
  if (n < 2) return n;
  long a, b;
#pragma omp task shared(a) untied final(n < 6) mergeable
  a = fib(n - 1);
#pragma omp task shared(b) if (n % 5) priority(n % 3)
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

TEAM_CASE(in_single, untied_and_mergeable_mix_with_the_rest) { CHECK_EQ(fib(19), 4181); }

CASE(tasks_outside_any_team_run_at_once) {
  int ran = 0;
  for (int i = 0; i < 1000; i++) {
#pragma omp task shared(ran) depend(inout : ran) priority(1)
    ran++;
    CHECK_EQ(ran, i + 1);
  }
#pragma omp taskyield
#pragma omp taskgroup
  CHECK_EQ(fib(15), 610);
#pragma omp barrier
}

TEAM_CASE(unaided, higher_priorities_run_first) {
  static int last = 100, ran;
  CHECK_EQ(omp_get_max_task_priority(), 20);
  for (int i = 0; i < 40; i++) {
    int priority = mix(i) % 21;
#pragma omp task priority(priority)
    {
      CHECK(priority <= last);
      last = priority;
      ran++;
    }
  }
#pragma omp taskwait
  CHECK_EQ(ran, 40);
}

/* The compiler would fold an alignment test on an address that it can see. */
static __attribute__((noipa)) void check_copy(const unsigned char *bytes, size_t size,
                                              size_t alignment, unsigned char fill) {
  CHECK_EQ((uintptr_t)bytes % alignment, 0);
  for (size_t i = 0; i < size; i++) CHECK_EQ(bytes[i], fill);
}

#define TASK_WITH_COPY(size, alignment, i)                                       \
  do {                                                                           \
    struct { _Alignas(alignment) unsigned char bytes[size]; } block;             \
    memset(&block, i, sizeof block);                                             \
    PRAGMA(omp task firstprivate(block) if (i % 7))                              \
    {                                                                            \
      check_copy(block.bytes, size, alignment, i);                               \
      memset(&block, ~i, sizeof block);                                          \
    }                                                                            \
    check_copy(block.bytes, size, alignment, i);                                 \
  } while (0)

TEAM_CASE(in_single, firstprivate_keeps_size_and_alignment) {
  for (int i = 0; i < 100; i++) {
    TASK_WITH_COPY(1, 1, i);
    TASK_WITH_COPY(40, 32, i);
    TASK_WITH_COPY(130, 64, i);
    TASK_WITH_COPY(300, 256, i);
    TASK_WITH_COPY(5000, 4096, i);
  }
  TASK_WITH_COPY(300000, 16, 1);
}

TEAM_CASE(in_single, firstprivate_arrays_of_every_length) {
  for (int length = 1; length < 1200; length++) {
    unsigned char bytes[length];
    memset(bytes, length, length);
#pragma omp task firstprivate(bytes)
    check_copy(bytes, length, 1, length);
    memset(bytes, ~length, length);
  }
}

TEAM_CASE(in_single, taskwait_does_not_await_grandchildren) {
  omp_event_handle_t event = 0;
  static int grandchild_ran;
#pragma omp task shared(event)
  {
    omp_event_handle_t own = 0;
#pragma omp task detach(own)
    STORE(grandchild_ran, 1);
    event = own;
  }
#pragma omp taskwait
  omp_fulfill_event(event);
}

static void spawn_unawaited(int depth, int *count) {
  ADD(*count, 1);
  for (int i = 0; depth > 0 && i < 3; i++) {
#pragma omp task
    spawn_unawaited(depth - 1, count);
  }
}

TEAM_CASE(in_single, taskgroups_await_descendants_and_nest) {
  for (int i = 0; i < 20; i++) {
#pragma omp task
    {
      int outer = 0, inner = 0;
#pragma omp taskgroup
      {
        spawn_unawaited(4, &outer);
#pragma omp taskgroup
        spawn_unawaited(3, &inner);
        CHECK_EQ(LOAD(inner), 40);
        spawn_unawaited(4, &outer);
      }
      CHECK_EQ(outer, 242);
    }
  }
}

CASE(barriers_complete_all_tasks) {
  static int counts[20];
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  {
    threads++;
    for (int round = 0; round < 19; round++) {
      spawn_unawaited(2, &counts[round]);
#pragma omp barrier
      CHECK_EQ(LOAD(counts[round]), 13 * omp_get_num_threads());
    }
    spawn_unawaited(2, &counts[19]);
  }
  CHECK_EQ(counts[19], 13 * threads);
}

TEAM_CASE(in_single, a_task_opens_a_region_with_tasks_of_its_own) {
  omp_set_max_active_levels(2);
  for (int i = 0; i < 12; i++) {
#pragma omp task final(i % 3 == 0)
    {
      int count = 0;
#pragma omp parallel num_threads(2) shared(count)
      {
        CHECK(!omp_in_final());
        spawn_unawaited(3, &count);
      }
      CHECK_EQ(count, 80);
    }
  }
}
