//! The runtime's behaviour, seen from programs that GCC built.

mod abi;
mod contention;
mod host;
mod newer;
mod random;
mod routines;
mod scheduler;
mod settings;
mod surroundings;
mod tasks;
mod worksharing;
