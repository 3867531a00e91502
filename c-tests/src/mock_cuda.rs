//! The stand-in for NVIDIA's driver.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Source;

/// A folder for `LD_LIBRARY_PATH`, which has it as `libcuda.so.1`.
pub fn mock_cuda_dir() -> PathBuf {
    let source = Source::new("programs/devices/libcuda.c");
    let library = source.flags(["-shared", "-fPIC"]).build().path;
    // It fails if the link is there already.
    let _ = std::os::unix::fs::symlink(&library, library.with_file_name("libcuda.so.1"));
    library.with_file_name("")
}

/// The calls in the file that `MOCK_LOG` named. They are sorted, since threads make them in any order.
pub fn mock_cuda_calls(log: &Path) -> Vec<String> {
    let text = fs::read_to_string(log).unwrap_or_default();
    let mut calls: Vec<_> = text.lines().map(str::to_owned).collect();
    calls.sort();
    calls
}
