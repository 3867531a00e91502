//! Turns records and metadata into chunks.

use crate::encoder::{Chunks, LaneEncoder};
use crate::event::{Kind, MAX_FIELDS, Phase};
use crate::format::chunk::{Framer, Label, Moment, content};
use crate::format::records::Tag;
use crate::format::{MAGIC, VERSION, holds, varint};
use crate::stacks::Stacks;
use crate::{Cost, Hold, LaneInfo, Module, Process, Record, Resources, Totals};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Builds a trace by hand, with times in nanoseconds since its start.
///
/// Each lane's records must come in time order; lanes may be written in any order. The first
/// failure is kept for [`Writer::flush`] or [`Writer::finish`] to return. A writer that is dropped
/// instead leaves what a killed program would: the records up to the last flush, or a few more.
pub struct Writer {
    output: Output,
    lanes: Vec<LaneEncoder>,
}

impl Writer {
    pub fn create(path: impl AsRef<Path>, process: &Process) -> io::Result<Self> {
        let output = Output::new(Box::new(File::create(path)?), process, None)?;
        Ok(Self {
            output,
            lanes: Vec::new(),
        })
    }

    /// Returns the new lane's index. They count from 0.
    pub fn add_lane(&mut self, info: &LaneInfo) -> usize {
        let lane = self.lanes.len();
        self.output.lane(lane as u32, info);
        self.lanes.push(LaneEncoder::new(lane as u32));
        lane
    }

    pub fn add_module(&mut self, module: &Module) {
        self.output.module(module);
    }

    pub fn set_cost(&mut self, cost: Cost) {
        self.output.cost(cost);
    }

    pub fn add_stacks(&mut self, stacks: &Stacks) {
        self.output.stacks(stacks);
    }

    pub fn set_resources(&mut self, resources: &Resources) {
        self.output.resources(resources);
    }

    /// Names the user events whose `name` field is `id`.
    pub fn add_name(&mut self, id: u32, name: &str) {
        self.output.name(id, name.as_bytes());
    }

    /// # Panics
    /// If the lane was not added, or there are more than [`MAX_FIELDS`] fields.
    pub fn record(
        &mut self,
        lane: usize,
        nanoseconds: u64,
        kind: Kind,
        phase: Phase,
        fields: &[u64],
    ) {
        assert!(fields.len() <= MAX_FIELDS, "too many fields for {kind:?}");
        self.output.latest = self.output.latest.max(nanoseconds);
        let tag = Tag::new(kind, phase);
        self.lanes[lane].push(&mut self.output, nanoseconds, tag, fields.len(), |at| {
            fields[at]
        });
    }

    pub fn begin(&mut self, lane: usize, nanoseconds: u64, kind: Kind, fields: &[u64]) {
        self.record(lane, nanoseconds, kind, Phase::Begin, fields);
    }

    pub fn end(&mut self, lane: usize, nanoseconds: u64, kind: Kind, fields: &[u64]) {
        self.record(lane, nanoseconds, kind, Phase::End, fields);
    }

    pub fn instant(&mut self, lane: usize, nanoseconds: u64, kind: Kind, fields: &[u64]) {
        self.record(lane, nanoseconds, kind, Phase::Instant, fields);
    }

    /// Says which locks are held now, for [`crate::Trace::holds`].
    pub fn set_holds(&mut self, holds: &[Hold]) {
        self.output.heartbeat(holds);
    }

    /// Ends the events as a limit of `bytes` does. `totals` are all that happened since, and `open`
    /// the events that had not ended by then.
    pub fn stop_at_limit(&mut self, bytes: u64, mut totals: Totals, open: &[Record]) {
        let (mut label, mut payload) = (Label::of(content::LIMIT), Vec::new());
        label.base_ticks = self.output.latest;
        varint::push(&mut payload, bytes);
        self.output.chunk(label, &payload);
        for period in &totals.periods {
            self.output.latest = self.output.latest.saturating_add(period.elapsed);
        }
        totals.open = open.into();
        self.output
            .chunk(Label::of(content::TOTALS), &totals.encode());
    }

    /// Ends every lane's current chunk and writes it.
    pub fn flush(&mut self) -> io::Result<()> {
        for lane in &mut self.lanes {
            lane.flush(&mut self.output);
        }
        self.output.status()
    }

    /// Flushes, and marks the process as having ended normally.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.output.chunk(Label::of(content::FINISHED), &[]);
        self.output.status()
    }
}

/// Adds `bytes` to a trace that is no longer being written, even a truncated one, for
/// [`crate::Trace::attachment`]. It hides any earlier attachment with the same `tag`.
pub fn append_attachment(path: impl AsRef<Path>, tag: &str, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().read(true).append(true).open(path)?;
    crate::reader::check_preamble(&file).map_err(io::Error::other)?;
    let (mut payload, mut chunk) = (Vec::new(), Vec::new());
    varint::push_bytes(&mut payload, tag.as_bytes());
    varint::push_bytes(&mut payload, bytes);
    Framer::default().append(Label::of(content::ATTACHMENT), &payload, &mut chunk)?;
    file.write_all(&chunk)
}

pub(crate) type Clock = Box<dyn Fn() -> Moment + Send>;

/// A file whose writes go to its end.
pub(crate) trait Sink: Write + Send {
    /// Where the latest write ended.
    fn position(&mut self) -> io::Result<u64>;
    fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
}

impl Sink for File {
    fn position(&mut self) -> io::Result<u64> {
        self.stream_position()
    }

    fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }
}

/// A stream of chunks, which writes nothing after its first failure.
pub(crate) struct Output {
    sink: Box<dyn Sink>,
    /// Those of the chunks that it has made and appended.
    pub bytes: u64,
    /// Without one, ticks are nanoseconds and the time is `latest`.
    clock: Option<Clock>,
    latest: u64,
    framer: Framer,
    frame: Vec<u8>,
    failure: Option<io::Error>,
}

impl Chunks for Output {
    fn chunk(&mut self, label: Label, payload: &[u8]) {
        self.place_chunk(label, payload, |sink, chunk| sink.write_all(chunk));
        self.bytes += self.frame.len() as u64;
    }
}

impl Output {
    pub fn new(
        mut sink: Box<dyn Sink>,
        process: &Process,
        clock: Option<Clock>,
    ) -> io::Result<Self> {
        sink.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        let mut output = Self {
            sink,
            bytes: 0,
            clock,
            latest: 0,
            framer: Framer::default(),
            frame: Vec::new(),
            failure: None,
        };
        output.chunk(Label::of(content::PROCESS), &process.encode());
        output.status().map(|()| output)
    }

    /// Appends chunks that were made elsewhere.
    pub fn append(&mut self, chunks: &[u8]) {
        if self.failure.is_none() {
            self.failure = self.sink.write_all(chunks).err();
        }
    }

    /// Makes a chunk, for `write` to put in the file.
    pub fn place_chunk(
        &mut self,
        mut label: Label,
        payload: &[u8],
        write: impl FnOnce(&mut dyn Sink, &[u8]) -> io::Result<()>,
    ) {
        if self.failure.is_some() {
            return;
        }
        label.written = match &self.clock {
            Some(clock) => clock(),
            None => Moment {
                ticks: self.latest,
                nanoseconds: self.latest,
            },
        };
        self.frame.clear();
        let framed = self.framer.append(label, payload, &mut self.frame);
        self.failure = framed
            .and_then(|()| write(&mut *self.sink, &self.frame))
            .err();
    }

    pub fn lane(&mut self, lane: u32, info: &LaneInfo) {
        let label = Label::of(content::LANE);
        self.chunk(Label { lane, ..label }, &info.encode());
    }

    pub fn heartbeat(&mut self, held: &[Hold]) {
        let mut payload = Vec::new();
        holds::push(&mut payload, held);
        self.chunk(Label::of(content::HEARTBEAT), &payload);
    }

    pub fn module(&mut self, module: &Module) {
        self.chunk(Label::of(content::MODULE), &module.encode());
    }

    pub fn position(&mut self, address: u64, position: &str) {
        let mut payload = Vec::new();
        varint::push(&mut payload, address);
        varint::push_bytes(&mut payload, position.as_bytes());
        self.chunk(Label::of(content::POSITION), &payload);
    }

    pub fn cost(&mut self, cost: Cost) {
        self.chunk(Label::of(content::COST), &cost.encode());
    }

    pub fn stacks(&mut self, stacks: &Stacks) {
        if !stacks.is_empty() {
            let mut payload = Vec::new();
            stacks.encode(&mut payload);
            stacks.encode_blocked(&mut payload);
            self.chunk(Label::of(content::STACKS), &payload);
        }
    }

    pub fn resources(&mut self, resources: &Resources) {
        self.chunk(Label::of(content::RESOURCES), &resources.encode());
    }

    pub fn name(&mut self, id: u32, name: &[u8]) {
        let mut payload = Vec::new();
        varint::push(&mut payload, id.into());
        varint::push_bytes(&mut payload, name);
        self.chunk(Label::of(content::NAME), &payload);
    }

    pub fn status(&self) -> io::Result<()> {
        match &self.failure {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => Ok(()),
        }
    }
}
