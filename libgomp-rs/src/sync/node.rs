//! A task's place in the graph of dependences.

use super::primitive::{Arc, AtomicBool, AtomicU64};
use super::spin_lock::SpinLock;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// More than any node has predecessors.
const UNSEALED: u64 = 1 << 62;

/// 1. `finished` changes, and edges are added, only under the `successors` lock. So an edge is
///    either refused or seen by [`Node::finish`].
/// 2. `unmet` holds `UNSEALED` in place of the edges until the creator has counted them all.
///    Exactly one decrement, the creator's or a predecessor's, then takes it to zero.
/// 3. Those decrements are AcqRel, and `finished` is Release and Acquire, so a ready node's thread
///    sees all that its predecessors did.
pub struct Node<T> {
    unmet: AtomicU64,
    finished: AtomicBool,
    /// A hint that the creator waits for this very task.
    pub is_awaited: AtomicBool,
    successors: SpinLock<SmallVec<[Arc<Node<T>>; 4]>>,
    /// What to start when the node becomes ready.
    pub waiter: T,
}

impl<T> Node<T> {
    pub fn new(waiter: T) -> Arc<Self> {
        Arc::new(Self {
            unmet: AtomicU64::new(UNSEALED),
            finished: AtomicBool::new(false),
            is_awaited: AtomicBool::new(false),
            successors: SpinLock::default(),
            waiter,
        })
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.finished.load(Acquire)
    }

    /// Makes the unsealed `successor` wait for this node. Returns false if that took no new edge.
    pub fn precede(&self, successor: &Arc<Self>) -> bool {
        if self.is_finished() || std::ptr::eq(self, &**successor) {
            return false;
        }
        self.successors.with(|successors| {
            let known = (successors.last()).is_some_and(|last| Arc::ptr_eq(last, successor));
            let needed = !known && !self.finished.load(Relaxed);
            if needed {
                successors.push(successor.clone());
            }
            needed
        })
    }

    /// Declares that `edges` calls of [`Node::precede`] returned true for this node. Returns
    /// whether it is ready, in which case no predecessor will release it.
    pub fn seal(&self, edges: u64) -> bool {
        let excess = UNSEALED - edges;
        self.unmet.fetch_sub(excess, AcqRel) == excess
    }

    /// Whether anything waits for it.
    pub fn has_successors(&self) -> bool {
        self.successors.with(|successors| !successors.is_empty())
    }

    pub fn is_ready(&self) -> bool {
        self.unmet.load(Acquire) == 0
    }

    /// Calls `release` for each successor that this makes ready, oldest first.
    pub fn finish(&self, mut release: impl FnMut(&T)) {
        let successors = self.successors.with(|successors| {
            self.finished.store(true, Release);
            std::mem::take(successors)
        });
        for successor in successors {
            if successor.unmet.fetch_sub(1, AcqRel) == 1 {
                release(&successor.waiter);
            }
        }
    }
}
