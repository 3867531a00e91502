/* A program with no OpenMP of its own, which loads the plugin that its argument names. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>

static void *use_plugin(void *unused) {
  void *plugin = dlopen(case_arguments[0], RTLD_NOW | RTLD_LOCAL);
  if (!plugin) fprintf(stderr, "%s\n", dlerror());
  CHECK(plugin);
  CHECK(dlsym(plugin, "gomp_rs_set_profiled_filename"));
  int (*run)(void) = dlsym(plugin, "plugin_run");
  CHECK_EQ(run(), 4);
  CHECK_EQ(dlclose(plugin), 0);
  return unused;
}

CASE(load_and_close) {
  setenv("OMP_NUM_THREADS", "4", 1);
  for (int round = 0; round < 5; round++) {
    use_plugin(NULL);
    sleep_ms(2);
  }
}

CASE(load_on_threads_that_end) {
  pthread_t threads[3];
  setenv("OMP_NUM_THREADS", "4", 1);
  for (int i = 0; i < 3; i++) CHECK_EQ(pthread_create(&threads[i], NULL, use_plugin, NULL), 0);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  AWAIT(threads_in_process() == 1);
}

CASE(set_a_variable_around_the_load) {
  setenv("OMP_NUM_THREADS", "2", 1);
  CHECK(dlopen("libm.so.6", RTLD_NOW));
  setenv("OMP_NUM_THREADS", "5", 1);
  void *plugin = dlopen(case_arguments[0], RTLD_LAZY | RTLD_LOCAL);
  CHECK(plugin);
  setenv("OMP_NUM_THREADS", "1", 1);
  int (*run)(void) = dlsym(plugin, "plugin_run");
  CHECK_EQ(run(), 5);
}
