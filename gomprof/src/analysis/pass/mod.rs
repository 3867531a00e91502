//! Hands each step of the one pass to the parts of the analysis that need it.

mod spans;
mod time;

use super::blocked::Blocked;
use super::breakdown::Breakdown;
use super::cost::Cost;
use super::coverage::Coverage;
use super::cpu::Cpus;
use super::devices::Devices;
use super::idle::Idle;
use super::kernel::Kernel;
use super::locks::Locks;
use super::loops::Loops;
use super::occupancy::Occupancy;
use super::options::Options;
use super::samples::Samples;
use super::span::Span;
use super::tally::{BySite, Tallies};
use super::tasks::Tasks;
use super::team_sizes::TeamSizes;
use crate::events::{Activity, Event, EventKind, Frame, NO_TEAM, Observer, State};
use crate::input::Input;
use crate::report::{Histogram, SiteId, SiteKind};
use crate::siblings::Siblings;
use instr::event::Kind;
use instr::time::Interval;
use instr::{Record, Totals};

/// Counts past this are corrupt, and would overflow their totals.
const COUNT_LIMIT: u64 = 1 << 40;

pub struct Pass {
    pub breakdown: Breakdown,
    pub tallies: Tallies,
    pub durations: BySite<Histogram>,
    pub occupancy: Occupancy,
    pub siblings: Siblings,
    pub tasks: Tasks,
    pub idle: Idle,
    pub loops: Loops,
    pub locks: Locks,
    pub team_sizes: TeamSizes,
    pub cost: Cost,
    pub cpus: Cpus,
    pub kernel: Kernel,
    pub samples: Samples,
    pub coverage: Coverage,
    pub devices: Devices,
    pub span: Span,
    /// The time from which a window is measured.
    window_start: u64,
    /// The sequential version has a start mark and no end mark.
    pub ends_in_sequential: bool,
    /// There is a parallel start mark past the size limit.
    has_later_start: bool,
    /// The lane that set the sequential start mark.
    sequential_lane: Option<usize>,
    /// The hold whose release the next instant reports.
    released: Option<Event>,
    open_spans: Vec<spans::OpenSpan>,
}

impl Pass {
    pub fn new(input: &Input, options: &Options) -> Self {
        let lanes = input.trace.lanes().len();
        let mut breakdown = Breakdown::new(lanes);
        breakdown.blocked = Blocked::new(&input.trace);
        Self {
            breakdown,
            tallies: Tallies::default(),
            durations: BySite::default(),
            occupancy: Occupancy::default(),
            siblings: input.siblings,
            tasks: Tasks::default(),
            idle: Idle::new(lanes),
            loops: Loops::new(lanes),
            locks: Locks::default(),
            team_sizes: TeamSizes::default(),
            cost: Cost::new(&input.trace),
            cpus: Cpus::new(lanes),
            kernel: Kernel::new(lanes),
            samples: Samples::default(),
            coverage: Coverage::default(),
            devices: Devices::default(),
            span: Span::new(lanes, options),
            window_start: input.window.as_ref().map_or(0, |it| it.start),
            ends_in_sequential: false,
            has_later_start: input.window.is_none()
                && input.trace.totals().is_some_and(Totals::has_start_mark),
            sequential_lane: None,
            released: None,
            open_spans: Vec::new(),
        }
    }

    fn switch_marks(&mut self, state: &mut State, lane: usize) {
        let serial = self.breakdown.end_serial(state, &mut self.tallies);
        if serial != 0 {
            self.settle(lane, 0, serial);
        }
        let starter = self.sequential_lane.unwrap_or(lane);
        self.sequential_lane = state.marks.in_sequential().then_some(starter);
    }

    #[inline(never)]
    fn begin_rarer(&mut self, state: &mut State, record: &Record) {
        let index = record.lane;
        let (frame, is_measured) = (&state.lanes[index].top, state.lanes[index].measured);
        match frame.kind {
            EventKind::Parallel | EventKind::ImplicitTask => {
                if state.teams[frame.team].is_new() {
                    self.loops.begin_team(frame.team);
                    self.span.begin_team(frame.team);
                }
                if frame.kind == EventKind::ImplicitTask {
                    self.loops.begin_implicit_task(index);
                    self.kernel.join(index, frame.site);
                } else {
                    self.tallies[frame.site].count += u64::from(is_measured);
                    self.kernel.count_team(state, frame, true);
                    self.team_sizes.begin_region(frame, record);
                    let serial = self.breakdown.open_region(state, index, &mut self.tallies);
                    if let Some(outside) = state.lanes[index]
                        .outer
                        .last()
                        .filter(|it| it.team == NO_TEAM)
                    {
                        self.settle(index, outside.code, serial);
                    }
                }
            }
            EventKind::Barrier if frame.team != NO_TEAM => {
                self.tallies[frame.site].count += u64::from(is_measured && frame.detail == 0);
                let has_tasks = state.teams[frame.team].has_had_tasks();
                self.settle(
                    index,
                    frame.code,
                    if has_tasks { frame.code } else { frame.site },
                );
                self.loops.told[frame.site].note(record);
                self.loops.arrive(state, index, &mut self.tallies);
            }
            EventKind::Taskwait | EventKind::Mpi => {
                self.tallies[frame.site].count += u64::from(is_measured)
            }
            EventKind::Loop if is_measured => {
                self.tallies[frame.site].count += 1;
                let [_, schedule, iterations, ..] = record.fields;
                self.loops.begin_loop(index, frame, schedule, iterations);
            }
            kind if kind.concerns_device() => self.devices.begin(state, record),
            EventKind::LockWait => self.locks.begin_wait(state, frame, record.fields[2]),
            _ => {}
        }
    }

    /// A region's own code belongs to the barrier that it leads up to, and serial code to a region.
    fn settle(&mut self, index: usize, code: SiteId, site: SiteId) {
        self.samples.settle(index, code, site);
        self.kernel.settle(index, site);
    }

    fn count_folded(&mut self, state: &mut State, record: &Record) {
        let outlined = state.lanes[record.lane].top.outlined;
        let is_measured = state.lanes[record.lane].measured;
        if record.kind == Kind::FoldedTasks {
            let [address, depth, why, count, ..] = record.fields;
            let site = state.context.sites.outlined(SiteKind::Task, address);
            let depth = depth.try_into().unwrap_or(u32::MAX);
            if is_measured {
                self.tasks.fold(site, depth, why, count.min(COUNT_LIMIT));
            }
        } else {
            let [caller, kind, count, callers, ..] = record.fields;
            let site = state
                .context
                .sites
                .called(SiteKind::Lock, caller, outlined, callers);
            if is_measured {
                self.locks.fold(site, kind, count.min(COUNT_LIMIT));
                self.tallies[site].count += count.min(COUNT_LIMIT);
            }
        }
    }

    /// An event that the trace breaks off in has no duration.
    fn add_duration(&mut self, state: &State, end: &Record, frame: &Frame) {
        if !end.synthesized {
            self.durations[frame.site].add(state.now.saturating_sub(frame.start), 1);
        }
    }

    fn acquire(&mut self, state: &State, record: &Record) {
        let [_, lock, kind, ..] = record.fields;
        let charged = self.idle.shared_clock(record.lane, state.now);
        self.locks.acquire(state, lock, kind, charged);
        let hold = state.context.holds[&lock];
        if hold.start == state.now {
            self.span.enter(record.lane, hold.site);
        }
        self.tallies[hold.site].count += u64::from(state.lanes[record.lane].measured);
    }
}

impl Observer for Pass {
    #[inline(always)]
    fn spend(&mut self, state: &State, index: usize, activity: Activity, nanoseconds: u64) {
        if nanoseconds > 0 {
            self.charge(state, index, activity, nanoseconds);
        }
    }

    fn elapse(&mut self, state: &State, interval: Interval) {
        self.breakdown.elapse(state, interval);
        self.occupancy.elapse(state.now, interval);
    }

    /// Forgets all but S.
    fn restart(&mut self, state: &State) {
        self.breakdown.restart(state);
        self.cpus.restart();
        self.kernel.restart();
        self.samples.restart();
        self.devices.restart();
        self.span.restart();
        (self.tallies, self.tasks, self.idle.causes) = Default::default();
        (self.loops.totals, self.loops.shares, self.locks.totals) = Default::default();
        (self.team_sizes.totals, self.durations, self.occupancy) = Default::default();
        self.cost.restart();
    }

    #[inline(always)]
    fn begin(&mut self, state: &mut State, record: &Record) {
        let index = record.lane;
        let lane = &state.lanes[index];
        let (frame, is_measured) = (&lane.top, lane.measured);
        match frame.kind {
            EventKind::TaskEnqueue | EventKind::TaskImmediate if is_measured => {
                let around = lane.outer.last();
                // A wait that starts a task has not created it.
                let is_known = !frame.is_late_enqueue()
                    || around.is_some_and(|around| around.activity == Activity::Work);
                let creator = is_known.then(|| around.map_or(0, |creator| creator.code));
                self.tasks
                    .create(frame.site, frame.depth, frame.in_place, creator, 1);
                if frame.depth == 0 {
                    self.loops.note_task(frame.team);
                }
            }
            kind if kind.runs_task() => {}
            _ => self.begin_rarer(state, record),
        }
        self.idle.begin(state, index);
        self.span.begin(state, record);
    }

    #[inline(always)]
    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame) {
        let index = record.lane;
        let is_measured = state.lanes[index].measured;
        let work = std::mem::take(
            self.cost
                .own_work(index, state.lanes[index].outer.len() + 1),
        );
        let is_task = frame.kind.runs_task() || frame.kind == EventKind::ImplicitTask;
        if is_task && (is_measured || work > 0) {
            self.end_task(state, record, frame, work);
        }
        match frame.kind {
            EventKind::Parallel => {
                self.kernel.count_team(state, frame, false);
                if is_measured {
                    self.team_sizes.end_region(frame, state.now);
                    self.add_duration(state, record, frame);
                }
                let is_counted = self.breakdown.close_region(state, frame);
                self.tallies[frame.site].count +=
                    u64::from(is_counted && frame.start < self.window_start);
            }
            EventKind::Mpi if is_measured => self.add_duration(state, record, frame),
            EventKind::ImplicitTask => self.loops.end_implicit_task(index),
            EventKind::Barrier => self.loops.leave_barrier(index),
            EventKind::Loop if is_measured => {
                let chunks = record.fields[0].min(COUNT_LIMIT);
                self.loops.end_loop(frame.site, chunks);
            }
            kind if kind.concerns_device() => self.devices.end(state, index, frame),
            EventKind::LockWait => self.locks.end_wait(state, frame.detail),
            _ => {}
        }
        self.idle.end(state, index, frame);
        self.span.end(state, record, frame);
    }

    #[inline]
    fn instant(&mut self, state: &mut State, record: &Record) {
        let index = record.lane;
        let [first, second, third, fourth, ..] = record.fields;
        if let Kind::Usage | Kind::Sample | Kind::Recording = record.kind {
            self.coverage.add(record);
        }
        match record.kind {
            Kind::Taskwait => {
                let lane = &state.lanes[index];
                let site = state
                    .context
                    .sites
                    .call(SiteKind::Taskwait, first, lane.top.outlined);
                self.tallies[site].count += u64::from(lane.measured);
                self.span.end_wait(index, second, third);
            }
            Kind::TaskgroupStart => self.span.begin_group(index),
            Kind::Dependence => {
                self.idle.has_dependences = true;
                self.span.depend(record);
            }
            Kind::FoldedTasks | Kind::FoldedLocks => self.count_folded(state, record),
            Kind::LockAcquired => self.acquire(state, record),
            Kind::LockReleased => {
                if let Some(hold) = self.released.take() {
                    let charged = self.idle.shared_clock(index, state.now);
                    self.locks.release(state, &hold, charged);
                    self.span.leave(&hold, Some(first));
                }
            }
            Kind::UserBegin => {
                let site = state.context.sites.user(first, fourth);
                self.span.enter(index, site);
                self.begin_span(state, record, site);
            }
            Kind::UserEnd => self.end_span(state, record),
            Kind::Mark | Kind::Recording => self.switch_marks(state, index),
            Kind::Target | Kind::DeviceQueue | Kind::Calibration | Kind::HybridRegion => {
                self.devices.instant(state, record)
            }
            Kind::Usage => {
                self.cpus.sample(state, record);
                self.kernel.read(state, record);
            }
            Kind::Sample => {
                self.kernel.note_sample(record);
                (self.samples).add(state, record, self.idle.idle_threads(index));
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn event(&mut self, state: &State, event: &Event) {
        match event.kind {
            EventKind::BarrierWait if state.lanes[event.lane].outer.is_empty() => {
                let is_measured = state.lanes[event.lane].measured;
                self.tallies[event.site].start_wait += u64::from(is_measured) * event.elapsed();
            }
            EventKind::LockHold => self.released = Some(*event),
            EventKind::User => {
                self.span.leave(event, None);
                if state.lanes[event.lane].measured {
                    let tally = &mut self.tallies[event.site];
                    (tally.count, tally.work) = (tally.count + 1, tally.work + event.elapsed());
                    tally.offer_example(event.start, event.end);
                    self.durations[event.site].add(event.elapsed(), 1);
                }
            }
            _ => {}
        }
    }

    fn break_off(&mut self) {
        self.span.break_off();
    }

    fn finish(&mut self, state: &mut State) {
        if self.has_later_start && !state.marks.has_started {
            self.restart(state);
        }
        self.span.finish();
        self.samples.finish();
        self.ends_in_sequential = state.marks.in_sequential();
        self.breakdown.end_serial(state, &mut self.tallies);
    }
}
