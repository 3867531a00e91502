/* Counts the ways to place n queens, with a task for every square that is tried. */
#include "bench.h"

enum { MAX_QUEENS = 16 };

struct board {
  signed char column[MAX_QUEENS];
};

static long solutions;

static bool is_safe(const struct board *board, int row, int column) {
  for (int above = 0; above < row; above++) {
    int apart = abs(board->column[above] - column);
    if (apart == 0 || apart == row - above) return false;
  }
  return true;
}

static long count_serial(struct board *board, int row) {
  if (row == options.size) return 1;
  long total = 0;
  for (int column = 0; column < options.size; column++) {
    if (!is_safe(board, row, column)) continue;
    board->column[row] = column;
    total += count_serial(board, row + 1);
  }
  return total;
}

static long count(struct board *board, int row) {
  if (row == options.size || row >= options.cutoff) return count_serial(board, row);
  long found[MAX_QUEENS], total = 0;
  for (int column = 0; column < options.size; column++) {
#pragma omp task shared(found)
    {
      struct board next = *board;
      next.column[row] = column;
      found[column] = is_safe(&next, row, column) ? count(&next, row + 1) : 0;
    }
  }
#pragma omp taskwait
  for (int column = 0; column < options.size; column++) total += found[column];
  return total;
}

static uint64_t serial(void) {
  solutions = count_serial(&(struct board){0}, 0);
  return 0;
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(solutions = count(&(struct board){0}, 0));
  return 0;
}

static uint64_t digest(void) {
  static const long known[MAX_QUEENS] = {1,   0,   0,    2,     10,    4,      40,      92,
                                         352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512};
  require(solutions == known[options.size - 1], "the count is the known one");
  return solutions;
}

const struct benchmark benchmarks[] = {
    {.size_means = "queens", .default_size = 11, .max_size = MAX_QUEENS, .recursive = true,
     .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
