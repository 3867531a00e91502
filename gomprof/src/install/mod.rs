//! Where the runtime's files are, and how they get there. docs/install.md shows the layout.

mod carried;
mod manual;
mod place;
mod prefix;
mod runtime;

pub use prefix::Prefix;
pub use runtime::{Runtime, build_folders};

use anyhow::{Context, Result};
use std::fs;

pub const LIBRARY: &str = "libgomp_rs.so";
pub const MPI_LAYER: &str = "libgomp_rs_mpi.so";

/// Each finds the prefix from its own path, so an installed tree may be moved.
const BUILD_SYSTEM_FILES: [(&str, &str); 3] = [
    ("lib/pkgconfig/gomp-rs.pc", include_str!("files/gomp-rs.pc")),
    (
        "lib/cmake/gomp-rs/gomp-rs-config.cmake",
        include_str!("files/config.cmake"),
    ),
    (
        "lib/cmake/gomp-rs/gomp-rs-config-version.cmake",
        include_str!("files/config-version.cmake"),
    ),
];

/// Installs this executable, whose command line is `command`, and all that goes with it.
pub fn install(prefix: &Prefix, command: clap::Command) -> Result<()> {
    let libraries = runtime::read_libraries()?;
    let executable = fs::read("/proc/self/exe").context("cannot read gomprof's own file")?;

    prefix.place_runtime(&libraries)?;
    for (path, template) in BUILD_SYSTEM_FILES {
        let text = template.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        place::text(&prefix.join(path), text.as_bytes())?;
    }
    for (path, text) in manual::files(command)? {
        place::text(&prefix.join(&path), &text)?;
    }
    // Last, so that an installation that fails leaves no gomprof without its runtime.
    place::binary(&prefix.join("bin/gomprof"), &executable)
}
