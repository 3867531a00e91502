/* K-means of SIZE points. Each rank has a share of them, and a task assigns each block of a share.
 * Coordinates are integers, so the answer does not depend on the order of the sums. */
enum { DEFAULT_SIZE = 100000, MAX_SIZE = 100000000 };
#include "job.h"

enum { DIMENSIONS = 8, CLUSTERS = 16, ITERATIONS = 40, BLOCK = 256 };

typedef int32_t point[DIMENSIONS];
/* Each cluster's sum of coordinates, and last its number of points. */
struct sums {
  int64_t of[CLUSTERS][DIMENSIONS + 1];
};

static point *own_points;

/* Points lie in overlapping clouds. */
static point *make_points(long first, long count) {
  point *points = zeroed(count, sizeof *points);
  for (long at = 0; at < count; at++) {
    uint64_t index = first + at, cloud = mix(index) % CLUSTERS;
    for (int axis = 0; axis < DIMENSIONS; axis++)
      points[at][axis] = mix(~(cloud * DIMENSIONS + axis)) % 4000 +
                         mix(mix(index) + axis) % 3000;
  }
  return points;
}

static void assign(point *points, long count, point *centres, struct sums *sums) {
  for (long at = 0; at < count; at++) {
    int nearest = 0;
    int32_t least = INT32_MAX;
    for (int cluster = 0; cluster < CLUSTERS; cluster++) {
      int32_t distance = 0;
      for (int axis = 0; axis < DIMENSIONS; axis++) {
        int32_t difference = points[at][axis] - centres[cluster][axis];
        distance += difference * difference;
      }
      if (distance < least) least = distance, nearest = cluster;
    }
    for (int axis = 0; axis < DIMENSIONS; axis++) sums->of[nearest][axis] += points[at][axis];
    sums->of[nearest][DIMENSIONS]++;
  }
}

/* Returns a digest of the new centres. */
static uint64_t move_centres(point *centres, const struct sums *sums) {
  uint64_t digest = 0;
  for (int cluster = 0; cluster < CLUSTERS; cluster++)
    for (int axis = 0; axis < DIMENSIONS; axis++) {
      int64_t members = sums->of[cluster][DIMENSIONS];
      if (members > 0) centres[cluster][axis] = sums->of[cluster][axis] / members;
      digest = mix(digest + centres[cluster][axis] + members);
    }
  return digest;
}

static uint64_t serial_version(long size) {
  point *points = make_points(0, size), *centres = make_points(0, CLUSTERS);
  uint64_t digest = 0;
  for (int iteration = 0; iteration < ITERATIONS; iteration++) {
    struct sums sums = {0};
    assign(points, size, centres, &sums);
    digest += move_centres(centres, &sums);
  }
  free(points);
  free(centres);
  return digest;
}

static long own_count(long size) { return share_start(size, rank + 1) - share_start(size, rank); }

static void set_up(long size) { own_points = make_points(share_start(size, rank), own_count(size)); }

static uint64_t parallel_version(long size) {
  long count = own_count(size);
  int threads = omp_get_max_threads();
  point *centres = make_points(0, CLUSTERS);
  struct sums *by_thread = zeroed(threads, sizeof *by_thread);
  uint64_t digest = 0;
  for (int iteration = 0; iteration < ITERATIONS; iteration++) {
    memset(by_thread, 0, threads * sizeof *by_thread);
#pragma omp parallel
#pragma omp single
    for (long first = 0; first < count; first += BLOCK) {
#pragma omp task
      assign(own_points + first, count - first < BLOCK ? count - first : BLOCK, centres,
             &by_thread[omp_get_thread_num()]);
    }
    for (int thread = 1; thread < threads; thread++)
      for (int cluster = 0; cluster < CLUSTERS; cluster++)
        for (int axis = 0; axis <= DIMENSIONS; axis++)
          by_thread[0].of[cluster][axis] += by_thread[thread].of[cluster][axis];
    MPI_Allreduce(MPI_IN_PLACE, by_thread, CLUSTERS * (DIMENSIONS + 1), MPI_INT64_T, MPI_SUM,
                  MPI_COMM_WORLD);
    digest += move_centres(centres, by_thread);
  }
  free(by_thread);
  free(centres);
  return digest;
}
