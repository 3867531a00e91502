//! Regions that run on the host: when that is right, when it warns, and when it ends the program.

use std::fs;

use c_tests::{Run, scratch_dir};

use crate::{GPU_DRIVERS, assert_stops, counted, mocked, source, with_plugin};

const NVPTX: &str = "5";
const FROM_GCC_16: &str = "0x30001";
const TOO_NEW: &str = "0x40001";

fn library() -> String {
    let library = source("library.c")
        .offloading()
        .flags(["-DTO", "-shared", "-fPIC"]);
    library.build().path().display().to_string()
}

/// `image` is a library, or the version of an empty image.
fn mixed(driver: &str, case: &str, image: &str) -> Run {
    mocked(&source("mixed.c").flags(["-rdynamic"]).build(), driver).args([case, image, NVPTX])
}

#[test]
fn a_program_with_regions_and_no_image_never_loads_the_driver() {
    let run =
        |driver| with_plugin(mocked(&source("separate.c").build(), driver)).arg("say_where_it_ran");
    assert_eq!(counted(run("auto")).stdout, "host\n");
    let mandatory = |driver| run(driver).env("OMP_TARGET_OFFLOAD", "mandatory");
    assert_stops(mandatory("auto"), &["not built with -foffload"]);
    assert_stops(
        mandatory("cuda"),
        &["say_where_it_ran._omp_fn.", "not built with"],
    );
}

#[test]
fn a_program_with_no_regions_maps_its_data_to_the_gpu() {
    let run = with_plugin(mocked(&source("data_only.c").build(), "auto"));
    assert_eq!(run.run().assert_clean().stdout, "2 device\n");
}

#[test]
fn without_a_gpu_regions_run_on_the_host_unless_that_is_forbidden() {
    let broken = scratch_dir();
    fs::write(broken.path().join("libcuda.so.1"), "").unwrap();
    let program = source("separate.c").offloading().build();
    for driver in GPU_DRIVERS {
        let run = || mocked(&program, driver).arg("say_where_it_ran");
        assert_eq!(run().run().assert_clean().stdout, "device\n");
        for (name, value, cause) in [
            ("MOCK_GPUS", "0".as_ref(), "no CUDA-capable device"),
            ("MOCK_FAIL", "init".as_ref(), "error 803"),
            ("LD_LIBRARY_PATH", broken.path(), "driver cannot be loaded"),
        ] {
            let run = || run().env(name, value);
            assert_eq!(run().run().assert_clean().stdout, "host\n");
            assert_stops(run().env("OMP_TARGET_OFFLOAD", "mandatory"), &[cause]);
        }
    }
}

#[test]
fn leaving_a_gpu_unused_gives_the_right_answer_and_one_warning() {
    let same = "the_data_is_the_same_on_both_sides";
    let late = "the_image_comes_after_the_count";
    for (run, cause) in [
        (mixed("auto", same, FROM_GCC_16), "plugin cannot be loaded"),
        (
            with_plugin(mixed("auto", same, FROM_GCC_16)),
            "later GCC than the installed plugin",
        ),
        (
            with_plugin(mixed("auto", late, "0x10001")),
            "counted the devices or mapped data before",
        ),
        (
            mixed("auto", "the_image_comes_after_the_data", &library()),
            "mapped data before",
        ),
        (mixed("cuda", same, TOO_NEW), "later GCC than 16"),
        (
            mixed("auto", same, &library()),
            "write_inside_target_data._omp_fn.",
        ),
        (
            mixed("cuda", same, &library()),
            "write_inside_target_data._omp_fn.",
        ),
    ] {
        run.run().assert_success().assert_one_message(cause);
    }
}

#[test]
fn a_region_never_runs_on_the_host_without_its_data() {
    for (case, cause) in [
        (
            "the_device_has_other_data",
            "while its data is on the device",
        ),
        (
            "the_device_has_another_value_of_a_variable",
            "while its data is on the device",
        ),
        (
            "the_region_has_a_device_pointer",
            "cannot follow its pointer",
        ),
    ] {
        for driver in GPU_DRIVERS {
            assert_stops(
                mixed(driver, case, &library()),
                &[case, "not built with", cause],
            );
        }
    }
}
