/* Walks an unbalanced tree that is made on the way: a node's hash decides whether it has children.
 * Each node has just under one child on average, so most subtrees die soon and a few are vast. */
#include "bench.h"

enum { CHILDREN = 8, HASH_ROUNDS = 32 };
static const double FERTILE_SHARE = 0.124;

static uint64_t child_state(uint64_t parent, long index) {
  uint64_t state = parent + index;
  for (int round = 0; round < HASH_ROUNDS; round++) state = mix(state);
  return state;
}

static long children_of(uint64_t state) { return uniform(state) < FERTILE_SHARE ? CHILDREN : 0; }

static long count_serial(uint64_t state, long children) {
  long nodes = 1;
  for (long i = 0; i < children; i++) {
    uint64_t child = child_state(state, i);
    nodes += count_serial(child, children_of(child));
  }
  return nodes;
}

static long count(uint64_t state, long children, int depth) {
  if (children == 0 || depth >= options.cutoff) return count_serial(state, children);
  long below[children], *slots = below, nodes = 1;
  for (long i = 0; i < children; i++) {
#pragma omp task
    {
      uint64_t child = child_state(state, i);
      slots[i] = count(child, children_of(child), depth + 1);
    }
  }
#pragma omp taskwait
  for (long i = 0; i < children; i++) nodes += below[i];
  return nodes;
}

static uint64_t serial(void) { return count_serial(0, options.size); }

static uint64_t parallel(void) {
  long nodes = 0;
  ON_ONE_THREAD_OF_A_TEAM(nodes = count(0, options.size, 0));
  return nodes;
}

const struct benchmark benchmarks[] = {
    {.size_means = "children of the root", .default_size = 5000, .max_size = 200000,
     .recursive = true, .serial = serial, .parallel = parallel},
    {0},
};
