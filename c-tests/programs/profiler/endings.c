/* Recorded programs that hang, crash or run for long. Tests find lines by their comments. */
#include "check.h"

#include <gomp_profiler.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

static omp_lock_t first, second;
static int arrived, counter;

static void meet(int threads) {
  ADD(arrived, 1);
  AWAIT(LOAD(arrived) >= threads);
}

static _Noreturn void hang(void) {
  for (;;) pause();
}

/* After this, the thread's next acquisitions are only counted. */
static void use_up_the_budget(void) {
  omp_lock_t own;
  omp_init_lock(&own);
  for (int i = 0; i < 50000; i++) {
    omp_set_lock(&own);
    omp_unset_lock(&own);
  }
}

/* 20 tasks that are queued or not, 5 that run in place, 10 chunks and 10 critical sections. */
static void step(void) {
  instr_event_start(get_event_id("step"));
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 10; i++) {
#pragma omp critical
      counter++;
    }
#pragma omp single
    for (int i = 0; i < 25; i++) {
#pragma omp task if (i < 20)
      churn(50);
    }
  }
  instr_event_end(get_event_id("step"));
}

static void steps(int count) {
  for (int i = 0; i < count; i++) step();
}

static int argument(void) { return case_arguments[0] ? atoi(case_arguments[0]) : 0; }

CASE(locks_in_opposite_orders) {
  steps(argument());
  omp_init_lock(&first);
  omp_init_lock(&second);
#pragma omp parallel num_threads(4)
  {
    use_up_the_budget();
    if (omp_get_thread_num() == 0) {
      omp_set_lock(&first); /* takes first */
      meet(2);
      omp_set_lock(&second); /* wants second */
      sleep_ms(1);
    } else if (omp_get_thread_num() == 1) {
      omp_set_lock(&second); /* takes second */
      ADD(counter, 1);
      meet(2);
      omp_set_lock(&first); /* wants first */
      ADD(counter, 2);
    }
  }
}

CASE(a_lock_held_across_a_barrier) {
  omp_init_lock(&first);
#pragma omp parallel num_threads(2)
  {
    omp_set_lock(&first);
#pragma omp barrier
    omp_unset_lock(&first);
  }
}

CASE(a_lock_held_across_a_taskwait) {
  omp_init_lock(&first);
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_set_lock(&first);
#pragma omp task
    {
      meet(2);
      omp_set_lock(&first);
    }
    meet(2);
#pragma omp taskwait
    omp_unset_lock(&first);
  }
}

CASE(a_holder_that_never_calls_again) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
      use_up_the_budget();
#pragma omp critical /* holds for ever */
      {
        meet(2);
        hang();
      }
    }
    meet(2);
#pragma omp critical
    counter++;
  }
}

static void *take_first(void *unused) {
  omp_set_lock(&first);
  return unused;
}

CASE(a_holder_that_has_ended) {
  pthread_t thread;
  omp_init_lock(&first);
  pthread_create(&thread, NULL, take_first, NULL);
  pthread_join(thread, NULL);
  omp_set_lock(&first);
}

CASE(an_event_that_is_never_fulfilled) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_event_handle_t event;
#pragma omp task detach(event)
    counter++;
#pragma omp taskwait
    omp_fulfill_event(event);
  }
}

CASE(hang_in_serial_code) {
  step();
  hang();
}

/* Thread 1 folds its tasks and waits. Thread 0 ends the process 200 ms later. */
CASE(die) {
  const char *how = case_arguments[0];
  CHECK_EQ(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), 0);
  signal(SIGINT, SIG_DFL);
  step();
  double start = now();
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    for (int i = 0; i < 100000; i++) {
#pragma omp task if (0)
      churn(1);
    }
    meet(1);
  } else {
    AWAIT(LOAD(arrived));
    sleep_ms(450);
    step();
    sleep_ms(200);
    printf("seconds %f\n", now() - start);
    fflush(stdout);
    if (strcmp(how, "kill") == 0) raise(SIGKILL);
    if (strcmp(how, "segv") == 0) raise(SIGSEGV);
    if (strcmp(how, "abort") == 0) abort();
    /* As a terminal does. The test gives it a process group of its own. */
    kill(0, SIGINT);
    hang();
  }
}

/* Runs a command on its own trace. */
CASE(read_while_running) {
  step();
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    instr_profile_all_write();
    CHECK_EQ(system(case_arguments[0]), 0);
  }
  step();
}

static void sleep_in_a_region(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
#pragma omp task
  {
    double start = now();
    sleep_ms(200);
    printf("task %f\n", now() - start);
  }
}

CASE(long_job) {
  instr_event_start(get_event_id("all"));
  double start = now();
  steps(argument());
  sleep_ms(50);
  sleep_in_a_region();
  printf("seconds %f\n", now() - start);
  instr_event_end(get_event_id("all"));
}

CASE(late_marks) {
  steps(argument());
  set_sequential_start();
  double start = now();
  sleep_ms(100);
  printf("sequential %f\n", now() - start);
  set_sequential_end();
  set_parallel_start();
  start = now();
  steps(10);
  sleep_ms(100);
  printf("parallel %f\n", now() - start);
  set_parallel_end();
  steps(3);
}

static void *step_on_a_thread(void *unused) {
  step();
  return unused;
}

CASE(threads_come_and_go) {
  steps(argument());
  for (int i = 0; i < 100; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, step_on_a_thread, NULL);
    pthread_join(thread, NULL);
    instr_profile_all_write();
  }
}
