//! A run's process tree: the traces of all its processes, on one clock.

use crate::input::Input;
use crate::siblings::{Life, Siblings};
use crate::symbols::Scripts;
use crate::units::count;
use anyhow::{Result, ensure};
use instr::{Notice, Process, Resources, Trace};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The attachment that holds the command's words as JSON, if its own process has no trace.
const COMMAND_TAG: &str = "gomprof.command.1";
/// No run is longer, so this keeps a damaged trace's times from overflowing.
const LATEST_START: u64 = 1 << 60;

/// Most runs have one process.
pub struct ProcessTree {
    /// The run's name. There is no such file if only workers were recorded.
    pub path: PathBuf,
    /// In the order in which they started, and never empty.
    pub members: Vec<Member>,
    /// The only part of the run that is measured, in nanoseconds.
    pub window: Option<Range<u64>>,
    /// The id of the only process that was asked for.
    pub only: Option<u32>,
    /// About the files, and not about what is in them.
    pub notices: Vec<String>,
    stored_command: Option<Vec<String>>,
    scripts: Rc<Scripts>,
    /// The traces that stay open: an only one, and those that are still growing.
    kept: Vec<Option<Trace>>,
}

/// A process's trace, and its place in the run.
pub struct Member {
    pub path: PathBuf,
    pub process: Process,
    pub resources: Resources,
    /// When its trace starts and its events end, on the run's clock.
    pub time: Range<u64>,
    /// Its lanes, among those of all processes.
    pub lanes: Range<usize>,
    pub siblings: Siblings,
    pub notices: Vec<Notice>,
}

impl ProcessTree {
    /// All the processes that `path` stands for, or else those with the id `only`. It first
    /// completes the traces of workers that were killed.
    pub fn open(path: &Path, only: Option<u32>) -> Result<Self> {
        let (path, found) = find(path);
        let path = path.as_path();
        let failures = instr::settle(&found, !has_crashed(&found));
        let describe =
            |(path, error): (&Path, _)| format!("Cannot complete {}: {error}.", path.display());
        let notices: Vec<_> = failures.into_iter().map(describe).collect();
        let mut paths: Vec<_> = found.into_iter().map(|it| it.path).collect();
        // Opening it tells what is wrong.
        paths.extend(paths.is_empty().then(|| path.into()));
        let mut tree = Self::of(path, paths)?;
        tree.notices.extend(notices);
        only.map_or(Ok(()), |pid| tree.keep_only(pid))?;
        Ok(tree)
    }

    /// `traces` are in the order in which they started. It fails only if none can be read.
    pub fn of(path: &Path, traces: Vec<PathBuf>) -> Result<Self> {
        let (mut members, mut kept, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let (is_alone, mut scripts, mut stored_command) =
            (traces.len() == 1, Scripts::default(), None);
        for path in traces {
            match Trace::open(&path) {
                Ok(trace) => {
                    members.push(Member::of(path, &trace));
                    stored_command = stored_command.or_else(|| load_command(&trace));
                    scripts.add_stacks(&trace);
                    scripts.add_command(&trace.process().command);
                    let is_growing = trace.notices().contains(&Notice::Growing);
                    kept.push((is_alone || is_growing).then_some(trace));
                }
                Err(error) => errors.push(error),
            }
        }
        if members.is_empty() {
            return Err(errors.swap_remove(0).into());
        }
        let notices = errors.iter().map(|it| format!("Left out {it}."));
        let notices = notices
            .chain(missing_processes(&members, errors.len()))
            .collect();
        if members.len() > 1 {
            let lives = members.iter().map(|it| Life(&it.process, it.resources));
            let siblings = Siblings::of_each(&Vec::from_iter(lives));
            (members.iter_mut().zip(siblings)).for_each(|(it, siblings)| it.siblings = siblings);
        }
        scripts.add_command(stored_command.as_deref().unwrap_or_default());
        let mut tree = Self {
            path: path.into(),
            members,
            window: None,
            only: None,
            notices,
            stored_command,
            scripts: scripts.into(),
            kept,
        };
        tree.place_members();
        Ok(tree)
    }

    fn keep_only(&mut self, pid: u32) -> Result<()> {
        let all = self.members.drain(..).zip(self.kept.drain(..));
        (self.members, self.kept) = all.filter(|it| it.0.process.pid == pid).unzip();
        let name = self.path.display();
        ensure!(
            !self.members.is_empty(),
            "{name} has no process {pid}; `gomprof report --sites` lists those that it has"
        );
        self.only = Some(pid);
        self.place_members();
        Ok(())
    }

    fn place_members(&mut self) {
        let starts = self
            .members
            .iter()
            .map(|it| it.process.start_unix_nanoseconds);
        let (origin, mut lanes) = (starts.min().unwrap_or(0), 0);
        for it in &mut self.members {
            let start = (it.process.start_unix_nanoseconds - origin).min(LATEST_START);
            it.time = start..start.saturating_add(it.time.end - it.time.start);
            it.lanes = lanes..lanes + it.lanes.len();
            lanes = it.lanes.end;
        }
    }

    /// The process that has the run's name, or else the first.
    pub fn main(&self) -> &Member {
        let named = self.members.iter().find(|it| it.path == self.path);
        named.unwrap_or(&self.members[0])
    }

    /// That which started the run.
    pub fn command(&self) -> &[String] {
        (self.stored_command.as_ref()).unwrap_or(&self.main().process.command)
    }

    pub fn has_several(&self) -> bool {
        self.members.len() > 1
    }

    pub fn duration_nanoseconds(&self) -> u64 {
        self.members.iter().map(|it| it.time.end).max().unwrap_or(0)
    }

    /// What the traces lack, each thing once, for a command that prints no report.
    pub fn trace_notices(&self) -> Vec<String> {
        let mut notices = crate::report::ProcessNotices::default();
        for it in &self.members {
            notices.add(it.process.pid, it.notices.iter().map(Notice::to_string));
        }
        [self.notices.clone(), notices.list()].concat()
    }

    /// Calls `visit` with the trace of each process that `is_wanted`, on the run's clock.
    pub fn for_each_trace(
        &mut self,
        is_wanted: impl Fn(&Member) -> bool,
        mut visit: impl FnMut(&Member, &Trace),
    ) -> io::Result<()> {
        let all = self.members.iter().zip(&mut self.kept);
        for (member, kept) in all.filter(|it| is_wanted(it.0)) {
            let is_kept = kept.is_some();
            let trace = member.open(kept.take())?;
            visit(member, &trace);
            *kept = is_kept.then_some(trace);
        }
        Ok(())
    }

    /// The same for all, ready for a pass. A site has the same id in all of them, and in every call.
    pub fn for_each(
        &mut self,
        mut visit: impl FnMut(&Member, &mut Input) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut sites = None;
        for (member, kept) in self.members.iter().zip(&mut self.kept) {
            let is_kept = kept.is_some();
            let mut input = Input::of(&member.path, member.open(kept.take())?);
            (input.window, input.siblings) = (self.window.clone(), member.siblings);
            input.sites.set_scripts(self.scripts.clone());
            if let Some(earlier) = sites {
                input.sites.keep_ids_of(earlier);
            }
            visit(member, &mut input)?;
            (sites, *kept) = (Some(input.sites), is_kept.then_some(input.trace));
        }
        Ok(())
    }
}

impl Member {
    fn of(path: PathBuf, trace: &Trace) -> Self {
        Self {
            path,
            process: trace.process().clone(),
            resources: trace.resources(),
            time: 0..trace.duration_nanoseconds(),
            lanes: 0..trace.lanes().len(),
            siblings: Siblings::load(trace),
            notices: trace.notices().into(),
        }
    }

    fn open(&self, kept: Option<Trace>) -> io::Result<Trace> {
        let opened = kept.map_or_else(|| Trace::open(&self.path), Ok);
        let mut trace = opened.map_err(io::Error::other)?;
        if trace.lanes().len() != self.lanes.len() {
            let message = format!("{} has changed meanwhile", self.path.display());
            return Err(io::Error::other(message));
        }
        trace.retime(self.time.start, 0.0);
        Ok(trace)
    }
}

/// The run's name and its processes. A link's workers lie beside its target.
fn find(path: &Path) -> (PathBuf, Vec<instr::Member>) {
    const MOST_LINKS: usize = 8;
    let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let names = std::iter::successors(Some(path.into()), target).take(MOST_LINKS);
    let runs = names.map(|name| {
        let members = instr::Member::find(&name);
        (name, members)
    });
    let largest = runs.reduce(|a, b| if b.1.len() > a.1.len() { b } else { a });
    largest.expect("the path itself is among them")
}

/// A notice, if the run had processes that are neither `members` nor among the unreadable.
fn missing_processes(members: &[Member], unreadable: usize) -> Option<String> {
    let others = members.iter().map(|it| it.siblings.in_run).max()?;
    let missing = others.checked_sub(members.len() + unreadable)? as u64 + 1;
    Some(
        match instr::without_pid(&members[0].path, members[0].process.pid) {
            Some(run) if members.len() == 1 => {
                format!(
                    "This is one process of several. Name {} for all.",
                    run.display()
                )
            }
            _ => format!(
                "The figures lack {} of the run's processes, whose traces are not in this folder.",
                count(missing)
            ),
        },
    )
}

pub fn store_command(words: &[String], trace: &Path) -> io::Result<()> {
    instr::append_attachment(trace, COMMAND_TAG, &serde_json::to_vec(words)?)
}

fn load_command(trace: &Trace) -> Option<Vec<String>> {
    serde_json::from_slice(trace.attachment(COMMAND_TAG)?).ok()
}

/// Whether the run's first process was killed, and so did not stop its workers on purpose.
fn has_crashed(members: &[instr::Member]) -> bool {
    let is_first = |it: &&instr::Member| it.plain_path().is_none() && !it.has_journal();
    let is_cut = |trace: Trace| trace.notices().contains(&Notice::Truncated);
    members.iter().any(instr::Member::has_journal)
        && (members.iter().filter(is_first)).any(|it| Trace::open(&it.path).is_ok_and(is_cut))
}
