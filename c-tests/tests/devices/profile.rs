//! Real runs on devices, as `gomprof` reports them.

use c_tests::{Run, Runtime, mock_cuda_dir, run_gomprof, scratch_dir};
use serde_json::Value;

use crate::hybrid::split;
use crate::{mocked, source, with_plugin};

#[track_caller]
fn only_target(report: &Value) -> &Value {
    let sites = report["sites"].as_array().unwrap().iter();
    let targets: Vec<_> = sites.filter(|site| site["kind"] == "target").collect();
    assert_eq!(targets.len(), 1, "{report}");
    targets[0]
}

fn copying(devices: &str) -> Run {
    mocked(&source("separate.c").offloading().build(), devices).arg("copy_the_same_table_often")
}

#[test]
fn copies_and_kernels_are_counted_at_their_line() {
    let text = include_str!("../../programs/devices/separate.c");
    let line = text.lines().position(|it| it.contains("map(to : table)"));
    for devices in ["emulated", "auto", "cuda"] {
        let report = copying(devices).record().report();
        let (site, device) = (only_target(&report), &report["devices"][0]);
        assert_eq!(site["line"], line.unwrap() + 1);
        for work in [&site["target"], device] {
            assert_eq!(work["kernels"], 40);
            assert_eq!(work["repeated"]["bytes"], 39 << 20);
            assert_eq!(work["from_device"]["bytes"], 40 * 8);
        }
        let name = if devices == "emulated" {
            devices
        } else {
            "Mock GPU 0"
        };
        assert_eq!(device["name"], name);
    }
}

#[test]
fn the_reported_split_is_the_one_that_the_program_saw() {
    let recorded = split(source("hybrid.c"), 1000, 1000).record();
    let (report, on_cpus) = (recorded.report(), recorded.outcome.number("on_cpus"));
    let target = &only_target(&report)["target"];
    assert_eq!(target["hybrid"]["cpu_regions"].as_f64(), Some(on_cpus));
    assert_eq!(target["hybrid"]["device_regions"], target["kernels"]);
    assert_eq!(target["kernels"].as_f64(), Some(100.0 - on_cpus));
}

#[test]
fn sleep_outside_any_team_is_no_part_of_the_teams_work() {
    let run = source("mixed.c").build().on(Runtime::Steal);
    let report = run
        .arg("a_region_sleeps_outside_any_team")
        .record()
        .report();
    let verdict = report["verdict"].to_string();
    assert!(
        !verdict.contains("too short") && !verdict.contains("blocked"),
        "{verdict}"
    );
}

#[test]
fn calibration_works_through_gccs_plugin() {
    let cache = scratch_dir();
    let run = run_gomprof().arg("calibrate").threads(2);
    let outcome = with_plugin(run.env("XDG_CACHE_HOME", cache.path())).run();
    let text = &outcome.assert_clean().stdout;
    assert!(
        text.contains("OMP_DEV_0") && text.contains("Saved in"),
        "{text}"
    );
}

#[test]
fn a_calibration_reaches_later_reports() {
    let cache = scratch_dir();
    let calibrate = || {
        let run = run_gomprof().arg("calibrate").threads(2);
        let run = run.env("XDG_CACHE_HOME", cache.path());
        run.env("LD_LIBRARY_PATH", mock_cuda_dir())
            .env("GOMP_RS_DEVICES", "cuda")
    };
    let without = calibrate().env("MOCK_GPUS", "0").run();
    assert!(!without.status.success(), "{without}");
    without.assert_one_message("no CUDA-capable device");

    let fastest_on = || {
        let run = copying("cuda").env("XDG_CACHE_HOME", cache.path());
        only_target(&run.record().report())["target"]["fastest_on"].clone()
    };
    assert!(fastest_on().is_null());
    let outcome = calibrate().run();
    let uid = "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0";
    assert!(outcome.assert_clean().stdout.contains(uid), "{outcome}");
    assert!(fastest_on().is_string());
}
