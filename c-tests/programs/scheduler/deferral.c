/* With few tasks outstanding none runs at its creation, and any idle thread can take each. */
#include "teams.h"

#include <pthread.h>
#include <setjmp.h>

static void tiny_tree(int depth) {
  for (int i = 0; depth > 0 && i < 2; i++) {
#pragma omp task
    tiny_tree(depth - 1);
  }
#pragma omp taskwait
}

/* Calls `leaf` on this thread amid tiny tasks, where a scheduler has every reason to cut corners. */
static void amid_tiny_tasks(int depth, void (*leaf)(void)) {
  if (depth == 0) {
    leaf();
    return;
  }
  tiny_tree(depth);
#pragma omp task
  tiny_tree(depth);
#pragma omp task if (0)
  amid_tiny_tasks(depth - 1, leaf);
#pragma omp taskwait
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int steps;

static void step_under_the_mutex(int left) {
  pthread_mutex_lock(&mutex);
  steps++;
  if (left > 0) {
#pragma omp task
    step_under_the_mutex(left - 1);
  }
  pthread_mutex_unlock(&mutex);
}

enum { CHAINS = 20, LINKS = 500 };

static void start_chains(void (*link)(int)) {
#pragma omp taskgroup
  for (int i = 0; i < CHAINS; i++) {
#pragma omp task
    link(LINKS - 1);
  }
  CHECK_EQ(steps, CHAINS * LINKS);
}

TEAM_CASE(in_single, tasks_made_under_a_mutex_may_take_it) { start_chains(step_under_the_mutex); }

static volatile int scratch;
#pragma omp threadprivate(scratch)

static void step_with_scratch(int left) {
  scratch = left;
  if (left > 0) {
#pragma omp task
    step_with_scratch(left - 1);
  }
  CHECK_EQ(scratch, left);
  ADD(steps, 1);
}

TEAM_CASE(in_single, a_task_keeps_its_threadprivate_value_over_a_creation) {
  start_chains(step_with_scratch);
}

static __attribute__((noipa)) void step_with_over_half_a_stack(int left) {
  volatile char frame[5 << 20];
  frame[0] = 1;
  if (left > 0) {
#pragma omp task
    step_with_over_half_a_stack(left - 1);
  }
  ADD(steps, frame[0]);
}

TEAM_CASE(in_single, a_chain_of_large_frames_never_nests) {
  start_chains(step_with_over_half_a_stack);
}

/* GCC would give an array a copy function, so this calls the runtime as it would for scalars. */
void GOMP_task(void (*)(void *), void *, void (*)(void *, void *), long, long, _Bool, unsigned);

static void check_bytes(void *data) {
  const unsigned char *bytes = data;
  for (int i = 1; i < bytes[0]; i++) CHECK_EQ(bytes[i], (unsigned char)(i * bytes[0]));
  ADD(steps, 1);
}

TEAM_CASE(in_single, data_of_every_size_arrives_whole) {
  for (int size = 1; size <= 200; size++) {
    unsigned char buffer[201], *bytes = buffer + 1;
    for (int i = 0; i < size; i++) bytes[i] = i == 0 ? size : i * size;
    for (int copy = 0; copy < 3; copy++) GOMP_task(check_bytes, bytes, NULL, size, 1, 1, 0);
    memset(bytes, 0xff, size);
#pragma omp taskwait
  }
  CHECK_EQ(steps, 600);
}

enum { CHILDREN = 10 };

static void make_children(void) {
  STORE(steps, 0);
  for (int i = 0; i < CHILDREN; i++) {
#pragma omp task
    ADD(steps, 1);
  }
}

static void block_until_children_have_run(void) {
  make_children();
  AWAIT(LOAD(steps) == CHILDREN);
}

static void in_many_trees(void (*leaf)(void)) {
  for (int round = 0; round < 20; round++) {
#pragma omp parallel
#pragma omp masked
    amid_tiny_tasks(8, leaf);
  }
}

CASE(an_idle_thread_takes_tasks_from_a_blocked_creator) {
  in_many_trees(block_until_children_have_run);
}

static void block_in_a_nested_region(void) {
  make_children();
#pragma omp parallel
  AWAIT(LOAD(steps) == CHILDREN);
}

CASE(an_idle_thread_takes_tasks_from_a_creator_in_a_nested_region) {
  in_many_trees(block_in_a_nested_region);
}

static void change_variables_between_children(void) {
  int sum = 0;
  STORE(steps, 0);
#pragma omp taskgroup task_reduction(+ : sum)
  {
    for (int i = 0; i < CHILDREN; i++) {
      if (i % 3 == 0) omp_set_num_threads(10 + i);
#pragma omp task in_reduction(+ : sum)
      {
        sum += omp_get_max_threads() == 10 + i / 3 * 3;
        ADD(steps, 1);
      }
    }
    AWAIT(LOAD(steps) == CHILDREN);
  }
  CHECK_EQ(sum, CHILDREN);
}

CASE(a_stolen_task_keeps_its_creators_variables_and_group) {
  in_many_trees(change_variables_between_children);
}

/* The others are tiny, which would tempt a scheduler to run several in a row on one thread. */
TEAM_CASE(in_single, pieces_of_a_small_taskloop_may_wait_for_each_other) {
  for (int waiter = 100; waiter < 150; waiter++) {
    int next_ran = 0;
#pragma omp taskloop grainsize(1) shared(next_ran)
    for (int i = 0; i < 160; i++) {
      if (i == waiter) AWAIT(LOAD(next_ran));
      if (i == waiter + 1) STORE(next_ran, 1);
    }
  }
}

static __attribute__((noipa)) void catch_a_jump(void) {
  jmp_buf target;
  if (setjmp(target)) return;
#pragma omp parallel num_threads(1)
  longjmp(target, 1);
}

TEAM_CASE(in_single, a_task_may_catch_a_jump_out_of_its_own_region) {
  for (int i = 0; i < 60; i++) {
#pragma omp task if (i % 3) final(i % 4 == 0)
    {
      CHECK_EQ(omp_get_level(), 1);
      catch_a_jump();
      ADD(steps, 1);
    }
  }
#pragma omp taskwait
  CHECK_EQ(steps, 60);
}

static __attribute__((noipa)) void catch_a_jump_from_a_childs_region(int is_final) {
  jmp_buf target, *pointer = &target;
  if (setjmp(target)) return;
#pragma omp task if (0) final(is_final)
#pragma omp parallel num_threads(1)
  longjmp(*pointer, 1);
}

TEAM_CASE(in_single, an_undeferred_task_may_catch_a_jump_out_of_its_childs_region) {
  for (int i = 0; i < 60; i++) {
#pragma omp task if (0) depend(inout : steps)
    catch_a_jump_from_a_childs_region(i % 2);
#pragma omp task if (0)
    catch_a_jump_from_a_childs_region(i % 2);
    CHECK_EQ(omp_get_level(), 1);
    CHECK(!omp_in_final());
  }
}

static __attribute__((noipa)) void catch_a_jump_from_a_task(void) {
  jmp_buf target, *pointer = &target;
  if (setjmp(target)) return;
#pragma omp task if (0)
  {
#pragma omp task
    ADD(steps, 1);
    longjmp(*pointer, 1);
  }
}

TEAM_CASE(in_single, a_taskgroup_ends_after_a_jump_out_of_an_undeferred_task) {
  for (int i = 1; i <= 60; i++) {
#pragma omp taskgroup
    {
#pragma omp task
      ADD(steps, 1);
      catch_a_jump_from_a_task();
    }
    CHECK_EQ(LOAD(steps), 2 * i);
  }
}

TEAM_CASE(in_single, a_task_may_catch_a_jump_out_of_an_undeferred_child) {
#pragma omp taskgroup
  for (int i = 0; i < 50; i++) {
#pragma omp task
    catch_a_jump_from_a_task();
  }
  CHECK_EQ(steps, 50);
}

static void make_tasks_under_a_mutex_of_their_own(int count) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&own);
  for (int i = 0; i < count; i++) {
#pragma omp task shared(own)
    pthread_mutex_lock(&own), pthread_mutex_unlock(&own);
  }
  pthread_mutex_unlock(&own);
#pragma omp taskwait
}

TEAM_CASE(in_single, a_large_taskloop_brings_on_no_cutoff) {
  /* An array gives the second loop a copy function. */
  int counts[2] = {60, 60};
#pragma omp taskloop grainsize(1)
  for (int i = 0; i < 5000; i++) make_tasks_under_a_mutex_of_their_own(60);
#pragma omp taskloop grainsize(1) firstprivate(counts)
  for (int i = 0; i < 1000; i++) make_tasks_under_a_mutex_of_their_own(counts[i % 2]);
}

enum { LENGTH_OF_STRIP = 1500 };
static char *reached;
static int width;

static void flood_fill(int x, int y) {
  pthread_mutex_lock(&mutex);
  steps++;
  for (int way = 0; way < 4; way++) {
    int a = x + (way == 0) - (way == 1), b = y + (way == 2) - (way == 3);
    if (a < 0 || b < 0 || a == width || b == LENGTH_OF_STRIP || reached[b * width + a]) continue;
    reached[b * width + a] = 1;
#pragma omp task
    flood_fill(a, b);
  }
  pthread_mutex_unlock(&mutex);
}

/* In order, the frontier is as long as the strip is wide. Out of order it grows past the cut-off. */
CASE(a_search_in_breadth_brings_on_no_cutoff) {
  width = 45 * omp_get_max_threads();
  reached = calloc(width, LENGTH_OF_STRIP);
  CHECK(reached);
  reached[0] = 1;
#pragma omp parallel
#pragma omp single
  flood_fill(0, 0);
  CHECK_EQ(steps, width * LENGTH_OF_STRIP);
}
