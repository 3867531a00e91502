/* Ways to run a test's body inside a team. */
#ifndef TEAMS_H
#define TEAMS_H

#include "check.h"

/* One thread runs `body`; the others take its tasks. */
static inline void in_single(void (*body)(void)) {
#pragma omp parallel
#pragma omp single
  body();
}

/* Thread 0 runs `body` while the others are kept busy, so it alone must run its tasks. */
static inline void unaided(void (*body)(void)) {
  int done = 0;
#pragma omp parallel shared(done)
  if (omp_get_thread_num() == 0) {
    body();
    STORE(done, 1);
  } else {
    while (!LOAD(done)) sleep_ms(2);
  }
}

/* Makes so many tiny tasks that a scheduler's cut-off is in force afterwards. */
static inline void flood(void) {
  for (int i = 0, count = 2000 + 200 * omp_get_num_threads(); i < count; i++) {
#pragma omp task
    churn(1);
  }
}

/* Defines a case whose body `how` runs: in_single or unaided. */
#define TEAM_CASE(how, name)      \
  static void name##_body(void);  \
  CASE(name) { how(name##_body); } \
  static void name##_body(void)

#endif
