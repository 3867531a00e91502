/* All the work is inside a critical section. The twin keeps only the update there. */
#include "gallery.h"

static int total;

static void run(int outside, int inside) {
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 32; i++) {
    sleep_ms(outside);
#pragma omp critical /* planted */
    {
      if (inside) sleep_ms(inside);
      total += i;
    }
  }
}

static void faulty(void) { run(1, 9); }
static void repaired(void) { run(10, 0); }
