//! Programs that hang or crash, and what their reports say of the end.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use c_tests::{Outcome, Program, Runtime, Source, gomprof, report, run_gomprof, scratch_dir};
use serde_json::{Value, json};

use crate::{number, open};

const SOURCE: &str = include_str!("../../programs/profiler/endings.c");

pub fn endings() -> Program {
    Source::new("programs/profiler/endings.c").build()
}

fn line_of(comment: &str) -> usize {
    let comment = format!("/* {comment} */");
    1 + SOURCE.lines().position(|it| it.contains(&comment)).unwrap()
}

/// Whether `text` has `phrase`, wherever its lines were wrapped.
fn says(text: &str, phrase: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").contains(phrase)
}

/// The id of the process that is writing `trace`, once it has hung as `phrase` describes.
fn hung_process(trace: &Path, phrase: &str) -> Option<libc::pid_t> {
    /// Longer than the waits of a deadlock must be.
    const QUIET_SECONDS: f64 = 0.3;
    let text = run_gomprof().arg("report").arg(trace).run().stdout;
    let so_far = says(&text, phrase).then(|| report(trace))?;
    let quiet_since = number(&so_far, "/elapsed_seconds") - QUIET_SECONDS;
    let mut threads = so_far["unfinished"].as_array().unwrap().iter();
    let is_hung = quiet_since > 0.0 && threads.all(|it| number(it, "/since_seconds") < quiet_since);
    is_hung.then(|| number(&so_far, "/pid") as libc::pid_t)
}

pub struct Hung {
    pub outcome: Outcome,
    pub report: Value,
}

impl Hung {
    /// Runs the program once, and kills it when it has hung, however long it takes to get there.
    /// The final report must have `phrase`.
    pub fn saying(words: &[&str], variables: &[(&str, &str)], phrase: &str) -> Self {
        let dir = scratch_dir();
        let trace = dir.path().join("trace");
        let run = (variables.iter()).fold(run_gomprof(), |run, (name, value)| run.env(name, value));
        let run = run.args(["run", "-o"]).arg(&trace);
        let run = run.arg(endings().path()).args(words);
        let running = thread::spawn(|| run.run());
        while !running.is_finished() {
            if let Some(pid) = hung_process(&trace, phrase) {
                // SAFETY: no memory is involved, and the process is the hung one started above.
                unsafe { libc::kill(pid, libc::SIGKILL) };
                break;
            }
            thread::sleep(Duration::from_millis(100));
        }
        let outcome = running.join().unwrap();
        let (status, report) = (outcome.status.code(), report(&trace));
        assert_eq!(status, Some(128 + libc::SIGKILL), "{phrase:?}: {report:#}");
        assert!(says(&outcome.stderr, phrase), "no {phrase:?}: {outcome}");
        Self { outcome, report }
    }

    pub fn says(&self, phrase: &str) -> bool {
        says(&self.outcome.stderr, phrase)
    }

    fn threads(&self, awaits: &str) -> Vec<&Value> {
        let threads = self.report["unfinished"].as_array().unwrap().iter();
        threads.filter(|it| it["awaits"] == awaits).collect()
    }

    fn line(&self, site: &Value) -> &Value {
        &self.report["sites"][site.as_u64().unwrap() as usize]["line"]
    }

    pub fn assert_locks_in_opposite_orders(&self) {
        let [a, b] = self.threads("lock")[..] else {
            panic!("{}", self.outcome)
        };
        assert_eq!(self.report["deadlock"], json!([a["lane"], b["lane"]]));
        assert_eq!(
            [&a["holder_lane"], &b["holder_lane"]],
            [&b["lane"], &a["lane"]]
        );
        assert_eq!([&a["thread_num"], &b["thread_num"]], [0, 1]);
        for (thread, lock) in [(a, "second"), (b, "first")] {
            assert_eq!(
                *self.line(&thread["site"]),
                line_of(&format!("wants {lock}"))
            );
            assert_eq!(
                *self.line(&thread["holder_site"]),
                line_of(&format!("takes {lock}"))
            );
        }
        for thread in self.threads("barrier") {
            assert_eq!(thread["awaited_lanes"], self.report["deadlock"]);
        }
    }
}

#[test]
fn a_deadlock_names_each_lock_and_its_holder_even_if_folded() {
    let hung = Hung::saying(&["locks_in_opposite_orders"], &[], "Deadlock of 2 threads");
    hung.assert_locks_in_opposite_orders();
    let taken = format!(
        "took at locks_in_opposite_orders endings.c:{}",
        line_of("takes first")
    );
    assert!(hung.says(&taken), "{}", hung.outcome);
}

#[test]
fn a_deadlock_may_pass_through_a_barrier_or_a_taskwait() {
    for (case, phrase) in [
        ("a_lock_held_across_a_barrier", "has not reached"),
        ("a_lock_held_across_a_taskwait", "for a task that thread"),
    ] {
        for scheduler in ["steal", "global"] {
            let hung = Hung::saying(&[case], &[("GOMP_RS_SCHEDULER", scheduler)], phrase);
            assert!(hung.says("Deadlock of 2 threads"), "{}", hung.outcome);
        }
    }
}

#[test]
fn a_holder_that_still_runs_is_named_and_is_no_deadlock() {
    let hung = Hung::saying(
        &["a_holder_that_never_calls_again"],
        &[],
        "entering a critical",
    );
    let waiter = hung.threads("critical")[0];
    assert_eq!(waiter["holder_lane"], 0);
    assert_eq!(
        *hung.line(&waiter["holder_site"]),
        line_of("holds for ever")
    );
    assert!(hung.says("0 running a region") && !hung.says("Deadlock"));
}

#[test]
fn hangs_with_no_cycle_get_their_likely_cause() {
    for (case, phrase) in [
        (
            "a_holder_that_has_ended",
            "it left the lock set, or has ended",
        ),
        (
            "an_event_that_is_never_fulfilled",
            "event is never fulfilled",
        ),
        ("hang_in_serial_code", "no thread was in a parallel region"),
    ] {
        assert_eq!(
            Hung::saying(&[case], &[], phrase).report["deadlock"],
            json!([])
        );
    }
}

fn assert_lacks_only_the_last_period(outcome: &Outcome, report: &Value) {
    let ending = report["unfinished"].as_array().unwrap().iter();
    let ending: Vec<_> = ending.map(|it| &it["event"]).collect();
    assert_eq!(report["finished"], false);
    assert_eq!(report["tasks"]["created"], 100_050);
    assert_eq!(ending, ["IMPLICIT_TASK", "BARRIER_WAIT"]);
    let (elapsed, flushed) = (
        number(report, "/elapsed_seconds"),
        outcome.number("flushed"),
    );
    assert!(elapsed >= flushed, "the trace ends at {elapsed}: {outcome}");
    assert!(outcome.number("period") <= 0.2, "{outcome}");
}

#[test]
fn a_crash_loses_at_most_200_ms() {
    for (how, signal) in [
        ("kill", libc::SIGKILL),
        ("segv", libc::SIGSEGV),
        ("abort", libc::SIGABRT),
    ] {
        let recorded = endings()
            .on(Runtime::Steal)
            .threads(2)
            .args(["die", how])
            .record();
        assert_eq!(recorded.outcome.status.signal(), Some(signal));
        assert_lacks_only_the_last_period(&recorded.outcome, &report(&recorded.trace));
    }
}

#[test]
fn ctrl_c_ends_the_program_and_gomprof_reports_on_it() {
    let dir = scratch_dir();
    let run = run_gomprof()
        .threads(2)
        .current_dir(&dir)
        .args(["run", "-o", "trace"]);
    let outcome = run.arg(endings().path()).args(["die", "interrupt"]).run();
    assert_eq!(outcome.status.code(), Some(130), "{outcome}");
    assert!(outcome.stderr.contains("When the trace ended"), "{outcome}");
    assert_lacks_only_the_last_period(&outcome, &report(&dir.path().join("trace")));
}

#[test]
fn a_trace_is_read_while_it_is_written() {
    let run = endings()
        .on(Runtime::Steal)
        .threads(2)
        .env("GOMPROF", gomprof());
    let command = r#""$GOMPROF" report --json "$GOMP_RS_TRACE""#;
    let recorded = run.args(["read_while_running", command]).record();
    let so_far: Value = serde_json::from_str(&recorded.outcome.assert_clean().stdout).unwrap();
    assert!(
        so_far["notices"][0]
            .as_str()
            .unwrap()
            .contains("still running, so")
    );
    assert_eq!(so_far["tasks"]["created"], 25);
    assert_eq!(so_far["unfinished"][0]["event"], "IMPLICIT_TASK");
    assert_eq!(recorded.report()["tasks"]["created"], 50);
    assert_eq!(recorded.report()["unfinished"], json!([]));
    assert_eq!(open(&recorded.trace).notices(), []);
}
