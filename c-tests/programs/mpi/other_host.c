/* Preloaded, gives each rank a host name of its own, and clocks that are seconds off and run fast. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static const long SECOND = 1000000000;

static long rank(void) {
  const char *text = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK");
  return text ? atol(text) : 0;
}

/* Only the recorder is deceived: MPI would try to reach such a host, and mistime its waits. */
static int is_ours(void *caller) {
  Dl_info module;
  return dladdr(caller, &module) && strstr(module.dli_fname, "libgomp_rs.so");
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  static long own_rank = -1;
  if (own_rank < 0) own_rank = rank();
  int is_wrong = (clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME) &&
                 is_ours(__builtin_return_address(0));
  int result = syscall(SYS_clock_gettime, clock, time);
  if (is_wrong) {
    long now = time->tv_sec * SECOND + time->tv_nsec;
    now += own_rank * (3 * SECOND + now / 100);
    *time = (struct timespec){now / SECOND, now % SECOND};
  }
  return result;
}

int gethostname(char *name, size_t size) {
  struct utsname system;
  if (is_ours(__builtin_return_address(0))) snprintf(name, size, "node%ld", rank());
  else if (!uname(&system)) snprintf(name, size, "%s", system.nodename);
  return 0;
}
