//! Adds records up into [`Totals`], in place of writing them, once a trace has reached its limit.

mod description;
mod sums;

use crate::event::{Kind, Phase};
use crate::time::{LaneState, State};
use crate::{Hold, Record, Totals};
use description::Description;
use sums::Sums;

/// Of a lane's open events, this many of the innermost are listed, and its regions.
const LISTED_EVENTS: usize = 64;

/// Takes all lanes' records in time order. Their times may be in any unit.
pub struct Aggregator {
    state: State<Description, ()>,
    sums: Sums,
}

impl Aggregator {
    /// Starts at `now`. `open` has the begins of the events that are open then, each lane's from
    /// the outermost.
    pub fn new(now: u64, mut open: Vec<Record>) -> Self {
        (open.iter_mut()).for_each(|record| record.nanoseconds = record.nanoseconds.min(now));
        open.sort_by_key(|record| record.nanoseconds);
        let mut state = State::new(now, ());
        // These begins are among the events, and are counted there.
        state.resume(&open, &mut Sums::new(now));
        (state.teams.iter_mut()).for_each(|team| team.first.is_among_events = true);
        let sums = Sums::new(now);
        Self { state, sums }
    }

    #[inline]
    pub fn add(&mut self, record: &Record) {
        self.state.ensure_lanes(record.lane + 1);
        self.state.step(record, &mut self.sums);
    }

    /// Ends what a lane has left open, so that another thread can have its number.
    pub fn close(&mut self, index: usize) {
        while let Some(lane) = (self.state.lanes.get(index)).filter(|it| !it.outer.is_empty()) {
            self.add(&Record {
                phase: Phase::End,
                fields: Default::default(),
                ..lane.top.begin(index)
            });
        }
        self.sums.forget_spans(index);
    }

    /// Everything from the limit up to `now`.
    pub fn totals(&mut self, now: u64, holds: Vec<Hold>) -> Totals {
        self.state.settle(now, &mut self.sums);
        let lanes = self.state.lanes.iter().enumerate();
        Totals {
            open: lanes.flat_map(|(at, lane)| open_events(at, lane)).collect(),
            holds,
            ..self.sums.totals(&self.state)
        }
    }
}

fn open_events(index: usize, lane: &LaneState<Description>) -> impl Iterator<Item = Record> {
    let frames = lane.outer.iter().chain([&lane.top]).enumerate().skip(1);
    let listed = frames.filter(|(at, frame)| {
        at + LISTED_EVENTS > lane.outer.len()
            || matches!(frame.row.kind, Kind::Parallel | Kind::ImplicitTask)
    });
    listed.map(move |(_, frame)| frame.begin(index))
}
