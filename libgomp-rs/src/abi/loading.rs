//! Hears of each module that the loader is about to initialize, while this library is in its reach.
//!
//! glibc's start-up code in every module calls `__gmon_start__` if anything defines it. The old
//! form keeps a linker from binding to it, and the loader still gives a reference with no version
//! the first one in `build.rs`. A program built with `-pg` has its own, which wins.

use super::{mkl_service, openacc, other_runtimes};
use crate::{mpi, ompt, sanitizer, settings, thread, trace, work_arrays};
use host_process::dynamic;
use host_process::errno::SavedErrno;

export!(old_with_caller "__gmon_start__", "OMP_1.0", before_constructors);
/// # Safety
/// The loader is running constructors.
unsafe extern "C" fn before_constructors() {
    let _errno = SavedErrno::new();
    // SAFETY: the caller's contract.
    let modules = unsafe { dynamic::modules() };
    if let Some(module) = dynamic::module_initializing(modules, thread::caller()) {
        settings::notice_module(module);
        sanitizer::notice_module(module);
        ompt::notice_module(module);
        other_runtimes::notice_module(module);
        openacc::other_runtimes::notice_module(module);
        mkl_service::notice_module(module);
        mpi::notice_module(module);
        work_arrays::notice_module(module);
        trace::libc_calls::notice_module(module);
    }
    instr::recorder::notice_new_modules();
}
