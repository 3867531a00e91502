//! The second step of making a task: it runs at once, waits in a slot, or is queued.

use super::cutoff;
use super::defer::defer;
use super::event::{BodyHalf, CompletionAction};
use super::in_place::required_in_place;
use super::private::{has_slot, push_handle};
use super::reach::Reach;
use super::taskwait::announce_wait;
use super::undeferred::{Undeferred, begin_undeferred};
use super::wait::run_until;
use crate::state::dependences::Dependences;
use crate::state::task::NewTask;
use crate::thread::{FINISH_TASKS, Thread, announce};
use crate::tool::{Awaited, InPlace, TaskDescription};
use std::ptr::NonNull;

/// A task that was not deferred, and has begun. The caller runs it, from as small a stack frame as
/// it can, since a recursion pays for that at each level.
#[must_use]
pub struct Submitted {
    task: NewTask,
    undeferred: Undeferred,
}

/// What the runtime itself knows of a new task. `deferrable` is its `if` clause.
#[cold]
pub fn describe(thread: &Thread, task: &NewTask, deferrable: bool) -> TaskDescription {
    TaskDescription {
        is_undeferred: required_in_place(thread, deferrable).is_some(),
        is_final: task.clauses().is_final || thread.in_final(),
        event: task.event().map(|event| event.addr().get()),
        memory: task.memory(),
        ..TaskDescription::default()
    }
}

/// `deferrable` is the task's `if` clause.
///
/// # Safety
/// The task's data has been written. If it may not be deferred, its `dependences` are met.
#[inline(never)]
pub unsafe fn submit(
    thread: &Thread,
    mut task: NewTask,
    deferrable: bool,
    dependences: Option<&Dependences>,
) -> Option<Submitted> {
    let (clauses, is_detached) = (task.clauses(), task.event().is_some());
    if is_detached {
        thread.context().team().note_detached_task();
    }
    let why = match required_in_place(thread, deferrable) {
        // libgomp makes a team for the first deferred target region, and then waits for no event.
        Some(InPlace::NoTeam)
            if is_detached && deferrable && !thread.in_final() && FINISH_TASKS.get().is_some() =>
        {
            // SAFETY: the caller's contract.
            unsafe { defer(thread, task, dependences) };
            return None;
        }
        Some(why) => why,
        None => {
            let room = cutoff::room(thread);
            let is_blocked = || dependences.is_some() && !thread.current_task().allows(dependences);
            if room != 0 || is_detached || is_blocked() {
                let is_independent = dependences.is_none() && !is_detached && clauses.priority == 0;
                // SAFETY: the caller's contract.
                unsafe {
                    if is_independent && has_slot(thread, room) {
                        task = push_handle(thread, task)?;
                    }
                    defer(thread, task, dependences);
                }
                return None;
            }
            InPlace::CutOff
        }
    };
    // SAFETY: the caller's contract.
    Some(unsafe { Submitted::begin(thread, task, why, dependences) })
}

impl Submitted {
    /// # Safety
    /// The task's data has been written, and its `dependences` are met.
    #[inline(always)]
    pub(super) unsafe fn begin(
        thread: &Thread,
        mut task: NewTask,
        why: InPlace,
        dependences: Option<&Dependences>,
    ) -> Self {
        let (site, is_final) = (task.tool_data().site, task.clauses().is_final);
        let undeferred = begin_undeferred(thread, site, why, is_final, dependences);
        Self { task, undeferred }
    }

    #[inline(always)]
    pub fn run(self) {
        // SAFETY: the contract of `submit`, and this is the task's one run.
        unsafe {
            Thread::current().call_body(self.task.body(), self.task.data());
            self.end();
        }
    }

    /// # Safety
    /// The body has just returned.
    #[inline(never)]
    unsafe fn end(self) {
        let (thread, event) = (Thread::current(), self.task.event());
        // SAFETY: the caller's contract.
        unsafe {
            self.undeferred.end(thread);
            self.task.free(&thread.blocks);
            event.inspect(|&event| wait_for_event(thread, event));
        }
    }
}

/// An undeferred task holds up its creator until it is complete, so for its event too.
///
/// # Safety
/// `event` is that of a task whose body has just returned.
#[cold]
unsafe fn wait_for_event(thread: &Thread, event: NonNull<()>) {
    // SAFETY: the caller's contract.
    let (body_half, is_fulfilled) = unsafe {
        let body_half = BodyHalf::take(event);
        let action = body_half.arrive(CompletionAction::Wake(thread.parker));
        (body_half, action.is_some())
    };
    if !is_fulfilled {
        let wait = || run_until(thread, Reach::of_event(thread), || body_half.is_complete());
        announce_wait(thread, Awaited::Event, wait);
    }
    announce!(thread, undeferred_task_complete());
}
