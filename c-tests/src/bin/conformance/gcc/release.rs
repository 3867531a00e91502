//! The GCC releases whose tests can be run. Each builds them, and its libgomp sets the standard.

use super::{language::Language, suite::Test};
use anyhow::{Context, Result, ensure};
use c_tests::{Compiler, Runtime};
use std::path::PathBuf;

/// Where Debian's `gcc-12-source` puts GCC. The version in the name varies with Debian's release.
const GCC_12_TARBALL: &str = "/usr/src/gcc-12/gcc-12*.tar.xz";

/// GCC 16's tests that expect libgomp's own text in a warning, an error or `OMP_DISPLAY_ENV`.
/// Only their exit status is judged. `docs/conformance.md` gives the reasons.
const OWN_WORDING: [&str; 9] = [
    "libgomp.c/allocator-",
    "libgomp.c/target-49.c",
    "libgomp.c/target-51.c",
    "libgomp.c/target-55a.c",
    "libgomp.c-c++-common/omp-display-env-",
    "libgomp.c-c++-common/target-present-",
    "libgomp.fortran/target-present-",
    "libgomp.fortran/map-alloc-present-1.f90",
    "libgomp.fortran/map-subarray-16.f90",
];

pub enum Release {
    Gcc12,
    Gcc16 {
        tarball: PathBuf,
    },
    /// Debian's, which also builds for NVIDIA's GPUs.
    OffloadingGcc16 {
        tarball: PathBuf,
    },
    /// With GCC 16's tests, which `scripts/unpack-debian` unpacks beside it.
    Gcc17,
}

fn gcc17() -> Result<PathBuf> {
    c_tests::gcc17().context("--gcc17 needs the compiler")
}

impl Release {
    pub fn tarball(&self) -> Result<PathBuf> {
        match self {
            Self::Gcc12 => Ok(glob::glob(GCC_12_TARBALL)?.next().context(
                "GCC's tests are missing: `apt-get install gcc-12-source` installs them",
            )??),
            Self::Gcc16 { tarball } | Self::OffloadingGcc16 { tarball } => Ok(tarball.clone()),
            Self::Gcc17 => Ok(gcc17()?.join("source.tar.xz")),
        }
    }

    pub fn compiler(&self, language: Language) -> Result<PathBuf> {
        let driver = language.driver();
        match self {
            Self::Gcc12 => Ok(format!("{driver}-12").into()),
            Self::Gcc16 { .. } => {
                c_tests::gcc16().context("--gcc16 needs the compiler")?;
                Ok(Compiler::Gcc16.driver(driver))
            }
            Self::OffloadingGcc16 { .. } => {
                let hint = "run `scripts/unpack-debian gcc16-offload` first";
                ensure!(c_tests::offloading_releases().contains(&16), hint);
                Ok(c_tests::offloading_prefix(16).join("bin").join(driver))
            }
            Self::Gcc17 => Ok(gcc17()?.join("bin").join(driver)),
        }
    }

    pub fn allow_differences(&self, test: &mut Test) {
        let is_listed = OWN_WORDING.iter().any(|name| test.name.starts_with(name));
        if is_listed && !matches!(self, Self::Gcc12) {
            test.directives.output.clear();
        }
    }

    pub fn libgomp(&self) -> Runtime {
        match self {
            Self::Gcc12 => Runtime::Libgomp,
            Self::Gcc16 { .. } | Self::OffloadingGcc16 { .. } => Runtime::Libgomp16,
            Self::Gcc17 => Runtime::Libgomp17,
        }
    }
}
