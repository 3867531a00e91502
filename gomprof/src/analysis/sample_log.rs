//! Keeps samples for a page: the exact time of every call path, and a bounded list of when and on
//! which lane each was seen.
//!
//! Past the bound, neighbouring samples of a lane are joined, and one of them stands for all. That
//! is what a lower sampling rate would have given, so sums over the list stay unbiased.

use super::sample_sum::Sum;
use super::tally::slot;
use crate::sites::Sites;
use crate::stacks::{Frame, Sample};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The node above all calls. Its own time is no function's, but the runtime's.
pub const ROOT: u32 = 0;

/// A call path. Its parent comes before it.
#[derive(Clone, Copy)]
pub struct CallNode {
    pub parent: u32,
    pub frame: Frame,
    /// Of the samples that end here.
    pub sum: Sum,
}

#[derive(Clone, Copy)]
pub struct TimedSample {
    pub time: u64,
    pub node: u32,
    pub sum: Sum,
}

impl TimedSample {
    /// Either is kept by its share of the time. A fixed choice could fall in step with a loop.
    fn join(&mut self, next: Self, random: &mut fastrand::Rng) {
        let both = self.sum.nanoseconds + next.sum.nanoseconds;
        if random.f64() * both >= self.sum.nanoseconds {
            *self = next;
        }
        let growth = both / self.sum.nanoseconds.max(1.0);
        self.sum = Sum {
            nanoseconds: both,
            idle: self.sum.idle * growth,
            serial: self.sum.serial * growth,
        };
    }
}

#[derive(Clone, Default)]
pub struct SampledLane {
    pub samples: Vec<TimedSample>,
    /// How many more the last one takes in.
    room: u64,
}

pub struct SampleLog {
    pub nodes: Vec<CallNode>,
    pub lanes: Vec<SampledLane>,
    /// Each listed sample stands for this many.
    pub stride: u64,
    /// The functions' nanoseconds that have no time or lane.
    pub untimed: f64,
    /// P, which says how many threads serial code leaves idle.
    pub threads: u32,
    children: FxHashMap<(u32, Frame), u32>,
    by_sample: FxHashMap<Sample, u32>,
    window: Range<u64>,
    listed: usize,
    most: usize,
    random: fastrand::Rng,
}

impl SampleLog {
    /// Lists at most `most` samples, of those within `window`.
    pub fn new(window: Range<u64>, most: usize) -> Self {
        let root = CallNode {
            parent: ROOT,
            frame: Frame(0, None),
            sum: Sum::default(),
        };
        Self {
            nodes: vec![root],
            lanes: Vec::new(),
            stride: 1,
            untimed: 0.0,
            threads: 1,
            children: FxHashMap::default(),
            by_sample: FxHashMap::default(),
            window,
            listed: 0,
            most,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// Adds to the sample's call path, and gives that.
    fn count(&mut self, sites: &mut Sites, sample: Sample, sum: Sum) -> u32 {
        let node = *self.by_sample.entry(sample).or_insert_with(|| {
            let stack = sites.stack(sample);
            let frames = stack.frames.iter().filter(|_| !stack.is_in_runtime);
            frames.fold(ROOT, |parent, &frame| {
                *self.children.entry((parent, frame)).or_insert_with(|| {
                    let sum = Sum::default();
                    self.nodes.push(CallNode { parent, frame, sum });
                    self.nodes.len() as u32 - 1
                })
            })
        });
        self.nodes[node as usize].sum += sum;
        node
    }

    pub(super) fn add_untimed(&mut self, sites: &mut Sites, sample: Sample, sum: Sum) {
        if self.count(sites, sample, sum) != ROOT {
            self.untimed += sum.nanoseconds;
        }
    }

    pub(super) fn add(&mut self, sites: &mut Sites, at: (usize, u64), sample: Sample, sum: Sum) {
        let ((lane, time), node) = (at, self.count(sites, sample, sum));
        if (self.window.start..=self.window.end).contains(&time) {
            self.list(lane, TimedSample { time, node, sum });
        }
    }

    fn list(&mut self, lane: usize, sample: TimedSample) {
        let lane = slot(&mut self.lanes, lane);
        if let Some(last) = lane.samples.last_mut().filter(|_| lane.room > 0) {
            lane.room -= 1;
            return last.join(sample, &mut self.random);
        }
        lane.samples.push(sample);
        lane.room = self.stride - 1;
        self.listed += 1;
        // Every lane keeps one, so a lower bound could never be met.
        if self.listed > self.most.max(2 * self.lanes.len()) {
            self.halve();
        }
    }

    #[cold]
    fn halve(&mut self) {
        for lane in &mut self.lanes {
            lane.room += self.stride * (lane.samples.len() as u64 % 2);
            let pairs = lane.samples.chunks(2).map(|pair| {
                let mut first = pair[0];
                (pair.get(1)).inspect(|&&second| first.join(second, &mut self.random));
                first
            });
            lane.samples = pairs.collect();
        }
        self.stride *= 2;
        self.listed = self.lanes.iter().map(|lane| lane.samples.len()).sum();
    }

    /// As [`Samples::restart`](super::samples::Samples::restart).
    pub(super) fn restart(&mut self) {
        let listed = self.lanes.iter_mut().flat_map(|lane| &mut lane.samples);
        let of_nodes = self.nodes.iter_mut().map(|node| &mut node.sum);
        for sum in listed.map(|sample| &mut sample.sum).chain(of_nodes) {
            (sum.idle, sum.serial) = (0.0, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounded_list_keeps_the_shares_of_a_periodic_program() {
        let mut log = SampleLog::new(0..u64::MAX, 4000);
        for time in 0..400_000 {
            let node = u32::from(time / 2 % 4 == 0);
            let sum = Sum {
                nanoseconds: 10.0,
                idle: 30.0 * f64::from(node),
                serial: 0.0,
            };
            log.list(time as usize % 2, TimedSample { time, node, sum });
        }
        assert!((2000..=4000).contains(&log.listed), "{}", log.listed);
        let (mut times, mut idle) = ([0.0; 2], [0.0; 2]);
        for lane in &log.lanes {
            assert!(lane.samples.is_sorted_by_key(|sample| sample.time));
            for sample in &lane.samples {
                assert!(sample.sum.nanoseconds <= 10.0 * log.stride as f64);
                times[sample.node as usize] += sample.sum.nanoseconds;
                idle[sample.node as usize] += sample.sum.idle;
            }
        }
        assert_eq!(times[0] + times[1], 4e6);
        assert!((times[1] / 4e6 - 0.25).abs() < 0.03, "{times:?}");
        assert!(idle[0] == 0.0 && (idle[1] / times[1] - 3.0).abs() < 1e-9);
    }
}
