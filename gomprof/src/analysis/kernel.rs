//! Charges to sites what the kernel counted: its own time, page faults and waits for a CPU.
//!
//! A thread reads its counts at most every 500 µs, as a stretch of work ends. What they have
//! gained is shared among the sites that it was in since, by their time.

use super::tally::{BySite, slot};
use crate::events::{Activity, EventKind, Frame, NO_TEAM, State};
use crate::report::{KernelUse, Report, SiteId};
use instr::time::{Counts, Gain};
use instr::{Record, Trace};

/// Nanoseconds in which a thread had something to do, and in which it waited.
type Spent = [u64; 2];

fn describe(counts: &Counts) -> KernelUse {
    KernelUse {
        seconds: counts.kernel / 1e9,
        page_faults: counts.faults.round() as u64,
        runnable_seconds: counts.all_runnable() / 1e9,
        blocked_seconds: counts.blocked / 1e9,
    }
}

#[derive(Default)]
struct Lane {
    previous: Option<Record>,
    /// Since then. `sites` lists those that have any.
    spent: BySite<Spent>,
    sites: Vec<SiteId>,
    /// In a region's own code or in serial code, which only its end gives a site.
    unsettled: u64,
    /// The CPU time that samples since then stand for.
    sampled: f64,
    total: Counts,
}

impl Lane {
    #[inline(always)]
    fn add(&mut self, site: SiteId, is_wait: bool, nanoseconds: u64) {
        let spent = &mut self.spent[site];
        if *spent == [0; 2] && nanoseconds > 0 {
            self.sites.push(site);
        }
        spent[usize::from(is_wait)] += nanoseconds;
    }
}

#[derive(Default)]
pub struct Kernel {
    /// Site 0 has the serial code before the first region and after the last.
    pub sites: BySite<Counts>,
    /// The CPU time of all lanes, measured or not.
    pub lanes_on_cpu: f64,
    /// The most outermost teams of several threads that ran at once.
    pub most_teams: u32,
    pub largest_team: u32,
    teams: u32,
    /// The part of the total that is in no lane's.
    past_limit: Counts,
    lanes: Vec<Lane>,
}

impl Kernel {
    pub fn new(lanes: usize) -> Self {
        let mut kernel = Self::default();
        slot(&mut kernel.lanes, lanes);
        kernel
    }

    pub fn restart(&mut self) {
        self.sites = BySite::default();
        for lane in &mut self.lanes {
            *lane = Lane {
                previous: lane.previous,
                ..Lane::default()
            };
        }
    }

    /// The time is measured.
    #[inline(always)]
    pub fn spend(&mut self, state: &State, index: usize, activity: Activity, nanoseconds: u64) {
        let (lane, top) = (&mut self.lanes[index], &state.lanes[index].top);
        match activity {
            Activity::Work if top.kind != EventKind::ImplicitTask => {
                lane.add(top.site, false, nanoseconds)
            }
            // A worker is in no task between regions.
            Activity::Work if top.team == NO_TEAM && top.task == 0 => {}
            Activity::Work => lane.unsettled += nanoseconds,
            _ => lane.add(top.site, !activity.is_overhead(), nanoseconds),
        }
    }

    pub fn count_team(&mut self, state: &State, region: &Frame, begins: bool) {
        let team = &state.teams[region.team];
        self.largest_team = self.largest_team.max(team.threads);
        if team.outer != NO_TEAM || team.threads == 1 {
            return;
        }
        self.teams = if begins {
            self.teams + 1
        } else {
            self.teams.saturating_sub(1)
        };
        self.most_teams = self.most_teams.max(self.teams);
    }

    /// The lane's own code has led up to `site`.
    #[inline]
    pub fn settle(&mut self, index: usize, site: SiteId) {
        let lane = &mut self.lanes[index];
        let unsettled = std::mem::take(&mut lane.unsettled);
        lane.add(site, false, unsettled);
    }

    /// A worker has waited for a region to start, which counted at site 0 for want of an event.
    pub fn join(&mut self, index: usize, region: SiteId) {
        let lane = &mut self.lanes[index];
        let waited = std::mem::take(&mut lane.spent[0][1]);
        lane.sites.retain(|&site| lane.spent[site] != [0; 2]);
        lane.add(region, true, waited);
    }

    pub fn read(&mut self, state: &State, record: &Record) {
        self.settle(record.lane, state.lanes[record.lane].top.code);
        let lane = &mut self.lanes[record.lane];
        lane.sampled = 0.0;
        let spent = lane
            .sites
            .drain(..)
            .map(|site| (site, std::mem::take(&mut lane.spent[site])));
        let spent: Vec<_> = spent
            .map(|(site, it)| (site, it.map(|it| it as f64)))
            .collect();
        let Some(previous) = lane.previous.replace(*record) else {
            return;
        };
        let mut gain = Gain::between(&previous.fields, &record.fields);
        let all = [0, 1].map(|at| spent.iter().map(|it| it.1[at]).sum::<f64>());
        self.lanes_on_cpu += gain.on_cpu;
        if !state.lanes[record.lane].measured {
            gain.faults *= gain.busy_share(all[0]);
        }
        for (site, own) in spent {
            let counts = gain.counts(own, all);
            self.sites[site].add(&counts);
            if site != 0 {
                lane.total.add(&counts);
            }
        }
    }

    pub fn note_sample(&mut self, record: &Record) {
        self.lanes[record.lane].sampled += record.fields[2] as f64;
    }

    /// What `lanes_on_cpu` lacks of threads that took no last reading, as at `_exit`.
    pub fn unread_on_cpu(&self) -> f64 {
        self.lanes.iter().map(|lane| lane.sampled).sum()
    }

    /// The waits for a CPU come a second time, by lane.
    pub fn add_past_limit(&mut self, site: SiteId, counts: Counts) {
        self.sites[site].add(&counts);
        if site != 0 {
            let runnable = [0.0; 2];
            self.past_limit.add(&Counts { runnable, ..counts });
        }
    }

    pub fn add_runnable(&mut self, lane: usize, nanoseconds: f64) {
        self.lanes[lane].total.runnable[0] += nanoseconds;
    }

    /// Each lane's, of the time that findings are about.
    pub fn lanes(&self) -> impl Iterator<Item = &Counts> {
        self.lanes.iter().map(|lane| &lane.total)
    }

    pub fn total(&self) -> Counts {
        let mut total = self.past_limit;
        self.lanes().for_each(|lane| total.add(lane));
        total
    }

    pub fn fill(&self, report: &mut Report, trace: &Trace) {
        if trace.resources().sampling.is_some() {
            report.kernel = Some(describe(&self.total()));
            for site in &mut report.sites {
                site.kernel = Some(describe(&self.sites[site.id]));
            }
        }
    }
}
