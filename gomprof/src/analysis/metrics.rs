//! The figures that follow from a pass's totals.

use super::baseline::Baseline;
use super::options::Change;
use super::pass::Pass;
use crate::report::{Prediction, Report, SiteKind, Source, SyncOverhead, ratio, seconds};
use instr::Trace;

/// A team that meets this often stands still while one of its threads is off the CPU.
const SHORT_STRETCH_SECONDS: f64 = 100e-6;
/// A prediction this far below the ideal is limited by the span.
const NEARLY_IDEAL: f64 = 0.9;

pub fn fill(report: &mut Report, pass: &mut Pass, trace: &Trace, change: &Change) {
    report.cpu.parallel = pass.cpus.parallel.of(report.work_seconds);
    let short = pass
        .loops
        .seconds_in_short_stretches(report, SHORT_STRETCH_SECONDS);
    pass.cost.fill(report, trace.process().cpus, short);
    fill_sequential(report, pass, trace);
    fill_task_metrics(report, pass);
    fill_span(report, pass, change);
    fill_rates(report);
    calibrate_predictions(report);
}

/// The figures that follow from the report's own totals.
pub fn fill_rates(report: &mut Report) {
    let share = |term: f64| ratio(term, report.thread_seconds).unwrap_or(0.0);
    report.sync_overhead = SyncOverhead {
        global_queue: share(report.books.global_queue),
        barrier: share(report.books.barrier),
        insufficient_tasks: share(report.books.insufficient_tasks),
        taskwait_pending: share(report.books.taskwait_pending),
        locks: share(report.books.locks),
    };
    report.cutoff_rate = ratio(report.tasks.cut_off as f64, report.tasks.created as f64);
    if let Some(sequential) = report.sequential_seconds {
        report.speedup = ratio(sequential, report.parallel_seconds);
        let unrecorded = report.parallel_seconds - report.recording.delay_seconds;
        report.unrecorded_speedup = ratio(sequential, unrecorded);
        let extra = ratio(report.work_seconds - sequential, sequential);
        report.extra_parallel_computation = report.speedup.and(extra);
    }
}

/// The model knows nothing of what made this run slower than it predicts, or the work longer than
/// S. More threads will hardly lose less to that, so each prediction takes it over.
fn calibrate_predictions(report: &mut Report) {
    let predictions = &mut report.predictions;
    let Some(on_one) = predictions.first().map(|it| it.seconds) else {
        return;
    };
    let here = predicted_seconds(predictions, report.threads).unwrap_or(on_one);
    let unrecorded = report.parallel_seconds - report.recording.delay_seconds;
    let unmodelled = (unrecorded - here).max(0.0);
    let sequential = report.sequential_seconds.unwrap_or(on_one);
    for it in predictions {
        let added = if it.threads > 1 { unmodelled } else { 0.0 };
        it.calibrated_speedup = ratio(sequential, it.seconds + added).unwrap_or(0.0);
    }
}

/// Between two predictions, time is taken to be linear in each thread's share of the work.
fn predicted_seconds(predictions: &[Prediction], threads: u32) -> Option<f64> {
    let fewer = predictions.iter().rfind(|it| it.threads <= threads)?;
    let more = predictions
        .iter()
        .find(|it| it.threads >= threads)
        .unwrap_or(fewer);
    let beyond_fewer = |threads| 1.0 / f64::from(fewer.threads) - 1.0 / f64::from(threads);
    let part = ratio(beyond_fewer(threads), beyond_fewer(more.threads)).unwrap_or(0.0);
    Some(fewer.seconds + part * (more.seconds - fewer.seconds))
}

fn fill_sequential(report: &mut Report, pass: &Pass, trace: &Trace) {
    report.cpu.counters_missing = trace
        .lanes()
        .iter()
        .find_map(|lane| lane.counters_missing.clone());
    if report.window_seconds.is_some() {
        // S is that of the whole run.
        (report.sequential_seconds, report.sequential_source) = (None, None);
    } else if let Some(sequential) = report.sequential_seconds {
        report.cpu.sequential = pass.cpus.sequential.of(sequential);
    } else if let Some(baseline) = Baseline::load(trace) {
        baseline.compare(report);
    }
    split_extra_computation(report);
}

pub fn split_extra_computation(report: &mut Report) {
    let Some(sequential) = report.sequential_seconds else {
        return;
    };
    let extra = report.work_seconds - sequential;
    if let Some(parallel) = report.cpu.parallel {
        let before = report.cpu.sequential.map_or(0.0, |it| it.off_cpu_seconds);
        let off_cpu = (parallel.off_cpu_seconds - before).clamp(0.0, extra.max(0.0));
        report.cpu.extra_off_cpu_seconds = Some(off_cpu);
        report.cpu.extra_on_cpu_seconds = Some(extra - off_cpu);
    }
}

/// The runtime's time in creating, finding and awaiting tasks, in seconds.
pub fn scheduling_seconds(report: &Report, pass: &Pass) -> f64 {
    let of_tasks = pass.tallies.iter().filter(|&(id, _)| {
        let site = report.site(id);
        let has_loop = site.loop_.is_some();
        matches!(site.kind, SiteKind::Task | SiteKind::Taskwait) || !has_loop
    });
    of_tasks.map(|(_, tally)| seconds(tally.runtime)).sum()
}

fn fill_task_metrics(report: &mut Report, pass: &Pass) {
    report.task_cost_seconds = ratio(
        scheduling_seconds(report, pass),
        report.tasks.visibly_scheduled() as f64,
    );
    fill_task_rates(report);
}

pub fn fill_task_rates(report: &mut Report) {
    report.average_task_seconds = ratio(report.tasks.total_seconds, report.tasks.created as f64);
    if let (Some(cost), Some(average)) = (report.task_cost_seconds, report.average_task_seconds) {
        report.task_overhead = ratio(cost, cost + average);
    }
}

/// The schedules see only recorded holds. A critical section is always the same lock, so its
/// folded holds are known to follow one another too.
fn longest_critical_seconds(report: &Report, change: &Change) -> f64 {
    let unchanged = report.sites.iter().filter(|site| !change.applies(site.id));
    let locks = unchanged.filter_map(|site| site.lock.as_ref());
    let critical = locks.filter(|lock| lock.kind == "critical");
    critical.map(|lock| lock.hold_seconds).fold(0.0, f64::max)
}

fn fill_span(report: &mut Report, pass: &Pass, change: &Change) {
    let forecast = &pass.span.outcome.forecast;
    if forecast.times.is_empty() {
        return;
    }
    for (site, &share) in forecast.span.iter() {
        report.sites[site as usize].span_seconds = seconds(share);
    }
    let serial_on = |site, length: u64, threads: u64| match change.applies(site) {
        true => seconds(length) / change.speedup / change.split.min(threads) as f64,
        false => seconds(length),
    };
    let in_marks = report.parallel_source == Source::Marks;
    let serial = || pass.breakdown.totals.serial.iter().filter(|_| in_marks);
    for (site, &length) in serial() {
        report.sites[site as usize].span_seconds += serial_on(site, length, u64::MAX);
    }
    // Regions that several threads open at once overlap, though their spans add up.
    let span: f64 = report.sites.iter().map(|site| site.span_seconds).sum();
    report.span_seconds = span.min(report.parallel_seconds).min(report.work_seconds);
    let kept = ratio(report.span_seconds, span).unwrap_or(1.0);
    (report.sites.iter_mut()).for_each(|site| site.span_seconds *= kept);
    report.parallelism = ratio(report.work_seconds, report.span_seconds);
    report.parallelism_is_lower_bound =
        report.tasks.folded > 0 || seconds(forecast.static_span) > span / 10.0;

    let held = longest_critical_seconds(report, change).min(forecast.times[0] / 1e9);
    let times = forecast.thread_counts.iter().zip(&forecast.times);
    let times: Vec<_> = times
        .map(|(&threads, time)| {
            let serial = serial().map(|(site, &length)| serial_on(site, length, threads.into()));
            (threads, (time / 1e9).max(held) + serial.sum::<f64>())
        })
        .collect();
    let predict = |&(threads, seconds): &(u32, f64)| {
        let speedup = ratio(times[0].1, seconds)?;
        Some(Prediction {
            threads,
            seconds,
            speedup,
            calibrated_speedup: speedup,
            is_lower_bound: report.tasks.folded > 0 && speedup < NEARLY_IDEAL * f64::from(threads),
        })
    };
    report.predictions = times.iter().filter_map(predict).collect();
}
