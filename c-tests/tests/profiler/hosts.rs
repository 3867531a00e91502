//! The recorder in someone else's process.

use std::fs;
use std::path::Path;

use c_tests::{Run, Runtime, Source, scratch_dir};
use instr::Notice;

use crate::{open, tasks_created};

fn hosts() -> Run {
    let program = Source::new("programs/profiler/hosts.c").build();
    program.on(Runtime::Steal).threads(3)
}

#[test]
fn a_child_writes_a_trace_of_its_own() {
    for case in ["fork_a_child", "spawn_a_child"] {
        let recorded = hosts().arg(case).record();
        recorded.outcome.assert_clean();
        assert_eq!(tasks_created(&recorded.trace), 200 + 300, "{case}");
        let files = fs::read_dir(&recorded.dir)
            .unwrap()
            .map(|it| it.unwrap().path());
        let others = files.filter(|path| *path != recorded.trace);
        let counts: Vec<_> = others.map(|path| tasks_created(&path)).collect();
        assert_eq!(counts, [300], "{case}");
    }
}

#[test]
fn the_name_may_hold_the_process_id_and_the_rank() {
    let dir = scratch_dir();
    let run = hosts().env("GOMP_RS_TRACE", dir.path().join("%r-%p"));
    let outcome = run.env("PMI_RANK", "5").arg("three_regions").run();
    let name = format!("5-{}", outcome.assert_clean().number("pid"));
    assert_eq!(tasks_created(&dir.path().join(name)), 300);
}

#[test]
fn a_second_run_replaces_the_trace() {
    let first = hosts().arg("three_regions").record();
    let second = hosts().env("GOMP_RS_TRACE", &first.trace);
    second.arg("exit_in_a_region").run().assert_clean();
    assert_eq!(tasks_created(&first.trace), 200);
}

#[test]
fn a_killed_programs_trace_opens() {
    let recorded = hosts().arg("killed_in_a_region").record();
    let outcome = &recorded.outcome;
    assert!(
        outcome.status.code().is_none() && !outcome.timed_out,
        "{outcome}"
    );
    assert_eq!(open(&recorded.trace).notices(), [Notice::Truncated]);
    assert_eq!(tasks_created(&recorded.trace), 100);
}

#[test]
fn an_exit_inside_a_region_finishes_the_trace() {
    let recorded = hosts().arg("exit_in_a_region").record();
    assert_eq!(recorded.report()["tasks"]["created"], 200);
    assert!(open(&recorded.trace).is_finished());
}

#[test]
fn a_reused_descriptor_is_never_written_to() {
    let dir = scratch_dir();
    let own = dir.path().join("own");
    let recorded = hosts().arg("reuse_every_descriptor").arg(&own).record();
    recorded.outcome.assert_success();
    assert_eq!(fs::metadata(own).unwrap().len(), 0);
}

#[test]
fn hundreds_of_threads_leave_the_program_its_descriptors() {
    // The trace's own, and a 64th of all.
    for (soft_limit, most_missing) in [("512", 9.0), ("1024", 17.0)] {
        let recorded = hosts().args(["use_every_descriptor", soft_limit]).record();
        let missing = recorded.outcome.assert_success().number("missing");
        assert!(missing <= most_missing, "{missing} of {soft_limit}");
        assert_eq!(open(&recorded.trace).lanes().len(), 256);
    }
}

#[test]
fn a_relative_name_survives_a_change_of_directory() {
    let (first, second) = (scratch_dir(), scratch_dir());
    let run = hosts().env("GOMP_RS_TRACE", "trace").current_dir(&first);
    run.arg("change_directory")
        .arg(second.path())
        .run()
        .assert_clean();
    assert_eq!(tasks_created(&first.path().join("trace")), 200);
}

#[test]
fn an_unwritable_trace_costs_one_warning() {
    let dir = scratch_dir();
    for path in [
        &dir.path().join("missing/trace"),
        dir.path(),
        Path::new("/dev/full"),
    ] {
        let outcome = hosts()
            .env("GOMP_RS_TRACE", path)
            .arg("three_regions")
            .run();
        outcome
            .assert_success()
            .assert_one_message(path.to_str().unwrap());
    }
}

/// The short run fails in the last flush; the long one early, and then overflows its rings.
#[test]
fn running_out_of_room_costs_one_warning() {
    for regions in ["20", "2000"] {
        let run = hosts().env("GOMP_RS_TRACE_DETAIL", "full").threads(1);
        let recorded = run.args(["run_out_of_room", regions]).record();
        recorded
            .outcome
            .assert_success()
            .assert_one_message("run.gomptrace");
    }
}

#[test]
fn the_flusher_exists_only_while_recording_unpinned_and_deaf_to_signals() {
    let run = || {
        hosts()
            .threads(1)
            .env("OMP_PROC_BIND", "true")
            .arg("inspect_the_flusher")
    };
    assert_eq!(run().run().assert_clean().number("threads"), 1.0);
    assert_eq!(run().record().outcome.assert_clean().number("threads"), 2.0);
}

#[test]
fn a_file_that_is_no_trace_is_never_overwritten() {
    let dir = c_tests::scratch_dir();
    let path = dir.path().join("app.c");
    std::fs::write(&path, "int main;").unwrap();
    let program = c_tests::Source::new("programs/scheduler/cutoff.c").build();
    let run = program
        .on(c_tests::Runtime::Steal)
        .env("GOMP_RS_TRACE", &path);
    let outcome = run.arg("first_tasks_may_spin_on_a_later_flag").run();
    outcome.assert_success().assert_one_message("not a trace");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "int main;");
}

#[test]
fn gomprof_passes_a_checkpoint_signal_on() {
    let dir = c_tests::scratch_dir();
    let script =
        "trap 'exit 7' USR1; sleep 0.5; kill -USR1 $PPID; for i in 1 2 3 4 5; do sleep 1; done";
    let run = c_tests::run_gomprof().current_dir(&dir);
    let outcome = run.args(["run", "--", "sh", "-c", script]).run();
    assert_eq!(outcome.status.code(), Some(7), "{outcome}");
}

#[test]
fn recording_leaves_the_programs_heap_as_it_is() {
    let run = || {
        Source::new("programs/profiler/heap.c")
            .build()
            .on(Runtime::Steal)
    };
    let (plain, recorded) = (run().run(), run().record());
    let figures = |name| [&plain, &recorded.outcome].map(|it| it.assert_success().number(name));
    let ([mapped, mapped_recorded], [used, used_recorded]) = (figures("mapped"), figures("used"));
    assert_eq!(mapped, mapped_recorded);
    // glibc allocates a little for the flusher's thread, and keeps a few freed blocks at hand.
    assert!(
        (used - used_recorded).abs() < 4096.0,
        "{used} and {used_recorded}"
    );
    let cost = crate::open(&recorded.trace).cost().unwrap();
    assert!(
        cost.record_picoseconds > 0
            && cost.folded_task_picoseconds > 0
            && cost.writer_nanoseconds > 0
    );
}
