/* Entry points that only old compilers emit, called by hand as they called them. */
#include "check.h"

typedef void body_t(void *);
void GOMP_parallel_start(body_t *, void *, unsigned);
void GOMP_parallel_end(void);
void GOMP_parallel_loop_static_start(body_t *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_dynamic_start(body_t *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_guided_start(body_t *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_runtime_start(body_t *, void *, unsigned, long, long, long);
void GOMP_parallel_sections_start(body_t *, void *, unsigned, unsigned);
_Bool GOMP_loop_static_start(long, long, long, long, long *, long *);
_Bool GOMP_loop_static_next(long *, long *);
_Bool GOMP_loop_dynamic_next(long *, long *);
_Bool GOMP_loop_guided_next(long *, long *);
_Bool GOMP_loop_runtime_next(long *, long *);
void GOMP_loop_end(void);
void GOMP_loop_end_nowait(void);
unsigned GOMP_sections_next(void);
void GOMP_sections_end_nowait(void);
void GOMP_target(int, body_t *, const void *, size_t, void **, size_t *, unsigned char *);
void GOMP_target_data(int, const void *, size_t, void **, size_t *, unsigned char *);
void GOMP_target_update(int, const void *, size_t, void **, size_t *, unsigned char *);
void GOMP_target_end_data(void);
void GOMP_teams(unsigned, unsigned);
/* Before GCC 4.9 it had seven arguments, so the last three are whatever lies on the stack. */
void old_task(body_t *, void *, void (*)(void *, void *), long, long, _Bool, unsigned, long, long,
              long) __asm__("GOMP_task");

static long total;

/* The caller's share comes after the start has returned, so its frame is long gone. */
static __attribute__((noipa)) void finish_region(body_t *body, void *data) {
  volatile char litter[8192];
  for (int i = 0; i < LENGTH(litter); i++) litter[i] = -1;
  body(data);
  GOMP_parallel_end();
}

static void nest(void *levels) {
  if (levels == 0) {
#pragma omp task
    ADD(total, 1);
    return;
  }
  int level = omp_get_level();
  void *below = (void *)((uintptr_t)levels - 1);
  GOMP_parallel_start(nest, below, 2);
  CHECK_EQ(omp_get_level(), level + 1);
  finish_region(nest, below);
  CHECK_EQ(omp_get_level(), level);
}

CASE(regions_start_and_end) {
  for (int round = 1; round <= 20; round++) {
    GOMP_parallel_start(nest, NULL, 0);
    finish_region(nest, NULL);
    CHECK_EQ(total, round * omp_get_max_threads());
  }
}

CASE(started_regions_nest) {
  for (int active = 1; active <= 3; active++) {
    total = 0;
    omp_set_max_active_levels(active);
    nest((void *)3);
    CHECK_EQ(total, 1 << active);
  }
}

static _Bool (*next_chunk)(long *, long *);

static void add_chunks(void *unused __attribute__((unused))) {
  for (long from, to; next_chunk(&from, &to);) {
    for (long i = from; i > to; i -= 2) ADD(total, i);
  }
  GOMP_loop_end_nowait();
}

static void finish_loop(void) {
  finish_region(add_chunks, NULL);
  CHECK_EQ(total, 10100);
  total = 0;
}

CASE(combined_loops_start_and_end) {
  next_chunk = GOMP_loop_static_next;
  for (int chunk = 0; chunk <= 3; chunk += 3) {
    GOMP_parallel_loop_static_start(add_chunks, NULL, 0, 200, 1, -2, chunk);
    finish_loop();
  }
  next_chunk = GOMP_loop_dynamic_next;
  GOMP_parallel_loop_dynamic_start(add_chunks, NULL, 0, 200, 1, -2, 3);
  finish_loop();
  next_chunk = GOMP_loop_guided_next;
  GOMP_parallel_loop_guided_start(add_chunks, NULL, 0, 200, 1, -2, 3);
  finish_loop();
  next_chunk = GOMP_loop_runtime_next;
  GOMP_parallel_loop_runtime_start(add_chunks, NULL, 0, 200, 1, -2);
  finish_loop();
}

CASE(static_loops_ask_the_runtime) {
#pragma omp parallel
  {
    long from, to;
    _Bool more = GOMP_loop_static_start(0, 100, 1, 4, &from, &to);
    for (; more; more = GOMP_loop_static_next(&from, &to)) {
      CHECK_EQ(from / 4 % omp_get_num_threads(), omp_get_thread_num());
      ADD(total, to - from);
    }
    GOMP_loop_end();
    CHECK_EQ(total, 100);
  }
}

static void add_sections(void *unused __attribute__((unused))) {
  for (unsigned section; (section = GOMP_sections_next());) ADD(total, 1 << section);
  GOMP_sections_end_nowait();
}

CASE(combined_sections_start_and_end) {
  GOMP_parallel_sections_start(add_sections, NULL, 0, 5);
  finish_region(add_sections, NULL);
  CHECK_EQ(total, 2 + 4 + 8 + 16 + 32);
}

static void add_argument(void *amount) { ADD(total, *(long *)amount); }

CASE(tasks_ignore_arguments_that_their_flags_do_not_announce) {
#pragma omp parallel
#pragma omp single
  for (long i = 1; i <= 100; i++) old_task(add_argument, &i, NULL, 8, 8, i % 9, 0, -1, 12345, -1);
  CHECK_EQ(total, 5050);
}

static void target_body(void *addresses) {
  GOMP_teams(1, 3);
  **(int **)addresses = omp_get_thread_limit();
}

CASE(target_regions_run_on_the_host) {
  enum { DEFAULT_DEVICE = -1, TO_FROM = 3 };
  int value = 0, limit = omp_get_thread_limit();
  void *address = &value;
  size_t size = sizeof value;
  unsigned char kind = TO_FROM | 2 << 3;
  GOMP_target_data(DEFAULT_DEVICE, NULL, 1, &address, &size, &kind);
  GOMP_target(DEFAULT_DEVICE, target_body, NULL, 1, &address, &size, &kind);
  GOMP_target_update(DEFAULT_DEVICE, NULL, 1, &address, &size, &kind);
  GOMP_target_end_data();
  CHECK_EQ(value, 3);
  CHECK_EQ(omp_get_thread_limit(), limit);
}

/* Under OMP_1.0 a nest lock has 8 bytes, and belongs to a thread. */
#define OLD(type, name)            \
  type old_##name(void *);         \
  __asm__(".symver old_" #name ",omp_" #name "@OMP_1.0")
OLD(void, init_nest_lock);
OLD(void, set_nest_lock);
OLD(int, test_nest_lock);
OLD(void, unset_nest_lock);
OLD(void, destroy_nest_lock);
OLD(void, init_nest_lock_);
OLD(void, set_nest_lock_);
OLD(int, test_nest_lock_);
OLD(void, unset_nest_lock_);
OLD(void, destroy_nest_lock_);
void omp_init_nest_lock_(void *);
void omp_set_nest_lock_(void *);
int omp_test_nest_lock_(void *);
void omp_unset_nest_lock_(void *);
void omp_destroy_nest_lock_(void *);

static void use_small_nest_lock(body_t *init, body_t *set, int (*test)(void *), body_t *unset,
                                body_t *destroy) {
  long words[3] = {-1, -1, -1};
  void *lock = &words[1];
  init(lock);
#pragma omp parallel for
  for (int i = 0; i < 2000; i++) {
    set(lock);
    CHECK_EQ(test(lock), 2);
    unset(lock);
    total++;
    unset(lock);
  }
  set(lock);
#pragma omp parallel
  if (omp_get_thread_num() > 0) CHECK_EQ(test(lock), 0);
  unset(lock);
  destroy(lock);
  CHECK(total == 2000 && words[0] == -1 && words[2] == -1);
}

#define NEST_LOCK_CALLS(prefix, suffix)                                                   \
  prefix##init_nest_lock##suffix, prefix##set_nest_lock##suffix,                          \
      prefix##test_nest_lock##suffix, prefix##unset_nest_lock##suffix,                    \
      prefix##destroy_nest_lock##suffix

CASE(old_nest_locks_keep_to_eight_bytes) { use_small_nest_lock(NEST_LOCK_CALLS(old_, )); }
CASE(old_fortran_nest_locks_keep_to_eight_bytes) { use_small_nest_lock(NEST_LOCK_CALLS(old_, _)); }
CASE(fortran_nest_locks_keep_to_eight_bytes) { use_small_nest_lock(NEST_LOCK_CALLS(omp_, _)); }

CASE(old_nest_locks_belong_to_the_thread) {
  long lock;
  old_init_nest_lock(&lock);
  old_set_nest_lock(&lock);
#pragma omp task if (0) shared(lock)
  CHECK_EQ(old_test_nest_lock(&lock), 2);
}
