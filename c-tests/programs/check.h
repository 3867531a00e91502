/* The frame of a test program: `CASE(name) { ... }` defines what `program name` runs.
   Include this first. */
#ifndef CHECK_H
#define CHECK_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <errno.h>
#include <omp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define CHECK_EQ(found, expected) \
  check_equal((long long)(found), (long long)(expected), #found, __FILE__, __LINE__)

static inline void check_equal(long long found, long long expected, const char *text,
                               const char *file, int line) {
  if (found == expected) return;
  fprintf(stderr, "%s:%d: `%s` is %lld, not %lld\n", file, line, text, found, expected);
  _exit(1);
}

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
/* Gives the value from before. */
#define ADD(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_SEQ_CST)

/* Blocks this thread in the program's own code: it is no task scheduling point. */
#define AWAIT(condition)                            \
  do {                                              \
    double give_up = now() + 30;                    \
    while (!(condition)) {                          \
      if (now() > give_up) CHECK(condition);        \
      sleep_us(100);                                \
    }                                               \
  } while (0)

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static inline void sleep_us(long microseconds) {
  struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {}
}

static inline void sleep_ms(long milliseconds) { sleep_us(1000 * milliseconds); }

/* Work that the compiler cannot remove, of a few nanoseconds a round. */
static inline void churn(unsigned rounds) {
  for (unsigned i = 0; i < rounds; i++) __asm__ volatile("");
}

/* A fixed pseudo-random function, so that every run has the same shape. */
static inline uint64_t mix(uint64_t seed) {
  seed = (seed + 1) * 0x9e3779b97f4a7c15u;
  seed = (seed ^ seed >> 31) * 0xd6e8feb86659fd93u;
  return seed ^ seed >> 29;
}

static inline int threads_in_process(void) {
  int count = 0;
  DIR *dir = opendir("/proc/self/task");
  for (const struct dirent *entry; (entry = readdir(dir));) count += entry->d_name[0] != '.';
  closedir(dir);
  return count;
}

/* GCC takes omp_get_thread_num for a constant, and may carry its value across a task. */
static __attribute__((noipa, unused)) int thread_num(void) { return omp_get_thread_num(); }

struct test_case {
  const char *name;
  void (*run)(void);
};

static struct test_case test_cases[64];
static int test_case_count;

/* What follows the case's name on the command line. */
static char **case_arguments;

#define CASE(case_name)                                                  \
  static void case_name(void);                                           \
  static __attribute__((constructor)) void register_##case_name(void) {  \
    CHECK(test_case_count < LENGTH(test_cases));                         \
    test_cases[test_case_count].name = #case_name;                       \
    test_cases[test_case_count++].run = case_name;                       \
  }                                                                      \
  static void case_name(void)

int main(int argc, char **argv) {
  for (int i = 0; argc > 1 && i < test_case_count; i++) {
    if (strcmp(argv[1], test_cases[i].name) != 0) continue;
    case_arguments = argv + 2;
    test_cases[i].run();
    return 0;
  }
  fprintf(stderr, "usage: %s CASE, which is one of:\n", argv[0]);
  for (int i = 0; i < test_case_count; i++) fprintf(stderr, "  %s\n", test_cases[i].name);
  return 2;
}

#endif
