//! Tasks whose body is the runtime's own, such as deferred target regions.

use super::event::Event;
use super::record::Request;
use super::run::is_cancelled;
use super::spawn::spawn;
use crate::state::dependences::Dependences;
use crate::thread::Thread;
use std::ffi::c_void;
use std::mem::ManuallyDrop;

#[repr(C)]
struct Data<F> {
    /// Filled in for a detached task.
    event: usize,
    closure: F,
}

/// Creates a task that calls `body`, or drops it if the task is cancelled.
pub fn spawn_closure(
    thread: &Thread,
    site: usize,
    dependences: &Dependences,
    body: impl FnOnce() + 'static,
) {
    spawn_with(thread, site, dependences, false, |_| body());
}

/// As [`spawn_closure`], for a task that is complete only once its [`Event`] is fulfilled.
pub fn spawn_detached_closure(
    thread: &Thread,
    site: usize,
    dependences: &Dependences,
    body: impl FnOnce(Event) + 'static,
) {
    let body = |event: Option<Event>| body(event.expect("the task is detached"));
    spawn_with(thread, site, dependences, true, body);
}

fn spawn_with<F: FnOnce(Option<Event>)>(
    thread: &Thread,
    site: usize,
    dependences: &Dependences,
    is_detached: bool,
    closure: F,
) {
    let mut data = ManuallyDrop::new(Data { event: 0, closure });
    let (size, alignment) = (size_of::<Data<F>>(), align_of::<Data<F>>());
    let mut handle = 0;
    let request = Request {
        site,
        dependences: Some(dependences).filter(|dependences| !dependences.is_empty()),
        detach: is_detached.then_some(&raw mut handle),
        owns_objects: true,
        ..Request::new(call::<F>, (&raw mut data).cast(), size, alignment)
    };
    // SAFETY: the data moves into the task, whose body takes it out once.
    unsafe { spawn(thread, &request) }
}

/// # Safety
/// `data` is a `Data<F>`, which this takes over.
unsafe extern "C" fn call<F: FnOnce(Option<Event>)>(data: *mut c_void) {
    // SAFETY: the caller's contract; a handle in the data is this body's to use.
    let (event, closure) = unsafe {
        let Data { event, closure } = data.cast::<Data<F>>().read();
        ((event != 0).then(|| Event::from_handle(event)), closure)
    };
    if !is_cancelled(Thread::current()) {
        closure(event);
    } else if let Some(event) = event {
        event.fulfill();
    }
}
