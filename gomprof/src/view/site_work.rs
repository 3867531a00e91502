//! Makes the timeline's work by site that of the report, which knows more than single events do.
//!
//! A region's own code belongs to the barrier that it leads up to, as in a static loop. And the
//! report takes out what recording cost, and gives folded tasks' time to their own sites. Serial
//! code gets its site only once it has ended.

use super::activity::Activities;
use super::kinds::Kind;
use crate::events::{EventKind, Frame, State};
use crate::report::{Report, SiteId, ratio, seconds};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// An implicit task's own code since its last barrier, in nanoseconds.
#[derive(Clone, Copy, Default)]
struct OwnCode {
    in_window: u64,
    measured: u64,
    /// Then it stays the region's.
    has_made_tasks: bool,
}

pub struct SiteWork {
    /// By lane, for each open implicit task.
    own_code: Vec<Vec<OwnCode>>,
    /// By lane: its serial code in the window that has no site yet.
    unnamed_serial: Vec<u64>,
    /// Over the part of the run that the report measures.
    measured: FxHashMap<SiteId, u64>,
    /// The same of the run's earlier processes.
    earlier: FxHashMap<SiteId, u64>,
}

impl SiteWork {
    pub fn new(lanes: usize) -> Self {
        Self {
            own_code: vec![Vec::new(); lanes],
            unnamed_serial: vec![0; lanes],
            measured: FxHashMap::default(),
            earlier: FxHashMap::default(),
        }
    }

    pub fn begin_trace(&mut self) {
        for (site, time) in self.measured.drain() {
            let all = self.earlier.entry(site).or_default();
            *all = all.saturating_add(time);
        }
    }

    pub fn restart(&mut self) {
        self.measured.clear();
        (self.own_code.iter_mut().flatten()).for_each(|code| code.measured = 0);
    }

    #[inline]
    pub fn spend(&mut self, lane: usize, top: &Frame, measured: u64, in_window: u64) {
        let all = self.measured.entry(top.code).or_default();
        *all = all.saturating_add(measured);
        if top.kind == EventKind::ImplicitTask
            && let Some(code) = self.own_code[lane].last_mut()
        {
            code.measured += measured;
            code.in_window += in_window;
        }
    }

    /// `index` is the lane's number in its own trace, and `lane` that in the page.
    #[inline]
    pub fn begin(&mut self, state: &State, [index, lane]: [usize; 2], shown: &mut Activities) {
        let (top, open) = (&state.lanes[index].top, &mut self.own_code[lane]);
        match (top.kind, open.last_mut()) {
            (EventKind::ImplicitTask, _) => open.push(OwnCode::default()),
            (EventKind::TaskEnqueue | EventKind::TaskImmediate, Some(code)) if top.depth == 0 => {
                code.has_made_tasks = true
            }
            (EventKind::Barrier, Some(code)) => {
                let code = std::mem::take(code);
                if !code.has_made_tasks && top.site != top.code {
                    let kind = Kind::Event(EventKind::ImplicitTask);
                    shown.reassign(lane, kind, [top.code, top.site], code.in_window);
                    let region = self.measured.entry(top.code).or_default();
                    *region = region.saturating_sub(code.measured);
                    let barrier = self.measured.entry(top.site).or_default();
                    *barrier = barrier.saturating_add(code.measured);
                }
            }
            _ => {}
        }
    }

    #[inline]
    pub fn end(&mut self, lane: usize, frame: &Frame) {
        if frame.kind == EventKind::ImplicitTask {
            self.own_code[lane].pop();
        }
    }

    pub fn spend_serial(&mut self, lane: usize, in_window: u64) {
        self.unnamed_serial[lane] += in_window;
    }

    /// The lane's latest serial code, which took `time`, has `site`.
    pub fn name_serial(
        &mut self,
        lane: usize,
        site: SiteId,
        time: Range<u64>,
        shown: &mut Activities,
    ) {
        let unnamed = std::mem::take(&mut self.unnamed_serial[lane]);
        shown.reassign(
            lane,
            Kind::Serial,
            [0, site],
            shown.overlap(&time).min(unnamed),
        );
        let all = self.measured.entry(site).or_default();
        *all = all.saturating_add(time.end - time.start);
    }

    /// By site: the report's work over the timeline's.
    pub fn factors(&self, report: &Report) -> Vec<f64> {
        let all = [&self.measured, &self.earlier];
        let ours = |site| {
            all.iter()
                .filter_map(|it| it.get(&site))
                .map(|&it| seconds(it))
                .sum()
        };
        let sites = report.sites.iter();
        let factors = sites.map(|site| ratio(site.work_seconds, ours(site.id)).unwrap_or(1.0));
        factors.collect()
    }
}
