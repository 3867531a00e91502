//! Counts and times of tasks, by site and depth.

use super::tally::{BySite, add_to_list, slot};
use crate::report::{
    Edge, Histogram, Report, SiteId, TaskCounts, TaskDepth, TaskSite, TaskTimes, ratio, seconds,
};
use instr::event::{FOLDED_DEFERRED, InPlace};
use rustc_hash::FxHashMap;

/// Deeper tasks share this row.
const LAST_DEPTH: u32 = 63;

#[derive(Clone, Default)]
struct Row {
    enqueued: u64,
    immediate: u64,
    cut_off: u64,
    folded: u64,
    folded_deferred: u64,
    /// The tasks within which none was folded, so that their time is known.
    sample: Histogram,
    /// The time of the others, and the estimate for those that were folded.
    unsampled: f64,
}

#[derive(Default)]
struct SiteRows {
    by_depth: Vec<Row>,
    created_by: Vec<(SiteId, u64)>,
}

/// The event within whose exclusive time tasks were folded.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Host {
    pub site: SiteId,
    /// `None` for an implicit task.
    pub depth: Option<u32>,
    pub folded_site: SiteId,
}

#[derive(Default)]
struct Hosted {
    hosts: u64,
    folded: u64,
    exclusive: u64,
}

#[derive(Default)]
pub struct Tasks {
    sites: BySite<SiteRows>,
    hosted: FxHashMap<Host, Hosted>,
}

impl Tasks {
    #[inline(always)]
    fn row(&mut self, site: SiteId, depth: u32) -> &mut Row {
        let rows = &mut self.sites[site].by_depth;
        slot(rows, depth.min(LAST_DEPTH) as usize)
    }

    #[inline(always)]
    pub fn create(
        &mut self,
        site: SiteId,
        depth: u32,
        in_place: Option<InPlace>,
        by: Option<SiteId>,
        count: u64,
    ) {
        let row = self.row(site, depth);
        row.enqueued += count * u64::from(in_place.is_none());
        row.immediate += count * u64::from(in_place.is_some());
        row.cut_off += count * u64::from(in_place == Some(InPlace::CutOff));
        if let Some(by) = by {
            add_to_list(&mut self.sites[site].created_by, by, count);
        }
    }

    pub fn fold(&mut self, site: SiteId, depth: u32, why: u64, count: u64) {
        let row = self.row(site, depth);
        row.folded += count;
        if why == u64::from(FOLDED_DEFERRED) {
            row.enqueued += count;
            row.folded_deferred += count;
        } else {
            row.immediate += count;
        }
        if why == InPlace::CutOff as u64 {
            row.cut_off += count;
        }
    }

    #[inline(always)]
    pub fn finish(&mut self, site: SiteId, depth: u32, exclusive: u64, count: u64) {
        self.row(site, depth).sample.add(exclusive, count);
    }

    pub fn add_unsampled(&mut self, site: SiteId, depth: u32, nanoseconds: f64) {
        self.row(site, depth).unsampled += nanoseconds;
    }

    pub fn finish_hosts(&mut self, mut host: Host, [hosts, folded, exclusive]: [u64; 3]) {
        host.depth = host.depth.map(|depth| depth.min(LAST_DEPTH));
        let hosted = self.hosted.entry(host).or_default();
        hosted.hosts += hosts;
        hosted.folded += folded;
        hosted.exclusive += exclusive;
    }

    fn mean_of_sample(&self, site: SiteId) -> Option<f64> {
        let samples = || self.sites[site].by_depth.iter().map(|row| &row.sample);
        let sum: u64 = samples().map(|sample| sample.sum).sum();
        ratio(sum as f64, samples().map(|it| it.count as f64).sum())
    }

    /// Takes from each host the time that its folded tasks would have at their site's mean, and
    /// shares that among the sites and depths that folded tasks came from.
    fn share_out_folded_time(&mut self, report: &mut Report) {
        let means: Vec<_> = (0..report.sites.len() as SiteId)
            .map(|site| self.mean_of_sample(site))
            .collect();
        let mut hosted: Vec<_> = std::mem::take(&mut self.hosted).into_iter().collect();
        hosted.sort_by_key(|(host, _)| *host);
        let (mut pool, mut pooled_tasks) = (0.0, 0.0);
        for (host, hosted) in hosted {
            let (folded, exclusive) = (hosted.folded as f64, hosted.exclusive as f64);
            let even_share = ratio(exclusive, folded + hosted.hosts as f64).unwrap_or(0.0);
            let mean = means[host.folded_site as usize].unwrap_or(even_share);
            let taken = folded * mean.min(even_share);
            (pool, pooled_tasks) = (pool + taken, pooled_tasks + folded);
            match host.depth {
                Some(depth) => self.row(host.site, depth).unsampled += exclusive - taken,
                None => {
                    let work = &mut report.sites[host.site as usize].work_seconds;
                    *work = (*work - taken / 1e9).max(0.0);
                }
            }
        }
        let pooled_mean = ratio(pool, pooled_tasks).unwrap_or(0.0);
        let mut weights = Vec::new();
        for (site, rows) in self.sites.iter() {
            let mean = means[site as usize].unwrap_or(pooled_mean);
            let folded = (0..).zip(&rows.by_depth).filter(|(_, row)| row.folded > 0);
            weights.extend(folded.map(|(depth, row)| (site, depth, row.folded as f64, mean)));
        }
        let tasks: f64 = weights.iter().map(|&(_, _, folded, _)| folded).sum();
        let expected: f64 = weights.iter().map(|&(.., count, mean)| count * mean).sum();
        // Tasks folded outside any region have no host, and keep their site's mean.
        let unhosted = ratio((tasks - pooled_tasks).max(0.0), tasks).unwrap_or(0.0);
        let scale = ratio(pool, expected).unwrap_or(0.0) + unhosted;
        for (site, depth, folded, mean) in weights {
            self.row(site, depth).unsampled += folded * mean * scale;
        }
    }

    pub fn fill(mut self, report: &mut Report, depends_on: &BySite<Vec<(SiteId, u64)>>) {
        self.share_out_folded_time(report);
        let mut whole = Row::default();
        for (id, rows) in self.sites.iter().filter(|(_, it)| !it.by_depth.is_empty()) {
            let mut all = Row::default();
            rows.by_depth.iter().for_each(|row| all.merge(row));
            whole.merge(&all);
            let by_depth = (0..).zip(&rows.by_depth).map(|(depth, row)| TaskDepth {
                depth,
                times: row.times(),
            });
            let tasks = TaskSite {
                all: all.times(),
                histogram: all.sample.buckets().collect(),
                by_depth: by_depth.filter(|it| it.times.counts.created > 0).collect(),
                created_by: edges(&rows.created_by),
                depends_on: edges(&depends_on[id]),
            };
            let site = &mut report.sites[id as usize];
            site.count = tasks.all.counts.created;
            site.work_seconds = tasks.all.counts.total_seconds;
            site.tasks = Some(tasks);
        }
        report.tasks = whole.times().counts;
    }
}

fn edges(list: &[(SiteId, u64)]) -> Vec<Edge> {
    let edges = list.iter().map(|&(site, count)| Edge { site, count });
    edges.collect()
}

impl Row {
    fn merge(&mut self, other: &Self) {
        self.enqueued += other.enqueued;
        self.immediate += other.immediate;
        self.cut_off += other.cut_off;
        self.folded += other.folded;
        self.folded_deferred += other.folded_deferred;
        self.unsampled += other.unsampled;
        self.sample.merge(&other.sample);
    }

    fn times(&self) -> TaskTimes {
        let counts = TaskCounts {
            created: self.enqueued + self.immediate,
            enqueued: self.enqueued,
            immediate: self.immediate,
            cut_off: self.cut_off,
            folded: self.folded,
            folded_deferred: self.folded_deferred,
            total_seconds: (seconds(self.sample.sum) + self.unsampled / 1e9).max(0.0),
        };
        TaskTimes::new(counts, self.sample.clone())
    }
}
