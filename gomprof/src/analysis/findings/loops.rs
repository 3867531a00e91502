//! Regions and loops that are too short, or unevenly shared.

use super::rules::{FINE_SECONDS, Rules};
use crate::report::{FindingKind, Site, SiteKind, seconds};
use crate::units::{duration, percent, plural};

/// Fewer short loops than this are slow only by accident, as when their threads are started.
const MANY_LOOPS: u64 = 1000;

impl Rules<'_> {
    /// Returns whether the loop is too fine. Its imbalance is then only noise.
    pub(super) fn loop_too_fine(&mut self, site: &Site) -> bool {
        let executions = site.loop_.as_ref().map_or(0, |it| it.executions);
        let passes = match site.kind {
            SiteKind::Region => site.count,
            SiteKind::Barrier => site.count / u64::from(self.report.threads.max(1)),
            _ => return false,
        };
        // Stretches with tasks are no executions, and their waits have other causes.
        if self.report.threads < 2 || executions < MANY_LOOPS || executions < passes - passes / 10 {
            return false;
        }
        let share = seconds(self.pass.loops.totals[site.id].longest) / executions as f64;
        if share >= FINE_SECONDS {
            return false;
        }
        // A thread that is blocked may keep all the others at the barrier.
        let blocked = (self.report.books.locks + self.report.books.mpi) * self.threads;
        let runtime = seconds(self.pass.tallies[site.id].runtime);
        let lost = (site.wait_seconds - blocked).max(0.0) + runtime;
        self.claim_idle(site.id, lost);
        let message = format!(
            "The team met {} at {}, after only {} of work each time, and that took {}. Parallelize \
             a loop further out, merge neighbouring loops, or keep small cases on one thread with \
             an if clause.",
            plural(executions, "time"),
            site.name,
            duration(share),
            duration(lost),
        );
        self.add(
            FindingKind::LoopsTooFine,
            site,
            lost / self.threads,
            message,
        );
        true
    }

    pub(super) fn imbalance(&mut self, site: &Site) {
        let Some(shared) = &site.loop_ else { return };
        let gain = self.pass.loops.totals[site.id].gain / 1e9;
        let remedy = match shared.schedule {
            "single" if site.kind == SiteKind::Region => {
                let message = format!(
                    "One thread worked alone at the end of the region at {}, for {}. Share that \
                     work or, if it is a static loop, use schedule(dynamic).",
                    site.name,
                    duration(site.work_seconds),
                );
                return self.add(FindingKind::SerialStretch, site, gain, message);
            }
            "single" => {
                let message = format!(
                    "One thread worked alone before the barrier at {}, for {}. Share that work, or \
                     let the others go on with nowait.",
                    site.name,
                    duration(site.work_seconds),
                );
                return self.add(FindingKind::SerialStretch, site, gain, message);
            }
            "static" => "Use schedule(dynamic), or schedule(static, 1) if the cost grows steadily.",
            "sections" => "Split the longest section, or use tasks.",
            _ => "Use smaller chunks, or start with the longest iterations.",
        };
        let message = format!(
            "In the {} at {}, the average thread finished {} sooner than the last, over {}. \
             {remedy}",
            match shared.schedule {
                "sections" => "sections".into(),
                schedule => format!("{schedule} loop"),
            },
            site.name,
            percent(shared.imbalance),
            plural(shared.executions, "execution"),
        );
        self.add(FindingKind::LoopImbalance, site, gain, message);
    }
}
