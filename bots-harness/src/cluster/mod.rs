//! What recording costs an MPI job, and how a report copes with a large one.

mod replicas;

use std::collections::HashMap;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::cli::Launch;
use crate::layout::{self, Products};
use crate::process::execute;
use crate::statistics::{Ratio, median};
use crate::table::{Style, Table};
use crate::{progress, units};

/// The folder of the programs that need MPI.
pub const FOLDER: &str = "cluster";
/// Each with its size under `--small`.
const PROGRAMS: [(&str, &str); 3] = [("kmeans", "3000"), ("halo", "24"), ("calls", "1000")];

#[derive(Args)]
pub struct Cluster {
    /// MPI's C compiler
    #[arg(long, value_name = "COMMAND", default_value = "mpicc")]
    mpicc: String,
    /// MPI's launcher, with any options
    #[arg(long, value_name = "COMMAND", default_value = "mpirun")]
    mpirun: String,
    #[arg(long, default_value = "2")]
    ranks: NonZeroU16,
    /// The threads of each rank
    #[arg(short, long, default_value = "1")]
    threads: NonZeroU16,
    /// Runs of each program, recorded and not
    #[arg(short = 'n', long, default_value = "7")]
    runs: NonZeroUsize,
    /// Also time the report of this many copies of the halo exchange's ranks; 0 for none
    #[arg(long, value_name = "RANKS", default_value = "1024")]
    replicas: u16,
    /// Use small sizes, which check the answers but are too short to time
    #[arg(long)]
    small: bool,
    #[command(flatten)]
    launch: Launch,
}

/// What a program prints, by name.
struct Figures(HashMap<String, String>);

impl Figures {
    fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.parse().ok()
    }
}

impl Cluster {
    /// Returns the tables.
    pub fn run(&self) -> Result<String> {
        let gomprof = Products::new(self.launch.products.as_deref())?.gomprof()?;
        // On a cluster, the ranks may not see this host's temporary folder.
        std::fs::create_dir_all(layout::binaries())?;
        let scratch = tempfile::tempdir_in(layout::binaries())?;
        let columns = [
            "unrecorded",
            "recorded",
            "added",
            "95% interval",
            "added per call",
        ];
        let mut table = Table::new("Recording an MPI job", &["program"], &columns);
        for (name, small_size) in PROGRAMS {
            let program = self.compile(name, scratch.path())?;
            let mut words = vec![program.into_os_string()];
            words.extend(self.small.then(|| small_size.into()));
            let row = self.measure(name, &gomprof, &words, &scratch.path().join(name));
            table
                .rows
                .push(row.with_context(|| format!("bots-{name}"))?);
        }
        let mut tables = table.draw(Style::Terminal);
        if self.replicas > 0 {
            let (halo, timeout) = (scratch.path().join("halo"), self.launch.timeout);
            let table = replicas::measure(&gomprof, &halo, self.replicas.into(), timeout)?;
            tables += &table.draw(Style::Terminal);
        }
        Ok(tables)
    }

    fn compile(&self, name: &str, folder: &Path) -> Result<PathBuf> {
        let program = folder.join(format!("bots-{name}"));
        let mut mpicc = command(&self.mpicc)?;
        mpicc.args(["-O2", "-g", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-I"]);
        mpicc.arg(layout::workspace().join("include"));
        mpicc.arg(
            layout::sources()
                .join(FOLDER)
                .join(name)
                .with_extension("c"),
        );
        mpicc.args(["-ldl", "-o"]).arg(&program);
        execute(mpicc, self.launch.timeout).with_context(|| format!("{} {name}.c", self.mpicc))?;
        Ok(program)
    }

    /// Leaves the last run's traces in `traces`.
    fn measure(
        &self,
        name: &str,
        gomprof: &Path,
        words: &[std::ffi::OsString],
        traces: &Path,
    ) -> Result<Vec<String>> {
        let (mut times, mut answers, mut calls) = ([Vec::new(), Vec::new()], Vec::new(), None);
        let bar = progress::bar("measuring", self.runs.get());
        for run in 0..self.runs.get() {
            // The two take turns to go first.
            for is_recorded in [run % 2 == 0, run % 2 == 1] {
                let mut job = command(&self.mpirun)?;
                job.env_remove("GOMP_RS_TRACE");
                job.env("OMP_NUM_THREADS", self.threads.to_string());
                job.arg("-n").arg(self.ranks.to_string()).arg(gomprof);
                match is_recorded {
                    true => job.args(["run", "-o"]).arg(traces),
                    false => job.arg("exec"),
                };
                job.arg("--")
                    .args(words)
                    .args(self.small.then_some("--check"));
                let figures = self.figures(job)?;
                let time = figures.number("parallel_seconds");
                times[usize::from(is_recorded)].push(time.context("it printed no time")?);
                answers.push(figures.0.get("answer").cloned());
                calls = figures.number("calls");
            }
            bar.inc(1);
        }
        bar.finish_and_clear();
        answers.dedup();
        ensure!(answers.len() == 1, "its answers differ: {answers:?}");
        Ok(row(name, &times, calls))
    }

    fn figures(&self, job: Command) -> Result<Figures> {
        let outcome = execute(job, self.launch.timeout)?;
        let pairs = outcome.stdout.lines().filter_map(|it| it.split_once(' '));
        Ok(Figures(
            pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        ))
    }
}

fn command(line: &str) -> Result<Command> {
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) = words
        .split_first()
        .with_context(|| format!("{line:?} is no command"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn row(name: &str, [plain, recorded]: &[Vec<f64>; 2], calls: Option<f64>) -> Vec<String> {
    let [before, after] = [plain, recorded].map(|it| median(it.iter().copied()).unwrap_or(0.0));
    let added = |ratio: f64| format!("{:+.1}%", (ratio - 1.0) * 100.0);
    let interval = Ratio::of(plain, &[recorded]).and_then(|ratio| ratio.interval);
    vec![
        name.into(),
        units::duration(before),
        units::duration(after),
        added(after / before),
        interval.map_or(String::new(), |it| it.map(added).join(" to ")),
        calls.map_or(String::new(), |it| {
            format!("{:.0} ns", (after - before) / it * 1e9)
        }),
    ]
}
