/* Counts the steps that the Collatz rule takes from each number, into a histogram.
   docs/walkthrough.md repairs it: build with -DSTEP=1 and -DSTEP=2 for the later versions. */
#include <stdio.h>

enum { LAST = 1000000, LONGEST = 600 };
static long histogram[LONGEST];

static int steps_from(long number) {
  int steps = 0;
  for (; number > 1; steps++) number = number % 2 ? 3 * number + 1 : number / 2;
  return steps;
}

static void count_steps(void) {
#if STEP < 1
#pragma omp parallel for
  for (long number = 1; number < LAST; number++) {
#pragma omp critical
    histogram[steps_from(number)]++;
  }
#else
#pragma omp parallel for reduction(+ : histogram)
  for (long number = 1; number < LAST; number++) histogram[steps_from(number)]++;
#endif
}

/* The pairs of small numbers that take equally many steps. */
static long count_ties(void) {
  long ties = 0;
#if STEP < 2
#pragma omp parallel for reduction(+ : ties)
#else
#pragma omp parallel for reduction(+ : ties) schedule(dynamic)
#endif
  for (long first = 1; first < 2000; first++)
    for (long second = 1; second < first; second++) ties += steps_from(first) == steps_from(second);
  return ties;
}

int main(void) {
  count_steps();
  printf("%ld numbers take 100 steps; %ld ties\n", histogram[100], count_ties());
  return 0;
}
