//! Predicts the run with one site's code changed.

use super::{Change, Options, report_of_run};
use crate::report::{Report, Site, SiteId, SiteKind, Source, ratio, seconds};
use crate::symbols::plain_name;
use crate::tree::ProcessTree;
use crate::units::{duration, percent};
use anyhow::{Result, bail};
use instr::Notice;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct WhatIf {
    /// Of the sites that were changed.
    pub site_names: Vec<String>,
    /// What limits the prediction, as sentences.
    pub notices: Vec<String>,
    pub threads: u32,
    /// As measured: T and the serial time between regions, less the delay from recording.
    pub seconds: f64,
    pub predicted_seconds: f64,
    pub gain_seconds: f64,
    pub span_seconds: f64,
    pub predicted_span_seconds: f64,
    pub predictions: Vec<Comparison>,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub threads: u32,
    /// Without the change.
    pub seconds: f64,
    pub predicted_seconds: f64,
}

pub fn predict(tree: &mut ProcessTree, query: &str, speedup: f64, split: u64) -> Result<WhatIf> {
    let measured = report_of_run(tree, &Options::default())?;
    let threads = measured.threads_per_process();
    let change = Change {
        sites: select(&measured, query)?,
        speedup,
        split,
    };
    let [before, after] = [Change::default(), change.clone()].map(|change| {
        let options = Options {
            thread_counts: vec![threads],
            change,
            keeps_path: false,
        };
        report_of_run(tree, &options)
    });
    let (before, after) = (before?, after?);
    let between = |change: &Change, threads: u32| -> f64 {
        let serial = measured.sites.iter().filter(|site| {
            matches!(site.kind, SiteKind::SerialBefore | SiteKind::SerialWithin)
                && measured.parallel_source != Source::Marks
        });
        let time = |site: &Site| match change.applies(site.id) {
            true => site.work_seconds / speedup / split.min(threads.into()) as f64,
            false => site.work_seconds,
        };
        serial.map(time).sum::<f64>() / measured.side_by_side()
    };
    let pairs = || before.predictions.iter().zip(&after.predictions);
    // The model's ratio is applied to the measured time, so that most of its error cancels.
    let here = pairs().find(|(it, _)| it.threads == threads);
    let factor = here.and_then(|(before, after)| ratio(after.seconds, before.seconds));
    let in_regions = measured.parallel_seconds - measured.recording.delay_seconds;
    let serial_gain = between(&Change::default(), threads) - between(&change, threads);
    let gain_seconds = in_regions * (1.0 - factor.unwrap_or(1.0)) + serial_gain;
    let predictions = pairs().map(|(before, after)| Comparison {
        threads: before.threads,
        seconds: before.seconds + between(&Change::default(), before.threads),
        predicted_seconds: after.seconds + between(&change, before.threads),
    });
    let names = change
        .sites
        .iter()
        .map(|&id| measured.site(id).name.clone());
    Ok(WhatIf {
        site_names: names.collect(),
        notices: change
            .sites
            .iter()
            .map(|&id| measured.site(id))
            .filter_map(|site| folding_notice(site).or_else(|| user_region_notice(site)))
            .chain(limit_notice(tree))
            .collect(),
        threads,
        seconds: measured.unrecorded_run_seconds(),
        predicted_seconds: measured.unrecorded_run_seconds() - gain_seconds,
        gain_seconds,
        span_seconds: before.span_seconds,
        predicted_span_seconds: after.span_seconds,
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

fn limit_notice(tree: &ProcessTree) -> Option<String> {
    let is_limit = |it: &Notice| matches!(it, Notice::Limited { has_totals, .. } if *has_totals);
    let limited = (tree.members.iter()).find(|it| it.notices.iter().any(is_limit));
    limited.map(|member| {
        format!(
            "The trace reached its size limit after {}. The prediction takes the rest of the run to \
             be like that part, and so misses a site that has its time later.",
            duration(seconds(member.time.end)),
        )
    })
}

fn user_region_notice(site: &Site) -> Option<String> {
    (site.kind == SiteKind::User).then(|| {
        format!(
            "Parallel regions and tasks within {} are sites of their own, and are left unchanged.",
            site.name
        )
    })
}

/// Whether `query` names the function, with or without its scopes and signature.
fn is_called(function: &str, query: &str) -> bool {
    let plain = plain_name(function);
    let inner = plain.strip_suffix(query);
    function == query
        || function.split('(').next() == Some(query)
        || inner.is_some_and(|scopes| scopes.is_empty() || scopes.ends_with("::"))
}

/// The sites that a user means by an id, a name, a function or `FILE:LINE`.
fn select(report: &Report, query: &str) -> Result<Vec<SiteId>> {
    let query = query.trim();
    let has_code = |site: &&Site| site.work_seconds > 0.0 || site.lock.is_some();
    let candidates = || report.sites.iter().filter(has_code);
    let is_named =
        |site: &&Site| site.name == query || query.trim_start_matches('#').parse() == Ok(site.id);
    let is_at = |site: &&Site| {
        let at = &site.location;
        let function = at.function.as_deref();
        let extension = at.file.as_deref().and_then(|file| file.rsplit('.').next());
        let is_fortran = extension.is_some_and(|it| it.starts_with(['f', 'F']));
        let is_line = |(file, line): (&str, &str)| {
            let is_file = |path: &String| {
                std::path::Path::new(path).ends_with(file.trim().trim_start_matches("./"))
            };
            let lines = at.line.map(|last| at.first_line.unwrap_or(last)..=last);
            let line = lines.zip(line.trim().parse().ok());
            at.file.as_ref().is_some_and(is_file) && line.is_some_and(|(all, it)| all.contains(&it))
        };
        !site.is_serial()
            && (function.is_some_and(|it| {
                is_called(it, query) || is_fortran && is_called(it, &query.to_lowercase())
            }) || query.rsplit_once(':').is_some_and(is_line))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Location;

    #[test]
    fn a_site_is_found_as_people_name_it() {
        let site = Site {
            id: 7,
            kind: SiteKind::Task,
            work_seconds: 1.0,
            location: Location {
                function: Some("void sim::run<int, 2>(int)".into()),
                file: Some("/src/a.cc".into()),
                line: Some(12),
                ..Location::default()
            },
            ..Site::default()
        };
        let report = Report {
            sites: vec![site],
            ..Report::default()
        };
        for query in [
            "7",
            " #7",
            "a.cc:12",
            "./a.cc:12",
            "src/a.cc: 12",
            "sim::run",
            "run",
        ] {
            assert_eq!(select(&report, query).unwrap(), [7], "{query}");
        }
        for query in ["8", "a.cc:13", "void", "sim", "un"] {
            assert!(select(&report, query).is_err(), "{query}");
        }
    }
}
