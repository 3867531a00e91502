/* Another library's functions, named like the profiler's unprefixed aliases but typed otherwise.
   With -DLIBRARY this is that library; without, a program that uses it. */
double get_event_id(int a, int b, int c, int d, int e, int f, int on_stack, double scale);
const char *instr_set(const char *text);

#ifdef LIBRARY
double get_event_id(int a, int b, int c, int d, int e, int f, int on_stack, double scale) {
  return (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * on_stack) * scale;
}

const char *instr_set(const char *text) { return text + 1; }
#else
#include "check.h"

CASE(unprefixed_aliases_reach_another_librarys_functions) {
#pragma omp parallel
  for (int round = 0; round < 2; round++) {
    CHECK(get_event_id(1, 2, 3, 4, 5, 6, 7, 0.5) == 70);
    CHECK(strcmp(instr_set("text"), "ext") == 0);
  }
}
#endif
