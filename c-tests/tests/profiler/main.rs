//! Recording and reporting, from a real program to the report's numbers.
//!
//! Each program runs once, and a test asserts only what holds on a busy machine too. A time is
//! compared with the program's own clock in the same run.

mod bombs;
mod callers;
mod calls;
mod command;
mod counts;
mod crowded;
mod debug_files;
mod endings;
mod exits;
mod gallery;
mod hosts;
mod limit;
mod lines;
mod loops;
mod names;
mod sampled;
mod sanitized;
mod schedule;
mod shapes;
mod studies;
mod trees;
mod tune;
mod unharmed;

use std::path::Path;

use instr::event::{Kind, Phase};
use instr::{Record, Trace};
use serde_json::Value;

fn open(trace: &Path) -> Trace {
    Trace::open(trace).unwrap_or_else(|error| panic!("{error}"))
}

/// The records of `kind`, but for the ends of intervals.
fn starts(trace: &Trace, kind: Kind) -> Vec<Record> {
    let is_start = |record: &Record| record.kind == kind && record.phase != Phase::End;
    trace.records().filter(is_start).collect()
}

/// The number of the first line that holds `text`.
#[track_caller]
fn line_of(source: &str, text: &str) -> usize {
    source
        .lines()
        .position(|line| line.contains(text))
        .expect(text)
        + 1
}

fn tasks_created(trace: &Path) -> u64 {
    let report = c_tests::report(trace);
    report["tasks"]["created"].as_u64().expect("a count")
}

/// The least that `report` may give for work that the program timed as `seconds`. The program's own
/// timers count the time in which the recorder had its CPU, and the report does not.
fn less_recording(report: &Value, seconds: f64) -> f64 {
    seconds - number(report, "/recording/thread_seconds")
}

/// The margin is for the trace's clock, which is converted to the program's.
#[track_caller]
fn assert_between(name: &str, found: f64, least: f64, most: f64) {
    let is_between = (0.998 * least - 1e-4..=1.002 * most + 1e-4).contains(&found);
    assert!(is_between, "{name} is {found}, not {least} to {most}");
}

#[track_caller]
fn number(value: &Value, pointer: &str) -> f64 {
    let found = value.pointer(pointer).and_then(Value::as_f64);
    found.unwrap_or_else(|| panic!("no number at {pointer} in {value}"))
}
