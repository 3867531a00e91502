//! Puts all ranks on one clock.
//!
//! A rank's first and last readings of rank 0's clock give its offset and its drift. They may be off
//! by half a round trip, which can be more than a message takes. `causality` mends that.

use super::causality::{self, Slack};
use super::messages::Point;
use super::survey::Survey;

/// Reading the clocks together, and rounding, add at most this many nanoseconds of error.
const READING_ERROR: f64 = 1000.0;
/// What is allowed for wall clocks, which nothing has measured: a day, and a drift.
const WALL_CLOCK_ERROR: f64 = 86_400e9;
const WALL_CLOCK_DRIFT: f64 = 1e-4;
/// A greater drift comes from a damaged trace.
const MOST_DRIFT: f64 = 0.1;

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

    fn slack(&self, survey: &Survey) -> Slack {
        let (from, to) = match survey.readings[..] {
            [first, .., last] => (first.own, last.own),
            _ => (0, survey.duration),
        };
        let half_length = (to - from).max(2) as f64 / 2.0;
        let error = self.error.map(|error| error as f64 + READING_ERROR);
        let shift = error.unwrap_or(WALL_CLOCK_ERROR);
        Slack {
            middle: from as f64 + half_length,
            half_length,
            limits: match survey.readings.len() {
                0 | 1 => [shift, READING_ERROR + half_length * WALL_CLOCK_DRIFT],
                _ => [shift; 2],
            },
        }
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
    let slack = clocks
        .iter()
        .zip(surveys)
        .map(|(it, survey)| it.slack(survey));
    let latency = |message| latency(&clocks, message) as f64;
    let moves = causality::solve(slack.collect(), messages, latency);
    let moved = clocks
        .iter()
        .zip(moves)
        .map(|(clock, (shift, drift))| Clock {
            start: clock.start + shift as i128,
            drift: (clock.drift + drift).clamp(-MOST_DRIFT, MOST_DRIFT),
            ..*clock
        });
    let moved: Vec<_> = moved.collect();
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
