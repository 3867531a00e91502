//! Regions and loops that are too short, or unevenly shared.

use super::rules::{FINE_SECONDS, Rules};
use crate::report::{Construct, FindingKind, Site, SiteId, SiteKind, ratio, seconds};
use crate::units::{duration, percent, plural};
use rustc_hash::FxHashMap;

/// Fewer short loops than this are slow only by accident, as when their threads are started.
const MANY_LOOPS: u64 = 1000;
/// The most that a short loop's data costs a thread, in moving between the cores' caches.
const TRAFFIC_SECONDS: f64 = 1e-6;
/// Even shares of a static loop differ by up to this, with now one thread last and now another.
const JITTER: f64 = 0.2;

impl<'a> Rules<'a> {
    /// Returns whether each site is too fine. Its imbalance is then only noise.
    pub(super) fn loops_too_fine(&mut self) -> Vec<bool> {
        let (report, totals) = (self.report, &self.pass.loops.totals);
        let fine: Vec<_> = report
            .sites
            .iter()
            .filter(|it| self.meets_soon(it))
            .collect();
        let meetings: u64 = fine.iter().map(|it| totals[it.id].meetings).sum();
        let mut is_fine = vec![false; report.sites.len()];
        if meetings < MANY_LOOPS {
            return is_fine;
        }
        let losses = self.claim_meetings(&fine);
        let work: f64 = fine
            .iter()
            .map(|it| seconds(totals[it.id].before_meetings))
            .sum();
        let message = format!(
            "The team met {}{}, after only {} of work each time, and that took {} of the threads' \
             time. Parallelize a loop further out, merge neighbouring loops, or keep small cases \
             on one thread with an if clause.",
            plural(meetings, "time"),
            match fine[..] {
                [site] => format!(" at {}", site.name),
                _ => String::new(),
            },
            duration(work / meetings as f64),
            duration(losses.iter().sum()),
        );
        for (site, lost) in fine.into_iter().zip(losses) {
            is_fine[site.id as usize] = true;
            self.add(
                FindingKind::LoopsTooFine,
                site,
                lost / self.threads,
                message.clone(),
            );
        }
        for site in &report.sites {
            let barrier = site.loop_.as_ref().and_then(|it| it.barrier);
            is_fine[site.id as usize] |= barrier.is_some_and(|it| is_fine[it as usize]);
        }
        is_fine
    }

    fn meets_soon(&self, site: &Site) -> bool {
        let totals = self.pass.loops.totals[site.id];
        let passes = match site.kind {
            SiteKind::Region => site.count,
            SiteKind::Barrier => site.count / u64::from(self.report.threads.max(1)),
            _ => return false,
        };
        // Stretches with tasks are no meetings, and their waits have other causes.
        totals.meetings >= passes - passes / 10
            && seconds(totals.before_meetings) < FINE_SECONDS * totals.meetings as f64
    }

    /// The threads' time that the meetings at each of these sites took.
    fn claim_meetings(&mut self, sites: &[&'a Site]) -> Vec<f64> {
        let (report, pass) = (self.report, self.pass);
        // A thread that is blocked, or busy recording, keeps the others at the barrier.
        let blocked = (report.books.locks + report.books.mpi) * self.threads;
        let waits = sites.iter().map(|it| it.all_wait_seconds()).sum();
        let blocked = ratio(blocked, waits).unwrap_or(0.0);
        let recording = ratio(pass.cost.caused_waits_seconds, self.idle).unwrap_or(0.0);
        let own_share = (1.0 - blocked - recording).max(0.0);
        // Serial code that is too short to share out is part of the same fault.
        let gaps = report.sites.iter().filter(|it| {
            it.kind == SiteKind::SerialBefore && it.work_seconds < FINE_SECONDS * it.count as f64
        });
        let gaps: FxHashMap<_, SiteId> = gaps.map(|it| (&it.location, it.id)).collect();
        let claim = |site: &&Site| {
            let tally = &pass.tallies[site.id];
            let lost = site.all_wait_seconds() * own_share + seconds(tally.runtime + tally.opening);
            self.claim_idle(site.id, lost);
            let gap = gaps
                .get(&site.location)
                .filter(|_| site.kind == SiteKind::Region);
            let in_gaps = gap.map_or(0.0, |&gap| self.claim_idle(gap, f64::MAX));
            let shares = pass.loops.totals[site.id].meetings as f64 * self.threads;
            let traffic = self.claim_extra_at(site.id, shares * TRAFFIC_SECONDS);
            lost + in_gaps + traffic.unwrap_or(0.0)
        };
        sites.iter().map(claim).collect()
    }

    pub(super) fn imbalance(&mut self, site: &Site) {
        let Some(shared) = &site.loop_ else { return };
        let totals = self.pass.loops.totals[site.id];
        let mut gain = totals.gain / 1e9;
        if shared.chunks.is_none() && shared.imbalance < JITTER {
            gain = gain.min(self.pass.loops.lasting_imbalance_seconds(site.id));
        }
        let at = &site.location;
        let ends_with_single = at.construct == Some(Construct::Single) && at.first_line.is_some();
        let team_size = self.pass.loops.shares[shared.barrier.unwrap_or(site.id)].len() as u64;
        let remedy = match shared.schedule {
            "single" if totals.is_single() => {
                return self.add(FindingKind::SerialStretch, site, gain, alone(site));
            }
            "single" => {
                let message = format!(
                    "The others waited {} at {} for a single or masked construct, with no loop \
                     before it. Share that work, or let them go on meanwhile.",
                    duration(shared.imbalance_seconds * self.threads),
                    site.name,
                );
                return self.add(FindingKind::SerialStretch, site, gain, message);
            }
            "static" if ends_with_single => {
                "That code ends with a single or masked construct. If the time is there, share that \
                 work, or put it before a dynamic loop. Otherwise use schedule(dynamic)."
            }
            "static" if shared.iterations.is_some_and(|it| it <= team_size) => {
                "The loop has too few iterations for another schedule to help: at most one for each \
                 thread. Collapse it with an inner loop, or parallelize that instead."
            }
            "static" if totals.is_single() => {
                "One thread had nearly all of the work, so the loop has too few iterations, or one \
                 that is far longer. Collapse it with an inner loop, or parallelize that instead."
            }
            "static" => "Use schedule(dynamic), or schedule(static, 1) if the cost grows steadily.",
            "sections" => "Split the longest section, or use tasks.",
            _ => "Use smaller chunks, or start with the longest iterations.",
        };
        let is_known = shared.chunks.is_some() || self.pass.loops.told[site.id].ends_loop(site);
        let (what, condition) = match shared.schedule {
            "sections" => ("sections at".into(), ""),
            _ if ends_with_single => ("code with no barrier within it at".into(), ""),
            _ if site.location.first_line.is_some() => {
                ("loops with no barrier between them at".into(), "")
            }
            schedule if is_known => (format!("{schedule} loop at"), ""),
            _ if site.kind == SiteKind::Region => ("last stretch of the region at".into(), STATIC),
            _ => ("code before the barrier at".into(), STATIC),
        };
        let message = format!(
            "In the {what} {}, the average thread finished {} sooner than the last, over {}. \
             {condition}{remedy}",
            site.name,
            percent(shared.imbalance),
            plural(shared.executions, "execution"),
        );
        self.add(FindingKind::LoopImbalance, site, gain, message);
    }
}

const STATIC: &str = "That is probably a static loop. ";

fn alone(site: &Site) -> String {
    let place = match site.kind {
        SiteKind::Region => "at the end of the region",
        _ => "before the barrier",
    };
    // After `nowait`, the one thread may as well have been in a loop.
    let construct = (site.location.construct).filter(|_| site.location.first_line.is_none());
    let remedy = match (construct, site.kind) {
        (None, _) => "Share that work or, if it is a loop, give it more and smaller iterations.",
        (_, SiteKind::Region) => "Share that work.",
        _ => "Share that work, or let the others go on, as with nowait.",
    };
    let (name, time) = (&site.name, duration(site.work_seconds));
    format!("One thread worked alone {place} at {name}, for {time}. {remedy}")
}
