/* Strassen's matrix product: seven half-size products, each a task, and then a serial sum. */
#include "bench.h"

enum { LEAF = 64, PRODUCTS = 7, QUADRANTS = 4 };

struct matrix {
  double *entries;
  long n, stride;
};

/* The sign with which each quadrant, in reading order, enters a product's two factors, and with
 * which the product enters each quadrant of the result. */
static const struct {
  signed char a[QUADRANTS], b[QUADRANTS], c[QUADRANTS];
} SIGNS[PRODUCTS] = {
    {{1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0, 0, 1}},  {{0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 1, -1}},
    {{1, 0, 0, 0}, {0, 1, 0, -1}, {0, 1, 0, 1}}, {{0, 0, 0, 1}, {-1, 0, 1, 0}, {1, 0, 1, 0}},
    {{1, 1, 0, 0}, {0, 0, 0, 1}, {-1, 1, 0, 0}}, {{-1, 0, 1, 0}, {1, 1, 0, 0}, {0, 0, 0, 1}},
    {{0, 1, 0, -1}, {0, 0, 1, 1}, {1, 0, 0, 0}},
};

static struct matrix left, right, product;

static double *row(struct matrix m, long i) { return m.entries + i * m.stride; }

static struct matrix quadrant(struct matrix m, int which) {
  long half = m.n / 2;
  return (struct matrix){row(m, which / 2 * half) + which % 2 * half, half, m.stride};
}

static struct matrix zeros(long n) {
  size_t bytes = n * n * sizeof(double);
  return (struct matrix){memset(allocate(bytes), 0, bytes), n, n};
}

static void add_row(double *restrict to, double factor, const double *restrict from, long n) {
#pragma omp simd
  for (long j = 0; j < n; j++) to[j] += factor * from[j];
}

static void add(struct matrix to, int sign, struct matrix from) {
  for (long i = 0; sign && i < to.n; i++) add_row(row(to, i), sign, row(from, i), to.n);
}

static void multiply(struct matrix c, struct matrix a, struct matrix b, long levels);

static struct matrix half_product(struct matrix a, struct matrix b, int which, long levels) {
  struct matrix x = zeros(a.n / 2), y = zeros(a.n / 2), result = zeros(a.n / 2);
  for (int q = 0; q < QUADRANTS; q++) {
    add(x, SIGNS[which].a[q], quadrant(a, q));
    add(y, SIGNS[which].b[q], quadrant(b, q));
  }
  multiply(result, x, y, levels);
  free(x.entries);
  free(y.entries);
  return result;
}

/* Adds a times b to c, making tasks for `levels` more levels. */
static void multiply(struct matrix c, struct matrix a, struct matrix b, long levels) {
  if (c.n <= LEAF) {
    for (long i = 0; i < c.n; i++)
      for (long k = 0; k < c.n; k++) add_row(row(c, i), row(a, i)[k], row(b, k), c.n);
    return;
  }
  struct matrix products[PRODUCTS];
  if (levels == 0) {
    for (int p = 0; p < PRODUCTS; p++) products[p] = half_product(a, b, p, 0);
  } else {
    for (int p = 0; p < PRODUCTS; p++) {
#pragma omp task shared(products)
      products[p] = half_product(a, b, p, levels - 1);
    }
#pragma omp taskwait
  }
  for (int p = 0; p < PRODUCTS; p++) {
    for (int q = 0; q < QUADRANTS; q++) add(quadrant(c, q), SIGNS[p].c[q], products[p]);
    free(products[p].entries);
  }
}

static void prepare(void) {
  long n = 1L << options.size;
  left = (struct matrix){input_array(n * n, sizeof(double)), n, n};
  right = (struct matrix){input_array(n * n, sizeof(double)), n, n};
  product = (struct matrix){input_array(n * n, sizeof(double)), n, n};
  /* Small whole numbers, so that no sum is rounded. */
  for (long i = 0; i < n * n; i++) {
    left.entries[i] = (double)(mix(2 * i) % 9) - 4;
    right.entries[i] = (double)(mix(2 * i + 1) % 9) - 4;
  }
}

static uint64_t serial(void) {
  multiply(product, left, right, 0);
  return 0;
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(multiply(product, left, right, options.cutoff));
  return 0;
}

static double *row_vector_times(const double *x, struct matrix m) {
  double *result = input_array(m.n, sizeof *result);
  for (long i = 0; i < m.n; i++) add_row(result, x[i], row(m, i), m.n);
  return result;
}

/* Freivalds' check. */
static uint64_t digest(void) {
  long n = product.n;
  double *x = input_array(n, sizeof *x);
  for (long i = 0; i < n; i++) x[i] = 1 + mix(i) % 100;
  double *xab = row_vector_times(row_vector_times(x, left), right);
  double *xc = row_vector_times(x, product);
  for (long i = 0; i < n; i++) require(xab[i] == xc[i], "x times the product is (xA)B");
  return digest_bytes(product.entries, n * n * sizeof(double));
}

const struct benchmark benchmarks[] = {
    {.size_means = "log2 of the rows", .default_size = 10, .max_size = 14, .recursive = true,
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
