//! Lets one process say when the processes that it has started are recorded.
//!
//! The *leader* records *blocks* of its run, each a run of traces in a folder of its own. Its workers
//! may start before a block and serve many, so the environment cannot tell them. They share a page
//! with the leader instead: a forked child inherits it, and any other finds it by a variable.

use super::lineage::Lineage;
use crate::naming::{escape, new_run_id};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

/// In the page: the run of the present block or 0, then a token, then the folder for all blocks.
const TOKEN_AT: usize = 8;
const FOLDER_AT: usize = 16;
const PAGE_BYTES: usize = 4096;
const LINK: &str = "/memfd:gomp-rs-leader (deleted)";

#[derive(Debug)]
pub struct Leader {
    /// Only the leader stores (Release), when the block's folder is there.
    run: &'static AtomicU64,
    pid: u32,
    folder: PathBuf,
    address: String,
    /// The one that its process follows while it has no block of its own.
    outer: Option<&'static Leader>,
}

/// A stretch of the leader's run that is recorded.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    leader: &'static Leader,
    pub run: u64,
}

impl Leader {
    /// Holds [`Leader::address`].
    pub const VARIABLE: &str = "GOMP_RS_LEADER";

    /// Makes the calling process a leader, for the rest of its life.
    pub fn create(outer: Option<&'static Self>) -> io::Result<Self> {
        let name = c"gomp-rs-leader".as_ptr();
        // SAFETY: the name is a C string.
        let file = match unsafe { libc::memfd_create(name, libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, and so is ours.
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        let mut file = File::from(super::descriptor::above_standard_streams(file.into())?);
        let (token, folder) = (new_run_id(), std::path::absolute(std::env::temp_dir())?);
        let mut page = [&[0; 8], &token.to_ne_bytes(), folder.as_os_str().as_bytes()].concat();
        page.resize(PAGE_BYTES, 0);
        host_process::signals::quietly(|| file.write_all(&page))?;
        let (pid, run) = (std::process::id(), map(&file, libc::PROT_WRITE)?);
        Ok(Self {
            run,
            pid,
            folder,
            address: after(outer, &format!("{pid}:{}:{token}", file.into_raw_fd())),
            outer,
        })
    }

    /// Leaves out the leaders that have ended, or are out of this process's reach.
    pub fn find(address: &str) -> Option<&'static Self> {
        address
            .split(',')
            .fold(None, |outer, own| match Self::open(own, outer) {
                Some(found) => Some(Box::leak(Box::new(found))),
                None => outer,
            })
    }

    fn open(address: &str, outer: Option<&'static Self>) -> Option<Self> {
        let mut numbers = address.split(':').map(|it| it.parse::<u64>().ok());
        let [pid, descriptor, token] = [numbers.next()??, numbers.next()??, numbers.next()??];
        let path = format!("/proc/{pid}/fd/{descriptor}");
        // Another process may have that id by now.
        (std::fs::read_link(&path).ok()? == Path::new(LINK)).then_some(())?;
        let (file, mut page) = (File::open(path).ok()?, vec![0; PAGE_BYTES]);
        file.read_exact_at(&mut page, 0).ok()?;
        (page[TOKEN_AT..FOLDER_AT] == token.to_ne_bytes()).then_some(())?;
        let folder = page[FOLDER_AT..].split(|&byte| byte == 0).next()?;
        Some(Self {
            run: map(&file, 0).ok()?,
            pid: pid.try_into().ok()?,
            folder: OsStr::from_bytes(folder).into(),
            address: after(outer, address),
            outer,
        })
    }

    /// By which another process finds it.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn is_this_process(&self) -> bool {
        self.pid == std::process::id()
    }

    /// Its own, or else its outer leader's.
    #[inline]
    pub fn block(&'static self) -> Option<Block> {
        let leaders = std::iter::successors(Some(self), |it| it.outer);
        let mut blocks = leaders.map(|leader| Block {
            leader,
            run: leader.run.load(Acquire),
        });
        blocks.find(|it| it.run != 0)
    }

    /// For the leader: makes a block's folder. Nobody follows before [`Block::announce`].
    pub fn new_block(&'static self) -> io::Result<Block> {
        let run = new_run_id().max(1);
        let block = Block { leader: self, run };
        let made = std::fs::DirBuilder::new()
            .mode(0o700)
            .create(block.folder());
        let name_folder = |error| format!("cannot write in {}: {error}", self.folder.display());
        made.map_err(|error| io::Error::other(name_folder(error)))?;
        Ok(block)
    }
}

impl Block {
    pub fn folder(self) -> PathBuf {
        (self.leader.folder).join(format!("gomp-rs-{:016x}", self.run))
    }

    /// The leader's trace. Those of its workers lie beside it.
    pub fn trace(self) -> PathBuf {
        self.folder().join("python.gomptrace")
    }

    /// The same, as [`Options::path`](super::Options::path).
    pub fn pattern(self) -> PathBuf {
        escape(&self.trace())
    }

    pub(super) fn lineage(self) -> Lineage {
        Lineage {
            run: self.run,
            pid: self.leader.pid,
            is_first: true,
        }
    }

    pub fn is_own(self) -> bool {
        self.leader.is_this_process()
    }

    /// For the leader.
    pub fn announce(self) {
        self.leader.run.store(self.run, Release);
    }

    /// For the leader.
    pub fn end(self) {
        self.leader.run.store(0, Release);
    }

    /// For a worker.
    pub(super) fn has_ended(self) -> bool {
        !self.is_own() && self.leader.run.load(Acquire) != self.run
    }
}

fn after(outer: Option<&Leader>, address: &str) -> String {
    outer.map_or(address.into(), |it| format!("{},{address}", it.address))
}

/// The first word of the file, for good.
fn map(file: &File, protection: libc::c_int) -> io::Result<&'static AtomicU64> {
    let (anywhere, protection) = (std::ptr::null_mut(), libc::PROT_READ | protection);
    let (shared, file) = (libc::MAP_SHARED, file.as_raw_fd());
    // SAFETY: the mapping is new and stays, and the file has a whole page.
    match unsafe { libc::mmap(anywhere, PAGE_BYTES, protection, shared, file, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        // SAFETY: as above. All processes use the word as an atomic.
        page => Ok(unsafe { &*page.cast() }),
    }
}
