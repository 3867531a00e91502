//! `sections`, `single` and `scope`.

use super::loops::{self, Extras, end, end_cancel, end_nowait};
use super::parallel::combined;
use crate::state::plan::{Iterations, Plan, Sharing};
use crate::state::task::Body;
use crate::thread::{Thread, announce};
use crate::tool::Work;
use crate::{team, worksharing};
use std::ffi::c_void;
use std::ptr::{self, NonNull};

fn plan(sections: u32) -> Plan {
    Plan::new(Iterations::upto(sections.into()), Sharing::Sections, 1)
}

export!(with_caller "GOMP_sections_start", "GOMP_1.0", start);
extern "C" fn start(sections: u32) -> u32 {
    worksharing::enter(Thread::current(), plan(sections));
    next()
}

export!(with_caller "GOMP_sections2_start", "GOMP_5.0", start_with_extras);
unsafe extern "C" fn start_with_extras(
    count: u32,
    reductions: *mut usize,
    scratch: *mut usize,
) -> u32 {
    // SAFETY: the module's contract.
    unsafe {
        loops::enter(
            plan(count),
            &[],
            Extras {
                reductions,
                scratch,
            },
        )
    };
    next()
}

export!(with_caller "GOMP_sections_next", "GOMP_1.0", next);
/// Sections count from 1, and 0 means that none is left.
extern "C" fn next() -> u32 {
    worksharing::next_chunk(Thread::current()).map_or(0, |[index, _]| index as u32 + 1)
}

export!(with_caller "GOMP_sections_end", "GOMP_1.0", end);
export!(with_caller "GOMP_sections_end_cancel", "GOMP_4.0", end_cancel);
export!("GOMP_sections_end_nowait", "GOMP_1.0", end_nowait);

export!("GOMP_parallel_sections", "GOMP_4.0", parallel);
unsafe extern "C" fn parallel(body: Body, data: *mut c_void, threads: u32, count: u32, flags: u32) {
    // SAFETY: the module's contract.
    unsafe { combined(body, data, threads, Some(flags), plan(count)) }
}

export!("GOMP_parallel_sections_start", "GOMP_1.0", parallel_start);
unsafe extern "C" fn parallel_start(body: Body, data: *mut c_void, threads: u32, count: u32) {
    // SAFETY: the module's contract.
    unsafe { combined(body, data, threads, None, plan(count)) }
}

export!("GOMP_single_start", "GOMP_1.0", single_start);
export!("GOMP_single_start_with_end", "GOMP_6.0.2", single_start);
extern "C" fn single_start() -> bool {
    let thread = Thread::current();
    let is_first = thread.context().claim_single();
    let work = [Work::SkippedSingle, Work::UnendedSingle];
    announce!(thread, work_begin(work[usize::from(is_first)]));
    is_first
}

export!("GOMP_single_end", "GOMP_6.0.2", single_end);
/// Every thread calls this, after any barrier.
extern "C" fn single_end() {
    announce!(Thread::current(), unended_work_end());
}

export!(with_caller "GOMP_single_copy_start", "GOMP_1.0", single_copy_start);
extern "C" fn single_copy_start() -> *mut c_void {
    team::begin_copyprivate(Thread::current()).map_or(ptr::null_mut(), NonNull::as_ptr)
}

export!(with_caller "GOMP_single_copy_end", "GOMP_1.0", single_copy_end);
extern "C" fn single_copy_end(data: *mut c_void) {
    team::end_copyprivate(Thread::current(), data);
}

export!("GOMP_scope_start", "GOMP_5.1", scope_start);
unsafe extern "C" fn scope_start(reductions: *mut usize) {
    let scratch = ptr::null_mut();
    // SAFETY: the module's contract.
    unsafe {
        loops::enter(
            Plan::empty(),
            &[],
            Extras {
                reductions,
                scratch,
            },
        )
    }
}

export!(
    "GOMP_scope_start_with_end",
    "GOMP_6.0.2",
    scope_start_with_end
);
unsafe extern "C" fn scope_start_with_end(reductions: *mut usize) {
    announce!(Thread::current(), work_begin(Work::Scope));
    if !reductions.is_null() {
        // SAFETY: the module's contract.
        unsafe { scope_start(reductions) };
    }
}

export!("GOMP_scope_end", "GOMP_6.0.2", scope_end);
extern "C" fn scope_end() {
    announce!(Thread::current(), work_end());
}
