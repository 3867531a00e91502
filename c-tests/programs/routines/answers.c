/* Prints what the routines answer, to odd arguments above all. libgomp must print the same. */
#include "check.h"

#include <limits.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define SHOW(call) printf("%s = %ld\n", #call, (long)(call))

static const int odd_numbers[] = {3, 0, 1, -1, 255, 256, INT_MIN, INT_MAX, 2};

CASE(setters) {
  for (int i = 0; i < LENGTH(odd_numbers); i++) {
    int number = odd_numbers[i];
    SHOW(number);
    omp_set_num_threads(number);
    SHOW(omp_get_max_threads());
    omp_set_dynamic(number);
    SHOW(omp_get_dynamic());
    omp_set_max_active_levels(number);
    SHOW(omp_get_max_active_levels());
    SHOW(omp_get_nested());
    omp_set_nested(number);
    SHOW(omp_get_max_active_levels());
    omp_set_num_teams(number);
    SHOW(omp_get_max_teams());
    omp_set_teams_thread_limit(number);
    SHOW(omp_get_teams_thread_limit());
  }
  SHOW(omp_get_supported_active_levels());
  SHOW(omp_get_thread_limit());
}

CASE(schedules) {
  for (int i = 0; i < LENGTH(odd_numbers); i++) {
    for (unsigned asked = 0; asked <= omp_sched_auto + 1; asked++) {
      omp_sched_t kind;
      int chunk;
      omp_set_schedule(asked | (i % 2 ? omp_sched_monotonic : 0), odd_numbers[i]);
      omp_get_schedule(&kind, &chunk);
      printf("%u,%d gives %x,%d\n", asked, odd_numbers[i], kind, chunk);
    }
  }
}

static __attribute__((noipa)) void show_position(void) {
  printf("thread %d of %d, team %d of %d, level %d, %d active, parallel %d, nested %d, final %d\n",
         omp_get_thread_num(), omp_get_num_threads(), omp_get_team_num(), omp_get_num_teams(),
         omp_get_level(), omp_get_active_level(), omp_in_parallel(), omp_get_nested(),
         omp_in_final());
  for (int level = -2; level <= omp_get_level() + 1; level++) {
    printf("  %d: %d of %d\n", level, omp_get_ancestor_thread_num(level), omp_get_team_size(level));
  }
}

/* The last thread of each team opens the next, until the sizes end with 0. */
static void descend(const int *sizes, void (*show)(void)) {
  show();
  if (*sizes == 0) return;
#pragma omp parallel num_threads(*sizes)
  if (omp_get_thread_num() == omp_get_num_threads() - 1) descend(sizes + 1, show);
}

CASE(positions) {
  const int sizes[] = {1, 3, 1, 2, 4, 0};
  omp_set_max_active_levels(2);
  descend(sizes, show_position);
#pragma omp task final(1)
  descend(sizes + 3, show_position);
#pragma omp teams num_teams(3) thread_limit(2)
#pragma omp parallel num_threads(1)
  if (omp_get_team_num() == 2) descend(sizes + 1, show_position);
  omp_set_num_teams(5);
#pragma omp target teams
  if (omp_get_team_num() == 0) printf("%d teams in a target region\n", omp_get_num_teams());
}

static void show_placement(void) {
  int places[16], count = omp_get_partition_num_places();
  CHECK(count <= LENGTH(places));
  omp_get_partition_place_nums(places);
  printf("bind %d, place %d among", omp_get_proc_bind(), omp_get_place_num());
  for (int i = 0; i < count; i++) printf(" %d", places[i]);
  printf("\n");
}

CASE(places) {
  SHOW(omp_get_num_procs());
  for (int place = -1; place <= omp_get_num_places(); place++) {
    int ids[2] = {-7, -7};
    CHECK(omp_get_place_num_procs(place) <= 1);
    omp_get_place_proc_ids(place, ids);
    printf("%d has %d: %d %d\n", place, omp_get_place_num_procs(place), ids[0], ids[1]);
  }
  omp_set_max_active_levels(3);
  descend((const int[]){2, 3, 5, 0}, show_placement);
#pragma omp parallel num_threads(2) proc_bind(spread)
  if (omp_get_thread_num() == 1) descend((const int[]){2, 0}, show_placement);
}

CASE(affinity_formats) {
  const char *formats[] = {NULL, "", "%L%%", "<%0.3n %.4N %5a>"};
  const size_t sizes[] = {0, 1, 3, 4, 5, 31};
  SHOW(omp_get_affinity_format(NULL, 0));
  omp_set_affinity_format("n=%n");
  for (int i = 0; i < LENGTH(sizes); i++) {
    char buffer[32] = "untouched";
    SHOW(omp_get_affinity_format(buffer, sizes[i]));
    puts(buffer);
    for (int j = 0; j < LENGTH(formats); j++) {
      SHOW(omp_capture_affinity(buffer, sizes[i], formats[j]));
      puts(buffer);
    }
  }
  for (int j = 0; j < LENGTH(formats); j++) omp_display_affinity(formats[j]);
}

CASE(changes_of_affinity) {
  omp_set_affinity_format("thread %n of %N");
  for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(3) proc_bind(spread)
    churn(1);
  }
#pragma omp parallel num_threads(3) proc_bind(close)
  churn(1);
#pragma omp parallel num_threads(2) proc_bind(close)
  churn(1);
  printf("done\n");
}

CASE(allocators) {
  const omp_alloctrait_t traits[] = {
      {omp_atk_alignment, 512}, {omp_atk_pool_size, 8192}, {omp_atk_fallback, omp_atv_null_fb},
      {omp_atk_alignment, 3}};
  SHOW(omp_init_allocator(omp_default_mem_space, 4, traits));
  SHOW(omp_init_allocator(77, 0, NULL));
  omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, traits);
  omp_set_default_allocator(pool);
  volatile uintptr_t address = (uintptr_t)omp_realloc(NULL, 100, omp_null_allocator, 0);
  SHOW(address && address % 512 == 0);
  address = (uintptr_t)omp_realloc((void *)address, 200, omp_null_allocator, omp_null_allocator);
  SHOW(address && address % 512 == 0);
  SHOW(omp_realloc((void *)address, 0, pool, pool));
  SHOW(omp_alloc(0, omp_null_allocator));
  SHOW(omp_calloc(100, 100, omp_null_allocator));
  address = (uintptr_t)omp_aligned_calloc(2048, 3, 5, omp_null_allocator);
  SHOW(address && address % 2048 == 0 && ((char *)address)[14] == 0);
  omp_free((void *)address, omp_null_allocator);
  omp_free(NULL, pool);
  omp_set_default_allocator(omp_null_allocator);
  SHOW(omp_get_default_allocator());
  omp_destroy_allocator(pool);
  omp_destroy_allocator(omp_null_allocator);
}

CASE(error_directives) {
  const char *volatile absent = NULL;
#pragma omp error at(execution) severity(warning)
#pragma omp error at(execution) severity(warning) message("100%s")
#pragma omp error at(execution) severity(warning) message(absent)
  printf("buffered\n");
#pragma omp error at(execution) message("the end")
}

/* The rest check themselves. */
static void save_results(void) {
  sleep_ms(200);
  puts("saved");
}

CASE(every_thread_fails) {
  atexit(save_results);
#pragma omp parallel num_threads(8)
  {
#pragma omp error at(execution) message("the end")
  }
}

CASE(the_clock_counts_seconds) {
  double before = now(), start = omp_get_wtime();
  sleep_ms(20);
  double elapsed = omp_get_wtime() - start;
  CHECK(0.0199 < elapsed && elapsed < now() - before + 1e-4);
  CHECK(0 < omp_get_wtick() && omp_get_wtick() <= 0.01);
}

CASE(a_variable_outgrows_its_allocator) {
  const omp_alloctrait_t traits[] = {{omp_atk_pool_size, 64}, {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 2, traits);
  char text[1000] = "reached";
#pragma omp parallel num_threads(1) firstprivate(text) allocate(pool : text)
  puts(text);
}
