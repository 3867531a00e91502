/* The directives of gpu.c. GCC builds a module's device code for only one of the two interfaces. */
#include <openacc.h>

void add_one(int cells[2], int queue) {
  (void)queue; /* GCC 12 does not count a clause as a use. */
#pragma acc serial present(cells[0 : 2]) async(queue)
  for (int i = 0; i < 2; i++) cells[i]++;
}

void add_three_to_a_copy(int cells[2]) {
#pragma acc data copyin(cells[0 : 2])
  for (int round = 0; round < 3; round++) add_one(cells, acc_async_sync);
}

/* The last is passed on the stack. */
void wait_for_seven_queues(void) {
#pragma acc wait(2, 3, 4, 5, 6, 7, 1)
}
