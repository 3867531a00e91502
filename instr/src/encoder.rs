//! Turns one lane's records into the payloads of its chunks.

use crate::Record;
use crate::event::{Kind, MAX_FIELDS, Phase};
use crate::format::chunk::{Label, content};
use crate::format::records::{Context, MAX_RECORD_BYTES, MAX_RESTATED, OpenEvent, Tag};
use crate::format::varint;

/// A chunk ends once its records take this much: about the size of LZ4's window.
pub const CHUNK_BYTES: usize = 60_000;

/// Where finished payloads go.
pub trait Chunks {
    fn chunk(&mut self, label: Label, payload: &[u8]);
}

/// One lane's next chunk.
pub struct LaneEncoder {
    label: Label,
    context: Box<Context>,
    /// The restated open events, then the records up to `length`, then spare room.
    payload: Vec<u8>,
    restated: Vec<u8>,
    records_start: usize,
    length: usize,
    /// The outermost [`MAX_RESTATED`] of the `depth` open events.
    open: Vec<OpenEvent>,
    depth: usize,
}

impl LaneEncoder {
    pub fn new(lane: u32) -> Self {
        Self {
            label: Label {
                lane,
                ..Label::of(content::EVENTS)
            },
            context: Context::new(0),
            payload: Vec::new(),
            restated: Vec::new(),
            records_start: 0,
            length: 0,
            open: Vec::new(),
            depth: 0,
        }
    }

    /// For a lane that has `chunks` already, which leave the events `open`.
    pub fn continuing(lane: u32, chunks: u32, open: impl Iterator<Item = OpenEvent>) -> Self {
        let mut encoder = Self::new(lane);
        encoder.label.sequence = chunks;
        encoder.open.extend(open);
        encoder.depth = encoder.open.len();
        encoder.open.truncate(MAX_RESTATED);
        encoder
    }

    /// How many it has ended.
    pub fn chunks(&self) -> u32 {
        self.label.sequence
    }

    /// Adds a record whose `count` fields come from `field`.
    #[inline(always)]
    pub fn push(
        &mut self,
        output: &mut impl Chunks,
        ticks: u64,
        tag: Tag,
        count: usize,
        field: impl Fn(usize) -> u64,
    ) {
        if self.length + MAX_RECORD_BYTES > self.payload.len() {
            self.start_chunk(output, ticks);
        }
        if let Some(room) = self.payload[self.length..].first_chunk_mut() {
            self.length += self.context.encode(room, ticks, tag, count, field);
        }
        match tag.phase() {
            Some(Phase::Begin) => {
                if self.depth < MAX_RESTATED {
                    let (ticks, fields) = (self.context.ticks, *self.context.fields(tag));
                    self.open.push(OpenEvent { ticks, tag, fields });
                }
                self.depth += 1;
            }
            Some(Phase::End) => {
                self.depth = self.depth.saturating_sub(1);
                self.open.truncate(self.depth);
            }
            _ => {}
        }
    }

    #[cold]
    fn start_chunk(&mut self, output: &mut impl Chunks, ticks: u64) {
        self.flush(output);
        self.label.base_ticks = self.context.ticks.max(ticks);
        let mut bytes = [0; MAX_RECORD_BYTES];
        self.restated.clear();
        self.context.reset(0);
        for event in &self.open {
            let field = |at: usize| event.fields[at];
            let length = self
                .context
                .encode(&mut bytes, event.ticks, event.tag, MAX_FIELDS, field);
            self.restated.extend_from_slice(&bytes[..length]);
        }
        self.context.reset(self.label.base_ticks);
        varint::push_bytes(&mut self.payload, &self.restated);
        self.records_start = self.payload.len();
        self.length = self.records_start;
        self.payload.resize(self.length + CHUNK_BYTES, 0);
    }

    /// Whether that is the kind of the innermost open event.
    pub fn is_in(&self, kind: Kind) -> bool {
        self.open.last().and_then(|it| it.tag.kind()) == Some(kind)
    }

    /// The begins of the open events, outermost first and with times in ticks. Those too deep to
    /// have been kept repeat the last that was.
    pub fn open_events(&self) -> impl Iterator<Item = Record> {
        let deeper = self.open.last().into_iter().cycle();
        let open = self.open.iter().chain(deeper).take(self.depth);
        open.filter_map(|event| {
            Some(Record {
                lane: self.label.lane as usize,
                nanoseconds: event.ticks,
                kind: event.tag.kind()?,
                phase: Phase::Begin,
                synthesized: true,
                fields: event.fields,
            })
        })
    }

    /// Those of the records that are in no chunk yet.
    pub fn bytes(&self) -> usize {
        self.length - self.records_start
    }

    /// Ends the chunk, if it has records.
    pub fn flush(&mut self, output: &mut impl Chunks) {
        if self.bytes() > 0 {
            output.chunk(self.label, &self.payload[..self.length]);
            self.label.sequence = self.label.sequence.wrapping_add(1);
        }
        self.payload.clear();
        (self.length, self.records_start) = (0, 0);
    }
}
