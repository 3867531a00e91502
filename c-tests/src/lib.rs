//! Builds C, C++ and Fortran programs with GCC or LLVM and runs them on an OpenMP runtime.
//!
//! ```no_run
//! use c_tests::{Runtime, Source};
//!
//! let program = Source::new("programs/tasks/clauses.c").build();
//! program.on(Runtime::Steal).threads(7).arg("final").run().assert_success();
//! let recorded = program.on(Runtime::Global).arg("final").record();
//! assert!(recorded.report()["tasks"]["created"].is_u64());
//! ```
//!
//! This is test support: whatever goes wrong panics, with the command that failed.

mod case;
mod compile;
mod compiler;
pub mod gallery;
mod mock_cuda;
mod process;
mod products;
pub mod random;
mod run;
pub mod simulator;

pub use case::Case;
pub use compile::{Program, Source, compiler_command};
pub use compiler::Compiler;
pub use mock_cuda::{mock_cuda_calls, mock_cuda_dir};
pub use process::{Outcome, execute};
pub use products::{
    delaying_library, gcc16, gcc17, gomprof, library, link_dir, mpi_layer, mpich5,
    offloading_prefix, offloading_releases, open_mpi6, scratch_dir, target_dir, workspace_root,
};
pub use run::{Recorded, Run, Runtime, report, run_gomprof};
