//! The commands that record a program: `run` and `scale`.

use super::complete::store_names;
use super::launch::{Program, TIMED_OUT};
use super::rank::Rank;
use super::values::{count, time_limit};
use super::{output, say};
use crate::analysis::{self, Baseline, Lifetime, Options, study};
use crate::report::Report;
use crate::tree::{self, ProcessTree};
use crate::units::plural;
use crate::{text, view};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

#[derive(Args)]
pub struct RunArgs {
    /// The trace to write, or in an MPI job the folder for all ranks' traces; %p is the process id,
    /// %r the rank [default: PROGRAM.gomptrace, or PROGRAM.gompjob]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// First run on one thread, and take that for the sequential time
    #[arg(long)]
    baseline: bool,
    /// Run N times, and add means and spread; the last run's trace is kept
    #[arg(long, value_name = "N", default_value = "1", value_parser = count)]
    repeat: u32,
    /// Kill the program after this long, as in 30s or 5m, and report where each thread was
    #[arg(long, value_name = "TIME", value_parser = time_limit)]
    timeout: Option<Duration>,
    /// Take no samples of call stacks, and so give no times by function
    #[arg(long)]
    no_samples: bool,
    #[command(flatten)]
    program: Program,
}

#[derive(Args)]
pub struct ScaleArgs {
    /// The thread counts [default: 1, 2, 4 and so on, up to the CPUs]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = count)]
    threads: Vec<u32>,
    /// Run each count N times, and take the median run
    #[arg(long, value_name = "N", default_value = "1", value_parser = count)]
    repeat: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write the result as a web page
    #[arg(long, value_name = "PAGE")]
    html: Option<PathBuf>,
    /// Take no samples of call stacks
    #[arg(long)]
    no_samples: bool,
    #[command(flatten)]
    program: Program,
}

/// Runs one program any number of times.
struct Recorder<'a> {
    program: &'a Program,
    timeout: Option<Duration>,
    no_samples: bool,
    /// Standard input, if it is a file, and where each run starts to read it.
    input: Option<(File, u64)>,
}

struct Recording {
    code: u8,
    /// `None` if the command did not start.
    pid: Option<u32>,
    lifetime: Lifetime,
    /// The name that stands for all its traces.
    name: PathBuf,
    /// In the order in which they started.
    members: Vec<instr::Member>,
}

impl Recording {
    fn open(&self) -> Result<ProcessTree> {
        let name = match &self.members[..] {
            [only] => &only.path,
            _ => &self.name,
        };
        let traces = self.members.iter().map(|it| it.path.clone());
        ProcessTree::of(name, traces.collect())
    }

    /// Stores what only the launcher knows in the trace of its own process, or else the first.
    fn store(&self, program: &Program, baseline: Option<&Baseline>) -> std::io::Result<()> {
        let own = (self.members.iter()).find(|it| Some(it.process.pid) == self.pid);
        let trace = &own.unwrap_or(&self.members[0]).path;
        let is_alone = self.members.len() == 1;
        self.lifetime.store(trace)?;
        if own.is_none() {
            tree::store_command(&program.words(), trace)?;
        }
        match baseline {
            Some(baseline) if is_alone => baseline.store(trace),
            Some(baseline) => baseline.store_for_run(trace),
            None => Ok(()),
        }
    }

    /// Analyses the new traces, and stores in them what they need to read the same anywhere.
    fn complete(&self, program: &Program, baseline: Option<&Baseline>) -> Result<Report> {
        if let Err(error) = self.store(program, baseline) {
            say(format!("cannot add to {}: {error}", self.name.display()));
        }
        store_names(&mut self.open()?)
    }
}

impl<'a> Recorder<'a> {
    fn new(program: &'a Program, timeout: Option<Duration>, no_samples: bool) -> Self {
        let input = std::io::stdin()
            .as_fd()
            .try_clone_to_owned()
            .map(File::from);
        let input = input.and_then(|mut file| file.stream_position().map(|start| (file, start)));
        Self {
            program,
            timeout,
            no_samples,
            input: input.ok(),
        }
    }

    fn record(&self, path: &Path, mut command: Command) -> Result<Recording> {
        let run = instr::Run::new(path).context("cannot name the trace")?;
        run.configure(&mut command);
        command.envs(self.no_samples.then_some(("GOMP_RS_SAMPLES", "0")));
        if let Some((file, start)) = &self.input {
            (&*file).seek(SeekFrom::Start(*start))?;
        }
        let replaced = run.predecessors();
        let started = Instant::now();
        let exit = self.program.supervise(&mut command, self.timeout)?;
        let lifetime = Lifetime::new(started.elapsed());
        if exit.has_timed_out {
            kill_recording_processes(&run);
        }
        let members = run.members().unwrap_or_default();
        // If a signal or the timeout ended the command, its workers were not stopped on purpose.
        for (trace, error) in instr::settle(&members, exit.code < TIMED_OUT) {
            say(format!("cannot complete {}: {error}", trace.display()));
        }
        // A run replaces the one before it as a whole, as a trace does.
        for earlier in replaced.iter().filter(|_| !members.is_empty()) {
            if let Err(error) = earlier.remove() {
                say(format!("cannot remove {}: {error}", earlier.path.display()));
            }
        }
        Ok(Recording {
            code: exit.code,
            pid: exit.pid,
            lifetime,
            name: run.name(),
            members,
        })
    }

    /// Records the program as the user gave it, and says why if that leaves no trace.
    fn record_as_given(&self, path: &Path) -> Result<Recording> {
        let recording = self.record(path, self.program.command()?)?;
        if recording.members.is_empty() && recording.pid.is_some() {
            say(format!(
                "nothing was recorded: {}",
                self.program.why_no_trace()
            ));
            if instr::is_trace(path) {
                say(format!("{} is from an earlier run", path.display()));
            }
        }
        Ok(recording)
    }

    /// Runs on `threads` with the program's output discarded, and keeps only the report.
    fn measure(&self, threads: u32, options: &Options) -> Result<Report> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut command = self.program.command()?;
        command.env("OMP_NUM_THREADS", threads.to_string());
        command.env("OMP_THREAD_LIMIT", threads.to_string());
        command.stdout(Stdio::null());
        let recording = self.record(&folder.path().join("run.gomptrace"), command)?;
        let (run, code) = (plural(threads.into(), "thread"), recording.code);
        let stops = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
        if stops.contains(&(i32::from(code) - 128)) {
            // Whoever stopped this run does not want the next.
            drop(folder);
            std::process::exit(code.into());
        }
        ensure!(code == 0, "the run on {run} failed with status {code}");
        if recording.members.is_empty() {
            ensure!(
                threads == 1,
                "the run on {run} left no trace: {}",
                self.program.why_no_trace()
            );
            // A program may do without OpenMP when it is told to use one thread.
            return Ok(Report {
                threads,
                process_seconds: Some(recording.lifetime.seconds),
                ..Report::default()
            });
        }
        recording.store(self.program, None)?;
        Ok(analysis::report_of_run(&mut recording.open()?, options)?)
    }
}

/// The program may be a script, whose children would otherwise stay hung.
fn kill_recording_processes(run: &instr::Run) {
    const PAUSE: Duration = Duration::from_millis(10);
    // A process gives up its trace a moment after the signal.
    for _ in 0..200 {
        let processes = run.recording_processes();
        if processes.is_empty() {
            break;
        }
        for id in processes {
            // SAFETY: the call takes only numbers.
            unsafe { libc::kill(id.cast_signed(), libc::SIGKILL) };
        }
        std::thread::sleep(PAUSE);
    }
}

/// A run may take hours, so it is not started if it cannot be recorded.
fn ensure_writable(pattern: &Path) -> Result<()> {
    let run = instr::Run::new(pattern).context("cannot name the trace")?;
    why_unwritable(&run.path()).map_or(Ok(()), |reason| {
        bail!(
            "cannot write {}: {reason}; name another place with -o",
            pattern.display()
        )
    })
}

fn why_unwritable(trace: &Path) -> Option<String> {
    let folder = std::path::absolute(trace).ok()?.parent()?.to_owned();
    Some(match trace.metadata() {
        Ok(metadata) if !metadata.is_file() => "it is no regular file".into(),
        Ok(metadata) if metadata.len() > 0 && !instr::is_trace(trace) => {
            "it holds something that is not a trace".into()
        }
        Ok(_) => File::options().append(true).open(trace).err()?.to_string(),
        Err(_) if !folder.is_dir() || trace.as_os_str().as_bytes().ends_with(b"/") => {
            "there is no such folder".into()
        }
        Err(_) => tempfile::tempfile_in(folder).err()?.kind().to_string(),
    })
}

impl RunArgs {
    /// A job's folder has another default than a trace, so that neither is in the other's way.
    fn output(&self, extension: &str) -> PathBuf {
        let name = self.program.name().file_name().unwrap_or_default();
        let default = format!("{}.{extension}", name.to_string_lossy().replace('%', "%%"));
        self.output.clone().unwrap_or(default.into())
    }

    pub fn run(&self) -> Result<ExitCode> {
        let path = self.output("gomptrace");
        ensure!(
            !output::is_stdout(&path),
            "a trace cannot go to stdout: name a file with -o"
        );
        let recorder = Recorder::new(&self.program, self.timeout, self.no_samples);
        if let Some(rank) = Rank::of(&self.output("gompjob")) {
            return self.run_rank(&recorder, &rank);
        }
        ensure_writable(&path)?;
        let baseline = self
            .baseline
            .then(|| recorder.measure(1, &Options::default()));
        let baseline = baseline.and_then(|run| {
            run.inspect_err(|error| say(format!("no baseline: {error:#}")))
                .ok()
        });
        let baseline = baseline.as_ref().map(Baseline::of);
        let (mut reports, mut code) = (Vec::new(), 0);
        for _ in 0..self.repeat {
            let recording = recorder.record_as_given(&path)?;
            code = recording.code;
            if recording.members.is_empty() {
                break;
            }
            // The program has run, so its status stands whatever becomes of the report.
            match recording.complete(&self.program, baseline.as_ref()) {
                Ok(report) => reports.push(report),
                Err(error) => say(format!("{error:#}")),
            }
            if code != 0 {
                break;
            }
        }
        if let Some(last) = reports.last() {
            output::print_on_stderr(&format!("\n{}", text::summary::render(last)));
        }
        if reports.len() > 1 {
            output::print_on_stderr(&format!("\n{}", text::study::repeated(&reports)));
        }
        Ok(code.into())
    }

    fn run_rank(&self, recorder: &Recorder, rank: &Rank) -> Result<ExitCode> {
        ensure!(
            !self.baseline && self.repeat == 1,
            "a rank of an MPI job can run only once, so it takes neither --baseline nor --repeat"
        );
        ensure_writable(&rank.pattern)?;
        let recording = recorder.record_as_given(&rank.pattern)?;
        for member in &recording.members {
            Rank::store_exit(&member.path, recording.code);
        }
        if let Some(first) = recording.members.first() {
            if let Err(error) = recording.complete(&self.program, None) {
                say(format!("{error:#}"));
            }
            rank.say_what_next(&first.path);
        }
        Ok(recording.code.into())
    }
}

impl ScaleArgs {
    fn thread_counts(&self) -> Vec<u32> {
        let mut counts = self.threads.clone();
        if counts.is_empty() {
            let cpus = std::thread::available_parallelism().map_or(1, |it| it.get() as u32);
            counts.extend((0..=cpus.ilog2()).map(|power| 1 << power).chain([cpus]));
        }
        counts.sort_unstable();
        counts.dedup();
        counts
    }

    pub fn run(&self) -> Result<()> {
        let recorder = Recorder::new(&self.program, None, self.no_samples);
        let options = Options {
            thread_counts: self.thread_counts(),
            ..Options::default()
        };
        let mut runs = Vec::new();
        for &threads in &options.thread_counts {
            say(format!("running on {}", plural(threads.into(), "thread")));
            let reports = (0..self.repeat).map(|_| recorder.measure(threads, &options));
            let mut reports = reports.collect::<Result<Vec<_>>>()?;
            reports.sort_by(|a, b| a.run_seconds().total_cmp(&b.run_seconds()));
            runs.push((threads, reports.swap_remove((reports.len() - 1) / 2)));
        }
        let is_recorded = |(_, report): &(u32, Report)| !report.file.is_empty();
        ensure!(
            runs.iter().any(is_recorded),
            "nothing was recorded: {}",
            self.program.why_no_trace()
        );
        let scale = study::scale(&runs);
        output::print_as(self.json, &scale, text::study::scale)?;
        output::save_page(self.html.as_deref(), &[], || view::scale_page(&scale))
    }
}
