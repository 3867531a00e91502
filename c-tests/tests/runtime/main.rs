//! The runtime's behaviour, seen from programs that GCC, Clang and Flang built.

mod abi;
mod contention;
mod dynamic;
mod gcc17;
mod host;
mod llvm;
mod newer;
mod one_runtime;
mod openacc;
mod random;
mod routines;
mod scheduler;
mod settings;
mod spread;
mod surroundings;
mod tasks;
mod work_arrays;
mod worksharing;
