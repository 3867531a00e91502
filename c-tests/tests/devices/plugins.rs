//! GCC's real plugins and real images, with stock libgomp as the standard.

use std::fs;

use c_tests::{Program, Run, Runtime, mock_cuda_calls, offloading_releases};
use c_tests::{offloading_prefix, scratch_dir, workspace_root};

use crate::{GPU_DRIVERS, assert_stops, counted, mocked, source, with_mock};

#[track_caller]
fn calls(run: Run) -> Vec<String> {
    let folder = scratch_dir();
    let log = folder.path().join("log");
    run.env("MOCK_LOG", &log).run().assert_clean();
    mock_cuda_calls(&log)
}

/// The `cuda` driver makes no context and has its own time to unload, so only its launches count.
#[track_caller]
fn assert_like_stock(program: &Program, drivers: &[&str], prepare: impl Fn(Run) -> Run) {
    let stock = calls(prepare(with_mock(program.bare())));
    assert!(!stock.is_empty());
    for &driver in drivers {
        let mut both = [calls(prepare(mocked(program, driver))), stock.clone()];
        for calls in both.iter_mut().filter(|_| driver == "cuda") {
            calls.retain(|call| call.starts_with("launch"));
        }
        assert_eq!(both[0], both[1], "{driver}, {}", program.path().display());
    }
}

fn gpu(release: u32) -> Program {
    source("gpu.c").offloading_by(release).build()
}

#[test]
fn the_driver_gets_the_calls_that_libgomp_would_make() {
    for release in offloading_releases() {
        let cases = [
            "the_context_stays_current",
            "the_programs_own_context_is_used",
            "grids_follow_clauses_and_variables",
            "an_exit_handler_outlives_the_driver",
            "a_worker_copies_within_the_device",
            "no_hidden_thread_takes_a_signal",
        ];
        for case in cases {
            assert_like_stock(&gpu(release), &GPU_DRIVERS, |run| {
                let run = run.arg(case).env("OMP_NUM_TEAMS_DEV_1", "3");
                run.env("OMP_TEAMS_THREAD_LIMIT_DEV", "4")
            });
        }
        let mut cases = vec!["a_missing_taskwait_outside_any_team"];
        if release >= 16 {
            cases.extend([
                "an_interop_object_has_a_stream",
                "managed_memory_is_the_devices_too",
            ]);
        }
        for case in cases {
            assert_like_stock(&gpu(release), &["auto"], |run| run.arg(case));
        }
    }
}

#[test]
fn an_indirect_function_is_listed() {
    for release in offloading_releases().into_iter().skip(1) {
        let program = source("gpu.c").offloading_by(release).flags(["-DINDIRECT"]);
        let drivers = &GPU_DRIVERS[..if release < 16 { 2 } else { 1 }];
        assert_like_stock(&program.build(), drivers, |run| {
            run.arg("an_indirect_function_is_listed")
        });
    }
}

#[test]
fn a_constructor_maps_data() {
    let program = source("early.c").offloading().build();
    let library = source("early.c")
        .offloading()
        .flags(["-DLIBRARY", "-shared", "-fPIC"])
        .build();
    let linked = source("early.c")
        .offloading()
        .flags(["-DLINKED".as_ref(), library.path()]);
    for program in [program, linked.build()] {
        assert_like_stock(&program, &GPU_DRIVERS, |run| {
            run.arg("a_constructor_maps_data")
        });
    }
}

#[test]
fn a_new_thread_launches_with_no_copy() {
    for driver in GPU_DRIVERS {
        let run = mocked(&gpu(12), driver).arg("a_new_thread_launches_with_no_copy");
        assert_eq!(counted(run).number("launches"), 2.0);
    }
}

pub fn calling_the_host(release: u32) -> Program {
    let source = source("requires.c").offloading_by(release);
    source
        .flags([
            "-Wl,--wrap=GOMP_target_ext",
            "-foffload-options=-march=sm_53",
        ])
        .build()
}

#[test]
fn a_kernel_calls_the_host() {
    for program in offloading_releases()
        .into_iter()
        .skip(1)
        .map(calling_the_host)
    {
        for case in ["a_kernel_calls_the_host", "deferred_kernels_call_the_host"] {
            assert_like_stock(&program, &["auto"], |run| run.arg(case));
        }
    }
}

/// GCC 14's plugin never offers that.
#[test]
fn memory_is_shared_where_that_is_required_and_possible() {
    for release in offloading_releases().into_iter().skip(1) {
        let program = source("requires.c")
            .offloading_by(release)
            .flags(["-DSHARED"])
            .build();
        for driver in GPU_DRIVERS {
            let run = || mocked(&program, driver).arg("say_where_it_ran");
            run()
                .run()
                .assert_success()
                .assert_one_message("`requires`");
            if release >= 16 || driver == "cuda" {
                let outcome = counted(run().env("MOCK_PAGEABLE", "1"));
                assert_eq!(outcome.number("launches"), 1.0);
            }
        }
    }
}

#[test]
fn a_library_brings_and_takes_its_image() {
    for (driver, clause) in GPU_DRIVERS
        .iter()
        .flat_map(|it| [(it, "-DTO"), (it, "-DLINK")])
    {
        let library = source("library.c").offloading();
        let library = library.flags([clause, "-shared", "-fPIC"]).build();
        let run = mocked(&source("separate.c").build(), driver);
        let outcome = counted(
            run.arg("a_library_brings_and_takes_its_image")
                .arg(library.path()),
        );
        assert_eq!(
            ["launches", "unloads"].map(|it| outcome.number(it)),
            [2.0, 2.0]
        );
    }
}

#[test]
fn a_fault_or_bad_code_names_its_site() {
    let program = source("separate.c").offloading().build();
    let run = |what| {
        mocked(&program, "auto")
            .arg("say_where_it_ran")
            .env("MOCK_FAIL", what)
    };
    let site = "say_where_it_ran._omp_fn.";
    assert_stops(run("kernel"), &[site, "cuCtxSynchronize error"]);
    let outcome = run("link").run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    assert!(
        [site, "line 1: bad; fatal"]
            .iter()
            .all(|it| outcome.stderr.contains(it)),
        "{outcome}"
    );
}

#[test]
fn amds_plugin_reports_no_device() {
    let hsa = scratch_dir();
    let library = source("libhsa.c").flags(["-shared", "-fPIC"]).build();
    fs::copy(library.path(), hsa.path().join("libhsa-runtime64.so.1")).unwrap();
    for release in offloading_releases().into_iter().skip(1) {
        assert!(
            offloading_prefix(release)
                .join("lib/libgomp-plugin-gcn.so.1")
                .exists()
        );
        let program = source("mixed.c")
            .offloading_by(release)
            .flags(["-foffload=disable"])
            .build();
        let run = || {
            program
                .on(Runtime::Steal)
                .args(["the_data_is_the_same_on_both_sides", "0x30003", "8"])
        };
        let with_hsa = || run().env("LD_LIBRARY_PATH", hsa.path());
        for (run, cause) in [
            (&run as &dyn Fn() -> Run, "plugin finds no GPU"),
            (&with_hsa, "hsa_init"),
        ] {
            run().run().assert_clean();
            assert_stops(run().env("OMP_TARGET_OFFLOAD", "mandatory"), &[cause]);
        }
    }
}

#[test]
fn nvidias_linker_takes_what_the_drivers_are_given() {
    let libraries = workspace_root().join("target/peers/nvjitlink/nvidia/nvjitlink/lib");
    let library = libraries.join("libnvJitLink.so.12").display().to_string();
    let linker =
        source("link_ptx.c").flags([library, format!("-Wl,-rpath,{}", libraries.display())]);
    let folder = scratch_dir();
    let objects = GPU_DRIVERS.map(|driver| {
        let path = folder.path().join(driver);
        let run = mocked(&gpu(12), driver).arg("a_new_thread_launches_with_no_copy");
        run.env("MOCK_PTX", &path).run().assert_clean();
        path
    });
    assert_eq!(
        fs::read(&objects[0]).unwrap(),
        fs::read(&objects[1]).unwrap()
    );
    let outcome = linker.build().bare().arg(&objects[0]).run();
    assert!(outcome.assert_success().number("bytes") > 10_000.0);
}
