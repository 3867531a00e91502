/* Programs whose time by function is known. Tests find lines by their comments. */
#include "check.h"

#include "burn.h"
#include <dlfcn.h>
#include <gomp_profiler.h>
#include <signal.h>
#include <sys/wait.h>

OWN void before(void) { BURN(200); }
OWN void between(void) { BURN(200); }
OWN void after(void) { BURN(200); }
OWN void in_primary(void) { BURN(200); }
OWN void in_worker(void) { BURN(400); }

static inline __attribute__((always_inline)) void inlined(void) {
  BURN(200); /* the inlined line */
}

OWN void two_lines(void) {
  BURN(100); /* the lighter line */
  inlined(); /* the heavier line */
}

OWN void opener(void) {
#pragma omp parallel num_threads(2)
  thread_num() ? in_worker() : in_primary();
}

CASE(whole_life) {
  before();
  atexit(after);
  opener();
  between();
#pragma omp parallel num_threads(2)
#pragma omp single
  two_lines();
}

OWN void nested_opener(void) {
#pragma omp parallel num_threads(2)
  if (thread_num()) opener();
}

CASE(nested) {
  omp_set_max_active_levels(2);
  nested_opener();
}

OWN void leaf(void) { BURN(100); }

/* GCC keeps such a frame's size in memory, and describes it with an expression. */
OWN void aligned_frame(int length) {
  _Alignas(64) char fixed[64];
  char varying[length];
  __asm__ volatile("" : : "r"(fixed), "r"(varying) : "memory");
  leaf();
}

OWN void handler(int signal) { aligned_frame(signal); }

OWN int compare(const void *a, const void *b) {
  raise(SIGUSR1);
  return a < b;
}

OWN void recurse(int depth) {
  char pair[2] = "a";
  if (depth == 0) qsort(pair, 2, 1, compare);
  else if (mix(depth) & 1) recurse(depth - 1);
  else recurse(depth - 1), churn(1);
}

CASE(awkward_frames) {
  signal(SIGUSR1, handler);
#pragma omp parallel num_threads(2)
  if (thread_num()) recurse(1000);
}

CASE(plugins) {
#pragma omp parallel num_threads(2)
  churn(1);
  for (char **path = case_arguments; *path; path++) {
    void *plugin = dlopen(*path, RTLD_NOW);
    ((void (*)(int))dlsym(plugin, "run"))(100);
    dlclose(plugin);
  }
}

CASE(child) {
  between();
  opener();
  if (fork() == 0) {
    before();
#pragma omp parallel num_threads(2)
    churn(1);
    exit(0);
  }
  wait(NULL);
}

CASE(switched_off) {
  opener();
  instr_set(0);
  between();
  instr_set(1);
}

CASE(past_the_limit) {
  for (int i = 0; i < 200000; i++) {
#pragma omp parallel num_threads(1)
    churn(1);
  }
  instr_profile_all_write();
  opener();
}

OWN void two_loops(int has_work) {
#pragma omp parallel num_threads(2)
  {
#pragma omp for nowait /* the loop with the work */
    for (int i = 0; i < 2; i++)
      if (i && has_work) in_worker();

#pragma omp for
    for (int i = 0; i < 2; i++) churn(10);
    churn(10);
  }
}

CASE(nowait) { two_loops(1); }

/* Only the second of three processes has work. */
CASE(nowait_in_a_child) {
  for (int child = 0; child < 3; child++) {
    if (fork() == 0) {
      two_loops(child == 1);
      _exit(0);
    }
    wait(NULL);
  }
}

OWN void holder(void) { BURN(200); }

CASE(held_lock) {
  static int is_held;
#pragma omp parallel num_threads(2)
  {
    if (thread_num()) AWAIT(LOAD(is_held));
#pragma omp critical
    if (!ADD(is_held, 1)) holder();
  }
}
