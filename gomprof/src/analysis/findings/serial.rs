//! Code that runs while the other threads have nothing to do.

use super::rules::{FINE_SECONDS, Rules};
use crate::report::{FindingKind, Report, Site, SiteKind, seconds};
use crate::sites::file_name;
use crate::units::{duration, percent, plural};

impl Rules<'_> {
    pub(super) fn team_of_one(&mut self, site: &Site) {
        let alone = seconds(self.pass.breakdown.totals.alone[site.id]);
        // A team would make so short a region slower.
        if alone <= FINE_SECONDS * site.count as f64 {
            return;
        }
        let is_chosen = (site.dynamic.as_ref()).is_some_and(|it| it.sizes[0].threads == 1);
        let cause = match is_chosen {
            true => {
                "OMP_DYNAMIC chose that, since a team was slower or the program's other regions \
                 had the CPUs. Without that setting, a profile shows what holds a team back."
            }
            false => "Check its if and num_threads clauses.",
        };
        let message = format!(
            "The region at {} ran on one thread for {}, in a run with {}. {cause}",
            site.name,
            duration(alone),
            plural(self.report.threads.into(), "thread"),
        );
        let gain = alone - alone / self.threads;
        self.add(FindingKind::SerialStretch, site, gain, message);
    }

    /// Whatever idle time is left is the fault of the code that ran meanwhile.
    pub(super) fn too_few_threads_at_work(&mut self, site: &Site) {
        let in_loops = self.pass.loops.totals[site.id].gain / 1e9;
        let lost = self.unclaimed_idle[site.id as usize] - in_loops * self.threads;
        if lost <= 0.0 {
            return;
        }
        let (gain, name, lost) = (lost / self.threads, &site.name, duration(lost));
        if let Some(tasks) = &site.tasks {
            let longest = tasks.all.max_seconds.unwrap_or(site.work_seconds);
            let message = format!(
                "Threads idled for {lost} with nothing to take while {} from {name} ran, the \
                 longest for {}. Split that work into more and smaller tasks.",
                plural(site.count, "task"),
                duration(longest),
            );
            self.add(FindingKind::TasksTooCoarse, site, gain, message);
        } else if site.is_serial() {
            let message = describe(site, self.report);
            self.add(FindingKind::SerialStretch, site, gain, message);
        } else if site.kind == SiteKind::Region && self.report.tasks.created > 0 {
            let message = format!(
                "Threads idled for {lost} while the region at {name} ran code outside its tasks. \
                 Turn that code into tasks, or move it after their creation.",
            );
            self.add(FindingKind::SerialStretch, site, gain, message);
        }
    }
}

pub fn describe(site: &Site, report: &Report) -> String {
    let (time, side_by_side) = (site.work_seconds, report.side_by_side());
    format!(
        "Serial code {} ran for {}{}, {} of the run. {}",
        site.name,
        duration(time),
        if side_by_side > 1.0 {
            " in all processes"
        } else {
            ""
        },
        percent(time / side_by_side / report.run_seconds()),
        serial_remedy(site),
    )
}

fn serial_remedy(site: &Site) -> String {
    let remedy = "Parallelize or shorten it.";
    let Some(blocked) = site.blocked_seconds() else {
        return remedy.into();
    };
    let place = (site.blocked_at.as_ref())
        .map(|it| format!(", longest at {}:{}", file_name(&it.file), it.line));
    format!(
        "For {} of that it was blocked off the CPU, as in sleep or I/O{}. {}",
        duration(blocked),
        place.unwrap_or_default(),
        match blocked > site.work_seconds / 2.0 {
            true => "Shorten those waits, or overlap them with work.",
            false => remedy,
        }
    )
}
