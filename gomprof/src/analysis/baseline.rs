//! The run on one thread that a trace may carry, in place of a sequential version.

use crate::report::{CpuUse, Location, Report, Site, SiteKind, Source, is_time, ratio};
use instr::Trace;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The attachment that holds a [`Baseline`], as JSON.
const BASELINE_TAG: &str = "gomprof.baseline.1";
/// The same for a run of several processes, which is no baseline of the one that has it.
const RUN_BASELINE_TAG: &str = "gomprof.run-baseline.1";
/// How much the time outside regions differs from run to run: a share of it, and a least time.
const SERIAL_NOISE: (f64, f64) = (0.05, 2e-3);
/// Regions with less of the work than this change no figure if they are taken to scale.
pub const NEGLIGIBLE_SHARE: f64 = 0.05;

const ESTIMATED: &str = "Some regions are not opened on one thread. Their sequential time is an \
                         estimate: the serial time that the baseline had beyond this run's.";
const UNKNOWN: &str = "Some regions are not opened on one thread, and the baseline's serial time \
                       does not show how long their code took there. So only the whole process \
                       has a speedup.";

/// A run on one thread, which stands in for the sequential version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    seconds: f64,
    process_seconds: Option<f64>,
    cpu: Option<CpuUse>,
    /// The first release stored neither of these.
    serial_seconds: Option<f64>,
    sites: Option<Vec<SiteWork>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SiteWork {
    kind: SiteKind,
    location: Location,
    seconds: f64,
    whole_region_seconds: f64,
}

/// The time in which the code of a region would run if the region were not opened.
fn serial_seconds(report: &Report) -> Option<f64> {
    match report.parallel_source {
        Source::Marks => Some(report.serial_seconds),
        _ => Some((report.process_seconds? - report.parallel_seconds).max(0.0)),
    }
}

impl Baseline {
    pub fn of(one_thread: &Report) -> Self {
        let work = |site: &Site| SiteWork {
            kind: site.kind,
            location: site.location.clone(),
            seconds: site.work_seconds,
            whole_region_seconds: site.whole_region.work_seconds,
        };
        let sites = one_thread.sites.iter().filter(|site| site.count > 0);
        let excluded = one_thread.books.serial_idle + one_thread.recording.thread_seconds;
        Self {
            // T would be less if several of the program's own threads opened regions at once.
            seconds: (one_thread.thread_seconds - excluded).max(0.0),
            process_seconds: one_thread.process_seconds,
            cpu: one_thread.cpu.parallel,
            serial_seconds: serial_seconds(one_thread),
            sites: Some(sites.map(work).collect()),
        }
    }

    pub fn store(&self, trace: &Path) -> std::io::Result<()> {
        instr::append_attachment(trace, BASELINE_TAG, &serde_json::to_vec(self)?)
    }

    /// For a run of several processes, in any of their traces.
    pub fn store_for_run(&self, trace: &Path) -> std::io::Result<()> {
        instr::append_attachment(trace, RUN_BASELINE_TAG, &serde_json::to_vec(self)?)
    }

    pub(super) fn load(trace: &Trace) -> Option<Self> {
        Self::parse(trace.attachment(BASELINE_TAG)?)
    }

    pub(super) fn load_for_run(trace: &Trace) -> Option<Self> {
        Self::parse(trace.attachment(RUN_BASELINE_TAG)?)
    }

    fn parse(json: &[u8]) -> Option<Self> {
        let baseline: Self = serde_json::from_slice(json).ok()?;
        let off_cpu = baseline.cpu.map(|it| it.off_cpu_seconds);
        let sites = baseline.sites.iter().flatten();
        let parts = sites.flat_map(|it| [it.seconds, it.whole_region_seconds]);
        let mut parts = parts.chain(off_cpu).chain(baseline.serial_seconds);
        let mut times = [baseline.seconds]
            .into_iter()
            .chain(baseline.process_seconds);
        let is_sound = times.all(is_time) && parts.all(|it| is_time(it.ceil()));
        drop(parts);
        is_sound.then_some(baseline)
    }

    /// Gives the report its S, and each site its work on one thread.
    pub(super) fn compare(&self, report: &mut Report) {
        let lifetimes = self.process_seconds.zip(report.process_seconds);
        report.process_speedup = lifetimes.and_then(|(before, after)| ratio(before, after));
        let unopened = match &self.sites {
            Some(sites) => {
                match_sites(sites, report);
                self.estimate_unopened(report)
            }
            None => Some(0.0),
        };
        let sequential = unopened.map(|it| self.seconds + it).filter(|&it| it > 0.0);
        if sequential.is_some() {
            report.sequential_seconds = sequential;
            report.sequential_source = Some(Source::Baseline);
            report.cpu.sequential = self.cpu.filter(|_| !report.sequential_is_estimate);
        } else if report.region_count > 0 {
            report.notices.push(UNKNOWN.into());
        }
    }

    /// Libraries such as OpenBLAS open no region for one thread, so that code ran as serial code.
    /// Returns what S lacks for that reason.
    fn estimate_unopened(&self, report: &mut Report) -> Option<f64> {
        let is_unopened = |site: &Site| site.whole_region.baseline_seconds.is_none();
        let unopened = report.sites.iter().filter(|site| is_unopened(site));
        let work: f64 = unopened.map(|site| site.whole_region.work_seconds).sum();
        let has_marks = report.parallel_source == Source::Marks;
        if work <= NEGLIGIBLE_SHARE * report.work_seconds {
            return Some(if has_marks { 0.0 } else { work });
        }
        let (before, now) = (self.serial_seconds?, serial_seconds(report)?);
        let (moved, margin) = (before - now, SERIAL_NOISE.0 * now + SERIAL_NOISE.1);
        // Beside a long start-up, far more than the regions' work is files that were not cached.
        if moved < margin || moved > 2.0 * work && now > work / 10.0 {
            return has_marks.then_some(0.0);
        }
        for site in report.sites.iter_mut().filter(|site| is_unopened(site)) {
            let (whole, share) = (&mut site.whole_region, 1.0 / work);
            whole.baseline_seconds = Some(moved * whole.work_seconds * share);
            whole.margin_seconds = margin * whole.work_seconds * share;
        }
        if has_marks {
            return Some(0.0);
        }
        report.sequential_is_estimate = true;
        report.notices.push(ESTIMATED.into());
        Some(moved)
    }
}

/// Samples decide the lines and callers of some sites, so two runs may differ in those. Sites with
/// no exact match share the work of their function's others.
fn match_sites(sites: &[SiteWork], report: &mut Report) {
    let key = |it: &SiteWork| {
        (
            (it.kind, it.location.clone()),
            [it.seconds, it.whole_region_seconds],
        )
    };
    let mut before: FxHashMap<_, _> = sites.iter().map(key).collect();
    let give = |site: &mut Site, [own, whole]: [f64; 2]| {
        (
            site.baseline_work_seconds,
            site.whole_region.baseline_seconds,
        ) = (Some(own), Some(whole));
    };
    let mut unmatched = FxHashMap::<_, (Vec<&mut Site>, Option<[f64; 2]>)>::default();
    for site in report.sites.iter_mut().filter(|site| site.count > 0) {
        let at = site.location.clone();
        let function = (site.kind, at.function.clone(), at.module.clone());
        match before.remove(&(site.kind, at)) {
            Some(work) => give(site, work),
            None => unmatched.entry(function).or_default().0.push(site),
        }
    }
    for ((kind, at), work) in before.into_iter().filter(|it| it.0.1.function.is_some()) {
        if let Some((_, sum)) = unmatched.get_mut(&(kind, at.function, at.module)) {
            *sum = Some([0, 1].map(|part| sum.unwrap_or_default()[part] + work[part]));
        }
    }
    let weight = |site: &Site| site.work_seconds.max(site.whole_region.work_seconds);
    for (sites, work) in unmatched.into_values().filter_map(|it| Some((it.0, it.1?))) {
        let all = sites.iter().map(|site| weight(site)).sum();
        for site in sites {
            let share = ratio(weight(site), all).unwrap_or(0.0);
            give(site, work.map(|it| it * share));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sites_that_samples_told_apart_differently_share_their_functions_work() {
        let run = |sites: &[(u32, f64)]| {
            let site = |&(line, work_seconds): &(u32, f64)| {
                let mut site = Site {
                    kind: SiteKind::Barrier,
                    count: 1,
                    work_seconds,
                    ..Site::default()
                };
                (site.location.function, site.location.line) = (Some("f".into()), Some(line));
                site
            };
            Report {
                sites: sites.iter().map(site).collect(),
                ..Report::default()
            }
        };
        let mut report = run(&[(1, 5.0), (2, 1.0), (3, 3.0)]);
        Baseline::of(&run(&[(1, 4.0), (9, 2.0)])).compare(&mut report);
        let before = report.sites.iter().map(|site| site.baseline_work_seconds);
        assert!(before.eq([4.0, 0.5, 1.5].map(Some)));
    }

    #[test]
    fn a_baseline_adds_up_regions_that_ran_side_by_side() {
        let mut report = Report {
            parallel_seconds: 2.5,
            thread_seconds: 7.5,
            ..Report::default()
        };
        // Three threads in a region each for 2 s, and serial code for 0.5 s.
        (report.books.work, report.books.serial_idle) = (6.5, 1.0);
        assert_eq!(Baseline::of(&report).seconds, 6.5);
    }
}
