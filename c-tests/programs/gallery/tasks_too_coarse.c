/* Five tasks for four threads. The twin cuts the same work into forty. */
#include "gallery.h"

static void run(int tasks) {
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < tasks; i++) {
#pragma omp task /* planted */
    sleep_ms(600 / tasks);
  }
}

static void faulty(void) { run(5); }
static void repaired(void) { run(40); }
