//! Adds to a pass the totals that a trace kept once its events had reached the limit.
//!
//! They go into the same sums as the events, so every figure and finding follows from those alike.

mod figures;
mod handover;
mod periods;
mod rows;
mod stretches;

pub use handover::Handover;

use super::pass::Pass;
use super::sample_sum;
use super::tally::Tallies;
use crate::events::Activity;
use crate::input::Input;
use crate::report::{SiteId, SiteKind, ratio};
use crate::sites::Sites;
use crate::stacks::Sample;
use instr::event::Kind;
use instr::time::Marks;
use instr::{SiteRow, Totals};

struct Remainder<'a> {
    totals: &'a Totals,
    pass: &'a mut Pass,
    sites: &'a mut Sites,
    /// Its marks' `has_started` is that of the whole run.
    handover: Handover,
}

pub fn add(pass: &mut Pass, input: &mut Input, mut handover: Handover) {
    let Some(totals) = input.trace.totals() else {
        return;
    };
    // A window lies among the events.
    handover.marks.is_outside_window = input.window.is_some();
    if totals.has_start_mark() && input.window.is_none() {
        pass.breakdown.start_marks();
        handover.marks.has_started = true;
    }
    let (of_events, sites) = (pass.tallies.clone(), &mut input.sites);
    let mut remainder = Remainder {
        totals,
        pass,
        sites,
        handover,
    };
    remainder.add_lanes();
    remainder.add_periods();
    remainder.add_rows();
    remainder.add_figures();
    remainder.add_stretches();
    remainder.add_samples(&of_events);
}

/// Whether the trace's totals lack what findings need, as those of the first release do.
pub fn lacks_causes(input: &Input) -> bool {
    (input.trace.totals()).is_some_and(|it| it.figures.is_empty())
}

impl Remainder<'_> {
    fn marks(&self, since_limit: Marks) -> Marks {
        Marks {
            is_outside_window: self.handover.marks.is_outside_window,
            ..since_limit.after(self.handover.marks)
        }
    }

    fn is_measured(&self, since_limit: Marks) -> bool {
        self.marks(since_limit).is_measured()
    }

    fn site_of(&mut self, row: &SiteRow) -> SiteId {
        let site = self.sites.of(row.origin);
        match (row.kind, row.variant) {
            (Kind::InitialTask, SiteRow::AFTER) => self.sites.beside(site, SiteKind::SerialAfter),
            (Kind::InitialTask, _) => self.sites.beside(site, SiteKind::SerialBefore),
            _ => site,
        }
    }

    fn add_lanes(&mut self) {
        let mut work = 0;
        for &(marks, row, time) in &self.totals.lanes {
            if let Some(activity) = row.activity().filter(|_| self.is_measured(marks)) {
                self.pass.breakdown.spend(row.lane, activity, time);
                work += if activity == Activity::Work { time } else { 0 };
            }
        }
        let so_far = self.pass.tallies.iter().map(|it| it.1.work_within).sum();
        self.pass.span.outcome.forecast.extend(so_far, work);
    }

    /// A site's samples share the idle time that it caused past the limit.
    fn add_samples(&mut self, of_events: &Tallies) {
        for &(at, sum) in &self.totals.samples {
            let (marks, row) = (
                self.marks(self.totals.sites[at].0),
                &self.totals.sites[at].1,
            );
            if marks.recording == Some(false) || marks.is_outside_window {
                continue;
            }
            let site = if marks.is_measured() {
                self.site_of(row)
            } else {
                0
            };
            let is_serial = row.kind == Kind::InitialTask && site != 0;
            let (all, before) = (&self.pass.tallies[site], &of_events[site]);
            let work = all.work.saturating_sub(before.work) as f64;
            let idle_threads = ratio((all.idle_caused - before.idle_caused).max(0.0), work);
            let sample = Sample {
                node: sum.node,
                address: sum.address,
                time: u64::MAX,
                is_work: is_serial || Activity::of(row.kind) == Some(Activity::Work),
            };
            let nanoseconds = sum.nanoseconds as f64;
            let work = if sample.is_work { nanoseconds } else { 0.0 };
            let sum = sample_sum::Sum {
                nanoseconds,
                idle: work * idle_threads.unwrap_or(0.0),
                serial: if is_serial { work } else { 0.0 },
            };
            self.pass.samples.add_sum(site, sample, sum);
        }
    }
}
