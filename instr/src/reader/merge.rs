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
    /// Each unfinished lane, under a time no later than its next record's.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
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
                Some(Reverse((source.nanoseconds(ticks), lane)))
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

impl Iterator for Records<'_> {
    type Item = Record;

    #[inline]
    fn next(&mut self) -> Option<Record> {
        loop {
            let mut earliest = self.queue.peek_mut()?;
            let Reverse((nanoseconds, lane)) = *earliest;
            let slot = &mut self.readers[lane];
            let record = slot.as_ref().map(|reader| Record {
                nanoseconds,
                ..reader.current
            });
            let reader =
                slot.get_or_insert_with(|| Box::new(LaneReader::new(lane, self.source.trace)));
            if reader.advance(&mut self.source) {
                // Time never runs backwards, whatever the file says.
                earliest.0.0 = reader.current.nanoseconds.max(nanoseconds);
            } else {
                *slot = None;
                PeekMut::pop(earliest);
            }
            if record.is_some() {
                return record;
            }
        }
    }
}
