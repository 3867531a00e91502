/* The least that a runtime could do for a task. Preloaded in front of libgomp on one thread, it
 * shows what the compiler's outlining and the two calls cost by themselves. */

/* GOMP_task's further arguments are left unread. */
void GOMP_task(void (*function)(void *), void *data) { function(data); }

void GOMP_taskwait(void) {}
