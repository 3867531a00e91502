//! A fixed sample of GCC's own libgomp tests. `docs/conformance.md` tells how to run them all.

use c_tests::execute;
use std::{process::Command, time::Duration};

const SAMPLE: &str = include_str!("../src/bin/conformance/sample.txt");

#[test]
fn the_sample_passes_on_both_schedulers() {
    assert_sample_passes(&[]);
    assert_sample_passes(&["--record"]);
}

fn assert_sample_passes(options: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
    command.args(["--sample", "--threads", "4"]).args(options);
    let outcome = execute(&mut command, Duration::from_secs(600));
    // A test that is skipped, or fails on stock libgomp, must not thin the sample unseen.
    let count = SAMPLE.lines().count();
    for scheduler in ["steal", "global"] {
        let line = format!(" {count} of those pass on {scheduler}\n");
        assert!(outcome.assert_success().stdout.contains(&line), "{outcome}");
    }
}

#[test]
fn target_tests_pass_on_an_emulated_device() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
    command.args([
        "--device",
        "emulated",
        "--scheduler",
        "steal",
        "--threads",
        "3",
    ]);
    command.args(["libgomp.c/target-1", "struct-elem", "fortran/target-enter"]);
    execute(&mut command, Duration::from_secs(600)).assert_success();
}
