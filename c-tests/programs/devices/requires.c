/* Programs with a `requires` directive, which is -DSHARED's or else `reverse_offload`. */
#include "check.h"

#include <dlfcn.h>
#include <stdbool.h>

#ifdef SHARED
#pragma omp requires unified_shared_memory

CASE(say_where_it_ran) {
  int cell = 0, *pointer = &cell, private[2] = {3, 4};
#pragma omp target data map(alloc : cell)
#pragma omp target firstprivate(private)
  *pointer = ++private[1];
  CHECK(cell == 5 && private[1] == 4);
  printf("%s\n", omp_get_num_devices() ? "device" : "host");
}
#else
#pragma omp requires reverse_offload

/* The stand-in runs a kernel's host version, whose inner regions must take the device's way. */
void __real_GOMP_target_ext(int, void *, size_t, void *, void *, void *, unsigned, void *, void *);
void __wrap_GOMP_target_ext(int device, void *region, size_t items, void *addresses, void *sizes,
                            void *kinds, unsigned flags, void *depend, void *limits) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  bool (*ask_host)(void *, size_t, void *, void *, void *) = driver ? dlsym(driver, "mock_ask_host") : NULL;
  /* Host code keeps these two in constants. */
  size_t own_sizes[items + 1];
  unsigned short own_kinds[items + 1];
  if (items) memcpy(own_sizes, sizes, items * sizeof *own_sizes), memcpy(own_kinds, kinds, items * sizeof *own_kinds);
  if (!ask_host || !ask_host(region, items, addresses, own_sizes, own_kinds))
    __real_GOMP_target_ext(device, region, items, addresses, sizes, kinds, flags, depend, limits);
}

CASE(a_kernel_calls_the_host) {
  int kept = 1, refreshed = 2, seen[3] = {0};
#pragma omp target map(to : kept, refreshed) map(from : seen)
  {
    int own[3] = {5, 6, 7}, private[2] = {8, 9}, step = 3;
    struct { int unmapped, first, second; } pair = {0, 30, 40};
    kept = 10, refreshed = 20;
#pragma omp target device(ancestor : 1) map(kept, own, pair.first, pair.second) \
    map(always, tofrom : refreshed) firstprivate(private, step)
    {
      kept += step;
      refreshed += private[1] + 1;
      own[2] += own[0];
      pair.second += pair.first;
    }
    seen[0] = kept + refreshed, seen[1] = own[2] + private[1], seen[2] = pair.second;
  }
  CHECK(kept == 4 && refreshed == 30);
  CHECK_EQ(seen[0], 40);
  CHECK_EQ(seen[1], 21);
  CHECK_EQ(seen[2], 70);
}

CASE(deferred_kernels_call_the_host) {
  int cells[8] = {0};
#pragma omp parallel num_threads(1)
  for (int i = 0; i < 8; i++) {
#pragma omp target nowait map(cells[i : 1])
    {
      int value = 3;
#pragma omp target device(ancestor : 1) map(value)
      value++;
      cells[i] = value;
    }
  }
  for (int i = 0; i < 8; i++) CHECK_EQ(cells[i], 4);
}
#endif
