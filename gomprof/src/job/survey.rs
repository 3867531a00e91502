//! One pass over one rank's trace, which keeps what the job's report needs.

use super::clocks::Reading;
use super::messages::{Ends, Sample};
use super::report::{JobSite, Rank};
use crate::events::{Activity, EventKind, Frame, Observer, State, walk};
use crate::input::Input;
use crate::report::{SiteId, seconds};
use instr::event::Kind;
use instr::time::Interval;
use instr::{Notice, Process, Record};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

/// The attachment that holds a rank's exit status as a shell gives it, in one byte.
pub const EXIT_TAG: &str = "gomprof.exit.1";

#[derive(Clone, Copy)]
pub struct Bounds {
    /// The times of this many sends are kept, and of as many receives.
    pub messages: usize,
    /// Nothing is measured from this long after the start of MPI.
    pub nanoseconds: u64,
}

pub struct Survey {
    pub path: PathBuf,
    pub process: Process,
    /// What MPI itself said: the job's id, the rank and the number of ranks.
    pub start: Option<[u64; 3]>,
    pub lanes: usize,
    pub duration: u64,
    /// All but its place on the job's clock.
    pub row: Rank,
    pub sites: Vec<JobSite>,
    pub readings: Vec<Reading>,
    pub ends: Ends,
    pub exit_status: Option<u8>,
    pub aborted: bool,
    /// The MPI call that the trace ends in.
    pub last_call: Option<String>,
    pub is_damaged: bool,
    /// If its events reached the size limit, how long after the start of MPI.
    pub reached_limit: Option<u64>,
    pub site_notices: Vec<String>,
}

impl Survey {
    pub fn take(path: &Path, bounds: Bounds) -> Result<Self, instr::Error> {
        let mut input = Input::of(path, instr::Trace::open(path)?);
        input.shows_progress = false;
        let process = input.trace.process().clone();
        let lanes = input.trace.lanes().len();
        let mut pass = Pass {
            rank: process.rank.unwrap_or(0),
            activities: vec![None; lanes],
            ends: Ends::new(bounds.messages),
            longest: bounds.nanoseconds,
            ..Pass::default()
        };
        walk(&mut input, &mut pass);
        let (trace, totals) = (&input.trace, &pass.totals);
        let has = |is_it: fn(&Notice) -> bool| trace.notices().iter().any(is_it);
        let is_limited = has(|it| matches!(it, Notice::Limited { .. })) && !pass.has_finalized;
        // Past the limit, MPI's last call has no record.
        let needs_no_stop = pass.start.is_none() || is_limited;
        let duration = trace.duration_nanoseconds();
        Ok(Self {
            row: Rank {
                rank: pass.rank,
                host: process.host.clone(),
                file: path.to_string_lossy().into(),
                cpus: cpus(&process.cpu_mask),
                threads: totals.threads.clamp(1, u32::MAX.into()) as u32,
                finished: pass.has_finalized || trace.is_finished() && needs_no_stop,
                seconds: seconds(totals.all),
                mpi_seconds: seconds(totals.mpi),
                serial_seconds: seconds(totals.serial),
                work_seconds: totals.work / 1e9,
                runtime_seconds: totals.runtime / 1e9,
                mpi_calls: totals.sites.values().map(|tally| tally.calls).sum(),
                sent_bytes: pass.ends.sent_bytes,
                ..Rank::default()
            },
            sites: pass.sites(&input),
            path: path.into(),
            start: pass.start,
            lanes,
            duration,
            readings: pass.readings,
            ends: pass.ends.finish(),
            exit_status: trace.attachment(EXIT_TAG).and_then(<[u8]>::first).copied(),
            aborted: pass.aborted,
            last_call: (pass.last_call.filter(|_| !is_limited))
                .map(|it| input.sites.name(it).into()),
            is_damaged: has(|it| matches!(it, Notice::Damaged { .. }))
                || trace.late_notice().is_some(),
            reached_limit: is_limited.then(|| duration.saturating_sub(pass.start_time)),
            site_notices: input.sites.notices(),
            process,
        })
    }

    pub fn has_rank(&self) -> bool {
        self.start.is_some() || self.process.rank.is_some()
    }

    /// How many ranks its job had, if it knows.
    pub fn job_size(&self) -> Option<u32> {
        let from_mpi = self.start.and_then(|[.., ranks]| ranks.try_into().ok());
        from_mpi.or(self.process.ranks)
    }
}

fn cpus(mask: &[u8]) -> Vec<u32> {
    const MOST_CPUS: usize = 1 << 13;
    let all = 0..(mask.len() * 8).min(MOST_CPUS);
    let allowed = all.filter(|cpu| mask[cpu / 8] >> (cpu % 8) & 1 != 0);
    allowed.map(|cpu| cpu as u32).collect()
}

#[derive(Default)]
struct Tally {
    nanoseconds: u64,
    calls: u64,
    bytes: u64,
}

/// Nanoseconds within the measured part of the run.
#[derive(Default)]
struct Totals {
    all: u64,
    mpi: u64,
    serial: u64,
    work: f64,
    runtime: f64,
    threads: u64,
    sites: FxHashMap<SiteId, Tally>,
}

#[derive(Default)]
struct Pass {
    rank: u32,
    totals: Totals,
    /// The totals reach to here.
    since: u64,
    /// From the first OpenMP or MPI call until `MPI_Finalize`.
    is_under_way: bool,
    /// By lane, and how many lanes there are of each.
    activities: Vec<Option<Activity>>,
    census: [u32; Activity::COUNT],
    /// The lane that started MPI. Nothing says what others do outside regions and MPI.
    main_lane: usize,
    start: Option<[u64; 3]>,
    start_time: u64,
    /// As [`Bounds::nanoseconds`].
    longest: u64,
    has_finalized: bool,
    aborted: bool,
    last_call: Option<SiteId>,
    readings: Vec<Reading>,
    ends: Ends<Sample>,
}

impl Pass {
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

    fn sites(&self, input: &Input) -> Vec<JobSite> {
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
