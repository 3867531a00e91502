//! The commands that read traces: `report`, `whatif`, `diff` and `export`.

use super::condition::Condition;
use super::output::{self, Out};
use super::values::{count, nanoseconds, positive, window};
use super::{job, say};
use crate::analysis::{self, whatif};
use crate::input::Input;
use crate::job::Job;
use crate::{export, text, view};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(Args)]
pub struct ReportArgs {
    /// The trace, or an MPI job's folder
    file: PathBuf,
    /// Print everything as JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Add the tables of tasks, loops and locks by site
    #[arg(long, group = "form")]
    sites: bool,
    /// Add the tables of time by function and by line
    #[arg(long, conflicts_with_all = ["json", "events"])]
    functions: bool,
    /// List every event instead, in the order in which they end
    #[arg(long, group = "form", conflicts_with = "fail_if")]
    events: bool,
    /// Leave out what came before this time in the trace, as in 1.5s, 200ms or 40us
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<u64>,
    /// Leave out what came after this time
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Exit with status 1 if this holds, such as 'speedup < 3' or 'findings > 0'
    #[arg(long, value_name = "CONDITION")]
    fail_if: Vec<Condition>,
}

impl ReportArgs {
    pub fn run(&self) -> Result<ExitCode> {
        let has_window = self.from.or(self.to).is_some();
        ensure!(
            !(has_window && self.file.is_dir()),
            "--from and --to are for one process: name a rank's trace in place of the folder"
        );
        ensure!(
            !(self.functions && self.file.is_dir()),
            "functions are listed for one process: name a rank's trace in place of the folder"
        );
        match (self.file.is_dir(), self.events) {
            (true, true) => return job::list_events(&self.file).map(|()| ExitCode::SUCCESS),
            (true, _) => return self.check(&job::report(&self.file, self.json, self.sites)?),
            _ => {}
        }
        let mut input = Input::open(&self.file)?;
        if has_window {
            input.window = Some(window(
                self.from,
                self.to,
                input.trace.duration_nanoseconds(),
            )?);
        }
        if self.events {
            input.trace.notices().iter().for_each(say);
            output::to_stdout(|out| text::events::write(&mut input, out))?;
            return Ok(ExitCode::SUCCESS);
        }
        let report = analysis::report(&mut input);
        output::print_as(self.json, &report, text::summary::render)?;
        if self.sites {
            output::print(&text::sites::render(&report))?;
        }
        if self.functions {
            output::print(&text::functions::render(&report))?;
        }
        self.check(&report)
    }

    fn check(&self, report: &impl serde::Serialize) -> Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        for condition in &self.fail_if {
            if let Some(failure) = condition.check(&serde_json::to_value(report)?)? {
                say(failure);
                status = ExitCode::FAILURE;
            }
        }
        Ok(status)
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
pub struct WhatIfArgs {
    /// The trace
    file: PathBuf,
    /// FILE:LINE, a function, or a site's number in `report --sites`
    #[arg(long)]
    site: String,
    /// Suppose that its code runs N times faster
    #[arg(long, value_name = "N", group = "change", value_parser = positive)]
    speedup: Option<f64>,
    /// Suppose that its work is divided among N tasks
    #[arg(long, value_name = "N", group = "change", value_parser = count)]
    split: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl WhatIfArgs {
    pub fn run(&self) -> Result<()> {
        let mut input = Input::open(&self.file)?;
        input.trace.notices().iter().for_each(say);
        let (speedup, split) = (self.speedup.unwrap_or(1.0), self.split.unwrap_or(1));
        let result = whatif::predict(&mut input, &self.site, speedup, split.into())?;
        output::print_as(self.json, &result, text::study::what_if)
    }
}

#[derive(Args)]
pub struct DiffArgs {
    /// The trace from before a change
    a: PathBuf,
    /// The trace from after it
    b: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write the result as a web page
    #[arg(long, value_name = "PAGE")]
    html: Option<PathBuf>,
}

impl DiffArgs {
    pub fn run(&self) -> Result<()> {
        let inputs = [Input::open(&self.a)?, Input::open(&self.b)?];
        let reports = inputs.map(|mut input| analysis::report(&mut input));
        let diff = analysis::diff(reports.each_ref());
        output::print_as(self.json, &diff, text::study::diff)?;
        output::save_page(self.html.as_deref(), &[&self.a, &self.b], || {
            view::diff_page(&diff)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// For ui.perfetto.dev, with arrows from creation to execution
    Perfetto,
    /// A row for each event
    Csv,
    /// A row for each site
    SitesCsv,
    /// The task graph by site, for Graphviz
    Dot,
    /// Sampled call stacks, for a flame graph
    Folded,
    /// A folder for Vampir and its kin; needs the OTF2 library
    Otf2,
}

#[derive(Args)]
pub struct ExportArgs {
    /// The trace, or an MPI job's folder
    file: PathBuf,
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl ExportArgs {
    pub fn run(&self) -> Result<()> {
        if self.file.is_dir() || self.format == Format::Otf2 {
            return self.export_job();
        }
        let mut input = Input::open(&self.file)?;
        input.trace.notices().iter().for_each(say);
        self.write(&[&self.file], |out| match self.format {
            Format::Perfetto => export::perfetto::write(&mut input, out),
            Format::Folded => export::folded::write(&mut input, out),
            Format::Csv => export::csv::write_events(&mut input, out),
            Format::SitesCsv => export::csv::write_sites(&analysis::report(&mut input), out),
            _ => export::dot::write(&analysis::report(&mut input), out),
        })
    }

    fn export_job(&self) -> Result<()> {
        ensure!(
            self.format != Format::Dot,
            "a task graph is of one process: name a rank's trace in place of the folder"
        );
        if self.format == Format::Otf2 {
            let folder = self.output.as_ref().filter(|it| !output::is_stdout(it));
            let folder = folder.context("an OTF2 archive is a folder: name one with -o")?;
            if self.file.is_dir() {
                return export::otf2::write(&job::open_and_warn(&self.file)?, folder);
            }
            // What a job lacks, such as MPI calls, is no fault in one process.
            Input::open(&self.file)?
                .trace
                .notices()
                .iter()
                .for_each(say);
            return export::otf2::write(&Job::open(&self.file)?, folder);
        }
        let job = job::open_and_warn(&self.file)?;
        self.write(&job.paths(), |out| match self.format {
            Format::Perfetto => export::perfetto::write_job(&job, out),
            Format::Folded => export::folded::write_job(&job, out),
            Format::Csv => export::csv::write_job_events(&job, out),
            _ => export::csv::write_job_sites(&job, out),
        })
    }

    fn write(
        &self,
        traces: &[&Path],
        write: impl FnOnce(&mut Out) -> std::io::Result<()>,
    ) -> Result<()> {
        if let Some(path) = self.output.as_ref().filter(|it| !output::is_stdout(it)) {
            return output::to_file(path, traces, write);
        }
        let is_readable = self.format != Format::Perfetto || !std::io::stdout().is_terminal();
        ensure!(
            is_readable,
            "a Perfetto trace is binary: name a file with -o"
        );
        output::to_stdout(write)
    }
}
