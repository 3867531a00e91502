//! `cancel` and cancellation points.

use crate::task;
use crate::thread::Thread;
use std::sync::atomic::Ordering::{Relaxed, Release};

#[derive(Clone, Copy)]
pub enum Cancellable {
    Parallel,
    /// A loop or sections. It ends with a barrier, so its phase names it.
    Workshare,
    Taskgroup,
}

/// Returns whether the thread must go to the end of the construct.
pub fn cancel(thread: &Thread, construct: Cancellable) -> bool {
    let context = thread.context();
    let team = context.team();
    if !team.cancellation {
        return false;
    }
    match construct {
        Cancellable::Workshare => {
            (team.cancelled_workshare).store(context.member().phase(), Relaxed)
        }
        Cancellable::Taskgroup => thread.environment().group().cancel(),
        Cancellable::Parallel if context.is_in_region() => {
            // Release: whoever sees this also sees the barriers that were complete before it.
            team.is_cancelled.store(true, Release);
            team.wake_all();
        }
        Cancellable::Parallel => {}
    }
    true
}

pub fn is_cancelled(thread: &Thread, construct: Cancellable) -> bool {
    let context = thread.context();
    let team = context.team();
    team.cancellation
        && match construct {
            Cancellable::Parallel => team.is_cancelled.load(Relaxed),
            Cancellable::Workshare => {
                team.cancelled_workshare.load(Relaxed) == context.member().phase()
            }
            Cancellable::Taskgroup => task::is_cancelled(thread),
        }
}
