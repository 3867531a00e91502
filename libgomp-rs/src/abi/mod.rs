//! Every exported symbol. Each decodes its arguments and calls the module that does the work.
//! `gomp` has the calls that GCC emits, and `kmp` those that are only libomp's. The rest are those
//! that a program makes by name.
//!
//! The safety contract of every `unsafe extern` function here is the same: its arguments are what a
//! compiler passes to its own runtime's function of that name, or what OpenMP requires of a caller.

#[macro_use]
mod export;
#[macro_use]
mod forward;
#[macro_use]
mod unprefixed_aliases;

mod array;
mod device;
mod gomp;
mod kmp;
mod loading;
mod locks;
mod mkl_service;
mod mpi;
mod openacc;
mod other_runtimes;
mod profiler;
mod python;
mod routines;
mod sanitizer;
mod shadowed;
mod tools;
