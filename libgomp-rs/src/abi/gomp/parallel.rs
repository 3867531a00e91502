//! Regions, barriers, cancellation and `teams`.

use super::flag::Flag;
use super::reduction::Descriptor;
use crate::settings::{Habits, ProcBind};
use crate::state::plan::Plan;
use crate::state::task::Body;
use crate::team::{self, Cancellable, IfCancelled, Launch, OpenRegion};
use crate::thread::{Thread, announce};
use crate::tool::BarrierKind;
use std::ffi::c_void;

/// The low bits of `flags` are the `proc_bind` clause.
pub fn launch(body: Body, data: *mut c_void, num_threads: u32, flags: u32) -> Launch {
    Launch {
        num_threads,
        proc_bind: ProcBind::of_clause(flags & 7),
        ..Launch::new(body, data, body as usize, Habits::Libgomp)
    }
}

/// Runs a combined construct or, with no `flags`, begins one in the old manner.
///
/// # Safety
/// The module's contract.
#[inline(always)]
pub unsafe fn combined(
    body: Body,
    data: *mut c_void,
    threads: u32,
    flags: Option<u32>,
    plan: Plan,
) {
    // SAFETY: the caller's contract.
    unsafe {
        let region = OpenRegion::begin(&Launch {
            first_loop: Some(plan),
            is_called_by_program: flags.is_none(),
            ..launch(body, data, threads, flags.unwrap_or(0))
        });
        if flags.is_some() {
            region.run(body, data);
        }
    }
}

export!("GOMP_parallel", "GOMP_4.0", parallel);
unsafe extern "C" fn parallel(body: Body, data: *mut c_void, num_threads: u32, flags: u32) {
    // SAFETY: the module's contract.
    unsafe {
        let region = OpenRegion::begin(&launch(body, data, num_threads, flags));
        region.run(body, data);
    }
}

export!("GOMP_parallel_reductions", "GOMP_5.0", parallel_reductions);
unsafe extern "C" fn parallel_reductions(
    body: Body,
    data: *mut c_void,
    threads: u32,
    flags: u32,
) -> u32 {
    // SAFETY: the module's contract. The data begins with the descriptor's address.
    unsafe {
        let region = OpenRegion::begin(&Launch {
            reductions: Descriptor::new(data.cast::<*mut usize>().read())
                .map(Descriptor::for_region),
            ..launch(body, data, threads, flags)
        });
        region.run(body, data)
    }
}

export!("GOMP_parallel_start", "GOMP_1.0", parallel_start);
unsafe extern "C" fn parallel_start(body: Body, data: *mut c_void, num_threads: u32) {
    let launch = Launch {
        is_called_by_program: true,
        ..launch(body, data, num_threads, 0)
    };
    // SAFETY: the module's contract.
    unsafe { OpenRegion::begin(&launch) };
}

export!("GOMP_parallel_end", "GOMP_1.0", parallel_end);
unsafe extern "C" fn parallel_end() {
    // SAFETY: the module's contract.
    unsafe { OpenRegion::innermost().end() };
}

export!(with_caller "GOMP_barrier", "GOMP_1.0", barrier);
pub extern "C" fn barrier() {
    team::barrier(Thread::current(), IfCancelled::GoesOn);
}

export!(with_caller "GOMP_barrier_cancel", "GOMP_4.0", barrier_cancel);
pub extern "C" fn barrier_cancel() -> bool {
    team::barrier(Thread::current(), IfCancelled::Leaves)
}

export!(with_caller "GOMP_barrier_ext", "GOMP_6.0.2", barrier_of_kind);
extern "C" fn barrier_of_kind(kind: i32) {
    describe_barrier(kind);
    barrier();
}

export!(with_caller "GOMP_barrier_cancel_ext", "GOMP_6.0.2", barrier_cancel_of_kind);
extern "C" fn barrier_cancel_of_kind(kind: i32) -> bool {
    describe_barrier(kind);
    barrier_cancel()
}

/// Kind 0 is one that a region's clauses need, such as `copyin`.
#[inline(always)]
fn describe_barrier(kind: i32) {
    match kind {
        1 => announce!(Thread::current(), barrier_describe(BarrierKind::Workshare)),
        2 => announce!(Thread::current(), barrier_describe(BarrierKind::Explicit)),
        _ => {}
    }
}

fn cancellable(which: i32) -> Cancellable {
    const LOOP_OR_SECTIONS: i32 = 2 | 4;
    const TASKGROUP: i32 = 8;
    if which & LOOP_OR_SECTIONS != 0 {
        Cancellable::Workshare
    } else if which & TASKGROUP != 0 {
        Cancellable::Taskgroup
    } else {
        Cancellable::Parallel
    }
}

export!("GOMP_cancel", "GOMP_4.0", cancel);
/// With a false `if` clause it is only a cancellation point.
extern "C" fn cancel(which: i32, condition: Flag) -> bool {
    match condition.is_set() {
        true => team::cancel(Thread::current(), cancellable(which)),
        false => cancellation_point(which),
    }
}

export!("GOMP_cancellation_point", "GOMP_4.0", cancellation_point);
extern "C" fn cancellation_point(which: i32) -> bool {
    team::is_cancelled(Thread::current(), cancellable(which))
}

export!("GOMP_teams_reg", "GOMP_5.0", teams_on_host);
unsafe extern "C" fn teams_on_host(body: Body, data: *mut c_void, teams: u32, limit: u32, _: u32) {
    // SAFETY: the module's contract.
    team::run_league(Thread::current(), teams, limit, || unsafe {
        Thread::current().call_body(body, data)
    });
}

export!("GOMP_teams", "GOMP_4.0", teams);
/// Before GCC 12, a target region's `teams` runs once, as a league of one.
extern "C" fn teams(_num_teams: u32, thread_limit: u32) {
    Thread::current().update_icvs(|icvs| team::limit_threads(icvs, thread_limit));
}

export!("GOMP_teams4", "GOMP_5.1", next_team);
/// A target region runs its `teams` body for as long as this returns true.
extern "C" fn next_team(fewest: u32, _most: u32, thread_limit: u32, is_first: Flag) -> bool {
    if !is_first.is_set() {
        return team::advance_league(Thread::current());
    }
    teams(fewest, thread_limit);
    team::begin_league(Thread::current(), fewest);
    true
}
