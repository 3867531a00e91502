//! Sums a run up: how much time it lost, and how much of that the findings explain.

use super::lifetime;
use super::study::{unrecorded_breakdown, whole_breakdown};
use crate::report::{FindingKind, Report, Site, SiteKind, Source, Verdict, ratio};
use crate::units::{duration, percent, plural};

/// A loss of this share of the run is too large to pass over, even if it has no finding.
const LARGE_SHARE: f64 = 0.2;
/// Estimates of gains may pass the loss by this share of the run.
const ESTIMATE_SHARE: f64 = 0.05;
/// A shorter run is mostly the start of its threads.
const LEAST_SECONDS: f64 = 10e-3;

/// `gain_factor` says how much longer the run is than the part that the findings cover.
pub fn of(report: &Report, gain_factor: f64) -> Verdict {
    with_loss(report, gain_factor, visible_loss(report))
}

/// How much longer a process's run is than its needed work over P.
pub fn visible_loss(report: &Report) -> f64 {
    let needed = whole_breakdown(report, report.threads).work - extra_seconds(report);
    (report.unrecorded_run_seconds() - needed / f64::from(report.threads)).max(0.0)
}

/// As [`of`], where `seen` is the loss that the time breakdown shows.
pub fn with_loss(report: &Report, gain_factor: f64, seen: f64) -> Verdict {
    let (run, threads) = (report.unrecorded_run_seconds(), f64::from(report.threads));
    let gains = (joint_gain(report) * gain_factor).min(run) + 0.0;
    // Some faults, such as tiny tasks, lose time that looks like work.
    let mut lost = seen.max(gains);
    // Threads that outnumber their CPUs could not all have worked.
    if (report.findings.iter()).any(|it| it.kind == FindingKind::Oversubscribed) {
        lost = gains;
    }
    let unexplained = lost - gains;
    let is_unexplained = unexplained >= LARGE_SHARE * run && run >= LEAST_SECONDS;
    // A fault that the sequential version has too takes nothing from the speedup.
    let saved = report
        .sequential_seconds
        .map(|it| (it - report.work_seconds).max(0.0));
    let short_of_ideal = saved.map(|saved| (seen - saved / threads).max(0.0));
    let in_speedup = short_of_ideal.filter(|it| gains > it + ESTIMATE_SHARE * run);
    let sentences = match report.parallel_seconds > 0.0 && report.deadlock.is_empty() {
        true => vec![
            Some(efficiency(report, in_speedup.unwrap_or(lost))),
            (gains > 0.0).then(|| {
                format!(
                    "The findings are worth about {} of the {}{}.",
                    duration(gains),
                    duration(run),
                    in_speedup.map_or("", |_| ", and may apply to the sequential time too"),
                )
            }),
            is_unexplained.then(|| unexplained_loss(report, unexplained, gains > 0.0)),
            blocked_work(report),
            lifetime::mostly_outside(report),
        ],
        false if report.window_seconds.is_some() && report.deadlock.is_empty() => {
            vec![Some(
                "No parallel region ran in this part of the run.".into(),
            )]
        }
        false => Vec::new(),
    };
    Verdict {
        message: sentences
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
        lost_seconds: lost,
        unexplained_seconds: unexplained,
        is_unexplained,
    }
}

/// The gain from having enough CPUs is a bound that takes in all waits, so it overlaps the others.
fn joint_gain(report: &Report) -> f64 {
    let sum = |of_bounds: bool| -> f64 {
        let is_bound =
            |kind| matches!(kind, FindingKind::Oversubscribed | FindingKind::BusyMachine);
        let findings = report
            .findings
            .iter()
            .filter(|it| is_bound(it.kind) == of_bounds);
        findings.map(|it| it.gain_seconds).sum()
    };
    sum(true).max(sum(false))
}

/// No figure counts this as lost, since threads may well overlap their waits.
fn blocked_work(report: &Report) -> Option<String> {
    let blocked = |site: &Site| site.blocked_seconds().unwrap_or(0.0);
    let is_outside_regions = |site: &Site| site.kind == SiteKind::Task && site.region == 0;
    let sites = (report.sites.iter()).filter(|site| !site.is_serial() && !is_outside_regions(site));
    let all: f64 = sites.clone().map(blocked).sum();
    let worst = sites.max_by(|a, b| blocked(a).total_cmp(&blocked(b)))?;
    (all >= LEAST_SECONDS.max(LARGE_SHARE * report.work_seconds)).then(|| {
        format!(
            "Of the {} that count as work, {} were blocked off the CPU, as in sleep, I/O or a lock \
             that is not OpenMP's; {} has the most.",
            duration(report.work_seconds),
            duration(all),
            worst.name,
        )
    })
}

pub fn extra_seconds(report: &Report) -> f64 {
    let sequential = report.sequential_seconds.unwrap_or(report.work_seconds);
    (report.work_seconds - sequential).max(0.0)
}

fn efficiency(report: &Report, lost: f64) -> String {
    let run = report.unrecorded_run_seconds();
    let threads = plural(report.threads.into(), "thread");
    if run < LEAST_SECONDS {
        return format!("At {}, the run is too short to judge.", duration(run));
    }
    if report.threads == 1 {
        return "The run had one thread, so it shows only the predicted speedups.".into();
    }
    let share = percent(ratio(lost, run).unwrap_or(0.0));
    let other = match report.sequential_source {
        Some(Source::Baseline) => "one thread",
        _ => "the sequential version",
    };
    match report.unrecorded_speedup {
        Some(speedup) if speedup < 0.95 => {
            format!("{threads} were slower than {other}, and lost {share} of their time.")
        }
        Some(_) => format!("{threads} lost {share} of their time."),
        None if report.process_speedup.is_some() || report.window_seconds.is_some() => {
            format!("{threads} lost at least {share} of their time.")
        }
        None => format!(
            "{threads} lost at least {share} of their time; --baseline shows whether the work \
             itself grew."
        ),
    }
}

fn unexplained_loss(report: &Report, unexplained: f64, has_findings: bool) -> String {
    let books = unrecorded_breakdown(report, report.threads, report.run_seconds());
    let losses = [
        (extra_seconds(report), "extra computation"),
        (books.runtime + books.global_queue, "time in the runtime"),
        (books.barrier, "waiting at barriers"),
        (books.insufficient_tasks, "waiting for tasks to take"),
        (books.taskwait_pending, "waiting in taskwaits"),
        (books.locks, "waiting for locks"),
        (books.mpi, "time in MPI"),
        (books.serial_idle, "idling while fewer threads ran"),
    ];
    let largest = losses.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    format!(
        "{} unexplained: no known fault accounts for {} of the run. The largest loss is {}, and \
         `gomprof report --sites` shows each site's share.",
        if has_findings {
            "Much of the loss is"
        } else {
            "That is"
        },
        duration(unexplained),
        largest.map_or("", |it| it.1),
    )
}
