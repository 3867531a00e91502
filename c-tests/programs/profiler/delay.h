/* Tells a test how much a busy machine may have disturbed this run. */
#ifndef DELAY_H
#define DELAY_H

#include "check.h"

#include <glob.h>

/* Prints the time for which this process's threads were ready to run and had no CPU. */
static inline void print_delay(void) {
  glob_t threads;
  double delay = 0;
  CHECK_EQ(glob("/proc/self/task/*/schedstat", 0, NULL, &threads), 0);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    FILE *file = fopen(threads.gl_pathv[i], "r");
    if (!file) continue; /* The thread has ended. */
    double nanoseconds;
    if (fscanf(file, "%*f %lf", &nanoseconds) == 1) delay += 1e-9 * nanoseconds;
    fclose(file);
  }
  globfree(&threads);
  printf("delay %f\n", delay);
}

#endif
