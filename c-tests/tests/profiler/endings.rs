//! Programs that hang or crash, and what their reports say of the end.

use std::os::unix::process::ExitStatusExt;

use c_tests::{Outcome, Program, Runtime, Source, gomprof, report, run_gomprof, scratch_dir};
use serde_json::{Value, json};

use crate::{eventually, open};

const SOURCE: &str = include_str!("../../programs/profiler/endings.c");

pub fn endings() -> Program {
    Source::new("programs/profiler/endings.c").build()
}

fn line_of(comment: &str) -> usize {
    let comment = format!("/* {comment} */");
    1 + SOURCE.lines().position(|it| it.contains(&comment)).unwrap()
}

pub fn require(holds: bool, complaint: impl ToString) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| complaint.to_string())
}

pub struct Hung {
    pub outcome: Outcome,
    pub report: Value,
}

impl Hung {
    /// On a loaded machine the program may not have hung yet, so each attempt waits longer.
    pub fn saying(words: &[&str], variables: &[(&str, &str)], phrase: &str) -> Self {
        let mut attempts = [0.7, 2.0, 6.0, 20.0].into_iter().peekable();
        loop {
            let hung = Self::run(words, variables, attempts.next().unwrap());
            if hung.says(phrase) {
                return hung;
            }
            assert!(attempts.peek().is_some(), "no {phrase:?}: {}", hung.outcome);
        }
    }

    fn run(words: &[&str], variables: &[(&str, &str)], seconds: f64) -> Self {
        let dir = scratch_dir();
        let trace = dir.path().join("trace");
        let run = (variables.iter()).fold(run_gomprof(), |run, (name, value)| run.env(name, value));
        let run = run.args(["run", "--timeout", &seconds.to_string(), "-o"]);
        // Through a script, whose child must be killed too.
        let run = run
            .arg(&trace)
            .args(["--", "sh", "-c", "\"$@\"; true", "sh"]);
        let outcome = run.arg(endings().path()).args(words).run();
        assert_eq!(outcome.status.code(), Some(124), "{outcome}");
        assert!(!outcome.stderr.contains("its trace so far"), "{outcome}");
        let report = if trace.exists() {
            report(&trace)
        } else {
            Value::Null
        };
        Self { outcome, report }
    }

    pub fn says(&self, phrase: &str) -> bool {
        let words: Vec<_> = self.outcome.stderr.split_whitespace().collect();
        words.join(" ").contains(phrase)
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

fn lacks_at_most_200_ms(outcome: &Outcome, report: &Value) -> Result<(), String> {
    let ending: Vec<_> = report["unfinished"].as_array().unwrap().iter().collect();
    let ending: Vec<_> = ending.iter().map(|it| &it["event"]).collect();
    let lost = outcome.number("seconds") - report["elapsed_seconds"].as_f64().unwrap();
    assert_eq!(report["finished"], false);
    require(report["tasks"]["created"] == 100_050, &report["tasks"])?;
    require(
        ending == ["IMPLICIT_TASK", "BARRIER_WAIT"],
        format!("{ending:?}"),
    )?;
    require(lost <= 0.2, format!("lost {lost} s"))
}

#[test]
fn a_crash_loses_at_most_200_ms() {
    for (how, signal) in [
        ("kill", libc::SIGKILL),
        ("segv", libc::SIGSEGV),
        ("abort", libc::SIGABRT),
    ] {
        eventually(|| {
            let recorded = endings()
                .on(Runtime::Steal)
                .threads(2)
                .args(["die", how])
                .record();
            assert_eq!(recorded.outcome.status.signal(), Some(signal));
            lacks_at_most_200_ms(&recorded.outcome, &report(&recorded.trace))
        });
    }
}

#[test]
fn ctrl_c_ends_the_program_and_gomprof_reports_on_it() {
    eventually(|| {
        let dir = scratch_dir();
        let run = run_gomprof()
            .threads(2)
            .current_dir(&dir)
            .args(["run", "-o", "trace"]);
        let outcome = run.arg(endings().path()).args(["die", "interrupt"]).run();
        assert_eq!(outcome.status.code(), Some(130), "{outcome}");
        assert!(outcome.stderr.contains("When the trace ended"), "{outcome}");
        lacks_at_most_200_ms(&outcome, &report(&dir.path().join("trace")))
    });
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
