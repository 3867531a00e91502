//! Each kind of finding, alone and with its exact gain.

use crate::script::*;
use crate::{assert_figures, site};
use instr::Module;
use instr::event::{Awaited, BarrierKind, Kind};

/// Returns the message.
#[track_caller]
pub fn assert_only_finding(built: Built, kind: &str, at: (&str, u64), gain_ms: f64) -> String {
    let report = built.report();
    let [finding] = &report["findings"].as_array().unwrap()[..] else {
        panic!("not one finding: {:#}", report["findings"]);
    };
    assert_eq!(finding["kind"], kind, "{finding:#}");
    assert_eq!(finding["site"], site(&report, at.0, at.1)["id"]);
    assert_figures(finding, &[("/gain_seconds", gain_ms / 1e3)]);
    finding["message"].as_str().unwrap().into()
}

#[test]
fn a_healthy_run_has_none() {
    let mut script = Script::new(2);
    script.sequential(190.0).static_loop(REGION, &[50.0, 48.0]);
    script.pass(2.0).static_loop(REGION, &[47.0, 50.0]);
    assert_eq!(script.finish().report()["findings"], serde_json::json!([]));
}

#[test]
fn small_losses_of_one_kind_add_up_to_a_finding_that_lists_their_sites() {
    let mut script = Script::new(2);
    for region in 0..20 {
        script.static_loop(REGION + region, &[1.0, 10.0 + region as f64]);
    }
    let built = script.finish();
    let report = built.report();
    let sites = report["findings"][0]["sites"].as_array().unwrap();
    let regions = (0..20)
        .rev()
        .map(|it| &site(&report, "region", REGION + it)["id"]);
    assert!(sites.iter().map(|it| &it["site"]).eq(regions));
    assert_figures(&sites[0], &[("/gain_seconds", 0.014)]);
    let message = assert_only_finding(built, "loop_imbalance", ("region", REGION + 19), 185.0);
    assert!(
        message.contains("20 sites: 0x113 (14.0 ms), 0x112"),
        "{message}"
    );
}

#[test]
fn a_slight_imbalance_is_a_fault_only_if_the_same_thread_is_last() {
    let repeat = |even: [f64; 2], odd: [f64; 2]| {
        let mut script = Script::new(2);
        for _ in 0..5 {
            script.static_loop(REGION, &even).static_loop(REGION, &odd);
        }
        script.finish()
    };
    let at = ("region", REGION);
    assert_only_finding(repeat([7.0, 10.0], [7.0, 10.0]), "loop_imbalance", at, 15.0);
    assert_only_finding(repeat([2.0, 10.0], [10.0, 2.0]), "loop_imbalance", at, 40.0);
    let findings = repeat([7.0, 10.0], [10.0, 7.0]).report()["findings"].take();
    assert_eq!(findings, serde_json::json!([]));
}

#[test]
fn one_brief_delay_of_a_thread_is_no_imbalance() {
    let mut script = Script::new(2);
    script.static_loop(REGION, &[12.0, 22.0]);
    assert_eq!(script.finish().report()["findings"], serde_json::json!([]));
}

#[test]
fn short_regions_are_too_fine_also_if_each_line_has_few() {
    let mut script = Script::new(2);
    for round in 0..2000 {
        // The worker comes 2 µs late, and 1 µs of serial code follows.
        let start = f64::from(round) * 0.005;
        script.on(1).until(start + 0.002).on(0).until(start);
        script
            .fork(REGION + round as u64 % 50, &[1])
            .pass(0.001)
            .arrive();
        script
            .on(1)
            .pass(0.001)
            .arrive()
            .join(&[0, 1], start + 0.004);
    }
    let report = script.finish().report();
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][0]["kind"], "loops_too_fine");
    let expected = [
        ("/findings/0/gain_seconds", 7e-3),
        ("/verdict/unexplained_seconds", 0.0),
    ];
    assert_figures(&report, &expected);
}

#[test]
fn short_regions_that_an_if_clause_keeps_on_one_thread_are_no_fault() {
    let mut script = Script::new(2);
    for _ in 0..5000 {
        script.static_loop(REGION, &[0.005]);
    }
    script.static_loop(REGION + 1, &[10.0, 10.0]);
    assert_eq!(script.finish().report()["findings"], serde_json::json!([]));
}

#[test]
fn short_loops_are_too_fine_and_long_ones_uneven() {
    let repeat = |shares: [f64; 2], meeting: f64| {
        let mut script = Script::new(2);
        for round in 1..=2000 {
            script.on(0).fork(REGION, &[1]);
            for (lane, share) in shares.into_iter().enumerate() {
                script.on(lane).pass(share).arrive();
            }
            script.join(&[0, 1], f64::from(round) * (shares[1] + meeting));
        }
        script.finish()
    };
    let at = ("region", REGION);
    let message = assert_only_finding(repeat([0.001, 0.003], 0.002), "loops_too_fine", at, 6.0);
    assert!(message.contains("2,000 times"), "{message}");
    assert_only_finding(repeat([0.01, 0.03], 0.002), "loop_imbalance", at, 20.0);
}

#[test]
fn loop_imbalance_and_serial_stretches() {
    let mut script = Script::new(2);
    script.static_loop(REGION, &[20.0, 100.0]);
    assert_only_finding(script.finish(), "loop_imbalance", ("region", REGION), 40.0);

    let mut script = Script::new(4);
    script.static_loop(REGION, &[10.0; 4]).pass(40.0);
    script.static_loop(REGION + 1, &[10.0; 4]);
    let at = ("serial_before", REGION + 1);
    assert_only_finding(script.finish(), "serial_stretch", at, 30.0);

    let mut script = Script::new(2);
    script.fork(REGION, &[1]).pass(50.0);
    for lane in 0..2 {
        script.on(lane).begin(Kind::Barrier, &[BARRIER, 0]);
        script.idle_until(50.0).end(Kind::Barrier, &[]).arrive();
    }
    script.join(&[0, 1], 50.0);
    assert_only_finding(
        script.finish(),
        "serial_stretch",
        ("barrier", BARRIER),
        25.0,
    );
}

#[test]
fn tasks_too_coarse() {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]).leaf(TASK, 100.0).arrive();
    script.on(1).leaf(OTHER_TASK, 20.0).arrive();
    script.join(&[0, 1], 100.0);
    assert_only_finding(script.finish(), "tasks_too_coarse", ("task", TASK), 40.0);
}

#[test]
fn tasks_too_fine_with_a_depth() {
    fn tree(script: &mut Script, levels: u32) {
        for _ in (0..2).filter(|_| levels > 0) {
            script.spawn(TASK, |script| tree(script.pass(0.0001), levels - 1));
        }
    }
    let mut script = Script::new(1);
    tree(script.sequential(1.0).fork(REGION, &[]), 15);
    script.arrive().leave().end(Kind::Parallel, &[]);
    let message = assert_only_finding(script.finish(), "tasks_too_fine", ("task", TASK), 5.5534);
    // The 62 tasks above depth 5 would have 106 µs each.
    assert!(message.contains("depth 5"), "{message}");
}

#[test]
fn a_slow_producer() {
    let mut script = Script::new(3);
    script.fork(REGION, &[1, 2]).on(1).arrive().on(2).arrive();
    for round in 1..=20 {
        let task = script.on(0).pass(10.0).enqueue(TASK, 0.0);
        script.on(1).idle_until(f64::from(round) * 10.0 + 1e-6);
        script.run(Kind::TaskExecution, task, 4.0);
    }
    script.on(0).arrive().join(&[0, 1, 2], 204.000001);
    assert_only_finding(
        script.finish(),
        "slow_producer",
        ("task", TASK),
        324.0 / 3.0,
    );
}

#[test]
fn a_taskwait_that_holds_back_later_tasks() {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]).on(1).arrive();
    for round in 1..=10 {
        let task = script.on(0).enqueue(TASK, 0.0);
        script.pend_until(f64::from(round) * 10.0);
        script.on(1).run(Kind::TaskExecution, task, 10.0);
    }
    script.on(0).arrive().join(&[0, 1], 100.0);
    assert_only_finding(
        script.finish(),
        "taskwait_pending",
        ("taskwait", TASKWAIT),
        50.0,
    );
}

#[test]
fn a_taskwait_that_passes_over_queued_tasks() {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]).pend_until(100.0).arrive().on(1);
    let tasks: Vec<_> = (0..10).map(|_| script.enqueue(TASK, 0.0)).collect();
    for task in tasks {
        script.run(Kind::TaskInTaskwait, task, 10.0);
    }
    script
        .waited(Awaited::Children)
        .arrive()
        .join(&[0, 1], 100.0);
    assert_only_finding(
        script.finish(),
        "taskwait_pending",
        ("taskwait", TASKWAIT),
        45.0,
    );
}

#[test]
fn a_contended_lock() {
    let mut script = Script::new(4);
    script.fork(REGION, &[1, 2, 3]);
    for lane in 0..4 {
        let start = lane as f64 * 25.0;
        script.on(lane).hold(LOCK, start, start + 25.0).arrive();
    }
    script.join(&[0, 1, 2, 3], 100.0);
    assert_only_finding(script.finish(), "contended_lock", ("lock", LOCK), 75.0);
}

/// Two threads take 100 ms for work of 100, with half of their time on the CPU.
fn half_speed(cpus: [u64; 2]) -> Script {
    let mut script = Script::new(2);
    script.sequential(100.0).fork(REGION, &[1]);
    for (lane, cpu) in cpus.into_iter().enumerate() {
        script.on(lane).instant(Kind::Usage, &[0, cpu]).pass(100.0);
        script.instant(Kind::Usage, &[50_000_000, cpu]).arrive();
    }
    script.join(&[0, 1], 200.0);
    script
}

#[test]
fn time_off_the_cpu_has_three_explanations() {
    let at = ("region", REGION);
    assert_only_finding(half_speed([3, 3]).finish(), "shared_core", at, 50.0);
    let message = assert_only_finding(half_speed([2, 3]).finish(), "work_inflation", at, 50.0);
    assert!(
        message.contains("off the CPU") && message.contains("a guess"),
        "{message}"
    );
    let mut script = half_speed([2, 3]);
    load_another_runtime(&mut script, "/lib/libomp.so");
    let message = assert_only_finding(script.finish(), "second_runtime", at, 50.0);
    assert!(message.contains("/lib/libomp.so"), "{message}");
}

fn load_another_runtime(script: &mut Script, path: &str) {
    script.writer.add_module(&Module {
        path: path.into(),
        is_other_runtime: true,
        has_started_threads: true,
        ..Module::default()
    });
}

#[test]
fn a_second_runtime_answers_for_threads_that_it_drove_onto_one_core() {
    let mut script = half_speed([3, 3]);
    load_another_runtime(&mut script, "/lib/libomp.so");
    let at = ("region", REGION);
    let message = assert_only_finding(script.finish(), "second_runtime", at, 50.0);
    // The runtime may be idle, and the binding at fault.
    assert!(
        message.contains("2 threads took turns on CPU 3"),
        "{message}"
    );
    assert!(message.contains("OMP_PROC_BIND"), "{message}");
}

#[test]
fn a_second_runtime_does_not_answer_for_more_threads_than_cpus() {
    let lanes = Vec::from_iter(0..8);
    let mut script = Script::new(8);
    script.sequential(400.0).fork(REGION, &lanes[1..]);
    for &lane in &lanes {
        let cpu = lane as u64 / 2;
        script.on(lane).instant(Kind::Usage, &[0, cpu]).pass(100.0);
        script.instant(Kind::Usage, &[50_000_000, cpu]).arrive();
    }
    script.join(&lanes, 500.0);
    load_another_runtime(&mut script, "/lib/libomp.so");
    let report = script.finish().report();
    assert_eq!(report["findings"][0]["kind"], "shared_core");
    assert_eq!(report["findings"][1]["kind"], "second_runtime");
    let gains = [
        ("/findings/0/gain_seconds", 0.05),
        ("/findings/1/gain_seconds", 0.0),
    ];
    assert_figures(&report, &gains);
}

/// Two threads meet once for each of `static_loops`, after one has worked alone.
fn alone_before_barriers(kind: BarrierKind, static_loops: [u64; 2]) -> Built {
    let mut script = Script::new(2);
    script.fork(REGION, &[1]);
    for lane in [0, 1] {
        for (static_loop, end) in static_loops.into_iter().zip([50.0, 100.0]) {
            script.on(lane).pass(if lane == 0 { 50.0 } else { 0.0 });
            script.begin(Kind::Barrier, &[BARRIER, 0, kind as u64, static_loop]);
            script.idle_until(end).end(Kind::Barrier, &[]);
        }
        script.arrive();
    }
    script.join(&[0, 1], 100.0);
    script.finish()
}

#[test]
fn what_the_compiler_tells_of_a_barrier_decides_the_advice() {
    use BarrierKind::{Explicit, Workshare};
    for (kind, static_loops, iterations, finding, advice) in [
        (
            Workshare,
            [2, 3],
            Some(2),
            "loop_imbalance",
            "at most one for each thread",
        ),
        (
            Workshare,
            [2, 4],
            Some(3),
            "loop_imbalance",
            "or one that is far longer",
        ),
        (
            Workshare,
            [2, 1],
            None,
            "loop_imbalance",
            "In the static loop at",
        ),
        (Workshare, [0, 0], None, "serial_stretch", "worked alone"),
        (Explicit, [2, 2], None, "serial_stretch", "worked alone"),
    ] {
        let built = alone_before_barriers(kind, static_loops);
        let report = built.report();
        let barrier = site(&report, "barrier", BARRIER);
        let name = if kind == Explicit {
            "explicit"
        } else {
            "implicit"
        };
        assert_eq!(barrier["barrier_kind"], name);
        assert_eq!(barrier["loop"]["iterations"].as_u64(), iterations);
        let table = built.text("report", &["--sites"]);
        assert!(table.contains(&format!("{name} barrier")), "{table}");
        let message = assert_only_finding(built, finding, ("barrier", BARRIER), 50.0);
        assert!(message.contains(advice), "{message}");
    }
}
