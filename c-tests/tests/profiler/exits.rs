//! Processes that end with no exit handlers keep their whole traces.

use std::fs;
use std::path::Path;

use c_tests::{Program, Runtime, Source, run_gomprof, scratch_dir};
use instr::event::Kind;
use instr::{End, Member};

use crate::{open, starts};

pub fn processes() -> Program {
    Source::new("programs/profiler/processes.c").build()
}

/// Each process's regions and end, in the order in which they started.
fn run_of(trace: &Path) -> Vec<(usize, Option<End>)> {
    let traces = Member::find(trace).into_iter().map(|it| open(&it.path));
    (traces.map(|it| (starts(&it, Kind::Parallel).len(), it.end()))).collect()
}

#[test]
fn exit_and_exec_finish_the_trace_and_pass_their_arguments_on() {
    let program = processes();
    for (ways, end, variable) in [
        (&["_exit", "_Exit"][..], End::Exited, None),
        (
            &["execl", "execlp", "execv", "execvp"],
            End::Exec,
            Some("inherited"),
        ),
        (
            &["execle", "execve", "execvpe", "fexecve"],
            End::Exec,
            Some("passed"),
        ),
    ] {
        for how in ways {
            let recorded = program.on(Runtime::Steal).args(["ends_by", how]).record();
            let output = variable.map(|it| format!("1 2 3 4 5 6 7 8 {it}\n"));
            assert_eq!(
                recorded.outcome.assert_clean().stdout,
                output.unwrap_or_default()
            );
            assert_eq!(run_of(&recorded.trace), [(5, Some(end))], "{how}");
            assert_eq!(open(&recorded.trace).notices(), []);
        }
    }
}

#[test]
fn so_they_do_in_a_trace_that_the_program_started() {
    for (how, end) in [("_exit", End::Exited), ("execvp", End::Exec)] {
        let dir = scratch_dir();
        let trace = dir.path().join("own");
        let run = processes().on(Runtime::Steal).args(["ends_by", how]);
        run.arg(&trace).run().assert_clean();
        assert_eq!(run_of(&trace), [(5, Some(end))], "{how}");
    }
}

#[test]
fn a_failed_exec_ends_nothing() {
    let run = processes().on(Runtime::Steal);
    let recorded = run.arg("fails_to_exec_and_aborts").record();
    assert_eq!(recorded.outcome.stderr, "");
    assert_eq!(run_of(&recorded.trace), [(6, None)]);
}

#[test]
fn a_signal_handler_may_exec() {
    let run = processes().on(Runtime::Steal).threads(2);
    let recorded = run.arg("execs_from_a_handler").record();
    recorded.outcome.assert_clean();
    assert_eq!(open(&recorded.trace).end(), Some(End::Exec));
}

#[test]
fn a_child_of_vfork_leaves_its_parents_trace_alone() {
    let run = processes().on(Runtime::Steal);
    let recorded = run.arg("children_of_vfork_end").record();
    recorded.outcome.assert_clean();
    assert_eq!(run_of(&recorded.trace), [(5, Some(End::Exited))]);
}

#[test]
fn the_first_process_has_the_name_even_if_a_child_is_quicker() {
    for how in ["fork", "exec"] {
        let run = processes().on(Runtime::Steal);
        let recorded = run.args(["a_child_is_quicker", how]).record();
        recorded.outcome.assert_clean();
        assert_eq!(starts(&open(&recorded.trace), Kind::Parallel).len(), 7);
        let ended = Some(End::Exited);
        assert_eq!(run_of(&recorded.trace), [(3, ended), (7, ended)], "{how}");
    }
}

/// The larger amounts make each ring wrap around many times.
#[test]
fn a_worker_that_is_killed_while_idle_loses_nothing() {
    for (kind, regions, signal) in [
        ("regions", 1, libc::SIGTERM),
        ("regions", 5000, libc::SIGKILL),
        ("tasks", 300, libc::SIGTERM),
        ("threads", 20, libc::SIGKILL),
    ] {
        let dir = scratch_dir();
        let trace = dir.path().join("t");
        let run = run_gomprof().threads(2).env("OMP_WAIT_POLICY", "passive");
        let run = run.args(["run", "-o"]).arg(&trace).arg(processes().path());
        let numbers = [regions.to_string(), signal.to_string()];
        run.args(["pool", "2", kind])
            .args(numbers)
            .run()
            .assert_success();
        assert_eq!(run_of(&trace), [(regions, Some(End::Stopped)); 2], "{kind}");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 2, "files were left");
        for worker in Member::find(&trace) {
            assert_eq!(open(&worker.path).notices(), []);
            let tasks = if kind == "tasks" { 100 * regions } else { 0 };
            assert_eq!(crate::tasks_created(&worker.path), tasks as u64);
        }
    }
}

#[test]
fn a_process_that_dies_in_a_region_or_with_its_command_has_crashed() {
    let program = processes();
    for (case, expected) in [
        (
            "a_worker_crashes_in_a_region",
            vec![(1, Some(End::Exited)), (4, None)],
        ),
        ("crashes_between_regions", vec![(3, None)]),
    ] {
        let dir = scratch_dir();
        let run = run_gomprof().current_dir(&dir);
        let run = run.args(["run", "-o", "t", "sh", "-c", r#""$0" "$1"; exit $?"#]);
        run.arg(program.path()).arg(case).run();
        assert_eq!(run_of(&dir.path().join("t")), expected, "{case}");
    }
}

#[test]
fn a_worker_keeps_its_own_regions_and_its_true_end() {
    let report = format!("'{}' report t", c_tests::gomprof().display());
    for (case, regions, end) in [
        ("a_handler_with_little_stack_sees_a_worker_abort", 3, None),
        ("a_worker_is_read_while_it_runs", 110, Some(End::Stopped)),
        ("a_worker_forks_without_handlers", 5010, Some(End::Exited)),
    ] {
        let dir = scratch_dir();
        let run = run_gomprof().current_dir(&dir).args(["run", "-o", "t"]);
        let run = run.arg(processes().path()).args([case, &report]);
        run.run().assert_success();
        assert_eq!(run_of(&dir.path().join("t")), [(regions, end)], "{case}");
    }
}

#[test]
fn so_has_a_worker_whose_parent_sees_it_abort() {
    for how in ["wait", "waitpid", "wait3", "wait4", "waitid"] {
        let dir = scratch_dir();
        let run = run_gomprof().current_dir(&dir).args(["run", "-o", "t"]);
        let run = run.arg(processes().path());
        let outcome = run.args(["a_worker_aborts_between_regions", how]).run();
        outcome.assert_success();
        assert_eq!(run_of(&dir.path().join("t")), [(3, None)], "{how}");
    }
}

#[test]
fn a_thread_can_still_be_cancelled_while_it_waits_for_a_child() {
    let run = processes().on(Runtime::Steal).arg("a_wait_is_cancelled");
    run.record().outcome.assert_clean();
}
