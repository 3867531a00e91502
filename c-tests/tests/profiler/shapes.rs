//! The report's times against those that a program took of itself.

use c_tests::{Outcome, Runtime, Source};
use serde_json::Value;

use crate::eventually;

/// A share of all threads' time. What the shapes are about is 0.3 or more.
const TOLERANCE: f64 = 0.06;
const WAITS: [&str; 4] = ["barrier", "insufficient_tasks", "taskwait_pending", "locks"];

struct Profile {
    own: Outcome,
    report: Value,
}

impl Profile {
    fn metric(&self, pointer: &str) -> f64 {
        let value = self.report.pointer(pointer).and_then(Value::as_f64);
        value.unwrap_or_else(|| panic!("no number at {pointer}: {}", self.report))
    }

    fn wait(&self, name: &str) -> f64 {
        self.metric(&format!("/sync_overhead/{name}"))
    }

    fn speedup_agrees(&self) -> Result<(), String> {
        let own = self.own.number("sequential") / self.own.number("parallel");
        near(
            "speedup over the program's own",
            self.metric("/speedup") / own,
            1.0,
        )
    }

    fn books_agree(&self) -> Result<(), String> {
        let own = |name| self.own.number(name);
        let capacity = own("parallel") * own("lanes");
        let work = own("sequential") * (1.0 + self.metric("/extra_parallel_computation"));
        near("work", work / capacity, own("work") / capacity)?;
        for name in WAITS {
            near(name, self.wait(name), own(name) / capacity)?;
        }
        near("global_queue", self.wait("global_queue"), 0.0)?;
        assert_eq!(self.metric("/tasks/created"), own("tasks"));
        if own("tasks") > 0.0 {
            let in_tasks = self.metric("/average_task_seconds") * own("tasks");
            near(
                "task time",
                in_tasks / capacity,
                own("task_seconds") / capacity,
            )?;
        }
        self.speedup_agrees()
    }
}

fn near(name: &str, found: f64, expected: f64) -> Result<(), String> {
    ensure(
        (found - expected).abs() <= TOLERANCE,
        format!("{name} is {found:.3}, not {expected:.3}"),
    )
}

fn ensure(holds: bool, complaint: String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint) }
}

fn check(shape: &str, runtime: Runtime, judge: impl Fn(&Profile) -> Result<(), String>) {
    let program = Source::new("programs/profiler/shapes.c").build();
    eventually(|| {
        let recorded = program.on(runtime).arg(shape).record();
        let profile = Profile {
            report: recorded.report(),
            own: recorded.outcome,
        };
        judge(&profile).map_err(|complaint| format!("{shape} on {runtime:?}: {complaint}"))
    });
}

/// The books must agree, and `wait` must be large enough for that to mean something.
fn check_wait(shape: &str, runtimes: &[Runtime], wait: &str) {
    for &runtime in runtimes {
        check(shape, runtime, |profile| {
            profile.books_agree()?;
            let share = profile.wait(wait);
            ensure(share > 0.3, format!("{wait} is only {share:.3}"))
        });
    }
}

#[test]
fn even_tasks_are_all_work() {
    for runtime in Runtime::OURS {
        check("even_tasks", runtime, Profile::books_agree);
    }
}

#[test]
fn an_uneven_static_loop_waits_at_its_barrier() {
    check_wait("uneven_static_loop", &Runtime::OURS, "barrier");
}

#[test]
fn an_uneven_dynamic_loop_waits_at_its_barrier() {
    check_wait("uneven_dynamic_loop", &Runtime::OURS, "barrier");
}

#[test]
fn nested_teams_wait_at_their_barriers() {
    check_wait("nested_teams", &Runtime::OURS, "barrier");
}

#[test]
fn one_long_task_is_insufficient() {
    check_wait("one_long_task", &Runtime::OURS, "insufficient_tasks");
}

#[test]
fn a_child_on_another_thread_leaves_its_parent_pending() {
    check_wait(
        "a_child_on_another_thread",
        &Runtime::OURS,
        "taskwait_pending",
    );
}

#[test]
fn critical_sections_and_locks_are_waited_for() {
    check_wait("a_critical_section", &Runtime::OURS, "locks");
    check_wait("a_lock_in_a_loop", &[Runtime::Steal], "locks");
}

#[test]
fn grandchildren_leave_a_taskwait_pending_only_under_global() {
    let shape = "a_child_with_many_children";
    check_wait(shape, &[Runtime::Global], "taskwait_pending");
    check(shape, Runtime::Steal, |profile| {
        profile.books_agree()?;
        near("taskwait_pending", profile.wait("taskwait_pending"), 0.0)
    });
}

/// A program cannot time the queue alone, but the queue's time lies outside its tasks.
#[test]
fn tiny_tasks_spend_time_at_the_global_queue() {
    check("tiny_tasks", Runtime::Global, |profile| {
        let outside_tasks =
            1.0 - profile.own.number("work") / (2.0 * profile.own.number("parallel"));
        let share = profile.wait("global_queue");
        let complaint = format!("global_queue is {share:.3}, of {outside_tasks:.3} outside tasks");
        ensure(share > 0.02 && share < outside_tasks, complaint)
    });
}

#[test]
fn parallel_marks_take_in_serial_work_and_leave_out_other_regions() {
    check(
        "marks_around_serial_work",
        Runtime::Steal,
        Profile::speedup_agrees,
    );
}
