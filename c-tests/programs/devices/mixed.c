/* Regions that have no device code, in a process that claims to have some. */
#include "check.h"

#include <dlfcn.h>

void GOMP_offload_register_ver(unsigned version, void *lists, int target, void *code);

/* The arguments are a library with an image, or the version and the kind of device of an empty one. */
static void register_image(void) {
  static void *lists[6], *code[9];
  if (*case_arguments[0] == '/') CHECK(dlopen(case_arguments[0], RTLD_NOW));
  else GOMP_offload_register_ver(strtol(case_arguments[0], NULL, 0), lists, atoi(case_arguments[1]), code);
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

CASE(the_device_has_other_data) {
  int cells[4] = {1}, *pointer = cells;
  register_image();
#pragma omp target enter data map(to : cells)
  cells[3] = 2;
#pragma omp target nowait
  pointer[0] += pointer[3];
#pragma omp taskwait
}

CASE(the_region_has_a_device_pointer) {
  register_image();
  int *cells = omp_target_alloc(16, 0);
#pragma omp target is_device_ptr(cells)
  cells[1] = 1;
}
