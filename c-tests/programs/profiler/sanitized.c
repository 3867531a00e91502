/* Built with -fsanitize=address. It makes 100 tasks, the last of which overflows if asked to. */
#include <stdlib.h>

#ifdef OWN_DEFAULTS
const char *__asan_default_options(void) { return "exitcode=7"; }
#endif

int main(int count, char **arguments) {
  (void)arguments;
  volatile char *bytes = malloc(count > 1 ? 99 : 100);
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < 100; i++) {
#pragma omp task
    bytes[i] = 1;
  }
  free((char *)bytes);
  return 0;
}
