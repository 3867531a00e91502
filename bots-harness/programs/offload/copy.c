/* Copies one array to a device and another back, through a region that moves a single word. */
#include "bench.h"

enum { FEWEST_TRIPS = 4, MOST_TRIPS = 2000 };

static uint64_t *source, *sink;

static long words(void) { return (options.size + 7) / 8; }

/* About a gigabyte each way, unless the arrays are small. */
static long trips(void) {
  long count = (1L << 30) / options.size;
  return count < FEWEST_TRIPS ? FEWEST_TRIPS : count > MOST_TRIPS ? MOST_TRIPS : count;
}

static void prepare(void) {
  source = input_array(words(), sizeof *source);
  sink = input_array(words(), sizeof *sink);
  for (long i = 0; i < words(); i++) source[i] = mix(i);
#pragma omp target
  {
  }
}

static uint64_t expected(void) {
  uint64_t total = 0;
  for (long trip = 0; trip < trips(); trip++) total += source[mix(trip) % words()];
  return total;
}

static uint64_t parallel(void) {
  uint64_t total = 0, *in = source, *out = sink;
  long count = words();
  double start = now();
  for (long trip = 0; trip < trips(); trip++) {
    long at = mix(trip) % count;
#pragma omp target map(to : in[ : count]) map(from : out[ : count])
    out[at] = in[at];
    total += out[at];
  }
  figure("bytes_per_second", 2.0 * options.size * trips() / (now() - start));
  return total;
}

const struct benchmark benchmarks[] = {
    {.size_means = "bytes in an array", .default_size = 1L << 24, .max_size = 1L << 34,
     .prepare = prepare, .expected = expected, .parallel = parallel},
    {0},
};
