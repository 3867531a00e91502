//! Ends traces that their processes have not: from a dead one's journal, or as a copy.

use super::Trace;
use crate::encoder::{Chunks, LaneEncoder};
use crate::event::{Kind, MAX_FIELDS, Phase};
use crate::format::chunk::{Framer, Label, Moment, content};
use crate::format::records::{OpenEvent, Tag};
use crate::journal::{self, SLOT_STRIDE, Slot};
use crate::{End, Process, Record};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Completes the trace of a worker that was killed, and removes its journal. It does nothing to a
/// process that still lives. `may_finish` says that one which died outside every region was
/// stopped on purpose, unless its parent saw it crash.
pub(crate) fn recover(path: &Path, process: &Process, may_finish: bool) -> io::Result<()> {
    let Some((journal, has_crashed)) = journal::find(path, process) else {
        return Ok(());
    };
    let mut file = File::options().read(true).append(true).open(path)?;
    // This lock keeps other readers out, and is no part of the recorder's.
    let rings = File::open(&journal)?;
    let _ = rings.lock();
    if super::is_recording(&file, process) || !journal.exists() {
        return Ok(());
    }
    let trace = Trace::open(path).map_err(io::Error::other)?;
    if !trace.is_finished()
        && let Some(chunks) = last_chunks(&trace, &rings, may_finish && !has_crashed)
    {
        // A write that the kill cut short has nothing that the journal lacks.
        file.set_len(trace.contents.whole_bytes)?;
        file.write_all(&chunks)?;
    }
    std::fs::remove_file(journal)
}

/// Copies a trace that may still be growing, and ends the copy as if its process had been stopped.
pub fn copy_finished(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::copy(from, to)?;
    let trace = Trace::open(to).map_err(io::Error::other)?;
    if trace.is_finished() {
        return Ok(());
    }
    let (written, mut end) = (trace.contents.latest, Vec::new());
    let label = Label {
        written,
        ..Label::of(content::FINISHED)
    };
    Framer::default().append(label, &[End::Stopped as u8], &mut end)?;
    let mut file = File::options().append(true).open(to)?;
    file.set_len(trace.contents.whole_bytes)?;
    file.write_all(&end)
}

#[derive(Default)]
struct Payloads(Vec<(Label, Vec<u8>)>);

impl Chunks for Payloads {
    fn chunk(&mut self, label: Label, payload: &[u8]) {
        self.0.push((label, payload.into()));
    }
}

/// `None` unless every lane can be completed: one that stopped sooner would seem to hang.
fn last_chunks(trace: &Trace, rings: &File, may_finish: bool) -> Option<Vec<u8>> {
    let latest = trace.contents.latest;
    let scale = |value: u64, by: u64, over: u64| {
        u64::try_from(u128::from(value) * u128::from(by) / u128::from(over.max(1))).ok()
    };
    let (mut payloads, open) = (Payloads::default(), trace.open_events());
    let (mut end, mut is_idle) = (latest.ticks, true);
    for index in 0..rings.metadata().ok()?.len().div_ceil(SLOT_STRIDE) {
        let slot = read_slot(rings, index)?;
        let Some((number, start)) = slot.lane() else {
            continue;
        };
        let lane = trace.lane_numbers.binary_search(&number).ok();
        let last = lane.and_then(|lane| trace.chunks[lane].last());
        let chunks = last.map_or(0, |it| it.header.label.sequence.wrapping_add(1));
        let in_ticks = |it: &Record| OpenEvent {
            ticks: scale(it.nanoseconds, latest.ticks, latest.nanoseconds).unwrap_or(0),
            tag: Tag::new(it.kind, Phase::Begin),
            fields: it.fields,
        };
        let open = lane.into_iter().flat_map(|lane| &open[lane]).map(in_ticks);
        let mut encoder = LaneEncoder::continuing(number, chunks, open);
        for entry in slot.ring.entries_from(slot.position_after(chunks)?) {
            let (ticks, count) = (
                entry.ticks.saturating_sub(start),
                entry.count.min(MAX_FIELDS),
            );
            encoder.push(&mut payloads, ticks, entry.tag, count, |at| entry.field(at));
            end = end.max(ticks);
        }
        encoder.flush(&mut payloads);
        // A worker may be slow to leave a region that has ended.
        is_idle &= (encoder.open_events().next()).is_none_or(|it| it.kind == Kind::ImplicitTask);
    }
    if is_idle && may_finish {
        payloads.chunk(Label::of(content::FINISHED), &[End::Stopped as u8]);
    }
    let written = Moment {
        ticks: end,
        nanoseconds: scale(end, latest.nanoseconds, latest.ticks)?,
    };
    let (mut framer, mut bytes) = (Framer::default(), Vec::new());
    for (label, payload) in payloads.0 {
        (framer.append(Label { written, ..label }, &payload, &mut bytes)).ok()?;
    }
    Some(bytes)
}

fn read_slot(rings: &File, index: u64) -> Option<Box<Slot>> {
    // SAFETY: any bytes are a `Slot`, and the slice is its only use meanwhile.
    unsafe {
        let mut slot = Box::<Slot>::new_zeroed();
        let bytes = std::slice::from_raw_parts_mut(slot.as_mut_ptr().cast(), size_of::<Slot>());
        rings.read_exact_at(bytes, index * SLOT_STRIDE).ok()?;
        Some(slot.assume_init())
    }
}
