/* OpenACC with code for a GPU. With -DMIXED, the program has OpenMP's target constructs too. */
#include "check.h"

#include <dlfcn.h>
#include <openacc.h>

/* In kernels.c. */
void add_one(int cells[2], int queue);
void add_three_to_a_copy(int cells[2]);
void wait_for_seven_queues(void);

CASE(the_gpu_has_memory_of_its_own) {
  int cells[2] = {0};
  CHECK_EQ(acc_get_num_devices(acc_device_nvidia), 2);
  CHECK(!acc_is_present(cells, sizeof cells));
  CHECK(acc_copyin(cells, sizeof cells) != cells);
  add_one(cells, 1);
  add_one(cells, 1);
  wait_for_seven_queues();
  CHECK_EQ(cells[0], 0);
  acc_copyout(cells, sizeof cells);
  CHECK_EQ(cells[0] + cells[1], 4);
}

CASE(each_thread_has_a_gpu) {
  cpu_set_t before, after;
#pragma omp parallel num_threads(2)
  {
    int cells[2] = {0}, me = omp_get_thread_num();
    if (me == 1) sched_getaffinity(0, sizeof before, &before);
    /* The worker makes the first call. */
    if (me == 1) acc_get_num_devices(acc_device_nvidia), sched_getaffinity(0, sizeof after, &after);
#pragma omp barrier
#pragma omp critical
    {
      acc_set_device_num(me, acc_device_nvidia);
      acc_copyin(cells, sizeof cells);
      add_one(cells, acc_async_sync);
      acc_copyout(cells, sizeof cells);
    }
#pragma omp barrier
    CHECK(cells[1] == 1 && acc_get_device_num(acc_device_nvidia) == me);
    CHECK_EQ(omp_get_num_threads(), 2);
  }
  CHECK(CPU_EQUAL(&before, &after));
}

CASE(all_threads_make_the_first_call) {
#pragma omp parallel num_threads(16)
  {
#pragma omp barrier
    CHECK_EQ(acc_get_num_devices(acc_device_nvidia), 2);
  }
  the_gpu_has_memory_of_its_own();
}

/* The argument is a build of library.c. */
CASE(a_library_comes_later) {
  acc_init(acc_device_nvidia);
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(case_arguments[0], RTLD_NOW);
    int (*function)(void) = dlsym(library, "answer");
    CHECK_EQ(function(), 42);
    dlclose(library);
  }
}

CASE(say_where_it_ran) {
  int cells[2] = {0};
  add_three_to_a_copy(cells);
  puts(cells[0] == 3 ? "host" : "gpu");
}

#ifdef MIXED
CASE(each_interface_has_its_own_data) {
  int cells[2] = {0}, step = 0;
#pragma omp target data map(tofrom : step)
  {
#pragma omp target map(tofrom : step)
    step = 5;
    add_one(cells, acc_async_sync);
    CHECK_EQ(step, 0);
  }
  CHECK_EQ(cells[1] + step, 6);
}

CASE(both_interfaces_share_data) {
  int cells[2] = {0};
#pragma omp target data map(tofrom : cells)
  add_one(cells, acc_async_sync);
  CHECK_EQ(cells[1], 1);
}
#endif
