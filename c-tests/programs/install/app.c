/* Makes 100 tasks, and prints the real path of the runtime that ran them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef WITHOUT_HEADER
#include <gomp_profiler.h>
#endif

int main(void) {
  int done = 0;
#ifndef WITHOUT_HEADER
  instr_set(1);
#endif
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 100; i++) {
#pragma omp task shared(done)
#pragma omp atomic
    done++;
  }

  Dl_info runtime;
  char path[4096];
  if (!dladdr(dlsym(RTLD_DEFAULT, "GOMP_task"), &runtime) || !realpath(runtime.dli_fname, path))
    return 1;
  puts(path);
  return done != 100;
}
