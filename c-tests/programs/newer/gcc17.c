/* GCC 17's constructs and routines. Build with GCC 17, whose libgomp must agree. */
#include "check.h"

CASE(constructs_share_their_work) {
  int threads = 0, singles = 0, masks = 0, scopes = 0, marks[100] = {0};
  long sum = 0, twice = 0, scanned = 0, before[100];
#pragma omp parallel
  for (int round = 0; round < 3; round++) {
#pragma omp for nowait
    for (int i = 0; i < 100; i++) ADD(marks[i], 1);
#pragma omp for schedule(static, 3) reduction(+ : sum, twice)
    for (int i = 0; i < 100; i++) sum += i, twice += 2 * i;
#pragma omp single
    singles++;
#pragma omp masked
    masks++, threads = omp_get_num_threads();
#pragma omp barrier
#pragma omp scope reduction(+ : scopes)
    scopes++;
#pragma omp for reduction(inscan, + : scanned)
    for (int i = 0; i < 100; i++) {
      scanned += i;
#pragma omp scan inclusive(scanned)
      before[i] = scanned;
    }
  }
#pragma omp teams distribute parallel for num_teams(3)
  for (int i = 0; i < 100; i++) marks[i]++;
  for (int i = 0; i < 100; i++) CHECK_EQ(marks[i], 4);
  CHECK(sum == 3 * 4950 && twice == 2 * sum && before[99] == sum);
  CHECK(singles == 3 && masks == 3 && scopes == 3 * threads);
}

CASE(a_target_region_makes_its_allocators) {
  const omp_alloctrait_t traits[] = {
      {omp_atk_alignment, 1024}, {omp_atk_pool_size, 4096}, {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t small = omp_null_allocator, plain;
#pragma omp target uses_allocators(traits(traits) : small; plain)
  {
    void *blocks[] = {omp_alloc(8, small), omp_alloc(8192, small), omp_alloc(8192, plain)};
    if (!blocks[0] || (uintptr_t)blocks[0] % 1024 || blocks[1] || !blocks[2]) __builtin_abort();
    omp_free(blocks[0], small);
    omp_free(blocks[2], plain);
  }
  CHECK(small == omp_null_allocator);
}

#define SHOW(call) printf(#call " = %d\n", (int)(call))

CASE(show_routines) {
  const int devices[] = {omp_initial_device, omp_default_device, 0, 1, omp_invalid_device};
  int distances[LENGTH(devices)];
  omp_get_device_distances(LENGTH(devices), devices, distances);
  for (int i = 0; i < LENGTH(devices); i++) SHOW(distances[i]);
  for (int dimension = 0; dimension < 3; dimension++) {
    for (int i = 0; i < 4; i++) {
      SHOW(omp_get_supported_teams_dim(devices[i], dimension));
      SHOW(omp_get_supported_threads_dim(devices[i], dimension));
    }
#pragma omp teams num_teams(3) thread_limit(5)
#pragma omp parallel num_threads(4)
    if (omp_get_team_num() == 2 && omp_get_thread_num() == 3) {
      SHOW(omp_get_team_num_dim(dimension));
      SHOW(omp_get_num_teams_dim(dimension));
      SHOW(omp_get_thread_num_dim(dimension));
      SHOW(omp_get_num_threads_dim(dimension));
      SHOW(omp_get_thread_limit_dim(dimension));
    }
  }
  SHOW(omp_get_supported_active_team_dims(0, 1));
  SHOW(omp_get_supported_active_league_dims(0, 0));
  SHOW(omp_control_tool(omp_control_tool_flush, 0, NULL));
  SHOW(omp_pause_resource_all(omp_pause_stop_tool));
}
