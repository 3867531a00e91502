//! Starts the user's program and sees it to its end.

use super::{library, say, sigpipe};
use anyhow::{Result, anyhow};
use clap::Args;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// As `timeout` and the shells have them.
pub const TIMED_OUT: u8 = 124;
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// A killed program's trace lacks what its flusher has not yet written.
const FLUSH_TIME: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Program {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

/// How a program ended.
pub struct Exit {
    pub code: u8,
    /// `None` if it could not be started.
    pub pid: Option<u32>,
    pub has_timed_out: bool,
}

impl Program {
    pub fn name(&self) -> &Path {
        self.words[0].as_ref()
    }

    pub fn words(&self) -> Vec<String> {
        self.words
            .iter()
            .map(|it| it.to_string_lossy().into())
            .collect()
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.name());
        command.args(&self.words[1..]);
        library::preload(&mut command)?;
        sigpipe::pass_on(&mut command);
        Ok(command)
    }

    pub fn exec(&self) -> Result<ExitCode> {
        let mut command = self.command()?;
        if let Some(reason) = self.why_out_of_reach() {
            say(reason);
        }
        Ok(self.failed_to_start(&command.exec()).code.into())
    }

    /// The usual mistake behind an error that does not name it.
    fn hint(&self, error: &io::Error) -> Option<String> {
        let name = self.name().to_string_lossy();
        Some(match error.raw_os_error()? {
            libc::ENOEXEC => "a script needs a first line such as #!/bin/sh".into(),
            libc::ENOENT if which::which(self.name()).is_ok() => {
                "its interpreter is missing, or its first line ends in CR LF".into()
            }
            libc::ENOENT if self.name().is_file() => format!("try ./{name}"),
            libc::ENOENT if name.contains('=') => "to set a variable, put `env` before it".into(),
            _ => return None,
        })
    }

    pub fn cannot_start(&self, error: &io::Error) -> anyhow::Error {
        let name = self.name().display();
        let hint = self.hint(error).map(|hint| format!("; {hint}"));
        anyhow!("cannot run {name}: {error}{}", hint.unwrap_or_default())
    }

    fn failed_to_start(&self, error: &io::Error) -> Exit {
        let is_missing = error.kind() == ErrorKind::NotFound;
        say(self.cannot_start(error));
        Exit {
            code: if is_missing {
                NOT_FOUND
            } else {
                CANNOT_EXECUTE
            },
            pid: None,
            has_timed_out: false,
        }
    }

    /// Outlives a Ctrl-C, which the terminal also sends to the program, so as to report on it.
    pub fn supervise(&self, command: &mut Command, limit: Option<Duration>) -> Result<Exit> {
        let _watch = Watch::begin()?;
        let mut signals = Signals::new(ending_signals())?;
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => return Ok(self.failed_to_start(&error)),
        };
        // Only now, so that the program inherits any of these that are ignored.
        for signal in [SIGCHLD, SIGUSR1, SIGUSR2] {
            signals.add_signal(signal)?;
        }
        if let Some(limit) = limit {
            let handle = signals.handle();
            std::thread::spawn(move || {
                std::thread::sleep(limit.max(FLUSH_TIME));
                handle.close();
            });
        }
        let code = loop {
            if let Some(status) = child.try_wait()? {
                if let Some(signal) = status.signal() {
                    say(format!("{} ended by {status}", self.name().display()));
                    break 128 + signal as u8;
                }
                break status.code().unwrap_or_default() as u8;
            }
            if signals.is_closed() {
                child.kill()?;
                child.wait()?;
                say(format!(
                    "{} was killed at the timeout",
                    self.name().display()
                ));
                break TIMED_OUT;
            }
            // Batch systems ask for a checkpoint with the last two.
            for signal in signals
                .wait()
                .filter(|it| [SIGTERM, SIGHUP, SIGUSR1, SIGUSR2].contains(it))
            {
                // SAFETY: the child has not been waited for, so the id is still its own.
                unsafe { libc::kill(child.id() as libc::pid_t, signal) };
            }
        };
        Ok(Exit {
            code,
            pid: Some(child.id()),
            has_timed_out: code == TIMED_OUT && signals.is_closed(),
        })
    }

    fn inspect<T>(&self, look: impl FnOnce(&ElfFile64<Endianness>) -> T) -> Option<T> {
        let file = std::fs::File::open(which::which(self.name()).ok()?).ok()?;
        // SAFETY: the bytes are only parsed, and the map ends with this call.
        let map = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        Some(look(&ElfFile64::parse(&*map).ok()?))
    }

    fn why_out_of_reach(&self) -> Option<String> {
        let name = self.name().display();
        let has_loader = self.inspect(|elf| {
            let mut headers = elf.elf_program_headers().iter();
            headers.any(|it| it.p_type(elf.endian()) == object::elf::PT_INTERP)
        })?;
        let mode = which::which(self.name())
            .ok()?
            .metadata()
            .ok()?
            .permissions()
            .mode();
        if !has_loader {
            Some(format!(
                "{name} is statically linked, so its OpenMP runtime cannot be replaced: link it \
                 without -static"
            ))
        } else {
            (mode & (libc::S_ISUID | libc::S_ISGID) != 0).then(|| {
                format!("{name} is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD")
            })
        }
    }

    /// Why a run of the program left no trace.
    pub fn why_no_trace(&self) -> String {
        let name = self.name().display();
        let uses = |prefix: &str| {
            self.inspect(|elf| {
                let mut symbols = elf.dynamic_symbols().chain(elf.symbols());
                let symbol = symbols.find(|it| it.name().is_ok_and(|it| it.starts_with(prefix)));
                symbol.map(|symbol| symbol.is_undefined())
            })
            .flatten()
        };
        self.why_out_of_reach()
            .unwrap_or_else(|| match uses("GOMP_").or_else(|| uses("__kmpc_")) {
                Some(true) => format!("{name} ended before its first OpenMP construct"),
                Some(false) => {
                    format!("{name} has a static copy of its OpenMP runtime: link that dynamically")
                }
                None => format!("{name} made no OpenMP call: was it built with -fopenmp?"),
            })
    }
}

/// The signals that would end `gomprof`: not those that are ignored, as under `nohup`.
pub fn ending_signals() -> impl Iterator<Item = libc::c_int> {
    [SIGINT, SIGQUIT, SIGTERM, SIGHUP]
        .into_iter()
        .filter(|&signal| !sigpipe::is_ignored(signal))
}

/// A handler cannot be removed, so outside a watch the signals get their default action back.
struct Watch(&'static Arc<AtomicBool>);

impl Watch {
    fn begin() -> io::Result<Self> {
        static IS_UNWATCHED: OnceLock<Arc<AtomicBool>> = OnceLock::new();
        let is_first = IS_UNWATCHED.get().is_none();
        let flag = IS_UNWATCHED.get_or_init(Arc::default);
        flag.store(false, Ordering::SeqCst);
        for signal in ending_signals().filter(|_| is_first) {
            signal_hook::flag::register_conditional_default(signal, flag.clone())?;
        }
        Ok(Self(flag))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}
