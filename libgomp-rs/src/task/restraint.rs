//! Keeps a thief away from a producer whose tasks take less time than moving them does.
//!
//! Each theft makes room in the producer's deque, so it defers tasks that it would run faster in
//! place.

use crate::state::lineage::Stamp;
use crate::state::task::Task;
use instr::clock;

/// About what a task costs its producer when another core takes it.
const TINY_NANOSECONDS: u64 = 300;
/// Thefts of tiny tasks from one producer, in a row, before the thief holds back.
const STREAK: u32 = 8;
const PAUSE_MICROSECONDS: u64 = 50;

#[derive(Default)]
pub struct Restraint {
    producer: Option<Stamp>,
    /// When the latest tasks were stolen and how many, until the thief comes back for more.
    unjudged: Option<(u64, u64)>,
    streak: u32,
    /// 0 if the thief may steal now.
    until: u64,
}

impl Restraint {
    pub fn note_theft(&mut self, first: &Task, tasks: usize) {
        let producer = first.parent().lineage.stamps().next();
        if std::mem::replace(&mut self.producer, producer) != producer {
            self.streak = 0;
        }
        self.unjudged = Some((clock::now(), tasks as u64));
    }

    pub fn allows_theft(&mut self) -> bool {
        if let Some((stolen_at, tasks)) = self.unjudged.take() {
            let (now, microsecond) = (clock::now(), clock::ticks_per_microsecond());
            let were_tiny = now < stolen_at + tasks * microsecond * TINY_NANOSECONDS / 1000;
            self.streak = if were_tiny {
                self.streak.saturating_add(1)
            } else {
                0
            };
            if self.streak >= STREAK {
                self.until = now + PAUSE_MICROSECONDS * microsecond;
            }
        }
        if self.until != 0 && clock::now() >= self.until {
            self.until = 0;
        }
        self.until == 0
    }
}
