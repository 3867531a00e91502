//! One pass over one rank's trace. It adds up the rank's time, from what all its lanes do at once.

use super::messages::{Ends, Sample};
use super::report::JobSite;
use crate::events::{Activity, EventKind, Frame, Observer, State};
use crate::input::Input;
use crate::report::{SiteId, seconds};
use instr::Record;
use instr::event::Kind;
use instr::time::Interval;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// The times of this many sends are kept, and of as many receives.
    pub messages: usize,
    /// Nothing is measured from this long after the start of MPI.
    pub nanoseconds: u64,
}

/// At the time `own` of a trace, rank 0's clock read `reference`. All are nanoseconds.
#[derive(Clone, Copy)]
pub struct Reading {
    pub own: u64,
    pub reference: u64,
    pub error: u64,
}

#[derive(Default)]
pub struct Tally {
    nanoseconds: u64,
    pub calls: u64,
    bytes: u64,
}

/// Nanoseconds within the measured part of the run.
#[derive(Default)]
pub struct Totals {
    pub all: u64,
    pub mpi: u64,
    pub serial: u64,
    pub work: f64,
    pub runtime: f64,
    pub threads: u64,
    pub sites: FxHashMap<SiteId, Tally>,
}

#[derive(Default)]
pub struct Pass {
    pub rank: u32,
    pub totals: Totals,
    /// The totals reach to here.
    since: u64,
    /// From the first OpenMP or MPI call until `MPI_Finalize`.
    is_under_way: bool,
    /// By lane, and how many lanes there are of each.
    activities: Vec<Option<Activity>>,
    census: [u32; Activity::COUNT],
    /// The lane that started MPI. Nothing says what others do outside regions and MPI.
    main_lane: usize,
    pub start: Option<[u64; 3]>,
    pub start_time: u64,
    /// As [`Bounds::nanoseconds`].
    longest: u64,
    pub has_finalized: bool,
    pub aborted: bool,
    pub last_call: Option<SiteId>,
    pub readings: Vec<Reading>,
    pub ends: Ends<Sample>,
}

impl Pass {
    pub fn new(rank: u32, lanes: usize, bounds: Bounds) -> Self {
        Self {
            rank,
            activities: vec![None; lanes],
            ends: Ends::new(bounds.messages),
            longest: bounds.nanoseconds,
            ..Self::default()
        }
    }

    /// The part of a stretch that lies within the bounds.
    #[inline(always)]
    fn within_bounds(&self, from: u64, to: u64) -> u64 {
        let end = self.start_time.saturating_add(self.longest);
        to.min(end) - from.min(end)
    }

    #[inline(always)]
    fn is_measured(&self, state: &State) -> bool {
        self.is_under_way && state.marks.is_measured()
    }

    /// A rank is in MPI while a thread is and none works.
    #[inline(always)]
    fn advance(&mut self, state: &State) {
        let length = self.within_bounds(self.since, state.now);
        self.since = state.now;
        if length == 0 || !self.is_measured(state) {
            return;
        }
        let count = |activity: Activity| self.census[activity as usize];
        let (working, totals) = (count(Activity::Work), &mut self.totals);
        totals.all += length;
        if working == 0 && count(Activity::Mpi) > 0 {
            totals.mpi += length;
            return;
        }
        totals.work += length as f64 * f64::from(working);
        let in_runtime = count(Activity::Runtime) + count(Activity::GlobalQueue);
        match state.threads_in_teams {
            0 => totals.serial += length,
            _ => totals.runtime += length as f64 * f64::from(in_runtime),
        }
    }

    /// The lane's top frame has changed.
    #[inline(always)]
    fn update(&mut self, state: &State, lane: usize) {
        self.advance(state);
        let top = &state.lanes[lane].top;
        let activity = (top.counts_for_site() || lane == self.main_lane).then_some(top.activity);
        if let Some(before) = std::mem::replace(&mut self.activities[lane], activity) {
            self.census[before as usize] -= 1;
        }
        if let Some(activity) = activity {
            self.census[activity as usize] += 1;
        }
    }

    /// At the first record, a mark, and the start and stop of MPI.
    fn update_all(&mut self, state: &State) {
        (0..self.activities.len()).for_each(|lane| self.update(state, lane));
        self.is_under_way = !self.has_finalized;
        self.count_threads(state);
    }

    fn count_threads(&mut self, state: &State) {
        if self.is_measured(state) {
            self.totals.threads = self.totals.threads.max(state.threads_in_teams);
        }
    }

    pub fn sites(&self, input: &Input) -> Vec<JobSite> {
        let sites = input.sites.list().into_iter();
        let with_tally = sites.filter_map(|site| Some((self.totals.sites.get(&site.id)?, site)));
        with_tally
            .map(|(tally, site)| JobSite {
                kind: site.kind,
                name: site.name,
                location: site.location,
                seconds: seconds(tally.nanoseconds),
                max_seconds: seconds(tally.nanoseconds),
                max_rank: self.rank,
                calls: tally.calls,
                bytes: tally.bytes,
            })
            .collect()
    }
}

impl Observer for Pass {
    #[inline(always)]
    fn spend(&mut self, state: &State, lane: usize, _: Activity, nanoseconds: u64) {
        let top = &state.lanes[lane].top;
        let site = match self.activities[lane] {
            Some(Activity::Work) => top.code,
            Some(Activity::Mpi) => top.site,
            _ => return,
        };
        let nanoseconds = self.within_bounds(state.now.saturating_sub(nanoseconds), state.now);
        if self.is_measured(state) && nanoseconds > 0 {
            let tally = self.totals.sites.entry(site).or_default();
            tally.nanoseconds = tally.nanoseconds.saturating_add(nanoseconds);
        }
    }

    fn elapse(&mut self, state: &State, _: Interval) {
        self.advance(state);
    }

    fn restart(&mut self, _: &State) {
        self.totals = Totals::default();
    }

    #[inline(always)]
    fn begin(&mut self, state: &mut State, record: &Record) {
        self.update(state, record.lane);
        if record.kind == Kind::Parallel {
            self.count_threads(state);
        }
    }

    #[inline(always)]
    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame) {
        self.update(state, record.lane);
        match frame.kind {
            EventKind::Mpi if record.synthesized => self.last_call = Some(frame.site),
            EventKind::Mpi
                if self.is_measured(state) && state.now - self.start_time <= self.longest =>
            {
                let tally = self.totals.sites.entry(frame.site).or_default();
                tally.calls += 1;
                tally.bytes = tally.bytes.saturating_add(record.fields[1]);
            }
            _ => {}
        }
    }

    #[inline]
    fn instant(&mut self, state: &mut State, record: &Record) {
        let [first, second, third, ..] = record.fields;
        match record.kind {
            Kind::MpiSend | Kind::MpiReceive => self.ends.add(self.rank, record),
            Kind::MpiClock => self.readings.push(Reading {
                own: record.nanoseconds,
                reference: first,
                error: second,
            }),
            Kind::MpiStart => {
                (self.start, self.start_time) = (Some([first, second, third]), state.now);
                (self.rank, self.main_lane) = (second as u32, record.lane);
                self.advance(state);
                self.restart(state);
                self.update_all(state);
            }
            Kind::MpiStop if first != 0 => self.aborted = true,
            Kind::MpiStop => {
                self.has_finalized = true;
                self.update_all(state);
            }
            Kind::InitialTask | Kind::Mark | Kind::Recording => self.update_all(state),
            _ => {}
        }
    }
}
