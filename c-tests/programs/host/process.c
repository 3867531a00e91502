/* Forks, exits and signals. */
#include "check.h"
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static void in_child(void (*body)(void)) {
  int status;
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    body();
    exit(0);
  }
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

static void full_region(void) { CHECK_EQ(run_region(), omp_get_max_threads()); }

static void regions_around_a_fork(void) {
  full_region();
  in_child(full_region);
  full_region();
}

CASE(fork_before_any_region) { in_child(full_region); }

CASE(fork_between_regions) {
  full_region();
  in_child(regions_around_a_fork);
  full_region();
}

static void *fork_on_thread(void *unused) {
  regions_around_a_fork();
  return unused;
}

CASE(fork_from_another_thread) {
  pthread_t thread;
  full_region();
  CHECK_EQ(pthread_create(&thread, NULL, fork_on_thread, NULL), 0);
  pthread_join(thread, NULL);
}

/* It takes none of the program's locks, which another thread may hold at the fork. */
static void lockless_region(void) {
  int count = 0;
#pragma omp parallel shared(count)
#pragma omp task shared(count)
  ADD(count, 1);
  CHECK_EQ(count, omp_get_max_threads());
}

static int stop;

static void *open_regions_until_stopped(void *unused) {
  while (!LOAD(stop)) lockless_region();
  return unused;
}

CASE(fork_while_another_thread_is_in_a_region) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, open_regions_until_stopped, NULL), 0);
  for (int round = 0; round < 15; round++) in_child(lockless_region);
  STORE(stop, 1);
  pthread_join(thread, NULL);
}

/* Each trial is a process that has yet to make its first OpenMP call. */
static long trial_delay;

static void fork_beside_a_first_call(void) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, open_regions_until_stopped, NULL), 0);
  sleep_us(trial_delay);
  in_child(lockless_region);
  STORE(stop, 1);
  pthread_join(thread, NULL);
}

CASE(fork_while_another_thread_makes_the_first_call) {
  for (trial_delay = 0; trial_delay < 600; trial_delay += 20) in_child(fork_beside_a_first_call);
}

static void run_true(void) { CHECK(execlp("true", "true", (char *)NULL) == 0); }

CASE(fork_and_exec_inside_a_region) {
#pragma omp parallel num_threads(3)
  {
    in_child(run_true);
    CHECK_EQ(system("true"), 0);
  }
  full_region();
}

/* The argument is the number of the thread that exits. The others are at a barrier, or in tasks. */
CASE(exit_inside_a_region) {
  printf("buffered\n");
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() == atoi(case_arguments[0])) {
    sleep_ms(5);
    exit(7);
  } else if (omp_get_thread_num() == 3) {
    for (;;) {
#pragma omp task
      sleep_us(100);
    }
  }
}

CASE(exit_inside_a_task_that_holds_a_lock) {
#pragma omp parallel
#pragma omp single
#pragma omp task
#pragma omp critical
  exit(0);
  CHECK(!"exit returned");
}

CASE(an_exit_handler_opens_a_region) {
  atexit(full_region);
  full_region();
  atexit(full_region);
}

CASE(the_process_ends_with_its_last_thread) {
  full_region();
  pthread_exit(NULL);
}

static void ignore_signal(int number) { (void)number; }

CASE(signal_handling_is_left_alone) {
  struct sigaction before[32] = {0}, after;
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  for (int number = 1; number < 32; number++) sigaction(number, NULL, &before[number]);
  CHECK(before[SIGSEGV].sa_handler == SIG_DFL && before[SIGBUS].sa_handler == SIG_DFL);
#pragma omp parallel private(blocked)
  {
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    CHECK(sigismember(&blocked, SIGUSR2) && !sigismember(&blocked, SIGINT));
  }
  for (int number = 1; number < 32; number++) {
    sigaction(number, NULL, &after);
    CHECK(after.sa_handler == before[number].sa_handler);
  }
}

/* A thread of the runtime's that left the signal open would be killed by it, and we with it. */
CASE(a_blocked_signal_waits_for_the_program) {
  sigset_t awaited;
  int number;
  CHECK(omp_get_max_threads() > 0);
#pragma omp task
  churn(1);
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &awaited, NULL);
  full_region();
  kill(getpid(), SIGUSR1);
  sleep_ms(5);
  CHECK(sigwait(&awaited, &number) == 0 && number == SIGUSR1);
}

CASE(waits_survive_interruptions) {
  static pthread_t threads[64];
  static int released;
  struct sigaction action = {.sa_handler = ignore_signal};
  omp_lock_t lock;
  sigaction(SIGUSR1, &action, NULL);
  omp_init_lock(&lock);
#pragma omp parallel
  {
    threads[omp_get_thread_num()] = pthread_self();
#pragma omp master
    omp_set_lock(&lock);
#pragma omp barrier
    if (omp_get_thread_num() == 0) {
      for (int round = 0; round < 10; round++) {
        sleep_ms(2);
        for (int i = 1; i < omp_get_num_threads(); i++) pthread_kill(threads[i], SIGUSR1);
      }
      STORE(released, 1);
      omp_unset_lock(&lock);
    } else if (omp_get_thread_num() % 2) {
      omp_set_lock(&lock);
      CHECK(LOAD(released));
      omp_unset_lock(&lock);
    }
#pragma omp barrier
    CHECK(LOAD(released));
  }
}
