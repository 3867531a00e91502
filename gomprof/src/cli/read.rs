//! The commands that read traces: `report`, `whatif`, `diff` and `export`.

use super::condition::Condition;
use super::output::{self, Out};
use super::selection::Selection;
use super::values::{count, nanoseconds, positive, window};
use super::{job, say};
use crate::analysis::{self, Options, whatif};
use crate::job::Job;
use crate::report::Report;
use crate::tree::ProcessTree;
use crate::{export, text, view};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

fn report_of(tree: &mut ProcessTree) -> std::io::Result<Report> {
    analysis::report_of_run(tree, &Options::default())
}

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
    #[command(flatten)]
    selection: Selection,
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
        match (self.selection.is_job(&self.file)?, self.events) {
            (true, true) => return job::list_events(&self.file).map(|()| ExitCode::SUCCESS),
            (true, _) => return self.check(&job::report(&self.file, self.json, self.sites)?),
            _ => {}
        }
        let mut tree = self.selection.open(&self.file)?;
        if has_window {
            tree.window = Some(window(self.from, self.to, tree.duration_nanoseconds())?);
        }
        if self.events {
            tree.trace_notices().iter().for_each(say);
            output::to_stdout(|out| text::events::write_run(&mut tree, out))?;
            return Ok(ExitCode::SUCCESS);
        }
        let report = report_of(&mut tree)?;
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
    #[command(flatten)]
    selection: Selection,
}

impl WhatIfArgs {
    pub fn run(&self) -> Result<()> {
        let mut tree = self.selection.open_and_warn(&self.file)?;
        let (speedup, split) = (self.speedup.unwrap_or(1.0), self.split.unwrap_or(1));
        let result = whatif::predict(&mut tree, &self.site, speedup, split.into())?;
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
        let open = |path| ProcessTree::open(path, None);
        let (mut before, mut after) = (open(&self.a)?, open(&self.b)?);
        let diff = analysis::diff([&report_of(&mut before)?, &report_of(&mut after)?]);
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
    #[command(flatten)]
    selection: Selection,
}

impl ExportArgs {
    pub fn run(&self) -> Result<()> {
        if self.selection.is_job(&self.file)? || self.format == Format::Otf2 {
            return self.export_job();
        }
        let tree = &mut self.selection.open_and_warn(&self.file)?;
        self.write(&[&self.file], |out| match self.format {
            Format::Perfetto => export::perfetto::write(tree, out),
            Format::Folded => export::folded::write(tree, out),
            Format::Csv => export::csv::write_events(tree, out),
            Format::SitesCsv => export::csv::write_sites(&report_of(tree)?, out),
            _ => export::dot::write(&report_of(tree)?, out),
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
            // What a job lacks, such as MPI calls, is no fault in a run.
            let tree = self.selection.open_and_warn(&self.file)?;
            let job = match tree.has_several() {
                true => Job::of_processes(&tree),
                false => Job::open(&tree.main().path)?,
            };
            return export::otf2::write(&job, folder);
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
