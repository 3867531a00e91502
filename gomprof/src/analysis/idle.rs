//! Charges threads' idle time to what went on meanwhile.
//!
//! A few clocks run at rates that depend on how many threads are idle. What one of them advances
//! during a stretch of a lane is that stretch's charge, so no step visits every lane.

use super::tally::{BySite, slot};
use crate::events::{Activity, EventKind, Frame, NO_TEAM, State};
use crate::report::SiteId;

#[derive(Clone, Copy, Default)]
struct Clocks {
    /// Idle threads.
    idle: f64,
    /// Idle threads for each working one.
    shared: f64,
    /// Queued tasks for each thread that is idle in a taskwait, up to 1.
    passed_over: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    /// Outside teams, or blocked on a lock, whose holder answers for that.
    #[default]
    Neither,
    Working,
    AtBarrier,
    InTaskwait,
}

#[derive(Default)]
struct Lane {
    role: Role,
    /// The clocks when its time was last accounted for.
    read: Clocks,
    read_at: u64,
    /// The stretch of code since its last event began or ended.
    stretch: Production,
    open_taskwaits: u32,
    idle_at_taskwait: f64,
    /// Its latest outermost taskwait, and the task that waited.
    last_taskwait: Option<(SiteId, u64)>,
}

/// The code that leads up to creating a task, and the creation.
#[derive(Clone, Copy, Default)]
pub struct Production {
    pub producer: SiteId,
    pub time: u64,
    /// All idle time meanwhile, and the part of it that was charged to the producer.
    pub idle: f64,
    pub charged: f64,
    /// The most idle time before any one task.
    pub largest: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Waiting {
    /// Time pending while tasks were queued that the waiter did not take.
    pub passed_over: f64,
    /// All idle time during the waits that no other wait on their lane encloses.
    pub idle: f64,
    pub outermost: u64,
    /// Those of `outermost` after which the same task went on to create tasks.
    pub followed: u64,
}

#[derive(Default)]
pub struct Causes {
    /// By the site of the tasks.
    pub production: BySite<Production>,
    pub taskwaits: BySite<Waiting>,
}

#[derive(Default)]
pub struct Idle {
    pub causes: Causes,
    lanes: Vec<Lane>,
    /// How many lanes have each [`Role`].
    census: [u32; 4],
    queued: u64,
    /// With dependences, a trace does not say which queued tasks are ready.
    pub has_dependences: bool,
    base: Clocks,
    rates: Clocks,
    since: u64,
}

impl Idle {
    pub fn new(lanes: usize) -> Self {
        let mut idle = Self::default();
        slot(&mut idle.lanes, lanes);
        idle.census[Role::Neither as usize] = lanes as u32;
        idle
    }

    #[inline(always)]
    fn clocks(&self, now: u64) -> Clocks {
        let length = (now - self.since) as i64 as f64;
        Clocks {
            idle: self.base.idle + self.rates.idle * length,
            shared: self.base.shared + self.rates.shared * length,
            passed_over: self.base.passed_over + self.rates.passed_over * length,
        }
    }

    /// The idle time charged to a thread that had worked since the start.
    pub fn shared_clock(&self, now: u64) -> f64 {
        self.clocks(now).shared
    }

    #[inline(never)]
    fn set_rates(&mut self, now: u64) {
        (self.base, self.since) = (self.clocks(now), now);
        let [_, working, at_barrier, in_taskwait] = self.census.map(f64::from);
        let queued = if self.has_dependences { 0 } else { self.queued };
        self.rates = Clocks {
            idle: at_barrier + in_taskwait,
            shared: (at_barrier + in_taskwait) / working.max(1.0),
            passed_over: (queued as f64 / in_taskwait.max(1.0)).min(1.0),
        };
    }

    /// Returns the idle time charged to the stretch.
    #[inline(always)]
    pub fn spend(&mut self, state: &State, index: usize, nanoseconds: u64) -> f64 {
        // While no thread is idle the clocks stand still, and one reading of them is enough.
        if self.rates.idle == 0.0 && self.lanes[index].read_at >= self.since {
            return 0.0;
        }
        self.charge(state, index, nanoseconds)
    }

    #[inline(never)]
    fn charge(&mut self, state: &State, index: usize, nanoseconds: u64) -> f64 {
        let now = self.clocks(state.now);
        let lane = &mut self.lanes[index];
        lane.read_at = state.now;
        let before = std::mem::replace(&mut lane.read, now);
        let walked = &state.lanes[index];
        match lane.role {
            Role::Working if walked.measured => {
                let charged = now.shared - before.shared;
                lane.stretch.time += nanoseconds;
                lane.stretch.idle += now.idle - before.idle;
                lane.stretch.charged += charged;
                return charged;
            }
            Role::InTaskwait if walked.measured => {
                let waiting = &mut self.causes.taskwaits[walked.top.site];
                waiting.passed_over += now.passed_over - before.passed_over;
            }
            _ => {}
        }
        0.0
    }

    #[inline(never)]
    fn update_role(&mut self, state: &State, index: usize) {
        let walked = &state.lanes[index];
        let role = match walked.top.activity {
            _ if walked.top.team == NO_TEAM || walked.clipped => Role::Neither,
            Activity::Work | Activity::Runtime | Activity::GlobalQueue => Role::Working,
            Activity::Barrier | Activity::InsufficientTasks => Role::AtBarrier,
            Activity::TaskwaitPending => Role::InTaskwait,
            Activity::Locks | Activity::Mpi => Role::Neither,
        };
        let before = std::mem::replace(&mut self.lanes[index].role, role);
        if role != before {
            self.census[before as usize] -= 1;
            self.census[role as usize] += 1;
            self.set_rates(state.now);
            self.lanes[index].read = self.base;
        }
    }

    #[inline(always)]
    fn set_queued(&mut self, now: u64, queued: u64) {
        self.queued = queued;
        if self.census[Role::InTaskwait as usize] > 0 {
            self.set_rates(now);
        }
    }

    #[inline(always)]
    pub fn begin(&mut self, state: &State, index: usize) {
        let frame = &state.lanes[index].top;
        match frame.kind {
            EventKind::TaskExecution | EventKind::TaskInTaskwait => {
                self.set_queued(state.now, self.queued.saturating_sub(1));
            }
            EventKind::TaskImmediate => self.produce(state, index, frame),
            EventKind::Taskwait => {
                let lane = &mut self.lanes[index];
                if lane.open_taskwaits == 0 {
                    lane.idle_at_taskwait = lane.read.idle;
                }
                lane.open_taskwaits += 1;
            }
            EventKind::TaskEnqueue => return self.set_queued(state.now, self.queued + 1),
            EventKind::QueueAccess | EventKind::LockWait | EventKind::RingFull => {
                return self.update_role(state, index);
            }
            _ => {}
        }
        self.end_stretch(state, index, frame.kind);
    }

    #[inline(always)]
    pub fn end(&mut self, state: &State, index: usize, frame: &Frame) {
        match frame.kind {
            EventKind::TaskEnqueue => self.produce(state, index, frame),
            EventKind::Taskwait => self.end_taskwait(state, index, frame),
            EventKind::Parallel => {
                for &worker in &state.teams[frame.team].workers {
                    self.update_role(state, worker);
                }
                if state.teams[frame.team].outer == NO_TEAM {
                    // Cancelled tasks are never started.
                    self.set_queued(state.now, 0);
                }
            }
            EventKind::QueueAccess | EventKind::LockWait | EventKind::RingFull => {
                return self.update_role(state, index);
            }
            _ => {}
        }
        self.end_stretch(state, index, frame.kind);
    }

    #[inline(always)]
    fn end_stretch(&mut self, state: &State, index: usize, kind: EventKind) {
        let lane = &mut self.lanes[index];
        if lane.stretch.time != 0 {
            lane.stretch = Production::default();
        }
        // These nest only within code or the runtime, so a thread that was working still is.
        let is_work =
            kind.runs_task() || matches!(kind, EventKind::TaskEnqueue | EventKind::Taskwait);
        if !(is_work && lane.role == Role::Working) {
            self.update_role(state, index);
        }
    }

    #[inline(always)]
    fn produce(&mut self, state: &State, index: usize, task: &Frame) {
        let lane = &mut self.lanes[index];
        if let Some((site, _)) = lane.last_taskwait.take_if(|(_, it)| *it == task.parent) {
            self.causes.taskwaits[site].followed += 1;
        }
        if lane.stretch.idle > 0.0 {
            let walked = &state.lanes[index];
            let creator = match task.kind {
                EventKind::TaskEnqueue => Some(&walked.top),
                _ => walked.outer.last(),
            };
            let total = &mut self.causes.production[task.site];
            total.producer = creator.map_or(0, |creator| creator.code);
            total.time += lane.stretch.time;
            total.idle += lane.stretch.idle;
            total.charged += lane.stretch.charged;
            total.largest = total.largest.max(lane.stretch.idle);
        }
    }

    #[inline(always)]
    fn end_taskwait(&mut self, state: &State, index: usize, frame: &Frame) {
        let lane = &mut self.lanes[index];
        lane.open_taskwaits -= 1;
        if lane.open_taskwaits == 0 && state.lanes[index].measured {
            let waiting = &mut self.causes.taskwaits[frame.site];
            waiting.idle += lane.read.idle - lane.idle_at_taskwait;
            waiting.outermost += 1;
            lane.last_taskwait = Some((frame.site, frame.task));
        }
    }
}
