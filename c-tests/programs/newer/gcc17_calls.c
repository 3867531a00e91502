/* Makes the calls that GCC 17 emits, so that any compiler can test them. */
#include "check.h"
#include <stdbool.h>

_Complex int GOMP_loop_static_worksharing(unsigned long long iterations);
_Complex int GOMP_distribute_static_worksharing_start(unsigned long long iterations);
void GOMP_loop_static_worksharing_dispatch(unsigned long long first, unsigned long long count);
void GOMP_loop_static_worksharing_end(void), GOMP_distribute_static_worksharing_end(void);
void GOMP_barrier_ext(int kind);
bool GOMP_barrier_cancel_ext(int kind);
bool GOMP_has_masked_thread_num(int filter), GOMP_has_masked_thread_num_with_end(int filter);
void GOMP_masked_end(void), GOMP_reduction_start(void), GOMP_reduction_end(void);
bool GOMP_single_start_with_end(void);
void GOMP_single_end(void), GOMP_scope_start_with_end(void *reductions), GOMP_scope_end(void);
void GOMP_target_ext(int device, void (*body)(void *), size_t count, void **addresses, size_t *sizes,
                     unsigned short *kinds, unsigned flags, void **dependences, void **arguments);
int omp_get_thread_num_dim(int dimension), omp_get_num_threads_dim(int dimension);
void omp_get_device_distances(int count, const int *devices, int *distances);

enum { WORKSHARE = 1, EXPLICIT = 2 };

#define FOR_SHARE(i, part, count) for (int i = __imag__ part; i < count; i += __real__ part)

CASE(new_calls_share_the_work) {
  int threads = 0, marks[100] = {0}, singles = 0, masks = 0;
  long sum = 0;
#pragma omp parallel
  {
    /* One call may serve many executions, and an end may follow the barrier. */
    _Complex int part = GOMP_loop_static_worksharing(100);
    bool is_last = GOMP_has_masked_thread_num_with_end(__real__ part - 1);
    CHECK(__real__ part == omp_get_num_threads_dim(0) && omp_get_num_threads_dim(1) == 1);
    CHECK(__imag__ part == omp_get_thread_num_dim(0) && omp_get_thread_num_dim(1) == 0);
    if (GOMP_has_masked_thread_num(0)) threads += __real__ part;
    for (int round = 1; round <= 3; round++) {
      if (is_last) masks++, GOMP_masked_end();
      FOR_SHARE(i, part, 100) {
        GOMP_loop_static_worksharing_dispatch(i, 1);
        marks[i]++;
        GOMP_reduction_start();
        sum += i;
        GOMP_reduction_end();
      }
      GOMP_barrier_ext(WORKSHARE);
      GOMP_loop_static_worksharing_end();
      CHECK_EQ(sum, round * 4950);
      if (GOMP_single_start_with_end()) singles++;
      CHECK(!GOMP_barrier_cancel_ext(WORKSHARE));
      GOMP_single_end();
      GOMP_scope_start_with_end(NULL);
      CHECK(singles == round && masks == round && threads == __real__ part);
      GOMP_scope_end();
      GOMP_barrier_ext(EXPLICIT);
    }
  }
#pragma omp teams num_teams(3)
  {
    _Complex int part = GOMP_distribute_static_worksharing_start(100);
    CHECK(__real__ part == 3 && __imag__ part == omp_get_team_num());
    FOR_SHARE(i, part, 100) marks[i]++;
    GOMP_distribute_static_worksharing_end();
  }
  for (int i = 0; i < 100; i++) CHECK_EQ(marks[i], 4);
}

static void use_allocator(void *arguments) {
  omp_allocator_handle_t allocator = *(omp_allocator_handle_t *)arguments;
  void *block = omp_alloc(3000, allocator);
  CHECK(block && (uintptr_t)block % 1024 == 0 && !omp_alloc(3000, allocator));
  omp_free(block, allocator);
  /* What libgomp 17 makes of the same traits, which is what its code on a GPU reads. */
  const uintptr_t words[] = {omp_low_lat_mem_space, 1024, 4096, 0, 0, 0x1e0c0703};
  CHECK(memcmp((void *)allocator, words, sizeof words) == 0);
}

CASE(uses_allocators_outlast_their_descriptors) {
  enum { USES_ALLOCATORS = 0x353, NOWAIT = 1 };
  for (int flags = 0; flags <= NOWAIT; flags++) {
    omp_alloctrait_t traits[] = {
        {omp_atk_alignment, 1024}, {omp_atk_pool_size, 4096}, {omp_atk_fallback, omp_atv_null_fb}};
    uintptr_t descriptor[] = {omp_low_lat_mem_space, LENGTH(traits), (uintptr_t)traits};
#pragma omp parallel num_threads(1)
    {
      GOMP_target_ext(-1, use_allocator, 1, (void *[]){descriptor}, (size_t[]){0},
                      (unsigned short[]){USES_ALLOCATORS}, flags, NULL, NULL);
      memset(traits, -1, sizeof traits);
      memset(descriptor, -1, sizeof descriptor);
    }
  }
}

CASE(devices_are_further_than_the_host) {
  int distances[4];
  omp_get_device_distances(4, (int[]){-1, 0, 1, 2}, distances);
  CHECK(distances[0] == 0 && distances[1] == 10 && distances[2] == 0 && distances[3] == -1);
}

static __attribute__((noipa)) void loop(int count) {
  _Complex int part = GOMP_loop_static_worksharing(count);
  FOR_SHARE(i, part, count) sleep_ms(40);
}

/* Names a barrier's site, which a tail call would not. */
#define BARRIER(name, kind) \
  static __attribute__((noipa)) void name(void) { GOMP_barrier_ext(kind), churn(1); }
BARRIER(after_loop, WORKSHARE)
BARRIER(after_loop_with_no_call, WORKSHARE)
BARRIER(after_single, WORKSHARE)
BARRIER(after_masked, EXPLICIT)

CASE(profiled) {
#pragma omp parallel num_threads(3)
  {
    for (int round = 0; round < 2; round++) {
      loop(1);
      after_loop();
      sleep_ms(1);
      after_loop_with_no_call();
      if (round == 0) GOMP_loop_static_worksharing(7);
      if (GOMP_single_start_with_end()) sleep_ms(1);
      after_single();
      if (round == 0) GOMP_loop_static_worksharing(7);
      if (GOMP_has_masked_thread_num(0)) sleep_ms(1);
      after_masked();
    }
    loop(3);
  }
}
