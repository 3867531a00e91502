//! Tasks whose body is the runtime's own, such as deferred target regions.

use super::defer::defer;
use super::event::Event;
use super::in_place::required_in_place;
use super::run::is_cancelled;
use super::submit::{describe, submit};
use super::taskwait::wait_for_dependences;
use super::wait::wait_for_descendants;
use crate::state::dependences::Dependences;
use crate::state::task::{Clauses, NewTask};
use crate::thread::{FINISH_TASKS, Thread, announce};
use crate::tool::TaskDescription;
use std::alloc::Layout;
use std::ffi::c_void;

struct Data<F> {
    event: Option<Event>,
    closure: F,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Empty,
    Movement,
    /// A target region, which libgomp defers even outside any parallel region.
    Region,
}

/// Creates a task that only orders others.
pub fn spawn_empty(thread: &Thread, site: usize, dependences: &Dependences) {
    spawn_with(thread, site, dependences, Work::Empty, false, |_| {});
}

/// Creates a target task that calls `body`, or drops it if the task is cancelled.
pub fn spawn_closure(
    thread: &Thread,
    site: usize,
    dependences: &Dependences,
    work: Work,
    body: impl FnOnce() + 'static,
) {
    spawn_with(thread, site, dependences, work, false, |_| body());
}

/// As [`spawn_closure`], for a task that is complete only once its [`Event`] is fulfilled.
pub fn spawn_detached_closure(
    thread: &Thread,
    site: usize,
    dependences: &Dependences,
    work: Work,
    body: impl FnOnce(Event) + 'static,
) {
    let body = |event: Option<Event>| body(event.expect("the task is detached"));
    spawn_with(thread, site, dependences, work, true, body);
}

fn spawn_with<F: FnOnce(Option<Event>)>(
    thread: &Thread,
    site: usize,
    dependences: &Dependences,
    work: Work,
    is_detached: bool,
    closure: F,
) {
    let listed = Some(dependences).filter(|it| !it.is_empty());
    // What follows a deferred region must not wait for it here.
    let is_blocked = || listed.is_some() && !thread.current_task().allows(listed);
    let is_deferred = !thread.in_final() && (work == Work::Region || is_blocked());
    let is_undeferred = !is_deferred && required_in_place(thread, true).is_some();
    if is_undeferred {
        wait_for_dependences(thread, dependences);
    } else if !thread.context().is_in_region() && FINISH_TASKS.get().is_none() {
        FINISH_TASKS.set(&(wait_for_descendants as fn(&Thread)));
    }
    let clauses = Clauses {
        owns_objects: true,
        ..Clauses::default()
    };
    // SAFETY: the data moves into the task, whose body takes it out once.
    let submitted = unsafe {
        let mut task = NewTask::allocate(
            &thread.blocks,
            call::<F>,
            site,
            Layout::new::<Data<F>>(),
            clauses,
        );
        let event = is_detached.then(|| Event::detach(&mut task));
        task.data().cast::<Data<F>>().write(Data { event, closure });
        let describe = || TaskDescription {
            is_target: work != Work::Empty,
            is_undeferred,
            memory: 0..0,
            ..describe(thread, &task, true)
        };
        announce!(thread, task_describe(&describe()));
        if is_deferred {
            if is_detached {
                thread.context().team().note_detached_task();
            }
            return defer(thread, task, listed);
        }
        submit(thread, task, true, listed)
    };
    if let Some(task) = submitted {
        task.run();
    }
}

/// # Safety
/// `data` is a `Data<F>`, which this takes over.
unsafe extern "C" fn call<F: FnOnce(Option<Event>)>(data: *mut c_void) {
    // SAFETY: the caller's contract.
    let Data { event, closure } = unsafe { data.cast::<Data<F>>().read() };
    if !is_cancelled(Thread::current()) {
        closure(event);
    } else if let Some(event) = event {
        event.fulfill();
    }
}
