/* GCC leaves garbage above the low byte of a `bool` argument. These declarations make sure of it. */
#include "check.h"

#include <stdbool.h>

enum { GARBAGE = 0x7fffff00, CANCEL_PARALLEL = 1 };
typedef unsigned long long count;

bool cancel(int which, int condition) __asm__("GOMP_cancel");
bool next_team(unsigned, unsigned, unsigned, int is_first) __asm__("GOMP_teams4");
void task(void (*)(void *), void *, void *, long, long, int deferrable, unsigned flags, void *,
          int, void *) __asm__("GOMP_task");
bool start_loop(int up, count from, count to, count step, count chunk, count *first,
                count *bound) __asm__("GOMP_loop_ull_dynamic_start");
void end_loop(void) __asm__("GOMP_loop_end");

static void count_run(void *data) { ADD(**(int **)data, 1); }

CASE(only_the_low_byte_of_a_flag_counts) {
#pragma omp parallel
  {
    int runs = 0, *data = &runs;
    CHECK(!cancel(CANCEL_PARALLEL, GARBAGE));
    task(count_run, &data, NULL, sizeof data, sizeof data, GARBAGE, 0, NULL, 0, NULL);
    CHECK_EQ(LOAD(runs), 1);
  }

  count first, bound;
  CHECK(start_loop(GARBAGE, 9, 4, -1, 5, &first, &bound) && first == 9 && bound == 4);
  end_loop();

  CHECK(next_team(1, 1, 0, GARBAGE | 1));
  CHECK(!next_team(1, 1, 0, GARBAGE));
}
