//! What a run's processes did at the same time. Times are seconds.

use super::Part;
use crate::report::{SiteId, Stretch};

/// From `time` until the next step, `processes` were in stretches with `threads` in all.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub time: f64,
    pub processes: u32,
    pub threads: u32,
}

/// The last step has no process.
fn steps(stretches: impl Iterator<Item = Stretch>) -> Vec<Step> {
    let edges = stretches.filter(|it| it.to > it.from).flat_map(|it| {
        let threads = i64::from(it.threads);
        [(it.from, 1, threads), (it.to, -1, -threads)]
    });
    let mut edges: Vec<(f64, i64, i64)> = edges.collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut processes, mut threads) = (0, 0);
    let step = |(time, more_processes, more_threads)| {
        (processes, threads) = (processes + more_processes, threads + more_threads);
        Step {
            time,
            processes: processes as u32,
            threads: u32::try_from(threads).unwrap_or(u32::MAX),
        }
    };
    edges.into_iter().map(step).collect()
}

/// The time in those of some steps that meet a condition, up to each step.
struct Clock(Vec<(f64, f64, bool)>);

impl Clock {
    fn of(steps: &[Step], counts: impl Fn(&Step) -> bool) -> Self {
        let mut clock = Self(Vec::new());
        for step in steps {
            let so_far = Self::read(clock.0.last(), step.time);
            clock.0.push((step.time, so_far, counts(step)));
        }
        clock
    }

    fn read(last: Option<&(f64, f64, bool)>, now: f64) -> f64 {
        last.map_or(0.0, |&(time, so_far, runs)| match runs {
            true => so_far + (now - time),
            false => so_far,
        })
    }

    fn at(&self, now: f64) -> f64 {
        Self::read(
            self.0[..self.0.partition_point(|it| it.0 <= now)].last(),
            now,
        )
    }

    fn during(&self, stretch: Stretch) -> f64 {
        self.at(stretch.to) - self.at(stretch.from)
    }

    fn total(&self) -> f64 {
        self.0.last().map_or(0.0, |it| it.1)
    }
}

fn measured(part: &Part) -> Option<Stretch> {
    let ([from, to], threads) = (part.report.measured?, 1);
    Some(Stretch { from, to, threads })
}

/// When a process ran serial code. Nothing says when a site was blocked, so its stretches count
/// wholly or not at all. The short ones, which have no site, go by the whole process.
fn in_serial_code(part: &Part) -> Vec<Stretch> {
    let longest = |are_busy| {
        let all = part.report.longest_serial.iter();
        all.filter(move |it| part.is_busy_at(it.0) == are_busy)
            .map(|it| it.1)
    };
    let is_busy = part.blocked() <= part.report.serial_seconds / 2.0;
    let Some(mut rest) = measured(part).filter(|_| is_busy) else {
        return longest(true).collect();
    };
    let mut holes = Vec::from_iter(longest(false).chain(part.report.in_regions.clone()));
    holes.sort_by(|a, b| a.from.total_cmp(&b.from));
    let mut between = Vec::new();
    for Stretch {
        from: to, to: end, ..
    } in holes
    {
        between.push(Stretch { to, ..rest });
        rest.from = rest.from.max(end);
    }
    between.push(rest);
    between
}

/// The time before its trace that its CPU time accounts for, as when a worker imports its libraries.
fn start_up(part: &Part) -> Option<Stretch> {
    let (to, threads) = (part.start, 1);
    let from = to - part.report.samples?.start_up_seconds;
    Some(Stretch { from, to, threads })
}

/// The time in which any of them was between its first region and its last, or its marks.
pub fn run_seconds<'a>(parts: impl Iterator<Item = &'a Part> + Clone) -> f64 {
    let steps = steps(parts.clone().filter_map(measured));
    let runs = parts.map(|it| it.report.run_seconds());
    // Recording may have been off for some of it.
    let all = Clock::of(&steps, |it| it.processes > 0).total();
    all.min(runs.clone().sum()).max(runs.fold(0.0, f64::max))
}

pub struct Overlap {
    in_regions: Vec<Step>,
    /// The same, with a thread for each process that runs serial code.
    at_work: Vec<Step>,
    /// The first moment with most threads at work, and when it ends.
    pub peak: Step,
    pub end_of_peak: f64,
    any_busy: Clock,
    several_busy: Clock,
}

impl Overlap {
    pub fn of(parts: &[Part]) -> Self {
        let in_regions = || parts.iter().flat_map(|it| it.report.in_regions.clone());
        let at_work = || in_regions().chain(parts.iter().flat_map(in_serial_code));
        let busy = steps(at_work().chain(parts.iter().filter_map(start_up)));
        let at_work = steps(at_work());
        let peak = at_work.windows(2).rev().max_by_key(|it| it[0].threads);
        Self {
            peak: peak.map_or(Step::default(), |it| it[0]),
            end_of_peak: peak.map_or(0.0, |it| it[1].time),
            any_busy: Clock::of(&busy, |it| it.processes > 0),
            several_busy: Clock::of(&busy, |it| it.processes > 1),
            in_regions: steps(in_regions()),
            at_work,
        }
    }

    /// How long others were busy during one of the process's longest stretches of serial code.
    pub fn beside_others(&self, part: &Part, site: SiteId, serial: Stretch) -> f64 {
        match part.is_busy_at(site) {
            true => self.several_busy.during(serial),
            false => self.any_busy.during(serial),
        }
    }

    /// The least time for which several processes had more threads at work than `cpus`.
    pub fn crowded_seconds(&self, parts: &[Part], cpus: u32) -> f64 {
        let crowded = |steps| Clock::of(steps, |it| it.processes > 1 && it.threads > cpus).total();
        // Serial code that counts as work may have had its waits just then.
        let serial = parts.iter().flat_map(|it| &it.serial);
        let waiting: f64 = serial.filter(|it| it.is_busy()).map(|it| it.waiting).sum();
        let excess = self.peak.threads.saturating_sub(cpus).max(1);
        crowded(&self.in_regions).max(crowded(&self.at_work) - waiting / f64::from(excess))
    }
}
