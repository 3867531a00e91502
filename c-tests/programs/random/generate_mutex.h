/* Makes tasks under a pthread mutex that they want, in shapes that cannot deadlock on libgomp.

   A task is "awaited" if the holder may run it or wait for it before it unlocks. Only the others
   take the mutex. Awaited tasks wait only by `taskwait`: at a taskgroup's end libgomp sleeps through
   the creation of a task, which it leaves to threads that may all be blocked on the mutex. */
#ifndef GENERATE_MUTEX_H
#define GENERATE_MUTEX_H

#include "builder.h"

void make_hold(struct node *hold, struct place place);
/* Call this on a finished region. Its tasks take no mutex if any might run under its holder. */
void remove_unsafe_takes(struct node *region, int team_size);

#endif
