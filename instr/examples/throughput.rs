//! Measures what a record costs to write and to read:
//! `cargo run --release -p instr --example throughput`.

use instr::event::Kind;
use instr::{Detail, Lane, Trace, recorder};
use std::time::Instant;

const TASKS_PER_LANE: u64 = 2_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace");
    recorder::start(recorder::Options {
        samples: Some(false),
        usable_cpus: 1,
        default_threads: 1,
        block: None,
        path: path.clone(),
        scheduler: "steal",
        detail: Detail::Full,
        limit_bytes: u64::MAX,
        cost: Default::default(),
    });
    // One thread writes the lanes in turn, which is the hardest order for the reader to merge.
    let lanes = [(); 4].map(|()| Lane::open().expect("the recorder has started"));
    let start = Instant::now();
    for task in 1..=TASKS_PER_LANE {
        for lane in &lanes {
            lane.begin(Kind::TaskExecution, [0x40_1000, task, task / 2, task % 20]);
            lane.end(Kind::TaskExecution, []);
        }
    }
    recorder::finish();
    let writing = start.elapsed().as_nanos() as f64;

    let start = Instant::now();
    let records = Trace::open(&path)?
        .records()
        .map(std::hint::black_box)
        .count() as f64;
    let reading = start.elapsed().as_nanos() as f64;
    let bytes = path.metadata()?.len() as f64;
    println!("per record, of {records}:");
    println!("  {:5.1} ns to write", writing / records);
    println!("  {:5.1} ns to read", reading / records);
    println!("  {:5.1} bytes", bytes / records);
    Ok(())
}
