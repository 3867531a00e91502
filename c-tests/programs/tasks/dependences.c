/* The depend clause. */
#include "teams.h"

enum { CELLS = 12 };

/* Each step reads two cells and updates one; they may coincide. With `as_tasks` off, this is
   the serial order that the graph must reproduce. */
static uint64_t run_graph(uint64_t seed, int steps, int as_tasks) {
  uint64_t cells[CELLS] = {0}, digest = 0;
  for (int step = 0; step < steps; step++) {
    uint64_t random = mix(seed * steps + step);
    uint64_t *out = &cells[random % CELLS];
    const uint64_t *a = &cells[(random >> 8) % CELLS], *b = &cells[(random >> 16) % CELLS];
    if (!as_tasks) {
      *out = mix(*out + *a * 3 + *b);
      continue;
    }
#pragma omp task depend(in : *a, *b) depend(inout : *out) if ((random >> 24) % 64) \
    priority((random >> 32) % 3)
    {
      uint64_t value = *out + *a * 3;
      churn((random >> 40) % 300);
      *out = mix(value + *b);
    }
    if ((random >> 52) % 200 == 0) {
#pragma omp taskwait depend(in : *b)
    }
  }
#pragma omp taskwait
  for (int i = 0; i < CELLS; i++) digest = mix(digest + cells[i]);
  return digest;
}

TEAM_CASE(in_single, a_random_graph_gives_the_serial_result) {
  CHECK_EQ(run_graph(1, 6000, 1), run_graph(1, 6000, 0));
}

TEAM_CASE(in_single, many_graphs_run_at_once) {
  for (int seed = 0; seed < 30; seed++) {
#pragma omp task
    CHECK_EQ(run_graph(seed, 200, 1), run_graph(seed, 200, 0));
  }
}

TEAM_CASE(in_single, readers_run_together) {
  static int value, arrived;
#pragma omp task depend(out : value)
  {
    sleep_ms(2);
    value = 1;
  }
  for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : value)
    {
      ADD(arrived, 1);
      AWAIT(LOAD(arrived) == 2);
      CHECK_EQ(value, 1);
    }
  }
#pragma omp task depend(out : value)
  value = 2;
}

TEAM_CASE(in_single, only_siblings_are_ordered) {
  static int value;
#pragma omp task depend(out : value)
  {
#pragma omp task depend(inout : value)
    value++;
#pragma omp taskwait
    CHECK_EQ(value, 1);
  }
}

TEAM_CASE(in_single, the_order_outlives_the_parent) {
  static int counts[100];
#pragma omp taskgroup
  for (int parent = 0; parent < 100; parent++) {
#pragma omp task if (parent % 2)
    for (int i = 0; i < 20; i++) {
#pragma omp task depend(inout : counts[parent])
      CHECK_EQ(counts[parent]++, i);
    }
  }
  for (int parent = 0; parent < 100; parent++) CHECK_EQ(counts[parent], 20);
}

TEAM_CASE(in_single, mutexinoutset_excludes) {
  static int sums[3];
  for (int round = 1; round <= 10; round++) {
    for (int i = 0; i < 60; i++) {
      int *a = &sums[i % 3], *b = &sums[(i + 1) % 3];
#pragma omp task depend(mutexinoutset : *a, *b)
      {
        int before = *a;
        churn(500);
        *a = before + 1;
        ++*b;
      }
    }
#pragma omp task depend(in : sums[0], sums[1], sums[2])
    for (int i = 0; i < 3; i++) CHECK_EQ(sums[i], 40 * round);
  }
}

TEAM_CASE(in_single, depend_objects_change_kind) {
  static int value;
  omp_depend_t object;
#pragma omp depobj(object) depend(inout : value)
  for (int i = 0; i < 200; i++) {
#pragma omp depobj(object) update(inout)
#pragma omp task depend(depobj : object)
    CHECK_EQ(value++, i);
#pragma omp depobj(object) update(in)
#pragma omp task depend(depobj : object)
    CHECK_EQ(value, i + 1);
  }
#pragma omp depobj(object) destroy
}

TEAM_CASE(in_single, thousands_of_items_or_none) {
  static int cells[3000];
  for (int i = 0; i < 3000; i++) {
#pragma omp task depend(out : cells[i])
    cells[i] = 1;
  }
  for (int count = 0; count <= 3000; count += 1500) {
#pragma omp task depend(iterator(j = 0 : count), in : cells[j])
    for (int i = 0; i < count; i++) CHECK_EQ(cells[i], 1);
  }
#pragma omp task depend(iterator(j = 0 : 6000), out : cells[j / 2])
  memset(cells, 0, sizeof cells);
}

TEAM_CASE(in_single, taskwait_depend_awaits_only_what_it_names) {
  static int named, other;
  omp_event_handle_t event = 0;
#pragma omp task depend(out : other) detach(event)
  other = 1;
#pragma omp task depend(out : named)
  named = 1;
#pragma omp task depend(inout : named)
  named *= 5;
#pragma omp taskwait depend(in : named)
  CHECK_EQ(named, 5);
  omp_fulfill_event(event);
}

/* The group's task waits for a task from before the group, which nobody else will run. */
TEAM_CASE(unaided, a_taskgroup_runs_a_predecessor_from_outside_it) {
  static int value;
#pragma omp task depend(out : value)
  value = 1;
#pragma omp taskgroup
  {
#pragma omp task depend(inout : value)
    value *= 3;
  }
  CHECK_EQ(value, 3);
}

CASE(implicit_tasks_keep_their_graphs_apart_across_barriers) {
#pragma omp parallel
  {
    int count = 0;
    for (int round = 0; round < 10; round++) {
      for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : count) shared(count)
        CHECK_EQ(count++, 10 * round + i);
      }
#pragma omp barrier
      CHECK_EQ(count, 10 * round + 10);
    }
  }
}
