/* What GCC 13 to 16 added. Build with GCC 16. */
#include "teams.h"

TEAM_CASE(in_single, inoutset_tasks_follow_readers_and_precede_them) {
  static int writes, reads;
  omp_depend_t object;
#pragma omp depobj(object) depend(inoutset : writes)
  for (int round = 0; round < 30; round++) {
    for (int i = 0; i < 3; i++) {
#pragma omp task depend(inoutset : writes)
      CHECK(ADD(writes, 1) < 6 * (round + 1) && LOAD(reads) == 3 * round);
#pragma omp task depend(depobj : object)
      CHECK(ADD(writes, 1) < 6 * (round + 1) && LOAD(reads) == 3 * round);
    }
    for (int i = 0; i < 3; i++) {
#pragma omp task depend(in : writes)
      {
        churn(1000);
        CHECK_EQ(LOAD(writes), 6 * (round + 1));
        ADD(reads, 1);
      }
    }
  }
}

TEAM_CASE(in_single, inoutset_tasks_run_together) {
  static int arrived;
  for (int i = 0; i < 2; i++) {
#pragma omp task depend(inoutset : arrived)
    {
      ADD(arrived, 1);
      AWAIT(LOAD(arrived) == 2);
    }
  }
}

TEAM_CASE(in_single, all_memory_orders_every_task_with_a_dependence) {
  static int cells[40], fences;
  for (int round = 1; round <= 20; round++) {
    for (int i = 0; i < 2 * round; i++) {
#pragma omp task depend(in : cells[i])
      {
        CHECK_EQ(fences, 2 * (round - 1));
        cells[i] = round;
      }
    }
#pragma omp task depend(inout : omp_all_memory) if (round % 5)
    {
      for (int i = 0; i < 2 * round; i++) CHECK_EQ(cells[i], round);
      fences++;
    }
#pragma omp task depend(out : omp_all_memory) depend(in : cells[0])
    CHECK_EQ(++fences, 2 * round);
  }
#pragma omp taskwait depend(in : fences)
  CHECK_EQ(fences, 40);
}

TEAM_CASE(in_single, taskwait_nowait_links_tasks_without_waiting) {
  static int first, second, passed;
#pragma omp task depend(out : first)
  {
    AWAIT(LOAD(passed));
    first = 1;
  }
#pragma omp taskwait depend(in : first) depend(out : second) nowait
#pragma omp task depend(in : second)
  CHECK_EQ(first + second, 1);
  STORE(passed, 1);
}

TEAM_CASE(in_single, a_long_chain_of_taskwaits_with_nowait) {
  static int value;
#pragma omp task depend(out : value)
  value = 1;
  for (int i = 0; i < 20000; i++) {
#pragma omp taskwait depend(inout : value) nowait
  }
#pragma omp taskwait depend(in : value)
  CHECK_EQ(value, 1);
}

CASE(in_explicit_task_tells_the_innermost_task) {
  CHECK(!omp_in_explicit_task());
#pragma omp task
  {
    CHECK(omp_in_explicit_task());
#pragma omp parallel
    {
      CHECK(!omp_in_explicit_task());
      for (int i = 0; i < 100; i++) {
#pragma omp task if (i % 2)
        CHECK(omp_in_explicit_task());
      }
#pragma omp taskloop
      for (int i = 0; i < 4; i++) CHECK(omp_in_explicit_task());
      CHECK(!omp_in_explicit_task());
    }
  }
}

TEAM_CASE(in_single, asynchronous_copies_follow_their_dependences) {
  static char from[4][8], to[4][8], corner[2][3];
  const size_t volume[] = {2, 3}, origin[] = {0, 0}, offsets[] = {1, 2}, whole[] = {4, 8};
  int host = omp_initial_device;
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : from)
#pragma omp task depend(out : from)
  {
    sleep_ms(2);
    memset(from, 1, sizeof from);
  }
  CHECK(omp_target_memset_async(from[2], 2, 8, host, 1, &order) == from[2]);
  CHECK_EQ(omp_target_memcpy_async(to, from, 30, 1, 1, host, host, 1, &order), 0);
  CHECK_EQ(omp_target_memcpy_rect_async(corner, to, 1, 2, volume, origin, offsets, volume, whole,
                                        host, host, 1, &order), 0);
#pragma omp taskwait depend(in : from)
  CHECK(to[0][0] == 0 && to[0][1] == 1 && to[3][7] == 0);
  CHECK(memcmp(corner, "\1\1\1\2\2\2", 6) == 0);
  CHECK(omp_target_memcpy_rect_async(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, host, host, 0,
                                     NULL) >= 3);
}

CASE(special_device_numbers_name_the_host) {
  const int devices[] = {omp_initial_device, omp_default_device, omp_get_initial_device()};
  for (int i = 0; i < LENGTH(devices); i++) {
    int device = devices[i], ran = 0;
    char *bytes = omp_target_alloc(8, device);
    CHECK(bytes && omp_target_memset(bytes, 7, 8, device) == bytes && bytes[7] == 7);
    CHECK(omp_get_mapped_ptr(bytes, device) == bytes);
    CHECK(omp_target_is_accessible(bytes, 8, device) && omp_target_is_present(bytes, device));
    omp_target_free(bytes, device);
#pragma omp target device(device) map(present, tofrom : ran)
    ran = 1;
    CHECK(ran);
  }
}

CASE(use_the_invalid_device) {
  volatile int device = omp_invalid_device;
#pragma omp target device(device)
  printf("ran\n");
}

CASE(thread_limit_applies_to_a_target_region) {
  int before = omp_get_thread_limit(), threads = 0;
  for (volatile int limit = 2; limit <= 3; limit++) {
#pragma omp target thread_limit(limit) map(threads) nowait
#pragma omp parallel num_threads(8)
#pragma omp single
    threads = 10 * omp_get_thread_limit() + omp_get_num_threads();
#pragma omp taskwait
    CHECK_EQ(threads, 11 * limit);
  }
  CHECK_EQ(omp_get_thread_limit(), before);
}

static int twice(int value) { return 2 * value; }
#pragma omp declare target enter(twice) indirect

CASE(a_target_region_calls_through_a_pointer) {
  int (*volatile function)(int) = twice, result = 0;
#pragma omp target map(from : result) firstprivate(function)
  result = function(21);
  CHECK_EQ(result, 42);
}

CASE(doacross_takes_the_new_spelling) {
  int sums[200] = {0};
#pragma omp parallel for ordered(1) schedule(dynamic)
  for (unsigned long long i = 1; i < 200; i++) {
#pragma omp ordered doacross(sink : i - 1)
    sums[i] = sums[i - 1] + i;
#pragma omp ordered doacross(source :)
  }
  CHECK_EQ(sums[199], 19900);
}

CASE(the_allocate_directive_aligns) {
#pragma omp parallel
  {
    int cells[5] = {0};
#pragma omp allocate(cells) align(256) allocator(omp_low_lat_mem_alloc)
    volatile uintptr_t address = (uintptr_t)cells;
    CHECK_EQ(address % 256, 0);
  }
}

/* The rest print answers, which must be those of libgomp 16. */
#define SHOW(call) printf(#call " = %ld\n", (long)(call))
#define SHOW_TEXT(call) printf(#call " = %s\n", (call) ?: "(null)")

CASE(show_devices) {
  const int devices[] = {omp_initial_device, omp_default_device, 0, 1, 99};
  static char bytes[4];
  for (int i = 0; i < LENGTH(devices); i++) {
    int device = devices[i];
    SHOW(device);
    SHOW_TEXT(omp_get_uid_from_device(device));
    SHOW(omp_get_mapped_ptr(bytes, device) == bytes);
    SHOW(omp_target_is_accessible(bytes, 4, device));
    SHOW(omp_target_is_accessible(bytes, 0, device));
    SHOW(omp_target_is_accessible(NULL, 4, device));
    SHOW(omp_target_is_present(bytes, device));
    SHOW(omp_target_is_present(NULL, device));
    SHOW(omp_target_memcpy(bytes, bytes + 2, 2, 0, 0, device, device));
    SHOW(omp_target_memcpy_async(bytes, bytes + 2, 2, 0, 0, device, device, 0, NULL));
    SHOW(omp_pause_resource(omp_pause_soft, device));
    omp_set_default_device(device);
    SHOW(omp_get_default_device());
    omp_set_default_device(0);
  }
  SHOW(omp_get_device_from_uid(omp_get_uid_from_device(omp_initial_device)));
  SHOW(omp_get_device_from_uid("no such device"));
  SHOW(omp_get_device_from_uid(NULL));
}

/* GCC 16 crashes on the construct if it is written within a region. */
static void destroy_nothing_after(int *ready) {
  omp_interop_t object = omp_interop_none;
#pragma omp interop destroy(object) depend(in : *ready) nowait
  CHECK(*ready && object == omp_interop_none);
}

CASE(interop_without_a_stream_ignores_nowait) {
#pragma omp parallel
#pragma omp single
  for (int round = 0; round < 100; round++) {
    int ready = 0;
#pragma omp task depend(out : ready) shared(ready)
    ready = 1;
    destroy_nothing_after(&ready);
  }
}

CASE(show_interop) {
  static int ready;
  omp_interop_t object = (omp_interop_t)1;
#pragma omp task depend(out : ready)
  ready = 1;
#pragma omp interop init(targetsync, prefer_type("cuda") : object) depend(in : ready)
  SHOW(ready);
  SHOW(object);
  SHOW(omp_get_num_interop_properties(object));
  for (int property = omp_ipr_first - 1; property <= 1; property++) {
    omp_interop_rc_t codes[3];
    SHOW(property);
    SHOW_TEXT(omp_get_interop_name(object, property));
    SHOW_TEXT(omp_get_interop_type_desc(object, property));
    SHOW(omp_get_interop_int(object, property, &codes[0]));
    SHOW(omp_get_interop_ptr(object, property, &codes[1]));
    SHOW_TEXT(omp_get_interop_str(object, property, &codes[2]));
    SHOW(omp_get_interop_int(object, property, NULL));
    for (int i = 0; i < 3; i++) SHOW(codes[i]);
  }
  for (int code = omp_irc_other; code <= omp_irc_no_value; code++) {
    SHOW(omp_get_interop_rc_desc(object, code) != NULL);
  }
#pragma omp interop use(object) nowait
#pragma omp interop destroy(object)
  SHOW(object);
}

CASE(show_gnu_allocators) {
  char *pinned = omp_calloc(10, 10, ompx_gnu_pinned_mem_alloc);
  SHOW(pinned && pinned[99] == 0);
  pinned[0] = 5;
  pinned = omp_realloc(pinned, 5000, ompx_gnu_pinned_mem_alloc, ompx_gnu_pinned_mem_alloc);
  SHOW(pinned[0]);
  omp_free(pinned, omp_null_allocator);
  void *managed = omp_alloc(100, ompx_gnu_managed_mem_alloc);
  SHOW(managed != NULL);
  omp_free(managed, ompx_gnu_managed_mem_alloc);
  omp_set_default_allocator(ompx_gnu_pinned_mem_alloc);
  SHOW(omp_get_default_allocator());
}

CASE(show_default_allocator) {
  omp_allocator_handle_t allocator = omp_get_default_allocator();
  SHOW(allocator < 256 ? allocator : 0);
  int aligned = 1;
  for (int i = 0; i < 8; i++) aligned &= (uintptr_t)omp_alloc(8, omp_null_allocator) % 512 == 0;
  SHOW(aligned);
  SHOW(omp_alloc(100000, omp_null_allocator) != NULL);
}
