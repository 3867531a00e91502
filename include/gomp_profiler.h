/* The calls with which a program talks to the gomp-rs profiler. C89 and C++.
 *
 * Each call looks for the runtime once, by dlsym, and does nothing if it is absent. So a program
 * that uses them links and runs on stock libgomp too. All are thread-safe. With a glibc older than
 * 2.34, link with -ldl.
 */
#ifndef GOMP_PROFILER_H
#define GOMP_PROFILER_H

#include <dlfcn.h>
#include <string.h>

#ifdef __cplusplus
#define GOMP_RS_NULL_ __null
#else
#define GOMP_RS_NULL_ ((void *)0)
#endif

/* C89 has no long long. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
typedef unsigned long long gomp_rs_task_id;
#pragma GCC diagnostic pop

/* Stores the runtime's `symbol` in the function pointer at `function`, and says whether there is
 * one. `cache` is null before the first search, and its own address after one that failed. */
static __inline__ int gomp_rs_find_(void **cache, const char *symbol, void *function) {
    void *found = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (!found) {
        /* The null handle is RTLD_DEFAULT, which <dlfcn.h> may define only under _GNU_SOURCE. */
        found = dlsym(GOMP_RS_NULL_, symbol);
        if (!found) {
            (void)dlerror(); /* The program must not take our error for its own. */
            found = cache;
        }
        __atomic_store_n(cache, found, __ATOMIC_RELEASE);
    }
    memcpy(function, &found, sizeof found);
    return found != cache;
}

#define GOMP_RS_FORWARD_(name, parameters, arguments)                                              \
    static void *cache;                                                                            \
    void(*function) parameters;                                                                    \
    if (gomp_rs_find_(&cache, "gomp_rs_" #name, &function))                                        \
    function arguments

/* Names the trace and starts recording. Another name later finishes that trace and starts a new one.
   A file named by GOMP_RS_TRACE or `gomprof run` wins. */
static __inline__ void set_profiled_filename(const char *path) {
    GOMP_RS_FORWARD_(set_profiled_filename, (const char *), (path));
}

/* Bracket the serial version of the work. Pairs add up. */
static __inline__ void set_sequential_start(void) {
    GOMP_RS_FORWARD_(set_sequential_start, (void), ());
}
static __inline__ void set_sequential_end(void) {
    GOMP_RS_FORWARD_(set_sequential_end, (void), ());
}

/* Bracket the parallel version. Without them, it is the sum of the outermost regions. */
static __inline__ void set_parallel_start(void) {
    GOMP_RS_FORWARD_(set_parallel_start, (void), ());
}
static __inline__ void set_parallel_end(void) {
    GOMP_RS_FORWARD_(set_parallel_end, (void), ());
}

/* Returns the id of the user event `name`: the same for the same text, and 0 only when the runtime
 * is absent. */
static __inline__ int get_event_id(const char *name) {
    static void *cache;
    int (*function)(const char *);
    return gomp_rs_find_(&cache, "gomp_rs_get_event_id", &function) ? function(name) : 0;
}

/* Bracket a user event on the calling thread. Events need not nest. */
static __inline__ void instr_event_start(int id) {
    GOMP_RS_FORWARD_(instr_event_start, (int), (id));
}
static __inline__ void instr_event_end(int id) {
    GOMP_RS_FORWARD_(instr_event_end, (int), (id));
}

/* Turns recording off (0) or on: at once for a caller outside any parallel region, and for the
 * regions that start afterwards. */
static __inline__ void instr_set(int on) {
    GOMP_RS_FORWARD_(instr_set, (int), (on));
}

/* Writes all that has been recorded so far to the trace before it returns. */
static __inline__ void instr_profile_all_write(void) {
    GOMP_RS_FORWARD_(instr_profile_all_write, (void), ());
}

/* Label the calling thread's next user events with a task, and with that task's parent. */
static __inline__ void set_task_id(gomp_rs_task_id id) {
    GOMP_RS_FORWARD_(set_task_id, (gomp_rs_task_id), (id));
}
static __inline__ void set_parent_id(gomp_rs_task_id id) {
    GOMP_RS_FORWARD_(set_parent_id, (gomp_rs_task_id), (id));
}

#undef GOMP_RS_FORWARD_
#undef GOMP_RS_NULL_

#endif
