#include "membarrier.h"

#include "tree.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int error;
static long programs_allowed = -1;

void refuse_membarrier_if_due(long programs_run) {
  if (programs_run != programs_allowed) return;
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  REQUIRE(NULL, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  /* The flag covers the workers that exist already. */
  REQUIRE(NULL, syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
  REQUIRE(NULL, syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) == -1 && errno == error);
  printf("membarrier_refused_after %ld\n", programs_run);
}

/* `getenv` does not work yet. */
static void read_request(int argc, char **argv, char **environment) {
  (void)argc, (void)argv;
  for (; *environment; environment++)
    sscanf(*environment, "REFUSE_MEMBARRIER=%d,%ld", &error, &programs_allowed);
  refuse_membarrier_if_due(0);
}

static __attribute__((section(".preinit_array"), used)) __typeof__(read_request) *hook = read_request;
