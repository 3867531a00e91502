/* Thread 0 cancels the region, and the others meet barriers that GCC gives no way out of. */
#include "check.h"

#include <vector>

static void cancel_before(void (*call)(void), int delay_ms) {
  CHECK(omp_get_cancellation());
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) {
      sleep_ms(delay_ms);
#pragma omp cancel parallel
    }
    call();
  }
}

static int arrivals;

static void pass_each_kind_of_barrier(void) {
  int others = omp_get_num_threads() - 1;
  for (int round = 0; round < 9; round++) {
    if (omp_get_thread_num() == 1 + round % others) sleep_ms(2);
    ADD(arrivals, 1);
    if (round % 3 == 0) {
#pragma omp barrier
    } else if (round % 3 == 1) {
#pragma omp for schedule(dynamic)
      for (int i = 0; i < 5; i++) churn(10);
    } else {
#pragma omp sections
      { churn(10); }
    }
    CHECK(LOAD(arrivals) >= (round + 1) * others);
  }
}

CASE(barriers_in_a_called_function_still_hold) {
  for (int delay_ms : {0, 30}) {
    arrivals = 0;
    cancel_before(pass_each_kind_of_barrier, delay_ms);
    CHECK_EQ(arrivals, 9 * (omp_get_max_threads() - 1));
  }
}

static void broadcast_a_vector(void) {
  std::vector<int> values;
#pragma omp single copyprivate(values)
  values.assign(100000, 42);
  CHECK(values == std::vector<int>(100000, 42));
}

CASE(copyprivate_in_a_called_function_still_copies) {
  for (int delay_ms : {0, 30}) cancel_before(broadcast_a_vector, delay_ms);
}

static int copies;

struct Slow {
  volatile int value = 0;
  ~Slow() { value = -1; }
  void operator=(const Slow &source) {
    sleep_ms(5);
    value = source.value;
    CHECK_EQ(value, 42);
    ADD(copies, 1);
  }
};

/* Here the barrier after the copies does have a way out. */
CASE(the_source_of_copyprivate_outlives_the_copies) {
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) {
#pragma omp cancel parallel
    }
    Slow slow;
#pragma omp single copyprivate(slow)
    slow.value = 42;
  }
  CHECK_EQ(copies, omp_get_max_threads() - 2);
}
