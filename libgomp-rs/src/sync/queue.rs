//! A queue of ready tasks: each thread's deque, and the team's global queue.
//!
//! It has a lock, since a waiter must look at a task before it takes it and must reach one that
//! lies behind others. A lock-free deque allows neither, and also costs a fence per pop.

use super::backlog::Backlog;
use super::primitive::{Arc, AtomicU32};
use super::spin_lock::SpinLock;
use crossbeam_utils::CachePadded;
use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::sync::atomic::Ordering::Relaxed;

pub trait Timed {
    /// When it was queued, on a clock that wraps, if that was noted.
    fn queued_at(&self) -> Option<NonZeroU32>;
}

/// `len`, `pushes` and `oldest` are written under the lock and read without it, as hints. The fences of the
/// sleep protocol make them exact for a thread that is about to sleep.
pub struct Queue<T> {
    len: AtomicU32,
    pushes: AtomicU32,
    oldest: AtomicU32,
    tasks: SpinLock<Tasks<T>>,
    backlog: Arc<CachePadded<Backlog>>,
}

struct Tasks<T> {
    ordinary: VecDeque<T>,
    /// By priority; none of these is empty.
    urgent: BTreeMap<u32, VecDeque<T>>,
    /// Its part of the backlog.
    reported: u32,
}

impl<T> Default for Tasks<T> {
    fn default() -> Self {
        Self {
            ordinary: VecDeque::new(),
            urgent: BTreeMap::new(),
            reported: 0,
        }
    }
}

impl<T: Timed> Queue<T> {
    pub fn new(backlog: Arc<CachePadded<Backlog>>) -> Self {
        Self {
            len: AtomicU32::new(0),
            pushes: AtomicU32::new(0),
            oldest: AtomicU32::new(0),
            tasks: SpinLock::default(),
            backlog,
        }
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.len.load(Relaxed)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Changes with each push. A search that failed need not be repeated until then.
    #[inline]
    pub fn version(&self) -> u32 {
        self.pushes.load(Relaxed)
    }

    /// When its first ordinary task was queued.
    #[inline]
    pub fn oldest(&self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.oldest.load(Relaxed))
    }

    #[inline]
    fn note_oldest(&self, tasks: &Tasks<T>) {
        let oldest = tasks.ordinary.front().and_then(T::queued_at);
        self.oldest
            .store(oldest.map_or(0, NonZeroU32::get), Relaxed);
    }

    #[inline]
    pub fn push(&self, task: T, priority: u32) {
        self.tasks.with(|tasks| {
            match priority {
                0 => tasks.ordinary.push_back(task),
                _ => tasks.urgent.entry(priority).or_default().push_back(task),
            }
            self.note_pushed(tasks, 1);
        });
    }

    pub fn extend(&self, batch: impl ExactSizeIterator<Item = T>) {
        self.tasks.with(|tasks| {
            let count = batch.len() as u32;
            tasks.ordinary.extend(batch);
            self.note_pushed(tasks, count);
        });
    }

    #[inline]
    fn note_pushed(&self, tasks: &mut Tasks<T>, count: u32) {
        if self.is_empty() {
            self.note_oldest(tasks);
        }
        self.len.store(self.len() + count, Relaxed);
        self.backlog.report(&mut tasks.reported, self.len());
        self.pushes.store(self.version().wrapping_add(1), Relaxed);
    }

    /// Offers `pick` the tasks of each priority, highest first and oldest at the front, until it
    /// returns something. It may remove tasks, but adds none.
    #[inline]
    pub fn take<R>(&self, mut pick: impl FnMut(&mut VecDeque<T>) -> Option<R>) -> Option<R> {
        self.tasks.with(|tasks| {
            let mut pick_and_count = |level: &mut VecDeque<T>| {
                let before = level.len();
                let picked = pick(level)?;
                (self.len).store(self.len() - (before - level.len()) as u32, Relaxed);
                self.backlog.report(&mut tasks.reported, self.len());
                Some(picked)
            };
            if !tasks.urgent.is_empty() {
                let found = (tasks.urgent.iter_mut().rev()).find_map(|(&priority, level)| {
                    Some((pick_and_count(level)?, priority, level.is_empty()))
                });
                if let Some((picked, priority, emptied)) = found {
                    if emptied {
                        tasks.urgent.remove(&priority);
                    }
                    return Some(picked);
                }
            }
            let picked = pick_and_count(&mut tasks.ordinary)?;
            self.note_oldest(tasks);
            Some(picked)
        })
    }

    /// # Safety
    /// As for [`SpinLock::recover`].
    pub unsafe fn recover(&self) {
        // SAFETY: the caller's contract.
        if unsafe { self.tasks.recover() } {
            self.len.store(0, Relaxed);
        }
    }
}
