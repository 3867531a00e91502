//! `gomprof` with real programs and real traces, whole and otherwise.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use c_tests::{Outcome, Program, Recorded, Runtime, Source, run_gomprof, scratch_dir};

use crate::tasks_created;

fn hosts() -> Source {
    Source::new("programs/profiler/hosts.c")
}

fn real_trace() -> Recorded {
    hosts()
        .build()
        .on(Runtime::Steal)
        .arg("three_regions")
        .record()
}

fn text_report(trace: &Path) -> Outcome {
    run_gomprof().arg("report").arg(trace).run()
}

#[test]
fn run_reports_on_stderr_and_keeps_the_programs_output_and_status() {
    let dir = scratch_dir();
    let trace = dir.path().join("trace");
    let program = Source::new("programs/host/process.c").build();
    let run = run_gomprof()
        .args(["run", "-o"])
        .arg(&trace)
        .arg("--")
        .arg(program.path());
    let outcome = run.args(["exit_inside_a_region", "0"]).run();
    assert_eq!(outcome.status.code(), Some(7), "{outcome}");
    assert_eq!(outcome.stdout, "buffered\n");
    assert!(
        outcome.stderr.to_lowercase().contains("speedup"),
        "{outcome}"
    );
    text_report(&trace).assert_success();
}

#[test]
fn run_reports_on_all_processes() {
    let dir = scratch_dir();
    let run = run_gomprof().current_dir(&dir).args(["run", "--"]);
    let outcome = run.arg(hosts().build().path()).arg("fork_a_child").run();
    let errors = &outcome.assert_success().stderr;
    assert!(
        errors.contains("in 500 tasks") && errors.contains("in 2 processes"),
        "{outcome}"
    );
}

#[test]
fn a_program_that_cannot_run_or_is_killed_gets_the_shells_status() {
    let dir = scratch_dir();
    for (name, text) in [("crlf.sh", "#!/bin/sh\r\ntrue\r\n"), ("plain.sh", "true\n")] {
        let path = dir.path().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    for (words, status, reason) in [
        (&["no-such-program"][..], 127, "no-such-program"),
        (&["crlf.sh"], 127, "try ./crlf.sh"),
        (&["./crlf.sh"], 127, "CR LF"),
        (&["./plain.sh"], 126, "#!/bin/sh"),
        (&["OMP_NUM_THREADS=2", "true"], 127, "`env`"),
        (&["/dev/null"], 126, "denied"),
        (&["sh", "-c", "kill -KILL $$"], 137, "SIGKILL"),
        // gomprof outlives the signal, and passes it on.
        (&["sh", "-c", "kill $PPID; exec sleep 20"], 143, "SIGTERM"),
    ] {
        let outcome = run_gomprof().current_dir(&dir).arg("run").args(words).run();
        assert_eq!(outcome.status.code(), Some(status), "{outcome}");
        assert!(outcome.stderr.contains(reason), "{outcome}");
    }
}

/// The terminal sends its signal to both processes.
#[test]
fn ctrl_c_during_a_preliminary_run_starts_no_other() {
    const SCRIPT: &str = "echo run >> runs; kill -INT $PPID $$";
    for words in [&["run", "--baseline"][..], &["scale", "--threads", "1,2"]] {
        let dir = scratch_dir();
        let run = run_gomprof().current_dir(&dir).env("TMPDIR", dir.path());
        let outcome = run.args(words).args(["--", "sh", "-c", SCRIPT]).run();
        assert_eq!(outcome.status.code(), Some(130), "{outcome}");
        let runs = fs::read_to_string(dir.path().join("runs")).unwrap();
        assert_eq!(runs, "run\n", "{outcome}");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1, "files were left");
    }
}

#[test]
fn the_program_inherits_what_is_done_on_sigpipe() {
    for command in ["run", "exec"] {
        for (trap, output) in [("trap '' PIPE", "alive\n"), (":", "")] {
            let dir = scratch_dir();
            let script = format!("{trap}; \"$0\" {command} sh -c 'kill -PIPE $$; echo alive'");
            let run = Program::at("sh")
                .bare()
                .current_dir(&dir)
                .args(["-c", &script]);
            let outcome = run.arg(c_tests::gomprof()).run();
            assert_eq!(outcome.stdout, output, "{outcome}");
        }
    }
}

#[test]
fn gomprof_works_from_a_folder_with_a_space() {
    let dir = scratch_dir();
    let folder = dir.path().join("my tools");
    fs::create_dir(&folder).unwrap();
    let copy = |file: &Path| {
        let run = Program::at("cp").bare().arg(file).arg(&folder);
        run.run().assert_clean();
    };
    let run = || {
        let run = Program::at(folder.join("gomprof")).bare().current_dir(&dir);
        run.arg("run")
            .arg(hosts().build().path())
            .arg("three_regions")
            .run()
    };
    copy(c_tests::gomprof());
    copy(c_tests::library());
    assert!(run().assert_success().stderr.contains("in 300 tasks"));
}

#[test]
fn exec_runs_on_our_runtime_and_records_nothing() {
    let dir = scratch_dir();
    let program = Source::new("programs/host/threads.c").flags(["-rdynamic", "-frounding-math"]);
    let run = run_gomprof()
        .current_dir(&dir)
        .args(["exec", "--"])
        .arg(program.build().path());
    run.threads(3)
        .arg("variables_are_read_at_load")
        .run()
        .assert_clean();
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn flags_link_against_our_runtime() {
    let flags = run_gomprof().arg("flags").run();
    let program = hosts()
        .flags(flags.assert_clean().stdout.split_whitespace())
        .build();
    let recorded = program.bare().arg("three_regions").record();
    assert_eq!(tasks_created(&recorded.trace), 300);
}

#[test]
fn a_program_that_never_reaches_the_runtime_is_told_why() {
    let dir = scratch_dir();
    let static_program = hosts().flags(["-static"]).build();
    for (program, reason) in [(static_program, "static"), (Program::at("true"), "OpenMP")] {
        let run = run_gomprof().current_dir(&dir).args(["run", "--"]);
        let outcome = run.arg(program.path()).arg("three_regions").run();
        assert!(outcome.stderr.contains(reason), "{outcome}");
    }
}

#[test]
fn a_truncated_trace_is_read_with_a_notice() {
    let recorded = real_trace();
    let bytes = fs::read(&recorded.trace).unwrap();
    for length in [bytes.len() - 1, bytes.len() * 3 / 4, bytes.len() / 2, 13] {
        fs::write(&recorded.trace, &bytes[..length]).unwrap();
        let outcome = text_report(&recorded.trace);
        let all_output = format!("{}{}", outcome.assert_success().stdout, outcome.stderr);
        assert!(all_output.contains("truncated"), "{outcome}");
        assert!(tasks_created(&recorded.trace) <= 300);
    }
}

#[test]
fn foreign_and_newer_files_are_refused_by_name() {
    const VERSION_OFFSET: usize = 8;
    let recorded = real_trace();
    let mut newer = fs::read(&recorded.trace).unwrap();
    newer[VERSION_OFFSET] = 200;
    let foreign = b"time,thread,event\n0,0,start\n";
    for (bytes, reason) in [
        (&newer[..], "200"),
        (foreign, "not a gomp-rs trace"),
        (b"", "empty"),
    ] {
        fs::write(&recorded.trace, bytes).unwrap();
        let outcome = text_report(&recorded.trace);
        assert!(
            outcome.status.code().is_some_and(|code| code != 0),
            "{outcome}"
        );
        let explained = outcome.stderr.contains("run.gomptrace") && outcome.stderr.contains(reason);
        assert!(explained && outcome.stdout.is_empty(), "{outcome}");
    }
}
