/* A program whose malloc calls OpenMP, as memory trackers and per-thread arenas do. */
#include "check.h"

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);

static int is_tracking;
static long calls[64];

static void track(void) {
  if (!LOAD(is_tracking)) return;
  int thread = thread_num();
#pragma omp critical(tracker)
  calls[thread]++;
}

void *malloc(size_t size) {
  track();
  return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  track();
  return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
  track();
  return __libc_realloc(block, size);
}

static void allocate(void) {
  void *volatile block = malloc(8);
  free(block);
}

CASE(malloc_may_call_the_runtime) {
  STORE(is_tracking, 1);
  allocate();
#pragma omp parallel
  {
    allocate();
    for (int i = 0; i < 100; i++) {
#pragma omp task depend(inout : calls)
      allocate();
    }
    CHECK(LOAD(calls[omp_get_thread_num()]) > 0);
  }
}
