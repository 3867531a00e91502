//! The mapping table behind its lock, and the claims that let copies proceed outside that lock.
//!
//! OpenMP makes a change of the table and its copies one atomic step. So:
//! 1. Whoever plans copies claims their host bytes under the same hold of the lock, and releases
//!    them when the copies are done.
//! 2. Nobody plans until all the bytes that they name are unclaimed.
//! 3. Nobody waits for a claim while holding one, except a hybrid region, which holds one on its
//!    default device while it runs on another. That other was nobody's default device when it took
//!    the region, so such waits form no cycle.

use std::ops::Range;

use host_process::fork::Process;

use super::fork::{Guard, Monitor};
use super::mapping::{MappingId, Table, overlap};

pub struct SharedTable(Monitor<State>);

pub struct State {
    pub table: Table,
    /// Whose threads hold the claims and wait for them.
    process: Process,
    claims: Vec<Claimed>,
    next_claim: u64,
    waiters: usize,
}

struct Claimed {
    id: u64,
    ranges: Vec<Range<usize>>,
    /// The mappings that the copies fill for the first time.
    created: Range<MappingId>,
}

impl State {
    pub fn is_claimed(&self, mut ranges: impl Iterator<Item = Range<usize>>) -> bool {
        let claimed = || self.claims.iter().flat_map(|it| &it.ranges);
        !self.claims.is_empty() && ranges.any(|range| claimed().any(|it| overlap(it, &range)))
    }

    /// Undoes what the threads that a forked child lacks had under way.
    #[cold]
    fn adopt_after_fork(&mut self) {
        for mapping in self.claims.drain(..).flat_map(|it| it.created) {
            self.table.remove(mapping);
        }
        self.table.forget_regions();
        self.waiters = 0;
        self.process = Process::current();
    }
}

impl SharedTable {
    pub fn new(survives_fork: bool) -> Self {
        let state = State {
            table: Table::default(),
            process: Process::current(),
            claims: Vec::new(),
            next_claim: 0,
            waiters: 0,
        };
        Self(Monitor::new(state, survives_fork))
    }

    pub fn lock(&self) -> Guard<'_, State> {
        let mut state = self.0.lock();
        if !state.process.is_current() {
            state.adopt_after_fork();
        }
        state
    }

    pub fn lock_unclaimed(
        &self,
        ranges: impl Iterator<Item = Range<usize>> + Clone,
    ) -> Guard<'_, State> {
        let mut state = self.lock();
        while state.is_claimed(ranges.clone()) {
            state.waiters += 1;
            state = self.0.wait(state);
            state.waiters -= 1;
        }
        state
    }

    /// Claims `ranges` and unlocks.
    pub fn claim(
        &self,
        mut state: Guard<'_, State>,
        ranges: Vec<Range<usize>>,
        created: Range<MappingId>,
    ) -> Claim<'_> {
        let id = (!ranges.is_empty()).then(|| {
            state.next_claim += 1;
            let id = state.next_claim;
            state.claims.push(Claimed {
                id,
                ranges,
                created,
            });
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
    pub fn is_active(&self) -> bool {
        self.id.is_some()
    }

    pub fn release(&mut self) {
        let Some(id) = self.id.take() else { return };
        let mut state = self.table.lock();
        state.claims.retain(|it| it.id != id);
        if state.waiters > 0 {
            self.table.0.notify_all();
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
