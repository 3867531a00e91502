//! How fast `gomprof report` reads, and in how much memory.

use std::time::{Duration, Instant};

use c_tests::gallery::bots_program;
use c_tests::{Runtime, run_gomprof};
use instr::Trace;
use instr::event::Phase;

/// The most memory that any child has had so far.
fn peak_mebibytes() -> i64 {
    // SAFETY: zero is a valid `rusage`, and the call fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_maxrss / 1024
    }
}

pub fn run() {
    println!("| trace | events | file | time | events a second | memory, at most |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, size) in [("nqueens", "12"), ("fib", "37")] {
        let run = bots_program(name).on(Runtime::Steal).threads(2);
        let run = run.env("GOMP_RS_TRACE_DETAIL", "full");
        let recorded = run.args([size, "--only", "parallel"]).record();
        recorded.outcome.assert_success();
        let trace = Trace::open(&recorded.trace).expect("a trace");
        // An event is an interval, which has two records, or an instant.
        let events = trace.records().filter(|it| it.phase != Phase::End).count() as f64 / 1e6;
        let megabytes = recorded.trace.metadata().expect("a file").len() / 1_000_000;

        let start = Instant::now();
        let report = run_gomprof().arg("report").arg(&recorded.trace);
        report
            .timeout(Duration::from_secs(600))
            .run()
            .assert_success();
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "| {name} {size} | {events:.0} million | {megabytes} MB | {seconds:.2} s | {:.1} million | {} MiB |",
            events / seconds,
            peak_mebibytes(),
        );
    }
}
