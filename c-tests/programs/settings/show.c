/* Prints what the variables have set, one `name value` a line. */
#include "check.h"

#include <pthread.h>

#define SHOW(name) printf(#name " %ld\n", (long)omp_get_##name())

CASE(show) {
  omp_sched_t kind;
  int chunk;
  SHOW(max_threads);
  SHOW(dynamic);
  SHOW(max_active_levels);
  SHOW(thread_limit);
  SHOW(cancellation);
  SHOW(max_task_priority);
  SHOW(proc_bind);
  SHOW(num_places);
  SHOW(default_device);
  SHOW(max_teams);
  SHOW(teams_thread_limit);
  omp_get_schedule(&kind, &chunk);
  printf("schedule %u\nchunk %d\n", kind, chunk);

  omp_set_dynamic(0);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    printf("stack_mib %zu\ninner_max_threads %d\n", size >> 20, omp_get_max_threads());
  }
}
