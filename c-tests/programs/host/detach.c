/* glibc's `pthread_detach` may read the stack of a thread that ends meanwhile, after it is freed. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>

static int detached;

/* Gives the thread time to end, and sees that it does not. */
int pthread_detach(pthread_t thread) {
  if (!pthread_equal(thread, pthread_self())) {
    sleep_ms(50);
    CHECK_EQ(pthread_tryjoin_np(thread, NULL), EBUSY);
    ADD(detached, 1);
  }
  int (*real)(pthread_t) = (int (*)(pthread_t))dlsym(RTLD_NEXT, "pthread_detach");
  return real(thread);
}

static void *open_a_region(void *size) {
#pragma omp parallel num_threads(3)
  ADD(*(int *)size, 1);
  return NULL;
}

CASE(workers_are_detached_before_they_end) {
  int size = 0;
  pthread_t primary;
  CHECK_EQ(pthread_create(&primary, NULL, open_a_region, &size), 0);
  pthread_join(primary, NULL);
  CHECK_EQ(size, 3);
  CHECK_EQ(LOAD(detached), 2);
}
