//! Gathers a page's timeline during a pass over the trace.

use super::activity::{Activities, PackedActivities};
use super::columns::Column;
use super::folds::{Folds, PackedFolds};
use super::kinds::{self, Kind, PageKind};
use super::listing::{Listing, NOTES, PackedEvents};
use super::predecessors::Predecessors;
use super::profile::{MOST_SAMPLES, Profile};
use super::rows::{Row, Rows, starts_on_main_thread};
use super::site_work::SiteWork;
use crate::analysis::{self, PathStep, SampleLog};
use crate::events::{Activity, Event, EventKind, Frame, Observer, State};
use crate::job::{Job, Member, job_wide_id};
use crate::report::Report;
use crate::tree::{self, ProcessTree};
use instr::event::{DependenceKind, Kind as RecordKind};
use instr::{Record, Trace};
use serde::Serialize;
use std::ops::Range;

/// These limits bound a page's size, and the time that it takes to load and to draw.
const MOST_EVENTS: usize = 200_000;
const MOST_SHARES: usize = 3 * MOST_EVENTS;
const MOST_PATH_STEPS: usize = 50_000;

/// What `viewer/src/timeline.js` reads. Times are nanoseconds since the start of the trace.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    from: u64,
    to: u64,
    duration: u64,
    kinds: Vec<PageKind>,
    notes: &'static [&'static str],
    lanes: Vec<Row>,
    shortest_listed: u64,
    activity: PackedActivities,
    events: PackedEvents,
    critical_path: PackedPath,
    folds: PackedFolds,
    /// By site: what its work here is multiplied by to be the report's. Empty if that is unknown.
    work_factors: Vec<f64>,
}

#[derive(Serialize)]
struct PackedPath {
    lane: Column,
    start: Column,
    elapsed: Column,
}

impl Timeline {
    /// Has a group of rows for each process. The report is of the whole run.
    pub fn of_run(
        tree: &mut ProcessTree,
        rows: &Rows,
        window: Range<u64>,
    ) -> std::io::Result<(Self, Report, Profile)> {
        let mut labels = rows.all.clone();
        let cpu_time: f64 = tree.members.iter().map(cpu_time_of).sum();
        let mut gatherer = Gatherer::new(rows.all.len(), window.clone());
        let (mut profile, mut path) = (Profile::new(rows.all.len()), Vec::new());
        let (has_several, mut has_totals) = (tree.has_several(), false);
        let report = analysis::combine(tree, |member, input| {
            gatherer.begin_trace(
                &input.trace,
                member.lanes.start,
                rows.of_lane[member.lanes.clone()].into(),
            );
            let most = (MOST_SAMPLES as f64 * cpu_time_of(member) / cpu_time) as usize;
            let log = SampleLog::new(window.clone(), most);
            let (report, steps, log) = analysis::report_in_detail(input, &mut gatherer, log);
            profile.add(log, &input.sites, &gatherer.rows);
            path.extend(steps.into_iter().map(|step| PathStep {
                lane: gatherer.rows[step.lane],
                ..step
            }));
            for (row, label) in gatherer.queues.drain(..) {
                let row = &mut labels[row];
                (row.label, row.is_thread) = (label, false);
                if !has_several {
                    row.group = "Devices".into();
                }
            }
            has_totals |= input.trace.totals().is_some();
            report
        })?;
        path.sort_by_key(|step| step.start);
        // Past the size limit, the report has work that no event has.
        let factors = (!has_totals).then(|| gatherer.site_work.factors(&report));
        let timeline = Self {
            work_factors: factors.unwrap_or_default(),
            ..gatherer.pack(labels, tree.duration_nanoseconds(), &path)
        };
        Ok((timeline, report, profile))
    }

    /// Has a group of lanes for each rank. Also gives the names of its sites, by id, and the samples.
    pub fn of_job(job: &Job, window: Range<u64>) -> std::io::Result<(Self, Vec<String>, Profile)> {
        let describe = |member: &Member| {
            let (rank, group) = (
                member.rank,
                format!("Rank {} on {}", member.rank, member.host),
            );
            (0..member.lanes.len()).map(move |thread| Row {
                label: format!("Thread {rank}.{thread}"),
                group: group.clone(),
                is_thread: true,
            })
        };
        let lanes: Vec<_> = job.members.iter().flat_map(describe).collect();
        let mut gatherer = Gatherer::new(lanes.len(), window.clone());
        let mut profile = Profile::new(lanes.len());
        let sites = job.for_each_rank(|member, input| {
            gatherer.begin_trace(
                &input.trace,
                member.lanes.start,
                member.lanes.clone().collect(),
            );
            let most = MOST_SAMPLES * member.lanes.len() / lanes.len().max(1);
            let log = SampleLog::new(window.clone(), most);
            let (log, notices) = analysis::log_samples(input, &mut gatherer, log);
            profile.notices.add(member.rank, notices);
            profile.add(log, &input.sites, &gatherer.rows);
            Ok(())
        })?;
        let sites = sites.map(|sites| sites.list()).unwrap_or_default();
        let names = sites.into_iter().map(|site| site.name).collect();
        let timeline = gatherer.pack(lanes, job.duration_nanoseconds(), &[]);
        Ok((timeline, names, profile))
    }
}

/// A process that was killed has not said, and is taken to have kept its threads busy.
fn cpu_time_of(member: &tree::Member) -> f64 {
    match member.resources.cpu_nanoseconds {
        0 => (member.time.end - member.time.start) as f64 * member.lanes.len() as f64,
        known => known as f64,
    }
}

/// Keeps the longest of the steps within the window.
fn pack_path(path: &[PathStep], window: &Range<u64>) -> PackedPath {
    let within = |step: &&PathStep| step.end > window.start && step.start < window.end;
    let mut steps: Vec<_> = path.iter().filter(within).collect();
    if steps.len() > MOST_PATH_STEPS {
        steps.sort_unstable_by_key(|step| std::cmp::Reverse(step.end - step.start));
        steps.truncate(MOST_PATH_STEPS);
        steps.sort_unstable_by_key(|step| step.start);
    }
    PackedPath {
        lane: steps.iter().map(|step| step.lane as u64).collect(),
        start: steps.iter().map(|step| step.start).collect(),
        elapsed: steps.iter().map(|step| step.end - step.start).collect(),
    }
}

struct Gatherer {
    window: Range<u64>,
    activities: Activities,
    listing: Listing,
    predecessors: Predecessors,
    folds: Folds,
    site_work: SiteWork,
    /// Of the trace that is being read, among those of all processes.
    first_lane: usize,
    starts_on_main_thread: bool,
    /// By lane of that trace.
    rows: Vec<usize>,
    /// The rows of devices' queues, with their labels.
    queues: Vec<(usize, String)>,
}

impl Gatherer {
    fn new(lanes: usize, window: Range<u64>) -> Self {
        Self {
            first_lane: 0,
            starts_on_main_thread: false,
            rows: Vec::new(),
            activities: Activities::new(window.clone(), lanes, MOST_SHARES),
            listing: Listing::new(window.clone(), MOST_EVENTS),
            predecessors: Predecessors::default(),
            folds: Folds::new(window.clone(), lanes),
            site_work: SiteWork::new(lanes),
            queues: Vec::new(),
            window,
        }
    }

    fn begin_trace(&mut self, trace: &Trace, first_lane: usize, rows: Vec<usize>) {
        self.starts_on_main_thread = starts_on_main_thread(trace);
        (self.first_lane, self.rows) = (first_lane, rows);
        self.predecessors = Predecessors::default();
        self.site_work.begin_trace();
    }

    fn pack(self, lanes: Vec<Row>, duration: u64, path: &[PathStep]) -> Timeline {
        let (shortest_listed, events) = self.listing.pack(lanes.len());
        Timeline {
            from: self.window.start,
            to: self.window.end,
            duration,
            kinds: kinds::table(),
            notes: &NOTES,
            lanes,
            shortest_listed,
            activity: self.activities.pack(),
            events,
            critical_path: pack_path(path, &self.window),
            folds: self.folds.pack(),
            work_factors: Vec::new(),
        }
    }

    /// Only a thread of the program's own has a task outside regions.
    fn outside_regions(&mut self, state: &State, lane: usize, time: Range<u64>) {
        if state.lanes[lane].top.task != 0 {
            let kind = match state.marks.in_sequential() {
                true => Kind::Sequential,
                false => Kind::Serial,
            };
            let in_window = self.activities.add(self.rows[lane], time, kind, 0);
            if kind == Kind::Serial {
                self.site_work.spend_serial(self.rows[lane], in_window);
            }
        }
    }

    #[inline]
    fn name_serial(&mut self, state: &mut State) {
        if let Some((lane, site, time)) = state.context.ended_serial.take()
            && let Some(&row) = self.rows.get(lane)
        {
            (self.site_work).name_serial(row, site, time, &mut self.activities);
        }
    }
}

impl Observer for Gatherer {
    #[inline]
    fn spend(&mut self, state: &State, index: usize, activity: Activity, nanoseconds: u64) {
        let lane = &state.lanes[index];
        let time = lane.accounted - nanoseconds..lane.accounted;
        let site = match activity {
            // Which of these came first is known only when their event ends.
            Activity::Barrier | Activity::InsufficientTasks => return,
            _ if lane.outer.is_empty() => return self.outside_regions(state, index, time),
            Activity::Work => lane.top.code,
            _ => lane.top.site,
        };
        let kind = Kind::Event(lane.top.kind);
        let shown = self.rows[index];
        let in_window = self.activities.add(shown, time, kind, site);
        if activity == Activity::Work {
            let measured = u64::from(lane.measured) * nanoseconds;
            self.site_work.spend(shown, &lane.top, measured, in_window);
        }
    }

    fn restart(&mut self, _: &State) {
        self.site_work.restart();
    }

    #[inline]
    fn begin(&mut self, state: &mut State, record: &Record) {
        self.name_serial(state);
        let lane = &state.lanes[record.lane];
        if let Some(idle) = lane.outer.last()
            && idle.kind == EventKind::BarrierWait
        {
            let time = idle.start..lane.top.start;
            self.activities.add(
                self.rows[record.lane],
                time,
                Kind::Event(idle.kind),
                idle.site,
            );
        }
        if record.kind == RecordKind::Taskwait {
            self.predecessors.finish(record.fields[2]);
        }
        let shown = self.rows[record.lane];
        // Below an outermost implicit task lie only the lane's base and its region.
        let is_outermost = lane.outer.len() <= 2;
        self.folds.begin(shown, record, is_outermost);
        (self.site_work).begin(state, [record.lane, shown], &mut self.activities);
    }

    #[inline]
    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame) {
        self.name_serial(state);
        self.folds.end(self.rows[record.lane], record, frame);
        self.site_work.end(self.rows[record.lane], frame);
    }

    #[inline]
    fn instant(&mut self, state: &mut State, record: &Record) {
        self.name_serial(state);
        self.folds.instant(self.rows[record.lane], record);
        let [task, address, third, ..] = record.fields;
        if record.kind == RecordKind::Taskwait {
            self.predecessors.finish(third);
        } else if record.kind == RecordKind::Dependence
            && let Some(kind) = DependenceKind::from_code(third)
        {
            let parent = state.lanes[record.lane].top.task;
            self.predecessors.add(parent, task, address, kind);
        }
    }

    #[inline]
    fn event(&mut self, _: &State, event: &Event) {
        let mut predecessors = Vec::new();
        match event.kind {
            EventKind::BarrierWait | EventKind::InsufficientTasks => {
                let (time, kind) = (event.start..event.end, Kind::Event(event.kind));
                self.activities
                    .add(self.rows[event.lane], time, kind, event.site);
            }
            kind if kind.runs_task() || kind == EventKind::ImplicitTask => {
                predecessors = self.predecessors.finish(event.task);
            }
            _ => {}
        }
        let widen = |task| job_wide_id(task, self.first_lane);
        predecessors
            .iter_mut()
            .for_each(|task| *task = widen(*task));
        let event = Event {
            lane: self.rows[event.lane],
            task: widen(event.task),
            parent: widen(event.parent),
            ..*event
        };
        self.listing.add(&event, predecessors);
    }

    /// Only the main thread is known to last as long as its process.
    fn finish(&mut self, state: &mut State) {
        let label = |(lane, &row)| Some((row, state.context.devices.label(lane)?));
        self.queues = self.rows.iter().enumerate().filter_map(label).collect();
        if let Some(first) = state.lanes.first().filter(|_| self.starts_on_main_thread) {
            self.outside_regions(state, 0, first.accounted..state.now);
        }
        self.name_serial(state);
    }
}
