/* Many constructs at once, many times over, to give races their chance. */
#include "teams.h"

static omp_lock_t lock;
static long locked_visits;

/* An uneven tree in which each node picks how to make its children and how to wait for them. */
static uint64_t grow(uint64_t seed, int depth, int as_tasks) {
  uint64_t random = mix(seed), results[4] = {0};
  int count = depth == 0 ? 0 : 1 + random % 4;
#define CHILD(i) results[i] = grow(random + i, depth - 1, as_tasks)
  switch (as_tasks ? (random >> 8) % 5 : 5) {
    case 0:
      for (int i = 0; i < count; i++) {
#pragma omp task shared(results) if ((random >> (16 + i)) % 4) final(depth == 2)
        CHILD(i);
      }
#pragma omp taskwait
      break;
    case 1:
#pragma omp taskgroup
      for (int i = 0; i < count; i++) {
#pragma omp task shared(results) untied
#pragma omp task shared(results)
        CHILD(i);
      }
      break;
    case 2:
#pragma omp taskloop shared(results) grainsize(1)
      for (int i = 0; i < count; i++) CHILD(i);
      break;
    case 3:
      for (int i = 0; i < count; i++) {
#pragma omp task shared(results) depend(inout : results[i % 2])
        CHILD(i);
      }
#pragma omp taskwait depend(in : results[0], results[1])
      break;
    case 4:
      for (int i = 0; i < count; i++) {
#pragma omp task shared(results)
        CHILD(i);
#pragma omp taskyield
      }
#pragma omp taskwait
      break;
    default:
      for (int i = 0; i < count; i++) CHILD(i);
  }
  if (random % 16 == 0) {
    omp_set_lock(&lock);
    locked_visits += as_tasks ? 1 : -1;
    omp_unset_lock(&lock);
  }
  return mix(random + results[0] + 2 * results[1] + 3 * results[2] + 4 * results[3]);
}

CASE(a_tree_of_every_kind_of_wait) {
  omp_init_lock(&lock);
#pragma omp parallel for schedule(dynamic)
  for (int seed = 0; seed < 6; seed++) CHECK_EQ(grow(seed, 8, 1), grow(seed, 8, 0));
  CHECK_EQ(locked_visits, 0);
}

CASE(short_regions_of_changing_size) {
  int most = omp_get_max_threads();
  for (int round = 0; round < 300; round++) {
    int size = 1 + mix(round) % most, ran = 0;
#pragma omp parallel num_threads(size) shared(ran)
    if (mix(round * 64 + omp_get_thread_num()) % 2) {
#pragma omp task shared(ran)
      ADD(ran, 1);
    } else {
      ADD(ran, 1);
    }
    CHECK_EQ(ran, size);
  }
}

/* The pauses straddle the moment at which an idle thread stops spinning and goes to sleep. */
TEAM_CASE(in_single, sleepers_wake_for_a_late_task) {
  static int ran;
  for (int round = 1; round <= 80; round++) {
    for (double until = now() + 1e-6 * (mix(round) % (4 << round % 9)); now() < until;) {}
#pragma omp task
    ADD(ran, 1);
    AWAIT(LOAD(ran) == round);
  }
}

TEAM_CASE(in_single, a_few_tasks_wake_as_many_sleepers) {
  static int arrived;
  int others = omp_get_num_threads() - 1;
  for (int round = 1; round <= 3; round++) {
    sleep_ms(5);
    for (int i = 0; i < others; i++) {
#pragma omp task
      {
        ADD(arrived, 1);
        AWAIT(LOAD(arrived) >= round * others);
      }
    }
    AWAIT(LOAD(arrived) == round * others);
  }
}

static long count_leaves(int depth) {
  if (depth == 0) return 1;
  long leaves = 0;
#pragma omp taskgroup task_reduction(+ : leaves)
  for (int i = 0; i < 3; i++) {
#pragma omp task in_reduction(+ : leaves)
    {
      long below = count_leaves(depth - 1);
      leaves += below;
    }
  }
  return leaves;
}

TEAM_CASE(in_single, task_reductions_nest) { CHECK_EQ(count_leaves(7), 2187); }

CASE(task_reductions_of_regions_and_loops_repeat) {
  for (int round = 0; round < 20; round++) {
    long sum = 0, evens = 0;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp for reduction(task, + : evens) schedule(dynamic, 7)
      for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+ : evens)
        evens += i % 2 == 0;
      }
      CHECK_EQ(evens, 50);
#pragma omp single nowait
#pragma omp taskloop in_reduction(+ : sum) grainsize(3) nogroup
      for (int i = 1; i <= 100; i++) sum += i;
    }
    CHECK_EQ(sum, 5050);
  }
}

/* After each cancelled region, the pool and its barriers must be as good as new. */
CASE(cancelled_regions_leave_the_pool_sound) {
  CHECK(omp_get_cancellation());
  for (int round = 0; round < 40; round++) {
#pragma omp parallel
    for (int step = 0;; step++) {
      for (int i = 0; i < 3; i++) {
#pragma omp task depend(inout : locked_visits)
        churn(100);
      }
#pragma omp cancel parallel if (step == round % 3 && thread_num() == round % omp_get_num_threads())
#pragma omp for schedule(dynamic)
      for (int i = 0; i < 20; i++) churn(100);
    }
    int sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (int i = 1; i <= 100; i++) sum += i;
    CHECK_EQ(sum, 5050);
  }
}

CASE(a_cancelled_loop_does_not_cancel_the_next) {
  CHECK(omp_get_cancellation());
  static int sums[30];
#pragma omp parallel
  for (int round = 0; round < 30; round++) {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 1000; i++) {
#pragma omp cancel for if (i >= round)
    }
#pragma omp for schedule(dynamic)
    for (int i = 1; i <= 100; i++) {
#pragma omp cancel for if (sums[round] < 0)
      ADD(sums[round], i);
    }
    CHECK_EQ(sums[round], 5050);
  }
}

TEAM_CASE(in_single, a_cancelled_taskgroup_spares_its_neighbours) {
  CHECK(omp_get_cancellation());
  for (int group = 0; group < 40; group++) {
#pragma omp task
    {
      int ran = 0;
#pragma omp taskgroup
      for (int i = 0; i < 200; i++) {
#pragma omp task shared(ran) if (i != 10)
        {
          ADD(ran, 1);
#pragma omp cancel taskgroup if (group % 2 && i == 10)
        }
      }
      CHECK(group % 2 ? ran <= 11 : ran == 200);
    }
  }
}
