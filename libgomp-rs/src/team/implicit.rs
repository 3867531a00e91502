//! What every thread of a team does at the start and at the end of a region.

use super::barrier::join;
use crate::settings;
use crate::state::implicit::ImplicitTask;
use crate::state::team::{Assignment, Setup, Team};
use crate::sync::barrier::followers;
use crate::thread::{Suspended, Thread};
use crate::trace::Tracer;
use crate::worksharing;

/// Starts the threads that follow this one. The whole team starts in logarithmic time.
#[inline]
pub fn start_followers(team: &Team, own: &Assignment) {
    for thread_num in followers(own.thread_num, team.size()) {
        if let Some(inbox) = &team.member(thread_num).inbox {
            // SAFETY: the worker read its last order before it arrived at that region's join,
            // which the leader saw complete before it began this region.
            unsafe { inbox.post(Some(Assignment { thread_num, ..*own })) };
        }
    }
}

pub struct Entered {
    suspended: Suspended,
    tracer: Option<&'static Tracer>,
}

/// Enters a task that is outside every region. [`resume`] ends it.
///
/// # Safety
/// `task` stays where it is until then.
pub unsafe fn enter_initial(thread: &Thread, task: &mut ImplicitTask) -> Entered {
    Entered {
        // SAFETY: the caller's contract.
        suspended: unsafe { thread.enter(task.anchor()) },
        tracer: None,
    }
}

/// # Safety
/// `task` was made for `assignment` and `setup`, and stays where it is until [`leave`].
#[inline]
pub unsafe fn enter(
    thread: &Thread,
    task: &mut ImplicitTask,
    assignment: &Assignment,
    setup: &Setup,
) -> Entered {
    // SAFETY: the caller's contract.
    let suspended = unsafe { thread.enter(task.anchor()) };
    let context = thread.context();
    context
        .member()
        .counts
        .regions
        .update(|regions| regions + 1);
    thread.take_place();
    (thread.patience.is_crowded).set(context.threads_in_nest > settings::get().usable_cpus);
    let tracer = thread.tracer().inspect(|tracer| {
        let (site, place) = (
            assignment.body as usize,
            [context.thread_num, context.team_size],
        );
        tracer.enter_implicit(site, assignment.trace, place);
    });
    if let Some(plan) = setup.first_loop {
        worksharing::enter(thread, plan);
    }
    Entered { suspended, tracer }
}

#[inline]
pub fn leave(thread: &Thread, entered: &Entered) {
    worksharing::end_loop(thread);
    join(thread);
    resume(thread, entered);
}

/// Goes back to what the thread did before, and waits for nothing.
#[inline]
pub fn resume(thread: &Thread, entered: &Entered) {
    if let Some(tracer) = entered.tracer {
        tracer.leave_implicit();
        tracer.set_closing(false);
    }
    thread.resume(&entered.suspended);
}
