//! An MPI job: a folder with a trace for each rank.

mod causality;
mod clocks;
mod findings;
mod folder;
mod messages;
mod metrics;
mod notices;
mod pass;
pub mod report;
mod survey;
#[cfg(test)]
mod tests;

pub use messages::Numbering;
pub use survey::EXIT_TAG;

use crate::input::Input;
use crate::report::seconds;
use crate::sites::Sites;
use crate::tree::ProcessTree;
use anyhow::Result;
use clocks::Clock;
use pass::Bounds;
use report::{JobReport, Messages};
use std::io;
use std::path::{Path, PathBuf};
use survey::Survey;

/// No job is larger, so a trace that says so is damaged.
const MOST_RANKS: u32 = 1 << 22;

pub struct Job {
    pub report: JobReport,
    /// In the order of the report's ranks.
    pub members: Vec<Member>,
}

/// A rank's trace, and its place in the job.
pub struct Member {
    pub path: PathBuf,
    pub rank: u32,
    /// For a process of a run that MPI did not start.
    pub pid: Option<u32>,
    pub host: String,
    /// Its lanes, among those of all ranks.
    pub lanes: std::ops::Range<usize>,
    /// When its trace ends, on the job's clock.
    pub end: u64,
    clock: Clock,
}

/// A task's id among those of all ranks. The runtime keeps its thread's number from bit 44 up.
pub fn job_wide_id(task: u64, first_lane: usize) -> u64 {
    match task {
        0 => 0,
        _ => task.wrapping_add((first_lane as u64) << 44),
    }
}

impl Job {
    /// A single trace counts as a job of its own.
    pub fn open(path: &Path) -> Result<Self> {
        let (mut surveys, mut left_out) = survey(path, u64::MAX)?;
        // A rank whose events end sooner would pass for one with less to do.
        if let Some(shortest) = surveys.iter().filter_map(|it| it.reached_limit).min() {
            surveys.clear();
            (surveys, left_out) = survey(path, shortest)?;
        }
        let messages = messages::pair(&Vec::from_iter(surveys.iter().map(|it| &it.ends)));
        let clocks = clocks::align(&surveys, &messages);
        let mut members = Vec::<Member>::new();
        for (survey, &clock) in surveys.iter_mut().zip(&clocks) {
            let row = &mut survey.row;
            row.start_seconds = seconds(clock.start());
            (row.clock_drift, row.clock_error_seconds) = (clock.drift, clock.error.map(seconds));
            let first_lane = members.last().map_or(0, |member| member.lanes.end);
            let length = (survey.duration as f64 * (1.0 + clock.drift)) as u64;
            members.push(Member {
                path: survey.path.clone(),
                rank: row.rank,
                pid: None,
                host: row.host.clone(),
                lanes: first_lane..first_lane + survey.lanes,
                end: clock.start().saturating_add(length),
                clock,
            });
        }
        let mut report = summarize(path, &surveys);
        report.messages.checked = messages.len() as u64;
        report.messages.early = clocks::count_early(&clocks, &messages);
        report.notices = [notices::all(&surveys, &report), left_out].concat();
        Ok(Self { report, members })
    }

    /// For a format that knows processes only as ranks. It has no report.
    pub fn of_processes(tree: &ProcessTree) -> Self {
        let mut processes = Vec::from_iter(&tree.members);
        processes.sort_by_key(|it| it.process.rank);
        let mut members = Vec::<Member>::new();
        for (it, rank) in processes.into_iter().zip(0..) {
            let first_lane = members.last().map_or(0, |member| member.lanes.end);
            members.push(Member {
                path: it.path.clone(),
                rank,
                pid: Some(it.process.pid),
                host: it.process.host.clone(),
                lanes: first_lane..first_lane + it.lanes.len(),
                end: it.time.end,
                clock: Clock::starting_at(it.time.start),
            });
        }
        let report = JobReport::default();
        Self { report, members }
    }

    pub fn duration_nanoseconds(&self) -> u64 {
        self.members.iter().map(|it| it.end).max().unwrap_or(0)
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.members.iter().map(|it| it.path.as_path()).collect()
    }

    /// Opens each rank's trace in turn, with its times on the job's clock. A site has the same id
    /// in all of them, and the result names the sites.
    pub fn for_each_rank(
        &self,
        mut visit: impl FnMut(&Member, &mut Input) -> io::Result<()>,
    ) -> io::Result<Option<Sites>> {
        let mut sites = None;
        for member in &self.members {
            let mut input = Input::open(&member.path).map_err(io::Error::other)?;
            if input.trace.lanes().len() != member.lanes.len() {
                let message = format!("{} has changed meanwhile", member.path.display());
                return Err(io::Error::other(message));
            }
            input.trace.retime(member.clock.start(), member.clock.drift);
            if let Some(earlier) = sites {
                input.sites.keep_ids_of(earlier);
            }
            visit(member, &mut input)?;
            sites = Some(input.sites);
        }
        Ok(sites)
    }
}

/// Measures each rank for at most `nanoseconds`. Also gives notices of the files left out.
fn survey(path: &Path, nanoseconds: u64) -> Result<(Vec<Survey>, Vec<String>)> {
    if path.is_dir() {
        return folder::read(path, nanoseconds);
    }
    let bounds = Bounds {
        messages: 0,
        nanoseconds,
    };
    Ok((vec![Survey::take(path, bounds)?], Vec::new()))
}

fn summarize(path: &Path, surveys: &[Survey]) -> JobReport {
    // A rank that stopped early would pass for one with little to do.
    let has_finisher = surveys.iter().any(|survey| survey.row.finished);
    let counted = surveys.iter().filter(|it| it.row.finished || !has_finisher);
    let counted: Vec<_> = counted.collect();
    let rows: Vec<_> = counted.iter().map(|survey| &survey.row).collect();
    let least_sizes = |it: &Survey| [it.job_size(), it.row.rank.checked_add(1)];
    let sizes = surveys.iter().flat_map(least_sizes).flatten();
    let size = sizes.filter(|&it| it <= MOST_RANKS).max().unwrap_or(0);
    let is_missing = |rank: &u32| {
        surveys
            .binary_search_by_key(rank, |it| it.row.rank)
            .is_err()
    };
    let total = |of: fn(&Survey) -> u64| surveys.iter().map(of).fold(0, u64::saturating_add);
    JobReport {
        folder: path.to_string_lossy().into(),
        command: surveys[0].process.command.clone(),
        notices: Vec::new(),
        size,
        missing_ranks: (0..size).filter(is_missing).collect(),
        parallel_seconds: metrics::longest(&rows, |rank| rank.seconds),
        threads: rows.iter().map(|rank| u64::from(rank.threads)).sum(),
        efficiency: metrics::efficiency(&rows),
        messages: Messages {
            sent: total(|survey| survey.ends.counts[0]),
            received: total(|survey| survey.ends.counts[1]),
            bytes: total(|survey| survey.ends.sent_bytes),
            ..Messages::default()
        },
        ranks: surveys.iter().map(|survey| survey.row.clone()).collect(),
        sites: metrics::sites(surveys),
        findings: findings::find(&counted),
    }
}
