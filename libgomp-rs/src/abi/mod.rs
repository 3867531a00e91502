//! Every exported symbol. Each decodes its arguments and calls the module that does the work.
//!
//! The safety contract of every `unsafe extern` function here is the same: its arguments are what
//! GCC passes to libgomp's function of that name, or what OpenMP requires of a caller.

#[macro_use]
mod export;
#[macro_use]
mod namesakes;

pub mod depend;
mod device;
mod locks;
mod loops;
mod ordered;
mod parallel;
mod profiler;
mod routines;
mod sections;
mod tasks;
