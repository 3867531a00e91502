/* Regions that have no device code, in a process that claims to have some. */
#include "check.h"

#include <dlfcn.h>
#include <unistd.h>

/* The arguments are a library with an image, or the version and the kind of device of an empty one. */
static void register_image(void) {
  static void *lists[6], *code[9];
  /* To import it would tell that an image is to come. */
  void (*add)(unsigned, void *, int, void *) = dlsym(RTLD_DEFAULT, "GOMP_offload_register_ver");
  if (*case_arguments[0] == '/') CHECK(dlopen(case_arguments[0], RTLD_NOW));
  else add(strtol(case_arguments[0], NULL, 0), lists, atoi(case_arguments[1]), code);
}

static int write_inside_target_data(void) {
  int cell = 0;
#pragma omp target data map(cell)
#pragma omp target map(cell)
  cell = 42;
  return cell;
}

CASE(the_data_is_the_same_on_both_sides) {
  register_image();
  CHECK_EQ(write_inside_target_data(), 42);
  CHECK_EQ(write_inside_target_data(), 42);
}

CASE(the_image_comes_after_the_count) {
  CHECK_EQ(omp_get_num_devices(), 0);
  register_image();
  CHECK_EQ(write_inside_target_data(), 42);
}

CASE(the_image_comes_after_the_data) {
  int cell = 0;
#pragma omp target enter data map(to : cell)
  register_image();
  CHECK_EQ(omp_get_num_devices(), cell);
  CHECK_EQ(write_inside_target_data(), 42);
}

/* The library uses this variable in place of its own. */
int cells[4];
#pragma omp declare target(cells)

CASE(the_device_has_another_value_of_a_variable) {
  register_image();
  int found;
#pragma omp target update to(cells)
  cells[0] = 1;
#pragma omp target map(from : found)
  found = cells[0];
  printf("%d\n", found);
}

CASE(the_device_has_other_data) {
  int values[4] = {1}, *pointer = values;
  register_image();
#pragma omp target enter data map(to : values)
  values[3] = 2;
#pragma omp target nowait
  pointer[0] += pointer[3];
#pragma omp taskwait
}

CASE(the_region_has_a_device_pointer) {
  register_image();
  int *values = omp_target_alloc(16, 0);
#pragma omp target is_device_ptr(values)
  values[1] = 1;
}

CASE(a_region_sleeps_outside_any_team) {
  int threads = 0;
#pragma omp target nowait
  usleep(100000);
#pragma omp taskwait
#pragma omp parallel num_threads(2) reduction(+ : threads)
  {
    for (double end = omp_get_wtime() + 0.03; omp_get_wtime() < end;) {}
    threads++;
  }
  CHECK_EQ(threads, 2);
}
