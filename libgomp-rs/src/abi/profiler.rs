//! The calls of `include/gomp_profiler.h`.

use crate::thread::{self, Thread};
use crate::trace::{self, Tracer};
use instr::event::{Kind, Mark};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

/// Exports a call under the name that the header looks for, and under its plain name.
macro_rules! export_call {
    ($name:ident) => {
        export!(only_with_caller concat!("gomp_rs_", stringify!($name)), "GOMP_RS_1.0", $name);
        export_unprefixed_alias!($name);
    };
}

fn tracer() -> Option<&'static Tracer> {
    let thread = Thread::current();
    thread.refresh_recording();
    thread.tracer()
}

export_call!(set_profiled_filename);
unsafe extern "C" fn set_profiled_filename(path: *const c_char) {
    // A file that the environment names is opened here, and so comes first.
    let thread = Thread::current();
    if path.is_null() {
        return host_process::diagnostic::warn("set_profiled_filename got a null pointer");
    }
    // SAFETY: the header asks for a C string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    trace::start_named(path.into(), thread.open_tracer());
    thread.refresh_recording();
}

macro_rules! export_mark {
    ($name:ident, $mark:ident) => {
        export_call!($name);
        extern "C" fn $name() {
            tracer().inspect(|tracer| tracer.mark(Mark::$mark));
        }
    };
}

export_mark!(set_sequential_start, SequentialStart);
export_mark!(set_sequential_end, SequentialEnd);
export_mark!(set_parallel_start, ParallelStart);
export_mark!(set_parallel_end, ParallelEnd);

export_call!(get_event_id);
unsafe extern "C" fn get_event_id(name: *const c_char) -> i32 {
    // SAFETY: the header asks for a C string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    instr::recorder::name_id(name.unwrap_or_default().to_bytes()) as i32
}

export_call!(instr_event_start);
extern "C" fn instr_event_start(name: u32) {
    if let Some(tracer) = tracer() {
        let [task, parent] = tracer.user_task.get();
        tracer.instant(
            Kind::UserBegin,
            [name.into(), task, parent, thread::caller() as u64],
        );
    }
}

export_call!(instr_event_end);
extern "C" fn instr_event_end(name: u32) {
    if let Some(lane) = tracer().and_then(Tracer::lane) {
        lane.prepare_for_kill(lane.instant(Kind::UserEnd, [name.into()]));
    }
}

export_call!(instr_set);
extern "C" fn instr_set(on: i32) {
    let thread = Thread::current();
    if trace::switch(on != 0)
        && let Some(tracer) = thread.open_tracer()
    {
        tracer.flush_counts();
        tracer.instant(Kind::Recording, [(on != 0).into()]);
    }
    thread.refresh_recording();
}

export_call!(instr_profile_all_write);
extern "C" fn instr_profile_all_write() {
    trace::flush(Thread::current().tracer());
}

export_call!(set_task_id);
extern "C" fn set_task_id(task: u64) {
    let tracer = Thread::current().open_tracer();
    tracer.inspect(|tracer| tracer.user_task.update(|[_, parent]| [task, parent]));
}

export_call!(set_parent_id);
extern "C" fn set_parent_id(parent: u64) {
    let tracer = Thread::current().open_tracer();
    tracer.inspect(|tracer| tracer.user_task.update(|[task, _]| [task, parent]));
}
