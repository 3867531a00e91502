//! The command line.

mod view;

use crate::analysis;
use crate::input::Input;
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use std::process::ExitCode;

/// Tells why an OpenMP program does not scale.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the report of a trace
    Report { file: PathBuf },
    /// Show a trace as a web page, with a timeline
    View(view::View),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::View(view) => view.run(),
            Command::Report { file } => {
                let report = analysis::report(&mut Input::open(&file)?);
                serde_json::to_writer_pretty(std::io::stdout(), &report)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
