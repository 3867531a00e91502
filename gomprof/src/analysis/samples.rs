//! Adds up a trace's samples by stack and site, each with the idle time that it caused.

use super::sample_log::SampleLog;
use super::sample_sum::Sum;
use super::tally::slot;
use crate::events::{EventKind, State, sample_of};
use crate::report::SiteId;
use crate::stacks::Sample;
use instr::stacks::SampleSum;
use instr::{Record, Trace};
use rustc_hash::FxHashMap;

/// A longer sample is corrupt, and would overflow the sums.
const LONGEST_NANOSECONDS: u64 = 1 << 44;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub site: SiteId,
    pub sample: Sample,
    /// It came before the first OpenMP call.
    pub is_early: bool,
}

#[derive(Default)]
pub struct Samples {
    sums: FxHashMap<Key, Sum>,
    /// Those from past the limit that have a site.
    past_limit: Vec<(Key, Sum)>,
    has_marks: bool,
    /// Only a page needs one.
    pub log: Option<SampleLog>,
    /// By lane: those in a region's own code or in serial code, which only its end gives a site.
    unsettled: Vec<FxHashMap<Key, Sum>>,
}

impl Samples {
    /// `idle_threads` are those of the lane's teams, for each one that works.
    pub fn add(&mut self, state: &mut State, record: &Record, idle_threads: f64) {
        let (lane, sample) = (&state.lanes[record.lane], sample_of(state, record));
        if state.marks.recording == Some(false) || state.marks.is_outside_window {
            return;
        }
        let (key, is_work) = (
            Key {
                site: if lane.measured { lane.top.site } else { 0 },
                sample,
                is_early: false,
            },
            sample.is_work,
        );
        let nanoseconds = record.fields[2].min(LONGEST_NANOSECONDS) as f64;
        let measured = if lane.measured && is_work {
            nanoseconds
        } else {
            0.0
        };
        let sum = Sum {
            nanoseconds,
            idle: measured * (idle_threads + lock_waiters(state, record.lane)),
            serial: if state.threads_in_teams == 0 {
                measured
            } else {
                0.0
            },
        };
        let sums = match measured > 0.0 && lane.top.kind == EventKind::ImplicitTask {
            true => slot(&mut self.unsettled, record.lane),
            false => &mut self.sums,
        };
        *sums.entry(key).or_default() += sum;
        if let Some(log) = &mut self.log {
            let at = (record.lane, record.nanoseconds);
            log.add(state.context.sites, at, sample, sum);
        }
    }

    pub fn add_sum(&mut self, site: SiteId, sample: Sample, sum: Sum) {
        let key = Key {
            site,
            sample,
            is_early: false,
        };
        self.past_limit.push((key, sum));
    }

    /// The lane's code at the site `from` has led up to the site `to`.
    #[inline]
    pub fn settle(&mut self, lane: usize, from: SiteId, to: SiteId) {
        for (key, sum) in self
            .unsettled
            .get_mut(lane)
            .filter(|it| !it.is_empty())
            .map(std::mem::take)
            .into_iter()
            .flatten()
        {
            let site = if key.site == from { to } else { key.site };
            *self.sums.entry(Key { site, ..key }).or_default() += sum;
        }
    }

    /// The time so far stays, but it was outside the marks and so kept no thread idle.
    pub fn restart(&mut self) {
        self.finish();
        self.has_marks = true;
        self.log.iter_mut().for_each(SampleLog::restart);
        for (key, sum) in std::mem::take(&mut self.sums) {
            self.sums
                .entry(Key { site: 0, ..key })
                .or_default()
                .nanoseconds += sum.nanoseconds;
        }
    }

    /// With `has_ends`, also those from before the events and from past the limit.
    pub fn all<'a>(
        &'a self,
        trace: &'a Trace,
        has_ends: bool,
    ) -> impl Iterator<Item = (Key, Sum)> + 'a {
        let timed = self.sums.iter().map(|(&key, &sum)| (key, sum));
        timed.chain(self.untimed(trace, has_ends))
    }

    /// Those that have no record of their own.
    pub fn untimed<'a>(
        &'a self,
        trace: &'a Trace,
        has_ends: bool,
    ) -> impl Iterator<Item = (Key, Sum)> + 'a {
        let untimed = move |sums: &'a [SampleSum], is_early: bool| {
            sums.iter().filter(move |_| has_ends).map(move |it| {
                let time = if is_early { 0 } else { u64::MAX };
                let sample = Sample {
                    node: it.node,
                    address: it.address,
                    time,
                    is_work: false,
                };
                let nanoseconds = it.nanoseconds as f64;
                let serial = if is_early && !self.has_marks {
                    nanoseconds
                } else {
                    0.0
                };
                (
                    Key {
                        site: 0,
                        sample,
                        is_early,
                    },
                    Sum {
                        nanoseconds,
                        idle: 0.0,
                        serial,
                    },
                )
            })
        };
        let stacks = trace.stacks();
        (self.past_limit.iter().copied())
            .chain(untimed(&stacks.early, true))
            .chain(untimed(&stacks.late, false))
    }

    pub fn finish(&mut self) {
        (0..self.unsettled.len()).for_each(|lane| self.settle(lane, 0, 0));
    }
}

/// The threads that wait for a lock which the lane holds.
fn lock_waiters(state: &State, lane: usize) -> f64 {
    let holds = &state.context.holds;
    if holds.is_empty() {
        return 0.0;
    }
    let waits = state
        .lanes
        .iter()
        .filter(|it| it.top.kind == EventKind::LockWait);
    let held = waits.filter(|it| {
        holds
            .get(&it.top.detail)
            .is_some_and(|hold| hold.lane == lane)
    });
    held.count() as f64
}
