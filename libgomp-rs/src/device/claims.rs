//! The mapping table behind its lock, and the claims that let copies proceed outside that lock.
//!
//! OpenMP makes a change of the table and its copies one atomic step. So:
//! 1. Whoever plans copies claims their host bytes under the same hold of the lock, and releases
//!    them when the copies are done.
//! 2. Nobody plans until all the bytes that they name are unclaimed.
//! 3. Nobody waits for a claim while holding one, except a hybrid region on another device, which
//!    holds one on the default device. Only its own device's copies keep it waiting, so there is no deadlock.

use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::lock;
use super::mapping::{Table, overlap};

#[derive(Default)]
pub struct SharedTable {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
pub struct State {
    pub table: Table,
    claims: Vec<(u64, Vec<Range<usize>>)>,
    next_claim: u64,
    waiters: usize,
}

impl State {
    pub fn is_claimed(&self, mut ranges: impl Iterator<Item = Range<usize>>) -> bool {
        let claimed = || self.claims.iter().flat_map(|(_, ranges)| ranges);
        !self.claims.is_empty() && ranges.any(|range| claimed().any(|it| overlap(it, &range)))
    }
}

impl SharedTable {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn lock_unclaimed(
        &self,
        ranges: impl Iterator<Item = Range<usize>> + Clone,
    ) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        while state.is_claimed(ranges.clone()) {
            state.waiters += 1;
            state = (self.released.wait(state)).unwrap_or_else(PoisonError::into_inner);
            state.waiters -= 1;
        }
        state
    }

    /// Claims `ranges` and unlocks.
    pub fn claim(&self, mut state: MutexGuard<'_, State>, ranges: Vec<Range<usize>>) -> Claim<'_> {
        let id = (!ranges.is_empty()).then(|| {
            state.next_claim += 1;
            let id = state.next_claim;
            state.claims.push((id, ranges));
            id
        });
        Claim { table: self, id }
    }
}

#[must_use]
pub struct Claim<'a> {
    table: &'a SharedTable,
    id: Option<u64>,
}

impl Claim<'_> {
    pub fn is_held(&self) -> bool {
        self.id.is_some()
    }

    pub fn release(&mut self) {
        let Some(id) = self.id.take() else { return };
        let mut state = self.table.lock();
        state.claims.retain(|&(other, _)| other != id);
        if state.waiters > 0 {
            self.table.released.notify_all();
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
