//! Records a command, and finds the traces that the processes of a run wrote.

use crate::naming::{self, Pattern, RUN_VARIABLE, RunVariable, TRACE_VARIABLE};
use crate::reader::{is_recording, locker, open_without_waiting, peek_process, recover};
use crate::{Launch, Process, journal};
use std::collections::HashSet;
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
        Self::with_id(path, naming::new_run_id())
    }

    /// One that has begun already.
    pub fn with_id(path: impl AsRef<Path>, id: u64) -> io::Result<Self> {
        Ok(Self {
            id,
            pattern: Pattern::new(path.as_ref())?,
        })
    }

    /// Sets the variables that make `command` record as part of this run.
    pub fn configure(&self, command: &mut Command) {
        command.env(TRACE_VARIABLE, self.pattern.as_path());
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

    /// What [`Member::find`] takes for all of the run's traces.
    pub fn name(&self) -> PathBuf {
        match self.pattern.has_pid() {
            true => self
                .folder()
                .join(self.pattern.as_path().file_name().unwrap_or_default()),
            false => self.path(),
        }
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

    /// The traces of the earlier runs that this one is about to replace. Ask before it starts.
    ///
    /// A run that is still going is not among them, nor one that has been saved under another name.
    pub fn predecessors(&self) -> Vec<Member> {
        let path = self.path();
        let mut earlier = Member::with_ids_beside(&path);
        earlier.retain(|it| it.is_named_after(&path) && !self.pattern.has_pid());
        earlier.extend(Member::at(path.clone()).filter(|_| !self.pattern.has_pid()));
        if earlier.iter().any(|it| it.path != path) {
            let all = Member::in_folder(&self.folder(), |_| true).unwrap_or_default();
            let is_copy = |it: &&Member| it.path != path && it.plain_path().is_none();
            let live = earlier.iter().filter(|it| it.is_recording());
            let kept = all.iter().filter(is_copy).chain(live);
            let kept: HashSet<_> = kept.map(|it| it.process.run).collect();
            earlier.retain(|it| it.path == path || !kept.contains(&it.process.run));
        }
        earlier.retain(|it| !it.is_recording());
        earlier
    }

    /// The ids of this run's processes that are still recording.
    pub fn recording_processes(&self) -> Vec<u32> {
        let members = self.members().into_iter().flatten();
        let is_here = |it: &Member| {
            it.locker() == Some(it.process.pid.cast_signed()) || journal::is_mapped(&it.process)
        };
        let ids = members.filter(is_here).map(|it| it.process.pid);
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
    /// | a name that a later run's workers have used, or one with `%p` | the latest such run |
    pub fn find(path: &Path) -> Vec<Self> {
        let named = Self::at(path.into());
        if path.exists() && named.as_ref().is_none_or(|it| it.plain_path().is_some()) {
            return Vec::from_iter(named);
        }
        let mut others = Self::with_ids_beside(path);
        let latest = others.iter().rfind(|it| it.is_named_after(path));
        // A run whose first process recorded nothing leaves an older trace in place.
        let is_replaced = |named: &Self| {
            latest.is_some_and(|it| {
                it.process.run != named.process.run && named.written() < Some(it.start())
            })
        };
        let Some(named) = named.filter(|it| !is_replaced(it)) else {
            let run = latest.map(|it| it.process.run);
            others.retain(|it| Some(it.process.run) == run && it.is_named_after(path));
            return others;
        };
        // A copy of the first trace keeps its workers. Other ranks' and later traces have their own.
        others.retain(|it| it.process.run == named.process.run && it.follows(&named));
        others.push(named);
        others.sort_by_key(|it| (it.identity(), it.path != path, !it.is_named_after(path)));
        others.dedup_by_key(|it| it.identity());
        others
    }

    /// Whether it is a worker that still runs, or whose trace has yet to be completed.
    pub fn has_journal(&self) -> bool {
        journal::find(&self.path, &self.process).is_some()
    }

    /// Removes its files, unless another process has taken its name.
    pub fn remove(&self) -> io::Result<()> {
        if let Some((journal, _)) = journal::find(&self.path, &self.process) {
            std::fs::remove_file(journal)?;
        }
        match Self::at(self.path.clone()).is_some_and(|now| now.process == self.process) {
            true => std::fs::remove_file(&self.path),
            false => Ok(()),
        }
    }

    /// Whether its name has its id, and was made from the file name of `pattern`.
    fn is_named_after(&self, pattern: &Path) -> bool {
        let Some(Ok(own)) = pattern.file_name().map(|it| Pattern::new(it.as_ref())) else {
            return false;
        };
        let is = |path: &Path, other: &Path| path.file_name() == other.file_name();
        let expanded = own.expand(self.process.pid, self.process.rank);
        own.has_pid() && is(&self.path, &expanded)
            || self.plain_path().is_some_and(|it| is(&it, pattern))
    }

    /// Whether no other trace of the run than `first` has the name that its own was made from.
    fn follows(&self, first: &Self) -> bool {
        let is_rival =
            |it: Self| it.process.run == first.process.run && it.identity() != first.identity();
        self.plain_path().is_some_and(|plain| {
            self.is_named_after(&first.path)
                || self.process.rank == first.process.rank && !Self::at(plain).is_some_and(is_rival)
        })
    }

    /// The traces in the same folder whose names may have ids.
    fn with_ids_beside(path: &Path) -> Vec<Self> {
        let has_pid = Pattern::new(path).is_ok_and(|it| it.has_pid());
        let has_id = |name: &[u8]| name.windows(2).any(|it| matches!(it, [b'.', b'1'..=b'9']));
        let folder = path.parent().unwrap_or(path);
        Self::in_folder(folder, |name| has_pid || has_id(name)).unwrap_or_default()
    }

    /// Whether its name has its id, and which name that was made from.
    pub fn plain_path(&self) -> Option<PathBuf> {
        naming::without_pid(&self.path, self.process.pid)
    }

    fn at(path: PathBuf) -> Option<Self> {
        // Opening a device or a pipe may have effects.
        path.is_file().then_some(())?;
        let process = peek_process(&open_without_waiting(&path).ok()?)?;
        Some(Self { path, process })
    }

    fn in_folder(folder: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> io::Result<Vec<Self>> {
        let mut members = Vec::new();
        for entry in std::fs::read_dir(Path::new(".").join(folder))? {
            let entry = entry?;
            let name = entry.file_name();
            if is_wanted(name.as_bytes()) {
                members.extend(Self::at(folder.join(name)));
            }
        }
        members.sort_by_key(Self::identity);
        Ok(members)
    }

    fn identity(&self) -> (u64, u32) {
        (self.process.start_unix_nanoseconds, self.process.pid)
    }

    fn start(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.process.start_unix_nanoseconds)
    }

    fn locker(&self) -> Option<libc::pid_t> {
        locker(&open_without_waiting(&self.path).ok()?)
    }

    fn is_recording(&self) -> bool {
        open_without_waiting(&self.path).is_ok_and(|file| is_recording(&file, &self.process))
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
    let workers: Vec<_> = members.iter().filter(|it| it.has_journal()).collect();
    let due = workers
        .iter()
        .filter_map(|it| Some((it, it.written()? + PROGRESS)));
    let (mut due, end) = (Vec::from_iter(due), Instant::now() + LONGEST_WAIT);
    loop {
        due.retain(|(it, due)| it.written() < Some(*due) && it.is_recording());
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
