//! The five metrics, and the time breakdown that they come from.

use crate::script::*;
use crate::{assert_figures, number, site};
use instr::event::{InPlace, Kind, LoopSchedule, Mark};

/// Two threads for 100 ms, with some of every kind of time.
pub fn mixed_run() -> Built {
    let mut script = Script::new(2);
    script.sequential(30.0).until(70.0).sequential(30.0);
    script.fork(REGION, &[1]).pass(8.0);
    let (first, second) = (script.enqueue(TASK, 2.0), script.enqueue(TASK, 2.0));
    script.pend_until(140.0);
    let third = script.new_task(TASK, 0);
    script.in_place(third, InPlace::IfClause, |it| _ = it.pass(10.0));
    script.leaf(TASK, 30.0).until(200.0).arrive();
    script.on(1).arrive().idle_until(110.0);
    script.begin(Kind::QueueAccess, &[]).pass(4.0);
    script.end(Kind::QueueAccess, &[]);
    script.run(Kind::TaskExecution, first, 20.0);
    script.run(Kind::TaskExecution, second, 6.0);
    script.join(&[0, 1], 200.0);
    script.finish()
}

#[test]
fn the_five_metrics() {
    assert_figures(
        &mixed_run().report(),
        &[
            ("/sequential_seconds", 0.06),
            ("/parallel_seconds", 0.1),
            ("/speedup", 0.6),
            ("/tasks/created", 4.0),
            ("/tasks/enqueued", 2.0),
            ("/tasks/immediate", 2.0),
            ("/cutoff_rate", 0.25),
            ("/average_task_seconds", 0.066 / 4.0),
            ("/task_cost_seconds", 0.004),
            ("/task_overhead", 4.0 / 20.5),
            ("/work_seconds", 0.094),
            ("/extra_parallel_computation", 34.0 / 60.0),
            ("/books/runtime", 0.004),
            ("/sync_overhead/global_queue", 4.0 / 200.0),
            ("/sync_overhead/taskwait_pending", 28.0 / 200.0),
            // From the first creation until 110 ms, and while the two tasks ran in place.
            ("/sync_overhead/insufficient_tasks", 42.0 / 200.0),
            ("/sync_overhead/barrier", 28.0 / 200.0),
            ("/thread_seconds", 0.2),
            ("/lanes/1/books/work", 0.026),
            ("/regions/0/start_seconds", 0.1),
        ],
    );
}

#[test]
fn what_cannot_be_known_is_null() {
    let mut script = Script::new(2);
    script.static_loop(REGION, &[10.0, 10.0]);
    let report = script.finish().report();
    for field in ["speedup", "extra_parallel_computation", "cutoff_rate"] {
        assert!(report[field].is_null(), "{field}");
    }
    let empty = Script::new(0).finish();
    assert_eq!(empty.report()["thread_seconds"], 0.0);
    assert!(empty.text("report", &[]).contains("No parallel region"));
}

#[test]
fn a_worker_counts_for_exactly_as_long_as_its_region() {
    let mut script = Script::new(3);
    script.on(1).until(10.0).on(0).fork(REGION, &[1, 2]);
    script.until(100.0).arrive().leave().until(104.0);
    script.end(Kind::Parallel, &[]).until(200.0);
    // One starts late and ends late; the other ends early.
    script.on(1).until(50.0).arrive().idle_until(190.0);
    script.instant(Kind::FoldedTasks, &[TASK, 0, 0, 5]).leave();
    script.on(2).until(60.0).arrive().idle_until(100.0).leave();
    script.on(0).static_loop(REGION, &[10.0, 10.0, 10.0]);
    assert_figures(
        &script.finish().report(),
        &[
            ("/parallel_seconds", 0.114),
            ("/thread_seconds", 0.342),
            ("/lanes/1/books/barrier", 0.064),
            ("/lanes/2/books/barrier", 0.044),
            ("/serial_seconds", 0.096),
            ("/tasks/created", 5.0),
        ],
    );
}

#[test]
fn marks_take_in_serial_code_and_leave_out_the_rest() {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]).leaf(TASK, 7.0).arrive();
    script.on(1).arrive().join(&[0, 1], 7.0);
    for _ in 0..2 {
        script.mark(Mark::ParallelStart).pass(10.0);
        script.static_loop(REGION, &[20.0, 20.0]).pass(5.0);
        script.mark(Mark::ParallelEnd);
        script.static_loop(REGION, &[9.0, 1.0]);
    }
    assert_figures(
        &script.finish().report(),
        &[
            ("/parallel_seconds", 0.07),
            ("/serial_seconds", 0.03),
            ("/books/work", 0.11),
            ("/books/serial_idle", 0.03),
            ("/thread_seconds", 0.14),
            ("/span_seconds", 0.07),
            ("/region_count", 2.0),
            ("/tasks/created", 0.0),
        ],
    );
}

#[test]
fn neither_the_sequential_version_nor_a_pause_is_measured() {
    let mut script = Script::new(2);
    script.mark(Mark::SequentialStart).leaf(TASK, 20.0);
    script
        .static_loop(REGION, &[20.0])
        .mark(Mark::SequentialEnd);
    script.static_loop(REGION, &[10.0, 10.0]);
    script.instant(Kind::Recording, &[0]).pass(500.0);
    script.instant(Kind::Recording, &[1]);
    script.static_loop(REGION, &[10.0, 10.0]);
    let expected = [
        ("/speedup", 2.0),
        ("/serial_seconds", 0.0),
        ("/tasks/created", 0.0),
    ];
    assert_figures(&script.finish().report(), &expected);
}

#[test]
fn the_breakdown_balances_for_nested_teams_and_loops() {
    let mut script = Script::new(3);
    script.fork(REGION, &[1]).pass(10.0).fork(REGION + 1, &[2]);
    for (lane, chunks) in [(0, &[30.0][..]), (2, &[5.0, 5.0])] {
        let schedule = LoopSchedule::Dynamic as u64;
        script.on(lane).begin(Kind::Loop, &[LOOP, schedule, 3, 1]);
        for &chunk in chunks {
            script.begin(Kind::LoopChunk, &[0, 1]).pass(chunk);
            script.end(Kind::LoopChunk, &[]);
        }
        script.end(Kind::Loop, &[chunks.len() as u64]).arrive();
    }
    script.join(&[0, 2], 40.0).pass(10.0).arrive();
    script.on(1).pass(45.0).arrive().join(&[0, 1], 50.0);
    let report = script.finish().report();
    assert_figures(
        &report,
        &[
            ("/threads", 3.0),
            ("/parallel_seconds", 0.05),
            ("/thread_seconds", 0.13),
            ("/books/work", 0.105),
            ("/books/barrier", 0.025),
            ("/span_seconds", 0.05),
            ("/region_count", 1.0),
        ],
    );
    let expected = [("/loop/chunks", 3.0), ("/loop/imbalance", 1.0 / 3.0)];
    assert_figures(site(&report, "loop", LOOP), &expected);
}

#[test]
fn extra_computation_is_split_by_cpu_time() {
    let usage = |cpu_ms: u64, instructions| [cpu_ms * 1_000_000, 0, 1 + instructions, instructions];
    let mut script = Script::new(1);
    script.instant(Kind::Usage, &usage(0, 0)).sequential(100.0);
    script.instant(Kind::Usage, &usage(100, 1000));
    script.static_loop(REGION, &[160.0]);
    script.instant(Kind::Usage, &usage(220, 2500));
    let built = script.finish();
    let report = built.report();
    let expected = [
        ("/extra_off_cpu_seconds", 0.04),
        ("/extra_on_cpu_seconds", 0.02),
    ];
    assert_figures(&report["cpu"], &expected);
    assert_eq!(number(&report, "/cpu/parallel/instructions"), 1500.0);
    assert!(built.text("report", &[]).contains("instructions ×1.50"));
}

#[test]
fn a_killed_run_says_who_waited_for_whom() {
    let mut script = Script::new(2);
    script
        .fork(REGION, &[1])
        .instant(Kind::LockAcquired, &[LOCK, 77, 0]);
    script.pass(5.0).arrive().begin(Kind::BarrierIdle, &[]);
    script
        .on(1)
        .pass(10.0)
        .begin(Kind::LockWait, &[OTHER_LOCK, 77, 0]);
    script.pass(90.0).instant(Kind::Usage, &[]);
    let (lane, lock, caller) = (0, 77, LOCK);
    script
        .writer
        .set_holds(&[instr::Hold { lane, lock, caller }]);
    let report = script.cut().report();
    let waiter = &report["unfinished"][1];
    assert_eq!(report["unfinished"][0]["event"], "BARRIER_WAIT");
    assert_eq!(
        (&waiter["event"], &waiter["holder_lane"]),
        (&"LOCK_WAIT".into(), &0.into())
    );
    assert_eq!(waiter["holder_site"], site(&report, "lock", LOCK)["id"]);
    assert_figures(&report, &[("/books/locks", 0.09), ("/thread_seconds", 0.2)]);
}

#[test]
fn a_baseline_that_is_no_time_is_ignored() {
    for (seconds, is_used) in [
        ("0.02", true),
        ("-1", false),
        ("1e-320", false),
        ("1e300", false),
    ] {
        let built = Script::alone(|it| _ = it.pass(10.0));
        let json = format!(r#"{{"seconds": {seconds}, "cpu": null}}"#);
        instr::append_attachment(&built.path, "gomprof.baseline.1", json.as_bytes()).unwrap();
        assert_eq!(built.report()["speedup"].is_number(), is_used, "{seconds}");
    }
}
