//! The figures that simply add up over processes, and the lists that are joined.

use crate::analysis::breakdown::LISTED_REGIONS;
use crate::report::devices::{Copies, Device, DeviceWork, Hybrid, TargetSite};
use crate::report::{
    BlockedLine, CpuUse, DynamicSite, Edge, KernelUse, LockSite, LoopSite, Report, Samples, Site,
    TaskCounts, TaskDepth, TaskSite, TaskTimes, TeamSize, WholeRegion, ratio,
};
use std::mem::take;

pub trait Add {
    fn add(&mut self, other: Self);
}

impl Add for f64 {
    fn add(&mut self, other: Self) {
        *self += other;
    }
}

impl Add for u64 {
    fn add(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl<T: Add> Add for Option<T> {
    fn add(&mut self, other: Self) {
        match (self.as_mut(), other) {
            (Some(sum), Some(other)) => sum.add(other),
            (None, other) => *self = other,
            _ => {}
        }
    }
}

macro_rules! add_fields {
    ($sum:ident, $other:ident: $($field:ident),*) => {{
        $($sum.$field.add($other.$field);)*
    }};
}

/// For types whose other fields stay as the first process has them.
macro_rules! by_fields {
    ($($type:ty { $($field:ident),* })*) => {$(
        impl Add for $type {
            fn add(&mut self, other: Self) {
                add_fields!(self, other: $($field),*)
            }
        }
    )*};
}

by_fields! {
    TaskCounts { created, enqueued, immediate, cut_off, folded, folded_deferred, total_seconds }
    CpuUse { off_cpu_seconds, cycles, instructions, cache_misses }
    KernelUse { seconds, page_faults, runnable_seconds, blocked_seconds }
    Samples { seconds, start_up_seconds, runtime_seconds, overhead_in_work_seconds }
    WholeRegion { work_seconds, baseline_seconds, margin_seconds }
    LockSite { contended, folded, hold_seconds, wait_caused_seconds }
    TaskDepth { times }
    Edge { count }
    TeamSize { count, elapsed_seconds }
    Copies { count, bytes, seconds }
    DeviceWork {
        kernels, kernel_seconds, launch_seconds, allocate_seconds, to_device, from_device,
        on_device, repeated
    }
    TargetSite { work, waited_seconds, hybrid }
}

/// Items with the same key add up. The list stays in the order of the keys.
fn add_by_key<T: Add, K: Ord>(sums: &mut Vec<T>, others: Vec<T>, key: impl Fn(&T) -> K) {
    for other in others {
        match sums.iter_mut().find(|it| key(it) == key(&other)) {
            Some(sum) => sum.add(other),
            None => sums.push(other),
        }
    }
    sums.sort_by_key(key);
}

impl Add for TaskTimes {
    fn add(&mut self, other: Self) {
        self.counts.add(other.counts);
        self.sample.merge(&other.sample);
        *self = Self::new(self.counts, take(&mut self.sample));
    }
}

impl Add for TaskSite {
    fn add(&mut self, other: Self) {
        self.all.add(other.all);
        self.histogram = self.all.sample.buckets().collect();
        add_by_key(&mut self.by_depth, other.by_depth, |it| it.depth);
        add_by_key(&mut self.created_by, other.created_by, |it| it.site);
        add_by_key(&mut self.depends_on, other.depends_on, |it| it.site);
    }
}

impl Add for LoopSite {
    fn add(&mut self, other: Self) {
        add_fields!(self, other: executions, chunks, imbalance_seconds, longest_seconds);
        self.iterations =
            (self.iterations.zip(other.iterations)).map(|(one, other)| one.max(other));
        self.barrier = self.barrier.or(other.barrier);
        self.imbalance = ratio(self.imbalance_seconds, self.longest_seconds).unwrap_or(0.0);
    }
}

impl Add for DynamicSite {
    fn add(&mut self, other: Self) {
        self.requested_threads = self.requested_threads.max(other.requested_threads);
        self.is_measured |= other.is_measured;
        add_by_key(&mut self.sizes, other.sizes, |it| it.threads);
    }
}

impl Add for Hybrid {
    fn add(&mut self, other: Self) {
        add_fields!(self, other: cpu_regions, device_regions, cpu_seconds, device_seconds);
        let on_cpu = ratio(self.cpu_seconds, self.cpu_regions as f64);
        let means = on_cpu.zip(ratio(self.device_seconds, self.device_regions as f64));
        self.ratio = means.and_then(|(on_cpu, on_device)| ratio(on_cpu, on_device));
    }
}

impl Add for Device {
    fn add(&mut self, other: Self) {
        add_fields!(self, other: span_seconds, idle_seconds, work);
        self.lanes.extend(other.lanes);
    }
}

impl Add for BlockedLine {
    fn add(&mut self, other: Self) {
        if (&self.file, self.line) == (&other.file, other.line) {
            self.seconds += other.seconds;
        } else if other.seconds > self.seconds {
            *self = other;
        }
    }
}

impl Add for Site {
    fn add(&mut self, other: Self) {
        // Samples may have narrowed it meanwhile.
        (self.name, self.location) = (other.name, other.location);
        self.barrier_kind = self.barrier_kind.or(other.barrier_kind);
        self.region = self.region.max(other.region);
        self.durations.merge(&other.durations);
        add_fields!(self, other: count, work_seconds, baseline_work_seconds, whole_region);
        add_fields!(self, other: wait_seconds, start_wait_seconds, idle_caused_seconds);
        add_fields!(self, other: span_seconds, kernel, blocked_at, tasks, loop_, lock, dynamic);
        self.target.add(other.target);
    }
}

/// Leaves `part` without its lists. Its sites have the ids that they have in `whole`.
pub fn move_into(whole: &mut Report, part: &mut Report) {
    add_fields!(whole, part: region_count, tasks, kernel, samples);
    whole.books += part.books;
    whole.recording.thread_seconds += part.recording.thread_seconds;
    whole.cpu.parallel.add(part.cpu.parallel);
    whole.cpu.sequential.add(part.cpu.sequential);
    whole.cpu.counters_missing =
        (whole.cpu.counters_missing.take()).or(part.cpu.counters_missing.take());
    whole.elapsed_seconds = whole.elapsed_seconds.max(part.elapsed_seconds);
    whole.process_seconds = whole.process_seconds.or(part.process_seconds);
    whole.window_seconds = part.window_seconds;
    whole.parallelism_is_lower_bound |= part.parallelism_is_lower_bound;

    for site in take(&mut part.sites) {
        match whole.sites.get_mut(site.id as usize) {
            Some(sum) => sum.add(site),
            None => whole.sites.push(site),
        }
    }
    let first_lane = whole.lanes.len();
    part.renumber_lanes(|lane| first_lane + lane);
    whole.lanes.extend(take(&mut part.lanes));
    whole.processes.extend(take(&mut part.processes));
    whole.unfinished.extend(take(&mut part.unfinished));
    if whole.deadlock.is_empty() {
        whole.deadlock = take(&mut part.deadlock);
    }
    add_by_key(&mut whole.devices, take(&mut part.devices), |it| it.number);
    whole.regions.extend(take(&mut part.regions));
    if whole.regions.len() > 2 * LISTED_REGIONS {
        keep_first_regions(whole);
    }
}

/// After the last process.
pub fn finish(whole: &mut Report) {
    keep_first_regions(whole);
    (whole.sites.iter_mut()).for_each(|site| site.latency = site.durations.latency());
}

fn keep_first_regions(whole: &mut Report) {
    (whole.regions).sort_by(|a, b| a.start_seconds.total_cmp(&b.start_seconds));
    whole.regions.truncate(LISTED_REGIONS);
}
