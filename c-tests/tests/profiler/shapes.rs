//! The report's times against those that a program took of itself.

use c_tests::{Outcome, Runtime, Source};
use serde_json::Value;

use crate::{assert_between, number};

/// A share of all threads' time. What the shapes are about is 0.3 or more.
const TOLERANCE: f64 = 0.06;
const WAITS: [&str; 4] = ["barrier", "insufficient_tasks", "taskwait_pending", "locks"];

struct Profile {
    label: String,
    own: Outcome,
    report: Value,
}

impl Profile {
    fn record(shape: &str, runtime: Runtime) -> Self {
        let program = Source::new("programs/profiler/shapes.c").build();
        let recorded = program.on(runtime).arg(shape).record();
        Self {
            label: format!("{shape} on {runtime:?}"),
            report: recorded.report(),
            own: recorded.outcome,
        }
    }

    fn metric(&self, pointer: &str) -> f64 {
        number(&self.report, pointer)
    }

    fn wait(&self, name: &str) -> f64 {
        self.metric(&format!("/sync_overhead/{name}"))
    }

    /// All threads' time, by the program's clock.
    fn capacity(&self) -> f64 {
        self.own.number("parallel") * self.own.number("lanes")
    }

    /// The program cannot say where a thread was before it started, or while it had no CPU. On an
    /// idle machine that is next to nothing.
    fn tolerance(&self) -> f64 {
        let timed: f64 = WAITS.map(|name| self.own.number(name)).iter().sum();
        let untimed = self.capacity() - timed - self.own.number("work");
        TOLERANCE + (untimed.max(0.0) + self.own.number("delay")) / self.capacity()
    }

    #[track_caller]
    fn assert_share(&self, name: &str, found: f64, expected: f64) {
        let (name, margin) = (format!("{name} of {}", self.label), self.tolerance());
        assert_between(&name, found, expected - margin, expected + margin);
    }

    fn assert_speedup(&self) {
        let [sequential, parallel] = ["sequential", "parallel"].map(|name| {
            let (found, own) = (
                self.metric(&format!("/{name}_seconds")),
                self.own.number(name),
            );
            let margin = TOLERANCE * own + self.own.number("delay");
            let name = format!("{name} time of {}", self.label);
            assert_between(&name, found, own - margin, own + margin);
            found
        });
        let speedup = sequential / parallel;
        assert_between("speedup", self.metric("/speedup"), speedup, speedup);
    }

    fn assert_books(&self) {
        let share = |name| self.own.number(name) / self.capacity();
        let extra = self.metric("/extra_parallel_computation");
        let work = self.metric("/sequential_seconds") * (1.0 + extra);
        self.assert_share("work", work / self.capacity(), share("work"));
        for name in WAITS {
            self.assert_share(name, self.wait(name), share(name));
        }
        self.assert_share("global_queue", self.wait("global_queue"), 0.0);
        let tasks = self.own.number("tasks");
        assert_eq!(self.metric("/tasks/created"), tasks);
        if tasks > 0.0 {
            let in_tasks = self.metric("/average_task_seconds") * tasks / self.capacity();
            self.assert_share("task time", in_tasks, share("task_seconds"));
        }
        self.assert_speedup();
    }
}

/// The books must agree, and `wait` must be large enough for that to mean something.
fn check_wait(shape: &str, runtimes: &[Runtime], wait: &str) {
    for &runtime in runtimes {
        let profile = Profile::record(shape, runtime);
        profile.assert_books();
        let least = 0.3 + TOLERANCE - profile.tolerance();
        assert_between(&profile.label, profile.wait(wait), least, 1.0);
    }
}

#[test]
fn even_tasks_are_all_work() {
    for runtime in Runtime::OURS {
        Profile::record("even_tasks", runtime).assert_books();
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
    let profile = Profile::record(shape, Runtime::Steal);
    profile.assert_books();
    profile.assert_share("taskwait_pending", profile.wait("taskwait_pending"), 0.0);
}

/// A program cannot time the queue alone, but the queue's time lies outside its tasks.
#[test]
fn tiny_tasks_spend_time_at_the_global_queue() {
    let profile = Profile::record("tiny_tasks", Runtime::Global);
    let outside_tasks = 2.0 * profile.own.number("parallel") - profile.own.number("work");
    // No lock is taken and released in under 5 ns, and each task is queued and dequeued.
    let least = 2.0 * 5e-9 * profile.metric("/tasks/enqueued");
    let found = profile.metric("/books/global_queue");
    assert!(found > 0.0);
    assert_between("global_queue", found, least, outside_tasks);
}

#[test]
fn parallel_marks_take_in_serial_work_and_leave_out_other_regions() {
    Profile::record("marks_around_serial_work", Runtime::Steal).assert_speedup();
}
