//! The time breakdown of a trace's events: S, T and P, and where each thread's time went.

use super::blocked::Blocked;
use super::occupancy::LongestSerial;
use super::tally::{BySite, Tallies};
use crate::events::{Activity, Frame, NO_TEAM, State};
use crate::report::{Lane, Region, Report, SiteId, SiteKind, Source, TimeBreakdown, seconds};
use instr::time::{Interval, Marks};
use instr::{LaneInfo, Period, Serial};

/// How many executions of outermost regions a report lists.
pub const LISTED_REGIONS: usize = 1000;

pub struct Breakdown {
    pub totals: Totals,
    pub blocked: Blocked,
    sequential: Option<u64>,
    /// The interval that ended last.
    latest: Interval,
    /// When the last one that was measured ended.
    measured_until: u64,
    /// The region that put an end to the latest serial code.
    outermost_region: SiteId,
    /// Serial time that has no site yet, since the next region names it.
    unnamed_serial: Serial,
    /// The last outermost region that ended.
    previous_region: SiteId,
}

#[derive(Default)]
pub struct Totals {
    lanes: Vec<[u64; Activity::COUNT]>,
    in_regions: u64,
    pub serial: BySite<u64>,
    longest_serial: LongestSerial,
    /// The time in each outermost region during which one thread was all that teams had.
    pub alone: BySite<u64>,
    threads: u64,
    region_count: u64,
    regions: Vec<Region>,
}

impl Breakdown {
    pub fn new(lanes: usize) -> Self {
        Self {
            totals: Totals {
                lanes: vec![Default::default(); lanes],
                ..Totals::default()
            },
            blocked: Blocked::default(),
            sequential: None,
            latest: Interval::default(),
            measured_until: 0,
            outermost_region: 0,
            unnamed_serial: Serial::default(),
            previous_region: 0,
        }
    }

    /// P.
    pub fn threads(&self) -> u32 {
        self.totals.threads.clamp(1, u32::MAX.into()) as u32
    }

    /// Forgets all but S.
    pub fn restart(&mut self, state: &State) {
        self.totals = Self::new(self.totals.lanes.len()).totals;
        self.totals.threads = state.threads_in_teams;
        self.blocked.restart();
        (self.unnamed_serial, self.previous_region) = Default::default();
    }

    #[inline]
    pub fn spend(&mut self, lane: usize, activity: Activity, nanoseconds: u64) {
        self.totals.lanes[lane][activity as usize] += nanoseconds;
    }

    /// Moves up to that much of a lane's work, and returns how much it was.
    pub fn move_to_runtime(&mut self, lane: usize, nanoseconds: u64) -> u64 {
        let work = &mut self.totals.lanes[lane][Activity::Work as usize];
        let moved = nanoseconds.min(*work);
        *work -= moved;
        self.spend(lane, Activity::Runtime, moved);
        moved
    }

    pub fn elapse(&mut self, state: &State, interval: Interval) {
        let Interval { length, marks, .. } = interval;
        self.latest = interval;
        if marks.in_sequential() {
            *self.sequential.get_or_insert(0) += length;
        }
        if !marks.is_measured() {
            return;
        }
        self.measured_until = state.now;
        if let Some(threads) = interval.threads {
            self.totals.in_regions += length;
            self.totals.threads = self.totals.threads.max(threads);
            if threads == 1 {
                self.totals.alone[self.outermost_region] += length;
            }
        } else if marks.has_started || state.is_past_start_up {
            self.unnamed_serial.elapsed += length;
            self.unnamed_serial.in_mpi += interval.in_mpi;
        }
    }

    fn name_serial(
        &mut self,
        state: &mut State,
        tallies: &mut Tallies,
        at: (SiteId, SiteKind),
    ) -> SiteId {
        let serial = std::mem::take(&mut self.unnamed_serial);
        if serial.elapsed == 0 {
            return 0;
        }
        let site = state.context.sites.beside(at.0, at.1);
        tallies[site].count += 1;
        tallies[site].offer_example(state.now - serial.elapsed, state.now);
        let stretch = state.now - serial.elapsed..state.now;
        self.totals.longest_serial.offer(site, &stretch);
        state.context.ended_serial = Some((self.latest.serial_lane, site, stretch.clone()));
        self.blocked.charge(site, self.latest.serial_lane, stretch);
        self.add_serial(site, serial, self.latest.serial_lane, tallies);
        site
    }

    pub fn add_serial(&mut self, site: SiteId, serial: Serial, lane: usize, tallies: &mut Tallies) {
        self.totals.serial[site] += serial.elapsed;
        tallies[site].work += serial.work();
        if self.latest.marks.has_started && lane < self.totals.lanes.len() {
            self.spend(lane, Activity::Work, serial.work());
            self.spend(lane, Activity::Mpi, serial.wait());
        }
    }

    /// There is a parallel start mark past the limit.
    pub fn start_marks(&mut self) {
        self.latest.marks.has_started = true;
    }

    /// Adds time from past the limit, but for its serial code.
    pub fn add_period(&mut self, period: &Period, marks: Marks) {
        if marks.in_sequential() {
            *self.sequential.get_or_insert(0) += period.elapsed;
        }
        if marks.is_measured() {
            self.totals.in_regions += period.in_regions;
            self.totals.region_count += period.regions;
            self.totals.threads = self.totals.threads.max(period.threads);
        }
    }

    /// Returns the site of the serial code before it, or 0 if none counts.
    pub fn open_region(&mut self, state: &mut State, lane: usize, tallies: &mut Tallies) -> SiteId {
        let site = state.lanes[lane].top.site;
        let serial = self.name_serial(state, tallies, (site, SiteKind::SerialBefore));
        if self.latest.threads.is_none() {
            self.outermost_region = site;
        }
        serial
    }

    /// Returns whether it counts, as an outermost region that was measured at least in part.
    pub fn close_region(&mut self, state: &State, frame: &Frame) -> bool {
        let team = &state.teams[frame.team];
        let is_cut = state.marks.is_outside_window && frame.start < self.measured_until;
        if team.outer != NO_TEAM || !(state.marks.is_measured() || is_cut) {
            return false;
        }
        self.previous_region = frame.site;
        self.totals.region_count += 1;
        if self.totals.regions.len() < LISTED_REGIONS {
            self.totals.regions.push(Region {
                site: frame.site,
                threads: team.threads,
                start_seconds: seconds(frame.start),
                end_seconds: seconds(state.now),
                elapsed_seconds: seconds(state.now - frame.start),
            });
        }
        true
    }

    /// At a mark, a change of recording, and the end of the trace. Returns the site, or 0.
    pub fn end_serial(&mut self, state: &mut State, tallies: &mut Tallies) -> SiteId {
        let at = (self.previous_region, SiteKind::SerialAfter);
        match self.latest.marks.has_started {
            true => self.name_serial(state, tallies, at),
            false => 0,
        }
    }

    /// At either end of a span, which then names what follows as a region would.
    pub fn cut_serial(
        &mut self,
        state: &mut State,
        tallies: &mut Tallies,
        at: (SiteId, SiteKind),
    ) -> SiteId {
        self.previous_region = at.0;
        self.name_serial(state, tallies, at)
    }

    /// The time since the last region, which counts only if another follows.
    pub fn last_serial(&self) -> Serial {
        self.unnamed_serial
    }

    pub fn fill(&mut self, report: &mut Report, lanes: &[LaneInfo]) {
        report.threads = self.threads();
        let totals = &mut self.totals;
        let serial: u64 = totals.serial.iter().map(|(_, length)| length).sum();
        let serial_in_marks = if self.latest.marks.has_started {
            serial
        } else {
            0
        };
        report.sequential_seconds = self.sequential.map(seconds);
        report.sequential_source = self.sequential.map(|_| Source::Marks);
        report.parallel_seconds = seconds(totals.in_regions + serial_in_marks);
        report.serial_seconds = seconds(serial);
        if self.latest.marks.has_started {
            report.parallel_source = Source::Marks;
        }
        report.longest_serial = std::mem::take(&mut totals.longest_serial).list();
        report.region_count = totals.region_count;
        report.regions = std::mem::take(&mut totals.regions);
        let lane = |(spent, info): (&[u64; Activity::COUNT], &LaneInfo)| Lane {
            thread_id: info.thread_id,
            books: TimeBreakdown::new(|activity| seconds(spent[activity as usize])),
        };
        report.lanes = totals.lanes.iter().zip(lanes).map(lane).collect();
        let all_lanes = |activity| totals.lanes.iter().map(move |it| it[activity as usize]);
        report.books =
            TimeBreakdown::new(|activity| all_lanes(activity).map(seconds).sum::<f64>() + 0.0);
        let others = f64::from(report.threads - 1);
        report.books.serial_idle = seconds(serial_in_marks) * others;
        report.thread_seconds = report.books.total();
        report.work_seconds = report.books.work;
        for (site, &length) in totals.serial.iter().filter(|(_, length)| **length > 0) {
            report.sites[site as usize].idle_caused_seconds = seconds(length) * others;
        }
    }
}
