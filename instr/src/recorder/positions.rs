//! The source positions that the program's calls have come with.

use host_process::fork::PerProcess;
use host_process::lock;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

type Entry = (u64, Arc<str>);

#[derive(Default)]
struct Known {
    in_order: Vec<Entry>,
    set: HashSet<Entry>,
}

static KNOWN: PerProcess<Mutex<Known>> = PerProcess::new();

/// Says that the `site` or `caller` at `address` is at `position`, if that is a known one.
pub fn note_position(address: u64, position: &str) {
    if crate::Position::parse(position).is_some() {
        let (mut known, entry) = (lock(KNOWN.get()), (address, Arc::from(position)));
        if known.set.insert(entry.clone()) {
            known.in_order.push(entry);
            super::journal::want_flush();
        }
    }
}

/// All but the first `skipped`.
pub fn after(skipped: usize) -> Vec<Entry> {
    lock(KNOWN.get()).in_order[skipped..].into()
}
