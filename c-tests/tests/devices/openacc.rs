//! OpenACC where there is a GPU, which libgomp drives through its real plugin.

use c_tests::{Program, Run, Runtime, Source, mock_cuda_calls, offloading_releases, scratch_dir};

use crate::{assert_stops, mocked, with_mock};

const OPENACC: [&str; 2] = ["-fno-openmp", "-fopenacc"];
const SYSTEM_GCC: u32 = 12;

fn library(release: u32, name: &str, flags: &[&str]) -> Program {
    let source = Source::new(format!("programs/openacc/{name}")).offloading_by(release);
    source.flags(["-shared", "-fPIC"]).flags(flags).build()
}

fn source(release: u32) -> Source {
    let source = Source::new("programs/openacc/gpu.c").offloading_by(release);
    source.flags([library(release, "kernels.c", &OPENACC).path()])
}

fn case(name: &str) -> Run {
    mocked(&source(SYSTEM_GCC).build(), "auto").arg(name)
}

fn mixed_case(name: &str) -> Run {
    mocked(&source(SYSTEM_GCC).flags(["-DMIXED"]).build(), "auto").arg(name)
}

/// The program's output and the driver's calls must be those under libgomp alone.
#[track_caller]
fn assert_like_stock(release: u32, prepare: impl Fn(Run) -> Run) {
    let program = source(release).build();
    let [theirs, ours] = [program.bare(), program.on(Runtime::Steal)].map(|run| {
        let folder = scratch_dir();
        let log = folder.path().join("log");
        let outcome = prepare(with_mock(run)).env("MOCK_LOG", &log).run();
        (outcome.assert_clean().stdout.clone(), mock_cuda_calls(&log))
    });
    assert!(theirs.1.iter().any(|call| call.starts_with("launch")));
    assert_eq!(ours, theirs, "under GCC {release}");
}

#[test]
fn libgomp_gets_every_call() {
    for release in offloading_releases() {
        for name in [
            "the_gpu_has_memory_of_its_own",
            "all_threads_make_the_first_call",
        ] {
            assert_like_stock(release, |run| run.arg(name));
        }
        for (name, variable, value) in [
            ("say_where_it_ran", "ACC_DEVICE_NUM", "1"),
            ("each_thread_has_a_gpu", "OMP_PROC_BIND", "true"),
        ] {
            assert_like_stock(release, |run| run.arg(name).env(variable, value));
        }
        let library = library(release, "library.c", &OPENACC);
        assert_like_stock(release, |run| {
            run.arg("a_library_comes_later").arg(library.path())
        });
    }
}

#[test]
fn a_plugin_is_found_through_an_opened_library() {
    let opener = Source::new("programs/openacc/opener.c").flags(["-fno-openmp"]);
    let library = library(SYSTEM_GCC, "library.c", &OPENACC);
    let run = mocked(&opener.build(), "auto").arg(library.path());
    run.run().assert_clean();
}

#[test]
fn a_tool_is_started_once_with_or_without_a_gpu() {
    let tool = Source::new("programs/openacc/tool.c").flags(["-shared", "-fPIC"]);
    let run = |run: Run| run.env("ACC_PROFLIB", tool.build().path());
    assert_like_stock(SYSTEM_GCC, |it| run(it.arg("say_where_it_ran")));
    let outcome = run(case("say_where_it_ran")).env("MOCK_GPUS", "0").run();
    let said = &outcome.assert_clean().stdout;
    assert_eq!(said.matches("started").count(), 1, "{outcome}");
    assert!(said.contains("marked by 16") && said.ends_with("host\n"));
}

#[test]
fn openmp_is_still_ours_and_recorded() {
    let report = case("each_thread_has_a_gpu").record().report();
    assert_eq!(report["regions"][0]["threads"], 2, "{report}");
    assert!(!report.to_string().contains("second_runtime"), "{report}");
}

#[test]
fn a_program_that_is_linked_to_us_finds_libgomp_too() {
    let run = mocked(&source(SYSTEM_GCC).linked().build(), "auto");
    run.arg("each_thread_has_a_gpu").run().assert_clean();
}

#[test]
fn with_target_constructs_it_runs_on_the_host_and_says_so_once() {
    for name in ["say_where_it_ran", "each_interface_has_its_own_data"] {
        let outcome = mixed_case(name).run();
        outcome.assert_success().assert_one_message("on the host");
        let run = mixed_case(name).env("ACC_DEVICE_TYPE", "host");
        run.run().assert_clean();
    }
    let without_gpu = mixed_case("say_where_it_ran").env("MOCK_GPUS", "0").run();
    assert_eq!(without_gpu.assert_clean().stdout, "host\n");
}

#[test]
fn neither_interface_misses_the_others_data_in_silence() {
    let outcome = mixed_case("both_interfaces_share_data").run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    assert!(
        outcome.stderr.contains("OpenMP has on a device"),
        "{outcome}"
    );
    let library = library(SYSTEM_GCC, "library.c", &["-DTARGET"]);
    assert_stops(
        case("a_library_comes_later").arg(library.path()),
        &["OpenACC"],
    );
}
