/* Reaches MPI only through a library that it opens privately, as Python does. */
#include <dlfcn.h>

int main(int count, char **arguments) {
  void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : 0;
  int (*run_job)(const char *) = library ? dlsym(library, "run_job") : 0;
  return run_job ? run_job(arguments[2]) : 2;
}
