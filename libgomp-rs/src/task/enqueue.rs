//! Queues ready tasks, and wakes the threads that may run them.

use crate::settings::Scheduler;
use crate::state::environment::Environment;
use crate::state::task::{Ready, Task};
use crate::state::team::{Member, Team};
use crate::state::waiting::Wait;
use crate::sync::primitive::fence;
use crate::thread::Thread;
use instr::clock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// For how many barriers after a task a team goes on looking for more.
const PHASES_OF_WATCH: u64 = 16;

/// Who may be waiting for a task. It is taken before the task is queued, and may be gone.
#[derive(Clone, Copy)]
pub struct Audience([(*const Wait, u32); 2]);

impl Audience {
    #[inline]
    pub fn of(task: &Task) -> Self {
        Self(
            task.waits()
                .map(|wait| (std::ptr::from_ref(wait), wait.thread_num)),
        )
    }

    /// Call this after the task has been queued.
    #[inline]
    pub fn wake(&self, team: &Team) {
        // Pairs with the fence before a sleeper's last search.
        fence(SeqCst);
        wake_one_idle(team);
        if team.waiters_asleep.load(Relaxed) != 0 {
            let sleeper = |&(wait, thread_num)| team.sleeper_in(wait, thread_num);
            (self.0.iter().filter_map(sleeper)).for_each(|member| member.parker.unpark());
        }
    }
}

/// The threads that sleep in a wait which a running task, that sees `environment`, holds up.
#[inline]
pub fn held_up_sleepers<'a>(
    team: &'a Team,
    environment: &'a Environment,
) -> impl Iterator<Item = &'a Member> {
    let awaited = (environment.awaited()).filter(|_| team.waiters_asleep.load(Relaxed) != 0);
    let waits = awaited
        .into_iter()
        .flat_map(Task::and_held_up)
        .flat_map(Task::waits);
    waits.filter_map(|wait| team.sleeper_in(wait, wait.thread_num))
}

/// Wakes those, since the task has begun a wait in which they can help.
#[inline]
pub fn wake_held_up(team: &Team, environment: &Environment) {
    if environment.awaited().is_some() {
        // Pairs with the fence before a sleeper's last search.
        fence(SeqCst);
        held_up_sleepers(team, environment).for_each(|member| member.parker.unpark());
    }
}

#[inline]
pub fn wake_one_idle(team: &Team) {
    if let Some(sleeper) = team.idle.claim() {
        team.member(sleeper).parker.unpark();
    }
}

/// Tells the team that a task is being created, so that its barriers must look for tasks. A team
/// that has none spins and sleeps at its barriers without a write to any shared line.
#[inline]
pub fn announce(thread: &Thread) {
    let (team, member) = (thread.context().team(), thread.context().member());
    if team.tasks_until.load(Relaxed) < member.phase() + PHASES_OF_WATCH / 2 {
        extend_watch(team, member.phase());
    }
}

#[cold]
fn extend_watch(team: &Team, phase: u64) {
    if team.tasks_until.fetch_max(phase + PHASES_OF_WATCH, Relaxed) < phase {
        team.wake_all();
    }
}

/// Queues a task of the thread's current team.
#[inline]
pub fn enqueue(thread: &Thread, task: Ready) {
    let context = thread.context();
    let team = context.team();
    if task.priority != 0 || team.scheduler == Scheduler::Global {
        enqueue_for_all(thread, task);
    } else if context.team_size == 1 {
        context.member().queue.push(task, 0);
    } else {
        let audience = Audience::of(&task);
        context.member().queue.push(task, 0);
        audience.wake(team);
    }
}

/// As [`enqueue`], for a part of a taskloop.
pub fn enqueue_piece(thread: &Thread, mut task: Ready) {
    thread.context().team().queued_pieces.fetch_add(1, Relaxed);
    task.is_piece = true;
    enqueue(thread, task);
}

/// Puts a task of the thread's current team on the global queue.
pub fn enqueue_for_all(thread: &Thread, task: Ready) {
    let since = thread.tracer().map(|tracer| (tracer, clock::now()));
    enqueue_globally(thread.context().team(), task);
    since.inspect(|(tracer, ticks)| tracer.queue_access(*ticks));
}

/// Queues a task from any thread. The caller keeps `team` alive.
pub fn enqueue_globally(team: &Team, task: Ready) {
    let (audience, priority) = (Audience::of(&task), task.priority);
    team.global_queue.push(task, priority);
    audience.wake(team);
}
