/* When tasks run in place, and what must not follow from it. */
#include "teams.h"

#include <pthread.h>

TEAM_CASE(unaided, the_cutoff_is_64_tasks_a_thread) {
  static int ran;
  for (int i = 0; i < 5000; i++) {
#pragma omp task
    ran++;
  }
  CHECK_EQ(5000 - ran, 64 * omp_get_num_threads() + 1);
#pragma omp taskwait
}

TEAM_CASE(unaided, a_taskwait_leaves_the_children_of_children_that_have_ended) {
  static int children, grandchildren;
  for (int i = 0; i < 10; i++) {
#pragma omp task
    {
      children++;
#pragma omp task
      ADD(grandchildren, 1);
    }
  }
#pragma omp taskwait
  CHECK_EQ(children, 10);
  CHECK_EQ(grandchildren, 0);
}

struct node {
  const struct node *next;
};

static long visited;

static void walk(const struct node *node) {
  if (node->next) {
#pragma omp task
    walk(node->next);
  }
  ADD(visited, 1);
}

/* With full queues, a cut-off alone would run the whole list in place, on one stack. */
CASE(a_recursion_over_a_long_list_fits_the_stack) {
  enum { NODES = 2000000 };
  struct node *nodes = calloc(NODES, sizeof *nodes);
  CHECK(nodes);
  for (int i = 0; i + 1 < NODES; i++) nodes[i].next = &nodes[i + 1];
#pragma omp parallel
  if (omp_get_thread_num() == omp_get_num_threads() - 1) {
#pragma omp taskgroup
    {
      flood();
      walk(nodes);
    }
  } else {
    while (LOAD(visited) < NODES) sleep_ms(2);
  }
  CHECK_EQ(visited, NODES);
  free(nodes);
}

static void spin_on_a_later_flag(void) {
  int go = 0;
  for (int i = 0; i < 20; i++) {
#pragma omp task shared(go)
    AWAIT(LOAD(go));
  }
  STORE(go, 1);
#pragma omp taskwait
}

TEAM_CASE(in_single, first_tasks_may_spin_on_a_later_flag) { spin_on_a_later_flag(); }

TEAM_CASE(in_single, first_tasks_of_a_task_may_spin_on_a_later_flag) {
#pragma omp task
  spin_on_a_later_flag();
}

static void tiny_tree(int depth) {
  for (int i = 0; depth > 0 && i < 2; i++) {
#pragma omp task
    tiny_tree(depth - 1);
  }
#pragma omp taskwait
}

static int running, most_running;

static void long_tree(int depth) {
  if (depth == 0) {
    int now_running = ADD(running, 1) + 1;
    if (now_running > LOAD(most_running)) STORE(most_running, now_running);
    sleep_ms(5);
    ADD(running, -1);
  }
  for (int i = 0; depth > 0 && i < 2; i++) {
#pragma omp task
    long_tree(depth - 1);
  }
}

TEAM_CASE(in_single, long_tasks_spread_after_a_burst_of_tiny_ones) {
#pragma omp taskgroup
#pragma omp task
  {
    tiny_tree(15);
    long_tree(7);
  }
  CHECK(most_running >= omp_get_num_threads() * 3 / 4);
}

TEAM_CASE(in_single, a_producer_of_long_tasks_feeds_the_team) {
#pragma omp taskgroup
  {
    flood();
    for (int i = 0; i < 128; i++) {
#pragma omp task
      long_tree(0);
    }
  }
  CHECK(most_running >= omp_get_num_threads() * 3 / 4);
}

static size_t own_stack_size(void) {
  pthread_attr_t attributes;
  size_t size;
  CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

static void *store_stack_size(void *size) {
  *(size_t *)size = own_stack_size();
  return NULL;
}

CASE(workers_have_the_default_stack_of_a_pthread) {
  size_t expected;
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, store_stack_size, &expected), 0);
  pthread_join(thread, NULL);
#pragma omp parallel
  if (omp_get_thread_num() > 0) CHECK_EQ(own_stack_size(), expected);
}

TEAM_CASE(unaided, a_taskyield_runs_nothing_at_first) {
  static int yielded;
#pragma omp task
  CHECK(LOAD(yielded));
#pragma omp taskyield
  STORE(yielded, 1);
#pragma omp taskwait
}

static int nest_regions(int levels) {
  int reached = omp_get_level();
  if (levels == 0) return reached;
#pragma omp parallel sections
  {
    reached = nest_regions(levels - 1);
  }
  return reached;
}

/* As a quicksort by `parallel sections` does on sorted input. */
CASE(a_recursion_of_regions_fits_the_stack) { CHECK_EQ(nest_regions(15000), 15000); }
