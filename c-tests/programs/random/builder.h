/* What the generators build with: random numbers and a pool of nodes. */
#ifndef BUILDER_H
#define BUILDER_H

#include "tree.h"

/* What surrounds the node being made. */
struct place {
  struct node *scope, *reducer;
  int depth, level, active_level, team_size;
  bool optional, in_final, may_cancel_group;
};

/* Empties the pool, and returns its first node. */
struct node *start_tree(uint64_t seed);
int nodes_used(void);

int below(int limit);
static inline bool chance(int percent) { return below(100) < percent; }

void add_children(struct node *node, int count, bool optional);
void set_statement(struct node *node, enum kind kind, struct place place);
void make_work(struct node *node, struct place place);
void add_dependences(struct node *node);
/* Gives `task` its block, and returns the place inside that. */
struct place add_body(struct node *task, struct place place);

#endif
