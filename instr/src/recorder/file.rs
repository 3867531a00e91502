//! The trace's file: claimed so that no two processes share it, and checked before every write.

use super::descriptor::{above_standard_streams, identity};
use crate::Process;
use crate::naming::Pattern;
use crate::reader::{open_without_waiting, peek_process};
use crate::writer::Sink;
use host_process::signals::quietly;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub struct TraceFile {
    /// The program may have closed the descriptor and reused its number.
    file: ManuallyDrop<File>,
    identity: (u64, u64),
    path: PathBuf,
}

impl TraceFile {
    /// Empties and takes the file, unless a live process or an earlier one of `run` has it.
    pub fn claim(path: &Path, run: u64) -> io::Result<Option<Self>> {
        let file = open(path, true)?;
        let kind = file.metadata()?.file_type();
        if kind.is_file() {
            if !try_lock(&file) || peek_process(&file).is_some_and(|process| process.run == run) {
                return Ok(None);
            }
            let mut head = [0; crate::format::MAGIC.len()];
            let length = file.read_at(&mut head, 0)?;
            if head[..length] != crate::format::MAGIC[..length] {
                return Err(io::Error::other("it holds something that is not a trace"));
            }
            file.set_len(0)?;
        } else if !kind.is_char_device() {
            return Err(io::Error::other("not a regular file"));
        }
        let identity = identity(&file)?;
        Ok(Some(Self {
            file: ManuallyDrop::new(file),
            identity,
            path: path.into(),
        }))
    }

    /// The plain name is for a run's `first` process. A child that was quicker gets one with its id.
    pub fn vacate(pattern: &Pattern, first: &Process) {
        let plain = pattern.expand(first.pid, first.rank);
        let holder = open_without_waiting(&plain)
            .ok()
            .and_then(|it| peek_process(&it));
        if let Some(child) = holder.filter(|it| it.run == first.run && it.pid != first.pid)
            && let Some(free) =
                (pattern.candidates(child.pid, child.rank, true)).find(|it| !it.exists())
        {
            let _ = std::fs::rename(plain, free);
        }
    }

    fn is_ours(&self, file: &File) -> bool {
        identity(file).is_ok_and(|found| found == self.identity)
    }

    fn reopen(&mut self) -> io::Result<()> {
        let file = open(&self.path, false)
            .ok()
            .filter(|file| self.is_ours(file));
        let file = file
            .ok_or_else(|| io::Error::other("the program closed it, and it cannot be reopened"))?;
        try_lock(&file);
        self.file = ManuallyDrop::new(file);
        Ok(())
    }
}

impl Write for TraceFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_ours(&self.file) {
            self.reopen()?;
        }
        match quietly(|| self.file.write(bytes)) {
            // Closed since the check; `write_all` will try again.
            Err(error) if error.raw_os_error() == Some(libc::EBADF) => {
                self.reopen().and(Err(io::ErrorKind::Interrupted.into()))
            }
            result => result,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for TraceFile {
    fn position(&mut self) -> io::Result<u64> {
        self.file.stream_position()
    }

    fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let attempt = |file: &File| {
            // Linux ignores the offset while the descriptor appends.
            set_flags(file, 0)?;
            let written = quietly(|| file.write_all_at(bytes, offset));
            set_flags(file, libc::O_APPEND).and(written)
        };
        loop {
            match self.is_ours(&self.file).then(|| attempt(&self.file)) {
                Some(Err(error)) if error.raw_os_error() == Some(libc::EBADF) => {}
                Some(result) => return result,
                None => {}
            }
            self.reopen()?;
        }
    }
}

fn set_flags(file: &File, flags: libc::c_int) -> io::Result<()> {
    // SAFETY: the call takes only numbers.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, flags) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

impl Drop for TraceFile {
    fn drop(&mut self) {
        if self.is_ours(&self.file) {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .append(true)
        .create(create)
        .custom_flags(libc::O_NOCTTY);
    above_standard_streams(options.open(path)?.into()).map(File::from)
}

/// False only if another process holds the lock: some cluster file systems have no locks. Unlike
/// `flock`, this kind does not pass to a forked child.
fn try_lock(file: &File) -> bool {
    // SAFETY: a zeroed `flock` covers the whole file, and it outlives the call.
    let status = unsafe {
        let lock = libc::flock {
            l_type: libc::F_WRLCK as _,
            ..std::mem::zeroed()
        };
        libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &lock)
    };
    status == 0
        || !matches!(
            io::Error::last_os_error().raw_os_error(),
            Some(libc::EAGAIN | libc::EACCES)
        )
}
