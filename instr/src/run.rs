//! Records a command, and finds the traces that the processes of a run wrote.

use crate::naming::{self, Pattern, RUN_VARIABLE, RunVariable};
use crate::reader::{locker, open_without_waiting, peek_process, recover};
use crate::{Launch, Process, journal};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

/// One recorded command. Its own process gets the path, replacing any trace from another run. If
/// that records nothing, the first program that it runs does. Every other process gets the path with
/// `.PID` before the extension.
#[derive(Debug)]
pub struct Run {
    id: u64,
    pattern: Pattern,
}

impl Run {
    /// `path` may hold `%p` in its file name, and `%r` and `%%` anywhere.
    pub fn new(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self {
            id: naming::new_run_id(),
            pattern: Pattern::new(path.as_ref())?,
        })
    }

    /// Sets the variables that make `command` record as part of this run.
    pub fn configure(&self, command: &mut Command) {
        command.env("GOMP_RS_TRACE", self.pattern.as_path());
        let variable = RunVariable {
            run: self.id,
            launcher: Some(std::process::id()),
        };
        command.env(RUN_VARIABLE, variable.to_string());
    }

    /// The first trace's name, if its process had the id 0.
    pub fn path(&self) -> PathBuf {
        self.pattern.expand(0, Launch::current().rank)
    }

    /// Where this process's traces go.
    pub fn folder(&self) -> PathBuf {
        let path = self.path();
        path.parent().unwrap_or(&path).into()
    }

    /// This run's traces, in the order in which they started. Older files are left out.
    pub fn traces(&self) -> io::Result<Vec<PathBuf>> {
        Ok(self.members()?.into_iter().map(|it| it.path).collect())
    }

    /// The same, each with its process.
    pub fn members(&self) -> io::Result<Vec<Member>> {
        let path = self.path();
        // A process puts its id in the name or after the stem. Other ranks' files are not opened.
        let stem = path.file_stem().unwrap_or_default().as_bytes();
        let prefix = match self.pattern.has_pid() {
            true => stem.split(u8::is_ascii_digit).next().unwrap_or_default(),
            false => stem,
        };
        let mut members = Member::in_folder(&self.folder(), |name| name.starts_with(prefix))?;
        members.retain(|it| it.process.run == self.id);
        Ok(members)
    }

    /// The ids of this run's processes that are still recording.
    pub fn recording_processes(&self) -> Vec<u32> {
        let members = self.members().into_iter().flatten();
        let is_recording = |it: &Member| it.locker() == Some(it.process.pid.cast_signed());
        let ids = members.filter(is_recording).map(|it| it.process.pid);
        ids.filter(|&id| id > 0).collect()
    }
}

/// One process of a run.
#[derive(Clone, Debug)]
pub struct Member {
    pub path: PathBuf,
    pub process: Process,
}

impl Member {
    /// The processes that `path` stands for, in the order in which they started.
    ///
    /// | `path` | stands for |
    /// |---|---|
    /// | a trace with its process's id in its name | that process |
    /// | any other trace | that process, and those of its run with their ids in their names |
    /// | a name that only forked children have used | the latest such run |
    /// | a folder | its latest run |
    pub fn find(path: &Path) -> Vec<Self> {
        let latest_run = |mut all: Vec<Self>| {
            let run = all.last().map(|it| it.process.run);
            all.retain(|it| Some(it.process.run) == run);
            all
        };
        if path.is_dir() {
            return latest_run(Self::in_folder(path, |_| true).unwrap_or_default());
        }
        let named = Self::at(path.into());
        if path.exists() && named.as_ref().is_none_or(|it| it.plain_path().is_some()) {
            return Vec::from_iter(named);
        }
        let may_have_id = |name: &[u8]| name.windows(2).any(|it| matches!(it, [b'.', b'1'..=b'9']));
        let folder = path.parent().unwrap_or(path);
        let mut others = Self::in_folder(folder, may_have_id).unwrap_or_default();
        let Some(named) = named else {
            others.retain(|it| {
                it.plain_path()
                    .is_some_and(|plain| plain.file_name() == path.file_name())
            });
            return latest_run(others);
        };
        others.retain(|it| it.plain_path().is_some() && it.is_in_run_of(&named.process));
        // A run may have been saved twice in one folder.
        let is_alike = |it: &Self| {
            it.plain_path()
                .is_some_and(|it| it.file_name() == path.file_name())
        };
        others.push(named);
        others.sort_by_key(|it| (it.identity(), it.path != path, !is_alike(it)));
        others.dedup_by_key(|it| it.identity());
        others
    }

    /// Whether its name has its id, and which name that was made from.
    pub fn plain_path(&self) -> Option<PathBuf> {
        naming::without_pid(&self.path, self.process.pid)
    }

    fn at(path: PathBuf) -> Option<Self> {
        let process = peek_process(&open_without_waiting(&path).ok()?)?;
        Some(Self { path, process })
    }

    fn in_folder(folder: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> io::Result<Vec<Self>> {
        let mut members = Vec::new();
        for entry in std::fs::read_dir(Path::new(".").join(folder))? {
            let entry = entry?;
            let name = entry.file_name();
            // Opening a device or a pipe may have effects.
            if is_wanted(name.as_bytes()) && folder.join(&name).is_file() {
                members.extend(Self::at(folder.join(name)));
            }
        }
        members.sort_by_key(Self::identity);
        Ok(members)
    }

    fn identity(&self) -> (u64, u32) {
        (self.process.start_unix_nanoseconds, self.process.pid)
    }

    fn is_in_run_of(&self, other: &Process) -> bool {
        (self.process.run, self.process.rank) == (other.run, other.rank)
    }

    fn locker(&self) -> Option<libc::pid_t> {
        locker(&open_without_waiting(&self.path).ok()?)
    }

    fn written(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|it| it.modified()).ok()
    }
}

/// Brings the traces of worker processes up to date. It waits for the next flushes of those that
/// live, and recovers the last records of those that were killed. `may_finish` says that one which
/// died outside every region was stopped on purpose. Returns what went wrong with which.
pub fn settle(members: &[Member], may_finish: bool) -> Vec<(&Path, io::Error)> {
    /// Over a period of the flusher's, so that a whole flush lies within it.
    const PROGRESS: Duration = Duration::from_millis(150);
    const LONGEST_WAIT: Duration = Duration::from_secs(2);
    let has_journal = |it: &&Member| journal::find(&it.path, &it.process).is_some();
    let workers: Vec<_> = members.iter().filter(has_journal).collect();
    let due = workers
        .iter()
        .filter_map(|it| Some((it, it.written()? + PROGRESS)));
    let (mut due, end) = (Vec::from_iter(due), Instant::now() + LONGEST_WAIT);
    loop {
        due.retain(|(it, due)| it.written() < Some(*due) && it.locker().is_some());
        if due.is_empty() || Instant::now() > end {
            break;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let failures = workers.into_iter().filter_map(|it| {
        let error = recover(&it.path, &it.process, may_finish).err()?;
        Some((it.path.as_path(), error))
    });
    failures.collect()
}
