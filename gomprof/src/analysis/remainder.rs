//! Adds to a report the totals that a trace kept once its events had reached the limit.

use super::books::books;
use super::{locks, metrics};
use crate::events::{Activity, EventKind, Observer, Scope, State, interval_kind};
use crate::input::Input;
use crate::report::{
    Report, Site, SiteId, SiteKind, Source, TaskCounts, TaskDepth, ratio, seconds,
};
use instr::event::{FOLDED_DEFERRED, InPlace, Kind, LockKind};
use instr::{Marks, Record, SiteRow, Sum, Totals};
use rustc_hash::FxHashMap;

/// Hears how things stand when the events end.
#[derive(Default)]
pub struct Handover {
    scope: Scope,
    /// The open ones by name, each with its site and start.
    user_regions: FxHashMap<u64, Vec<(SiteId, u64)>>,
    now: u64,
}

impl Observer for Handover {
    #[inline]
    fn instant(&mut self, state: &mut State, record: &Record) {
        let [name, _, _, caller, ..] = record.fields;
        match record.kind {
            Kind::UserBegin => {
                let open = self.user_regions.entry(name).or_default();
                open.push((state.sites.user(name, caller), state.now));
            }
            Kind::UserEnd => drop(self.user_regions.get_mut(&name).and_then(Vec::pop)),
            _ => {}
        }
    }

    fn finish(&mut self, state: &mut State) {
        (self.scope, self.now) = (state.scope, state.now);
    }
}

/// The totals, with their sites named.
pub struct Remainder {
    totals: Totals,
    /// That of the last event, but for `has_marks`, which is that of the whole run.
    scope: Scope,
    /// The first parallel start mark came after the events, which therefore do not count.
    starts_afresh: bool,
    rows: Vec<(SiteId, SiteRow, Sum)>,
}

impl Remainder {
    pub fn of(input: &mut Input, mut handover: Handover) -> Option<Self> {
        let totals = input.trace.totals()?.clone();
        let has_started = totals.periods.iter().any(|it| it.marks.has_started);
        let mut remainder = Self {
            starts_afresh: has_started && !handover.scope.has_marks,
            scope: Scope {
                has_marks: has_started || handover.scope.has_marks,
                ..handover.scope
            },
            rows: Vec::new(),
            totals,
        };
        for &(marks, row, mut sum) in &remainder.totals.sites {
            if !remainder.scope_of(marks).is_measured() {
                continue;
            }
            if row.kind != Kind::UserEnd {
                remainder.rows.push((input.sites.of(row.origin), row, sum));
                continue;
            }
            let open = handover.user_regions.entry(row.origin.context).or_default();
            for (site, start) in (0..sum.count).map_while(|_| open.pop()) {
                let time = std::mem::take(&mut sum.time).saturating_add(handover.now - start);
                remainder.rows.push((site, row, Sum { count: 1, time }));
            }
        }
        Some(remainder)
    }

    fn scope_of(&self, marks: Marks) -> Scope {
        Scope {
            in_parallel: marks.parallel.unwrap_or(self.scope.in_parallel),
            in_sequential: marks.sequential.unwrap_or(self.scope.in_sequential),
            paused: marks.recording.map_or(self.scope.paused, |on| !on),
            ..self.scope
        }
    }

    /// `last_serial` is the time from the last region among the events to their end.
    pub fn add_to(&self, report: &mut Report, last_serial: u64) {
        let work_in_events = report.work_seconds;
        if self.starts_afresh {
            forget_events(report);
        }
        self.add_lanes(report);
        self.add_periods(report, seconds(last_serial));
        for (site, row, sum) in &self.rows {
            add_row(
                &mut report.sites[*site as usize],
                row,
                sum,
                &mut report.tasks,
            );
        }
        let lanes = || report.lanes.iter().map(|lane| &lane.books);
        let serial_idle = report.books.serial_idle;
        report.books = books(|activity| lanes().map(|it| it.terms()[activity as usize].1).sum());
        report.books.serial_idle = serial_idle;
        (report.thread_seconds, report.work_seconds) = (report.books.total(), report.books.work);
        metrics::fill_rates(report);
        (
            report.cpu.extra_off_cpu_seconds,
            report.cpu.extra_on_cpu_seconds,
        ) = (None, None);
        extrapolate_span(
            report,
            ratio(report.work_seconds, work_in_events).unwrap_or(0.0),
        );
    }

    fn add_lanes(&self, report: &mut Report) {
        for &(marks, row, time) in &self.totals.lanes {
            let activity = match interval_kind(row.kind).and_then(EventKind::activity) {
                Some(Activity::Barrier) if row.with_tasks => Some(Activity::InsufficientTasks),
                activity => activity,
            };
            if let Some(activity) = activity.filter(|_| self.scope_of(marks).is_measured()) {
                add_to_lane(report, row.lane, activity, seconds(time));
            }
        }
    }

    fn add_periods(&self, report: &mut Report, last_serial: f64) {
        let mut serial = 0.0;
        for period in &self.totals.periods {
            let scope = self.scope_of(period.marks);
            report.elapsed_seconds += seconds(period.elapsed);
            if scope.in_sequential {
                let has_marks = report.sequential_source == Some(Source::Marks);
                let before = report.sequential_seconds.filter(|_| has_marks);
                report.sequential_seconds = Some(before.unwrap_or(0.0) + seconds(period.elapsed));
                report.sequential_source = Some(Source::Marks);
            }
            if scope.is_measured() {
                report.parallel_seconds += seconds(period.in_regions);
                report.region_count = report.region_count.saturating_add(period.regions);
                report.threads = report
                    .threads
                    .max(period.threads.min(u32::MAX.into()) as u32);
                serial += seconds(match scope.has_marks {
                    true => period.elapsed.saturating_sub(period.in_regions),
                    false => period.before_regions,
                });
            }
        }
        if self.scope.has_marks {
            report.parallel_source = Source::Marks;
            report.parallel_seconds += serial;
            add_to_lane(report, 0, Activity::Work, serial);
            report.books.serial_idle =
                (report.serial_seconds + serial) * f64::from(report.threads - 1);
        } else if self.totals.periods.iter().any(|it| it.regions > 0) {
            serial += last_serial;
        }
        report.serial_seconds += serial;
        report.sites[0].work_seconds += serial;
    }
}

fn add_to_lane(report: &mut Report, lane: usize, activity: Activity, seconds: f64) {
    if let Some(lane) = report.lanes.get_mut(lane) {
        let terms = lane.books.terms();
        lane.books = books(|it| terms[it as usize].1 + if it == activity { seconds } else { 0.0 });
    }
}

fn forget_events(report: &mut Report) {
    (
        report.parallel_seconds,
        report.serial_seconds,
        report.region_count,
    ) = Default::default();
    (
        report.tasks,
        report.regions,
        report.findings,
        report.predictions,
    ) = Default::default();
    (report.span_seconds, report.parallelism, report.threads) = (0.0, None, 1);
    (report.lanes.iter_mut()).for_each(|lane| lane.books = Default::default());
    for site in &mut report.sites {
        (site.count, site.work_seconds, site.wait_seconds) = Default::default();
        (site.idle_caused_seconds, site.span_seconds) = Default::default();
        (site.tasks, site.loop_, site.lock) = Default::default();
    }
}

/// The rest of the run is taken to have had the parallelism of the events.
fn extrapolate_span(report: &mut Report, factor: f64) {
    report.span_seconds *= factor;
    (report.sites.iter_mut()).for_each(|site| site.span_seconds *= factor);
    (report.predictions.iter_mut()).for_each(|prediction| prediction.seconds *= factor);
}

fn add_row(site: &mut Site, row: &SiteRow, sum: &Sum, all_tasks: &mut TaskCounts) {
    use Kind::*;
    let (count, time) = (sum.count, seconds(sum.time));
    match interval_kind(row.kind).and_then(EventKind::activity) {
        _ if site.kind == SiteKind::Program => return,
        Some(Activity::Work) => site.work_seconds += time,
        Some(Activity::Runtime | Activity::GlobalQueue) => {}
        Some(_) => site.wait_seconds += time,
        None if site.kind == SiteKind::User => site.work_seconds += time,
        None => {}
    }
    let counts_as_a_run = match row.kind {
        Barrier => site.kind == SiteKind::Barrier,
        Parallel | Taskwait | Loop | Mpi | UserBegin | UserEnd => true,
        TaskEnqueue | TaskImmediate | FoldedTasks | LockAcquired | FoldedLocks => true,
        _ => false,
    };
    grow(&mut site.count, if counts_as_a_run { count } else { 0 });
    match row.kind {
        TaskEnqueue | TaskImmediate | FoldedTasks | TaskExecution | TaskInTaskwait => {
            add_tasks(site, row, sum, all_tasks);
        }
        LockWait | LockAcquired | FoldedLocks => {
            let lock = site.lock.get_or_insert_default();
            lock.kind =
                locks::kind_name(LockKind::from_code(row.variant.into()).unwrap_or(LockKind::Lock));
            match row.kind {
                LockWait => grow(&mut lock.contended, count),
                FoldedLocks => grow(&mut lock.folded, count),
                _ => lock.hold_seconds += time,
            }
        }
        LoopChunk => {
            let chunks = site.loop_.as_mut().and_then(|it| it.chunks.as_mut());
            chunks.into_iter().for_each(|chunks| grow(chunks, count));
        }
        _ => {}
    }
}

fn add_tasks(site: &mut Site, row: &SiteRow, sum: &Sum, all_tasks: &mut TaskCounts) {
    let (tasks, depth) = (site.tasks.get_or_insert_default(), row.depth.into());
    let at = tasks.by_depth.partition_point(|it| it.depth < depth);
    if tasks.by_depth.get(at).is_none_or(|it| it.depth != depth) {
        let times = Default::default();
        tasks.by_depth.insert(at, TaskDepth { depth, times });
    }
    let add = |counts: &mut TaskCounts| {
        let only = |kinds: &[Kind]| {
            if kinds.contains(&row.kind) {
                sum.count
            } else {
                0
            }
        };
        let deferred = only(&[Kind::FoldedTasks]) * u64::from(row.variant == FOLDED_DEFERRED);
        let immediate = only(&[Kind::TaskImmediate, Kind::FoldedTasks]) - deferred;
        grow(&mut counts.enqueued, only(&[Kind::TaskEnqueue]) + deferred);
        grow(&mut counts.folded_deferred, deferred);
        grow(&mut counts.immediate, immediate);
        grow(&mut counts.folded, only(&[Kind::FoldedTasks]));
        grow(
            &mut counts.cut_off,
            immediate * u64::from(row.variant == InPlace::CutOff as u8),
        );
        counts.created = counts.enqueued.saturating_add(counts.immediate);
        if row.kind != Kind::TaskEnqueue {
            counts.total_seconds += seconds(sum.time);
        }
        ratio(counts.cut_off as f64, counts.created as f64).unwrap_or(0.0)
    };
    add(all_tasks);
    for times in [&mut tasks.all, &mut tasks.by_depth[at].times] {
        times.cutoff_rate = add(&mut times.counts);
    }
}

/// A corrupt trace may claim any count.
fn grow(total: &mut u64, count: u64) {
    *total = total.saturating_add(count);
}
