//! A thread's handle for writing records.

use super::counters::Counters;
use super::held::Held;
use super::journal::{self, LaneRing};
use super::lane_drainer::{LaneDrainer, Shared};
use super::sampling::ThreadStacks;
use super::session::Session;
use super::usage::ThreadUsage;
use crate::encoder::CHUNK_BYTES;
use crate::event::{Kind, Phase};
use crate::format::records::Tag;
use crate::ring::{MAX_RECORD_WORDS, RING_WORDS};
use crate::time::Activity;
use crate::{LaneInfo, clock};
use host_process::headroom::ensure_headroom;
use host_process::signals::Undisturbed;
use host_process::{diagnostic, lock};
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

const USAGE_PERIOD_MICROSECONDS: u64 = 500;
/// The owner looks at how full its ring is each time that it has written this much.
const STRIDE_WORDS: u64 = RING_WORDS as u64 / 16;
/// Room for a stride, the record that passes its end, and the two of a [`Kind::RingFull`].
const NEEDED_WORDS: u64 = STRIDE_WORDS + 3 * MAX_RECORD_WORDS;
/// All threads drain their rings at the same multiples of this. A team that meets often thus waits
/// once for all of them, and not for each in turn.
const DRAIN_PERIOD_MICROSECONDS: u64 = 4000;
/// Fewer are left to the flusher.
const LEAST_DRAINED_WORDS: u64 = 512;
/// A thread wakes the flusher when it has this much for it, and does that work itself at twice that.
const PENDING_BYTES: usize = 96 << 10;
/// A journal must have all that the trace lacks whenever a region ends. With this much, a thread
/// writes its own records as it next meets its team. Past that, the region's end has all written.
const OWN_UNSAVED_WORDS: Range<u64> = 11 * STRIDE_WORDS..14 * STRIDE_WORDS;

/// One thread's records. Dropping it closes the lane.
///
/// Writing takes no lock and allocates nothing, unless the thread then drains its ring. A
/// [`Kind::RingFull`] follows such a record. A stamp earlier than the lane's latest counts as that.
pub struct Lane {
    shared: Arc<Shared>,
    /// The count of words written at which to call [`Lane::make_room`].
    checkpoint: Cell<u64>,
    /// The time from which to call [`Lane::drain_if_worthwhile`].
    next_drain: Cell<u64>,
    next_usage: Cell<u64>,
    usage_period: u64,
    /// These three are `None` in a lane that is no thread's.
    counters: Option<Counters>,
    usage: Option<ThreadUsage>,
    stacks: Option<Box<ThreadStacks>>,
    session: &'static Session,
}

impl Lane {
    /// Opens a lane, if the process is recording.
    pub fn open() -> Option<Self> {
        Self::open_as(false)
    }

    /// Opens the calling thread's own lane, which gets its stacks and what the kernel counts for
    /// it. Only that thread may use and drop the lane.
    pub fn open_for_this_thread() -> Option<Self> {
        Self::open_as(true)
    }

    fn open_as(is_threads: bool) -> Option<Self> {
        if !super::is_started() {
            return None;
        }
        let _undisturbed = Undisturbed::enter();
        let session = super::open_session().filter(|session| session.is_recording())?;
        let has_room = ensure_headroom(RING_WORDS * size_of::<u64>()).is_ok();
        let common = session.common.clone();
        let has_events = common.limit.reached_at().is_none();
        let journal = common.journal.as_ref();
        let journal = journal.filter(|_| has_events && session.is_recording_this_process());
        let Some(ring) = has_room.then(|| LaneRing::new(journal)).flatten() else {
            static WARNED: AtomicBool = AtomicBool::new(false);
            if !WARNED.swap(true, Ordering::Relaxed) {
                diagnostic::warn("out of memory, so the trace lacks some threads");
            }
            return None;
        };
        let held = Held::default();
        let stacks = is_threads.then(|| ThreadStacks::start(session.sampling, session));
        let (stacks, stack_ring) = stacks.flatten().unzip();
        let number = has_events.then(|| common.next_number.fetch_add(1, Ordering::Relaxed));
        let slot = ring.slot();
        if let Some((slot, number)) = slot.zip(number) {
            slot.open(number, common.start.ticks);
        }
        let shared = Arc::new(Shared {
            ring,
            held,
            drainer: Mutex::new(LaneDrainer::new(common, number, stack_ring, slot)),
        });
        let counters = is_threads.then(|| Counters::open(session.sampling));
        let thread_id = super::process::thread_id();
        let counters_missing = counters.as_ref().and_then(|it| it.as_ref().err().cloned());
        session.add_lane(
            shared.clone(),
            number,
            LaneInfo {
                thread_id,
                counters_missing,
            },
        );
        journal::want_flush();
        Some(Self {
            shared,
            checkpoint: Cell::new(STRIDE_WORDS),
            next_drain: Cell::new(0),
            next_usage: Cell::new(0),
            usage_period: USAGE_PERIOD_MICROSECONDS * clock::ticks_per_microsecond(),
            counters: counters.and_then(Result::ok),
            usage: is_threads.then(ThreadUsage::open),
            stacks,
            session,
        })
    }

    /// Whether its trace takes no more records.
    pub fn has_ended(&self) -> bool {
        !self.session.is_recording()
    }

    /// Opens an interval now, and returns the stamp.
    #[inline]
    pub fn begin<const N: usize>(&self, kind: Kind, fields: [u64; N]) -> u64 {
        let ticks = self.begin_at(clock::now(), kind, fields);
        // Here the thread holds none of the runtime's locks, and has no earlier stamp left to write.
        let may_drain = kind == Kind::Barrier || Activity::of(kind) == Some(Activity::Work);
        if may_drain && ticks >= self.next_drain.get() {
            self.drain_if_worthwhile(ticks, kind);
        }
        ticks
    }

    /// Closes the innermost interval now, and returns the stamp.
    #[inline]
    pub fn end<const N: usize>(&self, kind: Kind, fields: [u64; N]) -> u64 {
        self.end_at(clock::now(), kind, fields)
    }

    /// Records a moment now, and returns the stamp.
    #[inline]
    pub fn instant<const N: usize>(&self, kind: Kind, fields: [u64; N]) -> u64 {
        let ticks = clock::now();
        if let (Kind::Mark | Kind::Recording, Some(&code)) = (kind, fields.first()) {
            self.announce_switch(ticks, kind, code);
        }
        self.instant_at(ticks, kind, fields)
    }

    #[cold]
    fn announce_switch(&self, ticks: u64, kind: Kind, code: u64) {
        let common = &self.session.common;
        let is_past_limit = common.limit.reached_at().is_some_and(|it| it < ticks);
        if is_past_limit && self.session.is_recording_this_process() {
            let _undisturbed = Undisturbed::enter();
            common.switches.add(common.time_of(ticks), kind, code);
        }
    }

    #[inline]
    pub fn begin_at<const N: usize>(&self, ticks: u64, kind: Kind, fields: [u64; N]) -> u64 {
        self.record(ticks, Tag::new(kind, Phase::Begin), fields)
    }

    #[inline]
    pub fn end_at<const N: usize>(&self, ticks: u64, kind: Kind, fields: [u64; N]) -> u64 {
        self.record(ticks, Tag::new(kind, Phase::End), fields)
    }

    #[inline]
    pub fn instant_at<const N: usize>(&self, ticks: u64, kind: Kind, fields: [u64; N]) -> u64 {
        self.record(ticks, Tag::new(kind, Phase::Instant), fields)
    }

    /// A region is about to start, perhaps in a child of `_Fork`.
    #[inline]
    pub fn prepare_for_region(&self) {
        self.shared.ring.unshare_in_child();
    }

    /// A region has ended, after which a worker process may be killed at any moment.
    #[inline]
    pub fn prepare_for_kill(&self, now: u64) {
        if let Some(journal) = &self.session.common.journal
            && journal.is_flush_due(now)
        {
            self.pause(|| journal.run_flush(|| self.session.flush_without_look()));
        }
    }

    /// The `callers` field for an event of `kind` whose site or caller is `address`.
    #[inline]
    pub fn callers(&self, kind: Kind, address: u64) -> u64 {
        (self.stacks.as_ref()).map_or(0, |stacks| stacks.callers(kind, address))
    }

    /// The thread becomes a worker of a region, so its stacks continue the region's `callers`.
    #[inline]
    pub fn work_for(&self, callers: u64) {
        self.stacks.as_ref().inspect(|it| it.set_opener(callers));
    }

    /// Lists a lock as held, for [`crate::Trace::holds`]. It writes no record and reads no clock.
    #[inline]
    pub fn hold(&self, lock: u64, caller: u64) {
        self.shared.held.add(lock, caller);
    }

    #[inline]
    pub fn let_go(&self, lock: u64) {
        self.shared.held.remove(lock);
    }

    /// Records a [`Kind::Usage`], unless the last was under 500 µs before `now`.
    #[inline]
    pub fn sample_usage(&self, now: u64) {
        if now >= self.next_usage.get() {
            self.usage_at(now);
        }
    }

    /// Records a [`Kind::Usage`].
    pub fn force_usage(&self) {
        self.usage_at(clock::now());
    }

    #[cold]
    fn usage_at(&self, ticks: u64) {
        self.next_usage.set(ticks.saturating_add(self.usage_period));
        let [kernel, faults, runnable] = self.usage.as_ref().map_or([0; 3], ThreadUsage::read);
        // Reading this clock makes the kernel notice that a time slice is over. The wait that follows
        // lies after the stamp, so it must be left to the next record.
        let cpu_nanoseconds = clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
        // SAFETY: the call has no arguments.
        let cpu = unsafe { libc::sched_getcpu() }.max(0) as u64;
        let [cycles, instructions, misses] = self
            .counters
            .as_ref()
            .and_then(|it| it.read(cpu_nanoseconds))
            .unwrap_or_default();
        self.instant_at(
            ticks,
            Kind::Usage,
            [
                cpu_nanoseconds,
                cpu,
                cycles,
                instructions,
                misses,
                kernel,
                faults,
                runnable,
            ],
        );
    }

    #[inline(always)]
    fn record<const N: usize>(&self, ticks: u64, tag: Tag, fields: [u64; N]) -> u64 {
        let written = self.shared.ring.push(ticks, tag, fields);
        if written >= self.checkpoint.get() {
            self.make_room(written, tag);
        }
        ticks
    }

    /// Makes sure of room until the next checkpoint.
    #[cold]
    fn make_room(&self, written: u64, tag: Tag) {
        self.checkpoint.set(written + STRIDE_WORDS);
        match self.unsaved_words() {
            words if words >= OWN_UNSAVED_WORDS.end => journal::want_flush(),
            words if words >= OWN_UNSAVED_WORDS.start => self.next_drain.set(0),
            _ => {}
        }
        let room = self.shared.ring.room();
        if room < NEEDED_WORDS {
            self.drain();
        } else if room <= RING_WORDS as u64 / 2 {
            self.next_drain.set(0);
            // Devices and MPI write some records late. A drain's own would make their stamps later.
            if tag.kind() >= Some(Kind::Target) {
                self.session.flusher_wake_up.send();
            }
        }
    }

    /// 0 unless a journal counts on them.
    fn unsaved_words(&self) -> u64 {
        let (ring, session) = (&self.shared.ring, self.session);
        let is_live = || session.is_recording() && session.common.limit.reached_at().is_none();
        (ring.slot().filter(|_| is_live())).map_or(0, |slot| slot.unsaved(ring.written()))
    }

    #[cold]
    fn drain_if_worthwhile(&self, now: u64, kind: Kind) {
        let period = DRAIN_PERIOD_MICROSECONDS * clock::ticks_per_microsecond();
        self.next_drain.set((now + 1).next_multiple_of(period));
        let meets_team = matches!(kind, Kind::Barrier | Kind::ImplicitTask);
        if meets_team && self.unsaved_words() >= OWN_UNSAVED_WORDS.start {
            self.pause(|| self.save());
        } else if RING_WORDS as u64 - self.shared.ring.room() >= LEAST_DRAINED_WORDS {
            self.drain();
        }
    }

    /// Leaves room until the next checkpoint.
    fn drain(&self) {
        self.pause(|| {
            if !self.session.is_recording_this_process() || !self.drain_to_flusher() {
                self.shared.ring.discard();
            }
        });
    }

    /// Records how long the recorder's own `work` took.
    fn pause(&self, work: impl FnOnce()) {
        let start = clock::now();
        work();
        self.begin_at(start, Kind::RingFull, []);
        self.end(Kind::RingFull, []);
    }

    fn save(&self) {
        if self.session.is_recording_this_process() {
            let _undisturbed = Undisturbed::enter();
            let mut drainer = lock(&self.shared.drainer);
            drainer.drain(&self.shared.ring);
            drainer.end_chunk(0);
            drop(drainer);
            self.session.save_lane(&self.shared);
        }
    }

    /// False means that the trace has ended.
    fn drain_to_flusher(&self) -> bool {
        let (_undisturbed, ring) = (Undisturbed::enter(), &self.shared.ring);
        let drainer = match ring.room() < NEEDED_WORDS {
            true => Some(lock(&self.shared.drainer)),
            // Then the flusher is at it.
            false => self.shared.drainer.try_lock().ok(),
        };
        let pending = drainer.map_or(0, |mut drainer| {
            drainer.drain(ring);
            // A chunk that filled up would be compressed at a moment of its own.
            drainer.end_chunk(CHUNK_BYTES / 2);
            drainer.pending_bytes()
        });
        if pending >= 2 * PENDING_BYTES {
            return self.session.drain();
        } else if pending >= PENDING_BYTES {
            self.session.flusher_wake_up.send();
        }
        true
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let _undisturbed = Undisturbed::enter();
        (self.counters, self.usage, self.stacks) = (None, None, None);
        self.shared.ring.close();
        // The flusher frees the ring.
        self.session.flusher_wake_up.send();
    }
}
