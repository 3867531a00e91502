//! Builds the libraries for `gomprof` to carry, since `cargo install` delivers only executables.
//!
//! A build in the checkout has all but the link stub beside the executable, so `.cargo/config.toml`
//! turns the rest off.
//! `cargo install --git` reads no configuration from the repository, and so gets the default.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SWITCH: &str = "GOMPROF_CARRY";
const PACKAGES: [&str; 2] = ["libgomp-rs", "mpi-layer"];
/// What the libraries are made from, besides their own packages.
const OTHER_SOURCES: [&str; 4] = ["host-process", "instr", "Cargo.toml", "Cargo.lock"];

fn main() {
    println!("cargo:rerun-if-env-changed={SWITCH}");
    println!("cargo:rustc-check-cfg=cfg(carries_libraries)");
    println!("cargo:rustc-link-arg-bins=-Wl,--export-dynamic-symbol=__lsan_is_turned_off");
    let carries = match env::var(SWITCH).as_deref().unwrap_or("always") {
        "always" => true,
        "release" => from_cargo("PROFILE") == "release",
        "never" => false,
        other => panic!("{SWITCH} is {other:?}: expected always, release or never"),
    };
    build_link_stub();
    if carries {
        let folder = build_libraries();
        println!("cargo:rustc-cfg=carries_libraries");
        println!("cargo:rustc-env=CARRIED_LIBRARIES={}", folder.display());
    }
}

fn from_cargo(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|error| panic!("{variable}: {error}"))
}

/// See `LINK_STUB` in src/install/prefix.rs.
fn build_link_stub() {
    let mut compiler = cc::Build::new().debug(false).get_compiler().to_command();
    compiler.args(["-shared", "-nostdlib", "-xc", "/dev/null"]);
    compiler.args(["-Wl,-soname,libgomp_rs.so", "-o"]);
    compiler.arg(Path::new(&from_cargo("OUT_DIR")).join("link_stub.so"));
    let status = compiler.status().expect("the C compiler starts");
    assert!(status.success(), "the link stub did not build: {status}");
}

/// Returns the folder that holds them.
fn build_libraries() -> PathBuf {
    let workspace = Path::new(&from_cargo("CARGO_MANIFEST_DIR")).join("..");
    for source in PACKAGES.iter().chain(&OTHER_SOURCES) {
        let path = workspace.join(source);
        println!("cargo:rerun-if-changed={}", path.display());
    }
    // The cargo that runs this script holds the lock of its own folders.
    let folder = Path::new(&from_cargo("OUT_DIR")).join("libraries");
    let target = from_cargo("TARGET");
    let mut cargo = Command::new(from_cargo("CARGO"));
    cargo.current_dir(workspace);
    cargo.args(["build", "--release", "--locked", "--target", &target]);
    cargo.args(PACKAGES.map(|package| format!("--package={package}")));
    cargo.env("CARGO_TARGET_DIR", &folder);
    cargo.env("CARGO_BUILD_BUILD_DIR", &folder);
    // Under clippy, the libraries are still to be built and not checked.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    let status = cargo.status().expect("cargo starts");
    assert!(status.success(), "the runtime did not build: {status}");
    folder.join(target).join("release")
}
