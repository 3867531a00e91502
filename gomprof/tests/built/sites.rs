//! The tables by site.

use crate::script::*;
use crate::{assert_figures, number, site};
use instr::event::{InPlace, Kind};

#[test]
fn tasks_have_quantiles_and_depths() {
    let report = Script::alone(|script| {
        script.spawn(TASK, |script| {
            for milliseconds in 1..100 {
                script.leaf(TASK, milliseconds.into());
            }
            script.pass(100.0);
        });
    })
    .report();
    let tasks = &site(&report, "task", TASK)["tasks"];
    assert_figures(
        tasks,
        &[
            ("/created", 100.0),
            ("/total_seconds", 5.05),
            ("/max_seconds", 0.1),
            ("/by_depth/0/total_seconds", 0.1),
            ("/by_depth/1/created", 99.0),
        ],
    );
    for (quantile, exact) in [("/median_seconds", 0.05), ("/p90_seconds", 0.09)] {
        assert!((number(tasks, quantile) / exact - 1.0).abs() < 1.0 / 16.0);
    }
}

#[test]
fn folded_tasks_are_counted_and_take_their_time_from_their_host() {
    let mut script = Script::new(1);
    script.fork(REGION, &[]).leaf(TASK, 0.01).pass(50.0);
    script.instant(Kind::FoldedTasks, &[TASK, 0, InPlace::CutOff as u64, 900]);
    script.instant(Kind::FoldedTasks, &[TASK, 1, InPlace::Final as u64, 100]);
    script.arrive().end(Kind::Barrier, &[]);
    script.end(Kind::ImplicitTask, &[1000, TASK]);
    script.end(Kind::Parallel, &[]);
    let report = script.finish().report();
    let expected = [
        ("/tasks/created", 1001.0),
        ("/tasks/cut_off", 901.0),
        ("/average_task_seconds", 10e-6),
    ];
    assert_figures(&report, &expected);
    assert_figures(site(&report, "region", REGION), &[("/work_seconds", 0.04)]);
    assert_eq!(report["parallelism_is_lower_bound"], true);
}

#[test]
fn a_wait_for_a_lock_is_charged_to_each_holder_in_turn() {
    let mut script = Script::new(3);
    script.fork(REGION, &[1, 2]).hold(LOCK, 0.0, 50.0).arrive();
    script
        .on(1)
        .pass(10.0)
        .hold(OTHER_LOCK, 50.0, 55.0)
        .arrive();
    script
        .on(2)
        .pass(20.0)
        .hold(OTHER_LOCK, 55.0, 60.0)
        .arrive();
    script.join(&[0, 1, 2], 60.0);
    let report = script.finish().report();
    let figures = |wait, hold, caused| {
        [
            ("/wait_seconds", wait),
            ("/lock/hold_seconds", hold),
            ("/lock/wait_caused_seconds", caused),
        ]
    };
    assert_figures(site(&report, "lock", LOCK), &figures(0.0, 0.05, 0.07));
    assert_figures(
        site(&report, "lock", OTHER_LOCK),
        &figures(0.075, 0.01, 0.005),
    );
}

#[test]
fn idle_time_is_shared_among_the_code_that_ran_meanwhile() {
    let mut script = Script::new(3);
    script.fork(REGION, &[1, 2]).leaf(TASK, 100.0).arrive();
    script.on(1).leaf(OTHER_TASK, 40.0).arrive();
    script.on(2).arrive().join(&[0, 1, 2], 100.0);
    script.pass(30.0).static_loop(REGION + 1, &[1.0, 1.0, 1.0]);
    let report = script.finish().report();
    for (kind, address, idle) in [
        ("task", TASK, 0.14),
        ("task", OTHER_TASK, 0.02),
        ("serial_before", REGION + 1, 0.06),
    ] {
        assert_figures(
            site(&report, kind, address),
            &[("/idle_caused_seconds", idle)],
        );
    }
}

#[test]
fn a_static_loop_is_the_code_before_its_barrier() {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]);
    for (lane, share) in [(0, 10.0), (1, 40.0)] {
        script
            .on(lane)
            .pass(share)
            .begin(Kind::Barrier, &[BARRIER, 0]);
        script.idle_until(40.001).end(Kind::Barrier, &[]);
        script.pass(5.0).arrive();
    }
    script.join(&[0, 1], 45.001);
    let report = script.finish().report();
    let barrier = site(&report, "barrier", BARRIER);
    assert!(barrier["loop"]["chunks"].is_null());
    assert_figures(
        barrier,
        &[
            ("/work_seconds", 0.05),
            ("/span_seconds", 0.04),
            ("/idle_caused_seconds", 0.03),
            ("/loop/imbalance", 0.375),
            ("/loop/imbalance_seconds", 0.015),
        ],
    );
    let expected = [("/work_seconds", 0.01), ("/loop/imbalance", 0.0)];
    assert_figures(site(&report, "region", REGION), &expected);
}
