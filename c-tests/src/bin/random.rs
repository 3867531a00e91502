//! The long runs of the random programs.

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use c_tests::random::Batch;
use c_tests::{Outcome, Runtime};
use clap::Parser;
use indicatif::ProgressBar;

const PROGRAMS_PER_PROCESS: u64 = 100;
/// Pools fill as larger programs come along, so memory may rise by this factor without a leak.
const ALLOWED_GROWTH: f64 = 1.25;

/// Runs random OpenMP programs, each of which is checked against a serial model
#[derive(Parser)]
enum Command {
    /// Many short processes, with every scheduler, team size and way of recording
    Run {
        #[arg(long, default_value_t = 100_000)]
        programs: u64,
        /// Is rounded down to a multiple of 100
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
    },
    /// One long process for each scheduler, which must neither hang nor grow
    Soak {
        #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
        minutes: u32,
        #[arg(long, default_value_t = 7)]
        threads: usize,
        /// The share of the time for which each process works
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u8).range(1..=100))]
        percent: u8,
    },
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Run {
            programs,
            first_seed,
        } => run(programs, first_seed),
        Command::Soak {
            minutes,
            threads,
            percent,
        } => thread::scope(|scope| {
            let start = |runtime| scope.spawn(move || soak(runtime, minutes, threads, percent));
            let passed = Runtime::OURS
                .map(start)
                .map(|soak| soak.join().unwrap_or(false));
            passed == [true; 2]
        }),
    };
    ExitCode::from(u8::from(!passed))
}

fn run(programs: u64, first_seed: u64) -> bool {
    let first = first_seed / PROGRAMS_PER_PROCESS;
    let batches = programs.div_ceil(PROGRAMS_PER_PROCESS);
    let progress = ProgressBar::new(batches * PROGRAMS_PER_PROCESS);
    let (mut tasks, mut failures) = (0, 0);
    for index in first..first + batches {
        let batch = Batch::nth(index, PROGRAMS_PER_PROCESS);
        match batch.check() {
            Ok(count) => tasks += count,
            Err(complaint) => {
                failures += 1;
                progress.suspend(|| println!("FAILED {batch:?}\n{complaint}"));
            }
        }
        progress.inc(PROGRAMS_PER_PROCESS);
    }
    progress.finish_and_clear();
    let programs = progress.position();
    println!("{programs} programs with {tasks} tasks in {batches} processes: {failures} failed");
    failures == 0
}

fn soak(runtime: Runtime, minutes: u32, threads: usize, percent: u8) -> bool {
    let batch = Batch {
        runtime,
        threads,
        cancellation: true,
        nesting: true,
        ..Batch::nth(0, 0)
    };
    let seconds = u64::from(minutes) * 60;
    let outcome = (batch.prepare().arg("soak"))
        .args([0, seconds, percent.into()].map(|number| number.to_string()))
        .timeout(Duration::from_secs(2 * seconds + 600))
        .run();
    outcome.assert_clean();
    println!("{runtime:?}: {} programs", outcome.number("programs"));
    let measures = ["resident bytes", "heap bytes", "threads"]
        .iter()
        .enumerate();
    let grown = measures.filter(|&(column, name)| {
        let [early, late] = peaks(&outcome, column);
        println!("{runtime:?}: {name} peaked at {early} in the first half, {late} in the second");
        late > early * ALLOWED_GROWTH
    });
    grown.count() == 0
}

/// The highest value of a column of the samples, in each half of the run.
fn peaks(outcome: &Outcome, column: usize) -> [f64; 2] {
    let value = |line: &str| {
        line.strip_prefix("sample ")?
            .split(' ')
            .nth(column)?
            .parse()
            .ok()
    };
    let samples: Vec<f64> = outcome.stdout.lines().filter_map(value).collect();
    let (early, late) = samples.split_at(samples.len() / 2);
    [early, late].map(|half| half.iter().copied().reduce(f64::max).expect("samples"))
}
