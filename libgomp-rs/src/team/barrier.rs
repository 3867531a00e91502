//! A team's barriers. Each thread first waits for its own descendants, and only then arrives. So a
//! complete barrier has no task left, and nobody has to count the team's tasks.

use crate::state::team::Team;
use crate::sync::barrier::{Barrier, followers};
use crate::task::{wait_at_barrier, wait_for_descendants};
use crate::thread::{self, Thread};
use instr::event::Kind;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// What the caller of a barrier does if the region has been cancelled.
#[derive(Clone, Copy, PartialEq)]
pub enum IfCancelled {
    Leaves,
    GoesOn,
}

/// Returns true if the region was cancelled before the whole team had arrived.
#[inline]
pub fn barrier(thread: &Thread, caller: IfCancelled) -> bool {
    let context = thread.context();
    let (team, member) = (context.team(), context.member());
    let tracer = thread.tracer().filter(|_| context.is_in_region());
    tracer.inspect(|tracer| tracer.begin_after_work(Kind::Barrier, [thread::caller() as u64, 0]));
    wait_for_descendants(thread, || team.is_abandoned.load(Relaxed));
    let round = member.counts.barriers.get() + 1;
    let gives_up = || team.is_cancelled.load(Acquire) || team.is_abandoned.load(Relaxed);
    let has_passed =
        !gives_up() && (context.team_size == 1 || meet(thread, &team.barrier, round, gives_up));
    if has_passed {
        member.counts.barriers.set(round);
        wake_followers(team, context.thread_num);
    } else {
        meet_stragglers(thread, caller);
    }
    // What the thread ran at the barrier does not descend from its implicit task.
    thread.environment().stamp.set(member.next_stamp());
    tracer.inspect(|tracer| tracer.end(Kind::Barrier, []));
    !has_passed && team.is_cancelled.load(Relaxed)
}

#[cold]
fn meet_stragglers(thread: &Thread, caller: IfCancelled) {
    let team = thread.context().team();
    let is_abandoned = || team.is_abandoned.load(Relaxed);
    if is_abandoned() {
        return;
    }
    let rounds = team.stragglers.rounds();
    // Once they have gone on together, one may be reading another's `copyprivate` variables.
    if caller == IfCancelled::Leaves && rounds == 0 {
        return;
    }
    if team.stragglers.arrive() {
        team.wake_all();
    }
    wait_at_barrier(thread, || {
        team.stragglers.rounds() > rounds || is_abandoned()
    });
}

/// The barrier that ends a region. Sleeping workers stay asleep until they are needed again,
/// unless they have records to write.
#[inline]
pub fn join(thread: &Thread) {
    let context = thread.context();
    let team = context.team();
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.begin_after_work(Kind::Barrier, [0, 1]));
    let is_abandoned = || team.is_abandoned.load(Relaxed);
    wait_for_descendants(thread, is_abandoned);
    // A thread that comes here without having seen a cancellation has skipped no barrier.
    if team.is_cancelled.load(Relaxed) && !is_abandoned() && team.stragglers.leave() {
        team.wake_all();
    }
    team.check_wear(context.member(), context.cursor.singles.get());
    if context.team_size > 1 {
        let is_recorded = context.is_recorded;
        (tracer.filter(|_| context.thread_num != 0)).inspect(|tracer| tracer.set_closing(true));
        meet(
            thread,
            &team.join,
            context.member().counts.regions.get(),
            is_abandoned,
        );
        if is_recorded {
            wake_followers(team, context.thread_num);
        }
    }
    tracer.inspect(|tracer| tracer.end(Kind::Barrier, []));
}

/// Returns whether the round is complete.
#[inline]
fn meet(thread: &Thread, barrier: &Barrier, round: u64, gives_up: impl Fn() -> bool) -> bool {
    let context = thread.context();
    if barrier.arrive(context.thread_num, round) {
        if context.thread_num != 0 {
            context.team().member(0).parker.unpark();
        }
        return true;
    }
    wait_at_barrier(thread, || barrier.is_complete(round) || gives_up());
    barrier.is_complete(round)
}

#[inline]
fn wake_followers(team: &Team, thread_num: u32) {
    for follower in followers(thread_num, team.size()) {
        team.member(follower).parker.unpark();
    }
}
