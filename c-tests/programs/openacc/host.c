/* OpenACC where the host is the only device. */
#include "check.h"

#include <openacc.h>
#include <pthread.h>
#include <sys/wait.h>

CASE(the_host_is_the_only_device) {
  CHECK_EQ(acc_get_num_devices(acc_device_host), 1);
  CHECK_EQ(acc_get_num_devices(acc_device_default), 1);
  acc_device_t absent[] = {acc_device_none, acc_device_not_host, acc_device_nvidia, acc_device_radeon};
  for (int i = 0; i < LENGTH(absent); i++) CHECK_EQ(acc_get_num_devices(absent[i]), 0);
  CHECK_EQ(acc_get_device_type(), acc_device_host);
  CHECK_EQ(acc_get_device_num(acc_device_host), 0);
  int (*volatile on_device)(acc_device_t) = acc_on_device;
  CHECK(on_device(acc_device_host) && !on_device(acc_device_not_host));
  CHECK_EQ(strcmp(acc_get_property_string(0, acc_device_host, acc_property_vendor), "GNU"), 0);
  CHECK(!acc_get_property_string(0, acc_device_host, acc_property_memory));
  CHECK_EQ(acc_get_property(0, acc_device_host, acc_property_memory), 0);
  CHECK(!acc_get_cuda_stream(1) && !acc_get_current_cuda_context());
  CHECK_EQ(acc_set_cuda_stream(1, absent), -1);
}

CASE(data_is_its_own_copy) {
  char text[] = "abcd", back[sizeof text];
  CHECK(acc_is_present(text, 1) && !acc_is_present(text, 0) && !acc_is_present(NULL, 1));
  CHECK(acc_copyin(text, sizeof text) == text && acc_pcreate(text, 1) == text);
  CHECK(acc_deviceptr(text + 1) == text + 1 && acc_hostptr(text + 2) == text + 2);
  acc_map_data(text, text, sizeof text);
  acc_delete_finalize(text, sizeof text);
  CHECK(acc_is_present(text, sizeof text) && !acc_malloc(0));
  char *block = acc_malloc(sizeof text);
  acc_memcpy_to_device_async(block, text, sizeof text, 3);
  CHECK(acc_async_test(3) && acc_async_test_all());
  acc_memcpy_from_device(back, block, sizeof text);
  acc_free(block);
  CHECK_EQ(strcmp(back, "abcd"), 0);
}

static long sum_below(int limit, int queue) {
  long sum = 0;
#pragma acc data copy(sum)
  {
#pragma acc parallel loop reduction(+ : sum) async(queue) wait(queue + 1) num_gangs(4)
    for (int i = 0; i < limit; i++) sum += i;
#pragma acc wait(queue)
  }
  return sum;
}

/* GCC takes no OpenACC directive within one of OpenMP's. */
CASE(every_thread_of_a_team_may_be_the_first) {
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < 200; i++) {
    acc_set_device_num(omp_get_thread_num() % acc_get_num_devices(acc_device_host), acc_device_host);
    CHECK_EQ(sum_below(i, i), i * (i - 1) / 2);
  }
}

CASE(a_device_can_be_started_again) {
  for (int round = 0; round < 3; round++) {
    acc_init(acc_device_host);
    CHECK_EQ(sum_below(10, 1), 45);
    acc_shutdown(acc_device_host);
  }
}

CASE(later_changes_to_the_variables_have_no_effect) {
  setenv("ACC_DEVICE_TYPE", "nvidia", 1);
  setenv("ACC_DEVICE_NUM", "3", 1);
  CHECK_EQ(sum_below(10, 1), 45);
}

static void *sum_until(void *is_done) {
  while (!LOAD(*(int *)is_done)) sum_below(2, 1);
  return NULL;
}

/* Run with a tool, whose callbacks hold a lock. */
CASE(a_child_is_forked_during_callbacks) {
  int is_done = 0, status;
  pthread_t thread;
  pthread_create(&thread, NULL, sum_until, &is_done);
  for (int i = 0; i < 30; i++) {
    if (fork() == 0) _exit(sum_below(10, 1) != 45);
    CHECK(wait(&status) > 0 && status == 0);
  }
  STORE(is_done, 1);
  pthread_join(thread, NULL);
}

/* For a tool to listen to. */
CASE(every_directive) {
  int cells[4] = {0}, *first = cells, is_wanted = case_arguments[0] != NULL;
#pragma acc declare copy(cells)
  CHECK_EQ(sum_below(10, 1), 45);
#pragma acc enter data copyin(first[0 : 1]) async(5)
#pragma acc update self(first[0 : 1]) async
#pragma acc host_data use_device(first)
  *first = 1;
#pragma acc serial if (is_wanted)
  cells[1] = 2;
#pragma acc exit data delete(first[0 : 1]) if (is_wanted)
  CHECK_EQ(cells[0] + cells[1], 3);
}

CASE(start_twice) { acc_init(acc_device_host), acc_init(acc_device_host); }
CASE(stop_unstarted) { acc_shutdown(acc_device_host); }
CASE(start_a_gpu) { acc_init(acc_device_nvidia); }
CASE(choose_a_second_device) { acc_set_device_num(1, acc_device_host); }
CASE(name_an_unknown_type) { acc_get_num_devices((acc_device_t)77); }
CASE(copy_nothing) { acc_copyin(case_arguments, 0); }
CASE(map_elsewhere) { acc_map_data(case_arguments, acc_malloc(8), 8); }
CASE(test_an_invalid_queue) { acc_init(acc_device_host), acc_async_test(-7); }
