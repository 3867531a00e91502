/* The order in which work starts, and how it spreads. These run under the simulator, whose clock is
   virtual, so times can be asserted. Lengths are in microseconds. */
#include "check.h"

#define THREADS omp_get_max_threads()

enum { LONG = 6000, MEDIUM = 300, EMPTY_ITEMS = 3000 };

static void work(long microseconds) {
  if (microseconds) sleep_us(microseconds);
}

static long microseconds_since(double start) { return (omp_get_wtime() - start) * 1e6; }

/* Starts the threads first. */
static double begin(void) {
#pragma omp parallel
  churn(1);
  return omp_get_wtime();
}

static void check_within(long taken, long most) {
  if (taken > most) CHECK_EQ(taken, most);
}

/* After the empty items, half of the team gets a long one. The rest are as busy with medium ones. */
static long length(long item, long empty) {
  return item < empty ? 0 : item - empty < THREADS / 2 ? LONG : MEDIUM;
}

static long count(long empty) { return empty + THREADS / 2 * (LONG / MEDIUM - 2); }

static void as_tasks(long empty) {
  double start = begin();
#pragma omp parallel
#pragma omp single
  for (long item = 0; item < count(empty); item++) {
#pragma omp task
    work(length(item, empty));
  }
  /* One thread has to make the empty tasks first. */
  check_within(microseconds_since(start), LONG + 3 * MEDIUM + empty / 2);
}

static void as_taskloop(long empty) {
  double start = begin();
  size_t items = count(empty);
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(1)
  for (size_t item = 0; item < items; item++) work(length(item, empty));
  check_within(microseconds_since(start), LONG + 3 * MEDIUM);
}

static void as_dynamic_loop(long empty) {
  double start = begin();
  long items = count(empty);
#pragma omp parallel for schedule(dynamic)
  for (long item = 0; item < items; item++) work(length(item, empty));
#ifdef __clang__
  /* A thread looks at others' batches only after its own. */
  check_within(microseconds_since(start), 1.5 * LONG);
#else
  check_within(microseconds_since(start), LONG + 3 * MEDIUM);
#endif
}

CASE(longest_tasks_first) { as_tasks(0); }
/* Few enough that none is cut off, and enough that thieves take them in batches. */
CASE(cluster_of_tasks) { as_tasks(40 * THREADS); }
CASE(longest_pieces_first) { as_taskloop(0); }
CASE(cluster_of_pieces) { as_taskloop(EMPTY_ITEMS); }
CASE(longest_chunks_first) { as_dynamic_loop(0); }
CASE(cluster_of_chunks) { as_dynamic_loop(EMPTY_ITEMS); }

static void loop_of(size_t pieces, long microseconds) {
#pragma omp taskloop num_tasks(pieces) nogroup
  for (size_t piece = 0; piece < pieces; piece++) work(microseconds);
}

CASE(an_earlier_taskloop_goes_first) {
  for (int is_in_task = 0; is_in_task < 2; is_in_task++) {
    double start = begin();
#pragma omp parallel
#pragma omp single
    {
#pragma omp task if (is_in_task)
      loop_of(THREADS / 2, 4 * LONG);
#pragma omp task if (is_in_task)
      {
        work(50);
        loop_of(THREADS / 2 * 18, LONG / 5);
      }
    }
    check_within(microseconds_since(start), 4.4 * LONG);
  }
}

/* libgomp runs so large a loop in place, and programs have come to rely on its order. */
CASE(a_piece_may_wait_for_the_one_before) {
  enum { PIECES = 8000 };
  for (int threads = 1; threads <= 3; threads++) {
    static long next;
    next = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
#pragma omp taskloop grainsize(1)
    for (int piece = 0; piece < PIECES; piece++) {
      for (int looks = 0; LOAD(next) != piece; looks++) {
        CHECK(looks < 100000);
        work(1);
      }
      nanosleep(&(struct timespec){0, 400}, NULL);
      STORE(next, piece + 1);
    }
  }
}

static void make_chains(char *ends, int chains, int links, long microseconds) {
  for (int task = 0; task < links * chains; task++) {
#pragma omp task depend(inout : ends[task % chains])
    {
      work(microseconds);
      ends[task % chains]++;
    }
  }
}

/* If each thread kept to one chain, the last would run alone afterwards. */
CASE(chains_advance_together) {
  enum { LINKS = 100, LINK = 60 };
  char ends[513] = {0};
  double start = begin();
#pragma omp parallel
#pragma omp single
  make_chains(ends, THREADS + 1, LINKS, LINK);
  /* Seeds give 1.08 to 1.18 on 48 cores. A chain that was left for last would give 2. */
  check_within(microseconds_since(start), 1.3 * LINKS * LINK * (THREADS + 1) / THREADS);
}

/* The creator stays busy, so only a thread that gives up its other work can start the task. */
static void check_priority_is_prompt(long most) {
  work(MEDIUM);
  double start = omp_get_wtime();
#pragma omp task priority(1)
  check_within(microseconds_since(start), most);
  work(LONG);
}

CASE(a_priority_goes_before_successors) {
  char ends[512] = {0};
#pragma omp parallel
#pragma omp single
  {
    make_chains(ends, THREADS - 1, 100, 20);
    check_priority_is_prompt(40);
  }
}

CASE(a_priority_goes_before_pieces) {
  size_t items = 100 * THREADS;
#pragma omp parallel
#pragma omp single
  {
#pragma omp taskloop grainsize(1) nogroup
    for (size_t item = 0; item < items; item++) work(50);
    check_priority_is_prompt(1100);
  }
}

/* The team has fallen asleep, and its searchers wake each other. */
CASE(a_burst_wakes_the_whole_team) {
#pragma omp parallel
#pragma omp single
  for (int round = 0; round < 2; round++) {
    work(LONG);
    double start = omp_get_wtime();
    for (int task = 0; task < THREADS; task++) {
#pragma omp task
      work(LONG / 3);
    }
#pragma omp taskwait
    check_within(microseconds_since(start), LONG / 3 + MEDIUM);
  }
}

CASE(a_polled_lock_changes_hands) {
  enum { TURNS = 500 };
  int turn = 0;
  double start = begin();
#pragma omp parallel num_threads(2)
  for (int own = omp_get_thread_num(); own < TURNS;) {
#pragma omp critical
    if (turn == own) turn++, own += 2;
  }
  check_within(microseconds_since(start), TURNS);
}

/* The others ask for it while the first thread holds it, and soon fall asleep. */
CASE(a_lock_that_is_retaken_starves_nobody) {
  enum { HOLD = 2000 };
#pragma omp parallel
  {
    int is_first = omp_get_thread_num() == 0;
#pragma omp barrier
    work(is_first ? 0 : MEDIUM);
    double start = omp_get_wtime();
    for (int turn = 0; turn < (is_first ? 10 : 1); turn++) {
#pragma omp critical
      work(is_first ? HOLD : 0);
    }
    if (!is_first) check_within(microseconds_since(start), 2.5 * HOLD);
  }
}
