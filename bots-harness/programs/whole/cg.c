/* Conjugate gradients for Poisson's equation on a small grid: thousands of short parallel loops,
 * each its own region, as most OpenMP code is written. */
#include "bench.h"

enum { SOLVES = 10 };

/* The vectors have a border of zeros, so a row holds `stride` numbers. */
static long stride;
static double *solution, *right_side, *x, *residual, *direction, *image;

#define EACH_ROW(i) for (long i = 1; i <= options.size; i++)
#define EACH_POINT(k, i) for (long k = i * stride + 1; k <= i * stride + options.size; k++)

static double laplacian(const double *v, long k) {
  return 4 * v[k] - v[k - 1] - v[k + 1] - v[k - stride] - v[k + stride];
}

static double apply_to_row(long i) {
  double curvature = 0;
  EACH_POINT(k, i) curvature += direction[k] * (image[k] = laplacian(direction, k));
  return curvature;
}

static double step_row(long i, double length) {
  double norm = 0;
  EACH_POINT(k, i) {
    x[k] += length * direction[k];
    residual[k] -= length * image[k];
    norm += residual[k] * residual[k];
  }
  return norm;
}

static void turn_row(long i, double kept) {
  EACH_POINT(k, i) direction[k] = residual[k] + kept * direction[k];
}

/* An iteration takes the residual's squared norm and returns the new one. */
static double iterate_serial(double norm) {
  double curvature = 0, next = 0;
  EACH_ROW(i) curvature += apply_to_row(i);
  EACH_ROW(i) next += step_row(i, norm / curvature);
  EACH_ROW(i) turn_row(i, next / norm);
  return next;
}

static double iterate(double norm) {
  double curvature = 0, next = 0;
#pragma omp parallel for reduction(+ : curvature)
  EACH_ROW(i) curvature += apply_to_row(i);
#pragma omp parallel for reduction(+ : next)
  EACH_ROW(i) next += step_row(i, norm / curvature);
#pragma omp parallel for
  EACH_ROW(i) turn_row(i, next / norm);
  return next;
}

/* The count of iterations is fixed, so that the order of the sums cannot change the work. Only a
 * tiny grid stops early, before its residual underflows. */
static uint64_t solve(double (*iteration)(double)) {
  for (int round = 0; round < SOLVES; round++) {
    double norm = 0;
    EACH_ROW(i) EACH_POINT(k, i) {
      x[k] = 0;
      direction[k] = residual[k] = right_side[k];
      norm += residual[k] * residual[k];
    }
    for (long n = 0; n < 5 * options.size && norm > 1e-200; n++) norm = iteration(norm);
  }
  return 0;
}

static uint64_t serial(void) { return solve(iterate_serial); }

static uint64_t parallel(void) { return solve(iterate); }

static void prepare(void) {
  stride = options.size + 2;
  double **vectors[] = {&solution, &right_side, &x, &residual, &direction, &image, NULL};
  for (double ***v = vectors; *v; v++) **v = input_array(stride * stride, sizeof(double));
  EACH_ROW(i) EACH_POINT(k, i) solution[k] = 1 + mix(k) % 100;
  EACH_ROW(i) EACH_POINT(k, i) right_side[k] = laplacian(solution, k);
}

static uint64_t digest(void) {
  uint64_t sum = 0;
  EACH_ROW(i) EACH_POINT(k, i) {
    require(fabs(x[k] - solution[k]) < 1e-6, "the solver finds the known solution");
    sum += mix(k * lround(x[k]));
  }
  return sum;
}

const struct benchmark benchmarks[] = {
    {.size_means = "points on a side", .default_size = 64, .max_size = 10000, .prepare = prepare,
     .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
