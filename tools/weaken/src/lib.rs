//! Lets the loom models run with one memory ordering weakened, chosen at run time.
//!
//! The models' atomics pass each ordering through [`ordering`]. A change is written
//! `file:line:column Before>After`, and the command in this package tries them all.

use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::{LazyLock, Mutex};

/// Holds the change to make, or [`LIST`].
pub const VARIABLE: &str = "WEAKEN";
/// Prints to stderr, after [`PREFIX`], each change at a place that the models reach.
pub const LIST: &str = "list";
pub const PREFIX: &str = "can weaken ";

/// What to use in place of `wanted`, at the place where the atomic operation was called.
#[track_caller]
pub fn ordering(wanted: Ordering) -> Ordering {
    static REQUEST: LazyLock<Option<String>> = LazyLock::new(|| std::env::var(VARIABLE).ok());
    static LISTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let Some(request) = &*REQUEST else {
        return wanted;
    };
    for &weaker in one_step_weaker(wanted) {
        let change = format!("{} {wanted:?}>{weaker:?}", Location::caller());
        let change = change.replace("tests/loom/../../", "");
        if *request == change {
            return weaker;
        }
        if request == LIST && LISTED.lock().unwrap().insert(change.clone()) {
            eprintln!("{PREFIX}{change}");
        }
    }
    wanted
}

fn one_step_weaker(ordering: Ordering) -> &'static [Ordering] {
    match ordering {
        // Only fences are `SeqCst`.
        SeqCst => &[AcqRel],
        AcqRel => &[Acquire, Release],
        Acquire | Release => &[Relaxed],
        _ => &[],
    }
}
