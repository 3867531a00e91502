//! `gomprof install`, and building against what it installs. `scripts/check-install` tests the
//! ways to install that need a release build of their own.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use c_tests::{Outcome, Program, Run, Runtime, run_gomprof, scratch_dir, workspace_root};
use tempfile::TempDir;

const LIBRARY: &str = "lib/gomp-rs/libgomp_rs.so";
/// CMake starts dozens of compilers, each of which waits its turn on a loaded machine.
const BUILD_TIMEOUT: Duration = Duration::from_secs(240);

fn tool(name: impl Into<PathBuf>) -> Run {
    Program::at(name).bare()
}

fn project() -> PathBuf {
    workspace_root().join("c-tests/programs/install")
}

fn installer() -> Run {
    c_tests::library();
    c_tests::mpi_layer();
    run_gomprof().arg("install")
}

fn install_into(prefix: &Path) -> Outcome {
    installer().arg("--prefix").arg(prefix).run()
}

/// A tree that was installed and then moved, as a tarball's is, to a path with a space.
struct Installed {
    dir: TempDir,
    prefix: PathBuf,
}

impl Installed {
    fn new() -> Self {
        let dir = scratch_dir();
        let stage = dir.path().join("stage");
        install_into(&stage).assert_success();
        let prefix = dir.path().canonicalize().unwrap().join("my prefix");
        fs::rename(stage, &prefix).unwrap();
        Self { dir, prefix }
    }

    /// Runs a script as a user with this prefix would. `$1` is the project.
    fn shell(&self, script: &str) -> Outcome {
        let path = std::env::var("PATH").unwrap();
        tool("bash")
            .args(["-euo", "pipefail", "-c", script, "bash"])
            .arg(project())
            .current_dir(&self.dir)
            .env("PREFIX", &self.prefix)
            .env("PATH", format!("{}/bin:{path}", self.prefix.display()))
            .env("PKG_CONFIG_PATH", self.prefix.join("lib/pkgconfig"))
            .env("XDG_CACHE_HOME", "/dev/null")
            .timeout(BUILD_TIMEOUT)
            .run()
    }

    #[track_caller]
    fn assert_ran_on_our_library(&self, outcome: &Outcome) {
        let printed = Path::new(outcome.assert_success().stdout.trim_end());
        assert_eq!(printed, self.prefix.join(LIBRARY), "{outcome}");
    }

    /// A folder with the system's libgomp, as a compiler's environment module names one.
    fn module(&self) -> PathBuf {
        let folder = self.dir.path().join("module");
        if fs::create_dir(&folder).is_ok() {
            symlink(Runtime::Libgomp.path(), folder.join("libgomp.so.1")).unwrap();
        }
        folder
    }

    /// With no preload, only a program that is linked against our library leaves a trace.
    #[track_caller]
    fn assert_is_linked(&self, program: &str) {
        let run = tool(self.dir.path().join(program));
        let recorded = run.env("LD_LIBRARY_PATH", self.module()).record();
        assert_eq!(recorded.report()["tasks"]["created"], 100);
        if !program.ends_with("fortran") {
            self.assert_ran_on_our_library(&recorded.outcome);
        }
    }
}

/// The paths of all but folders, relative to `root`.
fn listing(root: &Path) -> Vec<String> {
    let find = tool("find").arg(root);
    let found = find.args(["!", "-type", "d", "-printf", "%P\\n"]).run();
    let paths = found.assert_clean().stdout.lines();
    let mut paths: Vec<String> = paths.map(String::from).collect();
    paths.sort();
    paths
}

#[test]
fn the_installed_gomprof_profiles_a_plain_program() {
    let installed = Installed::new();
    let outcome = installed.shell(
        r#"gcc -fopenmp -DWITHOUT_HEADER "$1/app.c" -o app
           ln -s "$PREFIX/bin/gomprof" link
           ./link run -- ./app"#,
    );
    installed.assert_ran_on_our_library(&outcome);
    let report = c_tests::report(&installed.dir.path().join("app.gomptrace"));
    assert_eq!(report["tasks"]["created"], 100);
}

#[test]
fn pkg_config_and_flags_link_against_it_and_write_nothing() {
    let installed = Installed::new();
    let before = listing(&installed.prefix);
    let script = r#"
        eval gcc -fopenmp '"$1/app.c"' -o by-flags "$(gomprof flags)"
        eval gcc -fopenmp '"$1/app.c"' -o by-pkg-config "$(pkg-config --cflags --libs gomp-rs)"
        pkg-config --modversion gomp-rs"#;
    let outcome = installed.shell(script);
    let version = outcome.assert_success().stdout.trim_end();
    assert_eq!(version, env!("CARGO_PKG_VERSION"));
    installed.assert_is_linked("by-flags");
    installed.assert_is_linked("by-pkg-config");
    assert_eq!(listing(&installed.prefix), before);
}

#[test]
fn a_linked_program_keeps_to_it_whatever_else_the_link_line_says() {
    let installed = Installed::new();
    let module = installed.module();
    let earlier_path = format!("-Wl,--disable-new-dtags,-rpath,'{}'", module.display());
    for other in [&earlier_path, "-Wl,--as-needed", "-fuse-ld=gold"] {
        let script = format!(r#"eval gcc -fopenmp '"$1/app.c"' -o app "{other} $(gomprof flags)""#);
        installed.shell(&script).assert_success();
        installed.assert_is_linked("app");
    }
}

#[test]
fn a_linked_program_never_runs_on_libgomp_in_silence() {
    let installed = Installed::new();
    let script = r#"eval gcc -fopenmp '"$1/app.c"' -o app "$(gomprof flags)""#;
    installed.shell(script).assert_success();
    let app = || tool(installed.dir.path().join("app"));
    let stock = Runtime::Libgomp.path();
    let displaced = app().env("LD_PRELOAD", &stock).run();
    assert!(
        displaced.assert_clean().stdout.contains("libgomp_rs.so"),
        "{displaced}"
    );

    fs::remove_dir_all(&installed.prefix).unwrap();
    let orphaned = app().run();
    assert_eq!(orphaned.status.code(), Some(127), "{orphaned}");
    assert!(orphaned.stderr.contains("libgomp_rs.so"), "{orphaned}");
}

#[test]
fn another_gomprof_runs_a_linked_program_on_its_own_runtime_alone() {
    let installed = Installed::new();
    let script = r#"eval gcc -fopenmp '"$1/app.c"' -o app "$(gomprof flags)""#;
    installed.shell(script).assert_success();
    let run = run_gomprof().current_dir(&installed.dir);
    let run = run.env("OMP_DISPLAY_ENV", "true");
    let outcome = run.args(["run", "./app"]).run();
    let printed = Path::new(outcome.assert_success().stdout.trim_end());
    assert_eq!(printed, c_tests::library().canonicalize().unwrap());
    assert_eq!(outcome.stderr.matches("ENVIRONMENT BEGIN").count(), 1);
    for complaint in ["gomp-rs: ", "second OpenMP runtime", " processes"] {
        assert!(!outcome.stderr.contains(complaint), "{outcome}");
    }
    let report = c_tests::report(&installed.dir.path().join("app.gomptrace"));
    assert_eq!(report["tasks"]["created"], 100);
}

#[test]
fn a_cmake_projects_programs_use_it_even_once_they_are_installed() {
    let installed = Installed::new();
    let script = r#"
        cmake -S "$1" -B build -DCMAKE_PREFIX_PATH="$PREFIX"
        cmake --build build
        cmake --install build --prefix out"#;
    installed.shell(script).assert_clean();
    for program in ["app", "app-with-both", "app-fortran"] {
        installed.assert_is_linked(&format!("out/bin/{program}"));
    }
}

#[test]
fn the_man_pages_and_the_completions_work() {
    let outcome = Installed::new().shell(
        r#"source "$PREFIX/share/bash-completion/completions/gomprof"
           COMP_WORDS=(gomprof run --basel) COMP_CWORD=2
           _gomprof gomprof --basel run
           echo "${COMPREPLY[@]}"
           cd "$PREFIX/share/man/man1"
           groff -man -Tascii -P-cbou gomprof.1 gomprof-install.1"#,
    );
    let text = &outcome.assert_clean().stdout;
    assert!(text.starts_with("--baseline\n"), "{outcome}");
    for words in ["gomprof-run(1)", "EXAMPLES", "--prefix"] {
        assert!(text.contains(words), "no {words}: {outcome}");
    }
}

#[test]
fn it_writes_these_files_and_leaves_the_systems_libgomp_alone() {
    let usr = scratch_dir();
    let systems = usr.path().join("lib/x86_64-linux-gnu/libgomp.so.1");
    fs::create_dir_all(systems.parent().unwrap()).unwrap();
    fs::write(&systems, "stock").unwrap();
    install_into(usr.path()).assert_success();
    // In the folders that it searches, ldconfig links each library's SONAME to it.
    let ldconfig = tool("/sbin/ldconfig").arg("-n").arg(usr.path().join("lib"));
    ldconfig.run().assert_clean();

    let mut files = listing(usr.path());
    files.retain(|path| !path.starts_with("share/man/man1/gomprof-"));
    let expected = [
        "bin/gomprof",
        "include/gomp-rs/gomp_profiler.f90",
        "include/gomp-rs/gomp_profiler.h",
        "include/gomp-rs/omp-tools.h",
        "lib/cmake/gomp-rs/gomp-rs-config-version.cmake",
        "lib/cmake/gomp-rs/gomp-rs-config.cmake",
        "lib/gomp-rs/libgomp.so",
        "lib/gomp-rs/libgomp.so.1",
        "lib/gomp-rs/libgomp_rs.so",
        "lib/gomp-rs/libgomp_rs_link.so",
        "lib/gomp-rs/libgomp_rs_mpi.so",
        "lib/pkgconfig/gomp-rs.pc",
        "lib/x86_64-linux-gnu/libgomp.so.1",
        "share/bash-completion/completions/gomprof",
        "share/fish/vendor_completions.d/gomprof.fish",
        "share/man/man1/gomprof.1",
        "share/zsh/site-functions/_gomprof",
    ];
    assert_eq!(files, expected);
    assert_eq!(fs::read(systems).unwrap(), b"stock");
}

#[test]
fn it_stops_at_a_libgomp_that_is_not_ours() {
    let dir = scratch_dir();
    let lib = dir.path().join("lib");
    fs::create_dir(&lib).unwrap();
    fs::write(lib.join("libgomp.so.1"), "stock").unwrap();
    symlink(".", lib.join("gomp-rs")).unwrap();
    let outcome = install_into(dir.path());
    assert_eq!(outcome.status.code(), Some(2), "{outcome}");
    assert!(outcome.stderr.contains("libgomp.so.1 is in the way"));
    assert_eq!(listing(dir.path()), ["lib/gomp-rs", "lib/libgomp.so.1"]);
    assert_eq!(fs::read(lib.join("libgomp.so.1")).unwrap(), b"stock");
}

#[test]
fn an_upgrade_leaves_running_programs_their_library() {
    let installed = Installed::new();
    let library = installed.prefix.join(LIBRARY);
    fs::write(&library, "older").unwrap();
    let in_use = fs::File::open(&library).unwrap();
    install_into(&installed.prefix).assert_success();
    assert_eq!(std::io::read_to_string(in_use).unwrap(), "older");
    assert!(fs::read(&library).unwrap() == fs::read(c_tests::library()).unwrap());

    let inode = || library.metadata().unwrap().ino();
    let before = inode();
    let again = installed.shell(r#"gomprof install --prefix "$PREFIX""#);
    again.assert_success();
    assert_eq!(inode(), before);
}

#[test]
fn a_prefix_is_taken_as_people_type_it() {
    let home = scratch_dir();
    for (typed, meant) in [("--prefix=~/.local", ".local"), ("--prefix=./a/", "a")] {
        let run = installer().env("HOME", home.path()).current_dir(&home);
        run.arg(typed).run().assert_success();
        assert!(home.path().join(meant).join(LIBRARY).is_file());
    }
}

#[test]
fn a_prefix_that_cannot_work_is_refused() {
    let dir = scratch_dir();
    fs::write(dir.path().join("file"), "").unwrap();
    for (prefix, reason) in [("a:b", "colon"), ("file", "cannot write"), ("", "--prefix")] {
        let run = installer().current_dir(&dir);
        let outcome = run.args(["--prefix", prefix]).run();
        assert_eq!(outcome.status.code(), Some(2), "{outcome}");
        assert!(outcome.stderr.contains(reason), "{outcome}");
    }
    assert_eq!(listing(dir.path()), ["file"]);
}
