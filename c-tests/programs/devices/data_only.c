/* A program with no region, and so with no device code, which maps data for a library of CUDA's. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int cells[4] = {0}, *pointer = cells;
#pragma omp target data map(cells) use_device_ptr(pointer)
  printf("%d %s\n", omp_get_num_devices(), pointer == cells ? "host" : "device");
}
