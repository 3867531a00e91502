//! The time in which a process was blocked while others worked, as a pool's parent is.
//!
//! That is no serial code, and keeps no thread from work.

use super::Part;
use super::overlap::Overlap;
use super::sums::Add;
use crate::report::{BlockedLine, Report, Site, SiteId, ratio};
use std::collections::BTreeMap;

/// If others worked for this share of a site's blocked time, all of that is a wait for them. Their
/// start and end, which are in no trace, take up the rest.
const LEAST_SHARE: f64 = 0.25;

/// One process's part of a site of serial code. Times are seconds.
pub struct SerialSite {
    pub id: SiteId,
    pub work: f64,
    pub blocked: f64,
    /// A part of `blocked`.
    pub waiting: f64,
    blocked_at: Option<BlockedLine>,
}

impl SerialSite {
    pub fn is_busy(&self) -> bool {
        self.blocked <= self.work / 2.0
    }
}

/// In the order of their ids.
pub fn serial_sites(report: &Report) -> Vec<SerialSite> {
    let describe = |site: &Site| SerialSite {
        id: site.id,
        work: site.work_seconds,
        blocked: (site.kernel.unwrap_or_default().blocked_seconds).min(site.work_seconds),
        waiting: 0.0,
        blocked_at: site.blocked_at.clone(),
    };
    let sites = report.sites.iter();
    let serial = sites.filter(|site| site.is_serial() && site.work_seconds > 0.0);
    serial.map(describe).collect()
}

/// A site's longest stretches stand for all of its time.
pub fn find(part: &mut Part, overlap: &Overlap) {
    let mut by_site = BTreeMap::<SiteId, [f64; 2]>::new();
    for &(site, stretch) in &part.report.longest_serial {
        let [beside, all] = by_site.entry(site).or_default();
        *beside += overlap.beside_others(part, site, stretch);
        *all += stretch.to - stretch.from;
    }
    for site in &mut part.serial {
        let share = by_site.get(&site.id).and_then(|it| ratio(it[0], it[1]));
        let beside = site.work * share.unwrap_or(0.0);
        site.waiting = match beside >= LEAST_SHARE * site.blocked {
            true => site.blocked,
            false => beside,
        };
    }
}

fn take(from: &mut f64, amount: f64) {
    *from = (*from - amount).max(0.0);
}

pub fn take_out(whole: &mut Report, parts: &[Part]) {
    let mut lines = BTreeMap::<SiteId, Option<BlockedLine>>::new();
    for (index, part) in parts.iter().enumerate() {
        let others = f64::from(part.report.threads - 1);
        for it in &part.serial {
            let site = &mut whole.sites[it.id as usize];
            take(&mut site.work_seconds, it.waiting);
            take(&mut site.span_seconds, it.waiting);
            take(&mut site.idle_caused_seconds, it.waiting * others);
            (site.kernel.iter_mut()).for_each(|all| take(&mut all.blocked_seconds, it.waiting));
            if it.waiting < it.blocked {
                lines.entry(it.id).or_default().add(it.blocked_at.clone());
            }
        }
        whole.processes[index].waiting_seconds = part.waiting();
        if part.has_marks() {
            take_out_of_books(whole, index, others);
        }
    }
    // The line of a wait for workers would be blamed for the blocked time that is left.
    for (site, line) in lines.into_iter().filter(|it| it.1.is_some()) {
        whole.sites[site as usize].blocked_at = line;
    }
}

/// Between marks, the books have serial code too.
fn take_out_of_books(whole: &mut Report, process: usize, other_threads: f64) {
    let process = &mut whole.processes[process];
    let waiting = process.waiting_seconds;
    for books in [&mut whole.books, &mut process.books] {
        take(&mut books.work, waiting);
        take(&mut books.serial_idle, waiting * other_threads);
    }
    process.work_seconds = process.books.work;
    let lanes = whole.lanes[process.first_lane..][..process.lane_count].iter_mut();
    let serial_lane = lanes.max_by(|a, b| a.books.work.total_cmp(&b.books.work));
    (serial_lane.into_iter()).for_each(|it| take(&mut it.books.work, waiting));
}
