/* LU factorization of a matrix of dense blocks, many of them absent until they fill in. Each step
 * has two waves of tasks with a taskwait after each. */
#include "bench.h"

enum { SIDE = 48 };

typedef double block[SIDE][SIDE];

static block **blocks;

static block **at(long row, long column) { return &blocks[row * options.size + column]; }

static bool starts_present(long row, long column) {
  return labs(row - column) <= 1 || mix(row * options.size + column) % 8 == 0;
}

/* The diagonal dominates, so no pivoting is needed. */
static double input_entry(long i, long j) {
  return uniform(i * options.size * SIDE + j) - 0.5 + (i == j ? options.size * SIDE : 0);
}

static void subtract_row(double *restrict row, double factor, const double *restrict other) {
  for (int j = 0; j < SIDE; j++) row[j] -= factor * other[j];
}

/* Turns `a` into its part of L, given the diagonal block above it. With `a` as its own diagonal
 * block, factorizes it. */
static void solve_lower(block a, block diagonal) {
  for (int k = 0; k < SIDE; k++) {
    for (int i = a == diagonal ? k + 1 : 0; i < SIDE; i++) {
      a[i][k] /= diagonal[k][k];
      for (int j = k + 1; j < SIDE; j++) a[i][j] -= a[i][k] * diagonal[k][j];
    }
  }
}

static void solve_upper(block a, block diagonal) {
  for (int k = 0; k < SIDE; k++)
    for (int i = k + 1; i < SIDE; i++) subtract_row(a[i], diagonal[i][k], a[k]);
}

static void update(long row, long column, long step) {
  block **a = at(row, column), *lower = *at(row, step), *upper = *at(step, column);
  if (!*a) *a = memset(allocate(sizeof(block)), 0, sizeof(block));
  for (int i = 0; i < SIDE; i++)
    for (int k = 0; k < SIDE; k++) subtract_row((**a)[i], (*lower)[i][k], (*upper)[k]);
}

static uint64_t serial(void) {
  for (long k = 0; k < options.size; k++) {
    solve_lower(**at(k, k), **at(k, k));
    for (long i = k + 1; i < options.size; i++) {
      if (*at(k, i)) solve_upper(**at(k, i), **at(k, k));
      if (*at(i, k)) solve_lower(**at(i, k), **at(k, k));
    }
    for (long i = k + 1; i < options.size; i++)
      for (long j = k + 1; j < options.size; j++)
        if (*at(i, k) && *at(k, j)) update(i, j, k);
  }
  return 0;
}

static void eliminate(long k) {
  solve_lower(**at(k, k), **at(k, k));
  for (long i = k + 1; i < options.size; i++) {
    if (*at(k, i)) {
#pragma omp task
      solve_upper(**at(k, i), **at(k, k));
    }
    if (*at(i, k)) {
#pragma omp task
      solve_lower(**at(i, k), **at(k, k));
    }
  }
#pragma omp taskwait
  for (long i = k + 1; i < options.size; i++) {
    for (long j = k + 1; j < options.size; j++) {
      if (!*at(i, k) || !*at(k, j)) continue;
#pragma omp task
      update(i, j, k);
    }
  }
#pragma omp taskwait
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(for (long k = 0; k < options.size; k++) eliminate(k));
  return 0;
}

static void prepare(void) {
  blocks = input_array(options.size * options.size, sizeof *blocks);
  for (long row = 0; row < options.size; row++) {
    for (long column = 0; column < options.size; column++) {
      if (!starts_present(row, column)) continue;
      block *a = *at(row, column) = allocate(sizeof *a);
      for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) (*a)[i][j] = input_entry(row * SIDE + i, column * SIDE + j);
    }
  }
}

static double entry(long i, long j) {
  block *a = *at(i / SIDE, j / SIDE);
  return a ? (*a)[i % SIDE][j % SIDE] : 0;
}

/* Compares L(Ux) with Ax, for x all ones. */
static uint64_t digest(void) {
  long n = options.size * SIDE;
  double *ux = input_array(n, sizeof *ux);
  for (long i = 0; i < n; i++) {
    double lux = 0, ax = 0;
    for (long j = 0; j < n; j++) {
      if (j < i) lux += entry(i, j) * ux[j];
      else ux[i] += entry(i, j);
      if (starts_present(i / SIDE, j / SIDE)) ax += input_entry(i, j);
    }
    require(fabs(lux + ux[i] - ax) < 1e-9 * n, "L times U is the matrix");
  }
  uint64_t sum = 0;
  for (long b = 0; b < options.size * options.size; b++) {
    if (blocks[b]) sum += mix(b + digest_bytes(blocks[b], sizeof(block)));
    free(blocks[b]);
  }
  return sum;
}

const struct benchmark benchmarks[] = {
    {.size_means = "blocks of 48 on a side", .default_size = 28, .max_size = 500,
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
