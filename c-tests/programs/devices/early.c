/* GCC registers a module's image only after the module's own constructors. This is a whole program,
   a -DLIBRARY, or the rest of a program that is -DLINKED with that. */
extern int cell, devices;

#ifndef LINKED
#include <omp.h>
int cell = 41, devices;

static __attribute__((constructor)) void prepare(void) {
  devices = omp_get_num_devices();
#pragma omp target enter data map(to : cell)
}
#endif

#ifndef LIBRARY
#include "check.h"

CASE(a_constructor_maps_data) {
  CHECK_EQ(devices, 2);
#pragma omp target map(cell)
  cell++;
  CHECK_EQ(cell, 41);
#pragma omp target exit data map(from : cell)
  CHECK_EQ(cell, 42);
}
#endif
