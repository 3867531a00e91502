//! Times by function and line, against the CPU time that programs measure out for themselves.

use std::path::Path;

use c_tests::{Program, Recorded, Run, Runtime, Source, report, run_gomprof, scratch_dir};
use instr::event::Kind;
use serde_json::Value;

use crate::{line_of, number, open, starts};

const SOURCE: &str = include_str!("../../programs/profiler/sampled.c");

fn program() -> Program {
    Source::new("programs/profiler/sampled.c")
        .flags(["-fno-optimize-sibling-calls"])
        .build()
}

pub fn plugin(name: &str, flags: &[&str]) -> Program {
    let source = Source::new("programs/profiler/sampled_plugin.c").flags(flags);
    source
        .flags(["-shared", "-fPIC", &format!("-DWORK={name}")])
        .build()
}

pub fn sampled(case: &str) -> Run {
    program()
        .on(Runtime::Steal)
        .env("GOMP_RS_SAMPLES", "1")
        .arg(case)
}

#[track_caller]
pub fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut functions = report["functions"].as_array().unwrap().iter();
    (functions.find(|it| it["name"] == name))
        .unwrap_or_else(|| panic!("no {name} in {:#}", report["functions"]))
}

/// A sample at either end may go to a neighbour, and on a busy machine it is several ticks long.
#[track_caller]
pub fn assert_near(value: &Value, field: &str, seconds: f64) {
    let found = number(value, &format!("/{field}_seconds"));
    assert!(
        (found - seconds).abs() <= 0.04 + seconds / 8.0,
        "{field} is not {seconds} in {value:#}"
    );
}

/// The heaviest folded stack that ends in `leaf`.
#[track_caller]
pub fn stack_of(trace: &Path, leaf: &str) -> String {
    let outcome = run_gomprof()
        .args(["export", "--format", "folded"])
        .arg(trace)
        .run();
    let lines = outcome.assert_success().stdout.lines();
    let stacks = lines.map(|line| line.rsplit_once(' ').unwrap());
    let stacks = stacks.filter(|(stack, _)| stack.rsplit(';').next() == Some(leaf));
    let heaviest = stacks.max_by_key(|(_, weight)| weight.parse::<u64>().unwrap());
    heaviest
        .unwrap_or_else(|| panic!("no {leaf}: {outcome}"))
        .0
        .into()
}

#[test]
fn functions_and_lines_have_their_time_from_the_start_to_the_end() {
    let recorded = sampled("whole_life").record();
    let report = recorded.report();
    for (name, own, total) in [
        ("before", 0.2, 0.2),
        ("in_primary", 0.2, 0.2),
        ("in_worker", 0.4, 0.4),
        ("opener", 0.0, 0.6),
        ("between", 0.2, 0.2),
        ("two_lines", 0.1, 0.3),
        ("inlined", 0.2, 0.2),
        ("after", 0.2, 0.2),
        ("main", 0.0, 1.3),
    ] {
        assert_near(function(&report, name), "self", own);
        assert_near(function(&report, name), "total", total);
    }
    assert_eq!(report["functions"][0]["name"], "in_worker");
    assert_near(&report["samples"], "start_up", 0.2);
    assert_eq!(
        function(&report, "inlined")["line"],
        line_of(SOURCE, "the inlined line")
    );
    let two_lines = function(&report, "two_lines");
    assert!(two_lines["file"].as_str().unwrap().ends_with("sampled.c"));
    for (comment, own, total) in [
        ("the lighter line", 0.1, 0.1),
        ("the heavier line", 0.0, 0.2),
    ] {
        let mut lines = two_lines["lines"].as_array().unwrap().iter();
        let line = lines
            .find(|it| it["line"] == line_of(SOURCE, comment))
            .unwrap();
        assert_near(line, "self", own);
        assert_near(line, "total", total);
    }
    for name in ["before", "between", "after", "inlined"] {
        assert_near(function(&report, name), "idle_caused", 0.2);
    }
    for leaf in ["in_worker", "in_primary"] {
        assert_eq!(
            stack_of(&recorded.trace, leaf),
            format!("main;whole_life;opener;{leaf}")
        );
    }
}

#[test]
fn a_nested_teams_worker_is_joined_through_both_regions() {
    let recorded = sampled("nested").record();
    let expected = "main;nested;nested_opener;opener;in_worker";
    assert_eq!(stack_of(&recorded.trace, "in_worker"), expected);
}

#[test]
fn stacks_pass_aligned_frames_handlers_libc_and_deep_recursion() {
    let stack = stack_of(&sampled("awkward_frames").record().trace, "leaf");
    assert!(stack.starts_with("main;awkward_frames;recurse;"), "{stack}");
    assert!(
        stack.contains(";compare;") && stack.ends_with(";handler;aligned_frame;leaf"),
        "{stack}"
    );
    assert!(stack.split(';').count() < 25, "{stack}");
}

#[test]
fn libraries_that_take_each_others_place_keep_their_functions() {
    let plugins = [plugin("first", &[]), plugin("second", &[])];
    let recorded = sampled("plugins")
        .args(plugins.iter().map(Program::path))
        .record();
    for name in ["first", "second"] {
        assert_near(function(&recorded.report(), name), "self", 0.2);
        assert_eq!(
            stack_of(&recorded.trace, name),
            format!("main;plugins;run;{name}")
        );
    }
}

#[test]
fn a_stripped_library_is_known_by_what_it_exports_and_by_the_users_call() {
    let report = sampled("plugins")
        .arg(plugin("hidden", &["-s"]).path())
        .record()
        .report();
    assert_near(function(&report, "run"), "self", 0.2);
    let mut functions = report["functions"].as_array().unwrap().iter();
    let hidden = functions.find(|it| it["called_from"] == "run").unwrap();
    assert_near(hidden, "self", 0.2);
    let mut sites = report["sites"].as_array().unwrap().iter();
    let region = sites
        .find(|it| it["kind"] == "region" && it["function"] == "run")
        .unwrap();
    assert_eq!(region["caller"]["line"], line_of(SOURCE, "dlsym(plugin"));
}

#[test]
fn a_child_has_its_own_samples_from_the_fork_on() {
    let Recorded { dir, trace, .. } = sampled("child").record();
    let mut files = std::fs::read_dir(&dir)
        .unwrap()
        .map(|it| it.unwrap().path());
    let child = report(&files.find(|path| *path != trace).unwrap());
    assert_near(function(&child, "before"), "self", 0.2);
    assert_near(&child["samples"], "start_up", 0.2);
}

#[test]
fn time_with_recording_switched_off_is_left_out() {
    let report = sampled("switched_off").record().report();
    assert_near(function(&report, "main"), "total", 0.6);
}

#[test]
fn samples_past_the_limit_are_added_up() {
    let recorded = sampled("past_the_limit")
        .env("GOMP_RS_TRACE_LIMIT", "1M")
        .record();
    assert_near(function(&recorded.report(), "in_worker"), "self", 0.4);
    let expected = "main;past_the_limit;opener;in_worker";
    assert_eq!(stack_of(&recorded.trace, "in_worker"), expected);
    assert!(!open(&recorded.trace).totals().unwrap().samples.is_empty());
    assert!(recorded.trace.metadata().unwrap().len() <= 1 << 20);
}

#[test]
fn the_work_before_a_barrier_goes_to_the_nowait_loop_that_has_it() {
    let report = sampled("nowait").record().report();
    let mut findings = report["findings"].as_array().unwrap().iter();
    let finding = findings.find(|it| it["kind"] == "loop_imbalance").unwrap();
    assert_eq!(finding["line"], line_of(SOURCE, "the loop with the work"));
    assert!(
        finding["message"]
            .as_str()
            .unwrap()
            .contains("is in in_worker"),
        "{finding}"
    );
}

#[test]
fn such_a_loop_is_one_site_in_all_processes() {
    let dir = scratch_dir();
    let run = run_gomprof().current_dir(&dir).args(["run", "-o", "t"]);
    let run = run.arg(program().path()).arg("nowait_in_a_child");
    run.run().assert_success();
    let report = report(&dir.path().join("t"));
    let sites = report["sites"].as_array().unwrap().iter();
    let loops = sites.filter(|it| it["kind"] == "barrier");
    let loops = Vec::from_iter(loops.map(|it| (it["line"].clone(), it["count"].clone())));
    let line = line_of(SOURCE, "the loop with the work");
    assert_eq!(loops, [(line.into(), 6.into())]);
}

#[test]
fn a_wait_for_a_lock_is_charged_to_what_its_holder_ran() {
    let report = sampled("held_lock").record().report();
    assert!(number(function(&report, "holder"), "/idle_caused_seconds") > 0.1);
}

#[test]
fn the_flag_and_the_variable_turn_samples_off() {
    let dir = scratch_dir();
    let run = run_gomprof()
        .current_dir(&dir)
        .args(["run", "--no-samples", "-o", "t"]);
    run.arg(program().path())
        .arg("nested")
        .run()
        .assert_success();
    let by_variable = sampled("nested").env("GOMP_RS_SAMPLES", "0").record();
    for trace in [&dir.path().join("t"), &by_variable.trace] {
        assert!(starts(&open(trace), Kind::Sample).is_empty());
        let report = report(trace);
        assert!(report["samples"].is_null() && report["functions"] == serde_json::json!([]));
    }
}

#[test]
fn run_shows_functions_and_stores_their_names() {
    let dir = scratch_dir();
    let app = dir.path().join("app");
    std::fs::copy(program().path(), &app).unwrap();
    let gomprof = || run_gomprof().current_dir(&dir).env("GOMP_RS_SAMPLES", "1");
    let outcome = gomprof().args(["run", "-o", "t", "./app", "nested"]).run();
    assert!(
        outcome
            .assert_success()
            .stderr
            .contains("in_worker sampled.c:"),
        "{outcome}"
    );
    std::fs::remove_file(app).unwrap();
    let outcome = gomprof().args(["report", "t", "--functions"]).run();
    assert!(
        outcome
            .assert_clean()
            .stdout
            .contains("nested_opener sampled.c:"),
        "{outcome}"
    );
}
