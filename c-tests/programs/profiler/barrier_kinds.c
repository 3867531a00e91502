/* GCC 17 gives the second barrier's call the line of the first. */
#include <unistd.h>

int main(void) {
#pragma omp parallel num_threads(2) /* region main */
  for (int round = 0; round < 3; round++) {
#pragma omp for nowait
    for (int i = 0; i < 2; i++) usleep(100);
#pragma omp masked
    usleep(100);
#pragma omp barrier /* barrier main */
#pragma omp single /* barrier main */
    usleep(100);
  }
#pragma omp parallel for num_threads(2) /* region main */
  for (int i = 0; i < 7; i++) usleep(100);
}
