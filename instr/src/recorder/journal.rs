//! Keeps a worker process's rings in a mapped file, which outlives it.
//!
//! A pool kills its workers as soon as they have sent their last results, and no flusher is that
//! quick. So `gomprof` finds the last records here; [`crate::journal`] says how. Names and
//! stacks are in no ring, but new ones are rare. A thread writes those as its region ends.

use crate::journal::{ENDING, SLOT_STRIDE, Slot, find, places};
use crate::ring::{RING_WORDS, Ring};
use crate::{Process, clock};
use host_process::fork::Inherited;
use host_process::lock;
use host_process::signals::quietly;
use std::ffi::{CString, c_int};
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The latest samples are in no journal either, so a 200th of the time goes on flushing those.
const PAUSE_PER_FLUSH: u64 = 200;

const READ_WRITE: c_int = libc::PROT_READ | libc::PROT_WRITE;
const PRIVATE: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

static IS_FLUSH_WANTED: AtomicBool = AtomicBool::new(false);

/// The trace lacks something that no journal has.
pub fn want_flush() {
    IS_FLUSH_WANTED.store(true, Relaxed);
}

pub struct Journal {
    path: PathBuf,
    slots: Mutex<Slots>,
    /// In ticks.
    flush_due: AtomicU64,
    is_owner: &'static AtomicBool,
}

/// A flag that is set here, and clear in any child. So it also tells one of `_Fork` or `clone`.
fn owners_flag() -> Option<&'static AtomicBool> {
    static FLAG: Inherited<AtomicBool> = Inherited::new();
    if FLAG.get().is_none() {
        // SAFETY: the page is new and never removed, and zeroes are a valid flag.
        unsafe {
            let page = libc::mmap(null_mut(), 1, READ_WRITE, PRIVATE, -1, 0);
            (page != libc::MAP_FAILED).then_some(())?;
            libc::madvise(page, 1, libc::MADV_WIPEONFORK);
            FLAG.set(&*page.cast());
        }
    }
    FLAG.get().inspect(|flag| flag.store(true, Relaxed))
}

#[derive(Default)]
struct Slots {
    count: u64,
    /// They stay mapped until the trace has ended.
    free: Vec<&'static Slot>,
    has_ended: bool,
}

impl Slots {
    /// A worker may write any number of traces, one after another.
    fn unmap_if_ended(&mut self) {
        for slot in self.free.extract_if(.., |_| self.has_ended) {
            // SAFETY: no ring refers to a free slot.
            unsafe {
                libc::munmap(
                    std::ptr::from_ref(slot).cast_mut().cast(),
                    size_of::<Slot>(),
                )
            };
        }
    }
}

impl Journal {
    /// Without one, a kill loses what the flusher has not written.
    pub fn create(trace: &Path, process: &Process) -> Option<Arc<Self>> {
        let is_made = |path: &PathBuf| {
            let mut options = File::options();
            let options = options.write(true).create_new(true).mode(0o600);
            path.parent().is_some_and(is_safe_to_map) && options.open(path).is_ok()
        };
        // An earlier process with the same id may have left one.
        find(trace, process).is_none().then_some(())?;
        Some(Arc::new(Self {
            is_owner: owners_flag()?,
            path: places(trace, process, ENDING).into_iter().find(is_made)?,
            slots: Mutex::default(),
            flush_due: AtomicU64::new(0),
        }))
    }

    /// The trace needs it no longer, or it no longer has all that the trace lacks.
    pub fn remove(&self) {
        let _ = std::fs::remove_file(&self.path);
    }

    /// The trace has ended.
    pub fn end(&self) {
        self.remove();
        let mut slots = lock(&self.slots);
        slots.has_ended = true;
        slots.unmap_if_ended();
    }

    fn take_slot(&self) -> io::Result<&'static Slot> {
        let mut slots = lock(&self.slots);
        if let Some(slot) = slots.free.pop() {
            return Ok(slot);
        }
        let mut options = File::options();
        let options = options
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOFOLLOW);
        let file = super::descriptor::above_standard_streams(options.open(&self.path)?.into())?;
        let (file, start) = (file.as_raw_fd(), (slots.count * SLOT_STRIDE) as libc::off_t);
        // A store to a page with no room on the disk would raise SIGBUS.
        quietly(|| {
            // SAFETY: the call takes only numbers.
            match unsafe { libc::fallocate(file, 0, start, size_of::<Slot>() as _) } {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })?;
        // SAFETY: the mapping is new, stays while a ring has it, and any bytes are a `Slot`.
        unsafe {
            match libc::mmap(
                null_mut(),
                size_of::<Slot>(),
                READ_WRITE,
                libc::MAP_SHARED,
                file,
                start,
            ) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                slot => {
                    slots.count += 1;
                    Ok(&*slot.cast())
                }
            }
        }
    }

    #[inline]
    pub fn is_flush_due(&self, now: u64) -> bool {
        IS_FLUSH_WANTED.load(Relaxed) || now >= self.flush_due.load(Relaxed)
    }

    pub fn run_flush(&self, flush: impl FnOnce()) {
        IS_FLUSH_WANTED.store(false, Relaxed);
        let cpu_time = || clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
        let start = cpu_time();
        flush();
        let pause = (cpu_time() - start) * PAUSE_PER_FLUSH / 1000 * clock::ticks_per_microsecond();
        self.flush_due.store(clock::now() + pause, Relaxed);
    }
}

/// On other file systems, such as those of a network, a store may fail even after `fallocate`.
fn is_safe_to_map(folder: &Path) -> bool {
    use libc::{EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC};
    let safe = [
        EXT4_SUPER_MAGIC,
        XFS_SUPER_MAGIC,
        TMPFS_MAGIC,
        OVERLAYFS_SUPER_MAGIC,
    ];
    // SAFETY: zeroes are a valid record, and the path is a C string.
    CString::new(folder.as_os_str().as_bytes()).is_ok_and(|folder| unsafe {
        let mut status: libc::statfs = std::mem::zeroed();
        libc::statfs(folder.as_ptr(), &mut status) == 0 && safe.contains(&status.f_type)
    })
}

/// A lane's ring, in a journal or else on the heap.
pub struct LaneRing {
    /// That of `slot`, or a box. One pointer for both keeps a branch out of each record.
    ring: NonNull<Ring<RING_WORDS>>,
    slot: Option<(&'static Slot, Arc<Journal>)>,
}

// SAFETY: it stands for a reference or a box, and a ring is all atomics.
unsafe impl Send for LaneRing {}
// SAFETY: as above.
unsafe impl Sync for LaneRing {}

impl LaneRing {
    /// Returns `None` if memory is short.
    pub fn new(journal: Option<&Arc<Journal>>) -> Option<Self> {
        let slot = journal.and_then(|journal| {
            let slot = journal.take_slot().inspect_err(|_| journal.remove());
            Some((slot.ok()?, journal.clone()))
        });
        let ring = match slot {
            Some((slot, _)) => NonNull::from(&slot.ring),
            None => NonNull::from(Box::leak(Ring::new()?)),
        };
        Some(Self { ring, slot })
    }

    #[inline]
    pub fn slot(&self) -> Option<&'static Slot> {
        self.slot.as_ref().map(|it| it.0)
    }

    /// A child that ran no fork handler goes on with its parent's lane. This gives it a ring of its
    /// own there, which nobody reads.
    #[inline]
    pub fn unshare_in_child(&self) {
        if let Some((slot, journal)) = &self.slot
            && !journal.is_owner.load(Relaxed)
        {
            std::hint::cold_path();
            let (start, kind) = (
                std::ptr::from_ref(*slot).cast_mut(),
                PRIVATE | libc::MAP_FIXED,
            );
            // SAFETY: this replaces just the slot's mapping, and any bytes are a `Slot`.
            unsafe { libc::mmap(start.cast(), size_of::<Slot>(), READ_WRITE, kind, -1, 0) };
            journal.is_owner.store(true, Relaxed);
        }
    }
}

impl Deref for LaneRing {
    type Target = Ring<RING_WORDS>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the type's invariant.
        unsafe { self.ring.as_ref() }
    }
}

impl Drop for LaneRing {
    fn drop(&mut self) {
        self.unshare_in_child();
        match &self.slot {
            Some((slot, journal)) => {
                slot.close();
                let mut slots = lock(&journal.slots);
                slots.free.push(slot);
                slots.unmap_if_ended();
            }
            // SAFETY: the type's invariant.
            None => drop(unsafe { Box::from_raw(self.ring.as_ptr()) }),
        }
    }
}
