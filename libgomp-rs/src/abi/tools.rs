//! The routines by which a program, or LLVM's offloading library, reaches an OMPT tool.

use crate::thread::{self, Thread};
use crate::{device, ompt};
use ctor::ctor;

#[ctor(unsafe)]
fn lend_device_count() {
    thread::DEVICE_COUNT.set(&(device::count_so_far as fn() -> i32));
}

export!("omp_control_tool", "OMP_6.0", control_tool);
export!(old "omp_control_tool", "OMP_5.0", control_tool);
// Flang passes the same, since LLVM's module binds it to C.
export!(old "omp_control_tool_", "VERSION", control_tool);
export!(old "omp_control_tool_", "OMP_5.0", control_tool);
extern "C" fn control_tool(command: i32, modifier: i32, argument: usize) -> i32 {
    Thread::current();
    ompt::control(command as u64, modifier as u64, argument)
}

export!(only "omp_control_tool_", "OMP_6.0", fortran_control_tool::<i32>);
export!(only "omp_control_tool_8_", "OMP_6.0", fortran_control_tool::<i64>);
extern "C" fn fortran_control_tool<T: Copy + Into<i64>>(command: &i32, modifier: &T) -> i32 {
    Thread::current();
    ompt::control(*command as u64, (*modifier).into() as u64, 0)
}

export!(only "ompt_libomp_connect", "VERSION", connect_offloading);
unsafe extern "C" fn connect_offloading(library: *const ()) {
    if Thread::for_tools().is_some() {
        // SAFETY: the module's contract.
        unsafe { ompt::connect_offloading(library) };
    }
}
