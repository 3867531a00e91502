/* Every iteration builds a table that the sequential version has at hand. The twin shares it. */
#include "gallery.h"

enum { ITEMS = 16, TABLE_MS = 30, ITEM_MS = 10 };

static void run(bool shares_table) {
  SEQUENTIAL(sleep_ms(ITEMS * ITEM_MS));
  start_clock();
#pragma omp parallel for num_threads(4) /* planted */
  for (int i = 0; i < ITEMS; i++) sleep_ms(ITEM_MS + (shares_table ? 0 : TABLE_MS));
}

static void faulty(void) { run(false); }
static void repaired(void) { run(true); }
