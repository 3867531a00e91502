//! Finds a queued task that a waiting thread may run.

use super::reach::Reach;
use crate::state::member::{Counts, Member};
use crate::state::scheduler::Policy;
use crate::state::task::{Ready, Role, Task, queue_time};
use crate::state::team::Team;
use crate::state::wake_set::WakeSet;
use crate::sync::queue::Queue;
use crate::thread::Thread;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::num::NonZeroU32;

/// The most tasks that one steal takes.
const MOST_STOLEN: usize = 16;
/// The newest tasks of each priority that a waiter considers before its own deque.
const GLANCE: usize = 16;
/// The deques whose lengths a thief compares. Each costs a cache miss.
const SAMPLE: usize = 16;
/// The golden ratio's fraction, in 32 bits.
const SCATTER: u32 = 0x9e37_79b9;

pub struct Found {
    pub task: Ready,
    /// It came from the global queue or from another thread's.
    pub was_shared: bool,
}

pub struct Search<'a> {
    pub team: &'a Team,
    pub member: &'a Member,
    pub counts: &'a Counts,
    pub reach: Reach,
    /// For each member's queue and then the global one, the version that held nothing in reach.
    /// Empty until [`Search::remember_failures`].
    searched: Vec<Option<u32>>,
}

impl<'a> Search<'a> {
    #[inline]
    pub fn new(thread: &'a Thread, reach: Reach) -> Self {
        Self {
            team: thread.context().team(),
            member: thread.context().member(),
            counts: thread.context().counts(),
            reach,
            searched: Vec::new(),
        }
    }

    /// Keeps a thread that goes on searching from locking queues that are full of strangers. A
    /// stranger comes in reach when its parent begins to wait, so each call forgets what was known.
    pub fn remember_failures(&mut self) {
        if matches!(self.reach, Reach::Own(_)) {
            self.searched.clear();
            self.searched.resize(self.team.members().len() + 1, None);
        }
    }

    /// Whether there can be any task to find.
    #[inline]
    pub fn is_worthwhile(&self) -> bool {
        !matches!(self.reach, Reach::Any) || self.team.may_have_tasks(self.counts.phase())
    }

    /// `is_over` is asked again under each queue's lock, since a thread that is slow to leave a
    /// barrier must not take a task that was created after it.
    #[inline]
    pub fn find(&mut self, is_over: &impl Fn() -> bool) -> Option<Found> {
        if !self.is_worthwhile() {
            return None;
        }
        let (team, member, reach) = (self.team, self.member, self.reach);
        let shared = |task| Found {
            task,
            was_shared: true,
        };
        if !team.scheduler().has_deques() {
            return self.take_global(is_over).map(shared);
        }
        // Without priorities the global queue has only released tasks, which came after the rest.
        if team.has_priorities()
            && let Some(task) = self.glance_at_global(is_over)
        {
            return Some(shared(task));
        }
        if let Some(task) = self.steal_neglected(is_over) {
            return Some(shared(task));
        }
        let pick = |tasks: &mut VecDeque<Ready>| pick_own(tasks, reach);
        if let Some(task) = self.take(member.deque(), member.thread_num(), is_over, pick) {
            let was_shared = false;
            return Some(Found { task, was_shared });
        }
        self.steal(is_over)
            .or_else(|| self.take_global(is_over))
            .map(shared)
    }

    /// Keeps the deques of a work list near the order of libgomp's one queue. A search that is
    /// breadth first there would otherwise stray, and its frontier grow until tasks are cut off.
    /// So at a barrier a thread looks at one other deque in turn, and prefers a task that has
    /// waited twice as long as its own.
    #[inline]
    fn steal_neglected(&mut self, is_over: &impl Fn() -> bool) -> Option<Ready> {
        let own = (self.member.deque().oldest()).filter(|_| matches!(self.reach, Reach::Any))?;
        let (team, neighbour) = (self.team, self.counts.hints().neighbour);
        let others = team.size() - 1;
        let victim = team.member((self.member.thread_num() + 1 + neighbour) % team.size());
        let has_waited_longer = |theirs: NonZeroU32| {
            let lead = own.get().wrapping_sub(theirs.get()).cast_signed();
            lead > 0 && lead.cast_unsigned() > queue_time().get().wrapping_sub(own.get())
        };
        if victim.deque().oldest().is_some_and(has_waited_longer) {
            return self.take(
                victim.deque(),
                victim.thread_num(),
                is_over,
                VecDeque::pop_front,
            );
        }
        self.counts
            .change_hints(|hints| hints.neighbour = (neighbour + 1) % others);
        None
    }

    /// As [`Search::take_global`], but does not look behind many strangers.
    fn glance_at_global(&mut self, is_over: &impl Fn() -> bool) -> Option<Ready> {
        let (queue, reach) = (self.team.global_queue(), self.reach);
        if matches!(reach, Reach::Any) || queue.len() as usize <= GLANCE {
            return self.take_global(is_over);
        }
        queue.take(|tasks| {
            let from_back = tasks
                .iter()
                .rev()
                .take(GLANCE)
                .position(|task| reach.admits(task))?;
            tasks.remove(tasks.len() - 1 - from_back)
        })
    }

    #[inline]
    fn take_global(&mut self, is_over: &impl Fn() -> bool) -> Option<Ready> {
        let (team, reach) = (self.team, self.reach);
        self.take(
            team.global_queue(),
            team.size(),
            is_over,
            |tasks| match reach {
                Reach::Any => tasks.pop_front(),
                Reach::Own(_) => pick_own(tasks, reach),
            },
        )
    }

    #[inline]
    fn take<R>(
        &mut self,
        queue: &Queue<Ready>,
        index: u32,
        is_over: &impl Fn() -> bool,
        mut pick: impl FnMut(&mut VecDeque<Ready>) -> Option<R>,
    ) -> Option<R> {
        if queue.is_empty() {
            return None;
        }
        let version = Some(queue.version());
        if self.searched.get(index as usize) == Some(&version) {
            return None;
        }
        let at_barrier = matches!(self.reach, Reach::Any);
        let picked = queue.take(|tasks| {
            if at_barrier && is_over() {
                None
            } else {
                pick(tasks)
            }
        });
        if let (None, Some(searched)) = (&picked, self.searched.get_mut(index as usize)) {
            *searched = version;
        }
        picked
    }

    /// The longest deque has the oldest and largest task at its front. Taking scraps from a short
    /// one would soon leave its owner waiting for them. So a thief tries the longest of a sample
    /// first, and among equals the nearest thread number: under binding, those share most caches.
    #[inline(never)]
    fn steal(&mut self, is_over: &impl Fn() -> bool) -> Option<Ready> {
        if !self.counts.steal_backoff().allows_theft() {
            return None;
        }
        let (team, thief) = (self.team, self.member.thread_num());
        let last = team.member(self.counts.hints().victim);
        let is_obvious = team.size() == 2 || last.deque().len() as usize > MOST_STOLEN;
        if is_obvious && last.thread_num() != thief {
            let stolen = self.steal_from(last, is_over);
            if stolen.is_some() || team.size() == 2 {
                return stolen;
            }
        }
        // Visits every thread once, from a start and in strides that scatter the sample.
        let (slots, start) = (team.size().next_power_of_two(), last.thread_num() + thief);
        let stride = (SCATTER >> (u32::BITS - slots.ilog2().max(1))) | 1;
        let numbers =
            (0..slots).map(|step| start.wrapping_add(step.wrapping_mul(stride)) & (slots - 1));
        let mut candidates = numbers
            .filter(|&number| number != thief)
            .filter_map(|number| {
                let len = team.members().get(number as usize)?.deque().len();
                (len != 0).then_some((Reverse(len), number ^ thief))
            });
        loop {
            let mut sample: SmallVec<[_; SAMPLE]> = candidates.by_ref().take(SAMPLE).collect();
            sample.sort_unstable();
            let mut victims = sample
                .iter()
                .map(|(_, distance)| team.member(distance ^ thief));
            let stolen = victims.find_map(|victim| self.steal_from(victim, is_over));
            if stolen.is_some() || sample.len() < SAMPLE {
                return stolen;
            }
        }
    }

    #[inline]
    fn steal_from(&mut self, victim: &Member, is_over: &impl Fn() -> bool) -> Option<Ready> {
        let reach = self.reach;
        let mut siblings = SmallVec::<[Ready; MOST_STOLEN]>::new();
        let task = self.take(victim.deque(), victim.thread_num(), is_over, |tasks| {
            let first = tasks.remove(tasks.iter().position(|task| reach.admits(task))?)?;
            if matches!(reach, Reach::Any) && tasks.len() >= 2 {
                let share = MOST_STOLEN.min(tasks.len() / 2);
                let alike = |task: &&Ready| are_alike(task, &first);
                let count = tasks.iter().take(share).take_while(alike).count();
                siblings.extend(tasks.drain(..count));
            }
            Some(first)
        })?;
        self.counts
            .change_hints(|hints| hints.victim = victim.thread_num());
        if matches!(reach, Reach::Any) {
            self.counts
                .steal_backoff()
                .note_theft(&task, siblings.len() + 1);
        }
        if !siblings.is_empty() {
            // Someone may have gone to sleep while these were in neither queue.
            self.member.deque().extend(siblings.into_iter());
            WakeSet::of(&task).wake(self.team);
        }
        if !victim.deque().is_empty() {
            self.team.wake_one_idle();
        }
        Some(task)
    }

    pub fn has_queued_tasks(&self) -> bool {
        self.team.queues().any(|queue| !queue.is_empty())
    }
}

/// Whether two tasks have the same [`WakeSet`], and are no ranges of a taskloop.
#[inline]
fn are_alike(one: &Task, other: &Task) -> bool {
    one.siblings_id() == other.siblings_id()
        && one.group_id() == other.group_id()
        && one.role() != Role::PieceRange
        && other.role() != Role::PieceRange
}

/// The orders are libgomp's, since they decide how many tasks pile up, and so whether the cut-off
/// sets in. A barrier takes the oldest, unless it is splitting a taskloop. Any other wait takes the
/// newest in reach, which keeps a tree depth first, unless they form a graph, whose oldest hold up
/// the most.
#[inline]
fn pick_own(tasks: &mut VecDeque<Ready>, reach: Reach) -> Option<Ready> {
    let (oldest, newest) = (tasks.front()?, tasks.back()?);
    if !reach.admits(newest) {
        return tasks.remove(tasks.iter().rposition(|task| reach.admits(task))?);
    }
    let is_in_order = match reach {
        Reach::Any => newest.role() != Role::PieceRange,
        _ => newest.has_dependences() && are_alike(oldest, newest) && reach.admits(oldest),
    };
    match is_in_order {
        true => tasks.pop_front(),
        false => tasks.pop_back(),
    }
}
