//! A job or a trace as an OTF2 archive, for Vampir and its kin.
//!
//! Each event that nests is a region, and each message a send and a receive in `MPI_COMM_WORLD`.

mod definitions;
mod library;

use crate::events::{Event, EventKind, Frame, Observer, State, walk};
use crate::input::Input;
use crate::job::{Job, Member};
use crate::report::SiteId;
use anyhow::{Context, Result, ensure};
use instr::Record;
use instr::event::Kind;
use library::{FlushCallbacks, Handle, Library, handle};
use rustc_hash::FxHashMap;
use std::ffi::{CString, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

const EVENT_CHUNK_BYTES: u64 = 1 << 18;
const DEFINITION_CHUNK_BYTES: u64 = 1 << 22;
const FILEMODE_WRITE: u8 = 0;
const SUBSTRATE_POSIX: u8 = 1;
const COMPRESSION_NONE: u8 = 1;
const WORLD: u32 = 0;

extern "C" fn always_flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
    1
}

/// Writes `folder/traces.otf2` and the files that go with it.
pub fn write(job: &Job, folder: &Path) -> Result<()> {
    let library = Library::load()?;
    let name = folder.display();
    ensure!(
        !folder.join("traces").exists() && !folder.join("traces.otf2").exists(),
        "{name} holds an OTF2 archive already; remove it or name another folder"
    );
    let written = std::fs::create_dir_all(folder).and_then(|()| {
        let mut archive = Archive::open(&library, job, folder)?;
        let sites = job.for_each_rank(|member, input| archive.add_rank(member, input))?;
        definitions::write(&archive, &sites.map(|it| it.list()).unwrap_or_default())?;
        // SAFETY: the archive is open, and is not used again.
        library.check(unsafe { (library.close)(archive.handle) })
    });
    written.with_context(|| format!("cannot write {name}"))
}

/// Every handle in it is open.
struct Archive<'a> {
    library: &'a Library,
    handle: Handle,
    job: &'a Job,
    regions: FxHashMap<(EventKind, SiteId), u32>,
    /// By lane of the job.
    event_counts: Vec<u64>,
    /// By lane of the present rank, each with the time of its latest event.
    writers: Vec<(Handle, u64)>,
    failure: c_int,
}

impl<'a> Archive<'a> {
    fn open(library: &'a Library, job: &'a Job, folder: &Path) -> io::Result<Self> {
        static FLUSH: FlushCallbacks = FlushCallbacks {
            before: always_flush,
            after: None,
        };
        let folder = CString::new(folder.as_os_str().as_bytes())?;
        // SAFETY: the names are C strings, and the calls come in the order that OTF2 asks for.
        unsafe {
            let archive = handle((library.open)(
                folder.as_ptr(),
                c"traces".as_ptr(),
                FILEMODE_WRITE,
                EVENT_CHUNK_BYTES,
                DEFINITION_CHUNK_BYTES,
                SUBSTRATE_POSIX,
                COMPRESSION_NONE,
            ))?;
            library.check((library.set_flush)(archive, &FLUSH, null_mut()))?;
            library.check((library.set_serial)(archive))?;
            library.check((library.open_event_files)(archive))?;
            Ok(Self {
                library,
                handle: archive,
                job,
                regions: FxHashMap::default(),
                event_counts: Vec::new(),
                writers: Vec::new(),
                failure: 0,
            })
        }
    }

    fn add_rank(&mut self, member: &Member, input: &mut Input) -> io::Result<()> {
        let library = self.library;
        for lane in member.lanes.clone() {
            // SAFETY: the type's invariant.
            let writer = unsafe { (library.event_writer)(self.handle, lane as u64) };
            self.writers.push((handle(writer)?, 0));
        }
        walk(input, self);
        library.check(self.failure)?;
        for (writer, _) in self.writers.drain(..) {
            let count = self.event_counts.push_mut(0);
            // SAFETY: the writer is open, and is not used again.
            unsafe {
                library.check((library.count_events)(writer, count))?;
                library.check((library.close_event_writer)(self.handle, writer))?;
            }
        }
        Ok(())
    }

    /// OTF2 refuses a time earlier than the lane's latest.
    fn emit(&mut self, lane: usize, time: u64, write: impl FnOnce(Handle, u64) -> c_int) {
        let (writer, latest) = &mut self.writers[lane];
        *latest = time.max(*latest);
        if self.failure == 0 {
            self.failure = write(*writer, *latest);
        }
    }

    fn mark(&mut self, lane: usize, time: u64, region: (EventKind, SiteId), enters: bool) {
        let unused = self.regions.len() as u32;
        let region = *self.regions.entry(region).or_insert(unused);
        let write = if enters {
            self.library.enter
        } else {
            self.library.leave
        };
        // SAFETY: the type's invariant.
        self.emit(lane, time, |writer, time| unsafe {
            write(writer, null_mut(), time, region)
        });
    }
}

/// Idle time at a barrier gets its kind only when it ends.
fn is_idle(kind: EventKind) -> bool {
    matches!(kind, EventKind::BarrierWait | EventKind::InsufficientTasks)
}

impl Observer for Archive<'_> {
    fn begin(&mut self, state: &mut State, record: &Record) {
        let top = &state.lanes[record.lane].top;
        if !is_idle(top.kind) {
            self.mark(record.lane, top.start, (top.kind, top.site), true);
        }
    }

    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame) {
        if !is_idle(frame.kind) {
            let time = state.lanes[record.lane].accounted;
            self.mark(record.lane, time, (frame.kind, frame.site), false);
        }
    }

    fn event(&mut self, _: &State, event: &Event) {
        if is_idle(event.kind) {
            self.mark(event.lane, event.start, (event.kind, event.site), true);
            self.mark(event.lane, event.end, (event.kind, event.site), false);
        }
    }

    fn instant(&mut self, _: &mut State, record: &Record) {
        let write = match record.kind {
            Kind::MpiSend => self.library.send,
            Kind::MpiReceive => self.library.receive,
            _ => return,
        };
        let [peer, tag, bytes, ..] = record.fields;
        // The archive's world has only the ranks that have a trace.
        let members = &self.job.members;
        if let Ok(peer) = members.binary_search_by_key(&peer, |member| member.rank.into()) {
            // SAFETY: the type's invariant.
            self.emit(record.lane, record.nanoseconds, |writer, time| unsafe {
                write(
                    writer,
                    null_mut(),
                    time,
                    peer as u32,
                    WORLD,
                    tag as u32,
                    bytes,
                )
            });
        }
    }

    fn is_done(&self) -> bool {
        self.failure != 0
    }
}
