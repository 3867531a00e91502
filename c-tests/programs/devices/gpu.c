/* What a program asks of a GPU's driver, beyond mapping. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void *driver_function(const char *name) {
  void *function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
  return CHECK(function), function;
}

CASE(the_context_stays_current) {
  int (*current_device)(int *), device = -1;
  for (int i = 0; i < 2; i++) {
#pragma omp target device(i)
    {}
    current_device = driver_function("cuCtxGetDevice");
    CHECK(current_device(&device) == 0 && device == i);
  }
}

CASE(the_programs_own_context_is_used) {
  void *context, *current;
  CHECK_EQ(omp_get_num_devices(), 2);
  CHECK_EQ(((int (*)(void **, unsigned, int))driver_function("cuCtxCreate_v2"))(&context, 0, 0), 0);
#pragma omp target
  {}
  CHECK(((int (*)(void **))driver_function("cuCtxGetCurrent"))(&current) == 0 && current == context);
}

static void *run_an_empty_region(void *unused) {
#pragma omp target
  {}
  return unused;
}

CASE(a_new_thread_launches_with_no_copy) {
  pthread_t thread;
  run_an_empty_region(NULL);
  CHECK(!pthread_create(&thread, NULL, run_an_empty_region, NULL) && !pthread_join(thread, NULL));
}

/* Each region maps something, since libgomp's plugin changes its context only for a copy. */
CASE(grids_follow_clauses_and_variables) {
  volatile int teams = 3, cell = 0;
#pragma omp target map(cell)
  cell++;
#pragma omp target teams device(1) map(cell)
  cell = 2;
#pragma omp target teams num_teams(teams) device(0) map(cell)
  cell = 3;
#pragma omp target teams num_teams(100) thread_limit(5) device(1) map(cell)
  cell = 4;
}

CASE(full_grids_from_many_threads) {
#pragma omp parallel num_threads(6)
  for (int i = 0; i < 5; i++) {
#pragma omp target teams
    {}
  }
}

static int kept[3] = {1, 2, 3};

/* It runs after the driver's own handler. */
static void tidy_up(void) {
  int cell = 0;
#pragma omp target exit data map(delete : kept)
#pragma omp target map(cell)
  cell = 1;
  CHECK_EQ(cell, 1);
}

CASE(an_exit_handler_outlives_the_driver) {
  atexit(tidy_up);
#pragma omp target enter data map(to : kept)
}

CASE(a_missing_taskwait_outside_any_team) {
  int cell = 0;
#pragma omp target nowait map(cell)
  cell = 1;
  CHECK_EQ(LOAD(cell), 1);
}

/* Under libgomp, the region has made the GPU that thread's own. */
CASE(a_worker_copies_within_the_device) {
  int *from = omp_target_alloc(4, 0), *to = omp_target_alloc(4, 0), cell = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp target nowait is_device_ptr(from)
    *from = 7;
#pragma omp taskwait
    omp_target_memcpy(to, from, 4, 0, 0, 0, 0);
  }
  omp_target_memcpy(&cell, to, 4, 0, 0, omp_get_initial_device(), 0);
  CHECK_EQ(cell, 7);
}

CASE(no_hidden_thread_takes_a_signal) {
  int cell = 0, taken;
  sigset_t set;
#pragma omp parallel num_threads(1)
#pragma omp target nowait map(cell)
  cell++;
  sigemptyset(&set), sigaddset(&set, SIGTERM), sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGTERM);
  CHECK(sigwait(&set, &taken) == 0 && cell == 1);
}

CASE(a_child_uses_its_parents_gpu) {
  int cell = 0, status;
#pragma omp target map(cell)
  cell++;
  if (fork() == 0) {
    CHECK(omp_get_num_devices() == 2 && omp_target_alloc(8, 0) == NULL);
#pragma omp target map(cell)
    cell++;
    exit(0);
  }
  CHECK(wait(&status) > 0 && status == 1 << 8);
}

#ifdef INDIRECT
int twice(int value) { return 2 * value; }
#pragma omp declare target enter(twice) indirect

CASE(an_indirect_function_is_listed) {
  int (*function)(int) = twice, result = 0;
#pragma omp target firstprivate(function) map(result)
  result = function(21);
  CHECK_EQ(result, 42);
}
#endif

#if __GNUC__ >= 16
static int constructed;
#pragma omp declare target enter(constructed)
#pragma omp begin declare target
static __attribute__((constructor)) void construct(void) { constructed = 1; }
static __attribute__((destructor)) void destruct(void) { constructed = 0; }
#pragma omp end declare target

CASE(an_interop_object_has_a_stream) {
  omp_interop_t object = omp_interop_none;
  omp_interop_rc_t code;
#pragma omp interop init(prefer_type("cuda_driver"), targetsync : object) device(1)
  CHECK_EQ(omp_get_interop_int(object, omp_ipr_device_num, &code), 1);
  CHECK(strcmp(omp_get_interop_str(object, omp_ipr_fr_name, &code), "cuda_driver") == 0);
  CHECK(omp_get_interop_ptr(object, omp_ipr_targetsync, &code) && code == omp_irc_success);
  CHECK(strcmp(omp_get_interop_type_desc(object, omp_ipr_targetsync), "CUstream") == 0);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
#pragma omp interop init(targetsync : object) device(omp_initial_device)
  CHECK(object == omp_interop_none);
  int cell = 0;
#pragma omp target map(cell) device(omp_initial_device) depend(out : cell) nowait
  cell = 1;
#pragma omp interop use(object) depend(in : cell) nowait
  CHECK_EQ(cell, 1);
}

CASE(managed_memory_is_the_devices_too) {
  CHECK(!omp_target_is_accessible(kept, sizeof kept, 0));
  int *cells = omp_calloc(4, sizeof *cells, ompx_gnu_managed_mem_alloc);
  CHECK(omp_target_is_accessible(cells, 4 * sizeof *cells, 0) && cells[3] == 0);
  omp_free(cells, ompx_gnu_managed_mem_alloc);
}
#endif
