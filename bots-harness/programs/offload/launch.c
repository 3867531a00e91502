/* What a target region costs: with nothing to do, with little from many threads, and with much. */
#include "bench.h"

enum { SMALL = 256, LARGE = 1 << 22, ROUNDS = 64 };

static uint32_t *cells;

/* The first region pays for starting the device and linking its code. */
static void start_device(void) {
#pragma omp target
  {
  }
}

static uint64_t nothing(void) { return 0; }

static uint64_t empty(void) {
  for (long i = 0; i < options.size; i++) start_device();
  return 0;
}

static uint32_t scramble(uint32_t x, int rounds) {
  for (int round = 0; round < rounds; round++) x = (x ^ x >> 15) * 0x2c1b3c6d + 1;
  return x;
}

static uint64_t small_expected(void) {
  uint64_t total = 0;
  for (long launch = 0; launch < options.size; launch++)
    total += scramble(launch + launch % SMALL, 4);
  return total;
}

static uint64_t small(void) {
  uint64_t total = 0;
#pragma omp parallel for reduction(+ : total)
  for (long launch = 0; launch < options.size; launch++) {
    uint32_t values[SMALL];
    for (int i = 0; i < SMALL; i++) values[i] = launch + i;
#pragma omp target simd map(values)
    for (int i = 0; i < SMALL; i++) values[i] = scramble(values[i], 4);
    total += values[launch % SMALL];
  }
  return total;
}

static void prepare_large(void) {
  start_device();
  cells = input_array(LARGE, sizeof *cells);
  for (int i = 0; i < LARGE; i++) cells[i] = i;
}

/* A sample of the cells, since the host would need minutes for them all. */
enum { STRIDE = 1021 };

static uint64_t large_expected(void) {
  uint64_t total = 0;
  for (int i = 0; i < LARGE; i += STRIDE) total += scramble(i, ROUNDS * options.size);
  return total;
}

static uint64_t large(void) {
  uint32_t *values = cells;
  uint64_t total = 0;
#pragma omp target data map(values[ : LARGE])
  for (long launch = 0; launch < options.size; launch++) {
#pragma omp target teams distribute parallel for simd
    for (int i = 0; i < LARGE; i++) values[i] = scramble(values[i], ROUNDS);
  }
  for (int i = 0; i < LARGE; i += STRIDE) total += values[i];
  return total;
}

const struct benchmark benchmarks[] = {
    {.name = "empty", .size_means = "regions", .default_size = 20000, .max_size = 1L << 30,
     .per_operation = true, .prepare = start_device, .expected = nothing, .parallel = empty},
    {.name = "small", .size_means = "regions", .default_size = 20000, .max_size = 1L << 30,
     .per_operation = true, .prepare = start_device, .expected = small_expected, .parallel = small},
    {.name = "large", .size_means = "regions", .default_size = 200, .max_size = 1L << 20,
     .per_operation = true, .prepare = prepare_large, .expected = large_expected,
     .parallel = large},
    {0},
};
