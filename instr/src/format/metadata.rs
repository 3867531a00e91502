//! What a trace says about its process, and the payloads that hold it.
//!
//! A reader ignores the bytes after the last value that it knows, so a payload can gain values.

use super::varint::{push, push_bytes, take, take_bytes};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The most arguments of a command line that a trace keeps.
const MAX_ARGUMENTS: usize = 4096;

/// How much the runtime may fold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// A thread that makes events too fast keeps only counts and samples.
    #[default]
    Auto,
    /// Nothing is folded.
    Full,
}

crate::event::coded! {
    /// How a process ended whose trace is complete.
    End {
        /// By `exit` or `_exit`.
        Exited = 0,
        Exec = 1,
        /// It was killed outside every region, as a pool's workers are.
        Stopped = 2,
    }
}

/// The recorded process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// Shared by a recorded process and those that it starts, and by all under one `Run`.
    pub run: u64,
    pub pid: u32,
    /// The MPI rank, if a launcher gave one.
    pub rank: Option<u32>,
    /// The CPUs that the process may use.
    pub cpus: u32,
    /// The wall-clock time from which records count.
    pub start_unix_nanoseconds: u64,
    pub detail: Detail,
    pub scheduler: String,
    pub runtime_version: String,
    pub host: String,
    /// The program and its arguments, 4,096 at most.
    pub command: Vec<String>,
    /// The number of ranks, if the launcher gave it.
    pub ranks: Option<u32>,
    /// The launcher's name for the job, or empty.
    pub job: String,
    /// The `cpus` as a mask, in which CPU 0 is the lowest bit of the first byte.
    pub cpu_mask: Vec<u8>,
}

/// The thread behind a lane.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaneInfo {
    /// The operating system's id; 0 if it was lost.
    pub thread_id: u32,
    /// Why the lane's `Usage` records have no hardware counters, if they have none.
    pub counters_missing: Option<String>,
}

/// A program or library in the recorded process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub path: PathBuf,
    /// It was loaded at `start..end`.
    pub start: u64,
    pub end: u64,
    /// An address in the process, less this, is the address in the file.
    pub bias: u64,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    /// Whether it holds another OpenMP runtime, which has started threads of its own.
    pub is_other_runtime: bool,
    /// That runtime is known to have run regions.
    pub has_started_threads: bool,
    /// When the recorder found it. The first release did not note that.
    pub found_at_ticks: Option<u64>,
}

pub fn take_text(input: &mut &[u8]) -> Option<String> {
    take_bytes(input).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

pub fn take_u32(input: &mut &[u8]) -> Option<u32> {
    take(input)?.try_into().ok()
}

impl Process {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let command = &self.command[..self.command.len().min(MAX_ARGUMENTS)];
        push(&mut out, self.run);
        push(&mut out, self.pid.into());
        push(&mut out, self.rank.map_or(0, |rank| u64::from(rank) + 1));
        push(&mut out, self.cpus.into());
        push(&mut out, self.start_unix_nanoseconds);
        push(&mut out, (self.detail == Detail::Full).into());
        for text in [&self.scheduler, &self.runtime_version, &self.host] {
            push_bytes(&mut out, text.as_bytes());
        }
        push(&mut out, command.len() as u64);
        for argument in command {
            push_bytes(&mut out, argument.as_bytes());
        }
        push(&mut out, self.ranks.unwrap_or(0).into());
        push_bytes(&mut out, self.job.as_bytes());
        push_bytes(&mut out, &self.cpu_mask);
        out
    }

    pub(crate) fn decode(mut payload: &[u8]) -> Option<Self> {
        let input = &mut payload;
        Some(Self {
            run: take(input)?,
            pid: take_u32(input)?,
            rank: take(input)?.checked_sub(1).map(|rank| rank as u32),
            cpus: take_u32(input)?,
            start_unix_nanoseconds: take(input)?,
            detail: if take(input)? == 1 {
                Detail::Full
            } else {
                Detail::Auto
            },
            scheduler: take_text(input)?,
            runtime_version: take_text(input)?,
            host: take_text(input)?,
            command: (0..take(input)?.min(MAX_ARGUMENTS as u64))
                .map(|_| take_text(input))
                .collect::<Option<_>>()?,
            ranks: Some(take_u32(input)?).filter(|&ranks| ranks > 0),
            job: take_text(input)?,
            cpu_mask: take_bytes(input)?.to_vec(),
        })
    }
}

impl LaneInfo {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        push(&mut out, self.thread_id.into());
        push_bytes(
            &mut out,
            self.counters_missing.as_deref().unwrap_or("").as_bytes(),
        );
        out
    }

    pub(crate) fn decode(mut payload: &[u8]) -> Option<Self> {
        Some(Self {
            thread_id: take_u32(&mut payload)?,
            counters_missing: Some(take_text(&mut payload)?).filter(|reason| !reason.is_empty()),
        })
    }
}

impl Module {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        push_bytes(&mut out, self.path.as_os_str().as_bytes());
        for number in [self.start, self.end, self.bias] {
            push(&mut out, number);
        }
        push_bytes(&mut out, &self.build_id);
        push(
            &mut out,
            u64::from(self.is_other_runtime) + u64::from(self.has_started_threads),
        );
        (self.found_at_ticks).inspect(|&ticks| push(&mut out, ticks));
        out
    }

    pub(crate) fn decode(mut payload: &[u8]) -> Option<Self> {
        let input = &mut payload;
        let path = OsStr::from_bytes(take_bytes(input)?).into();
        let (start, end, bias) = (take(input)?, take(input)?, take(input)?);
        let (build_id, runtime) = (take_bytes(input)?.to_vec(), take(input)?);
        Some(Self {
            path,
            start,
            end,
            bias,
            build_id,
            is_other_runtime: runtime >= 1,
            has_started_threads: runtime == 2,
            found_at_ticks: take(input),
        })
    }
}
