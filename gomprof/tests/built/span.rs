//! Work, span and predictions on graphs of known shape, recorded on one thread.

use crate::script::*;
use crate::{assert_figures, number, site};
use instr::event::DependenceKind::{AllMemory, In, InOutSet, Out};
use instr::event::{Awaited, InPlace, Kind, LockKind, LoopSchedule};
use serde_json::Value;

#[track_caller]
fn assert_span(built: Built, milliseconds: f64) {
    assert_figures(&built.report(), &[("/span_seconds", milliseconds / 1e3)]);
}

fn predicted(report: &Value, threads: u32) -> f64 {
    number(report, &format!("/predictions/{}/seconds", threads.ilog2()))
}

fn tree(script: &mut Script, levels: u32, leaf: f64) {
    if levels == 0 {
        script.pass(leaf);
        return;
    }
    for _ in 0..70 {
        script.spawn(TASK, |script| tree(script, levels - 1, leaf));
    }
    script.waited(Awaited::Children);
}

#[test]
fn a_taskwait_joins_children_and_a_taskgroup_descendants() {
    let family = |script: &mut Script| {
        script.spawn(TASK, |child| _ = child.leaf(OTHER_TASK, 50.0).pass(10.0));
    };
    let taskwait = Script::alone(|script| {
        family(script);
        script.waited(Awaited::Children).pass(45.0);
    });
    assert_span(taskwait, 55.0);
    let taskgroup = Script::alone(|script| {
        script.leaf(TASK, 70.0).instant(Kind::TaskgroupStart, &[]);
        family(script);
        script.waited(Awaited::Taskgroup).pass(45.0);
    });
    let report = taskgroup.report();
    assert_figures(
        &report,
        &[("/span_seconds", 0.095), ("/parallelism", 175.0 / 95.0)],
    );
    assert_figures(
        site(&report, "task", OTHER_TASK),
        &[("/span_seconds", 0.05)],
    );
    assert_figures(site(&report, "task", TASK), &[("/span_seconds", 0.0)]);
}

#[test]
fn a_task_that_had_to_run_in_place_is_a_call() {
    let built = Script::alone(|script| {
        for why in [InPlace::IfClause, InPlace::Final, InPlace::CutOff] {
            let task = script.new_task(TASK, 0);
            script.in_place(task, why, |it| _ = it.pass(10.0));
        }
        script.pass(15.0);
    });
    assert_span(built, 35.0);
}

#[test]
fn dependences_order_siblings() {
    for (items, span) in [
        (&[(1, Out), (1, In), (1, In), (1, Out)][..], 30.0),
        (&[(1, Out), (2, Out), (1, In), (2, In)], 20.0),
        (&[(1, In), (1, InOutSet), (1, InOutSet), (1, In)], 30.0),
        (&[(1, Out), (2, In), (0, AllMemory), (3, In)], 30.0),
        (&[(1, Out), (1, Out), (1, Out)], 30.0),
    ] {
        let built = Script::alone(|script| {
            for &(address, kind) in items {
                let task = script.new_task(TASK, 0);
                // Naming an address twice changes nothing.
                script.depend(task, address, kind as u64);
                script.depend(task, address, kind as u64);
                script.in_place(task, InPlace::CutOff, |it| _ = it.pass(10.0));
            }
        });
        let report = built.report();
        assert_figures(&report, &[("/span_seconds", span / 1e3)]);
        assert!(
            (predicted(&report, 8) * 1e3 - span).abs() < 0.1,
            "{items:?}"
        );
    }
}

#[test]
fn predictions_schedule_whole_tasks() {
    let report = Script::alone(|script| {
        script.pass(10.0);
        (0..100).for_each(|_| _ = script.leaf(TASK, 10.0));
    })
    .report();
    for (threads, seconds) in [(1, 1.01), (2, 0.51), (16, 0.08), (64, 0.03), (256, 0.02)] {
        let found = predicted(&report, threads);
        assert!((found / seconds - 1.0).abs() < 0.001, "{threads}: {found}");
    }
}

#[test]
fn a_graph_too_large_to_keep_still_has_its_span_and_predictions() {
    let report = Script::alone(|script| tree(script, 3, 0.01)).report();
    assert_figures(&report, &[("/span_seconds", 10e-6)]);
    assert_figures(&report, &[("/predictions/6/speedup", 64.0)]);
}

#[test]
fn loops_recorded_on_one_thread_are_divisible() {
    let dynamic = Script::alone(|script| {
        script.begin(Kind::Loop, &[LOOP, LoopSchedule::Dynamic as u64, 80, 10]);
        script.begin(Kind::LoopChunk, &[0, 80]).pass(80.0);
        script.end(Kind::LoopChunk, &[]).end(Kind::Loop, &[1]);
    });
    let expected = [("/parallelism", 8.0), ("/predictions/5/speedup", 8.0)];
    assert_figures(&dynamic.report(), &expected);
    let report = Script::alone(|script| _ = script.pass(800.0)).report();
    assert_figures(&report, &[("/predictions/3/speedup", 8.0)]);
    assert_eq!(report["parallelism_is_lower_bound"], true);
}

#[test]
fn no_prediction_beats_the_time_that_one_lock_is_held() {
    let report = Script::alone(|script| {
        for task in 0..20 {
            let start = f64::from(task) * 10.0;
            script.spawn(TASK, |it| _ = it.hold(LOCK, start, start + 2.5).pass(7.5));
        }
    })
    .report();
    assert_figures(&report, &[("/predictions/4/speedup", 4.0)]);
}

#[test]
fn folded_holds_count_at_the_mean_of_the_recorded_ones() {
    let built = Script::alone(|script| {
        script.hold(LOCK, 0.0, 1.0).until(400.0);
        script.instant(Kind::FoldedLocks, &[LOCK, LockKind::Critical as u64, 99]);
    });
    let report = built.report();
    assert_figures(site(&report, "lock", LOCK), &[("/lock/hold_seconds", 0.1)]);
    assert_figures(&report, &[("/predictions/8/speedup", 4.0)]);
    let text = built.text("whatif", &["--site", "0x500", "--speedup", "2"]);
    assert!(text.contains("99.0% of the executions"), "{text}");
}

#[test]
fn whatif_follows_the_critical_path_as_it_moves() {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]).leaf(TASK, 100.0).arrive();
    script.on(1).leaf(OTHER_TASK, 60.0).arrive();
    script.join(&[0, 1], 100.0).pass(40.0);
    script.static_loop(REGION + 1, &[30.0, 10.0]);
    let built = script.finish();
    for (site, change, gain) in [
        ("0x200", ["--speedup", "1.25"], 0.02),
        ("0x200", ["--speedup", "10"], 0.04),
        ("0x210", ["--speedup", "10"], 0.0),
        ("0x200", ["--split", "5"], 0.02),
        ("before 0x101", ["--speedup", "4"], 0.03),
        ("before 0x101", ["--split", "8"], 0.02),
        ("0x101", ["--split", "8"], 0.01),
    ] {
        let result = built.json("whatif", &["--site", site, change[0], change[1]]);
        let found = number(&result, "/gain_seconds");
        assert!((found - gain).abs() < 1e-4, "{site} {change:?}: {found}");
    }
    let unknown = built.gomprof("whatif", &["--site", "nope.c:3", "--split", "2"]);
    let message = String::from_utf8_lossy(&unknown.stderr);
    assert!(
        message.contains("nope.c:3") && message.contains("0x200"),
        "{message}"
    );
}
