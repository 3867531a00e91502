/* Constructs whose lines the profiler must name. A comment on each gives its kind and function.
   With -DLIBRARY it is a library; with -DCALLER or -DLOADER, a program that uses that. */
#include <dlfcn.h>
#include <omp.h>
#include <unistd.h>

void constructs(void);

#if !defined CALLER && !defined LOADER
static omp_lock_t lock;

/* Its last call into the runtime is a jump, and so is its task's call to it. */
static __attribute__((noipa)) void walk(int depth) {
  if (depth == 0) return;
#pragma omp task /* task walk */
  walk(depth - 1);
#pragma omp taskwait /* taskwait walk */
}

static __attribute__((noipa)) void meet(void) {
#pragma omp barrier /* barrier meet */
}

static __attribute__((noipa)) void take(void) {
  omp_set_lock(&lock); /* lock take */
}

void constructs(void) {
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2) /* region constructs */
  {
#pragma omp for /* barrier constructs */
    for (int i = 0; i < 4; i++) {
      usleep(100);
    }
#pragma omp for schedule(dynamic) nowait /* loop constructs */
    for (int i = 0; i < 4; i++) {
      usleep(100);
    }
#pragma omp critical /* lock constructs */
    usleep(100);
    take();
    omp_unset_lock(&lock);
    meet();
    walk(3);
  }
}
#endif

#ifdef LOADER
int main(int count, char **arguments) {
  void *library = dlopen(arguments[count - 1], RTLD_NOW);
  ((void (*)(void))dlsym(library, "constructs"))();
}
#elif !defined LIBRARY
int main(void) { constructs(); }
#endif
