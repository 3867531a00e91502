/* Finds the smallest rectangle around a set of cells, by branch and bound. Each cell takes one of
 * its shapes and sits against a corner of an earlier cell. Every branch is a task with its own copy
 * of the plan, and all prune by one shared bound. */
#include "bench.h"

enum { MAX_CELLS = 16, SHAPES = 2, CORNERS = 2, MAX_BRANCHES = MAX_CELLS * SHAPES * CORNERS };

struct box {
  short left, bottom, right, top;
};

struct plan {
  int placed, width, height;
  struct box cell[MAX_CELLS];
};

static struct plan best;
static int best_area;

static int side(int cell, int which) { return 5 + mix(400 + 2 * cell + which) % 23; }

static int bound(void) {
  int area;
#pragma omp atomic read
  area = best_area;
  return area;
}

static bool overlaps(const struct plan *plan, int cells, struct box box) {
  for (const struct box *other = plan->cell; other < plan->cell + cells; other++)
    if (box.left < other->right && other->left < box.right && box.bottom < other->top &&
        other->bottom < box.top)
      return true;
  return false;
}

/* Lists where the next cell fits, and returns how many places there are. */
static int list_branches(const struct plan *plan, struct box *branches) {
  int count = 0;
  for (int shape = 0; shape < SHAPES; shape++) {
    int width = side(plan->placed, shape), height = side(plan->placed, 1 - shape);
    if (plan->placed == 0) branches[count++] = (struct box){0, 0, width, height};
    for (int i = 0; i < plan->placed * CORNERS; i++) {
      const struct box *anchor = &plan->cell[i / CORNERS];
      int x = i % CORNERS ? anchor->left : anchor->right;
      int y = i % CORNERS ? anchor->top : anchor->bottom;
      struct box box = {x, y, x + width, y + height};
      if (!overlaps(plan, plan->placed, box)) branches[count++] = box;
    }
  }
  return count;
}

/* Makes `next` the plan with `box` added, and says whether to search on from it. */
static bool extend(struct plan *next, const struct plan *plan, struct box box) {
  *next = *plan;
  next->cell[next->placed++] = box;
  if (box.right > next->width) next->width = box.right;
  if (box.top > next->height) next->height = box.top;
  return next->width * next->height < bound();
}

static void keep_if_best(const struct plan *plan) {
  if (plan->width * plan->height >= bound()) return;
  best = *plan;
#pragma omp atomic write
  best_area = plan->width * plan->height;
}

static void search_serial(const struct plan *plan) {
  if (plan->placed == options.size) {
#pragma omp critical(best)
    keep_if_best(plan);
    return;
  }
  struct box branches[MAX_BRANCHES];
  struct plan next;
  for (int i = 0, count = list_branches(plan, branches); i < count; i++)
    if (extend(&next, plan, branches[i])) search_serial(&next);
}

static void search(const struct plan *plan) {
  if (plan->placed == options.size || plan->placed >= options.cutoff) {
    search_serial(plan);
    return;
  }
  struct box branches[MAX_BRANCHES];
  for (int i = 0, count = list_branches(plan, branches); i < count; i++) {
#pragma omp task shared(branches)
    {
      struct plan next;
      if (extend(&next, plan, branches[i])) search(&next);
    }
  }
#pragma omp taskwait
}

static void prepare(void) {
  best = (struct plan){0};
  best_area = INT32_MAX;
}

static uint64_t serial(void) {
  search_serial(&(struct plan){0});
  return 0;
}

static uint64_t parallel(void) {
  ON_ONE_THREAD_OF_A_TEAM(search(&(struct plan){0}));
  return 0;
}

static uint64_t digest(void) {
  require(best.placed == options.size, "every cell is placed");
  for (int i = 0; i < best.placed; i++) {
    require(!overlaps(&best, i, best.cell[i]), "no cells overlap");
    require(best.cell[i].right <= best.width && best.cell[i].top <= best.height, "cells fit");
  }
  require(best.width * best.height == best_area, "the best plan has the best area");
  return best_area;
}

const struct benchmark benchmarks[] = {
    {.size_means = "cells", .default_size = 9, .max_size = MAX_CELLS, .recursive = true,
     .prepare = prepare, .serial = serial, .parallel = parallel, .digest = digest},
    {0},
};
