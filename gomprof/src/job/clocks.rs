//! Puts all ranks on one clock.
//!
//! A rank's first and last readings of rank 0's clock give its offset and its drift. They may be off
//! by half a round trip, which can be more than a message takes. `causality` mends that.

use super::causality::{self, Slack};
use super::messages::Point;
use super::pass::Reading;
use super::survey::Survey;

/// Nanoseconds of error beyond the measured one, to try in turn. The first is for rounding. The
/// others are for a rank that was held up within a reading, while its clock drifted on.
const MARGINS: [f64; 5] = [1e3, 1e4, 1e5, 1e6, 1e7];
/// What is allowed for wall clocks, which nothing has measured: a day, and a drift.
const WALL_CLOCK_ERROR: f64 = 86_400e9;
const WALL_CLOCK_DRIFT: f64 = 1e-4;
/// A greater drift comes from a damaged trace.
const MOST_DRIFT: f64 = 0.1;

/// The time `t` of a trace is `start + t × (1 + drift)` on the job's clock.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: i128,
    pub drift: f64,
    /// `None` for one that only the wall clock has set.
    pub error: Option<u64>,
}

impl Clock {
    pub fn starting_at(start: u64) -> Self {
        Self {
            start: start.into(),
            drift: 0.0,
            error: None,
        }
    }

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

    fn slack(&self, survey: &Survey, margin: f64) -> Slack {
        let (from, to) = match survey.readings[..] {
            [first, .., last] => (first.own, last.own),
            _ => (0, survey.duration),
        };
        let half_length = (to - from).max(2) as f64 / 2.0;
        let error = self.error.map(|error| error as f64 + margin);
        let shift = error.unwrap_or(WALL_CLOCK_ERROR);
        Slack {
            middle: from as f64 + half_length,
            half_length,
            limits: match survey.readings.len() {
                0 | 1 => [shift, margin + half_length * WALL_CLOCK_DRIFT],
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
    let (measured, mut early) = (clocks.clone(), count_early(&clocks, messages));
    for margin in MARGINS {
        let moved = mend(&measured, surveys, messages, margin);
        let still_early = count_early(&moved, messages);
        // Only a complete cure is worth going beyond the measured error.
        if still_early == 0 || (still_early < early && margin == MARGINS[0]) {
            (clocks, early) = (moved, still_early);
        }
        if early == 0 {
            break;
        }
    }
    let origin = clocks.iter().map(|clock| clock.start).min().unwrap_or(0);
    clocks.iter_mut().for_each(|clock| clock.start -= origin);
    clocks
}

fn mend(clocks: &[Clock], surveys: &[Survey], messages: &[[Point; 2]], margin: f64) -> Vec<Clock> {
    let slack = |(clock, survey): (&Clock, _)| clock.slack(survey, margin);
    let slack = clocks.iter().zip(surveys).map(slack).collect();
    let moves = causality::solve(slack, messages, |it| latency(clocks, it) as f64);
    let apply = |(clock, (shift, drift)): (&Clock, (f64, f64))| Clock {
        start: clock.start + shift as i128,
        drift: (clock.drift + drift).clamp(-MOST_DRIFT, MOST_DRIFT),
        ..*clock
    };
    clocks.iter().zip(moves).map(apply).collect()
}

fn latency(clocks: &[Clock], [(from, sent), (to, received)]: [Point; 2]) -> i128 {
    clocks[to].at(received) - clocks[from].at(sent)
}

pub fn count_early(clocks: &[Clock], messages: &[[Point; 2]]) -> u64 {
    let early = messages.iter().filter(|&&it| latency(clocks, it) < 0);
    early.count() as u64
}
