//! Where things are: the workspace, the peers, and the release builds under test.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, io};

use tempfile::TempDir;

/// Names a folder that holds `libgomp_rs.so` and `gomprof`, to test those instead of building them.
const PREBUILT: &str = "C_TESTS_PREBUILT";

pub fn workspace_root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().expect("c-tests lies in the workspace")
}

pub fn target_dir() -> PathBuf {
    workspace_root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A folder under `target/c-tests`, which outlives the test.
pub(crate) fn cache_dir(name: &str) -> PathBuf {
    let dir = target_dir().join("c-tests").join(name);
    fs::create_dir_all(&dir).unwrap_or_else(|error| panic!("{}: {error}", dir.display()));
    dir
}

/// An empty folder, which is removed when the value is dropped.
pub fn scratch_dir() -> TempDir {
    TempDir::new_in(cache_dir("scratch")).expect("a scratch folder")
}

/// Keeps other threads and processes out of `dir` until the value is dropped.
pub(crate) fn lock(dir: &Path) -> File {
    let file = File::create(dir.join("lock")).expect("a lock file");
    file.lock().expect("a file lock");
    file
}

/// The prefix of GCC 16, or `None` with a notice if `scripts/setup` has not installed it.
pub fn gcc16() -> Option<PathBuf> {
    peer("GCC 16", "gcc16", "lib/libgomp.so.1")
}

/// The prefix of GCC 17, likewise for `scripts/unpack-debian`.
pub fn gcc17() -> Option<PathBuf> {
    unstable_peer("gcc17")
}

/// The prefix of Open MPI 6, likewise.
pub fn open_mpi6() -> Option<PathBuf> {
    unstable_peer("openmpi6")
}

/// CI does without these, which are large and change from week to week.
fn unstable_peer(folder: &str) -> Option<PathBuf> {
    let prefix = workspace_root().join("target/peers").join(folder);
    if prefix.join("unpacked").exists() {
        return Some(prefix);
    }
    eprintln!("skipped: run scripts/unpack-debian {folder}");
    None
}

/// The prefix of MPICH 5, which `scripts/setup` installs.
pub fn mpich5() -> Option<PathBuf> {
    peer("MPICH 5", "mpich5", "lib/libmpi_abi.so")
}

/// The prefix of Clang 23 and its libomp, likewise.
pub(crate) fn llvm23() -> Option<PathBuf> {
    peer("Clang 23", "clang23", "bin/clang++")
}

/// The prefix of Flang 22, likewise.
pub(crate) fn flang22() -> Option<PathBuf> {
    peer("Flang 22", "flang22", "include/flang/omp_lib.mod")
}

/// Where `CI` is set a peer must be there, so that its tests are never skipped unseen.
fn peer(name: &str, folder: &str, telling_file: &str) -> Option<PathBuf> {
    let prefix = workspace_root().join("target/peers").join(folder);
    if prefix.join(telling_file).exists() {
        return Some(prefix);
    }
    let notice = format!("{name} is not installed: run scripts/setup --tests");
    assert!(env::var_os("CI").is_none(), "{notice}");
    eprintln!("skipped: {notice}");
    None
}

/// Where `scripts/unpack-debian` puts a later GCC than 12 that builds for NVIDIA's GPUs.
pub fn offloading_prefix(release: u32) -> PathBuf {
    workspace_root().join(format!("target/peers/gcc{release}-offload"))
}

/// The releases of GCC that can build for NVIDIA's GPUs here. `scripts/setup` leaves out 16.
pub fn offloading_releases() -> Vec<u32> {
    let has_14 = peer("GCC 14", "gcc14-offload", "unpacked").is_some();
    let has_16 = offloading_prefix(16).join("unpacked").exists();
    [Some(12), has_14.then_some(14), has_16.then_some(16)]
        .into_iter()
        .flatten()
        .collect()
}

/// The release build of `libgomp_rs.so`, brought up to date on first use.
pub fn library() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| product("libgomp-rs", "libgomp_rs.so"))
}

/// The release build of `gomprof`, brought up to date on first use.
pub fn gomprof() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| product("gomprof", "gomprof"))
}

/// The release build of `libgomp_rs_mpi.so`, brought up to date on first use.
pub fn mpi_layer() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| product("mpi-layer", "libgomp_rs_mpi.so"))
}

/// A build of the library that checks its assertions and delays its threads at random.
pub fn delaying_library() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        cargo_build(&[
            "--package=libgomp-rs",
            "--profile=checked",
            "--features=random-delays",
        ]);
        target_dir().join("checked/libgomp_rs.so")
    })
}

/// A folder in which our library has the names that GCC and Clang link, for `-L` and `-rpath`.
pub fn link_dir() -> PathBuf {
    let dir = cache_dir("lib");
    let library = library();
    let _lock = lock(&dir);
    for link in ["libgomp.so", "libgomp.so.1", "libomp.so"].map(|name| dir.join(name)) {
        if fs::read_link(&link).is_ok_and(|target| target == library) {
            continue;
        }
        if let Err(error) = fs::remove_file(&link) {
            assert_eq!(error.kind(), io::ErrorKind::NotFound, "{}", link.display());
        }
        std::os::unix::fs::symlink(library, &link).expect("a link to the library");
    }
    dir
}

/// The simulator's command, which `scripts/simulate` would build.
pub(crate) fn simulate() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| product("simulator", "simulate"))
}

fn product(package: &str, file: &str) -> PathBuf {
    if let Some(dir) = env::var_os(PREBUILT) {
        return workspace_root().join(dir).join(file);
    }
    let dir = cache_dir("products");
    let _lock = lock(&dir);
    // nextest gives each test a process, and only the first of a run needs to ask cargo.
    let stamp = dir.join(package);
    let run_id = env::var("NEXTEST_RUN_ID").ok();
    if run_id.is_none() || fs::read_to_string(&stamp).ok() != run_id {
        cargo_build(&["--release", "--package", package]);
        fs::write(stamp, run_id.unwrap_or_default()).expect("a stamp file");
    }
    target_dir().join("release").join(file)
}

fn cargo_build(arguments: &[&str]) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace_root());
    cargo.arg("build").args(arguments);
    // These describe the test's own package; a build script that watches one would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    let output = cargo.output().expect("cargo starts");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{cargo:?} failed:\n{log}");
}
