/* Preloaded, this gives the runtime one fault for the checks to find. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>

#if defined SKIPPED
void SKIPPED(void) {}

#elif defined TASKS_RUN_IN_PLACE
void GOMP_task(void *body, void *data, void *copy, long size, long alignment, bool is_deferrable,
               unsigned flags, void *dependences, int priority, void *event) {
  __typeof__(GOMP_task) *real = dlsym(RTLD_NEXT, "GOMP_task");
  (void)is_deferrable;
  real(body, data, copy, size, alignment, false, flags, dependences, priority, event);
}

#elif defined TASKYIELD_RUNS_CHILDREN
void GOMP_taskwait(void);
void GOMP_taskyield(void) { GOMP_taskwait(); }

#elif defined TASKWAIT_RUNS_GRANDCHILDREN
/* For teams of one thread, where a barrier in the implicit task runs all of its descendants. */
void GOMP_barrier(void);
int omp_in_explicit_task(void);

void GOMP_taskwait(void) {
  __typeof__(GOMP_taskwait) *real = dlsym(RTLD_NEXT, "GOMP_taskwait");
  if (omp_in_explicit_task()) real();
  else GOMP_barrier();
}

#elif defined CHUNKS_FALL
/* A thread that has run out of chunks gets the first iteration. */
bool GOMP_loop_nonmonotonic_dynamic_next(long *from, long *to) {
  __typeof__(GOMP_loop_nonmonotonic_dynamic_next) *real = dlsym(RTLD_NEXT, __func__);
  if (!real(from, to)) *from = 0, *to = 1;
  return true;
}
#endif
