/* Jacobi's method on a SIZE × SIZE grid that wraps from bottom to top. Each rank has a band of
 * rows, and swaps its edge rows with its neighbours before each step. */
enum { DEFAULT_SIZE = 512, MAX_SIZE = 30000 };
#include "job.h"

enum { STEPS_PER_ROW = 4 };
/* The replicas of `bots-harness cluster` rely on these tags. */
enum { TO_NEXT, TO_PREVIOUS };

/* Rows 1 to `rows` are its own, and the rows around them are the halo. */
struct band {
  long first, rows, width;
  double *now, *next;
};

static struct band own;

static struct band make_band(long first, long rows, long width) {
  struct band band = {first, rows, width, zeroed((rows + 2) * width, sizeof(double)),
                      zeroed((rows + 2) * width, sizeof(double))};
  for (long cell = 0; cell < rows * width; cell++)
    band.now[width + cell] = band.next[width + cell] = uniform(first * width + cell);
  return band;
}

static void relax_row(const struct band *band, long row) {
  long width = band->width;
  const double *from = band->now + row * width;
  double *to = band->next + row * width;
  for (long at = 1; at < width - 1; at++)
    to[at] = (from[at - 1] + from[at + 1] + from[at - width] + from[at + width]) / 4;
}

static void swap_grids(struct band *band) {
  double *old = band->now;
  band->now = band->next;
  band->next = old;
}

/* The digests of bands add up to that of the grid. */
static uint64_t digest_band(const struct band *band) {
  uint64_t digest = 0, bits;
  for (long cell = 0; cell < band->rows * band->width; cell++) {
    memcpy(&bits, &band->now[band->width + cell], sizeof bits);
    digest += mix(bits + mix(band->first * band->width + cell));
  }
  return digest;
}

static uint64_t serial_version(long size) {
  struct band grid = make_band(0, size, size);
  for (int step = 0; step < STEPS_PER_ROW * size; step++) {
    memcpy(grid.now, grid.now + size * size, size * sizeof(double));
    memcpy(grid.now + (size + 1) * size, grid.now + size, size * sizeof(double));
    for (long row = 1; row <= size; row++) relax_row(&grid, row);
    swap_grids(&grid);
  }
  uint64_t digest = digest_band(&grid);
  free(grid.now);
  free(grid.next);
  return digest;
}

static void set_up(long size) {
  long first = share_start(size, rank);
  own = make_band(first, share_start(size, rank + 1) - first, size);
}

static void exchange_halos(void) {
  int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, width = own.width;
  double *top = own.now + width, *bottom = own.now + own.rows * width;
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Irecv(top - width, width, MPI_DOUBLE, previous, TO_NEXT, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(bottom + width, width, MPI_DOUBLE, next, TO_PREVIOUS, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(bottom, width, MPI_DOUBLE, next, TO_NEXT, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(top, width, MPI_DOUBLE, previous, TO_PREVIOUS, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, statuses);
}

static uint64_t parallel_version(long size) {
  for (int step = 0; step < STEPS_PER_ROW * size; step++) {
    exchange_halos();
#pragma omp parallel for
    for (long row = 1; row <= own.rows; row++) relax_row(&own, row);
    swap_grids(&own);
  }
  uint64_t digest = digest_band(&own), total = 0;
  MPI_Reduce(&digest, &total, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  return total;
}
