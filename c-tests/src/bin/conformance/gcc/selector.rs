//! Evaluates target selectors, such as `{ lp64 && { ! offload_device } }`, for this machine.

use super::{device::Device, interface::Interface, language::Language, tcl};
use anyhow::{Result, bail};
use std::env::consts::ARCH;

/// What a test is built as, and for.
#[derive(Clone, Copy)]
pub struct Build {
    pub language: Language,
    pub interface: Interface,
    pub device: Option<Device>,
}

impl From<Language> for Build {
    fn from(language: Language) -> Self {
        Self {
            language,
            interface: Interface::OpenMp,
            device: None,
        }
    }
}

pub fn holds(selector: &str, build: impl Into<Build>) -> Result<bool> {
    let build: Build = build.into();
    let words = tcl::words(selector)?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let holds = |operand| holds(operand, build);
    Ok(match words[..] {
        [word] if word == selector => match build.device.and_then(|device| device.has(word)) {
            Some(holds) => holds,
            None => effective_target(word, build.language)?,
        },
        ["target", ..] => holds(selector.trim_start().trim_start_matches("target"))?,
        // Whether an expected failure happens is left to the run on stock libgomp.
        ["xfail", ..] => true,
        ["!", operand] => !holds(operand)?,
        [left, "&&", right] => holds(left)? && holds(right)?,
        [left, "||", right] => holds(left)? || holds(right)?,
        _ => words
            .iter()
            .try_fold(false, |any, word| holds(word).map(|this| any || this))?,
    })
}

fn effective_target(name: &str, language: Language) -> Result<bool> {
    Ok(match name {
        "c" => language == Language::C,
        "c++" => language == Language::Cxx,
        // Without a device, target regions run on the host and share its memory.
        "offload_device_shared_as" | "omp_usm" => true,
        _ if name.starts_with("offload") => false,
        "omp_managedmem" => false,
        "openacc_host_selected" | "weak_undefined" => true,
        _ if name.starts_with("openacc_") || name.starts_with("gomp_") => false,
        "bitint" | "exceptions" | "fopenmp" | "init_priority" | "native" => true,
        "fd_truncate" | "fpic" | "large_long_double" | "lp64" | "lto" | "shared" | "size32plus"
        | "sync_int_long" | "tls" | "tls_runtime" => true,
        "aarch64_tiny"
        | "ia32"
        | "nonstandard_math_functions"
        | "run_expensive_tests"
        | "skip-all-targets" => false,
        "__float128" | "sse2_runtime" | "vect_simd_clones" => ARCH == "x86_64",
        "avx_runtime" => has_avx(),
        _ if name.contains('-') => matches_this_triplet(name)?,
        _ => bail!("unknown effective target `{name}`"),
    })
}

fn matches_this_triplet(pattern: &str) -> Result<bool> {
    Ok(glob::Pattern::new(pattern)?.matches(&format!("{ARCH}-pc-linux-gnu")))
}

fn has_avx() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_nested_selectors() {
        for (selector, expected) in [
            ("target c ", true),
            (" target c++", false),
            ("target { lp64 && { ! lp64 } }", false),
            ("target { offload_device || { ! ia32 } }", true),
            ("target alpha*-*-* *-*-linux*", true),
            (" ! *-*-* ", false),
        ] {
            assert_eq!(
                holds(selector, Language::C).unwrap(),
                expected,
                "{selector}"
            );
        }
    }

    #[test]
    fn does_not_guess_at_an_unknown_target() {
        assert!(holds("target quantum", Language::C).is_err());
    }
}
