/* Shapes of work on which a cut-off or a stolen range can leave threads idle. */
#include "bench.h"

/* Lengths are in nanoseconds. */
typedef long length_of(long index);

static uint64_t sum_serial(length_of *length, long count) {
  uint64_t sum = 0;
  for (long i = 0; i < count; i++) sum += work(i, length(i));
  return sum;
}

static uint64_t sum_by_one_producer(length_of *length, long count) {
#pragma omp parallel
#pragma omp single
  for (long i = 0; i < count; i++) {
#pragma omp task
    tally += work(i, length(i));
  }
  return tally_total();
}

/* Most tasks are tiny, and one in a hundred takes a thousand times as long or more. */
static long uneven_length(long i) { return mix(i) % 100 ? 1000 : 1000000 + mix(~i) % 3000000; }

static uint64_t uneven_serial(void) { return sum_serial(uneven_length, options.size); }

static uint64_t uneven(void) { return sum_by_one_producer(uneven_length, options.size); }

static long long_length(long i) { return 6000000 + mix(i) % 2000000; }

static long long_count(void) { return options.size * omp_get_num_procs(); }

static uint64_t long_serial(void) { return sum_serial(long_length, long_count()); }

static uint64_t long_tasks(void) { return sum_by_one_producer(long_length, long_count()); }

static long microsecond(long i) { return 500 + mix(i) % 1000; }

static uint64_t microseconds_serial(void) { return sum_serial(microsecond, options.size); }

/* No task waits for its children, and the splits are lopsided. */
static void scatter(long from, long to) {
  if (from == to) return;
#pragma omp task
  {
    long own = from + mix(from + mix(to)) % (to - from);
    scatter(from, own);
    scatter(own + 1, to);
    tally += work(own, microsecond(own));
  }
}

static uint64_t outliving(void) {
  ON_ONE_THREAD_OF_A_TEAM(scatter(0, options.size));
  return tally_total();
}

static struct node {
  struct node *next;
  uint64_t value;
} __attribute__((aligned(64))) *nodes;

/* Sattolo's shuffle links the nodes into one cycle, in an order that defeats prefetching. */
static void link_nodes(void) {
  nodes = input_array(options.size, sizeof *nodes);
  for (long i = 0; i < options.size; i++) nodes[i] = (struct node){&nodes[i], i};
  for (long i = options.size - 1; i > 0; i--) {
    struct node *other = &nodes[mix(i) % i], *next = other->next;
    other->next = nodes[i].next;
    nodes[i].next = next;
  }
}

static struct node *after(const struct node *node) {
  return node->next == nodes ? NULL : node->next;
}

static uint64_t visit(const struct node *node) {
  return work(node->value, microsecond(node->value));
}

static uint64_t chase_serial(void) {
  uint64_t sum = 0;
  for (const struct node *node = nodes; node; node = after(node)) sum += visit(node);
  return sum;
}

static uint64_t chase(void) {
#pragma omp parallel
#pragma omp single
  for (const struct node *node = nodes; node; node = after(node)) {
#pragma omp task
    tally += visit(node);
  }
  return tally_total();
}

/* Zipf's law: the schedule is good only if the first iterations start first. */
static long zipf_length(long i) { return options.size * 6000 / (i + 1); }

static uint64_t largest_first_serial(void) { return sum_serial(zipf_length, options.size); }

static uint64_t largest_first(void) {
  uint64_t sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
  for (long i = 0; i < options.size; i++) sum += work(i, zipf_length(i));
  return sum;
}

#define SHAPE(name_, unit, size, ...)                                                              \
  {.name = name_, .size_means = unit, .default_size = size, .max_size = 1L << 30, __VA_ARGS__}

const struct benchmark benchmarks[] = {
    SHAPE("uneven", "tasks", 4000, .serial = uneven_serial, .parallel = uneven),
    SHAPE("long", "tasks per core", 6, .serial = long_serial, .parallel = long_tasks),
    SHAPE("outliving", "tasks", 100000, .serial = microseconds_serial, .parallel = outliving),
    SHAPE("chase", "nodes", 100000, .prepare = link_nodes, .serial = chase_serial,
          .parallel = chase),
    SHAPE("largest-first", "iterations", 2000, .serial = largest_first_serial,
          .parallel = largest_first),
    {0},
};
