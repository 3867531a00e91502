//! What the `cuda` driver asks of `libcuda.so.1`, and what it does when that fails.

use std::fs;

use c_tests::{Outcome, Run, scratch_dir};

use crate::{mocked, source};

fn case(name: &str) -> Run {
    mocked(&source("separate.c").offloading().build()).arg(name)
}

fn counted(run: Run) -> Outcome {
    let outcome = run.env("MOCK_COUNTS", "1").run();
    outcome.assert_clean();
    outcome
}

#[track_caller]
fn assert_stops(run: Run, subjects: &[&str]) {
    let outcome = run.run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    for subject in subjects {
        outcome.assert_one_message(subject);
    }
}

#[test]
fn a_program_with_no_image_never_loads_the_driver() {
    let run = || mocked(&source("separate.c").build()).arg("say_where_it_ran");
    assert_eq!(counted(run()).stdout, "host\n");
    let mandatory = || run().env("OMP_TARGET_OFFLOAD", "mandatory");
    assert_stops(mandatory(), &["not built with -foffload"]);
    let with_gpus = mandatory().env("GOMP_RS_DEVICES", "cuda");
    assert_stops(with_gpus, &["say_where_it_ran._omp_fn.", "not built with"]);
}

#[test]
fn without_a_gpu_regions_run_on_the_host_unless_that_is_forbidden() {
    let broken = scratch_dir();
    fs::write(broken.path().join("libcuda.so.1"), "").unwrap();
    let run = || case("say_where_it_ran");
    assert_eq!(run().run().assert_clean().stdout, "device\n");
    for (name, value, cause) in [
        ("MOCK_GPUS", "0".as_ref(), "no CUDA-capable device"),
        ("LD_LIBRARY_PATH", broken.path(), "driver cannot be loaded"),
    ] {
        let run = || run().env(name, value);
        assert_eq!(run().run().assert_clean().stdout, "host\n");
        assert_stops(run().env("OMP_TARGET_OFFLOAD", "mandatory"), &[cause]);
    }
}

#[test]
fn a_launch_takes_one_upload_and_no_allocation() {
    let outcome = counted(case("many_small_launches"));
    assert_eq!(outcome.number("launches"), 100.0);
    // Loading the image sets up to two variables.
    assert!(outcome.number("uploads") <= 102.0, "{outcome}");
    assert!(outcome.number("allocations") <= 4.0, "{outcome}");
}

#[test]
fn deferred_regions_overlap_and_hold_no_thread() {
    let outcome = counted(case("deferred_regions_start_at_once"));
    assert_eq!(outcome.number("most_in_flight"), 3.0);
}

#[test]
fn linked_code_is_cached_and_a_damaged_file_is_replaced() {
    let cache = scratch_dir();
    let links = || {
        let run = case("say_where_it_ran").env("CUDA_CACHE_DISABLE", "0");
        counted(run.env("XDG_CACHE_HOME", cache.path())).number("links")
    };
    assert_eq!([links(), links()], [1.0, 0.0]);
    for file in fs::read_dir(cache.path().join("gomp-rs/kernels")).unwrap() {
        let file = fs::File::options().write(true).open(file.unwrap().path());
        file.unwrap().set_len(1000).unwrap();
    }
    assert_eq!([links(), links()], [1.0, 0.0]);
}

#[test]
fn a_library_brings_and_takes_its_image() {
    for clause in ["-DTO", "-DLINK"] {
        let library = source("library.c").offloading();
        let library = library.flags([clause, "-shared", "-fPIC"]).build();
        let run = mocked(&source("separate.c").build()).arg("a_library_brings_and_takes_its_image");
        let outcome = counted(run.arg(library.path()));
        assert_eq!(
            ["launches", "unloads"].map(|it| outcome.number(it)),
            [2.0, 1.0]
        );
    }
}

#[test]
fn the_pool_gives_way_before_memory_runs_out() {
    let run = |mebibytes: u64| {
        let run = case("growing_arrays").arg((mebibytes << 20).to_string());
        run.env("MOCK_BYTES", ((20 << 20) + 4096).to_string())
    };
    // The stacks take 1 MiB.
    run(19).run().assert_clean();
    assert_stops(run(21), &["growing_arrays._omp_fn.", "no room for"]);
}

#[test]
fn kernels_take_turns_when_their_stacks_do_not_fit_together() {
    let run = mocked(&source("anywhere.c").offloading().build());
    let run = run.arg("threads_share_one_mapping").threads(7);
    let outcome = counted(run.env("MOCK_BYTES", "1500000"));
    assert_eq!(outcome.number("most_in_flight"), 1.0);
}

#[test]
fn a_fault_or_bad_code_names_its_site() {
    let run = |what| case("say_where_it_ran").env("MOCK_FAIL", what);
    let site = "say_where_it_ran._omp_fn.";
    assert_stops(run("kernel"), &[site, "Mock GPU 0", "error 700"]);
    assert_stops(run("link"), &[site, "line 1: bad; fatal"]);
}
