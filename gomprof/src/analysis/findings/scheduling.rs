//! Threads that were ready to run, while the program's own or other programs' had the CPUs.

use super::rules::Rules;
use crate::analysis::cpu_users::CpuUsers;
use crate::report::{FindingKind, Site, ratio};
use crate::units::{duration, percent, plural};
use instr::time::Counts;

/// The program's own competitors must be able to explain this much of the threads' wait.
const LEAST_OWN_SHARE: f64 = 0.1;

/// The most wait that each kind of competitor can have caused: a thread waits while another runs.
struct Causes {
    teams: f64,
    threads: f64,
    processes: f64,
    programs: f64,
}

impl Causes {
    fn are_other_processes(&self) -> bool {
        self.processes > self.threads && self.processes > self.teams / 2.0
    }
}

impl Rules<'_> {
    /// Says whether too many threads or other programs explain the threads' wait for a CPU.
    /// `other_cause` is a sentence on what else a busy machine may hide.
    pub(super) fn waits_for_cpus(
        &mut self,
        users: &CpuUsers,
        other_threads: f64,
        other_cause: &str,
    ) -> bool {
        let kernel = &self.pass.kernel;
        let longest = kernel.lanes().map(Counts::all_runnable).fold(0.0, f64::max) / 1e9;
        let waited = kernel.total().all_runnable() / 1e9 - users.flusher;
        if waited <= 0.0 || !self.is_worth(longest - users.flusher / self.threads) {
            return false;
        }
        let per_cpu = (self.threads / f64::from(users.cpus)).max(1.0);
        let causes = Causes {
            teams: users.own * (per_cpu - 1.0),
            threads: other_threads * per_cpu,
            processes: users.siblings.cpu_seconds * per_cpu,
            programs: users.other_programs * per_cpu,
        };
        let own = Some(causes.teams + causes.threads + causes.processes)
            .filter(|&it| it >= LEAST_OWN_SHARE * waited);
        let explained = own.unwrap_or(0.0) + causes.programs;
        let gain = self.most_to_gain(users).min(waited).min(explained);
        let by_programs = gain * ratio(causes.programs, explained).unwrap_or(0.0);
        // Other threads that run now and then are no fault, unless that costs.
        let is_oversubscribed = own.is_some()
            && (causes.teams + causes.processes > causes.threads
                || self.is_worth(gain - by_programs));
        let evidence = format!(
            "Threads waited {} for a CPU, which also shows as work and as waits at barriers.",
            duration(waited)
        );
        if is_oversubscribed {
            let (cause, remedy) = self.too_many_threads(users, &causes);
            let message = format!("{cause}. {evidence} {remedy}; the gain is at most this.");
            self.add_at_longest_wait(FindingKind::Oversubscribed, gain - by_programs, message);
            let finding = self.findings.last_mut().expect("it is always listed");
            finding.blames_other_processes = causes.are_other_processes();
        }
        let is_busy = self.is_worth(by_programs);
        if is_busy {
            let (cause, remedy) = other_programs(users);
            let when = self
                .report
                .window_seconds
                .map_or("", |_| " over the whole run");
            let message = format!(
                "{cause}{when}. {evidence} {remedy}; the gain is at most this.{other_cause}"
            );
            self.add_at_longest_wait(FindingKind::BusyMachine, by_programs, message);
        }
        for site in self
            .report
            .sites
            .iter()
            .filter(|_| is_oversubscribed || is_busy)
        {
            self.claim_extra_at(site.id, self.pass.kernel.sites[site.id].runnable[0] / 1e9);
        }
        is_oversubscribed || is_busy
    }

    /// How much shorter the regions would be if only their work took time, on the process's share
    /// of its CPUs.
    fn most_to_gain(&self, users: &CpuUsers) -> f64 {
        let share = ratio(users.own, users.own + users.siblings.cpu_seconds).unwrap_or(1.0);
        let cpus = (f64::from(users.cpus) * share).min(self.threads);
        let (report, counts) = (self.report, &self.pass.kernel.sites);
        let sites = report.sites.iter().filter(|site| !site.is_serial());
        let on_cpu = sites.map(|site| counts[site.id].on_cpu / 1e9).sum();
        let in_regions = report.unrecorded_run_seconds() - report.serial_seconds;
        (in_regions - ratio(on_cpu, cpus).unwrap_or(0.0)).max(0.0)
    }

    /// The cause and its remedy.
    fn too_many_threads(&self, users: &CpuUsers, causes: &Causes) -> (String, String) {
        let (processes, teams) = (
            users.siblings.processes.saturating_add(1),
            self.pass.kernel.most_teams,
        );
        // A `num_threads` clause overrides the usual variable.
        let variable = match self.pass.kernel.largest_team > users.default_threads {
            true => "OMP_THREAD_LIMIT",
            false => "OMP_NUM_THREADS",
        };
        let set = |openers: u32| format!("Set {variable}={}", (users.cpus / openers.max(1)).max(1));
        let threads = plural(self.report.threads.into(), "thread");
        let cpus = plural(users.cpus.into(), "CPU");
        if causes.are_other_processes() {
            let cause =
                format!("{processes} processes of this run shared {cpus}, this one with {threads}");
            (cause, set(processes) + ", or start fewer processes")
        } else if causes.threads > causes.teams {
            let time = duration(users.other_threads);
            let cause =
                format!("Threads that are not OpenMP's ran for {time} beside {threads} on {cpus}");
            (
                cause,
                format!("Shrink that pool, as with OPENBLAS_NUM_THREADS=1, or lower {variable}"),
            )
        } else if teams > 1 {
            let cause = format!("{teams} teams ran at once, with {threads} on {cpus}");
            (
                cause,
                set(teams) + ", or open regions from fewer threads at once",
            )
        } else if self.report.threads > self.pass.kernel.largest_team {
            let cause = format!("Nested teams had {threads} on {cpus}");
            (
                cause,
                format!(
                    "Set OMP_THREAD_LIMIT={}, or OMP_MAX_ACTIVE_LEVELS=1",
                    users.cpus
                ),
            )
        } else {
            (
                format!("{threads} shared {cpus}"),
                set(1) + ", or allow the process more CPUs",
            )
        }
    }

    fn add_at_longest_wait(&mut self, kind: FindingKind, gain: f64, message: String) {
        let (report, counts) = (self.report, &self.pass.kernel.sites);
        let waited = |site: &&Site| counts[site.id].all_runnable() as u64;
        let worst = report.sites.iter().skip(1).max_by_key(waited);
        self.add(kind, worst.unwrap_or(report.site(0)), gain, message);
    }

    pub(super) fn blames_scheduling(&self) -> bool {
        let mut kinds = self.findings.iter().map(|it| it.kind);
        kinds.any(|kind| matches!(kind, FindingKind::Oversubscribed | FindingKind::BusyMachine))
    }

    /// While one thread waits for a CPU, its team waits for it. So a loss at a site is that site's
    /// own fault only beyond those waits. Call this after all rules.
    pub(super) fn discount_scheduling(&mut self) {
        use FindingKind::*;
        if !self.blames_scheduling() {
            return;
        }
        let others = 1.0 - 1.0 / self.threads;
        self.findings.retain_mut(|loss| {
            let counts = &self.pass.kernel.sites[loss.site];
            let explained = match loss.kind {
                LoopsTooFine | TaskwaitPending => counts.all_runnable(),
                LoopImbalance | SerialStretch | TasksTooCoarse | SlowProducer => {
                    counts.runnable[0] * others
                }
                _ => return true,
            };
            loss.scale_gain(1.0 - explained / 1e9 / loss.gain_seconds);
            loss.gain_seconds > 0.0
        });
    }
}

/// The cause and its remedy.
fn other_programs(users: &CpuUsers) -> (String, &'static str) {
    let taken = ratio(users.other_programs, users.elapsed * f64::from(users.cpus));
    let (who, remedy) = match users.is_in_job {
        true => ("Other ranks or programs", "Give each rank CPUs of its own"),
        false => (
            "Other programs",
            "Run it on an idle machine, or lower OMP_NUM_THREADS",
        ),
    };
    let (taken, cpus) = (
        percent(taken.unwrap_or(0.0).min(1.0)),
        plural(users.cpus.into(), "CPU"),
    );
    (format!("{who} had {taken} of this one's {cpus}"), remedy)
}
