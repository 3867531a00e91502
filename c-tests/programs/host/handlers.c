/* Fork handlers that call OpenMP, and were registered before the runtime's own. */
#include "check.h"

#include <pthread.h>
#include <sys/wait.h>

static void (*preparation)(void);

static void before_fork(void) {
  if (preparation) preparation();
}

static void in_child(void) { omp_set_num_threads(3); }

static void register_handlers(void) { pthread_atfork(before_fork, NULL, in_child); }

/* These run before any library's constructor. */
static void (*const early)(void) __attribute__((section(".preinit_array"), used)) = register_handlers;

static int team_size(void) {
  int size = 0;
#pragma omp parallel reduction(+ : size)
  size++;
  return size;
}

static void fork_a_team_of_three(void) {
  pid_t child = fork();
  if (child == 0) _exit(team_size() != 3);
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

CASE(a_fork_handler_makes_the_first_call) { fork_a_team_of_three(); }

static void pause_the_runtime(void) { omp_pause_resource_all(omp_pause_soft); }

CASE(a_fork_handler_pauses_the_runtime) {
  preparation = pause_the_runtime;
  int size = team_size();
  fork_a_team_of_three();
  CHECK_EQ(team_size(), size);
}

static void run_tasks_on_new_threads(void) {
  int ran = 0;
#pragma omp parallel num_threads(4)
  for (int i = 0; i < 100; i++) {
#pragma omp task
    ADD(ran, 1);
  }
  CHECK_EQ(ran, 400);
}

CASE(a_fork_handler_opens_a_region) {
  preparation = run_tasks_on_new_threads;
  fork_a_team_of_three();
}

static void *run_tasks(void *unused) {
  run_tasks_on_new_threads();
  return unused;
}

/* As a handler does that takes a library's lock, while another thread has it and calls OpenMP. */
static void wait_for_a_newcomer(void) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, run_tasks, NULL), 0);
  pthread_join(thread, NULL);
}

CASE(a_fork_handler_waits_for_a_thread_that_is_new_to_the_runtime) {
  CHECK(team_size() > 0);
  preparation = wait_for_a_newcomer;
  fork_a_team_of_three();
}

CASE(a_fork_handler_waits_for_the_first_call) {
  preparation = wait_for_a_newcomer;
  fork_a_team_of_three();
}

static void *change_the_format(void *unused) {
  char format[8];
  for (int round = 0; round < 1000; round++) omp_set_affinity_format("%n");
  CHECK_EQ(omp_get_affinity_format(format, sizeof format), 2);
  return unused;
}

static void wait_for_the_format(void) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, change_the_format, NULL), 0);
  pthread_join(thread, NULL);
}

CASE(a_fork_handler_waits_for_calls_that_wait_for_a_fork) {
  preparation = wait_for_the_format;
  fork_a_team_of_three();
}

/* Outlasts a period of the flusher, then makes more records than a thread can hold. */
static void *run_many_regions(void *unused) {
  sleep_ms(300);
  for (int i = 0; i < 20000; i++) CHECK(team_size() > 0);
  return unused;
}

static void wait_for_many_regions(void) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, run_many_regions, NULL), 0);
  pthread_join(thread, NULL);
}

CASE(a_fork_handler_waits_for_a_thread_that_records_much) {
  CHECK(team_size() > 0);
  preparation = wait_for_many_regions;
  fork_a_team_of_three();
}
