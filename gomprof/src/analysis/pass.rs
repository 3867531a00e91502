//! Hands each step of the one pass to the parts of the analysis that need it.

use super::breakdown::Breakdown;
use super::cpu::Cpus;
use super::devices::Devices;
use super::idle::Idle;
use super::locks::Locks;
use super::loops::Loops;
use super::options::Options;
use super::span::Span;
use super::tally::Tallies;
use super::tasks::{Host, Tasks};
use crate::events::{Activity, Event, EventKind, Frame, NO_TEAM, Observer, State};
use crate::report::SiteKind;
use instr::Record;
use instr::event::Kind;
use instr::time::Interval;

/// Counts past this are corrupt, and would overflow their totals.
const COUNT_LIMIT: u64 = 1 << 40;

pub struct Pass {
    pub breakdown: Breakdown,
    pub tallies: Tallies,
    pub tasks: Tasks,
    pub idle: Idle,
    pub loops: Loops,
    pub locks: Locks,
    pub cpus: Cpus,
    pub devices: Devices,
    pub span: Span,
    /// The time that threads waited for the flusher.
    pub stalled: u64,
    /// The sequential version has a start mark and no end mark.
    pub ends_in_sequential: bool,
    /// The lane that set the sequential start mark.
    sequential_lane: Option<usize>,
    /// The hold whose release the next instant reports.
    released: Option<Event>,
}

impl Pass {
    pub fn new(lanes: usize, options: &Options) -> Self {
        Self {
            breakdown: Breakdown::new(lanes),
            tallies: Tallies::default(),
            tasks: Tasks::default(),
            idle: Idle::new(lanes),
            loops: Loops::new(lanes),
            locks: Locks::default(),
            cpus: Cpus::new(lanes),
            devices: Devices::default(),
            span: Span::new(lanes, options),
            stalled: 0,
            ends_in_sequential: false,
            sequential_lane: None,
            released: None,
        }
    }

    fn switch_marks(&mut self, state: &mut State, lane: usize) {
        self.breakdown.end_serial(state, &mut self.tallies);
        let starter = self.sequential_lane.unwrap_or(lane);
        self.sequential_lane = state.marks.in_sequential().then_some(starter);
    }

    #[inline(always)]
    fn end_task(&mut self, state: &mut State, record: &Record, frame: &Frame) {
        let [folded, folded_site, ..] = record.fields;
        let exclusive = frame.exclusive(state.lanes[record.lane].accounted);
        let is_explicit = frame.kind != EventKind::ImplicitTask;
        if folded > 0 {
            let host = Host {
                site: frame.site,
                depth: is_explicit.then_some(frame.depth),
                folded_site: state.context.sites.outlined(SiteKind::Task, folded_site),
            };
            self.tasks
                .finish_host(host, folded.min(COUNT_LIMIT), exclusive);
        } else if is_explicit {
            self.tasks.finish(frame.site, frame.depth, exclusive);
        }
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
                } else {
                    self.tallies[frame.site].count += u64::from(is_measured);
                    self.breakdown.open_region(state, index, &mut self.tallies);
                }
            }
            EventKind::Barrier if frame.team != NO_TEAM => {
                self.tallies[frame.site].count += u64::from(is_measured && frame.detail == 0);
                self.loops.arrive(state, index, &mut self.tallies);
            }
            EventKind::Taskwait | EventKind::Mpi => {
                self.tallies[frame.site].count += u64::from(is_measured)
            }
            EventKind::Loop if is_measured => {
                self.tallies[frame.site].count += 1;
                self.loops.begin_loop(frame, record.fields[1]);
            }
            kind if kind.concerns_device() => self.devices.begin(state, record),
            EventKind::LockWait => self.locks.begin_wait(state, frame, record.fields[2]),
            _ => {}
        }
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
            let [caller, kind, count, ..] = record.fields;
            let site = state.context.sites.call(SiteKind::Lock, caller, outlined);
            if is_measured {
                self.locks.fold(site, kind, count.min(COUNT_LIMIT));
                self.tallies[site].count += count.min(COUNT_LIMIT);
            }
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
        if nanoseconds == 0 {
            return;
        }
        let idle_caused = self.idle.spend(state, index, nanoseconds);
        let (lane, top) = (&state.lanes[index], &state.lanes[index].top);
        if self.sequential_lane == Some(index) {
            self.cpus.spend_sequential(index, nanoseconds);
        }
        if !lane.measured {
            return;
        }
        if !top.counts_for_lane(activity) {
            if top.counts_for_site() {
                self.tallies[top.site].wait += nanoseconds;
            }
            return;
        }
        self.breakdown.spend(index, activity, nanoseconds);
        let is_work = activity == Activity::Work;
        let tally = &mut self.tallies[top.site];
        tally.offer_example(state.now.saturating_sub(nanoseconds), state.now);
        match activity {
            Activity::Work => tally.work += nanoseconds,
            Activity::Runtime if top.kind == EventKind::RingFull => self.stalled += nanoseconds,
            // Starting a team is no cost of its tasks.
            Activity::Runtime if top.kind == EventKind::Parallel => {}
            Activity::Runtime | Activity::GlobalQueue => tally.runtime += nanoseconds,
            _ => {
                return tally.wait += if top.counts_for_site() {
                    nanoseconds
                } else {
                    0
                };
            }
        }
        if idle_caused > 0.0 {
            self.tallies[top.code].idle_caused += idle_caused;
        }
        self.loops.spend(index, top, nanoseconds, idle_caused);
        self.cpus.spend(index, is_work, nanoseconds);
        self.span.spend(state, index, activity, nanoseconds);
    }

    fn elapse(&mut self, state: &State, interval: Interval) {
        self.breakdown.elapse(state, interval);
    }

    /// Forgets all but S.
    fn restart(&mut self, state: &State) {
        self.breakdown.restart(state);
        self.cpus.restart();
        self.devices.restart();
        self.span.restart();
        (self.tallies, self.tasks, self.idle.causes) = Default::default();
        (self.loops.totals, self.locks.totals, self.stalled) = Default::default();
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
                    .create(frame.site, frame.depth, frame.in_place, creator);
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
        if is_measured && (frame.kind.runs_task() || frame.kind == EventKind::ImplicitTask) {
            self.end_task(state, record, frame);
        }
        match frame.kind {
            EventKind::Parallel => self.breakdown.close_region(state, frame),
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
            Kind::UserBegin => self
                .span
                .enter(index, state.context.sites.user(first, fourth)),
            Kind::Mark | Kind::Recording => self.switch_marks(state, index),
            Kind::Target | Kind::DeviceQueue | Kind::Calibration | Kind::HybridRegion => {
                self.devices.instant(state, record)
            }
            Kind::Usage => self.cpus.sample(state, record),
            _ => {}
        }
    }

    #[inline(always)]
    fn event(&mut self, state: &State, event: &Event) {
        match event.kind {
            EventKind::LockHold => self.released = Some(*event),
            EventKind::User => {
                self.span.leave(event, None);
                if state.lanes[event.lane].measured {
                    let tally = &mut self.tallies[event.site];
                    (tally.count, tally.work) = (tally.count + 1, tally.work + event.elapsed());
                    tally.offer_example(event.start, event.end);
                }
            }
            _ => {}
        }
    }

    fn break_off(&mut self) {
        self.span.break_off();
    }

    fn finish(&mut self, state: &mut State) {
        self.span.finish();
        self.ends_in_sequential = state.marks.in_sequential();
        self.breakdown.end_serial(state, &mut self.tallies);
    }
}
