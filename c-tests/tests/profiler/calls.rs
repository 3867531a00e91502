//! The profiler's calls, however a program reaches them.

use std::fs;

use c_tests::{Runtime, Source, cases, report, scratch_dir, workspace_root};
use instr::event::Kind;

use crate::{open, starts, tasks_created};

fn calls() -> Source {
    Source::new("programs/profiler/calls.c")
}

fn fortran_calls() -> Source {
    Source::new("programs/profiler/calls.f90")
        .with(workspace_root().join("include/gomp_profiler.f90"))
}

#[track_caller]
fn assert_every_call_is_recorded(source: Source) {
    let dir = scratch_dir();
    let path = dir.path().join("a trace é.gomptrace");
    let run = source.build().on(Runtime::Steal).threads(3);
    run.arg("all_calls").arg(&path).run().assert_clean();

    let trace = open(&path);
    let marks = starts(&trace, Kind::Mark);
    assert!(
        marks.iter().map(|mark| mark.fields[0]).eq(0..4),
        "{marks:?}"
    );
    let [event] = starts(&trace, Kind::UserBegin)[..] else {
        panic!("not one user event");
    };
    assert_eq!(trace.name(event.fields[0]), Some("solve \"x\""));
    assert_eq!(event.fields[1..3], [42, 41]);
    assert_eq!(starts(&trace, Kind::UserEnd).len(), 1);

    let report = report(&path);
    assert_eq!(report["tasks"]["created"], 10);
    assert!(report["speedup"].as_f64().is_some_and(|it| it > 0.0));
}

#[test]
fn each_new_name_starts_a_whole_trace_of_its_own() {
    let dir = scratch_dir();
    let paths = ["a", "b", "c"].map(|name| dir.path().join(name));
    let run = calls().build().on(Runtime::Steal).threads(3);
    run.arg("several_traces").args(&paths).run().assert_clean();

    assert_eq!(fs::read_dir(&dir).unwrap().count(), paths.len());
    for (path, tasks) in paths.iter().zip([10, 20, 30]) {
        let (trace, report) = (open(path), report(path));
        assert!(trace.is_finished());
        assert_eq!((trace.lanes().len(), trace.stacks().callers.len()), (3, 2));
        assert_eq!(report["region_count"], 2);
        assert_eq!(report["tasks"]["created"], tasks);
        let name = starts(&trace, Kind::UserBegin)[0].fields[0];
        assert_eq!(trace.name(name), Some("last tasks"));
    }
}

#[test]
fn preloaded() {
    assert_every_call_is_recorded(calls());
}

#[test]
fn preloaded_into_a_program_that_is_not_position_independent() {
    assert_every_call_is_recorded(calls().flags(["-fno-pie", "-no-pie"]));
}

#[test]
fn linked() {
    assert_every_call_is_recorded(calls().linked());
}

#[test]
fn declared_by_hand() {
    assert_every_call_is_recorded(calls().flags(["-DBY_HAND"]).linked());
}

#[test]
fn from_fortran() {
    assert_every_call_is_recorded(fortran_calls());
}

#[test]
fn on_stock_libgomp_they_do_nothing() {
    let dir = scratch_dir();
    for source in [calls(), fortran_calls()] {
        let run = source.build().bare().current_dir(&dir);
        run.args(["all_calls", "trace"]).run().assert_clean();
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
    }
}

#[test]
fn recording_may_start_after_the_workers_have() {
    let dir = scratch_dir();
    let path = dir.path().join("trace");
    let run = calls().build().on(Runtime::Steal).threads(3);
    run.arg("start_after_a_region")
        .arg(&path)
        .run()
        .assert_clean();
    assert_eq!(tasks_created(&path), 10);
}

#[test]
fn the_variables_file_wins() {
    let dir = scratch_dir();
    let path = dir.path().join("trace");
    let run = calls().build().on(Runtime::Steal);
    let recorded = run.arg("all_calls").arg(&path).record();
    assert_eq!(recorded.report()["tasks"]["created"], 10);
    assert!(!path.exists());
}

#[test]
fn what_was_flushed_survives_a_kill() {
    let recorded = calls()
        .build()
        .on(Runtime::Steal)
        .arg("flush_and_die")
        .record();
    assert!(!recorded.outcome.status.success() && !recorded.outcome.timed_out);
    assert_eq!(tasks_created(&recorded.trace), 10);
}

#[test]
fn careless_calls_harm_neither_the_run_nor_the_report() {
    let run = || calls().build().on(Runtime::Steal).arg("careless_calls");
    run().run().assert_success();
    assert_eq!(run().record().report()["tasks"]["created"], 10);
}

fn user_of_unprefixed_aliases() -> Source {
    let source = Source::new("programs/profiler/unprefixed_aliases.c");
    let library = source
        .clone()
        .flags(["-DLIBRARY", "-shared", "-fPIC"])
        .build();
    source.flags([library.path()])
}

cases! { user_of_unprefixed_aliases();
    unprefixed_aliases_reach_another_librarys_functions.threads(&[1, 7]),
}
