//! The figures that follow from a pass's totals.

use super::baseline::Baseline;
use super::options::Change;
use super::pass::Pass;
use crate::report::{Prediction, Report, SiteKind, Source, SyncOverhead, ratio, seconds};
use instr::Trace;

pub fn fill(report: &mut Report, pass: &Pass, trace: &Trace, change: &Change) {
    fill_sequential(report, pass, trace);
    fill_task_metrics(report, pass);
    fill_span(report, pass, change);
    fill_rates(report);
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
        let extra = ratio(report.work_seconds - sequential, sequential);
        report.extra_parallel_computation = report.speedup.and(extra);
    }
}

fn fill_sequential(report: &mut Report, pass: &Pass, trace: &Trace) {
    report.cpu.parallel = pass.cpus.parallel.of(report.work_seconds);
    report.cpu.counters_missing = trace
        .lanes()
        .iter()
        .find_map(|lane| lane.counters_missing.clone());
    if let Some(sequential) = report.sequential_seconds {
        report.cpu.sequential = pass.cpus.sequential.of(sequential);
    } else if let Some(baseline) = Baseline::load(trace) {
        report.sequential_seconds = Some(baseline.seconds);
        report.sequential_source = Some(Source::Baseline);
        report.cpu.sequential = baseline.cpu;
        let lifetimes = baseline.process_seconds.zip(report.process_seconds);
        report.process_speedup = lifetimes.and_then(|(before, after)| ratio(before, after));
    }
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
    let tasks = report.tasks;
    report.average_task_seconds = ratio(tasks.total_seconds, tasks.created as f64);
    report.task_cost_seconds = ratio(
        scheduling_seconds(report, pass),
        tasks.visibly_scheduled() as f64,
    );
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
    report.span_seconds = span.min(report.parallel_seconds);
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
        Some(Prediction {
            threads,
            seconds,
            speedup: ratio(times[0].1, seconds)?,
        })
    };
    report.predictions = times.iter().filter_map(predict).collect();
}
