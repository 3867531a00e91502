/* Gauss-Seidel sweeps over a grid of tiles. A tile waits only for its four neighbours, so sweeps
 * follow one another through the grid as a pipeline of wavefronts. */
#include "bench.h"

enum { TILES = 10, SIDE = 48, POINTS = TILES * SIDE + 2 };

static double (*grid)[POINTS];

static void relax(int row, int column) {
  for (int i = 1 + row * SIDE; i <= (row + 1) * SIDE; i++)
    for (int j = 1 + column * SIDE; j <= (column + 1) * SIDE; j++)
      grid[i][j] = 0.25 * (grid[i - 1][j] + grid[i + 1][j] + grid[i][j + 1] + grid[i][j - 1]);
}

static void prepare(void) {
  grid = input_array(POINTS, sizeof *grid);
  for (int i = 0; i < POINTS; i++)
    for (int j = 0; j < POINTS; j++) grid[i][j] = uniform(i * POINTS + j);
}

static uint64_t serial(void) {
  for (long sweep = 0; sweep < options.size; sweep++)
    for (int tile = 0; tile < TILES * TILES; tile++) relax(tile / TILES, tile % TILES);
  return 0;
}

/* The address that stands for a tile in dependences. There is a border of unused ones. */
static char *token(int row, int column) {
  static char tokens[TILES + 2][TILES + 2];
  return &tokens[row + 1][column + 1];
}

static uint64_t parallel(void) {
#pragma omp parallel
#pragma omp single
  for (long sweep = 0; sweep < options.size; sweep++) {
    for (int tile = 0; tile < TILES * TILES; tile++) {
      int i = tile / TILES, j = tile % TILES;
#pragma omp task depend(inout : *token(i, j))                                                      \
    depend(in : *token(i - 1, j), *token(i + 1, j), *token(i, j - 1), *token(i, j + 1))
      relax(i, j);
    }
  }
  return 0;
}

static uint64_t digest(void) { return digest_bytes(grid, POINTS * sizeof *grid); }

const struct benchmark benchmarks[] = {
    {.size_means = "sweeps", .default_size = 150, .max_size = 1L << 30, .prepare = prepare,
     .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
