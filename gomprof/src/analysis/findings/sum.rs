//! Makes one finding of all the losses of a kind, so that a fault at many lines is not missed.

use crate::report::{Finding, FindingKind, FindingSite, Report};
use crate::units::{count, duration, plural};

/// A smaller share of the run, or a shorter time, is not worth a programmer's attention.
const LEAST_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 1e-3;
/// Chance may delay one thread this long, as when a new one starts on its creator's core.
const LEAST_IMBALANCE_SECONDS: f64 = 8e-3;
const NAMED_SITES: usize = 4;
/// A message does not mention a site with less than this share of the largest one's gain.
const LEAST_NAMED_SHARE: f64 = 0.02;

/// The least gain that makes a finding.
pub fn least_gain(run_seconds: f64) -> f64 {
    LEAST_SECONDS.max(LEAST_SHARE * run_seconds)
}

/// Each of `losses` is at one site. A finding has the place and message of its largest.
pub fn by_kind(mut losses: Vec<Finding>, report: &Report, run_seconds: f64) -> Vec<Finding> {
    losses.sort_by(|a, b| b.gain_seconds.total_cmp(&a.gain_seconds));
    let mut findings: Vec<Finding> = Vec::new();
    for loss in losses {
        match findings.iter_mut().find(|it| it.kind == loss.kind) {
            Some(finding) => {
                finding.gain_seconds += loss.gain_seconds;
                finding.sites.extend(loss.sites);
            }
            None => findings.push(loss),
        }
    }
    findings.retain(|it| it.gain_seconds >= least_gain(run_seconds) || it.kind.is_always_listed());
    findings.retain(|it| {
        it.kind != FindingKind::LoopImbalance || it.gain_seconds >= LEAST_IMBALANCE_SECONDS
    });
    // Estimates may overlap, but together they cannot save more than there is.
    let total: f64 = findings.iter().map(|it| it.gain_seconds).sum();
    for finding in &mut findings {
        if total > run_seconds {
            finding.scale_gain(run_seconds / total);
        }
        name_sites(finding, report);
    }
    findings
}

pub fn name_sites(finding: &mut Finding, report: &Report) {
    let least = LEAST_NAMED_SHARE * finding.sites[0].gain_seconds;
    let sites = &finding.sites[..finding.sites.partition_point(|it| it.gain_seconds > least)];
    if sites.len() < 2 {
        return;
    }
    let mut names: Vec<_> = (sites.iter().take(NAMED_SITES))
        .map(|it| {
            format!(
                "{} ({})",
                report.site(it.site).name,
                duration(it.gain_seconds)
            )
        })
        .collect();
    let more = (sites.len() - names.len()) as u64;
    names.extend((more > 0).then(|| format!("and {} more", count(more))));
    let (number, names) = (plural(sites.len() as u64, "site"), names.join(", "));
    let schedule = |it: &FindingSite| report.site(it.site).loop_.as_ref().map(|it| it.schedule);
    let is_mixed = sites.iter().any(|it| schedule(it) != schedule(&sites[0]));
    finding.message += &format!(" The gain is the sum of {number}: {names}.");
    if is_mixed && finding.kind == FindingKind::LoopImbalance {
        finding.message += " They differ in schedule: make a static loop dynamic, give a dynamic \
                            one smaller chunks, and split the longest of any sections.";
    }
}
