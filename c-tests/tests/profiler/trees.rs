//! All the processes of a run give one report.

use std::fs;
use std::path::Path;

use c_tests::{Outcome, Program, Runtime, Source, report, run_gomprof, scratch_dir};
use serde_json::Value;

use crate::exits::processes;
use crate::number;

/// Debian's, which has joblib.
const PYTHON: &str = "/usr/bin/python3";

fn rows(report: &Value) -> &[Value] {
    report["processes"].as_array().expect("a list")
}

fn record(folder: &Path, options: &[&str], words: &[&str]) -> Outcome {
    let run = run_gomprof().current_dir(folder).threads(2);
    let run = run.env("OMP_WAIT_POLICY", "passive").args(options);
    let outcome = run.arg(processes().path()).args(words).run();
    outcome.assert_success();
    outcome
}

fn file_count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn pythons_pools_give_exact_counts_in_one_report() {
    let library = Source::new("programs/profiler/pool_work.c");
    let library = library.flags(["-shared", "-fPIC"]).build();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/profiler/pools.py");
    for case in [
        ["fork", "with"],
        ["fork", "close"],
        ["fork", "leave"],
        ["spawn", "with"],
        ["spawn", "close"],
        ["spawn", "leave"],
        ["forkserver", "with"],
        ["joblib", "leave"],
    ] {
        let dir = scratch_dir();
        let run = run_gomprof().current_dir(&dir);
        let run = run.env("OMP_WAIT_POLICY", "passive");
        let run = run.args(["run", "-o", "t.gomptrace", PYTHON, "-B", script]);
        let outcome = run.arg(library.path()).args(case).run();
        let text = &outcome.assert_success().stderr;
        assert!(text.contains("and 604 more"), "{outcome}");
        assert!(!text.contains("trace ended"), "{outcome}");
        let report = report(&dir.path().join("t.gomptrace"));
        assert_eq!(report["region_count"], 607, "{case:?}");
        assert_eq!(report["finished"], true, "{case:?}");
        assert_eq!(rows(&report).last().unwrap()["region_count"], 7);
        assert_eq!(file_count(dir.path()), rows(&report).len(), "{case:?}");
    }
}

#[test]
fn a_report_completes_the_workers_of_a_run_that_gomprof_did_not_start() {
    let run = processes().on(Runtime::Steal);
    let recorded = run.args(["pool", "3", "regions", "40", "15"]).record();
    let report = recorded.report();
    let counts = rows(&report)
        .iter()
        .map(|it| (&it["region_count"], &it["end"]));
    assert_eq!(Vec::from_iter(counts), [(&40.into(), &"stopped".into()); 3]);
    assert_eq!(report["notices"].to_string().find("truncated"), None);
    assert_eq!(file_count(recorded.trace.parent().unwrap()), 3);
}

#[test]
fn a_crashed_worker_is_named() {
    let dir = scratch_dir();
    let outcome = record(
        dir.path(),
        &["run", "-o", "t"],
        &["a_worker_crashes_in_a_region"],
    );
    let report = report(&dir.path().join("t"));
    let worker = &rows(&report)[1];
    assert_eq!(
        (&report["finished"], &worker["end"]),
        (&false.into(), &"killed".into())
    );
    assert_eq!(report["unfinished"][0]["lane"], worker["first_lane"]);
    let notice = format!("Process {}: The trace is truncated", worker["pid"]);
    assert!(outcome.stderr.contains(&notice), "{outcome}");
}

#[test]
fn a_run_replaces_the_workers_of_the_last_unless_that_was_kept() {
    let dir = scratch_dir();
    let path = |name: &str| dir.path().join(name);
    let run = |children| {
        record(
            dir.path(),
            &["run", "-o", "t.x"],
            &["processes_in_turn", children],
        )
    };
    run("3");
    run("2");
    assert_eq!(file_count(dir.path()), 3);
    fs::rename(path("t.x"), path("kept.x")).unwrap();
    run("1");
    assert_eq!(report(&path("kept.x"))["region_count"], 2 + 3 * 2);
    assert_eq!(report(&path("t.x"))["region_count"], 2 + 3);
    // Its first process records nothing.
    record(
        dir.path(),
        &["run", "-o", "t.x"],
        &["pool", "2", "regions", "9", "15"],
    );
    assert_eq!(report(&path("t.x"))["region_count"], 18);
    assert_eq!(file_count(dir.path()), 3 + 2);
}

#[test]
fn a_link_stands_for_the_run_and_a_trace_moved_alone_says_so() {
    let (dir, other) = (scratch_dir(), scratch_dir());
    record(dir.path(), &["run", "-o", "t"], &["processes_in_turn", "2"]);
    let [link, copy] = ["link", "copy"].map(|name| other.path().join(name));
    std::os::unix::fs::symlink(dir.path().join("t"), &link).unwrap();
    fs::copy(&link, &copy).unwrap();
    assert_eq!(report(&link)["region_count"], 8);
    let notices = report(&copy)["notices"].to_string();
    assert!(
        notices.contains("lack 2 of the run's processes"),
        "{notices}"
    );
}

#[test]
fn a_baseline_and_scale_take_in_every_process() {
    let (dir, pool) = (scratch_dir(), ["pool", "2", "burn", "3", "15"]);
    record(dir.path(), &["run", "--baseline", "-o", "t"], &pool);
    let report = report(&dir.path().join("t"));
    assert_eq!(report["command"][1], "pool");
    // Each worker burns 10 ms three times.
    assert!(number(&report, "/sequential_seconds") >= 0.055, "{report}");
    let worker = c_tests::report(rows(&report)[0]["file"].as_str().unwrap().as_ref());
    assert_eq!(worker["sequential_seconds"], Value::Null);

    let outcome = record(dir.path(), &["scale", "--threads", "1,2", "--json"], &pool);
    let scale: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let sites = scale["sites"].as_array().unwrap();
    let regions = sites.iter().find(|it| it["kind"] == "region").unwrap();
    assert_eq!(regions["count"], 6);
    assert_eq!(scale["notices"].to_string().find("Asked for"), None);
}

#[test]
fn an_otf2_archive_has_every_process() {
    let dir = scratch_dir();
    record(dir.path(), &["run", "-o", "t"], &["processes_in_turn", "2"]);
    let export = run_gomprof().current_dir(&dir);
    let export = export.args(["export", "t", "--format", "otf2", "-o", "archive"]);
    export.run().assert_success();
    let print = Program::at("otf2-print").bare().current_dir(&dir);
    let outcome = print.args(["-A", "archive/traces.otf2"]).run();
    let lines = outcome.assert_success().stdout.lines();
    let count = |start: &str, part: &str| {
        let lines = lines.clone().filter(|it| it.starts_with(start));
        lines.filter(|it| it.contains(part)).count()
    };
    assert_eq!(count("LOCATION_GROUP", "\"Process "), 3);
    assert_eq!(count("ENTER", "\"PARALLEL "), 8);
}
