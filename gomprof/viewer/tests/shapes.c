/* Programs of known shape. Most sleep rather than compute, so a busy machine barely changes them. */
#include <gomp_profiler.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void work(int milliseconds) { usleep(milliseconds * 1000); }

/* A first task, two that follow it, of which the longer has two children, and a last one. */
static void diamond(void) {
  static int top, left, right;
  set_sequential_start();
  work(50);
  set_sequential_end();
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp task depend(out : top) /* first */
    work(20 + top);
#pragma omp task depend(in : top) depend(out : left) /* short side */
    work(5 + left);
#pragma omp task depend(in : top) depend(out : right) /* long side */
    {
      for (int i = 0; i < 2; i++) {
#pragma omp task /* child */
        work(30);
      }
#pragma omp taskwait
      work(150 + right);
    }
#pragma omp task depend(in : left, right) /* last */
    work(20);
  }
}

/* An even region, and then one whose loop is uneven. */
static void loops(const char *label) {
#pragma omp parallel
  work(60);
#pragma omp parallel for schedule(static)
  for (int i = 0; i < 4; i++) {
    instr_event_start(get_event_id(label));
    work(i == 3 ? 160 : 10);
    instr_event_end(get_event_id(label));
#pragma omp critical
    work(2);
  }
}

static long fib(int n) {
  if (n < 2) return n;
  long a, b;
#pragma omp task shared(a)
  a = fib(n - 1);
#pragma omp task shared(b)
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

/* Every thread of the team computes its own. */
static void trees(int n) {
  long sum = 0;
#pragma omp parallel reduction(+ : sum)
  sum += fib(n);
  printf("%ld\n", sum);
}

static void offload(void) {
  static int numbers[1000];
#pragma omp target map(tofrom : numbers)
  for (int i = 0; i < 1000; i++) numbers[i] += i;
}

static void killed(void) {
#pragma omp parallel num_threads(2)
  {
    work(20);
#pragma omp barrier
    if (omp_get_thread_num() == 0) {
      instr_profile_all_write();
      raise(SIGKILL);
    }
  }
}

int main(int count, char **arguments) {
  const char *shape = count > 1 ? arguments[1] : "", *detail = count > 2 ? arguments[2] : "";
  if (!strcmp(shape, "diamond")) diamond();
  else if (!strcmp(shape, "loops")) loops(detail);
  else if (!strcmp(shape, "trees")) trees(atoi(detail));
  else if (!strcmp(shape, "offload")) offload();
  else if (!strcmp(shape, "killed")) killed();
  else if (!strcmp(shape, "empty")) instr_set(1);
  else return 2;
}
