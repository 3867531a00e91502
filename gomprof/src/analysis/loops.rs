//! How evenly a team shares the work between two barriers.
//!
//! A static loop makes no call for each execution, so it is known only as the code before a barrier.

use super::barriers::Told;
use super::tally::{BySite, Tallies, slot};
use crate::events::{Activity, EventKind, Frame, State};
use crate::report::{LoopSite, Report, SiteId, ratio, seconds};
use instr::event::LoopSchedule;

/// Less than this between a region's last barrier and its end is no code at all.
const EMPTY_NANOSECONDS: u64 = 5_000;

/// Whether one thread had a stretch to itself, as in a `single`. The whole of a region is likelier
/// to be an uneven loop, so there the others must have done next to nothing.
pub fn is_single(longest: u64, second_longest: u64, is_whole_region: bool) -> bool {
    second_longest < longest / if is_whole_region { 1000 } else { 100 }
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
    /// The loops with chunks that it has begun since its last barrier.
    loops: Vec<SiteId>,
}

/// A team between two barriers.
#[derive(Clone, Copy, Default)]
struct Stretch {
    is_later: bool,
    /// The longest share of the stretch before it.
    longest_before: u64,
    has_tasks: bool,
    arrived: u32,
    sum: u64,
    longest: u64,
    second_longest: u64,
    /// In the implicit tasks' own code: that of all, and that of the longest share.
    work: u64,
    work_of_longest: u64,
    idle_caused: f64,
    /// The most that this team and all others had at an arrival.
    threads_in_teams: u64,
    /// The barrier that the longest share led to.
    barrier: SiteId,
    last_loop: Option<SiteId>,
}

/// Where a stretch ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ending {
    pub barrier: SiteId,
    pub region: SiteId,
    pub last_loop: Option<SiteId>,
    pub closes_region: bool,
    pub is_later: bool,
}

/// A whole [`Stretch`] without tasks or, past the size limit, the sums of all that end alike.
#[derive(Default)]
pub struct Stretches {
    /// At least 1, and how many of them count as [`Totals::meetings`].
    pub count: u64,
    pub meetings: u64,
    pub longest: u64,
    pub second_longest: u64,
    pub mean: u64,
    pub longest_before: u64,
    pub work: u64,
    pub work_of_longest: u64,
    pub mean_work: u64,
    pub idle_caused: f64,
    /// The team's part of all threads in teams.
    pub team_share: f64,
    /// The time, for a single one.
    pub end: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    schedule: Option<LoopSchedule>,
    executions: u64,
    chunks: u64,
    most_iterations: Option<u64>,
    /// The sum of each execution's longest share.
    pub longest: u64,
    imbalance: u64,
    /// The part of `imbalance` from stretches that one thread had to itself.
    single: u64,
    /// The part of `imbalance` that the run lost. Teams that run side by side lose the same time.
    pub gain: f64,
    /// How often a team with no tasks met here, and the sum of the longest shares before that.
    pub meetings: u64,
    pub before_meetings: u64,
    pub barrier: Option<SiteId>,
}

impl Totals {
    /// Whether one thread had the work to itself.
    pub fn is_single(&self) -> bool {
        self.single > self.imbalance / 2
    }
}

#[derive(Default)]
pub struct Loops {
    pub totals: BySite<Totals>,
    /// By barrier and by thread number, the sum of the shares that led up to it.
    pub shares: BySite<Vec<u64>>,
    pub told: BySite<Told>,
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

    pub fn begin_loop(&mut self, index: usize, frame: &Frame, schedule: u64, iterations: u64) {
        let loops = &mut self.lanes[index].loops;
        if !loops.contains(&frame.site) {
            loops.push(frame.site);
        }
        slot(&mut self.teams, frame.team).last_loop = Some(frame.site);
        self.set_schedule(frame.site, schedule);
        let most = &mut self.totals[frame.site].most_iterations;
        *most = (*most).max(Some(iterations));
    }

    pub fn set_schedule(&mut self, site: SiteId, code: u64) {
        self.totals[site].schedule = LoopSchedule::from_code(code).or(Some(LoopSchedule::Dynamic));
    }

    pub fn end_loop(&mut self, site: SiteId, chunks: u64) {
        self.totals[site].chunks += chunks;
    }

    pub fn arrive(&mut self, state: &State, index: usize, tallies: &mut Tallies) {
        for site in self.lanes[index].loops.drain(..) {
            self.totals[site].barrier = Some(state.lanes[index].top.site);
        }
        let (lane, barrier) = (&self.lanes[index], &state.lanes[index].top);
        let (busy, share) = (lane.busy - lane.share.busy_before, lane.share);
        let task = state.lanes[index].outer.last();
        self.add_share(barrier.site, task.map_or(0, |task| task.detail), busy);
        let stretch = slot(&mut self.teams, barrier.team);
        stretch.second_longest = stretch.second_longest.max(busy.min(stretch.longest));
        if busy >= stretch.longest {
            (stretch.longest, stretch.barrier) = (busy, barrier.site);
            stretch.work_of_longest = share.work;
        }
        stretch.sum += busy;
        stretch.work += share.work;
        stretch.idle_caused += share.idle_caused;
        stretch.threads_in_teams = stretch.threads_in_teams.max(state.threads_in_teams);
        stretch.arrived += 1;
        if stretch.arrived >= state.teams[barrier.team].threads {
            let stretch = std::mem::take(stretch);
            let next = &mut self.teams[barrier.team];
            (next.is_later, next.longest_before) = (true, stretch.longest);
            self.end_stretch(state, barrier, &stretch, tallies);
        }
    }

    pub fn add_share(&mut self, barrier: SiteId, thread_num: u64, busy: u64) {
        let thread_num = thread_num.min(self.lanes.len() as u64) as usize;
        *slot(&mut self.shares[barrier], thread_num) += busy;
    }

    fn end_stretch(&mut self, state: &State, barrier: &Frame, it: &Stretch, tallies: &mut Tallies) {
        let team = &state.teams[barrier.team];
        let threads = u64::from(team.threads);
        let ending = Ending {
            barrier: it.barrier,
            region: team.first.site,
            last_loop: it.last_loop,
            closes_region: barrier.detail != 0,
            is_later: it.is_later,
        };
        let stretch = Stretches {
            count: 1,
            meetings: u64::from(threads > 1 && state.marks.is_measured()),
            longest: it.longest,
            second_longest: it.second_longest,
            mean: it.sum / threads,
            longest_before: it.longest_before,
            work: it.work,
            work_of_longest: it.work_of_longest,
            mean_work: it.work / threads,
            idle_caused: it.idle_caused,
            team_share: threads as f64 / it.threads_in_teams.max(threads) as f64,
            end: Some(state.now),
        };
        if !it.has_tasks {
            self.add(&ending, &stretch, tallies);
        }
    }

    pub fn add(&mut self, ending: &Ending, it: &Stretches, tallies: &mut Tallies) {
        let is_empty =
            ending.closes_region && ending.is_later && it.longest / it.count < EMPTY_NANOSECONDS;
        if it.meetings > 0 {
            let totals = &mut self.totals[ending.barrier];
            totals.meetings += it.meetings;
            // Starting a region is part of what its loops cost.
            totals.before_meetings += it.longest.max(if is_empty { it.longest_before } else { 0 });
        }
        if it.longest == 0 || (is_empty && ending.last_loop.is_none()) {
            return;
        }
        let mut add = |site: SiteId, longest: u64, imbalance: u64| {
            let totals = &mut self.totals[site];
            totals.executions += it.count;
            totals.longest += longest;
            totals.imbalance += imbalance;
            totals.gain += imbalance as f64 * it.team_share;
            (it.end).inspect(|&end| tallies[site].offer_example(end.saturating_sub(longest), end));
        };
        let (mut longest, mut second_longest) = (it.longest, it.second_longest);
        let mut imbalance = longest.saturating_sub(it.mean);
        if let Some(site) = ending.last_loop {
            // After `nowait`, the code that follows a loop may be what keeps the team waiting.
            let outside = it.work_of_longest.saturating_sub(it.mean_work);
            if outside <= (imbalance / 2).max(longest / 20) {
                return add(site, longest, imbalance);
            }
            add(site, longest.saturating_sub(it.work_of_longest), 0);
            (longest, second_longest) = (
                it.work_of_longest,
                it.work.saturating_sub(it.work_of_longest),
            );
            imbalance = imbalance.min(outside);
        }
        add(ending.barrier, longest, imbalance);
        if is_single(
            longest,
            second_longest,
            ending.closes_region && !ending.is_later,
        ) {
            self.totals[ending.barrier].single += imbalance;
        }
        let region = &mut tallies[ending.region];
        region.work = region.work.saturating_sub(it.work);
        region.idle_caused = (region.idle_caused - it.idle_caused).max(0.0);
        tallies[ending.barrier].work += it.work;
        tallies[ending.barrier].idle_caused += it.idle_caused;
    }

    /// The part of the imbalance before a barrier that does not even out over its executions.
    pub fn lasting_imbalance_seconds(&self, barrier: SiteId) -> f64 {
        let shares = self.shares[barrier].iter().map(|&share| seconds(share));
        let mean = ratio(shares.clone().sum(), shares.len() as f64).unwrap_or(0.0);
        shares.fold(mean, f64::max) - mean
    }

    /// The time in stretches of under `limit` seconds each, with the team's meeting after them.
    pub fn seconds_in_short_stretches(&self, report: &Report, limit: f64) -> f64 {
        let short = self
            .totals
            .iter()
            .filter(|(_, it)| seconds(it.before_meetings) < limit * it.meetings as f64);
        let time = |(site, it): (SiteId, &Totals)| {
            seconds(it.before_meetings)
                + report.site(site).all_wait_seconds() / f64::from(report.threads)
        };
        short.map(time).sum()
    }

    pub fn fill(&self, report: &mut Report) {
        for (site, told) in self.told.iter() {
            report.sites[site as usize].barrier_kind = told.kind_name();
        }
        let loops = self.totals.iter();
        for (site, totals) in loops.filter(|(_, it)| it.executions > 0 || it.chunks > 0) {
            let (told, site) = (self.told[site], &mut report.sites[site as usize]);
            let is_single =
                site.follows_only_singles() || totals.is_single() && !told.ends_loop(site);
            site.loop_ = Some(LoopSite {
                schedule: match totals.schedule {
                    None if is_single => "single",
                    None | Some(LoopSchedule::Static) => "static",
                    Some(LoopSchedule::Dynamic) => "dynamic",
                    Some(LoopSchedule::Guided) => "guided",
                    Some(LoopSchedule::Sections) => "sections",
                },
                executions: totals.executions,
                chunks: totals.schedule.map(|_| totals.chunks),
                iterations: totals.most_iterations.or(told.iterations(site)),
                barrier: totals.barrier,
                imbalance: ratio(totals.imbalance as f64, totals.longest as f64).unwrap_or(0.0),
                imbalance_seconds: seconds(totals.imbalance),
                longest_seconds: seconds(totals.longest),
            });
        }
    }
}
