#include "generate_plain.h"

enum { MOST_DEEP_SIZE = 400 };

/* Drawn once for a tree. Most percentages are often zero, so that some trees are pure. */
struct style {
  /* One child of each task gets all the descendants. */
  bool is_deep;
  int fan_out;
  int sized_percent, wait_percent, group_percent, undeferred_percent, final_percent, other_percent;
};

static int sometimes(int most) { return chance(50) ? 0 : 1 + below(most); }

static void add_data(struct node *task) {
  task->form = chance(20) ? SIZED_COPYING : SIZED;
  task->alignment = 1 << below(chance(80) ? 4 : chance(90) ? 9 : 13);
  task->amount = 2 + below(chance(70) ? 70 : chance(80) ? 400 : 5000);
  /* Only data with a copy function can end in an array of varying length. */
  if (task->form == SIZED) task->amount += -task->amount & (task->alignment - 1);
}

static void set_task(struct node *task, struct place place, int sized_percent) {
  set_statement(task, TASK, place);
  task->form = BARE;
  if (chance(sized_percent)) add_data(task);
}

struct place make_plain_task(struct node *task, struct place place) {
  set_task(task, place, 40);
  return add_body(task, place);
}

void make_tally(struct node *node, struct place place, int most_tasks) {
  /* Nothing would tell which of its tasks were cancelled. */
  set_statement(node, place.optional ? WORK : TALLY, place);
  node->form = below(2);
  node->amount = 1 + below(most_tasks);
}

static void make_other(struct node *node, struct place place) {
  static const enum kind kinds[] = {CONTROL, CONTROL, CONTROL, TASKWAIT, TASKWAIT, YIELD};
  if (chance(20)) make_tally(node, place, 4);
  else if (chance(20)) make_work(node, place);
  else set_statement(node, kinds[below(sizeof kinds / sizeof *kinds)], place);
}

static void grow(struct node *block, struct place place, const struct style *style, int size);

static void make_branch(struct node *node, struct place place, const struct style *style, int size) {
  if (size > 0 && chance(style->group_percent)) {
    set_statement(node, TASKGROUP, place);
    add_children(node, 1, place.optional);
  } else {
    set_task(node, place, style->sized_percent);
    node->undeferred = chance(style->undeferred_percent);
    node->final = size < 30 && chance(style->final_percent);
    place = add_body(node, place);
  }
  grow(node->children, place, style, size);
}

static void grow(struct node *block, struct place place, const struct style *style, int size) {
  if (size == 0) return;
  int count = 1 + below(style->fan_out < size ? style->fan_out : size), heir = below(count);
  int share = style->is_deep ? 0 : (size - count) / count;
  bool waits = chance(style->wait_percent);
  add_children(block, count + waits, place.optional);
  for (int i = 0; i < count; i++) {
    struct node *node = &block->children[i];
    if (i == heir) make_branch(node, place, style, size - count - share * (count - 1));
    else if (chance(style->other_percent)) make_other(node, place);
    else make_branch(node, place, style, share);
  }
  if (waits) set_statement(&block->children[count], TASKWAIT, place);
}

void make_plain_tree(struct node *block, struct place place, int size, bool may_group) {
  static const int fan_outs[] = {1, 2, 3, 4, 12, 300, 5000}, wait_percents[] = {0, 50, 90, 100, 100};
  struct style style;
  style.fan_out = fan_outs[below(sizeof fan_outs / sizeof *fan_outs)];
  style.is_deep = style.fan_out == 1 || chance(30);
  style.wait_percent = wait_percents[below(sizeof wait_percents / sizeof *wait_percents)];
  style.sized_percent = 50 * below(3);
  style.group_percent = may_group ? sometimes(30) : 0;
  style.undeferred_percent = sometimes(30);
  style.final_percent = sometimes(10);
  style.other_percent = sometimes(50);
  grow(block, place, &style, style.is_deep && size > MOST_DEEP_SIZE ? MOST_DEEP_SIZE : size);
}
