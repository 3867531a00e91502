/* K-means as map tasks. Each finds the nearest centre of its points, and sums them by centre.
 * Coordinates are integers, so the answer does not depend on where or in what order that happens. */
#include "bench.h"

enum { CENTRES = 128, POINTS = 262144, ITERATIONS = 3, SIDE = 1 << 14 };

struct point { int32_t x, y; };
/* A centre's sums of x and of y, and its count. Those of one task fit in 32 bits. */
enum { X, Y, COUNT, SUMS };

static struct point centres[CENTRES], (*points)[POINTS];
static uint32_t (*sums)[CENTRES * SUMS];

static inline int nearest(struct point point, const struct point *from) {
  int best = 0, least = INT32_MAX;
  for (int i = 0; i < CENTRES; i++) {
    int dx = point.x - from[i].x, dy = point.y - from[i].y, distance = dx * dx + dy * dy;
    if (distance < least) least = distance, best = i;
  }
  return best;
}

static void map_on_host(long task) {
  for (int i = 0; i < POINTS; i++) {
    uint32_t *sum = &sums[task][SUMS * nearest(points[task][i], centres)];
    sum[X] += points[task][i].x, sum[Y] += points[task][i].y, sum[COUNT]++;
  }
}

static void map_as_task(long task) {
#pragma omp task
  map_on_host(task);
}

static void map_as_target(long task) {
  const struct point *own = points[task];
  uint32_t *totals = sums[task];
#pragma omp target teams distribute parallel for simd nowait map(to : own[ : POINTS], centres)     \
    map(totals[ : CENTRES * SUMS])
  for (int i = 0; i < POINTS; i++) {
    uint32_t *sum = &totals[SUMS * nearest(own[i], centres)];
#pragma omp atomic
    sum[X] += own[i].x;
#pragma omp atomic
    sum[Y] += own[i].y;
#pragma omp atomic
    sum[COUNT]++;
  }
}

static void reduce(void) {
  for (int centre = 0; centre < CENTRES; centre++) {
    uint64_t total[SUMS] = {0};
    for (long task = 0; task < options.size; task++)
      for (int i = 0; i < SUMS; i++) total[i] += sums[task][centre * SUMS + i];
    if (total[COUNT])
      centres[centre] = (struct point){total[X] / total[COUNT], total[Y] / total[COUNT]};
  }
}

static void cluster(void (*map)(long)) {
  for (int iteration = 0; iteration < ITERATIONS; iteration++) {
    memset(sums, 0, options.size * sizeof *sums);
    for (long task = 0; task < options.size; task++) map(task);
#pragma omp taskwait
    reduce();
  }
}

static void prepare(void) {
  points = input_array(options.size, sizeof *points);
  sums = input_array(options.size, sizeof *sums);
  for (long i = 0; i < options.size * POINTS; i++)
    points[i / POINTS][i % POINTS] = (struct point){mix(i) % SIDE, (mix(i) >> 32) % SIDE};
  memcpy(centres, points[0], sizeof centres);
}

/* The runtime reads its variables at the first OpenMP call, which this is. */
static void prepare_device(void) {
  if (options.flag) setenv("GOMP_RS_HYBRID", "1", 1);
  prepare();
#pragma omp target
  {
  }
}

static uint64_t serial(void) { return cluster(map_on_host), 0; }

static uint64_t tasks(void) {
  ON_ONE_THREAD_OF_A_TEAM(cluster(map_as_task));
  return 0;
}

static uint64_t target(void) {
  ON_ONE_THREAD_OF_A_TEAM(cluster(map_as_target));
  return 0;
}

static uint64_t digest(void) { return digest_bytes(centres, sizeof centres); }

const struct benchmark benchmarks[] = {
    {.name = "tasks", .size_means = "tasks", .default_size = 256, .max_size = 1L << 16,
     .prepare = prepare, .serial = serial, .parallel = tasks, .digest = digest},
    {.name = "target", .size_means = "tasks", .default_size = 256, .max_size = 1L << 16,
     .flag = "--hybrid", .flag_means = "set GOMP_RS_HYBRID=1", .prepare = prepare_device,
     .serial = serial, .parallel = target, .digest = digest},
    {0},
};
