//! What a waiting thread does when it has found no task: it searches on, asks for private ones,
//! and at last sleeps.

use super::enqueue::wake_one_idle;
use super::publish::request_private_tasks;
use super::reach::Reach;
use super::search::{Found, Search};
use crate::state::task::Ready;
use crate::sync::primitive::fence;
use crate::thread::Thread;
use host_process::diagnostic;
use instr::clock;
use instr::event::Kind;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// The most polls between two searches. Each search disturbs the threads that are at work.
const LONGEST_GAP: u32 = 16;
/// The longest time between two requests for private tasks, which disturb them more.
const LONGEST_REQUEST_GAP_MICROSECONDS: u64 = 32;

/// Waits for a task to turn up. Returns `None` once `is_over`, or if that can never be.
#[inline(never)]
pub fn idle(thread: &Thread, search: &mut Search, is_over: &impl Fn() -> bool) -> Option<Ready> {
    let kind = match search.reach {
        Reach::Any => Kind::BarrierIdle,
        Reach::Own { .. }
            if search.team.is_abandoned.load(Relaxed) && !search.team.has_detached() =>
        {
            return give_up(is_over);
        }
        Reach::Own { .. } => Kind::TaskwaitPending,
    };
    let tracer = thread.tracer();
    tracer.inspect(|tracer| tracer.begin_idle(kind));
    let mut spinner = thread.patience.spinner();
    let (mut gap, mut polls, mut searched_at) = (1, 0, 0);
    let (mut request_gap, mut request_at) = (1, 0);
    let found = loop {
        if is_over() {
            break None;
        }
        if !spinner.spin() {
            if let Some(found) = sleep(thread, search, is_over) {
                searched_at = clock::now();
                break Some(found);
            }
            (spinner, gap, polls) = (thread.patience.spinner(), 1, 0);
        }
        polls += 1;
        if polls < gap && !spinner.is_yielding() {
            continue;
        }
        (gap, polls) = (LONGEST_GAP.min(2 * gap), 0);
        if !search.is_worthwhile() {
            continue;
        }
        searched_at = clock::now();
        let found = if searched_at >= request_at && search.member.counts.restraint.allows_theft() {
            let found = search_everywhere(thread, search, is_over, &mut searched_at);
            request_gap = LONGEST_REQUEST_GAP_MICROSECONDS.min(2 * request_gap);
            request_at = clock::now() + thread.patience.ticks(request_gap);
            found
        } else {
            search.find(is_over)
        };
        if found.is_some() {
            break found;
        }
    };
    if let Some(tracer) = tracer {
        let was_shared = found.as_ref().is_some_and(|found| found.was_shared);
        tracer.end_idle(
            kind,
            if was_shared {
                searched_at
            } else {
                clock::now()
            },
        );
        if was_shared {
            tracer.queue_access(searched_at);
        }
    }
    found.map(|found| found.task)
}

/// Searches the queues, and then the private stacks too. `searched_at` follows its last try.
fn search_everywhere(
    thread: &Thread,
    search: &mut Search,
    is_over: &impl Fn() -> bool,
    searched_at: &mut u64,
) -> Option<Found> {
    search.remember_failures();
    let mut found = search.find(is_over);
    let mut try_again = |search: &mut Search| {
        *searched_at = clock::now();
        search.find(is_over)
    };
    if found.is_none()
        && request_private_tasks(thread, || {
            found = try_again(search);
            found.is_some() || is_over()
        })
    {
        search.remember_failures();
        found = try_again(search);
    }
    found
}

/// Says what this thread would wake for, searches once more, and sleeps if that finds nothing.
#[cold]
fn sleep(thread: &Thread, search: &mut Search, is_over: &impl Fn() -> bool) -> Option<Found> {
    let (team, member, reach) = (search.team, search.member, search.reach);
    // The last search must see every task.
    member.counts.restraint.forget();
    let mut found = None;
    let mut last_search = |search: &mut Search| {
        is_over() || {
            found = search_everywhere(thread, search, is_over, &mut 0);
            found.is_some() || is_over()
        }
    };
    match reach {
        Reach::Any if !search.is_worthwhile() => {
            (member.parker).park_unless(|| is_over() || search.is_worthwhile());
        }
        Reach::Any => {
            member.parker.park_unless(|| {
                team.idle.enter(member.thread_num);
                fence(SeqCst);
                last_search(search)
            });
            let was_claimed = team.idle.leave(member.thread_num);
            // Makes the claimer's task, and any barrier that it came after, visible.
            fence(SeqCst);
            if was_claimed && (found.is_some() || is_over()) && search.has_queued_tasks() {
                wake_one_idle(team);
            }
        }
        Reach::Own { .. } => {
            let waits = reach
                .waits()
                .map(|wait| wait.map_or(ptr::null(), ptr::from_ref));
            member.interest.declare(waits);
            team.waiters_asleep.fetch_add(1, Relaxed);
            member.parker.park_unless(|| last_search(search));
            team.waiters_asleep.fetch_sub(1, Relaxed);
            member.interest.declare([ptr::null(); 2]);
        }
    }
    found
}

/// Ends a wait in the child of a `fork`, whose tasks were running on threads that it lacks.
#[cold]
fn give_up(is_over: &impl Fn() -> bool) -> Option<Ready> {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !is_over() && !HAS_WARNED.swap(true, Relaxed) {
        diagnostic::warn("a forked child does not wait for tasks that other threads were running");
    }
    None
}
