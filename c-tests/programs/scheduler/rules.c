/* What a scheduler must keep to, however it chooses to run a task. */
#include "teams.h"

/* Runs `body` as hundreds of tasks under a cut-off: some deferred, most in place. */
static void as_many_tasks(void (*body)(int)) {
#pragma omp task
  {
    flood();
    for (int i = 0; i < 300; i++) {
#pragma omp task
      body(i);
    }
  }
}

static void check_schedule_chunk(int expected) {
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  CHECK_EQ(chunk, expected);
}

static void change_control_variables(int i) {
  CHECK_EQ(omp_get_max_threads(), 3);
  omp_set_num_threads(10 + i);
  omp_set_schedule(omp_sched_dynamic, 10 + i);
#pragma omp task
  {
    CHECK_EQ(omp_get_max_threads(), 10 + i);
    check_schedule_chunk(10 + i);
    omp_set_schedule(omp_sched_guided, 5);
  }
  check_schedule_chunk(10 + i);
  omp_set_num_threads(4);
}

TEAM_CASE(in_single, every_task_has_its_own_control_variables) {
  omp_set_num_threads(3);
  as_many_tasks(change_control_variables);
#pragma omp taskwait
  CHECK_EQ(omp_get_max_threads(), 3);
}

static void own_a_nest_lock(int i) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  omp_set_nest_lock(&lock);
  /* A deferred child moves this task's record to the heap: it must still be the owner. */
#pragma omp task shared(lock) if (i % 2)
  CHECK_EQ(omp_test_nest_lock(&lock), 0);
#pragma omp taskwait
  CHECK_EQ(omp_test_nest_lock(&lock), 2);
  omp_unset_nest_lock(&lock);
  omp_unset_nest_lock(&lock);
  omp_destroy_nest_lock(&lock);
}

TEAM_CASE(in_single, nest_locks_belong_to_the_task) { as_many_tasks(own_a_nest_lock); }

static void use_final_and_taskgroup(int i) {
  int ran = 0;
#pragma omp taskgroup
  {
#pragma omp task final(i % 2) shared(ran)
#pragma omp task shared(ran)
    ran = 1 + omp_in_final();
    CHECK(!omp_in_final());
  }
  CHECK_EQ(ran, 1 + i % 2);
}

TEAM_CASE(in_single, every_task_has_its_own_final_flag_and_taskgroup) {
  as_many_tasks(use_final_and_taskgroup);
}

/* A task that runs in place must not inherit its creator's children. */
TEAM_CASE(in_single, taskwait_in_place_ignores_the_creators_children) {
  omp_event_handle_t event = 0;
#pragma omp task detach(event)
  churn(1);
  flood();
  for (int i = 0; i < 300; i++) {
#pragma omp task if (i % 2)
    {
#pragma omp taskwait
    }
  }
  omp_fulfill_event(event);
}

/* Nodes of a ternary tree are numbered in level order from 1; 0 is no node. */
static __thread long suspended_node;

static long parent_of(long node) { return (node + 1) / 3; }

static void visit(long node, int depth) {
  long below = suspended_node, ancestor = node;
  while (ancestor > below) ancestor = parent_of(ancestor);
  CHECK_EQ(ancestor, below);
  suspended_node = node;
  if (mix(node) % 256 == 0) sleep_us(20);
  for (int i = -1; depth > 0 && i <= 1; i++) {
#pragma omp task priority(mix(node + i) % 4)
    visit(3 * node + i, depth - 1);
  }
  if (mix(node) % 5 == 0) {
#pragma omp taskyield
  }
  if (mix(node) % 3) {
#pragma omp taskwait
  }
  suspended_node = below;
}

TEAM_CASE(in_single, a_waiter_runs_only_descendants) { visit(1, 8); }

TEAM_CASE(unaided, a_waiter_leaves_siblings_on_its_own_queue) {
  static int waiting;
  for (int i = 0; i < 20; i++) {
#pragma omp task
    {
      CHECK(!waiting);
      waiting = 1;
#pragma omp task
      churn(1);
#pragma omp taskyield
#pragma omp taskyield
#pragma omp taskwait
      waiting = 0;
    }
  }
#pragma omp taskwait
}

/* Thread 1 queues a stranger, releases thread 0's child behind it, and then runs no task. */
CASE(a_waiter_reaches_its_child_behind_a_stranger) {
  static omp_event_handle_t event;
  static int value, waited;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    omp_event_handle_t own = 0;
#pragma omp task detach(own) depend(out : value)
    STORE(event, own);
#pragma omp task depend(inout : value)
    value = 1;
#pragma omp taskwait
    CHECK_EQ(value, 1);
    STORE(waited, 1);
  } else {
    for (int i = 0; i < 3; i++) {
#pragma omp task
      CHECK(LOAD(waited));
    }
    AWAIT(LOAD(event));
    sleep_ms(10);
    omp_fulfill_event(event);
    AWAIT(LOAD(waited));
  }
}

/* The child runs on the other thread and stays there, so only the waiter can run the rest. */
static void strand_grandchildren(void) {
  static int started, ran;
#pragma omp task
  {
    STORE(started, 1);
    sleep_ms(10);
    for (int i = 0; i < 3; i++) {
#pragma omp task
      ADD(ran, 1);
    }
    AWAIT(LOAD(ran) == 3);
  }
  AWAIT(LOAD(started));
}

TEAM_CASE(in_single, a_taskgroup_wakes_for_tasks_on_another_thread) {
#pragma omp taskgroup
  strand_grandchildren();
}

/* The child runs the newest of its three, which waits for the other two. */
TEAM_CASE(in_single, a_taskwait_runs_the_grandchildren_that_a_child_waits_for) {
  static int started, ran;
#pragma omp task
  {
    STORE(started, 1);
    sleep_ms(10);
    for (int i = 0; i < 3; i++) {
#pragma omp task
      if (i < 2) {
        ADD(ran, 1);
      } else {
        AWAIT(LOAD(ran) == 2);
      }
    }
#pragma omp taskwait
  }
  AWAIT(LOAD(started));
#pragma omp taskwait
}

TEAM_CASE(unaided, a_waiter_reaches_tasks_that_overflowed) {
  static int gate, ran;
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : gate)
  gate = 1;
  for (int i = 0; i < 20000; i++) {
#pragma omp task depend(in : gate) priority(i % 2)
    ran += gate;
  }
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(ran, 20000);
}

static omp_lock_t lock;
static int guarded;

static int tasks_under_the_classic_cutoff(void) { return omp_get_num_threads() > 1 ? 100 : 50; }

/* Leaves the queues empty, and this thread with no credit for deferring tasks. */
static void flood_and_drain(void) {
#pragma omp taskgroup
  flood();
}

TEAM_CASE(in_single, tasks_made_under_a_lock_may_take_it) {
  omp_init_lock(&lock);
  flood_and_drain();
#pragma omp taskgroup
#pragma omp task if (0)
  {
    omp_set_lock(&lock);
    for (int i = 0; i < tasks_under_the_classic_cutoff(); i++) {
#pragma omp task
      {
        omp_set_lock(&lock);
        guarded++;
        omp_unset_lock(&lock);
      }
    }
    omp_unset_lock(&lock);
  }
  CHECK_EQ(guarded, tasks_under_the_classic_cutoff());
}

static void count_in_critical(void) {
#pragma omp critical(counter)
  guarded++;
}

TEAM_CASE(in_single, tasks_made_in_a_critical_section_may_enter_it) {
  flood_and_drain();
#pragma omp taskgroup
#pragma omp critical(counter)
  for (int i = 0; i < tasks_under_the_classic_cutoff(); i++) {
#pragma omp task if (0)
#pragma omp task
    count_in_critical();
  }
  CHECK_EQ(guarded, tasks_under_the_classic_cutoff());
}

/* Thread 0 stops queueing while the others' tasks fill the team. Those then finish. */
CASE(a_lock_holder_defers_once_the_team_has_room_again) {
  static int queued, is_full, drained, is_done;
#pragma omp parallel num_threads(4)
  {
    int is_primary = omp_get_thread_num() == 0;
    if (is_primary) AWAIT(LOAD(queued) == 3);
    for (int i = 0; i < (is_primary ? 200 : 80); i++) {
#pragma omp task
      churn(1);
    }
    if (is_primary) {
      STORE(is_full, 1);
      AWAIT(LOAD(drained) == 3);
#pragma omp critical(counter)
#pragma omp task
      count_in_critical();
      STORE(is_done, 1);
    } else {
      ADD(queued, 1);
      AWAIT(LOAD(is_full));
#pragma omp taskwait
      ADD(drained, 1);
      AWAIT(LOAD(is_done));
    }
  }
  CHECK_EQ(guarded, 1);
}

TEAM_CASE(unaided, a_lock_holder_waits_without_running_grandchildren) {
#pragma omp taskgroup
#pragma omp critical(counter)
  {
    for (int i = 0; i < 20; i++) {
#pragma omp task
#pragma omp task
      count_in_critical();
    }
#pragma omp taskyield
#pragma omp taskwait
  }
  CHECK_EQ(guarded, 20);
}

/* The holder waits for a task on another thread, which must not take up what nobody waits for. */
TEAM_CASE(in_single, a_task_made_under_a_lock_waits_without_running_grandchildren) {
  static int started;
#pragma omp taskgroup
#pragma omp critical(counter)
  {
#pragma omp task
    {
      STORE(started, 1);
      for (int i = 0; i < 20; i++) {
#pragma omp task
#pragma omp task
        count_in_critical();
      }
#pragma omp taskwait
    }
    AWAIT(LOAD(started));
#pragma omp taskwait
  }
  CHECK_EQ(guarded, 20);
}

TEAM_CASE(in_single, detached_tasks_are_never_cut_off) {
  static omp_event_handle_t events[5000];
  static int ran;
  for (int i = 0; i < LENGTH(events); i++) {
    omp_event_handle_t event = 0;
#pragma omp task detach(event)
    ADD(ran, 1);
    events[i] = event;
  }
  for (int i = 0; i < LENGTH(events); i++) omp_fulfill_event(events[i]);
#pragma omp taskwait
  CHECK_EQ(ran, LENGTH(events));
}

TEAM_CASE(in_single, a_producer_of_unready_tasks_never_waits) {
  static int count;
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : count)
  count = 0;
  for (int i = 0; i < 30000; i++) {
#pragma omp task depend(inout : count)
    CHECK_EQ(count++, i);
  }
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(count, 30000);
}

static __attribute__((noipa)) void start_taskloop(int factor, long *sum) {
#pragma omp taskloop nogroup grainsize(2) firstprivate(factor)
  for (int i = 0; i < 2000; i++) {
    /* Each piece starts from the value that the loop saw, whatever other pieces do to theirs. */
    ADD(*sum, factor);
    factor = 0;
  }
}

TEAM_CASE(in_single, taskloop_pieces_are_children_with_saved_data) {
  long sum = 0;
  for (int factor = 1; factor <= 4; factor++) start_taskloop(factor, &sum);
#pragma omp taskwait
  CHECK_EQ(sum, 1000 * (1 + 2 + 3 + 4));
}

/* Were one piece the child of another, a taskwait in the one would await the other. */
TEAM_CASE(in_single, taskloop_pieces_are_not_each_others_children) {
  static __thread int inside_piece;
#pragma omp taskloop grainsize(1)
  for (int i = 0; i < 3000; i++) {
    CHECK(!inside_piece);
    inside_piece = 1;
#pragma omp taskwait
    inside_piece = 0;
  }
}

TEAM_CASE(unaided, taskyield_lets_a_polling_task_progress) {
  static int ran;
#pragma omp task
  {
    for (int i = 0; i < 10; i++) {
#pragma omp task
      ADD(ran, 1);
    }
    while (LOAD(ran) < 10) {
#pragma omp taskyield
    }
  }
#pragma omp taskwait
}
