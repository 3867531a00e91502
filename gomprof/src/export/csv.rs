//! Events and sites as CSV.

use crate::events::{Event, EventKind, try_for_each_event};
use crate::job::Job;
use crate::report::{Report, Site, SiteId, json_name, seconds};
use crate::sites::Sites;
use crate::tree::ProcessTree;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, Write};

const EVENT_COLUMNS: [&str; 11] = [
    "type",
    "thread",
    "task",
    "parent",
    "start_seconds",
    "end_seconds",
    "elapsed_seconds",
    "exclusive_seconds",
    "folded_tasks",
    "site_id",
    "site",
];

/// Keeps a spreadsheet from taking a name for a formula.
fn text(name: &str) -> Cow<'_, str> {
    match name.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{name}").into(),
        false => name.into(),
    }
}

/// Keeps the kind of the failure, which the crate's own conversion hides.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// The values of [`EVENT_COLUMNS`].
fn event_row<'a>(sites: &'a Sites, event: &Event) -> impl Serialize + use<'a> {
    let times = [event.start, event.end, event.elapsed(), event.exclusive].map(seconds);
    let who = (event.kind.name(), event.lane, event.task, event.parent);
    let site = (event.site, text(sites.name(event.site)));
    (who, times, event.folded, site)
}

/// With several processes, a last column has their ids.
pub fn write_events(tree: &mut ProcessTree, out: impl Write) -> io::Result<()> {
    let (mut out, has_several) = (csv::Writer::from_writer(out), tree.has_several());
    let columns = EVENT_COLUMNS
        .into_iter()
        .chain(has_several.then_some("pid"));
    out.write_record(columns).map_err(io_error)?;
    tree.for_each(|member, input| {
        let pid = Vec::from_iter(has_several.then_some(member.process.pid));
        try_for_each_event(input, |sites, event| {
            let lane = member.lanes.start + event.lane;
            let row = (event_row(sites, &Event { lane, ..*event }), &pid);
            out.serialize(row).map_err(io_error)
        })
    })?;
    out.flush()
}

pub fn write_job_events(job: &Job, out: impl Write) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    let columns = [&["rank"][..], &EVENT_COLUMNS, &["peer", "bytes"]].concat();
    out.write_record(columns).map_err(io_error)?;
    job.for_each_rank(|member, input| {
        try_for_each_event(input, |sites, event| {
            let bytes = (event.kind == EventKind::Mpi).then_some(event.bytes);
            let row = (member.rank, event_row(sites, event), event.peer, bytes);
            out.serialize(row).map_err(io_error)
        })
    })?;
    out.flush()
}

pub fn write_job_sites(job: &Job, out: impl Write) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    let columns = "kind,name,file,line,seconds,max_seconds,max_rank,calls,bytes";
    out.write_record(columns.split(',')).map_err(io_error)?;
    for site in &job.report.sites {
        let file = site.location.file.as_deref().map(text);
        let what = (
            json_name(site.kind),
            text(&site.name),
            file,
            site.location.line,
        );
        let times = (site.seconds, site.max_seconds, site.max_rank);
        let row = (what, times, site.calls, site.bytes);
        out.serialize(row).map_err(io_error)?;
    }
    out.flush()
}

#[derive(Serialize)]
struct SiteRow<'a> {
    id: SiteId,
    kind: String,
    name: Cow<'a, str>,
    function: Option<Cow<'a, str>>,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    count: u64,
    work_seconds: f64,
    wait_seconds: f64,
    idle_caused_seconds: f64,
    span_seconds: f64,
    cutoff_rate: Option<f64>,
    median_seconds: Option<f64>,
    p90_seconds: Option<f64>,
    p99_seconds: Option<f64>,
    max_seconds: Option<f64>,
    chunks: Option<u64>,
    imbalance: Option<f64>,
    hold_seconds: Option<f64>,
    wait_caused_seconds: Option<f64>,
}

fn site_row(site: &Site) -> SiteRow<'_> {
    let tasks = site.tasks.as_ref().map(|tasks| &tasks.all);
    SiteRow {
        id: site.id,
        kind: json_name(site.kind),
        name: text(&site.name),
        function: site.location.function.as_deref().map(text),
        file: site.location.file.as_deref().map(text),
        line: site.location.line,
        count: site.count,
        work_seconds: site.work_seconds,
        wait_seconds: site.wait_seconds,
        idle_caused_seconds: site.idle_caused_seconds,
        span_seconds: site.span_seconds,
        cutoff_rate: tasks.map(|it| it.cutoff_rate),
        median_seconds: tasks.and_then(|it| it.median_seconds),
        p90_seconds: tasks.and_then(|it| it.p90_seconds),
        p99_seconds: tasks.and_then(|it| it.p99_seconds),
        max_seconds: tasks.and_then(|it| it.max_seconds),
        chunks: site.loop_.as_ref().and_then(|it| it.chunks),
        imbalance: site.loop_.as_ref().map(|it| it.imbalance),
        hold_seconds: site.lock.as_ref().map(|it| it.hold_seconds),
        wait_caused_seconds: site.lock.as_ref().map(|it| it.wait_caused_seconds),
    }
}

pub fn write_sites(report: &Report, out: impl Write) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    for site in &report.sites {
        out.serialize(site_row(site)).map_err(io_error)?;
    }
    out.flush()
}
