//! Who had a process's CPUs.

use super::pass::Pass;
use crate::report::seconds;
use crate::siblings::Siblings;
use crate::units::duration;
use instr::Trace;

/// What no record covers of a lane's CPU time: its spinning after the last, and rounding.
const UNRECORDED_SECONDS: f64 = 2e-3;
/// The same in a trace that was cut short, which may lack a lane's last two flushes.
const LOST_SECONDS: f64 = 0.2;
const ROUNDING_SHARE: f64 = 0.02;
/// Each CPU's busy time is known only to this.
const TICK_SECONDS: f64 = 0.02;
/// Threads without samples are worth a notice from this share of the process's CPU time.
const LARGE_SHARE: f64 = 0.1;

/// Times are seconds of CPU time, from the start of the trace. Those of others are lower bounds.
pub struct CpuUsers {
    pub cpus: u32,
    pub default_threads: u32,
    pub elapsed: f64,
    /// The whole process, and two of its parts: the flusher, and threads with no OpenMP call.
    pub own: f64,
    pub flusher: f64,
    pub other_threads: f64,
    pub siblings: Siblings,
    pub other_programs: f64,
    pub idle: f64,
    pub is_in_job: bool,
}

impl CpuUsers {
    /// `None` for a trace that does not say.
    pub fn of(trace: &Trace, pass: &Pass) -> Option<Self> {
        let (resources, siblings, kernel) = (trace.resources(), pass.siblings, &pass.kernel);
        resources.sampling?;
        let elapsed = seconds(resources.elapsed_nanoseconds);
        let [own, busy] = [resources.cpu_nanoseconds, resources.busy_nanoseconds].map(seconds);
        let flusher = seconds(trace.cost().map_or(0, |it| it.writer_nanoseconds));
        let unrecorded = if trace.is_finished() {
            UNRECORDED_SECONDS
        } else {
            LOST_SECONDS
        };
        let lanes = (kernel.lanes_on_cpu + kernel.unread_on_cpu()) / 1e9
            + trace.lanes().len() as f64 * unrecorded;
        let (cpus, at_most_own) = (
            f64::from(trace.process().cpus),
            own * (1.0 + ROUNDING_SHARE),
        );
        let others = busy - at_most_own - siblings.cpu_seconds - TICK_SECONDS * cpus.sqrt();
        // Under a quota, other programs can have the rest of the mask and take nothing from this.
        let spare = (cpus - f64::from(resources.usable_cpus.max(1))).max(0.0) * elapsed;
        Some(Self {
            cpus: resources.usable_cpus.max(1),
            default_threads: resources.default_threads,
            other_threads: (own * (1.0 - ROUNDING_SHARE) - flusher - lanes).max(0.0),
            other_programs: (others - spare).max(0.0),
            idle: (elapsed * cpus - busy).max(0.0),
            is_in_job: trace.process().ranks.is_some_and(|ranks| ranks > 1),
            siblings,
            own,
            elapsed,
            flusher,
        })
    }

    /// A notice, if the times by function lack much.
    pub fn unsampled_threads(&self) -> Option<String> {
        (self.other_threads > LARGE_SHARE * self.own + TICK_SECONDS).then(|| {
            format!(
                "Threads that made no OpenMP call had {} of the process's {} of CPU time. Only the \
                 main thread among those is in the times by function.",
                duration(self.other_threads),
                duration(self.own),
            )
        })
    }
}
