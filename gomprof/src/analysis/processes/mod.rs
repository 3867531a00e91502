//! One report for all the processes of a run.
//!
//! Each process is analysed alone. Counts and threads' times then add up. Elapsed times, such as T
//! and gains, add up only over processes that ran in turn. So their sums are divided by the mean
//! number of processes that ran side by side.

mod findings;
mod functions;
mod overlap;
mod sums;
mod waiting;

use super::{Baseline, lifetime, metrics, notices, verdict};
use crate::input::Input;
use crate::report::{
    Prediction, Process, ProcessEnd, ProcessNotices, Report, SiteId, Source, ratio, seconds,
};
use crate::tree::{Member, ProcessTree};
use functions::Functions;
use instr::{End, Notice};
use overlap::Overlap;
use std::io;
use waiting::SerialSite;

/// Less of the run than this outside the marks is not worth a notice.
const LEAST_UNMARKED_SHARE: f64 = 0.01;

/// What is kept of a process's report until all are known.
struct Part {
    /// Without its long lists.
    report: Report,
    /// Of its trace.
    start: f64,
    /// The loss that its verdict starts from.
    lost: f64,
    serial: Vec<SerialSite>,
}

impl Part {
    fn has_run(&self) -> bool {
        self.report.run_seconds() > 0.0
    }

    fn blocked(&self) -> f64 {
        self.serial.iter().map(|it| it.blocked).sum()
    }

    fn is_busy_at(&self, site: SiteId) -> bool {
        let found = self.serial.binary_search_by_key(&site, |it| it.id);
        found.is_ok_and(|at| self.serial[at].is_busy())
    }

    fn waiting(&self) -> f64 {
        self.serial.iter().map(|it| it.waiting).sum::<f64>() + 0.0
    }

    fn has_marks(&self) -> bool {
        self.report.parallel_source == Source::Marks
    }

    /// Its time outside regions, but for waiting.
    fn serial_seconds(&self) -> f64 {
        (self.report.serial_seconds - self.waiting()).max(0.0)
    }

    fn region_seconds(&self) -> f64 {
        self.report.run_seconds() - self.report.serial_seconds
    }
}

/// `analyse` makes the report of each process.
pub fn combine(
    tree: &mut ProcessTree,
    mut analyse: impl FnMut(&Member, &mut Input) -> Report,
) -> io::Result<Report> {
    let (has_several, mut sum, mut only) = (tree.has_several(), Sum::default(), None);
    tree.for_each(|member, input| {
        let mut report = analyse(member, input);
        report.processes = vec![describe(member, input, &report)];
        if input.trace.end() == Some(End::Stopped) {
            // A worker may be slow to leave a region that has ended.
            report.unfinished.clear();
        }
        match has_several {
            true => sum.add(report, input),
            false => only = Some(report),
        }
        Ok(())
    })?;
    let mut report = only.unwrap_or_else(|| sum.finish(tree));
    report.notices.splice(..0, tree.notices.iter().cloned());
    Ok(report)
}

fn describe(member: &Member, input: &Input, report: &Report) -> Process {
    let start_seconds = seconds(member.time.start);
    Process {
        pid: report.pid,
        file: report.file.clone(),
        command: report.command.clone(),
        host: report.host.clone(),
        end: match input.trace.end() {
            Some(End::Exited) => ProcessEnd::Exited,
            Some(End::Exec) => ProcessEnd::Exec,
            Some(End::Stopped) => ProcessEnd::Stopped,
            None if member.notices.contains(&Notice::Growing) => ProcessEnd::Running,
            None => ProcessEnd::Killed,
        },
        finished: report.finished,
        start_seconds,
        elapsed_seconds: report.elapsed_seconds - start_seconds,
        threads: report.threads,
        region_count: report.region_count,
        parallel_seconds: report.parallel_seconds,
        work_seconds: report.work_seconds,
        waiting_seconds: 0.0,
        cpu_seconds: seconds(member.resources.cpu_nanoseconds),
        first_lane: member.lanes.start,
        lane_count: member.lanes.len(),
        books: report.books,
    }
}

#[derive(Default)]
struct Sum {
    whole: Report,
    parts: Vec<Part>,
    functions: Functions,
    notices: ProcessNotices,
    baseline: Option<Baseline>,
}

impl Sum {
    fn add(&mut self, mut report: Report, input: &Input) {
        self.baseline = self
            .baseline
            .take()
            .or(Baseline::load_for_run(&input.trace));
        // These are made anew for the whole run.
        let of_figures = notices::of_figures(&report, !input.trace.stacks().early.is_empty());
        let of_figures = Vec::from_iter(of_figures.chain(lifetime::notice(&report)));
        let own = report.notices.drain(..);
        (self.notices).add(report.pid, own.filter(|it| !of_figures.contains(it)));
        let (serial, lost) = (
            waiting::serial_sites(&report),
            verdict::visible_loss(&report),
        );
        let start = report.processes[0].start_seconds;
        self.functions.take_from(&mut report);
        sums::move_into(&mut self.whole, &mut report);
        self.parts.push(Part {
            report,
            start,
            lost,
            serial,
        });
    }

    fn finish(mut self, tree: &ProcessTree) -> Report {
        let (mut whole, main) = (self.whole, &tree.main().process);
        whole.file = tree.path.to_string_lossy().into();
        (whole.host, whole.pid, whole.rank) = (main.host.clone(), main.pid, main.rank);
        whole.scheduler = main.scheduler.clone();
        whole.command = tree.command().into();
        whole.finished = whole.processes.iter().all(|it| it.finished);
        sums::finish(&mut whole);
        self.functions.fill(&mut whole);

        let overlap = Overlap::of(&self.parts);
        (self.parts.iter_mut()).for_each(|part| waiting::find(part, &overlap));
        let parts = &self.parts[..];
        waiting::take_out(&mut whole, parts);
        fill_times(&mut whole, parts, &overlap);
        fill_sequential(&mut whole, parts, self.baseline);
        fill_span(&mut whole, parts);
        metrics::fill_task_rates(&mut whole);
        metrics::fill_rates(&mut whole);
        whole.findings = findings::of_run(&whole, parts, &overlap, tree);

        whole.notices.extend(self.notices.list());
        whole.notices.extend(notices::of_figures(&whole, false));
        whole.notices.extend(lifetime::notice(&whole));
        let lost = parts.iter().map(|it| {
            let idle_share = 1.0 - 1.0 / f64::from(it.report.threads);
            (it.lost - it.waiting() * idle_share).max(0.0)
        });
        let mut lost = lost.sum::<f64>() / whole.side_by_side();
        if whole.sequential_source == Some(Source::Baseline) {
            lost += verdict::extra_seconds(&whole) / f64::from(whole.threads);
        }
        whole.verdict = verdict::with_loss(&whole, 1.0, lost.min(whole.run_seconds()));
        whole
    }
}

fn fill_times(whole: &mut Report, parts: &[Part], overlap: &Overlap) {
    let sum = |of: fn(&Part) -> f64| parts.iter().map(of).sum::<f64>();
    let (in_regions, serial) = (sum(Part::region_seconds), sum(Part::serial_seconds));
    let mut run = overlap::run_seconds(parts.iter());
    let side_by_side = ratio(in_regions + serial, run).unwrap_or(1.0).max(1.0);
    whole.processes_side_by_side = side_by_side;
    whole.parallel_seconds = in_regions / side_by_side;
    if parts.iter().any(Part::has_marks) {
        let marked = overlap::run_seconds(parts.iter().filter(|it| it.has_marks()));
        if marked < run * (1.0 - LEAST_UNMARKED_SHARE) {
            let notice =
                "T is the time between the marks, but processes that set none count whole.";
            whole.notices.push(notice.into());
        }
        (run, whole.parallel_source) = (marked, Source::Marks);
    }
    whole.serial_seconds = (run - whole.parallel_seconds).max(0.0);
    if whole.parallel_source == Source::Marks {
        whole.parallel_seconds = run;
    }
    whole.threads = overlap.peak.threads.max(whole.threads_per_process());
    (whole.thread_seconds, whole.work_seconds) = (whole.books.total(), whole.books.work);
    let delay = sum(|it| it.report.recording.delay_seconds) / side_by_side;
    whole.recording.delay_seconds = delay.min(whole.parallel_seconds);
    let queued = |it: &Part| it.report.tasks.visibly_scheduled() as f64;
    let costs = (parts.iter()).filter_map(|it| Some(it.report.task_cost_seconds? * queued(it)));
    whole.task_cost_seconds = ratio(costs.sum(), parts.iter().map(queued).sum());
}

fn fill_sequential(whole: &mut Report, parts: &[Part], baseline: Option<Baseline>) {
    let reports = || parts.iter().map(|it| &it.report);
    let sources = Vec::from_iter(reports().filter_map(|it| it.sequential_source));
    // One process may time the sequential version for all. A baseline is of its own process alone.
    let is_whole = sources.contains(&Source::Marks)
        || (parts.iter()).all(|it| !it.has_run() || it.report.sequential_source.is_some());
    whole.process_speedup = reports().find_map(|it| it.process_speedup);
    if let Some(&source) = sources.first().filter(|_| is_whole) {
        whole.sequential_source = Some(source);
        whole.sequential_seconds = Some(reports().filter_map(|it| it.sequential_seconds).sum());
        whole.sequential_is_estimate = reports().any(|it| it.sequential_is_estimate);
    } else if let Some(baseline) = baseline.filter(|_| whole.window_seconds.is_none()) {
        baseline.compare(whole);
    }
    metrics::split_extra_computation(whole);
}

/// A prediction gives each process that many threads, and cores for them.
fn fill_span(whole: &mut Report, parts: &[Part]) {
    let side_by_side = whole.side_by_side();
    let span = parts.iter().map(|it| {
        let waiting = if it.has_marks() { it.waiting() } else { 0.0 };
        (it.report.span_seconds - waiting).max(0.0)
    });
    whole.span_seconds = span.sum::<f64>() / side_by_side;
    whole.parallelism = ratio(whole.work_seconds, whole.span_seconds);
    for site in &mut whole.sites {
        site.span_seconds /= side_by_side;
        (site.loop_.iter_mut()).for_each(|it| it.imbalance_seconds /= side_by_side);
    }
    let predicted = parts.iter().filter(|it| !it.report.predictions.is_empty());
    // By thread count: the time as modelled, and as calibrated.
    let mut times = Vec::<(Prediction, f64)>::new();
    for part in predicted {
        let (all, waiting) = (&part.report.predictions, part.waiting());
        let waiting = if part.has_marks() { waiting } else { 0.0 };
        times.resize(all.len(), Default::default());
        let sequential = part.report.sequential_seconds.unwrap_or(all[0].seconds);
        for (it, (sum, calibrated)) in all.iter().zip(&mut times) {
            sum.threads = it.threads;
            sum.seconds += (it.seconds - waiting).max(0.0) / side_by_side;
            sum.is_lower_bound |= it.is_lower_bound;
            let time = ratio(sequential, it.calibrated_speedup).unwrap_or(it.seconds);
            *calibrated += (time - waiting).max(0.0) / side_by_side;
        }
    }
    let on_one = times.first().map_or(0.0, |it| it.0.seconds);
    let sequential = (whole.sequential_seconds).map_or(on_one, |it| it / side_by_side);
    let predict = |&(sum, calibrated): &(Prediction, f64)| {
        Some(Prediction {
            speedup: ratio(on_one, sum.seconds)?,
            calibrated_speedup: ratio(sequential, calibrated)?,
            ..sum
        })
    };
    whole.predictions = times.iter().filter_map(predict).collect();
}
