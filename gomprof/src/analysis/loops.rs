//! How evenly a team shares the work between two barriers.
//!
//! A static loop never calls the runtime, so it is known only as the code before a barrier.

use super::tally::{BySite, Tallies, slot};
use crate::events::{Activity, EventKind, Frame, State};
use crate::report::{LoopSite, Report, SiteId, ratio, seconds};
use instr::event::LoopSchedule;

/// Less than this between a region's last barrier and its end is no code at all.
const EMPTY_NANOSECONDS: u64 = 5_000;

/// Whether one thread had a stretch to itself, as in a `single`. The whole of a region is taken
/// for a loop however uneven it is.
pub fn is_single(longest: u64, second_longest: u64, is_whole_region: bool) -> bool {
    !is_whole_region && second_longest < longest / 100
}

/// One thread since it left its last barrier.
#[derive(Clone, Copy, Default)]
struct Share {
    /// Its lane's `busy` at that moment.
    busy_before: u64,
    /// In the implicit task's own code.
    work: u64,
    idle_caused: f64,
}

#[derive(Default)]
struct Lane {
    /// All its time that was not waiting.
    busy: u64,
    share: Share,
    /// Those of the enclosing teams.
    outer: Vec<Share>,
}

/// A team between two barriers.
#[derive(Clone, Copy, Default)]
struct Stretch {
    is_later: bool,
    has_tasks: bool,
    arrived: u32,
    sum: u64,
    longest: u64,
    second_longest: u64,
    work: u64,
    idle_caused: f64,
    /// The barrier that the longest share led to.
    barrier: SiteId,
    last_loop: Option<SiteId>,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    schedule: Option<LoopSchedule>,
    executions: u64,
    chunks: u64,
    longest: u64,
    imbalance: u64,
    /// The part of `imbalance` from stretches that one thread had to itself.
    single: u64,
}

#[derive(Default)]
pub struct Loops {
    pub totals: BySite<Totals>,
    lanes: Vec<Lane>,
    teams: Vec<Stretch>,
}

impl Loops {
    pub fn new(lanes: usize) -> Self {
        let mut loops = Self::default();
        slot(&mut loops.lanes, lanes);
        loops
    }

    #[inline]
    pub fn spend(&mut self, index: usize, top: &Frame, nanoseconds: u64, idle_caused: f64) {
        let lane = &mut self.lanes[index];
        lane.busy += nanoseconds;
        if top.kind == EventKind::ImplicitTask && top.activity == Activity::Work {
            lane.share.work += nanoseconds;
            lane.share.idle_caused += idle_caused;
        }
    }

    pub fn begin_team(&mut self, team: usize) {
        *slot(&mut self.teams, team) = Stretch::default();
    }

    pub fn begin_implicit_task(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        lane.outer.push(lane.share);
        self.leave_barrier(index);
    }

    pub fn end_implicit_task(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        lane.share = lane.outer.pop().unwrap_or_default();
    }

    pub fn leave_barrier(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        lane.share = Share {
            busy_before: lane.busy,
            ..Share::default()
        };
    }

    /// An implicit task has created a task.
    #[inline]
    pub fn note_task(&mut self, team: usize) {
        slot(&mut self.teams, team).has_tasks = true;
    }

    pub fn begin_loop(&mut self, frame: &Frame, schedule: u64) {
        slot(&mut self.teams, frame.team).last_loop = Some(frame.site);
        let totals = &mut self.totals[frame.site];
        totals.schedule = LoopSchedule::from_code(schedule).or(Some(LoopSchedule::Dynamic));
    }

    pub fn end_loop(&mut self, site: SiteId, chunks: u64) {
        self.totals[site].chunks += chunks;
    }

    pub fn arrive(&mut self, state: &State, index: usize, tallies: &mut Tallies) {
        let (lane, barrier) = (&self.lanes[index], &state.lanes[index].top);
        let stretch = slot(&mut self.teams, barrier.team);
        let busy = lane.busy - lane.share.busy_before;
        stretch.second_longest = stretch.second_longest.max(busy.min(stretch.longest));
        if busy >= stretch.longest {
            (stretch.longest, stretch.barrier) = (busy, barrier.site);
        }
        stretch.sum += busy;
        stretch.work += lane.share.work;
        stretch.idle_caused += lane.share.idle_caused;
        stretch.arrived += 1;
        let team = &state.teams[barrier.team];
        if stretch.arrived < team.threads {
            return;
        }
        let stretch = std::mem::take(stretch);
        self.teams[barrier.team].is_later = true;
        let closes = barrier.detail != 0;
        let is_empty = closes && stretch.is_later && stretch.longest < EMPTY_NANOSECONDS;
        if stretch.has_tasks || stretch.longest == 0 || (is_empty && stretch.last_loop.is_none()) {
            return;
        }
        let site = stretch.last_loop.unwrap_or(stretch.barrier);
        let totals = &mut self.totals[site];
        let imbalance = stretch.longest - stretch.sum / u64::from(team.threads);
        totals.executions += 1;
        totals.longest += stretch.longest;
        totals.imbalance += imbalance;
        tallies[site].offer_example(state.now.saturating_sub(stretch.longest), state.now);
        if stretch.last_loop.is_none() {
            let is_whole_region = closes && !stretch.is_later;
            if is_single(stretch.longest, stretch.second_longest, is_whole_region) {
                totals.single += imbalance;
            }
            let region = &mut tallies[team.site];
            region.work = region.work.saturating_sub(stretch.work);
            region.idle_caused = (region.idle_caused - stretch.idle_caused).max(0.0);
            tallies[site].work += stretch.work;
            tallies[site].idle_caused += stretch.idle_caused;
        }
    }

    pub fn fill(&self, report: &mut Report) {
        let loops = self.totals.iter();
        for (site, totals) in loops.filter(|(_, it)| it.executions > 0 || it.chunks > 0) {
            report.sites[site as usize].loop_ = Some(LoopSite {
                schedule: match totals.schedule {
                    None if totals.single > totals.imbalance / 2 => "single",
                    None | Some(LoopSchedule::Static) => "static",
                    Some(LoopSchedule::Dynamic) => "dynamic",
                    Some(LoopSchedule::Guided) => "guided",
                    Some(LoopSchedule::Sections) => "sections",
                },
                executions: totals.executions,
                chunks: totals.schedule.map(|_| totals.chunks),
                imbalance: ratio(totals.imbalance as f64, totals.longest as f64).unwrap_or(0.0),
                imbalance_seconds: seconds(totals.imbalance),
            });
        }
    }
}
