/* One thread prepares every task's input. In the twin, each task prepares its own. */
#include "gallery.h"

static void run(int by_producer, int by_task) {
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < 40; i++) {
    if (by_producer) sleep_ms(by_producer);
#pragma omp task /* planted */
    sleep_ms(by_task);
  }
}

static void faulty(void) { run(7, 5); }
static void repaired(void) { run(0, 12); }
