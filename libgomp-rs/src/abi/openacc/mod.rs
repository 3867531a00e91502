//! OpenACC's symbols. The functions here serve the host; [`routing`] sends a call to libgomp instead
//! where that has a GPU.
//!
//! One function serves many names, since it need not declare the last arguments, which it has no
//! use for. gfortran's names end in `_h_`, and pass their arguments by reference.

#[macro_use]
mod routing;

mod constructs;
mod data;
mod devices;
pub mod other_runtimes;
mod profiling;
mod queues;
