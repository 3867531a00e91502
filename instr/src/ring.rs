//! The queue between one thread and whoever drains it.

use crate::event::MAX_FIELDS;
use crate::format::records::Tag;
use crate::word::Word;
use crossbeam_utils::CachePadded;
use std::alloc::{Layout, alloc};
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A lane's ring, of 256 KiB: about 10 ms of tasks that take 10 µs.
pub const RING_WORDS: usize = 1 << 15;
/// A record is a word with its tag and number of fields, then its time, then the fields.
const HEAD_WORDS: u64 = 2;
pub const MAX_RECORD_WORDS: u64 = HEAD_WORDS + MAX_FIELDS as u64;

/// 1. Only the owner stores `written`, and one drainer at a time stores `drained`. Both only
///    grow, and the owner keeps `written - drained <= WORDS`.
/// 2. Words `drained..written` (modulo `WORDS`) are the drainer's, and the rest the owner's.
/// 3. The owner fills a record, then stores `written` (Release). The drainer's Acquire load of it
///    therefore sees whole records.
/// 4. The drainer reads records, then stores `drained` (Release). The owner's Acquire load of it
///    therefore never lets it overwrite a word that is being read.
/// 5. The owner stores `closed` (Release) after its last record. A drainer that acquires it
///    before it loads `written` therefore leaves nothing behind.
#[repr(C)]
pub struct Ring<const WORDS: usize, W = AtomicU64> {
    written: CachePadded<W>,
    drained: CachePadded<W>,
    closed: W,
    words: [W; WORDS],
}

impl<const WORDS: usize, W: Word> Ring<WORDS, W> {
    /// Returns `None` if memory is short.
    pub fn new() -> Option<Box<Self>> {
        // SAFETY: every field is written before the box is made. A whole ring may not fit the stack.
        unsafe {
            let ring = NonNull::new(alloc(Layout::new::<Self>()))?
                .cast::<Self>()
                .as_ptr();
            (&raw mut (*ring).written).write(CachePadded::new(W::new(0)));
            (&raw mut (*ring).drained).write(CachePadded::new(W::new(0)));
            (&raw mut (*ring).closed).write(W::new(0));
            let words = (&raw mut (*ring).words).cast::<W>();
            // Not zero, so that the pages are touched now and not during the program's work.
            (0..WORDS).for_each(|at| words.add(at).write(W::new(u64::MAX)));
            Some(Box::from_raw(ring))
        }
    }

    /// Makes one that nobody uses as good as new.
    pub fn reset(&self) {
        let all = [&*self.written, &*self.drained, &self.closed].into_iter();
        all.chain(&self.words)
            .for_each(|word| word.store(0, Relaxed));
    }

    #[inline(always)]
    fn word(words: &[W; WORDS], position: u64) -> &W {
        &words[position as usize % WORDS]
    }

    /// For the owner, who has made sure of the room. Returns the words ever written.
    #[inline(always)]
    pub fn push<const N: usize>(&self, ticks: u64, tag: Tag, fields: [u64; N]) -> u64 {
        const { assert!(N <= MAX_FIELDS) };
        let (words, start) = (&self.words, self.written.load(Relaxed));
        Self::word(words, start).store(u64::from(tag.0) | (N as u64) << 8, Relaxed);
        Self::word(words, start + 1).store(ticks, Relaxed);
        for (index, field) in fields.into_iter().enumerate() {
            Self::word(words, start + HEAD_WORDS + index as u64).store(field, Relaxed);
        }
        let end = start + HEAD_WORDS + N as u64;
        self.written.store(end, Release);
        end
    }

    /// For the owner: the words that it may write.
    pub fn room(&self) -> u64 {
        WORDS as u64 - (self.written.load(Relaxed) - self.drained.load(Acquire))
    }

    pub fn close(&self) {
        self.closed.store(1, Release);
    }

    /// For the drainer: the records so far.
    #[inline(always)]
    pub fn cursor(&self) -> Cursor<'_, WORDS, W> {
        let is_open = self.closed.load(Acquire) == 0;
        Cursor {
            ring: self,
            end: self.written.load(Acquire),
            start: self.drained.load(Relaxed),
            is_open,
        }
    }

    pub fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    /// For the drainer.
    pub fn drained(&self) -> u64 {
        self.drained.load(Relaxed)
    }

    /// The records from `start` on, drained or not, in a ring that nobody writes any more.
    pub fn entries_from(&self, start: u64) -> impl Iterator<Item = Entry<'_, WORDS, W>> {
        let mut cursor = Cursor {
            start,
            ..self.cursor()
        };
        std::iter::from_fn(move || cursor.peek().inspect(|entry| cursor.pass(entry)))
    }

    /// For the owner, once nobody will drain again.
    pub fn discard(&self) {
        self.drained.store(self.written.load(Relaxed), Relaxed);
    }
}

/// A drainer's place in a ring.
pub struct Cursor<'a, const WORDS: usize, W = AtomicU64> {
    ring: &'a Ring<WORDS, W>,
    start: u64,
    end: u64,
    is_open: bool,
}

impl<'a, const WORDS: usize, W: Word> Cursor<'a, WORDS, W> {
    #[inline(always)]
    pub fn peek(&self) -> Option<Entry<'a, WORDS, W>> {
        let (words, start) = (&self.ring.words, self.start);
        if start >= self.end {
            return None;
        }
        let head = Ring::word(words, start).load(Relaxed);
        let ticks = Ring::word(words, start + 1).load(Relaxed);
        Some(Entry {
            ticks,
            tag: Tag(head as u8),
            count: usize::from((head >> 8) as u8),
            words,
            start,
        })
    }

    /// Moves past the entry that [`Cursor::peek`] gave.
    #[inline(always)]
    pub fn pass(&mut self, entry: &Entry<WORDS, W>) {
        self.start += HEAD_WORDS + entry.count as u64;
    }

    /// Gives the owner what has been passed, and says whether more records may come.
    pub fn finish(self) -> bool {
        self.ring.drained.store(self.start, Release);
        self.is_open || self.start < self.end
    }
}

/// A record that is still in its ring.
pub struct Entry<'a, const WORDS: usize, W> {
    pub ticks: u64,
    pub tag: Tag,
    pub count: usize,
    words: &'a [W; WORDS],
    start: u64,
}

impl<const WORDS: usize, W: Word> Entry<'_, WORDS, W> {
    #[inline(always)]
    pub fn field(&self, index: usize) -> u64 {
        Ring::word(self.words, self.start + HEAD_WORDS + index as u64).load(Relaxed)
    }

    #[inline(always)]
    pub fn fields(&self) -> [u64; MAX_FIELDS] {
        std::array::from_fn(|at| if at < self.count { self.field(at) } else { 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;
    use loom::thread;

    const WORDS: usize = 4;
    const RECORDS: u64 = 3;

    /// Loom never lets a load see a later store, so it cannot find a breach of rule 4 in atomic
    /// words. `shadow` is touched along with them, and makes that a data race.
    struct Model {
        ring: Box<Ring<WORDS, loom::sync::atomic::AtomicU64>>,
        shadow: UnsafeCell<()>,
    }

    #[test]
    fn every_record_arrives_once_and_whole_across_wraps_and_closing() {
        loom::model(|| {
            let model = Arc::new(Model {
                ring: Ring::new().unwrap(),
                shadow: UnsafeCell::new(()),
            });
            let owner = model.clone();
            // Neither side spins, since loom cannot bound two threads that wait for each other.
            let owner = thread::spawn(move || {
                let mut pushed = Vec::new();
                for number in 0..RECORDS {
                    if owner.ring.room() > HEAD_WORDS {
                        owner.shadow.with_mut(|_| ());
                        owner.ring.push(number, Tag(number as u8), [100 + number]);
                        pushed.push((number, number as u8, 1, 100 + number));
                    }
                }
                owner.ring.close();
                pushed
            });
            let mut seen = Vec::new();
            let mut drain = || {
                let mut cursor = model.ring.cursor();
                while let Some(entry) = cursor.peek() {
                    model.shadow.with(|_| ());
                    seen.push((entry.ticks, entry.tag.0, entry.count, entry.field(0)));
                    cursor.pass(&entry);
                }
                cursor.finish()
            };
            let is_open = drain() && drain();
            let pushed = owner.join().unwrap();
            assert!(!(is_open && drain()));
            assert_eq!(seen, pushed);
        });
    }
}
