/* A child of `fork` uses the devices, whatever the parent's other threads were doing with them. */
#include "teams.h"

#include "stopped_copy.h"
#include <pthread.h>
#include <sys/wait.h>

/* Gives the child's wait status. A child that hangs is ended by a signal. */
static int in_child(void (*body)(void)) {
  int status;
  pid_t child = fork();
  if (child == 0) alarm(20), body(), _exit(0);
  CHECK(waitpid(child, &status, 0) == child);
  return status;
}

static pthread_t start(void *(*body)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
  return thread;
}

static int table[1 << 14], is_over;

static void use_every_construct(void) {
  int last = LENGTH(table) - 1, found[3] = {0};
#pragma omp target data map(found[0 : 1])
#pragma omp target map(to : table) map(found[0 : 1])
  found[0] = table[last];
#pragma omp parallel num_threads(1)
  for (int i = 1; i < 3; i++) {
#pragma omp target nowait map(to : table) map(from : found[i : 1])
    found[i] = table[last];
  }
  omp_target_free(omp_target_alloc(8, omp_get_num_devices() / 2), omp_get_num_devices() / 2);
  CHECK(found[0] == 7 && found[1] == 7 && found[2] == 7);
}

static void *keep_using_every_construct(void *unused) {
  while (!LOAD(is_over)) use_every_construct();
  return unused;
}

CASE(at_any_moment) {
  pthread_t threads[3];
  table[LENGTH(table) - 1] = 7;
  for (int i = 0; i < LENGTH(threads); i++) threads[i] = start(keep_using_every_construct);
  for (int i = 0; i < 60; i++) CHECK_EQ(in_child(use_every_construct), 0);
  STORE(is_over, 1);
  for (int i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
}

static char *pages;

static void add_one_on_device(void) {
  char *bytes = pages;
  size_t size = 3 * page_size();
#pragma omp target map(bytes[ : size])
  bytes[size / 2]++;
  CHECK_EQ(bytes[size / 2], 1);
}

static void *enter_pages(void *unused) {
  stop_at_middle_page(pages, PROT_NONE);
#pragma omp target enter data map(to : pages[ : 3 * page_size()])
  return unused;
}

CASE(during_a_copy) {
  pages = three_pages();
  pthread_t thread = start(enter_pages);
  AWAIT(LOAD(copy_is_stopped));
  CHECK_EQ(in_child(add_one_on_device), 0);
  STORE(copy_may_go_on, 1);
  pthread_join(thread, NULL);
}

static int own, has_begun;

static void *stay_in_a_region(void *unused) {
  char *bytes = pages;
  uintptr_t flag = (uintptr_t)&has_begun;
#pragma omp target map(bytes[ : 3 * page_size()], own)
  {
    STORE(*(int *)flag, 1);
    while (LOAD(*(int *)flag)) sleep_ms(1 + bytes[0] * own);
  }
  return unused;
}

static void find_only_what_was_entered(void) {
  add_one_on_device();
#pragma omp target exit data map(from : own)
  CHECK_EQ(own, 5);
}

CASE(during_a_region) {
  pages = three_pages();
  own = 5;
#pragma omp target enter data map(to : own)
  own = 0;
  pthread_t thread = start(stay_in_a_region);
  AWAIT(LOAD(has_begun));
  CHECK_EQ(in_child(find_only_what_was_entered), 0);
  STORE(has_begun, 0);
  pthread_join(thread, NULL);
}

static struct {
  int *values;
} holder;

static void *stay_attached(void *unused) {
  uintptr_t flag = (uintptr_t)&has_begun;
#pragma omp target map(holder.values[ : 100])
  {
    STORE(*(int *)flag, 1);
    while (LOAD(*(int *)flag)) sleep_ms(1 + holder.values[0]);
  }
  return unused;
}

static void attach_another_array(void) {
  holder.values = table + 1000;
#pragma omp target map(holder.values[ : 2000])
  holder.values[1]++;
  CHECK_EQ(table[1001], 1);
}

static void fetch_the_holder(void) {
#pragma omp target exit data map(from : holder)
  CHECK(holder.values == table);
}

CASE(while_a_pointer_is_attached) {
  holder.values = table;
#pragma omp target enter data map(to : holder)
  pthread_t thread = start(stay_attached);
  AWAIT(LOAD(has_begun));
  CHECK_EQ(in_child(attach_another_array), 0);
  CHECK_EQ(in_child(fetch_the_holder), 0);
  STORE(has_begun, 0);
  pthread_join(thread, NULL);
}

static void *count_devices(void *unused) {
  CHECK_EQ(omp_get_num_devices(), 2);
  return unused;
}

static void run_on_the_host(void) {
  CHECK_EQ(omp_get_num_devices(), 0);
  pages = three_pages();
  add_one_on_device();
}

static void hold_up_the_driver(int number) {
  STORE(has_begun, number);
  AWAIT(!LOAD(has_begun));
}

CASE(while_the_driver_starts) {
  signal(SIGUSR1, hold_up_the_driver);
  setenv("MOCK_SIGNAL", "1", 1);
  pthread_t thread = start(count_devices);
  AWAIT(LOAD(has_begun));
  CHECK_EQ(in_child(run_on_the_host), 0);
  STORE(has_begun, 0);
  pthread_join(thread, NULL);
}
