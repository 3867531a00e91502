/* Task graphs of known shape, whose tasks sleep. `graphs NAME SIZE` prints the time, and the work
   and span by the program's own clock. */
#include "delay.h"

static long work_nanoseconds;

/* Returns how long it really took. */
static double work(int milliseconds) {
  double start = now();
  sleep_ms(milliseconds);
  double seconds = now() - start;
  ADD(work_nanoseconds, (long)(seconds * 1e9));
  return seconds;
}

static double longer(double a, double b) { return a > b ? a : b; }

/* `graph` returns its span. */
static void measure(double (*graph)(int size)) {
  double span = 0;
#pragma omp parallel
  __asm__ volatile("");
  double start = now();
#pragma omp parallel
#pragma omp single
  span = graph(atoi(case_arguments[0]));
  printf("seconds %f\nwork %f\nspan %f\n", now() - start, work_nanoseconds * 1e-9, span);
  print_delay();
}

/* Divides, and then merges. */
static double subtree(int levels) {
  if (levels == 0) return work(10);
  double halves[2], before = work(2);
  for (int half = 0; half < 2; half++) {
#pragma omp task shared(halves)
    halves[half] = subtree(levels - 1);
  }
#pragma omp taskwait
  return before + longer(halves[0], halves[1]) + work(2);
}

static int cell_ms = 8;

/* Each cell of a square follows those to its left and above it. */
static double square(int size) {
  double(*ends)[size + 1] = calloc(size + 1, sizeof *ends);
  for (int i = 1; i <= size; i++)
    for (int j = 1; j <= size; j++) {
#pragma omp task depend(in : ends[i - 1][j], ends[i][j - 1]) depend(out : ends[i][j])
      ends[i][j] = longer(ends[i - 1][j], ends[i][j - 1]) + work(cell_ms);
    }
#pragma omp taskwait
  return ends[size][size];
}

/* Three rounds of uneven tasks, each of which leaves a child for the taskgroup to await. */
static double rounds(int size) {
  double span = 0, ends[size];
  memset(ends, 0, sizeof ends);
  for (int round = 0; round < 3; round++) {
#pragma omp taskgroup
    for (int i = 0; i < size; i++) {
#pragma omp task shared(ends)
      {
        double first = work(2 + mix(i) % 6);
#pragma omp task shared(ends)
        ends[i] = first + work(2 + mix(i + round) % 12);
      }
    }
    for (int i = 1; i < size; i++) ends[0] = longer(ends[0], ends[i]);
    span += ends[0];
  }
  return span;
}

CASE(tree) { measure(subtree); }
CASE(wavefront) { measure(square); }
CASE(groups) { measure(rounds); }

CASE(slow_wavefront) {
  cell_ms = 250;
  measure(square);
}

CASE(deadlock) {
  omp_lock_t locks[2];
  for (int i = 0; i < 2; i++) omp_init_lock(&locks[i]);
#pragma omp parallel num_threads(2)
  {
    omp_set_lock(&locks[omp_get_thread_num()]);
#pragma omp barrier
    omp_set_lock(&locks[1 - omp_get_thread_num()]);
  }
}
