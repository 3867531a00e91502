//! What all rules share: the lost time that is still unclaimed, and the findings so far.

use crate::analysis::pass::Pass;
use crate::report::{
    Finding, FindingKind, Report, Site, SiteId, SiteKind, TaskSite, ratio, seconds,
};

/// A smaller share of the run, or a shorter time, is not worth a programmer's attention.
const LEAST_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 1e-3;
/// A claim to this little of the idle time changes no finding.
const NEGLIGIBLE_SHARE: f64 = 1e-4;
/// No task, or share of a loop, that averages more than this is too fine.
pub const FINE_SECONDS: f64 = 10e-6;

pub struct Rules<'a> {
    pub report: &'a Report,
    pub pass: &'a Pass,
    pub threads: f64,
    /// Threads' time idle at barriers and taskwaits.
    pub idle: f64,
    /// By the site that it is charged to.
    pub unclaimed_idle: Vec<f64>,
    /// Of work − S.
    pub unclaimed_extra: Option<f64>,
    pub findings: Vec<Finding>,
}

/// The least gain that makes a finding.
pub fn least_gain(run_seconds: f64) -> f64 {
    LEAST_SECONDS.max(LEAST_SHARE * run_seconds)
}

impl<'a> Rules<'a> {
    pub fn new(report: &'a Report, pass: &'a Pass) -> Self {
        let breakdown = &report.books;
        let extra = report.sequential_seconds.map(|it| report.work_seconds - it);
        Self {
            report,
            pass,
            threads: report.threads.into(),
            idle: breakdown.barrier + breakdown.insufficient_tasks + breakdown.taskwait_pending,
            unclaimed_idle: report
                .sites
                .iter()
                .map(|it| it.idle_caused_seconds)
                .collect(),
            unclaimed_extra: extra.map(|extra| extra.max(0.0)),
            findings: Vec::new(),
        }
    }

    pub fn is_worth(&self, gain: f64) -> bool {
        gain >= least_gain(self.report.run_seconds())
    }

    /// Makes a finding, if its gain is worth one.
    pub fn add(&mut self, kind: FindingKind, site: &Site, gain: f64, message: String) {
        if !self.is_worth(gain) && kind != FindingKind::SecondRuntime {
            return;
        }
        let (from, to) = self.pass.tallies[site.id].example;
        self.findings.push(Finding {
            kind,
            site: site.id,
            file: site.location.file.clone(),
            line: site.location.line,
            gain_seconds: gain.min(self.report.run_seconds()),
            message,
            from_seconds: seconds(from),
            to_seconds: seconds(to),
        });
    }

    pub fn claim_idle(&mut self, site: SiteId, most: f64) -> f64 {
        let unclaimed = &mut self.unclaimed_idle[site as usize];
        let claimed = most.clamp(0.0, unclaimed.max(0.0));
        *unclaimed -= claimed;
        claimed
    }

    /// Claims idle time from all the sites that `is_source` picks, in proportion.
    pub fn claim_idle_among(&mut self, amount: f64, is_source: impl Fn(&Site) -> bool) {
        // Most sites claim nothing, and a visit to all for each would take quadratic time.
        if amount <= self.idle * NEGLIGIBLE_SHARE {
            return;
        }
        let sources = || self.report.sites.iter().filter(|site| is_source(site));
        let total = sources()
            .map(|it| self.unclaimed_idle[it.id as usize])
            .sum();
        let left = 1.0 - ratio(amount, total).unwrap_or(0.0).min(1.0);
        sources().for_each(|site| self.unclaimed_idle[site.id as usize] *= left);
    }

    /// `None` if S is unknown.
    pub fn claim_extra(&mut self, most: f64) -> Option<f64> {
        let unclaimed = self.unclaimed_extra.as_mut()?;
        let claimed = most.min(*unclaimed);
        *unclaimed -= claimed;
        Some(claimed)
    }

    pub fn task_sites(&self) -> impl Iterator<Item = (&'a Site, &'a TaskSite)> + use<'a> {
        let sites = self.report.sites.iter();
        sites.filter_map(|site| Some((site, site.tasks.as_ref()?)))
    }

    pub fn busiest_site(&self) -> &'a Site {
        let sites = self.report.sites.iter();
        let in_regions = sites.filter(|site| site.kind != SiteKind::User && !is_serial(site));
        let busiest = in_regions.max_by(|a, b| a.work_seconds.total_cmp(&b.work_seconds));
        busiest.unwrap_or(self.report.site(0))
    }
}

pub fn is_serial(site: &Site) -> bool {
    use SiteKind::{Program, SerialAfter, SerialBefore};
    matches!(site.kind, Program | SerialBefore | SerialAfter)
}
