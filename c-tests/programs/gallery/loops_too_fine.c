/* The inner loop of a nest is parallel, and is very short. The twin shares out the outer one. */
#include "gallery.h"

#ifndef ROWS_OF_CELLS
#define ROWS_OF_CELLS 100000
#endif
enum { COLUMNS = 2 };

static __attribute__((noipa)) void update_cell(void) {
  for (int i = 0; i < 300; i++) __asm__ volatile("");
}

static void faulty(void) {
  for (int row = 0; row < ROWS_OF_CELLS; row++) {
#pragma omp parallel for num_threads(2) /* planted */
    for (int column = 0; column < COLUMNS; column++) update_cell();
  }
}

static void repaired(void) {
#pragma omp parallel for num_threads(2)
  for (int row = 0; row < ROWS_OF_CELLS; row++) {
    for (int column = 0; column < COLUMNS; column++) update_cell();
  }
}
