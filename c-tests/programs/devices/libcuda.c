/* Stands in for NVIDIA's driver, and is stricter than it: a call against the documented rules
   aborts. Work on a stream happens as late as the rules allow, when something waits for it. A
   kernel is the host function of the same name, run on a new thread.

   MOCK_GPUS and MOCK_BYTES give the number of GPUs and their memory, and with MOCK_PAGEABLE they
   can use the host's. MOCK_FAIL is `init`, `link` or `kernel`. With MOCK_SIGNAL, `cuInit` raises
   SIGUSR1. With MOCK_COUNTS, the library prints what was asked of it when the program ends.
   MOCK_LOG names a file that gets a line for each call that a GPU's results depend on, but for
   copies. Linked code is kept in the file that MOCK_PTX names, each object with its zero byte. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_CONTEXT = 201, INVALID_PTX = 218 };
enum { NOT_FOUND = 500, NOT_READY = 600, ILLEGAL_ADDRESS = 700, DRIVER_MISMATCH = 803 };

#define REQUIRE(rule) \
  ((rule) ? (void)0 : (fprintf(stderr, "libcuda: %s needs %s\n", __func__, #rule), abort()))

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
  long allocations, most_bytes, uploads, launches, links, unloads, in_flight, most_in_flight;
} count;

static void unlock(int *unused) { (void)unused, pthread_mutex_unlock(&mutex); }
#define LOCK() __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)

static long setting(const char *name, long otherwise) {
  return getenv(name) ? atol(getenv(name)) : otherwise;
}

static bool fails(const char *what) {
  return getenv("MOCK_FAIL") && strcmp(getenv("MOCK_FAIL"), what) == 0;
}

static __attribute__((format(printf, 1, 2))) void note(const char *format, ...) {
  LOCK();
  FILE *log = getenv("MOCK_LOG") ? fopen(getenv("MOCK_LOG"), "a") : NULL;
  if (!log) return;
  va_list rest;
  va_start(rest, format);
  vfprintf(log, format, rest);
  va_end(rest);
  fputc('\n', log);
  fclose(log);
}

static __attribute__((destructor)) void print_counts(void) {
  if (!getenv("MOCK_COUNTS")) return;
  printf("allocations %ld\nmost_bytes %ld\nuploads %ld\nlaunches %ld\n", count.allocations,
         count.most_bytes, count.uploads, count.launches);
  printf("links %ld\nunloads %ld\nmost_in_flight %ld\n", count.links, count.unloads,
         count.most_in_flight);
}

#include "libcuda_devices.h"
#include "libcuda_modules.h"
#include "libcuda_streams.h"

/* GCC's plugins look these up, and no test makes them call one. */
#define UNUSED(name) \
  void name(void) { REQUIRE(!"to be written"); }
UNUSED(cuCtxSetLimit)
UNUSED(cuLinkAddData)
UNUSED(cuLinkCreate)
UNUSED(cuMemAllocHost_v2)
UNUSED(cuMemcpy)
UNUSED(cuMemcpy2D_v2)
UNUSED(cuMemcpy2DUnaligned_v2)
UNUSED(cuMemcpy3D_v2)
UNUSED(cuMemHostGetDevicePointer_v2)
UNUSED(cuModuleLoad)
