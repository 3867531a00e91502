//! Recording and reporting, from a real program to the report's numbers.

mod bombs;
mod calls;
mod command;
mod counts;
mod endings;
mod gallery;
mod hosts;
mod limit;
mod lines;
mod sanitized;
mod shapes;
mod studies;

use std::path::Path;

use instr::event::{Kind, Phase};
use instr::{Record, Trace};

const ATTEMPTS: usize = 8;

fn open(trace: &Path) -> Trace {
    Trace::open(trace).unwrap_or_else(|error| panic!("{error}"))
}

/// The records of `kind`, but for the ends of intervals.
fn starts(trace: &Trace, kind: Kind) -> Vec<Record> {
    let is_start = |record: &Record| record.kind == kind && record.phase != Phase::End;
    trace.records().filter(is_start).collect()
}

fn tasks_created(trace: &Path) -> u64 {
    let report = c_tests::report(trace);
    report["tasks"]["created"].as_u64().expect("a count")
}

/// A thread that loses its core at the wrong moment spoils one run; a fault spoils them all.
#[track_caller]
fn eventually(attempt: impl Fn() -> Result<(), String>) {
    let complaints: Vec<_> = (0..ATTEMPTS).map_while(|_| attempt().err()).collect();
    assert!(complaints.len() < ATTEMPTS, "{}", complaints.join("\n"));
}
