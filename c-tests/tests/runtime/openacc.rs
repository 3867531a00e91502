//! OpenACC on the host, with libgomp's host device as the standard.

use c_tests::{Compiler, Program, Run, Runtime, Source, cases};

fn source(name: &str) -> Source {
    Source::new(format!("programs/openacc/{name}")).flags(["-fopenacc", "-foffload=disable"])
}

fn case(runtime: Runtime, name: &str) -> Run {
    source("host.c").build().on(runtime).arg(name)
}

fn tool(flag: &str) -> Program {
    source("tool.c").flags(["-shared", "-fPIC", flag]).build()
}

cases! { source("host.c");
    the_host_is_the_only_device.threads(&[1]).unrecorded(),
    data_is_its_own_copy.threads(&[1]).unrecorded(),
    every_thread_of_a_team_may_be_the_first,
    a_device_can_be_started_again.threads(&[1]).unrecorded(),
    later_changes_to_the_variables_have_no_effect.threads(&[1]).unrecorded(),
}

fn assert_passes_as_on_libgomp(name: &str, compiler: Compiler) {
    if compiler.is_installed() {
        let program = source(name).compiler(compiler).build();
        for runtime in [Runtime::of(compiler), Runtime::Steal] {
            program.on(runtime).run().assert_clean();
        }
    }
}

#[test]
fn fortran_has_its_own_forms() {
    assert_passes_as_on_libgomp("routines.f90", Compiler::System);
    assert_passes_as_on_libgomp("routines.f90", Compiler::Gcc16);
}

#[test]
fn gcc_17s_directives_start_and_stop_the_device() {
    assert_passes_as_on_libgomp("directives.f90", Compiler::Gcc17);
}

#[test]
fn what_libgomp_refuses_ends_the_program_with_its_cause() {
    let variable = |name, value| ("every_directive", Some((name, value)), name);
    for (name, variable, cause) in [
        ("start_twice", None, "already active"),
        ("stop_unstarted", None, "no device initialized"),
        ("start_a_gpu", None, "nvidia not supported"),
        ("choose_a_second_device", None, "device 1 out of range"),
        ("name_an_unknown_type", None, "unknown device type 77"),
        ("copy_nothing", None, "+0] is a bad range"),
        ("map_elsewhere", None, "cannot map data"),
        ("test_an_invalid_queue", None, "-7"),
        variable("ACC_DEVICE_TYPE", "nvidia"),
        variable("ACC_DEVICE_NUM", "1"),
    ] {
        let [theirs, ours] = [Runtime::Libgomp, Runtime::Steal].map(|runtime| {
            let set = |run: Run, (name, value)| run.env(name, value);
            variable.into_iter().fold(case(runtime, name), set).run()
        });
        assert_eq!(theirs.status.code(), Some(1), "{theirs}");
        assert_eq!(ours.assert_one_message(cause).status.code(), Some(1));
    }
}

#[test]
fn a_variable_may_be_typed_loosely_and_a_bad_one_is_ignored() {
    let run = |name, value| {
        case(Runtime::Steal, "every_directive")
            .env(name, value)
            .run()
    };
    run("ACC_DEVICE_TYPE", " Host ").assert_clean();
    run("ACC_DEVICE_TYPE", "").assert_clean();
    run("ACC_DEVICE_NUM", " 0").assert_clean();
    for (name, value) in [
        ("ACC_DEVICE_NUM", "-1"),
        ("ACC_DEVICE_NUM", "first"),
        ("ACC_PROFLIB", "/no/such/tool.so"),
        ("ACC_PROFLIB", "libm.so.6"),
    ] {
        run(name, value).assert_success().assert_one_message(name);
    }
}

#[test]
fn a_tool_hears_what_it_would_from_libgomp() {
    let tools = format!(";{};", tool("-UQUIET").path().display());
    for name in ["every_directive", "a_device_can_be_started_again"] {
        let [theirs, ours] = [Runtime::Libgomp, Runtime::Steal]
            .map(|runtime| case(runtime, name).env("ACC_PROFLIB", &tools).run());
        assert!(theirs.assert_clean().stdout.contains("marked by 16"));
        assert_eq!(ours.assert_clean().stdout, theirs.stdout);
    }
}

#[test]
fn a_tool_is_safe_among_threads_and_forks() {
    for name in [
        "every_thread_of_a_team_may_be_the_first",
        "a_child_is_forked_during_callbacks",
    ] {
        let run = case(Runtime::Steal, name).env("ACC_PROFLIB", tool("-DQUIET").path());
        run.threads(64).run().assert_clean();
    }
}

#[test]
fn another_vendors_runtime_keeps_its_routines() {
    let source = || Source::new("programs/openacc/other_runtime.c");
    let runtime = source().flags(["-shared", "-fPIC", "-DRUNTIME"]).build();
    let program = source().flags([runtime.path()]).build();
    program.on(Runtime::Steal).run().assert_clean();
}
