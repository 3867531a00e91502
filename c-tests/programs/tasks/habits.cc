/* Things that real programs do, and that work on libgomp. */
#include "teams.h"

#include <sys/wait.h>

namespace {

struct CopiedByTasks {
  int values[2] = {1, 2};
  CopiedByTasks() = default;
  CopiedByTasks(const CopiedByTasks &other) {
    int *to = values;
    const int *from = other.values;
    for (int i = 0; i < 2; i++) {
#pragma omp task
      to[i] = 10 * from[i];
    }
#pragma omp taskwait
  }
};

struct Copied {
  int value = 0;
  Copied() = default;
  Copied(const Copied &other) : value(other.value) {}
};

} // namespace

TEAM_CASE(in_single, a_copy_constructor_waits_for_its_own_tasks) {
  for (int deferred = 0; deferred < 2; deferred++) {
    CopiedByTasks object;
#pragma omp task firstprivate(object) if (deferred)
    CHECK_EQ(object.values[0] + object.values[1], 30);
  }
}

TEAM_CASE(unaided, a_taskloop_copies_objects_before_any_piece_runs) {
  for (int deferred = 0; deferred < 2; deferred++) {
    Copied object;
    int *original = &object.value;
#pragma omp taskloop firstprivate(object) grainsize(1) if (deferred)
    for (int i = 0; i < 5000; i++) {
      CHECK_EQ(object.value, 0);
      STORE(*original, 1);
    }
  }
}

TEAM_CASE(unaided, a_wait_for_dependences_runs_no_bystander) {
  static int before, value, after, waited;
#pragma omp task depend(out : before)
  before = LOAD(waited);
#pragma omp task depend(out : value)
  value = 1;
#pragma omp task depend(out : after)
  after = LOAD(waited);
#pragma omp task
  CHECK(LOAD(waited));
#pragma omp taskwait depend(in : value)
  CHECK_EQ(value, 1);
  STORE(waited, 1);
#pragma omp taskwait
  CHECK(before && after);
}

TEAM_CASE(unaided, a_wait_for_dependences_runs_what_they_wait_for) {
  static int first, second;
#pragma omp task depend(out : first)
  first = 1;
#pragma omp task depend(in : first) depend(out : second)
  second = first + 1;
#pragma omp taskwait depend(in : second)
  CHECK_EQ(second, 2);
}

/* Tasks that want the waiter's lock are queued on both sides of those that it waits for. */
static void wait_for_dependences_under_a_lock() {
  static omp_lock_t lock;
  static int first, second;
  auto queue_rivals = [] {
    for (int i = 0; i < 10; i++) {
#pragma omp task
      omp_set_lock(&lock), omp_unset_lock(&lock);
    }
  };
  omp_init_lock(&lock);
  omp_set_lock(&lock);
  for (int is_last = 1; is_last >= 0; is_last--) {
    queue_rivals();
#pragma omp task depend(out : first)
    first = is_last;
#pragma omp task depend(in : first) depend(out : second)
    second = first + 1;
    if (!is_last) queue_rivals();
#pragma omp taskwait depend(in : second)
    CHECK_EQ(second, is_last + 1);
  }
  omp_unset_lock(&lock);
#pragma omp taskwait
}

TEAM_CASE(unaided, a_wait_for_dependences_runs_no_task_that_wants_its_lock) {
  wait_for_dependences_under_a_lock();
}

TEAM_CASE(unaided, a_wait_for_dependences_prefers_them_after_a_detached_task) {
  omp_event_handle_t event{};
#pragma omp task detach(event)
  omp_fulfill_event(event);
#pragma omp taskwait
  wait_for_dependences_under_a_lock();
}

TEAM_CASE(unaided, taskyield_under_a_lock_runs_no_task_that_wants_it) {
  static int ran;
#pragma omp critical
  {
#pragma omp task
    []() {
#pragma omp critical
      ran++;
    }();
#pragma omp taskyield
  }
#pragma omp taskwait
  CHECK_EQ(ran, 1);
}

TEAM_CASE(unaided, taskyield_reaches_the_child_of_an_undeferred_child) {
  static int ran;
#pragma omp task if (0)
#pragma omp task
  STORE(ran, 1);
  while (!LOAD(ran)) {
#pragma omp taskyield
  }
}

CASE(an_iteration_runs_two_ordered_regions) {
  int next = 0;
#pragma omp parallel for ordered schedule(static, 1)
  for (int i = 0; i < 100; i++) {
    for (int half = 0; half < 2; half++) {
#pragma omp ordered
      CHECK_EQ(next++, 2 * i + half);
      if (i % 10 == 0) sleep_us(200);
    }
  }
}

TEAM_CASE(in_single, a_child_forked_in_a_region_runs_tasks) {
  pid_t child = fork();
  if (child == 0) {
    int ran = 0;
#pragma omp task if (0) shared(ran)
    ran = 1;
    _exit(!ran);
  }
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}
