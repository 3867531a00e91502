/* Links OpenACC's calls, which a program may do as long as it does not make them. */
#include "check.h"

#include <dlfcn.h>
#include <openacc.h>

CASE(linking_openacc_is_harmless) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads++;
  CHECK_EQ(threads, omp_get_max_threads());
}

CASE(call) { printf("%d\n", acc_get_num_devices(acc_device_host)); }

CASE(construct) {
  int sum = 0;
#pragma acc parallel loop reduction(+ : sum)
  for (int i = 0; i < 10; i++) sum += i;
  printf("%d\n", sum);
}

CASE(call_by_name) {
  void (*function)(void) = dlsym(RTLD_DEFAULT, case_arguments[0]);
  CHECK(function);
  function();
}
