//! What the kernel counted, by site, and the findings that come from it.

use crate::script::{Built, REGION, Script};
use crate::verdict::prose;
use crate::{assert_figures, site};
use instr::event::{Kind, Sampling};
use instr::{Module, Resources};
use serde_json::Value;

const MILLISECOND: u64 = 1_000_000;

/// What each thread of a region of 100 ms had of it, in milliseconds.
#[derive(Clone, Copy, Default)]
struct Share {
    on_cpu: u64,
    in_kernel: u64,
    runnable: u64,
    faults: u64,
    blocked: u64,
}

const HALF_SPEED: Share = Share {
    on_cpu: 50,
    in_kernel: 0,
    runnable: 50,
    faults: 0,
    blocked: 0,
};

/// `own` and `busy` are the CPU times of the process and of all programs, in milliseconds.
fn resources(usable_cpus: u32, own: u64, busy: u64) -> Resources {
    Resources {
        sampling: Some(Sampling::Off),
        usable_cpus,
        elapsed_nanoseconds: 100 * MILLISECOND,
        cpu_nanoseconds: own * MILLISECOND,
        busy_nanoseconds: busy * MILLISECOND,
        peak_pages: 1000,
        default_threads: 4,
    }
}

fn region(shares: &[Share], resources: Resources) -> Script {
    let (mut script, lanes) = (Script::new(shares.len()), Vec::from_iter(0..shares.len()));
    script.writer.set_resources(&resources);
    script.fork(REGION, &lanes[1..]);
    for (lane, it) in shares.iter().enumerate() {
        let (cpu, on_cpu) = (lane as u64, it.on_cpu * MILLISECOND);
        let counts = [
            on_cpu,
            cpu,
            0,
            0,
            0,
            it.in_kernel * 1000,
            it.faults,
            it.runnable * 1000,
        ];
        script.on(lane).instant(Kind::Usage, &[0, cpu]);
        script
            .pass((it.on_cpu + it.runnable + it.blocked) as f64)
            .arrive()
            .instant(Kind::Usage, &counts);
    }
    script.join(&lanes, 100.0);
    script
}

/// Returns the message.
#[track_caller]
fn assert_only(trace: Built, kind: &str, gain_seconds: f64) -> String {
    let findings = trace.report()["findings"].take();
    assert!(
        findings[0]["kind"] == kind && findings[1].is_null(),
        "{findings:#}"
    );
    assert_figures(&findings[0], &[("/gain_seconds", gain_seconds)]);
    findings[0]["message"].as_str().unwrap().into()
}

#[track_caller]
fn assert_no_finding(trace: Built) -> Value {
    let report = trace.report();
    assert_eq!(report["findings"], serde_json::json!([]));
    report
}

fn faulting(faults: u64, in_kernel: u64) -> Built {
    let share = Share {
        on_cpu: 100,
        in_kernel,
        faults,
        ..Share::default()
    };
    region(&[share; 2], resources(4, 200, 200)).finish()
}

#[test]
fn faults_on_pages_that_were_given_back_are_a_finding_with_a_setting() {
    let message = assert_only(faulting(10_000, 60), "page_faults", 0.057);
    assert!(
        message.contains("20,000 page faults") && message.contains("MALLOC_TRIM"),
        "{message}"
    );
    assert!(!message.contains("allocate"), "{message}");
    assert!(message.contains("If that is from malloc"), "{message}");
}

#[test]
fn first_uses_of_memory_and_system_calls_are_only_counted() {
    let report = assert_no_finding(faulting(900, 60));
    let expected = [("/kernel/seconds", 0.12), ("/kernel/page_faults", 1800.0)];
    assert_figures(&report, &expected);
    assert_figures(site(&report, "region", REGION), &expected);
    assert_no_finding(faulting(1200, 90));
}

#[test]
fn other_programs_are_blamed_for_the_wait_and_for_the_imbalance_that_it_makes() {
    let unhindered = Share {
        on_cpu: 50,
        ..Share::default()
    };
    let trace = region(&[HALF_SPEED, unhindered], resources(4, 100, 400)).finish();
    assert_figures(
        site(&trace.report(), "region", REGION),
        &[("/kernel/runnable_seconds", 0.05)],
    );
    let message = assert_only(trace, "busy_machine", 0.05);
    assert!(message.contains("64.5% of this one's 4 CPUs"), "{message}");
}

#[test]
fn a_busy_machine_that_left_the_threads_alone_is_no_finding() {
    let share = Share {
        on_cpu: 100,
        ..Share::default()
    };
    assert_no_finding(region(&[share; 2], resources(4, 200, 400)).finish());
}

#[test]
fn too_many_threads_are_listed_even_if_the_cpus_did_only_work() {
    let trace = region(&[HALF_SPEED; 4], resources(2, 200, 200)).finish();
    let message = assert_only(trace, "oversubscribed", 0.0);
    assert!(message.contains("OMP_NUM_THREADS=2"), "{message}");
}

#[test]
fn threads_that_are_not_openmps_count_as_the_programs_own() {
    let trace = region(&[HALF_SPEED; 2], resources(2, 200, 200)).finish();
    let message = assert_only(trace, "oversubscribed", 0.05);
    assert!(message.contains("not OpenMP's"), "{message}");
}

#[test]
fn time_that_a_killed_programs_lanes_may_have_lost_is_no_other_threads() {
    let trace = region(&[HALF_SPEED; 2], resources(2, 200, 200)).cut();
    let findings = trace.report()["findings"].to_string();
    assert!(!findings.contains("not OpenMP's"), "{findings}");
}

#[test]
fn a_second_runtime_is_blamed_for_the_other_threads() {
    let mut script = region(&[HALF_SPEED; 2], resources(2, 200, 200));
    script.writer.add_module(&Module {
        path: "/lib/libomp.so".into(),
        is_other_runtime: true,
        has_started_threads: true,
        ..Module::default()
    });
    assert_only(script.finish(), "second_runtime", 0.05);
}

#[test]
fn other_programs_are_not_blamed_for_a_quota() {
    // The mask has four CPUs, of which the others leave the quota's two.
    let report = region(&[HALF_SPEED; 2], resources(2, 100, 300))
        .finish()
        .report();
    let findings = report["findings"].to_string();
    assert!(!findings.contains("busy_machine"), "{findings}");
}

#[test]
fn work_that_is_blocked_is_in_the_verdict() {
    let share = Share {
        on_cpu: 10,
        blocked: 90,
        ..Share::default()
    };
    let trace = region(&[share; 2], resources(4, 20, 20)).finish();
    let expected = [("/kernel/blocked_seconds", 0.18)];
    assert_figures(site(&trace.report(), "region", REGION), &expected);
    let text = prose(&trace);
    assert!(text.contains("180 ms were blocked off the CPU"), "{text}");
    let text = prose(&region(&[HALF_SPEED; 2], resources(4, 100, 400)).finish());
    assert!(!text.contains("blocked"), "{text}");
}

#[test]
fn threads_that_are_blocked_in_turn_do_not_wait_for_the_core_that_they_share() {
    let mut script = Script::new(2);
    script.writer.set_resources(&resources(4, 100, 100));
    script.fork(REGION, &[1]);
    for lane in [0, 1] {
        script
            .on(lane)
            .instant(Kind::Usage, &[])
            .pass(100.0)
            .arrive();
        script.instant(Kind::Usage, &[50 * MILLISECOND, 0, 0, 0, 0, 0, 0, 1000]);
    }
    script.join(&[0, 1], 100.0);
    assert_no_finding(script.finish());
}

/// Two short regions with 500 ms between them, and the milliseconds of those that ran and were
/// sampled.
fn serial_stretch(on_cpu: u64, sampled: u64) -> String {
    let mut script = Script::new(2);
    script.writer.set_resources(&Resources {
        sampling: Some(Sampling::On),
        ..resources(4, on_cpu, on_cpu)
    });
    script.instant(Kind::InitialTask, &[1000]);
    script.static_loop(REGION, &[1.0, 1.0]);
    script.instant(Kind::Usage, &[0]).pass(500.0);
    script.instant(Kind::Sample, &[0, 0x900, sampled * MILLISECOND]);
    script.fork(REGION, &[1]);
    script.instant(Kind::Usage, &[on_cpu * MILLISECOND]);
    script.pass(1.0).arrive().on(1).pass(1.0).arrive();
    script.join(&[0, 1], 502.0);
    prose(&script.finish())
}

#[test]
fn serial_code_that_sleeps_is_not_blamed_on_what_little_ran() {
    let text = serial_stretch(50, 50);
    for part in [
        "For 450 ms of that it was blocked",
        "at most 10.0% is on the CPU",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert!(!text.contains("Parallelize"), "{text}");
    assert!(serial_stretch(500, 500).contains("Parallelize"));
}

#[test]
fn samples_that_stop_short_are_noticed() {
    let text = serial_stretch(500, 50);
    assert!(
        text.contains("450 ms of CPU time on 1 thread has no samples"),
        "{text}"
    );
    assert!(!serial_stretch(500, 480).contains("no samples"));
}
