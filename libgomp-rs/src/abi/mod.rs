//! Every exported symbol. Each decodes its arguments and calls the module that does the work.
//! `gomp` has the calls that GCC emits. The rest are those that a program makes by name.
//!
//! The safety contract of every `unsafe extern` function here is the same: its arguments are what
//! GCC passes to libgomp's function of that name, or what OpenMP requires of a caller.

#[macro_use]
mod export;
#[macro_use]
mod unprefixed_aliases;

mod array;
mod device;
mod gomp;
mod loading;
mod locks;
mod mpi;
mod profiler;
mod routines;
mod sanitizer;
mod shadowed;

#[cfg(feature = "count-shared-writes")]
mod counted {
    export!("gomp_rs_take_shared_writes", "GOMP_RS_PRIVATE", take);
    extern "C" fn take(counts: &mut [u64; 2]) {
        *counts = crate::sync::counted::take_counts();
    }
}
