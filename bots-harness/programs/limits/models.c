/* A model of a machine with many cores: tasks sleep in place of computing, so that hundreds of
 * threads can be "busy" on two. It shows whether a scheduler keeps a large team fed. It says
 * nothing of contention for cache lines.
 *
 * The ideal is a bound that no schedule beats: the greater of the work per thread and the longest
 * path, both from the lengths asked for. Oversleeping therefore counts against the runtime. */
#include "bench.h"

#include <errno.h>
#include <sys/prctl.h>
#include <time.h>

static const double MEAN_SECONDS = 5e-3;
enum { COLUMNS_PER_THREAD = 4 };

/* The graph has whole rows, so all the shapes round up to them. */
static long width(void) { return COLUMNS_PER_THREAD * omp_get_max_threads(); }

static long task_count(void) {
  return (options.size + COLUMNS_PER_THREAD - 1) / COLUMNS_PER_THREAD * width();
}

static uint64_t expected(void) { return task_count(); }

static double even_length(long task) { return MEAN_SECONDS * (0.5 + uniform(task)); }

/* One task in eight is ten times as long as the others. */
static double uneven_length(long task) { return MEAN_SECONDS * (mix(task) % 8 ? 0.47 : 4.7); }

static void sleep_as_task(double seconds) {
  struct timespec left = {0, seconds * 1e9};
  while (nanosleep(&left, &left) && errno == EINTR) {}
  tally++;
}

/* Threads inherit this, and then oversleep by less than the default 50 microseconds. */
static void sharpen_timers(void) { prctl(PR_SET_TIMERSLACK, 1UL); }

static uint64_t compare_with_ideal(void (*root)(void), double (*length)(long), double path) {
  double total = 0;
  for (long task = 0, count = task_count(); task < count; task++) total += length(task);
  double start = now();
  ON_ONE_THREAD_OF_A_TEAM(root());
  figure("time_over_ideal", (now() - start) / fmax(total / omp_get_max_threads(), path));
  return tally_total();
}

/* Splits at a random point, so that the tree is unbalanced. The work is in the leaves. */
static void split(long from, long to) {
  if (to - from == 1) {
    sleep_as_task(even_length(from));
    return;
  }
  long middle = from + 1 + mix(from + mix(to)) % (to - from - 1);
#pragma omp task
  split(from, middle);
#pragma omp task
  split(middle, to);
#pragma omp taskwait
}

static void grow_tree(void) { split(0, task_count()); }

static uint64_t tree(void) { return compare_with_ideal(grow_tree, even_length, MEAN_SECONDS); }

static void produce(void) {
  for (long task = 0, count = task_count(); task < count; task++) {
#pragma omp task
    sleep_as_task(uneven_length(task));
  }
}

static uint64_t producer(void) { return compare_with_ideal(produce, uneven_length, MEAN_SECONDS); }

/* Each task of the graph follows three in the row above. `finish` has a row of zeros first, and
 * then the earliest time at which each task can end. */
static double *finish;

static double *above(long task, int offset) {
  return &finish[task - task % width() + (task + width() + offset) % width()];
}

static double *own(long task) { return &finish[width() + task]; }

static double reach_end(long task) {
  double ready = fmax(*above(task, -1), fmax(*above(task, 0), *above(task, 1)));
  return *own(task) = ready + even_length(task);
}

static void produce_graph(void) {
  for (long task = 0, count = task_count(); task < count; task++) {
#pragma omp task depend(in : *above(task, -1), *above(task, 0), *above(task, 1))                   \
    depend(out : *own(task))
    {
      sleep_as_task(even_length(task));
      reach_end(task);
    }
  }
}

static uint64_t graph(void) {
  long count = task_count();
  double *in_order = finish = input_array(width() + count, sizeof *finish), path = 0;
  for (long task = 0; task < count; task++) path = fmax(path, reach_end(task));
  finish = input_array(width() + count, sizeof *finish);
  uint64_t ran = compare_with_ideal(produce_graph, even_length, path);
  require(!memcmp(finish, in_order, (width() + count) * sizeof *finish), "tasks ran in order");
  return ran;
}

#define MODEL(function)                                                                            \
  {.name = #function, .size_means = "tasks per thread", .default_size = 80, .max_size = 100000,    \
   .prepare = sharpen_timers, .expected = expected, .parallel = function}

const struct benchmark benchmarks[] = {MODEL(tree), MODEL(producer), MODEL(graph), {0}};
