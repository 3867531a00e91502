/* Waits after every batch of tasks, though no batch needs the one before. The twin does not. */
#include "gallery.h"

static void run(bool waits) {
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int batch = 0; batch < 12; batch++) {
    for (int i = 0; i < 4; i++) {
#pragma omp task
      sleep_ms(i == 0 ? 24 : 4);
    }
    if (waits) {
#pragma omp taskwait /* planted */
    }
  }
}

static void faulty(void) { run(true); }
static void repaired(void) { run(false); }
