/* Uses the profiler's calls, from the header or, with -DBY_HAND, as plain symbols. */
#include "check.h"

#include <signal.h>

#ifdef BY_HAND
void set_profiled_filename(const char *);
void set_sequential_start(void), set_sequential_end(void);
void set_parallel_start(void), set_parallel_end(void);
int get_event_id(const char *);
void instr_event_start(int), instr_event_end(int), instr_set(int), instr_profile_all_write(void);
void set_task_id(unsigned long long), set_parent_id(unsigned long long);
#else
#include <gomp_profiler.h>
#endif

static void make_tasks(int count) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < count; i++) {
#pragma omp task
    churn(10);
  }
}

/* Records 10 tasks and one user event. calls.f90 does the same. */
CASE(all_calls) {
  set_profiled_filename(case_arguments[0]);
  set_sequential_start();
  sleep_ms(2);
  set_sequential_end();
  int id = get_event_id("solve \"x\"");
  CHECK_EQ(get_event_id("solve \"x\""), id);
  set_parallel_start();
  set_task_id(42);
  set_parent_id(41);
  instr_event_start(id);
  make_tasks(3);
  instr_event_end(id);
  instr_set(0);
  make_tasks(100);
  instr_set(1);
  make_tasks(7);
  set_parallel_end();
  instr_profile_all_write();
}

CASE(start_after_a_region) {
  make_tasks(100);
  set_profiled_filename(case_arguments[0]);
  make_tasks(10);
}

/* Trace i gets 10 * (i + 1) tasks. A name that is given again goes on with its trace. */
CASE(several_traces) {
  for (int i = 0; case_arguments[i]; i++) {
    set_profiled_filename(case_arguments[i]);
    make_tasks(10 * i);
    set_profiled_filename(case_arguments[i]);
    int id = get_event_id("last tasks");
    instr_event_start(id);
    make_tasks(10);
    instr_event_end(id);
  }
}

CASE(flush_and_die) {
  make_tasks(10);
  instr_profile_all_write();
  raise(SIGKILL);
}

CASE(careless_calls) {
  set_profiled_filename(NULL);
  set_sequential_end();
  set_parallel_end();
  instr_event_end(get_event_id("never started"));
  instr_event_start(get_event_id(NULL));
  instr_event_start(-5);
  instr_event_start(get_event_id("\xff\x1b[2J never ended"));
  set_parallel_start();
  set_parallel_start();
  make_tasks(10);
#pragma omp parallel
  {
    instr_set(0);
    instr_profile_all_write();
    instr_set(1);
    set_sequential_start();
  }
}
