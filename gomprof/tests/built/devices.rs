//! Devices' figures and findings.

use crate::script::{Built, Script};
use crate::{assert_figures, site};
use instr::event::{Kind, TargetConstruct};
use serde_json::Value;

const TARGET: u64 = 0x700;
const ARRAY: u64 = 0x9000;

/// One region's milliseconds, and the fingerprint that it sends.
#[derive(Clone, Copy)]
struct Steps {
    before: f64,
    copy: f64,
    launch: f64,
    kernel: f64,
    fingerprint: fn(u64) -> u64,
}

const HEALTHY: Steps = Steps {
    before: 0.0,
    copy: 3.0,
    launch: 0.1,
    kernel: 5.0,
    fingerprint: |round| round,
};

/// Lane 0 waits for ten regions, which lane 1 runs.
fn regions(steps: Steps, calibration: Option<[u64; 5]>) -> Built {
    let mut script = Script::new(2);
    script.instant(Kind::InitialTask, &[77]);
    script.on(1).instant(Kind::DeviceQueue, &[0, 0]);
    calibration.map(|fields| script.instant(Kind::Calibration, &fields));
    for round in 1..=10 {
        let fields = [TARGET, round, 0, TargetConstruct::Region as u64];
        script.on(0).pass(steps.before).begin(Kind::Target, &fields);
        script.pass(steps.copy + steps.launch + steps.kernel);
        script.end(Kind::Target, &[]).on(1).pass(steps.before);
        let copy = [TARGET, round, 1000, ARRAY, (steps.fingerprint)(round)];
        for (kind, fields, time) in [
            (Kind::CopyToDevice, &copy[..], steps.copy),
            (Kind::Launch, &copy[..2], steps.launch),
            (Kind::Kernel, &copy[..2], steps.kernel),
        ] {
            script.begin(kind, fields).pass(time).end(kind, &[]);
        }
    }
    script.finish()
}

fn findings(steps: Steps) -> Vec<(String, f64)> {
    let report = regions(steps, None).report();
    let target = &site(&report, "target", TARGET)["id"];
    let findings = report["findings"].as_array().unwrap().iter();
    let brief = |it: &Value| {
        assert_eq!(&it["site"], target);
        let milliseconds = (it["gain_seconds"].as_f64().unwrap() * 1e3).round();
        (it["kind"].as_str().unwrap().into(), milliseconds)
    };
    findings.map(brief).collect()
}

#[test]
fn work_is_summed_by_device_and_by_site() {
    let built = regions(HEALTHY, None);
    let report = built.report();
    let work = [
        ("/kernels", 10.0),
        ("/kernel_seconds", 0.05),
        ("/launch_seconds", 0.001),
        ("/to_device/bytes", 10_000.0),
        ("/to_device/seconds", 0.03),
        ("/repeated/count", 0.0),
    ];
    let (device, site) = (&report["devices"][0], site(&report, "target", TARGET));
    assert_figures(device, &work);
    assert_figures(&site["target"], &work);
    assert_figures(
        device,
        &[("/span_seconds", 0.081), ("/idle_seconds", 0.001)],
    );
    assert_figures(site, &[("/count", 10.0), ("/target/waited_seconds", 0.081)]);
    assert!(built.text("report", &[]).contains("10.0 kB in 30.0 ms"));
}

#[test]
fn a_kernel_carries_the_task_that_caused_it() {
    let built = regions(HEALTHY, None);
    built.text("export", &["--format", "csv", "-o", "events.csv"]);
    let events = std::fs::read_to_string(built.folder.path().join("events.csv")).unwrap();
    assert_eq!(events.matches("\nKERNEL,1,77,").count(), 10, "{events}");
}

#[test]
fn each_fault_has_its_finding_and_a_healthy_run_none() {
    assert_eq!(findings(HEALTHY), []);
    let same_data = Steps {
        fingerprint: |_| 5,
        ..HEALTHY
    };
    assert_eq!(findings(same_data), [("repeated_copy".into(), 27.0)]);
    let tiny = Steps {
        launch: 2.0,
        kernel: 0.1,
        ..HEALTHY
    };
    assert_eq!(findings(tiny), [("kernel_too_small".into(), 20.0)]);
    let alternating = Steps {
        before: 20.0,
        ..HEALTHY
    };
    assert_eq!(findings(alternating), [("idle_device".into(), 80.0)]);
}

#[test]
fn a_site_is_compared_with_the_calibration() {
    let fastest_on = |calibration| {
        let report = regions(HEALTHY, calibration).report();
        site(&report, "target", TARGET)["target"]["fastest_on"].clone()
    };
    let (below, above) = (8_000_000, 9_000_000);
    assert_eq!(fastest_on(None), Value::Null);
    assert_eq!(fastest_on(Some([1, 1, 1, above, above])), "one_core");
    assert_eq!(fastest_on(Some([1, 1, 1, below, above])), "all_cores");
    assert_eq!(fastest_on(Some([1, 1, 1, below, 0])), "all_cores");
    assert_eq!(fastest_on(Some([1, 1, 1, below, below])), "device");
}

#[test]
fn a_hybrid_site_gives_its_split_and_ratio() {
    let mut script = Script::new(1);
    for (on_device, nanoseconds) in [(0, 12_000), (1, 1000), (1, 2000), (1, 3000)] {
        script.instant(Kind::HybridRegion, &[TARGET, on_device, nanoseconds, 8]);
    }
    let report = script.finish().report();
    let split = [
        ("/cpu_regions", 1.0),
        ("/device_regions", 3.0),
        ("/ratio", 6.0),
    ];
    assert_figures(&site(&report, "target", TARGET)["target"]["hybrid"], &split);
    assert_eq!(
        site(&report, "target", TARGET)["target"]["fastest_on"],
        "device"
    );
}
