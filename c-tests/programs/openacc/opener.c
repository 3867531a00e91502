/* Has no OpenMP and no OpenACC, and opens a build of library.c, as Python would. */
#include <dlfcn.h>

int main(int argc, char **argv) {
  int (*answer)(void) = dlsym(dlopen(argv[argc - 1], RTLD_NOW), "answer");
  return answer() != 42;
}
