//! Programs that were built with AddressSanitizer, which wants to be the first library.

use c_tests::{Program, Run, Runtime, Source, run_gomprof, scratch_dir};

use crate::tasks_created;

fn build(flags: &[&str]) -> Program {
    let source = Source::new("programs/profiler/sanitized.c");
    source.flags(["-fsanitize=address"]).flags(flags).build()
}

/// `script` starts the program as `"$0"`.
#[track_caller]
fn assert_is_recorded(gomprof: Run, script: &str, program: &Program) {
    let dir = scratch_dir();
    let run = gomprof.current_dir(&dir).args(["run", "-o", "trace"]);
    let run = run.args(["sh", "-c", script]).arg(program.path());
    run.run().assert_success();
    assert_eq!(tasks_created(&dir.path().join("trace")), 100);
}

#[test]
fn every_command_starts_one() {
    let dir = scratch_dir();
    for flags in [&[][..], &["-static-libasan"], &["-DOWN_DEFAULTS"]] {
        let program = build(flags);
        for command in ["exec", "run --baseline", "scale --threads 2"] {
            let run = run_gomprof().current_dir(&dir).args(command.split(' '));
            let outcome = run.arg(program.path()).run();
            let said = &outcome.assert_success().stderr;
            assert!(!said.contains("no baseline"), "{outcome}");
        }
        assert_is_recorded(run_gomprof(), r#""$0" && true"#, &program);
    }
}

#[test]
fn a_plain_preload_starts_one() {
    let recorded = build(&[]).on(Runtime::Steal).record();
    recorded.outcome.assert_clean();
    assert_eq!(tasks_created(&recorded.trace), 100);
}

#[test]
fn a_script_may_replace_the_options() {
    let script = r#"ASAN_OPTIONS=detect_leaks=0 "$0""#;
    assert_is_recorded(run_gomprof(), script, &build(&[]));
}

#[test]
fn the_user_may_preload_the_sanitizer() {
    let gcc = Program::at("gcc").bare().arg("-print-file-name=libasan.so");
    let path = gcc.run().assert_clean().stdout.trim_end().to_owned();
    let gomprof = run_gomprof().env("LD_PRELOAD", path);
    assert_is_recorded(gomprof, r#"exec "$0""#, &build(&[]));
}

#[test]
fn a_fault_is_reported_under_the_users_and_the_programs_options() {
    let program = build(&["-DOWN_DEFAULTS"]);
    for (options, status) in [("", 7), ("exitcode=9", 9)] {
        let run = run_gomprof().env("ASAN_OPTIONS", options).arg("exec");
        let outcome = run.arg(program.path()).arg("overflow").run();
        assert_eq!(outcome.status.code(), Some(status), "{outcome}");
        assert!(outcome.stderr.contains("heap-buffer-overflow"), "{outcome}");
    }
}
