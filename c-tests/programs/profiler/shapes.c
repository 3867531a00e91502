/* Programs of known shape, which time their own work and waits and print the totals.
   They sleep rather than compute, so a busy machine barely changes them. */
#include "delay.h"
#include "teams.h"

#include <gomp_profiler.h>

enum account { WORK, BARRIER, INSUFFICIENT_TASKS, TASKWAIT_PENDING, LOCKS, ACCOUNTS };
static const char *const account_names[] = {"work", "barrier", "insufficient_tasks",
                                            "taskwait_pending", "locks"};

static long nanoseconds[ACCOUNTS], task_nanoseconds, tasks;
static __thread double charged_here;

static void charge(enum account account, double seconds) {
  ADD(nanoseconds[account], (long)(seconds * 1e9));
  charged_here += seconds;
}

/* Charges the statement's time, less what this thread charged within it. */
#define TIMED(account, ...)                                      \
  do {                                                           \
    double start = now(), before = charged_here;                 \
    __VA_ARGS__;                                                 \
    charge(account, now() - start - (charged_here - before));    \
  } while (0)

static void work(int milliseconds) { TIMED(WORK, sleep_ms(milliseconds)); }
static void barrier(enum account account) { TIMED(account, PRAGMA(omp barrier)); }
static void taskwait(void) { TIMED(TASKWAIT_PENDING, PRAGMA(omp taskwait)); }

static int tasks_started;

static void spawn(int milliseconds) {
  ADD(tasks, 1);
#pragma omp task
  {
    double start = now();
    ADD(tasks_started, 1);
    work(milliseconds);
    ADD(task_nanoseconds, (long)((now() - start) * 1e9));
  }
}

/* `lanes` counts the threads of inner teams too. */
static void measure(int threads, int lanes, void (*body)(void)) {
  double sequential = 0;
  omp_set_max_active_levels(2);
  for (int pair = 0; pair < 2; pair++) {
    set_sequential_start();
    double start = now();
    sleep_ms(50);
    sequential += now() - start;
    set_sequential_end();
    sleep_ms(20);
  }
  double start = now();
#pragma omp parallel num_threads(threads)
  body();
  printf("parallel %f\nsequential %f\nlanes %d\n", now() - start, sequential, lanes);
  printf("tasks %ld\ntask_seconds %f\n", tasks, task_nanoseconds * 1e-9);
  for (int i = 0; i < ACCOUNTS; i++) printf("%s %f\n", account_names[i], nanoseconds[i] * 1e-9);
  print_delay();
}

#define SHAPE(name, threads, lanes)                     \
  static void name##_body(void);                        \
  CASE(name) { measure(threads, lanes, name##_body); }  \
  static void name##_body(void)

SHAPE(even_tasks, 4, 4) {
  for (int i = 0; i < 15; i++) spawn(20);
  barrier(INSUFFICIENT_TASKS);
}

SHAPE(uneven_static_loop, 4, 4) {
#pragma omp for schedule(static) nowait
  for (int i = 0; i < 4; i++) work(i == 2 ? 300 : 50);
  barrier(BARRIER);
}

SHAPE(uneven_dynamic_loop, 4, 4) {
#pragma omp for schedule(dynamic) nowait
  for (int i = 0; i < 16; i++) work(i == 0 ? 300 : 20);
  barrier(BARRIER);
}

SHAPE(one_long_task, 4, 4) {
  if (omp_get_thread_num() == 0) spawn(300);
  TIMED(WORK, AWAIT(LOAD(tasks) == 1));
  barrier(INSUFFICIENT_TASKS);
}

SHAPE(a_child_on_another_thread, 2, 2) {
  if (omp_get_thread_num() == 0) {
    spawn(300);
    TIMED(WORK, AWAIT(LOAD(tasks_started) == 1));
    taskwait();
  }
  barrier(BARRIER);
}

/* Thread 0 awaits its one child, which has plenty of children that thread 0 could run. */
SHAPE(a_child_with_many_children, 2, 2) {
  static int started;
  if (omp_get_thread_num() == 0) {
    ADD(tasks, 1);
#pragma omp task
    {
      for (int i = 0; i < 40; i++) spawn(10);
      STORE(started, 1);
      taskwait();
    }
    TIMED(WORK, AWAIT(LOAD(started)));
    taskwait();
  }
  barrier(BARRIER);
}

SHAPE(a_critical_section, 4, 4) {
  TIMED(LOCKS, PRAGMA(omp critical) work(75));
  barrier(BARRIER);
}

SHAPE(a_lock_in_a_loop, 4, 4) {
  static omp_lock_t lock;
#pragma omp single
  omp_init_lock(&lock);
#pragma omp for schedule(guided) nowait
  for (int i = 0; i < 8; i++) {
    TIMED(LOCKS, omp_set_lock(&lock));
    work(40);
    omp_unset_lock(&lock);
  }
  barrier(BARRIER);
}

SHAPE(nested_teams, 2, 4) {
#pragma omp parallel num_threads(2)
  {
    work(omp_get_thread_num() == 0 ? 300 : 60);
    barrier(BARRIER);
  }
}

/* Every thread does little but make and take tasks, and times the little that is its own. */
CASE(tiny_tasks) {
  double start = now();
#pragma omp parallel num_threads(2)
  for (int i = 0; i < 3000; i++) {
    for (int j = 0; j < 10; j++) {
#pragma omp task
      TIMED(WORK, churn(50));
    }
#pragma omp taskwait
  }
  printf("parallel %f\nwork %f\n", now() - start, nanoseconds[WORK] * 1e-9);
}

CASE(marks_around_serial_work) {
  set_sequential_start();
  double start = now();
  sleep_ms(200);
  double sequential = now() - start;
  set_sequential_end();
  set_parallel_start();
  start = now();
  sleep_ms(100);
#pragma omp parallel num_threads(2)
  sleep_ms(100);
  printf("parallel %f\nsequential %f\n", now() - start, sequential);
  set_parallel_end();
#pragma omp parallel num_threads(2)
  sleep_ms(100);
  print_delay();
}
