/* libgomp_rs_mpi.so: hands a program's MPI calls to the runtime, which makes and records them.
 *
 * It is apart from the runtime so that a program without MPI never sees these names. It needs no
 * mpi.h: every argument of these calls is an integer, a handle or a pointer, and so fills one word
 * in any MPI library. The runtime knows what the words mean (libgomp-rs/src/mpi/calls.rs).
 *
 * Fortran bindings call the C one, by its MPI_ name in MPICH and its PMPI_ name in Open MPI. So
 * both are defined here, and the Fortran names only note where the program made the call.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uintptr_t word;

enum { MAX_ARGUMENTS = 12 };

/* These three are also declared in libgomp-rs/src/mpi/mod.rs. */
struct function {
  const char *name;
  void *next;
  const void *runtime_data;
};
struct polls {
  uint64_t count, ticks, latest;
};
struct call {
  struct function *function;
  void *(*find)(const char *symbol);
  struct polls *polls;
  void *caller;
  word arguments[MAX_ARGUMENTS];
};

extern int gomp_rs_mpi_call(struct call *call) __attribute__((weak));

static __thread struct {
  /* The library's calls to itself are passed straight on. */
  int is_inside;
  void *fortran_caller;
  struct polls polls;
} thread __attribute__((tls_model("initial-exec")));

struct nth_module {
  int skip;
  char *name;
};

static int copy_name(struct dl_phdr_info *module, size_t size, void *data) {
  (void)size;
  struct nth_module *wanted = data;
  if (wanted->skip-- > 0)
    return 0;
  wanted->name = strdup(module->dlpi_name);
  return 1;
}

static int is_ours(void *address) {
  Dl_info theirs, ours;
  return dladdr(address, &theirs) && dladdr((void *)is_ours, &ours) &&
         theirs.dli_fbase == ours.dli_fbase;
}

/* The definition that ours hides. RTLD_NEXT misses a library that was opened with RTLD_LOCAL, as
 * Python's modules are. */
static void *find(const char *symbol) {
  void *found = dlsym(RTLD_NEXT, symbol);
  for (int index = 1; !found; index++) {
    struct nth_module module = {index, NULL};
    if (!dl_iterate_phdr(copy_name, &module))
      break;
    void *handle = module.name ? dlopen(module.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    free(module.name);
    found = handle ? dlsym(handle, symbol) : NULL;
    if (found && is_ours(found))
      found = NULL;
    /* The library that has it stays open, since we keep its address. */
    if (handle && !found)
      dlclose(handle);
  }
  (void)dlerror();
  return found;
}

static inline void *next_definition(void **cache, const char *symbol) {
  void *next = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
  if (__builtin_expect(!next, 0)) {
    next = find(symbol);
    if (!next) {
      fprintf(stderr, "gomp-rs: the program calls %s, which none of its libraries has\n", symbol);
      exit(127);
    }
    __atomic_store_n(cache, next, __ATOMIC_RELEASE);
  }
  return next;
}

/* An error handler may call MPI_Finalize, or throw or jump and so leave `is_inside` set. The other
 * ranks' runtimes wait for this one's there, so the first such call is always handed over. */
static inline int is_nested(const char *name) {
  static int is_finalizing;
  if (strcmp(name, "MPI_Finalize") == 0 && !is_finalizing++)
    return 0;
  return thread.is_inside;
}

static int hand_over(struct call *call) {
  if (thread.fortran_caller)
    call->caller = thread.fortran_caller;
  call->find = find;
  call->polls = &thread.polls;
  thread.is_inside = 1;
  int result = gomp_rs_mpi_call(call);
  thread.is_inside = 0;
  return result;
}

/* LIST_n(word) declares n parameters, and LIST_n() passes them on. */
#define LIST_0(type)
#define LIST_1(type) type a1
#define LIST_2(type) LIST_1(type), type a2
#define LIST_3(type) LIST_2(type), type a3
#define LIST_4(type) LIST_3(type), type a4
#define LIST_5(type) LIST_4(type), type a5
#define LIST_6(type) LIST_5(type), type a6
#define LIST_7(type) LIST_6(type), type a7
#define LIST_8(type) LIST_7(type), type a8
#define LIST_9(type) LIST_8(type), type a9
#define LIST_10(type) LIST_9(type), type a10
#define LIST_11(type) LIST_10(type), type a11
#define LIST_12(type) LIST_11(type), type a12

#define C_FUNCTION(symbol, name, list)                                                             \
  int symbol(list(word)) {                                                                         \
    static struct function function = {name, NULL, NULL};                                          \
    int (*next)(list(word)) = next_definition(&function.next, #symbol);                            \
    if (is_nested(name) || !gomp_rs_mpi_call)                                                      \
      return next(list());                                                                         \
    return hand_over(&(struct call){&function, NULL, NULL, __builtin_return_address(0), {list()}});\
  }

/* Fortran adds a last argument for the error code. */
#define FORTRAN_FUNCTION(symbol, list)                                                             \
  void symbol(list(word), word error) {                                                            \
    static void *cache;                                                                            \
    void (*next)(list(word), word) = next_definition(&cache, #symbol);                             \
    void *outer = thread.fortran_caller;                                                           \
    thread.fortran_caller = outer ? outer : __builtin_return_address(0);                           \
    next(list(), error);                                                                           \
    thread.fortran_caller = outer;                                                                 \
  }

/* For a call that MPI 4 added. The runtime sets `next`, and leads the library's symbol here. */
#define STAND_IN(symbol, name, list)                                                               \
  static struct function function_##symbol = {name, NULL, NULL};                                   \
  static int stand_in_##symbol(list(word)) {                                                       \
    struct function *function = &function_##symbol;                                                \
    if (thread.is_inside)                                                                          \
      return ((int (*)(list(word)))function->next)(list());                                        \
    return hand_over(&(struct call){function, NULL, NULL, __builtin_return_address(0), {list()}}); \
  }

#define BOTH_NAMES(DEFINE, Name, count)                                                            \
  DEFINE(MPI_##Name, "MPI_" #Name, LIST_##count)                                                   \
  DEFINE(PMPI_##Name, "MPI_" #Name, LIST_##count)

#define C_CALL(Name, count) BOTH_NAMES(C_FUNCTION, Name, count)

#define NEWER_CALL(Name, count)                                                                    \
  BOTH_NAMES(STAND_IN, Name, count)                                                                \
  BOTH_NAMES(STAND_IN, Name##_c, count)

#define CALL(Name, name, count)                                                                    \
  C_CALL(Name, count)                                                                              \
  BOTH_NAMES(STAND_IN, Name##_c, count)                                                            \
  FORTRAN_FUNCTION(mpi_##name##_, LIST_##count)                                                    \
  FORTRAN_FUNCTION(mpi_##name##_f08_, LIST_##count)                                                \
  FORTRAN_FUNCTION(mpi_##name##_f08ts_, LIST_##count)

/* A call and its non-blocking form, which adds a request. */
#define COLLECTIVE(Name, name, count, count_with_request)                                          \
  CALL(Name, name, count)                                                                          \
  CALL(I##name, i##name, count_with_request)

#include "calls.h"

/* Also declared in libgomp-rs/src/mpi/newer_calls.rs. */
struct newer_call {
  const char *symbol;
  void *stand_in;
  struct function *function;
};

#undef C_FUNCTION
#undef FORTRAN_FUNCTION
#undef STAND_IN
#define C_FUNCTION(symbol, name, list)
#define FORTRAN_FUNCTION(symbol, list)
#define STAND_IN(symbol, name, list) {#symbol, (void *)stand_in_##symbol, &function_##symbol},

const struct newer_call *gomp_rs_mpi_newer_calls(size_t *count) {
  static const struct newer_call calls[] = {
#include "calls.h"
  };
  *count = sizeof calls / sizeof *calls;
  return calls;
}
