/* A library with a `declare target` variable. It has only one, since Debian 12's device assembler
   misorders a list of several that includes a `link`. */
int cells[4] = {0, 0, 30};
#ifdef LINK
#pragma omp declare target link(cells)
#else
#pragma omp declare target to(cells)
#endif

#pragma omp declare target
static __attribute__((noipa)) void add(int amount) { cells[2] += amount; }
#pragma omp end declare target

int count_on_device(void) {
  cells[2]++;
#pragma omp target map(always, tofrom : cells)
  add(11);
  return cells[2];
}
