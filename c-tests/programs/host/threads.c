/* The runtime's threads, among those of the program. Build with -rdynamic. */
#include "teams.h"
#include "workload.h"

#include <dlfcn.h>
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <sys/wait.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static int threads_created, threads_allowed = INT_MAX;

/* Counts the runtime's threads, and refuses them past a limit, as a container would. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
  if (LOAD(threads_created) >= threads_allowed) return EAGAIN;
  ADD(threads_created, 1);
  __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
  return real(thread, attributes, start, argument);
}

static void on_program_threads(int count, void *(*body)(void *)) {
  pthread_t threads[count];
  for (long i = 0; i < count; i++) CHECK_EQ(pthread_create(&threads[i], NULL, body, (void *)i), 0);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void pin_this_thread(int cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  CHECK_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

CASE(variables_are_read_at_load) {
  int threads = atoi(getenv("OMP_NUM_THREADS"));
  CHECK_EQ(threads_created, 0);
  setenv("OMP_NUM_THREADS", "1", 1);
  setenv("OMP_THREAD_LIMIT", "1", 1);
  CHECK_EQ(run_region(), threads);
}

CASE(team_size_after_pinning) {
  if (atoi(case_arguments[0])) pin_this_thread(sched_getcpu());
  printf("threads %d\n", run_region());
}

CASE(set_the_trace_variable) {
  setenv("GOMP_RS_TRACE", case_arguments[0], 1);
  CHECK(run_region() > 0);
}

static int allowed_cpus(void) {
  cpu_set_t cpus;
  CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  return CPU_COUNT(&cpus);
}

static int parents_cpus(void) {
  cpu_set_t cpus;
  CHECK_EQ(sched_getaffinity(getppid(), sizeof cpus, &cpus), 0);
  return CPU_COUNT(&cpus);
}

static void bind_a_team(void) {
#pragma omp parallel
  CHECK_EQ(allowed_cpus(), 1);
}

CASE(binding_waits_for_the_first_region) {
  CHECK(omp_get_max_threads() > 1);
  CHECK_EQ(allowed_cpus(), parents_cpus());
  bind_a_team();
  CHECK_EQ(omp_get_num_procs(), parents_cpus());
}

static void fork_a_child_with_cpus(int count) {
  int status = -1;
  pid_t child = fork();
  if (child == 0) {
    CHECK_EQ(allowed_cpus(), count);
    bind_a_team();
    _exit(0);
  }
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

CASE(a_forked_child_is_unbound_unless_the_program_has_moved) {
  bind_a_team();
  fork_a_child_with_cpus(parents_cpus());
  CHECK_EQ(allowed_cpus(), 1);
  if (omp_get_num_places() == 1) return;
  int cpu;
  omp_get_place_proc_ids(1, &cpu);
  pin_this_thread(cpu);
  fork_a_child_with_cpus(1);
}

CASE(the_pool_outlives_changes_of_team_size) {
  for (int round = 0; round < 100; round++) {
    omp_set_num_threads(round % 2 ? 8 : 2);
    CHECK_EQ(run_region(), round % 2 ? 8 : 2);
  }
  CHECK_EQ(threads_created, 7);
}

CASE(the_pool_serves_nested_teams) {
  omp_set_max_active_levels(2);
  omp_set_num_threads(4);
  for (int round = 0; round < 100; round++) {
#pragma omp parallel num_threads(2)
    CHECK_EQ(run_region(), 4);
  }
  CHECK(threads_created <= 8);
}

CASE(nested_teams_that_take_turns_share_their_workers) {
  int size = 4 * omp_get_num_procs();
  omp_set_max_active_levels(2);
  omp_set_num_threads(size);
#pragma omp parallel
#pragma omp critical(turn)
  CHECK_EQ(run_region(), size);
  CHECK_EQ(threads_created, 2 * (size - 1));
}

CASE(workers_take_on_the_floating_point_mode) {
  const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
  volatile double one = 1, three = 3, tiny = 1e-308;
  for (int i = 0; i < LENGTH(modes); i++) {
    fesetround(modes[i]);
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(i == 1 ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
#endif
    volatile double third = one / three, subnormal = tiny / 1024;
#pragma omp parallel
    {
      CHECK_EQ(fegetround(), modes[i]);
      CHECK(one / three == third && tiny / 1024 == subnormal);
      if (omp_get_thread_num() == 1) fesetround(FE_TOWARDZERO);
    }
  }
}

static int own_rounding(void) { return thread_num() % 2 ? FE_UPWARD : FE_DOWNWARD; }

CASE(threads_keep_the_floating_point_modes_that_a_region_gave_them) {
#pragma omp parallel
  fesetround(own_rounding());
  for (int round = 0; round < 3; round++) {
#pragma omp parallel
    CHECK_EQ(fegetround(), own_rounding());
  }
}

CASE(threads_that_join_a_team_get_the_primarys_floating_point_mode) {
#pragma omp parallel num_threads(4)
  fesetround(FE_TOWARDZERO);
#pragma omp parallel num_threads(2)
  fesetround(own_rounding());
#pragma omp parallel num_threads(5)
  CHECK_EQ(fegetround(), thread_num() == 1 ? FE_UPWARD : FE_DOWNWARD);

  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  for (int round = 0, mode = own_rounding(); round < 3; round++) {
#pragma omp parallel num_threads(2)
    {
      CHECK_EQ(fegetround(), mode);
      if (thread_num() == 1) fesetround(FE_TOWARDZERO);
    }
  }
}

CASE(refuse_threads) {
  threads_allowed = atoi(case_arguments[0]);
  omp_set_num_threads(8);
  for (int round = 0; round < 5; round++) CHECK_EQ(run_region(), threads_allowed + 1);
}

static void *open_regions(void *index) {
  int size = 2 + (long)index % 3;
  CHECK_EQ(omp_get_level(), 0);
  omp_set_num_threads(size);
  for (int round = 0; round < 10; round++) CHECK_EQ(run_region(), size);
  return NULL;
}

CASE(program_threads_open_regions_at_once) {
  int threads = omp_get_max_threads();
  on_program_threads(12, open_regions);
  CHECK_EQ(run_region(), threads);
}

CASE(program_threads_leave_no_workers_behind) {
  for (int round = 0; round < 4; round++) on_program_threads(6, open_regions);
  AWAIT(threads_in_process() == 1);
}

static pthread_key_t statistics;
static int is_joined, merged;

static void merge_statistics(void *unused) {
  (void)unused;
  AWAIT(LOAD(is_joined));
  STORE(merged, 1);
}

static void *keep_statistics_on_a_worker(void *unused) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) pthread_setspecific(statistics, &merged);
  return unused;
}

CASE(a_thread_ends_without_waiting_for_its_workers_destructors) {
  CHECK_EQ(pthread_key_create(&statistics, merge_statistics), 0);
  on_program_threads(1, keep_statistics_on_a_worker);
  STORE(is_joined, 1);
  AWAIT(LOAD(merged));
}

static void *open_regions_while_cancelled(void *unused) {
  pthread_cancel(pthread_self());
  open_regions(unused);
  return NULL;
}

CASE(the_runtime_is_no_cancellation_point_of_pthreads) {
  for (int round = 0; round < 3; round++) {
    pthread_t thread;
    void *result;
    CHECK_EQ(pthread_create(&thread, NULL, open_regions_while_cancelled, NULL), 0);
    CHECK_EQ(pthread_join(thread, &result), 0);
    CHECK(result == NULL);
  }
  AWAIT(threads_in_process() == 1);
}

static void *use_tasks_only(void *unused) {
  int ran = 0;
#pragma omp task shared(ran) depend(out : ran)
  ran = 1;
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 3; i++) ran++;
  CHECK_EQ(ran, 4);
  return unused;
}

CASE(short_lived_threads_leak_nothing) {
  for (int round = 0; round < 3000; round++) on_program_threads(1, use_tasks_only);
}

CASE(a_thread_started_in_a_region_is_outside_it) {
#pragma omp parallel num_threads(3)
  on_program_threads(1, open_regions);
}

static pthread_key_t late_key;

/* Destructors run in rounds, so this runs both before and after the runtime's own. */
static void open_region_at_thread_end(void *rounds_left) {
  CHECK(run_region() > 0);
  pthread_setspecific(late_key, (void *)((uintptr_t)rounds_left - 1));
}

static void *set_late_key(void *unused) {
  pthread_setspecific(late_key, (void *)2);
  CHECK(run_region() > 0);
  return unused;
}

CASE(a_thread_destructor_opens_a_region) {
  pthread_key_create(&late_key, open_region_at_thread_end);
  on_program_threads(3, set_late_key);
}

static int kept;
#pragma omp threadprivate(kept)

static void *keep_values(void *index) {
  int base = 1000 * ((long)index + 1);
#pragma omp parallel
  kept = base + omp_get_thread_num();
  for (int round = 0; round < 20; round++) {
#pragma omp parallel
    CHECK_EQ(kept++, base + omp_get_thread_num() + round);
  }
  return NULL;
}

CASE(threadprivate_values_last) { on_program_threads(3, keep_values); }

CASE(threadprivate_values_last_across_nested_regions) {
  omp_set_max_active_levels(2);
#pragma omp parallel
  kept = omp_get_thread_num();
  for (int round = 0; round < 10; round++) {
#pragma omp parallel
    {
      CHECK_EQ(kept, omp_get_thread_num());
#pragma omp parallel num_threads(2)
      if (omp_get_thread_num() > 0) kept = -1;
    }
  }
}

CASE(pausing_releases_the_workers) {
  for (omp_pause_resource_t kind = omp_pause_soft; kind <= omp_pause_hard; kind++) {
    CHECK_EQ(run_region(), omp_get_max_threads());
    CHECK_EQ(omp_pause_resource_all(kind), 0);
    AWAIT(threads_in_process() == 1);
  }
#pragma omp parallel
  CHECK(omp_pause_resource_all(omp_pause_soft) != 0);
}

static int threads_awake(void) {
  int count = 0;
  DIR *dir = opendir("/proc/self/task");
  for (const struct dirent *entry; (entry = readdir(dir));) {
    char path[300], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%s/stat", entry->d_name);
    FILE *file = entry->d_name[0] == '.' ? NULL : fopen(path, "r");
    if (!file) continue;
    count += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'R';
    fclose(file);
  }
  closedir(dir);
  return count;
}

CASE(idle_workers_go_to_sleep) {
#pragma omp parallel
#pragma omp master
  AWAIT(threads_awake() == 1);
  AWAIT(threads_awake() == 1);
}

/* Enough records that a worker has to write some of the trace itself. */
CASE(workers_need_little_stack) {
  int ran = 0;
#pragma omp parallel
  for (int i = 0; i < 20000; i++) {
#pragma omp task
    ADD(ran, 1);
#pragma omp taskwait
  }
  CHECK_EQ(ran, 20000 * omp_get_max_threads());
}
