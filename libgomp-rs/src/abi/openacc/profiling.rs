//! The routines by which a tool asks for OpenACC's events.

use std::ffi::c_void;

use host_process::diagnostic;
use host_process::modules::find_global;

use crate::openacc::host;
use crate::openacc::profiling::{self, Callback, Event};

/// `acc_register_t`.
const REGISTER: i32 = 0;
const TOGGLE: i32 = 1;
const TOGGLE_PER_THREAD: i32 = 2;

/// OpenACC has a request that makes no sense ignored.
fn request(is_on: bool, event: Event, callback: Option<Callback>, mode: i32) {
    match (mode, callback) {
        (REGISTER, Some(callback)) if is_on => profiling::register(event, callback),
        (REGISTER, Some(callback)) => profiling::unregister(event, callback),
        (TOGGLE, _) => profiling::enable(event, callback, is_on),
        (TOGGLE_PER_THREAD, None) if event == Event::ALL => {
            host::initialize_implicitly();
            profiling::enable_for_this_thread(is_on);
        }
        _ => {}
    }
}

export_openacc!(register; "OACC_2.5.1": acc_prof_register);
extern "C" fn register(event: Event, callback: Option<Callback>, mode: i32) {
    request(true, event, callback, mode);
}

export_openacc!(unregister; "OACC_2.5.1": acc_prof_unregister);
extern "C" fn unregister(event: Event, callback: Option<Callback>, mode: i32) {
    request(false, event, callback, mode);
}

// The interface has no routine yet that a tool could look up.
export_openacc!(look_up; "OACC_2.5.1": acc_prof_lookup);
extern "C" fn look_up() -> usize {
    0
}

// A tool defines this, and a preload must not hide it from a program that calls it.
export!(only "acc_register_library", "OACC_2.5.1", register_library);
unsafe extern "C" fn register_library(register: usize, unregister: usize, look_up: usize) {
    let Some(tool) = find_global(c"acc_register_library") else {
        diagnostic::fatal("acc_register_library was called, but no tool defines it");
    };
    type Entry = unsafe extern "C" fn(usize, usize, usize);
    // SAFETY: OpenACC gives it this signature.
    unsafe { std::mem::transmute::<*const c_void, Entry>(tool)(register, unregister, look_up) }
}
