/* The standard's lock hints. libgomp lacks them, so this links only against our library. */
#include "check.h"

void omp_init_lock_with_hint_(omp_lock_t *, const int32_t *);
void omp_init_nest_lock_with_hint_(int64_t *, const int32_t *);
int omp_test_nest_lock_(int64_t *);

CASE(locks_with_any_hint_exclude) {
  for (int hint = 0; hint < 16; hint++) {
    int count = 0;
    omp_lock_t plain;
    omp_nest_lock_t nested;
    memset(&plain, 0xff, sizeof plain);
    memset(&nested, 0xff, sizeof nested);
    omp_init_lock_with_hint(&plain, hint);
    omp_init_nest_lock_with_hint(&nested, hint);
#pragma omp parallel for
    for (int i = 0; i < 200; i++) {
      omp_set_lock(&plain);
      CHECK_EQ(omp_test_nest_lock(&nested), 1);
      count++;
      omp_unset_nest_lock(&nested);
      omp_unset_lock(&plain);
    }
    CHECK_EQ(count, 200);
  }
}

CASE(fortran_locks_take_hints) {
  const int32_t hint = omp_sync_hint_contended;
  omp_lock_t plain;
  int64_t nested = -1;
  memset(&plain, 0xff, sizeof plain);
  omp_init_lock_with_hint_(&plain, &hint);
  CHECK(omp_test_lock(&plain) && !omp_test_lock(&plain));
  omp_init_nest_lock_with_hint_(&nested, &hint);
  CHECK_EQ(omp_test_nest_lock_(&nested), 1);
  CHECK_EQ(omp_test_nest_lock_(&nested), 2);
}
