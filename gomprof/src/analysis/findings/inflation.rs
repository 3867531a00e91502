//! Work that takes longer in parallel than in the sequential version.

use super::rules::Rules;
use crate::report::{FindingKind, Source, ratio};
use crate::units::duration;

impl Rules<'_> {
    pub(super) fn work_inflation(&mut self) {
        let (report, cpu) = (self.report, &self.report.cpu);
        let (Some(extra), Some(sequential)) = (self.unclaimed_extra, report.sequential_seconds)
        else {
            return;
        };
        let growth = |pick: fn(&crate::report::CpuUse) -> Option<u64>| {
            ratio(pick(&cpu.parallel?)? as f64, pick(&cpu.sequential?)? as f64)
        };
        let cause = match (growth(|it| it.instructions), growth(|it| it.cache_misses)) {
            _ if cpu.extra_off_cpu_seconds > cpu.extra_on_cpu_seconds => {
                "Most of that was off the CPU: look for blocking calls, page faults and other \
                 processes."
                    .into()
            }
            (Some(instructions), Some(misses)) => format!(
                "It ran {instructions:.2} times the instructions, with {misses:.2} times the \
                 cache misses. Remove repeated work, or keep each thread's data apart."
            ),
            _ => "Look for repeated work, false sharing, atomics and memory bandwidth.".into(),
        };
        let site = self.busiest_site();
        let message = format!(
            "The work took {} against {} {}, most of it in {}. {cause}",
            duration(report.work_seconds),
            duration(sequential),
            match report.sequential_source {
                Some(Source::Baseline) => "on one thread",
                _ => "in the sequential version",
            },
            site.name,
        );
        self.add(
            FindingKind::WorkInflation,
            site,
            extra / self.threads,
            message,
        );
    }
}
