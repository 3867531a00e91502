//! Runs GCC's and LLVM's own runtime tests on their stock runtimes and on gomp-rs, and compares the
//! verdicts.

mod books;
mod cache;
mod comparison;
mod gcc;
mod llvm;
mod report;
mod verdict;

use anyhow::{Context, Result, bail, ensure};
use c_tests::Runtime;
use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};
use comparison::{Comparison, Job};
use gcc::{Device, Interface, Release};
use indicatif::{ProgressBar, ProgressStyle};
use report::Summary;
use std::{
    num::NonZeroUsize,
    path::{self, Path, PathBuf},
    process::ExitCode,
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

/// Runs GCC's libgomp tests and LLVM's libomp tests, on those runtimes and on gomp-rs.
///
/// Exits with 1 if a test passes on its stock runtime and fails on gomp-rs, or if none of a suite's
/// passes on stock.
#[derive(Parser)]
struct Options {
    /// Run only the tests whose names contain one of these, such as `task` or `libgomp.fortran/`
    filters: Vec<String>,
    /// Run only this suite
    #[arg(long, conflicts_with = "device")]
    suite: Option<Suite>,
    /// Run only the fixed sample that CI runs
    #[arg(long)]
    sample: bool,
    /// Run only GCC 16's tests, from this source tarball, against GCC 16's libgomp
    #[arg(long, value_name = "TARBALL", conflicts_with = "sample")]
    gcc16: Option<PathBuf>,
    /// Run only GCC 16's tests, built by GCC 17 and against its libgomp
    #[arg(long, conflicts_with_all = ["sample", "gcc16"])]
    gcc17: bool,
    /// Run only GCC's target tests, on this kind of device
    #[arg(long)]
    device: Option<Device>,
    /// Run only GCC's tests, built for ThreadSanitizer, which must report only the listed races
    #[arg(long, conflicts_with_all = ["suite", "gcc16", "gcc17"])]
    sanitize: bool,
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

impl Options {
    fn release(&self) -> Release {
        match self.gcc16.clone() {
            Some(tarball) if self.device.is_some_and(Device::needs_image) => {
                Release::OffloadingGcc16 { tarball }
            }
            Some(tarball) => Release::Gcc16 { tarball },
            None if self.gcc17 => Release::Gcc17,
            None => Release::Gcc12,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// GCC's tests of OpenMP
    Gcc,
    /// GCC's tests of OpenACC, on the host
    Openacc,
    Llvm,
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
    let comparison = Comparison {
        runtimes: match options.scheduler {
            Some(Scheduler::Steal) => vec![Runtime::Steal],
            Some(Scheduler::Global) => vec![Runtime::Global],
            None => Runtime::OURS.to_vec(),
        },
        threads: options.threads.map(NonZeroUsize::get),
        timeout: Duration::from_secs(options.timeout),
        record: options.record,
        sanitize: options.sanitize,
    };
    let suites = select(&comparison, &cache, options)?;
    // Built now, so that a compile error ends the run before it starts.
    eprintln!("testing {}", c_tests::library().display());
    if options.record {
        eprintln!("reading traces with {}", c_tests::gomprof().display());
    }
    let mut conforms = !suites.is_empty();
    for (suite, tests) in suites {
        let summary = judge_all(&tests, options)?;
        let standard = match (suite, options.device) {
            _ if options.sanitize => "should pass",
            (_, Some(Device::Emulated)) => "should pass",
            (Suite::Gcc | Suite::Openacc, _) => "pass on stock libgomp",
            (Suite::Llvm, _) => "pass on stock libomp",
        };
        print!("{}", summary.render(&comparison.runtimes, standard));
        conforms &= summary.conforms();
    }
    Ok(conforms)
}

/// The tests that `options` ask for, in each suite that has any.
fn select<'a>(
    comparison: &'a Comparison,
    cache: &Path,
    options: &Options,
) -> Result<Vec<(Suite, Vec<Job<'a>>)>> {
    let gcc_only =
        (options.gcc16.is_some() || options.gcc17 || options.device.is_some() || options.sanitize)
            .then_some(Suite::Gcc);
    let only = options.suite.or(gcc_only);
    let mut suites = Vec::new();
    for suite in only.map_or(Suite::value_variants().to_vec(), |suite| vec![suite]) {
        let of_gcc = |it| gcc::jobs(comparison, cache, options.release(), it, options.device);
        let (mut tests, sample) = match suite {
            Suite::Gcc => (of_gcc(Interface::OpenMp)?, gcc::SAMPLE),
            Suite::Openacc => (of_gcc(Interface::OpenAcc)?, gcc::OPENACC_SAMPLE),
            Suite::Llvm if gcc_only.is_some() => bail!("GCC does not build LLVM's tests"),
            Suite::Llvm => (llvm::jobs(comparison, cache)?, llvm::SAMPLE),
        };
        let filters = &options.filters;
        tests.retain(|test| !options.sample || sample.lines().any(|line| line == test.name));
        tests.retain(|test| filters.is_empty() || filters.iter().any(|it| test.name.contains(it)));
        if !tests.is_empty() {
            suites.push((suite, tests));
        }
    }
    for filter in &options.filters {
        let mut tests = suites.iter().flat_map(|(_, tests)| tests);
        let matches = tests.any(|test| test.name.contains(filter));
        ensure!(matches, "no test's name contains `{filter}`");
    }
    Ok(suites)
}

fn judge_all(tests: &[Job], options: &Options) -> Result<Summary> {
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
                std::iter::from_fn(next).all(|test| sender.send((test, (test.judge)())).is_ok())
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
