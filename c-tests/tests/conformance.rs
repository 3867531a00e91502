//! Fixed samples of GCC's and LLVM's own tests. `docs/conformance.md` tells how to run them all.

use c_tests::{Runtime, execute, scratch_dir};
use std::{fs, process::Command, time::Duration};

const GCC_SAMPLE: &str = include_str!("../src/bin/conformance/gcc/sample.txt");
const OPENACC_SAMPLE: &str = include_str!("../src/bin/conformance/gcc/openacc_sample.txt");
const LLVM_SAMPLE: &str = include_str!("../src/bin/conformance/llvm/sample.txt");

#[test]
fn gccs_sample_passes_on_both_schedulers() {
    assert_sample_passes(GCC_SAMPLE, &["--suite", "gcc"]);
    assert_sample_passes(GCC_SAMPLE, &["--suite", "gcc", "--record"]);
}

#[test]
fn gccs_sample_of_openacc_passes() {
    assert_sample_passes(OPENACC_SAMPLE, &["--suite", "openacc"]);
}

#[test]
fn llvms_sample_passes_on_both_schedulers() {
    assert_sample_passes(LLVM_SAMPLE, &["--suite", "llvm"]);
    assert_sample_passes(LLVM_SAMPLE, &["--suite", "llvm", "--record"]);
}

#[test]
fn a_test_fails_if_libomp_serves_it_in_our_place() {
    let products = scratch_dir();
    let impostor = products.path().join("libgomp_rs.so");
    fs::copy(Runtime::Libgomp.path(), impostor).expect("a copy of libgomp");
    let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
    command.env("C_TESTS_PREBUILT", products.path());
    command.args(["--suite", "llvm", "api/omp_get_num_threads.c"]);
    let outcome = execute(&mut command, Duration::from_secs(600));
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    let complaint = "another runtime served __kmpc_";
    assert!(outcome.stdout.contains(complaint), "{outcome}");
}

fn assert_sample_passes(sample: &str, options: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
    command.args(["--sample", "--threads", "4"]).args(options);
    let outcome = execute(&mut command, Duration::from_secs(600));
    // A test that is skipped, or fails on the stock runtime, must not thin the sample unseen.
    let count = sample.lines().count();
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
