/* Programs that count the tasks that they make. */
#include "teams.h"

static long created;

static void fib(int n) {
  if (n < 2) return;
  ADD(created, 2);
#pragma omp task
  fib(n - 1);
#pragma omp task
  fib(n - 2);
#pragma omp taskwait
}

static void fib_of_argument(void) { fib(atoi(case_arguments[0])); }

CASE(recursion) {
  in_single(fib_of_argument);
  printf("created %ld\n", created);
}

static void tiny_tasks(int count, int deferrable) {
  ADD(created, count);
  for (int i = 0; i < count; i++) {
#pragma omp task if (deferrable)
    churn(1);
  }
}

/* In a team of 2, the classic scheduler queues 129 of the 1,000 and cuts off the rest. */
TEAM_CASE(unaided, overfull_queue) {
  tiny_tasks(1000, 1);
  tiny_tasks(200, 0);
#pragma omp taskwait
}

static void *volatile token;

CASE(every_kind) {
  tiny_tasks(20000, 1);
#pragma omp parallel
  {
    tiny_tasks(5000, 0);
    ADD(created, 1 + 37 + 2 * 500 + 1);
#pragma omp task final(1)
    tiny_tasks(5000, 1);
#pragma omp taskloop num_tasks(37)
    for (int i = 0; i < 1000; i++) tiny_tasks(3, 1);
    for (int i = 0; i < 500; i++) {
#pragma omp task depend(inout : token)
      churn(1);
#pragma omp task
#pragma omp critical
      churn(10);
    }
    omp_event_handle_t event = 0;
#pragma omp task detach(event)
    omp_fulfill_event(event);
  }
  printf("created %ld\n", created);
}
