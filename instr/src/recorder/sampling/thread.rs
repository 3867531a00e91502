//! One thread's side: it walks its stack, for a sample or for the callers of an event.

use super::frames::{Frames, MOST_FRAMES, has_reached};
use super::messages::{self, StackRing};
use super::timer::Timer;
use super::{early, signal};
use crate::event::{Kind, Sampling};
use crate::format::records::Tag;
use crate::recorder::session::Session;
use crate::unwind::{Registers, Unwinder, Witness};
use crate::{clock, python};
use host_process::private_heap::Scope;
use rustc_hash::FxHashSet;
use std::cell::{Cell, UnsafeCell};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, compiler_fence};

/// Enough to get past the runtime and a wrapper or two. Only a region needs its whole stack, which
/// its workers' samples continue.
const FEW_FRAMES: usize = 10;
/// A recursion may have any number of stacks. Past half of these, new ones keep few frames.
const MOST_IDS: usize = 16 << 10;
const ID_BITS: u32 = 48;
const RECENT_STACKS: usize = 32;

/// Only its own thread uses it, but that may be interrupted by a sample at any point. So whichever
/// finds `is_busy` clear sets it, and has `walker` and the ring's writing end until it clears it.
pub struct ThreadStacks {
    is_busy: AtomicBool,
    walker: UnsafeCell<Walker>,
    /// The id of the stack that opened the region which this thread is a worker of, or 0.
    opener: AtomicU64,
    ring: Arc<StackRing>,
    timer: Cell<Option<Box<Timer>>>,
    session: &'static Session,
}

struct Walker {
    unwinder: Unwinder,
    python: Option<python::Walker>,
    frames: Frames,
    /// The ids whose frames have been sent.
    sent: FxHashSet<u64>,
    recent: Vec<Recent>,
}

/// A stack that has been given its id.
#[derive(Default)]
struct Recent {
    /// All that goes into the id but the frames.
    seed: u64,
    witness: Witness,
    id: u64,
}

impl ThreadStacks {
    /// For the calling thread, with the ring for the collector.
    pub fn start(
        sampling: Sampling,
        session: &'static Session,
    ) -> Option<(Box<Self>, Arc<StackRing>)> {
        // It would report the walk's probes of memory as the program's errors.
        if sampling == Sampling::Valgrind {
            return None;
        }
        python::notice_thread();
        let ring = Arc::<StackRing>::from(StackRing::new()?);
        let stacks = Box::new(Self {
            is_busy: AtomicBool::new(false),
            walker: UnsafeCell::new(Walker {
                unwinder: Unwinder::new(),
                python: python::Walker::new(),
                frames: Frames::new(),
                sent: FxHashSet::default(),
                recent: (0..RECENT_STACKS).map(|_| Recent::default()).collect(),
            }),
            opener: AtomicU64::new(0),
            ring: ring.clone(),
            timer: Cell::new(None),
            session,
        });
        if sampling == Sampling::On && signal::install() {
            early::end_on_this_thread();
            // SAFETY: the box stays until its `drop` has ended the timer.
            let timer = unsafe { Timer::new(std::ptr::from_ref(&*stacks).cast(), Self::sample) };
            stacks.timer.set(timer.inspect(|timer| timer.start()));
        }
        Some((stacks, ring))
    }

    pub fn set_opener(&self, id: u64) {
        self.opener.store(id, Relaxed);
    }

    /// Returns `None` if it has interrupted another call.
    #[inline(always)]
    fn with_walker<T>(&self, work: impl FnOnce(&mut Walker) -> T) -> Option<T> {
        if self.is_busy.load(Relaxed) {
            return None;
        }
        self.is_busy.store(true, Relaxed);
        compiler_fence(SeqCst);
        // SAFETY: the type's invariant.
        let result = work(unsafe { &mut *self.walker.get() });
        compiler_fence(SeqCst);
        self.is_busy.store(false, Relaxed);
        Some(result)
    }

    fn send(&self, frames: &Frames, tag: Tag, [address, second, third]: [u64; 3]) -> bool {
        let fields = [self.opener.load(Relaxed), address, second, third];
        let is_sent = messages::send(&self.ring, frames.as_slice(), clock::now(), tag, fields);
        if self.ring.room() < messages::WORDS as u64 / 2 {
            self.session.flusher_wake_up.send();
        }
        is_sent
    }

    unsafe fn sample(this: *const (), at: Registers, nanoseconds: u64) -> bool {
        // SAFETY: `start` gave the timer this.
        let this = unsafe { &*this.cast::<Self>() };
        if !this.session.is_recording() {
            // SAFETY: only this thread changes the cell, by one store, and ends the timer later.
            unsafe { &*this.timer.as_ptr() }
                .iter()
                .for_each(|it| it.stop());
            return false;
        }
        let is_sent = this.with_walker(|it| {
            if let Some(python) = &mut it.python {
                python.walk_interrupted(|line, text| messages::send_line(&this.ring, line, text));
            }
            let address = (it.frames).fill(&mut it.unwinder, at, usize::MAX, it.python.as_ref());
            this.send(&it.frames, messages::SAMPLE, [address, nanoseconds, 0])
        });
        is_sent == Some(true)
    }

    /// An id for the present stack and the event's `address`, or 0. It is a hash of both, so all
    /// threads agree on it without a shared table.
    #[inline(never)]
    pub fn callers(&self, kind: Kind, address: u64) -> u64 {
        let at = Registers::here();
        // The workers of all regions share the stacks that lead to a lock.
        let opener = (kind == Kind::Parallel).then(|| self.opener.load(Relaxed));
        let mut seed = mix(mix(0, address), opener.unwrap_or(0));
        let id = self.with_walker(|walker| {
            if let Some(python) = walker.python.as_mut().filter(|_| has_lines(kind)) {
                seed = self.mix_in_lines(python, seed);
            }
            let slot = mix(seed, at.sp) as usize % RECENT_STACKS;
            let recent = &walker.recent[slot];
            if recent.seed != seed || !walker.unwinder.is_unchanged(&recent.witness, at) {
                let _heap = Scope::enter();
                let id = self.identify(walker, slot, at, [seed, address], kind);
                (walker.recent[slot].seed, walker.recent[slot].id) = (seed, id);
            }
            walker.recent[slot].id
        });
        id.unwrap_or(0)
    }

    #[inline(never)]
    fn mix_in_lines(&self, python: &mut python::Walker, seed: u64) -> u64 {
        python.walk_in_call(|line, text| {
            let send = || messages::send_line(&self.ring, line, text);
            send() || self.session.drain() && send()
        });
        python.addresses().iter().copied().fold(seed, mix)
    }

    #[inline(never)]
    fn identify(
        &self,
        walker: &mut Walker,
        slot: usize,
        at: Registers,
        [seed, address]: [u64; 2],
        kind: Kind,
    ) -> u64 {
        let whole = (kind == Kind::Parallel).then_some((MOST_FRAMES, MOST_IDS / 2));
        for (frames, most_ids) in whole.into_iter().chain([(FEW_FRAMES, MOST_IDS)]) {
            let (mut hash, mut left) = (seed, frames);
            let python = walker.python.as_ref().filter(|_| has_lines(kind));
            (walker.unwinder).walk_with(&mut walker.recent[slot].witness, at, |address| {
                (hash, left) = (mix(hash, address), left - 1);
                match left == 0 || has_reached(python, address) {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            });
            let id = (hash >> (u64::BITS - ID_BITS)).max(1);
            if walker.sent.contains(&id) {
                return id;
            } else if walker.sent.len() < most_ids {
                walker.frames.fill(&mut walker.unwinder, at, frames, python);
                self.send_callers(walker, [address, id, kind as u64]);
                return id;
            }
        }
        0
    }

    #[cold]
    fn send_callers(&self, walker: &mut Walker, fields: [u64; 3]) {
        let send = || self.send(&walker.frames, messages::CALLERS, fields);
        if !send() && self.session.drain() {
            send();
        }
        walker.sent.insert(fields[1]);
        crate::recorder::journal::want_flush();
    }
}

impl Drop for ThreadStacks {
    fn drop(&mut self) {
        if let Some(timer) = self.timer.take() {
            timer.end();
        }
    }
}

/// A lock is known by its calls within its region, which no line of Python makes.
fn has_lines(kind: Kind) -> bool {
    matches!(kind, Kind::Parallel | Kind::Mpi)
}

#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
