//! Living in someone else's process.

use c_tests::{Program, Runtime, Source, cases, scratch_dir};

fn threads() -> Source {
    Source::new("programs/host/threads.c").flags(["-rdynamic", "-frounding-math"])
}

fn process() -> Source {
    Source::new("programs/host/process.c")
}

cases! { threads();
    variables_are_read_at_load.threads(&[3]),
    a_forked_child_is_unbound_unless_the_program_has_moved
        .env("OMP_PLACES", "threads").ours_only().threads(&[2]),
    binding_waits_for_the_first_region
        .env("OMP_PROC_BIND", "close").env("OMP_PLACES", "threads").ours_only().threads(&[2, 7]),
    the_pool_outlives_changes_of_team_size.ours_only().threads(&[2]).unrecorded(),
    the_pool_serves_nested_teams.ours_only().threads(&[2]).unrecorded(),
    nested_teams_that_take_turns_share_their_workers.ours_only().threads(&[2]).unrecorded(),
    the_runtime_is_no_cancellation_point_of_pthreads.ours_only().threads(&[2]).unrecorded(),
    a_thread_ends_without_waiting_for_its_workers_destructors.threads(&[2]),
    workers_take_on_the_floating_point_mode.ours_only().threads(&[2, 7]),
    threads_keep_the_floating_point_modes_that_a_region_gave_them.threads(&[2, 7]),
    threads_that_join_a_team_get_the_primarys_floating_point_mode.threads(&[2]),
    program_threads_open_regions_at_once.threads(&[7]),
    program_threads_leave_no_workers_behind.threads(&[2]).unrecorded(),
    short_lived_threads_leak_nothing.threads(&[2]).within_mib(24),
    a_thread_started_in_a_region_is_outside_it.threads(&[2]),
    a_thread_destructor_opens_a_region.ours_only().threads(&[3]),
    threadprivate_values_last.threads(&[2, 7]),
    threadprivate_values_last_across_nested_regions.threads(&[2, 7]),
    pausing_releases_the_workers.unrecorded(),
    idle_workers_go_to_sleep.threads(&[2, 7]),
    workers_need_little_stack
        .env("OMP_STACKSIZE", "20K").env("GOMP_RS_TRACE_DETAIL", "full").threads(&[2, 7]),
}

cases! { process();
    fork_before_any_region.unrecorded(),
    fork_between_regions.ours_only(),
    fork_from_another_thread.ours_only().threads(&[2, 7]),
    fork_while_another_thread_is_in_a_region.threads(&[2, 7]),
    fork_and_exec_inside_a_region.threads(&[2]),
    exit_inside_a_task_that_holds_a_lock,
    an_exit_handler_opens_a_region,
    the_process_ends_with_its_last_thread,
    signal_handling_is_left_alone.threads(&[3]),
    a_blocked_signal_waits_for_the_program.threads(&[3]),
    waits_survive_interruptions.threads(&[2, 7]),
}

fn jumps() -> Source {
    Source::new("programs/host/jumps.c").flags(["-foffload=disable"])
}

cases! { jumps();
    longjmp_leaves_regions_of_one_thread.threads(&[1, 3]),
    longjmp_leaves_a_league_and_a_target_region.threads(&[1, 3]),
    longjmp_leaves_a_workers_nested_region.threads(&[2, 7]),
    longjmp_leaves_every_threads_nested_region.ours_only().threads(&[1, 2, 7]),
    a_thread_that_has_jumped_leaves_no_workers_behind.ours_only().threads(&[3]).unrecorded(),
}

#[test]
fn a_trace_ends_the_regions_that_longjmp_left_inside_another() {
    let run = jumps().build().on(Runtime::Steal).threads(2);
    let recorded = run
        .arg("longjmp_leaves_every_threads_nested_region")
        .record();
    assert_eq!(recorded.report()["unfinished"], serde_json::json!([]));
}

#[test]
fn nested_regions_take_no_more_stack_than_on_libgomp() {
    let run = |runtime| jumps().build().on(runtime).arg("stack_per_level").run();
    let (theirs, ours) = (run(Runtime::Libgomp), run(Runtime::Steal));
    for kind in ["region", "loop", "sections", "reduction"] {
        assert!(ours.number(kind) <= theirs.number(kind), "{ours}\n{theirs}");
    }
}

#[test]
fn pinning_the_main_thread_does_not_shrink_the_team() {
    let [free, pinned] = ["0", "1"].map(|pins| {
        let run = threads().build().on(Runtime::Steal);
        let outcome = run.args(["team_size_after_pinning", pins]).run();
        outcome.assert_clean().number("threads")
    });
    assert_eq!(free, pinned);
}

#[test]
fn the_runtimes_own_variables_may_be_set_until_the_first_call() {
    let dir = scratch_dir();
    let trace = dir.path().join("run.gomptrace");
    let run = threads().build().on(Runtime::Steal);
    run.arg("set_the_trace_variable")
        .arg(&trace)
        .run()
        .assert_clean();
    assert!(trace.exists());
}

#[test]
fn variables_are_read_when_a_plugin_that_needs_the_runtime_loads() {
    let flags = ["-shared", "-fPIC", "-DIDLE_AT_LOAD"];
    let plugin = || Source::new("programs/host/plugin.c").flags(flags);
    let loader = Source::new("programs/host/loader.c")
        .flags(["-fno-openmp"])
        .build();
    for (run, plugin) in [
        (loader.bare(), plugin()),
        (loader.bare(), plugin().linked()),
        (loader.on(Runtime::Steal), plugin()),
    ] {
        let run = run.arg("set_a_variable_around_the_load");
        run.arg(plugin.build().path()).run().assert_clean();
    }
}

#[test]
fn threads_that_cannot_be_created_cost_one_warning() {
    for allowed in ["0", "3"] {
        let run = threads().build().on(Runtime::Steal);
        let outcome = run.args(["refuse_threads", allowed]).run();
        outcome.assert_success().assert_one_message("thread");
    }
}

#[test]
fn exit_inside_a_region_keeps_its_status_and_output() {
    for runtime in [Runtime::Libgomp, Runtime::Steal, Runtime::Global] {
        for thread in ["0", "1"] {
            let run = process().build().on(runtime);
            let outcome = run.args(["exit_inside_a_region", thread]).run();
            assert_eq!(outcome.status.code(), Some(7), "{outcome}");
            assert_eq!((&*outcome.stdout, &*outcome.stderr), ("buffered\n", ""));
        }
    }
}

#[test]
fn a_plugin_brings_the_runtime_by_dlopen_and_is_closed() {
    let plugin = Source::new("programs/host/plugin.c").flags(["-shared", "-fPIC"]);
    let plugin = plugin.linked().build();
    let loader = Source::new("programs/host/loader.c").flags(["-fno-openmp"]);
    for case in ["load_and_close", "load_on_threads_that_end"] {
        let run = loader.build().bare().arg(case).arg(plugin.path());
        run.run().assert_clean();
    }
}

#[test]
fn a_preloaded_shell_is_left_alone() {
    let dir = scratch_dir();
    let script = [
        "-c",
        "grep -E '^(Cpus_allowed_list|Threads):' /proc/self/status; ls",
    ];
    let shell = Program::at("sh");
    let plain = shell.bare().args(script).current_dir(&dir).run();
    let preloaded = shell
        .on(Runtime::Steal)
        .env("OMP_PROC_BIND", "true")
        .env("OMP_DISPLAY_ENV", "true")
        .env("OMP_NUM_THREADS", "many")
        .args(script)
        .current_dir(&dir)
        .run();
    assert_eq!(preloaded.assert_clean().stdout, plain.stdout);
}

#[test]
fn an_unrecorded_run_writes_no_file() {
    let dir = scratch_dir();
    let run = process().build().on(Runtime::Steal).current_dir(&dir);
    run.arg("fork_between_regions").run().assert_clean();
    assert_eq!(std::fs::read_dir(&dir).unwrap().count(), 0);
}

cases! { Source::new("programs/host/handlers.c");
    a_fork_handler_makes_the_first_call.threads(&[2]).unrecorded(),
    a_fork_handler_pauses_the_runtime.threads(&[2, 7]),
    a_fork_handler_opens_a_region.ours_only().threads(&[2]),
    a_fork_handler_waits_for_a_thread_that_is_new_to_the_runtime.ours_only().threads(&[2]),
    a_fork_handler_waits_for_the_first_call.threads(&[2]),
    a_fork_handler_waits_for_calls_that_wait_for_a_fork.threads(&[2]),
    a_fork_handler_waits_for_a_thread_that_records_much
        .env("GOMP_RS_TRACE_DETAIL", "full").ours_only().threads(&[2]),
}

cases! { Source::new("programs/host/scanner.c");
    regions_fork_and_exit_do_not_wait_for_the_loader.ours_only().threads(&[2]),
}

cases! { Source::new("programs/host/detach.c");
    workers_are_detached_before_they_end.ours_only().threads(&[3]),
}

cases! { Source::new("programs/host/tracker.c");
    malloc_may_call_the_runtime,
}

#[test]
fn fork_while_another_thread_makes_the_first_call() {
    let program = Source::new("programs/host/process.c").build();
    let scratch = c_tests::scratch_dir();
    let run = program.on(c_tests::Runtime::Steal).threads(2);
    // Starting a trace makes the first call long enough to hit.
    let run = run.env("GOMP_RS_TRACE", scratch.path().join("%p.gomptrace"));
    let case = "fork_while_another_thread_makes_the_first_call";
    run.arg(case).run().assert_clean();
}
