//! Keeps a program's work arrays in the heap from one time step to the next.
//!
//! glibc gives the free top of a heap back to the kernel, so arrays that each step allocates are
//! faulted in anew at each step. A thread that opens regions looks for that now and then. If it
//! finds it, every thread puts a small block, a [`Pin`], at its heap's high-water mark. No setting of
//! malloc's changes, and freeing the pins undoes it all.

mod allocator;
mod pin;
mod plan;
mod usage;

pub use allocator::notice_module;

use crate::settings;
use crate::sync::spin_lock::SpinLock;
use host_process::errno::SavedErrno;
use host_process::fork::PerProcess;
use host_process::private_heap::Scope;
use host_process::seccomp;
use host_process::uncancellable::Uncancellable;
use instr::clock;
use pin::{Pin, Pins};
use plan::{Bounds, Plan};
use std::cell::Cell;
use std::mem::replace;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use usage::{Inquiry, Memory};

/// Between two looks, which take one system call unless there is something to do. It is just under
/// the coarse clock's usual step.
const LOOK_NANOSECONDS: u64 = 3_900_000;
/// Finding out how much memory is left takes several files.
const LOOKS_PER_LIMIT: u32 = 64;
/// Fewer faults than one in this time cost under 1%.
const MICROSECONDS_PER_FAULT: u64 = 100;
/// A survey of the heaps waits up to this many times as long as the last one took. That bounds
/// their cost where the faults have another cause.
const LONGEST_BACK_OFF: u64 = 512;
/// The first plan may fall short, as arrays do not pack as tightly as its room. But each raises the
/// high-water marks a little, so there are no more until the program has raised them.
const PLANS_PER_SIZE: u8 = 2;

static NEXT_LOOK: AtomicU64 = AtomicU64::new(0);
/// Changes with each plan. It only tells threads to look at [`SHARED`].
static PLANS: AtomicU32 = AtomicU32::new(0);
static SHARED: PerProcess<SpinLock<Shared>> = PerProcess::new();

#[derive(Default)]
struct Shared {
    /// `None` while a thread is using it.
    watch: Option<Watch>,
    has_watch: bool,
    /// What has yet to be pinned.
    plan: Plan,
    pins: Pins,
}

/// For a thread that is about to open an outermost region, at the time `coarse` of [`clock::coarse`].
#[inline]
pub fn watch(coarse: u64) {
    if coarse >= NEXT_LOOK.load(Relaxed) {
        look(coarse);
    }
}

#[cold]
#[inline(never)]
fn look(coarse: u64) {
    let _as_it_was = (SavedErrno::new(), Uncancellable::new());
    if !settings::get().keeps_work_arrays
        || !allocator::is_glibcs_default()
        || seccomp::has_new_filter()
    {
        NEXT_LOOK.store(u64::MAX, Relaxed);
        if Pins::exist() {
            release();
        }
        return;
    }
    let last = NEXT_LOOK.swap(coarse + LOOK_NANOSECONDS, Relaxed);
    let (is_first, is_own_turn) = (last == 0, last <= coarse);
    // A block of ours at the top of glibc's heap would be a pin that is never freed. Those of the
    // first region lie among the runtime's others, and a program of one region pays for no more.
    let _heap = (!is_first).then(Scope::enter);
    // They are a parent's, which knew when to free them.
    if SHARED.existing().is_none() && Pins::exist() {
        release();
    }
    let take = |shared: &mut Shared| match replace(&mut shared.has_watch, true) {
        true => shared.watch.take(),
        false => Some(Watch::default()),
    };
    if let Some(mut watch) = SHARED.get().with(take) {
        if !is_first && is_own_turn {
            watch.look(clock::now());
        }
        SHARED.get().with(|shared| shared.watch = Some(watch));
    }
}

/// The heap that a thread allocates from.
#[derive(Default)]
pub struct OwnHeap {
    plans_seen: Cell<u32>,
}

impl OwnHeap {
    /// For every thread that begins its part of a region.
    #[inline]
    pub fn follow_plan(&self) {
        if self.plans_seen.get() != PLANS.load(Relaxed) {
            self.pin_own_heap();
        }
    }

    #[cold]
    #[inline(never)]
    fn pin_own_heap(&self) {
        let _as_it_was = (SavedErrno::new(), Scope::enter());
        let (plans, has_main_heap) = (PLANS.load(Relaxed), pin::has_main_heap());
        self.plans_seen.set(plans);
        let room = SHARED.get().with(|it| it.plan.take(has_main_heap));
        if let Some(pin) = room.and_then(Pin::above) {
            // One that a release has overtaken is dropped outside the lock.
            let keep = |shared: &mut Shared| match PLANS.load(Relaxed) == plans {
                true => {
                    shared.pins.push(pin);
                    None
                }
                false => Some(pin),
            };
            SHARED.get().with(keep);
        }
    }
}

/// Returns the pins of the plan before.
fn adopt(plan: Plan) -> Vec<Pin> {
    SHARED.get().with(|shared| {
        PLANS.fetch_add(1, Relaxed);
        shared.plan = plan;
        shared.pins.take_all()
    })
}

fn release() {
    let pins = adopt(Plan::default());
    if !pins.is_empty() {
        drop(pins);
        pin::trim_heaps();
    }
}

/// What the process's faults and memory have been.
#[derive(Default)]
struct Watch {
    inquiry: Inquiry,
    looked_at: u64,
    faults: u64,
    /// As of the last look that found many faults.
    resident: u64,
    /// `None` while there are no pins.
    bounds: Option<Bounds>,
    looks: u32,
    back_off: u64,
    next_survey: u64,
    /// Since the heaps last grew.
    plans: u8,
    /// The sum of the high-water marks once those plans had been followed.
    settled_size: Option<u64>,
}

impl Watch {
    fn look(&mut self, now: u64) {
        let is_first = self.looked_at == 0;
        let ticks = now.saturating_sub(replace(&mut self.looked_at, now));
        let faults = usage::faults();
        let faults = faults.saturating_sub(replace(&mut self.faults, faults));
        let has_many = faults * MICROSECONDS_PER_FAULT * clock::ticks_per_microsecond() >= ticks;
        let is_wanted = is_first || has_many || self.bounds.is_some();
        let Some(memory) = is_wanted.then(Memory::now).flatten() else {
            return;
        };
        let growth = memory.resident.saturating_sub(self.resident);
        // From a look between a step's `free` and the next, all of that one's faults seem growth.
        if is_first || has_many {
            self.resident = memory.resident;
        }
        let are_repeated =
            has_many && !is_first && 2 * growth <= faults * host_process::page_size() as u64;
        self.looks = self.looks.wrapping_add(1);
        let limit = || match self.looks.is_multiple_of(LOOKS_PER_LIMIT) {
            true => usage::limit(),
            false if usage::is_capped() => 0,
            false => u64::MAX,
        };
        if self.bounds.is_some_and(|it| it.are_passed(memory, limit())) {
            (self.bounds, self.plans, self.settled_size) = (None, 0, None);
            release();
        } else if are_repeated && now >= self.next_survey {
            self.survey(memory);
            self.back_off = (2 * self.back_off).clamp(1, LONGEST_BACK_OFF);
            self.next_survey = now + self.back_off * clock::now().saturating_sub(now);
        }
    }

    fn survey(&mut self, memory: Memory) {
        let heaps = self.inquiry.heaps();
        if self.plans == PLANS_PER_SIZE {
            let size = heaps.iter().map(|heap| heap.most).sum();
            // Growth since the last plan, as in a first step, is already part of the settled size.
            let given_back = heaps.first().map_or(0, usage::Heap::given_back);
            let is_outgrown = |it: &mut Shared| it.pins.is_main_outgrown(given_back);
            if size <= *self.settled_size.get_or_insert(size) && !SHARED.get().with(is_outgrown) {
                return;
            }
            (self.plans, self.settled_size) = (0, None);
        }
        let plan = Plan::new(&heaps, memory, usage::limit());
        self.bounds = plan.bounds(memory);
        self.plans += u8::from(!plan.is_empty());
        drop(adopt(plan));
        // What the old pins have let go of is faulted in once more, and that is no news.
        self.resident = Memory::now().unwrap_or(memory).resident;
    }
}
