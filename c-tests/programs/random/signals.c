#include "signals.h"

#include "relaxed.h"

#include <sched.h>
#include <unistd.h>

enum { SPINS_PER_YIELD = 20000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

void send_signal(struct node *await) {
  pthread_mutex_lock(&mutex);
  STORE(await->is_signalled, true);
  pthread_cond_broadcast(&condition);
  pthread_mutex_unlock(&mutex);
}

void await_signal(const struct node *await) {
  if (await->form == SPINNING) {
    for (unsigned spins = 1; !LOAD(await->is_signalled); spins++)
      if (spins % SPINS_PER_YIELD == 0) sched_yield();
  } else if (await->form == SLEEPING) {
    while (!LOAD(await->is_signalled)) usleep(20);
  } else {
    pthread_mutex_lock(&mutex);
    while (!await->is_signalled) pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
  }
}
