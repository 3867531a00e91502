//! ThreadSanitizer and OMPT. The `conformance` command has LLVM's tests of both.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use c_tests::{Compiler, Outcome, Program, Run, Runtime, Source, scratch_dir, workspace_root};

const COMPILERS: [Compiler; 2] = [Compiler::System, Compiler::Llvm19];
const SANITIZERS_STATUS: i32 = 66;

fn racer(file: &str, compiler: Compiler) -> Source {
    let source = Source::new(format!("programs/tools/{file}")).compiler(compiler);
    let library = Source::new("programs/tools/scratch.c").flags(["-shared", "-fPIC"]);
    (source.flags(["-O1", "-fsanitize=thread", "-latomic"])).flags([library.build().path()])
}

fn race(program: &Program, case: &str, threads: usize) -> Run {
    let run = program.on(Runtime::Steal).threads(threads);
    run.sanitized("symbolize=0").arg(case)
}

fn assert_verdict(case: &str, threads: usize, run: impl Fn() -> Outcome) {
    if !case.starts_with("racy") {
        run().assert_clean();
        return;
    }
    let is_serial = threads == 1 && !case.starts_with("racy_threads");
    // The sanitizer misses two accesses that two cores make at the same moment.
    let reported = std::iter::repeat_with(&run)
        .take(if is_serial { 0 } else { 30 })
        .find(|it| !it.stderr.is_empty());
    let outcome = reported.unwrap_or_else(run);
    assert_eq!(outcome.status.code(), Some(SANITIZERS_STATUS), "{outcome}");
    assert!(outcome.stderr.contains("data race"), "{outcome}");
}

fn check_cases(source: Source) {
    check_cases_but("", source);
}

fn check_cases_but(excepted: &str, source: Source) {
    let program = source.build();
    let usage = program.bare().sanitized("").run().stderr;
    let cases: Vec<_> = usage.lines().skip(1).map(str::trim).collect();
    assert!(cases.len() >= 3, "{usage}");
    for case in cases.into_iter().filter(|&it| it != excepted) {
        for threads in [1, 5] {
            assert_verdict(case, threads, || race(&program, case, threads).run());
        }
        assert_verdict(case, 2, || race(&program, case, 2).record().outcome);
    }
}

#[test]
fn races_are_reported_in_gccs_c_and_nothing_else() {
    check_cases(racer("races.c", Compiler::System).flags(["-Wno-tsan"]));
}

#[test]
fn races_are_reported_with_a_static_sanitizer() {
    let source = racer("races.c", Compiler::System).flags(["-Wno-tsan", "-static-libtsan"]);
    check_cases_but("flag_between_flushes", source);
}

#[test]
fn races_are_reported_in_clangs_c_and_nothing_else() {
    check_cases(racer("races.c", Compiler::Llvm19));
}

#[test]
fn races_are_reported_in_cpp_and_fortran_and_nothing_else() {
    check_cases(racer("races.f90", Compiler::System));
    for compiler in COMPILERS {
        check_cases(racer("races.cpp", compiler));
    }
}

#[test]
fn a_report_names_both_accesses_and_where_their_tasks_were_made() {
    let program = racer("races.c", Compiler::System).flags(["-Wno-tsan"]);
    let run = race(&program.build(), "racy_sibling_tasks", 1);
    let outcome = run.sanitized("").run();
    let frames = outcome.stderr.lines().filter(|it| it.contains("races.c:"));
    let own = frames.filter(|it| it.contains('#') && it.contains("racy_sibling_tasks._omp_fn"));
    assert_eq!(own.count(), 4, "{outcome}");
}

#[test]
fn archer_adds_no_report_and_hides_none() {
    let program = racer("races.c", Compiler::Llvm19).build();
    let run = |case, threads| {
        // Archer prints a warning without that option.
        (race(&program, case, threads).sanitized("symbolize=0 ignore_noninstrumented_modules=1"))
            .env("OMP_TOOL_LIBRARIES", "/usr/lib/llvm-19/lib/libarcher.so")
            .run()
    };
    for case in ["recursion", "tasks_reduce", "barriers_and_reductions"] {
        run(case, 5).assert_clean();
    }
    let outcome = run("racy_sibling_tasks", 1);
    assert!(outcome.stderr.contains("reported 1 warnings"), "{outcome}");
}

fn counter() -> PathBuf {
    let source = Source::new("programs/tools/counter.c");
    let library = source.flags(["-shared", "-fPIC", "-Wno-unused-parameter"]);
    library.build().path().to_owned()
}

fn counted(compiler: Compiler, case: &str) -> Run {
    let source = Source::new("programs/tools/counted.c").compiler(compiler);
    // Before GCC 17, libgomp has no `omp_control_tool`.
    source.linked().build().on(Runtime::Steal).arg(case)
}

#[track_caller]
fn assert_counts(outcome: &Outcome, counts: &[(&str, i32)]) {
    for &(name, count) in counts {
        let found = outcome.assert_clean().number(name);
        assert_eq!(found, f64::from(count), "{name}: {outcome}");
    }
}

#[test]
fn a_tool_hears_every_construct_beside_the_recorder() {
    for compiler in COMPILERS {
        let run = || counted(compiler, "host").env("OMP_TOOL_LIBRARIES", counter());
        let recorded = run().record();
        assert_eq!(recorded.report()["tasks"]["created"], 1025);
        let is_gcc = compiler == Compiler::System;
        let counts = [
            ("threads", 3),
            ("regions", 1),
            ("implicit_tasks", 3),
            ("loops", 3),
            ("acquired", 10),
            ("released", 10),
            ("tasks", 1025),
            ("completed", 1025),
            ("dependences", 5),
            ("taskwaits", 1),
            ("open", 0),
            ("answer", 66),
            ("masked_is_impossible", is_gcc.into()),
        ];
        assert_counts(&run().run(), &counts);
        assert_counts(&recorded.outcome, &counts);
    }
}

#[test]
fn gcc_17s_constructs_end_as_often_as_they_begin() {
    let assert_paired = |source: Source, case: &str| {
        let run = source.build().on(Runtime::Steal).threads(3).arg(case);
        let outcome = run.env("OMP_TOOL_LIBRARIES", counter()).run();
        assert_counts(
            &outcome,
            &[("open", 0), ("masked_is_impossible", 0), ("masks", 3)],
        );
        assert!(outcome.number("loops") >= 3.0, "{outcome}");
    };
    let calls = Source::new("programs/newer/gcc17_calls.c").linked();
    assert_paired(calls, "new_calls_share_the_work");
    if Compiler::Gcc17.is_installed() {
        let source = Source::new("programs/newer/gcc17.c").compiler(Compiler::Gcc17);
        assert_paired(
            source.flags(["-fopenmp-ompt=extended"]),
            "constructs_share_their_work",
        );
    }
}

#[test]
fn a_tool_and_the_workers_outlast_the_programs_exit_handlers() {
    let run = counted(Compiler::System, "exit_handler").env("OMP_TOOL_LIBRARIES", counter());
    assert_counts(&run.run(), &[("sum", 3), ("regions", 2), ("open", 0)]);
}

#[test]
fn a_tool_hears_of_target_regions_and_transfers() {
    let run = counted(Compiler::System, "target").env("GOMP_RS_DEVICES", "emulated");
    let counts = [
        ("devices", 1),
        ("targets", 3),
        ("kernels", 1),
        // With the kernel's one argument.
        ("bytes_sent", 1008),
        ("bytes_fetched", 1000),
        ("open", 0),
    ];
    assert_counts(&run.env("OMP_TOOL_LIBRARIES", counter()).run(), &counts);
}

#[test]
fn a_tool_may_be_missing_or_disabled() {
    let run = || counted(Compiler::System, "host");
    let disabled = run().env("OMP_TOOL_LIBRARIES", counter());
    assert_counts(
        &disabled.env("OMP_TOOL", "disabled").run(),
        &[("answer", -2)],
    );
    let outcome = run().env("OMP_TOOL_LIBRARIES", "/no/tool.so").run();
    outcome.assert_success().assert_one_message("/no/tool.so");
}

/// C that prints every number, size and offset of `header`.
fn layout_printer(header: &str) -> String {
    let mut text = String::from(
        "#include <omp.h>\n#include <omp-tools.h>\n#include <stdio.h>\nint main(void) {\n",
    );
    let mut show = |value: String| {
        writeln!(text, r#"printf("{value} %lld\n", (long long){value});"#).unwrap();
    };
    let last_word = |text: &str| {
        let mut words = text.rsplit(|it: char| !it.is_alphanumeric() && it != '_');
        words
            .find(|it| !it.is_empty())
            .unwrap_or_default()
            .to_owned()
    };
    let mut record = None;
    for line in header.lines().filter_map(|it| it.split("/*").next()) {
        let words: Vec<_> = line.split_whitespace().collect();
        match (&words[..], record) {
            (["typedef", "struct" | "union", name, "{"], _) => record = Some(*name),
            (["}", _], _) if line.starts_with('}') => {
                show(format!("sizeof({})", last_word(line)));
                record = None;
            }
            ([name, "=", ..], _) => show((*name).to_owned()),
            ([.., last], Some(name)) if last.ends_with(';') && !line.starts_with("    ") => {
                show(format!("offsetof({name}, {})", last_word(line)));
            }
            _ => {}
        }
    }
    text + "}\n"
}

#[test]
fn the_header_has_libomps_numbers_and_layouts() {
    let header = fs::read_to_string(workspace_root().join("include/omp-tools.h")).unwrap();
    let dir = scratch_dir();
    let [source, program] = ["layout.c", "layout"].map(|name| dir.path().join(name));
    fs::write(&source, layout_printer(&header)).unwrap();
    let print = |include: &[PathBuf]| {
        let clang = Program::at(Compiler::Llvm19.driver("gcc")).bare();
        let build = clang.args(include).arg(&source).arg("-o").arg(&program);
        build.run().assert_success();
        Program::at(&program)
            .bare()
            .run()
            .assert_clean()
            .stdout
            .clone()
    };
    let ours = print(&["-I".into(), workspace_root().join("include")]);
    assert!(ours.lines().count() > 300, "{ours}");
    assert_eq!(ours, print(&[]));
}
