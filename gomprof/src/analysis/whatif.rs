//! Predicts the run with one site's code changed.

use super::{Change, Options, analyse, report};
use crate::input::Input;
use crate::report::{Report, Site, SiteId, SiteKind, Source, ratio};
use crate::units::percent;
use anyhow::{Result, bail};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct WhatIf {
    /// The names of the sites that were changed.
    pub sites: Vec<String>,
    /// What limits the prediction, as sentences.
    pub notices: Vec<String>,
    pub threads: u32,
    /// As measured: T, and the serial time between regions.
    pub seconds: f64,
    pub predicted_seconds: f64,
    pub gain_seconds: f64,
    /// Before, then after.
    pub span_seconds: [f64; 2],
    pub predictions: Vec<Comparison>,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub threads: u32,
    /// Before, then after.
    pub seconds: [f64; 2],
}

pub fn predict(input: &mut Input, query: &str, speedup: f64, split: u64) -> Result<WhatIf> {
    let measured = report(input);
    let change = Change {
        sites: select(&measured, query)?,
        speedup,
        split,
    };
    let [before, after] = [Change::default(), change.clone()].map(|change| {
        let options = Options {
            thread_counts: vec![measured.threads],
            change,
            keeps_path: false,
        };
        analyse(input, &options).0
    });
    let between = |change: &Change, threads: u32| -> f64 {
        let serial = measured.sites.iter().filter(|site| {
            site.kind == SiteKind::SerialBefore && measured.parallel_source != Source::Marks
        });
        let time = |site: &Site| match change.applies(site.id) {
            true => site.work_seconds / speedup / split.min(threads.into()) as f64,
            false => site.work_seconds,
        };
        serial.map(time).sum()
    };
    let pairs = || before.predictions.iter().zip(&after.predictions);
    // The model's ratio is applied to the measured time, so that most of its error cancels.
    let here = pairs().find(|(it, _)| it.threads == measured.threads);
    let factor = here.and_then(|(before, after)| ratio(after.seconds, before.seconds));
    let predicted_seconds =
        measured.parallel_seconds * factor.unwrap_or(1.0) + between(&change, measured.threads);
    let predictions = pairs().map(|(before, after)| Comparison {
        threads: before.threads,
        seconds: [
            before.seconds + between(&Change::default(), before.threads),
            after.seconds + between(&change, before.threads),
        ],
    });
    let names = change
        .sites
        .iter()
        .map(|&id| measured.site(id).name.clone());
    Ok(WhatIf {
        sites: names.collect(),
        notices: change
            .sites
            .iter()
            .filter_map(|&id| folding_notice(measured.site(id)))
            .collect(),
        threads: measured.threads,
        seconds: measured.run_seconds(),
        predicted_seconds,
        gain_seconds: measured.run_seconds() - predicted_seconds,
        span_seconds: [before.span_seconds, after.span_seconds],
        predictions: predictions.collect(),
    })
}

/// What is folded counts as part of the code around it, which the change leaves as it is.
fn folding_notice(site: &Site) -> Option<String> {
    let tasks = site.tasks.as_ref().map(|tasks| tasks.all.counts.folded);
    let folded = tasks.or(site.lock.as_ref().map(|lock| lock.folded))?;
    let share = ratio(folded as f64, site.count as f64).filter(|&share| share >= 0.05)?;
    Some(format!(
        "{} of the executions of {} were folded and are left unchanged, so the true gain may be \
         larger. Record with GOMP_RS_TRACE_DETAIL=full.",
        percent(share),
        site.name
    ))
}

/// The sites that a user means by an id, a name, a function or `FILE:LINE`.
fn select(report: &Report, query: &str) -> Result<Vec<SiteId>> {
    let query = query.trim();
    let has_code = |site: &&Site| site.work_seconds > 0.0 || site.lock.is_some();
    let candidates = || report.sites.iter().filter(has_code);
    let is_named = |site: &&Site| site.name == query || query.parse() == Ok(site.id);
    let is_at = |site: &&Site| {
        let at = &site.location;
        let function = at.function.as_deref();
        let is_line = |(file, line): (&str, &str)| {
            let is_file = |path: &String| std::path::Path::new(path).ends_with(file.trim());
            at.file.as_ref().is_some_and(is_file) && at.line == line.trim().parse().ok()
        };
        !matches!(site.kind, SiteKind::SerialBefore | SiteKind::SerialAfter)
            && (function == Some(query)
                || function.and_then(|it| it.split('(').next()) == Some(query)
                || query.rsplit_once(':').is_some_and(is_line))
    };
    let mut found: Vec<_> = candidates().filter(is_named).map(|site| site.id).collect();
    if found.is_empty() {
        found.extend(candidates().filter(is_at).map(|site| site.id));
    }
    if found.is_empty() {
        let known = candidates()
            .take(20)
            .map(|it| format!("#{} {}", it.id, it.name));
        bail!(
            "no site with code of its own is called '{query}'; give a number, a function or \
             FILE:LINE from among: {}",
            known.collect::<Vec<_>>().join(", ")
        );
    }
    Ok(found)
}
