//! Which sleeping threads a task or a wait concerns.

use super::environment::Environment;
use super::member::Member;
use super::task::Task;
use super::team::Team;
use super::waiting::WaitId;
use crate::sync::primitive::fence;
use std::sync::atomic::Ordering::SeqCst;

/// The waits that may be for a task, and their threads. It is taken before the task is queued,
/// after which both may be gone.
#[derive(Clone, Copy)]
pub struct WakeSet([(WaitId, u32); 2]);

impl WakeSet {
    #[inline]
    pub fn of(task: &Task) -> Self {
        Self(task.waits().map(|wait| (wait.id(), wait.thread_num())))
    }

    /// Call this after the task has been queued.
    #[inline]
    pub fn wake(&self, team: &Team) {
        // Pairs with the fence before a sleeper's last search.
        fence(SeqCst);
        team.wake_one_idle();
        if team.has_sleeping_waiters() {
            self.sleepers(team)
                .for_each(|member| member.parker().unpark());
        }
    }

    #[inline]
    fn sleepers(self, team: &Team) -> impl Iterator<Item = &Member> {
        let sleeper =
            |(wait, thread_num)| Some(team.member(thread_num)).filter(|it| it.sleeps_in(wait));
        self.0.into_iter().filter_map(sleeper)
    }
}

/// `environment` is what a running task of the team sees.
impl Team {
    /// The threads that sleep in a wait which that task holds up.
    #[inline]
    fn held_up_sleepers<'a>(
        &'a self,
        environment: &'a Environment,
    ) -> impl Iterator<Item = &'a Member> {
        let awaited = environment
            .awaited()
            .filter(|_| self.has_sleeping_waiters());
        let tasks = awaited.into_iter().flat_map(Task::and_held_up);
        tasks.flat_map(|task| WakeSet::of(task).sleepers(self))
    }

    /// Whether a thread is asleep that could come to run that task's children.
    #[inline]
    pub fn has_sleeper_for(&self, environment: &Environment) -> bool {
        !self.idle().is_empty() || self.held_up_sleepers(environment).next().is_some()
    }

    /// Wakes those that the task holds up, since it has begun a wait in which they can help.
    #[inline]
    pub fn wake_held_up(&self, environment: &Environment) {
        if environment.awaited().is_some() {
            // Pairs with the fence before a sleeper's last search.
            fence(SeqCst);
            (self.held_up_sleepers(environment)).for_each(|member| member.parker().unpark());
        }
    }
}
