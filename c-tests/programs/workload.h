#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <omp.h>

/* Opens a region with a loop, tasks and a critical section. Gives its size, or 0 if it went wrong. */
static inline int run_region(void) {
  int sum = 0, threads = 0;
#pragma omp parallel shared(sum, threads)
  {
#pragma omp for schedule(dynamic) nowait
    for (int i = 1; i <= 100; i++) {
#pragma omp task
#pragma omp atomic
      sum += i;
    }
#pragma omp critical
    threads++;
  }
  return sum == 5050 ? threads : 0;
}

#endif
