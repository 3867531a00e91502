/* Both threads are bound to one core. The twin gives each its own. */
#include "gallery.h"

#include <sched.h>

/* Binds this thread to the nth of the CPUs in `allowed`. */
static void bind_to(const cpu_set_t *allowed, int nth) {
  cpu_set_t one;
  CPU_ZERO(&one);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, allowed) && nth-- == 0) CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

static void run(int cores) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
#pragma omp parallel num_threads(2)
  bind_to(&allowed, omp_get_thread_num() % cores);
  start_clock();
#pragma omp parallel num_threads(2) /* planted */
  compute(100);
}

static void faulty(void) { run(1); }
static void repaired(void) { run(2); }
