//! Why work waited for a core: another thread of the program had it, or another runtime's did.

use super::rules::Rules;
use crate::analysis::cpu::Core;
use crate::analysis::cpu_users::CpuUsers;
use crate::report::FindingKind;
use crate::units::{duration, plural};
use instr::{Module, Trace};

const BIND: &str = "OMP_PROC_BIND=spread OMP_PLACES=cores";

/// Threads that took turns on a core.
struct Crowding {
    evidence: String,
    lost: f64,
}

impl Crowding {
    fn as_other_cause(&self) -> String {
        format!(" {} If that persists, set {BIND}.", self.evidence)
    }
}

impl Rules<'_> {
    pub(super) fn off_the_cpu(&mut self, trace: &Trace) {
        let (users, cpus) = (CpuUsers::of(trace, self.pass), trace.process().cpus);
        let mut modules = trace.modules().iter();
        let other = modules.find(|it| it.has_started_threads);
        let mut crowding = self.crowding();
        if let Some(users) = &users
            && self.explain_waits_for_cpus(users, other.is_some(), crowding.as_ref())
        {
            crowding = None;
        }
        // Another runtime's threads hold cores, and so drive these together where there is room.
        let explains_crowding = other.is_some() && cpus >= self.report.threads;
        if let Some(crowding) = crowding.take_if(|_| !explains_crowding) {
            self.shared_core(crowding, cpus);
        }
        if let Some(other) = other {
            self.second_runtime(other, crowding);
        }
    }

    /// Says whether too many threads or other programs are to blame, and so no binding is.
    fn explain_waits_for_cpus(
        &mut self,
        users: &CpuUsers,
        has_other_runtime: bool,
        crowding: Option<&Crowding>,
    ) -> bool {
        let has_room = users.cpus >= self.report.threads;
        if has_room && crowding.is_some_and(|it| users.idle >= it.lost / 2.0) {
            return false;
        }
        let binding = crowding.map_or(String::new(), Crowding::as_other_cause);
        let other_threads = if has_other_runtime {
            0.0
        } else {
            users.other_threads
        };
        self.waits_for_cpus(users, other_threads, &binding)
    }

    /// Threads that sleep in their own code are off the CPU too, but leave their core idle.
    fn crowding(&self) -> Option<Crowding> {
        let cores = &self.pass.cpus.cores;
        let full = 0.6e9 * self.report.parallel_seconds;
        let crowded: Vec<_> = cores
            .iter()
            .filter(|(_, core)| core.threads() > 1 && core.on_cpu > full)
            .collect();
        // A thread waits for the others on its core for no longer than they run.
        let queued = |core: &Core| core.off_cpu.min(core.on_cpu * (core.threads() - 1) as f64);
        let lost: f64 = crowded.iter().map(|(_, core)| queued(core) / 1e9).sum();
        // Threads that take turns at a mutex may share a core without waiting for it. A count of 0
        // is one that could not be read.
        let runnable = Some(self.pass.kernel.total().all_runnable() / 1e9).filter(|&it| it > 0.0);
        let lost = lost.min(runnable.unwrap_or(lost));
        // With enough cores, all in use, the competitor is not one of these threads.
        let in_use = cores.values().filter(|core| core.on_cpu > full / 2.0);
        let worst = crowded.iter().max_by_key(|(_, core)| core.off_cpu as u64);
        let (cpu, core) = worst.filter(|_| in_use.count() < self.threads as usize)?;
        self.is_worth(lost / self.threads).then(|| Crowding {
            evidence: format!(
                "{} threads took turns on CPU {cpu}, and work waited {} for a core.",
                core.threads(),
                duration(lost),
            ),
            lost,
        })
    }

    fn shared_core(&mut self, Crowding { evidence, lost }: Crowding, cpus: u32) {
        let message = match cpus >= self.report.threads {
            true => format!("{evidence} Give each thread its own core: {BIND}."),
            false => format!(
                "{evidence} The process may use only {}: allow it more, or use no more threads \
                 than that.",
                plural(cpus.into(), "CPU")
            ),
        };
        self.claim_extra(lost);
        let gain = lost / self.threads;
        self.add(FindingKind::SharedCore, self.busiest_site(), gain, message);
    }

    fn second_runtime(&mut self, other: &Module, crowding: Option<Crowding>) {
        let usage = self.report.cpu.parallel;
        let off_cpu = usage.map_or(0.0, |it| it.off_cpu_seconds);
        let explained: f64 = self.findings.iter().map(|it| it.gain_seconds).sum();
        let mut lost = (off_cpu - explained * self.threads).max(0.0);
        let mut message = format!(
            "A second OpenMP runtime ran regions: the one in {}. Its threads are not in this \
             trace and compete for the cores; work was off the CPU for {}. Link all of the \
             program against one runtime.",
            other.path.display(),
            duration(off_cpu),
        );
        // A trace cannot tell whether that runtime was idle, and the binding at fault.
        if let Some(crowding) = crowding {
            lost = lost.max(crowding.lost);
            message += &crowding.as_other_cause();
        }
        self.claim_extra(lost);
        let (site, gain) = (self.busiest_site(), lost / self.threads);
        self.add(FindingKind::SecondRuntime, site, gain, message);
    }
}
