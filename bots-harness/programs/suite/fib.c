/* The doubly recursive Fibonacci function: tasks with no work in them. */
#include "bench.h"

static long result;

static long fib_serial(int n) { return n < 2 ? n : fib_serial(n - 1) + fib_serial(n - 2); }

static long fib(int n) {
  if (n < 2) return n;
  long a, b;
#pragma omp task shared(a)
  a = fib(n - 1);
#pragma omp task shared(b)
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

/* Apart from `fib`, so that the version with no cut-off pays for no extra argument. */
static long fib_to_depth(int n, long levels) {
  if (n < 2 || levels == 0) return fib_serial(n);
  long a, b;
#pragma omp task shared(a)
  a = fib_to_depth(n - 1, levels - 1);
#pragma omp task shared(b)
  b = fib_to_depth(n - 2, levels - 1);
#pragma omp taskwait
  return a + b;
}

static uint64_t serial(void) {
  result = fib_serial(options.size);
  return 0;
}

static uint64_t parallel(void) {
  int n = options.size;
  ON_ONE_THREAD_OF_A_TEAM(
      result = options.cutoff == NO_CUTOFF ? fib(n) : fib_to_depth(n, options.cutoff));
  return 0;
}

static uint64_t digest(void) {
  long current = 0, next = 1;
  for (long i = 0; i < options.size; i++) {
    next += current;
    current = next - current;
  }
  require(result == current, "recursion and iteration agree");
  return result;
}

const struct benchmark benchmarks[] = {
    {.size_means = "which Fibonacci number", .default_size = 32, .max_size = 60,
     .recursive = true, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
