//! Which file a process's trace goes to.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Holds a [`Pattern`].
pub const TRACE_VARIABLE: &str = "GOMP_RS_TRACE";
/// Carries a run's id to the processes in it, so that none replaces another's trace.
pub const RUN_VARIABLE: &str = "GOMP_RS_RUN";

/// The value of [`RUN_VARIABLE`].
#[derive(Clone, Copy)]
pub struct RunVariable {
    pub run: u64,
    /// The parent of the run's first process.
    pub launcher: Option<u32>,
}

impl RunVariable {
    pub fn current() -> Option<Self> {
        let text = std::env::var(RUN_VARIABLE).ok()?;
        let (run, launcher) = text.split_once(':').unwrap_or((&text, ""));
        Some(Self {
            run: run.parse().ok()?,
            launcher: launcher.parse().ok(),
        })
    }
}

impl std::fmt::Display for RunVariable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.run)?;
        self.launcher.map_or(Ok(()), |it| write!(f, ":{it}"))
    }
}

pub fn new_run_id() -> u64 {
    RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()))
}

/// An absolute path in which `%p` is the process id, `%r` the rank and `%%` a percent sign.
#[derive(Debug)]
pub struct Pattern(PathBuf);

impl Pattern {
    pub fn new(path: &Path) -> io::Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(io::Error::other("the name is empty"));
        }
        if path.is_absolute() {
            return Ok(Self(path.into()));
        }
        Ok(Self(escape(&std::env::current_dir()?).join(path)))
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }

    /// A process with no rank counts as rank 0.
    pub fn expand(&self, pid: u32, rank: Option<u32>) -> PathBuf {
        let (mut rest, mut path) = (self.0.as_os_str().as_bytes(), Vec::new());
        while let Some(&byte) = rest.split_off_first() {
            match (byte, rest.first()) {
                (b'%', Some(b'p')) => path.extend(pid.to_string().bytes()),
                (b'%', Some(b'r')) => path.extend(rank.unwrap_or(0).to_string().bytes()),
                (b'%', Some(b'%')) => path.push(b'%'),
                _ => {
                    path.push(byte);
                    continue;
                }
            }
            rest = &rest[1..];
        }
        OsString::from_vec(path).into()
    }

    pub fn has_pid(&self) -> bool {
        self.expand(0, None) != self.expand(1, None)
    }

    /// The names that a process tries in turn. A forked child skips the one that is its parent's.
    /// The numbered ones serve a process that records again after `exec`, and ids that repeat.
    pub fn candidates(
        &self,
        pid: u32,
        rank: Option<u32>,
        forked: bool,
    ) -> impl Iterator<Item = PathBuf> {
        let plain = self.expand(pid, rank);
        let first = (!forked || self.has_pid()).then(|| plain.clone());
        let labels = (1..1000).map(move |number| match number {
            1 => format!(".{pid}"),
            _ => format!(".{pid}-{number}"),
        });
        first
            .into_iter()
            .chain(labels.map(move |label| before_extension(&plain, &label)))
    }
}

/// If `path` is one of the names with `pid` in them, the plain one that it was made from.
pub fn without_pid(path: &Path, pid: u32) -> Option<PathBuf> {
    let pid = pid.to_string();
    let is_label = |part: &[u8]| match part.strip_prefix(pid.as_bytes()) {
        Some([b'-', number @ ..]) => number.iter().all(u8::is_ascii_digit),
        rest => rest == Some(&[]),
    };
    let mut parts: Vec<_> = (path.file_name()?.as_bytes().split(|&byte| byte == b'.')).collect();
    let label =
        (parts.len().saturating_sub(2).max(1)..parts.len()).find(|&at| is_label(parts[at]))?;
    parts.remove(label);
    Some(path.with_file_name(OsString::from_vec(parts.join(&b'.'))))
}

/// A pattern that stands for `path` itself.
pub fn escape(path: &Path) -> PathBuf {
    let parts = Vec::from_iter(path.as_os_str().as_bytes().split(|&byte| byte == b'%'));
    OsString::from_vec(parts.join(&b"%%"[..])).into()
}

fn before_extension(path: &Path, label: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(label);
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(pattern: &str, forked: bool) -> Vec<PathBuf> {
        Pattern::new(pattern.as_ref())
            .unwrap()
            .candidates(42, Some(7), forked)
            .take(2)
            .collect()
    }

    #[test]
    fn placeholders_expand_and_other_percent_signs_stay() {
        assert_eq!(names("/%r/a%p%%p%x%", false)[0], Path::new("/7/a42%p%x%"));
    }

    #[test]
    fn a_name_with_the_pid_leads_back_to_the_plain_one() {
        for plain in ["/a.b/t.gomp", "/a.b/t", "/t.7.x", "/.t"] {
            for name in names(plain, true) {
                assert_eq!(without_pid(&name, 42), Some(plain.into()));
                assert_eq!(without_pid(&name, 4), None);
            }
        }
        assert_eq!(without_pid("/42.gomp".as_ref(), 42), None);
    }

    #[test]
    fn the_pid_goes_before_the_extension() {
        assert_eq!(
            names("/a.b/t.gomp", false),
            ["/a.b/t.gomp", "/a.b/t.42.gomp"].map(Path::new)
        );
        assert_eq!(
            names("/a.b/t", true),
            ["/a.b/t.42", "/a.b/t.42-2"].map(Path::new)
        );
        assert_eq!(names("/t%p.gomp", true)[0], Path::new("/t42.gomp"));
        assert_eq!(names("/t%%p", true)[0], Path::new("/t%p.42"));
    }
}
