//! The compilers that build test programs.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::products::{flang22, gcc16, gcc17, llvm23};

/// A family of C, C++ and Fortran compilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Compiler {
    /// The `gcc`, `g++` and `gfortran` on the `PATH`, after any `C_TESTS_GCC_PREFIX`.
    System,
    Gcc16,
    Gcc17,
    /// Debian's Clang 19 and Flang 19.
    Llvm19,
    /// conda-forge's Clang 23, and its newest Flang, which is 22.
    Llvm23,
}

impl Compiler {
    /// False, with a notice, for a compiler that `scripts/setup` had to leave out.
    pub fn is_installed(self) -> bool {
        match self {
            Self::System | Self::Llvm19 => true,
            Self::Gcc16 => gcc16().is_some(),
            Self::Gcc17 => gcc17().is_some(),
            Self::Llvm23 => llvm23().and_then(|_| flang22()).is_some(),
        }
    }

    /// This family's counterpart of `gcc`, `g++` or `gfortran`.
    pub fn driver(self, name: &str) -> PathBuf {
        let bin = |prefix: Option<PathBuf>| prefix.expect("the compiler is installed").join("bin");
        match (self, name) {
            (Self::System, _) => (env::var("C_TESTS_GCC_PREFIX").unwrap_or_default() + name).into(),
            (Self::Gcc16, _) => {
                bin(gcc16()).join(format!("{}-conda-linux-gnu-{name}", env::consts::ARCH))
            }
            (Self::Gcc17, _) => bin(gcc17()).join(name),
            (Self::Llvm19, "gfortran") => "flang-new-19".into(),
            (Self::Llvm19, "g++") => "clang++-19".into(),
            (Self::Llvm19, _) => "clang-19".into(),
            (Self::Llvm23, "gfortran") => bin(flang22()).join("flang"),
            (Self::Llvm23, "g++") => bin(llvm23()).join("clang++"),
            (Self::Llvm23, _) => bin(llvm23()).join("clang"),
        }
    }

    pub(crate) fn driver_for(self, source: &Path) -> PathBuf {
        self.driver(gcc_driver_for(source))
    }

    pub(crate) fn warnings_for(self, source: &Path) -> &'static [&'static str] {
        match (self, gcc_driver_for(source)) {
            // Flang has neither option.
            (Self::Llvm19 | Self::Llvm23, "gfortran") => &[],
            // The programs have attributes that only GCC needs.
            (Self::Llvm19 | Self::Llvm23, _) => &["-Wall", "-Wextra", "-Wno-unknown-attributes"],
            _ => &["-Wall", "-Wextra"],
        }
    }
}

pub(crate) fn gcc_driver_for(source: &Path) -> &'static str {
    match source.extension().and_then(OsStr::to_str) {
        Some("cc" | "cpp") => "g++",
        Some("f90" | "F90") => "gfortran",
        _ => "gcc",
    }
}
