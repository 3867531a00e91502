//! Self-contained HTML pages: a run with its timeline, and the studies.
//!
//! The pages' scripts and styles are in `gomprof/viewer/src`, and `docs/viewer.md` describes both
//! halves.

mod activity;
mod columns;
mod document;
mod folds;
mod kinds;
mod listing;
mod predecessors;
mod profile;
mod rows;
mod site_work;
mod source;
mod timeline;

use crate::job::{Job, report::JobReport};
use crate::report::{Diff, Report, Scale, SiteId};
use crate::text;
use crate::tree::ProcessTree;
use instr::{Process, Trace};
use profile::PackedProfile;
use rows::Rows;
use serde::Serialize;
use source::Sources;
use std::ops::Range;
use std::time::{Duration, SystemTime};
use timeline::Timeline;

/// What the pages of a run and of a job have in common.
#[derive(Serialize)]
struct Recorded {
    /// What `gomprof view` was given, as words of a shell command.
    input: String,
    timeline: Timeline,
    profile: PackedProfile,
    /// `None` if they were left out on request.
    sources: Option<Sources>,
}

#[derive(Serialize)]
#[serde(tag = "page", rename_all = "snake_case")]
enum Page<'a> {
    Run {
        /// Its lanes are the timeline's rows.
        report: &'a Report,
        #[serde(skip)]
        as_printed: &'a Report,
        /// What the terminal says of how the run ended, and of the predictions.
        ending: String,
        prediction_remarks: Vec<&'static str>,
        /// What the terminal chooses to show.
        busiest_sites: Vec<SiteId>,
        is_task_overhead_typical: bool,
        recorded: Recorded,
    },
    Job {
        job: &'a JobReport,
        /// The names of the timeline's sites.
        sites: &'a [String],
        /// The terminal's report of a job has no samples, and so none of these.
        sample_notices: Vec<String>,
        recorded: Recorded,
    },
    Scale {
        scale: &'a Scale,
    },
    Diff {
        diff: &'a Diff,
    },
}

fn start_of(process: &Process) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(process.start_unix_nanoseconds)
}

fn input_words(path: &str, process: Option<u32>) -> String {
    let flag = process.map(|pid| format!(" --process {pid}"));
    shlex::try_quote(path).unwrap_or_default().into_owned() + &flag.unwrap_or_default()
}

/// The report is of the whole run, and the timeline of `window`, in nanoseconds.
pub fn run_page(
    tree: &mut ProcessTree,
    window: Range<u64>,
    with_source: bool,
) -> std::io::Result<String> {
    let rows = Rows::of(tree)?;
    let (timeline, report, mut profile) = Timeline::of_run(tree, &rows, window)?;
    let (packed, start) = (profile.pack(), start_of(&tree.members[0].process));
    let wanted = source::around_sites(&report.sites).chain(profile.wanted_source());
    Ok(render(Page::Run {
        report: &rows.renumbered(report.clone()),
        as_printed: &report,
        ending: text::ending::verdict(&report),
        prediction_remarks: text::metrics::prediction_remarks(&report),
        busiest_sites: text::summary::listed_sites(&report),
        is_task_overhead_typical: text::metrics::is_overhead_typical(&report),
        recorded: Recorded {
            input: input_words(&tree.path.to_string_lossy(), tree.only),
            timeline,
            profile: packed,
            sources: with_source.then(|| source::excerpts(wanted, start)),
        },
    }))
}

pub fn job_page(job: &Job, window: Range<u64>, with_source: bool) -> std::io::Result<String> {
    let (timeline, sites, mut profile) = Timeline::of_job(job, window)?;
    let first = job.paths().first().and_then(|path| Trace::open(path).ok());
    let start = first.map_or(SystemTime::now(), |it| start_of(it.process()));
    Ok(render(Page::Job {
        job: &job.report,
        sites: &sites,
        sample_notices: profile.notices.list_by("Rank"),
        recorded: Recorded {
            input: input_words(&job.report.folder, None),
            timeline,
            profile: profile.pack(),
            sources: with_source.then(|| source::excerpts(profile.wanted_source(), start)),
        },
    }))
}

pub fn scale_page(scale: &Scale) -> String {
    render(Page::Scale { scale })
}

pub fn diff_page(diff: &Diff) -> String {
    render(Page::Diff { diff })
}

/// What `viewer/src/main.js` reads.
#[derive(Serialize)]
struct Data<'a> {
    #[serde(flatten)]
    page: Page<'a>,
    terms: Vec<kinds::Term>,
    /// The frame of every page shows these two, so that none can lack a caveat that the terminal has.
    notices: &'a [String],
    text: String,
}

fn render(page: Page) -> String {
    let (notices, text) = match page {
        Page::Run { as_printed, .. } => (&as_printed.notices, text::summary::render(as_printed)),
        Page::Job { job, .. } => (&job.notices, text::job::render(job)),
        Page::Scale { scale } => (&scale.notices, text::study::scale(scale)),
        Page::Diff { diff } => (&diff.notices, text::study::diff(diff)),
    };
    document::render(&Data {
        page,
        terms: kinds::terms(),
        notices,
        text,
    })
}
