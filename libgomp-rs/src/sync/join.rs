//! Counts the unfinished tasks that one thread, the owner, may wait for.

use super::parker::Parker;
use super::primitive::{AtomicU64, Line};
use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

const ORPHANED: u64 = 1;
const UNIT: u64 = 2;

/// 1. The unfinished units are `shared + unpublished`, wrapping. Only the owner touches
///    `unpublished`, or a thread that has seized its private tasks. So a producer does not write the line that its consumers do.
/// 2. The owner publishes before it sleeps or leaves. From then on `shared` is exact, and the
///    thread that takes it to zero wakes the owner or, if `ORPHANED`, frees the count.
/// 3. A finisher's decrement (Release) pairs with the owner's load and with the last decrement
///    (Acquire). After it, the count may be freed at any moment.
pub struct Join {
    owner: &'static Parker,
    shared: Line<AtomicU64>,
    unpublished: Line<Cell<u64>>,
}

#[must_use]
#[derive(Debug, PartialEq, Eq)]
pub enum Remains {
    /// Another thread will free the count.
    Others,
    /// The count is an orphan and has reached zero: the caller frees it.
    Nothing,
}

impl Join {
    #[inline]
    pub fn new(owner: &'static Parker) -> Self {
        Self {
            owner,
            shared: Line(AtomicU64::new(0)),
            unpublished: Line(Cell::new(0)),
        }
    }

    /// Adds a unit. Only the owner calls this.
    #[inline]
    pub fn add(&self) {
        self.unpublished.set(self.unpublished.get() + UNIT);
    }

    /// Adds a unit from any thread, while something else still keeps the owner waiting.
    #[inline]
    pub fn share(&self) {
        self.shared.fetch_add(UNIT, Relaxed);
    }

    /// Only the owner calls this.
    #[inline]
    pub fn unfinished(&self) -> u64 {
        (self.shared.load(Acquire)).wrapping_add(self.unpublished.get()) / UNIT
    }

    /// Whether the owner has left. The caller holds a unit.
    #[inline]
    pub fn is_orphaned(&self) -> bool {
        self.shared.load(Relaxed) & ORPHANED != 0
    }

    /// Asks for a wake-up at zero. Only the owner calls this.
    #[inline]
    pub fn publish(&self) {
        let unpublished = self.unpublished.replace(0);
        if unpublished != 0 {
            self.shared.fetch_add(unpublished, Relaxed);
        }
    }

    /// Leaves the count to its last finisher.
    ///
    /// # Safety
    /// The owner calls this once, and uses `this` again only to free it.
    pub unsafe fn orphan(this: *const Self) -> Remains {
        // SAFETY: nobody frees the count before this addition (2).
        let (unpublished, shared) = unsafe { ((*this).unpublished.get(), &(*this).shared) };
        match (shared.fetch_add(unpublished | ORPHANED, AcqRel)).wrapping_add(unpublished) {
            0 => Remains::Nothing,
            _ => Remains::Others,
        }
    }

    /// Finishes a unit, on the thread whose parker is `finisher`.
    ///
    /// # Safety
    /// The caller holds a unit, and uses `this` again only to free it.
    #[inline]
    pub unsafe fn finish(this: *const Self, finisher: &Parker) -> Remains {
        // SAFETY: the unit keeps the count alive until the decrement (3).
        let (owner, shared) = unsafe { ((*this).owner, &(*this).shared) };
        let before = shared.fetch_sub(UNIT, AcqRel);
        if before == UNIT | ORPHANED {
            return Remains::Nothing;
        }
        if before == UNIT && !std::ptr::eq(owner, finisher) {
            owner.unpark();
        }
        Remains::Others
    }
}
