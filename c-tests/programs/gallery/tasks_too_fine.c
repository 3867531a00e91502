/* A task for every node of a large tree. The twin stops making tasks near the root. */
#include "gallery.h"

#ifndef LEVELS
#define LEVELS 21
#endif

static __attribute__((noipa)) long count_serial(int levels) {
  return levels == 0 ? 1 : count_serial(levels - 1) + count_serial(levels - 1);
}

static long count(int levels, int serial_levels) {
  if (levels <= serial_levels) return count_serial(levels);
  long halves[2];
  for (int half = 0; half < 2; half++) {
#pragma omp task shared(halves) /* planted */
    halves[half] = count(levels - 1, serial_levels);
  }
#pragma omp taskwait
  return halves[0] + halves[1];
}

static void run(int serial_levels) {
  SEQUENTIAL(count_serial(LEVELS));
  start_clock();
#pragma omp parallel num_threads(2)
#pragma omp single
  count(LEVELS, serial_levels);
}

static void faulty(void) { run(0); }
static void repaired(void) { run(LEVELS - 6); }
