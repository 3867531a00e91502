//! The built file's symbols, and the entry points that today's compilers do not emit.

use std::collections::BTreeSet;
use std::path::Path;

use c_tests::{Program, Runtime, Source, cases, gcc16, gcc17, library};

fn readelf(option: &str, file: &Path) -> String {
    let readelf = Program::at("readelf").bare().env("LC_ALL", "C");
    let outcome = readelf.args(["--wide", option]).arg(file).run();
    outcome.assert_success().stdout.clone()
}

/// Each defined function, as `name@VERSION`, or as `name@@VERSION` if that is its default.
fn exports(file: &Path) -> BTreeSet<String> {
    let table = readelf("--dyn-syms", file);
    let export = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, "FUNC", _, _, section, name] if section != "UND" => Some(name.to_owned()),
        _ => None,
    };
    table.lines().filter_map(export).collect()
}

fn assert_exports_all_of(peer: Runtime) {
    let (theirs, ours) = (exports(&peer.path()), exports(library()));
    assert!(theirs.len() > 400, "{theirs:?}");
    let missing: Vec<_> = theirs.difference(&ours).collect();
    assert!(missing.is_empty(), "not exported: {missing:?}");
}

#[test]
fn exports_all_of_the_installed_libgomp() {
    assert_exports_all_of(Runtime::Libgomp);
}

#[test]
fn exports_all_of_libgomp_16() {
    if gcc16().is_some() {
        assert_exports_all_of(Runtime::Libgomp16);
    }
}

#[test]
fn exports_all_of_libgomp_17() {
    if gcc17().is_some() {
        assert_exports_all_of(Runtime::Libgomp17);
    }
}

/// The others are for calls that no compiler emits.
#[test]
fn exports_libomps_atomics_and_its_versions_of_openmps_and_gccs_calls() {
    let hidden =
        |all: BTreeSet<String>| BTreeSet::from_iter(all.iter().map(|it| it.replace("@@", "@")));
    let (theirs, ours) = (
        hidden(exports(&Runtime::Libomp.path())),
        hidden(exports(library())),
    );
    let is_needed = |name: &&String| {
        ["omp_", "ompc_", "GOMP_", "__kmpc_atomic_"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    assert!(theirs.iter().filter(is_needed).count() > 700, "{theirs:?}");
    let missing: Vec<_> = theirs.difference(&ours).filter(is_needed).collect();
    assert!(missing.is_empty(), "not exported: {missing:?}");
}

/// A preloaded library's every name takes precedence over the host program's libraries.
#[test]
fn exports_nothing_but_openmp_and_the_profilers_calls() {
    const PREFIXES: [&str; 10] = [
        "GOMP_", "omp_", "GOACC_", "acc_", "gomp_rs_", "goacc_", "__kmpc_", "kmp_", "kmpc_",
        "ompc_",
    ];
    let ours = exports(library());
    let names: BTreeSet<_> = ours.iter().filter_map(|it| it.split('@').next()).collect();
    for name in &names {
        let known = PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let plain_profiler_call = names.contains(format!("gomp_rs_{name}").as_str());
        let is_hook = [
            "__gmon_start__",
            "__asan_default_options",
            "ompt_libomp_connect",
        ]
        .contains(&&**name);
        assert!(
            known || plain_profiler_call || is_hook,
            "{name} is exported"
        );
    }
}

#[test]
fn stands_in_for_libgomp_and_is_never_unloaded() {
    let dynamic = readelf("--dynamic", library());
    let has = |tag: &str, value: &str| {
        let mut lines = dynamic.lines();
        lines.any(|line| line.contains(tag) && line.contains(value))
    };
    assert!(has("(SONAME)", "[libgomp.so.1]"), "{dynamic}");
    assert!(has("(FLAGS_1)", "NODELETE"), "{dynamic}");
    assert!(!has("(NEEDED)", "libgomp"), "{dynamic}");
}

/// `dlopen` takes the block from about 1,700 spare bytes, which all libraries share.
#[test]
fn thread_local_storage_is_small() {
    let segments = readelf("--segments", library());
    let mut lines = segments.lines().map(str::trim_start);
    let line = lines.find(|line| line.starts_with("TLS")).expect("TLS");
    let memory_size = line.split_whitespace().nth(5).expect("a size");
    let bytes = u64::from_str_radix(memory_size.trim_start_matches("0x"), 16).expect("hex");
    assert!(bytes <= 256, "{bytes} bytes");
}

#[test]
fn a_preload_keeps_stock_libgomp_out() {
    let program = Source::new("programs/abi/old_forms.c").build();
    let list = program
        .on(Runtime::Steal)
        .env("LD_TRACE_LOADED_OBJECTS", "1");
    let outcome = list.run();
    let loaded = outcome.assert_clean().stdout.lines();
    let runtimes: Vec<_> = loaded.filter(|line| line.contains("libgomp")).collect();
    assert!(
        matches!(runtimes[..], [only] if only.contains("libgomp_rs.so")),
        "{outcome}"
    );
}

cases! { Source::new("programs/abi/old_forms.c");
    regions_start_and_end,
    started_regions_nest.threads(&[2]),
    combined_loops_start_and_end,
    static_loops_ask_the_runtime,
    combined_sections_start_and_end,
    tasks_ignore_arguments_that_their_flags_do_not_announce,
    target_regions_run_on_the_host.threads(&[2]),
    old_nest_locks_keep_to_eight_bytes,
    old_fortran_nest_locks_keep_to_eight_bytes,
    fortran_nest_locks_keep_to_eight_bytes,
    old_nest_locks_belong_to_the_thread.threads(&[2]),
}

cases! { Source::new("programs/abi/hints.c").linked();
    locks_with_any_hint_exclude.ours_only(),
    fortran_locks_take_hints.ours_only().threads(&[1]),
}

cases! { Source::new("programs/abi/flags.c");
    only_the_low_byte_of_a_flag_counts.env("OMP_CANCELLATION", "true").threads(&[1, 2]),
}
