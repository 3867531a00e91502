//! Runs one command to its end or its time-out, and takes its times and memory.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result, bail, ensure};

/// How the error of a time-out starts. The limit follows.
pub const TIMED_OUT: &str = "timed out after ";

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    /// Never less than this process's own, which Linux carries across `exec`.
    pub peak_bytes: f64,
}

/// Anything but a successful exit in time is an error.
pub fn execute(mut command: Command, timeout: Duration) -> Result<Outcome> {
    // Files, not pipes: nothing has to wake up to read them while the benchmark runs.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).process_group(0);
    command.stdout(stdout.try_clone()?);
    command.stderr(stderr.try_clone()?);
    // Ctrl-C does not reach another process group, so have the child end with us.
    // SAFETY: the closure makes one system call, which is async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
    let start = Instant::now();
    let child = command.spawn().context("cannot start the program")?;
    let pid = child.id() as libc::pid_t;

    let (finished, finish) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        let late = finish.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
        if late {
            // SAFETY: no memory is involved, and the group is the one that was made above.
            unsafe { libc::kill(-pid, libc::SIGKILL) };
        }
        late
    });
    let (status, usage) = reap(pid)?;
    let wall_seconds = start.elapsed().as_secs_f64();
    drop(finished);
    let timed_out = watchdog.join().expect("the watchdog does not panic");
    ensure!(!timed_out, "{TIMED_OUT}{timeout:?}");

    let stderr = text(stderr)?;
    if !status.success() {
        match stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(last_words) => bail!("{status}: {last_words}"),
            None => bail!("{status}"),
        }
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
    Ok(Outcome {
        stdout: text(stdout)?,
        stderr,
        wall_seconds,
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as f64 * 1024.0,
    })
}

fn reap(pid: libc::pid_t) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers.
    let mut usage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals.
    while unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((ExitStatus::from_raw(status), usage))
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
