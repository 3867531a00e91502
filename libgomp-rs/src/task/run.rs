//! Runs a task that came from a queue.

use super::completion::{complete, end_family};
use super::enqueue::{enqueue, enqueue_for_all};
use super::event::Event;
use super::in_place::return_to;
use super::publish::publish_all;
use crate::settings::Scheduler;
use crate::state::environment::Environment;
use crate::state::frame::Frame;
use crate::state::task::{Ready, Shape};
use crate::state::taskgroup::Taskgroup;
use crate::state::team::Team;
use crate::thread::Thread;
use crate::trace::Tracer;
use instr::clock;
use instr::event::Kind;
use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

/// After a task this long, a warm cache is worth less than an even advance through the graph. Its
/// successors then wait their turn in the global queue.
const LONG_MICROSECONDS: u64 = 1000;

/// Whether the current task's region or taskgroup has been cancelled.
#[inline]
pub fn is_cancelled(thread: &Thread) -> bool {
    is_cancelled_in(thread.context().team(), thread.environment().group())
}

#[inline]
fn is_cancelled_in(team: &Team, group: &Taskgroup) -> bool {
    team.cancellation && (team.is_cancelled.load(Relaxed) || group.is_cancelled())
}

/// It lies off the stack, so that a level of a recursion costs little more than the body's frame.
struct Record {
    frame: Frame,
    environment: Environment,
    task: Ready,
    is_discarded: bool,
    /// For a task with dependences.
    started_at: Option<u64>,
    tracer: Option<&'static Tracer>,
}

/// The thread's current task.
#[must_use]
pub struct Started(NonNull<Record>);

impl Started {
    /// The thread has no private tasks.
    #[inline]
    pub fn new(thread: &Thread, task: Ready, kind: Kind) -> Self {
        let (context, below) = (thread.context(), thread.environment());
        if task.is_piece {
            context.team().queued_pieces.fetch_sub(1, Relaxed);
        }
        let stamp = context.member().next_stamp();
        let environment = Environment {
            // Only its parent waits for a child, and that is on this thread.
            awaited: match task.parent == thread.frame().family.get() {
                true => below.awaited,
                false => &*task,
            },
            is_final: Cell::new(task.is_final),
            below,
            ..Environment::new(task.controls, task.group, &task.parent().lineage, stamp)
        };
        let block = thread.blocks.create(Record {
            frame: Frame::above(thread.frame()),
            environment,
            is_discarded: task.shape != Shape::Constructed
                && is_cancelled_in(context.team(), task.group()),
            tracer: (thread.tracer()).inspect(|it| it.enter_deferred(kind, &task.creation())),
            started_at: task.node.as_ref().map(|_| clock::now()),
            task,
        });
        // SAFETY: the block stays until `finish` has put back what was current.
        unsafe {
            let record = block.as_ref();
            record.frame.environment.set(&record.environment);
            thread.stack().current.set(&record.frame);
            thread.set_environment(&record.environment);
        }
        Self(block)
    }

    /// Calls the body.
    ///
    /// # Safety
    /// This is the only call.
    #[inline(always)]
    pub unsafe fn call(&self) {
        // SAFETY: the task's creator gave this body for this data.
        unsafe {
            let record = self.0.as_ref();
            if !record.is_discarded {
                (record.task.body)(record.task.data());
            }
        }
    }

    /// Whether nothing but the end of `group` waits for the task, whose body has returned.
    #[inline]
    pub fn is_awaited_only_by(&self, thread: &Thread, group: *const Taskgroup) -> bool {
        // SAFETY: the block is this handle's, and the task below is suspended.
        let (record, below) = unsafe { (self.0.as_ref(), &*self.0.as_ref().frame.below) };
        let task = &record.task;
        std::ptr::eq(thread.frame(), &record.frame)
            && task.group == group
            && task.node.is_none()
            && task.event == 0
            && (task.parent == below.family.get() || task.parent().unfinished.is_orphaned())
    }

    /// Completes the task. Returns a successor that this has made ready, whose inputs are in this
    /// thread's cache; the caller runs or queues it.
    #[inline]
    pub fn finish(self, thread: &Thread) -> Option<Ready> {
        // SAFETY: the block is this handle's. Nothing points to it once the task is not current.
        let record = unsafe {
            let record = self.0.as_ref();
            return_to(thread, &record.frame);
            publish_all(thread);
            end_family(thread, &record.frame);
            thread.stack().current.set(record.frame.below);
            thread.set_environment(record.environment.below);
            let record = self.0.read();
            thread.blocks.free(self.0.cast(), Layout::new::<Record>());
            record
        };
        record.tracer.inspect(|tracer| tracer.leave());
        let task = match record.task.event {
            0 => record.task,
            _ => end_detached_body(record.task, record.is_discarded)?,
        };
        let is_long = |started| clock::now() > started + thread.patience.ticks(LONG_MICROSECONDS);
        let (was_long, mut next) = (record.started_at.is_some_and(is_long), None);
        let team = thread.context().team();
        complete(thread, team, task, |successor| {
            if was_long || successor.priority != 0 || team.scheduler == Scheduler::Global {
                enqueue_for_all(thread, successor);
            } else if next.is_none() {
                next = Some(successor);
            } else {
                enqueue(thread, successor);
            }
        });
        next
    }
}

/// Returns the task unless it must wait for its event.
#[cold]
fn end_detached_body(task: Ready, is_discarded: bool) -> Option<Ready> {
    // SAFETY: the record holds the body's half, and its body ends once.
    let body_half = unsafe { Event::from_handle(task.event) };
    // A discarded body may have been the one to arrange for the event. Since this half never
    // arrives, fulfilling it anyway does nothing.
    (is_discarded || body_half.arrive()).then_some(task)
}
