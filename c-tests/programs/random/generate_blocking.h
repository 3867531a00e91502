/* Makes a step in which a task blocks outside the runtime until its child has run, in shapes where
   libgomp is sure to have a free thread.

   One thread starts a chain of tasks, the last of which blocks, and the others go to a barrier.
   Each ancestor that waits may keep a thread of its own from that barrier. So an `UNGATED` chain has
   fewer waits than there are threads to spare. A `GATED` one has any number: the other threads are
   held back until the last task runs, which keeps the whole chain on one thread. */
#ifndef GENERATE_BLOCKING_H
#define GENERATE_BLOCKING_H

#include "builder.h"

/* The team has several threads, and cannot be cancelled. */
void make_blocking_step(struct node *step, struct place place);

#endif
