//! The job's efficiency, and its sites.

use super::report::{Efficiency, JobSite, Rank};
use super::survey::Survey;
use crate::report::ratio;
use rustc_hash::FxHashMap;

/// The sum over `ranks`, with each weighted by its threads.
pub fn weighted(ranks: &[&Rank], value: impl Fn(&Rank) -> f64) -> f64 {
    let term = |rank: &&Rank| f64::from(rank.threads) * value(rank);
    ranks.iter().map(term).sum()
}

pub fn longest(ranks: &[&Rank], value: impl Fn(&Rank) -> f64) -> f64 {
    ranks.iter().map(|rank| value(rank)).fold(0.0, f64::max)
}

/// Each factor is the ratio of two neighbours in a chain from all threads' time down to their work.
pub fn efficiency(ranks: &[&Rank]) -> Option<Efficiency> {
    let threads = weighted(ranks, |_| 1.0);
    let all = threads * longest(ranks, |rank| rank.seconds);
    let like_busiest = threads * longest(ranks, Rank::busy_seconds);
    let busy = weighted(ranks, Rank::busy_seconds);
    let sum = |value: fn(&Rank) -> f64| ranks.iter().map(|rank| value(rank)).sum::<f64>();
    let employed = busy - sum(|rank| f64::from(rank.threads - 1) * rank.serial_seconds);
    let active = sum(|rank| rank.work_seconds + rank.runtime_seconds).min(employed);
    let work = sum(|rank| rank.work_seconds).min(active);
    let factor = |part, whole| ratio(part, whole).unwrap_or(1.0);
    Some(Efficiency {
        parallel: ratio(work, all)?,
        load_balance: factor(busy, like_busiest),
        communication: factor(like_busiest, all),
        openmp: factor(work, busy),
        openmp_serial: factor(employed, busy),
        openmp_balance: factor(active, employed),
        openmp_scheduling: factor(work, active),
    })
}

pub fn sites(surveys: &[Survey]) -> Vec<JobSite> {
    let mut all = FxHashMap::default();
    for site in surveys.iter().flat_map(|survey| &survey.sites) {
        let add = |total: &mut JobSite| {
            total.seconds += site.seconds;
            total.calls += site.calls;
            total.bytes = total.bytes.saturating_add(site.bytes);
            if site.max_seconds > total.max_seconds {
                (total.max_seconds, total.max_rank) = (site.max_seconds, site.max_rank);
            }
        };
        let entry = all.entry((site.kind, &site.location));
        entry.and_modify(add).or_insert_with(|| site.clone());
    }
    let mut sites: Vec<_> = all.into_values().collect();
    sites.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then(a.name.cmp(&b.name)));
    sites
}
