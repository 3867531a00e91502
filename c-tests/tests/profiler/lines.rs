//! Sites get their functions and lines, wherever the code and its debug information are.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use c_tests::{
    Compiler, Program, Runtime, Source, report, run_gomprof, scratch_dir, workspace_root,
};
use serde_json::Value;

pub fn source(file: &str) -> Source {
    Source::new(format!("programs/profiler/{file}"))
}

pub fn record(program: &Program) -> Value {
    program.on(Runtime::Steal).record().report()
}

/// The report's sites must be exactly those that the comments in `file` announce.
#[track_caller]
pub fn assert_lines(report: &Value, file: &str) {
    let path = workspace_root()
        .join("c-tests/programs/profiler")
        .join(file);
    let text = fs::read_to_string(&path).unwrap();
    let announced = text.lines().zip(1..).filter_map(|(line, number)| {
        let (code, comment) = line.strip_suffix(" */")?.split_once(" /* ")?;
        (!code.is_empty()).then(|| format!("{comment} {}:{number}", path.display()))
    });
    let sites = report["sites"].as_array().unwrap().iter();
    let is_construct = |site: &&Value| site["count"] != 0 && site["kind"] != "serial_before";
    let found = sites.filter(is_construct).map(|site| {
        let text = |field: &str| site[field].as_str().unwrap_or("?");
        let (kind, function, file) = (text("kind"), text("function"), text("file"));
        format!("{kind} {function} {file}:{}", site["line"])
    });
    assert_eq!(found.collect::<BTreeSet<_>>(), announced.collect());
}

pub fn objcopy(dir: &Path, arguments: &[&str]) {
    let run = Program::at("objcopy").bare().current_dir(dir);
    run.args(arguments).run().assert_clean();
}

#[test]
fn in_a_program_however_it_is_built() {
    for flags in [
        &[][..],
        &["-O0"],
        &["-fno-pie", "-no-pie", "-gdwarf-4"],
        &["-gz", "-fno-plt"],
        &["-flto"],
        #[cfg(target_arch = "x86_64")]
        &["-flto", "-fno-plt"],
        #[cfg(target_arch = "x86_64")]
        &["-flto", "-fcf-protection", "-Wl,-z,ibtplt"],
    ] {
        assert_lines(&record(&source("lines.c").flags(flags).build()), "lines.c");
    }
}

#[test]
fn in_clangs_programs_even_when_they_are_stripped() {
    for flag in ["-O0", "-O2", "-s"] {
        let program = source("positions.c")
            .compiler(Compiler::Llvm19)
            .flags([flag]);
        let report = record(&program.build());
        assert_lines(&report, "positions.c");
        assert_eq!(report["tasks"]["created"], 2);
    }
}

#[test]
fn in_a_shared_library_and_in_one_that_is_loaded_later() {
    let library = source("lines.c").flags(["-DLIBRARY", "-shared", "-fPIC"]);
    let library = library.build();
    let caller = source("lines.c")
        .flags(["-DCALLER"])
        .flags([library.path()]);
    assert_lines(&record(&caller.build()), "lines.c");
    let loader = source("lines.c").flags(["-DLOADER"]).build();
    let run = loader.on(Runtime::Steal).arg(library.path());
    assert_lines(&run.record().report(), "lines.c");
}

#[test]
fn in_cxx_and_fortran() {
    for file in ["lines.cc", "lines.f90"] {
        assert_lines(&record(&source(file).build()), file);
    }
}

#[test]
fn from_a_separate_debug_file_or_else_as_symbols() {
    let dir = scratch_dir();
    let app = Program::at(dir.path().join("app"));
    let built = source("lines.c").build();
    let built = built.path().to_str().unwrap();
    objcopy(dir.path(), &["--only-keep-debug", built, "app.debug"]);
    objcopy(
        dir.path(),
        &["--strip-all", "--add-gnu-debuglink=app.debug", built, "app"],
    );
    assert_lines(&record(&app), "lines.c");

    objcopy(dir.path(), &["--strip-debug", built, "app"]);
    let report = record(&app);
    let sites = report["sites"].as_array().unwrap();
    let names: Vec<_> = sites
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    assert!(names.contains(&"walk._omp_fn.0"), "{names:?}");
    assert!(
        names
            .iter()
            .any(|it| it.starts_with("constructs._omp_fn.0+0x")),
        "{names:?}"
    );
    assert!(report["notices"].to_string().contains("-g"));
}

#[test]
fn run_stores_the_names_and_a_rebuilt_binary_is_noticed() {
    let dir = scratch_dir();
    let (app, stored) = (dir.path().join("app"), dir.path().join("app.gomptrace"));
    let install = |source: Source| {
        let built = source.build();
        objcopy(dir.path(), &[built.path().to_str().unwrap(), "app"]);
    };
    install(source("lines.c"));
    let run = run_gomprof().current_dir(&dir).args(["run", "./app"]);
    run.run().assert_success();
    let bare = Program::at(&app).on(Runtime::Steal).record();

    install(source("lines.c").flags(["-O0"]));
    let stale = bare.report();
    assert!(stale["notices"].to_string().contains("rebuilt"), "{stale}");
    assert!(stale["sites"][1]["line"].is_null());

    fs::remove_file(&app).unwrap();
    assert_lines(&report(&stored), "lines.c");
    assert_eq!(report(&stored)["notices"], serde_json::json!([]));
}

#[test]
fn libraries_that_take_each_others_place_keep_their_own_sites() {
    let plugin = |name| {
        source("plugins.c")
            .flags(["-shared", "-fPIC", name])
            .build()
    };
    let [one, two] = ["-DPLUGIN=one", "-DPLUGIN=two"].map(plugin);
    let dir = scratch_dir();
    let run = run_gomprof()
        .current_dir(&dir)
        .arg("run")
        .arg(source("plugins.c").build().path());
    let outcome = run
        .args([&one, &two, &one, &one, &two].map(Program::path))
        .run();
    let addresses: BTreeSet<_> = outcome.assert_success().stdout.lines().collect();
    assert!(addresses.len() < 5, "no address was used again: {outcome}");
    let report = report(&dir.path().join("plugins.gomptrace"));
    let count = |kind: &str, function: &str| -> u64 {
        let sites = report["sites"].as_array().unwrap().iter();
        let sites = sites.filter(|site| site["kind"] == kind && site["function"] == function);
        sites.filter_map(|site| site["count"].as_u64()).sum()
    };
    assert_eq!([count("region", "one"), count("region", "two")], [3, 2]);
    assert_eq!([count("lock", "one"), count("lock", "two")], [6, 4]);
}

#[test]
fn gcc_17_tells_the_kinds_of_barriers_and_a_static_loops_iterations() {
    if !Compiler::Gcc17.is_installed() {
        return;
    }
    let report = record(&source("barrier_kinds.c").compiler(Compiler::Gcc17).build());
    assert_lines(&report, "barrier_kinds.c");
    let at = |line: u32| {
        let mut sites = report["sites"].as_array().unwrap().iter();
        sites
            .find(|it| it["line"] == line && it["kind"] != "serial_before")
            .unwrap()
    };
    assert_eq!(at(11)["barrier_kind"], "explicit");
    assert_eq!(at(11)["construct"], "single");
    assert_eq!(at(12)["barrier_kind"], "implicit");
    assert_eq!(at(12)["loop"]["schedule"], "single");
    assert_eq!(at(15)["loop"]["iterations"], 7);
}
