//! A task with clauses that its creator runs at once.

use super::event::{Event, Sequel};
use super::in_place::{clear_frame, copy_data, make_final};
use super::publish::publish_children;
use super::reach::Reach;
use super::record::Request;
use super::run::is_cancelled;
use super::taskwait::{DependenceWait, record_wait};
use super::wait::run_until;
use crate::state::dependences::Dependences;
use crate::state::frame::Frame;
use crate::thread::Thread;
use crate::trace::Tracer;
use instr::event::{Awaited, InPlace};
use std::ffi::c_void;
use std::ptr::NonNull;

/// It lies off the stack, so that a level of a recursion costs little more than the body's frame.
struct Record {
    frame: Frame,
    request: Request<'static>,
    why: InPlace,
    /// Only for the trace.
    dependences: Option<Box<Dependences>>,
    wait: Option<DependenceWait>,
    /// The creator's own data dies with this task anyway, so a copy is made only if it must be built.
    copy: Option<NonNull<u8>>,
    body_half: Option<Event>,
    tracer: Option<&'static Tracer>,
}

#[must_use]
pub struct Undeferred(NonNull<Record>);

impl Undeferred {
    pub(super) fn new(thread: &Thread, request: &Request, why: InPlace) -> Self {
        let dependences = request.dependences;
        let unmet = dependences.filter(|_| why != InPlace::CutOff);
        Self(thread.blocks.create(Record {
            frame: Frame::above(thread.frame()),
            request: Request {
                dependences: None,
                ..*request
            },
            why,
            dependences: (thread.tracer().and(dependences)).map(|it| Box::new(it.clone())),
            wait: unmet.and_then(|dependences| DependenceWait::begin(thread, dependences)),
            copy: None,
            body_half: None,
            tracer: None,
        }))
    }

    /// # Safety
    /// The request's functions and pointers are as GCC passes them, and still valid.
    #[inline(always)]
    pub unsafe fn run(self) {
        let (thread, record) = (Thread::current(), self.0.as_ptr());
        // SAFETY: the caller's contract. The block is this handle's, and stays until the task ends.
        unsafe {
            if let Some(wait) = (*record).wait.take() {
                wait.finish(thread);
            }
            if let Some(data) = begin(thread, record) {
                ((*record).request.body)(data);
                end(thread, record);
            }
            thread.blocks.destroy(self.0);
        }
    }
}

/// After cancellation a task is not created, unless its objects exist and must be destroyed.
#[inline]
pub fn is_discarded(thread: &Thread, request: &Request) -> bool {
    is_cancelled(thread) && (!request.owns_objects || request.copy.is_some())
}

/// Makes the task current and returns its data, unless it has been cancelled meanwhile.
///
/// # Safety
/// As for [`Undeferred::run`].
#[inline(never)]
unsafe fn begin(thread: &Thread, record: *mut Record) -> Option<*mut c_void> {
    // SAFETY: the caller's contract. Nothing else points to the record before its frame is current.
    unsafe {
        let this = &mut *record;
        let request = &this.request;
        if request.detach.is_some() {
            let (body_half, event) = Event::pair(Sequel::Wake(thread.parker));
            request.hand_over(event.into_handle());
            this.body_half = Some(body_half);
        } else if is_discarded(thread, request) {
            return None;
        }
        if request.copy.is_some() || request.bounds.is_some() {
            let copy = thread.blocks.allocate(request.data_layout());
            copy_data(thread, request, copy.as_ptr().cast());
            this.copy = Some(copy);
        }
        this.tracer = thread.tracer().inspect(|tracer| {
            let id = (this.dependences.as_deref()).map(|items| tracer.dependences(items));
            tracer.enter_in_place(request.site, this.why, id);
        });
        let data = this.copy.map_or(request.data, |copy| copy.as_ptr().cast());
        let (stack, is_final) = (thread.stack(), request.is_final);
        (stack.cut_off).update(|nested| nested + u32::from(this.why == InPlace::CutOff));
        stack.current.set(&raw const (*record).frame);
        if is_final {
            make_final(thread);
        }
        Some(data)
    }
}

/// # Safety
/// The task is current, and its body has returned.
#[inline(never)]
unsafe fn end(thread: &Thread, record: *mut Record) {
    // SAFETY: the caller's contract; `begin` allocated the copy.
    let this = unsafe { &*record };
    // SAFETY: as above.
    unsafe { clear_frame(&this.frame) };
    let stack = thread.stack();
    stack.current.set(this.frame.below);
    (stack.cut_off).update(|nested| nested - u32::from(this.why == InPlace::CutOff));
    this.tracer.inspect(|tracer| tracer.leave());
    if let Some(copy) = this.copy {
        // SAFETY: as above.
        unsafe { thread.blocks.free(copy, this.request.data_layout()) };
    }
    // An undeferred task holds up its creator until it is complete, so for its event too.
    if let Some(body_half) = this.body_half.as_ref().filter(|half| !half.arrive()) {
        publish_children(thread);
        let wait = || run_until(thread, Reach::of_event(thread), || body_half.is_complete());
        record_wait(thread, Awaited::Event, 0, Some(wait));
    }
}
