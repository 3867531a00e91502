//! Makes the library pass for libgomp and libomp: the one's SONAME, and the symbol versions of both.

use std::path::PathBuf;
use std::{env, fs};

/// Every version that an `export!` may name. A new one needs only a word here.
const VERSIONS: &str = "
    OMP_1.0 OMP_2.0 OMP_3.0 OMP_3.1 OMP_4.0 OMP_4.5 OMP_5.0 OMP_5.0.1 OMP_5.0.2 OMP_5.1 OMP_5.1.1
    OMP_5.2 OMP_6.0 OMP_6.1
    GOMP_1.0 GOMP_2.0 GOMP_3.0 GOMP_4.0 GOMP_4.0.1 GOMP_4.5 GOMP_5.0 GOMP_5.0.1 GOMP_5.1 GOMP_5.1.1
    GOMP_5.1.2 GOMP_5.1.3 GOMP_6.0 GOMP_6.0.1 GOMP_6.0.2
    GOMP_PLUGIN_1.0 GOMP_PLUGIN_1.1 GOMP_PLUGIN_1.2 GOMP_PLUGIN_1.3 GOMP_PLUGIN_1.4
    OACC_2.0 OACC_2.0.1 OACC_2.5 OACC_2.5.1 OACC_2.6 OACC_2.6.1
    GOACC_2.0 GOACC_2.0.1 GOACC_2.0.2 GOACC_2.5
    VERSION
    GOMP_RS_1.0 GOMP_RS_PRIVATE
";

const C_FILES: [&str; 4] = [
    "src/abi/gomp/target/plugin.c",
    "src/abi/gomp/variadic.c",
    "src/abi/kmp/variadic.c",
    "src/abi/kmp/atomic.c",
];

fn main() {
    // The nodes are empty, since each export names its own version.
    let nodes = VERSIONS.split_whitespace();
    let script: String = nodes.map(|version| format!("{version} {{}};\n")).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let path = out.join("versions.map");
    fs::write(&path, script).expect("OUT_DIR is writable");

    // Worker threads run this library's code until the process ends, so it is never unloaded.
    let script = format!("--version-script={}", path.display());
    for argument in [&script, "-soname=libgomp.so.1", "-znodelete"] {
        println!("cargo:rustc-cdylib-link-arg=-Xlinker");
        println!("cargo:rustc-cdylib-link-arg={argument}");
    }

    // The assembly of src/abi/gomp/shortcuts.rs would hide its accesses from a build that watches them.
    println!("cargo:rustc-check-cfg=cfg(has_shortcuts)");
    let is_x86_64 = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|it| it == "x86_64");
    let watchers = ["CARGO_FEATURE_RANDOM_DELAYS", "CARGO_CFG_SIMULATED"];
    if is_x86_64 && watchers.iter().all(|name| env::var_os(name).is_none()) {
        println!("cargo:rustc-cfg=has_shortcuts");
    }

    C_FILES
        .iter()
        .for_each(|file| println!("cargo:rerun-if-changed={file}"));
    // Nothing refers to the exports of atomic.c, so the linker must be told to take them.
    let mut build = cc::Build::new();
    build
        .files(C_FILES)
        .flag("-fwrapv")
        .link_lib_modifier("+whole-archive")
        .compile("exports");
}
