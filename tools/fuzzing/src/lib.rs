//! What the fuzz targets share.
//!
//! A target is a function of bytes, in a test module beside the code that it tries. As a unit test
//! it gets seeded inputs. `scripts/fuzz` builds the same tests with `--cfg fuzzing`, and links
//! libFuzzer in place of their `main`.

use std::path::Path;
use tempfile::{NamedTempFile, TempDir};

/// Makes `$target` its crate's fuzz target, and a test on `$runs` inputs made of `$words` and noise.
#[macro_export]
macro_rules! target {
    ($target:path, runs: $runs:expr, words: $words:expr) => {
        #[test]
        fn seeded_inputs_do_no_harm() {
            $crate::run_seeded($target, $runs, $words);
        }

        #[cfg(fuzzing)]
        #[unsafe(export_name = "LLVMFuzzerTestOneInput")]
        unsafe extern "C" fn test_one_input(bytes: *const u8, length: usize) -> i32 {
            // SAFETY: libFuzzer passes that many bytes, and never null.
            $target(unsafe { std::slice::from_raw_parts(bytes, length) });
            0
        }
    };
}

/// Also saves the inputs in the folder `FUZZ_SEEDS`, if that is set, for libFuzzer to start from.
pub fn run_seeded(target: fn(&[u8]), runs: u64, words: &[&[u8]]) {
    let folder = std::env::var_os("FUZZ_SEEDS");
    for seed in 0..runs {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut input = Vec::new();
        for _ in 0..2 << random.u32(..9) {
            match random.choice(words).filter(|_| random.u8(..4) != 0) {
                Some(word) => input.extend_from_slice(word),
                None => input.push(random.u8(..) >> random.u32(..8)),
            }
        }
        if let Some(folder) = &folder {
            let path = Path::new(folder).join(seed.to_string());
            std::fs::write(path, &input).expect("a folder for the seeds");
        }
        println!("seed {seed}");
        target(&input);
    }
}

/// Takes one byte, or 0 once there are none.
pub fn byte(input: &mut &[u8]) -> u8 {
    input.split_off_first().copied().unwrap_or(0)
}

/// Takes a number that is usually small, so that ids meet, and may be huge.
pub fn number(input: &mut &[u8]) -> u64 {
    match byte(input) {
        code @ 0..128 => u64::from(code % 8),
        code @ 128..192 => u64::from(code - 128),
        code @ 192..255 => 1 << (code - 191),
        255 => u64::MAX,
    }
}

/// Takes up to 255 bytes.
pub fn bytes<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    let length = usize::from(byte(input)).min(input.len());
    input.split_off(..length).unwrap_or_default()
}

/// A file that goes when it is dropped.
pub fn scratch_file() -> NamedTempFile {
    NamedTempFile::new().expect("a temporary file")
}

/// A folder that goes when it is dropped.
pub fn scratch_folder() -> TempDir {
    TempDir::new().expect("a temporary folder")
}
