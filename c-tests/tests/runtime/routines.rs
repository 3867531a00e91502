//! The `omp_*` routines, whose answers must be libgomp's.

use std::fs;

use c_tests::{Outcome, Program, Run, Runtime, Source, cases};

fn answers() -> Source {
    Source::new("programs/routines/answers.c").flags(["-foffload=disable"])
}

fn spellings(integer_flags: &[&str]) -> Program {
    let source = Source::new("programs/routines/spellings.f90");
    source.flags(integer_flags).build()
}

const INTEGER_FLAGS: [&[&str]; 2] = [&[], &["-fdefault-integer-8"]];

/// Gives what our runtime did.
#[track_caller]
fn assert_like_libgomp(program: &Program, prepare: impl Fn(Run) -> Run) -> Outcome {
    let [theirs, ours] = [Runtime::Libgomp, Runtime::Steal].map(|runtime| {
        let run = program.on(runtime).env("OMP_WAIT_POLICY", "passive");
        prepare(run.threads(2)).run()
    });
    assert!(!theirs.stdout.is_empty(), "{theirs}");
    let seen = |it: &Outcome| (it.status, it.stdout.clone(), it.stderr.clone());
    assert!(seen(&ours) == seen(&theirs), "{ours}\n{theirs}");
    ours
}

/// Seven places, which are all one CPU, so that they exist on any machine.
fn with_places(run: Run, policies: &str) -> Run {
    let status = fs::read_to_string("/proc/self/status").expect("this process's status");
    let (_, cpus) = status.split_once("Cpus_allowed_list:\t").expect("CPUs");
    let cpu: String = cpus.chars().take_while(char::is_ascii_digit).collect();
    run.env("OMP_PLACES", format!("{{{cpu}}}:7:0"))
        .env("OMP_PROC_BIND", policies)
}

#[test]
fn c_routines_answer_odd_arguments_as_libgomp_does() {
    for case in [
        "setters",
        "schedules",
        "positions",
        "places",
        "affinity_formats",
        "allocators",
    ] {
        assert_like_libgomp(&answers().build(), |run| run.arg(case)).assert_success();
    }
}

#[test]
fn nested_teams_take_libgomps_places() {
    for policies in ["true", "close", "spread", "spread,close,master"] {
        let prepare = |run| with_places(run, policies).arg("places");
        assert_like_libgomp(&answers().build(), prepare).assert_clean();
    }
}

#[test]
fn the_whole_team_is_displayed_when_one_place_changes() {
    let outcome = assert_like_libgomp(&answers().build(), |run| {
        let run = with_places(run, "true").env("OMP_DISPLAY_AFFINITY", "true");
        run.arg("changes_of_affinity")
    });
    assert_eq!(outcome.stderr.lines().count(), 3 + 3 + 2, "{outcome}");
}

#[test]
fn fortran_routines_answer_as_libgomp_does_at_both_integer_sizes() {
    for flags in INTEGER_FLAGS {
        assert_like_libgomp(&spellings(flags), |run| with_places(run, "close")).assert_success();
    }
}

#[test]
fn display_env_is_verbose_on_request() {
    for flags in INTEGER_FLAGS {
        for (arguments, verbose) in [(&["display"][..], false), (&["display", "all"], true)] {
            let outcome = spellings(flags).on(Runtime::Steal).args(arguments).run();
            let shown = &outcome.assert_success().stderr;
            assert!(shown.contains("OMP_NUM_THREADS"), "{outcome}");
            assert_eq!(shown.contains("GOMP_RS_SCHEDULER"), verbose, "{outcome}");
        }
    }
}

#[test]
fn error_directives_print_and_exit_as_under_libgomp() {
    let outcome = assert_like_libgomp(&answers().build(), |run| run.arg("error_directives"));
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
}

#[test]
fn exit_handlers_finish_when_every_thread_fails() {
    let run = answers().build().on(Runtime::Steal);
    let outcome = run.arg("every_thread_fails").run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    assert_eq!(outcome.stdout, "saved\n", "{outcome}");
}

#[test]
fn a_variable_that_cannot_be_allocated_ends_the_program() {
    let run = answers().build().on(Runtime::Steal);
    let outcome = run.arg("a_variable_outgrows_its_allocator").run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    outcome.assert_one_message("out of memory allocating 1000 bytes");
}

cases! { answers(); the_clock_counts_seconds.threads(&[1]).unrecorded(), }
