/* Makes deep and wide trees of tiny tasks, which have no clause but `if` or `final`. */
#ifndef GENERATE_PLAIN_H
#define GENERATE_PLAIN_H

#include "builder.h"

/* Fills `block` with a tree of at most `size` statements and their taskwaits. */
void make_plain_tree(struct node *block, struct place place, int size, bool may_group);
/* Makes a deferrable task with an empty block, and returns the place inside that. */
struct place make_plain_task(struct node *task, struct place place);
void make_tally(struct node *node, struct place place, int most_tasks);

#endif
