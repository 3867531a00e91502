//! Reading and setting control variables. A value that makes no sense is ignored or taken as the
//! nearest that does, whichever libgomp does with it.

use super::saturate;
use crate::settings::{self, Habits, Icvs, Schedule, ScheduleKind};
use crate::thread::Thread;

/// `omp_sched_monotonic`
const MONOTONIC: u32 = 1 << 31;

fn current() -> Icvs {
    Thread::current().icvs()
}

fn current_schedule() -> Schedule {
    current().schedule(settings::get().habits)
}

fn update(change: impl FnOnce(&mut Icvs)) {
    Thread::current().update_icvs(change);
}

export_query!("omp_get_max_threads", "OMP_1.0", max_threads);
extern "C" fn max_threads() -> i32 {
    current().num_threads.cast_signed()
}

export_with_int!("omp_set_num_threads", "OMP_1.0", set_num_threads);
pub extern "C" fn set_num_threads(count: i32) {
    update(|icvs| icvs.num_threads = count.max(1).cast_unsigned());
    // A forked worker that keeps to one thread may never open a region.
    Thread::current().refresh_recording();
}

export_query!("omp_get_thread_limit", "OMP_3.0", thread_limit);
pub extern "C" fn thread_limit() -> i32 {
    saturate(current().thread_limit.into())
}

export_query!("omp_get_dynamic", "OMP_1.0", dynamic);
extern "C" fn dynamic() -> i32 {
    current().dynamic.into()
}

export_with_int!("omp_set_dynamic", "OMP_1.0", set_dynamic);
pub extern "C" fn set_dynamic(enabled: i32) {
    update(|icvs| icvs.dynamic = enabled != 0);
}

export!(only "omp_get_nested", "OMP_1.0", nested);
export!(only "omp_get_nested_", "OMP_1.0", nested);
extern "C" fn nested() -> i32 {
    match settings::get().habits {
        Habits::Libgomp => allows_levels_past(Thread::current().context().active_level().max(1)),
        Habits::Libomp => libomps_nested(),
    }
}

export!(old "omp_get_nested", "VERSION", libomps_nested);
export!(old "omp_get_nested_", "VERSION", libomps_nested);
extern "C" fn libomps_nested() -> i32 {
    allows_levels_past(1)
}

fn allows_levels_past(active_level: u32) -> i32 {
    (u32::from(current().max_active_levels) > active_level).into()
}

export_with_int!("omp_set_nested", "OMP_1.0", set_nested);
pub extern "C" fn set_nested(enabled: i32) {
    update(|icvs| {
        icvs.max_active_levels = match enabled {
            0 => icvs.max_active_levels.min(1),
            _ => Icvs::SUPPORTED_ACTIVE_LEVELS,
        };
    });
}

export_query!("omp_get_max_active_levels", "OMP_3.0", max_levels);
extern "C" fn max_levels() -> i32 {
    current().max_active_levels.into()
}

export_with_int!("omp_set_max_active_levels", "OMP_3.0", set_max_levels);
pub extern "C" fn set_max_levels(levels: i32) {
    if let Ok(levels) = levels.try_into() {
        update(|icvs| icvs.max_active_levels = Icvs::supported_levels(levels));
    }
}

export_query!("omp_get_supported_active_levels", "OMP_5.0.1", most_levels);
extern "C" fn most_levels() -> i32 {
    Icvs::SUPPORTED_ACTIVE_LEVELS.into()
}

export_query!("omp_get_proc_bind", "OMP_4.0", proc_bind);
extern "C" fn proc_bind() -> i32 {
    current().proc_bind as i32
}

export!(only "omp_get_schedule", "OMP_3.0", schedule);
extern "C" fn schedule(kind: &mut u32, chunk: &mut i32) {
    describe(current_schedule(), kind, chunk);
}

export!(old "omp_get_schedule", "VERSION", libomps_schedule);
export!(old "omp_get_schedule_", "VERSION", libomps_schedule);
extern "C" fn libomps_schedule(kind: &mut u32, chunk: &mut i32) {
    describe(current().schedule(Habits::Libomp), kind, chunk);
}

fn describe(schedule: Schedule, kind: &mut u32, chunk: &mut i32) {
    *kind = schedule.kind as u32 | if schedule.monotonic { MONOTONIC } else { 0 };
    *chunk = schedule.chunk;
}

// libgomp hides the modifier from Fortran, whose programs compare the kind with plain constants.
export!(only "omp_get_schedule_", "OMP_3.0", fortran_schedule::<i32>);
export!("omp_get_schedule_8_", "OMP_3.0", fortran_schedule::<i64>);
extern "C" fn fortran_schedule<Integer: From<i32>>(kind: &mut u32, chunk: &mut Integer) {
    let schedule = current_schedule();
    *kind = schedule.kind as u32;
    *chunk = schedule.chunk.into();
}

export!("omp_set_schedule", "OMP_3.0", set_schedule);
pub extern "C" fn set_schedule(kind: u32, chunk: i32) {
    let monotonic = kind & MONOTONIC != 0;
    if let Some(kind) = ScheduleKind::decode(kind & !MONOTONIC) {
        let schedule = current_schedule().replaced(kind, monotonic, chunk);
        update(|icvs| icvs.schedule = Some(schedule));
    }
}

export!("omp_set_schedule_", "OMP_3.0", fortran_set_schedule::<i32>);
export!(
    "omp_set_schedule_8_",
    "OMP_3.0",
    fortran_set_schedule::<i64>
);
extern "C" fn fortran_set_schedule<Integer: Copy + Into<i64>>(kind: &u32, chunk: &Integer) {
    set_schedule(*kind, saturate((*chunk).into()));
}

export_query!("omp_get_max_teams", "OMP_5.1", max_teams);
extern "C" fn max_teams() -> i32 {
    settings::num_teams().cast_signed()
}

export_with_int!("omp_set_num_teams", "OMP_5.1", set_num_teams);
extern "C" fn set_num_teams(count: i32) {
    if let Ok(count) = count.try_into() {
        settings::set_num_teams(count);
    }
}

export_query!("omp_get_teams_thread_limit", "OMP_5.1", teams_limit);
extern "C" fn teams_limit() -> i32 {
    settings::teams_thread_limit().cast_signed()
}

export_with_int!("omp_set_teams_thread_limit", "OMP_5.1", set_teams_limit);
extern "C" fn set_teams_limit(limit: i32) {
    if let Ok(limit) = limit.try_into() {
        settings::set_teams_thread_limit(limit);
    }
}

export_query!("omp_get_cancellation", "OMP_4.0", cancellation);
extern "C" fn cancellation() -> i32 {
    settings::get().cancellation.into()
}

export_query!("omp_get_max_task_priority", "OMP_4.5", max_task_priority);
extern "C" fn max_task_priority() -> i32 {
    settings::get().max_task_priority
}
