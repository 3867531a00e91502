/* Runs a tree's worksharing loops, and checks that each thread's iterations rise. */
#ifndef INTERPRET_LOOPS_H
#define INTERPRET_LOOPS_H

#include "tree.h"

void run_loop(struct node *loop, void (*run_block)(struct node *block));

#endif
