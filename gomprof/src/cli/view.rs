//! `gomprof view`.

use super::selection::Selection;
use super::values::{nanoseconds, window};
use super::{output, say};
use crate::job::Job;
use crate::view;
use anyhow::Result;
use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct View {
    /// The trace, or an MPI job's folder
    file: PathBuf,
    /// Write the page here and do not open it [default: FILE.html, or FILE.FROM-TO.html]
    #[arg(short, long, value_name = "PAGE")]
    output: Option<PathBuf>,
    /// Start the timeline this long after the trace starts, as in 1.5s, 200ms or 40us
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<u64>,
    /// End the timeline here. A shorter window keeps more of a large trace's detail
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Leave the program's source lines out of the page
    #[arg(long)]
    no_source: bool,
    #[command(flatten)]
    selection: Selection,
}

impl View {
    pub fn run(self) -> Result<ExitCode> {
        let path = self.output.clone().unwrap_or_else(|| self.default_page());
        if self.selection.is_job(&self.file)? {
            let job = Job::open(&self.file)?;
            let window = window(self.from, self.to, job.duration_nanoseconds())?;
            output::to_file(&path, &job.paths(), |out| {
                out.write_all(view::job_page(&job, window, !self.no_source)?.as_bytes())
            })?;
        } else {
            let mut tree = self.selection.open(&self.file)?;
            let window = window(self.from, self.to, tree.duration_nanoseconds())?;
            output::to_file(&path, &[&self.file], |out| {
                out.write_all(view::run_page(&mut tree, window, !self.no_source)?.as_bytes())
            })?;
        }
        if self.output.is_none() {
            // With no display, the system would start a text browser, which cannot show the page.
            let has_display = ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"]
                .iter()
                .any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
            let is_opened = has_display && open::that_detached(std::path::absolute(&path)?).is_ok();
            let next = match is_opened {
                true => "it should open in your browser",
                false => "open it in a browser, here or on another machine",
            };
            say(format!("wrote {}; {next}", path.display()));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The page of a window or of one process has a name of its own, so that it does not replace the whole run's.
    fn default_page(&self) -> PathBuf {
        let name = |time: Option<u64>, otherwise: &str| {
            time.map_or(otherwise.into(), |time| format!("{}ms", time as f64 / 1e6))
        };
        let process = self.selection.process.map(|pid| format!("process-{pid}."));
        let window = (self.from.or(self.to))
            .map(|_| format!("{}-{}.", name(self.from, "start"), name(self.to, "end")));
        let extension = String::from_iter(process.into_iter().chain(window)) + "html";
        match self.file.file_name() {
            Some(_) => self.file.with_added_extension(extension),
            // A folder such as `.` has no name to add to.
            None => self.file.join(format!("job.{extension}")),
        }
    }
}
