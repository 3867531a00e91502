/* Stands in for a numerical library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <time.h>

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* Opens a region, and returns its size. */
int spin(int microseconds) {
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    {
        for (double end = cpu_seconds() + microseconds / 1e6; cpu_seconds() < end;) {
        }
        threads++;
    }
    return threads;
}

/* Opens two regions, of which one takes a lock. */
int count_twice(void) {
    int threads = 0;
#pragma omp parallel
#pragma omp critical
    threads++;
#pragma omp parallel reduction(+ : threads)
    threads++;
    return threads;
}

const char *runtime(void) {
    Dl_info library;
    return dladdr((void *)omp_get_num_threads, &library) ? library.dli_fname : "";
}
