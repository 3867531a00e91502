//! `masked` and `master`, for which GCC asked for the thread's number until release 17.

use crate::abi::routines::position::thread_num;
use crate::thread::{Thread, announce};

export!("GOMP_has_masked_thread_num", "GOMP_6.0.2", is_chosen);
extern "C" fn is_chosen(filter: i32) -> bool {
    thread_num() == filter
}

export!("GOMP_has_masked_thread_num_with_end", "GOMP_6.0.2", begin);
/// GCC takes this for a pure function too, so one call may serve many executions.
extern "C" fn begin(filter: i32) -> bool {
    let is_chosen = is_chosen(filter);
    if is_chosen {
        announce!(Thread::current(), masked_begin());
    }
    is_chosen
}

export!("GOMP_masked_end", "GOMP_6.0.2", end);
extern "C" fn end() {
    announce!(Thread::current(), masked_end());
}
