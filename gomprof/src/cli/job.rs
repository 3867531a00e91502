//! `report` and `export` of an MPI job's folder.

use super::output::{self, Out};
use super::say;
use crate::job::Job;
use crate::text;
use crate::units::printable;
use anyhow::Result;
use std::io::{self, Write};
use std::path::Path;

/// Opens a job for a command that prints no report, and so no notices.
pub fn open_and_warn(path: &Path) -> Result<Job> {
    let job = Job::open(path)?;
    job.report.notices.iter().for_each(say);
    Ok(job)
}

pub fn list_events(folder: &Path) -> Result<()> {
    let job = open_and_warn(folder)?;
    output::to_stdout(|out: &mut Out| -> io::Result<()> {
        job.for_each_rank(|member, input| {
            writeln!(out, "Rank {} on {}", member.rank, printable(&member.host))?;
            text::events::write(input, 0, out)
        })?;
        Ok(())
    })
}

/// Prints the report, and returns it as JSON.
pub fn report(folder: &Path, json: bool, sites: bool) -> Result<serde_json::Value> {
    let report = Job::open(folder)?.report;
    output::print_as(json, &report, text::job::render)?;
    if sites {
        output::print(&text::job::render_details(&report))?;
    }
    Ok(serde_json::to_value(&report)?)
}
