//! When a process was in regions and in serial code, in bounded space, for comparing it with the run's others.

use crate::report::{Report, SiteId, Stretch, seconds};
use instr::time::Interval;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// With more stretches than this, the shorter gaps between them are closed.
const MOST_STRETCHES: usize = 1024;
/// These are thus among the gaps that stay open.
const MOST_SERIAL_STRETCHES: usize = MOST_STRETCHES / 4;

/// Times are nanoseconds.
#[derive(Default)]
pub struct Occupancy {
    /// The start, end and threads of each, in order.
    stretches: Vec<(u64, u64, u64)>,
    longest_closed_gap: u64,
    /// The time that T and the serial time lie in.
    measured: Option<(u64, u64)>,
}

impl Occupancy {
    /// The interval ends `now`.
    pub fn elapse(&mut self, now: u64, interval: Interval) {
        let (start, marks) = (now - interval.length, interval.marks);
        if start == now || !marks.is_measured() || interval.threads.is_none() && !marks.has_started
        {
            return;
        }
        self.measured = Some((self.measured.map_or(start, |it| it.0), now));
        if let Some(threads) = interval.threads {
            self.push((start, now, threads));
        }
        if self.stretches.len() > MOST_STRETCHES {
            let gaps = self.stretches.windows(2).map(|it| it[1].0 - it[0].1);
            let mut gaps = Vec::from_iter(gaps);
            self.longest_closed_gap = *gaps.select_nth_unstable(MOST_STRETCHES / 2).1;
            let finer = std::mem::take(&mut self.stretches);
            finer.into_iter().for_each(|it| self.push(it));
        }
    }

    fn push(&mut self, (start, end, threads): (u64, u64, u64)) {
        match self.stretches.last_mut() {
            Some(last) if start - last.1 <= self.longest_closed_gap => {
                *last = (last.0, end, last.2.max(threads))
            }
            _ => self.stretches.push((start, end, threads)),
        }
    }

    /// `limit` is when the events stopped, if totals follow. They count as one stretch.
    pub fn fill(&self, report: &mut Report, limit: Option<u64>) {
        let describe = |&(from, to, threads): &(u64, u64, u64)| Stretch {
            from: seconds(from),
            to: seconds(to),
            threads: threads.min(report.threads.into()) as u32,
        };
        report.in_regions = self.stretches.iter().map(describe).collect();
        report.measured = self.measured.map(|it| [it.0, it.1].map(seconds));
        if let Some(from) = limit.map(seconds) {
            let (to, threads) = (report.elapsed_seconds.max(from), report.threads);
            report.in_regions.push(Stretch { from, to, threads });
            report.measured = Some([report.measured.map_or(from, |it| it[0]), to]);
        }
    }
}

/// The length, start and site of the longest stretches of serial code.
#[derive(Default)]
pub struct LongestSerial(BinaryHeap<Reverse<(u64, u64, SiteId)>>);

impl LongestSerial {
    pub fn offer(&mut self, site: SiteId, time: &Range<u64>) {
        let new = (time.end - time.start, time.start, site);
        if self.0.len() < MOST_SERIAL_STRETCHES {
            self.0.push(Reverse(new));
        } else if let Some(mut shortest) = self.0.peek_mut().filter(|it| it.0 < new) {
            shortest.0 = new;
        }
    }

    pub fn list(self) -> Vec<(SiteId, Stretch)> {
        let describe = |Reverse((length, start, site)): Reverse<(u64, u64, SiteId)>| {
            let (from, to, threads) = (seconds(start), seconds(start + length), 1);
            (site, Stretch { from, to, threads })
        };
        self.0.into_sorted_vec().into_iter().map(describe).collect()
    }
}
