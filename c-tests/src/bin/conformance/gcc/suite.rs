//! Unpacks GCC's tests and lists them.

use super::{
    device::{self, Device},
    directives::Directives,
    interface::Interface,
    language::Language,
    selector::Build,
};
use crate::cache;
use anyhow::{Context, Result, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const TESTSUITE: &str = "libgomp/testsuite";

/// GCC's internal headers, which some tests include.
pub const HEADERS: [&str; 2] = ["libgomp/libgomp_g.h", "include/gomp-constants.h"];

/// The end of each folder's name, its tests' extensions, their language and what is added to their names.
const GROUPS: [(&str, &[&str], Language, &str); 5] = [
    ("c", &["c"], Language::C, ""),
    ("c-c++-common", &["c"], Language::C, ":c"),
    ("c-c++-common", &["c"], Language::Cxx, ":c++"),
    ("c++", &["C"], Language::Cxx, ""),
    (
        "fortran",
        &["f", "F", "f90", "F90", "f95", "f03"],
        Language::Fortran,
        "",
    ),
];

/// One source file, built in one language.
pub struct Test {
    pub name: String,
    pub source: PathBuf,
    pub language: Language,
    pub interface: Interface,
    pub directives: Directives,
}

/// Unpacks libgomp's tests, unless that was done, and returns the top of the source tree.
pub fn unpack(tarball: &Path, cache: &Path) -> Result<PathBuf> {
    let key = cache::file_key(tarball)?;
    cache::folder(cache, &format!("source-{key}"), |folder| {
        eprintln!("unpacking {}", tarball.display());
        let status = Command::new("tar")
            .args(["--extract", "--strip-components=1", "--file"])
            .arg(tarball)
            .arg("--directory")
            .arg(folder)
            .args(["--wildcards", "--no-wildcards-match-slash"])
            .arg(format!("*/{TESTSUITE}"))
            .args(HEADERS.map(|header| format!("*/{header}")))
            .status()
            .context("cannot run tar")?;
        ensure!(status.success(), "cannot unpack {}", tarball.display());
        Ok(())
    })
}

/// Every test under `tree`, or for a device every target test, skipped ones included, in a fixed
/// order.
pub fn list(tree: &Path, interface: Interface, device: Option<Device>) -> Result<Vec<Test>> {
    let testsuite = tree.join(TESTSUITE);
    let mut tests = Vec::new();
    for (folder, extensions, language, suffix) in GROUPS {
        let folder = format!("{}{folder}", interface.folder_prefix());
        let folder = glob::Pattern::escape(&testsuite.join(folder).to_string_lossy());
        for extension in extensions {
            for source in glob::glob(&format!("{folder}/**/*.{extension}"))? {
                let source = source?;
                let name = format!("{}{suffix}", source.strip_prefix(&testsuite)?.display());
                let text = fs::read(&source)?;
                let text = String::from_utf8_lossy(&text);
                if device.is_some() && !device::is_target_test(&name, &text) {
                    continue;
                }
                let mut directives = Directives::parse(
                    &text,
                    Build {
                        language,
                        interface,
                        device,
                    },
                )
                .with_context(|| format!("cannot read the directives of {name}"))?;
                if let Some(reason) = device.and_then(|device| device.excuse(&name)) {
                    directives.skip = Some(reason.to_owned());
                }
                tests.push(Test {
                    name,
                    source,
                    language,
                    interface,
                    directives,
                });
            }
        }
    }
    Ok(tests)
}
