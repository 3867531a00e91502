//! The locks that were held at one moment.

use super::table;

/// A lock or critical section that a lane has taken and not released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub lane: usize,
    pub lock: u64,
    pub caller: u64,
}

pub fn push(out: &mut Vec<u8>, holds: &[Hold]) {
    let rows = holds.iter().map(|it| [it.lane as u64, it.lock, it.caller]);
    table::push(out, rows);
}

pub fn take(input: &mut &[u8]) -> Option<Vec<Hold>> {
    table::take(input, |[lane, lock, caller]| {
        let lane = lane.try_into().ok()?;
        Some(Hold { lane, lock, caller })
    })
}
