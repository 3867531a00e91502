//! Merges the lanes of a trace in time order.

use super::Trace;
use super::lane::{LaneReader, Record, Source};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// One pass over a trace: every lane's records, by time and then by lane.
///
/// On each lane, every `Begin` has an `End` of its kind, and intervals nest. It holds one chunk
/// of each lane that has begun and not yet ended.
pub struct Records<'a> {
    source: Source<'a>,
    /// `None` before a lane's first record and after its last.
    readers: Vec<Option<Box<LaneReader<'a>>>>,
    /// Each unfinished lane, under the time of its next record. That of the earliest, and of one
    /// with no reader yet, may be too early.
    queue: BinaryHeap<Reverse<Turn>>,
    bytes_total: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(trace: &'a Trace) -> Self {
        let source = Source::new(trace);
        let starts = trace
            .chunks
            .iter()
            .enumerate()
            .filter_map(|(lane, chunks)| {
                let first = chunks.first()?.header.label;
                // Events restated after a lost first chunk begin before this chunk does.
                let ticks = if first.sequence == 0 {
                    first.base_ticks
                } else {
                    0
                };
                Some(Reverse(Turn::new(source.nanoseconds(ticks), lane)))
            });
        let sizes = trace
            .chunks
            .iter()
            .flatten()
            .map(|chunk| chunk.header.stored_bytes as u64);
        Self {
            queue: starts.collect(),
            readers: trace.chunks.iter().map(|_| None).collect(),
            bytes_total: sizes.sum(),
            source,
        }
    }

    /// Progress so far; it reaches [`Records::bytes_total`].
    pub fn bytes_read(&self) -> u64 {
        self.source.bytes_read
    }

    pub fn bytes_total(&self) -> u64 {
        self.bytes_total
    }

    /// Chunks that were whole when the trace was opened, but that this pass could not read.
    pub fn lost_chunks(&self) -> u64 {
        self.source.lost_chunks
    }
}

impl Records<'_> {
    /// Moves the earliest lane to the time of its next record, or out of the queue.
    #[inline(always)]
    fn requeue_earliest(&mut self) -> Option<()> {
        let mut earliest = self.queue.peek_mut()?;
        let (nanoseconds, lane) = earliest.0.parts();
        let slot = &mut self.readers[lane];
        let reader = slot.get_or_insert_with(|| LaneReader::new(lane, self.source.trace, 0));
        match reader.peek(&mut self.source) {
            // Time never runs backwards, whatever the file says.
            Some(next) => earliest.0 = Turn::new(next.max(nanoseconds), lane),
            None => {
                *slot = None;
                PeekMut::pop(earliest);
            }
        }
        Some(())
    }
}

impl Iterator for Records<'_> {
    type Item = Record;

    #[inline]
    fn next(&mut self) -> Option<Record> {
        loop {
            self.requeue_earliest()?;
            let (nanoseconds, lane) = self.queue.peek()?.0.parts();
            if let Some(reader) = &mut self.readers[lane] {
                return Some(Record {
                    nanoseconds,
                    ..reader.take()
                });
            }
        }
    }
}

/// A time and a lane in one number, which compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn(u128);

impl Turn {
    fn new(nanoseconds: u64, lane: usize) -> Self {
        Self(u128::from(nanoseconds) << 64 | lane as u128)
    }

    fn parts(self) -> (u64, usize) {
        ((self.0 >> 64) as u64, self.0 as usize)
    }
}
