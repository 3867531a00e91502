//! Finds the line of Python at which each site's serial code was off the CPU.

use crate::report::{BlockedLine, Report, SiteId, seconds};
use crate::sites::Sites;
use crate::stacks::Frame;
use instr::{Trace, stacks};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Blocked {
    /// The main thread's lanes, and what was seen of it in time order, in nanoseconds.
    lanes: Vec<usize>,
    looks: Vec<stacks::Blocked>,
    /// By site and node.
    sums: FxHashMap<(SiteId, u32), u64>,
}

impl Blocked {
    pub fn new(trace: &Trace) -> Self {
        let mut looks = trace.stacks().blocked.clone();
        (looks.iter_mut()).for_each(|it| it.ticks = trace.nanoseconds_at(it.ticks));
        looks.sort_by_key(|it| it.ticks);
        let is_main = |&lane: &usize| trace.lanes()[lane].thread_id == trace.process().pid;
        Self {
            lanes: (0..trace.lanes().len()).filter(is_main).collect(),
            looks,
            ..Self::default()
        }
    }

    pub fn restart(&mut self) {
        self.sums.clear();
    }

    /// The lane has run the serial code of `site` during that time.
    pub fn charge(&mut self, site: SiteId, lane: usize, time: Range<u64>) {
        if self.looks.is_empty() || !self.lanes.contains(&lane) {
            return;
        }
        let first = self.looks.partition_point(|it| it.ticks < time.start);
        for look in self.looks[first..]
            .iter()
            .take_while(|it| it.ticks < time.end)
        {
            let sum = self.sums.entry((site, look.node)).or_default();
            *sum = sum.saturating_add(look.nanoseconds);
        }
    }

    pub fn fill(&self, report: &mut Report, sites: &mut Sites) {
        let mut by_line = FxHashMap::<(SiteId, Frame), u64>::default();
        for (&(site, node), &nanoseconds) in &self.sums {
            if let Some(line) = sites.users_line(node) {
                let sum = by_line.entry((site, line)).or_default();
                *sum = sum.saturating_add(nanoseconds);
            }
        }
        for ((site, Frame(function, line)), nanoseconds) in by_line {
            let (site, at) = (&mut report.sites[site as usize], sites.function(function));
            let found = BlockedLine {
                seconds: seconds(nanoseconds),
                file: at.file.clone().unwrap_or_default(),
                line: line.unwrap_or(0),
            };
            if site.blocked_at.as_ref().is_none_or(|it| *it < found) {
                site.blocked_at = Some(found);
            }
        }
    }
}
