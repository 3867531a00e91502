/* The cost of a small task, by how it is made. */
#include "bench.h"

enum { SMALL = 100, TASKLOOP_PIECE = 250, DEPENDENT = 1500, RECORDED = 10000 }; /* nanoseconds */
enum { CELLS_PER_THREAD = 16 };

static uint64_t serial_sum(long nanoseconds) {
  uint64_t sum = 0;
  for (long i = 0; i < options.size; i++) sum += work(i, nanoseconds);
  return sum;
}

static uint64_t small_serial(void) { return serial_sum(SMALL); }
static uint64_t loop_serial(void) { return serial_sum(TASKLOOP_PIECE); }
static uint64_t recorded_serial(void) { return serial_sum(RECORDED); }

static uint64_t one_maker(void) {
#pragma omp parallel
#pragma omp single
  for (long i = 0; i < options.size; i++) {
#pragma omp task
    tally += work(i, SMALL);
  }
  return tally_total();
}

static uint64_t all_make(void) {
#pragma omp parallel for schedule(static)
  for (long i = 0; i < options.size; i++) {
#pragma omp task
    tally += work(i, SMALL);
  }
  return tally_total();
}

/* A binary tree with a task for each index in [from, to). */
static void grow(long from, long to, long nanoseconds) {
  if (from == to) return;
#pragma omp task
  {
    long middle = (from + to) / 2;
    grow(from, middle, nanoseconds);
    grow(middle + 1, to, nanoseconds);
    tally += work(middle, nanoseconds);
#pragma omp taskwait
  }
}

static uint64_t tree(void) {
  ON_ONE_THREAD_OF_A_TEAM(grow(0, options.size, SMALL));
  return tally_total();
}

static uint64_t recorded_tree(void) {
  ON_ONE_THREAD_OF_A_TEAM(grow(0, options.size, RECORDED));
  return tally_total();
}

static uint64_t loop(void) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(1)
  for (long i = 0; i < options.size; i++) tally += work(i, TASKLOOP_PIECE);
  return tally_total();
}

/* Two rows of cells. Each task reads two neighbours in one row and writes a cell of the other. */
static struct cell {
  uint64_t value;
} __attribute__((aligned(64))) *cells;
static long width;

static void prepare_cells(void) {
  width = CELLS_PER_THREAD * omp_get_max_threads();
  cells = input_array(2 * width, sizeof *cells);
}

static struct cell *cell(long task, int rows_back, int to_the_right) {
  return &cells[(task / width + rows_back) % 2 * width + (task + to_the_right) % width];
}

static void update(long task) {
  cell(task, 0, 0)->value = work(task + cell(task, 1, 0)->value + 3 * cell(task, 1, 1)->value,
                                 DEPENDENT);
}

static uint64_t depend_serial(void) {
  for (long i = 0; i < options.size; i++) update(i);
  return 0;
}

static uint64_t depend(void) {
#pragma omp parallel
#pragma omp single
  for (long i = 0; i < options.size; i++) {
#pragma omp task depend(in : *cell(i, 1, 0), *cell(i, 1, 1)) depend(out : *cell(i, 0, 0))
    update(i);
  }
  return 0;
}

static uint64_t digest_cells(void) { return digest_bytes(cells, 2 * width * sizeof *cells); }

#define TASKS(name_, ...)                                                                          \
  {.name = name_, .size_means = "tasks", .default_size = 100000, .max_size = 1L << 40,             \
   .per_operation = true, __VA_ARGS__}

const struct benchmark benchmarks[] = {
    TASKS("one-maker", .serial = small_serial, .parallel = one_maker),
    TASKS("all-make", .serial = small_serial, .parallel = all_make),
    TASKS("tree", .serial = small_serial, .parallel = tree),
    TASKS("depend", .prepare = prepare_cells, .serial = depend_serial, .parallel = depend,
          .digest = digest_cells),
    TASKS("loop", .serial = loop_serial, .parallel = loop),
    TASKS("10us", .serial = recorded_serial, .parallel = recorded_tree),
    {0},
};
