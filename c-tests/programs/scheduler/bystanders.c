/* Tasks that would never end if the wrong thread ran them, and that libgomp leaves alone. */
#include "teams.h"

#include <pthread.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int started, may_end, count;

static void count_under_the_mutex(void) {
  pthread_mutex_lock(&mutex);
  count++;
  pthread_mutex_unlock(&mutex);
}

/* The child stays on the other thread for long enough to tempt the waiter. */
static void wait_under_the_mutex(int milliseconds) {
  pthread_mutex_lock(&mutex);
#pragma omp task
  {
    for (int i = 0; i < 3; i++) {
#pragma omp task
      count_under_the_mutex();
    }
    STORE(started, 1);
    sleep_ms(milliseconds);
  }
  AWAIT(LOAD(started));
#pragma omp taskwait
  pthread_mutex_unlock(&mutex);
}

TEAM_CASE(in_single, a_taskwait_under_a_mutex_leaves_grandchildren) { wait_under_the_mutex(50); }

static void start_a_monitor(void) {
#pragma omp task
  AWAIT(LOAD(may_end));
}

static void *fulfil_later(void *event) {
  sleep_ms(20);
  omp_fulfill_event((omp_event_handle_t)(uintptr_t)event);
  return NULL;
}

TEAM_CASE(unaided, a_taskgroup_leaves_earlier_children) {
  pthread_t thread;
  omp_event_handle_t event = 0;
  start_a_monitor();
#pragma omp taskgroup
#pragma omp task detach(event) shared(thread)
  CHECK_EQ(pthread_create(&thread, NULL, fulfil_later, (void *)(uintptr_t)event), 0);
  STORE(may_end, 1);
  pthread_join(thread, NULL);
}

TEAM_CASE(unaided, a_wait_for_an_event_leaves_siblings) {
  pthread_t thread;
  omp_event_handle_t event = 0;
  start_a_monitor();
#pragma omp task detach(event) if (0) shared(thread)
  CHECK_EQ(pthread_create(&thread, NULL, fulfil_later, (void *)(uintptr_t)event), 0);
  STORE(may_end, 1);
  pthread_join(thread, NULL);
}

enum { FAR_AHEAD = 20000 };

TEAM_CASE(in_single, a_producer_far_ahead_leaves_an_independent_child) {
  start_a_monitor();
  for (int i = 0; i < 5 * FAR_AHEAD; i++) {
#pragma omp task depend(inout : count)
    count++;
  }
  STORE(may_end, 1);
#pragma omp taskwait
  CHECK_EQ(count, 5 * FAR_AHEAD);
}

TEAM_CASE(in_single, a_producer_far_ahead_leaves_a_gate_that_waits_for_it) {
#pragma omp task depend(out : count)
  AWAIT(LOAD(may_end));
  for (int i = 0; i < FAR_AHEAD; i++) {
#pragma omp task depend(inout : count)
    count++;
  }
  STORE(may_end, 1);
#pragma omp taskwait
  CHECK_EQ(count, FAR_AHEAD);
}

TEAM_CASE(in_single, a_producer_far_ahead_may_hold_a_mutex_that_its_tasks_take) {
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < FAR_AHEAD; i++) {
#pragma omp task depend(inout : count)
    count_under_the_mutex();
  }
  pthread_mutex_unlock(&mutex);
#pragma omp taskwait
  CHECK_EQ(count, FAR_AHEAD);
}

static void wait_in_a_child(int expected) {
  pid_t child = fork();
  if (child == 0) {
    alarm(30);
#pragma omp taskgroup
#pragma omp task
    count++;
#pragma omp taskwait
    _exit(count != expected + 1);
  }
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

static void queue_ten(void) {
  for (int i = 0; i < 10; i++) {
#pragma omp task
    ADD(count, 1);
  }
}

TEAM_CASE(unaided, a_forked_child_runs_its_queued_tasks) {
  queue_ten();
  wait_in_a_child(10);
}

TEAM_CASE(in_single, a_forked_child_waits_for_no_lost_thread) {
#pragma omp task
  {
    STORE(started, 1);
    AWAIT(LOAD(may_end));
  }
  AWAIT(LOAD(started));
  queue_ten();
  wait_in_a_child(10);
  STORE(may_end, 1);
}

TEAM_CASE(in_single, a_taskwait_leaves_grandchildren_while_an_event_is_due) {
  pthread_t thread;
  omp_event_handle_t event = 0;
#pragma omp task detach(event) shared(thread)
  CHECK_EQ(pthread_create(&thread, NULL, fulfil_later, (void *)(uintptr_t)event), 0);
  wait_under_the_mutex(50);
  pthread_join(thread, NULL);
}

TEAM_CASE(in_single, a_producer_may_hold_a_mutex_over_each_batch) {
  for (int batch = 0; batch < 100; batch++) {
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 200; i++) {
#pragma omp task depend(inout : count)
      churn(2000), count_under_the_mutex();
    }
    pthread_mutex_unlock(&mutex);
  }
#pragma omp taskwait
  CHECK_EQ(count, 20000);
}

static void start_a_writer_that_needs_its_sibling(void) {
#pragma omp task depend(out : count)
  {
    STORE(started, 1);
    AWAIT(LOAD(may_end));
  }
  AWAIT(LOAD(started));
#pragma omp task
  STORE(may_end, 1);
}

/* The group's task follows one that only a child from before the group can let end. */
TEAM_CASE(in_single, a_blocked_taskgroup_runs_an_earlier_child) {
  start_a_writer_that_needs_its_sibling();
#pragma omp taskgroup
#pragma omp task depend(inout : count)
  count++;
}

/* The opposite: libgomp runs any child there, and so a program may count on it. */
TEAM_CASE(in_single, a_wait_for_dependences_runs_a_child_that_has_none) {
  start_a_writer_that_needs_its_sibling();
#pragma omp taskwait depend(in : count)
}
