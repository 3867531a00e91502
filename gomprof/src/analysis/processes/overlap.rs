//! What a run's processes did at the same time. Times are seconds.

use super::Part;
use crate::report::Stretch;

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

/// Nothing says when serial code was blocked, so that counts as busy wholly or not at all.
fn is_busy_between_regions(part: &Part) -> bool {
    part.blocked() <= part.report.serial_seconds / 2.0
}

/// When a process had something to do.
fn busy(part: &Part) -> Vec<Stretch> {
    match is_busy_between_regions(part) {
        true => Vec::from_iter(measured(part)),
        false => part.report.in_regions.clone(),
    }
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
    /// The first moment with most threads in teams, and when it ends.
    pub peak: Step,
    pub end_of_peak: f64,
    any_busy: Clock,
    several_busy: Clock,
}

impl Overlap {
    pub fn of(parts: &[Part]) -> Self {
        let in_regions = steps(parts.iter().flat_map(|it| it.report.in_regions.clone()));
        let start_ups = parts.iter().filter_map(start_up);
        let busy = steps(parts.iter().flat_map(busy).chain(start_ups));
        let peak = in_regions.windows(2).rev().max_by_key(|it| it[0].threads);
        Self {
            peak: peak.map_or(Step::default(), |it| it[0]),
            end_of_peak: peak.map_or(0.0, |it| it[1].time),
            any_busy: Clock::of(&busy, |it| it.processes > 0),
            several_busy: Clock::of(&busy, |it| it.processes > 1),
            in_regions,
        }
    }

    /// How long others were busy during a stretch of the process's serial code.
    pub fn beside_others(&self, part: &Part, serial: Stretch) -> f64 {
        match is_busy_between_regions(part) {
            true => self.several_busy.during(serial),
            false => self.any_busy.during(serial),
        }
    }

    /// How long several processes had more threads in teams than `cpus`.
    pub fn crowded_seconds(&self, cpus: u32) -> f64 {
        Clock::of(&self.in_regions, |it| it.processes > 1 && it.threads > cpus).total()
    }
}
