//! Where one thread stands in its team's worksharing constructs.

use super::plan::Plan;
use super::workshare::{Link, Workshare};
use std::cell::Cell;
use std::ptr::NonNull;

pub struct Cursor {
    /// The latest construct. The thread keeps it alive until it enters the next.
    pub link: Cell<Option<NonNull<Link>>>,
    /// A copy of that construct's plan, away from the lines that other threads write.
    pub plan: Cell<Plan>,
    /// The chunks that this thread has had.
    pub taken: Cell<u64>,
    /// Set once it must get no further chunk.
    pub is_done: Cell<bool>,
    /// Chunks below this number are plain: whole, unrecorded, and had by one step of the counter.
    pub plain_until: Cell<u64>,
    /// A number that it has drawn past those, on its way to the slower path.
    pub drawn: Cell<Option<u64>>,
    /// When it last began to draw on the counter.
    pub joined: Cell<Option<Reading>>,
    /// The number and the start of the guided chunk after its last.
    pub guided: Cell<(u64, u64)>,
    /// The iterations for which it has yet to pass on the ordered turn.
    pub turn: Cell<Option<(u64, u64)>>,
    /// The `single` constructs that it has met in this region.
    pub singles: Cell<u64>,
}

/// Where a dynamic loop's counter stood at some time.
#[derive(Clone, Copy)]
pub struct Reading {
    pub chunk: u64,
    pub ticks: u64,
}

impl Cursor {
    #[inline]
    pub fn new() -> Self {
        Self {
            link: Cell::new(None),
            plan: Cell::new(Plan::empty()),
            taken: Cell::new(0),
            is_done: Cell::new(true),
            plain_until: Cell::new(0),
            drawn: Cell::new(None),
            joined: Cell::new(None),
            guided: Cell::new((0, 0)),
            turn: Cell::new(None),
            singles: Cell::new(0),
        }
    }

    #[inline]
    pub fn workshare(&self) -> Option<&Workshare> {
        // SAFETY: the thread has not departed from the link.
        self.link.get().map(|link| unsafe { &link.as_ref().value })
    }
}
