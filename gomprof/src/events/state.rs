//! What every lane and team is doing at one moment of a pass.

use super::EventKind;
use super::devices::Devices;
use crate::report::SiteId;
use crate::sites::Sites;
use instr::event::InPlace;
use rustc_hash::FxHashMap;

/// The team of code outside any region.
pub const NO_TEAM: usize = 0;

/// The terms of the books that threads' time goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Work,
    Runtime,
    GlobalQueue,
    Barrier,
    InsufficientTasks,
    TaskwaitPending,
    Locks,
    Mpi,
}

impl Activity {
    pub const COUNT: usize = 8;
}

/// An open event.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// An idle thread at a barrier is in [`EventKind::BarrierWait`] until the event is split.
    pub kind: EventKind,
    pub activity: Activity,
    pub in_place: Option<InPlace>,
    pub site: SiteId,
    /// The task, region or loop whose code it is or was called from.
    pub code: SiteId,
    /// Of the innermost explicit task.
    pub depth: u32,
    /// An index into [`State::teams`].
    pub team: usize,
    pub task: u64,
    pub parent: u64,
    /// The address of the innermost outlined function.
    pub outlined: u64,
    /// For a barrier whether it closes its region, for a taskwait what it awaits, for a lock wait
    /// the lock, and for an implicit task the thread's number.
    pub detail: u64,
    pub start: u64,
    /// The elapsed time of the events that have ended within it.
    pub nested: u64,
}

impl Frame {
    /// Whether it stands in for a creation that was folded, just before the task starts.
    #[inline]
    pub fn is_late_enqueue(&self) -> bool {
        self.kind == EventKind::TaskEnqueue && self.parent == 0
    }

    /// The bottom of each lane's stack, which never ends.
    pub(super) const OUTSIDE: Self = Self {
        kind: EventKind::ImplicitTask,
        activity: Activity::Work,
        in_place: None,
        site: 0,
        code: 0,
        depth: 0,
        team: NO_TEAM,
        task: 0,
        parent: 0,
        outlined: 0,
        detail: 0,
        start: 0,
        nested: 0,
    };
}

pub struct Lane {
    pub top: Frame,
    /// The frames around `top`, outermost first.
    pub outer: Vec<Frame>,
    /// Its time is accounted for up to here.
    pub accounted: u64,
    /// Its team's [`Team::time_with_tasks`] at `accounted`, while it is idle at a barrier.
    pub(super) task_clock: u64,
    /// The part of its present idle event during which tasks were outstanding.
    pub(super) insufficient: u64,
    /// Its region has ended, so its time stands still until its implicit task ends too.
    pub clipped: bool,
    /// The region that it has left early, and counts as waiting for.
    pub(super) trailing: Option<usize>,
    /// Whether what it does now belongs to the measured part of the run.
    pub measured: bool,
}

impl Lane {
    pub(super) fn new() -> Self {
        Self {
            top: Frame::OUTSIDE,
            outer: Vec::new(),
            accounted: 0,
            task_clock: 0,
            insufficient: 0,
            clipped: false,
            trailing: None,
            measured: true,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Team {
    pub(super) region: u64,
    pub site: SiteId,
    pub start: u64,
    pub threads: u32,
    /// The team that the opening thread was in.
    pub outer: usize,
    /// The outermost team around it, or itself.
    pub root: usize,
    /// The lanes that have joined, but for the opening one.
    pub workers: Vec<usize>,
    /// Its open `Parallel` and `ImplicitTask` events.
    pub(super) open_events: u32,
    pub(super) is_running: bool,
    /// Tasks created and not finished.
    outstanding: u64,
    /// The time with tasks outstanding up to `changed`, when `outstanding` last left or became 0.
    with_tasks: u64,
    changed: u64,
}

impl Team {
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
    pub(super) fn had_tasks_first(&self, start: u64) -> bool {
        (self.outstanding > 0) == (self.changed <= start)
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

/// Which part of the run the marks select.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope {
    /// A parallel start mark has been seen, so nothing outside the marks counts.
    pub has_marks: bool,
    pub in_parallel: bool,
    pub in_sequential: bool,
    pub paused: bool,
}

impl Scope {
    pub fn is_measured(self) -> bool {
        let selected = match self.has_marks {
            true => self.in_parallel,
            false => !self.in_sequential,
        };
        selected && !self.paused
    }
}

/// A lock that is held.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    pub lane: usize,
    pub site: SiteId,
    pub start: u64,
    /// More than 1 for a nest lock that was set again.
    pub(super) count: u32,
}

pub struct State<'a> {
    pub sites: &'a mut Sites,
    /// The time of the latest record on any lane.
    pub now: u64,
    pub lanes: Vec<Lane>,
    /// Slots are used again. [`NO_TEAM`] is always there.
    pub teams: Vec<Team>,
    /// The threads of all regions that are open.
    pub threads_in_teams: u64,
    pub scope: Scope,
    pub holds: FxHashMap<u64, Hold>,
    pub devices: Devices,
    team_of_region: FxHashMap<u64, usize>,
    free_teams: Vec<usize>,
}

impl<'a> State<'a> {
    pub(super) fn new(sites: &'a mut Sites, lanes: usize) -> Self {
        Self {
            sites,
            now: 0,
            lanes: (0..lanes).map(|_| Lane::new()).collect(),
            teams: vec![Team::default()],
            threads_in_teams: 0,
            scope: Scope::default(),
            holds: FxHashMap::default(),
            devices: Devices::default(),
            team_of_region: FxHashMap::default(),
            free_teams: Vec::new(),
        }
    }

    /// Counts one more open event of `region`, whose first may be a worker's.
    pub(super) fn enter_team(&mut self, region: u64, site: SiteId, threads: u64) -> usize {
        let index = *self.team_of_region.entry(region).or_insert_with(|| {
            let index = self.free_teams.pop().unwrap_or_else(|| {
                self.teams.push(Team::default());
                self.teams.len() - 1
            });
            let mut workers = std::mem::take(&mut self.teams[index].workers);
            workers.clear();
            self.teams[index] = Team {
                region,
                site,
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

    /// Whether the event that has just begun is its team's first.
    pub fn is_new_team(&self, index: usize) -> bool {
        self.teams[index].open_events == 1
    }
}
