/* Links the PTX objects in a file, each ending with a zero byte, for an H100. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

int nvJitLinkCreate(void **linker, unsigned count, const char **options);
int nvJitLinkAddData(void *linker, int type, const void *data, size_t size, const char *name);
int nvJitLinkComplete(void *linker);
int nvJitLinkGetLinkedCubinSize(void *linker, size_t *size);
int nvJitLinkGetErrorLog(void *linker, char *log);

int main(int count, char **arguments) {
  enum { PTX = 2 };
  FILE *file = count == 2 ? fopen(arguments[1], "r") : NULL;
  void *linker;
  if (!file || nvJitLinkCreate(&linker, 1, (const char *[]){"-arch=sm_90"})) return 1;
  char *object = NULL;
  size_t room = 0, size = 0;
  int status = 0;
  for (ssize_t length; !status && (length = getdelim(&object, &room, 0, file)) > 0;)
    status = nvJitLinkAddData(linker, PTX, object, length, "object");
  free(object);
  fclose(file);
  if (status || nvJitLinkComplete(linker) || nvJitLinkGetLinkedCubinSize(linker, &size)) {
    static char log[1 << 20];
    nvJitLinkGetErrorLog(linker, log);
    return fputs(log, stderr), 1;
  }
  printf("bytes %zu\n", size);
}
