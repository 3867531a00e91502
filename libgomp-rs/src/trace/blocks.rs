//! Records blocks of a run: in the process that leads them, and in the workers that follow it.

use super::Tracer;
use super::process::{change, start, stop};
use host_process::fork::Inherited;
use instr::recorder::{self, Block, Leader};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A worker that has been stopped never finishes its trace.
const LONGEST_WAIT_FOR_WORKERS: Duration = Duration::from_secs(2);

/// This process, or one that started it.
static LEADER: Inherited<Leader> = Inherited::new();
/// The run of the block that this process has last heard of, or 0. It is set within [`change`].
static KNOWN_RUN: AtomicU64 = AtomicU64::new(0);

/// Looks for the leader that the environment names. Gives its block, if it is in one.
pub(super) fn find_leader() -> Option<Block> {
    let address = std::env::var(Leader::VARIABLE).ok();
    let leader = Leader::find(&address.filter(|_| !host_process::is_privileged())?)?;
    LEADER.set(leader);
    leader.block()
}

fn leaders_block() -> Option<Block> {
    LEADER.get()?.block()
}

/// The block that this process leads now.
pub fn own() -> Option<Block> {
    leaders_block().filter(|it| it.is_own())
}

/// Whether [`follow_leader`] would find this process in a block.
pub fn is_in_block() -> bool {
    leaders_block().is_some()
}

/// Starts or stops this process's trace, if its leader has done so.
#[inline]
pub fn follow_leader() {
    #[cold]
    fn catch_up() {
        change(|| {
            let block = leaders_block();
            let run = block.map_or(0, |it| it.run);
            if KNOWN_RUN.load(Relaxed) != run {
                if recorder::options().is_some_and(|it| it.block.is_some()) {
                    stop(None);
                }
                block.inspect(|&block| start(block.pattern(), Some(block)));
                KNOWN_RUN.store(run, Relaxed);
            }
        });
    }
    if let Some(leader) = LEADER.get()
        && leader.block().map_or(0, |it| it.run) != KNOWN_RUN.load(Relaxed)
    {
        catch_up();
    }
}

/// The address of this process's leader. One that has none becomes a leader.
pub fn leader_address() -> io::Result<&'static str> {
    change(|| Ok(LEADER.get().map_or_else(lead, Ok)?.address()))
}

fn lead() -> io::Result<&'static Leader> {
    let leader = Box::leak(Box::new(Leader::create(LEADER.get())?));
    LEADER.set(leader);
    Ok(leader)
}

/// Begins a block, which this process leads. `None` means that it is being recorded already.
pub fn begin() -> io::Result<Option<Block>> {
    follow_leader();
    change(|| {
        if recorder::is_started() {
            return Ok(None);
        }
        let own = LEADER.get().filter(|it| it.is_this_process());
        let block = own.map_or_else(lead, Ok)?.new_block()?;
        // This comes first, so that no worker takes the trace's name.
        start(block.pattern(), Some(block));
        if recorder::position().is_none() {
            stop(None);
            let _ = std::fs::remove_dir_all(block.folder());
            let trace = block.trace();
            return Err(io::Error::other(format!("cannot write {trace:?}")));
        }
        block.announce();
        KNOWN_RUN.store(block.run, Relaxed);
        Ok(Some(block))
    })
}

/// Ends the block that this process leads, and waits for its workers' traces. `own` is the calling
/// thread's tracer.
pub fn end(own: Option<&Tracer>) {
    let ended = change(|| {
        let block = self::own()?;
        block.end();
        stop(own);
        KNOWN_RUN.store(0, Relaxed);
        Some(block)
    });
    let Some(Ok(run)) = ended.map(|it| instr::Run::with_id(it.pattern(), it.run)) else {
        return;
    };
    let deadline = Instant::now() + LONGEST_WAIT_FOR_WORKERS;
    while !run.recording_processes().is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
}
