//! The report's overview, its five metrics and its predictions.

use super::line;
use crate::report::{CpuUse, Prediction, Report, Site, Source, ratio};
use crate::units::{count, duration, percent, plural};

pub fn overview(report: &Report) -> String {
    let about = if report.sequential_is_estimate {
        "about "
    } else {
        ""
    };
    let sequential = match (report.sequential_seconds, report.sequential_source) {
        (Some(time), Some(Source::Baseline)) => {
            format!("{about}{} (baseline: a run on one thread)", duration(time))
        }
        (Some(time), _) => duration(time),
        _ if report.window_seconds.is_some() || report.process_speedup.is_some() => {
            "unknown".into()
        }
        _ => "unknown: use `gomprof run --baseline`, or set_sequential_start and _end".into(),
    };
    let serial = duration(report.serial_seconds);
    let parallel = match report.parallel_source {
        Source::Marks => format!("between the marks, {serial} of it serial"),
        _ if report.region_count > 1 => format!("in regions, with {serial} between them"),
        _ => "in regions".into(),
    };
    let parallel = format!(
        "{} {parallel}; {}{}, scheduler {}",
        duration(report.parallel_seconds),
        plural(report.threads.into(), "thread"),
        match report.processes.len() as u64 {
            ..=1 => String::new(),
            all => format!(" at once in {} processes", count(all)),
        },
        report.scheduler,
    );
    let tasks = format!(
        "{}{} {} ({} enqueued, {} in place)",
        duration(report.tasks.total_seconds),
        match report.window_seconds {
            Some(_) => ", also in older tasks; this part created",
            None => " in",
        },
        plural(report.tasks.created, "task"),
        count(report.tasks.enqueued),
        count(report.tasks.immediate),
    );
    let tasks = report.has_tasks().then(|| line("Total task time", &tasks));
    line("Sequential time", &sequential)
        + &line("Parallel time", &parallel)
        + &tasks.unwrap_or_default()
}

pub fn render(report: &Report) -> String {
    let or_unknown =
        |text: Option<String>| text.or(Some("unknown without the sequential time".into()));
    let lines = [
        ("Speedup", or_unknown(speedup(report))),
        ("Run-time cut-off", report.cutoff_rate.map(percent)),
        ("Average task time", average_task(report)),
        ("Extra computation", or_unknown(extra_computation(report))),
        ("Synchronization", Some(synchronization(report))),
        ("Work and span", span(report)),
        ("Predicted speedup", predictions(report)),
    ];
    let lines = lines
        .into_iter()
        .filter_map(|(label, text)| Some(line(label, &text?)));
    lines.collect()
}

fn speedup(report: &Report) -> Option<String> {
    let whole = report
        .process_speedup
        .map(|whole| format!("{whole:.2} for the whole process"));
    let Some((recorded, unrecorded)) = report.speedup.zip(report.unrecorded_speedup) else {
        return whole;
    };
    let with_ideal = |speedup: f64| {
        format!(
            "{speedup:.2} ({} of ideal)",
            percent(speedup / f64::from(report.threads))
        )
    };
    let own = match report.is_slowed_by_recording() {
        true => format!(
            "about {}; as recorded, {recorded:.2}",
            with_ideal(unrecorded)
        ),
        false if report.sequential_is_estimate => format!("about {}", with_ideal(recorded)),
        false => with_ideal(recorded),
    };
    Some(own + &whole.map_or(String::new(), |whole| format!("; {whole}")))
}

/// The overhead is that of a task which is queued, and says nothing of the others.
pub fn is_overhead_typical(report: &Report) -> bool {
    report.tasks.visibly_scheduled() >= report.tasks.created / 2
}

fn average_task(report: &Report) -> Option<String> {
    let mut text = duration(report.average_task_seconds?);
    let Some((overhead, cost)) = report.task_overhead.zip(report.task_cost_seconds) else {
        return Some(text);
    };
    let queued = report.tasks.visibly_scheduled();
    text += &match is_overhead_typical(report) {
        true => format!(
            "; queuing one costs {}, an overhead of {}",
            duration(cost),
            percent(overhead)
        ),
        false => format!(
            "; the {} that were queued cost {} each",
            count(queued),
            duration(cost)
        ),
    };
    Some(text)
}

fn synchronization(report: &Report) -> String {
    let sync = &report.sync_overhead;
    let terms = [
        ("queue", sync.global_queue, true),
        ("barrier", sync.barrier, false),
        ("insufficient tasks", sync.insufficient_tasks, true),
        ("taskwait", sync.taskwait_pending, true),
        ("locks", sync.locks, false),
    ];
    let terms = terms
        .into_iter()
        .filter(|&(.., needs_tasks)| report.has_tasks() || !needs_tasks);
    let terms: Vec<_> = terms
        .map(|(name, share, _)| format!("{name} {}", percent(share)))
        .collect();
    terms.join(", ")
}

fn extra_computation(report: &Report) -> Option<String> {
    let cpu = &report.cpu;
    let mut text = percent(report.extra_parallel_computation?);
    let parts = cpu.extra_off_cpu_seconds.zip(cpu.extra_on_cpu_seconds);
    // Work that shrank has no extra time to divide.
    if let Some((off, on)) = parts.filter(|&(_, on)| on >= 0.0) {
        text += &format!(": {} off the CPU, {} on it", duration(off), duration(on));
    }
    let growth = |pick: fn(CpuUse) -> Option<u64>| {
        ratio(pick(cpu.parallel?)? as f64, pick(cpu.sequential?)? as f64)
    };
    let growths = [
        ("cycles", growth(|it| it.cycles)),
        ("instructions", growth(|it| it.instructions)),
        ("cache misses", growth(|it| it.cache_misses)),
    ];
    for (name, growth) in growths {
        text.extend(growth.map(|growth| format!("; {name} ×{growth:.2}")));
    }
    let missing = cpu.counters_missing.as_ref();
    text.extend(missing.map(|reason| format!(" (no cycle counts: {reason})")));
    Some(text)
}

fn span(report: &Report) -> Option<String> {
    let (most, least) = match report.parallelism_is_lower_bound {
        true => ("at most ", "at least "),
        false => ("", ""),
    };
    Some(format!(
        "{} and {most}{}: parallelism {least}{:.1}",
        duration(report.work_seconds),
        duration(report.span_seconds),
        report.parallelism?,
    ))
}

fn predictions(report: &Report) -> Option<String> {
    let all = report
        .predictions
        .get(1..)
        .filter(|_| report.parallelism.is_some())?;
    // Past the first bound, the figures would level off where the program may not.
    let bound = all.iter().position(|it| it.is_lower_bound);
    let show = |it: &Prediction| match it.is_lower_bound {
        true => format!(
            "{} or more: at least {:.1}",
            it.threads, it.calibrated_speedup
        ),
        false => format!("{}: {:.1}", it.threads, it.calibrated_speedup),
    };
    let shown: Vec<_> = all
        .iter()
        .take(bound.map_or(all.len(), |at| at + 1))
        .map(show)
        .collect();
    let remarks = prediction_remarks(report);
    Some(match remarks.is_empty() {
        true => shown.join("  "),
        false => format!("{} ({})", shown.join("  "), remarks.join("; ")),
    })
}

/// What the predictions suppose, or leave out.
pub fn prediction_remarks(report: &Report) -> Vec<&'static str> {
    let is_bound = report.predictions.iter().any(|it| it.is_lower_bound);
    let is_static = |site: &&Site| {
        let shared = site.loop_.as_ref();
        shared.is_some_and(|it| it.chunks.is_none() && it.schedule == "static")
    };
    let in_static_loops: f64 = report
        .sites
        .iter()
        .filter(is_static)
        .map(|it| it.span_seconds)
        .sum();
    let remarks = [
        (report.processes.len() > 1, "by threads in each process"),
        (is_bound, "folded tasks hide how much more"),
        (
            in_static_loops > report.span_seconds / 2.0,
            "if its static loops have iterations for every thread",
        ),
        (
            report.run_seconds() > 1.1 * report.parallel_seconds,
            "of the regions alone, without the serial code between them",
        ),
    ];
    remarks
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1)
        .collect()
}
