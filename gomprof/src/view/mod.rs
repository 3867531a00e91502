//! Self-contained HTML pages: a run with its timeline, and the studies.
//!
//! The pages' scripts and styles are in `gomprof/viewer/src`, and `docs/viewer.md` describes both
//! halves.

mod activity;
mod columns;
mod document;
mod kinds;
mod listing;
mod predecessors;
mod source;
mod timeline;

use crate::analysis;
use crate::input::Input;
use crate::job::{Job, report::JobReport};
use crate::report::{Diff, Report, Scale, SiteId};
use serde::Serialize;
use source::Excerpt;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, SystemTime};
use timeline::{Gatherer, Timeline};

#[derive(Serialize)]
#[serde(tag = "page", rename_all = "snake_case")]
enum Page<'a> {
    Run {
        report: &'a Report,
        /// The trace's path as a word of a shell command.
        quoted_file: &'a str,
        timeline: &'a Timeline,
        /// `None` if they were left out on request.
        sources: Option<BTreeMap<SiteId, Excerpt>>,
    },
    Job {
        job: &'a JobReport,
        quoted_file: &'a str,
        timeline: &'a Timeline,
        /// The names of the timeline's sites.
        sites: &'a [String],
    },
    Scale {
        scale: &'a Scale,
    },
    Diff {
        diff: &'a Diff,
    },
}

/// The report is of the whole run, and the timeline of `window`, in nanoseconds.
pub fn run_page(input: &mut Input, window: Range<u64>, with_source: bool) -> String {
    let mut gatherer = Gatherer::new(&input.trace, window);
    let (report, path) = analysis::report_with_path(input, &mut gatherer);
    let since_epoch = Duration::from_nanos(input.trace.process().start_unix_nanoseconds);
    let run_start = SystemTime::UNIX_EPOCH + since_epoch;
    render(Page::Run {
        timeline: &gatherer.into_timeline(&input.trace, &path),
        sources: with_source.then(|| source::excerpts(&report.sites, run_start)),
        quoted_file: &shlex::try_quote(&report.file).unwrap_or_default(),
        report: &report,
    })
}

pub fn job_page(job: &Job, window: Range<u64>) -> std::io::Result<String> {
    let (timeline, sites) = Timeline::of_job(job, window)?;
    Ok(render(Page::Job {
        job: &job.report,
        quoted_file: &shlex::try_quote(&job.report.folder).unwrap_or_default(),
        timeline: &timeline,
        sites: &sites,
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
}

fn render(page: Page) -> String {
    let terms = kinds::terms();
    document::render(&Data { page, terms })
}
