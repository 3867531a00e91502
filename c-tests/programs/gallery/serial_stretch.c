/* A serial loop between two parallel ones. The twin shares it too. */
#include "gallery.h"

static void run(bool is_shared) {
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 12; i++) sleep_ms(10);
  if (is_shared) {
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 20; i++) sleep_ms(10);
  } else {
    for (int i = 0; i < 20; i++) sleep_ms(10);
  }
#pragma omp parallel for num_threads(4) /* planted: what comes before this */
  for (int i = 0; i < 12; i++) sleep_ms(10);
}

static void faulty(void) { run(false); }
static void repaired(void) { run(true); }
