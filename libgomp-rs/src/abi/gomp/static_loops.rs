//! Static loops and `distribute`, whose iterations the program divides by itself, from GCC 17.
//!
//! GCC takes the opening calls for pure functions of the count. So it makes one call for several
//! loops, or moves it out of a loop around them, and nothing may count on one for each execution.

use crate::thread::{Thread, announce};
use crate::tool::Work;

/// `_Complex int`
#[repr(C)]
struct Part {
    count: u32,
    number: u32,
}

/// A loop whose end lies before its start may pass the difference.
fn at_least_zero(iterations: i64) -> u64 {
    iterations.max(0).cast_unsigned()
}

export!("GOMP_loop_static_worksharing", "GOMP_6.0.2", begin_loop);
export!(
    "GOMP_loop_static_worksharing_start",
    "GOMP_6.0.2",
    begin_loop
);
extern "C" fn begin_loop(iterations: i64) -> Part {
    let (thread, iterations) = (Thread::current(), at_least_zero(iterations));
    let context = thread.context();
    let (count, number) = (context.team_size(), context.thread_num());
    context.member().uses().note_loop(iterations, count);
    announce!(thread, work_begin(Work::UnendedLoop(iterations)));
    Part { count, number }
}

export!(
    "GOMP_distribute_static_worksharing",
    "GOMP_6.0.2",
    begin_distribute
);
export!(
    "GOMP_distribute_static_worksharing_start",
    "GOMP_6.0.2",
    begin_distribute
);
extern "C" fn begin_distribute(iterations: i64) -> Part {
    let (thread, iterations) = (Thread::current(), at_least_zero(iterations));
    announce!(thread, work_begin(Work::UnendedDistribute(iterations)));
    let league = thread.context().league();
    Part {
        count: league.num_teams,
        number: league.team_num,
    }
}

// The rest are called only under `-fopenmp-ompt`.

export!(
    "GOMP_loop_static_worksharing_dispatch",
    "GOMP_6.0.2",
    begin_chunk
);
export!(
    "GOMP_distribute_static_worksharing_dispatch",
    "GOMP_6.0.2",
    begin_chunk
);
extern "C" fn begin_chunk(first: u64, iterations: u64) {
    let chunk = first..first.saturating_add(iterations);
    announce!(Thread::current(), static_chunk_begin(&chunk));
}

export!("GOMP_loop_static_worksharing_end", "GOMP_6.0.2", end);
export!("GOMP_distribute_static_worksharing_end", "GOMP_6.0.2", end);
extern "C" fn end() {
    announce!(Thread::current(), unended_work_end());
}
