/* Makes the kernel refuse this process the `membarrier` system call, as a sandbox may.

   REFUSE_MEMBARRIER=ERRNO,PROGRAMS fails it with that error number once so many programs have run.
   With 0 programs it fails before any library's constructor. */
#ifndef MEMBARRIER_H
#define MEMBARRIER_H

void refuse_membarrier_if_due(long programs_run);

#endif
