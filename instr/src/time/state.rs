//! What every lane and team is doing at one moment.

use super::activity::Activity;
use super::marks::Marks;
use crate::event::Kind;
use rustc_hash::FxHashMap;
use std::ops::{Deref, DerefMut};

/// The team of code outside any region.
pub const NO_TEAM: usize = 0;

/// An open event, around the listener's own description `D` of it.
#[derive(Clone, Copy, Debug)]
pub struct Frame<D> {
    pub(super) opened_by: Kind,
    pub activity: Activity,
    /// An index into [`State::teams`].
    pub team: usize,
    pub start: u64,
    /// The elapsed time of the events that have ended within it.
    pub nested: u64,
    pub description: D,
}

impl<D> Frame<D> {
    /// Whether time in `activity` directly within it goes into its own lane's breakdown. Outside
    /// teams only a worker's wait for its region does. Serial code is counted once for all lanes.
    #[inline(always)]
    pub fn counts_for_lane(&self, activity: Activity) -> bool {
        self.team != NO_TEAM || activity == Activity::Barrier
    }

    /// Whether time directly within it is charged to its own site, and not to the serial code.
    #[inline(always)]
    pub fn counts_for_site(&self) -> bool {
        self.team != NO_TEAM || self.activity == Activity::Mpi
    }

    /// Its time up to `now` that was in no event within it.
    #[inline(always)]
    pub fn exclusive(&self, now: u64) -> u64 {
        now - self.start - self.nested
    }
}

impl<D> Deref for Frame<D> {
    type Target = D;

    #[inline(always)]
    fn deref(&self) -> &D {
        &self.description
    }
}

impl<D> DerefMut for Frame<D> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut D {
        &mut self.description
    }
}

pub struct LaneState<D> {
    /// Outside every event, a frame with the default description that never ends.
    pub top: Frame<D>,
    /// The frames around `top`, outermost first.
    pub outer: Vec<Frame<D>>,
    /// Its time is accounted for up to here.
    pub accounted: u64,
    /// Its team's [`Team::time_with_tasks`] at `accounted`, while it is idle at a barrier.
    pub(super) task_clock: u64,
    /// The part of its latest idle event during which tasks were outstanding.
    pub insufficient: u64,
    /// Its region has ended, so its time stands still until its implicit task ends too.
    pub clipped: bool,
    /// The team that it has left early, and counts as waiting for.
    pub(super) trailing: Option<usize>,
    /// As [`State::marks`], but a clipped lane keeps those of its region.
    pub marks: Marks,
    /// [`Marks::is_measured`] of `marks`, which nearly every record asks.
    pub measured: bool,
}

impl<D> LaneState<D> {
    pub(super) fn set_marks(&mut self, marks: Marks) {
        (self.marks, self.measured) = (marks, marks.is_measured());
    }

    /// The team of its outermost event.
    pub(super) fn outermost_team(&self) -> usize {
        self.outer.get(1).unwrap_or(&self.top).team
    }
}

#[derive(Clone, Debug, Default)]
pub struct Team<D> {
    region: u64,
    /// The description of its first event, which may be a worker's.
    pub first: D,
    pub start: u64,
    pub threads: u32,
    /// The team that the primary thread was in.
    pub outer: usize,
    /// The outermost team around it, or itself.
    pub root: usize,
    /// The lanes that have joined, but for the primary thread's.
    pub workers: Vec<usize>,
    /// Its open `Parallel` and `ImplicitTask` events.
    open_events: u32,
    pub is_running: bool,
    /// Tasks created and not finished.
    outstanding: u64,
    /// The time with tasks outstanding up to `changed`, when `outstanding` last left or became 0.
    with_tasks: u64,
    changed: u64,
}

impl<D> Team<D> {
    /// Those of its threads that are in no team around it.
    pub(super) fn own_threads(&self) -> u64 {
        u64::from(self.threads) - u64::from(self.outer != NO_TEAM)
    }

    /// A clock that runs only while tasks are outstanding.
    #[inline]
    pub(super) fn time_with_tasks(&self, now: u64) -> u64 {
        match self.outstanding {
            0 => self.with_tasks,
            _ => self.with_tasks + now.saturating_sub(self.changed),
        }
    }

    /// Whether tasks were outstanding at `start`.
    pub fn had_tasks_first(&self, start: u64) -> bool {
        (self.outstanding > 0) == (self.changed <= start)
    }

    pub fn has_had_tasks(&self) -> bool {
        self.outstanding > 0 || self.with_tasks > 0
    }

    /// Whether the event that has just begun is its first.
    pub fn is_new(&self) -> bool {
        self.open_events == 1
    }

    #[inline]
    pub(super) fn add_task(&mut self, now: u64) {
        if self.outstanding == 0 {
            self.changed = now;
        }
        self.outstanding += 1;
    }

    #[inline]
    pub(super) fn finish_task(&mut self, now: u64) {
        if self.outstanding == 1 {
            (self.with_tasks, self.changed) = (self.time_with_tasks(now), now);
        }
        self.outstanding = self.outstanding.saturating_sub(1);
    }
}

/// `D` is what a listener knows of each open event, and `C` of the whole run.
pub struct State<D, C> {
    /// The time of the latest record on any lane.
    pub now: u64,
    pub lanes: Vec<LaneState<D>>,
    /// Slots are used again. [`NO_TEAM`] is always there.
    pub teams: Vec<Team<D>>,
    /// The threads of all regions that are running.
    pub threads_in_teams: u64,
    pub marks: Marks,
    /// The lane that runs serial code: the last to end a measured region, or to switch the marks.
    pub serial_lane: usize,
    /// Whether a measured region has ended. Serial code before one has is the program's start-up.
    pub is_past_start_up: bool,
    pub context: C,
    pub(super) running_regions: u32,
    /// When the present interval began, and the serial lane's time in MPI since.
    pub(super) interval_start: u64,
    pub(super) serial_mpi: u64,
    team_of_region: FxHashMap<u64, usize>,
    free_teams: Vec<usize>,
}

impl<D: Copy + Default, C> State<D, C> {
    pub fn new(now: u64, context: C) -> Self {
        Self {
            now,
            lanes: Vec::new(),
            teams: vec![Team::default()],
            threads_in_teams: 0,
            marks: Marks::default(),
            serial_lane: 0,
            is_past_start_up: false,
            context,
            running_regions: 0,
            interval_start: now,
            serial_mpi: 0,
            team_of_region: FxHashMap::default(),
            free_teams: Vec::new(),
        }
    }

    /// Makes sure that there are `count` lanes. A record's lane must be there before its step.
    #[inline]
    pub fn ensure_lanes(&mut self, count: usize) {
        while self.lanes.len() < count {
            self.lanes.push(LaneState {
                top: Frame {
                    opened_by: Kind::InitialTask,
                    activity: Activity::Work,
                    team: NO_TEAM,
                    start: 0,
                    nested: 0,
                    description: D::default(),
                },
                outer: Vec::new(),
                accounted: 0,
                task_clock: 0,
                insufficient: 0,
                clipped: false,
                trailing: None,
                marks: self.marks,
                measured: self.marks.is_measured(),
            });
        }
    }

    /// Counts one more open event of `region`.
    pub(super) fn enter_team(&mut self, region: u64, threads: u64, event: D) -> usize {
        let index = *self.team_of_region.entry(region).or_insert_with(|| {
            let index = self.free_teams.pop().unwrap_or_else(|| {
                self.teams.push(Team::default());
                self.teams.len() - 1
            });
            let mut workers = std::mem::take(&mut self.teams[index].workers);
            workers.clear();
            self.teams[index] = Team {
                region,
                first: event,
                start: self.now,
                threads: threads.clamp(1, u32::MAX.into()) as u32,
                root: index,
                workers,
                ..Team::default()
            };
            index
        });
        self.teams[index].open_events += 1;
        index
    }

    pub(super) fn leave_team(&mut self, index: usize) {
        let team = &mut self.teams[index];
        team.open_events -= 1;
        if team.open_events == 0 {
            self.team_of_region.remove(&team.region);
            self.free_teams.push(index);
        }
    }
}
