//! What the `cuda` driver asks of `libcuda.so.1`, and what it does when that fails.

use std::fs;

use c_tests::{Run, offloading_releases, scratch_dir};

use crate::{assert_stops, counted, mocked, source};

fn case(name: &str) -> Run {
    mocked(&source("separate.c").offloading().build(), "cuda").arg(name)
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
fn kernels_that_fill_the_gpu_share_one_block_of_stacks() {
    let run = mocked(&source("gpu.c").offloading().build(), "cuda");
    let outcome = counted(
        run.arg("full_grids_from_many_threads")
            .env("MOCK_BYTES", "300000000"),
    );
    // Two multiprocessors hold 64 warps, with 128 KiB each.
    assert_eq!(outcome.number("most_bytes"), f64::from(8 << 20));
}

#[test]
fn code_that_calls_the_host_is_left_to_the_host() {
    for release in offloading_releases().into_iter().skip(1) {
        let run = mocked(&crate::plugins::calling_the_host(release), "cuda");
        let run = run.arg("a_kernel_calls_the_host");
        assert_stops(
            run.env("OMP_TARGET_OFFLOAD", "mandatory"),
            &["reverse_offload"],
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
    let run = mocked(&source("anywhere.c").offloading().build(), "cuda");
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
