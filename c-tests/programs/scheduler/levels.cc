/* Prints the stack that each level of a recursion takes, for each way of going through a task. */
#include "teams.h"

#include <initializer_list>

namespace {

/* The first is under the cut-off, and the second far past it. */
enum { SHALLOW = 16, DEEP = 3000 };
uintptr_t frames[DEEP + 1];
int depth, token;

struct Copied {
  int value = 0;
  Copied() = default;
  Copied(const Copied &other) : value(other.value) {}
};

#define RECURSION(name, ...)                               \
  __attribute__((noipa)) void name(int level) {            \
    frames[level] = (uintptr_t)__builtin_frame_address(0); \
    if (level == depth) return;                            \
    __VA_ARGS__                                            \
    churn(1);                                              \
  }

RECURSION(taskwait, PRAGMA(omp task) taskwait(level + 1); PRAGMA(omp taskwait))
RECURSION(taskgroup, PRAGMA(omp taskgroup) PRAGMA(omp task) taskgroup(level + 1);)
RECURSION(undeferred, PRAGMA(omp task if (0)) undeferred(level + 1);)
RECURSION(included, PRAGMA(omp task final(1)) included(level + 1); PRAGMA(omp taskwait))
RECURSION(copied, Copied object; PRAGMA(omp task firstprivate(object)) copied(level + 1 + object.value);
          PRAGMA(omp taskwait))
RECURSION(copied_undeferred, Copied object;
          PRAGMA(omp task firstprivate(object) if (0)) copied_undeferred(level + 1 + object.value);)
RECURSION(queued, PRAGMA(omp task depend(out : token)) queued(level + 1); PRAGMA(omp taskwait))
RECURSION(queued_in_group, PRAGMA(omp taskgroup) PRAGMA(omp task depend(out : token)) queued_in_group(level + 1);)
RECURSION(dependence, PRAGMA(omp task depend(out : token)) dependence(level + 1);
          PRAGMA(omp taskwait depend(in : token)))
RECURSION(predecessor, PRAGMA(omp task depend(out : token)) predecessor(level + 1);
          PRAGMA(omp task depend(in : token) if (0)) churn(1);)
RECURSION(taskloop, PRAGMA(omp taskloop num_tasks(2)) for (int i = 0; i < 2; i++) if (i) taskloop(level + 1);)
RECURSION(taskloop_of_one, PRAGMA(omp taskloop) for (int i = 0; i < 1; i++) taskloop_of_one(level + 1);)
RECURSION(taskloop_undeferred, PRAGMA(omp taskloop num_tasks(2) if (0))
          for (int i = 0; i < 2; i++) if (i) taskloop_undeferred(level + 1);)

void show(const char *name, void (*recursion)(int)) {
  for (int levels : {SHALLOW, DEEP}) {
    depth = levels;
    recursion(0);
    /* The first level may be of another kind. */
    printf("%s_%d %d\n", name, levels, int(frames[1] - frames[levels]) / (levels - 1));
  }
}

} // namespace

#define SHOW(name) show(#name, name)

TEAM_CASE(unaided, stack_per_level) {
  SHOW(taskwait);
  SHOW(taskgroup);
  SHOW(undeferred);
  SHOW(included);
  SHOW(copied);
  SHOW(copied_undeferred);
  SHOW(queued);
  SHOW(queued_in_group);
  SHOW(dependence);
  SHOW(predecessor);
  SHOW(taskloop);
  SHOW(taskloop_of_one);
  SHOW(taskloop_undeferred);
}
