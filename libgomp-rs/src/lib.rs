//! An OpenMP runtime that replaces libgomp. `docs/architecture.md` is the map.
//!
//! Imports run one way, in the order of that page's table of layers.

// Unit tests leave out the exports, which would stand in for the test's own libraries.
#![cfg_attr(test, allow(dead_code, unused_imports))]
#![cfg_attr(fuzzing, no_main)]

#[cfg(not(test))]
mod abi;
mod device;
mod heap;
mod locks;
mod memory;
mod mpi;
mod ompt;
mod openacc;
mod own_code;
mod sanitizer;
mod settings;
mod state;
mod sync;
mod task;
mod team;
mod team_size;
mod thread;
mod tool;
mod trace;
mod work_arrays;
mod worksharing;
