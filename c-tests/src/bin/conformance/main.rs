//! Runs GCC's own libgomp tests on stock libgomp and on gomp-rs, and compares the verdicts.
//!
//! The tests are under the GPL, so they are unpacked into a cache and never enter this tree.

mod build;
mod cache;
mod device;
mod directives;
mod language;
mod release;
mod report;
mod selector;
mod suite;
mod tcl;
mod trial;

use anyhow::{Context, Result, ensure};
use c_tests::Runtime;
use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};
use device::Device;
use indicatif::{ProgressBar, ProgressStyle};
use release::Release;
use report::Summary;
use std::{
    num::NonZeroUsize,
    path::{self, PathBuf},
    process::ExitCode,
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};
use suite::Test;
use trial::Trial;

const SAMPLE: &str = include_str!("sample.txt");

/// Runs GCC's libgomp tests on stock libgomp and on gomp-rs.
///
/// Exits with 1 if a test passes on stock libgomp and fails on gomp-rs, or if none passes on stock.
#[derive(Parser)]
struct Options {
    /// Run only the tests whose names contain one of these, such as `task` or `libgomp.fortran/`
    filters: Vec<String>,
    /// Run only the fixed sample that CI runs
    #[arg(long)]
    sample: bool,
    /// Run GCC 16's tests, from this source tarball, against GCC 16's libgomp
    #[arg(long, value_name = "TARBALL", conflicts_with = "sample")]
    gcc16: Option<PathBuf>,
    /// Run only the target tests, on this kind of device
    #[arg(long)]
    device: Option<Device>,
    /// Try only this scheduler
    #[arg(long)]
    scheduler: Option<Scheduler>,
    /// Set OMP_NUM_THREADS, except for tests that set it themselves
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Record each run on gomp-rs, and require a report whose books balance
    #[arg(long)]
    record: bool,
    /// The limit for one run of one test
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = RangedU64ValueParser::<u64>::new().range(1..=86_400))]
    timeout: u64,
    /// How many tests to build or run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Name the tests that pass or are skipped as well
    #[arg(long, short)]
    verbose: bool,
    /// Where sources and binaries are kept [default: gomp-rs in the user's cache folder]
    #[arg(long, value_name = "FOLDER", env = "GOMP_RS_TEST_CACHE")]
    cache: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scheduler {
    Steal,
    Global,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("conformance: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(options: &Options) -> Result<bool> {
    let default_cache = || Some(dirs::cache_dir()?.join("gomp-rs"));
    let cache = options.cache.clone().or_else(default_cache);
    let cache =
        path::absolute(cache.context("no cache folder: give --cache")?)?.join("conformance");
    let tarball = options.gcc16.clone();
    let release = tarball.map_or(Release::Gcc12, |tarball| Release::Gcc16 { tarball });
    let tree = suite::unpack(&release.tarball()?, &cache)?;
    let mut tests = select(suite::list(&tree, options.device)?, options)?;
    for test in &mut tests {
        release.allow_differences(test);
    }
    let trial = Trial {
        stock: release.libgomp(),
        device: options.device,
        builder: build::Builder::new(release, options.device == Some(Device::Cuda), &tree, &cache)?,
        runtimes: match options.scheduler {
            Some(Scheduler::Steal) => vec![Runtime::Steal],
            Some(Scheduler::Global) => vec![Runtime::Global],
            None => Runtime::OURS.to_vec(),
        },
        threads: options.threads.map(NonZeroUsize::get),
        timeout: Duration::from_secs(options.timeout),
        record: options.record,
    };
    // Built now, so that a compile error ends the run before it starts.
    eprintln!("testing {}", c_tests::library().display());
    if options.record {
        eprintln!("reading traces with {}", c_tests::gomprof().display());
    }
    let summary = judge_all(&tests, &trial, options)?;
    let standard = match options.device {
        Some(Device::Emulated) => "should pass",
        _ => report::ON_STOCK,
    };
    print!("{}", summary.render(&trial.runtimes, standard));
    Ok(summary.conforms())
}

fn select(mut tests: Vec<Test>, options: &Options) -> Result<Vec<Test>> {
    if options.sample {
        tests.retain(|test| SAMPLE.lines().any(|line| line == test.name));
    }
    for filter in &options.filters {
        let matches = tests.iter().any(|test| test.name.contains(filter));
        ensure!(matches, "no test's name contains `{filter}`");
    }
    if !options.filters.is_empty() {
        tests.retain(|test| {
            options
                .filters
                .iter()
                .any(|filter| test.name.contains(filter))
        });
    }
    Ok(tests)
}

fn judge_all(tests: &[Test], trial: &Trial, options: &Options) -> Result<Summary> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(tests.len() as u64).with_style(style);
    let jobs = options
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?;
    let waiting = Mutex::new(tests.iter());
    let next = || waiting.lock().ok()?.next();
    thread::scope(|scope| {
        let (sender, verdicts) = mpsc::channel();
        for _ in 0..jobs.get().min(tests.len()) {
            let sender = sender.clone();
            scope.spawn(move || {
                // Sending fails once an error has ended the run.
                std::iter::from_fn(next).all(|test| sender.send((test, trial.judge(test))).is_ok())
            });
        }
        drop(sender);
        let mut summary = Summary::default();
        for (test, verdict) in verdicts {
            let verdict = verdict.with_context(|| test.name.clone())?;
            let description = report::describe(&test.name, &verdict, options.verbose);
            if !description.is_empty() {
                progress.suspend(|| print!("{description}"));
            }
            summary.add(&test.name, verdict);
            progress.set_message(test.name.clone());
            progress.inc(1);
        }
        progress.finish_and_clear();
        Ok(summary)
    })
}
