//! Defers a task onto the thread's private stack.

use super::defer::defer;
use super::enqueue::{announce, held_up_sleepers};
use super::in_place::{copy_data, make_final};
use super::publish::{publish_all, with_slots};
use super::record::Request;
use super::run::is_cancelled;
use crate::settings::Scheduler;
use crate::state::slots::fits_slot;
use crate::state::task::Body;
use crate::sync::membarrier;
use crate::sync::primitive::fence;
use crate::thread::Thread;
use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;

/// A stack that has grown by this much is published, so that the team's backlog counts its tasks.
const MOST_UNCOUNTED: u32 = 128;
/// Running and vacated slots take room too. A thread that has none left queues its tasks.
const SLOTS_PER_TASK: usize = 8;
const MOST_SLOTS: usize = 2048;

/// Whether the next push can succeed, given the cut-off's `room`.
#[inline]
pub fn make_room(thread: &Thread, room: u32) -> bool {
    let (team, member) = (thread.context().team(), thread.context().member());
    if team.scheduler == Scheduler::Global {
        return false;
    }
    let capacity = MOST_SLOTS.min(SLOTS_PER_TASK * team.task_limit as usize);
    let extended = with_slots(thread, |slots| {
        let pushes = MOST_UNCOUNTED.saturating_sub(slots.len()).min(room);
        (slots.is_open() && pushes != 0).then(|| slots.open(pushes, capacity))
    });
    if let Some(has_room) = extended {
        return has_room;
    }
    publish_all(thread);
    // Tasks stay private only behind a public one, and behind none that has a priority.
    let is_first = member.queue.is_empty();
    let is_outranked = team.has_priorities && !team.global_queue.is_empty();
    !is_first && !is_outranked && offer(thread, MOST_UNCOUNTED.min(room), capacity)
}

/// Opens the thread's slots, unless a thread that could run their tasks is asleep.
fn offer(thread: &Thread, pushes: u32, capacity: usize) -> bool {
    let (team, thread_num) = (thread.context().team(), thread.context().thread_num);
    let has_sleepers = || {
        !team.idle.is_empty()
            || held_up_sleepers(team, thread.environment())
                .next()
                .is_some()
    };
    if has_sleepers() {
        return false;
    }
    let opened = with_slots(thread, |slots| {
        if slots.public_tasks_due != 0 {
            slots.public_tasks_due -= 1;
            return None;
        }
        (slots.team, slots.thread_num) = (team, thread_num);
        slots.is_recorded = thread.tracer().is_some();
        Some(slots.open(pushes, capacity))
    });
    let Some(has_room) = opened else {
        return false;
    };
    announce(thread);
    let is_symmetric = team.size() > 1 && !membarrier::is_available();
    // SAFETY: the stack is this thread's, and the caller has withdrawn any offer.
    unsafe { thread.stack().slots.offer(is_symmetric) };
    // Pairs with the fence before a sleeper's last search: it sees the offer, or is seen here.
    fence(SeqCst);
    if has_sleepers() {
        publish_all(thread);
        return false;
    }
    has_room
}

/// Defers a task if the slots have room, and says whether it did.
///
/// # Safety
/// `body` may be called with a copy of the `size` bytes at `data`, which fit a slot.
#[inline(always)]
pub unsafe fn push(
    thread: &Thread,
    body: Body,
    site: usize,
    data: *mut c_void,
    size: usize,
) -> bool {
    with_slots(thread, |slots| {
        // SAFETY: the caller's contract.
        let slot = unsafe { slots.push(thread.stack().current.get(), body, data, size) };
        if let (Some(slot), Some(tracer)) = (slot, thread.tracer()) {
            slot.set_creation(tracer.create_privately(site));
        }
        slot.is_some()
    })
}

/// Defers a task that has no dependences, event or priority: privately, if there still is room.
///
/// # Safety
/// The request's functions and pointers are as GCC passes them.
#[inline]
pub unsafe fn defer_privately(thread: &Thread, request: &Request) {
    let is_plain = request.copy.is_none() && request.bounds.is_none() && !request.is_final;
    let mut boxed;
    // SAFETY: the caller's contract. The box moves into the task, which frees it.
    unsafe {
        let request = if is_plain
            && fits_slot(request.size, request.alignment)
            && !thread.context().team().cancellation
        {
            *request
        } else {
            boxed = Boxed::new(thread, request);
            let data = (&raw mut boxed).cast();
            Request {
                site: request.site,
                owns_objects: true,
                ..Request::new(Boxed::run, data, size_of::<Boxed>(), align_of::<Boxed>())
            }
        };
        if !push(
            thread,
            request.body,
            request.site,
            request.data,
            request.size,
        ) {
            defer(thread, &request);
        }
    }
}

/// Stands in a slot for a task that needs more than a call, or whose data must not move.
struct Boxed {
    body: Body,
    data: NonNull<u8>,
    layout: Layout,
    is_final: bool,
    owns_objects: bool,
    /// It is copied in whole words.
    _padding: [u8; 6],
}

impl Boxed {
    /// # Safety
    /// As for [`defer_privately`].
    #[inline]
    unsafe fn new(thread: &Thread, request: &Request) -> Self {
        let layout = request.data_layout();
        let data = thread.blocks.allocate(layout);
        // SAFETY: the caller's contract; the block has room.
        unsafe { copy_data(thread, request, data.as_ptr().cast()) };
        Self {
            body: request.body,
            data,
            layout,
            is_final: request.is_final,
            owns_objects: request.owns_objects,
            _padding: [0; 6],
        }
    }

    /// # Safety
    /// `this` is a [`Boxed`], and runs once.
    unsafe extern "C" fn run(this: *mut c_void) {
        let thread = Thread::current();
        // SAFETY: the caller's contract.
        unsafe {
            let this = &*this.cast::<Self>();
            if this.owns_objects || !is_cancelled(thread) {
                if this.is_final {
                    make_final(thread);
                }
                (this.body)(this.data.as_ptr().cast());
            }
            thread.blocks.free(this.data, this.layout);
        }
    }
}
