//! Carries a stream of small values to another thread, in batches and in bounded memory.

use std::sync::mpsc::{self, SyncSender};

const BATCH_LENGTH: usize = 4096;
const BATCHES_IN_FLIGHT: usize = 4;

pub struct Sender<T> {
    batch: Vec<T>,
    full: SyncSender<Vec<T>>,
    emptied: mpsc::Receiver<Vec<T>>,
    is_heard: bool,
}

pub struct Receiver<T> {
    full: mpsc::Receiver<Vec<T>>,
    emptied: mpsc::Sender<Vec<T>>,
}

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (send_full, full) = mpsc::sync_channel(BATCHES_IN_FLIGHT);
    let (send_emptied, emptied) = mpsc::channel();
    let sender = Sender {
        batch: Vec::new(),
        full: send_full,
        emptied,
        is_heard: true,
    };
    let receiver = Receiver {
        full,
        emptied: send_emptied,
    };
    (sender, receiver)
}

impl<T> Sender<T> {
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        self.batch.push(value);
        if self.batch.len() == BATCH_LENGTH {
            self.flush();
        }
    }

    /// False soon after the receiver has gone.
    pub fn is_heard(&self) -> bool {
        self.is_heard
    }

    #[cold]
    fn flush(&mut self) {
        let next = self.emptied.try_recv().unwrap_or_default();
        let batch = std::mem::replace(&mut self.batch, next);
        self.is_heard = self.full.send(batch).is_ok();
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl<T> Receiver<T> {
    /// Hands each batch to `take`, until the sender has gone or `take` returns false.
    pub fn drain(self, mut take: impl FnMut(&[T]) -> bool) {
        for mut batch in &self.full {
            if !take(&batch) {
                break;
            }
            batch.clear();
            // The sender may have gone, and needs no more room.
            let _ = self.emptied.send(batch);
        }
    }
}
