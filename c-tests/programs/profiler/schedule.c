/* Prints the choices that the runtime makes for a team of one, where they do not depend on timing. */
#include "../check.h"

_Bool GOMP_loop_dynamic_start(long, long, long, long, long *, long *);
_Bool GOMP_loop_dynamic_next(long *, long *);
void GOMP_loop_end(void);

CASE(chunks) {
#pragma omp parallel num_threads(1)
  {
    long first, end;
    for (_Bool more = GOMP_loop_dynamic_start(0, 100, 1, 7, &first, &end); more;
         more = GOMP_loop_dynamic_next(&first, &end))
      printf("%ld..%ld\n", first, end);
    GOMP_loop_end();
  }
}

CASE(taskloop) {
#pragma omp parallel num_threads(1)
#pragma omp taskloop num_tasks(40)
  for (int i = 0; i < 40; i++) printf("%d\n", i);
}

static void descend(int depth, int name) {
  printf("%d\n", name);
  for (int child = 0; child < 3 && depth > 0; child++) {
#pragma omp task if (child != 1)
    descend(depth - 1, 3 * name + child);
  }
  if (depth % 2) {
#pragma omp taskwait
  }
}

/* The roots are enough to bring on the cut-off. */
CASE(tasks) {
#pragma omp parallel num_threads(1)
  for (int root = 1; root <= 100; root++) {
#pragma omp task
    descend(4, root);
  }
}
