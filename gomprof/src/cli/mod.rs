//! The command line.

mod block;
mod complete;
mod condition;
mod install;
mod job;
mod launch;
mod library;
mod output;
mod rank;
mod read;
mod record;
mod selection;
mod sigpipe;
mod tune;
mod values;
mod view;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  gomprof run -- ./app input          record ./app, and print where its time went
  gomprof run --baseline -- ./app     the same, with the speedup over one thread
  gomprof report app.gomptrace --sites
  gomprof view app.gomptrace          see the run on a timeline, in a browser
  gomprof whatif app.gomptrace --site solve.c:42 --speedup 2
  gomprof scale -- ./app              see which loss grows with the threads
  gomprof tune -- ./app               find the variables under which ./app runs fastest
  mpirun gomprof run -o job -- ./app  record each rank; then: gomprof report job
  gomprof exec -- ./app               run on the gomp-rs runtime, recording nothing";

/// Tells why an OpenMP program does not scale.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Record a program, print its report on stderr, and exit with its status
    Run(record::RunArgs),
    /// Print the report of a trace
    Report(read::ReportArgs),
    /// Show a trace as a web page, with a timeline
    View(view::View),
    /// Predict the run with one site faster, or split among more tasks
    Whatif(read::WhatIfArgs),
    /// Run a program on more and more threads, and show which loss grows
    Scale(record::ScaleArgs),
    /// Search for the OpenMP variables under which a program runs fastest, by running it many times
    Tune(tune::TuneArgs),
    /// Compare two traces by site
    Diff(read::DiffArgs),
    /// Write a trace as Perfetto, CSV, DOT or OTF2
    Export(read::ExportArgs),
    /// Run a program on the gomp-rs runtime, recording nothing
    Exec(launch::Program),
    /// Measure each device's launches and copies, and the size from which it beats the CPUs
    Calibrate,
    /// Print the compiler flags that link a program against the runtime
    Flags,
    /// Install gomprof, the runtime and the files for building against it
    Install(install::Install),
    #[command(hide = true)]
    Complete(block::Complete),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        let done = match self.command {
            Command::Run(args) => return args.run(),
            Command::Report(args) => return args.run(),
            Command::View(view) => return view.run(),
            Command::Tune(args) => return args.run(),
            Command::Exec(program) => return program.exec(),
            Command::Whatif(args) => args.run(),
            Command::Scale(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Export(args) => args.run(),
            Command::Calibrate => crate::calibrate::calibrate(&library::path()?, output::print),
            Command::Flags => library::print_flags(),
            Command::Install(args) => args.run(),
            Command::Complete(args) => args.run(),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

/// Tells the user something on stderr.
pub fn say(message: impl std::fmt::Display) {
    let message = message.to_string();
    output::print_on_stderr(&format!("gomprof: {}\n", crate::units::printable(&message)));
}
