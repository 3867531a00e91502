//! Reads a folder's traces, and picks out those of one job.

use super::pass::Bounds;
use super::survey::Survey;
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Past this many, a sample of the job's messages checks its clocks. They take about 100 bytes each.
const MOST_MESSAGES: usize = 8 << 20;
const MOST_NAMED_FILES: usize = 5;

/// One survey for each rank that has a trace, in order, and notices of the files left out.
/// Each measures for at most `nanoseconds`.
pub fn read(folder: &Path, nanoseconds: u64) -> Result<(Vec<Survey>, Vec<String>)> {
    let (mut surveys, mut notices) = (Vec::new(), Vec::new());
    let mut rankless = Vec::new();
    for (path, survey) in survey_all(folder, nanoseconds)? {
        match survey {
            Ok(survey) if survey.has_rank() => surveys.push(survey),
            Ok(survey) => rankless.push(survey),
            // A job's output and its script often lie beside its traces.
            Err(error) if error.is_foreign() && path.extension() != Some("gomptrace".as_ref()) => {}
            Err(error) => notices.push(format!("Left out {error}.")),
        }
    }
    notices.extend(left_out(&rankless, "no launcher gave it a rank"));
    let mut jobs = group(surveys);
    let Some(chosen) = (0..jobs.len()).max_by_key(|&index| jobs[index].merit(&jobs)) else {
        let notices: String = notices.iter().map(|notice| format!(" {notice}")).collect();
        bail!(
            "{} holds no trace of an MPI rank. For any other run, name its trace.{notices}",
            folder.display()
        );
    };
    let job = jobs.swap_remove(chosen);
    notices.extend(left_out(&job.others, "its rank has a trace with more work"));
    for other in jobs {
        let why = match other.key.uses_mpi || !job.key.uses_mpi {
            true => "it is from another job",
            false => "its process never called MPI_Init, or is from another job",
        };
        let all: Vec<_> = other.ranks.into_values().chain(other.others).collect();
        notices.extend(left_out(&all, why));
    }
    Ok((job.ranks.into_values().collect(), notices))
}

fn survey_all(
    folder: &Path,
    nanoseconds: u64,
) -> Result<Vec<(PathBuf, Result<Survey, instr::Error>)>> {
    let entries = std::fs::read_dir(folder);
    let mut paths: Vec<PathBuf> = entries
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| !path.is_dir());
    paths.sort();
    let bounds = Bounds {
        messages: MOST_MESSAGES / paths.len().max(1),
        nanoseconds,
    };
    let style = ProgressStyle::with_template("reading the ranks {wide_bar} {pos}/{len} {eta}");
    let progress = ProgressBar::new(paths.len() as u64).with_style(style?);
    let survey = |path: PathBuf| {
        let survey = Survey::take(&path, bounds);
        progress.inc(1);
        (path, survey)
    };
    let surveys = paths.into_par_iter().map(survey).collect();
    progress.finish_and_clear();
    Ok(surveys)
}

fn left_out(surveys: &[Survey], why: &str) -> Option<String> {
    let name = |survey: &Survey| survey.path.display().to_string();
    let names: Vec<_> = surveys.iter().take(MOST_NAMED_FILES).map(name).collect();
    let more = match surveys.len() - names.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!names.is_empty()).then(|| format!("Left out {}{more}: {why}.", names.join(", ")))
}

/// What all ranks of a job agree on.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    uses_mpi: bool,
    id: u64,
    /// Counts only where there is no id, since some launchers give each node another name.
    name: String,
    size: Option<u32>,
}

#[derive(Default)]
struct Candidate {
    key: Key,
    ranks: BTreeMap<u32, Survey>,
    /// Further traces of those ranks.
    others: Vec<Survey>,
    started: u64,
}

fn group(surveys: Vec<Survey>) -> Vec<Candidate> {
    let mut jobs = BTreeMap::<Key, Candidate>::new();
    for mut survey in surveys {
        let id = survey.start.map_or(0, |[id, ..]| id);
        let key = Key {
            uses_mpi: survey.start.is_some(),
            id,
            name: if id == 0 {
                survey.process.job.clone()
            } else {
                String::new()
            },
            size: survey.job_size(),
        };
        let job = jobs.entry(key.clone()).or_default();
        job.key = key;
        job.started = job.started.max(survey.process.start_unix_nanoseconds);
        let Some(kept) = job.ranks.get_mut(&survey.row.rank) else {
            job.ranks.insert(survey.row.rank, survey);
            continue;
        };
        if survey.row.work_seconds > kept.row.work_seconds {
            std::mem::swap(kept, &mut survey);
        }
        job.others.push(survey);
    }
    jobs.into_values().collect()
}

impl Candidate {
    /// The job with the most ranks is reported, unless it is what remains after a smaller one was
    /// written over it.
    fn merit(&self, all: &[Self]) -> impl Ord + use<> {
        let has_overwritten = |other: &Self| {
            other.started > self.started
                && other.key.size == Some(other.ranks.len() as u32)
                && other
                    .ranks
                    .keys()
                    .all(|rank| !self.ranks.contains_key(rank))
        };
        let is_whole = !all.iter().any(has_overwritten);
        (is_whole, self.ranks.len(), self.key.uses_mpi, self.started)
    }
}
