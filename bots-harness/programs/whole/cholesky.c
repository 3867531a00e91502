/* Tiled Cholesky factorization, as one graph of tasks with dependences. */
#include "bench.h"

enum { SIDE = 32 };

typedef double tile[SIDE][SIDE];

/* The lower triangle, by rows. */
static tile *tiles;

static tile *at(long row, long column) { return &tiles[row * (row + 1) / 2 + column]; }

static long tile_count(void) { return options.size * (options.size + 1) / 2; }

/* Symmetric with a dominant diagonal, and so positive definite. Only for j <= i. */
static double input_entry(long i, long j) {
  return uniform(i * options.size * SIDE + j) - 0.5 + (i == j ? options.size * SIDE : 0);
}

static double dot(const double *a, const double *b, int n) {
  double sum = 0;
  for (int k = 0; k < n; k++) sum += a[k] * b[k];
  return sum;
}

static void factorize(tile a) {
  for (int i = 0; i < SIDE; i++) {
    for (int j = 0; j < i; j++) a[i][j] = (a[i][j] - dot(a[i], a[j], j)) / a[j][j];
    a[i][i] = sqrt(a[i][i] - dot(a[i], a[i], i));
  }
}

static void solve(tile a, tile diagonal) {
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) a[i][j] = (a[i][j] - dot(a[i], diagonal[j], j)) / diagonal[j][j];
}

/* a -= left * transpose(right) */
static void update(tile a, tile left, tile right) {
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) a[i][j] -= dot(left[i], right[j], SIDE);
}

static uint64_t serial(void) {
  for (long k = 0; k < options.size; k++) {
    factorize(*at(k, k));
    for (long i = k + 1; i < options.size; i++) solve(*at(i, k), *at(k, k));
    for (long i = k + 1; i < options.size; i++)
      for (long j = k + 1; j <= i; j++) update(*at(i, j), *at(i, k), *at(j, k));
  }
  return 0;
}

static void eliminate(long k) {
#pragma omp task depend(inout : *at(k, k))
  factorize(*at(k, k));
  for (long i = k + 1; i < options.size; i++) {
#pragma omp task depend(in : *at(k, k)) depend(inout : *at(i, k))
    solve(*at(i, k), *at(k, k));
  }
  for (long i = k + 1; i < options.size; i++) {
    for (long j = k + 1; j <= i; j++) {
#pragma omp task depend(in : *at(i, k), *at(j, k)) depend(inout : *at(i, j))
      update(*at(i, j), *at(i, k), *at(j, k));
    }
  }
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(for (long k = 0; k < options.size; k++) eliminate(k));
  return 0;
}

static double *entry(long i, long j) { return &(*at(i / SIDE, j / SIDE))[i % SIDE][j % SIDE]; }

static void prepare(void) {
  tiles = input_array(tile_count(), sizeof *tiles);
  for (long i = 0; i < options.size * SIDE; i++)
    for (long j = 0; j <= i; j++) *entry(i, j) = input_entry(i, j);
}

static uint64_t digest(void) {
  for (long i = 0; i < options.size * SIDE; i++) {
    long j = mix(i) % (i + 1);
    double product = 0;
    for (long k = 0; k <= j; k++) product += *entry(i, k) * *entry(j, k);
    require(fabs(product - input_entry(i, j)) < 1e-8, "L times its transpose is the matrix");
  }
  return digest_bytes(tiles, tile_count() * sizeof *tiles);
}

const struct benchmark benchmarks[] = {
    {.size_means = "tiles of 32 on a side", .default_size = 30, .max_size = 1000,
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
