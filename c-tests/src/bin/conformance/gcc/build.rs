//! Builds tests into the cache.

use super::{
    language::Language,
    release::Release,
    suite::{self, Test},
};
use crate::cache;
use anyhow::{Context, Result};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Stands in for the `config.h` of GCC's own build, which the affinity test includes.
const CONFIG_H: &str = "#define HAVE_PTHREAD_AFFINITY_NP 1\n";

const HOST_ONLY: &str = "-foffload=disable";

/// Flags that every test gets before its own. Device compilers, where installed, stay out of it.
const COMMON_OPTIONS: [&str; 4] = [HOST_ONLY, "-pipe", "-w", "-I."];

const SANITIZER_OPTIONS: [&str; 3] = ["-fsanitize=thread", "-O1", "-g1"];

/// `-lgomp` is for the tests that ask for `-fno-openmp`.
const LIBRARIES: [&str; 2] = ["-lgomp", "-lm"];

pub struct Builder {
    release: Release,
    offloading: bool,
    sanitize: bool,
    /// Holds what the installed compilers have built.
    folder: PathBuf,
    include_folders: [PathBuf; 2],
}

impl Builder {
    pub fn new(
        release: Release,
        offloading: bool,
        sanitize: bool,
        tree: &Path,
        cache: &Path,
    ) -> Result<Self> {
        let mut versions = Vec::new();
        for language in Language::ALL {
            let compiler = release.compiler(language)?;
            let output = Command::new(&compiler).arg("--version").output();
            let hint = || format!("cannot run {}: is it installed?", compiler.display());
            versions.push(output.with_context(hint)?.stdout);
        }
        let folder = cache.join(format!("built-{}", cache::key((versions, CONFIG_H))));
        let include_folders = suite::HEADERS.map(|header| tree.join(header).with_file_name(""));
        Ok(Self {
            release,
            offloading,
            sanitize,
            folder,
            include_folders,
        })
    }

    /// The test's program, in a folder of its own. A build that fails is tried again next time.
    pub fn build(&self, test: &Test) -> Result<PathBuf> {
        let directives = &test.directives;
        let additional_sources = directives.additional_sources.iter();
        let compiler = self.release.compiler(test.language)?;
        let needs_wrapper = self.offloading && matches!(self.release, Release::Gcc12);
        let mut command = c_tests::compiler_command(&compiler, needs_wrapper);
        for folder in &self.include_folders {
            command.arg("-I").arg(folder);
        }
        command
            .args(test.interface.options())
            .args(
                COMMON_OPTIONS
                    .iter()
                    .filter(|it| !self.offloading || **it != HOST_ONLY),
            )
            .args(
                test.language
                    .offload_options()
                    .iter()
                    .filter(|_| self.offloading),
            )
            .args(&directives.options)
            .args(SANITIZER_OPTIONS.iter().filter(|_| self.sanitize))
            .arg(&test.source)
            .args(additional_sources.map(|name| test.source.with_file_name(name)))
            .args(LIBRARIES)
            .args(["-o", "test"]);
        let key = cache::key(format!("{command:?}"));
        let name = format!("{}-{key}", test.name.replace(['/', ':'], "-"));
        let folder = cache::folder(&self.folder, &name, |folder| {
            fs::write(folder.join("config.h"), CONFIG_H)?;
            let output = command.current_dir(folder).output()?;
            let messages = String::from_utf8_lossy(&output.stderr);
            anyhow::ensure!(output.status.success(), "{messages}");
            Ok(())
        })?;
        Ok(folder.join("test"))
    }
}
