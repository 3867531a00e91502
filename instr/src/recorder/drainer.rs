//! Moves what the lanes have made to the file: events up to the limit, and then totals.

use super::file::TraceFile;
use super::lane_drainer::{Common, Shared};
use super::slots::Slots;
use super::usage::ProcessUsage;
use super::{names, positions};
use crate::aggregator::{Aggregator, Batch};
use crate::encoder::Chunks;
use crate::format::chunk::{Label, content};
use crate::format::varint;
use crate::writer::Output;
use crate::{Cost, End, Hold, LaneInfo, Module, Process, Resources, clock};
use host_process::lock;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Lanes' chunks are gathered into writes of about this size.
const WRITE_BYTES: usize = 256 << 10;
/// The most locks that are listed for threads that have ended.
const MOST_ABANDONED: usize = 256;
const RESOURCES_PERIOD_NANOSECONDS: u64 = 1_000_000_000;

struct Source {
    shared: Arc<Shared>,
    number: usize,
    is_open: bool,
    /// The place in its ring that the chunks taken from it reach.
    taken: u64,
}

/// The drainer's state once the events have reached the limit.
struct PastLimit {
    aggregator: Aggregator,
    slots: Slots,
    /// Those of lanes that have closed, which new ones take so that the totals stay bounded.
    free_numbers: Vec<usize>,
    batch: Batch,
    /// As they were last read.
    resources: Resources,
}

pub struct Drainer {
    pub output: Output,
    common: Arc<Common>,
    /// Those of `output` that count towards the limit so far.
    counted_bytes: u64,
    chunks: Vec<u8>,
    /// As it was last written.
    cost: Cost,
    sources: Vec<Source>,
    past_limit: Option<Box<PastLimit>>,
    newest_name: u32,
    positions_written: usize,
    abandoned: Vec<Hold>,
    /// As the latest heartbeat gave them.
    holds: Vec<Hold>,
    usage: ProcessUsage,
    /// On the monotonic clock.
    resources_due: u64,
}

impl Drainer {
    /// It is boxed at once, since the first OpenMP call may come on a very small stack.
    #[inline(never)]
    pub fn new(
        file: TraceFile,
        process: &Process,
        usage: ProcessUsage,
        common: Arc<Common>,
    ) -> io::Result<Box<Self>> {
        let (start, cost) = (common.start, common.cost);
        let clock = Box::new(move || clock::since(start));
        let mut drainer = Box::new(Self {
            output: Output::new(Box::new(file), process, Some(clock))?,
            common,
            counted_bytes: 0,
            chunks: Vec::new(),
            cost,
            sources: Vec::new(),
            past_limit: None,
            newest_name: 0,
            positions_written: 0,
            abandoned: Vec::new(),
            holds: Vec::new(),
            usage,
            resources_due: 0,
        });
        drainer.output.cost(cost);
        drainer.flush();
        drainer.output.status().map(|()| drainer)
    }

    /// Writes the flusher's CPU time, if that has grown enough to matter.
    pub fn note_writer_time(&mut self, nanoseconds: u64) {
        let written = self.cost.writer_nanoseconds;
        if nanoseconds > written + written / 32 + 100_000 {
            self.cost.writer_nanoseconds = nanoseconds;
            if self.past_limit.is_none() {
                self.output.cost(self.cost);
            }
        }
    }

    pub fn add_module(&mut self, mut module: Module) {
        module.found_at_ticks = module
            .found_at_ticks
            .map(|it| it.saturating_sub(self.common.start.ticks));
        self.output.module(&module);
    }

    /// A lane that was opened past the limit has no number.
    pub fn add_lane(&mut self, shared: Arc<Shared>, number: Option<u32>, info: &LaneInfo) {
        let past_limit = self.past_limit.as_mut().filter(|_| number.is_none());
        let free = past_limit.and_then(|past| past.free_numbers.pop());
        let number = free.unwrap_or_else(|| {
            let number = number.unwrap_or_else(|| self.common.next_number.fetch_add(1, Relaxed));
            self.output.lane(number, info);
            number as usize
        });
        self.sources.push(Source {
            shared,
            number,
            is_open: true,
            taken: 0,
        });
        self.common.limit.set_open_lanes(self.sources.len());
    }

    /// Empties the rings. `now` was read before the latest lanes were added.
    pub fn drain(&mut self, now: u64) {
        if self.past_limit.is_none() {
            self.write_chunks(usize::MAX);
            let counted = std::mem::replace(&mut self.counted_bytes, self.output.bytes);
            self.common.limit.add(self.output.bytes - counted);
            if let Some(ticks) = self.common.limit.reached_at() {
                self.stop_events(self.common.time_of(ticks));
            }
        }
        self.add_up(self.common.time_of(now));
        for source in self.sources.extract_if(.., |source| !source.is_open) {
            let room = MOST_ABANDONED - self.abandoned.len();
            let count = self.abandoned.len();
            (self.abandoned).extend(source.shared.held.list(source.number).take(room));
            if let Some(past) = &mut self.past_limit {
                let is_free = self.abandoned.len() == count;
                past.free_numbers.extend(is_free.then_some(source.number));
            }
        }
    }

    /// Drains each lane, ends its chunk if that has `least_bytes`, and writes all finished ones. Says
    /// whether there were any.
    fn write_chunks(&mut self, least_bytes: usize) -> bool {
        let mut has_written = false;
        let mut sources = self.sources.iter_mut().peekable();
        while let Some(source) = sources.next() {
            let mut lane = lock(&source.shared.drainer);
            // Past the limit it stays until its sums have been taken.
            source.is_open = lane.drain(&source.shared.ring) || lane.is_past_limit();
            // A journal has marks only where chunks are ended here.
            let may_wait = source.is_open && self.common.journal.is_none();
            lane.end_chunk(if may_wait { least_bytes } else { 0 });
            lane.take_chunks(&mut self.chunks);
            source.taken = lane.marked;
            // No thread waits for the disk on account of its lane's lock.
            drop(lane);
            if self.chunks.len() >= WRITE_BYTES || sources.peek().is_none() {
                has_written |= !self.chunks.is_empty();
                self.output.append(&self.chunks);
                self.chunks.clear();
            }
        }
        for source in &self.sources {
            (source.shared.ring.slot()).inspect(|slot| slot.set_saved(source.taken));
        }
        has_written
    }

    /// Writes the chunks that one lane has finished.
    pub fn save_lane(&mut self, shared: &Shared) {
        let mut lane = lock(&shared.drainer);
        lane.take_chunks(&mut self.chunks);
        self.output.append(&self.chunks);
        self.chunks.clear();
        shared
            .ring
            .slot()
            .inspect(|slot| slot.set_saved(lane.marked));
    }

    /// Collects every lane's sums up to the time `now`, if the events have stopped.
    fn add_up(&mut self, now: u64) {
        let Some(past) = &mut self.past_limit else {
            return;
        };
        let switches = self.common.switches.count();
        for source in &mut self.sources {
            let mut lane = lock(&source.shared.drainer);
            source.is_open = lane.drain(&source.shared.ring);
            lane.take_sums(now, source.is_open, &mut past.batch);
            // A lane that was opened just before the limit may only now have come.
            lane.take_chunks(&mut self.chunks);
            drop(lane);
            past.aggregator.add(source.number, &mut past.batch);
        }
        past.aggregator.end_round(now);
        self.common.switches.forget(switches);
        self.output.append(&self.chunks);
        self.chunks.clear();
    }

    /// Writes all that has been drained, and marks the trace as complete.
    pub fn finish(&mut self) {
        if let Some(past) = &mut self.past_limit {
            past.aggregator.finish();
        }
        self.end(End::Exited);
    }

    /// The same, but [`Drainer::resume`] can undo it.
    pub fn finish_for_exec(&mut self) {
        self.end(End::Exec);
        self.remove_journal();
    }

    pub fn resume(&mut self) {
        self.output.chunk(Label::of(content::RESUMED), &[]);
    }

    fn end(&mut self, how: End) {
        self.resources_due = 0;
        self.flush();
        self.output
            .chunk(Label::of(content::FINISHED), &[how as u8]);
    }

    fn remove_journal(&self) {
        self.common.journal.as_deref().inspect(|it| it.remove());
    }

    /// They are read only now and then.
    fn due_resources(&mut self) -> Option<Resources> {
        (clock::monotonic() >= self.resources_due).then(|| {
            let resources = self.usage.read();
            // A run that is killed thus has them for most of its length.
            let period = RESOURCES_PERIOD_NANOSECONDS.min(resources.elapsed_nanoseconds / 8);
            self.resources_due = clock::monotonic() + period;
            resources
        })
    }

    #[cold]
    fn stop_events(&mut self, ticks: u64) {
        self.remove_journal();
        self.write_chunks(0);
        let mut collector = lock(&self.common.collector);
        let stacks = collector.take_new();
        collector.pass_limit();
        drop(collector);
        self.output.stacks(&stacks);
        let resources = self.usage.read();
        self.output.resources(&resources);
        let mut payload = Vec::new();
        varint::push(&mut payload, self.common.limit.bytes);
        let label = Label {
            base_ticks: ticks,
            ..Label::of(content::LIMIT)
        };
        self.output.chunk(label, &payload);
        self.past_limit = Some(Box::new(PastLimit {
            aggregator: Aggregator::new(ticks, self.common.scale()),
            slots: Slots::default(),
            free_numbers: Vec::new(),
            batch: Batch::default(),
            resources,
        }));
    }

    /// Writes what has been drained, after the names that it may refer to.
    pub fn flush(&mut self) {
        let written = self.newest_name;
        for name in names::newest_first().take_while(|name| name.id > written) {
            self.output.name(name.id, &name.text);
            self.newest_name = self.newest_name.max(name.id);
        }
        for (address, position) in positions::after(self.positions_written) {
            self.output.position(address, &position);
            self.positions_written += 1;
        }
        let lines = lock(&self.common.collector).take_lines();
        for (address, position) in lines {
            self.output.position(address, &position);
        }
        let held = self
            .sources
            .iter()
            .flat_map(|it| it.shared.held.list(it.number));
        let holds: Vec<_> = held.chain(self.abandoned.iter().copied()).collect();
        let resources = self.due_resources();
        if let Some(past) = &mut self.past_limit {
            past.resources = resources.unwrap_or(past.resources);
            let mut totals = past.aggregator.totals(holds);
            totals.stacks = lock(&self.common.collector).since_limit();
            totals.resources = Some(past.resources);
            totals.writer_nanoseconds = self.cost.writer_nanoseconds;
            return past.slots.write(&mut self.output, &totals.encode());
        }
        let wrote_events = self.write_chunks(0);
        let stacks = lock(&self.common.collector).take_new();
        self.output.stacks(&stacks);
        resources.inspect(|it| self.output.resources(it));
        if !wrote_events || holds != self.holds {
            self.output.heartbeat(&holds);
            self.holds = holds;
        }
    }
}

impl Drop for Drainer {
    fn drop(&mut self) {
        self.common.journal.as_deref().inspect(|it| it.end());
    }
}
