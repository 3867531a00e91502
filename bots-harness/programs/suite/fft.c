/* The Cooley-Tukey transform. Both its halves and its butterflies are split into tasks, down to
 * pieces of about a microsecond. */
#include "bench.h"

enum { LEAF_POINTS = 64, LEAF_BUTTERFLIES = 128 };

struct point {
  double re, im;
};

static long points;
static struct point *signal, *spectrum;
/* The n/2 twiddle factors of a transform of n points start at index n/2. */
static struct point *twiddles;

static struct point times(struct point a, struct point b) {
  return (struct point){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static void butterflies_serial(struct point *out, long half, long from, long to) {
  for (long k = from; k < to; k++) {
    struct point even = out[k], odd = times(out[half + k], twiddles[half + k]);
    out[k] = (struct point){even.re + odd.re, even.im + odd.im};
    out[half + k] = (struct point){even.re - odd.re, even.im - odd.im};
  }
}

static void transform_serial(struct point *out, const struct point *in, long n, long stride) {
  if (n == 2) {
    out[0] = in[0];
    out[1] = in[stride];
  } else {
    transform_serial(out, in, n / 2, 2 * stride);
    transform_serial(out + n / 2, in + stride, n / 2, 2 * stride);
  }
  butterflies_serial(out, n / 2, 0, n / 2);
}

static void butterflies(struct point *out, long half, long from, long to, int depth) {
  if (to - from <= LEAF_BUTTERFLIES || depth >= options.cutoff) {
    butterflies_serial(out, half, from, to);
    return;
  }
#pragma omp task
  butterflies(out, half, from, (from + to) / 2, depth + 1);
#pragma omp task
  butterflies(out, half, (from + to) / 2, to, depth + 1);
#pragma omp taskwait
}

static void transform(struct point *out, const struct point *in, long n, long stride, int depth) {
  if (n <= LEAF_POINTS || depth >= options.cutoff) {
    transform_serial(out, in, n, stride);
    return;
  }
#pragma omp task
  transform(out, in, n / 2, 2 * stride, depth + 1);
#pragma omp task
  transform(out + n / 2, in + stride, n / 2, 2 * stride, depth + 1);
#pragma omp taskwait
  butterflies(out, n / 2, 0, n / 2, depth);
}

static void prepare(void) {
  points = 1L << options.size;
  signal = input_array(points, sizeof *signal);
  spectrum = input_array(points, sizeof *spectrum);
  twiddles = input_array(points, sizeof *twiddles);
  for (long i = 0; i < points; i++)
    signal[i] = (struct point){uniform(2 * i) - 0.5, uniform(2 * i + 1) - 0.5};
  for (long k = 0; k < points / 2; k++) {
    double angle = -2 * M_PI * k / points;
    twiddles[points / 2 + k] = (struct point){cos(angle), sin(angle)};
  }
  for (long k = points / 2 - 1; k > 0; k--) twiddles[k] = twiddles[2 * k];
}

static uint64_t serial(void) {
  transform_serial(spectrum, signal, points, 1);
  return 0;
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(transform(spectrum, signal, points, 1, 0));
  return 0;
}

/* One bin, from the definition by Horner's rule. */
static struct point direct_bin(long bin) {
  double angle = -2 * M_PI * bin / points;
  struct point sum = {0, 0}, root = {cos(angle), sin(angle)};
  for (long i = points - 1; i >= 0; i--) {
    sum = times(sum, root);
    sum = (struct point){sum.re + signal[i].re, sum.im + signal[i].im};
  }
  return sum;
}

static uint64_t digest(void) {
  for (int sample = 0; sample < 2; sample++) {
    long bin = mix(sample) % points;
    struct point direct = direct_bin(bin);
    double error = hypot(direct.re - spectrum[bin].re, direct.im - spectrum[bin].im);
    require(error < 1e-6 * sqrt(points), "a bin equals the direct sum");
  }
  return digest_bytes(spectrum, points * sizeof *spectrum);
}

const struct benchmark benchmarks[] = {
    {.size_means = "log2 of the points", .default_size = 20, .max_size = 28, .recursive = true,
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
