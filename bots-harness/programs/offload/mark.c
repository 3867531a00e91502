/* Marks the objects that a root reaches, as a garbage collector does, with one kernel for each
 * step away from the root. With atomics a step visits a queue of the newly marked objects. Without
 * them it looks at every object, and racing writers all store the same mark. */
#include "bench.h"

enum { MOST_FIELDS = 16, NONE = -1, LAYER = 4096 };

static int32_t *references, *marks, *queue;
static int fields;

/* The second half of the objects is garbage that points into the first. */
static void build(int field_count, int32_t (*target)(int32_t object, int field, int32_t live)) {
  int32_t live = (options.size + 1) / 2;
  fields = field_count;
  references = input_array(options.size * fields, sizeof *references);
  marks = input_array(options.size, sizeof *marks);
  queue = input_array(options.size, sizeof *queue);
  for (long slot = 0; slot < options.size * fields; slot++) {
    int32_t object = target(slot / fields % live, slot % fields, live);
    references[slot] = object < live ? object : NONE;
  }
#pragma omp target
  {
  }
}

static int32_t anywhere(int32_t object, int field, int32_t live) {
  return mix((uint64_t)object * MOST_FIELDS + field) % live;
}

static int32_t in_next_layer(int32_t object, int field, int32_t live) {
  return (object / LAYER + 1) * LAYER + anywhere(object, field, live) % LAYER;
}

static int32_t next(int32_t object, int field, int32_t live) {
  return (void)field, (void)live, object + 1;
}

static void prepare_wide(void) { build(MOST_FIELDS, anywhere); }
static void prepare_deep(void) { build(3, in_next_layer); }
static void prepare_list(void) { build(1, next); }

/* A mark is one more than the object's distance from the root. */
static uint64_t serial(void) {
  marks[0] = 1;
  for (long head = 0, tail = 1; head < tail; head++) {
    for (int field = 0; field < fields; field++) {
      int32_t object = references[(long)queue[head] * fields + field];
      if (object == NONE || marks[object]) continue;
      marks[object] = marks[queue[head]] + 1;
      queue[tail++] = object;
    }
  }
  return 0;
}

static void mark_by_queue(const int32_t *edges, int32_t *mark, int32_t *found, int width) {
  for (int32_t head = 0, tail = 1, step = 2; head < tail; step++) {
    int32_t first = head;
    head = tail;
#pragma omp target teams distribute parallel for simd map(tail)
    for (long slot = (long)first * width; slot < (long)head * width; slot++) {
      int32_t object = edges[(long)found[slot / width] * width + slot % width], unmarked = 0;
      if (object != NONE && __atomic_compare_exchange_n(&mark[object], &unmarked, step, false,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        found[__atomic_fetch_add(&tail, 1, __ATOMIC_RELAXED)] = object;
    }
  }
}

static void mark_by_sweeps(const int32_t *edges, int32_t *mark, int width, long count) {
  for (int32_t step = 2, last_growth = 1; last_growth == step - 1; step++) {
#pragma omp target teams distribute parallel for simd map(last_growth)
    for (long i = 0; i < count; i++) {
      for (int field = 0; mark[i] == step - 1 && field < width; field++) {
        int32_t object = edges[i * width + field];
        if (object != NONE && !mark[object]) mark[object] = last_growth = step;
      }
    }
  }
}

static uint64_t parallel(void) {
  int32_t *edges = references, *mark = marks, *found = queue;
  long count = options.size;
  mark[0] = 1;
#pragma omp target data map(to : edges[ : count * fields], found[ : count]) map(mark[ : count])
  if (options.flag) mark_by_queue(edges, mark, found, fields);
  else mark_by_sweeps(edges, mark, fields, count);
  return 0;
}

static uint64_t digest(void) { return digest_bytes(marks, options.size * sizeof *marks); }

#define SHAPE(shape, objects)                                                                      \
  {.name = #shape, .size_means = "objects", .default_size = objects, .max_size = 1L << 30,         \
   .flag = "--atomic", .flag_means = "keep a queue, with atomic operations",                       \
   .prepare = prepare_##shape, .serial = serial, .parallel = parallel, .digest = digest}

const struct benchmark benchmarks[] = {SHAPE(wide, 4000000), SHAPE(deep, 4000000),
                                       SHAPE(list, 20000), {0}};
