/* Target constructs whose results are the same on the host and on any device. */
#include "teams.h"

#include <pthread.h>

TEAM_CASE(in_single, firstprivate_values_are_taken_when_the_construct_is_met) {
  struct { _Alignas(512) int cells[3]; } value = {{1, 2, 3}};
  int gate = 0, seen[2] = {0};
#pragma omp task depend(out : gate) shared(gate)
  sleep_ms(2 + gate);
#pragma omp target nowait depend(in : gate) firstprivate(value) map(from : seen)
  {
    volatile uintptr_t address = (uintptr_t)&value;
    seen[0] = value.cells[1]++;
    seen[1] = address % 512;
  }
  value.cells[1] = 9;
#pragma omp taskwait
  CHECK(seen[0] == 2 && seen[1] == 0 && value.cells[1] == 9);
}

TEAM_CASE(in_single, dependences_order_regions_movements_and_tasks) {
  static long cells[1000];
  for (int round = 0; round < 20; round++) {
#pragma omp target enter data map(to : cells) nowait depend(inout : cells)
#pragma omp target nowait depend(inout : cells)
    cells[7] = 2 * cells[7] + 1;
#pragma omp target update from(cells[7 : 1]) nowait depend(inout : cells)
#pragma omp task depend(inout : cells)
    cells[7]++;
#pragma omp target update to(cells[7 : 1]) nowait depend(inout : cells)
#pragma omp target exit data map(from : cells) nowait depend(inout : cells)
  }
#pragma omp target update from(cells) depend(in : cells)
  CHECK_EQ(cells[7], (2 << 20) - 2);
}

CASE(regions_outside_any_team_end_by_the_taskwait) {
  int results[40] = {0};
  for (int i = 0; i < LENGTH(results); i++) {
#pragma omp target nowait map(from : results[i : 1])
    results[i] = i;
  }
#pragma omp taskwait
  for (int i = 0; i < LENGTH(results); i++) CHECK_EQ(results[i], i);
}

CASE(after_a_deferred_region_a_detached_task_lets_its_creator_go_on) {
  int first = 0, second = 0;
  omp_event_handle_t event;
#pragma omp target nowait map(first)
  first = 1;
#pragma omp task detach(event) shared(second)
  second = 1;
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK(first && second);
}

/* Neither the region nor what follows it may hold up the thread. */
CASE(a_region_outside_any_team_is_deferred) {
  static int may_end;
  uintptr_t flag = (uintptr_t)&may_end;
  int value = 1;
#pragma omp target nowait map(value) depend(out : value)
  {
    while (!__atomic_load_n((int *)flag, __ATOMIC_SEQ_CST)) {}
    value += 2;
  }
#pragma omp target update from(value) nowait depend(inout : value)
#pragma omp target nowait map(value) depend(inout : value)
  value *= 5;
#pragma omp parallel num_threads(2)
  STORE(may_end, 1);
#pragma omp task depend(in : value) shared(value)
  CHECK_EQ(value, 15);
#pragma omp taskwait
}

static void *leave_a_region(void *result) {
  int *cell = result;
#pragma omp target nowait map(cell[ : 1])
  *cell = 7;
  return NULL;
}

CASE(a_thread_ends_after_its_regions) {
  int cell = 0;
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, leave_a_region, &cell) && !pthread_join(thread, NULL));
  CHECK_EQ(cell, 7);
}

/* Each copies the whole array both ways, so no change is lost only if mapping is atomic. */
CASE(threads_share_one_mapping) {
  static int counts[4096];
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  {
    int own = omp_get_thread_num();
    for (int round = 0; round < 30; round++) {
#pragma omp target map(counts)
      counts[own]++;
    }
    threads++;
  }
  for (int i = 0; i < threads; i++) CHECK_EQ(counts[i], 30);
}

CASE(each_thread_ends_its_own_data_regions) {
#pragma omp parallel
  {
    int outer = 1, inner = 2;
#pragma omp target data map(outer)
    {
#pragma omp target data map(inner) if (outer == 0)
      {
#pragma omp barrier
      }
#pragma omp target data map(inner)
#pragma omp target map(alloc : outer, inner)
      outer++, inner++;
      CHECK_EQ(inner, 3);
    }
    CHECK_EQ(outer, 2);
  }
}

CASE(kernels_of_different_shapes_keep_their_teams) {
#pragma omp parallel for
  for (int i = 0; i < 24; i++) {
    int teams = 0;
#pragma omp target teams num_teams(1 + i % 3) thread_limit(1 + i % 2) map(teams)
    if (omp_get_team_num() == 0) teams = omp_get_num_teams();
    CHECK_EQ(teams, 1 + i % 3);
  }
}

CASE(a_cancelled_taskgroup_outlasts_its_regions) {
#pragma omp parallel
#pragma omp single
  {
    int results[64] = {0}, after[64];
#pragma omp taskgroup
    {
      for (int i = 0; i < LENGTH(results); i++) {
#pragma omp target nowait map(results[i : 1])
        for (volatile int step = 0; step < 50000; step++) results[i] = 1;
      }
#pragma omp task
      {
#pragma omp cancel taskgroup
      }
    }
    memcpy(after, results, sizeof after);
    sleep_ms(20);
    CHECK(memcmp(after, results, sizeof after) == 0);
  }
}

CASE(volumes_move_between_all_devices) {
  const size_t volume[] = {2, 3}, origin[] = {0, 0}, offsets[] = {1, 2}, whole[] = {4, 8};
  int host = omp_get_initial_device(), last = host > 0 ? host - 1 : host;
  char grid[4][8], corner[6], *first = omp_target_alloc(32, 0), *second = omp_target_alloc(12, last);
  for (int i = 0; i < 32; i++) grid[i / 8][i % 8] = i;
  CHECK_EQ(omp_target_memcpy(first, grid, 32, 0, 0, 0, host), 0);
  CHECK_EQ(omp_target_memcpy_rect(second, first, 1, 2, volume, origin, offsets, volume, whole, last, 0), 0);
  CHECK_EQ(omp_target_memcpy(second, second, 6, 6, 0, last, last), 0);
  CHECK_EQ(omp_target_memcpy(corner, second, 6, 0, 6, host, last), 0);
  CHECK(memcmp(corner, "\12\13\14\22\23\24", 6) == 0);
  CHECK_EQ(omp_target_memcpy(corner, grid, 1, 0, 0, host + 1, host), EINVAL);
  omp_target_free(first, 0);
  omp_target_free(second, last);
}
