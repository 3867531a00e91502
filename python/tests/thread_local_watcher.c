/* Ends the process if a signal handler calls __tls_get_addr, which newer glibcs let call malloc. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

void *__tls_get_addr(void *index) {
    static void *(*loaders)(void *);
    stack_t alternate;
    if (sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags & SS_ONSTACK)
        abort();
    if (!loaders)
        loaders = dlsym(RTLD_NEXT, "__tls_get_addr");
    return loaders(index);
}
