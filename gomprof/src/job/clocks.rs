//! Puts all ranks on one clock.
//!
//! A rank's first and last readings of rank 0's clock give its offset and its drift. They may be off
//! by half a round trip, which can be more than a message takes. So, within that error, a rank is
//! then moved later until it receives no message before it was sent.

use super::messages::Point;
use super::survey::Survey;
use rustc_hash::FxHashMap;

/// Reading the clocks together, and rounding, add at most this many nanoseconds of error.
const READING_ERROR: i128 = 1000;
/// What is allowed for wall clocks, which nothing has measured: a day.
const WALL_CLOCK_ERROR: i128 = 86_400_000_000_000;
/// A greater drift comes from a damaged trace.
const MOST_DRIFT: f64 = 0.1;
const MOST_ROUNDS: usize = 1000;

/// At the time `own` of a trace, rank 0's clock read `reference`. All are nanoseconds.
#[derive(Clone, Copy)]
pub struct Reading {
    pub own: u64,
    pub reference: u64,
    pub error: u64,
}

/// The time `t` of a trace is `start + t × (1 + drift)` on the job's clock.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: i128,
    pub drift: f64,
    /// `None` for one that only the wall clock has set.
    pub error: Option<u64>,
}

impl Clock {
    fn measured(readings: &[Reading]) -> Option<Self> {
        let (first, last) = (readings.first()?, readings.last()?);
        let offset = |it: &Reading| i128::from(it.reference) - i128::from(it.own);
        let drift = (offset(last) - offset(first)) as f64 / (last.own - first.own).max(1) as f64;
        let drift = drift.clamp(-MOST_DRIFT, MOST_DRIFT);
        Some(Self {
            start: offset(first) - (first.own as f64 * drift) as i128,
            drift,
            error: Some(first.error.max(last.error)),
        })
    }

    fn at(&self, nanoseconds: u64) -> i128 {
        self.start + i128::from(nanoseconds) + (nanoseconds as f64 * self.drift) as i128
    }

    /// Bounded, so that no time overflows whatever the traces say.
    pub fn start(&self) -> u64 {
        self.start.clamp(0, 1 << 60) as u64
    }
}

/// Each survey's clock. The earliest trace starts at 0.
pub fn align(surveys: &[Survey], messages: &[[Point; 2]]) -> Vec<Clock> {
    let wall = |survey: &Survey| i128::from(survey.process.start_unix_nanoseconds);
    let measured = |survey: &Survey| Clock::measured(&survey.readings);
    let mut all = surveys.iter();
    let from_wall = all.find_map(|survey| Some(measured(survey)?.start - wall(survey)));
    let clock = |survey| {
        measured(survey).unwrap_or(Clock {
            start: wall(survey) + from_wall.unwrap_or(0),
            drift: 0.0,
            error: None,
        })
    };
    let mut clocks: Vec<_> = surveys.iter().map(clock).collect();
    let mut moved = clocks.clone();
    respect_causality(&mut moved, messages);
    if count_early(&moved, messages) < count_early(&clocks, messages) {
        clocks = moved;
    }
    let origin = clocks.iter().map(|clock| clock.start).min().unwrap_or(0);
    clocks.iter_mut().for_each(|clock| clock.start -= origin);
    clocks
}

fn latency(clocks: &[Clock], [(from, sent), (to, received)]: [Point; 2]) -> i128 {
    clocks[to].at(received) - clocks[from].at(sent)
}

pub fn count_early(clocks: &[Clock], messages: &[[Point; 2]]) -> u64 {
    let early = messages.iter().filter(|&&it| latency(clocks, it) < 0);
    early.count() as u64
}

/// Bellman and Ford's method, on the quickest message between each two ranks.
fn respect_causality(clocks: &mut [Clock], messages: &[[Point; 2]]) {
    /// Leaves room for rounding, so that no message is shown as taking less than nothing.
    const LEAST_LATENCY: i128 = 4;
    let mut quickest = FxHashMap::default();
    for &message in messages.iter().filter(|[from, to]| from.0 != to.0) {
        let least = quickest
            .entry(message.map(|end| end.0))
            .or_insert(i128::MAX);
        *least = latency(clocks, message).min(*least);
    }
    let error = |clock: &Clock| clock.error.map_or(WALL_CLOCK_ERROR, i128::from);
    let limit = 2 * (clocks.iter().map(error).max().unwrap_or(0) + READING_ERROR);
    let mut shifts = vec![0; clocks.len()];
    for _ in 0..clocks.len().min(MOST_ROUNDS) {
        let mut is_settled = true;
        for (&[from, to], latency) in &quickest {
            let needed = (shifts[from] + LEAST_LATENCY - latency).min(limit);
            if needed > shifts[to] {
                (shifts[to], is_settled) = (needed, false);
            }
        }
        if is_settled {
            break;
        }
    }
    for (clock, shift) in clocks.iter_mut().zip(shifts) {
        clock.start += shift;
    }
}
