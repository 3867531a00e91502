//! How each record changes the state, and what the time before it counts as.

use super::activity::Activity;
use super::marks::Marks;
use super::state::{Frame, NO_TEAM, State};
use crate::Record;
use crate::event::{Kind, Phase};

/// A stretch of the run in which no region began or ended, and the marks stayed the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub length: u64,
    pub marks: Marks,
    /// The threads in teams, or `None` if no region ran.
    pub threads: Option<u64>,
    /// If none did, the lane that ran the serial code, and its time in MPI.
    pub serial_lane: usize,
    pub in_mpi: u64,
}

pub type StateOf<L> = State<<L as Listener>::Description, <L as Listener>::Context>;

/// Hears what the records mean, in time order.
#[allow(unused_variables)]
pub trait Listener {
    type Description: Copy + Default;
    type Context;

    /// Describes the event that `record` begins within its lane's top frame. `kind` is the
    /// record's, and is a constant for the commonest.
    fn describe(state: &mut StateOf<Self>, record: &Record, kind: Kind) -> Self::Description;

    /// The lane spent `length`, up to its `accounted` time, directly in its top frame.
    fn spend(&mut self, state: &StateOf<Self>, lane: usize, activity: Activity, length: u64);

    /// What was just spent, from `start`, was a worker's wait for `team`, which has no event.
    fn waited_outside(&mut self, state: &StateOf<Self>, lane: usize, team: usize, start: u64) {}

    /// An interval ends now. `state` does not yet reflect the record that ends it.
    fn elapse(&mut self, state: &StateOf<Self>, interval: Interval);

    /// The first parallel start mark has come, so nothing before it is measured after all.
    fn restart(&mut self, state: &StateOf<Self>) {}

    /// The record's frame has become its lane's top one.
    fn begin(&mut self, state: &mut StateOf<Self>, record: &Record);

    /// `frame` has left its lane's stack.
    fn end(&mut self, state: &mut StateOf<Self>, record: &Record, frame: &Frame<Self::Description>);

    /// `state` already reflects the record.
    fn instant(&mut self, state: &mut StateOf<Self>, record: &Record);
}

/// A listener that fits a `State<D, C>`.
pub trait Hears<D, C>: Listener<Description = D, Context = C> {}

impl<L: Listener> Hears<L::Description, L::Context> for L {}

impl<D: Copy + Default, C> State<D, C> {
    #[inline(always)]
    pub fn step(&mut self, record: &Record, listener: &mut impl Hears<D, C>) {
        self.now = self.now.max(record.nanoseconds);
        match (record.phase, Activity::of(record.kind)) {
            // Most records of a large trace are these, so they get code of their own.
            (Phase::Begin, _) if record.kind == Kind::TaskImmediate => {
                self.begin(record, Kind::TaskImmediate, listener)
            }
            (Phase::Begin, Some(_)) => self.begin(record, record.kind, listener),
            (Phase::End, Some(_)) => self.end(record, listener),
            (Phase::Instant, _) => self.instant(record, listener),
            _ => {}
        }
    }

    /// Accounts for all the time up to `now` whose activity is already known.
    pub fn settle(&mut self, now: u64, listener: &mut impl Hears<D, C>) {
        self.now = self.now.max(now);
        for index in 0..self.lanes.len() {
            // A worker outside any team may yet turn out to have been waiting to start.
            if !self.lanes[index].outer.is_empty() || self.lanes[index].trailing.is_some() {
                self.catch_up(index, listener);
            }
        }
        self.end_interval(listener);
    }

    /// Enters or leaves, at `now`, the part of the run that the reader has asked for.
    pub fn switch_window(&mut self, now: u64, is_inside: bool, listener: &mut impl Hears<D, C>) {
        self.settle(now, listener);
        self.marks.is_outside_window = !is_inside;
        for lane in &mut self.lanes {
            lane.set_marks(Marks {
                is_outside_window: !is_inside,
                ..lane.marks
            });
        }
    }

    /// Accounts for the lane's time up to now.
    #[inline(always)]
    pub fn catch_up(&mut self, index: usize, listener: &mut impl Hears<D, C>) {
        let lane = &mut self.lanes[index];
        if lane.clipped {
            return;
        }
        let (length, activity) = (self.now - lane.accounted, lane.top.activity);
        if let Some(team) = lane.trailing {
            return self.wait_outside_team(index, team, 0, listener);
        }
        lane.accounted = self.now;
        match activity {
            // A constant lets the listener's tests of it fold away, on the commonest path.
            Activity::Work => listener.spend(self, index, Activity::Work, length),
            _ => self.spend_otherwise(index, length, listener),
        }
    }

    #[inline(never)]
    fn spend_otherwise(&mut self, index: usize, length: u64, listener: &mut impl Hears<D, C>) {
        let lane = &mut self.lanes[index];
        let (activity, mut insufficient) = (lane.top.activity, 0);
        match activity {
            Activity::Barrier => {
                let clock = self.teams[lane.top.team].time_with_tasks(self.now);
                insufficient = clock.saturating_sub(lane.task_clock).min(length);
                lane.task_clock = clock;
                lane.insufficient += insufficient;
            }
            Activity::Mpi if index == self.serial_lane && self.running_regions == 0 => {
                self.serial_mpi += if lane.top.team == NO_TEAM { length } else { 0 };
            }
            _ => {}
        }
        let parts = [
            (activity, length - insufficient),
            (Activity::InsufficientTasks, insufficient),
        ];
        for (activity, length) in parts.into_iter().filter(|&(_, length)| length > 0) {
            listener.spend(self, index, activity, length);
        }
    }

    /// A worker belongs to its region from start to end, so it waits before and after its share.
    #[inline(never)]
    fn wait_outside_team(
        &mut self,
        index: usize,
        team: usize,
        since: u64,
        listener: &mut impl Hears<D, C>,
    ) {
        let start = std::mem::replace(&mut self.lanes[index].accounted, self.now).max(since);
        if self.now > start {
            listener.spend(self, index, Activity::Barrier, self.now - start);
            listener.waited_outside(self, index, team, start);
        }
    }

    fn end_interval(&mut self, listener: &mut impl Hears<D, C>) {
        let interval = Interval {
            length: self.now - std::mem::replace(&mut self.interval_start, self.now),
            marks: self.marks,
            threads: (self.running_regions > 0).then_some(self.threads_in_teams),
            serial_lane: self.serial_lane,
            in_mpi: std::mem::take(&mut self.serial_mpi),
        };
        listener.elapse(self, interval);
    }

    #[inline(always)]
    fn begin<L: Hears<D, C>>(&mut self, record: &Record, kind: Kind, listener: &mut L) {
        let index = record.lane;
        if kind != Kind::ImplicitTask {
            self.catch_up(index, listener);
        }
        let description = L::describe(self, record, kind);
        let mut team = self.lanes[index].top.team;
        match kind {
            Kind::Parallel => team = self.open_region(record, description, listener),
            Kind::ImplicitTask => team = self.join_region(record, description, listener),
            Kind::TaskEnqueue | Kind::TaskImmediate => self.teams[team].add_task(self.now),
            Kind::BarrierIdle => {
                self.lanes[index].task_clock = self.teams[team].time_with_tasks(self.now);
                self.lanes[index].insufficient = 0;
            }
            _ => {}
        }
        let lane = &mut self.lanes[index];
        let frame = Frame {
            opened_by: kind,
            activity: Activity::of(kind).unwrap_or(Activity::Work),
            team,
            start: lane.accounted,
            nested: 0,
            description,
        };
        lane.outer.push(std::mem::replace(&mut lane.top, frame));
        listener.begin(self, record);
    }

    #[inline(never)]
    fn open_region(&mut self, record: &Record, event: D, listener: &mut impl Hears<D, C>) -> usize {
        self.end_interval(listener);
        let [_, region, _, threads, ..] = record.fields;
        let (outer, index) = (
            self.lanes[record.lane].top.team,
            self.enter_team(region, threads, event),
        );
        if outer != NO_TEAM {
            self.teams[index].root = self.teams[outer].root;
        }
        let team = &mut self.teams[index];
        (team.outer, team.is_running) = (outer, true);
        self.threads_in_teams += team.own_threads();
        self.running_regions += 1;
        index
    }

    #[inline(never)]
    fn join_region(&mut self, record: &Record, event: D, listener: &mut impl Hears<D, C>) -> usize {
        let [_, _, _, region, _, threads, ..] = record.fields;
        let (index, team) = (record.lane, self.enter_team(region, threads, event));
        let lane = &mut self.lanes[index];
        if lane.top.team != team && !lane.clipped {
            self.teams[team].workers.push(index);
            if lane.outer.is_empty() && lane.trailing.is_none() {
                lane.trailing = Some(team);
                self.wait_outside_team(index, team, self.teams[team].start, listener);
            }
        }
        self.catch_up(index, listener);
        self.lanes[index].trailing = None;
        team
    }

    #[inline(always)]
    fn end(&mut self, record: &Record, listener: &mut impl Hears<D, C>) {
        let index = record.lane;
        self.catch_up(index, listener);
        let lane = &mut self.lanes[index];
        let Some(outer) = lane.outer.pop() else {
            return;
        };
        let frame = std::mem::replace(&mut lane.top, outer);
        lane.top.nested += lane.accounted - frame.start;
        if lane.top.activity == Activity::Barrier {
            lane.task_clock = self.teams[lane.top.team].time_with_tasks(self.now);
        }
        match frame.opened_by {
            Kind::Parallel => self.close_region(index, frame.team, listener),
            Kind::ImplicitTask => self.leave_team(frame.team),
            kind if kind.runs_task() => self.teams[frame.team].finish_task(self.now),
            _ => {}
        }
        listener.end(self, record, &frame);
        let lane = &mut self.lanes[index];
        if lane.outer.is_empty() {
            let is_early = frame.opened_by == Kind::ImplicitTask && !lane.clipped;
            lane.trailing = Some(frame.team).filter(|&it| is_early && self.teams[it].is_running);
            lane.clipped = false;
            lane.set_marks(self.marks);
        }
    }

    /// Ends the workers' time in the team.
    #[inline(never)]
    fn close_region(&mut self, primary: usize, team: usize, listener: &mut impl Hears<D, C>) {
        self.teams[team].is_running = false;
        for at in 0..self.teams[team].workers.len() {
            let index = self.teams[team].workers[at];
            let is_inside = self.lanes[index].outermost_team() == team;
            if is_inside || self.lanes[index].trailing == Some(team) {
                self.catch_up(index, listener);
                let lane = &mut self.lanes[index];
                (lane.clipped, lane.trailing) = (is_inside, None);
            }
        }
        self.end_interval(listener);
        let leaving = self.teams[team].own_threads();
        self.threads_in_teams = self.threads_in_teams.saturating_sub(leaving);
        self.running_regions -= 1;
        if self.teams[team].outer == NO_TEAM && self.marks.is_selected() {
            (self.serial_lane, self.is_past_start_up) = (primary, true);
        }
        self.leave_team(team);
    }

    #[inline(always)]
    fn instant(&mut self, record: &Record, listener: &mut impl Hears<D, C>) {
        // A sample only looks on. It ends no stretch of work, and no worker's wait for its region.
        if record.kind != Kind::Sample {
            self.catch_up(record.lane, listener);
        }
        if matches!(record.kind, Kind::Mark | Kind::Recording) {
            self.switch_marks(record, listener);
        } else if matches!(record.kind, Kind::UserBegin | Kind::UserEnd)
            && self.running_regions == 0
        {
            // It may cut serial code in two.
            self.end_interval(listener);
        }
        listener.instant(self, record);
    }

    #[cold]
    fn switch_marks(&mut self, record: &Record, listener: &mut impl Hears<D, C>) {
        for index in 0..self.lanes.len() {
            self.catch_up(index, listener);
        }
        self.end_interval(listener);
        let had_started = self.marks.has_started;
        self.marks.switch(record.kind, record.fields[0]);
        self.serial_lane = record.lane;
        let has_started = self.marks.has_started;
        for lane in &mut self.lanes {
            // What a late worker still has to say is about the region that has ended.
            let marks = if lane.clipped { lane.marks } else { self.marks };
            lane.set_marks(Marks {
                has_started,
                ..marks
            });
        }
        if has_started && !had_started {
            listener.restart(self);
        }
    }
}
