//! Turns private tasks into queued ones: on their own thread, or by force from an idle one.

use super::enqueue::{Audience, wake_held_up};
use super::record::{Parent, Request};
use crate::state::frame::Frame;
use crate::state::slots::{Occupied, SLOT_ALIGNMENT, Slots};
use crate::state::task::{Creation, Ready, queue_time};
use crate::state::team::{Member, Team};
use crate::sync::biased;
use crate::thread::Thread;
use instr::clock;
use smallvec::SmallVec;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

/// How long a thread has to answer a request: a few times what it costs to go on without it.
const ANSWER_MICROSECONDS: u64 = 30;
/// A thread that had to be forced then queues this many tasks directly. That costs it about as
/// much as the force did, and keeps force rare.
const PUBLIC_TASKS_AFTER_FORCE: u32 = 128;
const SPINS_PER_LOOK: u32 = 8;

/// Gives `access` the thread's slots, after answering any request for them.
#[inline(always)]
pub fn with_slots<R>(thread: &Thread, access: impl FnOnce(&mut Slots) -> R) -> R {
    // SAFETY: the stack is this thread's, and no caller's `access` comes back here.
    unsafe { (thread.stack().slots).with(|slots| hand_over(thread, slots), access) }
}

/// Queues all of the thread's private tasks. It has no more until it makes a new offer.
#[inline]
pub fn publish_all(thread: &Thread) {
    // SAFETY: the stack is this thread's.
    unsafe { (thread.stack().slots).withdraw(|slots| hand_over(thread, slots)) }
}

/// Queues the current task's private children, so that its frame is the thread's alone.
#[inline]
pub fn publish_children(thread: &Thread) {
    let parent = thread.stack().current.get();
    with_slots(thread, |slots| {
        if slots.has_child(parent) {
            hand_over_children(thread, slots, parent);
        }
    });
}

#[inline(never)]
fn hand_over_children(thread: &Thread, slots: &mut Slots, parent: *const Frame) {
    let mut batch = Batch::new(thread, slots);
    slots.drain_children(parent, |slot| batch.add(slot));
    batch.enqueue();
}

/// `thread` is the caller, which need not be the slots' owner.
#[inline(never)]
fn hand_over(thread: &Thread, slots: &mut Slots) {
    let (mut batch, mut innermost_waiter) = (Batch::new(thread, slots), None);
    slots.drain(|slot| {
        if slot.pending_size().is_some() {
            batch.add(slot);
        } else if note_wait(slot.parent()) {
            innermost_waiter = Some(slot.parent());
        }
    });
    let team = batch.team;
    batch.enqueue();
    if let Some(waiter) = innermost_waiter {
        wake_held_up(team, waiter.visible_environment());
    }
}

/// `parent` runs a private child, so it is in a wait, which the shortest path has not announced.
/// Returns whether that wait is for anything else.
fn note_wait(parent: &Frame) -> bool {
    let Some(family) = parent.family() else {
        return false;
    };
    if !parent.adopts_orphans() {
        family.wait.begin();
    }
    true
}

/// The records of one thread's private tasks, on their way to its queue.
struct Batch<'a> {
    publisher: &'a Thread,
    team: &'a Team,
    owner: &'a Member,
    is_recorded: bool,
    tasks: SmallVec<[Ready; 16]>,
}

impl<'a> Batch<'a> {
    /// The slots are open.
    fn new(publisher: &'a Thread, slots: &Slots) -> Self {
        // SAFETY: open slots name the team that they lie in.
        let team = unsafe { &*slots.team };
        Self {
            publisher,
            team,
            owner: team.member(slots.thread_num),
            is_recorded: slots.is_recorded,
            tasks: SmallVec::new(),
        }
    }

    /// `slot` is pending.
    fn add(&mut self, slot: Occupied) {
        let size = slot.pending_size().unwrap_or_default();
        let request = Request {
            // Where tasks can be cancelled, a private one looks for that by itself.
            owns_objects: true,
            ..Request::new(slot.body(), slot.data(), size, SLOT_ALIGNMENT)
        };
        let parent = Parent {
            frame: slot.parent(),
            environment: slot.parent().visible_environment(),
            member: self.owner,
        };
        let creation = match self.is_recorded {
            true => *slot.creation(),
            false => Creation::default(),
        };
        let task = parent.child(
            &self.publisher.blocks,
            &request,
            creation,
            request.data_layout(),
        );
        // SAFETY: both have room for the data.
        unsafe { ptr::copy_nonoverlapping(slot.data().cast::<u8>(), task.data().cast(), size) };
        self.tasks.push(task);
    }

    fn enqueue(mut self) {
        if !self.tasks.is_empty() && self.team.size() > 1 {
            let now = Some(queue_time());
            self.tasks.iter_mut().for_each(|task| task.queued_at = now);
        }
        // The groups of later tasks are the same, or were opened on the owner's thread.
        if let Some(audience) = self.tasks.first().map(|oldest| Audience::of(oldest)) {
            self.owner.queue.extend(self.tasks.into_iter());
            audience.wake(self.team);
        }
    }
}

/// Asks the team's other threads for their private tasks, and soon takes them by force, unless
/// `is_content` first. Returns whether it has asked any, and all have been answered.
#[inline(never)]
pub fn request_private_tasks(thread: &Thread, mut is_content: impl FnMut() -> bool) -> bool {
    let team = thread.context().team();
    if team.is_abandoned.load(Relaxed) {
        return false;
    }
    let requests = team
        .members
        .iter()
        .filter_map(|member| member.stack.slots.request());
    let mut requests: SmallVec<[_; 4]> = requests.collect();
    if requests.is_empty() {
        return false;
    }
    let deadline = clock::now() + thread.patience.ticks(ANSWER_MICROSECONDS);
    loop {
        requests.retain(|request| !request.is_answered());
        if requests.is_empty() || is_content() {
            return requests.is_empty();
        }
        if clock::now() >= deadline {
            biased::Request::enforce(&requests, |slots| {
                hand_over(thread, slots);
                slots.public_tasks_due = PUBLIC_TASKS_AFTER_FORCE;
            });
            return true;
        }
        match thread.patience.is_crowded.get() {
            true => std::thread::yield_now(),
            false => (0..SPINS_PER_LOOK).for_each(|_| std::hint::spin_loop()),
        }
    }
}
