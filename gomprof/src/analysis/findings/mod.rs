//! The few things that are most worth changing.
//!
//! Each rule claims some of the threads' lost time, and its gain is that time over P. Rules that
//! know more about a loss claim it first, so that no loss is reported twice.

mod off_cpu;

use super::metrics::scheduling_seconds;
use super::pass::Pass;
use crate::report::{
    Finding, FindingKind, Report, Site, SiteId, SiteKind, Source, TaskSite, ratio, seconds,
};
use crate::units::{count, duration, percent, plural};
use instr::Trace;
use std::collections::BTreeMap;

const MOST_FINDINGS: usize = 5;
/// A smaller share of the run, or a shorter time, is not worth a programmer's attention.
const LEAST_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 1e-3;
/// A claim to this little of the idle time changes no finding.
const NEGLIGIBLE_SHARE: f64 = 1e-4;
/// No task, or share of a loop, that averages more than this is too fine.
const FINE_SECONDS: f64 = 10e-6;
/// A producer that makes this many tasks, each this soon after the last, does little else.
const MANY_TASKS: u64 = 1000;
const BRISK_SECONDS: f64 = 2e-6;
/// Fewer short loops than this are slow only by accident, as when their threads are started.
const MANY_LOOPS: u64 = 1000;
/// Tasks of this size make scheduling negligible.
const GOOD_TASK_SECONDS: f64 = 100e-6;
/// A task that is folded or runs in place costs this much inside what a trace shows as work: about
/// the first figure, and at most the second.
const IN_PLACE_SECONDS: (f64, f64) = (10e-9, 200e-9);
/// The most that taking a free lock, and the data under it, from another core costs.
const ACQUISITION_SECONDS: f64 = 500e-9;

pub fn find(report: &Report, pass: &Pass, trace: &Trace) -> Vec<Finding> {
    let books = &report.books;
    let extra = report.sequential_seconds.map(|it| report.work_seconds - it);
    let mut rules = Rules {
        report,
        pass,
        threads: report.threads.into(),
        idle: books.barrier + books.insufficient_tasks + books.taskwait_pending,
        unclaimed_idle: report
            .sites
            .iter()
            .map(|it| it.idle_caused_seconds)
            .collect(),
        unclaimed_extra: extra.map(|extra| extra.max(0.0)),
        findings: Vec::new(),
    };
    rules.off_the_cpu(trace);
    rules.contended_locks();
    rules.tasks_too_fine();
    rules.slow_producers();
    rules.taskwaits();
    for site in &report.sites {
        if !rules.loop_too_fine(site) {
            rules.imbalance(site);
        }
        rules.team_of_one(site);
        rules.too_few_threads_at_work(site);
    }
    rules.work_inflation();
    let mut findings = rules.findings;
    findings.extend(super::devices::findings::find(&pass.devices, report));
    findings.sort_by(|a, b| b.gain_seconds.total_cmp(&a.gain_seconds));
    findings.truncate(MOST_FINDINGS);
    findings
}

struct Rules<'a> {
    report: &'a Report,
    pass: &'a Pass,
    threads: f64,
    /// Threads' time idle at barriers and taskwaits.
    idle: f64,
    /// By the site that it is charged to.
    unclaimed_idle: Vec<f64>,
    /// Of work − S.
    unclaimed_extra: Option<f64>,
    findings: Vec<Finding>,
}

/// The least gain that makes a finding.
pub fn least_gain(run_seconds: f64) -> f64 {
    LEAST_SECONDS.max(LEAST_SHARE * run_seconds)
}

impl<'a> Rules<'a> {
    fn is_worth(&self, gain: f64) -> bool {
        gain >= least_gain(self.report.run_seconds())
    }

    fn add(&mut self, kind: FindingKind, site: &Site, gain: f64, message: String) {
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

    fn claim_idle(&mut self, site: SiteId, most: f64) -> f64 {
        let unclaimed = &mut self.unclaimed_idle[site as usize];
        let claimed = most.clamp(0.0, unclaimed.max(0.0));
        *unclaimed -= claimed;
        claimed
    }

    /// Claims idle time from all the sites that `is_source` picks, in proportion.
    fn claim_idle_among(&mut self, amount: f64, is_source: impl Fn(&Site) -> bool) {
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
    fn claim_extra(&mut self, most: f64) -> Option<f64> {
        let unclaimed = self.unclaimed_extra.as_mut()?;
        let claimed = most.min(*unclaimed);
        *unclaimed -= claimed;
        Some(claimed)
    }

    fn task_sites(&self) -> impl Iterator<Item = (&'a Site, &'a TaskSite)> + use<'a> {
        let sites = self.report.sites.iter();
        sites.filter_map(|site| Some((site, site.tasks.as_ref()?)))
    }

    fn busiest_site(&self) -> &'a Site {
        let sites = self.report.sites.iter();
        let in_regions = sites.filter(|site| site.kind != SiteKind::User && !is_serial(site));
        let busiest = in_regions.max_by(|a, b| a.work_seconds.total_cmp(&b.work_seconds));
        busiest.unwrap_or(self.report.site(0))
    }

    fn contended_locks(&mut self) {
        for site in &self.report.sites {
            let Some(lock) = site.lock.as_ref().filter(|it| it.wait_caused_seconds > 0.0) else {
                continue;
            };
            let idle = self.pass.locks.totals[site.id].idle_caused / 1e9;
            let traffic = self.claim_extra(site.count as f64 * ACQUISITION_SECONDS);
            let lost = lock.wait_caused_seconds + idle + traffic.unwrap_or(0.0);
            self.claim_idle_among(idle, |site| !is_serial(site));
            let (subject, remedy) = match lock.kind {
                "ordered" | "doacross" => (
                    "for their turn at",
                    "Move work out of the ordered part, or use smaller chunks.",
                ),
                _ => (
                    "while a lock was held from",
                    "Move work out from under it, or replace it with a reduction, an atomic or \
                     one lock per object.",
                ),
            };
            let message = format!(
                "Threads waited {} {subject} {}, which was passed {}. {remedy}",
                duration(lock.wait_caused_seconds),
                site.name,
                plural(site.count, "time"),
            );
            self.add(
                FindingKind::ContendedLock,
                site,
                lost / self.threads,
                message,
            );
        }
    }

    /// The sites in one function, such as the two branches of a recursion, make one finding.
    fn tasks_too_fine(&mut self) {
        let mut functions = BTreeMap::<_, Vec<_>>::new();
        for (site, tasks) in self.task_sites() {
            if site.work_seconds < FINE_SECONDS * site.count as f64 {
                let function = site.location.function.as_deref();
                let function = function.and_then(|name| name.split("._omp_fn").next());
                functions.entry(function).or_default().push((site, tasks));
            }
        }
        let scheduling = scheduling_seconds(self.report, self.pass);
        let cost = ratio(scheduling, self.report.tasks.visibly_scheduled() as f64).unwrap_or(0.0);
        for sites in functions.into_values() {
            let (mut overhead, mut idle, mut created, mut time) = (0.0, 0.0, 0, 0.0);
            for &(site, tasks) in &sites {
                overhead += self.claim_task_overhead(site, tasks, cost);
                idle += self.claim_idle_behind_creation(site);
                (created, time) = (created + site.count, time + site.work_seconds);
            }
            let remedy = match cut_off_depth(&sites, time) {
                Some(depth) => format!(
                    "Cut off at depth {depth}: from there on, call a serial version that creates \
                     no tasks."
                ),
                None => format!(
                    "Give each task about {} times the work, for example with taskloop's grainsize.",
                    count((GOOD_TASK_SECONDS * created as f64 / time.max(1e-9)) as u64)
                ),
            };
            let (site, _) = sites[0];
            let message = format!(
                "{} from {} average only {}, and making and scheduling them took {}. {remedy}",
                plural(created, "task"),
                site.name,
                duration(time / created as f64),
                duration(overhead),
            );
            let gain = (overhead + idle) / self.threads;
            self.add(FindingKind::TasksTooFine, site, gain, message);
        }
    }

    fn claim_task_overhead(&mut self, site: &Site, tasks: &TaskSite, queuing_cost: f64) -> f64 {
        let (counts, (usual, most)) = (tasks.all.counts, IN_PLACE_SECONDS);
        let measured = self.claim_extra(site.work_seconds.min(site.count as f64 * most));
        let within_work = counts.created.saturating_sub(counts.visibly_scheduled());
        let estimate = site.work_seconds.min(within_work as f64 * usual);
        counts.visibly_scheduled() as f64 * queuing_cost + measured.unwrap_or(estimate)
    }

    /// A producer that does little but create fine tasks is held back by their number.
    fn claim_idle_behind_creation(&mut self, site: &Site) -> f64 {
        let production = self.pass.idle.causes.production[site.id];
        let is_brisk = seconds(production.time) < BRISK_SECONDS * site.count as f64;
        if !is_brisk || site.count < MANY_TASKS {
            return 0.0;
        }
        self.claim_idle(production.producer, production.charged / 1e9)
            + self.claim_idle(site.id, f64::MAX)
    }

    fn slow_producers(&mut self) {
        for (site, _) in self.task_sites() {
            let production = self.pass.idle.causes.production[site.id];
            // One long stretch before the first task is serial code, and no producer.
            if production.largest >= production.idle / 4.0 {
                continue;
            }
            let charged = self.claim_idle(production.producer, production.charged / 1e9);
            if charged < production.charged / 2e9 {
                continue;
            }
            let others = (production.idle - production.charged) / 1e9;
            let lost = charged + self.claim_idle(site.id, others);
            let message = format!(
                "Threads idled for {} while {} made the tasks of {}: one every {}, of {} each. \
                 Move the preparation into the tasks, or create them from several threads.",
                duration(lost),
                self.report.site(production.producer).name,
                site.name,
                duration(self.report.site(production.producer).work_seconds / site.count as f64),
                duration(site.work_seconds / site.count as f64),
            );
            self.add(
                FindingKind::SlowProducer,
                site,
                lost / self.threads,
                message,
            );
        }
    }

    fn taskwaits(&mut self) {
        for (id, waiting) in self.pass.idle.causes.taskwaits.iter() {
            let site = self.report.site(id);
            let holds_up_creation =
                waiting.followed >= 3 && waiting.followed * 2 > waiting.outermost;
            let held_up = if holds_up_creation { waiting.idle } else { 0.0 };
            let lost = (held_up.max(waiting.passed_over) / 1e9).min(self.idle);
            self.claim_idle_among(lost, |site| site.kind == SiteKind::Task);
            let message = if held_up > waiting.passed_over {
                format!(
                    "Threads idled for {} during {} at {}, which held back the tasks created \
                     after it. Wait later and less often, or order the tasks with depend clauses.",
                    duration(lost),
                    plural(waiting.outermost, "wait"),
                    site.name,
                )
            } else {
                let remedy = match self.report.scheduler.as_str() {
                    "global" => "Use the steal scheduler, whose taskwait runs any descendant.",
                    _ => "Wait further up the tree, or order the tasks with depend clauses.",
                };
                format!(
                    "Threads idled for {} in the taskwait at {} while tasks that they could not \
                     take were queued. {remedy}",
                    duration(lost),
                    site.name,
                )
            };
            self.add(
                FindingKind::TaskwaitPending,
                site,
                lost / self.threads,
                message,
            );
        }
    }

    /// Returns whether the loop is too fine. Its imbalance is then only noise.
    fn loop_too_fine(&mut self, site: &Site) -> bool {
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

    fn imbalance(&mut self, site: &Site) {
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

    fn team_of_one(&mut self, site: &Site) {
        let alone = seconds(self.pass.breakdown.totals.alone[site.id]);
        let message = format!(
            "The region at {} ran on one thread for {}, in a run with {}. Check its if and \
             num_threads clauses.",
            site.name,
            duration(alone),
            plural(self.report.threads.into(), "thread"),
        );
        let gain = alone - alone / self.threads;
        self.add(FindingKind::SerialStretch, site, gain, message);
    }

    /// Whatever idle time is left is the fault of the code that ran meanwhile.
    fn too_few_threads_at_work(&mut self, site: &Site) {
        let in_loops = self.pass.loops.totals[site.id].gain / 1e9;
        let lost = self.unclaimed_idle[site.id as usize] - in_loops * self.threads;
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
        } else if is_serial(site) {
            let message = format!(
                "Serial code {name} ran for {}, {} of the run. Parallelize or shorten it.",
                duration(site.work_seconds),
                percent(site.work_seconds / self.report.run_seconds()),
            );
            self.add(FindingKind::SerialStretch, site, gain, message);
        } else if site.kind == SiteKind::Region && self.report.tasks.created > 0 {
            let message = format!(
                "Threads idled for {lost} while the region at {name} ran code outside its tasks. \
                 Turn that code into tasks, or move it after their creation.",
            );
            self.add(FindingKind::SerialStretch, site, gain, message);
        }
    }

    fn work_inflation(&mut self) {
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

fn is_serial(site: &Site) -> bool {
    use SiteKind::{Program, SerialAfter, SerialBefore};
    matches!(site.kind, Program | SerialBefore | SerialAfter)
}

/// The first depth that should have no tasks, for the tasks above it to be of a good size.
fn cut_off_depth(sites: &[(&Site, &TaskSite)], total_seconds: f64) -> Option<u32> {
    let mut by_depth = BTreeMap::<u32, u64>::new();
    for row in sites.iter().flat_map(|(_, tasks)| &tasks.by_depth) {
        *by_depth.entry(row.depth).or_default() += row.times.counts.created;
    }
    let mut tasks = 0;
    let too_deep = by_depth.iter().position(|(_, created)| {
        tasks += created;
        tasks as f64 * GOOD_TASK_SECONDS > total_seconds
    });
    let depth = by_depth.keys().nth(too_deep?.max(1));
    depth.copied().filter(|_| by_depth.len() > 2)
}
