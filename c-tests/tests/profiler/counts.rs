//! Counts are exact, whatever is folded.

use c_tests::{Recorded, Run, Runtime, Source};
use instr::event::Kind;
use serde_json::Value;
use std::time::Instant;

use crate::{open, starts};

fn counts(runtime: Runtime, detail: &str) -> Run {
    let program = Source::new("programs/profiler/counts.c").build();
    program.on(runtime).env("GOMP_RS_TRACE_DETAIL", detail)
}

/// Returns the report's counts of tasks.
#[track_caller]
fn assert_exact(recorded: &Recorded) -> Value {
    let tasks = recorded.report()["tasks"].take();
    let count = |name| tasks[name].as_u64().expect("a count");
    let created = recorded.outcome.assert_clean().number("created") as u64;
    assert_eq!(count("created"), created, "{}", recorded.outcome);
    assert_eq!(count("enqueued") + count("immediate"), created);
    tasks
}

#[test]
fn every_kind_of_task_is_counted() {
    for runtime in Runtime::OURS {
        for (detail, threads) in [("auto", 1), ("auto", 2), ("auto", 7), (" FULL ", 2)] {
            assert_exact(
                &counts(runtime, detail)
                    .threads(threads)
                    .arg("every_kind")
                    .record(),
            );
        }
    }
}

/// The share that is folded depends on the machine and its load. The rate of the rest does not.
#[test]
fn a_fine_recursion_is_folded_at_auto() {
    const BURST: u64 = 4096;
    const MICROSECONDS_PER_EVENT: u64 = 4;
    for threads in [1, 2, 7] {
        let run = counts(Runtime::Steal, "auto").threads(threads);
        let start = Instant::now();
        let recorded = run.args(["recursion", "28"]).record();
        let earned = start.elapsed().as_micros() as u64 / MICROSECONDS_PER_EVENT;
        let tasks = assert_exact(&recorded);
        let count = |name| tasks[name].as_u64().expect("a count");
        let folds = starts(&open(&recorded.trace), Kind::FoldedTasks);
        let folded: u64 = folds.iter().map(|record| record.fields[3]).sum();
        assert!(folded > 0 && folded == count("folded"), "{folded}: {tasks}");
        // The others were deferred, whether they were folded or not.
        assert_eq!(count("enqueued") + count("cut_off"), count("created"));
        // A wait with one recorded child records both. Tasks that reach a queue draw on no budget,
        // but only a team has any.
        let allowed = 2 * (BURST + earned);
        assert!(
            threads > 1 || count("created") - folded <= allowed,
            "{allowed}: {tasks}"
        );
    }
}

#[test]
fn nothing_is_folded_at_full() {
    let run = counts(Runtime::Steal, "full").threads(2);
    let recorded = run.args(["recursion", "24"]).record();
    assert_exact(&recorded);
    assert_eq!(starts(&open(&recorded.trace), Kind::FoldedTasks), []);
}

#[test]
fn only_the_runtimes_choices_count_as_cut_off() {
    let run = counts(Runtime::Global, "auto").threads(2);
    let report = run.arg("overfull_queue").record().report();
    assert_eq!(report["tasks"]["created"], 1200);
    assert_eq!(report["tasks"]["enqueued"], 129);
    assert_eq!(report["tasks"]["immediate"], 1071);
    let rate = report["cutoff_rate"].as_f64().expect("a rate");
    assert!((rate - 871.0 / 1200.0).abs() < 1e-4, "{rate}");
    assert!(report["speedup"].is_null(), "no sequential time was taken");
}

#[test]
fn an_invalid_detail_gets_one_warning() {
    let recorded = counts(Runtime::Steal, "most")
        .args(["recursion", "5"])
        .record();
    recorded.outcome.assert_one_message("GOMP_RS_TRACE_DETAIL");
    assert_eq!(recorded.report()["tasks"]["created"], 14);
}
