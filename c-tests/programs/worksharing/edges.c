/* Loops whose bounds, steps and chunks lie at the edges of their types. */
#include "teams.h"

#include <limits.h>

typedef unsigned long long ull;

/* Iteration k has the value first + k * step, in wrapping arithmetic. */
struct range {
  ull first, step;
  int count;
};

static struct range range;
static int hits[300];

static void hit(ull value, int downward) {
  ull distance = downward ? range.first - value : value - range.first;
  CHECK_EQ(distance % range.step, 0);
  CHECK(distance / range.step < (ull)range.count);
  ADD(hits[distance / range.step], 1);
}

static void check_hits(void) {
  for (int i = 0; i < range.count; i++) CHECK_EQ(hits[i], 1);
  memset(hits, 0, sizeof hits);
}

#define DEFINE_LOOPS(name, type, compare, advance, downward)                           \
  static void name(type first, type end, type step) {                                  \
    PRAGMA(omp parallel) {                                                             \
      PRAGMA(omp for schedule(monotonic : runtime))                                    \
      for (type i = first; i compare end; i advance step) hit(i, downward);            \
      PRAGMA(omp single) check_hits();                                                 \
      PRAGMA(omp for schedule(nonmonotonic : runtime))                                 \
      for (type i = first; i compare end; i advance step) hit(i, downward);            \
      PRAGMA(omp single) check_hits();                                                 \
      PRAGMA(omp for schedule(runtime) ordered)                                        \
      for (type i = first; i compare end; i advance step) {                            \
        PRAGMA(omp ordered) hit(i, downward);                                          \
      }                                                                                \
      PRAGMA(omp single) {                                                             \
        check_hits();                                                                  \
        PRAGMA(omp taskloop grainsize(4))                                              \
        for (type i = first; i compare end; i advance step) hit(i, downward);          \
        check_hits();                                                                  \
        PRAGMA(omp taskloop num_tasks(strict : 7))                                     \
        for (type i = first; i compare end; i advance step) hit(i, downward);          \
        check_hits();                                                                  \
      }                                                                                \
    }                                                                                  \
  }

DEFINE_LOOPS(long_up, long, <, +=, 0)
DEFINE_LOOPS(long_down, long, >, -=, 1)
DEFINE_LOOPS(ull_up, ull, <, +=, 0)
DEFINE_LOOPS(ull_down, ull, >, -=, 1)

static void with_every_schedule(int chunk, void (*loops)(ull step, int count)) {
  const omp_sched_t kinds[] = {omp_sched_static, omp_sched_dynamic, omp_sched_guided};
  const struct range shapes[] = {{0, 1, 0}, {0, 1, 1}, {0, 1, 50}, {0, 7, 13}, {0, 1ull << 56, 50}};
  for (int kind = 0; kind < LENGTH(kinds); kind++) {
    omp_set_schedule(kinds[kind], chunk);
    for (int shape = 0; shape < LENGTH(shapes); shape++) {
      range = shapes[shape];
      loops(range.step, range.count);
    }
  }
}

/* Each loop's variable stops at the last value of its type. */
static void end_at_the_limits(ull step, int count) {
  ull span = step * count;
  long_up(range.first = LONG_MAX - span, LONG_MAX, step);
  long_down(range.first = (ull)LONG_MIN + span, LONG_MIN, step);
  ull_up(range.first = ULLONG_MAX - span, ULLONG_MAX, step);
  ull_down(range.first = span, 0, step);
}

static void start_at_the_limits(ull step, int count) {
  ull span = step * count;
  range.first = LONG_MIN;
  long_up(LONG_MIN, (ull)LONG_MIN + span, step);
  long_down(range.first = LONG_MAX, LONG_MAX - span, step);
  ull_up(range.first = LONG_MAX, LONG_MAX + span, step);
  ull_down(range.first = ULLONG_MAX, ULLONG_MAX - span, step);
}

CASE(loops_end_at_the_limits) { with_every_schedule(3, end_at_the_limits); }
CASE(loops_start_at_the_limits) { with_every_schedule(0, start_at_the_limits); }
CASE(chunks_are_larger_than_the_loop) { with_every_schedule(INT_MAX, end_at_the_limits); }

CASE(bounds_in_the_wrong_order_give_no_iteration) {
  range = (struct range){0, 1, 0};
  for (omp_sched_t kind = omp_sched_static; kind <= omp_sched_auto; kind++) {
    omp_set_schedule(kind, 2);
    long_up(LONG_MAX, LONG_MIN, 1);
    long_down(LONG_MIN, LONG_MAX, 1);
    ull_up(ULLONG_MAX, 0, 1);
    ull_down(0, ULLONG_MAX, 1);
  }
}

/* The distance between the bounds does not fit the loop's own type. */
CASE(loops_span_their_whole_type) {
  for (omp_sched_t kind = omp_sched_static; kind <= omp_sched_auto; kind++) {
    omp_set_schedule(kind, 5);
    range = (struct range){0, 1ull << 56, 255};
    ull span = range.step * range.count;
    range.first = LONG_MIN;
    long_up(LONG_MIN, (ull)LONG_MIN + span, range.step);
    long_down(range.first = LONG_MAX, LONG_MAX - span, range.step);
    ull_up(range.first = 0, span, range.step);
    ull_down(range.first = ULLONG_MAX, ULLONG_MAX - span, range.step);
  }
}

_Bool GOMP_loop_ull_nonmonotonic_dynamic_start(_Bool, ull, ull, ull, ull, ull *, ull *);
_Bool GOMP_loop_ull_nonmonotonic_dynamic_next(ull *, ull *);
_Bool GOMP_loop_ull_guided_start(_Bool, ull, ull, ull, ull, ull *, ull *);
_Bool GOMP_loop_ull_guided_next(ull *, ull *);
void GOMP_loop_end(void);

/* Too long to run, so this only takes the chunks and adds up their lengths. */
CASE(a_loop_of_the_most_iterations_is_handed_out_once) {
  ull dynamic = 0, guided = 0;
#pragma omp parallel reduction(+ : dynamic, guided)
  {
    ull from, to;
    if (GOMP_loop_ull_nonmonotonic_dynamic_start(1, 0, ULLONG_MAX, 1, 1ull << 52, &from, &to)) {
      do dynamic += to - from;
      while (GOMP_loop_ull_nonmonotonic_dynamic_next(&from, &to));
    }
    GOMP_loop_end();
    if (GOMP_loop_ull_guided_start(1, 0, ULLONG_MAX, 1, 1, &from, &to)) {
      do guided += to - from;
      while (GOMP_loop_ull_guided_next(&from, &to));
    }
    GOMP_loop_end();
  }
  CHECK_EQ(dynamic, ULLONG_MAX);
  CHECK_EQ(guided, ULLONG_MAX);
}
