/* What shows only on a device with memory of its own. There are two such devices. */
#include "teams.h"

#include <dlfcn.h>
#include <sys/wait.h>

static int present(const void *pointer) { return omp_target_is_present(pointer, 0); }

CASE(data_moves_only_as_the_clauses_say) {
  int in = 1, out = 2, both = 3;
#pragma omp target data map(to : in) map(from : out) map(both)
  {
    in = both = 10;
#pragma omp target map(in, out, both)
    out = in++ + both++;
    CHECK(in == 10 && out == 2 && both == 10);
#pragma omp target update from(in)
    CHECK_EQ(in, 2);
#pragma omp target map(always, tofrom : both)
    both *= 2;
    CHECK_EQ(both, 20);
    both = 0;
    CHECK(present(&in) && !omp_target_is_present(&in, 1));
  }
  CHECK(in == 2 && out == 4 && both == 20 && !present(&in));
}

CASE(references_are_counted) {
  static int cells[2000] = {1};
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : cells)
    cells[0] = 5;
  }
#pragma omp target exit data map(from : cells)
#pragma omp target exit data map(release : cells[3 : 4])
  CHECK(cells[0] == 5 && present(cells + 1999) && !present(cells + 2000));
#pragma omp target exit data map(from : cells)
  CHECK(cells[0] == 1 && !present(cells));
#pragma omp target data map(cells)
  {
#pragma omp target exit data map(delete : cells)
    CHECK(!present(cells));
    cells[0] = 7;
  }
  CHECK_EQ(cells[0], 7);
}

CASE(members_and_pointers_are_followed) {
  int cells[8] = {0, 1, 2, 3, 4};
  struct { char unmapped[100]; int scale, gap, *cells; } list = {"", 3, 0, cells};
#pragma omp target enter data map(to : list.scale, list.cells, list.cells[2 : 3])
  CHECK(present(&list.scale) && !present(&list.gap) && !present(cells + 1));
#pragma omp target map(alloc : list.scale, list.cells)
  list.cells[4] *= list.scale;
#pragma omp target update from(list.cells)
  CHECK(list.cells == cells && cells[4] == 4);
#pragma omp target exit data map(from : list.scale, list.cells, list.cells[2 : 3])
  CHECK(list.cells == cells && cells[4] == 12 && !present(&list.scale));
}

/* The pointer's item has the size -1, which also marks an iterator. */
CASE(a_section_may_start_before_its_pointer) {
  char bytes[4] = {9, 2, 3};
  struct { char *second; } list = {bytes + 1};
#pragma omp target map(list, list.second[-1 : 3])
  list.second[1] += list.second[-1];
  CHECK_EQ(bytes[2], 12);
}

CASE(a_pointer_to_unmapped_data_is_null_before_gcc_14) {
  int cell, *pointer = &cell;
  uintptr_t seen = 1;
#pragma omp target map(from : seen)
  seen = (uintptr_t)pointer;
  CHECK(seen == (__GNUC__ < 14 ? 0 : (uintptr_t)&cell));
}

CASE(device_pointers_reach_the_same_data) {
  int host[4] = {1, 2, 3, 4}, *pointer = host, *own = omp_target_alloc(2 * sizeof host, 0), found = 0;
  CHECK_EQ(omp_target_associate_ptr(host, own, sizeof host, sizeof host, 0), 0);
  CHECK_EQ(omp_target_associate_ptr(host, own, sizeof host, 0, 0), EINVAL);
#pragma omp target update to(host)
#pragma omp target data use_device_ptr(pointer)
  CHECK(pointer == own + 4);
#pragma omp target is_device_ptr(own) map(from : found)
  found = own[6];
  CHECK_EQ(found, 3);
  CHECK(omp_target_disassociate_ptr(host, 0) == 0 && omp_target_disassociate_ptr(host, 0) != 0);
  omp_target_free(own, 0);
}

CASE(too_much_memory_is_null) { CHECK(omp_target_alloc((size_t)1 << 60, 0) == NULL); }

CASE(the_default_device_is_the_tasks_own) {
  int cell = 0;
  CHECK(omp_get_num_devices() == 2 && omp_get_initial_device() == 2 && omp_get_device_num() == 2);
  CHECK_EQ(omp_get_default_device(), getenv("OMP_DEFAULT_DEVICE") ? 1 : 0);
#pragma omp task if (0) shared(cell)
  {
    omp_set_default_device(1 - omp_get_default_device());
#pragma omp target enter data map(to : cell)
  }
  CHECK(!omp_target_is_present(&cell, omp_get_default_device()));
  CHECK(omp_target_is_present(&cell, 1 - omp_get_default_device()));
}

CASE(every_thread_of_a_region_knows_its_device) {
  int wrong = 0;
#pragma omp target teams distribute parallel for device(1) reduction(+ : wrong) map(wrong)
  for (int i = 0; i < 64; i++) wrong += omp_is_initial_device() || omp_get_device_num() != 1;
  CHECK(wrong == 0 && omp_is_initial_device());
}

CASE(a_forked_child_runs_deferred_regions) {
  for (int generation = 0, status; generation < 2; generation++) {
    int ran = 0;
#pragma omp target nowait map(ran)
    ran = 1;
#pragma omp taskwait
    CHECK(ran);
    if (generation == 0 && fork() != 0) {
      CHECK(wait(&status) > 0 && status == 0);
      break;
    }
  }
}

CASE(a_library_brings_and_takes_its_image) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(case_arguments[0], RTLD_NOW);
    CHECK(library);
    CHECK_EQ(((int (*)(void))dlsym(library, "count_on_device"))(), 42);
    CHECK_EQ(dlclose(library), 0);
  }
}

CASE(many_small_launches) {
  for (int i = 0; i < 100; i++) {
    int a[3] = {i}, b[50] = {1}, c[2] = {2}, sum = 0;
#pragma omp target map(to : a, b) firstprivate(c) map(sum)
    sum = a[0] + b[0] + c[0];
    CHECK_EQ(sum, i + 3);
  }
}

/* The task's thread is not needed until the taskwait. */
CASE(deferred_regions_start_at_once) {
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
    static int arrived;
    uintptr_t counter = (uintptr_t)&arrived;
    for (int i = 0; i < 3; i++) {
#pragma omp target nowait
      {
        __atomic_fetch_add((int *)counter, 1, __ATOMIC_SEQ_CST);
        while (__atomic_load_n((int *)counter, __ATOMIC_SEQ_CST) < 4) {}
      }
    }
    AWAIT(LOAD(arrived) == 3);
    ADD(arrived, 1);
  }
}

CASE(growing_arrays) {
  for (size_t size = 1 << 20; size <= (size_t)atol(case_arguments[0]); size += 1 << 20) {
    char *bytes = calloc(size, 1);
#pragma omp target map(alloc : bytes[ : size])
    bytes[size - 1] = 1;
    free(bytes);
  }
}

CASE(overlapping_maps) {
  static int cells[10];
#pragma omp target data map(cells[0 : 6])
#pragma omp target map(cells[4 : 6])
  cells[4]++;
}

CASE(say_where_it_ran) {
  int written = 0;
#pragma omp target map(to : written)
  written = 1;
  printf("%s\n", LOAD(written) ? "host" : "device");
}

CASE(copy_the_same_table_often) {
  static double table[1 << 17];
  double sum = 0;
  for (int i = 0; i < 40; i++) {
#pragma omp target map(to : table) map(sum)
    sum += table[i] + 1;
  }
  CHECK_EQ(sum, 40);
}
