//! Empties one lane's rings: into chunks that are ready for the file, and past the limit into sums.
//!
//! A busy thread does this for itself, so the cost of recording is spread over the threads as the
//! events are. The flusher does it for what is left at each flush.

use super::held::Held;
use super::journal::{Journal, LaneRing};
use super::sampling::{self, Collector, Sample, StackRing};
use super::size_limit::SizeLimit;
use super::switches::Switches;
use crate::aggregator::{Batch, LaneSums, Progress, Scale};
use crate::encoder::{Chunks, LaneEncoder};
use crate::event::{Kind, Phase};
use crate::format::chunk::{Framer, Label, Moment};
use crate::format::records::{Fields, Tag};
use crate::journal::Slot;
use crate::ring::{Cursor, RING_WORDS, Ring};
use crate::{Cost, Record, clock};
use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, OnceLock};

const SAMPLE: Tag = Tag::new(Kind::Sample, Phase::Instant);

/// What all lanes of a trace share. None of it is touched for a single record.
pub struct Common {
    pub start: Moment,
    /// Only a worker process has one.
    pub journal: Option<Arc<Journal>>,
    pub limit: SizeLimit,
    pub collector: Mutex<Collector>,
    pub next_number: AtomicU32,
    pub switches: Switches,
    pub cost: Cost,
    pub scale: OnceLock<Scale>,
}

impl Common {
    /// The time in the trace of a reading of the clock.
    #[inline(always)]
    pub fn time_of(&self, ticks: u64) -> u64 {
        ticks.saturating_sub(self.start.ticks)
    }

    /// For the totals. The first call settles it.
    pub fn scale(&self) -> Scale {
        let elapsed = clock::since(self.start);
        *self.scale.get_or_init(|| Scale {
            lanes: self.limit.open_lanes(),
            per_microsecond: clock::ticks_per_microsecond(),
            per_nanosecond: elapsed.ticks as f64 / elapsed.nanoseconds.max(1) as f64,
            cost: self.cost,
        })
    }
}

/// What a thread shares with the flusher. The holder of `drainer` is the rings' one drainer.
pub struct Shared {
    pub ring: LaneRing,
    pub held: Held,
    pub drainer: Mutex<LaneDrainer>,
}

pub struct LaneDrainer {
    stacks: Option<sampling::Source>,
    /// Those that have been read, and are later than the records so far.
    samples: VecDeque<Sample>,
    stage: Stage,
    outbox: Outbox,
    known_switches: usize,
    slot: Option<&'static Slot>,
    /// The place in the ring that its finished chunks reach, if it has a slot.
    pub marked: u64,
}

enum Stage {
    Events(Box<LaneEncoder>, Progress),
    Sums(Box<LaneSums>),
}

/// Chunks that have yet to be written.
struct Outbox {
    bytes: Vec<u8>,
    framer: Framer,
    common: Arc<Common>,
}

impl Chunks for Outbox {
    fn chunk(&mut self, label: Label, payload: &[u8]) {
        let (before, written) = (self.bytes.len(), clock::since(self.common.start));
        // It fails only for a payload far larger than an encoder's.
        let _ = (self.framer).append(Label { written, ..label }, payload, &mut self.bytes);
        self.common.limit.add((self.bytes.len() - before) as u64);
    }
}

impl LaneDrainer {
    /// A lane that is opened past the limit has no number, and no events.
    pub fn new(
        common: Arc<Common>,
        number: Option<u32>,
        stacks: Option<Arc<StackRing>>,
        slot: Option<&'static Slot>,
    ) -> Self {
        let limit = common.limit.reached_at().filter(|_| number.is_none());
        let encoder = Box::new(LaneEncoder::new(number.unwrap_or(0)));
        let mut drainer = Self {
            stacks: stacks.map(sampling::Source::new),
            samples: VecDeque::new(),
            stage: Stage::Events(encoder, Progress::default()),
            outbox: Outbox {
                bytes: Vec::new(),
                framer: Framer::default(),
                common,
            },
            known_switches: 0,
            slot,
            marked: 0,
        };
        limit.inspect(|&ticks| drainer.stop_events(ticks));
        drainer
    }

    /// Says whether more records may come.
    pub fn drain(&mut self, ring: &Ring<RING_WORDS>) -> bool {
        // The second time is for the last samples of a lane that has closed.
        self.drain_once(ring) || self.drain_once(ring)
    }

    fn drain_once(&mut self, ring: &Ring<RING_WORDS>) -> bool {
        // Read first, so that the records from before each sample are there.
        if let Some(stacks) = &mut self.stacks {
            stacks.read(&self.outbox.common.collector, &mut self.samples);
        }
        let (mut cursor, limit) = (ring.cursor(), self.outbox.common.limit.reached_at());
        self.encode(&mut cursor, limit.unwrap_or(u64::MAX));
        if let Some(ticks) = limit {
            self.stop_events(ticks);
            self.add_up(&mut cursor);
        }
        cursor.finish()
    }

    fn encode(&mut self, cursor: &mut Cursor<RING_WORDS>, limit: u64) {
        let Stage::Events(encoder, progress) = &mut self.stage else {
            return;
        };
        let outbox = &mut self.outbox;
        loop {
            let sample = self.samples.pop_front_if(|it| it.ticks <= limit);
            let until = sample.map_or(limit, |it| it.ticks);
            while let Some(entry) = cursor.peek().filter(|entry| entry.ticks <= until) {
                let time = outbox.common.time_of(entry.ticks);
                encoder.push(outbox, time, entry.tag, entry.count, |at| entry.field(at));
                if let Some((kind, phase)) = entry.tag.kind().zip(entry.tag.phase()) {
                    progress.follow(time, kind, phase, || entry.fields());
                }
                cursor.pass(&entry);
            }
            let Some(Sample { ticks, fields }) = sample else {
                return;
            };
            // A call that is still running may yet record a message as of its start, and no stamp
            // goes back. So its samples take that time too.
            let is_in_call = encoder.is_in(Kind::Mpi) && cursor.peek().is_none();
            let time = outbox.common.time_of(if is_in_call { 0 } else { ticks });
            encoder.push(outbox, time, SAMPLE, fields.len(), |at| fields[at]);
        }
    }

    fn stop_events(&mut self, ticks: u64) {
        if let Stage::Events(encoder, progress) = &mut self.stage {
            encoder.flush(&mut self.outbox);
            let (common, open) = (&self.outbox.common, Vec::from_iter(encoder.open_events()));
            let progress = std::mem::take(progress);
            let sums = LaneSums::new(common.time_of(ticks), common.scale(), progress, &open);
            self.stage = Stage::Sums(Box::new(sums));
        }
    }

    fn add_up(&mut self, cursor: &mut Cursor<RING_WORDS>) {
        let Stage::Sums(sums) = &mut self.stage else {
            return;
        };
        let common = &self.outbox.common;
        (common.switches).read(&mut self.known_switches, |time, marks| {
            sums.switch_marks(time, marks)
        });
        loop {
            let entry = cursor.peek();
            let is_first =
                |it: &mut Sample| entry.as_ref().is_none_or(|entry| it.ticks < entry.ticks);
            let (ticks, tag, fields): (_, _, Fields) =
                match (self.samples.pop_front_if(is_first), entry) {
                    (
                        Some(Sample {
                            ticks,
                            fields: [node, address, time],
                        }),
                        _,
                    ) => (ticks, SAMPLE, [node, address, time, 0, 0, 0, 0, 0]),
                    (None, Some(entry)) => {
                        cursor.pass(&entry);
                        (entry.ticks, entry.tag, entry.fields())
                    }
                    (None, None) => return,
                };
            if let Some((kind, phase)) = tag.kind().zip(tag.phase()) {
                sums.add(&Record {
                    lane: 0,
                    nanoseconds: common.time_of(ticks),
                    kind,
                    phase,
                    synthesized: false,
                    fields,
                });
            }
        }
    }

    /// Ends the chunk if its records take at least that many bytes.
    pub fn end_chunk(&mut self, least_bytes: usize) {
        if let Stage::Events(encoder, _) = &mut self.stage
            && encoder.bytes() >= least_bytes
        {
            encoder.flush(&mut self.outbox);
            self.marked = self.slot.map_or(0, |slot| slot.mark(encoder.chunks()));
        }
    }

    /// Those that wait for the flusher.
    pub fn pending_bytes(&self) -> usize {
        match &self.stage {
            Stage::Events(..) => self.outbox.bytes.len(),
            Stage::Sums(sums) => sums.pending_bytes(),
        }
    }

    pub fn is_past_limit(&self) -> bool {
        matches!(self.stage, Stage::Sums(_))
    }

    /// Moves the sums up to the time `now` into `batch`.
    pub fn take_sums(&mut self, now: u64, is_open: bool, batch: &mut Batch) {
        if let Stage::Sums(sums) = &mut self.stage {
            if !is_open {
                sums.close();
            }
            sums.fill(if is_open { now } else { 0 }, batch);
        }
    }

    /// Moves the finished chunks to `bytes`.
    pub fn take_chunks(&mut self, bytes: &mut Vec<u8>) {
        bytes.append(&mut self.outbox.bytes);
    }
}
