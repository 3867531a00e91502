//! The events of detached tasks.

use crate::task::Event;
use std::ffi::c_void;

export!("omp_fulfill_event", "OMP_5.0.1", fulfill_event);
// gfortran passes the handle by value.
export!("omp_fulfill_event_", "OMP_5.0.1", fulfill_event);
unsafe extern "C" fn fulfill_event(handle: *const c_void) {
    if handle.is_null() {
        host_process::diagnostic::fatal(
            "omp_fulfill_event got a handle that no detach clause has set",
        );
    }
    // SAFETY: OpenMP lets an event be fulfilled once.
    unsafe { Event::from_handle(handle.expose_provenance()) }.fulfill();
}
