/* Programs of known shape. Most sleep rather than compute, so a busy machine barely changes them. */
#include <gomp_profiler.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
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

/* Each round waits for one long task before it makes the next round's. */
static void waits(void) {
#pragma omp parallel num_threads(3)
#pragma omp single
  for (int round = 0; round < 25; round++) {
#pragma omp task
    work(8);
#pragma omp taskwait /* each round */
  }
}

/* A lock that is taken too often for each hold to have an event, and then a pause. */
static void locking(void) {
  static long sum;
#pragma omp parallel num_threads(1)
  {
    for (int i = 0; i < 2000000; i++) {
#pragma omp critical
      sum++;
    }
#pragma omp barrier
  }
#pragma omp parallel num_threads(1)
  work(50);
}

static double cpu_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* These take CPU time, so that a busy machine does not change their samples. */
#define COMPUTE(milliseconds)                                                                      \
  for (double end = cpu_milliseconds() + (milliseconds); cpu_milliseconds() < end;)                \
    for (volatile int step = 0; step < 100000; step++)

__attribute__((noipa)) static void prepare(void) { COMPUTE(120); }

__attribute__((noipa)) static void shared_leaf(void) { COMPUTE(60); }

__attribute__((noipa)) static void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  else shared_leaf();
  COMPUTE(15);
}

__attribute__((noipa)) static void two_lines(void) {
  COMPUTE(30);
  COMPUTE(150); /* hot line */
  shared_leaf();
}

/* Serial code between two regions. In the second, each thread has a function of its own. */
static void computing(void) {
#pragma omp parallel num_threads(2)
  work(1);
  prepare();
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) two_lines();
  else descend(3);
}

static void *outside_openmp(void *unused) {
  prepare();
  return unused;
}

/* A thread that is not sampled has most of the CPU time. */
static void helped(void) {
  pthread_t helper;
  pthread_create(&helper, NULL, outside_openmp, NULL);
#pragma omp parallel num_threads(1)
  pthread_join(helper, NULL);
}

/* One site makes tasks that are folded, and in a later region one that is long. */
static void phases(void) {
  for (int tasks = 300000; tasks > 0; tasks /= 300000) {
#pragma omp parallel num_threads(1)
    for (int i = 0; i < tasks; i++) {
#pragma omp task
      if (tasks == 1) work(20);
      else for (volatile int step = 0; step < 100; step++);
    }
  }
}

static void chunks_for_ever(void) {
#pragma omp parallel for schedule(dynamic) num_threads(1)
  for (long i = 0; i < 1L << 60; i++) __asm__ volatile("");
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

/* One thread waits at a barrier with the lock that the other needs. */
__attribute__((noipa)) static void stuck(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) omp_set_lock(&lock);
#pragma omp barrier
    if (omp_get_thread_num() == 1) omp_set_lock(&lock);
#pragma omp barrier
    omp_unset_lock(&lock);
  }
}

int main(int count, char **arguments) {
  const char *shape = count > 1 ? arguments[1] : "", *detail = count > 2 ? arguments[2] : "";
  if (!strcmp(shape, "diamond")) diamond();
  else if (!strcmp(shape, "loops")) loops(detail);
  else if (!strcmp(shape, "trees")) trees(atoi(detail));
  else if (!strcmp(shape, "waits")) waits();
  else if (!strcmp(shape, "locking")) locking();
  else if (!strcmp(shape, "computing")) computing();
  else if (!strcmp(shape, "endless")) for (;;) loops(detail);
  else if (!strcmp(shape, "helped")) helped();
  else if (!strcmp(shape, "phases")) phases();
  else if (!strcmp(shape, "chunks")) chunks_for_ever();
  else if (!strcmp(shape, "offload")) offload();
  else if (!strcmp(shape, "killed")) killed();
  else if (!strcmp(shape, "stuck")) stuck();
  else if (!strcmp(shape, "empty")) instr_set(1);
  else return 2;
}
