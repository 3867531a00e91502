//! The file in which a process keeps its rings, so that a kill loses none of their records.
//!
//! It passes only from a runtime to the `gomprof` of the same release, on the same host. It is a row
//! of [`Slot`]s, and a lane that is open has one.
//!
//! 1. A slot's `magic` is set only while the rest describes an open lane.
//! 2. Whoever ends a lane's chunk has emptied its encoder, and notes in `marks` how many chunks the
//!    lane then has and where in the ring the next starts. That comes before the chunk is written.
//! 3. So the trace's last chunk of a lane has a mark, and the ring has all that the trace lacks from
//!    there on, unless it has wrapped around since. Recovery checks both.
//!
//! It is read only once its process has died, so no order between threads matters.

use crate::Process;
use crate::ring::{MAX_RECORD_WORDS, RING_WORDS, Ring};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::Release};

/// A multiple of every size of page.
pub const SLOT_STRIDE: u64 = size_of::<Slot>().next_multiple_of(64 << 10) as u64;
const MAGIC: u64 = u64::from_le_bytes(*b"GOMPRNG1");
const MARKS: usize = 16;
/// A mark has the low bits of a count of chunks, under a position.
const CHUNK_BITS: u32 = 16;

/// Any bytes are a valid one.
#[repr(C)]
pub struct Slot {
    magic: AtomicU64,
    lane: AtomicU64,
    /// The clock's reading at the start of the trace.
    start_ticks: AtomicU64,
    marks: [AtomicU64; MARKS],
    /// The trace has the ring's words up to here.
    saved: AtomicU64,
    pub ring: Ring<RING_WORDS>,
}

/// A journal's path is a prefix, its process's id and one of these.
pub const ENDING: &str = ".rings";
pub const CRASHED_ENDING: &str = ".crashed";

/// How the paths of a run's journals may start, in order of preference.
pub fn prefixes(trace: &Path, run: u64) -> [PathBuf; 3] {
    let beside = trace.parent().unwrap_or(Path::new(""));
    [beside, "/tmp".as_ref(), "/dev/shm".as_ref()].map(|folder| folder.join(name_prefix(run)))
}

fn name_prefix(run: u64) -> String {
    format!(".gomp-rs-{run:x}-")
}

pub fn places(trace: &Path, process: &Process, ending: &str) -> [PathBuf; 3] {
    prefixes(trace, process.run).map(|mut path| {
        (path.as_mut_os_string()).push(format!("{}{ending}", process.pid));
        path
    })
}

/// Also says whether the process is known to have crashed.
pub fn find(trace: &Path, process: &Process) -> Option<(PathBuf, bool)> {
    [ENDING, CRASHED_ENDING].into_iter().find_map(|ending| {
        let mut places = places(trace, process, ending).into_iter();
        Some((places.find(|it| it.is_file())?, ending == CRASHED_ENDING))
    })
}

/// Whether the process still writes to a journal. Its trace's lock is no proof of the opposite: the
/// program drops that by closing any descriptor of the file, and some file systems have no locks.
pub fn is_mapped(process: &Process) -> bool {
    let name = format!("/{}{}{ENDING}", name_prefix(process.run), process.pid);
    let maps = std::fs::read(format!("/proc/{}/maps", process.pid)).unwrap_or_default();
    (maps.split(|&byte| byte == b'\n')).any(|line| line.ends_with(name.as_bytes()))
}

impl Slot {
    pub fn open(&self, lane: u32, start_ticks: u64) {
        self.ring.reset();
        self.lane.store(lane.into(), Relaxed);
        self.start_ticks.store(start_ticks, Relaxed);
        self.saved.store(0, Relaxed);
        self.marks.iter().for_each(|mark| mark.store(0, Relaxed));
        self.magic.store(MAGIC, Release);
    }

    pub fn close(&self) {
        self.magic.store(0, Relaxed);
    }

    /// The number of the lane that has it, and when its trace started.
    pub fn lane(&self) -> Option<(u32, u64)> {
        let lane = self.lane.load(Relaxed).try_into().ok()?;
        (self.magic.load(Relaxed) == MAGIC).then(|| (lane, self.start_ticks.load(Relaxed)))
    }

    /// All that has been drained is in the lane's first `chunks`. Returns the position of the rest.
    pub fn mark(&self, chunks: u32) -> u64 {
        let position = self.ring.drained();
        let mark = position << CHUNK_BITS | u64::from(chunks as u16);
        self.marks[chunks as usize % MARKS].store(mark, Relaxed);
        position
    }

    pub fn set_saved(&self, position: u64) {
        self.saved.store(position, Relaxed);
    }

    /// Of the first `written` words, those that the trace lacks.
    pub fn unsaved(&self, written: u64) -> u64 {
        written.saturating_sub(self.saved.load(Relaxed))
    }

    /// Where the records after the lane's first `chunks` start, if the ring still has them all.
    pub fn position_after(&self, chunks: u32) -> Option<u64> {
        let mark = self.marks[chunks as usize % MARKS].load(Relaxed);
        let position = mark >> CHUNK_BITS;
        // The process may have died in the middle of a record.
        let is_whole =
            self.ring.written().checked_sub(position)? <= RING_WORDS as u64 - MAX_RECORD_WORDS;
        (mark as u16 == chunks as u16 && is_whole).then_some(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Kind, Phase};
    use crate::format::records::Tag;

    #[test]
    fn a_mark_holds_until_it_or_its_records_are_overwritten() {
        // SAFETY: any bytes are a `Slot`.
        let slot = unsafe { Box::<Slot>::new_zeroed().assume_init() };
        let push = || slot.ring.push(0, Tag::new(Kind::Mark, Phase::Instant), []);
        slot.open(3, 0);
        let first = push();
        slot.ring.discard();
        slot.mark(1);
        let positions = [0, 1, 2].map(|chunks| slot.position_after(chunks));
        assert_eq!(positions, [Some(0), Some(first), None]);
        slot.mark(MARKS as u32);
        assert_eq!(slot.position_after(0), None);

        while push() - first < RING_WORDS as u64 - MAX_RECORD_WORDS {}
        assert_eq!(slot.position_after(1), Some(first));
        push();
        assert_eq!(slot.position_after(1), None);
    }
}
