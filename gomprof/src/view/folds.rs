//! The stretches of each lane in which the recorder folded events, which no page can show.

use super::columns::Column;
use crate::events::{EventKind, Frame};
use instr::Record;
use instr::event::Kind;
use serde::Serialize;
use std::ops::Range;

/// Stretches of one lane and kind are joined over gaps, so that a page has about this many at most.
const MOST_STRETCHES: u64 = 30_000;

#[derive(Clone, Copy)]
enum Folded {
    Tasks,
    Holds,
    Chunks,
}

const NAMES: [&str; 3] = ["tasks", "holds of locks", "loop chunks"];

#[derive(Clone, Default)]
struct Lane {
    /// By [`Folded`].
    stretches: [Vec<Range<u64>>; NAMES.len()],
    /// When the thread last wrote its counts of what it had folded, and the time before that.
    counted: [u64; 2],
    /// The chunks that have an event, in each open loop.
    chunks: Vec<u64>,
}

impl Lane {
    fn note_counted(&mut self, now: u64) {
        if now > self.counted[0] {
            self.counted = [now, self.counted[0]];
        }
    }
}

pub struct Folds {
    window: Range<u64>,
    lanes: Vec<Lane>,
}

impl Folds {
    pub fn new(window: Range<u64>, lanes: usize) -> Self {
        let lanes = vec![Lane::default(); lanes];
        Self { window, lanes }
    }

    fn add(&mut self, lane: usize, what: Folded, time: Range<u64>) {
        let Range { start, end } = self.window;
        let gap = ((end - start) / MOST_STRETCHES).saturating_mul(self.lanes.len() as u64);
        let time = time.start.max(start)..time.end.min(end);
        let stretches = &mut self.lanes[lane].stretches[what as usize];
        match stretches.last_mut() {
            _ if time.is_empty() => {}
            Some(last) if time.start <= last.end.saturating_add(gap) => {
                *last = last.start.min(time.start)..last.end.max(time.end)
            }
            _ => stretches.push(time),
        }
    }

    #[inline]
    pub fn begin(&mut self, lane: usize, record: &Record, is_outermost: bool) {
        let lane = &mut self.lanes[lane];
        match record.kind {
            Kind::ImplicitTask if is_outermost => lane.note_counted(record.nanoseconds),
            Kind::Loop => lane.chunks.push(0),
            Kind::LoopChunk => _ = lane.chunks.last_mut().map(|chunks| *chunks += 1),
            _ => {}
        }
    }

    #[inline]
    pub fn end(&mut self, lane: usize, record: &Record, frame: &Frame) {
        match frame.kind {
            // A thread writes its counts before it waits.
            EventKind::BarrierWait | EventKind::TaskwaitPending | EventKind::LockWait => {
                self.lanes[lane].note_counted(record.nanoseconds)
            }
            EventKind::Loop => {
                let recorded = self.lanes[lane].chunks.pop().unwrap_or(0);
                // A loop that never ended has no count, but folded chunks leave gaps in it.
                let has_gaps =
                    recorded > 1 && frame.nested < (record.nanoseconds - frame.start) / 2;
                if recorded < record.fields[0] || (record.synthesized && has_gaps) {
                    self.add(lane, Folded::Chunks, frame.start..record.nanoseconds);
                }
            }
            _ => {}
        }
    }

    #[inline]
    pub fn instant(&mut self, lane: usize, record: &Record) {
        let what = match record.kind {
            Kind::FoldedTasks => Folded::Tasks,
            Kind::FoldedLocks => Folded::Holds,
            _ => return,
        };
        self.lanes[lane].note_counted(record.nanoseconds);
        let [now, before] = self.lanes[lane].counted;
        self.add(lane, what, before..now);
    }

    pub fn pack(&self) -> PackedFolds {
        let all = self.lanes.iter().zip(0..).flat_map(|(it, lane)| {
            let kinds = it.stretches.iter().zip(0..);
            kinds.flat_map(move |(times, what)| times.iter().map(move |time| (lane, what, time)))
        });
        PackedFolds {
            names: NAMES,
            columns: FoldColumns {
                lane: all.clone().map(|it| it.0).collect(),
                what: all.clone().map(|it| it.1).collect(),
                start: all.clone().map(|it| it.2.start).collect(),
                end: all.map(|it| it.2.end).collect(),
            },
        }
    }
}

/// What `viewer/src/timeline.js` reads.
#[derive(Serialize)]
pub struct PackedFolds {
    names: [&'static str; NAMES.len()],
    columns: FoldColumns,
}

#[derive(Serialize)]
struct FoldColumns {
    lane: Column,
    /// An index into the names.
    what: Column,
    start: Column,
    end: Column,
}
