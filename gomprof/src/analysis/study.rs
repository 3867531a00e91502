//! Comparisons between runs of one program: repeated, or on more and more threads.

use super::baseline::NEGLIGIBLE_SHARE;
use crate::report::{
    Location, Report, Scale, ScaleRow, Site, SiteKind, Source, TimeBreakdown, ratio,
};
use crate::units::plural;
use std::collections::HashSet;

/// A loss whose share of the threads' time grows by less than this is not worth naming.
const LEAST_GROWTH: f64 = 0.02;

/// One figure over repeated runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    /// The sample's standard deviation.
    pub deviation: f64,
    pub least: f64,
    pub most: f64,
}

impl Spread {
    /// `None` if any run lacks the figure.
    pub fn of(reports: &[Report], figure: impl Fn(&Report) -> Option<f64>) -> Option<Self> {
        let values: Vec<f64> = reports.iter().map(figure).collect::<Option<_>>()?;
        let runs = values.len() as f64;
        let mean = ratio(values.iter().sum(), runs)?;
        let squares = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Self {
            mean,
            deviation: ratio(squares, runs - 1.0).unwrap_or(0.0).sqrt(),
            least: values.iter().copied().fold(f64::MAX, f64::min),
            most: values.iter().copied().fold(f64::MIN, f64::max),
        })
    }
}

/// The time breakdown of the whole run on `threads`, serial code between regions included.
pub(super) fn whole_breakdown(report: &Report, threads: u32) -> TimeBreakdown {
    breakdown_over(report, threads, report.run_seconds())
}

/// The same over any `seconds` that include T. The rest of them is serial code.
fn breakdown_over(report: &Report, threads: u32, seconds: f64) -> TimeBreakdown {
    let mut breakdown = report.books;
    breakdown.work += (seconds - report.parallel_seconds).max(0.0) * report.side_by_side();
    breakdown.serial_idle += (seconds * f64::from(threads) - breakdown.total()).max(0.0);
    breakdown
}

/// As [`breakdown_over`], without recording and the waits that it caused.
pub(super) fn unrecorded_breakdown(report: &Report, threads: u32, seconds: f64) -> TimeBreakdown {
    let (mut books, recording) = (breakdown_over(report, threads, seconds), report.recording);
    books.runtime = (books.runtime - recording.thread_seconds).max(0.0);
    let caused = recording.delay_seconds * f64::from(threads) - recording.thread_seconds;
    let waits = [
        &mut books.barrier,
        &mut books.insufficient_tasks,
        &mut books.taskwait_pending,
    ];
    let share = ratio(caused, waits.iter().map(|it| **it).sum()).unwrap_or(0.0);
    waits
        .into_iter()
        .for_each(|wait| *wait *= 1.0 - share.clamp(0.0, 1.0));
    books
}

/// Whether `fewer` ran as serial code much of what `more` ran in regions.
fn opens_fewer_regions(fewer: &Report, more: &Report) -> bool {
    let is_region = |site: &&Site| site.kind == SiteKind::Region && site.count > 0;
    // Its caller is known only if the run has several.
    let place = |site: &Site| Location {
        caller: None,
        ..site.location.clone()
    };
    let opened: HashSet<_> = fewer.sites.iter().filter(is_region).map(place).collect();
    let others = more
        .sites
        .iter()
        .filter(is_region)
        .filter(|site| !opened.contains(&place(site)));
    let work: f64 = others.map(|site| site.whole_region.work_seconds).sum();
    more.parallel_source != Source::Marks && work > NEGLIGIBLE_SHARE * more.work_seconds
}

/// `runs` holds a thread count and its report, the fewest threads first.
pub fn scale(runs: &[(u32, Report)]) -> Scale {
    let (Some((fewest, first)), Some((_, last))) = (runs.first(), runs.last()) else {
        return Scale::default();
    };
    let is_by_process = opens_fewer_regions(first, last);
    let time = |report: &Report| match is_by_process {
        true => report.process_seconds.unwrap_or(report.elapsed_seconds),
        false => report.run_seconds(),
    };
    let unrecorded = |report: &Report| time(report) - report.recording.delay_seconds;
    let between = first.run_seconds() - first.parallel_seconds;
    let predicted = |threads: u32| {
        let mut predictions = first.predictions.iter().filter(|_| !is_by_process);
        predictions.find(|it| it.threads == threads)
    };
    let speedup = |before: f64, after: f64| ratio(before * f64::from(*fewest), after);
    // Each process has that many.
    let in_all =
        |threads, report: &Report| (f64::from(threads) * report.side_by_side()).round() as u32;
    let first_work = breakdown_over(first, in_all(*fewest, first), time(first)).work;
    let row = |&(threads, ref report): &(u32, Report)| {
        let breakdown = unrecorded_breakdown(report, in_all(threads, report), time(report));
        let predictions = predicted(*fewest).zip(predicted(threads));
        ScaleRow {
            threads,
            seconds: unrecorded(report),
            process_seconds: report.process_seconds,
            speedup: speedup(unrecorded(first), unrecorded(report)).unwrap_or(0.0),
            predicted_speedup: predictions.and_then(|(before, after)| {
                speedup(before.seconds + between, after.seconds + between)
            }),
            prediction_is_lower_bound: predictions.is_some_and(|it| it.1.is_lower_bound),
            books: breakdown,
            extra_computation_seconds: (breakdown.work - first_work).max(0.0),
        }
    };
    let rows: Vec<_> = runs.iter().map(row).collect();
    let (before, after) = (losses(&rows[0]), losses(&rows[rows.len() - 1]));
    let growths = before.iter().zip(after).map(|(a, b)| (a.0, b.1 - a.1));
    let growing = growths.max_by(|a, b| a.1.total_cmp(&b.1));
    Scale {
        command: last.command.clone(),
        rows,
        growing_loss: growing.filter(|it| it.1 >= LEAST_GROWTH).map(|it| it.0),
        findings: last.findings.clone(),
        verdict: last.verdict.clone(),
        sites: last.sites.clone(),
        notices: doubts(runs, is_by_process)
            .chain(last.notices.iter().cloned())
            .collect(),
    }
}

/// Where the speedups do not mean what they seem to.
fn doubts(runs: &[(u32, Report)], is_by_process: bool) -> impl Iterator<Item = String> {
    let assumed = runs.first().filter(|(fewest, _)| *fewest > 1);
    let assumed = assumed.map(|(fewest, _)| {
        format!("No run had one thread, so the speedup on {fewest} is taken to be {fewest}.")
    });
    let ignored = runs
        .iter()
        .find(|(asked, run)| run.threads_per_process() != *asked);
    let ignored = ignored.map(|(asked, run)| {
        format!(
            "Asked for {}, the program used {}. It may set the number itself.",
            plural((*asked).into(), "thread"),
            run.threads_per_process()
        )
    });
    let by_process = is_by_process.then(|| {
        "The first run opens fewer regions than the last, so the times are those of the whole process.".into()
    });
    let is_empty = runs.iter().all(|(_, run)| run.run_seconds() == 0.0);
    let empty = is_empty.then(|| "No parallel region was recorded, so nothing is measured.".into());
    [empty, assumed, ignored, by_process].into_iter().flatten()
}

/// Each loss's share of the threads' time.
pub fn losses(row: &ScaleRow) -> [(&'static str, f64); 9] {
    let mut terms = row.books.terms();
    terms[0] = ("extra_computation", row.extra_computation_seconds);
    terms.map(|(name, time)| (name, ratio(time, row.books.total()).unwrap_or(0.0)))
}
