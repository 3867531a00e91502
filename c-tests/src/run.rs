//! Runs a program on a chosen runtime, recorded or not.

use std::env;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::compile::Program;
use crate::compiler::Compiler;
use crate::process::{Outcome, execute};
use crate::products::{gcc16, gcc17, gomprof, library, llvm23, scratch_dir};

/// Only a hang should reach this, however loaded the machine.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// The system's libgomp.
    Libgomp,
    /// Ask [`gcc16`] first whether it is installed.
    Libgomp16,
    /// Likewise [`gcc17`].
    Libgomp17,
    /// Debian's libomp 19.
    Libomp,
    /// Ask [`Compiler::is_installed`] first.
    Libomp23,
    /// Ours, with the default scheduler.
    Steal,
    /// Ours, with the classic scheduler.
    Global,
}

impl Runtime {
    pub const OURS: [Self; 2] = [Self::Steal, Self::Global];

    /// The runtime that comes with `compiler`.
    pub fn of(compiler: Compiler) -> Self {
        match compiler {
            Compiler::System => Self::Libgomp,
            Compiler::Gcc16 => Self::Libgomp16,
            Compiler::Gcc17 => Self::Libgomp17,
            Compiler::Llvm19 => Self::Libomp,
            Compiler::Llvm23 => Self::Libomp23,
        }
    }

    /// The shared library's file.
    pub fn path(self) -> PathBuf {
        static LIBGOMP: LazyLock<PathBuf> = LazyLock::new(|| located("gcc", "libgomp.so.1"));
        static LIBOMP: LazyLock<PathBuf> = LazyLock::new(|| located("clang-19", "libomp.so.5"));
        let lib = |prefix: Option<PathBuf>| prefix.expect("the peer is installed").join("lib");
        match self {
            Self::Libgomp => LIBGOMP.clone(),
            Self::Libgomp16 => lib(gcc16()).join("libgomp.so.1"),
            Self::Libgomp17 => lib(gcc17()).join("libgomp.so.1"),
            Self::Libomp => LIBOMP.clone(),
            Self::Libomp23 => lib(llvm23()).join("libomp.so"),
            Self::Steal | Self::Global => library().to_owned(),
        }
    }
}

/// Where `driver` finds `library`.
fn located(driver: &str, library: &str) -> PathBuf {
    let mut command = Command::new(driver);
    command.arg(format!("-print-file-name={library}"));
    let outcome = execute(&mut command, DEFAULT_TIMEOUT);
    outcome.assert_success().stdout.trim_end().into()
}

/// The largest team under a [`runner`]. Valgrind takes minutes over many threads that poll.
pub(crate) const MOST_THREADS_UNDER_RUNNER: usize = 8;

/// The words of `C_TESTS_RUNNER`: a command, such as valgrind, that is to run each test program.
pub(crate) fn runner() -> Option<&'static [String]> {
    static WORDS: OnceLock<Option<Vec<String>>> = OnceLock::new();
    let words = |text: String| text.split_whitespace().map(Into::into).collect();
    (WORDS.get_or_init(|| env::var("C_TESTS_RUNNER").ok().map(words))).as_deref()
}

/// A command that inherits no variable which steers a runtime or the loader, or names a server.
fn clean_command(program: &Path) -> Command {
    const PREFIXES: [&str; 7] = [
        "OMP_",
        "GOMP_",
        "KMP_",
        "LIBOMP_",
        "ACC_",
        "LD_",
        "DEBUGINFOD_",
    ];
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(&name);
        }
    }
    command
}

/// One run of a program, yet to start.
pub struct Run {
    command: Command,
    timeout: Duration,
}

impl Program {
    /// Preloads `runtime`, unless it is ours and the program is linked against ours.
    pub fn on(&self, runtime: Runtime) -> Run {
        let mut run = match runner() {
            Some([tool, options @ ..]) => Self::at(tool).bare().args(options).arg(&self.path),
            _ => self.bare(),
        };
        if !(self.linked && Runtime::OURS.contains(&runtime)) {
            run = run.env("LD_PRELOAD", runtime.path());
        }
        if runtime == Runtime::Global {
            run = run.env("GOMP_RS_SCHEDULER", "global");
        }
        run
    }

    /// Preloads nothing.
    pub fn bare(&self) -> Run {
        Run {
            command: clean_command(&self.path),
            timeout: DEFAULT_TIMEOUT,
        }
    }
}

impl Run {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn threads(self, count: usize) -> Self {
        self.env("OMP_NUM_THREADS", count.to_string())
    }

    pub fn current_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// For a program that is built for ThreadSanitizer, with further `options` of that one's.
    pub fn sanitized(mut self, options: &str) -> Self {
        // It cannot always start on a kernel that spreads mappings widely.
        let fix_addresses = || {
            // SAFETY: it changes only how the child's memory is laid out.
            unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as _) };
            Ok(())
        };
        // SAFETY: the closure makes one system call.
        unsafe { self.command.pre_exec(fix_addresses) };
        self.env("TSAN_OPTIONS", format!("atexit_sleep_ms=0 {options}"))
    }

    /// Has `wrapper`, whose last argument is followed by this command, run it with its variables.
    pub(crate) fn under(self, wrapper: Run) -> Self {
        let mut command = wrapper.command;
        command
            .arg(self.command.get_program())
            .args(self.command.get_args());
        command.envs((self.command.get_envs()).filter_map(|(name, value)| Some((name, value?))));
        Self { command, ..self }
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn run(mut self) -> Outcome {
        execute(&mut self.command, self.timeout)
    }

    /// Runs with `GOMP_RS_TRACE` naming a file in a scratch folder, whatever the exit status.
    pub fn record(self) -> Recorded {
        let dir = scratch_dir();
        let trace = dir.path().join("run.gomptrace");
        let outcome = self.env("GOMP_RS_TRACE", &trace).run();
        Recorded {
            outcome,
            trace,
            dir,
        }
    }
}

/// A recorded run. Its folder is removed when the value is dropped.
pub struct Recorded {
    pub outcome: Outcome,
    pub trace: PathBuf,
    pub dir: TempDir,
}

impl Recorded {
    /// The [`report`] of a run that must have succeeded.
    #[track_caller]
    pub fn report(&self) -> Value {
        self.outcome.assert_success();
        report(&self.trace)
    }
}

/// A run of `gomprof`, to which the caller adds the arguments.
pub fn run_gomprof() -> Run {
    Program::at(gomprof()).bare()
}

/// What `gomprof report TRACE --json` prints.
#[track_caller]
pub fn report(trace: &Path) -> Value {
    let outcome = run_gomprof().arg("report").arg(trace).arg("--json").run();
    serde_json::from_str(&outcome.assert_success().stdout)
        .unwrap_or_else(|error| panic!("{error}: {outcome}"))
}
