/* A random OpenMP program as a tree, in which every node runs once.
   generate.c makes it, interpret.c runs it and stamps it with a logical clock, and model.c then
   decides serially whether OpenMP allows those stamps. */
#ifndef TREE_H
#define TREE_H

#include <stdbool.h>
#include <stdint.h>

enum kind {
  /* Statements that one task runs in order. */
  BLOCK,
  /* Statements. A child is a block, except that a region's children are steps. */
  WORK, EXCLUSIVE, YIELD, TASK, TASKWAIT, TASKWAIT_DEPEND, TASKGROUP, TASKLOOP, REGION,
  /* Steps, which every thread of a team meets. Their children are blocks. */
  SHARE, BARRIER, LOOP, SINGLE, SECTIONS, MASTER,
};

enum task_form { PLAIN, UNTIED, COPYING, REDUCING, CANCELLING, DETACHED };
enum fulfiller { BY_BODY, BY_CHILD, BY_CREATOR, BY_OUTSIDER };
enum group_form { PLAIN_GROUP, REDUCING_GROUP, CANCELLED_GROUP };
enum taskloop_form { GRAINSIZE, NUM_TASKS, NOGROUP, DESCENDING, REDUCING_TASKLOOP, TASKLOOP_FORMS };
enum region_form { PLAIN_REGION, REDUCING_REGION, CANCELLED_REGION };
enum single_form { PLAIN_SINGLE, COPYPRIVATE };
enum exclusive_form { LOCK, TESTED_LOCK, NESTED_LOCK, CRITICAL, NAMED_CRITICAL, EXCLUSIVE_FORMS };
enum loop_form {
  STATIC, DYNAMIC, MONOTONIC, GUIDED, RUNTIME, UNSIGNED_DYNAMIC, ORDERED_STATIC, ORDERED_DYNAMIC,
  ORDERED_GUIDED, DOACROSS, REDUCING_LOOP, CANCELLED_LOOP, LOOP_FORMS,
};
enum access { IN, OUT, MUTEXINOUTSET, INOUTSET };

/* GCC lays out `PAIR`, an `in` and an `inout`, in an older form than a `LIST`. */
enum dependence_form { INDEPENDENT, PAIR, LIST };

enum { SLOTS = 4, MOST_DEPENDENCES = 4, SECTION_COUNT = 3 };

struct dependence {
  enum access access;
  int slot;
  bool by_object;
};

typedef uint64_t stamp;

struct node {
  enum kind kind;
  int id, form;
  /* A chunk size, grain size, team size, priority or length of work. */
  int amount;
  struct node *parent, *children;
  int child_count;
  /* For a statement, the outermost block of its task. Its `slots` are what dependences name. */
  struct node *scope;
  char slots[SLOTS];
  /* The innermost construct with a task reduction, in `sum`. */
  struct node *reducer;
  /* Cancellation may keep the node from running. */
  bool optional;
  bool undeferred, final, included, nowait;
  enum fulfiller fulfiller;
  enum dependence_form dependence_form;
  struct dependence dependences[MOST_DEPENDENCES];
  int dependence_count;

  /* What happened. A step's `end` is when the first thread left it. */
  int runs, team_size, tasks_run, turn;
  stamp start, end, fulfilled;
  long sum;
};

struct features {
  /* Only what libgomp is known to get right. */
  bool portable;
  bool cancellation, nesting;
  int most_threads;
};

/* Bounds on the tasks created, which differ only where some were cancelled. */
struct task_counts {
  long least, most;
};

/* The tree lasts until the next call. */
struct node *generate(uint64_t seed, struct features features);
void start_interpreter(struct features features);
void stop_interpreter(void);
void interpret(struct node *program);
void judge(const struct node *program, struct task_counts *counts);

/* Prints the seed, the complaint and the tree, and ends the process. */
_Noreturn void fail(const struct node *node, const char *complaint);

#define REQUIRE(node, condition) ((condition) ? (void)0 : fail(node, #condition))
#define FOR_CHILDREN(child, of) \
  for (struct node *child = (of)->children; child < (of)->children + (of)->child_count; child++)

#endif
