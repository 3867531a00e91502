//! How a trace ends: the events that were open, the locks that were held, and any totals.

use super::lane::{LaneReader, Source};
use super::{Contents, Notice, Record, Trace};
use crate::Cost;
use crate::event::Phase;
use crate::format::chunk::{Header, Moment};
use crate::format::holds::{self, Hold};
use crate::format::records::MAX_RESTATED;
use crate::format::totals::Totals;
use std::ops::Range;

/// The chunks of which only the latest counts.
#[derive(Debug, Default)]
pub struct Latest {
    pub heartbeat: Option<(Header, Vec<u8>)>,
    /// The limit in bytes, and when the events reached it in ticks.
    pub limit: Option<(u64, u64)>,
    pub totals: Option<(Header, Vec<u8>)>,
}

/// Keeps the chunk in `slot`, unless that has a later one.
pub fn keep_later(slot: &mut Option<(Header, Vec<u8>)>, header: Header, stored: &[u8]) {
    if (slot.as_ref()).is_none_or(|(kept, _)| kept.label.written <= header.label.written) {
        *slot = Some((header, stored.to_vec()));
    }
}

#[derive(Debug, Default)]
pub struct Ending {
    holds: Vec<Hold>,
    totals: Option<Totals>,
}

impl Ending {
    /// In a trace that reached its limit, this also makes the events end there.
    pub fn read(contents: &mut Contents, notices: &mut Vec<Notice>) -> Self {
        let Latest {
            heartbeat,
            limit,
            totals,
        } = std::mem::take(&mut contents.last_chunks);
        let numbers: Vec<_> = contents.lanes.keys().map(|&it| u64::from(it)).collect();
        let lane = |number: u64| numbers.binary_search(&number).ok();
        let mut ending = Self::default();
        if let Some((bytes, ticks)) = limit {
            let end = contents.latest;
            let time = |ticks: u64| {
                let time = u128::from(ticks) * u128::from(end.nanoseconds);
                (time / u128::from(end.ticks.max(1))).min(u64::MAX.into()) as u64
            };
            let ticks = ticks.min(end.ticks);
            let nanoseconds = time(ticks);
            contents.latest = Moment { ticks, nanoseconds };
            let totals = unpack(totals).and_then(|payload| Totals::decode(&payload, time, lane));
            notices.push(Notice::Limited {
                bytes,
                nanoseconds,
                has_totals: totals.is_some(),
                has_causes: totals.as_ref().is_some_and(|it| !it.figures.is_empty()),
            });
            ending.totals = totals;
            if let Some(totals) = &mut ending.totals {
                contents.stacks.append(std::mem::take(&mut totals.stacks));
                contents.resources = totals.resources.unwrap_or(contents.resources);
                if let Some(Cost {
                    writer_nanoseconds, ..
                }) = &mut contents.cost
                {
                    *writer_nanoseconds = totals.writer_nanoseconds.max(*writer_nanoseconds);
                }
            }
        }
        let holds = match &mut ending.totals {
            Some(totals) => Some(std::mem::take(&mut totals.holds)),
            None => unpack(heartbeat).and_then(|payload| holds::take(&mut &payload[..])),
        };
        let renumber = |hold: Hold| lane(hold.lane as u64).map(|lane| Hold { lane, ..hold });
        ending.holds = holds.into_iter().flatten().filter_map(renumber).collect();
        ending
    }
}

fn unpack(chunk: Option<(Header, Vec<u8>)>) -> Option<Vec<u8>> {
    let ((header, stored), mut payload) = (chunk?, Vec::new());
    header.unpack(&stored, &mut payload).map(|()| payload)
}

impl Trace {
    /// What happened after the last event, if the trace reached its limit.
    pub fn totals(&self) -> Option<&Totals> {
        self.ending.totals.as_ref()
    }

    /// The locks that were held at the last flush, whether or not their taking has a record.
    pub fn holds(&self) -> &[Hold] {
        &self.ending.holds
    }

    /// For each lane, the times of its first record and its last.
    pub fn lane_times(&self) -> Vec<Range<u64>> {
        let source = &mut Source::new(self);
        let of_lane = |lane: usize| {
            let first = LaneReader::new(lane, self, 0).peek(source);
            let first = first.unwrap_or(self.start);
            let last_chunk = self.chunks[lane].len().saturating_sub(1);
            let (mut reader, mut last) = (LaneReader::new(lane, self, last_chunk), first);
            while reader.peek(source).is_some() {
                last = last.max(reader.take().nanoseconds);
            }
            first..last
        };
        (0..self.lanes.len()).map(of_lane).collect()
    }

    /// For each lane, the begins of the events that had not ended at the last flush, outermost first.
    pub fn open_events(&self) -> Vec<Vec<Record>> {
        let Some(totals) = self.totals() else {
            let mut source = Source::new(self);
            let lanes = 0..self.lanes.len();
            return lanes.map(|lane| left_open(lane, &mut source)).collect();
        };
        let mut lanes = vec![Vec::new(); self.lanes.len()];
        for &record in &totals.open {
            lanes[record.lane].push(Record {
                nanoseconds: self.start.saturating_add(record.nanoseconds),
                ..record
            });
        }
        lanes
    }
}

/// The last chunk is enough, unless the lane is deeper than a chunk restates.
fn left_open(lane: usize, source: &mut Source) -> Vec<Record> {
    let last = source.trace.chunks[lane].len().saturating_sub(1);
    match follow(lane, last, source) {
        (_, deepest) if deepest >= MAX_RESTATED && last > 0 => follow(lane, 0, source).0,
        (open, _) => open,
    }
}

/// Reads a lane from chunk `first`, and gives what is left open and the most that ever was.
fn follow(lane: usize, first: usize, source: &mut Source) -> (Vec<Record>, usize) {
    let mut reader = LaneReader::new(lane, source.trace, first);
    let (mut open, mut deepest) = (Vec::new(), 0);
    while reader.peek(source).is_some() {
        let record = reader.take();
        match record.phase {
            Phase::Begin => open.push(record),
            Phase::End if !reader.is_exhausted => drop(open.pop()),
            _ => {}
        }
        deepest = deepest.max(open.len());
    }
    (open, deepest)
}
