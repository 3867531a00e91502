//! Comparisons between runs.

use crate::report::{
    Diff, Report, Scale, ScaleRow, Site, SiteDiff, SiteKind, TimeBreakdown, ratio,
};
use crate::units::plural;
use std::collections::HashMap;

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
fn whole_breakdown(report: &Report, threads: u32) -> TimeBreakdown {
    let mut breakdown = report.books;
    breakdown.work += report.run_seconds() - report.parallel_seconds;
    breakdown.serial_idle +=
        (report.run_seconds() * f64::from(threads) - breakdown.total()).max(0.0);
    breakdown
}

/// `runs` holds a thread count and its report, the fewest threads first.
pub fn scale(runs: &[(u32, Report)]) -> Scale {
    let (Some((fewest, first)), Some((_, last))) = (runs.first(), runs.last()) else {
        return Scale::default();
    };
    let between = first.run_seconds() - first.parallel_seconds;
    let predicted = |threads: u32| {
        let prediction = first.predictions.iter().find(|it| it.threads == threads)?;
        Some(prediction.seconds + between)
    };
    let speedup = |before: f64, after: f64| ratio(before * f64::from(*fewest), after);
    let row = |&(threads, ref report): &(u32, Report)| {
        let breakdown = whole_breakdown(report, threads);
        let predictions = predicted(*fewest).zip(predicted(threads));
        ScaleRow {
            threads,
            seconds: report.run_seconds(),
            process_seconds: report.process_seconds,
            speedup: speedup(first.run_seconds(), report.run_seconds()).unwrap_or(0.0),
            predicted_speedup: predictions.and_then(|(before, after)| speedup(before, after)),
            books: breakdown,
            extra_computation_seconds: (breakdown.work - whole_breakdown(first, *fewest).work)
                .max(0.0),
        }
    };
    let rows: Vec<_> = runs.iter().map(row).collect();
    let (before, after) = (losses(&rows[0]), losses(&rows[rows.len() - 1]));
    let growths = before.iter().zip(after).map(|(a, b)| (a.0, b.1 - a.1));
    let growing = growths.max_by(|a, b| a.1.total_cmp(&b.1));
    Scale {
        command: first.command.clone(),
        rows,
        growing_loss: growing.filter(|it| it.1 >= LEAST_GROWTH).map(|it| it.0),
        findings: last.findings.clone(),
        sites: last.sites.clone(),
        notices: doubts(runs).chain(last.notices.iter().cloned()).collect(),
    }
}

/// Where the speedups do not mean what they seem to.
fn doubts(runs: &[(u32, Report)]) -> impl Iterator<Item = String> {
    let assumed = runs.first().filter(|(fewest, _)| *fewest > 1);
    let assumed = assumed.map(|(fewest, _)| {
        format!("No run had one thread, so the speedup on {fewest} is taken to be {fewest}.")
    });
    let ignored = runs.iter().find(|(asked, run)| run.threads != *asked);
    let ignored = ignored.map(|(asked, run)| {
        format!(
            "Asked for {}, the program used {}. It may set the number itself.",
            plural((*asked).into(), "thread"),
            run.threads
        )
    });
    assumed.into_iter().chain(ignored)
}

/// Each loss's share of the threads' time.
pub fn losses(row: &ScaleRow) -> [(&'static str, f64); 9] {
    let mut terms = row.books.terms();
    terms[0] = ("extra_computation", row.extra_computation_seconds);
    terms.map(|(name, time)| (name, ratio(time, row.books.total()).unwrap_or(0.0)))
}

/// Edits move lines, so sites are paired by their order within a function, where both versions
/// have as many of a kind there, and otherwise by name.
pub fn diff(reports: [&Report; 2]) -> Diff {
    type Function<'a> = (SiteKind, Option<&'a str>);
    let functions = reports.map(|report| {
        let mut functions = HashMap::<Function, Vec<&Site>>::new();
        for site in report.sites.iter().filter(|site| site.count > 0) {
            let function = (site.kind, site.location.function.as_deref());
            functions.entry(function).or_default().push(site);
        }
        for sites in functions.values_mut() {
            sites.sort_by_key(|site| (site.location.line, site.location.offset));
        }
        functions
    });
    let mut rows = HashMap::<_, SiteDiff>::new();
    for (side, own) in functions.iter().enumerate() {
        for (function, sites) in own {
            let is_parallel = functions[1 - side].get(function).map(Vec::len) == Some(sites.len());
            for (order, site) in sites.iter().enumerate() {
                let place = if is_parallel {
                    Ok(order)
                } else {
                    Err(&site.name)
                };
                let row = rows.entry((function, place)).or_default();
                (row.kind, row.name) = (site.kind, site.name.clone());
                row.count[side] += site.count;
                row.work_seconds[side] += site.work_seconds;
                row.wait_seconds[side] += site.wait_seconds;
                row.idle_caused_seconds[side] += site.idle_caused_seconds;
            }
        }
    }
    let mut sites: Vec<_> = rows.into_values().collect();
    let change = |row: &SiteDiff| -> f64 {
        let pairs = [row.work_seconds, row.wait_seconds, row.idle_caused_seconds];
        pairs.iter().map(|[a, b]| (b - a).abs()).sum()
    };
    sites.sort_by(|a, b| (change(b).total_cmp(&change(a))).then_with(|| a.name.cmp(&b.name)));
    Diff {
        files: reports.map(|report| report.file.clone()),
        threads: reports.map(|report| report.threads),
        seconds: reports.map(Report::run_seconds),
        books: reports.map(|report| whole_breakdown(report, report.threads)),
        sites,
    }
}
