//! The results of `whatif`, `scale`, `diff` and `run --repeat`.

use super::{
    NAME_WIDTH, command_line, findings, kind_name, notes, or_dash, paragraph, shorten, table,
};
use crate::analysis::study::{Spread, losses};
use crate::analysis::whatif::WhatIf;
use crate::report::{Diff, Report, Scale, ScaleRow, SiteDiff, ratio};
use crate::units::{count, duration, percent, plural};

fn times(factor: f64) -> String {
    format!("{factor:.2}")
}

pub fn what_if(result: &WhatIf) -> String {
    let summary = format!(
        "With {} changed, the run on {} would take {} instead of {}: a gain of {}. The span would \
         go from {} to {}.",
        result.site_names.join(", "),
        plural(result.threads.into(), "thread"),
        duration(result.predicted_seconds),
        duration(result.seconds),
        duration(result.gain_seconds),
        duration(result.span_seconds),
        duration(result.predicted_span_seconds),
    );
    let rows = result.predictions.iter().map(|row| {
        let (before, after) = (row.seconds, row.predicted_seconds);
        let factor = or_dash(ratio(before, after), times);
        vec![
            row.threads.to_string(),
            duration(before),
            duration(after),
            factor,
        ]
    });
    let headings = ["threads", "as it is", "changed", "times faster"];
    paragraph("", &summary) + &notes(&result.notices) + "\n" + &table(&headings, rows)
}

pub fn repeated(reports: &[Report]) -> String {
    type Figure = (&'static str, fn(&Report) -> Option<f64>, fn(f64) -> String);
    let figures: [Figure; 11] = [
        ("sequential time", |it| it.sequential_seconds, duration),
        ("parallel time", |it| Some(it.parallel_seconds), duration),
        ("speedup", |it| it.unrecorded_speedup, times),
        ("run-time cut-off", |it| it.cutoff_rate, percent),
        ("average task time", |it| it.average_task_seconds, duration),
        (
            "extra computation",
            |it| it.extra_parallel_computation,
            percent,
        ),
        ("queue", |it| Some(it.sync_overhead.global_queue), percent),
        ("barrier", |it| Some(it.sync_overhead.barrier), percent),
        (
            "insufficient tasks",
            |it| Some(it.sync_overhead.insufficient_tasks),
            percent,
        ),
        (
            "taskwait",
            |it| Some(it.sync_overhead.taskwait_pending),
            percent,
        ),
        ("locks", |it| Some(it.sync_overhead.locks), percent),
    ];
    let rows = figures.into_iter().filter_map(|(name, figure, show)| {
        let spread = Spread::of(reports, figure)?;
        let values = [spread.mean, spread.deviation, spread.least, spread.most].map(show);
        Some([name.to_string()].into_iter().chain(values).collect())
    });
    let title = format!("<Over {}", plural(reports.len() as u64, "run"));
    table(&[&title, "mean", "std. dev.", "least", "most"], rows)
}

pub fn scale(scale: &Scale) -> String {
    let row = |row: &ScaleRow| {
        let first = [
            row.threads.to_string(),
            duration(row.seconds),
            times(row.speedup),
            or_dash(row.predicted_speedup, |it| {
                match row.prediction_is_lower_bound {
                    true => format!("≥ {it:.2}"),
                    false => times(it),
                }
            }),
        ];
        let losses = losses(row).map(|(_, share)| percent(share));
        first.into_iter().chain(losses).collect()
    };
    let headings = "threads|time|speedup|predicted|extra|runtime|queue|barrier|no tasks|taskwait|\
                    locks|MPI|serial";
    let verdict = match scale.growing_loss {
        Some(loss) => format!("The loss that grows most: {}.", loss.replace('_', " ")),
        None => "No loss grows with the threads.".into(),
    };
    format!(
        "{}\n\n{}\n{verdict}\n\n{}{}",
        command_line(&scale.command),
        table(
            &headings.split('|').collect::<Vec<_>>(),
            scale.rows.iter().map(row)
        ),
        findings(&scale.findings, &scale.verdict),
        notes(&scale.notices),
    )
}

pub fn diff(diff: &Diff) -> String {
    let change = |[before, after]: [f64; 2]| {
        let sign = if after >= before { "+" } else { "" };
        format!("{sign}{}", duration(after - before))
    };
    let total = |name: &str, pair: [f64; 2]| {
        vec![
            name.replace('_', " "),
            duration(pair[0]),
            duration(pair[1]),
            change(pair),
        ]
    };
    let [before, after] = diff.books.map(|it| it.terms());
    let terms = before
        .iter()
        .zip(after)
        .map(|(a, b)| total(a.0, [a.1, b.1]));
    let threads = [
        "threads".into(),
        diff.threads[0].to_string(),
        diff.threads[1].to_string(),
    ];
    let totals = [threads.into(), total("run time", diff.seconds)];
    let site = |site: &SiteDiff| {
        vec![
            kind_name(site.kind),
            shorten(&site.name, NAME_WIDTH),
            count(site.count[0]),
            count(site.count[1]),
            duration(site.work_seconds[0]),
            duration(site.work_seconds[1]),
            change(site.wait_seconds),
            change(site.idle_caused_seconds),
        ]
    };
    let headings = "<kind|<Site|count A|count B|work A|work B|wait|idle caused";
    format!(
        "{}{}\n{}\n{}{}",
        paragraph("A: ", &diff.files[0]),
        paragraph("B: ", &diff.files[1]),
        table(&["<", "A", "B", "change"], totals.into_iter().chain(terms)),
        table(
            &headings.split('|').collect::<Vec<_>>(),
            diff.sites.iter().map(site)
        ),
        notes(&diff.notices),
    )
}
