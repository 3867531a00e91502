//! What the job's report needs of one rank's trace.

use super::messages::Ends;
use super::pass::{Bounds, Pass, Reading};
use super::report::{JobSite, Rank};
use crate::events::walk;
use crate::input::Input;
use crate::report::seconds;
use instr::{Notice, Process};
use std::path::{Path, PathBuf};

/// The attachment that holds a rank's exit status as a shell gives it, in one byte.
pub const EXIT_TAG: &str = "gomprof.exit.1";

pub struct Survey {
    pub path: PathBuf,
    pub process: Process,
    /// What MPI itself said: the job's id, the rank and the number of ranks.
    pub start: Option<[u64; 3]>,
    pub lanes: usize,
    pub duration: u64,
    /// All but its place on the job's clock.
    pub row: Rank,
    pub sites: Vec<JobSite>,
    pub readings: Vec<Reading>,
    pub ends: Ends,
    pub exit_status: Option<u8>,
    pub aborted: bool,
    /// The MPI call that the trace ends in.
    pub last_call: Option<String>,
    pub is_damaged: bool,
    /// If its events reached the size limit, how long after the start of MPI.
    pub reached_limit: Option<u64>,
    pub site_notices: Vec<String>,
}

impl Survey {
    pub fn take(path: &Path, bounds: Bounds) -> Result<Self, instr::Error> {
        let mut input = Input::of(path, instr::Trace::open(path)?);
        input.shows_progress = false;
        let process = input.trace.process().clone();
        let lanes = input.trace.lanes().len();
        let mut pass = Pass::new(process.rank.unwrap_or(0), lanes, bounds);
        walk(&mut input, &mut pass);
        let (trace, totals) = (&input.trace, &pass.totals);
        let has = |is_it: fn(&Notice) -> bool| trace.notices().iter().any(is_it);
        let is_limited = has(|it| matches!(it, Notice::Limited { .. })) && !pass.has_finalized;
        // Past the limit, MPI's last call has no record.
        let needs_no_stop = pass.start.is_none() || is_limited;
        let duration = trace.duration_nanoseconds();
        Ok(Self {
            row: Rank {
                rank: pass.rank,
                host: process.host.clone(),
                file: path.to_string_lossy().into(),
                cpus: cpus(&process.cpu_mask),
                threads: totals.threads.clamp(1, u32::MAX.into()) as u32,
                finished: pass.has_finalized || trace.is_finished() && needs_no_stop,
                seconds: seconds(totals.all),
                mpi_seconds: seconds(totals.mpi),
                serial_seconds: seconds(totals.serial),
                work_seconds: totals.work / 1e9,
                runtime_seconds: totals.runtime / 1e9,
                mpi_calls: totals.sites.values().map(|tally| tally.calls).sum(),
                sent_bytes: pass.ends.sent_bytes,
                ..Rank::default()
            },
            sites: pass.sites(&input),
            path: path.into(),
            start: pass.start,
            lanes,
            duration,
            readings: pass.readings,
            ends: pass.ends.finish(),
            exit_status: trace.attachment(EXIT_TAG).and_then(<[u8]>::first).copied(),
            aborted: pass.aborted,
            last_call: (pass.last_call.filter(|_| !is_limited))
                .map(|it| input.sites.name(it).into()),
            is_damaged: has(|it| matches!(it, Notice::Damaged { .. }))
                || trace.late_notice().is_some(),
            reached_limit: is_limited.then(|| duration.saturating_sub(pass.start_time)),
            site_notices: input.sites.notices(),
            process,
        })
    }

    pub fn has_rank(&self) -> bool {
        self.start.is_some() || self.process.rank.is_some()
    }

    /// How many ranks its job had, if it knows.
    pub fn job_size(&self) -> Option<u32> {
        let from_mpi = self.start.and_then(|[.., ranks]| ranks.try_into().ok());
        from_mpi.or(self.process.ranks)
    }
}

fn cpus(mask: &[u8]) -> Vec<u32> {
    const MOST_CPUS: usize = 1 << 13;
    let all = 0..(mask.len() * 8).min(MOST_CPUS);
    let allowed = all.filter(|cpu| mask[cpu / 8] >> (cpu % 8) & 1 != 0);
    allowed.map(|cpu| cpu as u32).collect()
}
