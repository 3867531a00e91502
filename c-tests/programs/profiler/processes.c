/* Runs of several processes, and the ways in which those end. */
#define _GNU_SOURCE
#include "burn.h"
#include "check.h"
#include "workload.h"

#include <fcntl.h>
#include <gomp_profiler.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SELF "/proc/self/exe"

static int argument(int index) { return atoi(case_arguments[index]); }

static void regions(int count) {
  for (int i = 0; i < count; i++) {
#pragma omp parallel num_threads(2) /* the tiny region */
    churn(1);
  }
}

static void await_child(pid_t child, int expected) {
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, expected);
}

/* Prints what it was given. */
CASE(next_program) {
  for (char **word = case_arguments; *word; word++) printf("%s ", *word);
  printf("%s\n", getenv("GIVEN"));
}

CASE(open_regions) { regions(argument(0)); }

#define WORDS "next", "next_program", "1", "2", "3", "4", "5", "6", "7", "8"

static void end_by(const char *how, const char *path) {
  char *words[] = {WORDS, NULL}, *variables[] = {"GIVEN=passed", NULL};
  setenv("GIVEN", "inherited", 1);
  if (strcmp(how, "_exit") == 0) _exit(0);
  if (strcmp(how, "_Exit") == 0) _Exit(0);
  if (strcmp(how, "execl") == 0) execl(path, WORDS, NULL);
  if (strcmp(how, "execle") == 0) execle(path, WORDS, NULL, variables);
  if (strcmp(how, "execlp") == 0) execlp(path, WORDS, NULL);
  if (strcmp(how, "execv") == 0) execv(path, words);
  if (strcmp(how, "execve") == 0) execve(path, words, variables);
  if (strcmp(how, "execvp") == 0) execvp(path, words);
  if (strcmp(how, "execvpe") == 0) execvpe(path, words, variables);
  if (strcmp(how, "fexecve") == 0) CHECK(fexecve(open(path, O_RDONLY), words, variables));
}

/* A second argument names a trace for it to start by itself. */
CASE(ends_by) {
  if (case_arguments[1]) set_profiled_filename(case_arguments[1]);
  regions(5);
  end_by(case_arguments[0], SELF);
  CHECK(0);
}

CASE(fails_to_exec_and_aborts) {
  const char *ways[] = {"execl", "execle", "execvp"};
  for (int i = 0; i < LENGTH(ways); i++) {
    regions(2);
    end_by(ways[i], "/no/such/program");
    CHECK_EQ(errno, ENOENT);
  }
  abort();
}

static void exec_now(int signal) {
  (void)signal;
  execl(SELF, WORDS, NULL);
}

/* The signal finds the thread anywhere in the runtime or the recorder. */
CASE(execs_from_a_handler) {
  regions(5);
  setenv("GIVEN", "inherited", 1);
  signal(SIGALRM, exec_now);
  ualarm(20000, 0);
  for (;;) run_region();
}

CASE(children_of_vfork_end) {
  regions(2);
  pid_t child = vfork();
  if (child == 0) _exit(0);
  await_child(child, 0);
  child = vfork();
  if (child == 0) {
    execl("/bin/true", "true", NULL);
    _exit(1);
  }
  await_child(child, 0);
  regions(3);
}

/* The child opens 3 regions before its parent opens 7. */
CASE(a_child_is_quicker) {
  pid_t child = fork();
  if (child == 0) {
    if (strcmp(case_arguments[0], "exec") == 0) execl(SELF, "child", "open_regions", "3", NULL);
    regions(3);
    _exit(0);
  }
  await_child(child, 0);
  regions(7);
}

static void *open_a_region(void *unused) {
  regions(1);
  return unused;
}

static void short_threads(int count) {
  for (int i = 0; i < count; i++) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, open_a_region, NULL), 0);
    pthread_join(thread, NULL);
  }
}

CASE(threads_in_turn) { short_threads(argument(0)); }

static void work(const char *kind, int count) {
  if (strcmp(kind, "regions") == 0) regions(count);
  if (strcmp(kind, "threads") == 0) short_threads(count);
  for (int i = 0; strcmp(kind, "tasks") == 0 && i < count; i++) CHECK(run_region() > 0);
  for (int i = 0; strcmp(kind, "burn") == 0 && i < count; i++) {
#pragma omp parallel
    BURN(10);
  }
}

/* Its arguments are the workers, their kind and amount of work, and a signal. The parent makes no
   OpenMP call, and sends each worker the signal as soon as that has done its work. */
CASE(pool) {
  for (int i = 0; i < argument(0); i++) {
    if (fork() != 0) continue;
    work(case_arguments[1], argument(2));
    for (;;) raise(SIGSTOP);
  }
  for (int i = 0; i < argument(0); i++) {
    int status;
    pid_t worker = waitpid(-1, &status, WUNTRACED);
    CHECK(WIFSTOPPED(status));
    CHECK(kill(worker, argument(3)) == 0 && kill(worker, SIGCONT) == 0);
    await_child(worker, argument(3));
  }
}

CASE(a_worker_crashes_in_a_region) {
  regions(1);
  pid_t child = fork();
  if (child == 0) {
    regions(3);
#pragma omp parallel num_threads(2) /* the fatal region */
    if (omp_get_thread_num() == 0) raise(SIGKILL);
  }
  await_child(child, SIGKILL);
}

/* Its argument is the function by which the parent learns of that. */
CASE(a_worker_aborts_between_regions) {
  pid_t child = fork();
  if (child == 0) {
    regions(3);
    abort();
  }
  const char *how = case_arguments[0];
  int status = 0;
  siginfo_t info = {0};
  if (strcmp(how, "wait") == 0) CHECK_EQ(wait(NULL), child);
  if (strcmp(how, "waitpid") == 0) CHECK_EQ(waitpid(child, &status, 0), child);
  if (strcmp(how, "wait3") == 0) CHECK_EQ(wait3(&status, 0, NULL), child);
  if (strcmp(how, "wait4") == 0) CHECK_EQ(wait4(child, &status, 0, NULL), child);
  if (strcmp(how, "waitid") == 0) CHECK_EQ(waitid(P_PID, (id_t)child, &info, WEXITED), 0);
  CHECK(strcmp(how, "wait") == 0 || WTERMSIG(status) + info.si_status == SIGABRT);
  CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static void reap(int signal) {
  (void)signal;
  wait(NULL);
}

/* The handler has 4 KiB of stack, above a page that faults. */
CASE(a_handler_with_little_stack_sees_a_worker_abort) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 4096;
  char *room = mmap(NULL, 4 * page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  CHECK(mprotect(room, 4 * page, PROT_NONE) == 0);
  CHECK(sigaltstack(&(stack_t){.ss_sp = room + 4 * page, .ss_size = size}, NULL) == 0);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap, .sa_flags = SA_ONSTACK}, NULL);
  pid_t child = fork();
  if (child == 0) {
    regions(3);
    abort();
  }
  while (kill(child, 0) == 0) usleep(1000);
}

/* Closing its own trace costs the worker its lock on that. The argument is a command that reads the
   run, whose name is "t". */
CASE(a_worker_is_read_while_it_runs) {
  pid_t child = fork();
  if (child == 0) {
    regions(10);
    char name[32];
    sprintf(name, "t.%d", getpid());
    CHECK(close(open(name, O_RDONLY)) == 0 && system(case_arguments[0]) == 0);
    regions(100);
    raise(SIGTERM);
  }
  await_child(child, SIGTERM);
}

static void regions_of_one(int count) {
  for (int i = 0; i < count; i++) {
#pragma omp parallel num_threads(1)
    churn(1);
  }
}

CASE(a_worker_forks_without_handlers) {
  pid_t worker = fork();
  if (worker == 0) {
    regions_of_one(10);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    regions_of_one(5000);
    if (child != 0) await_child(child, 0);
    exit(0);
  }
  await_child(worker, 0);
}

static void *await_any_child(void *unused) {
  wait(NULL);
  return unused;
}

CASE(a_wait_is_cancelled) {
  regions(1);
  pid_t child = fork();
  while (child == 0) pause();
  pthread_t thread;
  void *result;
  CHECK_EQ(pthread_create(&thread, NULL, await_any_child, NULL), 0);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
  CHECK(kill(child, SIGKILL) == 0 && result == PTHREAD_CANCELED);
}

CASE(crashes_between_regions) {
  regions(3);
  raise(SIGKILL);
}

/* Two children at a time each open 3 regions. */
CASE(processes_in_turn) {
  regions(1);
  for (int i = 0; i < argument(0); i++) {
    if (fork() == 0) {
      regions(3);
      _exit(0);
    }
    if (i > 0) wait(NULL);
  }
  wait(NULL);
  regions(1);
}
