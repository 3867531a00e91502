//! Where the caller stands: in which team, league and kind of task.

use super::saturate;
use crate::state::context::Context;
use crate::state::uses::Use;
use crate::thread::{Thread, announce};

/// Sets nothing up for a thread that is new to the runtime, since a `malloc` may be asking.
#[inline]
fn ask(outside_regions: u32, question: impl FnOnce(&Context) -> u32) -> i32 {
    let answer = Thread::existing().map(|thread| question(thread.context()));
    answer.unwrap_or(outside_regions).cast_signed()
}

export_query!("omp_get_thread_num", "OMP_1.0", thread_num);
pub extern "C" fn thread_num() -> i32 {
    let Some(thread) = Thread::existing() else {
        return 0;
    };
    thread.context().member().uses().note(Use::ThreadNum);
    match thread.has_attached_tools() {
        false => thread.context().thread_num().cast_signed(),
        true => announced_thread_num(thread),
    }
}

/// Apart, so that the usual case needs no frame.
#[cold]
#[inline(never)]
extern "C" fn announced_thread_num(thread: &Thread) -> i32 {
    announce!(thread, thread_data_use());
    thread.context().thread_num().cast_signed()
}

export_query!("omp_get_num_threads", "OMP_1.0", num_threads);
pub extern "C" fn num_threads() -> i32 {
    /// Programs call this to have their tool started.
    #[cold]
    #[inline(never)]
    extern "C" fn at_first_call() -> i32 {
        Thread::for_tools();
        1
    }
    let Some(thread) = Thread::existing() else {
        return at_first_call();
    };
    thread.context().member().uses().note(Use::TeamSize);
    thread.context().team_size().cast_signed()
}

export_query!("omp_in_parallel", "OMP_1.0", in_parallel);
pub extern "C" fn in_parallel() -> i32 {
    (active_level() > 0).into()
}

export_query!("omp_get_level", "OMP_3.0", level);
extern "C" fn level() -> i32 {
    ask(0, |context| context.level())
}

export_query!("omp_get_active_level", "OMP_3.0", active_level);
extern "C" fn active_level() -> i32 {
    ask(0, |context| context.active_level())
}

export_with_int!("omp_get_ancestor_thread_num", "OMP_3.0", ancestor_thread_num -> i32);
pub extern "C" fn ancestor_thread_num(level: i32) -> i32 {
    let thread = Thread::current();
    announce!(thread, thread_data_use());
    if (1..thread.context().level()).contains(&level.cast_unsigned()) {
        announce!(thread, outer_thread_data_use());
    }
    let ancestor = thread.context().ancestor(level.cast_unsigned());
    ancestor.map_or(-1, |ancestor| ancestor.thread_num.cast_signed())
}

export_with_int!("omp_get_team_size", "OMP_3.0", team_size -> i32);
pub extern "C" fn team_size(level: i32) -> i32 {
    let ancestor = Thread::current().context().ancestor(level.cast_unsigned());
    ancestor.map_or(-1, |ancestor| ancestor.team_size.cast_signed())
}

export_query!("omp_get_team_num", "OMP_4.0", team_num);
pub extern "C" fn team_num() -> i32 {
    Thread::current().context().league().team_num.cast_signed()
}

export_query!("omp_get_num_teams", "OMP_4.0", num_teams);
pub extern "C" fn num_teams() -> i32 {
    saturate(Thread::current().context().league().num_teams.into())
}

export_query!("omp_in_final", "OMP_3.1", in_final);
extern "C" fn in_final() -> i32 {
    Thread::current().in_final().into()
}

export_query!("omp_in_explicit_task", "OMP_5.2", in_explicit_task);
extern "C" fn in_explicit_task() -> i32 {
    Thread::current().in_explicit_task().into()
}
