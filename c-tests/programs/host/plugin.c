/* A shared library that uses OpenMP, as a Python extension would. */
#include "workload.h"

int plugin_run(void) { return run_region(); }

#ifndef IDLE_AT_LOAD
/* The loader holds its lock here, which a worker must not need in order to start. */
static __attribute__((constructor)) void on_load(void) { run_region(); }
#endif
