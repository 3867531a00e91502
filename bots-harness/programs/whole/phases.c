/* Programs that are serial most of the time, and what their workers do meanwhile. */
#define _GNU_SOURCE
#include "bench.h"

#include <sys/resource.h>
#include <time.h>

enum { SERIAL_PHASE = 3000000, ITERATION = 5000 }; /* nanoseconds */
enum { ITERATIONS = 64 };

static uint64_t mostly_serial_serial(void) {
  uint64_t sum = 0;
  for (long phase = 0; phase < options.size; phase++) {
    uint64_t seed = sum = work(sum, SERIAL_PHASE);
    for (int i = 0; i < ITERATIONS; i++) sum += work(seed + i, ITERATION);
  }
  return sum;
}

static uint64_t mostly_serial(void) {
  uint64_t sum = 0;
  for (long phase = 0; phase < options.size; phase++) {
    uint64_t seed = sum = work(sum, SERIAL_PHASE);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < ITERATIONS; i++) sum += work(seed + i, ITERATION);
  }
  return sum;
}

struct usage {
  double cpu_seconds;
  long sleeps;
};

/* The total of the threads other than the first. A yield is not a sleep: Linux counts it as an
 * involuntary switch. */
static struct usage workers_usage(void) {
  double cpu_seconds = 0;
  long sleeps = 0;
#pragma omp parallel reduction(+ : cpu_seconds, sleeps)
  if (omp_get_thread_num() > 0) {
    struct timespec cpu;
    struct rusage usage;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    getrusage(RUSAGE_THREAD, &usage);
    cpu_seconds = cpu.tv_sec + cpu.tv_nsec * 1e-9;
    sleeps = usage.ru_nvcsw;
  }
  return (struct usage){cpu_seconds, sleeps};
}

static uint64_t regions_apart(double gap) {
  struct usage before = workers_usage();
  double start = now(), in_regions = 0;
  for (long i = 0; i < options.size; i++) {
    double opened = now();
    for (double until = opened + gap; opened < until;) opened = now();
#pragma omp parallel
    tally++;
    in_regions += now() - opened;
  }
  struct usage after = workers_usage();
  double workers = omp_get_max_threads() - 1, elapsed = now() - start;
  figure("region_seconds", in_regions / options.size);
  if (workers > 0) {
    figure("worker_cpu_share", (after.cpu_seconds - before.cpu_seconds) / workers / elapsed);
    figure("worker_asleep_share", (after.sleeps - before.sleeps) / workers / options.size);
  }
  return tally_total();
}

static uint64_t far_apart(void) { return regions_apart(20e-3); }

static uint64_t close_together(void) { return regions_apart(200e-6); }

static uint64_t arrivals(void) { return options.size * omp_get_max_threads(); }

#define PHASES(name_, size, ...)                                                                   \
  {.name = name_, .size_means = "regions", .default_size = size, .max_size = 1L << 30, __VA_ARGS__}

const struct benchmark benchmarks[] = {
    PHASES("mostly-serial", 30, .serial = mostly_serial_serial, .parallel = mostly_serial),
    PHASES("20ms-apart", 15, .expected = arrivals, .parallel = far_apart),
    PHASES("200us-apart", 1000, .expected = arrivals, .parallel = close_together),
    {0},
};
