/* A static loop over a triangle. The twin hands out the rows as threads come free. */
#include "gallery.h"

enum { ROWS = 36 };

static void faulty(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp for schedule(static) /* planted */
    for (int row = 0; row < ROWS; row++) {
      sleep_ms(ROWS - row);
    }
    sleep_ms(5);
  }
}

static void repaired(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp for schedule(dynamic)
    for (int row = 0; row < ROWS; row++) {
      sleep_ms(ROWS - row);
    }
    sleep_ms(5);
  }
}
